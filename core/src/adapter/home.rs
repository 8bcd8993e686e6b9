//! A system as a home: what its hooks are told, and what their answers mean.

use std::{
    borrow::Cow,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use super::{Adapter, Failure, Gap, Judgement, Part, Permissions, Services};
use crate::{
    Effect, Event, EventKind, Hook, Loss, Matcher, Message, Outcome, Places, Policy, Session,
};

/// One system's hook protocol.
pub trait Home: Sync {
    /// The fixed facts about the protocol.
    fn info(&self) -> HomeInfo;

    /// Begins one event for this system's hooks, or returns `None` if this occurrence does not
    /// raise `spec`. The event's own tool call is already in this system's vocabulary.
    ///
    /// It is called for events that no hook may match, so it must be cheap.
    fn open<'a>(
        &self,
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>>;

    /// A realistic event for the row `spec`, as this system's own agent would raise it.
    fn sample(&self, spec: &'static EventSpec, sample: Sample<'_>) -> Event;

    /// Reads a hook's matcher.
    fn matcher(&self, written: Option<&str>) -> Matcher {
        Matcher::new(written)
    }

    /// What a hook loses under any host, each with the part of it that is the cause. The losses of
    /// a module come from its [scan](super::Scan) instead.
    fn losses(&self, hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)>;
}

/// The fixed facts about one system's hook protocol.
#[derive(Clone, Copy, Debug)]
pub struct HomeInfo {
    /// Every event name that the system accepts.
    ///
    /// A name may have several rows (`tool_result` reports both success and failure). Several
    /// names may share a kind: an event of that kind raises each, in the order of this table.
    pub events: &'static [EventSpec],
    /// The program that hosts the system's modules, if it has modules.
    pub worker: Option<&'static WorkerSpec>,
    /// A handler can replace a result only if its code holds one of these words. With none, any can.
    pub result_words: &'static [&'static str],
    /// The text after which a refusal quotes the user's prompt. The log cuts a reason there.
    pub before_quoted_prompt: Option<&'static str>,
    /// What its hooks are given at home and may not be given elsewhere.
    pub gaps: &'static [Gap],
    /// What its permission rules mean, if hookspan carries them.
    pub permissions: Option<&'static dyn Permissions>,
}

/// A row in a system's table of events.
#[derive(Clone, Copy, Debug)]
pub struct EventSpec {
    /// The name that hooks register.
    pub name: &'static str,
    /// When it is raised.
    pub kind: EventKind,
    /// How its hooks run together.
    pub policy: Policy,
    /// What an answer can do.
    pub effects: &'static [Effect],
    /// Whether a matcher is tested at all.
    pub uses_matcher: bool,
    /// Whether the agent accepts the name and never raises it. Only a module that is read
    /// [as documented](crate::Module::as_documented) gets it.
    pub dead: bool,
    /// The only subject, such as a session's `source`, for which it is raised.
    pub subject: Option<&'static str>,
}

impl EventSpec {
    /// An event that is raised and has no matcher.
    pub const fn new(
        name: &'static str,
        kind: EventKind,
        policy: Policy,
        effects: &'static [Effect],
    ) -> Self {
        Self { name, kind, policy, effects, uses_matcher: false, dead: false, subject: None }
    }
}

/// What a user asks `hookspan fire` to put in an event.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// The session.
    pub session: &'a Session,
    /// The project and the home folder.
    pub places: &'a Places,
    /// The tool's name; by default the shell tool.
    pub tool: Option<&'a str>,
    /// For a tool event the tool's input, and otherwise the payload's own fields.
    pub input: Option<&'a Value>,
}

/// What the engine gives to a home during an event.
pub trait Context {
    /// The project and the home folder.
    fn places(&self) -> &Places;
    /// A variable of the agent's environment.
    fn var(&self, name: &str) -> Option<String>;
    /// The id of the agent's process.
    fn agent_pid(&self) -> u32;
    /// A private folder that lasts as long as the engine, made on first use.
    fn scratch(&self) -> io::Result<&Path>;
    /// Where each event has an engine of its own, a private folder that those of one agent share.
    fn shared_folder(&self) -> Option<io::Result<PathBuf>>;
    /// The host's services.
    fn services(&self) -> &dyn Services;
    /// Fails the event, because its hooks have not been given something that they need.
    fn fail(&self, why: Failure);
    /// A part of the conversation. If the host cannot give it, the event [fails](Context::fail), so
    /// that no guard passes a call on the strength of an empty conversation.
    fn history(&self, session: &Session, part: Part) -> Vec<Message> {
        self.services().history(session, part).unwrap_or_else(|why| {
            self.fail(why);
            Vec::new()
        })
    }
    /// The adapter in whose vocabulary the calls of histories and batches are.
    fn host(&self) -> &Adapter;
}

