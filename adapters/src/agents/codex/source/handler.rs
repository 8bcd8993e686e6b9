//! The fields of a handler, checked as Codex checks them.

use hookspan_core::{Fields, Handler, Hook, OnFailure, Options, Origin, System, adapter::Damage};
use serde_json::Value;

use crate::{
    agents::codex::{TABLE, rules},
    command::{
        source::handler::{Flaw, Form},
        table::Cost,
    },
    syntax::document::Node,
};

pub(crate) fn read(node: &Node, origin: Origin) -> Result<Hook, Flaw> {
    let skipped = |why: &str| Err(Flaw { is_well_typed: true, ..Flaw::of(node, why.into()) });
    let mut form = Form::of(node)?;
    let mut options = Options::default();
    let handler = match form.require("type")?.as_str() {
        "command" => Handler::Command { command: form.require("command")?, args: None },
        "mcp_tool" => Handler::McpTool {
            server: form.require("server")?,
            tool: form.require("tool")?,
            input: form.take::<Fields>("input", "an object")?.map(Value::Object),
        },
        "prompt" | "agent" => return skipped("Codex runs no handler that asks a model"),
        other => {
            return Err(Flaw::of(node, format!("`{other}` is not a handler type; use command")));
        }
    };
    // Codex takes 0 for 1.
    let seconds: Option<u64> = form.take_filled("timeout", "a whole number of seconds")?;
    options.timeout = seconds.map(|seconds| seconds.max(1).into());
    options.background = form.take("async", "true or false")?;
    options.on_failure = form.take_filled("onFailure", r#""continue" or "block""#)?;
    options.status_message = form.take_filled("statusMessage", "a string")?;
    if handler.summary().trim().is_empty() {
        return skipped("the command is empty");
    } else if options.in_background() && options.on_failure == Some(OnFailure::Block) {
        return skipped("an `async` handler cannot block on failure");
    }
    Ok(form.finish(System::Codex, handler, options, origin))
}

/// A value of the wrong type makes Codex drop the whole file, unless it is under an event that Codex does not read.
pub(crate) fn cost(event: Option<&str>, _: &Node, flaw: Flaw) -> Cost {
    if flaw.is_well_typed || event.is_some_and(|event| TABLE.row(event).is_none()) {
        (&rules::SKIPPED, Damage::Entry, flaw.span, flaw.why)
    } else {
        (&rules::INVALID_FILE, Damage::File, flaw.span, flaw.why)
    }
}
