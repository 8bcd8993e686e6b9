//! Finds the handlers and tools that a plugin puts on its `Hooks` object.

use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};

use super::syntax::{self, Tree};

pub(crate) struct Registration<'a> {
    pub(crate) event: &'a str,
    /// The place of the event's name.
    pub(crate) range: TextRange,
    /// The handler, if it is a function of this file that nothing wraps.
    pub(crate) handler: Option<&'a StmtFunctionDef>,
}

#[derive(Default)]
pub(crate) struct Registrations<'a> {
    pub(crate) handlers: Vec<Registration<'a>>,
    pub(crate) tools: Vec<String>,
    /// Whether a `Hooks` object is used in a way that the scan cannot follow.
    pub(crate) incomplete: bool,
    variables: Vec<&'a str>,
    /// The uses of those variables that the scan has accounted for.
    understood: Vec<TextRange>,
}

fn makes_hooks(expression: &Expr) -> bool {
    expression.as_call_expr().is_some_and(|call| syntax::last_name(&call.func) == Some("Hooks"))
}

impl<'a> Registrations<'a> {
    pub(crate) fn of(tree: &Tree<'a>, as_documented: bool) -> Self {
        let variables = tree
            .assignments()
            .filter(|(_, value)| makes_hooks(value))
            .map(|(name, _)| name)
            .collect();
        let mut found = Self { variables, ..Self::default() };
        let made = found.variables.len();
        // The snippets in Aru's manual use a variable `hooks` without defining it.
        if made == 0 && (as_documented || !tree.binds_globally("plugin")) {
            found.variables.push("hooks");
        }
        for statement in &tree.statements {
            found.read_statement(statement);
        }
        for expression in &tree.expressions {
            found.read_call(expression, tree);
        }
        found.handlers.sort_by_key(|handler| handler.range.start());
        let mentions = tree.expressions.iter().filter_map(|expression| expression.as_name_expr());
        let mentions = mentions.filter(|name| found.variables.contains(&name.id.as_str()));
        let (stores, loads): (Vec<_>, Vec<_>) = mentions.partition(|name| name.ctx.is_store());
        found.incomplete = stores.len() > made
            || loads.iter().any(|name| !found.understood.contains(&name.range()));
        found
    }

    pub(crate) fn is_hooks(&self, expression: &Expr) -> bool {
        makes_hooks(expression)
            || syntax::name(expression).is_some_and(|name| self.variables.contains(&name))
    }

    /// The place of `hooks` in `hooks.member`.
    fn owner(&self, expression: &Expr, member: &str) -> Option<TextRange> {
        let attribute =
            expression.as_attribute_expr().filter(|attribute| &attribute.attr == member)?;
        self.is_hooks(&attribute.value).then(|| attribute.value.range())
    }

    /// Registers `handler` if `call` is `hooks.method("name", …)`.
    fn register(&mut self, call: &'a Expr, method: &str, handler: Option<&'a StmtFunctionDef>) {
        if let Some(call) = call.as_call_expr()
            && let Some(owner) = self.owner(&call.func, method)
            && let Some(name) = call.arguments.args.first()
            && let Some(event) = syntax::literal(name)
        {
            self.understood.push(owner);
            self.handlers.push(Registration { event, range: name.range(), handler });
        }
    }

    fn is_unwrapped(&self, function: &StmtFunctionDef) -> bool {
        let mut decorators =
            function.decorator_list.iter().map(|one| one.expression.as_call_expr());
        decorators.all(|call| call.is_some_and(|call| self.owner(&call.func, "on").is_some()))
    }

    fn read_statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                let handler = Some(function).filter(|function| self.is_unwrapped(function));
                for decorator in &function.decorator_list {
                    self.register(&decorator.expression, "on", handler);
                }
                if matches!(function.name.as_str(), "plugin" | "default") {
                    self.understood
                        .extend(syntax::returned(function).into_iter().map(Ranged::range));
                }
            }
            Stmt::Assign(assign) => {
                for slot in assign.targets.iter().filter_map(Expr::as_subscript_expr) {
                    if let Some((owner, name)) =
                        self.owner(&slot.value, "tools").zip(syntax::literal(&slot.slice))
                    {
                        self.understood.push(owner);
                        self.tools.push(name.into());
                    }
                }
            }
            _ => {}
        }
    }

    fn read_call(&mut self, expression: &'a Expr, tree: &Tree<'a>) {
        let Some(call) = expression.as_call_expr() else { return };
        let last = call.arguments.args.last().and_then(syntax::name);
        let registers = call.func.is_call_expr() || self.owner(&call.func, "add_handler").is_some();
        let handler = last.filter(|_| registers).and_then(|name| tree.function(name));
        let handler = handler.filter(|function| self.is_unwrapped(function));
        self.register(expression, "add_handler", handler);
        self.register(&call.func, "on", handler);
    }
}
