//! Talks to the process that holds one system's modules. `docs/architecture.md` has the protocol.

mod start;

use std::{
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    process::Child,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use start::find_runtime;

use super::{Shared, lock, private, process::ANSWER_LIMIT};
use crate::{
    Module, Session, ToolDefinition, ToolResult,
    adapter::{EventSpec, WorkerSpec},
};

/// How long a worker may take to start, to load its modules, or to report a handler's timeout.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long it may take to leave.
const PARTING: Duration = Duration::from_secs(1);

/// One system's modules, and the process that holds them once an event needs it.
pub(super) struct Worker {
    spec: &'static WorkerSpec,
    modules: Vec<Module>,
    shared: Arc<Shared>,
    /// The name of its private folder.
    key: String,
    idle: Mutex<Vec<Line>>,
    child: Mutex<Option<Child>>,
}

/// An open socket, and what the process at its other end has loaded.
struct Line {
    stream: BufReader<UnixStream>,
    folder: PathBuf,
    modules: Vec<Loaded>,
}

#[derive(Deserialize)]
struct Description {
    modules: Vec<Loaded>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Loaded {
    handlers: Vec<String>,
    tools: Vec<ToolDefinition>,
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Request<'a> {
    Describe,
    Call {
        module: usize,
        handler: usize,
        event: &'a str,
        payload: &'a Value,
        session: &'a Session,
        timeout: Option<f64>,
    },
    Tool {
        module: usize,
        name: &'a str,
        input: &'a Value,
        session: &'a Session,
    },
    Quit,
}

impl Worker {
    pub(super) fn new(
        spec: &'static WorkerSpec,
        modules: Vec<Module>,
        shared: Arc<Shared>,
    ) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let setup = &shared.setup;
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), spec.runtime, &setup.places.project).hash(&mut hasher);
        for module in &modules {
            (&module.path, module.as_documented, module.options.as_ref().map(Value::to_string))
                .hash(&mut hasher);
        }
        match &setup.worker_key {
            Some(key) => key.hash(&mut hasher),
            None => (std::process::id(), MADE.fetch_add(1, Ordering::Relaxed)).hash(&mut hasher),
        }
        let key = format!("{}-{:012x}", setup.agent_pid, hasher.finish() >> 16);
        Self { spec, modules, shared, key, idle: Mutex::default(), child: Mutex::default() }
    }

    pub(super) fn hosts(&self, modules: &[Module]) -> bool {
        self.modules == modules
    }

    /// A connection for one event, to a process that is started if need be.
    pub(super) fn connect(&self, session: &Session) -> Result<Connection<'_>, String> {
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(Line::is_open);
        let line =
            idle.map_or_else(|| self.dial(session), Ok).map_err(|error| error.to_string())?;
        Ok(Connection { worker: self, line: Some(line) })
    }

    fn dial(&self, session: &Session) -> io::Result<Line> {
        let folder = private::root(&self.shared.setup)?.join(&self.key);
        let stream =
            UnixStream::connect(folder.join("socket")).or_else(|_| self.start(&folder, session))?;
        let mut line = Line { stream: BufReader::new(stream), folder, modules: Vec::new() };
        let described = line.ask::<Description>(&Request::Describe, Some(PATIENCE));
        line.modules =
            described.map_err(|error| self.give_up(&line, "loading modules", &error))?.modules;
        line.modules.truncate(self.modules.len());
        Ok(line)
    }

    /// Ends a worker that cannot be trusted any more, and says why.
    fn give_up(&self, line: &Line, doing: &str, error: &io::Error) -> io::Error {
        let what = match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                self.kill(&line.folder);
                "stopped answering".into()
            }
            ErrorKind::InvalidData => format!("gave an answer that cannot be read ({error})"),
            _ => "ended".into(),
        };
        io::Error::other(format!(
            "the {} worker {what} while {doing}. Try again; if it recurs, set HOOKSPAN_LOG=FILE to see what the modules print",
            self.spec.runtime
        ))
    }

    pub(super) fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        let Ok(connection) = self.connect(session) else { return Vec::new() };
        connection.loaded().iter().flat_map(|module| module.tools.clone()).collect()
    }

    /// Calls the tool, if a module here has it.
    pub(super) fn call_tool(
        &self,
        name: &str,
        input: &Value,
        session: &Session,
    ) -> Option<ToolResult> {
        let mut connection = self.connect(session).ok()?;
        let module = connection
            .loaded()
            .iter()
            .rposition(|module| module.tools.iter().any(|tool| tool.name == name))?;
        Some(match connection.ask(module, &Request::Tool { module, name, input, session }, None) {
            Ok(answer) => ToolResult::new(
                answer["text"].as_str().unwrap_or_default(),
                answer["is_error"] == true,
            ),
            Err(cause) => ToolResult::new(cause, true),
        })
    }

    /// Ends the process, if there is one, giving its modules a moment to finish.
    pub(super) fn end(&self) {
        lock(&self.idle).clear();
        let Ok(folder) = private::root(&self.shared.setup).map(|root| root.join(&self.key)) else {
            return;
        };
        if let Ok(stream) = UnixStream::connect(folder.join("socket")) {
            let mut line = Line {
                stream: BufReader::new(stream),
                folder: folder.clone(),
                modules: Vec::new(),
            };
            if line.ask::<Value>(&Request::Quit, Some(PARTING)).is_ok() {
                let _ = line.stream.read(&mut [0]);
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

impl Line {
    /// An idle socket has nothing to read, unless its other end is gone.
    fn is_open(&self) -> bool {
        poll(&mut [PollFd::new(self.stream.get_ref(), PollFlags::IN)], Some(&Timespec::default()))
            == Ok(0)
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request<'_>,
        patience: Option<Duration>,
    ) -> io::Result<T> {
        let stream = self.stream.get_ref();
        stream.set_read_timeout(patience)?;
        stream.set_write_timeout(patience)?;
        let mut writer = BufWriter::new(stream);
        serde_json::to_writer(&mut writer, request)?;
        writer.write_all(b"\n")?;
        writer.flush()?;
        drop(writer);
        let mut answer = Vec::new();
        if self.stream.by_ref().take(ANSWER_LIMIT as u64).read_until(b'\n', &mut answer)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        crate::json::parse(&answer).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }
}

/// A worker's attention for the length of one event.
pub(super) struct Connection<'a> {
    worker: &'a Worker,
    /// Gone once it has failed.
    line: Option<Line>,
}

impl Connection<'_> {
    fn loaded(&self) -> &[Loaded] {
        self.line.as_ref().map_or(&[], |line| &line.modules)
    }

    /// The handlers that an event raises, as module and handler numbers, in run order.
    pub(super) fn handlers(&self, spec: &EventSpec) -> Vec<(usize, usize)> {
        let modules = self.loaded().iter().zip(&self.worker.modules).enumerate();
        let live = modules.filter(|(_, (_, module))| !spec.dead || module.as_documented);
        live.flat_map(|(module, (loaded, _))| {
            let handlers = loaded.handlers.iter().enumerate();
            handlers
                .filter(|(_, event)| *event == spec.name)
                .map(move |(handler, _)| (module, handler))
        })
        .collect()
    }

    /// A warning for each module that failed to load, once in a worker's life.
    pub(super) fn take_load_errors(&self) -> Vec<String> {
        let modules = self.loaded().iter().zip(&self.worker.modules);
        let warnings: Vec<_> = modules
            .filter_map(|(loaded, module)| {
                Some(format!(
                    "hookspan: {} failed to load, so none of its hooks run: {}",
                    module.path,
                    loaded.error.as_ref()?
                ))
            })
            .collect();
        let first = |line: &Line| File::create_new(line.folder.join("warned")).is_ok();
        if !warnings.is_empty() && self.line.as_ref().is_some_and(first) {
            warnings
        } else {
            Vec::new()
        }
    }

    pub(super) fn call(
        &mut self,
        (module, handler): (usize, usize),
        event: &str,
        payload: &Value,
        session: &Session,
        timeout: Option<Duration>,
    ) -> Result<Value, String> {
        let request = Request::Call {
            module,
            handler,
            event,
            payload,
            session,
            timeout: timeout.map(|limit| limit.as_secs_f64()),
        };
        let answer =
            self.ask(module, &request, timeout.map(|limit| limit.saturating_add(PATIENCE)))?;
        if answer["describe_again"] == true {
            // Every open line holds the old list of handlers.
            lock(&self.worker.idle).clear();
            self.line = Some(self.worker.dial(session).map_err(|error| error.to_string())?);
        }
        Ok(answer)
    }

    fn ask(
        &mut self,
        module: usize,
        request: &Request<'_>,
        patience: Option<Duration>,
    ) -> Result<Value, String> {
        let mut line = self.line.take().ok_or("its worker ended during this event")?;
        let answer = line.ask(request, patience).map_err(|error| {
            let doing = format!("running {}", self.worker.modules[module].path);
            self.worker.give_up(&line, &doing, &error).to_string()
        })?;
        self.line = Some(line);
        Ok(answer)
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        lock(&self.worker.idle).extend(self.line.take());
    }
}
