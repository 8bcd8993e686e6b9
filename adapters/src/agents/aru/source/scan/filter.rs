//! Reads the tests by which a handler picks its tools or bus events, since Aru has no matchers.

use std::slice;

use ruff_python_ast::{BoolOp, CmpOp, Expr, Stmt, StmtFunctionDef};

use super::{
    effects::field,
    syntax::{self, Tree},
};

/// The values of the event's `key` to which a handler limits itself, either by returning early for all
/// others or by putting all its work under tests for these.
pub(crate) fn only<'a>(handler: &'a StmtFunctionDef, key: &str) -> Option<Vec<&'a str>> {
    let event = syntax::first_parameter(handler)?;
    let body = Tree::of(&handler.body);
    let is_key = |expression: &Expr| means(&body, expression, event, key);
    let mut values = Vec::new();
    for statement in handler.body.iter().filter(|statement| !has_no_effect(statement)) {
        let branch = statement.as_if_stmt()?;
        if matches!(&branch.body[..], [Stmt::Return(_)])
            && has_no_effect(&branch.body[0])
            && let Some(names) =
                compared(&branch.test, &is_key, [CmpOp::NotEq, CmpOp::NotIn], BoolOp::Or)
        {
            values.extend(names);
            break;
        }
        let others = branch.elif_else_clauses.iter().map(|clause| clause.test.as_ref());
        for test in [Some(&*branch.test)].into_iter().chain(others) {
            values.extend(compared(test?, &is_key, [CmpOp::Eq, CmpOp::In], BoolOp::And)?);
        }
    }
    Some(values).filter(|values| !values.is_empty())
}

/// Whether `expression` is the `key` of `event`, or a variable whose only assignment in `body` is that.
pub(crate) fn means(body: &Tree<'_>, expression: &Expr, event: &str, key: &str) -> bool {
    let assigned = syntax::name(expression).and_then(|name| {
        let mut values = body.assignments().filter(|(target, _)| *target == name);
        values.next().filter(|_| values.next().is_none())
    });
    field(assigned.map_or(expression, |(_, value)| value), event) == Some(key)
}

/// Whether a statement has no effect outside the handler.
fn has_no_effect(statement: &Stmt) -> bool {
    let simple = match statement {
        Stmt::Assign(assign) => assign.targets.iter().all(Expr::is_name_expr),
        other => other.is_expr_stmt() || other.is_return_stmt(),
    };
    let mut calls =
        Tree::of(slice::from_ref(statement)).expressions.into_iter().filter_map(Expr::as_call_expr);
    simple && calls.all(|call| syntax::last_name(&call.func) == Some("get"))
}

/// The literals that `test` compares the key with, by one of `operators`.
fn compared<'a>(
    test: &'a Expr,
    is_key: &dyn Fn(&Expr) -> bool,
    operators: [CmpOp; 2],
    joined: BoolOp,
) -> Option<Vec<&'a str>> {
    match test {
        Expr::BoolOp(all) if all.op == joined => {
            compared(all.values.first()?, is_key, operators, joined)
        }
        Expr::Compare(test) if is_key(&test.left) => match (&*test.ops, &*test.comparators) {
            ([operator], [name]) if *operator == operators[0] => Some(vec![syntax::literal(name)?]),
            ([operator], [names]) if *operator == operators[1] => {
                syntax::items(names)?.iter().map(syntax::literal).collect()
            }
            _ => None,
        },
        _ => None,
    }
}
