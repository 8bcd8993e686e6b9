//! Finds what a plugin registers and uses, without running it.

pub(crate) mod effects;
pub(crate) mod filter;
mod imports;
pub(crate) mod registrations;
pub(crate) mod syntax;
mod words;

use std::{collections::BTreeSet, sync::LazyLock};

use hookspan_core::{
    Diagnostic, Module, Places, Position, Rule,
    adapter::{Listener, Scan},
};
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};
use serde_json::Value;

use self::{effects::EventUse, registrations::Registrations, syntax::Tree};
use super::rules;
use crate::{
    agents::aru::{home::events, host::capabilities as losses},
    syntax::code::{self, Unread},
};

/// The members of Aru's API that the worker supplies.
static MEMBERS: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../home/worker/hookspan_worker/members.json"))
        .unwrap_or_default()
});

pub(crate) fn scan(module: &Module, places: &Places) -> Scan {
    let mut scan = Scan::default();
    if module.by_name {
        scan.incomplete = true;
        scan.losses.push((&losses::INSTALLED_PLUGIN, module.path.clone()));
        return scan;
    }
    let path = places.resolve(&module.path);

    let text = match code::source(&path) {
        Ok(text) => text,
        Err(error) => {
            let why = error.to_string();
            scan.errors.push(Diagnostic::of_file(&rules::UNREADABLE, &module.path, why));
            return scan;
        }
    };
    let own = module.clone();
    let read = code::python(&text, move |text, parsed| {
        let mut scanner = Scanner { module: &own, text, scan: Scan::default() };
        match parsed.map(Tree::of) {
            Ok(tree) => {
                scanner.read(&tree);
                (scanner.scan, Ok(imports::named(&tree)))
            }
            Err(error) => {
                scanner.error(&rules::SYNTAX_ERROR, error.location, error.error.to_string());
                (scanner.scan, Ok(Vec::new()))
            }
        }
    });
    let (mut scan, named) = read.unwrap_or_else(|why| (scan, Err(why)));
    let found = imports::follow(&path, named);
    scan.imports = found.files.iter().map(|file| places.portable(file)).collect();
    for (file, Unread(why)) in found.unread {
        scan.unread.push(Diagnostic::of_file(&rules::NOT_READ, &places.portable(&file), why));
        scan.incomplete = true;
    }
    for member in found.members {
        let (from, name) = member.rsplit_once('.').unwrap_or((&member, ""));
        if MEMBERS["modules"].get(&member).is_none()
            && !lists(&MEMBERS["modules"][from], name)
            && member != "aru"
        {
            scan.losses.push((&losses::UNSUPPORTED_MEMBER, member.clone()));
        }
        scan.uses.push(member);
    }
    scan.uses.sort();
    scan.uses.dedup();
    place_losses(&mut scan);
    scan
}

/// Moves each loss of a member to the handlers that may use that member. If no handler does, the plugin
/// uses it while loading, so the loss stays with the plugin.
fn place_losses(Scan { losses, listeners, .. }: &mut Scan) {
    losses.retain(|(loss, member)| {
        let name = member.rsplit('.').next().unwrap_or(member);
        let uses = |listener: &Listener| listener.words.as_ref().map(|words| words.contains(name));
        if !listeners.iter().any(|listener| uses(listener) == Some(true)) {
            return true;
        }
        for listener in listeners.iter_mut().filter(|listener| uses(listener) != Some(false)) {
            listener.losses.push((loss, member.clone()));
        }
        false
    });
}

/// The installed packages that a plugin always imports.
pub(crate) fn packages(module: &Module, places: &Places) -> BTreeSet<String> {
    if module.by_name {
        return module.path.split('.').take(1).map(String::from).collect();
    }
    let plugin = places.resolve(&module.path);
    let siblings = scan(module, places).imports.into_iter().map(|file| places.resolve(&file));
    let mut names: BTreeSet<_> =
        siblings.chain([plugin.clone()]).flat_map(|file| imports::required(&file)).collect();
    // The worker supplies `aru` and its model library `agno`. A package's own modules lie beside the plugin.
    let folders: Vec<_> = plugin.ancestors().skip(1).take(2).collect();
    names.retain(|name| {
        !matches!(&**name, "aru" | "agno")
            && !folders.iter().any(|folder| imports::is_in(name, folder))
    });
    names
}

fn lists(names: &Value, name: &str) -> bool {
    names.as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
}

struct Scanner<'a> {
    module: &'a Module,
    text: &'a str,
    scan: Scan,
}

