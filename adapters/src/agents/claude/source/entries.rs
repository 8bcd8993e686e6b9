//! The `hooks` object of a settings file or plugin: which handlers load, and which are dropped.

use std::ops::Range;

use hookspan_core::{
    Hook, Origin, Rule,
    adapter::{Damage, Dead, Problem, Reading},
};
use serde_json::Value;

use super::{
    handler::{self, Flaw, others},
    rules,
};
use crate::{
    agents::claude::{home::events, host::register},
    syntax::{
        document::{Document, Member, Node},
        spelling,
    },
};

/// How many objects and lists deep Claude Code looks for a gate in the wrong place.
const STRAY_DEPTH: u8 = 4;

/// Settings whose keys are the user's own names, and so are not searched.
const FREE_MAPS: &[&str] = &["env", "mcpServers", "pluginConfigs", "enabledPlugins"];

/// Reads the entries of one file.
pub(crate) struct Entries<'a> {
    document: &'a Document,
    origin: &'a Origin,
    found: Reading,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(document: &'a Document, origin: &'a Origin) -> Self {
        Self { document, origin, found: Reading::default() }
    }

    /// Takes in an object of events.
    pub(crate) fn read(&mut self, hooks: &Node) {
        let listed = hooks.items().is_some_and(|items| items.iter().any(Node::is_object));
        if listed || holds_group_without_event(hooks, STRAY_DEPTH) {
            let why = "`hooks` must be an object of events, and holds hooks that have no event";
            self.bury(None, hooks, why);
            return self.report(&rules::EVENT_MISSING, Damage::File, &hooks.span, why.into());
        } else if !hooks.is_object() {
            return self.skip(None, hooks, Flaw::mistyped("`hooks`", "an object of events", hooks));
        }
        for member in hooks.members() {
            let event = member.key.as_str();
            if events::named(event).is_none() {
                let hint = spelling::hint(event, events::SPECS.iter().map(|spec| spec.name));
                let message = format!("`{event}` is not an event that hookspan knows{hint}");
                self.report(&rules::UNKNOWN_EVENT, Damage::None, &member.key_span, message);
            }
            match member.value.items() {
                Some(groups) => {
                    self.found.hooks.reserve(groups.len());
                    groups.iter().for_each(|group| self.group(event, group));
                }
                None if member.value.scalar() == Some(&Value::Null) => {
                    let why = format!("`{event}` must be a list of groups, and is null");
                    self.report(&rules::INVALID_ENTRY, Damage::Entry, &member.value.span, why);
                }
                None => {
                    let flaw =
                        Flaw::mistyped(&format!("`{event}`"), "a list of groups", &member.value);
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
        self.found.problems.push(Problem::new(self.origin.scope, damage, diagnostic));
    }

    /// Takes in a member beside `hooks`, which must not hold a gate.
    pub(crate) fn read_beside(&mut self, member: &Member) {
        let searched = !FREE_MAPS.contains(&member.key.as_str());
        let Some(gate) = stray_gate(member, STRAY_DEPTH).filter(|_| searched) else { return };
        let why = format!("`{}` is outside `hooks`", gate.key);
        self.bury(Some(&gate.key), &gate.value, &why);
        self.report(&rules::STRAY_GATE, Damage::File, &gate.key_span, why);
    }

    fn report_stray_gate(&mut self, node: &Node) -> bool {
        let Some(gate) = stray_gate_within(node, STRAY_DEPTH) else { return false };
        let why = format!("`{}` is not directly under `hooks`", gate.key);
        self.report(&rules::STRAY_GATE, Damage::File, &gate.key_span, why);
        true
    }

    /// What was found. If any finding costs the whole file, all its hooks are dead.
    pub(crate) fn finish(mut self) -> Reading {
        if let Some(worst) = self.found.problems.iter().find(|one| one.damage >= Damage::File) {
            let line = worst.diagnostic.position.line;
            let why =
                format!("the whole file is dropped: line {line}: {}", worst.diagnostic.message);
            kill(&mut self.found, &why);
        }
        self.found
    }

    fn group(&mut self, event: &str, group: &Node) {
        let handlers = match handlers_of(group) {
            Ok(handlers) => handlers,
            Err(flaw) => return self.skip(Some(event), group, flaw),
        };
        let matcher = group.get("matcher").and_then(Node::as_str);
        let group_extra = others(group, &["matcher", "hooks"]);
        for node in handlers.iter().filter(|node| !register::is_own(node)) {
            match handler::read(node, self.origin_of(node)) {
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
    fn bury(&mut self, event: Option<&str>, node: &Node, why: &str) {
        let mut lost = Vec::new();
        handlers_within(node, &mut lost);
        for handler in lost {
            let (origin, event) = (self.origin_of(handler), event.map(String::from));
            self.found.dead.push(Dead::new(origin, event, why.into()));
        }
    }

    fn skip(&mut self, event: Option<&str>, node: &Node, Flaw(span, why): Flaw) {
        self.bury(event, node, &why);
        if event.is_some_and(is_gate) {
            self.report(&rules::INVALID_GATE, Damage::File, &span, why);
        } else if !self.report_stray_gate(node) {
            self.report(&rules::INVALID_ENTRY, Damage::Entry, &span, why);
        }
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
    all.looked.extend(found.looked);
    all.unmoved.extend(found.unmoved);
}

/// Turns every hook of `reading` into a dead one.
pub(crate) fn kill(reading: &mut Reading, why: &str) {
    kill_if(reading, why, |_| true);
}

/// Turns the hooks that pass `test` into dead ones.
pub(crate) fn kill_if(reading: &mut Reading, why: &str, test: impl Fn(&Hook) -> bool) {
    let dead = |hook: Hook| Dead::new(hook.origin, hook.event, why.into());
    reading.dead.extend(reading.hooks.extract_if(.., |hook| test(hook)).map(dead));
}

fn is_gate(event: &str) -> bool {
    matches!(event, "PreToolUse" | "PermissionRequest")
}

/// Claude Code takes any such key that holds something for a guard that failed to load.
fn stray_gate(member: &Member, depth: u8) -> Option<&Member> {
    let value = &member.value;
    let empty = value.scalar() == Some(&Value::Null) || value.items().is_some_and(<[_]>::is_empty);
    if is_gate(&member.key) && !empty { Some(member) } else { stray_gate_within(value, depth) }
}

fn stray_gate_within(node: &Node, depth: u8) -> Option<&Member> {
    let depth = depth.checked_sub(1)?;
    let in_items = || node.items()?.iter().find_map(|item| stray_gate_within(item, depth));
    node.members().into_iter().find_map(|member| stray_gate(member, depth)).or_else(in_items)
}

/// Whether an object is a group, or holds one that no event's name leads to. A list of groups
/// directly under an unknown name is an event of a newer version, and does not count.
fn holds_group_without_event(node: &Node, depth: u8) -> bool {
    let is_group =
        |node: &Node| node.get("hooks").and_then(Node::items).is_some_and(|list| !list.is_empty());
    let within = |value: &Node| match value.items() {
        Some(items) => depth < STRAY_DEPTH && items.iter().any(is_group),
        None => depth > 1 && holds_group_without_event(value, depth - 1),
    };
    let mut unnamed = node.members().into_iter().filter(|one| events::named(&one.key).is_none());
    is_group(node) || unnamed.any(|member| within(&member.value))
}

/// Whatever looks like a handler in a part that does not load.
pub(crate) fn handlers_within<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    let marks = ["type", "command", "url", "prompt"];
    if node.get("hooks").is_none() && marks.iter().any(|key| node.get(key).is_some()) {
        found.extend((!register::is_own(node)).then_some(node));
    } else {
        node.items().unwrap_or_default().iter().for_each(|item| handlers_within(item, found));
        node.members().iter().for_each(|member| handlers_within(&member.value, found));
    }
}

fn handlers_of(group: &Node) -> Result<&[Node], Flaw> {
    if !group.is_object() {
        return Err(Flaw::mistyped("a group", "an object", group));
    }
    if let Some(matcher) = group.get("matcher").filter(|matcher| matcher.as_str().is_none()) {
        return Err(Flaw::mistyped("`matcher`", "a string", matcher));
    }
    match group.get("hooks") {
        Some(hooks) => hooks.items().ok_or_else(|| Flaw::mistyped("`hooks`", "a list", hooks)),
        None => Err(Flaw(group.span.clone(), "this group has no `hooks` list".into())),
    }
}
