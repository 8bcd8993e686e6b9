//! The `hooks` object of a settings file or plugin: which handlers load, and which are dropped.

use std::ops::Range;

use hookspan_core::{
    Fields, Handler, Hook, OnFailure, Options, Origin, Rule, System,
    adapter::{Damage, Dead, Problem, Reading},
};
use serde_json::Value;

use super::{
    document::{Document, Member, Node},
    events, register, rules,
};

/// How many objects and lists deep Claude Code looks for a gate in the wrong place.
const STRAY_DEPTH: u8 = 4;

/// Settings whose keys are the user's own names, and so are not searched.
const FREE_MAPS: &[&str] = &["env", "mcpServers", "pluginConfigs", "enabledPlugins"];

/// What is wrong, and where.
struct Flaw(Range<usize>, String);

impl Flaw {
    fn mistyped(what: &str, wanted: &str, node: &Node) -> Self {
        Self(node.span.clone(), format!("{what} must be {wanted}, and is {}", node.type_name()))
    }
}

/// Reads the entries of one file.
pub(super) struct Entries<'a> {
    document: &'a Document,
    origin: &'a Origin,
    found: Reading,
}

impl<'a> Entries<'a> {
    pub(super) fn new(document: &'a Document, origin: &'a Origin) -> Self {
        Self { document, origin, found: Reading::default() }
    }

