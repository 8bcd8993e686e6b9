//! Aru as a host: the shim's reports become events, and their outcomes its answers.

pub(super) mod capabilities;
mod register;
mod services;
pub(super) mod shim;
pub(super) mod wire;

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError, atomic::Ordering},
};

use hookspan_core::{
    Action, Decision, Event, EventKind as Kind, Outcome, Payload, Policy, Session, System,
    ToolCall,
    adapter::{Dispatch, HostSession, Tools, Workplace},
    combine,
};
use serde_json::Value;

pub(super) use self::services::Shim;
use self::wire::{Answer, Envelope, Finished, Report, functions};
use super::{
    Aru,
    tools::{results, shared_agent_name},
};
use crate::module::origins::{Origins, SavedOutput};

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
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        let Envelope { mut session, version, report } = serde_json::from_value(message).map_err(|error| {
            format!("Aru's shim does not match this hookspan ({error}); run `hookspan migrate` again")
        })?;
        if let Some(version) = version {
            self.version.get_or_init(|| version);
        }
        if let Some(subagent) = &mut session.subagent {
            subagent.name = shared_agent_name(&subagent.name);
        }
        let lost = self.lost_histories.load(Ordering::Relaxed);
        let answer = Moment { hooks, session, origins: &self.origins }.answer(report);
        // A guard that was shown an empty conversation has not really been asked.
        if self.lost_histories.load(Ordering::Relaxed) != lost {
            return Err("Aru did not give them the conversation; try again".into());
        }
        Ok(answer.into())
    }
}

/// The hooks, at the place in the session where one report was made.
struct Moment<'a> {
    hooks: &'a dyn Dispatch,
    session: Session,
    origins: &'a Mutex<Origins>,
}

