//! Remembers across events that a hook has ended the turn, or has objected to its end.

use hookspan_core::{Decision, EventKind as Kind, adapter::EventError};

use super::incoming::Incoming;

impl Incoming<'_> {
    /// Answers the event with `answer`, for an agent whose turn no hook on a call can end.
    ///
    /// When a hook asks for that, the model is told, and the reason is kept in the note `topic`.
    /// While that note is there, calls are refused and no hook can keep the turn going.
    pub(crate) fn unless_halted(
        &mut self,
        topic: &str,
        answer: fn(&mut Self) -> Result<(), EventError>,
    ) -> Result<(), EventError> {
        let note = self.note(topic);
        match (self.row.kind, note.as_ref().ok().and_then(|note| note.read())) {
            (Kind::BeforeTool, Some(why)) => self.draft.block(why),
            (Kind::Stop | Kind::SubagentStop, Some(_)) => {}
            _ => answer(self)?,
        }
        let is_on_call = self.row.kind.concerns_tool();
        let Some(why) = self.draft.answer.halt.take_if(|_| is_on_call) else { return Ok(()) };
        let why = format!("{why}\nA hook has ended this turn. Make no further call.");
        note.and_then(|note| note.write(&why)).map_err(EventError::cannot("end the turn"))?;
        self.draft.show(why);
        Ok(())
    }

    /// Raises the end of a turn, for an agent that sends a hook's objection as the next prompt.
    pub(crate) fn stop_and_keep_objection(&mut self) -> Result<(), EventError> {
        let lost = EventError::cannot("keep track of the turn");
        let note = self.note("objection").map_err(lost)?;
        self.message["stop_hook_active"] = note.take().is_some().into();
        self.handle()?;
        if self.draft.answer.halt.is_some() {
            self.draft.answer.decision = Decision::None;
            self.draft.answer.reason = None;
        }
        let objection = self.draft.answer.reason.as_ref();
        objection.map_or(Ok(()), |objection| note.write(objection).map_err(lost))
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
