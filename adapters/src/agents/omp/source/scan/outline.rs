//! One file of TypeScript, reduced by oxc to the facts that scanning needs.

use std::{collections::HashSet, ops::Range};

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParserReturn;
use oxc_span::GetSpan;

use super::{
    function::{Function, chain, literal},
    names::{EVERYWHERE, Names},
};
use crate::syntax::code::MAX_IMPORTS;

/// Methods that change their receiver.
const MUTATORS: &[&str] = &[
    "push",
    "pop",
    "shift",
    "unshift",
    "splice",
    "sort",
    "reverse",
    "fill",
    "copyWithin",
    "assign",
    "defineProperty",
    "deleteProperty",
];

/// How many of the latest `try` statements are looked at for one that holds an import.
const NESTING: usize = 64;

#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) imports: Vec<Import>,
    pub(crate) default_export: Option<Argument>,
    pub(crate) functions: Vec<Function>,
    /// Every use of a name as a value, with the members that follow it: `ctx.ui.confirm`.
    pub(crate) references: Vec<(Span, String)>,
    pub(crate) calls: Vec<Call>,
    pub(crate) names: Names,
    pub(crate) comments: Vec<Span>,
    /// The names that it exports, if it is an ES module that has no `export *`.
    pub(crate) exports: Option<HashSet<String>>,
    /// Where it assigns to `module.exports`.
    pub(crate) commonjs: Option<Span>,
    /// Whether that assignment is to the key `default`.
    pub(crate) exports_default_key: bool,
    /// Where it may change an object that it did not create.
    pub(crate) mutations: Vec<Span>,
    pub(crate) sets_variables: bool,
    pub(crate) throws: Vec<Span>,
    /// The code that may be skipped, or whose errors are caught.
    conditional: Vec<Span>,
    /// The `try` statements.
    tried: Vec<Span>,
    /// The variables that are initialised with an object or array literal.
    fresh: HashSet<String>,
}

pub(crate) struct Import {
    pub(crate) span: Span,
    pub(crate) specifier: String,
    /// Each imported name with its local one. A default or namespace import has no name.
    pub(crate) names: Vec<(Option<String>, String)>,
    /// Whether it is `import()` or `require`, which may never run.
    pub(crate) lazy: bool,
    /// Whether the file always fails to load if this import fails.
    pub(crate) is_certain: bool,
    /// Whether it is inside a `try`.
    pub(crate) is_tried: bool,
}

pub(crate) struct Call {
    pub(crate) span: Span,
    pub(crate) callee: String,
    pub(crate) callee_span: Span,
    pub(crate) arguments: Vec<Argument>,
    /// The span of each argument.
    pub(crate) spans: Vec<Span>,
}

/// A value, as far as the source shows it.
#[derive(Clone, PartialEq)]
pub(crate) enum Argument {
    Text(String),
    Function(Span),
    Name(String),
    /// An object, with its `name` if that is a literal.
    Object(Option<String>),
    Unknown,
}

impl Argument {
    fn of(expression: &Expression<'_>) -> Self {
        match expression.get_inner_expression() {
            Expression::ArrowFunctionExpression(function) => Self::Function(function.span),
            Expression::FunctionExpression(function) => Self::Function(function.span),
            Expression::Identifier(name) => Self::Name(name.name.to_string()),
            Expression::ObjectExpression(object) => {
                let mut properties = object.properties.iter().filter_map(|one| one.as_property());
                let name = properties.find(|one| one.key.is_specific_static_name("name"));
                Self::Object(name.and_then(|name| literal(&name.value)))
            }
            other => literal(other).map_or(Self::Unknown, Self::Text),
        }
    }
}

