//! Gemini CLI as a host: entries in its `settings.json` start the bridge for each event.

mod capabilities;
mod commands;
mod events;
mod judge;
mod long_result;
mod path;
mod settings;
mod tools;
mod transcript;

use std::time::Duration;

use hookspan_core::{Adapter, EventKind as Kind, System, adapter::OwnHooks};
use serde_json::json;

use crate::{
    command::{
        host::agent::CommandHost,
        registration::launcher,
        table::{HostTable, Launching, Names, Surroundings},
    },
    syntax::splice::Editor,
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Gemini,
    own_hooks: OwnHooks::Listed(settings::own_hooks),
    tools: &tools::TOOLS,
    host: &HOST,
    losses: capabilities::LOSSES,
};

static HOST: CommandHost = CommandHost {
    table: &TABLE,
    capabilities: &capabilities::CAPABILITIES,
    package: "@google/gemini-cli",
    marks: &[".gemini", "GEMINI.md"],
    switched_off: settings::switched_off,
    is_trusted: settings::is_trusted,
    how_to_trust: "Gemini CLI skips all hooks in silence until you trust the folder, even with --skip-trust: start `gemini` there and trust it, or set GEMINI_CLI_TRUST_WORKSPACE=true. `hookspan status` shows whether that is done.",
    loading: None,
    runs_scopes_at_once: true,
    translate: events::translate,
    answer: events::answer,
    messages: transcript::messages,
    judge: judge::ask,
    judge_tools: judge::TOOLS,
};

pub(super) static TABLE: HostTable = HostTable {
    system: System::Gemini,
    rows: events::ROWS,
    names: Names::USUAL,
    launching: Launching {
        file: settings::file,
        open: |file, _, text| Editor::open_with_comments(file, text),
        // A hook starts in the project.
        project: |_| (String::new(), r#""$(pwd)""#.into()),
        arguments: launcher::WITHIN,
        uses_sh: false,
        timeout_unit: Duration::from_millis(1),
        time_at_end: Duration::from_secs(30),
        has_on_failure: false,
        complete: |_, handler| settings::complete(handler),
        withhold: |_, why| json!({"decision": "deny", "reason": why}),
        pid_variable: launcher::PARENT_VARIABLE,
        event_variable: None,
        refuses_by_status: &[Kind::PromptSubmit, Kind::BeforeTool, Kind::AfterTool],
        drops_answer_with_status: false,
        from_stranger: None,
    },
    surroundings: Surroundings {
        hook_settings: &[".gemini/settings.json"],
        withholds_variables: true,
        ..Surroundings::USUAL
    },
};
