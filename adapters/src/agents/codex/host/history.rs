//! Reads the conversation in Codex's transcript as messages.
//!
//! Most models call their tools from a script. Codex records the script as the call, and what it did
//! as events. Hooks know those calls and not the script, so they take its place here.

use std::path::Path;

use hookspan_core::{Message, Role, ToolCall, Usage};
use serde_json::{Value, json};

use crate::{
    agents::codex::tools::shell::terminal_check,
    command::host::variables::SOURCED,
    syntax::records::{backwards, milliseconds},
};

/// The tools that start a script, and that wait for one which has gone into the background.
pub(super) const EXEC: &str = "exec";
pub(super) const WAIT: &str = "wait";

/// Whether the call with this id was made by a script.
pub(super) fn is_in_script(id: &str) -> bool {
    id.starts_with("exec-")
}

/// Whether this output is a script's own text, sent while it runs.
pub(super) fn is_notification(output: &Value) -> bool {
    output["name"] == EXEC
}

/// The last `count` messages of the transcript at `path`.
pub(super) fn recent(path: &Path, count: usize) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut round = Round::default();
    // A reply's tokens are recorded after it.
    let mut cost = None;
    for record in backwards(path, &["response_item", "token_usage_record", "event_msg"]) {
        if record["type"] == "token_usage_record" {
            cost = Some((usage(&record), record["payload"]["model"].as_str().map(String::from)));
        }
        round.nested.extend(nested(&record));
        let Some(mut part) = message(&record) else { continue };
        if let Some((usage, model)) = cost.take_if(|_| part.role == Role::Assistant) {
            part.usage = Some(usage);
            part.model = model;
        }
        if part.role == Role::User || part.role == Role::Tool && round.reply.is_some() {
            messages.extend(std::mem::take(&mut round).messages());
            if messages.len() >= count {
                break;
            }
        }
        match (part.role, &mut round.reply) {
            // Each part of a reply is a record of its own.
            (Role::Assistant, Some(reply)) => {
                reply.text.insert_str(0, &part.text);
                reply.calls.splice(..0, part.calls);
            }
            (Role::Assistant, None) => round.reply = Some(part),
            (Role::Tool, _) => round.results.push(part),
            _ => messages.push(part),
        }
    }
    messages.extend(round.messages());
    messages.truncate(count);
    messages.reverse();
    messages
}

fn is_script(call: &ToolCall) -> bool {
    matches!(&*call.name, EXEC | WAIT)
}

/// Adds a script's `call` to the reply that ends `messages`. Codex records it only once it has ended.
pub(super) fn add_pending(messages: &mut [Message], call: &ToolCall) {
    let reply = messages.last_mut().filter(|last| !last.calls.is_empty());
    if let Some(reply) = reply {
        reply.calls.retain(|other| !is_script(other) && other.id != call.id);
        reply.calls.push(call.clone());
    }
}

/// One reply and what came of it. The lists are last first.
#[derive(Default)]
struct Round {
    reply: Option<Message>,
    results: Vec<Message>,
    /// The calls that scripts made, each with its result.
    nested: Vec<(ToolCall, Message)>,
}

impl Round {
    /// Its messages, last first.
    fn messages(self) -> impl Iterator<Item = Message> {
        let Self { mut reply, mut results, mut nested } = self;
        if let Some(reply) = &mut reply
            && reply.calls.iter().any(is_script)
            && !nested.is_empty()
        {
            let scripts: Vec<_> = reply.calls.extract_if(.., |call| is_script(call)).collect();
            let answers_script = |result: &mut Message| {
                scripts.iter().any(|script| result.call_id.as_ref() == Some(&script.id))
            };
            let printed: Vec<_> =
                results.extract_if(.., answers_script).map(|result| result.text).collect();
            let printed = printed.into_iter().reduce(|later, earlier| earlier + &later);
            while let Some((call, mut result)) = nested.pop() {
                // While the script runs, the model has seen no result.
                if let Some(printed) = &printed {
                    if call.name != "apply_patch" {
                        result.text = as_shown(&result.text, printed).into();
                    }
                    results.insert(0, result);
                }
                reply.calls.push(call);
            }
        }
        results.into_iter().chain(reply)
    }
}

