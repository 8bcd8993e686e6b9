//! Collects what the rules need beyond a module's outline: comparisons, returns and assignments.

use oxc_ast::ast::{
    ArrowFunctionExpression, AssignmentExpression, BinaryExpression, CallExpression, Expression,
    ReturnStatement, Span, SwitchStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use crate::agents::omp::source::scan::{File, chain, literal, parse, tool_tested};

/// A key of an object that is returned.
pub(super) struct Key {
    pub span: Span,
    pub name: String,
    pub is_text: bool,
}

#[derive(Default)]
pub(super) struct Facts {
    /// Each text that a `toolName` is compared with.
    pub tool_names: Vec<(Span, String)>,
    /// Each object literal that is returned.
    pub returned: Vec<(Span, Vec<Key>)>,
    /// Each `a.b` that is assigned.
    pub assigned: Vec<(Span, String)>,
}

impl Facts {
    pub(super) fn of(file: &File) -> Self {
        let read = parse(&file.text, &file.path, |parsed| {
            let mut facts = Self::default();
            facts.visit_program(&parsed.program);
            facts
        });
        read.unwrap_or_default()
    }

    fn compare(&mut self, subject: &Expression<'_>, value: &Expression<'_>) {
        let is_name = |chain: String| chain == "toolName" || chain.ends_with(".toolName");
        if chain(subject).is_some_and(is_name) {
            self.tool_names.extend(literal(value).map(|name| (value.span(), name)));
        }
    }

    fn add_returned(&mut self, value: &Expression<'_>) {
        match value.get_inner_expression() {
            Expression::ConditionalExpression(choice) => {
                self.add_returned(&choice.consequent);
                self.add_returned(&choice.alternate);
            }
            Expression::ObjectExpression(object) => {
                let keys = object.properties.iter().map(|property| {
                    let property = property.as_property()?;
                    let value = property.value.get_inner_expression();
                    Some(Key {
                        span: property.key.span(),
                        name: property.key.static_name()?.into(),
                        is_text: value.is_string_literal()
                            || matches!(value, Expression::TemplateLiteral(_)),
                    })
                });
                self.returned.extend(keys.collect::<Option<_>>().map(|keys| (object.span, keys)));
            }
            _ => {}
        }
    }
}

impl<'a> Visit<'a> for Facts {
    fn visit_binary_expression(&mut self, pair: &BinaryExpression<'a>) {
        if pair.operator.is_equality() {
            self.compare(&pair.left, &pair.right);
            self.compare(&pair.right, &pair.left);
        }
        walk::walk_binary_expression(self, pair);
    }

    fn visit_switch_statement(&mut self, switch: &SwitchStatement<'a>) {
        for test in switch.cases.iter().filter_map(|case| case.test.as_ref()) {
            self.compare(&switch.discriminant, test);
        }
        walk::walk_switch_statement(self, switch);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.tool_names.extend(tool_tested(call).map(|(span, tool, _)| (span, tool)));
        if let Some(method) = call.callee.get_member_expr()
            && let Expression::ArrayExpression(names) = method.object().get_inner_expression()
            && let Some(subject) = call.arguments.first().and_then(|one| one.as_expression())
        {
            let names = names.elements.iter().filter_map(|name| name.as_expression());
            names.for_each(|name| self.compare(subject, name));
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        statement.argument.iter().for_each(|value| self.add_returned(value));
        walk::walk_return_statement(self, statement);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        arrow.body.as_expression().into_iter().for_each(|value| self.add_returned(value));
        walk::walk_arrow_function_expression(self, arrow);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        if let Some(member) = assignment.left.as_member_expression()
            && let Some((owner, key)) = chain(member.object()).zip(member.static_property_name())
        {
            self.assigned.push((member.span(), format!("{owner}.{key}")));
        }
        walk::walk_assignment_expression(self, assignment);
    }
}
