//! The launcher: a shell script that chooses the binary, runs it, and answers in its place if it fails.

use std::fmt::Write;

use hookspan_core::{EventKind, Scope, adapter::Registration};

use crate::command::{
    answer::printed,
    host::reply::{MARK, REFUSED},
    table::{HostTable, IfBroken, PARENT_VARIABLE, Row, Sandbox},
};
use crate::{own_files::INSTALL_HINT, package::Package, syntax::shell::quoted};

/// For an agent that lets a call run once a gate's time is up: the bridge gives up a minute sooner.
pub(crate) const WITHIN: &str = " --within 86340";

/// The folder of the records of accepted hooks, below a sandboxed agent's folder for the user.
pub(crate) const ACCEPTED_FOLDER: &str = "hookspan/accepted";

/// The portable path of the launcher.
pub(crate) fn path(table: &HostTable, bridge: &Registration<'_>) -> String {
    match &table.quirks.sandbox {
        Some(sandbox) if bridge.scope == Scope::Project => sandbox.launcher.into(),
        _ => beside_manifest(bridge),
    }
}

/// Where the launcher lies unless a sandbox leaves that open to the model.
pub(crate) fn beside_manifest(bridge: &Registration<'_>) -> String {
    format!("{}sh", bridge.manifest.trim_end_matches("json"))
}

/// The launcher of a migrated bridge. But for the hint, it is the same in every project and at every scope.
pub(crate) fn of_bridge(table: &HostTable, bridge: &Registration<'_>) -> String {
    let accept = table.quirks.sandbox.as_ref().map_or("", |_| " Then run hookspan migrate.");
    let hint = bridge.install_hint.unwrap_or(INSTALL_HINT);
    let why = format!(
        "hookspan is missing or broken, or older than this bridge, so the hooks that it carries cannot run. {hint} It must be on PATH or in the project, or be named in HOOKSPAN_BIN.{accept} To work without the hooks, set HOOKSPAN_OFF=1, or remove the hookspan entries from your {} settings.",
        table.system.title()
    );
    let accepted = table.quirks.sandbox.as_ref().map(accepted_binary).unwrap_or_default();
    script(table, "migrate", &format!("{OWN_BINARY}{accepted}"), &why)
}

/// The launcher of a plugin's package.
pub(crate) fn of_package(table: &HostTable, package: &Package<'_>) -> String {
    let hint = package.install_hint.unwrap_or(INSTALL_HINT);
    let why = format!(
        "hookspan is missing or broken, or too old, and the plugin {} needs it for its hooks. {hint} It must be on PATH, or be named in HOOKSPAN_BIN. To work without the hooks, set HOOKSPAN_OFF=1, or uninstall the plugin.",
        package.about.name
    );
    script(table, "pack", "", &why)
}

