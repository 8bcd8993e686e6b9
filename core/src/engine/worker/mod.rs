//! Connects to a worker, the subprocess that keeps modules loaded, and ends it if it stops answering.

mod batches;
mod connection;
mod runtime;
mod socket;
mod start;

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use serde_json::Value;

pub use self::runtime::{RuntimeError, check_runtime, find_runtime};
use self::socket::{Description, Request, Socket};
pub(super) use self::{
    batches::Batches,
    connection::{Call, Connection},
};
use super::{Note, Shared, group::Group, lock, running::INTERRUPTED, state::digest};
use crate::{Event, Module, Session, adapter::WorkerSpec};

/// How long a worker may take to start, to take a request, or to report a handler's timeout.
const RESPONSE_LIMIT: Duration = Duration::from_secs(60);
/// How long its modules may take to load, unless this variable gives other seconds.
const LOADING: (&str, Duration) = ("HOOKSPAN_LOAD_SECONDS", Duration::from_secs(30));
/// How long it may take to answer again after the user has interrupted a handler.
const RECOVERY_LIMIT: Duration = Duration::from_secs(3);
/// How long it may take to leave.
const EXIT_LIMIT: Duration = Duration::from_secs(1);
/// Past this size, what the modules have printed is dropped.
const LOG_LIMIT: u64 = 1 << 20;

/// Modules that were loaded together, and the process that holds them once an event needs it.
pub(super) struct Worker {
    spec: &'static WorkerSpec,
    modules: Vec<Module>,
    shared: Arc<Shared>,
    /// The name of its private folder.
    key: String,
    idle: Mutex<Vec<Socket>>,
    child: Mutex<Option<Group>>,
    /// What the user is to be told with the next event.
    warning: Mutex<Option<String>>,
}

impl Worker {
    pub(super) fn new(
        spec: &'static WorkerSpec,
        modules: Vec<Module>,
        shared: Arc<Shared>,
    ) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let setup = &shared.setup;
        let own = || (std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let whose = setup.worker_key.as_ref().ok_or_else(own);
        let what = (env!("CARGO_PKG_VERSION"), spec.runtime, &setup.places.project);
        let key = format!("{}-{}", setup.agent_pid, digest((what, format!("{modules:?}"), whose)));
        Self {
            spec,
            modules,
            shared,
            key,
            idle: Mutex::default(),
            child: Mutex::default(),
            warning: Mutex::default(),
        }
    }

    pub(super) fn hosts(&self, modules: &[Module]) -> bool {
        self.modules == modules
    }

    fn folder(&self) -> io::Result<PathBuf> {
        Ok(self.shared.setup.session_state().root()?.join(&self.key))
    }

