//! The simulated agent's shell tool.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use hookspan_core::{Decision, EventKind, Payload, ToolCall, ToolResult};
use tempfile::NamedTempFile;

use super::agent::Agent;
use super::conversation::Conversation;
use super::effect::Stopped;
use crate::case::text_of;
use crate::error::Fault;
use crate::lock;
use crate::process::{Group, TICK};
use crate::stage::INSTEAD;

/// Runs the command `$1`, and leaves the directory in which it ended in the file `$0`.
const SCRIPT: &str = r#"trap 'pwd -P > "$0"' EXIT; eval "shift; $1""#;

impl Agent<'_> {
    pub(super) fn run_command(
        &self,
        talk: &mut Conversation,
        call: &ToolCall,
        command: String,
        cwd: Option<PathBuf>,
        timeout: Option<Duration>,
    ) -> Result<Result<ToolResult, Stopped>, Fault> {
        let cwd = cwd.unwrap_or_else(|| talk.session.cwd.clone());
        let payload =
            Payload::ShellEnv { command: command.clone(), cwd: cwd.clone(), env: BTreeMap::new() };
        let outcome = self.raise(talk, EventKind::ShellEnv, payload)?;
        if outcome.decision == Decision::Deny {
            return Ok(Err(Stopped::Blocked(outcome.reason.unwrap_or_default())));
        }
        let instead = self.stage.env.iter().find(|(name, _)| *name == INSTEAD);
        let command = instead
            .map(|(_, instead)| instead.clone())
            .or(outcome.rewrites.command)
            .unwrap_or(command);
        let scratch = || NamedTempFile::new_in(&self.stage.root);
        let output = scratch()?;
        let last_folder = scratch()?;
        let own = call.input["env"].as_object().into_iter().flatten();
        let mut shell = self.stage.command(self.dialect.calls.shell);
        shell
            .args(["-c", SCRIPT])
            .arg(last_folder.path())
            .arg(command)
            .current_dir(&cwd)
            .envs(&*lock(&self.variables))
            .envs(own.map(|(name, value)| (name, text_of(value))))
            .envs(outcome.rewrites.env)
            .stdin(Stdio::null())
            .stdout(output.as_file().try_clone()?)
            .stderr(output.as_file().try_clone()?);
        let mut group = Group::start_brief(&mut shell)?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = group.status()? {
                break status;
            } else if timeout.is_some_and(|limit| started.elapsed() > limit) {
                return Ok(Ok(ToolResult::new("Error: Command timed out", true)));
            }
            self.stage.in_time("a command of the model")?;
            thread::sleep(started.elapsed().clamp(TICK / 8, TICK));
        };
        let text = String::from_utf8_lossy(&fs::read(output.path())?).into_owned();
        let result =
            ToolResult { exit_code: status.code(), ..ToolResult::new(text, !status.success()) };

        let new = PathBuf::from(fs::read_to_string(last_folder.path())?.trim_end_matches('\n'));
        if self.dialect.calls.follows_cd && new != cwd && new.starts_with(&self.stage.project) {
            let old = std::mem::replace(&mut talk.session.cwd, new.clone());
            self.raise(talk, EventKind::CwdChanged, Payload::CwdChanged { old, new })?;
        }
        Ok(Ok(result))
    }
}
