//! The part of a table for behaviour that only some agents have.

use std::path::{Path, PathBuf};

use hookspan_core::{Places, Scope};
use serde_json::Value;

/// The unusual behaviour of an agent that the bridge must allow for.
pub(crate) struct Quirks {
    /// Whether it starts the bridges of all scopes at the same time, so that none sees another's answer.
    pub runs_scopes_at_once: bool,
    /// Whether it turns the hyphens in the name of an MCP server or tool into underscores.
    pub drops_hyphens: bool,
    /// Whether it keeps some of its own variables from hooks.
    pub withholds_variables: bool,
    /// The variables that it gives to hooks, and from which a hook would take it to be running there.
    pub telling_variables: &'static [&'static str],
    /// Whether it starts an MCP server without the variables that it gives to hooks.
    pub hides_variables_from_servers: bool,
    /// Whether a bridge may put code before a command that no hook has changed.
    pub adds_to_commands: bool,
    /// Whether it loads hooks only at the root of a repository, wherever it is started.
    pub loads_at_root: bool,
    /// Whether, in this linked worktree, it calls the bridge of the repository's first checkout.
    pub calls_first_checkout: fn(&Places) -> bool,
    /// The name of the agent that sent an event, if that is certainly another one which loads this one's hooks.
    pub other_sender: fn(&Value) -> Option<&'static str>,
    /// For an agent whose windows may share one process: which of them have `HOOKSPAN_OFF=1`, if they share it now.
    pub shared_switch: Option<fn() -> Option<Switch>>,
    /// Why, on this machine, the agent would ignore every answer except a refusal, and the way out.
    pub spoils_answers: fn(&Places) -> Option<String>,
    /// Why the agent cannot reach a bridge of this scope, or its binary at this path, and the way out.
    pub obstacle: fn(&Places, Scope, Option<&Path>) -> Option<String>,
    /// Why a bridge of this scope works only in part, and the way out.
    pub warning: fn(Scope, &Places) -> Option<String>,
    pub sandbox: Option<Sandbox>,
}

impl Quirks {
    pub(crate) const NONE: Self = Self {
        runs_scopes_at_once: false,
        drops_hyphens: false,
        withholds_variables: false,
        telling_variables: &[],
        hides_variables_from_servers: false,
        adds_to_commands: false,
        loads_at_root: false,
        calls_first_checkout: |_| false,
        other_sender: |_| None,
        shared_switch: None,
        spoils_answers: |_| None,
        obstacle: |_, _, _| None,
        warning: |_, _| None,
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

/// The places where the model cannot write, for an agent that runs the model's commands in a
/// sandbox and hooks outside it.
pub(crate) struct Sandbox {
    /// The launcher of a project's bridge.
    pub launcher: &'static str,
    /// The agent's folder for this user.
    pub user_folder: fn(&Places) -> PathBuf,
    /// The same folder, as shell code.
    pub user_folder_in_shell: &'static str,
}
