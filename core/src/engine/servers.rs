//! The MCP servers whose tools are handlers. Each is started once, and lasts for the session.

use std::{
    collections::HashMap,
    io,
    process::Stdio,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use rustix::process::Signal;
use serde_json::Value;
use tokio::{
    process::{ChildStdin, ChildStdout},
    runtime::Runtime,
    time::timeout,
};

use super::{
    Shared, completion::Completion, group::Group, kept_servers::Call, lock, mcp::runtime, process,
    running::GRACE,
};
use crate::adapter::{Failure, Launch};

/// How long a server has to start, unless `MCP_TIMEOUT` gives other milliseconds.
const START_LIMIT: Duration = Duration::from_secs(30);

/// By program and arguments. Each has a lock of its own, so that a slow start holds up no other.
#[derive(Default)]
pub(super) struct Servers(Mutex<HashMap<(String, Vec<String>), Slot>>);

type Slot = Arc<Mutex<Option<Arc<Server>>>>;

struct Server {
    client: RunningService<RoleClient, ()>,
    runtime: Runtime,
    group: Group,
}

fn failure(error: impl std::fmt::Display) -> Failure {
    Failure::Error(format!("the MCP server failed: {error}"))
}

fn start_limit(shared: &Shared, launch: &Launch) -> Duration {
    const NAME: &str = "MCP_TIMEOUT";
    let added = launch.env.iter().rfind(|(name, _)| name == NAME).map(|(_, value)| value.clone());
    let set = added.or_else(|| shared.setup.var(NAME)?.into_string().ok());
    set.and_then(|set| set.parse().ok()).map_or(START_LIMIT, Duration::from_millis)
}

impl Servers {
    /// Calls one tool, on a server that is started if need be. `limit` is for the call alone: in the
    /// hook's own agent the server starts with the session.
    pub(super) fn call(
        &self,
        shared: &Shared,
        launch: &Launch,
        Call { tool, arguments, limit }: Call,
    ) -> Completion {
        let key = (launch.program.clone(), launch.args.clone());
        let slot = Arc::clone(lock(&self.0).entry(key).or_default());
        let mut slot = lock(&slot);
        if let Some(ended) = slot.take_if(|server| !server.is_running()) {
            ended.end(shared);
        }
        let server = match slot.clone().map_or_else(|| Server::start(shared, launch, limit), Ok) {
            Ok(server) => Arc::clone(slot.insert(server)),
            Err(completion) => return completion,
        };
        drop(slot);
        Completion::text(server.call(&tool, arguments, limit))
    }

    pub(super) fn end_all(&self, shared: &Shared) {
        let slots = std::mem::take(&mut *lock(&self.0));
        // One that is still starting is ended with the other handlers.
        let servers = slots.values().filter_map(|slot| slot.try_lock().ok()?.take());
        servers.for_each(|server| server.end(shared));
    }
}

impl Server {
    fn start(shared: &Shared, launch: &Launch, limit: Duration) -> Result<Arc<Self>, Completion> {
        let limit = limit.max(start_limit(shared, launch));
        let not_started = |error: io::Error| Completion::not_started(shared, launch, &error);
        let runtime = runtime().map_err(not_started)?;
        let mut command = process::command(&shared.setup, launch);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut group = Group::start(&mut command).map_err(not_started)?;
        shared.processes.began(group.id());
        shared.processes.start_janitor();
        let pipes = group.0.stdout.take().zip(group.0.stdin.take());
        let greeting = async {
            let (output, input) = pipes.ok_or_else(|| failure("it has no pipes"))?;
            let output = ChildStdout::from_std(output).map_err(failure)?;
            ().serve((output, ChildStdin::from_std(input).map_err(failure)?)).await.map_err(failure)
        };
        let greeted = runtime.block_on(async { timeout(limit, greeting).await });
        match greeted.unwrap_or(Err(Failure::Timeout(limit))) {
            Ok(client) => Ok(Arc::new(Self { client, runtime, group })),
            Err(failure) => {
                shared.processes.ended(group.id());
                group.kill();
                Err(Completion::text(Err(failure)))
            }
        }
    }

    fn is_running(&self) -> bool {
        matches!(self.group.exit(), Ok(None))
    }

    fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Result<String, Failure> {
        let mut request = CallToolRequestParams::new(tool.to_owned());
        request.arguments = arguments.as_object().cloned();
        let answer =
            self.runtime.block_on(async { timeout(limit, self.client.call_tool(request)).await });
        let result = answer.map_err(|_| Failure::Timeout(limit))?.map_err(failure)?;
        let texts = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str()));
        let text = texts.collect::<Vec<_>>().join("\n");
        if result.is_error == Some(true) { Err(Failure::Error(text)) } else { Ok(text) }
    }

    /// Gives the server a moment to save its state.
    fn end(&self, shared: &Shared) {
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            self.group.signal(signal);
            let until = Instant::now() + GRACE;
            while self.is_running() && Instant::now() < until {
                thread::sleep(Duration::from_millis(2));
            }
        }
        shared.processes.ended(self.group.id());
    }
}
