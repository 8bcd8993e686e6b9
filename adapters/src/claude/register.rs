//! The entries that make Claude Code call the bridge, and taking them out again.

use std::{collections::BTreeMap, ops::Range};

use hookspan_core::{
    Fault, Scope,
    adapter::{Files, Registration},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    document::Node,
    settings,
    splice::{Editor, is_blank},
    write,
};

/// What every registered command holds, and no other.
const MARK: &str = " hook --host claude --manifest ";

/// Seconds. Each handler has its home's own limit, and some homes have none.
const GATE_TIMEOUT: u32 = 86_400;

/// Seconds. Without a limit of its own, a hook gets about 1.5 s at the end of a session.
const END_TIMEOUT: u32 = 30;

const MISSING: &str = "hookspan was not found, so the hooks that it carries cannot run. Put it on \
    PATH or name it in HOOKSPAN_BIN; or set HOOKSPAN_OFF=1, or remove the hookspan entries from \
    your Claude Code settings.";

const WITHHELD: &str = "Result withheld: hookspan was not found.";

/// What an entry does when the binary is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Blocks,
    /// Exit status 2 means nothing at a permission request.
    Refuses,
    Withholds,
    Warns,
    /// An entry that warns has just run, or is about to.
    Passes,
}

const ENTRIES: &[(&str, Missing)] = &[
    ("SessionStart", Missing::Warns),
    ("UserPromptSubmit", Missing::Blocks),
    ("UserPromptExpansion", Missing::Blocks),
    ("PreToolUse", Missing::Blocks),
    ("PermissionRequest", Missing::Refuses),
    ("PermissionDenied", Missing::Passes),
    ("PostToolUse", Missing::Withholds),
    ("PostToolUseFailure", Missing::Warns),
    ("PostToolBatch", Missing::Passes),
    ("Notification", Missing::Passes),
    ("SubagentStart", Missing::Passes),
    ("SubagentStop", Missing::Passes),
    ("PreCompact", Missing::Warns),
    ("PostCompact", Missing::Passes),
    ("CwdChanged", Missing::Passes),
    ("Stop", Missing::Warns),
    ("StopFailure", Missing::Passes),
    ("SessionEnd", Missing::Passes),
];

/// What each edited file was like, by portable path.
type Receipt = BTreeMap<String, Before>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Before {
    /// The whole text of a file that was there and blank.
    #[serde(skip_serializing_if = "Option::is_none")]
    blank: Option<String>,
    /// The white space in each container that was there and empty, by its path of keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    empty: BTreeMap<String, String>,
}

/// Whether a handler is one of hookspan's own.
pub(super) fn is_own(handler: &Node) -> bool {
    handler.get("command").and_then(Node::as_str).is_some_and(|command| command.contains(MARK))
}

/// The MCP server that offers a scope's tools. Servers of one name would hide each other.
pub(super) fn server_name(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "hookspan-user",
        Scope::Local => "hookspan-local",
        _ => "hookspan",
    }
}

fn server_file(scope: Scope) -> &'static str {
    if scope == Scope::Project { ".mcp.json" } else { "~/.claude.json" }
}

pub(super) fn files(scope: Scope) -> Vec<String> {
    vec![settings::file(scope).into(), server_file(scope).into()]
}

pub(super) fn register(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
    let mut receipt = Receipt::deserialize(bridge.receipt).unwrap_or_default();
    let file = settings::file(bridge.scope);
    let text = files.read(file)?;
    let (mut editor, _) = write::open_settings(bridge.scope, text.as_deref().unwrap_or_default())?;
    if own_entry(&editor, bridge, None).is_none() {
        let lists = ENTRIES.iter().map(|(event, _)| vec!["hooks", event]);
        let paths = lists.chain([vec!["hooks"], vec![]]);
        receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
    }
    for &(event, missing) in ENTRIES {
        let handler = handler(bridge, event, missing);
        match own_entry(&editor, bridge, Some(event)) {
            Some(entry) if entry.handler.to_value() == handler => {}
            Some(entry) => editor.replace(entry.handler.span.clone(), &handler)?,
            None => editor.append(&["hooks", event], None, json!({"hooks": [handler]}))?,
        }
    }
    if text.as_ref() != Some(&editor.document.text) {
        files.write(file, editor.document.text);
    }
    if bridge.has_tools {
        add_server(bridge, files, &mut receipt)?;
    } else if let Some(before) = receipt.remove(server_file(bridge.scope)) {
        remove_server(bridge, files, &before)?;
    }
    Ok(json!(receipt))
}

