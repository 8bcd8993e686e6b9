//! Reads the conversation from the transcript that an agent keeps on disk.

use std::{
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use hookspan_core::{
    Message, Session,
    adapter::{Failure, Part},
};

/// Reads at least this many messages from the end of a transcript, oldest first.
pub(crate) type Reader = fn(&Transcript, &Session, usize) -> Vec<Message>;

/// The transcript of the event that is being answered.
pub(crate) struct Transcript {
    read: Reader,
    path: OnceLock<PathBuf>,
    lag: Mutex<Lag>,
}

/// The messages that the event has told of, and that the file may not hold yet.
#[derive(Default)]
pub(crate) struct Lag {
    /// Those that the agent is about to write.
    pub expected: Vec<Message>,
    /// Those that it writes only after the hooks have answered.
    pub unwritten: Vec<Message>,
}

impl Transcript {
    pub(crate) fn new(read: Reader) -> Self {
        Self { read, path: OnceLock::new(), lag: Mutex::default() }
    }

    pub(crate) fn set_path(&self, path: impl Into<PathBuf>) {
        self.path.get_or_init(|| path.into());
    }

    /// `None` if the agent has named no file.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.get().map(PathBuf::as_path).filter(|path| !path.as_os_str().is_empty())
    }

    pub(crate) fn lag(&self) -> MutexGuard<'_, Lag> {
        self.lag.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A session that has just begun, or that is not saved, has no file. That is not a failure.
    pub(crate) fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        if let Some(path) = self.path()
            && let Err(error) = File::open(path)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(Failure::Error(format!("{} cannot be read ({error})", path.display())));
        }
        let count = match part {
            Part::All => usize::MAX,
            Part::Last(count) => count,
        };
        Ok(part.of((self.read)(self, session, count)))
    }
}
