//! The types of a table, which says how one agent runs commands from its settings.

use std::{
    ops::{Deref, Range},
    path::{Path, PathBuf},
    time::Duration,
};

use hookspan_core::{
    Decision, Diagnostic, Effect, EventKind as Kind, Fault, Hook, Origin, Places, Policy, Rule,
    Scope, System,
    adapter::{Damage, EventSpec, Reading, Registration},
};
use serde_json::Value;

use super::{
    answer::{Answer, Keys},
    source::handler::Flaw,
};
use crate::syntax::{
    document::{Document, Node, Unparsed},
    splice::Editor,
};

/// One agent, as a host.
pub(crate) struct HostTable {
    pub system: System,
    pub rows: &'static [Row],
    pub names: Names,
    pub launching: Launching,
    pub surroundings: Surroundings,
}

/// What the bridge must know about the agent's files and processes.
pub(crate) struct Surroundings {
    /// The files and folders that decide which hooks run, below a project or the home folder.
    pub hook_settings: &'static [&'static str],
    /// Whether it keeps some of its own variables from hooks.
    pub withholds_variables: bool,
    /// Whether a bridge may put code before a command that no hook has changed.
    pub adds_to_commands: bool,
    /// Whether it loads hooks at the root of a repository alone, wherever it is started.
    pub loads_at_root: bool,
    /// For an agent whose windows may share one process: what their `HOOKSPAN_OFF` says, if they do now.
    pub shared_switch: Option<fn() -> Option<Switch>>,
    /// Why the agent would ignore all that a hook answers but a refusal on this machine, with the way out.
    pub spoils_answers: fn(&Places) -> Option<String>,
    /// Why the agent cannot reach a bridge of this scope, or its binary at this path, with the way out.
    pub obstacle: fn(&Places, Scope, Option<&Path>) -> Option<String>,
    pub sandbox: Option<Sandbox>,
}

impl Surroundings {
    pub(crate) const USUAL: Self = Self {
        hook_settings: &[],
        withholds_variables: false,
        adds_to_commands: false,
        loads_at_root: false,
        shared_switch: None,
        spoils_answers: |_| None,
        obstacle: |_, _, _| None,
        sandbox: None,
    };
}

/// Which of an agent's open windows were started with `HOOKSPAN_OFF=1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Switch {
    None,
    Some,
    All,
}

/// For an agent that runs the model's commands in a sandbox and its hooks outside it: where the
/// model cannot write.
pub(crate) struct Sandbox {
    /// The launcher of a project's bridge.
    pub launcher: &'static str,
    /// The agent's folder for this user.
    pub user_folder: fn(&Places) -> PathBuf,
    /// The same, as the shell finds it.
    pub user_folder_in_shell: &'static str,
}

/// One agent whose own hooks are read too.
pub(crate) struct Table {
    pub host: HostTable,
    pub loading: Loading,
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
    /// Claude Code's, which other agents have taken up.
    pub(crate) const USUAL: Self = Self {
        event: "hook_event_name",
        session: "session_id",
        tool: "tool_name",
        input: "tool_input",
        call_id: "tool_use_id",
        response: "tool_response",
    };
}

/// How the agent reads its files of hooks.
pub(crate) struct Loading {
    /// The hooks of a file, and what is wrong with it.
    pub read: fn(&Document, Scope) -> Reading,
    pub handler: fn(&Node, Origin) -> Result<Hook, Flaw>,
    /// What the agent makes of a part of `hooks` that has a flaw, under this event if any.
    pub cost: fn(Option<&str>, &Node, Flaw) -> Cost,
    /// Whether null is as good as absent, and a group may lack its hooks.
    pub is_lenient: bool,
    pub unparsed: fn(&Unparsed) -> &'static Rule,
    pub unknown_event: &'static Rule,
}

