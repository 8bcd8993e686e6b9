//! What the Claude Code that started this process tells about itself and its session.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use hookspan_core::{
    Message, Outcome, Places, Role, Session, ToolDefinition,
    adapter::{Answer, Failure, Part, Question, Services},
    engine::find_programs,
};
use serde_json::Value;

use super::records;
use crate::{
    agents::claude::TABLE,
    command::{
        home::payload,
        host::{incoming::Agent, notes},
    },
    disk,
};

/// Claude Code writes its transcript about every 100 ms, and not before it starts a hook.
const GLANCE: Duration = Duration::from_millis(10);
const MOST_GLANCES: u32 = 50;
/// How many messages may follow the expected ones.
const SLACK: usize = 32;

#[derive(Default)]
pub(super) struct Process(Mutex<Transcript>);

#[derive(Default)]
struct Transcript {
    path: PathBuf,
    /// The last messages as the event has them, until they have been looked for.
    expected: Vec<Message>,
    /// The last messages, which it does not hold.
    unwritten: Vec<Message>,
}

impl Process {
    fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Completes the session of an event, whose transcript is read from now on.
    pub(super) fn join(&self, event: &Value, session: &mut Session) {
        session.provider = Some(provider().into());
        session.context_window = event["context_window"]["context_window_size"].as_u64();
        let mut path = PathBuf::from(event["transcript_path"].as_str().unwrap_or_default());
        if let Some(subagent) = &session.subagent {
            let name = format!("agent-{}.jsonl", payload::file_name(&subagent.id));
            path = path.with_extension("").join("subagents").join(name);
        }
        *self.transcript() = Transcript { path, ..Transcript::default() };
    }

    fn caught_up(&self) -> MutexGuard<'_, Transcript> {
        let mut transcript = self.transcript();
        let mut expected = std::mem::take(&mut transcript.expected);
        let window = expected.len() + SLACK;
        for _ in 0..MOST_GLANCES {
            if !expected.is_empty() {
                let written = records::last(&transcript.path, window);
                expected.retain(|message| !holds(&written, message));
            }
            if expected.is_empty() || transcript.path.as_os_str().is_empty() {
                break;
            }
            thread::sleep(GLANCE);
        }
        // A call that was expected by its id alone is of no use to a hook.
        expected.retain(|message| message.calls.iter().all(|call| !call.input.is_null()));
        transcript.unwritten.append(&mut expected);
        transcript
    }
}

impl Agent for Process {
    fn expect(&self, messages: Vec<Message>) {
        self.transcript().expected = messages;
    }

    fn foresee(&self, message: Message) {
        self.transcript().unwritten.push(message);
    }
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

impl Services for Process {
    fn history(&self, _: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let transcript = self.caught_up();
        crate::command::host::transcript::history(&transcript.path, part, |count| {
            let mut all = records::last(&transcript.path, count);
            all.extend(transcript.unwritten.iter().cloned());
            all
        })
    }

    /// A hook's process cannot draw in the agent's window.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn is_attended(&self, _: &Session) -> Option<bool> {
        if env::var_os("CLAUDE_CODE_SESSION_ATTENDED")? != "0" {
            return Some(true);
        }
        // A program that drives Claude Code, such as an editor, may have a person behind it.
        Some(
            command_line(env::var("CLAUDE_PID").ok()?.parse().ok()?)?
                .contains("--permission-prompt-tool"),
        )
    }

    fn ask(&self, _: &Question, session: &Session) -> Result<Answer, Failure> {
        match self.is_attended(session) {
            Some(false) => Ok(Answer::NobodyThere),
            _ => Err(Failure::Error("Claude Code cannot show a hook's own dialog".into())),
        }
    }

    fn system_prompt(&self, _: &Session) -> Option<String> {
        let shape = records::request_shape(&self.caught_up().path)?;
        let parts = shape["system"].as_array()?.iter().filter_map(|part| part["text"].as_str());
        Some(parts.collect::<Vec<_>>().join("\n\n"))
    }

    fn offered_tools(&self, _: &Session) -> Option<Vec<ToolDefinition>> {
        let shape = records::request_shape(&self.caught_up().path)?;
        let offered =
            shape["tools"].as_array()?.iter().filter(|tool| tool["defer_loading"] != true);
        let define = |tool: &Value| {
            let word = |key: &str| tool[key].as_str().unwrap_or_default().into();
            ToolDefinition::new(word("name"), word("description"), tool["input_schema"].clone())
        };
        Some(offered.map(define).collect())
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        let named = env::var("AI_AGENT").ok()?;
        let version = named.strip_prefix("claude-code_")?.split('_').next()?.replace('-', ".");
        is_version(&version).then_some(version)
    }

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(&TABLE, session, outcome).ok();
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        Some(!tool.starts_with("mcp__"))
    }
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

fn command_line(pid: u32) -> Option<String> {
    let listed = || {
        let ps =
            Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output();
        ps.ok().filter(|ps| ps.status.success()).map(|ps| ps.stdout)
    };
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok().or_else(listed)?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn is_version(text: &str) -> bool {
    text.contains('.') && text.split('.').all(|part| part.parse::<u32>().is_ok())
}

/// The version on `PATH`, from where npm, Homebrew or Claude Code's own installer has put it.
pub(crate) fn installed_version(places: &Places) -> Option<String> {
    let folders = places.var("PATH")?;
    let program = find_programs(Path::new("claude"), &folders).next()?.canonicalize().ok()?;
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
