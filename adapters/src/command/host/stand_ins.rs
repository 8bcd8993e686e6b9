//! What stands in for the parts that an agent's hooks lack, such as variables for a command or an id
//! for a call. Each leaves a [`Note`] for a later event.

use std::{io, path::Path, process, time::SystemTime};

use hookspan_core::{Decision, EventKind as Kind, Outcome, ToolCall, engine::Note};

use super::{exports, incoming::Incoming, notes};
use crate::{command::home::payload::uuid, state, syntax::shell::quoted};

/// Ends the line that gives a command its variables, and marks that line as ours. It is an
/// argument, since Codex applies none of its rules for commands to a script that has a comment.
/// The command does not run if the file cannot be read.
pub(crate) const SOURCED: &str = " hookspan || exit 1\n";

impl Incoming<'_> {
    /// The note about `topic` in this session.
    pub(crate) fn note(&self, topic: &str) -> io::Result<Note> {
        state::of_session(self.table, &self.session.id).note(topic)
    }

    /// Raises the session's start, and keeps the variables that hooks set for every later command.
    pub(crate) fn session_start_sourcing(&mut self) {
        let script = exports::script(&self.session_start());
        if !script.is_empty()
            && let Err(error) = self.note("variables").and_then(|note| note.write(&script))
        {
            self.draft.notify(format!("hookspan cannot set variables for the shell: {error}"));
        }
    }

    /// Decides on a call. A command reads its variables from a private file, so that no value
    /// reaches the conversation. `complete` gets that file's code and the command, and gives the
    /// code to run; with none, the command stays as it is.
    pub(crate) fn before_tool_sourcing(
        &mut self,
        call: ToolCall,
        is_shell: bool,
        complete: impl FnOnce(String, &str) -> String,
    ) {
        let state = state::of_session(self.table, &self.session.id);
        let fixed = self.note("variables").ok().and_then(|note| note.read());
        self.before_tool(call, is_shell, |variables, input| {
            let command = input["command"].as_str().unwrap_or_default();
            let script = complete(fixed.unwrap_or_default() + &exports::script(variables), command);
            if script.is_empty() {
                return Ok(None);
            }
            let note = state.note(&script)?;
            let mut input = input.clone();
            note.write(&script)?;
            input["command"] =
                format!(". {}{SOURCED}{command}", quoted(&note.path().to_string_lossy())).into();
            Ok(Some(input))
        });
    }

    /// Takes that line out of a call that has passed the gate, so that hooks see the model's command.
    pub(crate) fn hide_sourcing(&self, call: &mut ToolCall) {
        if let Some((line, rest)) =
            call.input["command"].as_str().and_then(|text| text.split_once(SOURCED))
            && self.row.kind != Kind::BeforeTool
            && let Some([_, file]) = shlex::split(line).as_deref()
            && self
                .note("variables")
                .is_ok_and(|own| own.path().parent() == Path::new(file).parent())
            && line == format!(". {}", quoted(file))
        {
            call.input["command"] = rest.to_owned().into();
        }
    }

    /// Keeps the context so far for the next event that can show it to the model.
    pub(crate) fn keep_context(&mut self) {
        let mut late = Outcome::default();
        late.context = self.draft.take_context();
        if let Err(error) = notes::keep_late(self.table, &self.session, late) {
            self.draft.notify(format!("hookspan cannot keep what a hook has said: {error}"));
        }
    }

    /// Where no hook can end the turn, tells the model and leaves `note`, with which its further
    /// calls are to be refused.
    pub(crate) fn keep_halt(&mut self, note: io::Result<Note>) -> Result<(), String> {
        let Some(why) = self.draft.answer.halt.take() else { return Ok(()) };
        let why = format!("{why}\nA hook has ended this turn. Make no further call.");
        note.and_then(|note| note.write(&why))
            .map_err(|error| format!("it cannot end the turn: {error}"))?;
        self.draft.show(why);
        Ok(())
    }

    /// Decides on a call that has no id. It gets one, which [`Incoming::ended_call`] finds again.
    /// A command runs the shell's `code` first.
    pub(crate) fn before_unnumbered(
        &mut self,
        is_shell: bool,
        code: &str,
    ) -> Result<ToolCall, String> {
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
    pub(crate) fn ended_call(&mut self) -> Result<ToolCall, String> {
        let mut call = self.call()?;
        call.id = self.call_note(&call).ok().and_then(|note| note.take()).unwrap_or_else(new_id);
        self.hide_sourcing(&mut call);
        Ok(call)
    }

    fn call_note(&self, call: &ToolCall) -> io::Result<Note> {
        self.note(&format!("call {} {}", call.name, uuid(&call.input)))
    }

    /// Raises the end of a turn, for an agent that passes a hook's objection off as the next prompt.
    pub(crate) fn stop_remembering(&mut self) -> Result<(), String> {
        let lost = |error| format!("it cannot keep track of the turn: {error}");
        let note = self.note("objection").map_err(lost)?;
        self.message["stop_hook_active"] = note.take().is_some().into();
        self.handle()?;
        if self.draft.answer.halt.is_some() {
            (self.draft.answer.decision, self.draft.answer.reason) = (Decision::None, None);
        }
        self.draft
            .answer
            .reason
            .as_ref()
            .map_or(Ok(()), |objection| note.write(objection).map_err(lost))
    }

    /// Whether this prompt is that objection, and not the user's.
    pub(crate) fn is_objection(&self) -> bool {
        let Ok(note) = self.note("objection") else { return false };
        let is_it = note.read().is_some_and(|said| said.trim() == self.text("prompt").trim());
        if !is_it {
            note.take();
        }
        is_it
    }
}

pub(crate) fn new_id() -> String {
    format!("call_{}", uuid(&(process::id(), SystemTime::now())))
}