/// A finding, with how much of the file it costs.
pub(crate) type Cost = (&'static Rule, Damage, Range<usize>, String);

/// How the agent starts the bridge.
pub(crate) struct Launching {
    /// The file into which hookspan writes at a scope, as a portable path, if the agent has that scope.
    pub file: fn(Scope, Option<&Places>) -> Option<String>,
    /// Opens that file, given with its scope and its text, unless the agent would drop it.
    pub open: fn(&str, Scope, &str) -> Result<Editor, Fault>,
    /// The shell code that must run first, and then the project's folder as one word.
    pub project: fn(&Registration<'_>) -> (String, String),
    /// Further arguments for `hookspan hook`.
    pub arguments: &'static str,
    /// Whether the agent runs a command with `/bin/sh`, and not with the user's own shell.
    pub uses_sh: bool,
    /// What one step of a handler's `timeout` is.
    pub timeout_unit: Duration,
    /// The longest time that a hook can get on an interrupt, and at the end of a session.
    pub time_at_end: Duration,
    /// Whether `"onFailure": "block"` closes a gate whose line fails or runs out of time.
    pub has_on_failure: bool,
    /// Gives the handler of a row what else the agent needs.
    pub complete: fn(&Row, &mut Value),
    /// The answer on this event that keeps a tool's result from the model, for this reason.
    pub withhold: fn(&str, &str) -> Value,
    /// The variable that holds the id of the agent's process.
    pub pid_variable: &'static str,
    /// The variable that names the event, if a payload does not.
    pub event_variable: Option<&'static str>,
    /// The events on which exit status 2 refuses, even if stdout holds more than the answer.
    pub refuses_by_status: &'static [Kind],
    /// Whether the agent then reads stderr alone.
    pub drops_answer_with_status: bool,
    /// A shell test for an event on stdin from another agent that loads this one's hooks.
    pub from_stranger: Option<&'static str>,
}

impl HostTable {
    /// The first row of the event that hooks register as `name`.
    pub(crate) fn row(&self, name: &str) -> Option<&'static Row> {
        self.rows.iter().find(|row| row.spec.name == name)
    }

    /// The JSON that stands in for the bridge's answer when that has failed, where JSON does.
    pub(crate) fn failure_answer(&self, row: &Row, missing: Missing, why: &str) -> Option<Value> {
        let event = row.spec.name;
        let text = Some(why.to_owned());
        let answer = match missing {
            Missing::Denies => {
                Answer { decision: Decision::Deny, reason: text, ..Answer::default() }
            }
            Missing::Warns => Answer { notice: text, ..Answer::default() },
            Missing::Withholds => return Some((self.launching.withhold)(event, why)),
            Missing::Blocks | Missing::Passes => return None,
        };
        Some(row.keys.write(event, answer))
    }

    /// Whether a bridge that has failed on this event exits with status 2.
    pub(crate) fn refuses_failure_by_status(&self, row: &Row) -> bool {
        matches!(row.bridge, Some((Missing::Blocks, _)))
            || row.fails_closed() && self.launching.refuses_by_status.contains(&row.spec.kind)
    }

    /// The rows for which a bridge is registered if its hooks need these kinds of event, or any.
    pub(crate) fn registered(&self, needed: Option<&[Kind]>) -> impl Iterator<Item = &'static Row> {
        // Beside the gate before a tool, these come at most once a turn and so cost little.
        let always = [
            Kind::SessionStart,
            Kind::PromptSubmit,
            Kind::BeforeTool,
            Kind::Stop,
            Kind::SessionEnd,
        ];
        let is_needed =
            move |kind| always.contains(&kind) || needed.is_none_or(|all| all.contains(&kind));
        self.rows.iter().filter(move |row| row.raises().any(is_needed))
    }

    /// The kinds of event of which a bridge that is registered for `needed` misses none.
    pub(crate) fn reach(&self, needed: &[Kind]) -> Vec<Kind> {
        let names: Vec<_> = self.registered(Some(needed)).map(|row| row.spec.name).collect();
        let (within, without): (Vec<&Row>, Vec<&Row>) =
            self.rows.iter().partition(|row| names.contains(&row.spec.name));
        let mut kinds: Vec<_> = within.into_iter().flat_map(Row::raises).collect();
        kinds.retain(|&kind| !without.iter().any(|row| row.raises().any(|other| other == kind)));
        kinds.sort();
        kinds.dedup();
        kinds
    }
}

impl Table {
    pub(crate) fn diagnose(&self, unparsed: Unparsed) -> Diagnostic {
        let rule = (self.loading.unparsed)(&unparsed);
        Diagnostic::new(rule, &unparsed.file, unparsed.position, unparsed.why)
    }
}

