//! The conversation as Claude Code stores it: one JSON record on each line.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{SystemTime, UNIX_EPOCH},
};

use hookspan_core::{
    Action, Message, Role, Session, System, ToolCall,
    adapter::{Context, Tools, Workplace},
};
use serde_json::{Value, json};

use super::{Claude, response};

/// The version of Claude Code whose records these are.
const VERSION: &str = "2.1.358";

/// How many messages each transcript holds.
static WRITTEN: Mutex<BTreeMap<PathBuf, Arc<Mutex<usize>>>> = Mutex::new(BTreeMap::new());

/// Where the transcript of a session, or of one of its subagents, is kept for hooks.
pub(super) fn path(context: &dyn Context, session: &str, subagent: Option<&str>) -> PathBuf {
    let Ok(scratch) = context.scratch() else { return "/dev/null".into() };
    match subagent {
        None => scratch.join(format!("{}.jsonl", file_name(session))),
        Some(id) => scratch.join(format!("agent-{}.jsonl", file_name(id))),
    }
}

/// An id as a name that stays inside its folder.
pub(super) fn file_name(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Brings the transcript of `session` up to date, asking the host only for what is new.
pub(super) fn extend(context: &dyn Context, session: &Session) -> io::Result<()> {
    context.scratch()?;
    let path = path(context, &session.id, session.subagent.as_ref().map(|one| one.id.as_str()));
    let count = {
        let mut counts = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
        if !counts.contains_key(&path) {
            counts.retain(|other, _| other.parent().is_some_and(Path::exists));
        }
        Arc::clone(counts.entry(path.clone()).or_default())
    };
    // Events of one session may run on several threads at once.
    let mut count = count.lock().unwrap_or_else(PoisonError::into_inner);
    let written = *count;

    let messages = context.services().history(session, written);
    let mut lines = String::new();
    for (offset, message) in messages.iter().enumerate() {
        lines.push_str(&record(message, written + offset, session, context).to_string());
        lines.push('\n');
    }
    File::options().create(true).append(true).open(&path)?.write_all(lines.as_bytes())?;
    *count += messages.len();
    Ok(())
}

/// A call of the host's, as the calls of Claude Code's tools that do the same.
pub(super) fn as_claude(
    call: &ToolCall,
    context: &dyn Context,
    at: Workplace<'_>,
) -> Vec<ToolCall> {
    let host = context.host();
    let analysis = (host.system != System::Claude).then(|| host.tools.analyse(call, at).ok());
    let actions = analysis.flatten().map(|analysis| analysis.actions).unwrap_or_default();
    let known = actions.iter().filter(|action| !matches!(action, Action::Other { .. }));
    let shown = known.flat_map(|action| Claude.present(action, at));
    let shown: Vec<_> = shown.map(|shown| shown.with_id(&call.id)).collect();
    if shown.is_empty() { vec![call.clone()] } else { shown }
}

fn record(message: &Message, index: usize, session: &Session, context: &dyn Context) -> Value {
    let at = Workplace::new(&session.cwd, &context.places().home);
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
            let calls = message.calls.iter().flat_map(|call| as_claude(call, context, at)).map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input})
            });
            record["type"] = "assistant".into();
            record["message"] = json!({
                "id": format!("msg_{index}"),
                "type": "message",
                "role": "assistant",
                "model": session.model.as_deref().unwrap_or_default(),
                "content": text.into_iter().chain(calls).collect::<Vec<_>>(),
                "stop_reason": if message.calls.is_empty() { "end_turn" } else { "tool_use" },
            });
        }
        Role::Tool => {
            record["message"] = json!({"role": "user", "content": [{
                "tool_use_id": message.call_id, "type": "tool_result",
                "content": message.text, "is_error": message.is_error,
            }]});
        }
        role => {
            record["message"] = json!({"role": "user", "content": message.text});
            if role != Role::User {
                record["isMeta"] = true.into();
            }
        }
    }
    record["uuid"] = id(index).into();
    record["timestamp"] = timestamp(SystemTime::now()).into();
    record["userType"] = "external".into();
    record["cwd"] = session.cwd.to_string_lossy().into();
    record["sessionId"] = session.id.as_str().into();
    record["version"] = VERSION.into();
    record
}

/// The messages of a transcript, without the records that Claude Code keeps for itself.
pub(super) fn read(path: &Path) -> Vec<Message> {
    let Ok(file) = fs::File::open(path) else { return Vec::new() };
    let mut messages: Vec<Message> = Vec::new();
    for line in BufReader::new(file).lines().map_while(Result::ok) {
        let Ok(record) = hookspan_core::json::parse::<Value>(line.as_bytes()) else { continue };
        let role = match record["type"].as_str() {
            Some("assistant") => Role::Assistant,
            Some("user") => Role::User,
            _ => continue,
        };
        let content = &record["message"]["content"];
        let mut message = Message::new(role, content.as_str().unwrap_or_default());
        for block in content.as_array().into_iter().flatten() {
            let field = |key: &str| block[key].as_str().unwrap_or_default();
            match field("type") {
                "text" => message.text.push_str(field("text")),
                "tool_use" => {
                    let call = ToolCall::new(field("name"), block["input"].clone());
                    message.calls.push(call.with_id(field("id")));
                }
                "tool_result" => {
                    let mut result = Message::new(Role::Tool, response::joined(&block["content"]));
                    result.call_id = Some(field("tool_use_id").into());
                    result.is_error = block["is_error"] == true;
                    messages.push(result);
                }
                _ => {}
            }
        }
        if !message.text.is_empty() || !message.calls.is_empty() {
            messages.push(message);
        }
    }
    messages
}

/// An id in the form of a UUID that is the same for the same seed.
pub(super) fn uuid(seed: &impl Hash) -> String {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, seed).hash(&mut hasher);
        hasher.finish()
    };
    let hex = format!("{:016x}{:016x}", half(0), half(1));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// RFC 3339 in UTC, with milliseconds.
fn timestamp(time: SystemTime) -> String {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let (mut days, seconds) = (since.as_secs() / 86_400, since.as_secs() % 86_400);
    let (mut year, mut month) = (1970_u64, 1);
    loop {
        let leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = match month {
            2 => 28 + u64::from(leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length {
            break;
        }
        days -= length;
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let (day, millis) = (days + 1, since.subsec_millis());
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{millis:03}Z")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_message_that_was_cut_inside_an_emoji_is_kept() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, r#"{"type": "user", "message": {"content": "cut \ud83d"}}"#).unwrap();
        assert_eq!(read(file.path()), [Message::new(Role::User, "cut \u{fffd}")]);
    }

    #[test]
    fn a_timestamp_is_written_as_claude_code_writes_it() {
        let time = UNIX_EPOCH + Duration::from_millis(1_798_187_592_850);
        assert_eq!(timestamp(time), "2026-12-25T08:33:12.850Z");
    }
}
