//! Answers opencode's events about a session and its turns. A session's first prompt counts as its start.

use hookspan_core::{ActionKind, EventKind as Kind, Message, Role, Session};

use super::{
    incoming::{ABILITIES, Incoming},
    places,
};
use crate::turn::{self, End, Prompt, Stop, Trigger};

/// How many messages are read to find the last reply with its results.
const MOST_CALLS: usize = 64;

impl Incoming<'_> {
    pub(super) fn prompt(&mut self, text: String, is_first: bool) {
        if self.session.subagent.is_some() {
            return self.task(text);
        }
        self.open_session(is_first);
        let prompt = Prompt { text: &text, system_prompt: None };
        let verdict = self.step(|turn| turn.prompt(&prompt, ABILITIES));
        let Some(changes) = self.unless_blocked(verdict) else { return };
        self.progress(|own| {
            own.is_in_turn = true;
            own.is_continued = false;
            own.system = changes.system_prompt;
        });
        let sent = Message::new(Role::User, changes.text.as_ref().unwrap_or(&text));
        self.answer.text = changes.text;
        // A file whose mention a hook has taken out is not attached either.
        let mut mentions = text.split_whitespace().filter(|word| word.starts_with('@'));
        self.answer.drops_files = mentions.any(|mention| !sent.text.contains(mention));
        self.show_context();
        self.step(|turn| turn.message_ended(sent));
    }

    /// The first prompt of a subagent.
    fn task(&mut self, text: String) {
        // Version 2 gives a command that is marked `subtask` straight to a subagent. It is still the user's prompt.
        if !self.is_delegated(&text) {
            let subagent = self.session.subagent.take();
            self.open_session(self.last_messages(1).is_empty());
            let prompt = Prompt { text: &text, system_prompt: None };
            let verdict = self.step(|turn| turn.user_prompt(&prompt, ABILITIES));
            self.session.subagent = subagent;
            let Some(changes) = self.unless_blocked(verdict) else { return };
            self.answer.text = changes.text;
        }
        let task = self.answer.text.clone().unwrap_or(text);
        self.progress(|own| {
            own.task.clone_from(&task);
            own.is_continued = false;
        });
        // opencode reads each `@path` in the task without a call. The subagent can make that call.
        self.answer.drops_files =
            self.hooks.watches(&[ActionKind::Read, ActionKind::Glob], &self.session);
        self.step(|turn| turn.subagent_started(task));
        self.show_context();
    }

    /// Whether a call that is under way has given a subagent this task.
    fn is_delegated(&self, task: &str) -> bool {
        let state = self.process.state();
        let mut calls = state.agents.values().flat_map(|own| &own.running);
        calls
            .any(|one| one.call.input["prompt"].as_str().is_some_and(|it| task.contains(it.trim())))
    }

    /// A prompt in another session ends those that are idle, as leaving one does in other agents.
    fn open_session(&mut self, is_first: bool) {
        let mut state = self.process.state();
        if state.open.iter().any(|open| open.id == self.session.id) {
            return;
        }
        let is_new_process = state.open.is_empty();
        let mut open = std::mem::take(&mut state.open);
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
        self.close_sessions(left, End::Replaced);
        if is_new_process {
            self.step(|turn| turn.agent_started());
        }
        self.step(|turn| turn.session_started(source));
    }

    fn close_sessions(&mut self, sessions: Vec<Session>, end: End) {
        for session in sessions {
            let current = std::mem::replace(&mut self.session, session);
            self.progress(|own| own.is_over = true);
            self.step(|turn| turn.session_ended(end));
            self.process.state().agents.remove(&self.session.id);
            self.session = current;
        }
    }

    pub(super) fn end(&mut self) {
        let open = std::mem::take(&mut self.process.state().open);
        self.close_sessions(open, End::Closed);
    }

    /// Reports the last reply with its results, and that another request begins.
    pub(super) fn request(&mut self) {
        // A call that the user has refused never ends.
        self.progress(|own| own.running.clear());
        let mut calls = self.progress(|own| std::mem::take(&mut own.batch));
        let waiting = self.progress(|own| std::mem::take(&mut own.context));
        let reports_reply = self.listens(&[Kind::MessageEnd, Kind::RequestEnd]);
        let mut messages = Vec::new();
        if calls.len() > 1 || reports_reply {
            messages = self.last_messages(MOST_CALLS);
        }
        // Calls run side by side, and are reported in the order of the reply.
        let made = || messages.iter().flat_map(|message| &message.calls);
        calls.sort_by_key(|(call, _)| made().position(|one| one.id == call.id));
        self.step(|turn| {
            if !calls.is_empty() {
                turn.batch_ended(calls);
            }
            if let Some((reply, results)) = turn::last_reply(messages) {
                turn.reply_ended(reply, results);
            }
            turn.request_started();
        });
        self.answer.system = self.progress(|own| own.system.clone());
        self.answer.gates_stop = self.listens(&[Kind::Stop]);
        self.answer.wants_history = self.listens(&[Kind::History]);
        self.show_context();
        self.progress(|own| own.context.splice(..0, waiting).count());
    }

    pub(super) fn history(&mut self, messages: Vec<Message>) {
        self.answer.history = self.step(|turn| turn.history(messages.clone()));
        if let Some(changed) = &mut self.answer.history {
            places::restore(changed, &messages);
        }
    }

    pub(super) fn stop(&mut self) {
        let mut reply = Message::new(Role::Assistant, "");
        if self.listens(&[Kind::Stop, Kind::SubagentStop, Kind::MessageEnd, Kind::RequestEnd]) {
            let last = self.last_messages(1).pop();
            reply = last.filter(|last| last.role == Role::Assistant).unwrap_or(reply);
        }
        if self.session.subagent.is_none() && self.listens(&[Kind::SessionEnd]) {
            let history = self.last_messages(usize::MAX);
            self.progress(|own| own.history = history);
        }
        self.session.usage = reply.usage.or(self.session.usage);
        let last_message = reply.text.clone();
        let stop = self.progress(|own| Stop {
            last_message,
            continued: own.is_continued,
            task: own.task.clone(),
        });
        let objection = self.step(|turn| {
            turn.reply_ended(reply, Vec::new());
            turn.stop(stop)
        });
        // The turn is over, so a halt has only its reason left to tell.
        self.answer.notices.extend(self.answer.halt.take().filter(|why| !why.is_empty()));
        self.progress(|own| {
            own.is_in_turn = objection.is_some();
            own.is_continued = objection.is_some();
        });
        if let Some(objection) = objection {
            self.progress(|own| own.context.push(objection));
            self.show_context();
            self.answer.resume = self.answer.context.take();
        }
    }

    pub(super) fn failed(&mut self, error: Option<String>) {
        self.progress(|own| own.is_in_turn = false);
        match error {
            _ if self.session.subagent.is_some() => {}
            Some(error) => self.step(|turn| turn.failed(&error, None)),
            None => self.step(|turn| turn.interrupted()),
        }
    }

    /// opencode compacts by itself only within a turn.
    fn trigger(&self) -> Trigger {
        let is_in_turn = self.session.subagent.is_some() || self.progress(|own| own.is_in_turn);
        if is_in_turn { Trigger::Agent } else { Trigger::User }
    }

    pub(super) fn compacting(&mut self) {
        let trigger = self.trigger();
        let (verdict, context) =
            self.step(|turn| (turn.before_compaction(trigger, String::new()), turn.take_context()));
        self.unless_blocked(verdict);
        self.answer.context = (!context.is_empty()).then(|| context.join("\n\n"));
    }

    pub(super) fn compacted(&mut self, summary: String) {
        let trigger = self.trigger();
        self.step(|turn| turn.after_compaction(trigger, summary));
    }
}
