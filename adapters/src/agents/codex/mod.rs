//! Codex: commands in `hooks.json` and `config.toml`, which are told about events as JSON.

pub(crate) mod events;
pub(crate) mod home;
mod host;
pub(super) mod package;
pub(crate) mod rules;
pub(crate) mod source;
pub(crate) mod tools;

use std::time::Duration;

use hookspan_core::{
    Adapter, EventKind as Kind, System,
    adapter::{HostInfo, OwnHooks},
};
use serde_json::json;

use self::host::{capabilities, login_shell, program, start, windows, worktrees};
use crate::{
    command::{
        host::{agent, agent_process},
        registration::receipt,
        source::write,
        table::{
            Approval, EntryForm, HostTable, Launching, Names, Quirks, Sandbox, ServerFile,
            Settings, Table,
        },
    },
    installed,
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Codex,
    own_hooks: OwnHooks::Portable { source: &TABLE, home: &TABLE },
    tools: &tools::TOOLS,
    host: &TABLE.host,
    losses: capabilities::LOSSES,
};

const HOW_TO_APPROVE: &str = "Codex skips a hook in silence until you approve it: start `codex` here, trust the folder, and approve hookspan's entries in `/hooks`. `hookspan status` shows whether that is done.";

pub(crate) static TABLE: Table = Table {
    host: HostTable {
        system: System::Codex,
        info: HostInfo { capabilities: &capabilities::CAPABILITIES, marks: &[".codex"] },
        rows: &events::ROWS,
        names: Names::DEFAULT,
        tools: &tools::TOOLS,
        installed_version: |places| installed::npm_version(places, "codex", &["@openai/codex"]),
        open: || agent::open(&TABLE, &host::HANDLERS),
        withhold: |_, why| json!({"decision": "block", "reason": format!("Result withheld: {why}")}),
        settings: Settings {
            file: |scope, places| source::file(scope, places, "hooks.json"),
            form: EntryForm::Groups(|file, scope, text| {
                Ok(write::open(&TABLE, file, scope, text)?.0)
            }),
            project: start::project,
            hook_files: &[
                ".codex/hooks.json",
                ".codex/config.toml",
                ".codex/hooks",
                start::LAUNCHER,
                ".codex/hookspan",
            ],
            switched_off: |scope, places| {
                worktrees::unread(scope, places).or_else(|| source::switched_off(places))
            },
            servers: Some(ServerFile {
                path: |scope, places| source::file(scope, places, "config.toml"),
                is_one: |file| file.ends_with(".toml"),
                register: |bridge, files, receipt| start::configure(bridge, true, files, receipt),
                unregister: |bridge, files| {
                    start::configure(bridge, false, files, &mut receipt::of(bridge))
                },
            }),
            approval: Some(Approval { how: HOW_TO_APPROVE, missing: program::unapproved }),
            also_loads: None,
        },
        launching: Launching {
            time_at_end: Duration::from_secs(3),
            has_on_failure: true,
            complete: start::lift_context_limit,
            refuses_by_status: &[
                Kind::PromptSubmit,
                Kind::BeforeTool,
                Kind::PermissionAsked,
                Kind::AfterTool,
                Kind::Stop,
                Kind::SubagentStop,
            ],
            drops_answer_with_status: true,
            ..Launching::DEFAULT
        },
        quirks: Quirks {
            runs_scopes_at_once: true,
            drops_hyphens: true,
            telling_variables: &["PLUGIN_ROOT", "PLUGIN_DATA"],
            hides_variables_from_servers: true,
            calls_first_checkout: worktrees::calls_first_checkout,
            warning: worktrees::uncommitted,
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
            ..Quirks::NONE
        },
    },
    loading: &source::LOADING,
    running: home::RUNNING,
};
