//! What Codex's transcript tells about the session, and about a call beyond what its event does.

use std::{path::PathBuf, sync::OnceLock, thread, time::Duration};

use hookspan_core::{
    Message, Outcome, Role, Session, ToolCall, Usage,
    adapter::{Answer, Failure, Judgement, Question, Services},
};
use serde_json::{Value, json};

use super::program;
use crate::{
    agents::codex::TABLE,
    command::{incoming::Agent, notes},
    disk,
    syntax::records::{backwards, milliseconds},
};

/// A record is written a moment before or after its event.
const GLANCE: Duration = Duration::from_millis(10);
const MOST_GLANCES: u32 = 30;
/// The first two records lie within this many bytes.
const START: u64 = 128 << 10;
/// How far back the records of a call that is under way can be.
const MOST_RECORDS: usize = 500;

/// The Codex that started this process, known by the transcript of the event's own conversation.
#[derive(Default)]
pub(super) struct Transcript {
    path: OnceLock<PathBuf>,
    /// The payloads of the first two records: about the session, and about its first turn.
    start: OnceLock<Vec<Value>>,
}

impl Transcript {
    /// Completes the session of an event, whose transcript is read from now on.
    pub(super) fn join(&self, event: &Value, session: &mut Session) {
        if let Some(path) =
            event["agent_transcript_path"].as_str().or(event["transcript_path"].as_str())
        {
            self.path.get_or_init(|| path.into());
        }
        session.provider = self.about_session("/model_provider");
        session.context_window =
            self.start().get(1).and_then(|turn| turn["model_context_window"].as_u64());
    }

    fn start(&self) -> &[Value] {
        let Some(path) = self.path.get() else { return &[] };
        self.start.get_or_init(|| {
            let bytes = disk::head(path, START).unwrap_or_default();
            let records = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
            records.take(2).map_while(Result::ok).map(|mut one| one["payload"].take()).collect()
        })
    }

    fn find(&self, kind: &'static [&'static str], test: impl Fn(&Value) -> bool) -> Option<Value> {
        let path = self.path.get()?;
        (0..MOST_GLANCES).find_map(|glance| {
            thread::sleep(GLANCE * glance.min(1));
            backwards(path, kind)
                .take(MOST_RECORDS)
                .map(|mut record| record["payload"].take())
                .find(&test)
        })
    }

    /// Whether the command of this call gets a terminal, into which the model can type.
    pub(super) fn has_terminal(&self, call: &str) -> bool {
        let record = self.find(&["response_item"], |item| item["call_id"] == call);
        record.is_some_and(|record| arguments(&record)["tty"] == true)
    }

    /// The exit status of this call's command.
    pub(super) fn exit_code(&self, call: &str) -> Option<i32> {
        let record = self.find(&["event_msg"], |event| event["item"]["id"] == call)?;
        record["item"]["exit_code"].as_i64()?.try_into().ok()
    }

    /// The summary of the last compaction.
    pub(super) fn summary(&self) -> Option<Value> {
        Some(self.find(&["compacted"], |_| true)?["message"].take())
    }

    fn about_session(&self, key: &str) -> Option<String> {
        self.start().first()?.pointer(key)?.as_str().map(String::from)
    }
}

fn arguments(call: &Value) -> Value {
    serde_json::from_str(call["arguments"].as_str().unwrap_or_default()).unwrap_or_default()
}

