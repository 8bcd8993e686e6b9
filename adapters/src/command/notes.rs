//! What one event leaves for a later one, where each is answered by a new process.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    process::Command,
};

use hookspan_core::{Outcome, Places, Session, engine::private_folder};

use super::{payload::uuid, table::HostTable};

/// A file of one bridge, in a folder that goes when the agent's process has gone.
pub(crate) struct Note(pub PathBuf);

impl Note {
    /// The note about `topic`, which may be any text.
    pub(crate) fn about(table: &HostTable, topic: &str) -> io::Result<Self> {
        let agent = agent_id(table);
        let folder = private_folder(&Places::new("/", "/"))?.join(format!("agent-{agent}"));
        // The bridges of two scopes differ in their arguments alone.
        let name = uuid(&(env::args_os().skip(1).collect::<Vec<_>>(), topic));
        Ok(Self(folder.join(format!("note-{name}"))))
    }

    pub(crate) fn read(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    pub(crate) fn write(&self, text: &str) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.folder()?)?;
        draft.write_all(text.as_bytes())?;
        draft.persist(&self.0).map(drop).map_err(|refused| refused.error)
    }

    /// Reads it for the last time.
    pub(crate) fn take(&self) -> Option<String> {
        // Of two events at once, one gets the file.
        let taken = Self(self.0.with_extension(std::process::id().to_string()));
        fs::rename(&self.0, &taken.0).ok()?;
        let text = taken.read();
        fs::remove_file(&taken.0).ok();
        text
    }

    fn folder(&self) -> io::Result<&std::path::Path> {
        let folder = self.0.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder).map(|()| folder)
    }

    fn late(table: &HostTable, session: &Session) -> io::Result<Self> {
        Self::about(table, &format!("late {}", session.id))
    }
}

fn agent_id(table: &HostTable) -> u32 {
    let named = env::var(table.launching.pid_variable).ok().and_then(|pid| pid.parse().ok());
    named.unwrap_or_else(std::os::unix::process::parent_id)
}

/// The arguments with which the agent was started.
pub(crate) fn agent_arguments(table: &HostTable) -> Vec<String> {
    let id = agent_id(table);
    let (line, gap) = if cfg!(target_os = "linux") {
        (fs::read(format!("/proc/{id}/cmdline")), '\0')
    } else {
        let listed = Command::new("/bin/ps").args(["-o", "args=", "-p", &id.to_string()]).output();
        (listed.map(|output| output.stdout), ' ')
    };
    String::from_utf8_lossy(&line.unwrap_or_default())
        .trim_end()
        .split(gap)
        .map(String::from)
        .collect()
}

/// Keeps what a background hook has to say until an event can show it to the model.
pub(crate) fn keep_late(table: &HostTable, session: &Session, outcome: Outcome) -> io::Result<()> {
    let texts = outcome.context.into_iter().chain(outcome.keep_going.map(|going| going.message));
    let text: String = texts.map(|text| text + "\n\n").collect();
    if text.is_empty() {
        return Ok(());
    }
    let note = Note::late(table, session)?;
    note.folder()?;
    File::options().create(true).append(true).open(&note.0)?.write_all(text.as_bytes())
}

/// What background hooks have said since this was last asked.
pub(crate) fn take_late(table: &HostTable, session: &Session) -> Option<String> {
    Some(Note::late(table, session).ok()?.take()?.trim_end().into())
}
