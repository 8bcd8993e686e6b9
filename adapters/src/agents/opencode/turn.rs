//! opencode's events about a session and its turns. It reports no start of a session, so a prompt stands in.

use hookspan_core::{ActionKind, EventKind as Kind, Message, Payload, Role, adapter::Services};

use super::{places, state::Answering};

/// Of one reply, as far as its end is reported.
const MOST_CALLS: usize = 64;

impl Answering<'_> {
    pub(super) fn prompt(&mut self, mut text: String, is_first: bool) {
        if let Some(subagent) = self.session.subagent.clone() {
            if !self.is_delegated(&text) {
                self.command_for_subagent(&text);
                if self.answer.block.is_some() {
                    return;
                }
                text = self.answer.text.clone().unwrap_or(text);
            }
            self.progress(|own| (own.task, own.is_continued) = (text.clone(), false));
            // opencode reads each `@path` in the task without a call. The subagent can make that call.
            self.answer.drops_files =
                self.hooks.watches(&[ActionKind::Read, ActionKind::Glob], &self.session);
            let last_message = String::new();
            self.raise(
                Kind::SubagentStart,
                Payload::Subagent { subagent, task: text, continued: false, last_message },
            );
            return self.show_context();
        }
        self.open_session(is_first);
        let (mut sent, mut system) = (text.clone(), String::new());
        for kind in [Kind::SystemPrompt, Kind::PromptSubmit] {
            let payload = match kind {
                Kind::SystemPrompt => Payload::SystemPrompt { text: String::new() },
                _ => Payload::Prompt { text: text.clone(), system_prompt: None },
            };
            let mut outcome = self.raise(kind, payload);
            if self.is_refused(&mut outcome) {
                return;
            }
            system.extend(
                outcome.rewrites.system_prompt.map(|added| format!("\n\n{}", added.trim())),
            );
            sent = outcome.rewrites.prompt.unwrap_or(sent);
        }
        let system = Some(system.trim().to_owned()).filter(|added| !added.is_empty());
        self.progress(|own| (own.is_in_turn, own.is_continued, own.system) = (true, false, system));
        self.answer.text = (sent != text).then(|| sent.clone());
        // A file whose mention a hook has taken out is not attached either.
        let mut mentions = text.split_whitespace().filter(|word| word.starts_with('@'));
        self.answer.drops_files = mentions.any(|mention| !sent.contains(mention));
        self.show_context();
        self.raise(Kind::MessageEnd, Payload::Message { message: Message::new(Role::User, sent) });
    }

    /// Whether a call that is under way has given a subagent this task.
    fn is_delegated(&self, task: &str) -> bool {
        let state = self.process.state();
        let mut calls = state.agents.values().flat_map(|own| &own.running);
        calls
            .any(|one| one.call.input["prompt"].as_str().is_some_and(|it| task.contains(it.trim())))
    }

    /// Version 2 gives a command that is marked `subtask` straight to a subagent. It is still the user's prompt.
    fn command_for_subagent(&mut self, text: &str) {
        let subagent = self.session.subagent.take();
        self.open_session(self.process.recent(&self.session, 1).is_empty());
        let payload = Payload::Prompt { text: text.into(), system_prompt: None };
        let mut outcome = self.raise(Kind::PromptSubmit, payload);
        if !self.is_refused(&mut outcome) {
            self.answer.text = outcome.rewrites.prompt;
        }
        self.session.subagent = subagent;
    }

    /// A prompt in another session ends those that are idle, as leaving one does in other agents.
    fn open_session(&mut self, is_first: bool) {
        let mut state = self.process.state();
        if state.open.iter().any(|open| open.id == self.session.id) {
            return;
        }
        let (is_new_process, mut open) = (state.open.is_empty(), std::mem::take(&mut state.open));
        let is_idle = |id: &String| state.agents.get(id).is_none_or(|own| !own.is_in_turn);
        let left: Vec<_> = open.extract_if(.., |one| is_idle(&one.id)).collect();
        open.push(self.session.clone());
        state.open = open;
        drop(state);
        let source = match (is_first, left.is_empty()) {
            (false, _) => "resume",
            (true, true) => "startup",
            (true, false) => "clear",
        };
        self.close_sessions(left, "clear");
        if is_new_process {
            self.raise(Kind::ConfigLoaded, Payload::None);
        }
        self.session_start(source);
    }

    fn session_start(&mut self, source: &str) {
        let outcome =
            self.raise(Kind::SessionStart, Payload::SessionStart { source: source.into() });
        self.progress(|own| own.env.extend(outcome.rewrites.env));
    }

    fn close_sessions(&mut self, sessions: Vec<hookspan_core::Session>, reason: &str) {
        for session in sessions {
            let current = std::mem::replace(&mut self.session, session);
            self.progress(|own| own.is_over = true);
            self.raise(Kind::SessionEnd, Payload::SessionEnd { reason: reason.into() });
            self.process.state().agents.remove(&self.session.id);
            self.session = current;
        }
    }

    pub(super) fn end(&mut self) {
        let open = std::mem::take(&mut self.process.state().open);
        self.close_sessions(open, "other");
    }

    /// Reports the last reply with its results, and that another request begins.
    pub(super) fn request(&mut self) {
        // A call that the user has refused never ends.
        let (mut calls, waiting) = self.progress(|own| {
            own.running.clear();
            (std::mem::take(&mut own.batch), std::mem::take(&mut own.context))
        });
        // Calls run side by side, and are reported in the order of the reply.
        if calls.len() > 1 {
            let messages = self.process.recent(&self.session, MOST_CALLS);
            let made = || messages.iter().flat_map(|message| &message.calls);
            calls.sort_by_key(|(call, _)| made().position(|one| one.id == call.id));
        }
        if !calls.is_empty() {
            self.raise(Kind::ToolBatch, Payload::ToolBatch { calls });
        }
        if self.listens(&[Kind::MessageEnd, Kind::RequestEnd]) {
            let mut messages = self.process.recent(&self.session, MOST_CALLS);
            let results = messages.iter().rev().take_while(|one| one.role == Role::Tool).count();
            let results = messages.split_off(messages.len() - results);
            if let Some(reply) = messages.pop().filter(|_| !results.is_empty()) {
                self.reply_ended(reply, results);
            }
        }
        self.raise(Kind::RequestStart, Payload::None);
        self.answer.system = self.progress(|own| own.system.clone());
        self.answer.gates_stop = self.listens(&[Kind::Stop]);
        self.answer.wants_history = self.listens(&[Kind::History]);
        self.show_context();
        self.progress(|own| own.context.splice(..0, waiting).count());
    }

    pub(super) fn history(&mut self, messages: Vec<Message>) {
        let mut outcome =
            self.raise(Kind::History, Payload::History { messages: messages.clone() });
        self.is_refused(&mut outcome);
        if let Some(changed) = &mut outcome.rewrites.history {
            places::restore(changed, &messages);
        }
        self.answer.history = outcome.rewrites.history;
    }

    fn reply_ended(&mut self, reply: Message, results: Vec<Message>) {
        for message in [reply.clone()].into_iter().chain(results) {
            self.raise(Kind::MessageEnd, Payload::Message { message });
        }
        self.raise(Kind::RequestEnd, Payload::Message { message: reply });
    }

    pub(super) fn stop(&mut self) {
        let mut reply = Message::new(Role::Assistant, "");
        if self.listens(&[Kind::Stop, Kind::SubagentStop, Kind::MessageEnd, Kind::RequestEnd]) {
            let last = self.process.recent(&self.session, 1).pop();
            reply = last.filter(|last| last.role == Role::Assistant).unwrap_or(reply);
        }
        if self.session.subagent.is_none() && self.listens(&[Kind::SessionEnd]) {
            let history = self.process.history(&self.session, 0);
            self.progress(|own| own.history = history);
        }
        let last_message = reply.text.clone();
        self.session.usage = reply.usage.or(self.session.usage);
        self.reply_ended(reply, Vec::new());
        let (continued, task) = self.progress(|own| (own.is_continued, own.task.clone()));
        let outcome = match self.session.subagent.clone() {
            Some(subagent) => self.raise(
                Kind::SubagentStop,
                Payload::Subagent { subagent, task, continued, last_message },
            ),
            None => self.raise(Kind::Stop, Payload::Stop { continued, last_message }),
        };
        // The turn is over, so a halt has only its reason left to tell.
        let halt = self.answer.halt.take();
        let goes_on = outcome.keep_going.is_some() && halt.is_none();
        self.answer.notices.extend(halt.filter(|why| !why.is_empty()));
        self.progress(|own| {
            (own.is_in_turn, own.is_continued) = (goes_on, goes_on);
            own.context.extend(outcome.keep_going.map(|going| going.message));
        });
        if goes_on {
            self.show_context();
            self.answer.resume =
                Some(self.answer.context.take().unwrap_or_else(|| "Go on.".into()));
        }
    }

    pub(super) fn failed(&mut self, error: Option<String>) {
        self.progress(|own| own.is_in_turn = false);
        if self.session.subagent.is_some() {
            return;
        }
        match error {
            Some(error) => drop(self.raise(Kind::StopFailed, Payload::Failure { error })),
            None => {
                self.hooks.cancel();
                self.raise(Kind::Interrupt, Payload::None);
            }
        }
    }

    /// opencode compacts by itself only within a turn.
    fn compaction(&self, text: String) -> Payload {
        let is_own = self.session.subagent.is_some() || self.progress(|own| own.is_in_turn);
        Payload::Compaction { trigger: if is_own { "auto" } else { "manual" }.into(), text }
    }

    pub(super) fn compacting(&mut self) {
        let waiting = self.progress(|own| std::mem::take(&mut own.context));
        let mut outcome = self.raise(Kind::BeforeCompaction, self.compaction(String::new()));
        self.is_refused(&mut outcome);
        self.show_context();
        self.progress(|own| own.context = waiting);
    }

    pub(super) fn compacted(&mut self, summary: String) {
        if self.session.subagent.is_none() {
            self.session_start("compact");
        }
        self.raise(Kind::AfterCompaction, self.compaction(summary));
    }
}
