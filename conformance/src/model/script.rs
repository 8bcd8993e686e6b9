//! Decides which conversation a request belongs to, and gives that conversation's next reply.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Request, Role};
use crate::case::{Action, Call, Case, Judge, Reply, Step, Thread, Turn, text_of};

/// More requests than any case needs: the subject is in a loop.
const REQUEST_LIMIT: usize = 200;
/// The tool through which Claude Code's agent handlers give their verdict.
const VERDICT_TOOL: &str = "StructuredOutput";
const USUAL_TOKENS: u64 = 10;

/// Waits for the files, and then a moment more so that the agent notices what they signal.
pub(crate) fn await_files(files: &[PathBuf]) {
    const PATIENCE: Duration = Duration::from_secs(20);
    const MOMENT: Duration = Duration::from_millis(300);
    let start = Instant::now();
    while !files.is_empty() && start.elapsed() < PATIENCE {
        let there = files.iter().all(|file| file.exists());
        sleep(MOMENT);
        if there {
            break;
        }
    }
}

/// One agent's table from actions to its own tools.
pub(crate) trait Tools: Send {
    /// The calls, all in one reply, that carry out `step`.
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call>;

    /// The answer to every side request, such as for a summary or a title.
    fn summary(&self) -> &'static str {
        "A short summary."
    }

    /// A result without the JSON wrapper that the agent put round it, if there is one.
    fn unwrapped(&self, _result: &str) -> Option<String> {
        None
    }

    /// Whether the agent would mark this result if its call had failed or was refused.
    fn flags_errors(&self, _result: &str) -> bool {
        true
    }

    /// The call that must follow the last one before its step is done.
    fn follow_up(&self, _request: &Request) -> Option<Call> {
        None
    }

    /// The call with which this conversation must end, where plain text would not end it.
    fn closing_call(&self, _text: &str, _request: &Request) -> Option<Call> {
        None
    }
}

/// The context that a model would have when it makes a call.
pub(crate) struct View<'a> {
    pub(crate) request: &'a Request,
    pub(crate) project: &'a Path,
}

/// When a file was last changed, and what it holds. `None` if it does not exist.
pub(crate) type FileState = Option<(std::time::SystemTime, Vec<u8>)>;

/// A reply, ready for any model API.
#[derive(Debug)]
pub(crate) struct ModelReply {
    pub(crate) number: usize,
    pub(crate) text: Option<String>,
    pub(crate) calls: Vec<(String, Call)>,
    pub(crate) tokens: u64,
}

struct Subagent {
    task: String,
    call: String,
    replies: VecDeque<Reply>,
}

struct Judging {
    judge: Judge,
    replies: VecDeque<Reply>,
    verdicts: usize,
}

/// The model's side of one case, and the record of what it received.
pub(crate) struct Script {
    tools: Box<dyn Tools>,
    project: PathBuf,
    /// None during a turn that is not a prompt, in which every request is a side request.
    main: Option<VecDeque<Reply>>,
    subagents: Vec<Subagent>,
    judges: Vec<Judging>,
    /// The id of each call made, with the number of its step.
    made: Vec<(String, Option<usize>)>,
    /// The size that main replies report for their request.
    pub(crate) tokens: u64,
    /// Files that the first answer waits for.
    pub(crate) awaited: Vec<PathBuf>,
    /// Whether the main conversation gets no answer once its replies have run out.
    pub(crate) stalls_at_end: bool,
    /// Files to look at before each step, so that what each step has changed can be told.
    pub(crate) watched: Vec<PathBuf>,
    /// The state of those files before each step, by its number.
    pub(crate) before_step: BTreeMap<usize, Vec<FileState>>,
    pub(crate) requests: Vec<Request>,
    pub(crate) http: Vec<Value>,
}

impl Script {
    pub(crate) fn new(case: &Case, tools: Box<dyn Tools>, project: &Path) -> Self {
        let judging = |judge: &Judge| Judging {
            judge: judge.clone(),
            replies: judge.steps.clone().into(),
            verdicts: 0,
        };
        Self {
            tools,
            project: project.into(),
            main: Some(VecDeque::new()),
            subagents: Vec::new(),
            judges: case.judges.iter().map(judging).collect(),
            made: Vec::new(),
            tokens: USUAL_TOKENS,
            awaited: Vec::new(),
            stalls_at_end: false,
            watched: Vec::new(),
            before_step: BTreeMap::new(),
            requests: Vec::new(),
            http: Vec::new(),
        }
    }

    /// Moves on to `turn`. Replies that the last prompt left unused are dropped.
    pub(crate) fn begin(&mut self, turn: &Turn) {
        self.tokens = USUAL_TOKENS;
        match turn {
            Turn::Prompt { replies, .. } => {
                self.main = Some(replies.clone().into());
                self.subagents.clear();
            }
            Turn::Compact => self.main = None,
            _ => {}
        }
    }

    /// Whether the next request is to be left waiting.
    pub(super) fn stalls(&self) -> bool {
        self.stalls_at_end && self.main.as_ref().is_some_and(VecDeque::is_empty)
    }

    pub(crate) fn watched_now(&self) -> Vec<FileState> {
        let state = |file: &PathBuf| {
            Some((file.metadata().ok()?.modified().ok()?, std::fs::read(file).ok()?))
        };
        self.watched.iter().map(state).collect()
    }

    pub(crate) fn is_runaway(&self) -> bool {
        self.requests.len() >= REQUEST_LIMIT
    }

