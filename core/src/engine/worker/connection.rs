//! A connection to a worker, held while one event is handled.

use std::{borrow::Cow, fs::File, io, time::Duration};

use serde_json::{Value, json};

use super::{
    RESPONSE_LIMIT, Worker,
    socket::{Loaded, Request, Socket},
};
use crate::{
    Hook, Module, Session, ToolDefinition, ToolResult,
    adapter::{EventSpec, Exchange},
    engine::lock,
};

fn gone() -> io::Error {
    io::Error::other("its worker ended during this event")
}

pub(in crate::engine) struct Connection<'a> {
    pub(super) worker: &'a Worker,
    /// Gone once it has failed.
    pub(super) socket: Option<Socket>,
}

/// A call of one handler.
pub(in crate::engine) struct Call<'a> {
    pub(in crate::engine) module: usize,
    pub(in crate::engine) handler: usize,
    pub(in crate::engine) event: &'a str,
    pub(in crate::engine) session: &'a Session,
    pub(in crate::engine) timeout: Option<Duration>,
    /// The count of interruptions when the event began.
    pub(in crate::engine) since: u64,
}

impl Connection<'_> {
    fn loaded(&self) -> impl Iterator<Item = (&Loaded, &Module)> {
        self.socket.iter().flat_map(|socket| &socket.modules).zip(&self.worker.modules)
    }

    /// The handlers that an event raises, as module and handler numbers, in run order.
    pub(in crate::engine) fn handlers(&self, spec: &EventSpec) -> Vec<(usize, usize)> {
        let live =
            self.loaded().enumerate().filter(|(_, (_, module))| !spec.dead || module.as_documented);
        live.flat_map(|(module, (loaded, _))| {
            let handlers = loaded.handlers.iter().enumerate();
            handlers
                .filter(|(_, event)| *event == spec.name)
                .map(move |(handler, _)| (module, handler))
        })
        .collect()
    }

    /// Why not all the modules that may load at home have loaded here.
    pub(in crate::engine) fn broken(&self) -> Option<String> {
        self.loaded().find_map(|(loaded, module)| {
            Some(format!("{} does not load here: {}", module.path, loaded.broken.as_ref()?))
        })
    }

    /// A warning for each module that failed to load, once in a worker's life.
    pub(in crate::engine) fn take_warnings(&self) -> Vec<String> {
        let warning = |(loaded, module): (&Loaded, &Module)| {
            let path = &module.path;
            let error = loaded.error.as_ref()?;
            Some(format!("hookspan: {path} failed to load, so none of its hooks run: {error}"))
        };
        let mut warnings: Vec<_> = self.loaded().filter_map(warning).collect();
        let warned_before = |socket: &Socket| {
            let made = File::create_new(socket.folder.join("warned"));
            made.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
        };
        if !warnings.is_empty() && self.socket.as_ref().is_some_and(warned_before) {
            warnings.clear();
        }
        warnings.extend(lock(&self.worker.warning).take());
        warnings
    }

    /// Calls a handler, on `payload` or else on what `exchange` shows now. `exchange` also answers
    /// what the handler asks for meanwhile, and the time for that does not count.
    pub(in crate::engine) fn call(
        &mut self,
        call: &Call<'_>,
        payload: Option<&Value>,
        hook: &Hook,
        exchange: &mut dyn Exchange,
    ) -> io::Result<Value> {
        let &Call { module, handler, event, session, timeout, since } = call;
        let shown = payload.map_or_else(|| exchange.payload(), Cow::Borrowed);
        let seconds = timeout.map(|limit| limit.as_secs_f64());
        let request =
            Request::Call { module, handler, event, payload: &shown, session, timeout: seconds };
        let sent = self.socket.as_mut().ok_or_else(gone)?.send(&request, RESPONSE_LIMIT);
        drop(shown);
        let limit = timeout.map(|limit| limit.saturating_add(RESPONSE_LIMIT));
        let answer =
            self.answer(module, sent, limit, since, |asked| exchange.serve(hook, asked))?;
        if answer["describe_again"] == true {
            // Every open socket holds the old list of handlers.
            lock(&self.worker.idle).clear();
            self.socket = Some(self.worker.open_socket(session)?);
        }
        Ok(answer)
    }

    pub(in crate::engine) fn tools(&self) -> Vec<ToolDefinition> {
        self.loaded().flat_map(|(loaded, _)| loaded.tools.clone()).collect()
    }

    /// Calls the tool, if a module here has it.
    pub(in crate::engine) fn call_tool(
        &mut self,
        name: &str,
        input: &Value,
        session: &Session,
    ) -> Option<ToolResult> {
        let socket = self.socket.as_mut()?;
        let has_it = |loaded: &Loaded| loaded.tools.iter().any(|tool| tool.name == name);
        let module = socket.modules.iter().rposition(has_it)?;
        let sent = socket.send(&Request::Tool { module, name, input, session }, RESPONSE_LIMIT);
        let since = self.worker.shared.processes.interruptions();
        Some(match self.answer(module, sent, None, since, |_| Value::Null) {
            Ok(mut answer) => {
                let text = answer["text"].as_str().unwrap_or_default();
                let mut result = ToolResult::new(text, answer["is_error"] == true);
                result.images = serde_json::from_value(answer["images"].take()).unwrap_or_default();
                result
            }
            Err(cause) => ToolResult::new(cause.to_string(), true),
        })
    }

    /// The answer to what was `sent`, or why hookspan has none.
    fn answer(
        &mut self,
        module: usize,
        sent: io::Result<()>,
        limit: Option<Duration>,
        since: u64,
        mut serve: impl FnMut(Value) -> Value,
    ) -> io::Result<Value> {
        let worker = self.worker;
        let mut socket = self.socket.take().ok_or_else(gone)?;
        let is_interrupted = || worker.shared.processes.interruptions() != since;
        let answer = sent.and_then(|()| {
            loop {
                let mut message: Value = socket.receive(limit, &is_interrupted)?;
                let Some(asked) = message.get_mut("request") else { break Ok(message) };
                socket.send(&json!({"reply": serve(asked.take())}), RESPONSE_LIMIT)?;
            }
        });
        worker.cap_log(&socket.folder);
        let path = &worker.modules[module].path;
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) => return Err(worker.give_up(socket, path, &error)),
        };
        self.socket = Some(socket);
        match answer["broken"].as_str() {
            Some(cause) => Err(io::Error::other(format!("{path} cannot run here: {cause}"))),
            None => Ok(answer),
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        lock(&self.worker.idle).extend(self.socket.take());
    }
}
