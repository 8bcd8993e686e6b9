//! One model of coding agents' lifecycle hooks, and an engine that runs them.
//!
//! ```
//! use hookspan_core::{Decision, Matcher, Outcome, Policy, combine};
//!
//! let matcher = Matcher::new(Some("Edit|Write"));
//! assert!(matcher.matches("Write") && !matcher.matches("NotebookEdit"));
//!
//! let answers = [
//!     Outcome::decided(Decision::Deny, ".env holds secrets"),
//!     Outcome::decided(Decision::Allow, "it is a small file"),
//! ];
//! let outcome = combine(&Policy::CONCURRENT, answers);
//! assert_eq!(outcome.decision, Decision::Deny);
//! assert_eq!(outcome.reason.as_deref(), Some(".env holds secrets"));
//! ```
//!
//! The model is the union of every [`System`]'s. A hook's *home* is the system that it was written
//! for; its *host* is the agent that it runs under. An [`Adapter`] translates between one system and
//! this model. Everything here is pure except [`engine`], which is behind the default feature of that name.

#[cfg(not(unix))]
compile_error!("hookspan runs on Linux and macOS. On Windows, install it inside WSL.");

mod action;
pub mod adapter;
mod diagnostic;
#[cfg(feature = "engine")]
pub mod engine;
mod event;
mod event_kind;
mod hook;
#[doc(hidden)]
pub mod json;
mod loss;
mod matcher;
mod message;
mod origin;
mod outcome;
#[doc(hidden)]
pub mod patch;
mod places;
mod policy;
mod system;

pub use action::{Action, ActionKind, Image, Original, ToolCall, ToolDefinition, ToolResult};
pub use adapter::Adapter;
pub use diagnostic::Fault;
#[doc(hidden)]
pub use diagnostic::{Diagnostic, Fix, Position, Rule, Severity};
pub use event::{Event, Payload, Session, Subagent};
pub use event_kind::EventKind;
pub use hook::{Handler, HandlerKind, Hook, Module, OnFailure, Options, RuleList};
#[doc(hidden)]
pub use loss::{Grade, Loss};
pub use matcher::{Matcher, MatcherError};
pub use message::{Message, Role, Usage};
pub use origin::{Origin, Owner, OwnerKind, Plugin};
pub use outcome::{Decision, Effect, KeepGoing, Outcome, Rewrites};
pub use places::Places;
#[doc(hidden)]
pub use places::{absolute, copy_of};
pub use policy::{Order, Policy, Tie, combine};
pub use system::{Scope, System, UnknownName};

/// A JSON object that keeps the order of its keys.
pub type Fields = serde_json::Map<String, serde_json::Value>;
