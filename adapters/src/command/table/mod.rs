//! The table in which an agent that runs commands describes itself.

mod launching;
mod loading;
mod quirks;
mod row;
mod running;
mod settings;

use std::{ops::Deref, sync::Arc};

use hookspan_core::{
    Decision, Diagnostic, EventKind as Kind, Places, System,
    adapter::{HostInfo, HostSession},
};
use serde_json::Value;

use super::{answer::HookAnswer, tools::toolbox::Toolbox};
use crate::syntax::document::Unparsed;

pub(crate) use self::{
    launching::{Launching, PARENT_VARIABLE},
    loading::{Cost, Loading},
    quirks::{Quirks, Sandbox, Switch},
    row::{IfBroken, Objection, Row, specs},
    running::Running,
    settings::{Approval, EntryForm, LoadedHooks, ProjectFolder, ServerFile, Settings},
};
/// All that the shared code must know to run hooks under one agent.
pub(crate) struct HostTable {
    pub system: System,
    pub info: HostInfo,
    /// Its events.
    pub rows: &'static [Row],
    pub names: Names,
    pub tools: &'static Toolbox,
    /// The version on `PATH`, if it can be found without starting the agent.
    pub installed_version: fn(&Places) -> Option<String>,
    /// Begins answering an event.
    pub open: fn() -> Arc<dyn HostSession>,
    /// The answer that keeps a tool's result from the model. It is given the event's name and the reason.
    pub withhold: fn(&str, &str) -> Value,
    pub settings: Settings,
    pub launching: Launching,
    pub quirks: Quirks,
}

/// The table of an agent whose own hooks are read too.
pub(crate) struct Table {
    pub host: HostTable,
    pub loading: &'static Loading,
    pub running: Running,
}

impl Deref for Table {
    type Target = HostTable;

    fn deref(&self) -> &HostTable {
        &self.host
    }
}

/// The keys under which a payload holds what every agent tells.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    pub event: &'static str,
    pub session: &'static str,
    pub tool: &'static str,
    pub input: &'static str,
    pub call_id: &'static str,
    pub response: &'static str,
}

impl Names {
    /// The keys that most agents use.
    pub(crate) const DEFAULT: Self = Self {
        event: "hook_event_name",
        session: "session_id",
        tool: "tool_name",
        input: "tool_input",
        call_id: "tool_use_id",
        response: "tool_response",
    };
}

/// The events for which every bridge is registered. Apart from the one before a tool, they come at
/// most once a turn and so cost little.
const ALWAYS_REGISTERED: [Kind; 5] =
    [Kind::SessionStart, Kind::PromptSubmit, Kind::BeforeTool, Kind::Stop, Kind::SessionEnd];

impl HostTable {
    /// The first row of the event that hooks register as `name`.
    pub(crate) fn row(&self, name: &str) -> Option<&'static Row> {
        self.rows.iter().find(|row| row.name == name)
    }

    /// The JSON that answers the event of `row` when the bridge has failed, if the answer is JSON.
    pub(crate) fn failure_answer(&self, row: &Row, why: &str) -> Option<Value> {
        let text = Some(why.to_owned());
        let answer = match row.if_broken {
            IfBroken::Denies => {
                HookAnswer { decision: Decision::Deny, reason: text, ..HookAnswer::default() }
            }
            IfBroken::Warns => HookAnswer { notice: text, ..HookAnswer::default() },
            IfBroken::Withholds => return Some((self.withhold)(row.name, why)),
            IfBroken::Blocks | IfBroken::Passes => return None,
        };
        Some(row.keys.write(row.name, answer))
    }

    /// Whether a bridge that has failed on this event exits with status 2.
    pub(crate) fn refuses_failure_by_status(&self, row: &Row) -> bool {
        row.if_broken == IfBroken::Blocks
            || row.fails_closed() && self.launching.refuses_by_status.contains(&row.kind)
    }

    /// The rows for which a bridge is registered if its hooks need these kinds of event. `None` means all.
    pub(crate) fn registered(&self, needed: Option<&[Kind]>) -> impl Iterator<Item = &'static Row> {
        let is_needed = move |kind| {
            ALWAYS_REGISTERED.contains(&kind) || needed.is_none_or(|all| all.contains(&kind))
        };
        self.rows.iter().filter(move |row| row.raises().any(is_needed))
    }

    /// The kinds of event that a bridge which is registered for `needed` sees every time they occur.
    pub(crate) fn reach(&self, needed: &[Kind]) -> Vec<Kind> {
        let names: Vec<_> = self.registered(Some(needed)).map(|row| row.name).collect();
        let (within, without): (Vec<&Row>, Vec<&Row>) =
            self.rows.iter().partition(|row| names.contains(&row.name));
        let mut kinds: Vec<_> = within.into_iter().flat_map(Row::raises).collect();
        kinds.retain(|&kind| !without.iter().any(|row| row.raises().any(|other| other == kind)));
        kinds.sort();
        kinds.dedup();
        kinds
    }
}

impl Table {
    /// The finding for a file that could not be parsed.
    pub(crate) fn diagnose(&self, unparsed: Unparsed) -> Diagnostic {
        let rule = (self.loading.unparsed)(&unparsed);
        Diagnostic::new(rule, &unparsed.file, unparsed.position, unparsed.why)
    }
}
