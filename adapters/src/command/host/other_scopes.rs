//! Lets the bridges of several scopes agree, under an agent that runs them at the same time.
//!
//! Such an agent takes one bridge's new input or result and drops the others', or shows them all.
//! So each answer must also hold the changes that the other bridges make.

use std::{
    collections::HashSet,
    io, thread,
    time::{Duration, Instant},
};

use hookspan_core::{
    Decision, Event, EventKind as Kind, Outcome, Payload, adapter::EventError, engine::Note,
};
use serde_json::{Value, json};

use super::incoming::Incoming;
use crate::{command::home::payload::uuid, state, syntax::text::digest};

/// A bridge that has not begun on an event by then was not given it.
const TO_BEGIN: Duration = Duration::from_secs(3);
/// As long as a hook may take by default.
const TO_FINISH: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The lists of the bridges that take part.
const ON_CALLS: &str = "bridges on calls";
const ON_RESULTS: &str = "bridges on results";
const MASK: &str = "[removed by a hook]";
const CONFLICT: &str = "hookspan blocked this call because hooks of two scopes changed it in different ways. Keep such hooks in one scope.";

impl Incoming<'_> {
    /// The note about `topic` that the session's bridges share.
    pub(crate) fn shared_note(&self, topic: &str) -> io::Result<Note> {
        state::shared(self.table, &self.session.id).note(topic)
    }

    /// Makes this bridge known to the others, at the start of a session.
    pub(crate) fn join_other_scopes(&self) -> Result<(), EventError> {
        let join = |list| {
            let joined =
                self.shared_note(list).and_then(|note| note.append(&(state::bridge_name() + "\n")));
            joined.map_err(EventError::cannot("keep the session's state"))
        };
        join(ON_CALLS)?;
        if self.hooks.listens(Kind::AfterTool, &self.session) { join(ON_RESULTS) } else { Ok(()) }
    }

    /// Dispatches `event`, and adds to its outcome the changes of the other bridges.
    pub(super) fn dispatch_with_other_scopes(&self, event: &Event) -> Outcome {
        let meeting = match &event.payload {
            Payload::Tool { call } if event.kind == Kind::BeforeTool => {
                // Where the agent gives a call no id, each bridge makes up its own.
                let has_id = self.message[self.table.names.call_id].is_string();
                let key =
                    || if has_id { call.id.clone() } else { uuid(&(&call.name, &call.input)) };
                Meeting::begin(self, ON_CALLS, key)
            }
            Payload::ToolResult { result, .. } => {
                Meeting::begin(self, ON_RESULTS, || digest(&result.text))
            }
            _ => None,
        };
        let mut outcome = self.hooks.dispatch(event);
        match (meeting, &event.payload) {
            (Some(meeting), Payload::Tool { call }) => {
                outcome.rewrites.input.take_if(|new| *new == call.input);
                meeting.agree_on_input(&mut outcome, self.table.quirks.adds_to_commands);
            }
            (Some(meeting), Payload::ToolResult { result, .. }) => {
                let new = outcome.rewrites.result.as_mut().map(|new| &mut new.text);
                meeting.agree_on_result(&result.text, new);
            }
            _ => {}
        }
        outcome
    }
}

/// The notes of all bridges about one event. A note is empty while its bridge's hooks run.
struct Meeting {
    own: Note,
    others: Vec<Note>,
}

impl Meeting {
    /// `None` if no other bridge is on `list`.
    fn begin(event: &Incoming<'_>, list: &str, key: impl FnOnce() -> String) -> Option<Self> {
        let listed = event.shared_note(list).ok()?.read()?;
        let own_name = state::bridge_name();
        let names: HashSet<_> = listed.lines().filter(|name| *name != own_name).collect();
        let key = (!names.is_empty()).then(key)?;
        let note = |name: &str| event.shared_note(&format!("{list} {key} {name}")).ok();
        let own = note(&own_name)?;
        own.write("").ok()?;
        Some(Self { own, others: names.into_iter().filter_map(note).collect() })
    }

    fn tell(&self, change: &Value) {
        self.own.write(&change.to_string()).ok();
    }

    /// What the other bridges have told.
    fn hear(&self) -> impl Iterator<Item = Value> {
        let start = Instant::now();
        self.others.iter().filter_map(move |note| {
            loop {
                let limit = match note.read() {
                    None => TO_BEGIN,
                    Some(text) if text.is_empty() => TO_FINISH,
                    Some(text) => return serde_json::from_str(&text).ok(),
                };
                if start.elapsed() > limit {
                    return None;
                }
                thread::sleep(POLL_INTERVAL);
            }
        })
    }

    /// A bridge that `may_add` code of its own to the call must start from the others' new input.
    fn agree_on_input(&self, outcome: &mut Outcome, may_add: bool) {
        self.tell(&json!(outcome.rewrites.input));
        if outcome.decision == Decision::Deny || outcome.rewrites.input.is_none() && !may_add {
            return;
        }
        for theirs in self.hear().filter(|input| !input.is_null()) {
            if *outcome.rewrites.input.get_or_insert_with(|| theirs.clone()) != theirs {
                outcome.decision = Decision::Deny;
                outcome.reason = Some(CONFLICT.into());
            }
        }
    }

    /// Masks in `new` the words that other bridges take out of `old`. Only digests of them are written down.
    fn agree_on_result(&self, old: &str, new: Option<&mut String>) {
        let Some(new) = new else { return self.tell(&json!([])) };
        let kept: HashSet<_> = new.split_whitespace().collect();
        let removed = old.split_whitespace().filter(|word| !kept.contains(word));
        self.tell(&removed.map(digest).collect());
        let lists = self.hear().filter_map(|list| serde_json::from_value::<Vec<String>>(list).ok());
        let theirs: HashSet<_> = lists.flatten().collect();
        let mask = |piece: &str| match piece.trim_end() {
            word if theirs.contains(&digest(word)) => piece.replacen(word, MASK, 1),
            _ => piece.to_owned(),
        };
        *new = new.split_inclusive(char::is_whitespace).map(mask).collect();
    }
}
