//! Keeps the conversation in a file as Claude Code does, at a cost that does not grow with it.

mod record;

use std::{
    fs::{
        File, {self},
    },
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Event, Message, Role, Session,
    adapter::{Context, Failure, Part},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::record::Progress;
pub(crate) use self::record::as_claude;
use crate::{
    command::home::{payload, payload::file_name},
    syntax::text::digest,
};

/// How many messages from the end are read first. A call adds two.
const FIRST_WINDOW: usize = 8;

/// The part of a transcript that will not change, as one event leaves it for the next.
#[derive(Default, Serialize, Deserialize)]
struct Settled {
    progress: Progress,
    /// The digest of its last message.
    last: Option<String>,
}

/// Where the transcript of the event's session, or of one of its subagents, is kept for hooks.
pub(crate) fn path(context: &dyn Context, event: &Event, subagent: Option<&str>) -> PathBuf {
    located(context, event, subagent).unwrap_or_else(|_| "/dev/null".into())
}

fn located(context: &dyn Context, event: &Event, subagent: Option<&str>) -> io::Result<PathBuf> {
    let folder = match (context.shared_folder().transpose()?, payload::subagent(event)) {
        // Such a host may show a subagent's event the subagent's conversation as the session's.
        (Some(shared), Some(own)) => {
            let folder = shared.join(format!("subagent-{}", file_name(&own.id)));
            fs::create_dir_all(&folder)?;
            folder
        }
        (Some(shared), None) => shared,
        (None, _) => context.scratch()?.into(),
    };
    Ok(folder.join(match subagent {
        None => format!("{}.jsonl", file_name(&event.session.id)),
        Some(id) => format!("agent-{}.jsonl", file_name(id)),
    }))
}

/// Brings the transcript of `session` up to date, and returns the number of prompts in it.
/// The last reply and its results may still grow, so they are written anew each time.
pub(crate) fn extend(context: &dyn Context, event: &Event, session: &Session) -> io::Result<u64> {
    let path = located(context, event, session.subagent.as_ref().map(|one| one.id.as_str()))?;
    let open = |path: &Path| {
        File::options().create(true).truncate(false).read(true).write(true).open(path)
    };
    let file = open(&path)?;
    let note = open(&path.with_extension("settled"))?;
    // Events of one session may run at the same time.
    note.lock()?;
    let length = file.metadata()?.len();
    let settled = serde_json::from_str::<Settled>(&io::read_to_string(&note)?).ok();
    let mut settled = settled.filter(|it| it.progress.bytes <= length).unwrap_or_default();
    let new = unsettled(context, session, &mut settled).map_err(io::Error::other)?;
    let reply = new.iter().rposition(|message| message.role == Role::Assistant);
    let (fixed, growing) = new.split_at(reply.unwrap_or_default());
    let start = settled.progress.bytes;
    let mut lines = settled.progress.add(fixed, session, context);
    settled.last = fixed.last().map(mark).or(settled.last);
    let text = json!(settled).to_string();
    lines += &settled.progress.add(growing, session, context);
    // Written over in place, since a hook of an earlier event may be reading it.
    for (file, start, text) in [(&file, start, &lines), (&note, 0, &text)] {
        file.write_all_at(text.as_bytes(), start)?;
        file.set_len(start + text.len() as u64)?;
    }
    Ok(settled.progress.prompts)
}

/// The messages after the last settled one, read from the end of the conversation. If that message is
/// no longer there, as after a compaction, `settled` starts afresh.
fn unsettled(
    context: &dyn Context,
    session: &Session,
    settled: &mut Settled,
) -> Result<Vec<Message>, Failure> {
    let mut window = FIRST_WINDOW;
    while let Some(last) = &settled.last {
        let mut messages = context.services().history(session, Part::Last(window))?;
        if let Some(at) = messages.iter().rposition(|message| mark(message) == *last) {
            return Ok(messages.split_off(at + 1));
        }
        if messages.len() < window {
            *settled = Settled::default();
        }
        window = window.saturating_mul(8);
    }
    context.services().history(session, Part::All)
}

/// What tells a message from the others. Its place is known only in the whole conversation.
fn mark(message: &Message) -> String {
    let mut message = message.clone();
    message.index = None;
    digest(&json!(message).to_string())
}
