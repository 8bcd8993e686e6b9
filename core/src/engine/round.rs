//! Runs one system's hooks on one event: selects them, starts them as the policy says, and combines the answers.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::Hash,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::{
    BUG, Entry, Group, Run, Shared, carry_over,
    completion::Completion,
    context::HomeContext,
    job::Task,
    listeners::{configured, may_listen, specs},
    running::INTERRUPTED,
    worker::{Call, Connection},
};
use crate::{
    Adapter, Decision, Event, EventKind, HandlerKind, Hook, Matcher, MatcherError, Order, Outcome,
    Policy,
    adapter::{EventSpec, Exchange, Job, Reply},
    combine,
};

/// One system's part in one event.
pub(super) struct Round<'a> {
    pub(super) shared: &'a Arc<Shared>,
    pub(super) host: &'a Adapter,
    pub(super) group: &'a Group,
    /// What became of each hook, if anybody wants to know.
    pub(super) runs: &'a mut Option<Vec<Run>>,
    /// Past so many runs, a hook whose matcher does not fit is not noted.
    pub(super) most_unmatched: usize,
    /// The count of interruptions when the event began.
    pub(super) since: u64,
}

impl<'a> Round<'a> {
    /// Raises each of the home's events of this kind. Tool calls are in the home's vocabulary.
    pub(super) fn run(&mut self, event: &Event) -> Outcome {
        let mut outcomes: Vec<Outcome> = Vec::new();
        let mut connection = None;
        if let Some(worker) =
            self.group.worker.as_ref().filter(|_| may_listen(self.group, event.kind))
        {
            match worker.connect_for(event) {
                Ok(open) => {
                    outcomes.push(Outcome { notices: open.take_warnings(), ..Outcome::default() });
                    outcomes.extend(open.broken().map(|cause| cannot_run(event.kind, &cause)));
                    connection = Some(open);
                }
                Err(error) => outcomes.push(cannot_run(event.kind, &error.to_string())),
            }
        }
        let mut event = Cow::Borrowed(event);
        for spec in specs(self.group, event.kind) {
            let blocked = outcomes.iter().any(|outcome| outcome.decision == Decision::Deny);
            if blocked && !spec.effects.is_empty() {
                continue;
            }
            let handlers = connection.as_ref().map(|open| open.handlers(spec)).unwrap_or_default();
            if handlers.is_empty() && configured(self.group, spec).next().is_none() {
                continue;
            }
            carry_over(&mut event, outcomes.last());
            let context = HomeContext::new(self.shared, self.host);
            if let Some(mut exchange) = self.group.home.open(spec, &event, &context) {
                let mut step =
                    Step { round: self, spec, event: &event, exchange: exchange.as_mut() };
                let outcome = match &mut connection {
                    Some(connection) if !handlers.is_empty() => {
                        step.run_modules(connection, &handlers)
                    }
                    _ => step.run_configured(),
                };
                outcomes.push(match context.failure.take() {
                    Some(why) if outcome.decision != Decision::Deny => {
                        cannot_run(event.kind, &format!("{why}; try again"))
                    }
                    _ => outcome,
                });
            }
        }
        combine(&Policy::GROUPS, outcomes)
    }
}

/// The hooks of one row of the home's table of events.
struct Step<'s, 'a, 'e> {
    round: &'s mut Round<'a>,
    spec: &'static EventSpec,
    event: &'s Event,
    exchange: &'s mut (dyn Exchange + 'e),
}

impl<'a> Step<'_, 'a, '_> {
    fn run_modules(
        &mut self,
        connection: &mut Connection<'_>,
        handlers: &[(usize, usize)],
    ) -> Outcome {
        let spec = self.spec;
        let group = self.round.group;
        let hooks: Vec<_> = group
            .entries
            .iter()
            .map(|entry| &entry.hook)
            .filter(|hook| hook.module().is_some())
            .collect();
        let unchained = (!spec.policy.chains).then(|| self.exchange.payload().into_owned());
        let mut waiting = handlers.iter();
        let answers = waiting.by_ref().map(|&(module, handler)| {
            let hook = hooks[module];
            if let Some(why) = self.exchange.why_skipped(hook) {
                self.skip(hook, why);
                return Outcome::default();
            }
            let started = Instant::now();
            let timeout = self.timeout(hook);
            let call = Call {
                module,
                handler,
                event: spec.name,
                session: &self.event.session,
                timeout,
                since: self.round.since,
            };
            let completion = match connection.call(&call, unchained.as_ref(), hook, self.exchange) {
                Ok(answer) => Completion::Replied(Reply::Module(answer)),
                Err(error) => Completion::Broken(error.to_string()),
            };
            self.interpret(hook, completion, started.elapsed())
        });
        let outcome = combine(&spec.policy, answers);
        for &(module, _) in waiting {
            self.skip(hooks[module], "an earlier hook ended the event".into());
        }
        outcome
    }

