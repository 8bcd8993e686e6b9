//! The conformance suite: cases as data, a scripted model, and subjects judged from outside.
//!
//! A [`Suite`] is loaded and narrowed, a [`Runner`] plays it on one subject, and the results make a [`Report`].

mod baseline;
mod bridge;
mod case;
mod error;
mod html;
mod journal;
mod junit;
mod model;
mod network;
mod process;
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
