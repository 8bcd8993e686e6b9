//! Reads from a function's own source what it returns, and which tool calls it ignores.

use oxc_ast::ast::{
    self, ArrowFunctionBody, ArrowFunctionExpression, BinaryOperator, Expression, FormalParameters,
    LogicalOperator, ReturnStatement, Span, Statement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

pub(crate) struct Function {
    pub(crate) span: Span,
    pub(crate) name: Option<String>,
    /// `None` for a destructured parameter or a rest parameter.
    pub(crate) parameters: Vec<Option<String>>,
    /// The keys of the objects that it returns, if it returns nothing but object literals.
    pub(crate) returned_keys: Option<Vec<String>>,
    /// The conditions on its first parameter under which it does anything.
    pub(crate) filter: Filter,
}

#[derive(Default)]
pub(crate) struct Filter {
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) skips_failures: bool,
}

impl Function {
    pub(super) fn declared(function: &ast::Function<'_>) -> Self {
        let body = function.body.as_ref().map_or(&[][..], |body| &body.statements);
        let name = function.id.as_ref().map(|id| id.name.to_string());
        Self { name, ..Self::with_body(function.span, &function.params, body) }
    }

    pub(super) fn arrow(arrow: &ArrowFunctionExpression<'_>) -> Self {
        if let ArrowFunctionBody::FunctionBody(body) = &arrow.body {
            return Self::with_body(arrow.span, &arrow.params, &body.statements);
        }
        let mut function = Self::with_body(arrow.span, &arrow.params, &[]);
        function.returned_keys = arrow.body.as_expression().and_then(keys);
        function
    }

    fn with_body(span: Span, parameters: &FormalParameters<'_>, body: &[Statement<'_>]) -> Self {
        let names = parameters.items.iter().map(|one| one.pattern.get_identifier_name());
        let mut names: Vec<_> = names.map(|name| name.map(|name| name.to_string())).collect();
        names.extend(parameters.rest.iter().flat_map(|_| [None, None]));
        let mut returns = Returns(Some(Vec::new()));
        body.iter().for_each(|statement| returns.visit_statement(statement));
        let mut filter = Filter::default();
        if let Some(Some(event)) = names.first() {
            filter.read(event, body);
        }
        Self { span, name: None, parameters: names, returned_keys: returns.0, filter }
    }
}

/// `a.b.c` as text, if the expression is nothing but a name and its members.
pub(crate) fn chain(expression: &Expression<'_>) -> Option<String> {
    let member = match expression.get_inner_expression() {
        Expression::Identifier(name) => return Some(name.name.to_string()),
        Expression::ChainExpression(optional) => optional.expression.as_member_expression()?,
        other => other.as_member_expression()?,
    };
    Some(format!("{}.{}", chain(member.object())?, member.static_property_name()?))
}

pub(crate) fn literal(expression: &Expression<'_>) -> Option<String> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(text) => Some(text.value.to_string()),
        Expression::TemplateLiteral(template) => {
            template.single_quasi().map(|text| text.to_string())
        }
        _ => None,
    }
}

/// For a call of a type guard such as `isToolCallEventType`: the tool's span and name, and the event.
pub(crate) fn tool_tested(call: &ast::CallExpression<'_>) -> Option<(Span, String, String)> {
    let argument = |number: usize| call.arguments.get(number)?.as_expression();
    let callee = chain(&call.callee)?;
    match callee.rsplit('.').next()? {
        "isToolCallEventType" => {
            Some((argument(0)?.span(), literal(argument(0)?)?, chain(argument(1)?)?))
        }
        name => {
            let tool = name.strip_prefix("is")?.strip_suffix("ToolResult")?.to_lowercase();
            let is_omps = ["bash", "read", "edit", "write", "grep"].contains(&&*tool);
            Some((call.callee.span(), tool, chain(argument(0)?)?)).filter(|_| is_omps)
        }
    }
}