    fn run_configured(&mut self) -> Outcome {
        let policy = self.spec.policy;
        let hooks = match self.select() {
            Ok(hooks) => hooks,
            Err(cause) => return Outcome::unavailable(self.event.kind, &cause.to_string(), true),
        };
        if hooks.is_empty() {
            return Outcome::default();
        }
        let mut payload = self.payload_line();
        let mut answered = vec![false; hooks.len()];
        let outcome = if policy.order == Order::InOrder || hooks.len() == 1 {
            let answers = hooks.iter().enumerate().map(|(index, hook)| {
                if policy.chains && index > 0 {
                    payload = self.payload_line();
                }
                answered[index] = true;
                let started = Instant::now();
                let completion = self.task(hook, &payload).run();
                self.interpret(hook, completion, started.elapsed())
            });
            combine(&policy, answers)
        } else {
            // The threads are not scoped: a block that ends the event does not wait for the rest.
            let (sender, finished) = mpsc::channel();
            let started = Instant::now();
            for (index, hook) in hooks.iter().enumerate() {
                let task = self.task(hook, &payload);
                let own = sender.clone();
                let work = move || {
                    // A thread that panicked would send nothing, as if its hook had no objection.
                    let completion = catch_unwind(AssertUnwindSafe(|| task.run()))
                        .unwrap_or_else(|_| Completion::Broken(BUG.into()));
                    drop(own.send((index, completion, started.elapsed())));
                };
                if let Err(error) = thread::Builder::new().spawn(work) {
                    let _ = sender.send((
                        index,
                        Completion::Broken(format!("it cannot start a thread: {error}")),
                        Duration::ZERO,
                    ));
                }
            }
            drop(sender);
            let mut all = Vec::new();
            if policy.in_written_order {
                all.extend(&finished);
                all.sort_by_key(|(index, ..)| *index);
            }
            let answers = all.into_iter().chain(&finished).map(|(index, completion, duration)| {
                answered[index] = true;
                self.interpret(hooks[index], completion, duration)
            });
            combine(&policy, answers)
        };
        for (hook, _) in hooks.iter().zip(answered).filter(|(_, answered)| !answered) {
            self.skip(hook, "another hook ended the event first".into());
        }
        outcome
    }

