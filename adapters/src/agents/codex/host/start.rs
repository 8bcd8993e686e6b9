//! The parts of the registration that are special to Codex: finding the project, and `config.toml`.

use hookspan_core::{
    Fault,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::web_search;
use crate::{
    agents::codex::{TABLE, source},
    command::{
        registration::{entry_line, entry_line::address, receipt::Receipt},
        table::{PARENT_VARIABLE, ProjectFolder, Row},
        tools::rows::{server_name, word},
    },
    git,
    syntax::{document::Document, toml_editor},
};

const SERVERS: &str = "mcp_servers";

/// A project's launcher lies in the folder that Codex's sandbox keeps read-only.
pub(crate) const LAUNCHER: &str = ".codex/hookspan.sh";

/// The shell code that finds the project and its launcher, and then the project's folder as a word.
///
/// Codex names no project. It loads the folders from the root of the repository down to where it
/// starts, or without one that folder alone; so the line finds the same root.
pub(crate) fn project(bridge: &Registration<'_>) -> ProjectFolder {
    let below = git::below_root(&bridge.places.project);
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
    ProjectFolder {
        setup: format!("{up}; {pointer}; {folder}; {launcher}; "),
        word: r#""$d""#.into(),
    }
}

/// Codex would otherwise move long context to a file.
pub(crate) fn lift_context_limit(row: &Row, handler: &mut Value) {
    if row.keys.context.is_some() {
        handler["additionalContextLimit"] = 0.into();
    }
}

/// Gives `config.toml` the MCP server and the setting for web search that the bridge needs while it
/// `is_registered`, and takes out those that it does not.
pub(crate) fn configure(
    bridge: &Registration<'_>,
    is_registered: bool,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let Some(file) = source::file(bridge.scope, bridge.places, "config.toml") else {
        return Ok(());
    };
    let name = server_name(bridge.scope);
    let (first, address) = address(&TABLE, bridge);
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
    if is_registered {
        // Codex does not start with a `config.toml` that it cannot read.
        Document::parse_toml(&file, text.into())
            .map_err(|why| Fault::from(&TABLE.diagnose(why)))?;
    }
    let was_there =
        text.contains(&entry_line::mark(TABLE.system)) || text.contains(web_search::MARK);
    let has_tools = is_registered && bridge.has_tools;
    let guards_web = is_registered && bridge.guards_web;
    let wanted = has_tools || guards_web;
    if !wanted && !was_there {
        return Ok(());
    }
    let new = toml_editor::edit(&file, text, |document| {
        web_search::settle(document, guards_web);
        if has_tools {
            return put_server(document, &file, name, &script, &passed);
        }
        let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
        if let Some(servers) = servers.filter(|servers| servers.get(name).is_some_and(is_own)) {
            servers.remove(name);
        }
        Ok(())
    })?;
    if wanted && !was_there {
        receipt.entry(file.clone()).or_default().blank = present.filter(String::is_empty);
    }
    let was_blank = !wanted && receipt.remove(&file).is_some_and(|before| before.blank.is_some());
    if new.is_empty() && !was_blank {
        files.remove(&file);
    } else {
        files.write(&file, new);
    }
    Ok(())
}

/// Whether any release of hookspan has written this entry.
fn is_own(server: &Item) -> bool {
    texts(server.get("args")).iter().any(|arg| arg.contains(&entry_line::mark(TABLE.system)))
}

fn texts(list: Option<&Item>) -> Vec<String> {
    let items = list.and_then(Item::as_array).into_iter().flatten();
    items.filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

/// Adds the entry or brings it up to date. The keys and variables that the user has added stay.
fn put_server(
    document: &mut DocumentMut,
    file: &str,
    name: &str,
    script: &str,
    passed: &[&str],
) -> Result<(), Fault> {
    let taken = |cause: String| Fault::new(file, cause, "Rename or remove it, then try again.");
    if document.get(SERVERS).and_then(|servers| servers.get(name)).is_none() {
        add_table(document, name);
    } else if !is_own(&document[SERVERS][name]) {
        return Err(taken(format!("an MCP server named `{name}` is there, and is not hookspan's")));
    }
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    let server = servers.and_then(|servers| servers.get_mut(name)?.as_table_like_mut());
    let server = server.ok_or_else(|| taken(format!("`{SERVERS}` is not a table")))?;
    let mut variables = texts(server.get("env_vars"));
    let lacking: Vec<_> =
        passed.iter().filter(|name| !variables.contains(&name.to_string())).collect();
    variables.extend(lacking.iter().map(|name| name.to_string()));
    if server.get("command").and_then(Item::as_str) != Some("/bin/sh") {
        set(server, "command", json!("/bin/sh"));
    }
    if texts(server.get("args")) != ["-c", script] {
        set(server, "args", json!(["-c", script]));
    }
    if !lacking.is_empty() {
        set(server, "env_vars", json!(variables));
    }
    Ok(())
}

/// Adds an empty table for a server at the very end, below any comments that are there.
fn add_table(document: &mut DocumentMut, name: &str) {
    let mut server = Table::new();
    server.set_position(Some(isize::MAX));
    if !document.get(SERVERS).is_some_and(Item::is_value) {
        let comments = document.trailing().as_str().unwrap_or_default();
        server.decor_mut().set_prefix(format!("{comments}\n"));
        document.set_trailing("");
    }
    let mut implied = Table::new();
    implied.set_implicit(true);
    if let Some(servers) = document.entry(SERVERS).or_insert(implied.into()).as_table_like_mut() {
        servers.insert(name, server.into());
    }
}

/// Texts and lists of them are spelt in TOML as in JSON.
fn set(server: &mut dyn TableLike, key: &str, value: Value) {
    let Ok(mut new) = value.to_string().parse::<toml_edit::Value>() else { return };
    match server.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(server.insert(key, new.into())),
    }
}
