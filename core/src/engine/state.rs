//! Keeps a session's state in files, for hosts that start a new process for each event.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::private;

/// The files of one session, in a folder that only the user can open.
///
/// One process of an agent may hold several sessions, and each has its own state. The folder goes
/// when the session ends, or else some time after that process has.
#[derive(Clone, Debug)]
pub struct State {
    base: PathBuf,
    agent_pid: u32,
    name: String,
}

impl State {
    /// The state of the session that `key` names, below the folder `base`.
    pub fn new(base: PathBuf, agent_pid: u32, key: impl Hash) -> Self {
        Self { base, agent_pid, name: digest(key) }
    }

    /// Another state of the same agent.
    #[must_use]
    pub fn sibling(&self, key: impl Hash) -> Self {
        Self::new(self.base.clone(), self.agent_pid, key)
    }

    /// The private folder that holds every state.
    pub(super) fn root(&self) -> io::Result<PathBuf> {
        private::folder_in(&self.base)
    }

    /// Its folder, which may not exist.
    pub fn path(&self) -> io::Result<PathBuf> {
        Ok(self.root()?.join(format!("session-{}-{}", self.agent_pid, self.name)))
    }

    /// Its folder, made if need be.
    pub fn folder(&self) -> io::Result<PathBuf> {
        let folder = self.path()?;
        if !folder.is_dir() {
            private::sweep(&self.root()?)?;
            fs::create_dir_all(&folder)?;
        }
        Ok(folder)
    }

    /// The note about `topic`.
    pub fn note(&self, topic: impl Hash) -> io::Result<Note> {
        let path = self.path()?.join(format!("note-{}", digest(topic)));
        Ok(Note { state: self.clone(), path })
    }

    /// Whether nobody has asked about `topic` before. If that cannot be recorded, it is always true.
    pub fn is_first_time(&self, topic: impl Hash) -> bool {
        let name = format!("seen-{}", digest(topic));
        let mark = self.folder().and_then(|folder| fs::File::create_new(folder.join(name)));
        !mark.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    /// Removes all that it holds.
    pub fn clear(&self) {
        let _ = self.path().and_then(fs::remove_dir_all);
    }
}

/// A text that one event leaves for a later one.
#[derive(Debug)]
pub struct Note {
    state: State,
    path: PathBuf,
}

impl Note {
    /// The file that holds it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text, if it has been written.
    pub fn read(&self) -> Option<String> {
        fs::read_to_string(&self.path).ok()
    }

    /// Replaces its text. A reader sees the old text or the new one, and never a part.
    pub fn write(&self, text: &str) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.state.folder()?)?;
        draft.write_all(text.as_bytes())?;
        draft.persist(&self.path).map(drop).map_err(|refused| refused.error)
    }

    /// Adds to its text.
    pub fn append(&self, text: &str) -> io::Result<()> {
        self.state.folder()?;
        fs::File::options().create(true).append(true).open(&self.path)?.write_all(text.as_bytes())
    }

    /// Reads and removes it. Of two events that try this at once, only one gets the text.
    pub fn take(&self) -> Option<String> {
        let taken = self.path.with_extension(std::process::id().to_string());
        fs::rename(&self.path, &taken).ok()?;
        let text = fs::read_to_string(&taken).ok();
        fs::remove_file(&taken).ok();
        text
    }
}

/// A short name for `what`. It is short because the path of a worker's socket holds one.
pub(super) fn digest(what: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    format!("{:012x}", hasher.finish() >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_one_session_leaves_the_notes_of_another_in_the_same_process() {
        let base = tempfile::tempdir().unwrap();
        let first = State::new(base.path().into(), std::process::id(), "first");
        let second = first.sibling("second");
        first.note("topic").unwrap().write("one").unwrap();
        second.note("topic").unwrap().write("two").unwrap();
        first.clear();
        assert_eq!(first.note("topic").unwrap().read(), None);
        assert_eq!(second.note("topic").unwrap().take().as_deref(), Some("two"));
        assert_eq!(second.note("topic").unwrap().take(), None);
    }
}
