//! Gives calls an id, for an agent whose events have none.

use std::{io, process, time::SystemTime};

use hookspan_core::{Decision, EventKind as Kind, ToolCall, adapter::EventError, engine::Note};

use super::incoming::Incoming;
use crate::command::home::payload::uuid;

impl Incoming<'_> {
    /// Decides on a call that has no id. It gets one, which [`Incoming::ended_call`] finds again.
    /// A command runs the shell's `code` first.
    pub(crate) fn before_tool_without_id(
        &mut self,
        is_shell: bool,
        code: &str,
    ) -> Result<ToolCall, EventError> {
        let mut call = self.call()?.with_id(new_id());
        self.before_tool_sourcing(call.clone(), is_shell, |variables, _| variables + code);
        call.input = self.draft.answer.input.clone().unwrap_or(call.input);
        let is_awaited = [Kind::AfterTool, Kind::ToolFailed]
            .iter()
            .any(|&kind| self.hooks.listens(kind, &self.session));
        if is_awaited && self.draft.answer.decision < Decision::Defer {
            // Without the note, the hooks after the call are told less.
            self.call_note(&call).and_then(|note| note.write(&call.id)).ok();
        }
        Ok(call)
    }

    /// The call that has ended, with the id that it had before.
    pub(crate) fn ended_call(&mut self) -> Result<ToolCall, EventError> {
        let mut call = self.call()?;
        call.id = self.call_note(&call).ok().and_then(|note| note.take()).unwrap_or_else(new_id);
        self.hide_sourcing(&mut call);
        Ok(call)
    }

    fn call_note(&self, call: &ToolCall) -> io::Result<Note> {
        self.note(&format!("call {} {}", call.name, uuid(&call.input)))
    }
}

pub(crate) fn new_id() -> String {
    format!("call_{}", uuid(&(process::id(), SystemTime::now())))
}
