//! Copilot CLI as a host: a file in `.github/hooks/` starts the bridge for each event.

mod background;
mod capabilities;
mod context;
mod events;
mod judge;
mod long_output;
mod mode;
mod own_file;
pub(super) mod package;
mod session_names;
mod settings;
mod tools;
mod transcript;

use hookspan_core::{
    Adapter, EventKind as Kind, System,
    adapter::{HostInfo, OwnHooks},
};
use serde_json::json;

use crate::{
    command::{
        host::agent,
        registration::launcher,
        table::{Approval, EntryForm, HostTable, Launching, LoadedHooks, Names, Quirks, Settings},
    },
    installed,
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Copilot,
    own_hooks: OwnHooks::Listed(settings::own_hooks),
    tools: &tools::TOOLS,
    host: &TABLE,
    losses: capabilities::LOSSES,
};

const HOW_TO_TRUST: &str = "Copilot CLI skips a project's hooks in silence until you trust its folder: start `copilot` there, and have it remember the folder. `hookspan status` shows whether that is done.";

pub(super) static TABLE: HostTable = HostTable {
    system: System::Copilot,
    info: HostInfo {
        capabilities: &capabilities::CAPABILITIES,
        marks: &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"],
    },
    rows: events::ROWS,
    names: Names { tool: "toolName", input: "toolArgs", response: "toolResult", ..Names::DEFAULT },
    tools: &tools::TOOLS,
    installed_version: |places| installed::npm_version(places, "copilot", &["@github/copilot"]),
    open: || agent::open(&TABLE, &events::HANDLERS),
    withhold: |_, why| {
        let result = events::result(&format!("Result withheld: {why}"), true);
        json!({"modifiedResult": result})
    },
    settings: Settings {
        file: |scope, places| Some(settings::file(scope, places)),
        form: EntryForm::Custom(settings::register),
        project: settings::project,
        // `disableAllHooks` in Claude Code's files counts here too.
        hook_files: &[
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".copilot/settings.json",
            ".claude/settings.json",
            ".claude/settings.local.json",
        ],
        switched_off: |_, places| settings::switched_off(places),
        servers: None,
        approval: Some(Approval { how: HOW_TO_TRUST, missing: settings::untrusted }),
        also_loads: Some(LoadedHooks { system: System::Claude, hooks: settings::loaded_hooks }),
    },
    launching: Launching {
        arguments: launcher::WITHIN,
        // The bash that Copilot starts would read the `BASH_ENV` file, whose output would spoil the answer.
        complete: |row, handler| {
            handler["env"] = json!({events::VARIABLE: row.name, "BASH_ENV": ""})
        },
        event_variable: Some(events::VARIABLE),
        refuses_by_status: &[Kind::BeforeTool],
        other_agent_test: Some(r#"[ -z "$COPILOT_CLI" ] && grep -q '"hook_event_name"'"#),
        ..Launching::DEFAULT
    },
    quirks: Quirks {
        withholds_variables: true,
        telling_variables: &[
            "COPILOT_CLI",
            "COPILOT_PLUGIN_ROOT",
            "COPILOT_PLUGIN_DATA",
            "PLUGIN_ROOT",
            "PLUGIN_DATA",
        ],
        loads_at_root: true,
        other_sender: events::other_sender,
        obstacle: |places, _, binary| settings::hidden_by_sandbox(places, binary?),
        ..Quirks::NONE
    },
};
