//! Registers hookspan as the MCP server that offers the modules' tools.

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};

use crate::{
    agents::claude::{TABLE, source::folders},
    command::{
        registration::{
            entry_line::{address, mark},
            receipt::{self, Before, Receipt, before, prune, store},
        },
        tools::rows::server_name,
    },
    syntax::{document::Node, splice::Editor},
};

/// A scope's file of MCP servers.
///
/// Claude Code keeps a project's private servers in the home folder, which is outside the local
/// scope; so that scope's entry, which only names its manifest, joins the project's.
pub(crate) fn file(scope: Scope, places: &Places) -> String {
    match scope {
        Scope::User => folders::state_file(places),
        _ => ".mcp.json".into(),
    }
}

pub(crate) fn is_file(file: &str) -> bool {
    file.ends_with(".claude.json") || file == ".mcp.json"
}

/// Adds the entry if a module has tools, and otherwise takes away one that is there.
pub(crate) fn register(
    bridge: &Registration<'_>,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let file = file(bridge.scope, bridge.places);
    if bridge.has_tools {
        return add_server(bridge, &file, files, receipt);
    }
    receipt.remove(&file).map_or(Ok(()), |before| remove_server(bridge, &file, files, &before))
}

pub(crate) fn unregister(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
    let own = file(bridge.scope, bridge.places);
    let mut receipt = receipt::of(bridge);
    receipt.retain(|file, _| is_file(file) && (bridge.scope == Scope::User || *file == own));
    if bridge.receipt.is_null() {
        receipt.entry(own).or_default();
    }
    receipt.iter().try_for_each(|(file, before)| remove_server(bridge, file, files, before))
}

fn add_server(
    bridge: &Registration<'_>,
    file: &str,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let name = server_name(bridge.scope);
    let text = files.read(file)?;
    let mut editor = Editor::open(file, text.as_deref().unwrap_or_default())?;
    let server = server(bridge);
    match editor.find(&["mcpServers", name]) {
        Some(node) if node.to_value() == server => {
            receipt.entry(file.into()).or_default();
            return Ok(());
        }
        Some(node) if is_own_server(node) => editor.replace(node.span.clone(), &server)?,
        Some(node) => {
            let place = format!("{file}:{}", editor.document.line(node));
            let cause = format!("an MCP server named `{name}` is there, and is not hookspan's");
            return Err(Fault::new(place, cause, "Rename it, then try again."));
        }
        None => {
            let paths = [vec!["mcpServers"], vec![]];
            receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
            editor.append(&["mcpServers"], Some(name), server)?;
        }
    }
    files.write(file, editor.document.text);
    Ok(())
}

fn remove_server(
    bridge: &Registration<'_>,
    file: &str,
    files: &mut dyn Files,
    before: &Before,
) -> Result<(), Fault> {
    let Some(text) = files.read(file)?.filter(|text| text.contains(&mark(TABLE.system))) else {
        return Ok(());
    };
    let mut editor = Editor::open(file, &text)?;
    let server = editor.find(&["mcpServers", server_name(bridge.scope)]);
    if let Some(span) = server.filter(|node| is_own_server(node)).map(|node| node.span.clone()) {
        editor.remove(&span)?;
        let gone = prune(&mut editor, &["mcpServers"], before)?;
        store(editor, gone, before, files);
    }
    Ok(())
}

fn is_own_server(server: &Node) -> bool {
    let args = server.get("args").and_then(Node::items).unwrap_or_default();
    args.iter().filter_map(Node::as_str).any(|arg| arg.contains(&mark(TABLE.system)))
}

/// The MCP server that offers the modules' own tools.
fn server(bridge: &Registration<'_>) -> Value {
    // Claude Code would expand `${…}` here itself, and so paste a path into the shell's code.
    let (first, address) = address(&TABLE, bridge);
    let arguments = TABLE.launching.arguments;
    let script = format!(
        r#"b=$HOOKSPAN_BIN; [ -n "$b" ] || b=hookspan; [ -n "$CLAUDE_PROJECT_DIR" ] || CLAUDE_PROJECT_DIR=$PWD; {first}exec "$b"{address}{arguments} --mcp"#
    );
    // Without `alwaysLoad` the model would have to search for tools that it is offered at home.
    json!({"type": "stdio", "command": "/bin/sh", "args": ["-c", script], "alwaysLoad": true})
}