/// What the model saw of a call's `output`, which is recorded before a hook can redact it.
fn as_shown<'a>(output: &'a str, printed: &'a str) -> &'a str {
    let quoted = json!(output).to_string();
    if printed.contains(output.trim()) || printed.contains(&quoted) {
        return output;
    }
    let error = printed.split_once("Script error:\n");
    error.map_or(printed.trim_start_matches('\n'), |(_, error)| error)
}

/// The call that a script made, with its result, if that is what `record` holds.
fn nested(record: &Value) -> Option<(ToolCall, Message)> {
    let item = &record["payload"]["item"];
    let id = item["id"].as_str().filter(|id| is_in_script(id))?;
    let word = |key: &str| item[key].as_str().unwrap_or_default();
    let (call, output) = match word("type") {
        "CommandExecution" => {
            let command = as_written(item["command"].as_array()?.last()?.as_str()?);
            (ToolCall::new("Bash", json!({"command": command})), word("aggregated_output").into())
        }
        "FileChange" => {
            let sections: String = item["changes"].as_object()?.iter().map(section).collect();
            let patch = format!("*** Begin Patch\n{sections}*** End Patch\n");
            let output = [word("stdout"), word("stderr")].concat();
            (ToolCall::new("apply_patch", json!({"command": patch})), output)
        }
        "McpToolCall" => {
            let name = match word("server") {
                "codex" => word("tool").into(),
                server => format!("mcp__{}__{}", server.replace('-', "_"), word("tool")),
            };
            (ToolCall::new(name, item["arguments"].clone()), text(&item["result"]["content"]))
        }
        "ImageView" => {
            let path = url::Url::parse(word("path")).ok().and_then(|url| url.to_file_path().ok());
            let path = path.unwrap_or_else(|| word("path").into());
            (ToolCall::new("view_image", json!({"path": path.to_string_lossy()})), String::new())
        }
        _ => return None,
    };
    let mut result =
        Message::result_of(id, output, matches!(word("status"), "failed" | "declined"));
    result.time = record["timestamp"].as_str().and_then(milliseconds);
    Some((call.with_id(id), result))
}

/// A command without what the bridge has put before it: the check for a terminal, and its variables.
fn as_written(command: &str) -> &str {
    let command = command.strip_prefix(&terminal_check()).unwrap_or(command);
    let sourcing = command.split_once(SOURCED);
    let is_ours = |(line, _): &(&str, &str)| line.starts_with(". '") && !line.contains('\n');
    sourcing.filter(is_ours).map_or(command, |(_, rest)| rest)
}

/// A recorded change to one file, as its part of a patch.
fn section((path, change): (&String, &Value)) -> String {
    let lines = |key: &str| change[key].as_str().unwrap_or_default().lines();
    match change["type"].as_str() {
        Some("add") => {
            let rows: String = lines("content").map(|line| format!("+{line}\n")).collect();
            format!("*** Add File: {path}\n{rows}")
        }
        Some("delete") => format!("*** Delete File: {path}\n"),
        _ => {
            let moved: String =
                lines("move_path").map(|to| format!("*** Move to: {to}\n")).collect();
            let row =
                |line: &str| format!("{}\n", if line.starts_with("@@") { "@@" } else { line });
            let rows: String = lines("unified_diff").map(row).collect();
            format!("*** Update File: {path}\n{moved}{rows}")
        }
    }
}

pub(super) fn arguments(call: &Value) -> Value {
    serde_json::from_str(call["arguments"].as_str().unwrap_or_default()).unwrap_or_default()
}

