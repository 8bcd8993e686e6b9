//! The conformance suite: cases as data, a scripted model, and subjects judged from outside.
//!
//! ```
//! use hookspan_conformance::{Network, Report, Runner, Suite};
//!
//! let suite = Suite::load(None, None, &["claude/exit-codes/exit-2-blocks-the-call".into()])?;
//! // Only a subject that needs a migration runs the `hookspan` binary.
//! let runner = Runner::new("reference", "hookspan".as_ref())?;
//! let results = runner.run(suite.cases(), runner.usual_jobs(), &|result| println!("{}", result.id));
//!
//! let report = Report::new(results, Network::Open { reason: "it was not isolated".into() });
//! assert_eq!(report.summary.score, Some(100.0));
//! # Ok::<(), hookspan_conformance::Error>(())
//! ```
//!
//! A [`Suite`] is loaded and narrowed, a [`Runner`] plays it on one subject, and the results make a [`Report`].

mod baseline;
mod bridge;
mod case;
mod error;
mod excerpt;
mod input;
mod journal;
mod level;
mod login_shell;
mod model;
mod network;
mod piped;
mod process;
#[cfg(test)]
mod proofs;
mod report;
mod requirement;
mod runner;
mod scenario;
mod setup;
#[cfg(test)]
mod spec;
mod stage;
mod subject;
mod suite;
mod terminal;
mod together;
mod verdict;
#[doc(hidden)]
pub mod verify;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::case::Case;
pub use crate::error::Error;
pub use crate::network::Network;
pub use crate::report::{CaseResult, Report, Summary};
pub use crate::runner::Runner;
pub use crate::suite::Suite;
// These are for the `hookspan` binary, and may change in any version.
#[doc(hidden)]
pub use crate::{
    baseline::Baseline,
    level::Level,
    report::{Diff, Mismatch, Status, Totals},
    requirement::text as requirement_text,
    scenario::Scenarios,
    suite::Shard,
};

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
