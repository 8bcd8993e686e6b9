//! Shows hooks the output that the model fetches from a command in the background as that command's result.

use hookspan_core::{ToolCall, ToolResult};
use serde_json::json;

use super::incoming::Incoming;

impl Incoming<'_> {
    /// Remembers which call has started the command that the agent knows as `id`.
    pub(crate) fn keep_command(&self, id: &str, call: &ToolCall) {
        // Without the note, hooks see the output and an empty command.
        self.note(&format!("command {id}"))
            .and_then(|note| note.write(&json!(call).to_string()))
            .ok();
    }

    /// As [`Incoming::tool_ended`], for a `call` that has fetched output of the command `id`. The hooks
    /// on `shell`, the agent's tool for commands, come first.
    pub(crate) fn output_fetched(
        &mut self,
        shell: &str,
        id: &str,
        call: ToolCall,
        result: ToolResult,
    ) -> Option<ToolResult> {
        let kept = self.note(&format!("command {id}")).ok().and_then(|note| note.read());
        let command = kept.and_then(|text| serde_json::from_str(&text).ok());
        let command = command.unwrap_or_else(|| ToolCall::new(shell, json!({"command": ""})));
        self.step(|turn| turn.after_tool(call, result, vec![command])).with_new_text().cloned()
    }
}
