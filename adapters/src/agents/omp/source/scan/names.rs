//! Resolves a name to its variable, and to the code that assigns that variable.
//!
//! A variable belongs to the function that declares it. Block scopes are ignored.

use std::collections::HashMap;

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};

use super::function::chain;

/// The span of a whole file, which is also the scope of its top-level declarations.
pub(crate) const EVERYWHERE: Span = Span::new(0, u32::MAX);

/// Methods that put their arguments into their receiver.
const STORES: [&str; 5] = ["push", "unshift", "splice", "set", "add"];

#[derive(Default)]
pub(crate) struct Names {
    /// For each name, the functions that declare it.
    scopes: HashMap<String, Vec<Span>>,
    /// For each name, its declarations and the assignments to it or into it.
    values: HashMap<String, Vec<Span>>,
    /// Every function, methods included.
    functions: Vec<Span>,
    open: Vec<Span>,
}

impl Names {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let mut names = Self::default();
        names.visit_program(program);
        names
    }

    /// The scope of the variable that `name` means at `place`.
    pub(super) fn scope(&self, name: &str, place: Span) -> Span {
        innermost(self.scopes.get(name).map_or(&[], Vec::as_slice), place)
    }

    /// The innermost function around `place`.
    pub(super) fn function_at(&self, place: Span) -> Span {
        innermost(&self.functions, place)
    }

    /// The code that gives a value to the variable `name` of `scope`.
    pub(super) fn values(&self, name: &str, scope: Span) -> Vec<Span> {
        let all = self.values.get(name).into_iter().flatten().copied();
        all.filter(|value| self.scope(name, *value) == scope).collect()
    }

    /// The number of steps that [`Names::scope`] takes for a name.
    pub(super) fn cost(&self, name: &str) -> usize {
        self.scopes.get(name).map_or(1, Vec::len)
    }

    fn add_value(&mut self, name: &str, value: Span) {
        let root = name.split('.').next().unwrap_or(name);
        self.values.entry(root.into()).or_default().push(value);
    }

    fn declare(&mut self, name: &str) {
        let scope = self.open.last().copied().unwrap_or(EVERYWHERE);
        self.scopes.entry(name.into()).or_default().push(scope);
    }

    fn inside(&mut self, function: Span, visit: impl FnOnce(&mut Self)) {
        self.functions.push(function);
        self.open.push(function);
        visit(self);
        self.open.pop();
    }
}

fn innermost(functions: &[Span], place: Span) -> Span {
    let around = functions.iter().filter(|it| it.contains_inclusive(place) && **it != place);
    around.copied().min_by_key(|it| it.size()).unwrap_or(EVERYWHERE)
}

impl<'a> Visit<'a> for Names {
    fn visit_binding_identifier(&mut self, name: &BindingIdentifier<'a>) {
        self.declare(&name.name);
    }

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        match declaration {
            Declaration::FunctionDeclaration(function) => self.visit_any_function(function),
            other => walk::walk_declaration(self, other),
        }
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(it) => self.visit_any_function(it),
            _ => walk::walk_export_default_declaration(self, export),
        }
    }

    fn visit_method_definition(&mut self, method: &MethodDefinition<'a>) {
        self.visit_any_function(&method.value);
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::FunctionExpression(function) => self.visit_any_function(function),
            other => walk::walk_expression(self, other),
        }
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.inside(arrow.span, |names| walk::walk_arrow_function_expression(names, arrow));
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        class.id.iter().for_each(|id| self.add_value(&id.name, class.span));
        walk::walk_class(self, class);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        for id in declarator.id.get_binding_identifiers() {
            self.add_value(&id.name, declarator.span);
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        let name = match assignment.left.as_member_expression() {
            Some(member) => chain(member.object()),
            None => assignment.left.get_identifier_name().map(String::from),
        };
        name.iter().for_each(|name| self.add_value(name, assignment.span));
        walk::walk_assignment_expression(self, assignment);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let stores = |name: &String| name.rsplit_once('.').is_some_and(|it| STORES.contains(&it.1));
        chain(&call.callee).filter(stores).iter().for_each(|name| self.add_value(name, call.span));
        walk::walk_call_expression(self, call);
    }
}

impl Names {
    /// A function's own name belongs to the scope around it.
    fn visit_any_function(&mut self, function: &Function<'_>) {
        if let Some(id) = &function.id {
            self.declare(&id.name);
            self.add_value(&id.name, function.span);
        }
        self.inside(function.span, |names| {
            names.visit_formal_parameters(&function.params);
            function.body.iter().for_each(|body| names.visit_function_body(body));
        });
    }
}
