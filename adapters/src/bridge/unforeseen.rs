//! Reports an answer that the host cannot carry out in full, if `migrate` could not see it in the hook's code.
//!
//! The step of the turn does the safe thing with it. This tells the user, and records it for `status`.

use hookspan_core::{
    Decision, Effect, Event, Grade, Loss, Outcome, Payload,
    adapter::{Limit, When},
    engine::Run,
};

use super::Bridge;
use crate::{
    agents::adapter,
    project::{grade::Grader, observed::Observation},
};

pub(super) struct Unforeseen<'a> {
    pub(super) run: &'a Run,
    pub(super) loss: &'static Loss,
    /// The message for the user.
    pub(super) notice: String,
}

impl Bridge {
    /// Each is returned once in a session.
    pub(super) fn unforeseen<'a>(&self, event: &Event, runs: &'a [Run]) -> Vec<Unforeseen<'a>> {
        let row = adapter(self.address.host).host.info().capabilities.event(event.kind);
        let limits = row.into_iter().flat_map(|row| row.limits);
        let mut found = Vec::new();
        for limit in limits.filter(|limit| limit.loss.grade >= Grade::Stricter) {
            for &when in limit.when {
                let given = runs.iter().filter(|run| self.has_answered(run, when, event));
                found.extend(given.filter_map(|run| self.record(run, limit, when, event)));
            }
        }
        found
    }

    fn has_answered(&self, run: &Run, when: When, event: &Event) -> bool {
        match (when, &event.payload) {
            (When::Answers(effect), _) => has_effect(&run.outcome, effect),
            (When::ObjectsOften(most), Payload::Stop { continued, .. }) => {
                self.count_objection(run, *continued) >= most
            }
            _ => false,
        }
    }

    /// How often in a row the hook has now kept this turn going.
    fn count_objection(&self, run: &Run, continued: bool) -> u32 {
        let topic = ("objections", self.address.scope.name(), run.hook.origin.to_string());
        let Some(note) = self.state.as_ref().and_then(|state| state.note(topic).ok()) else {
            return 0;
        };
        let before = note.take().filter(|_| continued).and_then(|count| count.parse().ok());
        if run.outcome.keep_going.is_none() {
            return 0;
        }
        let count = before.unwrap_or(0) + 1;
        // Without the note the count starts again, which only costs the message.
        note.write(&count.to_string()).ok();
        count
    }

    fn record<'a>(
        &self,
        run: &'a Run,
        limit: &Limit,
        when: When,
        event: &Event,
    ) -> Option<Unforeseen<'a>> {
        let super::Address { host, ref places, .. } = self.address;
        let Run { hook, .. } = run;
        let observation = Observation::of(hook, run.event, when, places)?;
        // Reading the hook's code takes time, and some answers come with every call.
        let topic =
            format!("{} {} {}", event.session.id, limit.loss.code, observation.file.display());
        let mut specs = adapter(hook.system).events().iter();
        let spec = specs.find(|spec| spec.name == run.event && spec.kind == event.kind)?;
        if !self.engine.is_first_time(&topic)
            || !Grader::new(host, places).is_unforeseen(hook, spec, limit, when)
        {
            return None;
        }
        // The user is told either way.
        observation.record().ok();
        let Loss { code, consequence, .. } = limit.loss;
        let name = hook.handler.name();
        let notice = format!(
            "hookspan: {name} ({}) {}. {consequence} ({code})",
            hook.origin, observation.what
        );
        Some(Unforeseen { run, loss: limit.loss, notice })
    }
}

fn has_effect(outcome: &Outcome, effect: Effect) -> bool {
    let rewrites = &outcome.rewrites;
    match effect {
        Effect::Block => outcome.decision == Decision::Deny,
        Effect::Ask => outcome.decision == Decision::Ask,
        Effect::Allow => outcome.decision == Decision::Allow,
        Effect::Defer => outcome.decision == Decision::Defer,
        Effect::Rewrite => {
            rewrites.input.is_some() || rewrites.result.is_some() || rewrites.prompt.is_some()
        }
        Effect::RewriteSystemPrompt => rewrites.system_prompt.is_some(),
        Effect::SetEnv => !rewrites.env.is_empty(),
        Effect::AddContext => outcome.context.iter().any(|text| !text.trim().is_empty()),
        Effect::KeepGoing => outcome.keep_going.is_some(),
        Effect::Halt => outcome.halt.is_some(),
    }
}
