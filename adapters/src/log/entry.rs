//! One entry of the log: names, verdicts, times and the hooks' reasons. It never holds a payload.

use std::{path::PathBuf, time::SystemTime};

use hookspan_core::{
    Decision, Event, EventKind, Outcome, Scope, System,
    adapter::{Failure, Reply},
    engine::Run,
};
use serde::{Deserialize, Serialize};

use crate::syntax::secrets;

/// The longest text in an entry, in characters.
const LONGEST_TEXT: usize = 400;
/// The most skipped hooks in an entry. Listing all of them would slow each event and soon fill the log.
pub(crate) const MOST_SKIPPED: usize = 8;

/// One event that a bridge has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// In seconds since 1970.
    pub time: f64,
    /// The project's folder.
    pub project: PathBuf,
    /// The agent that asked.
    pub host: System,
    /// The scope of the bridge that answered.
    pub scope: Scope,
    /// The kind of event.
    pub event: EventKind,
    /// The host's name for the tool, if it is about a call.
    pub tool: Option<String>,
    /// The hooks on that event. hookspan itself is listed if it blocked for a reason of its own.
    pub hooks: Vec<HookRun>,
}

/// What one hook did with one event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRun {
    /// Its script or program, or `hookspan`.
    pub name: String,
    /// The file and line that define it.
    pub source: String,
    /// Its result.
    pub verdict: Verdict,
    /// Its reason, how it failed, or why it did not run.
    pub why: Option<String>,
    /// How long it took, in milliseconds.
    pub ms: f64,
    /// The code of the loss, if the host could not carry out its answer in full and `migrate` had not said so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<String>,
}

/// The result of a hook's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It had no objection.
    Passed,
    /// It rewrote part of the event.
    Changed,
    /// It refused, ended the turn, or kept the turn from ending.
    Blocked,
    /// It wanted to ask the user. If nobody can be asked, that blocks.
    Asked,
    /// It crashed or ran out of time, and blocked nothing.
    Failed,
    /// It did not run, or nobody waited for it.
    Skipped,
}

impl Verdict {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Verdict::Passed => "passed",
            Verdict::Changed => "changed",
            Verdict::Blocked => "blocked",
            Verdict::Asked => "asked",
            Verdict::Failed => "failed",
            Verdict::Skipped => "skipped",
        }
    }
}

impl Entry {
    /// `None` if the event concerned no hook, unless it is the start of a session.
    pub(crate) fn new(
        project: PathBuf,
        scope: Scope,
        event: &Event,
        outcome: &Outcome,
        runs: &[Run],
    ) -> Option<Self> {
        let mut skipped = 0;
        let kept = runs.iter().filter(|run| {
            skipped += usize::from(run.skipped.is_some());
            run.skipped.is_none() || skipped <= MOST_SKIPPED
        });
        let mut hooks: Vec<_> = kept.map(HookRun::of).collect();
        let has_blocker = hooks.iter().any(|hook| hook.verdict == Verdict::Blocked);
        if outcome.decision == Decision::Deny && !has_blocker {
            // A hook that fails closed is recorded as failed, and only the combined outcome shows the block.
            match hooks.iter_mut().rfind(|hook| hook.verdict == Verdict::Failed) {
                Some(failed) if own_cause(outcome).is_none() => failed.verdict = Verdict::Blocked,
                _ => hooks.push(HookRun::own(outcome)),
            }
        }
        (!hooks.is_empty() || event.kind == EventKind::SessionStart).then(|| Self {
            time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64 / 1e3,
            project,
            host: event.system,
            scope,
            event: event.kind,
            tool: event.call().map(|call| cut(&call.name)),
            hooks,
        })
    }

    pub(crate) fn add_loss(&mut self, run: &Run, code: &str) {
        let source = cut(&run.hook.origin.to_string());
        let own = self
            .hooks
            .iter_mut()
            .filter(|hook| hook.source == source && hook.verdict != Verdict::Skipped);
        own.for_each(|hook| hook.loss = Some(code.into()));
    }
}

impl HookRun {
    /// Whether it was started, and nobody waited for it.
    pub fn ran_in_background(&self) -> bool {
        self.verdict == Verdict::Skipped && self.why.as_deref() == Some(Run::IN_BACKGROUND)
    }

    fn of(run: &Run) -> Self {
        let outcome = &run.outcome;
        let objects = outcome.halt.is_some() || outcome.keep_going.is_some();
        let (verdict, why) = match (&run.skipped, outcome.decision) {
            (Some(why), _) => (Verdict::Skipped, Some(cut(why))),
            (_, Decision::Ask) => (Verdict::Asked, reason(run)),
            (_, decision) if decision > Decision::Ask || objects => (Verdict::Blocked, reason(run)),
            _ if outcome.failure.is_some() || run.reply.is_none() => (
                Verdict::Failed,
                Some(failure(run).unwrap_or_else(|| "it gave no valid answer".into())),
            ),
            _ if outcome.rewrites != Default::default() => (Verdict::Changed, None),
            _ => (Verdict::Passed, None),
        };
        let name = cut(&run.hook.handler.name());
        let source = cut(&run.hook.origin.to_string());
        Self { name, source, verdict, why, loss: None, ms: run.duration.as_micros() as f64 / 1e3 }
    }

    fn own(outcome: &Outcome) -> Self {
        let name = "hookspan".into();
        let why = own_cause(outcome);
        Self { name, source: String::new(), verdict: Verdict::Blocked, why, ms: 0.0, loss: None }
    }
}

/// Why hookspan itself has blocked. The text after the colon is cut, since it may quote the call or a
/// settings file.
fn own_cause(outcome: &Outcome) -> Option<String> {
    let reason =
        outcome.reason.as_deref().filter(|why| why.starts_with("hookspan blocked this"))?;
    reason.split_once(" because ")?.1.split(": ").next().map(cut)
}

/// How a hook has failed, without its output: a crash may print the whole payload.
fn failure(run: &Run) -> Option<String> {
    Some(match run.reply.as_ref()? {
        Reply::Process { code: Some(0 | 2), .. } => return None,
        Reply::Process { code: Some(code), .. } => format!("it exited with status {code}"),
        Reply::Process { code: None, .. } => "a signal ended it".into(),
        Reply::Failed(timeout @ Failure::Timeout(_)) => format!("it {timeout}"),
        Reply::Failed(_) => "it could not start, or reported an error".into(),
        _ if run.outcome.failure.is_some() => "it raised an error".into(),
        _ => return None,
    })
}

/// The hook's own reason, without the command and the prompt that its home agent's wording may quote.
fn reason(run: &Run) -> Option<String> {
    let outcome = &run.outcome;
    let stderr = match &run.reply {
        Some(Reply::Process { code: Some(2), stdout, stderr }) if !stdout.contains('{') => {
            Some(stderr)
        }
        _ => None,
    };
    let going = outcome.keep_going.as_ref().map(|going| &going.message);
    let said = stderr.or(outcome.reason.as_ref()).or(outcome.halt.as_ref()).or(going)?;
    let said = run.before_quoted_prompt.and_then(|quote| said.split(quote).next()).unwrap_or(said);
    let own = || {
        cut(&secrets::hide(&said.replace(&run.hook.handler.summary(), &run.hook.handler.name())))
    };
    own_cause(outcome)
        .or_else(|| failure(run))
        .or_else(|| Some(own()).filter(|own| !own.is_empty()))
}

fn cut(text: &str) -> String {
    secrets::hide_in_urls(text.trim()).chars().take(LONGEST_TEXT).collect()
}
