//! Copilot CLI as a host: a file in `.github/hooks/` starts the bridge for each event.

mod background;
mod capabilities;
mod context;
mod events;
mod judge;
mod long_output;
mod own_file;
mod session_names;
mod settings;
mod tools;
mod transcript;

use std::time::Duration;

use hookspan_core::{Adapter, EventKind as Kind, System, adapter::OwnHooks};
use serde_json::json;

use crate::{
    command::{
        host::agent::{CommandHost, Loading},
        registration::launcher,
        table::{HostTable, Launching, Names, Surroundings},
    },
    syntax::splice::Editor,
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Copilot,
    own_hooks: OwnHooks::Listed(settings::own_hooks),
    tools: &tools::TOOLS,
    host: &HOST,
    losses: capabilities::LOSSES,
};

static HOST: CommandHost = CommandHost {
    table: &TABLE,
    capabilities: &capabilities::CAPABILITIES,
    package: "@github/copilot",
    marks: &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"],
    switched_off: settings::switched_off,
    is_trusted: settings::is_trusted,
    how_to_trust: "Copilot CLI skips a project's hooks in silence until you trust its folder: start `copilot` there, and have it remember the folder. `hookspan status` shows whether that is done.",
    loading: Some(Loading {
        system: System::Claude,
        hooks: settings::loaded_hooks,
        register: settings::register,
    }),
    runs_scopes_at_once: false,
    translate: events::translate,
    answer: events::answer,
    messages: transcript::messages,
    judge: judge::ask,
    judge_tools: judge::TOOLS,
};

pub(super) static TABLE: HostTable = HostTable {
    system: System::Copilot,
    rows: events::ROWS,
    names: Names { tool: "toolName", input: "toolArgs", response: "toolResult", ..Names::USUAL },
    launching: Launching {
        file: settings::file,
        open: |file, _, text| Editor::open(file, text),
        project: settings::project,
        arguments: launcher::WITHIN,
        uses_sh: false,
        timeout_unit: Duration::from_secs(1),
        time_at_end: Duration::from_secs(30),
        has_on_failure: false,
        // The bash that Copilot starts would read the `BASH_ENV` file, and a word from that would spoil the answer.
        complete: |row, handler| {
            handler["env"] = json!({events::VARIABLE: row.spec.name, "BASH_ENV": ""});
        },
        withhold: |_, why| json!({"modifiedResult": events::result(&format!("Result withheld: {why}"), true)}),
        pid_variable: launcher::PARENT_VARIABLE,
        event_variable: Some(events::VARIABLE),
        refuses_by_status: &[Kind::BeforeTool],
        drops_answer_with_status: false,
        from_stranger: Some(r#"[ -z "$COPILOT_CLI" ] && grep -q '"hook_event_name"'"#),
    },
    surroundings: Surroundings {
        // `disableAllHooks` in Claude Code's files counts here too.
        hook_settings: &[
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".copilot/settings.json",
            ".claude/settings.json",
            ".claude/settings.local.json",
        ],
        withholds_variables: true,
        loads_at_root: true,
        obstacle: |places, _, binary| settings::hidden_by_sandbox(places, binary?),
        ..Surroundings::USUAL
    },
};
