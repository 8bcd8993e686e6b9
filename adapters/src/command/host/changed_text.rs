//! Handles a prompt or a result that hooks have changed, under an agent that cannot replace it.

use super::incoming::Incoming;
use crate::{syntax::text::digest, turn::only_adds};

impl Incoming<'_> {
    /// Shows the model a change that the agent cannot make.
    pub(crate) fn show_rewritten(&mut self, what: &str, old: &str, new: Option<String>) {
        let Some(new) = new else { return };
        self.draft.show(match new.strip_prefix(old) {
            Some(added) => added.trim().into(),
            None => format!("A hook changed the {what} to this:\n{new}"),
        });
    }

    /// Takes the hooks' new text for a prompt, and says whether the prompt is blocked. Added text is
    /// passed on. If text was taken out, the person is shown what to send, which starts with `command`.
    pub(super) fn change_prompt(&mut self, command: &str, old: &str, new: String) -> bool {
        let suggestion = |text: &str| self.note(&format!("suggested {}", digest(text.trim())));
        // A hook may change its own output again, and the person could then never send anything.
        let was_suggested = suggestion(old).is_ok_and(|note| note.read().is_some());
        if was_suggested || only_adds(old, &new) {
            match self.row.keys.prompt {
                Some(_) => self.draft.answer.prompt = Some(new),
                None => self.show_rewritten("prompt", old, Some(new)),
            }
            return false;
        }
        // Without the note, such a hook blocks the suggestion too.
        suggestion(&new).and_then(|note| note.write("")).ok();
        // A prompt that also ends the turn would stay in the conversation.
        self.draft.answer.halt = None;
        self.draft.block(format!(
            "A hook changed this prompt, and {} would send the original. Nothing was sent. Send this instead:\n\n{command}{new}",
            self.table.system.title()
        ));
        true
    }
}