/// One event, while one system's hooks run on it.
pub trait Exchange {
    /// The names that a matcher is tested against; one match is enough.
    fn subjects(&self) -> Vec<Cow<'_, str>>;

    /// Why a hook does not run although its matcher matched, as a phrase. `None` means that it runs.
    fn why_skipped(&self, hook: &Hook) -> Option<String>;

    /// What hooks are told. Under a policy that chains it is asked again for each hook, and shows
    /// the changes that [`Exchange::interpret`] has taken in.
    fn payload(&self) -> Cow<'_, Value>;

    /// How to run a hook. `payload` is the line of JSON that it will get.
    fn job(&self, hook: &Hook, payload: &str) -> Job;

    /// The variables that the system's settings add to the agent's own. Some steer http handlers.
    fn environment(&self) -> Vec<(String, String)>;

    /// The time limit of a hook that sets none, where it is not the policy's.
    fn default_timeout(&self, hook: &Hook) -> Option<Duration>;

    /// Answers what a module's worker asks for while `hook` runs, in a form that the two agree on.
    fn serve(&mut self, hook: &Hook, request: Value) -> Value;

    /// What a hook's reply means. Replies come in finishing order. A rewrite in the outcome is
    /// the whole value as it stands after this hook.
    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome;
}

/// How the engine is to run one handler.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Job {
    /// Start a process with the payload and a newline on its stdin.
    Process(Launch),
    /// POST the payload, following no redirect. Header values are expanded.
    Http { url: String, headers: Vec<(String, String)> },
    /// Ask the host's model.
    Judge(Judgement),
    /// Call a tool of an MCP server that speaks on its stdio.
    Mcp { server: Launch, tool: String, arguments: Value },
    /// Call a module's handler in the worker.
    Module,
    /// Run nothing: the handler would not start at home either, for this cause.
    Failed(String),
    /// Run nothing: hookspan itself cannot prepare the handler, for this cause. At a gate that blocks.
    Broken(String),
}

impl Job {
    /// For a handler that works at home and that hookspan cannot run. A guard on calls then blocks,
    /// and any other hook just fails, so that one which only keeps a record withholds no result.
    pub fn out_of_reach(kind: EventKind, cause: String) -> Self {
        match kind {
            EventKind::BeforeTool | EventKind::PermissionAsked => Self::Broken(cause),
            _ => Self::Failed(cause),
        }
    }
}

/// A process to start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The program.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to add to the agent's environment.
    pub env: Vec<(String, String)>,
    /// Its directory.
    pub cwd: PathBuf,
    /// A key which, if the first line of stdout is a JSON object that sets it to `true`, asks the
    /// agent not to wait. Such a line is not part of the reply.
    pub detaches_on: Option<&'static str>,
    /// Whether its three streams are sockets, which `/dev/stdin` cannot open, and not pipes.
    pub sockets: bool,
}

impl Launch {
    /// A process with the agent's environment.
    pub fn new(program: impl Into<String>, args: Vec<String>, cwd: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args, cwd: cwd.into(), ..Self::default() }
    }
}

/// What came back from a handler.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Reply {
    /// A process ended; `code` is `None` if a signal ended it.
    Process { code: Option<i32>, stdout: String, stderr: String },
    /// The body of a 2xx response, an MCP tool's text, or a model's last message.
    Text(String),
    /// A worker's answer, in a form that it and its home agree on.
    Module(Value),
    /// A permission rule matched.
    Matched,
    /// No answer.
    Failed(Failure),
}

/// The program that hosts a system's modules. `docs/architecture.md` has its protocol.
#[derive(Clone, Copy, Debug)]
pub struct WorkerSpec {
    /// The runtime and its least version, for messages.
    pub runtime: &'static str,
    /// A variable that names the runtime's program.
    pub variable: &'static str,
    /// The programs to look for on `PATH` otherwise, best first.
    pub programs: &'static [&'static str],
    /// The runtime's arguments. It starts in a private folder that holds `files` and `start.json`.
    pub args: &'static [&'static str],
    /// The worker's sources: relative path and text.
    pub files: &'static [(&'static str, &'static str)],
    /// Finds a program that is better than any of `programs`, such as the agent's own.
    pub prefers: Option<fn(&Places) -> Option<PathBuf>>,
    /// The least major and minor version that `--version` may print.
    pub least_version: (u32, u32),
    /// Whether it starts in the project, where a version manager finds the project's choice of runtime.
    /// Its private folder is then the last argument.
    pub in_project: bool,
}
