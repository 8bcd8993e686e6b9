//! What Codex's transcript tells about the session, and about a call beyond what its event does.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    thread,
    time::Duration,
};

use hookspan_core::{
    Message, Outcome, Session, ToolCall,
    adapter::{Answer, Failure, Judgement, Part, Question, Services},
};
use serde_json::Value;

use super::{history, judge};
use crate::{
    agents::codex::TABLE,
    command::host::{incoming::Agent, notes},
    disk,
    syntax::records::backwards,
};

/// A record is written a moment before or after its event.
const GLANCE: Duration = Duration::from_millis(10);
const MOST_GLANCES: u32 = 30;
/// The first two records lie within this many bytes.
const START: u64 = 128 << 10;
/// How far back the records of a call that is under way can be.
const MOST_RECORDS: usize = 500;

/// The Codex that started this process, known by the transcript of the event's own conversation.
#[derive(Default)]
pub(super) struct Transcript {
    path: OnceLock<PathBuf>,
    /// The payloads of the first two records: about the session, and about its first turn.
    start: OnceLock<Vec<Value>>,
    /// The call that a script is about to make, which has no record yet.
    pending: OnceLock<ToolCall>,
}

impl Transcript {
    /// Completes the session of an event, whose transcript is read from now on.
    pub(super) fn join(&self, event: &Value, session: &mut Session) {
        if let Some(path) =
            event["agent_transcript_path"].as_str().or(event["transcript_path"].as_str())
        {
            self.path.get_or_init(|| path.into());
        }
        session.provider = self.about_session("/model_provider");
        session.context_window =
            self.start().get(1).and_then(|turn| turn["model_context_window"].as_u64());
    }

    fn start(&self) -> &[Value] {
        let Some(path) = self.path.get() else { return &[] };
        self.start.get_or_init(|| {
            let bytes = disk::head(path, START).unwrap_or_default();
            let records = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
            records.take(2).map_while(Result::ok).map(|mut one| one["payload"].take()).collect()
        })
    }

    fn find(&self, kind: &'static [&'static str], test: impl Fn(&Value) -> bool) -> Option<Value> {
        let path = self.path.get()?;
        glance(|| {
            backwards(path, kind)
                .take(MOST_RECORDS)
                .map(|mut record| record["payload"].take())
                .find(&test)
        })
    }

    /// Counts `call`, which a script is about to make, as part of the conversation.
    pub(super) fn foresee_call(&self, call: &ToolCall) {
        self.pending.get_or_init(|| call.clone());
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.path.get().map(PathBuf::as_path)
    }

    /// The record of a call that the model has made directly.
    pub(super) fn call(&self, id: &str) -> Option<Value> {
        self.find(&["response_item"], |item| item["call_id"] == id)
    }

    /// The exit status of this call's command.
    pub(super) fn exit_code(&self, call: &str) -> Option<i32> {
        let record = self.find(&["event_msg"], |event| event["item"]["id"] == call)?;
        record["item"]["exit_code"].as_i64()?.try_into().ok()
    }

    /// The summary of the last compaction.
    pub(super) fn summary(&self) -> Option<Value> {
        Some(self.find(&["compacted"], |_| true)?["message"].take())
    }

    fn about_session(&self, key: &str) -> Option<String> {
        self.start().first()?.pointer(key)?.as_str().map(String::from)
    }
}

/// What `look` finds in the transcript, now or in a moment.
pub(super) fn glance<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    (0..MOST_GLANCES).find_map(|round| {
        thread::sleep(GLANCE * round.min(1));
        look()
    })
}

impl Agent for Transcript {}

impl Services for Transcript {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        judge::ask(question, session, limit)
    }

    fn history(&self, _: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let path = self.path().unwrap_or(Path::new(""));
        crate::command::host::transcript::history(path, part, |count| {
            let mut messages = history::recent(path, count);
            if let Some(call) = self.pending.get() {
                history::add_pending(&mut messages, call);
            }
            messages
        })
    }

    /// A hook's process cannot draw in the agent's window.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn is_attended(&self, _: &Session) -> Option<bool> {
        Some(self.about_session("/originator")? != "codex_exec")
    }

    fn ask(&self, _: &Question, session: &Session) -> Result<Answer, Failure> {
        match self.is_attended(session) {
            Some(false) => Ok(Answer::NobodyThere),
            _ => Err(Failure::Error("Codex cannot show a hook's own dialog".into())),
        }
    }

    fn system_prompt(&self, _: &Session) -> Option<String> {
        self.about_session("/base_instructions/text")
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.about_session("/cli_version")
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        Some(!tool.starts_with("mcp__"))
    }

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(&TABLE, session, outcome).ok();
    }
}