impl Outline {
    /// The outline of a file, or the place and message of its first syntax error.
    pub(crate) fn of(parsed: &ParserReturn<'_>) -> Result<Self, (Range<usize>, String)> {
        if let Some(error) = parsed.diagnostics.errors().next() {
            let start = error.labels.first().map_or(0, |label| label.offset() as usize);
            return Err((start..start + 1, error.message.to_string()));
        }
        let mut outline = Self { names: Names::of(&parsed.program), ..Self::default() };
        outline.visit_program(&parsed.program);
        outline.references.sort_by_key(|(span, _)| span.start);
        outline.comments = parsed.program.comments.iter().map(|comment| comment.span).collect();
        let record = &parsed.module_record;
        outline.exports = (record.has_module_syntax
            && record.star_export_entries.is_empty()
            && outline.commonjs.is_none())
        .then(|| record.exported_bindings.keys().map(ToString::to_string).collect());
        Ok(outline)
    }

    /// Whether the code at `place` runs whenever its function does, with nothing to catch its errors.
    pub(crate) fn is_unconditional(&self, place: Span) -> bool {
        !self.conditional.iter().any(|branch| branch.contains_inclusive(place))
    }

    /// The function that `value` is, if only one can be meant.
    pub(crate) fn function(&self, value: &Argument) -> Option<&Function> {
        let mut meant = self.functions.iter().filter(|function| match value {
            Argument::Function(span) => function.span == *span,
            Argument::Name(name) => function.name.as_ref() == Some(name),
            _ => false,
        });
        meant.next().filter(|_| meant.next().is_none())
    }

    /// The members after `name`, such as `ui.confirm`, at each use within `span`. Empty for a bare use.
    pub(crate) fn members<'a>(
        &'a self,
        name: &'a str,
        span: Span,
    ) -> impl Iterator<Item = &'a str> {
        let inside = self.references.iter().filter(move |(at, _)| span.contains_inclusive(*at));
        inside.filter_map(move |(_, chain)| {
            let (root, rest) = chain.split_once('.').unwrap_or((chain, ""));
            (root == name).then_some(rest)
        })
    }

    fn import(
        &mut self,
        source: &StringLiteral<'_>,
        names: Vec<(Option<String>, String)>,
        lazy: bool,
    ) {
        // A `try` is recorded before its contents, so only the latest ones can enclose this import.
        let is_tried =
            self.tried.iter().rev().take(NESTING).any(|it| it.contains_inclusive(source.span));
        self.imports.push(Import {
            is_tried,
            is_certain: !lazy,
            span: source.span,
            specifier: source.value.to_string(),
            names,
            lazy,
        });
    }

    fn changes(&mut self, object: &Expression<'_>) {
        match chain(object).as_deref() {
            Some("process.env" | "Bun.env") => self.sets_variables = true,
            Some(name) if self.fresh.contains(name) || name == "module" || name == "exports" => {}
            _ => self.mutations.push(object.span()),
        }
    }
}