impl Scanner<'_> {
    fn position(&self, range: TextRange) -> Position {
        Position::of(self.text, range.into())
    }

    fn error(&mut self, rule: &'static Rule, range: TextRange, message: impl Into<String>) {
        self.scan.errors.push(Diagnostic::new(
            rule,
            &self.module.path,
            self.position(range),
            message,
        ));
    }

    fn read(&mut self, tree: &Tree<'_>) {
        let found = Registrations::of(tree, self.module.as_documented);
        self.scan.incomplete = found.incomplete;
        self.scan.tools.clone_from(&found.tools);
        let entry = self.entry_point(tree, &found);
        self.top_level(tree);
        let risky = effects::risky_names(tree);
        for registration in &found.handlers {
            let mut listener = Listener {
                event: registration.event.into(),
                line: self.position(registration.range).line,
                ..Listener::default()
            };
            // A handler made by some other function may call whatever that function was given.
            let handler = registration.handler.filter(|handler| {
                tree.functions().all(|outer| {
                    outer.range() == handler.range()
                        || !outer.range().contains_range(handler.range())
                        || entry.is_some_and(|entry| entry.range() == outer.range())
                })
            });
            let usage = handler.and_then(|handler| EventUse::of(handler, &risky));
            listener.effects = usage.as_ref().map(|usage| usage.effects(registration.event));
            let only = |key| handler.and_then(|handler| filter::only(handler, key));
            listener.tools =
                only("tool_name").map(|tools| tools.into_iter().map(Into::into).collect());
            if registration.event == events::BUS {
                listener.kinds = only("event_type").map(|topics| events::kinds(&topics));
            }
            let changes = |field| usage.as_ref().is_none_or(|usage| usage.changes(field));
            let loss = match registration.event {
                "tool.execute.before" => Some(&losses::SEES_MORE),
                "session.compact" | "session.compact.before" if changes("history") => {
                    Some(&losses::COMPACTION_INPUT)
                }
                "config" if self.module.as_documented && changes("config") => {
                    Some(&losses::CONFIG_CHANGES)
                }
                _ => None,
            };
            listener.losses.extend(loss.map(|loss| (loss, registration.event.into())));
            if registration.event == "chat.messages.transform" {
                listener.losses.push((&losses::TURN_SPLIT, "assistant.content".into()));
            }
            listener.words = handler.and_then(|handler| words::of(handler, tree));
            if let Some((words, usage)) = listener.words.as_mut().zip(usage.as_ref()) {
                usage.only_appended().for_each(|field| _ = words.remove(*field));
            }
            self.scan.listeners.push(listener);
        }
        if let Some(context) = entry.and_then(syntax::first_parameter) {
            self.context_members(tree, context);
        }
        self.scan.losses.dedup();
    }

    /// The entry point's definition, if it is in this file.
    fn entry_point<'a>(
        &mut self,
        tree: &Tree<'a>,
        found: &Registrations<'a>,
    ) -> Option<&'a StmtFunctionDef> {
        let Some(name) = ["plugin", "default"].into_iter().find(|name| tree.binds_globally(name))
        else {
            if tree.binds_globally("*") {
                self.scan.incomplete = true;
            } else if !self.module.as_documented {
                let first = found.handlers.first().map(|handler| handler.range).unwrap_or_default();
                let message = "the file defines neither `plugin` nor `default`";
                self.error(&rules::NO_ENTRY_POINT, first, message);
            }
            return None;
        };
        let Some(entry) = tree.function(name).filter(|entry| entry.decorator_list.is_empty())
        else {
            self.scan.incomplete = true;
            return None;
        };
        let parameters = &entry.parameters;
        let positional = || parameters.posonlyargs.iter().chain(&parameters.args);
        if (positional().count() < 2 && parameters.vararg.is_none())
            || positional().skip(2).chain(&parameters.kwonlyargs).any(|one| one.default.is_none())
        {
            let message = format!("`{name}` does not take two positional arguments");
            self.error(&rules::WRONG_ARITY, entry.name.range(), message);
        }
        let returned = syntax::returned(entry);
        if returned.is_empty() {
            let message = format!("`{name}` returns nothing");
            self.error(&rules::NO_ENTRY_POINT, entry.name.range(), message);
        }
        self.scan.incomplete |= !returned.into_iter().all(|value| found.is_hooks(value));
        Some(entry)
    }

    /// Reports the top-level statements that fail because of the way Aru imports a plugin.
    fn top_level(&mut self, tree: &Tree<'_>) {
        if self.module.path.contains("/site-packages/") {
            return;
        }
        let mut postponed = false;
        for statement in tree.body {
            match statement {
                Stmt::ImportFrom(import) if import.level > 0 => {
                    self.error(&rules::RELATIVE_IMPORT, import.range(), "the import is relative");
                }
                Stmt::ImportFrom(import) if import.module.as_deref() == Some("__future__") => {
                    postponed |= import.names.iter().any(|alias| &alias.name == "annotations");
                }
                Stmt::ClassDef(class)
                    if postponed && class.body.iter().any(Stmt::is_ann_assign_stmt) =>
                {
                    let mut decorators = class.decorator_list.iter().map(|one| &one.expression);
                    if decorators.any(|one| {
                        syntax::last_name(one.as_call_expr().map_or(one, |call| &call.func))
                            == Some("dataclass")
                    }) {
                        let message = format!("`{}` is a dataclass", class.name);
                        self.error(&rules::DATACLASS, class.name.range(), message);
                    }
                }
                _ => {}
            }
        }
    }

    fn context_members(&mut self, tree: &Tree<'_>, context: &str) {
        let is_session = |value: &Expr| syntax::member_of(value, context) == Some("session");
        let aliases: Vec<_> = tree
            .assignments()
            .filter(|(_, value)| is_session(value))
            .map(|(name, _)| name)
            .collect();
        for attribute in tree.expressions.iter().filter_map(|one| one.as_attribute_expr()) {
            let owner = syntax::name(&attribute.value);
            let member = attribute.attr.as_str();
            if owner == Some(context) {
                self.scan.uses.push(format!("ctx.{member}"));
            } else if is_session(&attribute.value)
                || owner.is_some_and(|owner| aliases.contains(&owner))
            {
                let used = format!("ctx.session.{member}");
                if !lists(&MEMBERS["session"], member) {
                    self.scan.losses.push((&losses::UNSUPPORTED_MEMBER, used.clone()));
                }
                self.scan.uses.push(used);
            }
        }
    }
}

#[cfg(test)]
mod tests;
