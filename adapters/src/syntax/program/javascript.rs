//! Finds what a JavaScript or TypeScript script does with its payload, its output and its exit status.

use std::{collections::HashMap, ops::Range};

use oxc_ast::ast::{
    AssignmentExpression, BindingIdentifier, BindingPattern, CallExpression, CatchClause,
    Expression, ObjectPropertyKind, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParseOptions;
use oxc_span::{GetSpan, SourceType, Span};
use serde_json::Value;

use super::{COMPUTED, Known, PrintedObject, Program, Read, Variable};
use crate::syntax::code::{self, Unread};

pub(super) fn read(text: &str) -> Result<Program, Unread> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    code::javascript(text, SourceType::ts(), options, |text, parsed| {
        let mut reader = Reader { text, ..Reader::default() };
        reader.visit_program(&parsed.program);
        reader.program
    })
}

/// Follows values through plain assignments, in the order of the text.
#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    program: Program,
    names: HashMap<String, Known>,
    /// The start of the outermost expression that chooses between values.
    choice: Option<usize>,
    in_handler: bool,
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// The owner, key and key's place of `owner.key`, `owner?.key` or `owner["key"]`.
fn lookup<'e, 'a>(expression: &'e Expression<'a>) -> Option<(&'e Expression<'a>, &'e str, Span)> {
    let member = match expression {
        Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
        other => other.as_member_expression(),
    }?;
    let (span, key) = member.static_property_info()?;
    Some((member.object(), key, span))
}

fn json(expression: &Expression<'_>) -> Value {
    let member = |property: &ObjectPropertyKind<'_>| {
        let property = property.as_property()?;
        Some((property.key.static_name()?.into_owned(), json(&property.value)))
    };
    match expression.get_inner_expression() {
        Expression::ObjectExpression(object) => {
            object.properties.iter().map(member).collect::<Option<_>>()
        }
        Expression::StringLiteral(text) => Some(text.value.as_str().into()),
        Expression::BooleanLiteral(flag) => Some(flag.value.into()),
        Expression::NullLiteral(_) => Some(Value::Null),
        _ => None,
    }
    .unwrap_or_else(|| COMPUTED.into())
}

impl<'t> Reader<'t> {
    fn source(&self, node: &impl GetSpan) -> &'t str {
        &self.text[range(node.span())]
    }

    fn value(&self, expression: &Expression<'_>) -> Option<Known> {
        let expression = expression.get_inner_expression();
        if let Some((owner, key, _)) = lookup(expression) {
            return self.value(owner)?.member(key);
        }
        let source = self.source(expression);
        let span = range(expression.span());
        match expression {
            Expression::Identifier(_) => self.names.get(source).cloned(),
            Expression::ObjectExpression(_) => Some(Known::Object(json(expression), span)),
            Expression::NumericLiteral(_) => {
                Some(Known::Status(vec![(source.parse().ok()?, span)]))
            }
            Expression::AwaitExpression(inner) => self.value(&inner.argument),
            Expression::LogicalExpression(choice) => self.value(&choice.left),
            Expression::CallExpression(call) => {
                let first = call.arguments.first().and_then(|one| one.as_expression());
                let callee = self.source(&call.callee);
                if callee == "JSON.parse" {
                    matches!(self.value(first?)?, Known::Input).then(|| Known::Payload(Vec::new()))
                } else if callee == "Bun.stdin.json" {
                    Some(Known::Payload(Vec::new()))
                } else {
                    let marks = ["readFileSync(0", "/dev/stdin", "stdin.", "readStdin("];
                    marks.iter().any(|mark| source.contains(mark)).then_some(Known::Input)
                }
            }
            _ => None,
        }
    }

    fn bind(&mut self, pattern: &BindingPattern<'_>, known: Known) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => {
                drop(self.names.insert(name.name.to_string(), known))
            }
            BindingPattern::AssignmentPattern(with_default) => self.bind(&with_default.left, known),
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    if let Some(member) =
                        property.key.static_name().and_then(|key| known.member(&key))
                    {
                        self.record(&member, property.key.span());
                        self.bind(&property.value, member);
                    }
                }
            }
            BindingPattern::ArrayPattern(_) => {}
        }
    }

    fn record(&mut self, known: &Known, key: Span) {
        if let Known::Payload(path) = known {
            let choice = self.choice.unwrap_or(key.start as usize);
            self.program.reads.push(Read { path: path.clone(), span: range(key), choice });
        }
    }

    fn exit(&mut self, status: &Expression<'_>, span: Span) {
        match self.value(status) {
            Some(Known::Status(all)) if !self.in_handler => {
                self.program.exits.extend(all.into_iter().map(|(status, _)| (status, range(span))));
            }
            _ => self.program.computes_status |= !matches!(self.source(status), "0" | "1"),
        }
    }
}