impl<'a> Visit<'a> for Outline {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        if let Some(chain) = chain(expression) {
            return self.references.push((expression.span(), chain));
        }
        match expression {
            Expression::FunctionExpression(function) => {
                self.functions.push(Function::declared(function))
            }
            Expression::ArrowFunctionExpression(arrow) => {
                self.functions.push(Function::arrow(arrow))
            }
            Expression::ImportExpression(import) => {
                if let Expression::StringLiteral(source) = &import.source {
                    self.import(source, Vec::new(), true);
                }
            }
            Expression::UnaryExpression(unary) if unary.operator.is_delete() => {
                self.mutations.push(unary.span)
            }
            Expression::ConditionalExpression(_)
            | Expression::LogicalExpression(_)
            | Expression::ChainExpression(_) => {
                self.conditional.push(expression.span());
            }
            _ => {}
        }
        walk::walk_expression(self, expression);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        if let Statement::TryStatement(attempt) = statement {
            self.tried.push(attempt.span);
        }
        let is_plain = statement.is_declaration() || statement.is_module_declaration();
        if !is_plain && !matches!(statement, Statement::ExpressionStatement(_)) {
            self.conditional.push(statement.span());
        }
        walk::walk_statement(self, statement);
    }

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        if let Declaration::FunctionDeclaration(function) = declaration {
            self.functions.push(Function::declared(function));
        }
        walk::walk_declaration(self, declaration);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let earlier = self.functions.len();
        walk::walk_variable_declarator(self, declarator);
        let (Some(name), Some(value)) = (declarator.id.get_identifier_name(), &declarator.init)
        else {
            return;
        };
        let value = value.get_inner_expression();
        if let Some(function) =
            self.functions[earlier..].iter_mut().find(|one| one.span == value.span())
        {
            function.name = Some(name.to_string());
        } else if matches!(value, Expression::ArrayExpression(_) | Expression::ObjectExpression(_))
        {
            self.fresh.insert(name.to_string());
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let method = call.callee.get_member_expr();
        if let Some(method) =
            method.filter(|m| m.static_property_name().is_some_and(|n| MUTATORS.contains(&n)))
        {
            self.changes(method.object());
        }
        if let Some(callee) = chain(&call.callee) {
            if let ("require", [oxc_ast::ast::Argument::StringLiteral(source)]) =
                (&*callee, &call.arguments[..])
            {
                self.import(source, Vec::new(), true);
                let is_certain = self.imports.len() <= MAX_IMPORTS
                    && self.names.function_at(call.span) == EVERYWHERE
                    && self.is_unconditional(call.span);
                self.imports.last_mut().into_iter().for_each(|it| it.is_certain = is_certain);
            }
            self.mutations.extend((callee == "Reflect.set").then_some(call.span));
            let arguments = call
                .arguments
                .iter()
                .map(|one| one.as_expression().map_or(Argument::Unknown, Argument::of));
            self.calls.push(Call {
                span: call.span,
                callee,
                callee_span: call.callee.span(),
                arguments: arguments.collect(),
                spans: call.arguments.iter().map(GetSpan::span).collect(),
            });
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        match target.as_member_expression() {
            Some(member) => self.changes(member.object()),
            None => self.mutations.extend(target.get_expression().map(GetSpan::span)),
        }
        walk::walk_simple_assignment_target(self, target);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        if let AssignmentTarget::StaticMemberExpression(target) = &assignment.left {
            let object = chain(&target.object).unwrap_or_default();
            if let ("module", "exports") | ("exports" | "module.exports", "default") =
                (&*object, target.property.name.as_str())
            {
                self.commonjs = Some(target.span);
                self.exports_default_key = object != "module";
                self.default_export = Some(match Argument::of(&assignment.right) {
                    Argument::Object(_) => Argument::Unknown,
                    exported => exported,
                });
            }
        }
        walk::walk_assignment_expression(self, assignment);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        self.throws.push(statement.span);
        walk::walk_throw_statement(self, statement);
    }

    fn visit_module_declaration(&mut self, declaration: &ModuleDeclaration<'a>) {
        let is_default = |specifier: &&ExportSpecifier<'_>| specifier.exported.name() == "default";
        match declaration {
            ModuleDeclaration::ImportDeclaration(import) if import.import_kind.is_value() => {
                let names = import.specifiers.iter().flatten().map(|specifier| {
                    let imported = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(one) => {
                            Some(one.imported.name().to_string())
                        }
                        _ => None,
                    };
                    (imported, specifier.local().name.to_string())
                });
                self.import(&import.source, names.collect(), false);
            }
            ModuleDeclaration::ExportAllDeclaration(export) if export.export_kind.is_value() => {
                self.import(&export.source, Vec::new(), false);
            }
            ModuleDeclaration::ExportFromDeclaration(export) if export.export_kind.is_value() => {
                self.import(&export.source, Vec::new(), false);
                if export.specifiers.iter().any(|specifier| is_default(&specifier)) {
                    self.default_export = Some(Argument::Unknown);
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.references.push((specifier.span, specifier.local.name().to_string()));
                }
                if let Some(specifier) = export.specifiers.iter().find(is_default) {
                    self.default_export = Some(Argument::Name(specifier.local.name().to_string()));
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(export) => {
                self.default_export = Some(match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                        self.functions.push(Function::declared(function));
                        Argument::Function(function.span)
                    }
                    other => other.as_expression().map_or(Argument::Unknown, Argument::of),
                });
            }
            ModuleDeclaration::TSExportAssignment(export) => {
                self.default_export = Some(Argument::of(&export.expression));
            }
            _ => {}
        }
        walk::walk_module_declaration(self, declaration);
    }
}
