//! The line that an agent runs for each event, and the launcher that it calls.
//!
//! An agent may approve a line by its text, so all that can change between releases is in the launcher.

use std::{fmt::Write, time::Duration};

use hookspan_core::{Decision, EventKind, System, adapter::Registration};
use serde_json::{Value, json};

use super::{
    answer::{Answer, printed},
    table::{HostTable, Missing, Row},
};
use crate::syntax::{document::Node, shell::quoted};

/// Each handler has its home's own limit, and some homes have none.
const TIME_AT_A_GATE: Duration = Duration::from_secs(24 * 60 * 60);

/// For an agent that lets a call run once that time is up: the bridge gives up a minute sooner.
pub(crate) const WITHIN: &str = " --within 86340";

/// The variable in which a launcher passes on the id of the process that started it.
pub(crate) const PARENT_VARIABLE: &str = "HOOKSPAN_AGENT_PID";

/// What every line that is registered with `host` holds, and no other. The first release knows it too.
pub(crate) fn mark(host: System) -> String {
    format!(" hook --host {host} --manifest ")
}

/// Whether a handler is one of hookspan's own.
pub(crate) fn is_own(handler: &Node) -> bool {
    let command = handler.get("command").and_then(Node::as_str).unwrap_or_default();
    command.contains(" hook --host ")
        && System::ALL.iter().any(|&host| command.contains(&mark(host)))
}

/// The portable path of the launcher, which lies beside the manifest.
pub(crate) fn path(bridge: &Registration<'_>) -> String {
    format!("{}sh", bridge.manifest.trim_end_matches("json"))
}