/// The keys that the value of an expression can have.
fn keys(expression: &Expression<'_>) -> Option<Vec<String>> {
    match expression.get_inner_expression() {
        Expression::ObjectExpression(object) => object
            .properties
            .iter()
            .map(|one| Some(one.as_property()?.key.static_name()?.into()))
            .collect(),
        Expression::ConditionalExpression(choice) => {
            Some([keys(&choice.consequent)?, keys(&choice.alternate)?].concat())
        }
        other => (other.is_undefined() || other.is_literal() || other.is_void()).then(Vec::new),
    }
}

/// Gathers the keys that a function returns, and not those of the functions inside it.
struct Returns(Option<Vec<String>>);

impl<'a> Visit<'a> for Returns {
    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        let more = statement.argument.as_ref().map_or(Some(Vec::new()), keys);
        self.0 = self.0.take().zip(more).map(|(known, more)| [known, more].concat());
    }

    fn visit_expression(&mut self, _: &Expression<'a>) {}

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        if !statement.is_declaration() {
            walk::walk_statement(self, statement);
        }
    }
}

impl Filter {
    /// Reads the `if (…) return;` lines that open a body, and an `if` that holds all the rest.
    fn read(&mut self, event: &str, body: &[Statement<'_>]) {
        let Some((Statement::IfStatement(branch), rest)) = body.split_first() else { return };
        if branch.alternate.is_some() {
            return;
        }
        if does_nothing(&branch.consequent) {
            self.require(event, &branch.test, false);
            self.read(event, rest);
        } else if rest.iter().all(does_nothing) {
            self.require(event, &branch.test, true);
        }
    }

    /// Narrows the filter, given that `test` evaluates to `holds`.
    fn require(&mut self, event: &str, test: &Expression<'_>, holds: bool) {
        let both = if holds { LogicalOperator::And } else { LogicalOperator::Or };
        match test.get_inner_expression() {
            Expression::LogicalExpression(pair) if pair.operator == both => {
                self.require(event, &pair.left, holds);
                self.require(event, &pair.right, holds);
            }
            Expression::UnaryExpression(not) if not.operator.is_not() => {
                self.require(event, &not.argument, !holds);
            }
            test => {
                self.skips_failures |= !holds && chain(test) == Some(format!("{event}.isError"));
                self.tools = self.tools.take().or_else(|| tools(event, test, holds));
            }
        }
    }
}

/// The tools for which `test` has the value `holds`, if it does nothing but compare their names.
fn tools(event: &str, test: &Expression<'_>, holds: bool) -> Option<Vec<String>> {
    use BinaryOperator::{Equality, Inequality, StrictEquality, StrictInequality};
    let is_name = |side| chain(side) == Some(format!("{event}.toolName"));
    let either = if holds { LogicalOperator::Or } else { LogicalOperator::And };
    match test.get_inner_expression() {
        Expression::LogicalExpression(pair) if pair.operator == either => {
            Some([tools(event, &pair.left, holds)?, tools(event, &pair.right, holds)?].concat())
        }
        Expression::BinaryExpression(pair) if is_name(&pair.left) => {
            let wanted =
                if holds { [Equality, StrictEquality] } else { [Inequality, StrictInequality] };
            Some(vec![literal(&pair.right).filter(|_| wanted.contains(&pair.operator))?])
        }
        Expression::CallExpression(call) if holds => {
            if let Some((_, tool, subject)) = tool_tested(call) {
                return (subject == event).then(|| vec![tool]);
            }
            let method = call.callee.get_member_expr()?;
            let Expression::ArrayExpression(names) = method.object().get_inner_expression() else {
                return None;
            };
            let asks = method.static_property_name() == Some("includes")
                && is_name(call.arguments.first()?.as_expression()?);
            asks.then(|| {
                names.elements.iter().map(|name| literal(name.as_expression()?)).collect()
            })?
        }
        _ => None,
    }
}

fn does_nothing(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::ReturnStatement(exit) => {
            exit.argument.as_ref().is_none_or(Expression::is_undefined)
        }
        Statement::BlockStatement(block) => block.body.first().is_some_and(does_nothing),
        _ => false,
    }
}
