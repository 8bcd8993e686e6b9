//! Tests of the binary, as users run it.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod migrate;
mod migrate_safety;
mod project;
mod round_trips;
