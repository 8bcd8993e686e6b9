//! What a host can do, as a table from which grades and the compatibility page derive.

use std::time::Duration;

use super::Fact;
use crate::{ActionKind, Effect, EventKind, HandlerKind, Loss, Places};

/// All that a host can do.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// The events that it raises. A hook on any other is inert.
    pub events: &'static [Capability],
    /// Limits that apply on every event.
    pub limits: &'static [Limit],
    /// Limits that hit the host's own hooks alike and that no shim can close, as sentences. They
    /// are stated once and change no grade.
    pub caveats: &'static [&'static str],
    /// What it can tell hooks. All else counts as unknown.
    pub facts: &'static [Fact],
    /// Whether its model is offered the tools that modules register.
    pub offers_tools: bool,
}

impl Capabilities {
    /// The row for an event, if the host raises it.
    pub fn event(&self, kind: EventKind) -> Option<&'static Capability> {
        self.events.iter().find(|row| row.kind == kind)
    }
}

/// One event that a host raises.
#[derive(Clone, Copy, Debug)]
pub struct Capability {
    /// Which event.
    pub kind: EventKind,
    /// The host's own event or mechanism behind it.
    pub means: &'static str,
    /// Where it falls short.
    pub limits: &'static [Limit],
    /// The only matcher subjects that it ever has, such as `startup`; `None` if they are open.
    pub subjects: Option<&'static [&'static str]>,
}

impl Capability {
    /// An event that is raised with any subject.
    pub const fn new(kind: EventKind, means: &'static str, limits: &'static [Limit]) -> Self {
        Self { kind, means, limits, subjects: None }
    }

    /// The same, with these subjects alone.
    #[must_use]
    pub const fn only(mut self, subjects: &'static [&'static str]) -> Self {
        self.subjects = Some(subjects);
        self
    }
}

/// A loss, and the hooks that suffer it.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The loss.
    pub loss: &'static Loss,
    /// Conditions that must all hold; none means every hook.
    pub when: &'static [When],
}

impl Limit {
    /// A row for a table of limits.
    pub const fn new(loss: &'static Loss, when: &'static [When]) -> Self {
        Self { loss, when }
    }
}

/// A condition on a hook. The first three need evidence. Of the others, what cannot be ruled out holds:
/// they are for precautions that the bridge takes, and for losses that it could not make safe.
#[derive(Clone, Copy, Debug)]
pub enum When {
    /// It gives an answer with this effect: its code shows that, or a bridge has got one.
    Answers(Effect),
    /// It keeps a turn going this many times in a row: its code does not stop after the first, or a bridge has counted.
    ObjectsOften(u32),
    /// Its code decides on one of these fields of the payload.
    DecidesOn(&'static [&'static str]),
    /// Its answer may have this effect.
    Effect(Effect),
    /// Whether it may refuse. For a command, that takes a word for a refusal in its code.
    Refuses(bool),
    /// It may replace a result. For a command, that takes one of its home's words for that in its code.
    ReplacesResult,
    /// It may be shown this kind of action.
    Action(ActionKind),
    /// Its matcher names this subject, and is not one that matches everything.
    Subject(&'static str),
    /// It is this kind of handler.
    Handler(HandlerKind),
    /// It sets a time limit longer than this.
    SlowerThan(Duration),
    /// It runs in the background.
    Background,
    /// The host's own settings pass this test.
    Configured(fn(&Places) -> bool),
    /// Its code may hold one of these names.
    Mentions(&'static [&'static str]),
    /// It runs on calls, and is never shown this kind of action.
    NoAction(ActionKind),
    /// It runs in the background, and may start a turn.
    Rewakes,
    /// Its event has subjects, and its matcher lets this one through.
    Includes(&'static str),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_raises_the_events_of_its_table_and_no_other() {
        static EVENTS: [Capability; 2] = [
            Capability::new(EventKind::Stop, "stop", &[]),
            Capability::new(EventKind::BeforeTool, "call", &[]),
        ];
        let table = Capabilities {
            events: &EVENTS,
            limits: &[],
            caveats: &[],
            facts: &[],
            offers_tools: true,
        };
        let means = |kind| table.event(kind).map(|row| row.means);
        assert_eq!((means(EventKind::BeforeTool), means(EventKind::Setup)), (Some("call"), None));
    }
}