/// The shell code that must run first, and then the arguments that name the bridge.
pub(crate) fn address(table: &HostTable, bridge: &Registration<'_>) -> (String, String) {
    let ((first, base), rest) = match bridge.manifest.strip_prefix("~/") {
        Some(rest) => ((String::new(), r#""$HOME"/"#.into()), rest),
        None if bridge.manifest.starts_with('/') => (Default::default(), bridge.manifest),
        None => {
            let (first, project) = (table.launching.project)(bridge);
            ((first, project + "/"), bridge.manifest)
        }
    };
    (first, format!("{}{base}{}", mark(table.system), shlex::try_quote(rest).unwrap_or_default()))
}

/// The handler that is registered for the event of `row`.
pub(crate) fn handler(table: &HostTable, bridge: &Registration<'_>, row: &Row) -> Value {
    let (missing, launching) = (row.bridge.map(|(missing, _)| missing), &table.launching);
    let (event, (first, address)) = (row.spec.name, address(table, bridge));
    // Without a launcher, as after an undo, the binary decides. Status 2 is right only where it
    // blocks: anywhere else it would keep a turn going or cancel a compaction.
    let refusal = missing.filter(|_| !launching.has_on_failure).and_then(|missing| {
        failure_answer(table, row, missing, "hookspan is missing or broken. See `hookspan status`.")
            .filter(|_| missing != Missing::Warns)
    });
    let otherwise = match (missing, refusal) {
        (Some(Missing::Blocks), _) => r#"[ "$HOOKSPAN_OFF" = 1 ] || exit 2"#.into(),
        (_, Some(answer)) => format!(r#"[ "$HOOKSPAN_OFF" = 1 ] || echo '{answer}'"#),
        _ => r#"[ "$HOOKSPAN_OFF" = 1 ]"#.to_owned(),
    };
    let line = format!(
        r#"{first}e={event}; set --{address}; (l=${{5%json}}sh; [ -f "$l" ] && . "$l"; "${{HOOKSPAN_BIN:-hookspan}}" "$@") || {otherwise}"#
    );
    let command =
        if launching.uses_sh { line } else { format!("exec /bin/sh -c {}", quoted(&line)) };
    let mut handler = json!({"type": "command", "command": command});
    let fails_closed =
        matches!(missing, Some(Missing::Blocks | Missing::Denies | Missing::Withholds));
    let limit = match row.spec.kind {
        EventKind::SessionEnd | EventKind::Interrupt => Some(launching.time_at_end),
        EventKind::Stop | EventKind::BeforeCompaction => Some(TIME_AT_A_GATE),
        _ => fails_closed.then_some(TIME_AT_A_GATE),
    };
    if let Some(limit) = limit {
        handler["timeout"] = (limit.div_duration_f64(launching.timeout_unit) as u64).into();
    }
    if fails_closed && launching.has_on_failure {
        handler["onFailure"] = "block".into();
    }
    (launching.complete)(row, &mut handler);
    handler
}

/// The JSON that stands in for the bridge's answer when that has failed, where JSON does.
fn failure_answer(table: &HostTable, row: &Row, missing: Missing, why: &str) -> Option<Value> {
    let (event, text) = (row.spec.name, Some(why.to_owned()));
    let answer = match missing {
        Missing::Denies => Answer { decision: Decision::Deny, reason: text, ..Answer::default() },
        Missing::Warns => Answer { notice: text, ..Answer::default() },
        Missing::Withholds => return Some((table.launching.withhold)(event, why)),
        Missing::Blocks | Missing::Passes => return None,
    };
    Some(row.keys.write(event, answer))
}

/// The launcher's text, which is the same in every project and at every scope.
pub(crate) fn script(table: &HostTable) -> String {
    let (title, arguments) = (table.system.title(), table.launching.arguments);
    let why = format!(
        "hookspan is missing or broken, so the hooks that it carries cannot run. Install it (in a clone: cargo install --path cli) on PATH or in the project, or name it in HOOKSPAN_BIN; or set HOOKSPAN_OFF=1, or remove the hookspan entries from your {title} settings."
    );
    let print = |row, missing, why| {
        Some(format!("echo '{}'", printed(&failure_answer(table, row, missing, why)?).trim_end()))
    };
    let (mut gates, mut off, mut failures) = (Vec::new(), String::new(), String::new());
    for (row, (missing, _)) in table.rows.iter().filter_map(|row| Some((row, row.bridge?))) {
        let event = row.spec.name;
        if row.spec.kind == EventKind::SessionStart {
            let said = print(
                row,
                Missing::Warns,
                "HOOKSPAN_OFF=1: the hooks that hookspan carries are off.",
            );
            let said = said.unwrap_or_default();
            off = format!(r#"[ "$e" != {event} ] || {said}"#);
        }
        let code = match print(row, missing, &why) {
            Some(code) => code,
            None if missing == Missing::Passes => continue,
            None => {
                gates.push(event);
                format!("echo '{why}' >&2; exit 2")
            }
        };
        writeln!(failures, "  {event}) {code} ;;").ok();
    }
    // A case needs a pattern.
    let gates = if gates.is_empty() { "''".into() } else { gates.join("|") };
    let script = format!(
        r#"# hookspan shim: starts the bridge for {title}'s event $e. `hookspan migrate` writes this file.
# Each line ends in a comment, so that it works with CRLF line ends too.
if [ "$HOOKSPAN_OFF" = 1 ]; then
  {off}
  exit 0
fi
export {PARENT_VARIABLE}="$PPID"
b=${{HOOKSPAN_BIN:-hookspan}}
# A project's own bridge takes the project's own binary.
case ${{HOOKSPAN_BIN:+named}}:$5 in named:* | *.user.json) ;; *)
  p=${{5%/.hookspan/*}}
  for f in "$p"/.venv/bin/hookspan "$p"/node_modules/hookspan/../@hookspan/*/hookspan; do
    [ -x "$f" ] && b=$f && break
  done
esac
command -v "$b" >/dev/null && case $e in
  {gates}) exec "$b" "$@"{arguments} ;;
  *) "$b" "$@"{arguments} && exit 0 ;;
esac
case $e in
{failures}esac
exit 0
"#
    );
    script.replace('\n', " #\n")
}
