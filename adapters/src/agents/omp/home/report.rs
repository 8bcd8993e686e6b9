//! What the worker that runs omp's modules reports and asks for.

use hookspan_core::adapter::Question;
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf};

/// What the worker saw a handler do. `worker/call.ts` writes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Report {
    /// An object if the handler returned anything truthy.
    pub(super) returned: Value,
    pub(super) error: Option<String>,
    pub(super) timed_out: bool,
    /// The event's changeable field, if the handler changed it in place.
    pub(super) mutated: Option<Value>,
    /// What the handler put in that field's place.
    pub(super) assigned: Option<Value>,
    pub(super) said: Vec<Said>,
    pub(super) notices: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) aborted: bool,
    /// A part of omp's API that the handler needed, and that is missing here.
    pub(super) lacks: Option<String>,
    pub(super) interrupted: bool,
    /// Whether it took text out of the messages that a compaction is about.
    pub(super) abridged: bool,
    /// Whether it was abandoned because its dialog could not be shown.
    pub(super) unasked: bool,
}

/// What the worker asks for while a handler runs. `worker/line.ts` writes it.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Request {
    Dialog { dialog: Question, handler: String },
    Fact { about: String, file: PathBuf },
}

#[derive(Deserialize)]
pub(super) struct Said {
    pub(super) text: String,
    pub(super) wakes: bool,
}