    /// What the model was first shown for each call of `step`, with its error flag.
    pub(crate) fn results(&self, step: usize) -> Vec<(&str, Option<bool>)> {
        let first = |call: &str| {
            self.requests.iter().flat_map(|request| &request.messages).find_map(|message| {
                match &message.role {
                    Role::Result { id, error } if id == call => Some((
                        &*message.text,
                        error.filter(|_| self.tools.flags_errors(&message.text)),
                    )),
                    _ => None,
                }
            })
        };
        self.made
            .iter()
            .filter(|(_, number)| *number == Some(step))
            .filter_map(|(call, _)| first(call))
            .collect()
    }

    /// Records `request` and answers it, or gives the HTTP status to fail with.
    pub(crate) fn answer(&mut self, mut request: Request) -> Result<ModelReply, u16> {
        if self.is_runaway() {
            return Err(400);
        }
        for message in
            request.messages.iter_mut().filter(|one| matches!(one.role, Role::Result { .. }))
        {
            if let Some(text) = self.tools.unwrapped(&message.text) {
                message.text = text;
            }
        }
        await_files(&std::mem::take(&mut self.awaited));
        let mut answer = ModelReply {
            number: self.requests.len(),
            text: None,
            calls: Vec::new(),
            tokens: USUAL_TOKENS,
        };
        if let Some(call) = self.tools.follow_up(&request) {
            let last = request.messages.iter().rev().find_map(|message| match &message.role {
                Role::Result { id, .. } => self.made.iter().find(|(made, _)| made == id),
                _ => None,
            });
            let step = last.and_then(|(_, step)| *step);
            self.add_call(&mut answer, call, step);
            self.requests.push(request);
            return Ok(answer);
        }
        let (thread, reply) = self.next_reply(&request);
        if thread == Thread::Main {
            answer.tokens = self.tokens;
        }
        let outcome = self.fill(&mut answer, reply, &request);
        request.thread = thread;
        self.requests.push(request);
        outcome.map(|()| answer)
    }

    fn next_reply(&mut self, request: &Request) -> (Thread, Next) {
        // A handler's prompt can be quoted back to the main conversation as feedback, so a request with
        // ordinary tools is a judge's only when the marker opens it.
        let is_side_request = request.tools.is_empty() || request.offers(VERDICT_TOOL);
        let text = request.text(None);
        let judged = |judging: &&mut Judging| {
            is_side_request
                || request.opens_with(&judging.judge.marker)
                || request.system.contains(&judging.judge.marker)
        };
        // A judge may be shown the transcript, with other judges' feedback before its own prompt.
        let marked = self.judges.iter_mut().filter(judged);
        let marked =
            marked.filter_map(|judging| Some((text.rfind(&judging.judge.marker)?, judging)));
        if let Some((_, judging)) = marked.max_by_key(|(at, _)| *at) {
            return (Thread::Judge, judging.next(request));
        }
        let Some(main) = self.main.as_mut().filter(|_| !is_side_request) else {
            return (Thread::Side, Next::say(self.tools.summary()));
        };
        let delegated =
            |sub: &&mut Subagent| request.opens_with(&sub.task) && !request.holds_call(&sub.call);
        match self.subagents.iter_mut().rev().find(delegated) {
            Some(subagent) => (Thread::Subagent, Next::from(&mut subagent.replies)),
            None => (Thread::Main, Next::from(main)),
        }
    }

    fn fill(&mut self, answer: &mut ModelReply, next: Next, request: &Request) -> Result<(), u16> {
        match next {
            Next::Reply(Reply::Fail(status)) => return Err(status),
            Next::Verdict(input) => {
                self.add_call(answer, Call { name: VERDICT_TOOL.into(), input }, None)
            }
            Next::Reply(Reply::Say { text, tokens }) => {
                answer.tokens = tokens.unwrap_or(answer.tokens);
                match self.tools.closing_call(&text, request) {
                    Some(call) => self.add_call(answer, call, None),
                    None => answer.text = Some(text),
                }
            }
            Next::Reply(Reply::Calls(steps)) => {
                for step in steps {
                    let states = self.watched_now();
                    self.before_step.extend(step.number.map(|number| (number, states)));
                    for call in self.tools.calls(&step, &View { request, project: &self.project }) {
                        self.add_call(answer, call, step.number);
                    }
                    if let (Some(Action::Delegate { task, replies, .. }), Some((call, _))) =
                        (step.action, self.made.last())
                    {
                        self.subagents.push(Subagent {
                            task,
                            call: call.clone(),
                            replies: replies.into(),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    fn add_call(&mut self, answer: &mut ModelReply, call: Call, step: Option<usize>) {
        // Aru renames every id that does not start this way.
        let id = format!("call_{:04}", self.made.len() + 1);
        self.made.push((id.clone(), step));
        answer.calls.push((id, call));
    }
}

enum Next {
    Reply(Reply),
    Verdict(Value),
}

impl Next {
    fn say(text: &str) -> Self {
        Self::Reply(Reply::Say { text: text.into(), tokens: None })
    }

    /// A failure stays in place, because agents retry.
    fn from(replies: &mut VecDeque<Reply>) -> Self {
        match replies.front() {
            Some(Reply::Fail(status)) => Self::Reply(Reply::Fail(*status)),
            _ => replies.pop_front().map_or_else(|| Self::say("done"), Self::Reply),
        }
    }
}

impl Judging {
    fn next(&mut self, request: &Request) -> Next {
        if !request.tools.is_empty() && !self.replies.is_empty() {
            return Next::from(&mut self.replies);
        }
        let answers = &self.judge.answers;
        let answer = answers.get(self.verdicts).or(answers.last()).cloned().unwrap_or_default();
        self.verdicts += 1;
        match answer.as_u64().and_then(|status| u16::try_from(status).ok()) {
            Some(status @ 400..600) => Next::Reply(Reply::Fail(status)),
            _ if answer.is_object() && request.offers(VERDICT_TOOL) => Next::Verdict(answer),
            _ => Next::say(&text_of(&answer)),
        }
    }
}
