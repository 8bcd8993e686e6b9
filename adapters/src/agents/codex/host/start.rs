//! What is Codex's own in the lines that start the bridge, and the entry for the modules' tools.

use std::ops::Range;

use hookspan_core::{
    Fault,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};

use crate::{
    agents::codex::{TABLE, source},
    command::{
        entry_line::{self, address},
        launcher::PARENT_VARIABLE,
        register::Receipt,
        table::Row,
        tools::{server_name, word},
    },
    git,
    syntax::document::Document,
};

/// A project's launcher lies in the folder that Codex's sandbox keeps read-only.
pub(crate) const LAUNCHER: &str = ".codex/hookspan.sh";

/// The shell code that finds the project and its launcher, and then the project's folder as a word.
///
/// Codex names no project. It loads the folders from the root of the repository down to where it
/// starts, or without one that folder alone; so the line finds the same root.
pub(crate) fn project(bridge: &Registration<'_>) -> (String, String) {
    let below = bridge.places.and_then(|places| git::below_root(&places.project));
    let down = below.map(|rest| format!("/{}", word(&rest.to_string_lossy()))).unwrap_or_default();
    // While a command runs, the sandbox puts an empty `.git` into the session's folder.
    let is_root = format!(
        r#"[ -e "$d/.git/HEAD" ] || [ -f "$d/.git" -a -s "$d/.git" ] || [ -e "$d/.git" -a -f "$d"{down}/{LAUNCHER} ]"#
    );
    let up = format!(r#"cd -P .; d=$PWD; until [ -z "$d" ] || {is_root}; do d=${{d%/*}}; done"#);
    // A worktree from before the migration uses the launcher of the first checkout.
    let pointer = r#"g=; [ -f "$d/.git" ] && read -r _ g <"$d/.git""#;
    let launcher =
        format!(r#"l=$d/{LAUNCHER}; [ -f "$l" ] || l=${{g%/.git/worktrees/*}}{down}/{LAUNCHER}"#);
    let folder = format!(r#"[ "$d" ] && d=$d{down} || d=$PWD"#);
    (format!("{up}; {pointer}; {folder}; {launcher}; "), r#""$d""#.into())
}

/// Codex would otherwise move long context to a file.
pub(crate) fn lift_context_limit(row: &Row, handler: &mut Value) {
    if row.keys.context.is_some() {
        handler["additionalContextLimit"] = 0.into();
    }
}

/// Puts the MCP server at the end of `config.toml` if it is `wanted`, and otherwise takes it out.
pub(super) fn serve_tools(
    bridge: &Registration<'_>,
    wanted: bool,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let Some(file) = source::file(bridge.scope, bridge.places, "config.toml") else {
        return Ok(());
    };
    let (name, (first, address)) = (server_name(bridge.scope), address(&TABLE, bridge));
    let launcher = entry_line::call_launcher(&TABLE, bridge);
    let script = format!(
        r#"{first}e=mcp; set --{address} --mcp; {launcher}; {PARENT_VARIABLE}=$PPID exec "${{HOOKSPAN_BIN:-hookspan}}" "$@""#
    );
    // Codex passes on no variable that is not named.
    let passed = [
        "CODEX_HOME",
        "HOOKSPAN_BIN",
        "HOOKSPAN_BUN",
        "HOOKSPAN_OFF",
        "HOOKSPAN_PYTHON",
        "XDG_RUNTIME_DIR",
    ];
    let present = files.read(&file)?;
    let text = present.as_deref().unwrap_or_default();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let entry = format!(
        "\n[mcp_servers.{name}]\ncommand = \"/bin/sh\"\nargs = {}\nenv_vars = {}\n",
        json!(["-c", script]),
        json!(passed)
    )
    .replace('\n', newline);
    let mut new = text.to_owned();
    match (own_entry(text, name, newline), wanted) {
        (None, false) => return Ok(()),
        (None, true) => {
            new += &entry;
            receipt.entry(file.clone()).or_default().blank = present.filter(String::is_empty);
        }
        (Some(old), true) => new.replace_range(old, &entry),
        (Some(old), false) => {
            new.replace_range(old, "");
            let was_blank = receipt.remove(&file).is_some_and(|before| before.blank.is_some());
            if new.is_empty() && !was_blank {
                files.remove(&file);
            } else {
                files.write(&file, new);
            }
            return Ok(());
        }
    }
    Document::parse_toml(&file, new.clone()).map_err(|why| Fault::from(&TABLE.diagnose(why)))?;
    files.write(&file, new);
    Ok(())
}

/// The bytes of the entry that any release of hookspan has written for the server `name`.
fn own_entry(text: &str, name: &str, newline: &str) -> Option<Range<usize>> {
    const LINES: usize = 5;
    let start = text.find(&format!("{newline}[mcp_servers.{name}]{newline}"))?;
    let lines: Vec<_> = text[start..].split_inclusive('\n').take(LINES).collect();
    let [_, _, _, args, variables] = lines[..] else { return None };
    let is_own =
        args.contains(&entry_line::mark(TABLE.system)) && variables.starts_with("env_vars");
    is_own.then(|| start..start + lines.concat().len())
}
