//! Keeps a blocked prompt from coming back as the name of its session.
//!
//! Copilot CLI names a session after its first prompt, even one that is blocked, and its model can
//! query the names of all sessions. The first turn that is completed gives the session another name.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{command::host::incoming::Incoming, disk};

/// An empty file in the folder of such a session, which so lasts as long as the session.
const MARK: &str = "hookspan-blocked-first-prompt";

fn session_folder(event: &Incoming<'_>) -> Option<PathBuf> {
    Path::new(&event.text("transcript_path")).parent().map(Path::to_owned)
}

/// The note that a turn of this session has been completed.
const NAMED: &str = "named";

/// Marks the session if a prompt has just been blocked that it may be named after.
pub(super) fn after_prompt(event: &Incoming<'_>) -> io::Result<()> {
    if event.draft.answer.reason.is_none() || event.note(NAMED)?.read().is_some() {
        return Ok(());
    }
    let folder = session_folder(event).filter(|folder| folder.is_dir());
    folder.map_or(Ok(()), |folder| fs::write(folder.join(MARK), ""))
}

/// Takes the mark away. If that fails, some queries are refused without need.
pub(super) fn after_turn(event: &Incoming<'_>) {
    event.note(NAMED).and_then(|note| note.write("")).ok();
    session_folder(event).map(|folder| fs::remove_file(folder.join(MARK)));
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
