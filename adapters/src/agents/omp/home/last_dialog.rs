//! Tells whether a dialog is the last thing that a `tool_call` handler does.
//!
//! A host without dialogs may still ask whether a call may run, and then runs it at once. That is
//! the module's own dialog only if, on one of its answers, the handler would do nothing more.

use oxc_ast::ast::{
    ArrowFunctionBody, BinaryOperator, Expression, FormalParameters, IdentifierReference,
    LogicalOperator, Statement, StaticMemberExpression, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParseOptions;
use oxc_span::{GetSpan, SourceType, Span};
use serde_json::Value;

use crate::{agents::omp::source::scan::chain, syntax::code};

/// The first of `answers` to `ctx.ui.<method>` after which the function `source` does nothing but return.
pub(super) fn harmless_answer(
    source: &str,
    method: &'static str,
    answers: Vec<Value>,
) -> Option<Value> {
    let text = format!("({source})");
    let found =
        code::javascript(&text, SourceType::mjs(), ParseOptions::default(), move |_, js| {
            let [Statement::ExpressionStatement(only)] = &js.program.body[..] else { return None };
            let (parameters, body) = function(&only.expression)?;
            let context = parameters.items.get(1)?.pattern.get_identifier_name()?.to_string();
            let mut uses = Uses { context: &context, method, dialogs: Vec::new(), escapes: false };
            uses.visit_expression(&only.expression);
            if uses.escapes || uses.dialogs.is_empty() {
                return None;
            }
            // Which of several dialogs was opened is not known, so each must be the last.
            answers.into_iter().find(|answer| {
                let reader = Reader { context: &context, dialogs: &uses.dialogs, answer };
                reader.last_dialogs(body, &[]) == uses.dialogs.len()
            })
        });
    found.ok().flatten()
}

fn function<'s, 'a>(
    expression: &'s Expression<'a>,
) -> Option<(&'s FormalParameters<'a>, &'s [Statement<'a>])> {
    match expression.get_inner_expression() {
        Expression::FunctionExpression(plain) => {
            Some((&plain.params, &plain.body.as_ref()?.statements))
        }
        Expression::ArrowFunctionExpression(arrow) => match &arrow.body {
            ArrowFunctionBody::FunctionBody(body) => Some((&arrow.params, &body.statements)),
            _ => None,
        },
        _ => None,
    }
}

/// Where a function names the dialog, and whether other code could open one with its `ctx`.
struct Uses<'s> {
    context: &'s str,
    method: &'s str,
    dialogs: Vec<Span>,
    escapes: bool,
}

impl<'a> Visit<'a> for Uses<'_> {
    fn visit_static_member_expression(&mut self, member: &StaticMemberExpression<'a>) {
        let owner = chain(&member.object);
        let name = member.property.name.as_str();
        match owner.as_deref().and_then(|owner| owner.strip_prefix(self.context)) {
            Some(".ui") if name == self.method => self.dialogs.push(member.span),
            Some(".ui") => {}
            Some("") => self.escapes |= name == "ui",
            _ => walk::walk_static_member_expression(self, member),
        }
    }

    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        self.escapes |= [self.context, "arguments", "eval"].contains(&name.name.as_str());
    }
}

/// What follows a statement, nearest first: more statements, or `None` for the end of a loop's body.
type Rest<'s, 'a> = Option<&'s [Statement<'a>]>;

/// Follows a function's code from each dialog onwards, assuming that the user gives one particular answer.
struct Reader<'s> {
    context: &'s str,
    dialogs: &'s [Span],
    answer: &'s Value,
}

