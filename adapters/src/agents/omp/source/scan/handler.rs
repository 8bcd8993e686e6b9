//! Works out from a handler's code what it can do, and which fields it may read.

use std::collections::BTreeSet;

use hookspan_core::{Effect, adapter::Listener};
use oxc_span::Span;

use super::{
    function::Function,
    losses,
    outline::Outline,
    reach::{Place, Reach, Tracer, Use},
};
use crate::agents::omp::home::events::EVENTS;

const DIALOGS: [&str; 4] = ["ui.confirm", "ui.select", "ui.input", "ui.editor"];

/// Names of the functions that can send text to another program.
const SENDING_FUNCTIONS: [&str; 8] =
    ["exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync", "fetch", "stdin"];

/// The effect of each key in a returned object, on the events that read that key.
const RETURNED: &[(&[&str], Effect)] = &[
    (&["block", "cancel", "handled", "result"], Effect::Block),
    (&["input", "content", "isError", "messages", "text"], Effect::Rewrite),
    (&["systemPrompt"], Effect::RewriteSystemPrompt),
    (&["message", "context"], Effect::AddContext),
    (&["decision", "continue"], Effect::KeepGoing),
];

/// One call of `pi.on`.
pub(super) struct Handler<'a> {
    pub(super) event: &'a str,
    pub(super) line: u32,
    /// The number of its file and its function, if the scan can tell them.
    pub(super) function: Option<(usize, &'a Function)>,
    pub(super) reach: Reach,
    pub(super) of_ctx: Vec<Use<'a>>,
}

impl<'a> Handler<'a> {
    /// Whether the scan can follow every use that it makes of `ctx`.
    pub(super) fn can_follow_ctx(&self) -> bool {
        self.function.is_some() && !self.of_ctx.iter().any(|one| matches!(one.members, "" | "ui"))
    }

    pub(super) fn listener(&self, of_pi: &[Use<'_>], tracer: &Tracer<'a>) -> Listener {
        let mut listener =
            Listener { event: self.event.into(), line: self.line, ..Listener::default() };
        let words = tracer.words(&self.reach);
        listener.losses.extend(losses::of_event(self.event, &words));
        let Some((file, function)) = self.function else { return listener };
        listener.tools.clone_from(&function.filter.tools);
        listener.skips_failures = function.filter.skips_failures;
        if self.can_follow_ctx() && !of_pi.iter().any(|one| one.members.is_empty()) {
            listener.effects = self.effects(function, of_pi, tracer);
        }
        let mut parameters = tracer.uses(file, function, 0).into_iter().chain(self.of_ctx.clone());
        let passes_on = parameters.any(|one| one.members.is_empty());
        listener.words = Some(words).filter(|words| !passes_on || !self.may_pass_all_on(words));
        listener
    }

    /// Whether it may pass a whole object to a package or a program, which could then read any field.
    fn may_pass_all_on(&self, words: &BTreeSet<String>) -> bool {
        self.reach.calls_unread_code
            || words.contains("stringify") && SENDING_FUNCTIONS.iter().any(|it| words.contains(*it))
    }

    /// Every effect that it can have. `None` if it returns something other than object literals.
    fn effects(
        &self,
        function: &Function,
        of_pi: &[Use<'_>],
        tracer: &Tracer<'_>,
    ) -> Option<Vec<Effect>> {
        let event = self.event;
        let closure = tracer.closure;
        let reaches = |spans: fn(&Outline) -> &Vec<Span>| {
            let mut files = closure.files.iter().enumerate();
            let held = |file, span| {
                tracer.spend(self.reach.size()) && self.reach.holds(Place { file, span })
            };
            self.reach.calls_unread_code
                || files.any(|(n, file)| spans(&file.outline).iter().any(|at| held(n, *at)))
        };
        let spec = EVENTS.iter().find(|spec| spec.name == event)?;
        let reads_returns = match event {
            "agent_end" => false,
            _ => event == "session.compacting" || spec.effects.iter().any(|effect| effect.gates()),
        };
        let keys: &[String] = if reads_returns { function.returned_keys.as_ref()? } else { &[] };
        let aborts = self.of_ctx.iter().any(|one| one.members == "abort");
        let says = of_pi.iter().any(|one| one.members.starts_with("send"));
        let sets_variables = closure.files.iter().any(|file| file.outline.sets_variables);
        let by_other_means = [
            (Effect::Block, aborts || (event == "tool_call" && reaches(|file| &file.throws))),
            (Effect::Halt, aborts),
            (Effect::Ask, self.of_ctx.iter().any(|one| DIALOGS.contains(&one.members))),
            (Effect::Rewrite, event != "input" && reaches(|file| &file.mutations)),
            (Effect::Rewrite, event == "before_provider_request" && !keys.is_empty()),
            (Effect::AddContext, says),
            (Effect::KeepGoing, says),
            (Effect::SetEnv, closure.runs_unread_code || sets_variables),
        ];
        let returned = RETURNED
            .iter()
            .map(|(words, effect)| (*effect, keys.iter().any(|key| words.contains(&&**key))));
        let had: Vec<_> = returned
            .chain(by_other_means)
            .filter(|(_, has)| *has)
            .map(|(effect, _)| effect)
            .collect();
        Some(spec.effects.iter().copied().filter(|effect| had.contains(effect)).collect())
    }
}
