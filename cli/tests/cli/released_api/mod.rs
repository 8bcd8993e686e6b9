//! The Rust programs that the released docs show. The names that they use are the promised API.
//!
//! These are frozen copies: if one stops compiling or passing, change the library and not the copy.

mod adapters;
mod conformance;
mod core;
mod embed;
