//! Claude Code: handlers in settings files, which are told about events as JSON.

pub(crate) mod events;
pub(crate) mod home;
mod host;
pub(crate) mod source;
pub(crate) mod tools;

use std::time::Duration;

use hookspan_core::{Adapter, System, adapter::OwnHooks};

use self::{
    host::{capabilities, start},
    source::{handler, rules, settings, strays},
};
use crate::command::{
    source::write,
    table::{HostTable, Launching, Loading, Names, Surroundings, Table},
};

/// Implements every part of the adapter.
pub(crate) struct Claude;

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Claude,
    own_hooks: OwnHooks::Portable { source: &Claude, home: &Claude },
    tools: &Claude,
    host: &Claude,
    losses: capabilities::LOSSES,
};

pub(crate) static TABLE: Table = Table {
    host: HostTable {
        system: System::Claude,
        rows: &events::ROWS,
        names: Names::USUAL,
        launching: Launching {
            file: |scope, places| {
                Some(places.map_or_else(
                    || settings::file(scope).into(),
                    |at| settings::file_at(scope, at),
                ))
            },
            open: |file, scope, text| Ok(write::open(&TABLE, file, scope, text)?.0),
            project: start::project,
            arguments: r#" --project "$CLAUDE_PROJECT_DIR""#,
            uses_sh: true,
            timeout_unit: Duration::from_secs(1),
            // Without a limit of its own, a hook gets about 1.5 s there.
            time_at_end: Duration::from_secs(30),
            has_on_failure: true,
            complete: |_, _| {},
            withhold: start::withhold,
            pid_variable: "CLAUDE_PID",
            event_variable: None,
            // Its `/bin/sh` reads no start-up file, and status 2 would put the whole line into the reason.
            refuses_by_status: &[],
            drops_answer_with_status: true,
            from_stranger: Some(
                r#"[ -z "$CLAUDE_CODE_SESSION_ID" ] && grep -q '"cursor_version"'"#,
            ),
        },
        surroundings: Surroundings {
            hook_settings: &[
                ".claude/settings.json",
                ".claude/settings.local.json",
                ".claude/hooks",
            ],
            ..Surroundings::USUAL
        },
    },
    loading: Loading {
        read: settings::read,
        handler: handler::read,
        cost: strays::cost,
        is_lenient: false,
        unparsed: rules::of_unparsed,
        unknown_event: &rules::UNKNOWN_EVENT,
    },
};
