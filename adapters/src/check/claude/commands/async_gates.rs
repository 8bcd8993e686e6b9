//! Guards that run in the background, where they cannot block anything.

use crate::{
    check::{
        claude::entry::{Entry, FileReview},
        script::program::may_refuse_in_json,
    },
    command::table::Objection,
    rule::rules,
    syntax::program::Program,
};

rules! {
    ASYNC_GATE: "claude-async-gate", Warning,
        "Claude Code does not wait for an async hook, so it cannot block or change anything.",
        "Remove `async` if the hook is a guard.";
}

/// What the readable part of a hook's code shows about its purpose.
#[derive(Clone, Copy, Default)]
pub(super) struct Purpose {
    refuses: bool,
    only_observes: bool,
}

impl Purpose {
    pub(super) fn add_program(&mut self, program: &Program, is_whole: bool) {
        self.refuses |= program.exits_with(2).next().is_some() || may_refuse_in_json(program);
        self.only_observes |= is_whole && !program.computes_status;
    }
}

pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>, purpose: Purpose) {
    let Purpose { refuses, only_observes } = purpose;
    let objection = entry.row.objection;
    let guards_calls = matches!(objection, Objection::BlocksCall | Objection::NeedsJson);
    let is_gate =
        guards_calls || matches!(objection, Objection::DropsPrompt | Objection::Continues);
    let flag = ["async", "asyncRewake"].into_iter().find(|flag| entry.is_set(flag));
    // At a stop, `asyncRewake` is a way to object.
    let rewakes = entry.is_set("asyncRewake") && objection == Objection::Continues;
    if let Some((flag, node)) = flag.and_then(|flag| Some((flag, entry.handler.get(flag)?)))
        && (is_gate && refuses && !rewakes || guards_calls && !only_observes)
    {
        review.report(&ASYNC_GATE, &node.span, format!("`{flag}` is set on {}", entry.row.name));
    }
}
