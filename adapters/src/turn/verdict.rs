//! What the hooks have decided, in a form that the host is able to carry out.

use hookspan_core::{Decision, Outcome};

use super::Turn;

// An agent may ignore a refusal that has no reason, so every verdict gets one.
const BLOCKED: &str = "Blocked by a hook";
const ASKED: &str = "A hook asks you to confirm this call.";
const DEFERRED: &str = "A hook deferred this call.";

/// What a host can do with a hook's answer at one step. Every host can block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    /// Ask the user to confirm a call.
    pub ask: bool,
    /// End the turn and keep a call waiting.
    pub defer: bool,
    /// Run a call with another input.
    pub change_input: bool,
    /// Keep a prompt and end the turn before the model sees it.
    pub halt: bool,
}

/// Whether a call may run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// No hook objects. The agent's own rules still apply.
    Pass,
    /// It may run without the user being asked.
    Allow,
    Ask(String),
    Defer(String),
    Block(String),
}

/// The reason for which the hooks have stopped something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Blocked(pub String);

impl Verdict {
    /// Whether the call will not run in this turn.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Defer(_) | Self::Block(_))
    }
}

impl Turn<'_> {
    /// The verdict for an outcome. A host that cannot ask or defer blocks instead.
    pub(super) fn verdict(&mut self, outcome: &Outcome, can: Abilities) -> Verdict {
        let given = outcome.reason.as_deref().filter(|reason| !reason.trim().is_empty());
        let reason = |default| given.unwrap_or(default).to_owned();
        match outcome.decision {
            Decision::None => Verdict::Pass,
            Decision::Allow => Verdict::Allow,
            Decision::Ask if can.ask => Verdict::Ask(reason(ASKED)),
            Decision::Defer if can.defer => Verdict::Defer(reason(DEFERRED)),
            Decision::Defer => {
                self.extras.halt.get_or_insert_with(|| DEFERRED.into());
                Verdict::Block(reason(DEFERRED))
            }
            _ => Verdict::Block(reason(BLOCKED)),
        }
    }

    /// For a step at which no host can do anything but go on or block.
    pub(super) fn pass_or_block(&mut self, outcome: &Outcome) -> Result<(), Blocked> {
        match self.verdict(outcome, Abilities::default()) {
            Verdict::Block(reason) => Err(Blocked(reason)),
            _ => Ok(()),
        }
    }
}
