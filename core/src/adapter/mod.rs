//! What hookspan needs to know about one hook system.
//!
//! A system plays three parts. As a [`Source`] its files are read and written. As a [`Home`] it
//! says what its hooks are told and what their answers mean. As a [`Host`] it raises events for
//! other systems' hooks and acts on the outcome. Its [`Tools`] serve both of the latter.

mod capability;
mod dialog;
mod fact;
mod home;
mod host;
mod source;
mod tools;

pub use capability::{Capabilities, Capability, Limit, When};
pub use dialog::{Answer, Question};
pub use fact::{Fact, Gap};
pub use home::{
    Context, EventSpec, Exchange, Failure, Home, Job, Judgement, Launch, Reply, Sample, WorkerSpec,
};
pub use host::{Dispatch, Host, HostSession, Link, Registration, Services, Transport};
pub use source::{
    Damage, Dead, Files, Listener, Looked, Problem, Reading, Scan, Selection, Source, Unmoved,
};
pub use tools::{Analysis, Opaque, ToolSpec, Tools, Workplace};

use crate::{Loss, System};

/// One hook system, in all its parts.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Adapter {
    /// Which system.
    pub system: System,
    /// Its files.
    pub source: &'static dyn Source,
    /// Its tools.
    pub tools: &'static dyn Tools,
    /// Its hooks' protocol.
    pub home: &'static dyn Home,
    /// Its agent.
    pub host: &'static dyn Host,
    /// Every loss that any of its parts can report.
    pub losses: &'static [&'static Loss],
}

impl Adapter {
    /// Puts the parts together.
    pub const fn new(
        system: System,
        source: &'static dyn Source,
        tools: &'static dyn Tools,
        home: &'static dyn Home,
        host: &'static dyn Host,
        losses: &'static [&'static Loss],
    ) -> Self {
        Self { system, source, tools, home, host, losses }
    }
}
