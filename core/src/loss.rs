//! A loss: one way in which a hook behaves differently under a host than at home.

use serde::{Deserialize, Serialize};

/// How well a hook survives a move. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// It behaves the same.
    Exact,
    /// It has the same effect, by other means.
    Adapted,
    /// It stops more than at home.
    Stricter,
    /// It cannot be judged without running it. It still runs.
    Unknown,
    /// It fires, but something gets past it or part of its answer is lost.
    Weaker,
    /// It never fires.
    Inert,
}

impl Grade {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Grade::Exact => "exact",
            Grade::Adapted => "adapted",
            Grade::Stricter => "stricter",
            Grade::Unknown => "unknown",
            Grade::Weaker => "weaker",
            Grade::Inert => "inert",
        }
    }

    /// Whether a gate with this grade needs the user's consent.
    pub fn weakens(self) -> bool {
        self >= Grade::Unknown
    }
}

/// One kind of change, with a code that never changes its meaning.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Loss {
    /// Lower-case words joined by hyphens.
    pub code: &'static str,
    /// What it does to a hook's grade.
    pub grade: Grade,
    /// What the user will see, as a sentence.
    pub consequence: &'static str,
    /// What to do about it, as a sentence. It is empty where there is no need to act.
    pub remedy: &'static str,
}

impl Loss {
    /// A row for a table of losses.
    pub const fn new(
        code: &'static str,
        grade: Grade,
        consequence: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self { code, grade, consequence, remedy }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_needs_consent_from_unknown_on() {
        use Grade::*;
        for grade in [Exact, Adapted, Stricter, Unknown, Weaker, Inert] {
            assert_eq!(grade.weakens(), [Unknown, Weaker, Inert].contains(&grade));
            assert_eq!(serde_json::json!(grade), grade.name());
        }
    }
}