pub(super) fn unregister(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
    let mut receipt = Receipt::deserialize(bridge.receipt).unwrap_or_default();
    let file = settings::file(bridge.scope);
    if let Some(text) = files.read(file)? {
        let before = receipt.remove(file).unwrap_or_default();
        let mut editor = Editor::open(file, &text)?;
        let mut gone = None;
        while let Some(entry) = own_entry(&editor, bridge, None) {
            let (event, span) = (entry.event.to_owned(), entry.removable);
            editor.remove(&span)?;
            gone = Some(prune(&mut editor, &["hooks", &event], &before)?);
        }
        if let Some(gone) = gone {
            store(editor, gone, &before, files);
        }
    }
    match receipt.get(server_file(bridge.scope)) {
        Some(before) => remove_server(bridge, files, before),
        None if bridge.receipt.is_null() && bridge.scope == Scope::Project => {
            remove_server(bridge, files, &Before::default())
        }
        None => Ok(()),
    }
}

struct Entry<'a> {
    event: &'a str,
    handler: &'a Node,
    /// Its group, unless the user has put other handlers there.
    removable: Range<usize>,
}

fn own_entry<'a>(
    editor: &'a Editor,
    bridge: &Registration<'_>,
    event: Option<&str>,
) -> Option<Entry<'a>> {
    let mark = format!("{MARK}{}", manifest_word(bridge));
    let is_ours = |node: &&Node| {
        node.get("command").and_then(Node::as_str).is_some_and(|command| command.contains(&mark))
    };
    let members = editor.find(&["hooks"])?.members().into_iter();
    members.filter(|member| event.is_none_or(|event| member.key == event)).find_map(|member| {
        member.value.items()?.iter().find_map(|group| {
            let handlers = group.get("hooks")?.items()?;
            let handler = handlers.iter().find(is_ours)?;
            let removable = if handlers.len() == 1 { group } else { handler }.span.clone();
            Some(Entry { event: &member.key, handler, removable })
        })
    })
}

fn before<'a>(
    editor: &Editor,
    text: Option<&str>,
    paths: impl IntoIterator<Item = Vec<&'a str>>,
) -> Before {
    match text {
        Some(text) if !is_blank(text) => {
            let blank = |path: Vec<&str>| Some((path.join("/"), editor.blank(&path)?.to_owned()));
            Before { blank: None, empty: paths.into_iter().filter_map(blank).collect() }
        }
        _ => Before { blank: text.map(String::from), empty: BTreeMap::new() },
    }
}

/// Takes away the containers along `path` that are empty and were not there before. Returns
/// whether that leaves nothing of the file.
fn prune(editor: &mut Editor, path: &[&str], before: &Before) -> Result<bool, Fault> {
    for depth in (0..=path.len()).rev() {
        let path = &path[..depth];
        let Some(node) = editor.find(path).filter(|_| editor.blank(path).is_some()) else { break };
        match before.empty.get(&path.join("/")) {
            Some(blank) => return editor.set_blank(path, blank).map(|()| false),
            None if depth == 0 => return Ok(true),
            None => editor.remove(&node.span.clone())?,
        }
    }
    Ok(false)
}

fn store(editor: Editor, gone: bool, before: &Before, files: &mut dyn Files) {
    let file = editor.document.file;
    match (gone, &before.blank) {
        (false, _) => files.write(&file, editor.document.text),
        (true, Some(blank)) => files.write(&file, blank.clone()),
        (true, None) => files.remove(&file),
    }
}

