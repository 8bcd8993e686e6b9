//! Aru as a host: turns the shim's reports into steps of the turn, and their verdicts into its answers.

pub(super) mod capabilities;
mod register;
mod services;
pub(super) mod shim;
pub(super) mod wire;

use std::{
    path::PathBuf,
    sync::{PoisonError, atomic::Ordering},
};

use hookspan_core::{
    Action, EventKind as Kind, Payload, System, ToolCall,
    adapter::{Dispatch, EventError, HostSession, PathBase, Tools},
};
use serde_json::Value;

use self::wire::{Envelope, Finished, Instructions, Notice, Report, functions};
use super::{
    Aru,
    tools::{results, shared_agent_name},
};
use crate::turn::{
    self, Abilities, Blocked, End, Prompt, Shell, Stop, Trigger, Turn, origins::SavedOutput,
};

pub(super) use self::services::Shim;
/// Aru cannot keep a call waiting, and would send a halted prompt with the next turn.
const ABILITIES: Abilities = Abilities { ask: true, defer: false, change_input: true, halt: false };

const SAVED: SavedOutput = SavedOutput {
    folders: &[".aru/truncated"],
    readers: &["read_file", "read_files", "grep_search"],
    shell: "bash",
};

/// The reports that the shim sends only when a hook listens, because they are large or frequent.
const ON_DEMAND: &[(&str, Kind)] = &[
    ("history", Kind::History),
    ("tools", Kind::ToolList),
    ("params", Kind::ModelParams),
    ("message", Kind::MessageEnd),
    ("batch", Kind::ToolBatch),
    ("request_end", Kind::RequestEnd),
];

impl HostSession for Shim {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, EventError> {
        let mismatch = |error| {
            EventError::Unexpected(format!(
                "Aru's shim does not match this hookspan ({error}); run `hookspan migrate` again"
            ))
        };
        let Envelope { mut session, version, report } =
            serde_json::from_value(message).map_err(mismatch)?;
        if let Some(version) = version {
            self.version.get_or_init(|| version);
        }
        if let Some(subagent) = &mut session.subagent {
            subagent.name = shared_agent_name(&subagent.name);
        }
        let (answer, extras) =
            turn::run(System::Aru, &session, hooks, |turn| self.step(turn, report));
        Ok(answer.unwrap_or_else(Instructions::block).with_extras(extras).into())
    }
}

impl Shim {
    fn step(&self, turn: &mut Turn<'_>, report: Report) -> Result<Instructions, Blocked> {
        let answer = Instructions::default();
        let trigger = |manual| if manual { Trigger::User } else { Trigger::Agent };
        Ok(match report {
            Report::Load => answer.with("tools", functions(turn.hooks.tools(turn.session))),
            Report::Tool { name, input } => {
                let result = turn.hooks.call_tool(&name, &input, turn.session);
                let images = Some(result.images).filter(|images| !images.is_empty());
                answer
                    .with("result", result.text)
                    .with("images", images)
                    .with("failed", result.is_error)
            }
            Report::Prompt { prompt, system_prompt } => {
                check_prompt(turn, &prompt, &system_prompt)?
            }
            Report::Request => {
                turn.request_started();
                let wanted =
                    ON_DEMAND.iter().filter(|(_, kind)| turn.hooks.listens(*kind, turn.session));
                answer.with("wanted", Vec::from_iter(wanted.map(|(report, _)| report)))
            }
            Report::History { messages } => answer.with("messages", turn.history(messages)),
            Report::Tools { tools } => {
                let changed = turn.tool_list(tools.into_iter().map(Into::into).collect());
                answer.with("tools", changed.map(functions))
            }
            Report::Params { mut params } => {
                params.retain(|_, value| !value.is_null());
                params.append(&mut turn.model_params(params.clone()));
                answer.with("params", params)
            }
            Report::Before(call) => turn.before_tool(call, ABILITIES).into(),
            Report::Permission(call) => turn.permission(call, ABILITIES).into(),
            Report::Shell { command, cwd, env } => {
                let shell = turn.shell(Shell { command, cwd: turn.session.cwd.join(cwd), env })?;
                answer.with("command", shell.command).with("env", shell.env)
            }
            Report::After(finished) => self.after_tool(turn, finished),
            Report::Stop { task, last_message, continued } => {
                answer.with("keep_going", turn.stop(Stop { last_message, continued, task }))
            }
            Report::Compacting { manual } => {
                turn.before_compaction(trigger(manual), String::new())?;
                answer
            }
            Report::Compacted { manual, summary } => {
                turn.after_compaction(trigger(manual), summary);
                answer
            }
            Report::Notice(notice) => {
                self.report(turn, notice);
                answer
            }
        })
    }

