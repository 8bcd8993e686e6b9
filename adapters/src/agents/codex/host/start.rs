//! What is Codex's own in the lines that start the bridge, and the entry for the modules' tools.

use hookspan_core::{
    Fault,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};

use crate::{
    agents::codex::{TABLE, source},
    command::{
        launcher::{PARENT_VARIABLE, address},
        register::Receipt,
        table::Row,
        tools::{server_name, word},
    },
    syntax::document::Document,
};

/// Codex names no project. It loads the folders from the root of the repository down to where it
/// starts, or without one that folder alone; so the line finds the same root.
pub(crate) fn project(bridge: &Registration<'_>) -> (String, String) {
    let below = bridge.places.and_then(|places| {
        let root = places.project.ancestors().find(|folder| folder.join(".git").exists())?;
        places.project.strip_prefix(root).ok()?.to_str().filter(|rest| !rest.is_empty())
    });
    let down =
        below.map(|rest| format!(r#"[ -z "$d" ] || d=$d/{}; "#, word(rest))).unwrap_or_default();
    let up = r#"d=$PWD; until [ -e "$d/.git" ] || [ -z "$d" ]; do d=${d%/*}; done; "#;
    (format!("{up}{down}"), r#""${d:-$PWD}""#.into())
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
    let script = format!(
        r#"{first}{PARENT_VARIABLE}=$PPID exec "${{HOOKSPAN_BIN:-hookspan}}"{address} --mcp"#
    );
    // Codex passes on no variable that is not named.
    let passed =
        ["HOOKSPAN_BIN", "HOOKSPAN_BUN", "HOOKSPAN_OFF", "HOOKSPAN_PYTHON", "XDG_RUNTIME_DIR"];
    let present = files.read(&file)?;
    let text = present.as_deref().unwrap_or_default();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let entry = format!(
        "\n[mcp_servers.{name}]\ncommand = \"/bin/sh\"\nargs = {}\nenv_vars = {}\n",
        json!(["-c", script]),
        json!(passed)
    )
    .replace('\n', newline);
    if wanted && !text.contains(&entry) {
        let new = format!("{text}{entry}");
        Document::parse_toml(&file, new.clone())
            .map_err(|why| Fault::from(&TABLE.diagnose(why)))?;
        receipt.entry(file.clone()).or_default().blank = present.filter(String::is_empty);
        files.write(&file, new);
    } else if !wanted && text.contains(&entry) {
        match (text.replacen(&entry, "", 1), receipt.remove(&file).and_then(|before| before.blank))
        {
            (rest, None) if rest.is_empty() => files.remove(&file),
            (rest, _) => files.write(&file, rest),
        }
    }
    Ok(())
}