    /// Takes in an object of events.
    pub(super) fn read(&mut self, hooks: &Node) {
        if !hooks.is_object() {
            return self.skip(None, hooks, Flaw::mistyped("`hooks`", "an object of events", hooks));
        }
        for member in hooks.members() {
            let event = member.key.as_str();
            if events::named(event).is_none() {
                let hint = events::SPECS.iter().find(|spec| spec.name.eq_ignore_ascii_case(event));
                let hint = hint.map(|spec| format!("; `{}` is", spec.name)).unwrap_or_default();
                let message = format!("`{event}` is not an event that hookspan knows{hint}");
                self.report(&rules::UNKNOWN_EVENT, Damage::None, &member.key_span, message);
            }
            match member.value.items() {
                Some(groups) => groups.iter().for_each(|group| self.group(event, group)),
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
    pub(super) fn report(
        &mut self,
        rule: &'static Rule,
        damage: Damage,
        span: &Range<usize>,
        message: String,
    ) {
        let diagnostic = self.document.finding(rule, span, message);
        self.found.problems.push(Problem { scope: self.origin.scope, damage, diagnostic });
    }

    /// Takes in a member beside `hooks`, which must not hold a gate.
    pub(super) fn read_beside(&mut self, member: &Member) {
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
    pub(super) fn finish(mut self) -> Reading {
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
            match read_handler(node, self.origin_of(node)) {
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
            self.found.dead.push(Dead { origin, event, why: why.into() });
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
pub(super) fn absorb(all: &mut Reading, found: Reading) {
    all.hooks.extend(found.hooks);
    all.dead.extend(found.dead);
    all.problems.extend(found.problems);
}

/// Turns every hook of `reading` into a dead one.
pub(super) fn kill(reading: &mut Reading, why: &str) {
    let dead = |hook: Hook| Dead { origin: hook.origin, event: hook.event, why: why.into() };
    reading.dead.extend(reading.hooks.drain(..).map(dead));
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

/// Whatever looks like a handler in a part that does not load.
fn handlers_within<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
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

fn others(object: &Node, taken: &[&str]) -> Fields {
    let members = object.members().into_iter().filter(|one| !taken.contains(&one.key.as_str()));
    members.map(|member| (member.key.clone(), member.value.to_value())).collect()
}

/// A handler's fields, and those of them that the model has a place for.
struct Form<'a> {
    node: &'a Node,
    taken: Vec<&'static str>,
}

impl Form<'_> {
    /// Checks a field and leaves it among the extra ones.
    fn peek<T>(
        &self,
        key: &str,
        wanted: &str,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, Flaw> {
        let Some(node) = self.node.get(key) else { return Ok(None) };
        let flaw = || Flaw(node.span.clone(), format!("`{key}` must be {wanted}"));
        read(node.to_value()).map(Some).ok_or_else(flaw)
    }

    fn take<T: serde::de::DeserializeOwned>(
        &mut self,
        key: &'static str,
        wanted: &str,
    ) -> Result<Option<T>, Flaw> {
        self.taken.push(key);
        self.peek(key, wanted, |value| serde_json::from_value(value).ok())
    }

    /// As `take`, but an empty value stays among the extra fields, so that it comes home again.
    fn take_filled<T: serde::de::DeserializeOwned + Default + PartialEq>(
        &mut self,
        key: &'static str,
        wanted: &str,
    ) -> Result<T, Flaw> {
        let value = self.take(key, wanted)?.unwrap_or_default();
        if value == T::default() {
            self.taken.pop();
        }
        Ok(value)
    }

    fn require(&mut self, key: &'static str) -> Result<String, Flaw> {
        self.take(key, "a string")?
            .ok_or_else(|| Flaw(self.node.span.clone(), format!("this handler has no `{key}`")))
    }

    fn check_flag(&self, key: &str) -> Result<(), Flaw> {
        self.peek(key, "true or false", |value| value.as_bool()).map(drop)
    }
}

fn read_handler(node: &Node, origin: Origin) -> Result<Hook, Flaw> {
    if !node.is_object() {
        return Err(Flaw::mistyped("a handler", "an object", node));
    }
    let mut form = Form { node, taken: Vec::new() };
    let mut options = Options::default();
    let handler = match form.require("type")?.as_str() {
        "command" => {
            let shell = |value: Value| (value == "bash" || value == "powershell").then_some(());
            form.peek("shell", r#""bash" or "powershell""#, shell)?;
            options.background = form.take("async", "true or false")?;
            options.rewake = form.take("asyncRewake", "true or false")?;
            let command = form.require("command")?;
            Handler::Command { command, args: form.take("args", "a list of strings")? }
        }
        "http" => {
            form.peek("url", "an absolute URL", |url| is_url(url.as_str()?).then_some(()))?;
            Handler::Http {
                url: form.require("url")?,
                headers: form.take_filled("headers", "an object of strings")?,
                allowed_env_vars: form.take_filled("allowedEnvVars", "a list of strings")?,
            }
        }
        "mcp_tool" => Handler::McpTool {
            server: form.require("server")?,
            tool: form.require("tool")?,
            input: form.take::<Fields>("input", "an object")?.map(Value::Object),
        },
        "prompt" => {
            form.check_flag("continueOnBlock")?;
            let prompt = form.require("prompt")?;
            Handler::Prompt { prompt, model: form.take("model", "a string")? }
        }
        "agent" => {
            let prompt = form.require("prompt")?;
            Handler::Agent { prompt, model: form.take("model", "a string")? }
        }
        other => {
            let span = node.get("type").unwrap_or(node).span.clone();
            let known = "command, http, mcp_tool, prompt or agent";
            return Err(Flaw(span, format!("`{other}` is not a handler type; use {known}")));
        }
    };
    if !matches!(handler, Handler::Prompt { .. } | Handler::Agent { .. }) {
        options.on_failure = form.take::<OnFailure>("onFailure", r#""continue" or "block""#)?;
    }
    let seconds = "a number of seconds above 0";
    form.peek("timeout", seconds, |value| value.as_f64().filter(|&limit| limit > 0.0))?;
    options.timeout = form.take("timeout", seconds)?;
    options.condition = form.take("if", "a string")?;
    options.status_message = form.take("statusMessage", "a string")?;
    form.check_flag("once")?;

    let mut hook = Hook::new(System::Claude, handler, origin);
    hook.options = options;
    hook.extra = others(node, &form.taken);
    Ok(hook)
}

fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.trim().split_once(':') else { return false };
    let in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    if !scheme.starts_with(|c: char| c.is_ascii_alphabetic()) || !scheme.chars().all(in_scheme) {
        return false;
    }
    if !["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)) {
        return true;
    }
    let authority = rest.trim_start_matches('/').split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port = host.rsplit(']').next().and_then(|tail| tail.split_once(':')).map(|(_, port)| port);
    !host.is_empty()
        && !host.contains(' ')
        && port.is_none_or(|port| port.is_empty() || port.parse::<u16>().is_ok())
}
