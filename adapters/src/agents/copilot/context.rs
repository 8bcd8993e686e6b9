//! Gets long context to the model after a call, where Copilot CLI would silently cut it off.

use crate::command::host::incoming::Incoming;

/// What Copilot keeps of the context of all hooks together, in UTF-16 units.
const ROOM: usize = 10_240;
/// The bridges of three scopes may have to share that room.
const SHARE: usize = ROOM / 3 - 2;
/// Leaves room for what is added later, such as the reason why a hook has ended the turn.
const FIRST_PART: usize = ROOM - 1_024;

/// Takes the context out of the answer if it might be cut. The caller adds it to the call's result,
/// which Copilot passes on whole.
pub(super) fn take_if_long(event: &mut Incoming<'_>) -> Option<String> {
    let text = event.draft.take_context().join("\n\n");
    if text.encode_utf16().count() > SHARE {
        return Some(format!("\n\nContext from hooks:\n{text}"));
    }
    event.draft.show(text);
    None
}

/// No hook can change the result of a call that has failed, so what does not fit waits for the next event.
pub(super) fn defer_overflow(event: &mut Incoming<'_>) {
    let mut text = event.draft.take_context().join("\n\n");
    if text.encode_utf16().count() > ROOM {
        let mut units = 0;
        let end = text.find(|character: char| {
            units += character.len_utf16();
            units > FIRST_PART
        });
        event.draft.show(text.split_off(end.unwrap_or(text.len())));
        event.keep_context();
        text.push_str("\n(The rest follows with the next call or prompt.)");
    }
    event.draft.show(text);
}
