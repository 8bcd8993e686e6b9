//! Gathers the verdicts and extras of one event into the one answer that the agent reads.

use hookspan_core::Decision;
use serde_json::Value;

use crate::{
    command::{answer::HookAnswer, table::Row},
    turn::{Extras, Verdict},
};

/// An answer under construction.
pub(crate) struct Draft {
    row: &'static Row,
    pub answer: HookAnswer,
    /// Whether the call must not run as it was. A new input that only gives a command its variables does not count.
    pub is_call_changed: bool,
    context: Vec<String>,
    notices: Vec<String>,
}

impl Draft {
    pub(crate) fn new(row: &'static Row) -> Self {
        Self {
            row,
            answer: HookAnswer::default(),
            is_call_changed: false,
            context: Vec::new(),
            notices: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, mut extras: Extras) {
        self.context.append(&mut extras.context);
        extras.notices.into_iter().for_each(|notice| self.notify(notice));
        self.answer.halt = extras.halt.or(self.answer.halt.take());
    }

    /// Shows text to the model.
    pub(crate) fn show(&mut self, text: String) {
        self.context.push(text);
    }

    /// Tells the user, once: one of the agent's events is several of the core's.
    pub(crate) fn notify(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Refuses what the event is about, or objects to stopping.
    pub(crate) fn block(&mut self, reason: String) {
        if self.row.keys.decision.is_some() {
            self.answer.decision = Decision::Deny;
            self.answer.reason = Some(reason);
        } else {
            self.answer.halt = Some(reason);
        }
    }

    pub(crate) fn decide(&mut self, verdict: Verdict) {
        let (decision, reason) = match verdict {
            Verdict::Block(reason) => return self.block(reason),
            Verdict::Pass => return,
            Verdict::Allow => (Decision::Allow, None),
            Verdict::Ask(reason) => (Decision::Ask, Some(reason)),
            Verdict::Defer(reason) => (Decision::Defer, Some(reason)),
        };
        if self.row.keys.word(decision).is_some() {
            self.answer.decision = decision;
            self.answer.reason = reason;
        }
    }

    /// Hands over the context so far, for an event that takes it in another field.
    pub(crate) fn take_context(&mut self) -> Vec<String> {
        std::mem::take(&mut self.context)
    }

    /// The JSON to print, or null if there is nothing to say.
    pub(crate) fn finish(mut self) -> Value {
        self.context.retain(|text| !text.trim().is_empty());
        if self.row.keys.context.is_none() {
            self.notices.append(&mut self.context);
        }
        let joined = |texts: Vec<String>, gap| (!texts.is_empty()).then(|| texts.join(gap));
        self.answer.context = joined(self.context, "\n\n");
        self.answer.notice = joined(self.notices, "\n");
        self.row.keys.write(self.row.name, self.answer)
    }
}
