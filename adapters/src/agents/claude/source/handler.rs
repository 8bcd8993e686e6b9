//! One handler's fields, checked as Claude Code checks them.

use std::ops::Range;

use hookspan_core::{Fields, Handler, Hook, OnFailure, Options, Origin, System};
use serde_json::Value;

use crate::syntax::document::{Node, Shape};

/// What is wrong, and where.
pub(super) struct Flaw(pub Range<usize>, pub String);

impl Flaw {
    pub(super) fn mistyped(what: &str, wanted: &str, node: &Node) -> Self {
        Self(node.span.clone(), format!("{what} must be {wanted}, and is {}", node.type_name()))
    }
}

/// The members of `object` that are not among `taken`.
pub(super) fn others(object: &Node, taken: &[&str]) -> Fields {
    let Shape::Object(members) = &object.shape else { return Fields::new() };
    let members = members.iter().filter(|one| !taken.contains(&one.key.as_str()));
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

pub(super) fn read(node: &Node, origin: Origin) -> Result<Hook, Flaw> {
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
