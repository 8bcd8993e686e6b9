//! Keeps the conversation in a file as Claude Code does, at a cost that does not grow with it.

mod record;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{
        Write, {self},
    },
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use hookspan_core::{
    Event, Message, Role, Session,
    adapter::{Context, Part},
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

static WRITTEN: Mutex<BTreeMap<PathBuf, Arc<Mutex<Progress>>>> = Mutex::new(BTreeMap::new());

/// The part of a transcript that will not change, as one event's process leaves it for the next.
#[derive(Default, Serialize, Deserialize)]
struct Settled {
    progress: Progress,
    /// The digest of its last message.
    last: Option<String>,
}

/// The folder in which the transcript outlives the event's process. A subagent's events see another
/// conversation under the same session, so each of them writes its own.
fn shared_folder(context: &dyn Context, event: &Event) -> Option<io::Result<PathBuf>> {
    payload::subagent(event).is_none().then(|| context.shared_folder())?
}

/// Where the transcript of the event's session, or of one of its subagents, is kept for hooks.
pub(crate) fn path(context: &dyn Context, event: &Event, subagent: Option<&str>) -> PathBuf {
    located(context, event, subagent).unwrap_or_else(|_| "/dev/null".into())
}

fn located(context: &dyn Context, event: &Event, subagent: Option<&str>) -> io::Result<PathBuf> {
    let folder = shared_folder(context, event).unwrap_or_else(|| Ok(context.scratch()?.into()))?;
    Ok(folder.join(match subagent {
        None => format!("{}.jsonl", file_name(&event.session.id)),
        Some(id) => format!("agent-{}.jsonl", file_name(id)),
    }))
}

/// Brings the transcript of `session` up to date, asking the host only for what is new.
/// Gives the number of prompts in it.
pub(crate) fn extend(context: &dyn Context, event: &Event, session: &Session) -> io::Result<u64> {
    let path = located(context, event, session.subagent.as_ref().map(|one| one.id.as_str()))?;
    match shared_folder(context, event) {
        Some(_) => extend_shared(&path, context, session),
        None => extend_own(&path, context, session),
    }
}

fn extend_own(path: &Path, context: &dyn Context, session: &Session) -> io::Result<u64> {
    let progress = {
        let mut all = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
        if !all.contains_key(path) {
            all.retain(|other, _| other.parent().is_some_and(Path::exists));
        }
        Arc::clone(all.entry(path.into()).or_default())
    };
    // Events of one session may run on several threads at once.
    let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
    let mut file = File::options().create(true).append(true).open(path)?;
    // It was cleaned away, or the last write broke off.
    if file.metadata()?.len() != progress.bytes {
        file.set_len(0)?;
        *progress = Progress::default();
    }
    let messages = context.services().history(session, Part::After(progress.messages));
    let messages = messages.map_err(io::Error::other)?;
    file.write_all(progress.add(&messages, session, context).as_bytes()).map(|()| progress.prompts)
}

/// The host's record is read from its end, back to the last message that was settled. The last
/// reply and its results may still grow, so they are written anew each time.
fn extend_shared(path: &Path, context: &dyn Context, session: &Session) -> io::Result<u64> {
    let open = |path: &Path| {
        File::options().create(true).truncate(false).read(true).write(true).open(path)
    };
    let (file, note) = (open(path)?, open(&path.with_extension("settled"))?);
    note.lock()?;
    let length = file.metadata()?.len();
    let settled = serde_json::from_str::<Settled>(&io::read_to_string(&note)?).ok();
    let mut settled = settled.filter(|it| it.progress.bytes <= length).unwrap_or_default();
    let mark = |message: &Message| Some(digest(&json!(message).to_string()));
    let mut window = if settled.last.is_some() { FIRST_WINDOW } else { usize::MAX };
    let new = loop {
        let mut messages =
            context.services().history(session, Part::Last(window)).map_err(io::Error::other)?;
        match messages
            .iter()
            .rposition(|message| settled.last.is_some() && mark(message) == settled.last)
        {
            Some(at) => break messages.split_off(at + 1),
            None if messages.len() == window => window = window.saturating_mul(8),
            None => {
                settled = Settled::default();
                break messages;
            }
        }
    };
    let reply = new.iter().rposition(|message| message.role == Role::Assistant);
    let (fixed, growing) = new.split_at(reply.unwrap_or_default());
    let start = settled.progress.bytes;
    let mut lines = settled.progress.add(fixed, session, context);
    settled.last = fixed.last().and_then(mark).or(settled.last);
    let text = json!(settled).to_string();
    lines += &settled.progress.add(growing, session, context);
    // Written over in place, since a hook of an earlier event may be reading it.
    for (file, start, text) in [(&file, start, &lines), (&note, 0, &text)] {
        file.write_all_at(text.as_bytes(), start)?;
        file.set_len(start + text.len() as u64)?;
    }
    Ok(settled.progress.prompts)
}