    /// The configured hooks that run, in their configured order; or why that cannot be told.
    fn select(&mut self) -> Result<Vec<&'a Hook>, Untestable> {
        let group = self.round.group;
        let spec = self.spec;
        let subjects: Vec<String> =
            self.exchange.subjects().into_iter().map(Cow::into_owned).collect();
        let mut selected: Vec<&Entry> = Vec::new();
        for entry in configured(group, spec) {
            let hook = &entry.hook;
            let matcher = entry.matcher(&group.adapter);
            if spec.uses_matcher
                && !matcher.is_everything()
                && !matches_any(hook, matcher, &subjects)?
            {
                let recorded = self.round.runs.as_ref().map(|runs| runs.len());
                if recorded.is_some_and(|count| count < self.round.most_unmatched) {
                    self.skip(hook, why_unmatched(hook, matcher, &subjects));
                }
            } else if let Some(why) = self.why_skipped(hook) {
                self.skip(hook, why);
            } else {
                selected.push(entry);
            }
        }
        if spec.policy.merges_duplicates && selected.len() > 1 {
            let mut seen = HashSet::new();
            let (mut kept, merged): (Vec<&Entry>, Vec<&Entry>) =
                selected.into_iter().rev().partition(|entry| seen.insert(identity(&entry.hook)));
            merged
                .iter()
                .for_each(|entry| self.skip(&entry.hook, "a later copy of it runs instead".into()));
            kept.reverse();
            selected = kept;
        }
        Ok(selected
            .into_iter()
            .filter(|entry| !entry.hook.runs_elsewhere)
            .map(|entry| &entry.hook)
            .collect())
    }

    /// Why a hook does not run although its matcher matched.
    fn why_skipped(&self, hook: &Hook) -> Option<String> {
        let asks_model = matches!(hook.handler.kind(), HandlerKind::Prompt | HandlerKind::Agent);
        if asks_model && self.event.session.judging {
            return Some("an agent handler cannot start another that asks a model".into());
        }
        let by_owner = self.round.shared.owners.why_skipped(hook, self.event);
        let elsewhere = &self.round.shared.setup.why_elsewhere;
        let why = by_owner.or_else(|| self.exchange.why_skipped(hook));
        why.or_else(|| (!hook.runs_elsewhere).then(|| elsewhere(hook, &self.event.session))?)
    }

    fn payload_line(&self) -> Arc<String> {
        Arc::new(serde_json::to_string(&self.exchange.payload()).unwrap_or_default())
    }

    fn timeout(&self, hook: &Hook) -> Option<Duration> {
        hook.options
            .time_limit()
            .or_else(|| self.exchange.default_timeout(hook))
            .or(self.spec.policy.timeout)
    }

    fn task(&self, hook: &Hook, payload: &Arc<String>) -> Task {
        let job = self.exchange.job(hook, payload);
        let is_http = matches!(job, Job::Http { .. });
        Task {
            shared: Arc::clone(self.round.shared),
            job,
            environment: if is_http { self.exchange.environment() } else { Vec::new() },
            awaited_since: Some(self.round.since),
            payload: Arc::clone(payload),
            session: self.event.session.clone(),
            timeout: self.timeout(hook),
            status: hook.options.status_message.clone(),
            in_background: hook.options.in_background(),
        }
    }

    fn interpret(&mut self, hook: &Hook, completion: Completion, duration: Duration) -> Outcome {
        let mut kept = None;
        let outcome = match completion {
            Completion::Replied(reply) => {
                kept = self.round.runs.as_ref().map(|_| reply.clone());
                if matches!(reply, Reply::Process { code: Some(0), .. } | Reply::Text(_)) {
                    self.round.shared.owners.succeeded(hook, || {
                        let subjects = self.exchange.subjects().into_iter();
                        subjects.filter(|_| self.spec.uses_matcher).take(1).collect()
                    });
                }
                self.exchange.interpret(hook, reply)
            }
            Completion::Broken(cause) => {
                let mut outcome = cannot_run(self.event.kind, &cause);
                outcome.notices.retain(|_| cause != INTERRUPTED);
                outcome
            }
            Completion::Background(later) => {
                later.deliver_to(
                    self.round.group.home,
                    *self.round.host,
                    self.spec,
                    self.event.clone(),
                    hook.clone(),
                );
                self.skip(hook, Run::IN_BACKGROUND.into());
                return Outcome::default();
            }
        };
        if let Some(run) = self.record(hook) {
            run.reply = kept;
            run.outcome = outcome.clone();
            run.duration = duration;
        }
        outcome
    }

    fn skip(&mut self, hook: &Hook, why: String) {
        if let Some(run) = self.record(hook) {
            run.skipped = Some(why);
        }
    }

    fn record(&mut self, hook: &Hook) -> Option<&mut Run> {
        let runs = self.round.runs.as_mut()?;
        runs.push(Run {
            hook: hook.clone(),
            event: self.spec.name,
            skipped: None,
            reply: None,
            outcome: Outcome::default(),
            duration: Duration::ZERO,
            before_quoted_prompt: self.round.group.home.info().before_quoted_prompt,
        });
        runs.last_mut()
    }
}

/// The outcome in place of a handler that hookspan could not run properly.
fn cannot_run(kind: EventKind, cause: &str) -> Outcome {
    // A handler on the history may be a redactor, so the conversation does not go out without it.
    let kind = if kind == EventKind::History { EventKind::PromptSubmit } else { kind };
    Outcome::unavailable(kind, cause, true)
}

/// What makes two handlers the same one, for a policy that merges duplicates.
fn identity(hook: &Hook) -> impl Eq + Hash {
    use crate::Handler::{Command, Http};
    let (what, args) = match &hook.handler {
        Command { command, args } => (Cow::Borrowed(command.as_str()), args.as_deref()),
        Http { url, .. } => (Cow::Owned(format!("\0http {url}")), None),
        other => (Cow::Owned(format!("\0{other:?}")), None),
    };
    (
        what,
        args,
        hook.options.condition.as_deref(),
        hook.origin.plugin.as_ref().map(|plugin| plugin.root.as_str()),
        hook.origin.owner.as_ref(),
    )
}

fn why_unmatched(hook: &Hook, matcher: &Matcher, subjects: &[String]) -> String {
    let written = hook.matcher.as_deref().unwrap_or_default();
    let subject = subjects.first().map_or("", String::as_str);
    match matcher.error() {
        Some(why) => format!("the matcher `{written}` is not a valid regex ({why})"),
        None => format!("the matcher `{written}` does not match `{subject}`"),
    }
}

/// A hook's matcher is past a limit, so it is not known whether the hook should run.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: the matcher cannot be tested: {cause}. Simplify it")]
struct Untestable {
    origin: String,
    cause: MatcherError,
}

fn matches_any(hook: &Hook, matcher: &Matcher, subjects: &[String]) -> Result<bool, Untestable> {
    let mut tests = subjects.iter().map(|subject| matcher.test(subject));
    let found = tests.find(|test| !matches!(test, Ok(false))).unwrap_or(Ok(false));
    found.map_err(|cause| Untestable { origin: hook.origin.to_string(), cause })
}
