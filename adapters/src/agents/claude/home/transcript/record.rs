//! Writes one message in the format of Claude Code's transcript.

use std::{collections::HashMap, path::Path};

use hookspan_core::{
    Action, Message, Role, Session, System, ToolCall, ToolResult,
    adapter::{Context, PathBase, Tools},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    agents::claude::{
        home::environment::{self, VERSION},
        tools::{TOOLS, results},
    },
    command::home::payload::{permission_mode, present_fields, uuid},
    disk,
};

/// What one transcript holds so far.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) messages: usize,
    pub(super) prompts: u64,
    pub(super) bytes: u64,
    /// The calls that have no result yet, each with the number of its message.
    open_calls: HashMap<String, (ToolCall, usize)>,
}

impl Progress {
    /// The lines for the next `messages`, which it counts as written.
    pub(super) fn add(
        &mut self,
        messages: &[Message],
        session: &Session,
        context: &dyn Context,
    ) -> String {
        let branch = (!messages.is_empty()).then(|| git_branch(&session.cwd));
        let mut lines = String::new();
        for message in messages {
            let mut record = record(message, self, session, context);
            record["gitBranch"] = json!(branch);
            lines.extend([record.to_string().as_str(), "\n"]);
            self.messages += 1;
        }
        self.bytes += lines.len() as u64;
        lines
    }
}

/// Without a branch, Claude Code writes `HEAD`.
fn git_branch(cwd: &Path) -> String {
    let git = cwd.ancestors().map(|folder| folder.join(".git")).find(|git| git.exists());
    let head = git.map(|git| {
        // In a linked work tree it is a file that names the folder.
        let named =
            disk::start_of_text(&git).strip_prefix("gitdir: ").map(|rest| rest.trim().to_owned());
        disk::start_of_text(
            &named.map_or(git.clone(), |folder| git.with_file_name(folder)).join("HEAD"),
        )
    });
    head.unwrap_or_default().trim().strip_prefix("ref: refs/heads/").unwrap_or("HEAD").into()
}

/// A call of the host's, as the calls of Claude Code's tools that do the same.
pub(crate) fn as_claude(call: &ToolCall, context: &dyn Context, at: PathBase<'_>) -> Vec<ToolCall> {
    let host = context.host();
    let analysis = (host.system != System::Claude).then(|| host.tools.analyse(call, at).ok());
    let actions = analysis.flatten().map(|analysis| analysis.actions).unwrap_or_default();
    // A command that reads a file is one call in Claude Code's transcript.
    let is_command = matches!(actions.first(), Some(Action::Run { .. }));
    let known = actions.iter().filter(|action| match action {
        Action::Read { .. } => !is_command,
        _ => !matches!(action, Action::Other { .. }),
    });
    let shown = known.flat_map(|action| TOOLS.present(action, at));
    let shown: Vec<_> = shown.map(|shown| shown.with_id(&call.id)).collect();
    if shown.is_empty() { vec![call.clone()] } else { shown }
}

fn record(
    message: &Message,
    progress: &mut Progress,
    session: &Session,
    context: &dyn Context,
) -> Value {
    let index = progress.messages;
    let time =
        message.time.and_then(|millis| Timestamp::from_millisecond(millis.try_into().ok()?).ok());
    let time = time.unwrap_or_else(Timestamp::now);
    let at = PathBase::new(&session.cwd, &context.places().home);
    let id =
        |index: usize| uuid(&(&session.id, session.subagent.as_ref().map(|one| &one.id), index));
    let mut record = json!({
        "parentUuid": index.checked_sub(1).map(id),
        "isSidechain": session.subagent.is_some(),
        "type": "user",
    });
    match message.role {
        Role::Assistant => {
            let text =
                (!message.text.is_empty()).then(|| json!({"type": "text", "text": message.text}));
            let calls: Vec<_> =
                message.calls.iter().flat_map(|call| as_claude(call, context, at)).collect();
            for call in &calls {
                progress.open_calls.entry(call.id.clone()).or_insert_with(|| (call.clone(), index));
            }
            let usage = message.usage.map(|usage| {
                json!({
                    "input_tokens": usage.input, "cache_creation_input_tokens": usage.cache_write,
                    "cache_read_input_tokens": usage.cache_read, "output_tokens": usage.output,
                })
            });
            let calls = calls.into_iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input})
            });
            let model = message.model.as_ref().or(session.model.as_ref());
            record["type"] = "assistant".into();
            record["apiBlockIndex"] = 0.into();
            record["madeBy"] = "model".into();
            if let Some(model) = model {
                record["requestedModel"] = model.as_str().into();
            }
            record["message"] = present_fields(json!({
                "id": format!("msg_{index}"),
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": text.into_iter().chain(calls).collect::<Vec<_>>(),
                "stop_reason": if message.calls.is_empty() { "end_turn" } else { "tool_use" },
                "usage": usage,
            }))
            .collect();
            record["message"]["stop_details"] = Value::Null;
        }
        Role::Tool => {
            record["message"] = json!({"role": "user", "content": [{
                "tool_use_id": message.call_id, "type": "tool_result",
                "content": message.text, "is_error": message.is_error,
            }]});
            let asked = message.call_id.as_ref().and_then(|id| progress.open_calls.remove(id));
            if let Some((call, asked_in)) = asked {
                record["toolUseResult"] = match message.is_error {
                    true => format!("Error: {}", message.text).into(),
                    false => results::of_result(&call, &ToolResult::new(&message.text, false)),
                };
                record["sourceToolAssistantUUID"] = id(asked_in).into();
                record["toolResultScreened"] = false.into();
                if call.name == "Bash" {
                    record["sandboxed"] = false.into();
                    record["message"]["content"][0]["content"] =
                        message.text.trim_end_matches('\n').into();
                }
            }
        }
        role => {
            record["message"] = json!({"role": "user", "content": message.text});
            if role == Role::User {
                record["permissionMode"] = permission_mode(session).into();
                record["rowSource"] = "local".into();
                record["sentAtMs"] = time.as_millisecond().into();
                progress.prompts += 1;
            } else {
                record["isMeta"] = true.into();
            }
        }
    }
    record["uuid"] = id(index).into();
    record["timestamp"] = timestamp(time).into();
    record["userType"] = "external".into();
    record["entrypoint"] = environment::entrypoint(context, session).into();
    record["cwd"] = session.cwd.to_string_lossy().into();
    record["sessionId"] = session.id.as_str().into();
    record["version"] = VERSION.into();
    record
}

/// RFC 3339 in UTC, with milliseconds.
fn timestamp(time: Timestamp) -> String {
    format!("{time:.3}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_is_written_as_claude_code_writes_it() {
        let time = Timestamp::from_millisecond(1_798_187_592_850).unwrap();
        assert_eq!(timestamp(time), "2026-12-25T08:33:12.850Z");
    }
}
