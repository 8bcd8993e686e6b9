//! Guards that try to refuse in a way that Aru ignores.

use hookspan_core::Effect;
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::{Handler, Plugin};
use crate::{
    agents::aru::{
        home::events::{BUS, EVENTS},
        source::scan::{effects::field, syntax},
    },
    rule::rules,
};

rules! {
    WRONG_EXCEPTION: "aru-wrong-exception", Warning,
        "Only PermissionError blocks. After another exception the call goes ahead, and `sys.exit` quits Aru.",
        r#"Raise PermissionError("why"); in `permission.ask`, set event["allow"] = False."#;
    IGNORED: "aru-ignored-answer", Warning,
        "Aru ignores this answer and goes ahead.",
        r#"Block by raising PermissionError, change things on the event, and in `permission.ask` set event["allow"] to True or False."#;
    UNAWAITED: "aru-unawaited-handler", Warning,
        "Aru awaits only an `async def` handler, so this coroutine never runs.",
        "Register the async function itself.";
}

const OTHER_EXCEPTIONS: [&str; 8] = [
    "Exception",
    "ValueError",
    "RuntimeError",
    "TypeError",
    "OSError",
    "AssertionError",
    "KeyError",
    "SystemExit",
];

pub(super) fn check(plugin: &mut Plugin<'_>, handler: &Handler<'_>) {
    let hook = handler.hook;
    let blocks =
        EVENTS.iter().any(|spec| spec.name == hook && spec.effects.contains(&Effect::Block));
    // An exception inside a `try` may be caught, and one in a nested function may never be raised.
    let is_direct = |range: TextRange| {
        let mut around = handler
            .body
            .statements
            .iter()
            .filter(|one| one.is_try_stmt() || one.is_function_def_stmt());
        !around.any(|one| one.range().contains_range(range))
    };
    for statement in handler.body.statements.iter().filter(|one| is_direct(one.range())) {
        let found = match statement {
            Stmt::Raise(raise) if blocks && hook != BUS => raise
                .exc
                .as_deref()
                .and_then(|raised| wrong_exception(plugin, hook, raised))
                .map(|why| (&WRONG_EXCEPTION, why)),
            Stmt::Assert(_) if hook == "tool.execute.before" => {
                Some((&WRONG_EXCEPTION, "a failed `assert` does not block".into()))
            }
            Stmt::Expr(call) if plugin.text[call.range()].starts_with("sys.exit(") => {
                Some((&WRONG_EXCEPTION, "`sys.exit` quits Aru".into()))
            }
            Stmt::Return(leave)
                if hook != BUS && leave.value.as_deref().is_some_and(is_verdict) =>
            {
                Some((&IGNORED, "what a handler returns is ignored".into()))
            }
            Stmt::Assign(assign) => {
                let key = assign.targets.first().and_then(|target| field(target, handler.event));
                key.and_then(|key| ignored_write(plugin, hook, key, &assign.value))
                    .map(|why| (&IGNORED, why))
            }
            _ => None,
        };
        if let Some((rule, why)) = found {
            plugin.report(rule, statement.range(), why);
        }
    }
}

fn wrong_exception(plugin: &Plugin<'_>, hook: &str, raised: &Expr) -> Option<String> {
    let name = syntax::name(raised.as_call_expr().map_or(raised, |call| &call.func))?;
    if hook == "permission.ask" {
        return Some(format!("`permission.ask` swallows `{name}`"));
    }
    let is_other =
        |base: &Expr| syntax::name(base).is_some_and(|name| OTHER_EXCEPTIONS.contains(&name));
    let mut classes = plugin.tree.statements.iter().filter_map(|one| one.as_class_def_stmt());
    let is_wrong = match classes.find(|class| &class.name == name) {
        Some(class) => class.bases().iter().all(is_other),
        None => OTHER_EXCEPTIONS.contains(&name),
    };
    is_wrong.then(|| format!("`{name}` is not a PermissionError"))
}

/// Whether a returned value looks like a decision rather than an early exit.
fn is_verdict(value: &Expr) -> bool {
    match value {
        Expr::Dict(dict) => !dict.items.is_empty(),
        Expr::BooleanLiteral(flag) => !flag.value,
        other => other.is_string_literal_expr() || other.is_f_string_expr(),
    }
}

fn ignored_write(plugin: &Plugin<'_>, hook: &str, key: &str, value: &Expr) -> Option<String> {
    match (hook, key) {
        ("permission.ask", "allow") => {
            let text =
                syntax::literal(value).filter(|text| !text.is_empty() && *text != "allow")?;
            Some(format!("any text is true, so \"{text}\" allows"))
        }
        ("chat.params", "temperature") if plugin.module.as_documented => None,
        (_, "blocked")
        | ("tool.execute.before", "result" | "tool_name")
        | ("chat.params", "temperature")
        | ("shell.env", "cwd") => Some(format!("setting `{key}` changes nothing on `{hook}`")),
        _ => None,
    }
}

pub(super) fn check_lambdas(plugin: &mut Plugin<'_>) {
    let tree = plugin.tree;
    for call in tree.expressions.iter().filter_map(|one| one.as_call_expr()) {
        let method = call.func.as_call_expr().map_or(&call.func, |inner| &inner.func);
        if matches!(syntax::last_name(method), Some("on" | "add_handler"))
            && let Some(Expr::Lambda(lambda)) = call.arguments.args.last()
            && let Some(name) =
                lambda.body.as_call_expr().and_then(|inner| syntax::name(&inner.func))
            && tree.function(name).is_some_and(|function| function.is_async)
        {
            let message = format!("this lambda only makes the coroutine `{name}`");
            plugin.report(&UNAWAITED, lambda.range(), message);
        }
    }
}