impl Moment<'_> {
    fn raise(&self, kind: Kind, payload: Payload) -> Outcome {
        self.hooks.dispatch(&Event::new(kind, System::Aru, self.session.clone(), payload))
    }

    fn notify(&self, kind: &str, message: String) -> Outcome {
        self.raise(Kind::Notification, Payload::Notification { kind: kind.into(), message })
    }

    fn answer(&self, report: Report) -> Answer {
        let trigger = |manual| String::from(if manual { "manual" } else { "auto" });
        let outcome = match report {
            Report::Load => {
                return Answer::default().with("tools", functions(self.hooks.tools(&self.session)));
            }
            Report::Tool { name, input } => {
                let result = self.hooks.call_tool(&name, &input, &self.session);
                return Answer::default()
                    .with("result", result.text)
                    .with("images", result.images)
                    .with("failed", result.is_error);
            }
            Report::SessionStart { resumed } => self.start(resumed),
            Report::SessionEnd { last } => {
                let reason = if last { "other" } else { "clear" }.into();
                let outcome = self.raise(Kind::SessionEnd, Payload::SessionEnd { reason });
                if last {
                    self.hooks.end_session();
                }
                outcome
            }
            Report::Prompt { prompt, system_prompt } => self.prompt(prompt, system_prompt),
            Report::Request => {
                let wanted =
                    ON_DEMAND.iter().filter(|row| self.hooks.listens(row.1, &self.session));
                let wanted: Vec<_> = wanted.map(|row| row.0).collect();
                let outcome = self.raise(Kind::RequestStart, Payload::None);
                return Answer::from(outcome).with("wanted", wanted);
            }
            Report::History { messages } => {
                self.raise(Kind::History, Payload::History { messages })
            }
            Report::Tools { tools } => {
                let tools = tools.into_iter().map(Into::into).collect();
                self.raise(Kind::ToolList, Payload::ToolList { tools })
            }
            Report::Params { mut params } => {
                params.retain(|_, value| !value.is_null());
                let payload = Payload::ModelParams { params: params.clone() };
                let mut outcome = self.raise(Kind::ModelParams, payload);
                params.append(&mut outcome.rewrites.params);
                return Answer::from(outcome).with("params", params);
            }
            Report::Message { message } => {
                self.raise(Kind::MessageEnd, Payload::Message { message })
            }
            Report::RequestEnd { message } => {
                self.raise(Kind::RequestEnd, Payload::Message { message })
            }
            Report::Before(call) => self.raise(Kind::BeforeTool, Payload::Tool { call }),
            Report::Permission(call) => self.raise(Kind::PermissionAsked, Payload::Tool { call }),
            Report::Dialog { name } => {
                self.notify("permission_prompt", format!("Aru needs your permission to use {name}"))
            }
            Report::Answered { granted, call } => {
                let kind = if granted { Kind::PermissionGranted } else { Kind::PermissionDenied };
                self.raise(kind, Payload::Tool { call })
            }
            Report::Shell { command, cwd, mut env } => {
                let cwd = self.session.cwd.join(cwd);
                let payload = Payload::ShellEnv { command, cwd, env: env.clone() };
                let mut outcome = unasked(self.raise(Kind::ShellEnv, payload));
                env.append(&mut outcome.rewrites.env);
                return Answer::from(outcome).with("env", env);
            }
            Report::After(finished) => return self.after(finished),
            Report::Batch { calls } => {
                let read = |Finished { call, result, raised }| {
                    let result = results::read(&call.name, &result, raised);
                    (call, result)
                };
                let calls = calls.into_iter().map(read).collect();
                let mut outcome = self.raise(Kind::ToolBatch, Payload::ToolBatch { calls });
                if outcome.decision == Decision::Deny {
                    outcome.halt = outcome.halt.or(Some(outcome.reason.take().unwrap_or_default()));
                }
                outcome
            }
            Report::SubagentStart { task } => {
                let subagent = self.session.subagent.clone().unwrap_or_default();
                let last_message = String::new();
                let payload = Payload::Subagent { subagent, task, continued: false, last_message };
                self.raise(Kind::SubagentStart, payload)
            }
            Report::Stop { task, last_message, continued } => match self.session.subagent.clone() {
                Some(subagent) => {
                    let payload = Payload::Subagent { subagent, task, continued, last_message };
                    self.raise(Kind::SubagentStop, payload)
                }
                None => self.raise(Kind::Stop, Payload::Stop { continued, last_message }),
            },
            Report::StopFailed { error, status } => {
                let error = match status.and_then(failure_kind) {
                    Some(kind) => format!("{kind}: {error}"),
                    None => error,
                };
                self.raise(Kind::StopFailed, Payload::Failure { error })
            }
            Report::Cancel => {
                self.hooks.cancel();
                Outcome::default()
            }
            Report::Interrupt => {
                self.hooks.cancel();
                self.raise(Kind::Interrupt, Payload::None)
            }
            Report::Idle => self.notify("idle_prompt", "Aru is waiting for your input".into()),
            Report::Compacting { manual } => {
                let payload = Payload::Compaction { trigger: trigger(manual), text: String::new() };
                unasked(self.raise(Kind::BeforeCompaction, payload))
            }
            Report::Compacted { manual, summary } => {
                let start = Payload::SessionStart { source: "compact".into() };
                let done = Payload::Compaction { trigger: trigger(manual), text: summary };
                let outcomes = [
                    self.raise(Kind::SessionStart, start),
                    self.raise(Kind::AfterCompaction, done),
                ];
                combine(&Policy::GROUPS, outcomes)
            }
            Report::Cwd { old, new } => {
                self.raise(Kind::CwdChanged, Payload::CwdChanged { old, new })
            }
            Report::Worktree { path, made } => {
                let kind = if made { Kind::WorktreeCreate } else { Kind::WorktreeRemove };
                self.raise(kind, Payload::File { path, cause: "change".into() })
            }
        };
        outcome.into()
    }

    fn start(&self, resumed: bool) -> Outcome {
        let source = if resumed { "resume" } else { "startup" }.into();
        let mut outcomes = vec![
            self.raise(Kind::ConfigLoaded, Payload::None),
            self.raise(Kind::SessionStart, Payload::SessionStart { source }),
        ];
        let path = self.session.cwd.join("AGENTS.md");
        if path.is_file() {
            let payload = Payload::File { path, cause: "session_start".into() };
            outcomes.push(self.raise(Kind::InstructionsLoaded, payload));
        }
        combine(&Policy::GROUPS, outcomes)
    }

    fn prompt(&self, text: String, system_prompt: String) -> Outcome {
        let shown = Some(system_prompt.clone());
        let payload = Payload::Prompt { text: text.clone(), system_prompt: shown };
        let mut outcome = self.raise(Kind::PromptSubmit, payload);
        let refused =
            |outcome: &Outcome| outcome.decision > Decision::Allow || outcome.halt.is_some();
        if let Some((name, arguments)) =
            slash_command(outcome.rewrites.prompt.as_ref().unwrap_or(&text))
            && !refused(&outcome)
        {
            let payload = Payload::SlashCommand { name: name.into(), arguments: arguments.into() };
            let mut command = self.raise(Kind::SlashCommand, payload);
            command.rewrites.prompt = command.rewrites.prompt.map(|rest| format!("/{name} {rest}"));
            outcome = combine(&Policy::GROUPS, [outcome, command]);
        }
        if !refused(&outcome) {
            let text = outcome.rewrites.system_prompt.clone().unwrap_or(system_prompt);
            let system = self.raise(Kind::SystemPrompt, Payload::SystemPrompt { text });
            outcome = combine(&Policy::GROUPS, [outcome, system]);
        }
        if refused(&outcome) {
            outcome.decision = Decision::Deny;
            outcome.reason = outcome.halt.take().or(outcome.reason);
        }
        outcome
    }

    fn after(&self, Finished { call, result: old, raised }: Finished) -> Answer {
        let result = results::read(&call.name, &old, raised);
        let (frame, mut failed) = (results::Frame::of(&call.name, &old, &result), result.is_error);
        let origins =
            self.origins.lock().unwrap_or_else(PoisonError::into_inner).follow(&SAVED, &call, &old);
        drop(old);
        let unchanged = (!origins.is_empty()).then(|| result.clone());
        let changed = if failed { Vec::new() } else { self.changed_files(&call) };
        let kind = if failed { Kind::ToolFailed } else { Kind::AfterTool };
        let mut outcome = self.raise(kind, Payload::ToolResult { call, result });
        for call in origins {
            let result = outcome.rewrites.result.clone().or(unchanged.clone()).unwrap_or_default();
            let seen = self.raise(kind, Payload::ToolResult { call, result });
            outcome = combine(&Policy::GROUPS, [outcome, seen]);
        }
        for path in changed {
            let seen =
                self.raise(Kind::FileChanged, Payload::File { path, cause: "change".into() });
            outcome = combine(&Policy::GROUPS, [outcome, seen]);
        }
        let text = outcome.rewrites.result.take().map(|new| {
            failed = new.is_error;
            frame.around(new)
        });
        Answer::from(outcome).with("result", text).with("failed", failed)
    }

    fn changed_files(&self, call: &ToolCall) -> Vec<PathBuf> {
        if !self.hooks.listens(Kind::FileChanged, &self.session) {
            return Vec::new();
        }
        let at = Workplace::new(&self.session.cwd, &self.session.cwd);
        let mut paths = Vec::new();
        for action in Aru.analyse(call, at).map(|found| found.actions).unwrap_or_default() {
            match action {
                Action::Write { path, .. }
                | Action::Edit { path, .. }
                | Action::Delete { path } => {
                    paths.push(path);
                }
                Action::Move { from, to } => paths.extend([from, to]),
                _ => {}
            }
        }
        paths.dedup();
        paths
    }
}

/// The word by which every system knows why a request failed.
fn failure_kind(status: u16) -> Option<&'static str> {
    Some(match status {
        401 | 403 => "authentication_failed",
        402 => "billing_error",
        429 => "rate_limit",
        400..=499 => "invalid_request",
        500.. => "server_error",
        _ => return None,
    })
}

/// The outcome at an event where Aru has no dialog, so that a question is a block.
fn unasked(mut outcome: Outcome) -> Outcome {
    if outcome.decision == Decision::Ask {
        outcome.decision = Decision::Deny;
    }
    outcome
}

/// The name and arguments of a command. Aru passes on all but its own as ordinary prompts.
fn slash_command(prompt: &str) -> Option<(&str, &str)> {
    let line = prompt.strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c));
    (is_name && !name.is_empty()).then(|| (name, arguments.trim()))
}

#[cfg(test)]
mod tests;
