//! The fields of a handler, checked as Claude Code checks them.

use hookspan_core::{Fields, Handler, Hook, OnFailure, Options, Origin, System};
use serde_json::Value;

use crate::{
    command::source::handler::{Flaw, Form},
    syntax::document::Node,
};

pub(crate) fn read(node: &Node, origin: Origin) -> Result<Hook, Flaw> {
    let mut form = Form::of(node)?;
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
            form.peek("url", "an absolute URL", |url| url::Url::parse(url.as_str()?).ok())?;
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
            let written = node.get("type").unwrap_or(node);
            let known = "command, http, mcp_tool, prompt or agent";
            return Err(Flaw::of(written, format!("`{other}` is not a handler type; use {known}")));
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
    Ok(form.finish(System::Claude, handler, options, origin))
}
