//! Reads from Codex's transcript the facts about a session or a call that its events leave out.

use std::{sync::OnceLock, time::Duration};

use hookspan_core::{Message, Session};
use serde_json::Value;

use super::history;
use crate::{
    command::host::transcript::Transcript,
    disk,
    syntax::records::{backwards, poll},
};

/// How long after its event a record may be written.
pub(super) const DELAY: Duration = Duration::from_millis(300);
/// The first two records lie within this many bytes.
const START: u64 = 128 << 10;
/// How far back the records of a call that is under way can be.
const MAX_RECORDS: usize = 500;

/// The payloads of the first two records: about the session, and about its first turn.
fn start(transcript: &Transcript) -> &'static [Value] {
    // A process answers one event, and so has one transcript.
    static READ: OnceLock<Vec<Value>> = OnceLock::new();
    let Some(path) = transcript.path() else { return &[] };
    READ.get_or_init(|| {
        let bytes = disk::head(path, START).unwrap_or_default();
        let records = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        records.take(2).map_while(Result::ok).map(|mut one| one["payload"].take()).collect()
    })
}

pub(super) fn about_session(transcript: &Transcript, pointer: &str) -> Option<String> {
    start(transcript).first()?.pointer(pointer)?.as_str().map(String::from)
}

pub(super) fn context_window(transcript: &Transcript) -> Option<u64> {
    start(transcript).get(1)?["model_context_window"].as_u64()
}

/// The last `count` messages, with the call that a script is about to make.
pub(super) fn messages(transcript: &Transcript, _: &Session, count: usize) -> Vec<Message> {
    let mut messages =
        transcript.path().map(|path| history::recent(path, count)).unwrap_or_default();
    for call in transcript.lag().unwritten.iter().flat_map(|message| &message.calls) {
        history::add_pending(&mut messages, call);
    }
    messages
}

/// The last payload that passes `test`, among the records of these types.
fn find(
    transcript: &Transcript,
    types: &'static [&'static str],
    test: impl Fn(&Value) -> bool,
) -> Option<Value> {
    let path = transcript.path()?;
    let payloads = || backwards(path, types).map(|mut record| record["payload"].take());
    poll(DELAY, || payloads().take(MAX_RECORDS).find(&test))
}

/// The record of a call that the model has made directly.
pub(super) fn call(transcript: &Transcript, id: &str) -> Option<Value> {
    find(transcript, &["response_item"], |item| item["call_id"] == id)
}

/// The exit status of a call's command.
pub(super) fn exit_code(transcript: &Transcript, call: &str) -> Option<i32> {
    let record = find(transcript, &["event_msg"], |event| event["item"]["id"] == call)?;
    record["item"]["exit_code"].as_i64()?.try_into().ok()
}

/// The summary of the last compaction.
pub(super) fn summary(transcript: &Transcript) -> Option<Value> {
    Some(find(transcript, &["compacted"], |_| true)?["message"].take())
}
