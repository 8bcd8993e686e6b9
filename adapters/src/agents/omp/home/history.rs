//! Converts a host's conversation to omp's messages and tools, and back.

use std::{
    collections::HashMap,
    time::{SystemTime, UNIX_EPOCH},
};

use hookspan_core::{
    Event, Message, Role, System, ToolCall,
    adapter::{Context, PathBase, Tools},
};
use serde_json::Value;

use crate::agents::omp::{
    messages::{self, text},
    tools::OmpTools,
};

/// Milliseconds since 1970.
pub(super) fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(super) fn workplace<'a>(event: &'a Event, context: &'a dyn Context) -> PathBase<'a> {
    PathBase::new(&event.session.cwd, &context.places().home)
}

/// A host's call as omp's. It must stay one call, because one result answers it.
pub(super) fn presented(call: &ToolCall, event: &Event, context: &dyn Context) -> ToolCall {
    let host = context.host();
    let at = workplace(event, context);
    let analysis = (host.system != System::Omp).then(|| host.tools.analyse(call, at).ok());
    let first = analysis.flatten().and_then(|analysis| analysis.actions.into_iter().next());
    let shown = first.and_then(|action| OmpTools.present(&action, at).into_iter().next());
    shown.map_or_else(|| call.clone(), |shown| shown.with_id(&call.id))
}

pub(super) fn shown(history: &[Message], event: &Event, context: &dyn Context) -> Vec<Value> {
    let mut tools = HashMap::new();
    let show = |message: &Message| {
        let mut message = message.clone();
        message.time.get_or_insert_with(now);
        if message.role == Role::Assistant {
            // A module treats a message as foreign unless it is from `ctx.model`.
            message.model = message.model.or_else(|| event.session.model.clone());
            message.provider = message.provider.or_else(|| event.session.provider.clone());
        }
        for call in &mut message.calls {
            *call = presented(call, event, context);
            tools.insert(call.id.clone(), call.name.clone());
        }
        let mut written = messages::write(&message);
        if message.role == Role::User {
            written["attribution"] = "user".into();
        }
        if let Some(tool) = message.call_id.and_then(|id| tools.get(&id)) {
            written["toolName"] = tool.as_str().into();
        }
        written
    };
    history.iter().map(show).collect()
}

/// The conversation that handlers have made of `originals`, with the host's own calls.
pub(super) fn taken_back(
    changed: &[Value],
    originals: &[Message],
    event: &Event,
    context: &dyn Context,
) -> Vec<Message> {
    let calls: HashMap<_, _> =
        originals.iter().flat_map(|message| &message.calls).map(|call| (&*call.id, call)).collect();
    let take_back = |(position, message): (usize, &Value)| {
        let mut read = messages::read(message, None);
        // A deep copy has lost its index, so it is recognised by its position.
        let place = message["hookspan"].as_u64().and_then(|place| usize::try_from(place).ok());
        let place = place.or((changed.len() == originals.len()).then_some(position));
        let original = place.and_then(|place| originals.get(place));
        let same_speaker = |original: &&Message| original.role == read.role;
        // What was only filled in for the module must not make a message look changed.
        let unknown = Message::default();
        let Message { index, model, provider, usage, time, .. } =
            original.filter(same_speaker).unwrap_or(&unknown);
        read.index = *index;
        read.usage = *usage;
        read.time = *time;
        read.model = model.clone();
        read.provider = provider.clone();
        for call in &mut read.calls {
            if let Some(original) = calls.get(&*call.id) {
                *call = restored(call, original, event, context);
            }
        }
        read
    };
    let kept = changed.iter().filter(|message| !text(&message["role"]).is_empty());
    kept.enumerate().map(take_back).collect()
}

fn restored(
    call: &ToolCall,
    original: &ToolCall,
    event: &Event,
    context: &dyn Context,
) -> ToolCall {
    if *call == presented(original, event, context) {
        return original.clone();
    }
    let at = workplace(event, context);
    let action = OmpTools.analyse(call, at).ok().and_then(|done| done.actions.into_iter().next());
    let input = action.and_then(|new| context.host().tools.rewrite(original, 0, &new, at).ok());
    // What cannot be mapped back goes as the handler wrote it, so that no redaction is undone.
    ToolCall::new(&original.name, input.unwrap_or_else(|| call.input.clone())).with_id(&call.id)
}
