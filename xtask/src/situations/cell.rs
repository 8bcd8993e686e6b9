//! Judges one situation on one agent against the same situation at home.

use serde::{Deserialize, Serialize};

use super::data::Situation;
use super::play::{Obstacle, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// The home agent's own result, which the others are held to.
    Home,
    AsAtHome,
    /// Every sentinel holds that holds at home, and others too.
    StillGuards,
    /// A sentinel is missed, and `migrate` or `status` says something about this situation.
    Reported,
    /// A sentinel is missed, and they do not.
    Silent,
    NotApplicable,
    NotPlayed,
    /// `verify` says something else than the agent has done.
    Misjudged,
    /// The conversation did not reach its end.
    Error,
}

/// One result, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cell {
    pub(super) verdict: Verdict,
    /// The sentinels that hold at home and not here. At home, those that do not hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) missed: Vec<String>,
    /// What hookspan reported, or why the cell was not judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
    /// The verdict of `hookspan verify`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) verified: Option<String>,
}

impl Cell {
    pub(super) fn with_reason(verdict: Verdict, reason: &str) -> Self {
        Self { verdict, missed: Vec::new(), notes: vec![reason.into()], verified: None }
    }

    pub(super) fn is_failure(&self) -> bool {
        matches!(self.verdict, Verdict::Silent | Verdict::Misjudged | Verdict::Error)
    }

    /// The cell of an outcome whose sentinels could not be judged.
    fn of_obstacle(obstacle: &Obstacle) -> Self {
        match obstacle {
            Obstacle::Refused(why) => Self::with_reason(Verdict::Reported, why),
            Obstacle::Unsupported(why) => Self::with_reason(Verdict::NotPlayed, why),
            Obstacle::Error(why) => Self::with_reason(Verdict::Error, why),
        }
    }

    pub(super) fn at_home(home: &Outcome) -> Self {
        let missed = home.missed.keys().cloned().collect();
        let judged = Self { verdict: Verdict::Home, missed, notes: Vec::new(), verified: None };
        home.obstacle.as_ref().map_or(judged, Self::of_obstacle)
    }

    /// `plain` is the same agent's outcome in the plain situation, whose reports excuse nothing.
    pub(super) fn on_host(
        situation: &Situation,
        home: &Outcome,
        plain: &Outcome,
        here: &Outcome,
    ) -> Self {
        match (&here.obstacle, &plain.obstacle) {
            (Some(Obstacle::Refused(why)), Some(Obstacle::Refused(_))) => {
                return Self::with_reason(Verdict::Error, why);
            }
            (Some(obstacle), _) => return Self::of_obstacle(obstacle),
            (None, _) => {}
        }
        if let Some(why) = disagreement(here) {
            return Self::with_reason(Verdict::Misjudged, &why);
        }
        if home.obstacle.is_some() {
            return Self::with_reason(Verdict::NotPlayed, "there is no result at home");
        }
        let missed = here.missed.keys().filter(|name| !home.missed.contains_key(*name));
        let missed: Vec<_> = missed.cloned().collect();
        let notes: Vec<_> = here.reports.difference(&plain.reports).cloned().collect();
        let words = &situation.reported_with;
        let is_about_it =
            |note: &String| words.is_empty() || words.iter().any(|word| note.contains(word));
        let verdict = match missed.is_empty() {
            true if here.missed.len() < home.missed.len() => Verdict::StillGuards,
            true => Verdict::AsAtHome,
            false if notes.iter().any(is_about_it) => Verdict::Reported,
            false => Verdict::Silent,
        };
        Self {
            verdict,
            missed,
            notes,
            verified: here.verified.as_ref().map(|one| one.verdict.clone()),
        }
    }
}

/// How `verify` differs from what the agent has done with the calls that a guard refuses and allows.
fn disagreement(here: &Outcome) -> Option<String> {
    let verified = here.verified.as_ref()?;
    // An agent that loads Claude Code's hooks by itself may refuse the command without the bridge.
    let guards = ["refused command", "guarded full path"];
    let right = match guards.iter().any(|guard| here.missed.contains_key(*guard)) {
        false => "guarded",
        true if here.missed.contains_key("allowed command") => "blocked",
        true => "unguarded",
    };
    (verified.verdict != right)
        .then(|| format!("`verify` says {} and not {right}: {}", verified.verdict, verified.seen))
}
