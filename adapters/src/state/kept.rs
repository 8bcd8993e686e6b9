//! Keeps the part of a session's state that must outlast the agent's process, for when the session is resumed.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    time::Duration,
};

use hookspan_core::Places;

use crate::{log::Log, syntax::text::digest};

/// As long as Claude Code keeps a session by default.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// One text about one session, in a file that only the user can read.
pub(crate) struct Kept {
    folder: PathBuf,
    name: String,
}

impl Kept {
    pub(crate) fn about(places: &Places, session_id: &str, topic: &str) -> Self {
        let folder = Log::of(places).folder().join("sessions");
        Self { folder, name: digest(&format!("{session_id} {topic}")) }
    }

    pub(crate) fn read(&self) -> Option<String> {
        fs::read_to_string(self.folder.join(&self.name)).ok()
    }

    pub(crate) fn write(&self, text: &str) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.remove_expired()?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist(self.folder.join(&self.name)).map(drop).map_err(|refused| refused.error)
    }

    /// Adds `variables` to those that are kept here, and gives `variables` all of them.
    pub(crate) fn merge(&self, variables: &mut BTreeMap<String, String>) -> io::Result<()> {
        let earlier = self.read().and_then(|text| serde_json::from_str(&text).ok());
        let mut all: BTreeMap<String, String> = earlier.unwrap_or_default();
        all.append(variables);
        *variables = all;
        if variables.is_empty() { Ok(()) } else { self.write(&serde_json::to_string(variables)?) }
    }

    fn remove_expired(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME) {
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }
}