fn text(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

/// The lines of times and statuses that Codex puts before a tool's result, and the result.
pub(super) fn split_header(text: &str) -> (&str, &str) {
    let has_header =
        ["Chunk ID: ", "Exit code: ", "Wall time: "].iter().any(|start| text.starts_with(start));
    text.split_once("\nOutput:\n").filter(|_| has_header).unwrap_or(("", text))
}

fn usage(record: &Value) -> Usage {
    let (count, mut usage) = (
        |key: &str| record["payload"]["usage"][key].as_u64().unwrap_or_default(),
        Usage::default(),
    );
    (usage.cache_read, usage.cache_write) =
        (count("cached_input_tokens"), count("cache_write_input_tokens"));
    (usage.input, usage.output) =
        (count("input_tokens").saturating_sub(usage.cache_read), count("output_tokens"));
    usage
}

fn message(record: &Value) -> Option<Message> {
    let (item, mut message) = (&record["payload"], Message::new(Role::Assistant, ""));
    let word = |key: &str| item[key].as_str().unwrap_or_default();
    let mut call =
        |name: &str, input| message.calls.push(ToolCall::new(name, input).with_id(word("call_id")));
    match (word("type"), word("role"), word("name")) {
        ("message", "assistant", _) => message.text = text(&item["content"]),
        ("message", "user", _) if !is_codex_s_own(item) => {
            message = Message::new(Role::User, text(&item["content"]));
        }
        ("function_call", _, "exec_command") => {
            call("Bash", json!({"command": arguments(item)["cmd"]}))
        }
        ("function_call", _, name) if word("namespace").starts_with("mcp__") => {
            call(&format!("{}__{name}", word("namespace")), arguments(item));
        }
        ("function_call", _, name) => call(name, arguments(item)),
        ("custom_tool_call", _, name) => call(name, json!({"command": item["input"]})),
        ("function_call_output" | "custom_tool_call_output", ..) => {
            let output = text(&item["output"]);
            let (header, result) = split_header(&output);
            let is_status =
                |line: &&str| line.starts_with("Exit code") || line.starts_with("Process exited");
            message = Message::new(Role::Tool, result);
            message.is_error = header.lines().filter(is_status).any(|line| !line.ends_with(" 0"));
            message.call_id = Some(word("call_id").into());
        }
        _ => return None,
    }
    message.time = record["timestamp"].as_str().and_then(milliseconds);
    Some(message)
}

/// Whether Codex wrote this in the user's name: the surroundings, `AGENTS.md`, or a subagent's news.
fn is_codex_s_own(item: &Value) -> bool {
    let is_own = |part: &Value| {
        let source = &part["provenance"];
        source["hook"] == false || matches!(source["type"].as_str(), Some("agents_md" | "tool"))
    };
    let parts = &item["internal_chat_message_metadata_passthrough"]["content_item_metadata"];
    parts.as_array().is_some_and(|parts| parts.iter().all(is_own))
}

impl Agent for Transcript {}

impl Services for Transcript {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        program::judge(question, session, limit)
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        self.recent(session, usize::MAX).into_iter().skip(skip).collect()
    }

    fn recent(&self, _: &Session, count: usize) -> Vec<Message> {
        let records = self
            .path
            .get()
            .into_iter()
            .flat_map(|path| backwards(path, &["response_item", "token_usage_record"]));
        // A reply's tokens are recorded after it.
        let mut cost = None;
        let messages = records.filter_map(|record| {
            if record["type"] == "token_usage_record" {
                cost =
                    Some((usage(&record), record["payload"]["model"].as_str().map(String::from)));
            }
            let mut message = message(&record)?;
            if let Some((usage, model)) = cost.take_if(|_| message.role == Role::Assistant) {
                (message.usage, message.model) = (Some(usage), model);
            }
            Some(message)
        });
        let mut whole: Vec<Message> = Vec::new();
        for part in messages {
            let is_full = whole.len() == count;
            match whole.last_mut() {
                // Each part of a reply is a record of its own.
                Some(reply) if (reply.role, part.role) == (Role::Assistant, Role::Assistant) => {
                    reply.text.insert_str(0, &part.text);
                    reply.calls.splice(..0, part.calls);
                }
                _ if is_full => break,
                _ => whole.push(part),
            }
        }
        whole.reverse();
        whole
    }

    fn is_attended(&self, _: &Session) -> Option<bool> {
        Some(self.about_session("/originator")? != "codex_exec")
    }

    fn ask(&self, _: &Question, session: &Session) -> Result<Answer, Failure> {
        match self.is_attended(session) {
            Some(false) => Ok(Answer::NobodyThere),
            _ => Err(Failure::Error("Codex cannot show a hook's own dialog".into())),
        }
    }

    fn system_prompt(&self, _: &Session) -> Option<String> {
        self.about_session("/base_instructions/text")
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.about_session("/cli_version")
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        Some(!tool.starts_with("mcp__"))
    }

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(&TABLE, session, outcome).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    fn history(items: &[Value]) -> Vec<Message> {
        let line = |item| format!("{}\n", json!({"type": "response_item", "payload": item}));
        let project = Project::with(&[("transcript", &items.iter().map(line).collect::<String>())]);
        let (transcript, mut session) = (Transcript::default(), Session::new("s", "/"));
        let event = json!({"transcript_path": project.places.resolve("transcript")});
        transcript.join(&event, &mut session);
        transcript.history(&session, 0)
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
}
