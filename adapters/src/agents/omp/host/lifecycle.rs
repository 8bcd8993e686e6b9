//! A session under omp: its start and end, its compactions, and the files that change meanwhile.

use std::path::{Path, PathBuf};

use hookspan_core::{EventKind, Payload};
use serde_json::{Value, json};

use super::{Incoming, wire::Assignment};
use crate::{
    agents::omp::messages::{list, text},
    turn::{Blocked, End, Trigger},
};

/// omp's settings files, with the word for each.
const SETTINGS: [(&str, &str); 2] =
    [(".omp/config.yml", "project_settings"), ("~/.omp/agent/config.yml", "user_settings")];

/// The compaction that one session has under way.
#[derive(Default)]
pub(super) struct Compaction {
    pub(super) automatic: bool,
    /// What hooks want the summary to take into account.
    instructions: Vec<String>,
}

impl Incoming<'_> {
    pub(super) fn start(&mut self) {
        self.answer.tools = self.hooks.tools(&self.session);
        if self.session.subagent.is_some() {
            return;
        }
        if self.listens(EventKind::FileChanged) {
            self.answer.watch.push(self.session.cwd.clone());
        }
        if self.listens(EventKind::ConfigChanged) {
            let files = SETTINGS.map(|(file, _)| self.at().absolute(file));
            self.answer
                .watch
                .extend(files.iter().filter_map(|file| file.parent()).map(PathBuf::from));
        }
        self.step(|turn| turn.agent_started());
        self.begin(if self.agent.has_messages { "resume" } else { "startup" });
    }

    fn begin(&mut self, source: &str) {
        self.process.state().main = Some(self.session.clone());
        self.step(|turn| turn.session_started(source));
    }

    pub(super) fn switch(&mut self, reason: &str) {
        let previous = self.process.state().main.take();
        if let Some(previous) = previous {
            let next = std::mem::replace(&mut self.session, previous);
            self.end(End::Replaced);
            self.session = next;
        }
        self.begin(if reason == "new" { "clear" } else { reason });
    }

    fn end(&mut self, end: End) {
        self.step(|turn| turn.session_ended(end));
        // The next session must not get what was meant for this one.
        self.answer.context.clear();
    }

    pub(super) fn shutdown(&mut self) {
        if self.session.subagent.is_some() {
            self.subagent_ends();
        } else if !self.agent.judging {
            self.end(End::Exit);
        }
        self.process.state().agents.remove(&self.agent.id);
    }

    pub(super) fn notice_new_directory(&mut self) {
        let before = self.process.state().main.replace(self.session.clone());
        if let Some(old) = before.map(|session| session.cwd).filter(|old| *old != self.session.cwd)
        {
            let payload = Payload::CwdChanged { old, new: self.session.cwd.clone() };
            self.step(|turn| turn.report(EventKind::CwdChanged, payload));
        }
    }

    pub(super) fn file_changed(&mut self, path: &Path) {
        let settings = SETTINGS.iter().find(|(file, _)| self.at().absolute(file) == path);
        let (kind, cause) = match settings {
            Some((_, source)) => (EventKind::ConfigChanged, *source),
            None if path.parent() != Some(&self.session.cwd) || path.is_dir() => return,
            None => (EventKind::FileChanged, if path.exists() { "change" } else { "unlink" }),
        };
        self.step(|turn| {
            turn.report(kind, Payload::File { path: path.into(), cause: cause.into() })
        });
    }

    fn trigger(&self) -> Trigger {
        if self.progress(|own| own.compaction.automatic) { Trigger::Agent } else { Trigger::User }
    }

    pub(super) fn before_compaction(&mut self, event: &Value) {
        // The summariser reads the stored conversation, which lacks what hooks said after batches of calls.
        if !self.progress(|own| own.overlays.is_empty()) {
            if !self.has_whole_event() {
                return;
            }
            let set = ["messagesToSummarize", "turnPrefixMessages"].map(|key| {
                let stored = list(&event["preparation"][key]);
                (key.into(), self.progress(|own| own.overlays.lay_over(stored)).into())
            });
            let set = set.into_iter().collect();
            self.answer.assign = Some(Assignment { target: "preparation", set, unset: Vec::new() });
        }
        let trigger = self.trigger();
        let instructions = text(&event["customInstructions"]).into();
        if let Err(Blocked(reason)) =
            self.step(|turn| turn.before_compaction(trigger, instructions))
        {
            self.answer.notices.push(reason);
            self.answer.result = Some(json!({"cancel": true}));
        }
        let for_summary = std::mem::take(&mut self.answer.context);
        self.progress(|own| own.compaction.instructions = for_summary);
    }

    pub(super) fn compacting(&mut self) {
        let instructions = self.progress(|own| own.compaction.instructions.clone());
        if !instructions.is_empty() {
            self.answer.result = Some(json!({"context": instructions}));
        }
    }

    pub(super) fn after_compaction(&mut self, event: &Value) {
        let trigger = self.trigger();
        let summary = text(&event["compactionEntry"]["summary"]).into();
        self.step(|turn| turn.after_compaction(trigger, summary));
    }
}