impl Reader<'_> {
    /// How many dialogs in `statements` have nothing after them.
    fn last_dialogs<'s, 'a>(
        &self,
        statements: &'s [Statement<'a>],
        rest: &[Rest<'s, 'a>],
    ) -> usize {
        let count = |(place, statement): (usize, &'s Statement<'a>)| {
            let rest = [&[Some(&statements[place + 1..])], rest].concat();
            let within = |inner: &'s Statement<'a>, rest: &[Rest<'s, 'a>]| {
                self.last_dialogs(std::slice::from_ref(inner), rest)
            };
            match statement {
                _ if !self.asks(statement.span()) => 0,
                Statement::BlockStatement(block) => self.last_dialogs(&block.body, &rest),
                Statement::ForOfStatement(each) => {
                    within(&each.body, &[&[None], &rest[..]].concat())
                }
                Statement::IfStatement(branch) if self.asks(branch.test.span()) => {
                    usize::from(self.value(&branch.test, "").is_some_and(|test| {
                        let taken = if is_truthy(&test) {
                            Some(&branch.consequent)
                        } else {
                            branch.alternate.as_ref()
                        };
                        self.ends(&prefixed(taken, &rest), "")
                    }))
                }
                Statement::IfStatement(branch) => {
                    let other = branch.alternate.as_ref().map_or(0, |other| within(other, &rest));
                    within(&branch.consequent, &rest) + other
                }
                Statement::ReturnStatement(end) => {
                    usize::from(self.is_nothing(end.argument.as_ref(), ""))
                }
                Statement::VariableDeclaration(all) => {
                    let [one] = &all.declarations[..] else { return 0 };
                    let name = one.id.get_identifier_name();
                    let holds = one.init.as_ref().is_some_and(|value| self.is_dialog(value));
                    usize::from(holds && name.is_some_and(|name| self.ends(&rest, name.as_str())))
                }
                _ => 0,
            }
        };
        statements.iter().enumerate().map(count).sum()
    }

    /// Whether `rest` returns nothing and does nothing, where the variable `name` holds the answer.
    fn ends(&self, rest: &[Rest<'_, '_>], name: &str) -> bool {
        let Some((nearest, outer)) = rest.split_first() else { return true };
        let Some(statements) = nearest else { return false };
        let Some((next, later)) = statements.split_first() else { return self.ends(outer, name) };
        let rest = [&[Some(later)], outer].concat();
        match next {
            Statement::ReturnStatement(end) => {
                !self.asks(end.span) && self.is_nothing(end.argument.as_ref(), name)
            }
            Statement::BreakStatement(exit) if exit.label.is_none() => {
                let body = outer.iter().position(Option::is_none);
                body.is_some_and(|body| self.ends(&outer[body + 1..], name))
            }
            Statement::BlockStatement(block) => {
                self.ends(&[&[Some(&block.body[..])], &rest[..]].concat(), name)
            }
            Statement::IfStatement(branch) if !self.asks(branch.test.span()) => {
                self.value(&branch.test, name).is_some_and(|test| {
                    let taken = if is_truthy(&test) {
                        Some(&branch.consequent)
                    } else {
                        branch.alternate.as_ref()
                    };
                    self.ends(&prefixed(taken, &rest), name)
                })
            }
            Statement::ExpressionStatement(line) => {
                let Expression::CallExpression(call) = &line.expression else { return false };
                chain(&call.callee) == Some(format!("{}.ui.notify", self.context))
                    && call.arguments.iter().all(|word| word.as_expression().is_some_and(is_text))
                    && self.ends(&rest, name)
            }
            _ => false,
        }
    }

    fn is_nothing(&self, returned: Option<&Expression<'_>>, name: &str) -> bool {
        returned.is_none_or(|value| self.value(value, name).is_some_and(|value| !is_truthy(&value)))
    }

    fn asks(&self, span: Span) -> bool {
        self.dialogs.iter().any(|dialog| span.contains_inclusive(*dialog))
    }

    fn is_dialog(&self, expression: &Expression<'_>) -> bool {
        let Expression::AwaitExpression(awaited) = expression.get_inner_expression() else {
            return false;
        };
        matches!(awaited.argument.get_inner_expression(),
            Expression::CallExpression(call) if self.dialogs.contains(&call.callee.span()))
    }

    /// The value of an expression once its dialog is answered, if nothing else decides it.
    fn value(&self, expression: &Expression<'_>, name: &str) -> Option<Value> {
        let value = |inner| self.value(inner, name);
        match expression.get_inner_expression() {
            dialog if self.is_dialog(dialog) => Some(self.answer.clone()),
            Expression::Identifier(variable) if variable.name == name => Some(self.answer.clone()),
            Expression::StringLiteral(text) => Some(text.value.as_str().into()),
            Expression::BooleanLiteral(truth) => Some(truth.value.into()),
            Expression::NumericLiteral(number) => Some(number.value.into()),
            nothing if nothing.is_null() || nothing.is_undefined() || nothing.is_void_0() => {
                Some(Value::Null)
            }
            Expression::UnaryExpression(not) if not.operator == UnaryOperator::LogicalNot => {
                Some((!is_truthy(&value(&not.argument)?)).into())
            }
            Expression::BinaryExpression(pair) => {
                let equal = value(&pair.left)? == value(&pair.right)?;
                match pair.operator {
                    BinaryOperator::StrictEquality => Some(equal.into()),
                    BinaryOperator::StrictInequality => Some((!equal).into()),
                    _ => None,
                }
            }
            // The dialog did open, so the condition before it must have allowed that.
            Expression::LogicalExpression(pair) if self.asks(pair.right.span()) => {
                value(&pair.right)
            }
            Expression::LogicalExpression(pair) => {
                let left = value(&pair.left)?;
                let decides = match pair.operator {
                    LogicalOperator::And => !is_truthy(&left),
                    LogicalOperator::Or => is_truthy(&left),
                    LogicalOperator::Coalesce => !left.is_null(),
                };
                if decides { Some(left) } else { value(&pair.right) }
            }
            Expression::ConditionalExpression(choice) => {
                let test = is_truthy(&value(&choice.test)?);
                value(if test { &choice.consequent } else { &choice.alternate })
            }
            _ => None,
        }
    }
}