impl<'a> Visit<'a> for Reader<'_> {
    fn visit_binding_identifier(&mut self, name: &BindingIdentifier<'a>) {
        self.names.remove(name.name.as_str());
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let known = declarator.init.as_ref().and_then(|value| self.value(value));
        walk::walk_variable_declarator(self, declarator);
        if let Some(known) = known {
            self.bind(&declarator.id, known);
        }
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        self.visit_expression(&assignment.right);
        let target = self.source(&assignment.left);
        if target == "process.exitCode" {
            return self.exit(&assignment.right, assignment.span);
        }
        let before = &self.text[..assignment.span.start as usize];
        let gathers_input = !assignment.operator.is_assign()
            && before[before.ceil_char_boundary(before.len().saturating_sub(59))..]
                .contains("stdin");
        let known = match self.value(&assignment.right) {
            _ if gathers_input => Some(Known::Input),
            _ if self.in_handler => return,
            known => known.filter(|known| !matches!(known, Known::Status(_))),
        };
        self.names.remove(target.split(['.', '[']).next().unwrap_or_default());
        self.names.extend(known.map(|known| (target.to_owned(), known)));
    }

    fn visit_catch_clause(&mut self, clause: &CatchClause<'a>) {
        let outer = std::mem::replace(&mut self.in_handler, true);
        walk::walk_catch_clause(self, clause);
        self.in_handler = outer;
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let first = call.arguments.first().and_then(|one| one.as_expression());
        match (self.source(&call.callee), first) {
            ("process.exit" | "Deno.exit", Some(status)) => self.exit(status, call.span),
            ("console.log" | "process.stdout.write", Some(Expression::CallExpression(inner)))
                if self.source(&inner.callee) == "JSON.stringify" =>
            {
                let object = inner.arguments.first().and_then(|one| one.as_expression());
                if let Some(Known::Object(json, span)) = object.and_then(|one| self.value(one)) {
                    self.program.answers.push(PrintedObject { json, span });
                }
            }
            _ => {}
        }
        // In `payload.prompt.trim()` the last name is a method, not a field.
        match lookup(&call.callee) {
            Some((owner, method, _)) => {
                self.visit_expression(owner);
                let outer = self.in_handler;
                self.in_handler |= method == "catch";
                call.arguments.iter().for_each(|argument| self.visit_argument(argument));
                self.in_handler = outer;
            }
            None => walk::walk_call_expression(self, call),
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let outer = self.choice;
        let start = expression.span().start as usize;
        if matches!(
            expression,
            Expression::LogicalExpression(_) | Expression::ConditionalExpression(_)
        ) {
            self.choice.get_or_insert(start);
        }
        if let Some((owner, key, span)) = lookup(expression) {
            if self.source(owner) == "process.env" {
                let has_default = self.choice.is_some_and(|first| first < start);
                self.program.variables.push(Variable {
                    name: key.into(),
                    span: range(span),
                    has_default,
                });
            } else if let Some(known) = self.value(expression) {
                self.record(&known, span);
            }
        }
        walk::walk_expression(self, expression);
        self.choice = outer;
    }
}
