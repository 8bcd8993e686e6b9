//! Claude Code: handlers in settings files, which are told about events as JSON.

pub(crate) mod events;
pub(crate) mod home;
mod host;
pub(crate) mod permissions;
pub(crate) mod source;
pub(crate) mod tools;

use hookspan_core::{
    Adapter, System,
    adapter::{HostInfo, OwnHooks},
};

use self::{
    host::{capabilities, other_agent, servers, start},
    source::{policy, settings},
};
use crate::command::{
    host::agent,
    source::write,
    table::{EntryForm, HostTable, Launching, Names, Quirks, ServerFile, Settings, Table},
};

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Claude,
    own_hooks: OwnHooks::Portable { source: &TABLE, home: &TABLE },
    tools: &tools::TOOLS,
    host: &TABLE.host,
    losses: capabilities::LOSSES,
};

pub(crate) static TABLE: Table = Table {
    host: HostTable {
        system: System::Claude,
        info: HostInfo {
            capabilities: &capabilities::CAPABILITIES,
            marks: &[".claude", ".claude-plugin"],
        },
        rows: &events::ROWS,
        names: Names::DEFAULT,
        tools: &tools::TOOLS,
        installed_version: host::agent::installed_version,
        open: || agent::open(&TABLE, &host::HANDLERS),
        withhold: start::withhold,
        settings: Settings {
            file: |scope, places| Some(settings::file_at(scope, places)),
            form: EntryForm::Groups(|file, scope, text| {
                Ok(write::open(&TABLE, file, scope, text)?.0)
            }),
            project: start::project,
            hook_files: &[".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"],
            switched_off: |_, places| policy::switched_off(places),
            servers: Some(ServerFile {
                path: |scope, places| Some(servers::file(scope, places)),
                is_one: servers::is_file,
                register: servers::register,
                unregister: servers::unregister,
            }),
            approval: None,
            also_loads: None,
        },
        launching: Launching {
            arguments: r#" --project "$CLAUDE_PROJECT_DIR""#,
            uses_sh: true,
            has_on_failure: true,
            pid_variable: "CLAUDE_PID",
            // Its `/bin/sh` reads no start-up file, and status 2 would put the whole line into the reason.
            refuses_by_status: &[],
            drops_answer_with_status: true,
            other_agent_test: Some(
                r#"[ -z "$CLAUDE_CODE_SESSION_ID" ] && grep -q '"cursor_version"'"#,
            ),
            ..Launching::DEFAULT
        },
        quirks: Quirks {
            runs_scopes_at_once: true,
            other_sender: other_agent::known_sender,
            ..Quirks::NONE
        },
    },
    loading: &source::LOADING,
    running: home::RUNNING,
};
