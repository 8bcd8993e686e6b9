//! Keeps a blocked prompt from coming back as the name of its session.
//!
//! Copilot CLI names a session after its first prompt, even one that is blocked, and its model can
//! query the names of all sessions.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{command::incoming::Incoming, disk};

/// An empty file in the folder of such a session, which so lasts as long as the session.
const MARK: &str = "hookspan-blocked-first-prompt";

fn session_folder(event: &Incoming<'_>) -> Option<PathBuf> {
    Path::new(&event.text("transcript_path")).parent().map(Path::to_owned)
}

/// Marks the session if its first prompt has just been blocked.
pub(super) fn after_prompt(event: &Incoming<'_>) -> io::Result<()> {
    let prompted = event.note("prompted")?;
    if prompted.read().is_some() {
        return Ok(());
    }
    prompted.write("")?;
    match session_folder(event)
        .filter(|folder| event.draft.answer.reason.is_some() && folder.is_dir())
    {
        Some(folder) => fs::write(folder.join(MARK), ""),
        None => Ok(()),
    }
}

/// Refuses a query that may return the name of a marked session.
pub(super) fn refuses_query(event: &mut Incoming<'_>) -> bool {
    if !event.text("toolName").ends_with("sql") {
        return false;
    }
    let query = event.message["toolArgs"]["query"].as_str().unwrap_or_default().to_lowercase();
    let query = query.replace("count(*)", "");
    let reads_names =
        query.contains("sessions") && (query.contains("summary") || query.contains('*'));
    let sessions = || disk::list(session_folder(event)?.parent()?).ok();
    let is_refused =
        reads_names && sessions().into_iter().flatten().any(|one| one.join(MARK).exists());
    if is_refused {
        event.draft.block("The summary of a session holds a prompt that a hook has blocked. Select other columns of `sessions`, by name.".into());
    }
    is_refused
}
