//! Tests a system's permission rules before and after its hooks.

use std::{borrow::Cow, time::Duration};

use super::{Run, carry_over, round::Round};
use crate::{
    Decision, Event, EventKind, Hook, Outcome, Payload, Policy, RuleList, ToolResult,
    adapter::{PathBase, Reply, Stage, Tested},
    combine,
};

impl Round<'_> {
    /// Runs the hooks and the rules on an event about a call. `is_part_of_command` is as in [`Tested`].
    pub(super) fn run_with_rules(&mut self, event: &Event, is_part_of_command: bool) -> Outcome {
        if self.group.rules.is_empty() {
            return self.run(event);
        }
        let mut event = Cow::Borrowed(event);
        let first = match event.kind {
            EventKind::BeforeTool => self.decide(&event, is_part_of_command, Stage::BeforeHooks),
            _ => self.filter_result(&event, is_part_of_command),
        };
        if let Some(refusal) = first.clone().filter(|first| first.decision == Decision::Deny) {
            return refusal;
        }
        carry_over(&mut event, first.as_ref());
        let of_hooks = self.run(&event);
        // While the user is being asked, only a changed input has yet to be tested.
        let is_untested = event.kind == EventKind::BeforeTool || of_hooks.rewrites.input.is_some();
        let mut last = None;
        if is_untested && of_hooks.decision != Decision::Deny {
            carry_over(&mut event, Some(&of_hooks));
            last = self.decide(&event, is_part_of_command, Stage::AfterHooks);
        }
        combine(&Policy::GROUPS, first.into_iter().chain([of_hooks]).chain(last))
    }

    fn tested<'t>(&'t self, event: &'t Event, is_part_of_command: bool) -> Option<Tested<'t>> {
        let places = &self.shared.setup.places;
        let at = PathBase::new(&event.session.cwd, &places.home);
        Some(Tested { call: event.call()?, is_part_of_command, at, places })
    }

    fn decide(&mut self, event: &Event, is_part_of_command: bool, stage: Stage) -> Option<Outcome> {
        let group = self.group;
        let call = self.tested(event, is_part_of_command)?;
        let Some(hook) = group.adapter.permissions()?.deciding(&group.rules, call, stage) else {
            if stage == Stage::AfterHooks {
                self.record_unmatched(event);
            }
            return None;
        };
        let file = &hook.origin.file;
        let outcome = match hook.rule()? {
            (RuleList::Deny, rule) => Outcome::decided(
                Decision::Deny,
                format!("Permission denied by the rule `{rule}` in {file}."),
            ),
            (RuleList::Ask, _) if event.kind == EventKind::PermissionAsked => return None,
            (RuleList::Ask, rule) => Outcome::decided(
                Decision::Ask,
                format!("The rule `{rule}` in {file} requires the user's approval for this call."),
            ),
        };
        self.record_rule(hook, event, Ok(&outcome));
        Some(outcome)
    }

    fn filter_result(&mut self, event: &Event, is_part_of_command: bool) -> Option<Outcome> {
        let group = self.group;
        let Payload::ToolResult { result, .. } = &event.payload else { return None };
        let call = self.tested(event, is_part_of_command)?;
        let (hook, text) = group.adapter.permissions()?.filter(&group.rules, call, &result.text)?;
        let mut outcome = Outcome::default();
        outcome.rewrites.result = Some(ToolResult { text, native: None, ..result.clone() });
        self.record_rule(hook, event, Ok(&outcome));
        Some(outcome)
    }

    fn record_unmatched(&mut self, event: &Event) {
        let recorded = self.runs.as_ref().map_or(usize::MAX, Vec::len);
        for hook in self.group.rules.iter().take(self.most_unmatched.saturating_sub(recorded)) {
            self.record_rule(hook, event, Err("the call does not match this rule"));
        }
    }

    /// `result` is what the rule did, or why it did nothing.
    fn record_rule(&mut self, hook: &Hook, event: &Event, result: Result<&Outcome, &str>) {
        let Some(runs) = self.runs.as_mut() else { return };
        let mut specs = super::listeners::specs(self.group, event.kind);
        runs.push(Run {
            hook: hook.clone(),
            event: specs.next().map_or("", |spec| spec.name),
            skipped: result.err().map(String::from),
            reply: result.ok().map(|_| Reply::Matched),
            outcome: result.cloned().unwrap_or_default(),
            duration: Duration::ZERO,
            before_quoted_prompt: None,
        });
    }
}
