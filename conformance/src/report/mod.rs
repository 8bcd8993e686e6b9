//! The results of a run, and the score that they add up to.

mod badge;
mod diff;
mod html;
mod junit;
mod result;
mod stored;
mod summary;

use serde::Serialize;

pub use self::diff::Diff;
#[cfg(test)]
pub(crate) use self::result::tests;
pub use self::result::{CaseResult, Mismatch, Status};
pub use self::summary::{Summary, Totals};
use crate::Network;

const SUITE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// A whole run, in the form that `--format json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The version of hookspan, which the suite is part of.
    pub(crate) suite_version: &'static str,
    #[doc(hidden)]
    pub network: Network,
    /// The counts and the score.
    pub summary: Summary,
    /// The same for each subject and dialect, with the subject's version, and by group.
    #[doc(hidden)]
    pub totals: Vec<Totals>,
    #[doc(hidden)]
    pub cases: Vec<CaseResult>,
}

impl Report {
    /// Adds up `cases`.
    pub fn new(cases: Vec<CaseResult>, network: Network) -> Self {
        Self {
            suite_version: SUITE_VERSION,
            network,
            summary: Summary::of(&cases),
            totals: Totals::of(&cases),
            cases,
        }
    }
}
