//! Restores the index of messages that a hook has copied, so that the shim can match them to the originals.
//!
//! The shim changes messages where they stand, and would send such a copy as the user's text.

use hookspan_core::Message;

/// The id of the call that a message answers, or of the first that it makes.
fn call_of(message: &Message) -> Option<&str> {
    message.call_id.as_deref().or(message.calls.first().map(|call| &*call.id))
}

/// Gives each message of `changed` that has no `index` that of the original which it stands for.
pub(super) fn restore(changed: &mut [Message], originals: &[Message]) {
    let is_same_call = |new: &Message, old: &Message| {
        let ids = old.call_id.iter().chain(old.calls.iter().map(|call| &call.id));
        ids.map(String::as_str).any(|id| Some(id) == call_of(new))
    };
    let is_same_text =
        |new: &Message, old: &Message| call_of(new).is_none() && new.text == old.text;
    let is_plain = |new: &Message, _: &Message| call_of(new).is_none();
    // The surer matches come first, and bound the others.
    for fits in [is_same_call, is_same_text, is_plain] {
        let mut start = 0;
        for place in 0..changed.len() {
            if changed[place].index.is_none() {
                let new = &changed[place];
                let next = changed[place..].iter().find_map(|later| later.index);
                let mut between = originals.iter().take(next.unwrap_or(usize::MAX)).skip(start);
                let found = between.find(|old| old.role == new.role && fits(new, old));
                changed[place].index = found.and_then(|old| old.index);
            }
            start = changed[place].index.map_or(start, |index| index + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use hookspan_core::{Role, ToolCall};

    use super::*;

    #[test]
    fn copies_find_their_places_and_a_new_message_gets_none() {
        let call = Message::calling(ToolCall::default().with_id("1"));
        let result = Message::result_of("1", "KEY", false);
        let user = |text| Message::new(Role::User, text);
        let mut changed = [user("***"), call.clone(), result.clone(), user("new"), user("last")];
        let mut originals =
            [user("KEY"), call, result, Message::new(Role::Assistant, "gone"), user("last")];
        for (index, message) in originals.iter_mut().enumerate() {
            message.index = Some(index);
        }
        restore(&mut changed, &originals);
        assert_eq!(changed.map(|one| one.index), [Some(0), Some(1), Some(2), None, Some(4)]);
    }
}