fn prefixed<'s, 'a>(first: Option<&'s Statement<'a>>, rest: &[Rest<'s, 'a>]) -> Vec<Rest<'s, 'a>> {
    [&[Some(first.map_or(&[][..], std::slice::from_ref))], rest].concat()
}

/// Whether an expression only builds a string.
fn is_text(expression: &Expression<'_>) -> bool {
    match expression {
        Expression::TemplateLiteral(template) => template.expressions.iter().all(is_text),
        other => other.is_literal() || chain(other).is_some(),
    }
}

fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || *value == 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn confirmed(body: &str) -> Option<Value> {
        let body = body.replace("ASK", "(await ctx.ui.confirm('Sure?', event.input.command))");
        let source =
            format!("async (event, ctx) => {{ {} }}", body.replace("NO", "{ block: true }"));
        harmless_answer(&source, "confirm", vec![true.into(), false.into()])
    }

    #[test]
    fn a_dialog_with_nothing_after_its_yes_is_the_last() {
        for body in [
            "if (!ASK) return NO;",
            "if (risky(event) && !ASK) return NO; return undefined;",
            "if (risky(event)) { if (!ctx.hasUI) return NO; const ok = ASK; if (!ok) return NO; }",
            "for (const rule of rules) if (rule.test(event)) { if (!ASK) return NO; break; }",
            "if (ASK) { ctx.ui.notify(`allowed ${event.toolName}`); return; } return NO;",
            "return ASK ? undefined : NO;",
        ] {
            assert_eq!(confirmed(body), Some(json!(true)), "{body}");
        }
        assert_eq!(confirmed("if (ASK) return NO;"), Some(json!(false)));
    }

    #[test]
    fn a_dialog_after_which_the_handler_may_go_on_is_not() {
        for body in [
            "if (!ASK) return NO; if (isProd(event)) return NO;",
            "if (!ASK) return NO; approved.add(event.input.command);",
            "if (!ASK) return NO; if (!ASK) return NO;",
            "if (!ASK || !ASK) return NO;",
            "if (!ASK || isProd(event)) return NO;",
            "if (!ASK) return NO; return { input: {} };",
            "for (const rule of rules) if (!ASK) return NO;",
            "try { if (!ASK) return NO; } finally { audit(); }",
            "await helper(ctx); if (!ASK) return NO;",
            "const { ui } = ctx; await ui.confirm(); if (!ASK) return NO;",
            "const ask = async () => ASK; if (!(await ask())) return NO;",
            "if (!ASK) return NO; ctx.ui.notify(audit());",
        ] {
            assert_eq!(confirmed(body), None, "{body}");
        }
    }

    #[test]
    fn the_option_that_lets_a_call_run_is_found_among_the_others() {
        let source = r#"async function (event, c) {
            if (await c.ui.select("Risky", ["Block", "Allow"]) === "Block") return { block: true };
        }"#;
        let answer = harmless_answer(source, "select", vec!["Block".into(), "Allow".into()]);
        assert_eq!(answer, Some(json!("Allow")));
    }
}