fn add_server(
    bridge: &Registration<'_>,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let (file, name) = (server_file(bridge.scope), server_name(bridge.scope));
    let text = files.read(file)?;
    let mut editor = Editor::open(file, text.as_deref().unwrap_or_default())?;
    // Claude Code would expand `${…}` here itself, and so paste a path into the shell's code.
    let script = format!(
        r#"b=$HOOKSPAN_BIN; [ -n "$b" ] || b=hookspan; [ -n "$CLAUDE_PROJECT_DIR" ] || CLAUDE_PROJECT_DIR=$PWD; exec "$b"{MARK}{} --project "$CLAUDE_PROJECT_DIR" --mcp"#,
        manifest_word(bridge)
    );
    let server = json!({"type": "stdio", "command": "/bin/sh", "args": ["-c", script]});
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
    files: &mut dyn Files,
    before: &Before,
) -> Result<(), Fault> {
    let file = server_file(bridge.scope);
    let Some(text) = files.read(file)?.filter(|text| text.contains(MARK)) else { return Ok(()) };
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
    args.iter().filter_map(Node::as_str).any(|arg| arg.contains(MARK))
}

/// The manifest's path as one word for the shell.
fn manifest_word(bridge: &Registration<'_>) -> String {
    let (base, rest) = match bridge.manifest.strip_prefix("~/") {
        Some(rest) => (r#""$HOME"/"#, rest),
        None if bridge.manifest.starts_with('/') => ("", bridge.manifest),
        None if bridge.scope == Scope::Local => (r#""$d"/"#, bridge.manifest),
        None => (r#""$CLAUDE_PROJECT_DIR"/"#, bridge.manifest),
    };
    format!("{base}{}", shlex::try_quote(rest).unwrap_or_default())
}

fn handler(bridge: &Registration<'_>, event: &str, missing: Missing) -> Value {
    let print = |answer: Value| format!("echo '{answer}'");
    let off = match event {
        "SessionStart" => {
            let notice = "HOOKSPAN_OFF=1: the hooks that hookspan carries are off.";
            format!("{{ {}; exit 0; }}", print(json!({"systemMessage": notice})))
        }
        _ => "exit 0".into(),
    };
    let manifest = manifest_word(bridge);
    // Started in a subfolder, Claude Code still loads the local settings of the repository's root.
    let search = match bridge.scope {
        Scope::Local => format!(
            r#"d=$CLAUDE_PROJECT_DIR; while [ -n "$d" ] && [ ! -f {manifest} ]; do d=${{d%/*}}; done; d=${{d:-$CLAUDE_PROJECT_DIR}}; "#
        ),
        _ => String::new(),
    };
    let fallback = match missing {
        Missing::Blocks => format!("echo '{MISSING}' >&2; exit 2"),
        Missing::Refuses => print(json!({"hookSpecificOutput": {
            "hookEventName": event,
            "decision": {"behavior": "deny", "message": MISSING},
        }})),
        // One object has the shapes of Bash, Read and Grep; for any other tool the turn ends.
        Missing::Withholds => print(json!({
            "continue": false,
            "stopReason": MISSING,
            "hookSpecificOutput": {
                "hookEventName": event,
                "updatedToolOutput": {
                    "stdout": WITHHELD, "stderr": "", "interrupted": false,
                    "type": "text",
                    "file": {
                        "filePath": "", "content": WITHHELD,
                        "numLines": 1, "startLine": 1, "totalLines": 1,
                    },
                    "numFiles": 0, "filenames": [],
                },
                "updatedMCPToolOutput": WITHHELD,
            },
        })),
        Missing::Warns => print(json!({"systemMessage": MISSING})),
        Missing::Passes => "exit 0".into(),
    };
    let command = format!(
        r#"[ "$HOOKSPAN_OFF" = 1 ] && {off}; b=${{HOOKSPAN_BIN:-hookspan}}; {search}command -v "$b" >/dev/null && exec "$b"{MARK}{manifest} --project "$CLAUDE_PROJECT_DIR"; {fallback}"#
    );
    let mut handler = json!({"type": "command", "command": command});
    if matches!(missing, Missing::Blocks | Missing::Refuses | Missing::Withholds) {
        handler["timeout"] = GATE_TIMEOUT.into();
        handler["onFailure"] = "block".into();
    } else if matches!(event, "Stop" | "PreCompact") {
        handler["timeout"] = GATE_TIMEOUT.into();
    } else if event == "SessionEnd" {
        handler["timeout"] = END_TIMEOUT.into();
    }
    handler
}

#[cfg(test)]
mod tests;
