//! Asks the installed Codex: which hooks it has approved, and what its model says.

use std::{io, path::Path, time::Duration};

use hookspan_core::{
    Places, Session, System,
    adapter::{Failure, Judgement},
};
use serde_json::{Value, json};

use crate::command::{
    entry_line::mark,
    run::{self, Run},
};

const PATIENCE: Duration = Duration::from_secs(30);

fn hooks(places: &Places) -> io::Result<Value> {
    let client = json!({"clientInfo": {"name": "hookspan", "version": env!("CARGO_PKG_VERSION")}});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [places.project.to_string_lossy()]}}),
    ];
    let run = Run::start(
        places,
        &["codex", "app-server"],
        &requests.map(|one| format!("{one}\n")).concat(),
        PATIENCE,
    )?;
    while let Some(line) = run.line()? {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["id"] == 2 {
            return Ok(message["result"]["data"][0]["hooks"].clone());
        }
    }
    Err(io::Error::other("`codex app-server` gave no answer"))
}

/// Why not all of hookspan's entries in `file` are known to be approved.
pub(super) fn unapproved(file: &str, places: &Places) -> Option<String> {
    let (path, mark) = (places.resolve(file), mark(System::Codex));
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
    let written = crate::disk::glance(&path).matches(&mark).count();
    if written > 0 && loaded.is_empty() {
        return Some(format!(
            "{file}: Codex does not load this file here. It does not trust the folder, or `features.hooks` is false in a config.toml"
        ));
    }
    let is_trusted = |hook: &&Value| hook["trustStatus"] == "trusted" && hook["enabled"] != false;
    let skipped = written.saturating_sub(loaded.into_iter().filter(is_trusted).count());
    (skipped > 0).then(|| format!("{file}: Codex has not approved {skipped} of the {written} entries, or has them switched off"))
}

/// Puts a question to the session's model, in a run of Codex that has no hooks and cannot write.
pub(super) fn judge(
    question: &Judgement,
    session: &Session,
    limit: Duration,
) -> Result<String, Failure> {
    let mut args = vec![
        "codex",
        "exec",
        "--ephemeral",
        "--skip-git-repo-check",
        "--disable",
        "hooks",
        "--sandbox",
        "read-only",
    ];
    args.extend(session.model.iter().flat_map(|model| ["--model", model]));
    run::judge(&args, question, session, limit)
}
