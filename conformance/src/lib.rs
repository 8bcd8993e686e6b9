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
mod html;
mod input;
mod journal;
mod junit;
mod model;
mod network;
mod process;
#[cfg(test)]
mod proofs;
mod report;
mod requirement;
mod runner;
mod scenario;
#[cfg(test)]
mod spec;
mod stage;
mod subject;
mod suite;
mod terminal;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use baseline::Baseline;
pub use case::{Case, Level};
pub use error::Error;
pub use network::Network;
pub use report::{CaseResult, Mismatch, Report, Status, Summary};
pub use runner::Runner;
pub use scenario::Scenarios;
pub use suite::{Shard, Suite};

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
