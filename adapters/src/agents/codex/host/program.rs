//! Talks to `codex app-server`, mainly to learn which hooks the user has approved.

use std::{io, path::Path, time::Duration};

use hookspan_core::{Places, Scope, System};
use serde_json::{Value, json};

use super::worktrees;
use crate::{
    agents::codex::TABLE,
    command::{
        host::run::{self, Run},
        registration::entry_line::mark,
    },
};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Opens the conversation with a `codex app-server`.
pub(super) fn greet(server: &mut Run) -> io::Result<()> {
    let client = json!({"clientInfo": {"name": "hookspan", "version": env!("CARGO_PKG_VERSION")}});
    request(server, "initialize", client)?;
    server.send(&format!("{}\n", json!({"method": "initialized"})))
}

/// The server's answer to one request. What it says meanwhile is dropped.
pub(super) fn request(server: &mut Run, method: &str, params: Value) -> io::Result<Value> {
    server.send(&format!("{}\n", json!({"id": method, "method": method, "params": params})))?;
    while let Some(line) = server.line()? {
        let mut message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["id"] != method {
            continue;
        }
        return match message["error"]["message"].as_str() {
            Some(why) => Err(io::Error::other(format!("`codex app-server` refused: {why}"))),
            None => Ok(message["result"].take()),
        };
    }
    Err(io::Error::other("`codex app-server` gave no answer"))
}

/// The hooks that Codex loads in `folder`.
pub(super) fn listed_hooks(server: &mut Run, folder: &Path) -> io::Result<Value> {
    let listed = request(server, "hooks/list", json!({"cwds": [folder.to_string_lossy()]}))?;
    Ok(listed["data"][0]["hooks"].clone())
}

fn hooks(places: &Places) -> io::Result<Value> {
    let mut command = run::command(places, "codex")?;
    let mut server = Run::start(command.arg("app-server"), TIME_LIMIT)?;
    greet(&mut server)?;
    listed_hooks(&mut server, &places.project)
}

/// Why not all of hookspan's entries at `scope` are known to be approved.
pub(crate) fn unapproved(scope: Scope, places: &Places) -> Option<String> {
    // Codex has nothing to approve then, and `status` reports the true cause.
    if worktrees::unread(scope, places).is_some() {
        return None;
    }
    let in_first_checkout = worktrees::hooks_file(places).filter(|_| scope == Scope::Project);
    let file = in_first_checkout.or_else(|| (TABLE.settings.file)(scope, places))?;
    let path = places.resolve(&file);
    let mark = mark(System::Codex);
    let listed = match hooks(places) {
        Ok(listed) => listed,
        Err(error) => {
            return Some(format!(
                "{file}: it is not known whether Codex has approved these hooks: {error}"
            ));
        }
    };
    let is_ours = |hook: &&Value| {
        hook["sourcePath"]
            .as_str()
            .is_some_and(|source| Path::new(source).canonicalize().ok() == path.canonicalize().ok())
            && hook["command"].as_str().is_some_and(|command| command.contains(&mark))
    };
    let loaded: Vec<&Value> = listed.as_array().into_iter().flatten().filter(is_ours).collect();
    let written = crate::disk::start_of_text(&path).matches(&mark).count();
    if written > 0 && loaded.is_empty() {
        return Some(format!(
            "{file}: Codex does not load this file here. It does not trust the folder, or `features.hooks` is false in a config.toml"
        ));
    }
    let is_trusted = |hook: &&Value| hook["trustStatus"] == "trusted" && hook["enabled"] != false;
    let skipped = written.saturating_sub(loaded.into_iter().filter(is_trusted).count());
    (skipped > 0).then(|| format!("{file}: Codex has not approved {skipped} of the {written} entries, or has them switched off"))
}