/// What exit status 2, or `"decision": "block"`, does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    /// Nothing; the user is told.
    Ignored,
    BlocksCall,
    /// Only the event's own `decision` object counts.
    NeedsJson,
    DropsPrompt,
    /// The model is told, and the result stays.
    Feedback,
    EndsTurn,
    /// The model gets another round.
    Continues,
    CancelsCompaction,
    /// Whatever else was about to happen does not.
    Refuses,
}

/// What an entry of the bridge does when the binary is missing or fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    /// It exits with status 2 and the reason on stderr.
    Blocks,
    /// It refuses in its answer.
    Denies,
    Withholds,
    Warns,
    /// An entry that warns has just run, or is about to.
    Passes,
}

/// One event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub spec: EventSpec,
    /// The payload field that a matcher is tested against.
    pub subject: Option<&'static str>,
    /// Lists of the payload's fields beside the common ones, if it is known in full.
    pub fields: Option<&'static [&'static str]>,
    pub objection: Objection,
    /// Whether plain text on stdout reaches the model.
    pub shows_stdout: bool,
    pub keys: &'static Keys,
    /// If a bridge can listen here: how it fails, and the kinds of event that it raises beside the row's own.
    pub bridge: Option<(Missing, &'static [Kind])>,
}

impl Row {
    pub(crate) const fn new(
        name: &'static str,
        kind: Kind,
        objection: Objection,
        effects: &'static [Effect],
    ) -> Self {
        let policy = Policy::CONCURRENT.within(Duration::from_secs(600));
        let spec = EventSpec::new(name, kind, policy, effects);
        let keys = &Keys::PLAIN;
        Self {
            spec,
            subject: None,
            fields: None,
            objection,
            shows_stdout: false,
            keys,
            bridge: None,
        }
    }

    pub(crate) const fn observer(name: &'static str, kind: Kind) -> Self {
        Self::new(name, kind, Objection::Ignored, &[])
    }

    /// An event of an agent that is no home, where only the bridge's answer matters.
    pub(crate) const fn hosted(
        name: &'static str,
        kind: Kind,
        keys: &'static Keys,
        missing: Missing,
        also_raises: &'static [Kind],
    ) -> Self {
        Self::observer(name, kind).answered(keys).bridged(missing, also_raises)
    }

    pub(crate) const fn refusable(name: &'static str, kind: Kind) -> Self {
        Self::new(name, kind, Objection::Refuses, &[Effect::Block])
    }

    pub(crate) const fn on(mut self, subject: &'static str) -> Self {
        self.spec = self.spec.matched();
        self.subject = Some(subject);
        self
    }

    pub(crate) const fn told(mut self, fields: &'static [&'static str]) -> Self {
        self.fields = Some(fields);
        self
    }

    pub(crate) const fn answered(mut self, keys: &'static Keys) -> Self {
        self.keys = keys;
        self
    }

    pub(crate) const fn bridged(mut self, missing: Missing, also_raises: &'static [Kind]) -> Self {
        self.bridge = Some((missing, also_raises));
        self
    }

    pub(crate) const fn showing_stdout(mut self) -> Self {
        self.shows_stdout = true;
        self
    }

    pub(crate) const fn policy(mut self, policy: Policy) -> Self {
        self.spec.policy = policy;
        self
    }

    /// Whether an answer on this event can have `effect`.
    pub(crate) fn can(&self, effect: Effect) -> bool {
        self.spec.effects.contains(&effect)
    }

    /// Whether a bridge that has failed here must keep things from going ahead.
    pub(crate) fn fails_closed(&self) -> bool {
        matches!(self.bridge, Some((Missing::Blocks | Missing::Denies | Missing::Withholds, _)))
    }

    /// The kinds of event that a bridge raises here.
    pub(crate) fn raises(&self) -> impl Iterator<Item = Kind> {
        self.bridge.iter().flat_map(|(_, also)| also.iter().copied().chain([self.spec.kind]))
    }

    /// The names of its own fields.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.fields.into_iter().flatten().flat_map(|names| names.split(' '))
    }
}

/// The rows as the core takes them.
pub(crate) const fn specs<const N: usize>(rows: &[Row; N]) -> [EventSpec; N] {
    let mut specs = [rows[0].spec; N];
    let mut index = 0;
    while index < N {
        specs[index] = rows[index].spec;
        index += 1;
    }
    specs
}
