//! Outlines a JavaScript or TypeScript script.

use oxc_ast::ast::{
    AssignmentExpression, BindingPattern, CallExpression, Expression, FormalParameter,
    ObjectProperty, ReturnStatement, Statement, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParseOptions;
use oxc_span::{GetSpan, SourceType};

use super::{
    Outline, Pair,
    flow::{Flow, Sink},
    is_optional_text, is_prose, is_recorder, names_a_status,
};
use crate::syntax::code;

pub(super) fn read(text: &str) -> Option<Outline> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let outline = code::javascript(text, SourceType::ts(), options, |text, parsed| {
        let mut reader = Reader { text, ..Reader::default() };
        reader.visit_program(&parsed.program);
        let is_lost = parsed.program.body.is_empty() && !parsed.diagnostics.is_empty();
        let statements = parsed.program.body.iter().map(|one| start(one)..one.span().end as usize);
        (!is_lost).then(|| reader.outline.finish(reader.flow, text, statements))
    });
    outline.ok().flatten()
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    outline: Outline,
    flow: Flow,
    /// Where the value of the current expression goes.
    sink: Sink,
}

fn start(node: &impl GetSpan) -> usize {
    node.span().start as usize
}

/// The owner and the key of `owner.key`, `owner?.key` or `owner["key"]`.
fn member<'e, 'a>(expression: &'e Expression<'a>) -> Option<(&'e Expression<'a>, &'e str)> {
    let member = match expression {
        Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
        other => other.as_member_expression(),
    }?;
    Some((member.object(), member.static_property_name()?))
}

impl<'t> Reader<'t> {
    fn source(&self, node: &impl GetSpan) -> &'t str {
        node.span().source_text(self.text)
    }

    fn with_sink(&mut self, sink: Sink, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.sink, sink);
        visit(self);
        self.sink = outer;
    }

    fn pair(&mut self, key: &str, value: &Expression<'_>) {
        let value = value.get_inner_expression();
        let literal = match (value, self.source(value)) {
            (Expression::StringLiteral(text), _) => Some(text.value.as_str()),
            (_, "true" | "!0") => Some("true"),
            (_, "false" | "!1") => Some("false"),
            _ => None,
        };
        self.outline.pairs.push(Pair {
            key: key.into(),
            value: literal.map(String::from),
            at: start(value),
        });
        self.note_status(key, value);
    }

    fn note_status(&mut self, name: &str, value: &Expression<'_>) {
        if names_a_status(name) {
            self.note_two(value);
        }
    }

    fn note_two(&mut self, value: &Expression<'_>) {
        match value {
            Expression::ConditionalExpression(choice) => {
                self.note_two(&choice.consequent);
                self.note_two(&choice.alternate);
            }
            _ if self.source(value) == "2" => self.outline.twos.push(start(value)),
            _ => {}
        }
    }

    fn exit(&mut self, status: &Expression<'_>) {
        self.outline.add_exit(self.source(status), start(status));
        self.note_two(status);
    }

    fn destructure(&mut self, pattern: &BindingPattern<'_>, owner: &str) {
        let BindingPattern::ObjectPattern(object) = pattern else { return };
        for property in &object.properties {
            let Some(key) = property.key.static_name() else { continue };
            let name = property.value.get_identifier_name();
            let sink = name.map_or(Sink::Decision, |name| Sink::Variable(name.to_string()));
            self.flow.read(owner, &key, &sink, start(property));
            self.destructure(&property.value, &key);
        }
    }
}

impl<'a> Visit<'a> for Reader<'_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        self.with_sink(Sink::Decision, |reader| walk::walk_statement(reader, statement));
    }

    fn visit_return_statement(&mut self, leave: &ReturnStatement<'a>) {
        leave.argument.iter().for_each(|value| self.note_two(value));
        walk::walk_return_statement(self, leave);
    }

    fn visit_formal_parameter(&mut self, parameter: &FormalParameter<'a>) {
        self.destructure(&parameter.pattern, "(a parameter)");
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let Some(value) = &declarator.init else { return };
        self.destructure(&declarator.id, self.source(value));
        let name = declarator.id.get_identifier_name().map(|name| name.to_string());
        name.iter().for_each(|name| self.note_status(name, value));
        self.with_sink(name.map_or(Sink::Record, Sink::Variable), |reader| {
            reader.visit_expression(value)
        });
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        let value = &assignment.right;
        let target = self.source(&assignment.left);
        let key = assignment.left.as_member_expression().and_then(|one| one.static_property_name());
        match key {
            _ if target == "process.exitCode" => self.exit(value),
            Some(key) => self.pair(key, value),
            None => self.note_status(target, value),
        }
        let sink = if key.is_some() { Sink::Record } else { Sink::Variable(target.into()) };
        self.with_sink(sink, |reader| reader.visit_expression(value));
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        if let Some(key) = property.key.static_name() {
            self.pair(&key, &property.value);
        }
        self.with_sink(Sink::Record, |reader| reader.visit_expression(&property.value));
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let method = member(&call.callee);
        let function = call.callee.is_identifier_reference().then(|| self.source(&call.callee));
        let name = method.map(|(_, name)| name).or(function).unwrap_or_default();
        let first = call.arguments.first().and_then(|one| one.as_expression());
        match (self.source(&call.callee), first) {
            ("process.exit" | "Deno.exit", Some(status)) => self.exit(status),
            (
                "console.log",
                Some(text @ (Expression::StringLiteral(_) | Expression::TemplateLiteral(_))),
            ) => {
                let is_text = is_prose(self.source(text).trim_matches(['"', '\'', '`']));
                self.outline.prints.extend(is_text.then_some(start(call)));
            }
            _ => {}
        }
        self.outline.calls.push((name.into(), start(call)));
        self.visit_expression(method.map_or(&call.callee, |(owner, _)| owner));
        let sink = if is_recorder(name) { Sink::Record } else { self.sink.clone() };
        self.with_sink(sink, |reader| reader.visit_arguments(&call.arguments));
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let at = start(expression);
        if let Some((owner, key)) = member(expression) {
            self.flow.read(self.source(owner), key, &self.sink, at);
            return self.visit_expression(owner);
        }
        match expression {
            Expression::Identifier(name) => self.flow.use_variable(&name.name, &self.sink, at),
            Expression::StringLiteral(text) => self.outline.add_string(&text.value, at),
            Expression::TemplateLiteral(template) => {
                for part in &template.quasis {
                    self.outline.add_string(&part.value.raw, start(part));
                }
                self.with_sink(Sink::Record, |reader| walk::walk_expression(reader, expression));
            }
            Expression::BinaryExpression(test) if test.operator.is_equality() => {
                let known = self.outline.words.len();
                walk::walk_expression(self, expression);
                self.outline.words.truncate(known);
            }
            Expression::ConditionalExpression(choice) => {
                let branches = [&choice.consequent, &choice.alternate].map(|one| self.source(one));
                let sink =
                    if is_optional_text(branches) { self.sink.clone() } else { Sink::Decision };
                self.with_sink(sink, |reader| reader.visit_expression(&choice.test));
                self.visit_expression(&choice.consequent);
                self.visit_expression(&choice.alternate);
            }
            _ => walk::walk_expression(self, expression),
        }
    }
}
