//! Runs the agent a second time, so that its model can answer a `prompt` or `agent` handler.
//!
//! The bridges run in there too, and know it by a variable. As at home, hooks then see the model's
//! calls and nothing else, and no handler asks a model again.

use std::{
    env,
    ffi::OsStr,
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use hookspan_core::{
    EventKind, Places, Session, Subagent,
    adapter::{EventError, Failure, Judgement},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use super::{
    agent_process,
    incoming::Incoming,
    run::{self, Run},
};
use crate::{
    command::{home::payload::uuid, table::HostTable},
    state,
};

/// Names the folder of a [`JudgeRun`] to the bridges in the second run.
const VARIABLE: &str = "HOOKSPAN_JUDGE";
/// The file in that folder that holds the [`Brief`].
const BRIEF: &str = "brief.json";
/// The file that a bridge leaves there to show that it runs. It holds the path of the run's transcript.
const SIGN: &str = "bridged";
/// How long the agent may take to start. At home there is no such wait, so it is not the handler's time.
pub(crate) const TIME_TO_START: Duration = Duration::from_secs(90);

/// What the bridges in the second run are told about it.
#[derive(Deserialize, Serialize)]
struct Brief {
    /// The session whose hook asks.
    session_id: String,
    has_tools: bool,
}

/// The second run for one question.
pub(crate) struct JudgeRun<'a> {
    table: &'static HostTable,
    pub question: &'a Judgement,
    pub session: &'a Session,
    /// The arguments with which the user started the agent.
    pub arguments: Vec<String>,
    limit: Duration,
    folder: TempDir,
}

/// What a line of the second run's output means.
pub(crate) enum Progress {
    /// The agent has started, and is about to ask its model.
    Asking,
    /// The model's last message so far.
    Said(String),
    /// More of that message.
    Added(String),
    Finished,
    Failed(String),
    Nothing,
}

impl<'a> JudgeRun<'a> {
    pub(crate) fn new(
        table: &'static HostTable,
        question: &'a Judgement,
        session: &'a Session,
        limit: Duration,
    ) -> Result<Self, Failure> {
        let prepare = || -> io::Result<TempDir> {
            let folder = TempDir::new_in(state::of_session(table, &session.id).folder()?)?;
            let brief = Brief { session_id: session.id.clone(), has_tools: question.tools };
            fs::write(folder.path().join(BRIEF), serde_json::to_vec(&brief)?)?;
            Ok(folder)
        };
        let folder = prepare().map_err(|error| unavailable(table, error))?;
        Ok(Self {
            table,
            question,
            session,
            arguments: agent_process::own_arguments(table),
            limit,
            folder,
        })
    }

    /// A private folder, which lasts as long as this.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn places(&self) -> Places {
        Places::new(&self.session.cwd, env::home_dir().unwrap_or_default())
    }

    /// The values that the user gave to the option with one of these names.
    pub(crate) fn options(&self, names: &[&str]) -> Vec<&str> {
        let value = |(index, word): (usize, &'_ String)| match names.contains(&word.as_str()) {
            true => self.arguments.get(index + 1).map(String::as_str),
            false => {
                let (name, value) = self.arguments[index].split_once('=')?;
                names.contains(&name).then_some(value)
            }
        };
        self.arguments.iter().enumerate().filter_map(value).collect()
    }

    /// The command that starts the agent, with the variables that it has kept from this process.
    pub(crate) fn command(&self) -> io::Result<Command> {
        let mut command = run::command(&self.places(), self.table.system.name())?;
        let all = agent_process::withheld_environment(self.table);
        command.envs(all.iter().filter(|(name, _)| env::var_os(name).is_none()));
        // A process that several windows share may have it from another one.
        command.env_remove("HOOKSPAN_OFF");
        command.env(VARIABLE, self.folder());
        Ok(command)
    }

    /// The transcript of the second run, as a bridge in there was told it.
    pub(crate) fn transcript(&self) -> Option<PathBuf> {
        fs::read_to_string(self.folder().join(SIGN)).ok().map(PathBuf::from)
    }

    pub(crate) fn unavailable(&self, cause: impl Display) -> Failure {
        unavailable(self.table, cause)
    }

    /// The answer of an agent that reads `input` to its end, and prints lines of JSON.
    pub(crate) fn ask_headless(
        &self,
        command: &mut Command,
        input: &str,
        read: fn(&Value) -> Progress,
    ) -> Result<String, Failure> {
        let mut start = || {
            let mut run = Run::start(command, TIME_TO_START)?;
            run.send(input)?;
            run.close_input();
            while let Some(line) = run.line()? {
                match read(&serde_json::from_str(&line).unwrap_or_default()) {
                    Progress::Asking => return Ok(run),
                    Progress::Failed(why) => return Err(io::Error::other(why)),
                    _ => {}
                }
            }
            Err(io::Error::other("it quit as it started"))
        };
        let run = start().map_err(|error| self.unavailable(error))?;
        if self.question.tools && self.transcript().is_none() {
            return Err(
                self.unavailable("it loads no hooks there, so no guard would see its calls")
            );
        }
        self.last_message(run, read)
    }

    /// Follows a run whose model has been asked. A failure from here on could happen at home too, so it is the hook's.
    pub(crate) fn last_message(
        &self,
        mut run: Run,
        read: fn(&Value) -> Progress,
    ) -> Result<String, Failure> {
        run.allow(self.limit);
        let mut message = String::new();
        while let Some(line) = run.line().map_err(|_| Failure::Timeout(self.limit))? {
            match read(&serde_json::from_str(&line).unwrap_or_default()) {
                Progress::Said(text) => message = text,
                Progress::Added(text) => message.push_str(&text),
                Progress::Finished => return Ok(message),
                Progress::Failed(why) => return Err(Failure::Error(why)),
                Progress::Asking | Progress::Nothing => {}
            }
        }
        Err(self.unavailable("it quit before its model had answered"))
    }
}