pub(super) fn text(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

/// The lines of times and statuses that Codex puts before a tool's result, and the result.
pub(super) fn split_header(text: &str) -> (&str, &str) {
    let has_header = ["Chunk ID: ", "Exit code: ", "Wall time: ", "Script "]
        .iter()
        .any(|start| text.starts_with(start));
    text.split_once("\nOutput:\n").filter(|_| has_header).unwrap_or(("", text))
}

fn usage(record: &Value) -> Usage {
    let count = |key: &str| record["payload"]["usage"][key].as_u64().unwrap_or_default();
    let cache_read = count("cached_input_tokens");
    let cache_write = count("cache_write_input_tokens");
    let input = count("input_tokens").saturating_sub(cache_read);
    Usage { input, output: count("output_tokens"), cache_read, cache_write }
}

fn message(record: &Value) -> Option<Message> {
    let item = &record["payload"];
    let mut message = Message::new(Role::Assistant, "");
    let word = |key: &str| item[key].as_str().unwrap_or_default();
    let mut call =
        |name: &str, input| message.calls.push(ToolCall::new(name, input).with_id(word("call_id")));
    match (word("type"), word("role"), word("name")) {
        ("message", "assistant", _) => message.text = text(&item["content"]),
        ("message", "user", _) if !is_written_by_codex(item) => {
            message = Message::new(Role::User, text(&item["content"]));
        }
        // The task of a subagent. What it hears later, and its report, are not the user's words.
        ("agent_message", ..) if text(&item["content"]).starts_with("Message Type: NEW_TASK") => {
            message = Message::new(Role::User, task(&item["content"]));
        }
        ("function_call", _, "exec_command") => {
            call("Bash", json!({"command": arguments(item)["cmd"]}))
        }
        ("function_call", _, name) if word("namespace").starts_with("mcp__") => {
            call(&format!("{}__{name}", word("namespace")), arguments(item));
        }
        ("function_call", _, name) => call(name, arguments(item)),
        ("custom_tool_call", _, name) => call(name, json!({"command": item["input"]})),
        ("function_call_output" | "custom_tool_call_output", ..) if !is_notification(item) => {
            let output = text(&item["output"]);
            let (header, result) = split_header(&output);
            let is_status =
                |line: &&str| line.starts_with("Exit code") || line.starts_with("Process exited");
            message = Message::new(Role::Tool, result);
            message.is_error = header.lines().filter(is_status).any(|line| !line.ends_with(" 0"));
            message.is_error |= header.starts_with("Script failed");
            message.call_id = Some(word("call_id").into());
        }
        _ => return None,
    }
    message.time = record["timestamp"].as_str().and_then(milliseconds);
    Some(message)
}

/// The task in a message between agents, as the model wrote it.
fn task(content: &Value) -> String {
    let mut parts = content.as_array().into_iter().flatten();
    let sealed = parts.find_map(|part| part["encrypted_content"].as_str());
    let open = text(content);
    sealed.or(open.split_once("Payload:\n").map(|(_, task)| task)).unwrap_or_default().into()
}

/// Whether Codex wrote this in the user's name: the surroundings, `AGENTS.md`, or a subagent's news.
fn is_written_by_codex(item: &Value) -> bool {
    let is_own = |part: &Value| {
        let source = &part["provenance"];
        source["hook"] == false || matches!(source["type"].as_str(), Some("agents_md" | "tool"))
    };
    let parts = &item["internal_chat_message_metadata_passthrough"]["content_item_metadata"];
    parts.as_array().is_some_and(|parts| parts.iter().all(is_own))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    fn history(items: &[Value]) -> Vec<Message> {
        let line = |item: &Value| {
            let kind = if item.get("item").is_some() { "event_msg" } else { "response_item" };
            format!("{}\n", json!({"type": kind, "payload": item}))
        };
        let project = Project::with(&[("transcript", &items.iter().map(line).collect::<String>())]);
        recent(&project.places.resolve("transcript"), usize::MAX)
    }

    #[test]
    fn what_codex_says_in_the_user_s_name_is_no_message() {
        let said = |text, sources: &[Value]| {
            let parts: Vec<_> = sources.iter().map(|one| json!({"provenance": one})).collect();
            json!({
                "type": "message", "role": "user", "content": [{"text": text}],
                "internal_chat_message_metadata_passthrough": {"content_item_metadata": parts},
            })
        };
        let surroundings = json!({"type": "harness", "hook": false});
        let messages = history(&[
            said("rules", &[json!({"type": "agents_md"}), surroundings.clone()]),
            said("folder", &[surroundings]),
            said("prompt", &[json!({"type": "user"})]),
            said("news", &[json!({"type": "tool"})]),
        ]);
        assert_eq!(messages.iter().map(|one| &*one.text).collect::<Vec<_>>(), ["prompt"]);
    }

    #[test]
    fn a_reply_s_calls_are_one_message_and_a_result_tells_its_failure() {
        let call = |id| json!({"type": "function_call", "name": "exec_command", "call_id": id});
        let result = |id, code| {
            let output = format!("Chunk ID: 1\nProcess exited with code {code}\nOutput:\nsaid");
            json!({"type": "function_call_output", "call_id": id, "output": output})
        };
        let recent = history(&[call("a"), call("b"), result("a", 0), result("b", 10)]);
        let seen = |one: &Message| (one.calls.len(), one.text.clone(), one.is_error);
        let expected = [(2, "".into(), false), (0, "said".into(), false), (0, "said".into(), true)];
        assert_eq!(recent.iter().map(seen).collect::<Vec<_>>(), expected);
    }

    fn script() -> Value {
        json!({"type": "custom_tool_call", "name": "exec", "call_id": "s", "input": "..."})
    }

    fn ran(command: &str, output: &str) -> Value {
        let item = json!({
            "type": "CommandExecution", "id": format!("exec-{output}"), "status": "completed",
            "command": ["/bin/bash", "-lc", command], "aggregated_output": output,
        });
        json!({"type": "item_completed", "item": item})
    }

    fn ended(status: &str, printed: &str) -> Value {
        let output = json!([{"text": format!("Script {status}\nOutput:\n")}, {"text": printed}]);
        json!({"type": "custom_tool_call_output", "call_id": "s", "output": output})
    }

    #[test]
    fn a_script_stands_for_the_calls_that_it_made() {
        let change =
            json!({"type": "update", "unified_diff": "@@ -1 +1 @@\n-x\n+y\n", "move_path": "/b"});
        let patched = json!({"type": "FileChange", "id": "exec-2", "changes": {"/a": change}, "stdout": "M b"});
        let messages = history(&[
            script(),
            ran(&format!("{}ls", terminal_check()), "a\n"),
            json!({"type": "item_completed", "item": patched}),
            ended("completed", r#"{"output":"a\n"}"#),
        ]);
        let calls = messages[0].calls.iter().map(|call| json!([call.name, call.input["command"]]));
        let patch =
            "*** Begin Patch\n*** Update File: /a\n*** Move to: /b\n@@\n-x\n+y\n*** End Patch\n";
        assert_eq!(calls.collect::<Value>(), json!([["Bash", "ls"], ["apply_patch", patch]]));
        assert_eq!(messages.iter().map(|one| &*one.text).collect::<Vec<_>>(), ["", "a\n", "M b"]);
    }

    #[test]
    fn a_pending_call_takes_the_place_of_its_script() {
        let mut messages = history(&[script()]);
        let call = ToolCall::new("Bash", json!({"command": "ls"})).with_id("exec-1");
        add_pending(&mut messages, &call);
        assert_eq!(messages[0].calls, [call]);
    }

    #[test]
    fn output_that_a_hook_kept_from_the_model_is_not_in_the_history() {
        let under_way = [script(), ran("cat key", "secret")];
        assert_eq!(history(&under_way).len(), 1);
        for end in [ended("failed", "first\nScript error:\nhidden"), ended("completed", "hidden")] {
            let messages = history(&[&under_way[..], &[end]].concat());
            assert_eq!(messages[1].text, "hidden");
        }
    }
}
