//! What a handler can learn about its session. The worker asks for each when a module reads it.

use std::{fs, io, path::Path};

use hookspan_core::{
    ActionKind, Event, EventKind, Message, Payload, Role, Session, ToolCall, ToolDefinition,
    adapter::{Context, Part, Tools},
};
use serde_json::{Value, json};

use super::history;
use crate::agents::omp::{messages, tools::OmpTools};

/// How many messages may follow a reply and its results before a handler hears of them.
const SLACK: usize = 8;
const BYTES_PER_TOKEN: u64 = 4;

/// `ctx.model`, as far as the host tells it.
pub(super) fn model(session: &Session) -> Option<Value> {
    let name = session.model.as_ref()?;
    let provider = session.provider.as_deref();
    let mut model = json!({
        "id": name, "name": name, "api": provider.map(messages::api_of), "provider": provider,
        "contextWindow": session.context_window,
    });
    model.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(model)
}

/// Writes the answer to a worker's question to `file`, atomically.
pub(super) fn tell(
    about: &str,
    file: &Path,
    event: &Event,
    context: &dyn Context,
) -> io::Result<()> {
    let draft = file.with_extension("draft");
    fs::write(&draft, known(about, event, context).to_string())?;
    fs::rename(draft, file)
}

/// The answer to a worker's question, or null if it is not known.
fn known(about: &str, event: &Event, context: &dyn Context) -> Value {
    let session = &event.session;
    let services = context.services();
    let shown = |messages: &[Message]| history::shown(messages, event, context);
    let conversation = || shown(&context.history(session, Part::All));
    match (about, &event.payload) {
        // If the host cannot tell, assume a person: a guard that needs a dialog might otherwise let the call pass.
        ("attended", _) => services.is_attended(session).unwrap_or(true).into(),
        // omp stores a reply only once its calls have been let through.
        ("history", Payload::Tool { call }) if event.kind == EventKind::BeforeTool => {
            let all = context.history(session, Part::All);
            let reply = all.iter().rposition(|one| one.calls.iter().any(|own| own.id == call.id));
            shown(&all[..reply.unwrap_or(all.len())]).into()
        }
        ("history" | "event.messages", _) => conversation().into(),
        ("event.preparation", _) => {
            json!({
                "messagesToSummarize": conversation(), "turnPrefixMessages": [], "recentMessages": [],
                "isSplitTurn": false, "tokensBefore": known("tokens", event, context),
            })
        }
        ("system_prompt", _) => Vec::from_iter(services.system_prompt(session)).into(),
        ("tools", _) => tools(event, context).into(),
        ("tokens", _) => {
            let last = || {
                context.history(session, Part::Last(SLACK)).iter().rev().find_map(|one| one.usage)
            };
            let usage = session.usage.or_else(last);
            // Until a request has been answered omp too has only an estimate.
            let estimate = || {
                let texts =
                    context.history(session, Part::All).into_iter().map(|message| message.text);
                let bytes: usize =
                    texts.chain(services.system_prompt(session)).map(|text| text.len()).sum();
                (bytes as u64).div_ceil(BYTES_PER_TOKEN)
            };
            usage
                .map_or_else(estimate, |used| used.input + used.cache_read + used.cache_write)
                .into()
        }
        ("event.turnIndex" | "event.turn_id", payload) => {
            let is_over = !matches!(payload, Payload::None);
            replies(session, context).saturating_sub(is_over.into()).into()
        }
        ("event.message", Payload::Message { message }) if message.role == Role::Tool => {
            // Only the reply that made the call says which tool it was.
            let recent = since(session, context, |one| one.role == Role::Assistant);
            let recorded = recent.iter().rfind(|one| one.call_id == message.call_id);
            let pair = recent.first().into_iter().chain([recorded.unwrap_or(message)]);
            shown(&pair.cloned().collect::<Vec<_>>()).pop().into()
        }
        ("event.message", Payload::Message { message }) => {
            shown(&[as_recorded(message, session, context)]).remove(0)
        }
        ("event.last_assistant_message", Payload::Stop { last_message, .. }) => {
            let message = Message::new(Role::Assistant, last_message);
            shown(&[as_recorded(&message, session, context)]).remove(0)
        }
        ("event.toolResults", Payload::Message { message }) => {
            let answers = |result: &Message| {
                message.calls.iter().any(|call| result.call_id.as_ref() == Some(&call.id))
            };
            let recent = context.history(session, Part::Last(message.calls.len() + SLACK));
            let results = recent.into_iter().filter(answers);
            let all: Vec<_> = [message.clone()].into_iter().chain(results).collect();
            shown(&all).split_off(1).into()
        }
        _ => Value::Null,
    }
}

/// A reply with all that the host's record says about it, which may be more than its event does.
fn as_recorded(reply: &Message, session: &Session, context: &dyn Context) -> Message {
    let first = |message: &Message| message.calls.first().map(|call| call.id.clone());
    let is_same = |other: &Message| {
        other.role == reply.role
            && first(other) == first(reply)
            && (!reply.calls.is_empty() || other.text.trim().ends_with(reply.text.trim()))
    };
    let recent = context.history(session, Part::Last(reply.calls.len() + SLACK));
    recent.into_iter().rfind(is_same).unwrap_or_else(|| reply.clone())
}

/// The conversation from the last message that `opens` it, read from its end.
fn since(session: &Session, context: &dyn Context, opens: fn(&Message) -> bool) -> Vec<Message> {
    let mut count = SLACK;
    loop {
        let mut recent = context.history(session, Part::Last(count));
        match recent.iter().rposition(opens) {
            Some(start) => return recent.split_off(start),
            None if recent.len() < count => return recent,
            None => count *= 4,
        }
    }
}

/// How many replies the model has given since the last prompt.
fn replies(session: &Session, context: &dyn Context) -> usize {
    let turn = since(session, context, |message| message.role == Role::User);
    turn.iter().filter(|message| message.role == Role::Assistant).count()
}

/// The tools on offer, or else all that the host has, under the names that a module is shown.
fn tools(event: &Event, context: &dyn Context) -> Vec<Value> {
    let table = context.host().tools.table();
    let offered = context.services().offered_tools(&event.session).unwrap_or_else(|| {
        let named = |name: &str| ToolDefinition {
            name: name.into(),
            description: String::new(),
            schema: json!({}),
        };
        table.iter().map(|tool| named(tool.name)).collect()
    });
    let mut tools: Vec<Value> = Vec::new();
    for ToolDefinition { name, description, schema, .. } in offered {
        let kinds = table.iter().find(|tool| tool.name == name).map(|tool| tool.kinds);
        let kind = kinds.and_then(<[_]>::first).filter(|kind| **kind != ActionKind::Mcp);
        let name = match kind.and_then(|kind| OmpTools.shown_as(*kind).first()) {
            Some(shown) => (*shown).into(),
            None => history::presented(&ToolCall::new(name, json!({})), event, context).name,
        };
        if tools.iter().all(|tool| tool["name"] != name) {
            tools.push(json!({"name": name, "description": description, "parameters": schema}));
        }
    }
    tools
}