    fn report(&self, turn: &mut Turn<'_>, notice: Notice) {
        match notice {
            Notice::SessionStart { resumed } => {
                if !self.has_started.swap(true, Ordering::Relaxed) {
                    turn.agent_started();
                }
                turn.session_started(if resumed { "resume" } else { "startup" });
                let path = turn.session.cwd.join("AGENTS.md");
                if path.is_file() {
                    let payload = Payload::File { path, cause: "session_start".into() };
                    turn.report(Kind::InstructionsLoaded, payload);
                }
            }
            Notice::SessionEnd { last } => {
                turn.session_ended(if last { End::Exit } else { End::Replaced });
            }
            Notice::Message { message } => turn.message_ended(message),
            Notice::RequestEnd { message } => turn.request_ended(message),
            Notice::Dialog { name } => turn.waiting_for_approval(&name),
            Notice::Answered { granted, call } => turn.approval_answered(call, granted),
            Notice::Batch { calls } => {
                let read = |Finished { call, result, raised }| {
                    let result = results::read(&call.name, &result, raised);
                    (call, result)
                };
                turn.batch_ended(calls.into_iter().map(read).collect());
            }
            Notice::SubagentStart { task } => turn.subagent_started(task),
            Notice::StopFailed { error, status } => turn.failed(&error, status),
            Notice::Cancel => turn.hooks.cancel(),
            Notice::Interrupt => turn.interrupted(),
            Notice::Idle => turn.idle(),
            Notice::Cwd { old, new } => {
                turn.report(Kind::CwdChanged, Payload::CwdChanged { old, new })
            }
            Notice::Worktree { path, made } => {
                let kind = if made { Kind::WorktreeCreate } else { Kind::WorktreeRemove };
                turn.report(kind, Payload::File { path, cause: "change".into() });
            }
        }
    }

    fn after_tool(&self, turn: &mut Turn<'_>, finished: Finished) -> Instructions {
        let Finished { call, result: text, raised } = finished;
        let result = results::read(&call.name, &text, raised);
        let frame = results::Frame::of(&call.name, &text, &result);
        let origins = self
            .origins
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .follow(&SAVED, &call, &text);
        drop(text);
        let finished = turn.after_tool(call, result, origins);
        if !finished.result.is_error {
            for path in changed_files(turn, &finished.call) {
                turn.report(Kind::FileChanged, Payload::File { path, cause: "change".into() });
            }
        }
        let has_failed = finished.new_result.as_ref().unwrap_or(&finished.result).is_error;
        let new_text = finished.new_result.map(|new| frame.around(new));
        Instructions::default().with("result", new_text).with("failed", has_failed)
    }
}

/// Aru passes on every slash command but its own as an ordinary prompt.
fn check_prompt(
    turn: &mut Turn<'_>,
    typed: &str,
    system_prompt: &str,
) -> Result<Instructions, Blocked> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c))
    };
    let mut new_command = None;
    if let Some((name, arguments)) = turn::slash_command(typed).filter(|(name, _)| is_name(name)) {
        let new_arguments = turn.slash_command(name, arguments, ABILITIES)?;
        new_command = new_arguments.map(|arguments| format!("/{name} {arguments}"));
    }
    let text = new_command.as_deref().unwrap_or(typed);
    let changes = turn.prompt(&Prompt { text, system_prompt: Some(system_prompt) }, ABILITIES)?;
    Ok(Instructions::default()
        .with("prompt", changes.text.or(new_command))
        .with("system_prompt", changes.system_prompt))
}

fn changed_files(turn: &Turn<'_>, call: &ToolCall) -> Vec<PathBuf> {
    if !turn.hooks.listens(Kind::FileChanged, turn.session) {
        return Vec::new();
    }
    let at = PathBase::new(&turn.session.cwd, &turn.session.cwd);
    let mut paths = Vec::new();
    for action in Aru.analyse(call, at).map(|found| found.actions).unwrap_or_default() {
        match action {
            Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
                paths.push(path);
            }
            Action::Move { from, to } => paths.extend([from, to]),
            _ => {}
        }
    }
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests;
