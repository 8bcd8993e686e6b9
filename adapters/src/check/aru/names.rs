//! Hook names that never fire, and imports that come too late.

use std::path::Path;

use hookspan_core::Diagnostic;
use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;

use super::Plugin;
use crate::{
    agents::aru::{
        home::{events, events::EVENTS},
        source::scan::{registrations::Registration, syntax::Tree},
    },
    rule::rules,
    syntax::spelling,
};

rules! {
    UNKNOWN: "aru-unknown-hook", Error,
        "The plugin loads, and this handler is never called.",
        "Use one of Aru's hooks, such as `tool.execute.before`, `chat.message` or `event`.";
    DEAD: "aru-dead-hook", Error,
        "Aru accepts the name and never calls the handler, whatever its manual says.",
        "Failed calls reach `tool.execute.after`, and custom slash commands reach `chat.message`. No hook can change the list of tools. `migrate --as-documented` raises the manual's events under other agents.";
    BUS_ONLY: "aru-bus-only-hook", Error,
        "Aru publishes this event on its bus and never calls a handler under its name.",
        r#"Register for "event", and test event["event_type"]."#;
    LATE_IMPORT: "aru-late-import", Warning,
        "A plugin's folder is importable only while its top level runs, so this import fails.",
        "Move the import to the top of the file.";
}

/// Returns whether the hook fires.
pub(super) fn check_hook(plugin: &mut Plugin<'_>, registration: &Registration<'_>) -> bool {
    let name = registration.event;
    let mut fix = None;
    let (rule, message) = match EVENTS.iter().find(|spec| spec.name == name) {
        Some(spec) if !spec.dead => return true,
        Some(_) if plugin.module.as_documented => return false,
        Some(_) if events::on_bus(name) => {
            (&BUS_ONLY, format!("`{name}` is a bus event, not a hook"))
        }
        Some(_) => (&DEAD, format!("`{name}` never fires")),
        None => {
            let hint = spelling::hint(name, EVENTS.iter().map(|spec| spec.name));
            fix = spelling::event_fix(name, EVENTS.iter().map(|spec| spec.name));
            (&UNKNOWN, format!("`{name}` is not a hook{hint}"))
        }
    };
    let found = Diagnostic { fix, ..plugin.finding(rule, registration.range, message) };
    plugin.found.push(found);
    false
}

pub(super) fn check_imports(plugin: &mut Plugin<'_>, path: &Path) {
    let imported = |statement: &Stmt| match statement {
        Stmt::Import(import) => import.names.first().map(|alias| alias.name.to_string()),
        Stmt::ImportFrom(import) => import.module.as_ref().map(ToString::to_string),
        _ => None,
    };
    if plugin.text.contains("sys.path") {
        return;
    }
    let early: Vec<_> = plugin.tree.body.iter().filter_map(imported).collect();
    let bodies = plugin.tree.body.iter().filter_map(Stmt::as_function_def_stmt);
    for statement in bodies.flat_map(|function| Tree::of(&function.body).statements) {
        let is_sibling = |name: &String| path.with_file_name(format!("{name}.py")).is_file();
        if let Some(name) =
            imported(statement).filter(is_sibling).filter(|name| !early.contains(name))
        {
            let message = format!("`{name}` is imported inside a function");
            plugin.report(&LATE_IMPORT, statement.range(), message);
        }
    }
}
