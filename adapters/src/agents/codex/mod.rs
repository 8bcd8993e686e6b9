//! Codex: commands in `hooks.json` and `config.toml`, which are told about events as JSON.

pub(crate) mod events;
pub(crate) mod home;
mod host;
pub(crate) mod rules;
pub(crate) mod source;
pub(crate) mod tools;

use std::time::Duration;

use hookspan_core::{Adapter, EventKind as Kind, System, adapter::OwnHooks};
use serde_json::json;

use self::host::{capabilities, login_shell, start, windows, worktrees};
use crate::command::{
    host::agent_process,
    registration::launcher,
    source::write,
    table::{HostTable, Launching, Loading, Names, Sandbox, Surroundings, Table},
};

/// Implements every part of the adapter.
pub(crate) struct Codex;

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Codex,
    own_hooks: OwnHooks::Portable { source: &Codex, home: &Codex },
    tools: &Codex,
    host: &Codex,
    losses: capabilities::LOSSES,
};

pub(crate) static TABLE: Table = Table {
    host: HostTable {
        system: System::Codex,
        rows: &events::ROWS,
        names: Names::USUAL,
        launching: Launching {
            file: |scope, places| source::file(scope, places, "hooks.json"),
            open: |file, scope, text| Ok(write::open(&TABLE, file, scope, text)?.0),
            project: start::project,
            arguments: "",
            uses_sh: false,
            timeout_unit: Duration::from_secs(1),
            time_at_end: Duration::from_secs(3),
            has_on_failure: true,
            complete: start::lift_context_limit,
            withhold: |_, why| json!({"decision": "block", "reason": format!("Result withheld: {why}")}),
            pid_variable: launcher::PARENT_VARIABLE,
            event_variable: None,
            refuses_by_status: &[
                Kind::PromptSubmit,
                Kind::BeforeTool,
                Kind::PermissionAsked,
                Kind::AfterTool,
                Kind::Stop,
                Kind::SubagentStop,
            ],
            drops_answer_with_status: true,
            from_stranger: None,
        },
        surroundings: Surroundings {
            hook_settings: &[
                ".codex/hooks.json",
                ".codex/config.toml",
                ".codex/hooks",
                start::LAUNCHER,
                ".codex/hookspan",
            ],
            adds_to_commands: true,
            shared_switch: Some(|| windows::switch(agent_process::id(&TABLE))),
            spoils_answers: login_shell::complaint,
            obstacle: |places, scope, _| worktrees::unread(scope, places).map(|why| why + "."),
            sandbox: Some(Sandbox {
                launcher: start::LAUNCHER,
                user_folder: |places| {
                    places.var("CODEX_HOME").map_or_else(|| places.home.join(".codex"), Into::into)
                },
                user_folder_in_shell: "${CODEX_HOME:-$HOME/.codex}",
            }),
            ..Surroundings::USUAL
        },
    },
    loading: Loading {
        read: source::read_document,
        handler: source::handler::read,
        cost: source::handler::cost,
        is_lenient: true,
        unparsed: rules::of_unparsed,
        unknown_event: &rules::UNKNOWN_EVENT,
    },
};
