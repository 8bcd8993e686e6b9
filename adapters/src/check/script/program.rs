//! Describes how a hook runs its program, since that decides what counts as a fault in the program.

use std::ops::Range;

use hookspan_core::Rule;
use serde_json::Value;

use crate::{
    command::table::{Row, Table},
    syntax::program::{COMPUTED, Program},
};

/// The facts about an agent that the shared rules need, and the codes under which they report.
pub(crate) struct AgentFacts {
    pub table: &'static Table,
    /// The fields that any payload may have.
    pub common_fields: &'static [&'static str],
    /// The keys of the input of tools that the agent no longer has.
    pub retired_inputs: &'static [(&'static str, &'static [&'static str])],
    /// Every name that a matcher on a tool event can fit, except those of MCP tools.
    pub tool_names: fn() -> Vec<&'static str>,
    pub unknown_field: &'static Rule,
    pub exit_1: &'static Rule,
    pub cannot_block: &'static Rule,
    pub reason_on_stdout: &'static Rule,
}

/// A hook that runs a program directly: it passes the payload on, and returns the status and output.
#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub row: &'static Row,
    pub matcher: Option<String>,
    pub in_plugin: bool,
    pub in_background: bool,
    pub fails_closed: bool,
    /// Whether it passes arguments. A script that takes arguments may serve several events.
    pub has_arguments: bool,
}

/// A finding in a program's text.
pub(crate) type Finding = (&'static Rule, Range<usize>, String);

/// Whether `program` may hold code for events that `uses` do not raise.
pub(crate) fn serves_other_events(program: &Program, uses: &[Use]) -> bool {
    uses.is_empty()
        || uses.iter().any(|one| one.has_arguments)
        || program.text.contains("hook_event_name")
}

/// The answer without its computed values, which are assumed to be right.
pub(crate) fn without_computed(json: &Value, event: &str) -> Value {
    let Value::Object(members) = json else { return json.clone() };
    let settle = |(key, value): (&String, &Value)| match value == COMPUTED {
        true => (key == "hookEventName").then(|| (key.clone(), event.into())),
        false => Some((key.clone(), without_computed(value, event))),
    };
    members.iter().filter_map(settle).collect()
}

/// Whether a program's text has the words of a JSON answer that refuses.
pub(crate) fn may_refuse_in_json(program: &Program) -> bool {
    let has = |word| program.text.contains(word);
    has("permissionDecision") || has("decision") && (has("block") || has("deny"))
}

/// The places of `word` outside comment lines.
pub(crate) fn in_code<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_code = move |at: &usize| {
        let line = text[..*at].rsplit('\n').next().unwrap_or_default().trim_start();
        !["#", "//", "* "].iter().any(|sign| line.starts_with(sign))
    };
    let starts = text.match_indices(word).map(|(at, _)| at).take(1000);
    starts.filter(is_code).map(move |at| at..at + word.len())
}
