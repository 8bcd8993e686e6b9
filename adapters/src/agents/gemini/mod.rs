//! Gemini CLI as a host: entries in its `settings.json` start the bridge for each event.

mod capabilities;
mod commands;
mod events;
mod judge;
mod long_result;
mod mode;
pub(super) mod package;
mod path;
mod settings;
mod tools;
mod transcript;

use std::time::Duration;

use hookspan_core::{
    Adapter, EventKind as Kind, System,
    adapter::{HostInfo, OwnHooks},
};
use serde_json::json;

use crate::{
    command::{
        host::agent,
        registration::launcher,
        source::settings::untrusted,
        table::{
            Approval, EntryForm, HostTable, Launching, Names, ProjectFolder, Quirks, Settings,
        },
    },
    installed,
    syntax::splice::Editor,
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Gemini,
    own_hooks: OwnHooks::Listed(settings::own_hooks),
    tools: &tools::TOOLS,
    host: &TABLE,
    losses: capabilities::LOSSES,
};

const HOW_TO_TRUST: &str = "Gemini CLI skips all hooks in silence until you trust the folder, even with --skip-trust: start `gemini` there and trust it, or set GEMINI_CLI_TRUST_WORKSPACE=true. `hookspan status` shows whether that is done.";

pub(super) static TABLE: HostTable = HostTable {
    system: System::Gemini,
    info: HostInfo { capabilities: &capabilities::CAPABILITIES, marks: &[".gemini", "GEMINI.md"] },
    rows: events::ROWS,
    names: Names::DEFAULT,
    tools: &tools::TOOLS,
    installed_version: |places| installed::npm_version(places, "gemini", &["@google/gemini-cli"]),
    open: || agent::open(&TABLE, &events::HANDLERS),
    withhold: |_, why| json!({"decision": "deny", "reason": why}),
    settings: Settings {
        file: settings::file,
        form: EntryForm::Groups(|file, _, text| Editor::open_with_comments(file, text)),
        // A hook starts in the project.
        project: |_| ProjectFolder { setup: String::new(), word: r#""$(pwd)""#.into() },
        hook_files: &[".gemini/settings.json"],
        switched_off: |_, places| settings::switched_off(places),
        servers: None,
        approval: Some(Approval {
            how: HOW_TO_TRUST,
            missing: |_, places| {
                (!settings::is_trusted(places)).then(|| untrusted(System::Gemini, places))
            },
        }),
        also_loads: None,
    },
    launching: Launching {
        arguments: launcher::WITHIN,
        timeout_unit: Duration::from_millis(1),
        complete: |_, handler| settings::complete(handler),
        refuses_by_status: &[Kind::PromptSubmit, Kind::BeforeTool, Kind::AfterTool],
        ..Launching::DEFAULT
    },
    quirks: Quirks { runs_scopes_at_once: true, withholds_variables: true, ..Quirks::NONE },
};
