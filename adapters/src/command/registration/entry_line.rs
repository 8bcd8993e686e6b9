//! The line that an agent runs for each event.
//!
//! An agent may approve a line by its text, so all that can change between releases is in the
//! launcher that it calls. The line hands the launcher the event in `$e`, the [mark](MARK) of an
//! answer in `$m`, and the binary's arguments.

use std::time::Duration;

use hookspan_core::{EventKind, Scope, System, adapter::Registration};
use serde_json::{Value, json};

use crate::{
    command::{
        host::reply::MARK,
        table::{HostTable, IfBroken, ProjectFolder, Row},
    },
    own_files::PLUGIN_STEM,
    syntax::{document::Node, shell::quoted},
};

/// Each handler has its home's own limit, and some homes have none.
const TIME_AT_A_GATE: Duration = Duration::from_secs(24 * 60 * 60);

/// The shell code that hands over to a launcher that lies beside its manifest.
const LAUNCHER_BESIDE: &str = r#"l=${5%json}sh; [ -f "$l" ] && . "$l""#;

/// It needs no quotes in a shell.
const NO_ANSWER: &str = "hookspan is missing or broken. See hookspan status.";

/// What every line that is registered with `host` holds, and no other. Stored registrations
/// are found by it, so it must not change.
pub(crate) fn mark(host: System) -> String {
    format!(" hook --host {host} --manifest ")
}

/// Whether a handler is one of hookspan's own.
pub(crate) fn is_own(handler: &Node) -> bool {
    let command = handler.get("command").and_then(Node::as_str).unwrap_or_default();
    command.contains(" hook --host ")
        && System::ALL.iter().any(|&host| command.contains(&mark(host)))
}

/// The shell code that must run first, and then the arguments that name the bridge.
pub(crate) fn address(table: &HostTable, bridge: &Registration<'_>) -> (String, String) {
    let (base, rest) = match bridge.manifest.strip_prefix("~/") {
        Some(rest) => (ProjectFolder { setup: String::new(), word: r#""$HOME""#.into() }, rest),
        None => match bridge.manifest.starts_with('/') {
            true => (ProjectFolder::default(), bridge.manifest),
            false => ((table.settings.project)(bridge), bridge.manifest),
        },
    };
    let slash = if base.word.is_empty() { "" } else { "/" };
    let rest = shlex::try_quote(rest).unwrap_or_default();
    (base.setup, format!("{}{}{slash}{rest}", mark(table.system), base.word))
}

/// The shell code that hands over to the launcher, if that is there. It follows the [`address`].
pub(crate) fn call_launcher(table: &HostTable, bridge: &Registration<'_>) -> &'static str {
    // A sandbox's launcher is found together with the project.
    match table.quirks.sandbox.is_some() && bridge.scope == Scope::Project {
        true => r#"[ -f "$l" ] && . "$l""#,
        false => LAUNCHER_BESIDE,
    }
}

/// The handler that is registered for the event of `row`.
pub(crate) fn handler(table: &HostTable, bridge: &Registration<'_>, row: &Row) -> Value {
    let (first, address) = address(table, bridge);
    complete(table, row, line(table, row, &first, &address, call_launcher(table, bridge)))
}

/// As [`handler`], for a plugin. `first` is shell code that must run first, and `folder` is the
/// package's folder as a word.
pub(crate) fn plugin_handler(table: &HostTable, row: &Row, first: &str, folder: &str) -> Value {
    let address = format!("{}{folder}/{PLUGIN_STEM}.json", mark(table.system));
    complete(table, row, line(table, row, first, &address, LAUNCHER_BESIDE))
}

fn complete(table: &HostTable, row: &Row, line: String) -> Value {
    let launching = &table.launching;
    let command =
        if launching.uses_sh { line } else { format!("exec /bin/sh -c {}", quoted(&line)) };
    let mut handler = json!({"type": "command", "command": command});
    let limit = match row.kind {
        EventKind::SessionEnd | EventKind::Interrupt => Some(launching.time_at_end),
        EventKind::Stop | EventKind::BeforeCompaction => Some(TIME_AT_A_GATE),
        _ => row.fails_closed().then_some(TIME_AT_A_GATE),
    };
    if let Some(limit) = limit {
        handler["timeout"] = (limit.div_duration_f64(launching.timeout_unit) as u64).into();
    }
    if row.fails_closed() && launching.has_on_failure {
        handler["onFailure"] = "block".into();
    }
    (launching.complete)(row, &mut handler);
    handler
}

fn line(table: &HostTable, row: &Row, first: &str, address: &str, launcher: &str) -> String {
    // Where `/bin/sh` is bash, it takes these options from `SHELLOPTS`.
    let start = format!("set +eu; {first}e={}; m={MARK}; set --{address}", row.name);
    // Without a launcher, as after an undo, the binary decides.
    let ask = format!(r#"a=$({launcher}; "${{HOOKSPAN_BIN:-hookspan}}" "$@" --framed); s=$?"#);
    let pass_on = r#"case $a in *$m*$m*) a=${a#*$m}; printf %s "${a%$m*}"; exit $s; esac"#;
    format!(r#"{start}; {ask}; {pass_on}; [ "$HOOKSPAN_OFF" = 1 ]{}"#, without_answer(table, row))
}

/// What the line does when it has got no answer. Status 2 is right only where it blocks: anywhere
/// else it would keep a turn going or cancel a compaction.
fn without_answer(table: &HostTable, row: &Row) -> String {
    if row.if_broken == IfBroken::Blocks {
        format!(" || {{ echo {NO_ANSWER} >&2; exit 2; }}")
    } else if row.fails_closed() && !table.launching.has_on_failure {
        let answer = table.failure_answer(row, NO_ANSWER).unwrap_or_default();
        let status = if table.refuses_failure_by_status(row) { 2 } else { 0 };
        format!(" || {{ echo '{answer}'; exit {status}; }}")
    } else {
        String::new()
    }
}
