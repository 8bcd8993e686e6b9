//! How the hooks of one event run together, as data, and the function that combines their answers.

use std::time::Duration;

use crate::{Decision, Outcome};

/// When each hook starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// All at once.
    Concurrent,
    /// Each when the one before it has answered.
    InOrder,
}

/// Whose reason counts among equal decisions, in finishing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// The first to finish.
    First,
    /// The last to finish.
    Last,
}

/// One system's rules for one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// When each hook starts.
    pub order: Order,
    /// Whether a block ends the event: later hooks are skipped, running ones not waited for.
    pub block_ends: bool,
    /// Whether the first uncapped request to keep going ends the event, and outranks capped ones.
    /// Otherwise the messages of all such requests add up.
    pub keep_going_ends: bool,
    /// Whether each hook sees the changes of those before it.
    pub chains: bool,
    /// Whether a hook's own failure or timeout blocks.
    pub failure_blocks: bool,
    /// Whether equal handlers run once, with the last copy's options.
    pub merges_duplicates: bool,
    /// Whose reason is shown.
    pub tie: Tie,
    /// The time limit of a hook that sets none.
    pub timeout: Option<Duration>,
    /// Whether answers count in the order in which the hooks are written, and not as they finish.
    pub in_written_order: bool,
}

impl Policy {
    /// All start together on the same input, duplicates run once, and the last reason is shown.
    pub const CONCURRENT: Self = Self {
        order: Order::Concurrent,
        block_ends: false,
        keep_going_ends: false,
        chains: false,
        failure_blocks: false,
        merges_duplicates: true,
        tie: Tie::Last,
        timeout: None,
        in_written_order: false,
    };

    /// One after another, each seeing the changes so far, until the first block.
    pub const CHAIN: Self = Self {
        order: Order::InOrder,
        block_ends: true,
        keep_going_ends: true,
        chains: true,
        failure_blocks: false,
        merges_duplicates: false,
        tie: Tie::First,
        timeout: None,
        in_written_order: false,
    };

    /// How groups of hooks meet (systems, the actions of one call): all count, the strictest wins.
    pub const GROUPS: Self = Self { tie: Tie::First, ..Self::CONCURRENT };

    /// The same, with a time limit.
    #[must_use]
    pub const fn within(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// The same, but a hook's failure blocks.
    #[must_use]
    pub const fn failing_closed(mut self) -> Self {
        self.failure_blocks = true;
        self
    }

    /// The same, but the first block ends the event and gives the reason.
    #[must_use]
    pub const fn until_first_block(mut self) -> Self {
        self.block_ends = true;
        self.tie = Tie::First;
        self
    }

    /// The same, but every hook counts as it is written: each copy runs, and the first reason is shown.
    #[must_use]
    pub const fn as_written(mut self) -> Self {
        self.in_written_order = true;
        self.merges_duplicates = false;
        self.tie = Tie::First;
        self
    }

    /// Whether no hook counts after one that answered `outcome`.
    fn ends_at(&self, outcome: &Outcome) -> bool {
        let blocks = outcome.decision == Decision::Deny
            || (self.failure_blocks && outcome.failure.is_some());
        let insists = outcome.keep_going.as_ref().is_some_and(|going| going.cap.is_none());
        (self.block_ends && blocks) || (self.keep_going_ends && insists)
    }
}

/// Combines answers, given in finishing order, into one.
///
/// `outcomes` is not read past an answer that ends the event, so hooks that a
/// lazy iterator would run after it never run.
pub fn combine(policy: &Policy, outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let mut all = Outcome::default();
    for mut next in outcomes {
        let ends = policy.ends_at(&next);
        match next.failure.take() {
            Some(failure) if policy.failure_blocks => {
                next.decision = Decision::Deny;
                next.reason = Some(failure);
            }
            failure => all.notices.extend(failure),
        }
        let takes_tie = next.reason.is_some() && (policy.tie == Tie::Last || all.reason.is_none());
        if next.decision > all.decision || (next.decision == all.decision && takes_tie) {
            all.decision = next.decision;
            all.reason = next.reason;
        }
        match (&mut all.keep_going, next.keep_going) {
            (_, None) => {}
            (Some(first), Some(later)) if !policy.keep_going_ends => {
                first.message = format!("{}\n\n{}", first.message, later.message);
                first.cap = first.cap.zip(later.cap).map(|(a, b)| a.max(b));
            }
            (Some(_), Some(later)) if later.cap.is_some() => {}
            (slot, later) => *slot = later,
        }
        all.rewrites.overlay(next.rewrites);
        all.context.extend(next.context);
        all.notices.extend(next.notices);
        all.halt = all.halt.or(next.halt);
        if ends {
            break;
        }
    }
    if all.halt.is_some() {
        // There is no further round, but Claude Code shows the request for one with the next prompt.
        all.context.extend(all.keep_going.take().map(|going| going.message));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KeepGoing;

    fn going(message: &str, cap: Option<u32>) -> Outcome {
        Outcome {
            keep_going: Some(KeepGoing { message: message.into(), cap }),
            ..Outcome::default()
        }
    }

    #[test]
    fn among_equal_decisions_the_tie_says_whose_reason_is_shown() {
        let silent = Outcome { decision: Decision::Ask, ..Outcome::default() };
        let ask = |reason| Outcome::decided(Decision::Ask, reason);
        let weaker = Outcome::decided(Decision::Allow, "weaker");
        let all = [silent.clone(), ask("first"), ask("last"), silent, weaker];
        assert_eq!(combine(&Policy::GROUPS, all.clone()), ask("first"));
        assert_eq!(combine(&Policy::CONCURRENT, all), ask("last"));
    }

    #[test]
    fn requests_to_keep_going_add_up_under_the_widest_cap() {
        let both =
            |first, later| combine(&Policy::CONCURRENT, [going("a", first), going("b", later)]);
        assert_eq!(both(Some(2), Some(8)), going("a\n\nb", Some(8)));
        assert_eq!(both(None, Some(8)), going("a\n\nb", None));
    }

    #[test]
    fn in_a_chain_the_first_uncapped_request_outranks_the_first_capped_one() {
        let all = [going("a", Some(8)), going("b", Some(8)), going("c", None), going("d", None)];
        assert_eq!(combine(&Policy::CHAIN, all[..2].to_vec()), going("a", Some(8)));
        assert_eq!(combine(&Policy::CHAIN, all), going("c", None));
    }

    #[test]
    fn a_failure_ends_a_chain_only_where_it_blocks() {
        let open = Policy::CHAIN.until_first_block();
        let failed = Outcome::failed("it broke");
        assert!(!open.ends_at(&failed) && open.failing_closed().ends_at(&failed));
        assert!(!open.failing_closed().ends_at(&Outcome::default()));
    }

    #[test]
    fn a_failure_is_a_notice_or_the_reason_of_a_block() {
        let failed = || [Outcome::failed("it broke")];
        assert_eq!(combine(&Policy::CHAIN, failed()).notices, ["it broke"]);
        let blocked = Outcome::decided(Decision::Deny, "it broke");
        assert_eq!(combine(&Policy::CHAIN.failing_closed(), failed()), blocked);
    }
}