    /// A connection for one event, to a process that is started if need be.
    pub(super) fn connect(&self, session: &Session) -> io::Result<Connection<'_>> {
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(Socket::is_open);
        let socket = idle.map_or_else(|| self.open_socket(session), Ok)?;
        Ok(Connection { worker: self, socket: Some(socket) })
    }

    /// As [`Worker::connect`]. At a gate, a module that is broken here gets another try, since the
    /// user may have followed the advice.
    pub(super) fn connect_for(&self, event: &Event) -> io::Result<Connection<'_>> {
        let connection = self.connect(&event.session)?;
        if !event.kind.fails_closed() || connection.broken().is_none() {
            return Ok(connection);
        }
        drop(connection);
        self.end();
        // No call has passed these modules, so they have no state to lose.
        let connection = self.connect(&event.session);
        lock(&self.warning).take();
        connection
    }

    fn open_socket(&self, session: &Session) -> io::Result<Socket> {
        let folder = self.folder()?;
        let stream =
            UnixStream::connect(folder.join("socket")).or_else(|_| self.start(&folder, session))?;
        let (variable, usual) = LOADING;
        let seconds = self.shared.setup.var(variable).and_then(|set| set.to_str()?.parse().ok());
        let limit = seconds.map_or(usual, Duration::from_secs).max(RECOVERY_LIMIT);
        let mut socket = Socket::new(stream, folder);
        match socket.ask::<Description>(&Request::Describe, limit) {
            Ok(described) => socket.modules = described.modules,
            Err(error) => return Err(self.not_loaded(socket, limit, &error)),
        }
        if socket.modules.len() != self.modules.len() {
            return Err(self.give_up(socket, "its modules", &ErrorKind::InvalidData.into()));
        }
        Ok(socket)
    }

    /// Says why the modules did not load. One that hangs is not waited for again until it changes.
    fn not_loaded(&self, socket: Socket, limit: Duration, error: &io::Error) -> io::Error {
        let loading = fs::read_to_string(socket.folder.join("loading")).ok();
        let name = loading.as_ref().map(|path| self.shared.setup.places.portable(path.as_ref()));
        let Some(name) = name.as_ref().filter(|_| error.kind() == ErrorKind::TimedOut) else {
            return self.give_up(socket, name.as_deref().unwrap_or("its modules"), error);
        };
        self.kill(&socket.folder);
        let cause = format!(
            "{name} did not finish loading in {} s. Correct it and save it, which makes hookspan try again; or start the agent with more seconds in {}",
            limit.as_secs(),
            LOADING.0
        );
        let _ = self.hang_record().and_then(|note| note.write(&cause));
        io::Error::other(cause)
    }

    /// The note that says why the modules, as they are now, are not loaded again.
    fn hang_record(&self) -> io::Result<Note> {
        let setup = &self.shared.setup;
        let saved = |module: &Module| setup.places.resolve(&module.path).metadata()?.modified();
        let times: Vec<_> = self.modules.iter().map(|module| saved(module).ok()).collect();
        setup.module_state().note(("hang", &self.key, times))
    }

    /// Ends a worker that cannot be trusted any more, and says why `running` gave no answer.
    fn give_up(&self, socket: Socket, running: &str, error: &io::Error) -> io::Error {
        let folder = socket.folder.clone();
        // The end of the connection tells the worker to abort the handler.
        drop(socket);
        let what = match error.kind() {
            ErrorKind::Interrupted => {
                self.recover(&folder, running);
                return io::Error::other(INTERRUPTED);
            }
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                self.kill(&folder);
                "stopped answering".into()
            }
            ErrorKind::InvalidData => format!("gave an answer that cannot be read ({error})"),
            _ => "ended".into(),
        };
        io::Error::other(format!(
            "the {} worker {what} while running {running}. Try again; if it recurs, set HOOKSPAN_LOG=FILE to see what the modules print",
            self.spec.runtime
        ))
    }

    /// Ends a worker that an interrupted handler does not let go of.
    fn recover(&self, folder: &Path, running: &str) {
        let answers = UnixStream::connect(folder.join("socket")).and_then(|stream| {
            Socket::new(stream, folder.into()).ask::<Value>(&Request::Describe, RECOVERY_LIMIT)
        });
        if answers.is_err() {
            lock(&self.idle).clear();
            self.kill(folder);
            *lock(&self.warning) = Some(format!(
                "hookspan: {running} did not stop when you interrupted it. It and the modules beside it were loaded again, and have lost their state."
            ));
        }
    }

    /// The worker appends to its log, so it goes on at the start of the emptied file.
    fn cap_log(&self, folder: &Path) {
        let log = folder.join("log");
        if log.metadata().is_ok_and(|found| found.len() > LOG_LIMIT) {
            let _ = File::create(log);
        }
    }

    /// Ends the process, if there is one, giving its modules a moment to finish.
    pub(super) fn end(&self) {
        lock(&self.idle).clear();
        let Ok(folder) = self.folder() else { return };
        if let Ok(stream) = UnixStream::connect(folder.join("socket")) {
            let mut socket = Socket::new(stream, folder.clone());
            if socket.ask::<Value>(&Request::Quit, EXIT_LIMIT).is_ok() {
                let _ = socket.receive::<Value>(Some(EXIT_LIMIT), &|| false);
            }
        }
        self.kill(&folder);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.shared.setup.worker_key.is_none() && lock(&self.child).is_some() {
            self.end();
        }
    }
}
