//! Keeps a command's output from reaching Gemini CLI's model without passing the hooks.

use hookspan_core::{ToolCall, ToolResult};

use super::{capabilities::LATE_OUTPUT, settings};
use crate::command::host::incoming::Incoming;

pub(super) const SHELL: &str = "run_shell_command";

/// Refuses a command whose output a hook may change, if a setting has Gemini send that output first.
pub(super) fn refuses(event: &mut Incoming<'_>) -> bool {
    if event.message["tool_name"] != SHELL {
        return false;
    }
    let set = |pointer| settings::value(&event.session.cwd, pointer);
    let is_background = event.message["tool_input"]["is_background"] == true;
    let cause = if set("/model/summarizeToolOutput/run_shell_command").is_some() {
        "model.summarizeToolOutput"
    } else if is_background
        && set("/tools/shell/backgroundCompletionBehavior") == Some("inject".into())
    {
        "tools.shell.backgroundCompletionBehavior"
    } else {
        return false;
    };
    let is_refused = event.hooks.may_suffer(&LATE_OUTPUT);
    if is_refused {
        event.draft.block(format!(
            "hookspan blocked this because `{cause}` in Gemini CLI's settings sends the output to a model before a hook can change it. Ask the user to remove that setting."
        ));
    }
    is_refused
}

/// Raises the end of a call, and gives its result if the hooks have changed that.
pub(super) fn ended(
    event: &mut Incoming<'_>,
    call: ToolCall,
    result: ToolResult,
) -> Option<ToolResult> {
    if call.name == "read_background_output" && event.hooks.may_suffer(&LATE_OUTPUT) {
        return event.output_fetched(SHELL, &call.input["pid"].to_string(), call, result);
    }
    if let Some(id) = background_process(&result.text).filter(|_| call.name == SHELL) {
        event.keep_command(id, &call);
    }
    event.tool_ended(call, result)
}

/// The id of the process, if `result` says that the command goes on in the background.
fn background_process(result: &str) -> Option<&str> {
    let rest = result.strip_prefix("Command ")?.lines().next()?.split_once("PID: ")?.1;
    rest.split(|character: char| !character.is_ascii_digit()).next()
}