const OWN_BINARY: &str = r#"p=${5%/.hookspan/*}
# A project's own bridge takes the project's own binary.
case ${HOOKSPAN_BIN:+named}:$5 in named:* | *.user.json) ;; *)
  for f in "$p"/.venv/bin/hookspan "$p"/node_modules/hookspan/../@hookspan/*/hookspan; do
    [ -x "$f" ] && b=$f && break
  done
esac
"#;

/// `writer` is the command that writes it, `choose_binary` may change `$b`, and `why` is what a failure says.
fn script(table: &HostTable, writer: &str, choose_binary: &str, why: &str) -> String {
    let title = table.system.title();
    let arguments = table.launching.arguments;
    let off = when_off(table);
    // A process that several windows share has the variables of the first, so there the binary decides.
    let (off_first, off_last) = match table.quirks.shared_switch {
        Some(_) => ("", off.as_str()),
        None => (off.as_str(), ""),
    };
    let other_agent = for_other_agent(table);
    let failures = failures(table, why);
    let script = format!(
        r#"# hookspan shim: starts the bridge for {title}'s event $e. `hookspan {writer}` writes this file.
# Each line ends in a comment, so that it works with CRLF line ends too.
# A session that began before an upgrade gives no mark in $m, and takes no status but 0.
answer() {{ printf %s "$m$2$m"; [ "$m" ] || [ -z "$2" ] || exit 0; exit "$1"; }}
{off_first}export {PARENT_VARIABLE}="$PPID"
b=${{HOOKSPAN_BIN:-hookspan}}
{choose_binary}if command -v "$b" >/dev/null; then
  a=$("$b" "$@"{arguments} --framed)
  case $a in *{MARK}{REFUSED}*) s=2 ;; *) s=0 ;; esac
  case $a in *{MARK}*{MARK}*) a=${{a#*{MARK}}}; answer "$s" "${{a%{MARK}*}}" ;; esac
{other_agent}fi
{off_last}case $e in
{failures}esac
answer 0 ''
"#
    );
    script.replace('\n', " #\n")
}

/// The code that ends the launcher with `why` as a message for the user if the session is starting.
fn tell_at_start(table: &HostTable, why: &str) -> String {
    let start = table.rows.iter().find(|row| row.kind == EventKind::SessionStart);
    let tell = |row: &Row| {
        let notice = failure_text(table, &Row { if_broken: IfBroken::Warns, ..*row }, why);
        format!(r#"[ "$e" != {} ] || answer 0 '{notice}'; "#, row.name)
    };
    start.map(tell).unwrap_or_default() + "answer 0 ''"
}

fn when_off(table: &HostTable) -> String {
    let tell = tell_at_start(table, "HOOKSPAN_OFF=1: the hooks that hookspan carries are off.");
    format!("if [ \"$HOOKSPAN_OFF\" = 1 ]; then\n  {tell}\nfi\n")
}

/// The code that lets another agent work without the binary, since nobody has migrated to that one.
fn for_other_agent(table: &HostTable) -> String {
    let Some(test) = table.launching.other_agent_test else { return String::new() };
    let title = table.system.title();
    let why = format!("The hooks that hookspan carries for {title} do not run in this agent.");
    let notice = serde_json::json!({"systemMessage": why});
    format!(
        "elif {test}; then\n  case $e in [Ss]essionStart) answer 0 '{notice}' ;; esac\n  answer 0 ''\n"
    )
}

/// The code that swaps a binary which the model may have written for the accepted one.
fn accepted_binary(sandbox: &Sandbox) -> String {
    let folder = sandbox.user_folder_in_shell;
    format!(
        r#"# The model can write in the checkout, so the binary that was accepted replaces one from there.
cd -P .
n=project
case $5 in *.user.json) n=user; p=$PWD ;; esac
k={folder}/{ACCEPTED_FOLDER}$p/.hookspan-$n
if [ -f "$k/record.json" ] && f=$(command -v "$b"); then
  r=$p
  until [ -z "$r" ] || [ -e "$r/.git/HEAD" ] || [ -f "$r/.git" -a -s "$r/.git" ]; do r=${{r%/*}}; done
  case $f in "${{r:-$p}}"/* | [!/]*) b=$k/hookspan ;; esac
  w=$PWD
  cd -P "${{f%/*}}/" 2>/dev/null && case $PWD/ in "${{r:-$p}}"/*) b=$k/hookspan ;; esac
  cd "$w"
fi
[ "$e" != mcp ] || exec "$b" "$@"
"#
    )
}

fn failure_text(table: &HostTable, row: &Row, why: &str) -> String {
    let answer = table.failure_answer(row, why).unwrap_or_default();
    printed(&answer).trim_end().into()
}

/// A branch of `case` for each event on which a failure must be told.
fn failures(table: &HostTable, why: &str) -> String {
    let mut branches = String::new();
    for row in table.rows.iter().filter(|row| row.if_broken != IfBroken::Passes) {
        let text = quoted(&failure_text(table, row, why));
        let code = match table.refuses_failure_by_status(row) {
            true => format!("printf '%s\\n' {} >&2; answer 2 {text}", quoted(why)),
            false => format!("answer 0 {text}"),
        };
        writeln!(branches, "  {}) {code} ;;", row.name).ok();
    }
    branches
}