fn unavailable(table: &HostTable, cause: impl Display) -> Failure {
    let program = table.system.name();
    Failure::Unavailable(format!(
        "a hook asks a model, and a second run of `{program}` for that has failed: {cause}. See that `{program}` works in this folder without options, or set HOOKSPAN_OFF=1"
    ))
}

/// Whether the event goes to the hooks. In a second run only the calls of the tools for a
/// judge do, marked as such, and any other call is refused.
pub(crate) fn admit(event: &mut Incoming<'_>) -> Result<bool, EventError> {
    let withheld = || agent_process::withheld_environment(event.table).get(OsStr::new(VARIABLE));
    let Some(folder) = env::var_os(VARIABLE).or_else(|| withheld().cloned()).map(PathBuf::from)
    else {
        return Ok(true);
    };
    let lost = |error: io::Error| {
        EventError::Unexpected(format!("{VARIABLE} names no question that is open: {error}"))
    };
    let brief = fs::read(folder.join(BRIEF)).map_err(lost)?;
    let brief: Brief = serde_json::from_slice(&brief).map_err(|error| lost(error.into()))?;
    let kind = event.row.kind;
    if kind == EventKind::SessionStart || kind == EventKind::PromptSubmit {
        fs::write(folder.join(SIGN), event.text("transcript_path")).map_err(lost)?;
    }
    let tool = event.text(event.table.names.tool);
    if kind == EventKind::BeforeTool
        && !(brief.has_tools && event.table.tools.for_judge().contains(&&*tool))
    {
        event.draft.block(format!("`{tool}` is not available while you judge."));
        return Ok(false);
    }
    event.session.id = brief.session_id;
    event.session.judging = true;
    event.session.subagent =
        Some(Subagent { id: format!("hook-agent-{}", uuid(&folder)), name: String::new() });
    Ok(kind.concerns_tool())
}
