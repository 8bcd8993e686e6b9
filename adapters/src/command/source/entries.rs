//! Reads the `hooks` object of a settings file or plugin, and tells which handlers load.

use std::ops::Range;

use hookspan_core::{
    Hook, Origin, Rule,
    adapter::{Damage, DeadHook, Problem, Reading},
};

use super::handler::{Flaw, others};
use crate::{
    command::{registration::entry_line, table::Table},
    syntax::{
        document::{Document, Node},
        spelling,
    },
};

/// Reads the entries of one file.
pub(crate) struct Entries<'a> {
    table: &'static Table,
    document: &'a Document,
    origin: &'a Origin,
    found: Reading,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(table: &'static Table, document: &'a Document, origin: &'a Origin) -> Self {
        Self { table, document, origin, found: Reading::default() }
    }

    /// Reads an object of events.
    pub(crate) fn read(&mut self, hooks: &Node) {
        if !hooks.is_object() {
            return self.skip(None, hooks, Flaw::mistyped("`hooks`", "an object of events", hooks));
        }
        for member in hooks.members() {
            let event = member.key.as_str();
            if self.table.row(event).is_none() {
                let events = self.table.rows.iter().map(|row| row.name);
                let hint = spelling::hint(event, events.clone());
                let message = format!("`{event}` is not an event that hookspan knows{hint}");
                let rule = self.table.loading.unknown_event;
                let mut diagnostic = self.document.finding(rule, &member.key_span, message);
                diagnostic.fix = spelling::event_fix(event, events);
                let scope = self.origin.scope;
                self.found.problems.push(Problem { scope, damage: Damage::None, diagnostic });
            }
            match member.value.items() {
                Some(groups) => {
                    self.found.hooks.reserve(groups.len());
                    groups.iter().for_each(|group| self.group(event, group));
                }
                None => {
                    let mut flaw =
                        Flaw::mistyped(&format!("`{event}`"), "a list of groups", &member.value);
                    flaw.is_well_typed = member.value.is_null();
                    self.skip(Some(event), &member.value, flaw);
                }
            }
        }
    }

    /// Records a finding.
    pub(crate) fn report(
        &mut self,
        rule: &'static Rule,
        damage: Damage,
        span: &Range<usize>,
        message: String,
    ) {
        let diagnostic = self.document.finding(rule, span, message);
        self.found.problems.push(Problem { scope: self.origin.scope, damage, diagnostic });
    }

    /// What was found. If any finding costs the whole file, all its hooks are dead.
    pub(crate) fn finish(mut self) -> Reading {
        if let Some(worst) = self.found.problems.iter().find(|one| one.damage >= Damage::File) {
            let line = worst.diagnostic.position.line;
            let why =
                format!("the whole file is dropped: line {line}: {}", worst.diagnostic.message);
            mark_all_dead(&mut self.found, &why);
        }
        self.found
    }

    fn group(&mut self, event: &str, group: &Node) {
        let handlers = match handlers_of(group, self.table.loading.is_lenient) {
            Ok(handlers) => handlers,
            Err(flaw) => return self.skip(Some(event), group, flaw),
        };
        let matcher = group.get("matcher").and_then(Node::as_str);
        let group_extra = others(group, &["matcher", "hooks"]);
        for node in handlers.iter().filter(|node| !entry_line::is_own(node)) {
            match (self.table.loading.handler)(node, self.origin_of(node)) {
                Ok(mut hook) => {
                    hook.event = Some(event.into());
                    hook.matcher = matcher.map(String::from);
                    hook.group_extra = group_extra.clone();
                    self.found.hooks.push(hook);
                }
                Err(flaw) => self.skip(Some(event), node, flaw),
            }
        }
    }

    /// Records every handler in `node` as dead.
    pub(crate) fn mark_dead(&mut self, event: Option<&str>, node: &Node, why: &str) {
        let mut lost = Vec::new();
        handlers_within(node, &mut lost);
        for handler in lost {
            let origin = self.origin_of(handler);
            let event = event.map(String::from);
            self.found.dead.push(DeadHook { origin, event, why: why.into() });
        }
    }

    fn skip(&mut self, event: Option<&str>, node: &Node, flaw: Flaw) {
        self.mark_dead(event, node, &flaw.why);
        let (rule, damage, span, why) = (self.table.loading.cost)(event, node, flaw);
        self.report(rule, damage, &span, why);
    }

    fn origin_of(&self, node: &Node) -> Origin {
        let mut origin = self.origin.clone();
        origin.line = Some(self.document.line(node));
        origin
    }
}

/// Adds the hooks and findings of one file to those of the others.
pub(crate) fn absorb(all: &mut Reading, found: Reading) {
    if all.hooks.is_empty() {
        all.hooks = found.hooks
    } else {
        all.hooks.extend(found.hooks)
    }
    all.dead.extend(found.dead);
    all.problems.extend(found.problems);
    all.searched.extend(found.searched);
    all.unbridged.extend(found.unbridged);
}

/// Turns every hook of `reading` into a dead one.
pub(crate) fn mark_all_dead(reading: &mut Reading, why: &str) {
    mark_dead_if(reading, why, |_| true);
}

/// Turns the hooks that pass `test` into dead ones.
pub(crate) fn mark_dead_if(reading: &mut Reading, why: &str, test: impl Fn(&Hook) -> bool) {
    let dead = |hook: Hook| DeadHook { origin: hook.origin, event: hook.event, why: why.into() };
    reading.dead.extend(reading.hooks.extract_if(.., |hook| test(hook)).map(dead));
}

/// Whatever looks like a handler in a part that does not load.
pub(crate) fn handlers_within<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    let marks = ["type", "command", "url", "prompt"];
    if node.get("hooks").is_none() && marks.iter().any(|key| node.get(key).is_some()) {
        found.extend((!entry_line::is_own(node)).then_some(node));
    } else {
        node.items().unwrap_or_default().iter().for_each(|item| handlers_within(item, found));
        node.members().iter().for_each(|member| handlers_within(&member.value, found));
    }
}

fn handlers_of(group: &Node, is_lenient: bool) -> Result<&[Node], Flaw> {
    if !group.is_object() {
        return Err(Flaw::mistyped("a group", "an object", group));
    }
    let matcher = group.get("matcher").filter(|matcher| !(is_lenient && matcher.is_null()));
    if let Some(matcher) = matcher.filter(|matcher| matcher.as_str().is_none()) {
        return Err(Flaw::mistyped("`matcher`", "a string", matcher));
    }
    match group.get("hooks") {
        Some(hooks) => hooks.items().ok_or_else(|| Flaw::mistyped("`hooks`", "a list", hooks)),
        None if is_lenient => Ok(&[]),
        None => Err(Flaw::of(group, "this group has no `hooks` list".into())),
    }
}
