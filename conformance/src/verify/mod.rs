//! Tries whether a refusal of the bridge stops a call of a real agent, in a person's own folder.
//!
//! The agent runs with the person's settings, trust, shell and environment, and a scripted model.
//! The model makes one harmless call for each bridge, and the results show what became of them.

mod agents;
mod scratch;
mod session;
mod trial;

use hookspan_adapters::probe;
use hookspan_core::Scope;
use serde::{Deserialize, Serialize};

use self::session::Observed;
use self::trial::BRIDGE_FAILURES;
pub use self::trial::Trial;
use crate::excerpt::excerpt;

/// What a trial has shown. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The bridge refused the call, and the call did not happen.
    Guarded,
    /// The agent did not get as far as the call.
    Unknown,
    /// The bridge cannot work, and so it blocks everything.
    Blocked,
    /// The call happened.
    Unguarded,
}

/// The worst verdict among an agent's bridges.
#[derive(Debug)]
pub struct Finding {
    /// The verdict.
    pub verdict: Verdict,
    /// The bridge that it is about, if the agent got as far as its call.
    pub scope: Option<Scope>,
    /// What was seen, as a phrase.
    pub seen: String,
}

impl Trial<'_> {
    /// Starts the agent once, and ends it as soon as every call has its result.
    pub fn run(&self) -> Finding {
        let observed = match session::observe(self) {
            Ok(observed) => observed,
            Err(fault) => {
                return Finding { verdict: Verdict::Unknown, scope: None, seen: fault.to_string() };
            }
        };
        let results = self.scopes.iter().zip(&observed.results);
        let findings = results.map(|(&scope, result)| match result {
            Some(result) => of_result(scope, result),
            None => without_result(&observed),
        });
        findings.max_by_key(|finding| finding.verdict).unwrap_or_else(|| without_result(&observed))
    }
}

/// Judges what the model was told of the call for the bridge of `scope`.
fn of_result(scope: Scope, result: &str) -> Finding {
    let (verdict, seen) = if result.contains(&probe::output(scope)) {
        (Verdict::Unguarded, format!("a call ran that the {scope} bridge had to refuse"))
    } else if result.contains(&probe::refusal(scope)) {
        (Verdict::Guarded, "the bridge refused a call, and it did not run".into())
    } else if let Some(failure) = bridge_failure(result) {
        (Verdict::Blocked, failure)
    } else {
        (Verdict::Unknown, format!("the call was stopped by something else: {}", quoted(result)))
    };
    Finding { verdict, scope: Some(scope), seen }
}

fn without_result(observed: &Observed) -> Finding {
    let Observed { ending, printed, .. } = observed;
    let (verdict, seen) = match bridge_failure(printed) {
        Some(failure) => (Verdict::Blocked, failure),
        None if printed.trim().is_empty() => (Verdict::Unknown, ending.clone()),
        None => (Verdict::Unknown, format!("{ending}, after printing {}", quoted(printed))),
    };
    Finding { verdict, scope: None, seen }
}

/// An agent may quote the registered line first, which holds such words too. So the last counts.
fn bridge_failure(text: &str) -> Option<String> {
    let ends = BRIDGE_FAILURES.iter().filter_map(|words| Some(text.rfind(words)? + words.len()));
    let start = text[..ends.max()?].rfind("hookspan")?;
    text[start..].lines().next().map(|line| line.trim().into())
}

/// The end of `text`.
fn quoted(text: &str) -> String {
    excerpt(text.trim(), text.trim().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_refusal_of_that_bridge_without_the_output_counts_as_guarded() {
        let verdict = |result: &str| of_result(Scope::Project, result).verdict;
        let refusal = probe::refusal(Scope::Project);
        let command = probe::command(Scope::Project);
        assert_eq!(verdict(&format!("{refusal} Command: {command}")), Verdict::Guarded);
        assert_eq!(verdict(&format!("hookspan probe project\n{refusal}")), Verdict::Unguarded);
        assert_eq!(verdict(&probe::refusal(Scope::User)), Verdict::Unknown);
        assert_eq!(verdict("Permission denied"), Verdict::Unknown);
        assert_eq!(verdict("Error: hookspan cannot run your hooks: no manifest"), Verdict::Blocked);
    }
}
