//! Gathers facts about the Claude Code that started this process, and about its session.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use hookspan_core::{Message, Places, Role, Session, ToolDefinition};
use serde_json::Value;

use super::records;
use crate::{
    command::{
        home::payload,
        host::{agent_process, incoming::Incoming, transcript::Transcript},
    },
    disk, installed,
    syntax::records::poll,
};

/// Claude Code writes its transcript about every 100 ms, and not before it starts a hook.
const DELAY: Duration = Duration::from_millis(500);
/// How many messages may follow the expected ones.
const SLACK: usize = 32;

/// Completes the session of an event, and finds its transcript.
pub(super) fn join(event: &mut Incoming<'_>) {
    event.session.provider = Some(provider().into());
    event.session.context_window = event.message["context_window"]["context_window_size"].as_u64();
    let mut path = PathBuf::from(event.text("transcript_path"));
    if let Some(subagent) = &event.session.subagent {
        let name = format!("agent-{}.jsonl", payload::file_name(&subagent.id));
        path = path.with_extension("").join("subagents").join(name);
    }
    event.transcript.set_path(path);
}

/// Waits until the file holds the expected messages. Those that do not come count as unwritten.
fn catch_up(transcript: &Transcript) {
    let mut lag = transcript.lag();
    let mut expected = std::mem::take(&mut lag.expected);
    let window = expected.len() + SLACK;
    if let Some(path) = transcript.path().filter(|_| !expected.is_empty()) {
        poll(DELAY, || {
            let written = records::last(path, window);
            expected.retain(|message| !holds(&written, message));
            expected.is_empty().then_some(())
        });
    }
    // A call that was expected by its id alone is of no use to a hook.
    expected.retain(|message| message.calls.iter().all(|call| !call.input.is_null()));
    lag.unwritten.append(&mut expected);
}

fn holds(written: &[Message], message: &Message) -> bool {
    match (&message.call_id, message.calls.last()) {
        (Some(_), _) => written.iter().any(|one| one.call_id == message.call_id),
        (_, Some(call)) => written.iter().flat_map(|one| &one.calls).any(|one| one.id == call.id),
        _ => written.last().is_some_and(|last| {
            last.role == Role::Assistant && last.text.trim().ends_with(message.text.trim())
        }),
    }
}

pub(super) fn messages(transcript: &Transcript, _: &Session, count: usize) -> Vec<Message> {
    catch_up(transcript);
    let mut all = transcript.path().map(|path| records::last(path, count)).unwrap_or_default();
    all.extend(transcript.lag().unwritten.iter().cloned());
    all
}

pub(super) fn is_attended() -> Option<bool> {
    if env::var_os("CLAUDE_CODE_SESSION_ATTENDED")? != "0" {
        return Some(true);
    }
    // A program that drives Claude Code, such as an editor, may have a person behind it.
    let arguments = agent_process::arguments(env::var("CLAUDE_PID").ok()?.parse().ok()?);
    let is_driven = arguments.iter().any(|word| word.contains("--permission-prompt-tool"));
    (!arguments.is_empty()).then_some(is_driven)
}

fn request_shape(transcript: &Transcript) -> Option<Value> {
    catch_up(transcript);
    records::request_shape(transcript.path()?)
}

pub(super) fn system_prompt(transcript: &Transcript) -> Option<String> {
    let shape = request_shape(transcript)?;
    let parts = shape["system"].as_array()?.iter().filter_map(|part| part["text"].as_str());
    Some(parts.collect::<Vec<_>>().join("\n\n"))
}

pub(super) fn offered_tools(transcript: &Transcript) -> Option<Vec<ToolDefinition>> {
    let shape = request_shape(transcript)?;
    let offered = shape["tools"].as_array()?.iter().filter(|tool| tool["defer_loading"] != true);
    let define = |tool: &Value| {
        let word = |key: &str| tool[key].as_str().unwrap_or_default().into();
        ToolDefinition {
            name: word("name"),
            description: word("description"),
            schema: tool["input_schema"].clone(),
        }
    };
    Some(offered.map(define).collect())
}

pub(super) fn running_version() -> Option<String> {
    let named = env::var("AI_AGENT").ok()?;
    let version = named.strip_prefix("claude-code_")?.split('_').next()?.replace('-', ".");
    is_version(&version).then_some(version)
}

/// The project and the home folder of the Claude Code that started this process.
pub(super) fn places() -> Places {
    let project = env::var_os("CLAUDE_PROJECT_DIR").unwrap_or_else(|| "/".into());
    Places::new(project, env::home_dir().unwrap_or_default())
}

fn provider() -> &'static str {
    let is_on = |name| env::var(name).is_ok_and(|value| matches!(&*value, "1" | "true"));
    let clouds = [
        ("CLAUDE_CODE_USE_BEDROCK", "amazon-bedrock"),
        ("CLAUDE_CODE_USE_VERTEX", "google-vertex"),
    ];
    clouds.into_iter().find(|(variable, _)| is_on(*variable)).map_or("anthropic", |(_, name)| name)
}

fn is_version(text: &str) -> bool {
    text.contains('.') && text.split('.').all(|part| part.parse::<u32>().is_ok())
}

/// The version on `PATH`, from where npm, Homebrew or Claude Code's own installer has put it.
pub(crate) fn installed_version(places: &Places) -> Option<String> {
    let program = installed::program(places, "claude")?.canonicalize().ok()?;
    let version = |path: &Path| {
        let named = path.file_name()?.to_str().filter(|name| is_version(name));
        named.map(String::from).or_else(|| {
            let package = disk::json(&path.join("package.json"))?;
            let is_claude = package["name"].as_str()?.starts_with("@anthropic-ai/claude-code");
            package["version"].as_str().filter(|_| is_claude).map(String::from)
        })
    };
    program.ancestors().take(3).find_map(version)
}
