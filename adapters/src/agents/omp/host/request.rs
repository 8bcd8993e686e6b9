//! One request to the model under omp: its history, its parameters and its tools.

use std::collections::HashMap;

use hookspan_core::{ActionKind, EventKind, Fields, Message, Role, ToolDefinition};
use serde_json::{Value, json};

use super::{Incoming, result::result_of};
use crate::agents::omp::messages::{self, content_text, list, text};

/// Each parameter's name in the core, and its places in the providers' requests.
const PARAMETERS: [(&str, &[&str]); 4] = [
    ("model", &["/model"]),
    ("temperature", &["/temperature", "/config/temperature", "/inferenceConfig/temperature"]),
    ("top_p", &["/top_p", "/config/topP", "/inferenceConfig/topP"]),
    (
        "max_tokens",
        &[
            "/max_tokens",
            "/max_completion_tokens",
            "/max_output_tokens",
            "/config/maxOutputTokens",
            "/inferenceConfig/maxTokens",
        ],
    ),
];

/// Where providers keep the list of tools.
const TOOL_LISTS: [&str; 3] =
    ["/tools", "/config/tools/0/functionDeclarations", "/toolConfig/tools"];

/// Where providers keep a tool's schema.
const SCHEMAS: [&str; 4] =
    ["/input_schema", "/parameters", "/parametersJsonSchema", "/inputSchema/json"];

/// Changes to the conversation that omp cannot store, and that are made again for each request.
#[derive(Default)]
pub(super) struct Overlays {
    /// What hooks said about a batch of calls, by the id of its last call.
    remarks: HashMap<String, String>,
    /// The last call of the last batch that hooks have seen.
    last_batch: Option<String>,
}

impl Overlays {
    pub(super) fn is_empty(&self) -> bool {
        self.remarks.is_empty()
    }

    /// The changes, for the shim to make.
    fn for_shim(&self) -> Option<Value> {
        let said = |text: &String| messages::write(&Message::new(Role::User, text));
        let remarks: Value = self.remarks.iter().map(|(id, text)| (id, said(text))).collect();
        // A shim that `migrate` has not renewed looks for `prompts`.
        (!self.is_empty()).then(|| json!({"prompts": {}, "remarks": remarks}))
    }

    pub(super) fn lay_over(&self, messages: &[Value]) -> Vec<Value> {
        let mut changed = Vec::new();
        for message in messages.iter().cloned() {
            let remark = self.remarks.get(text(&message["toolCallId"]));
            changed.push(message);
            changed.extend(remark.map(|said| messages::write(&Message::new(Role::User, said))));
        }
        changed
    }
}

impl Incoming<'_> {
    /// omp's `context`, the last point before a request at which it waits for its handlers.
    pub(super) fn history(&mut self, event: &Value) {
        self.progress(|own| own.calls.end_reply());
        // omp reads each `@path` in a subagent's task without a call. The subagent can make that call.
        self.answer.drops_files = self.session.subagent.is_some()
            && self.hooks.watches(&[ActionKind::Read, ActionKind::Glob], &self.session);
        let wanted = self.listens(EventKind::History)
            || self.listens(EventKind::ToolBatch)
            || !self.progress(|own| own.overlays.is_empty());
        // Only a hook that reads the history is worth sending all of it. A shim that tells no version always does.
        let is_light = self.tail
            || !self.whole && self.agent.version.is_some() && !self.listens(EventKind::History);
        if is_light {
            if self.listens(EventKind::ToolBatch) && !self.has_whole_event() {
                self.answer.tail = true;
                return;
            }
            self.batch(list(&event["messages"]));
            self.answer.overlay = self.progress(|own| own.overlays.for_shim());
        } else if wanted {
            if !self.has_whole_event() {
                return;
            }
            let originals = list(&event["messages"]);
            self.batch(originals);
            let mut messages = self.progress(|own| own.overlays.lay_over(originals));
            let read = messages.iter().enumerate().map(|(n, one)| messages::read(one, Some(n)));
            let (rewritten, context) =
                self.step(|turn| (turn.history(read.collect()), turn.take_context()));
            if let Some(rewritten) = &rewritten {
                messages = messages::merge(&messages, rewritten);
            }
            let said = context.iter().map(|said| Message::new(Role::User, said));
            messages.extend(said.map(|message| messages::write(&message)));
            if messages != originals {
                self.answer.result = Some(json!({"messages": messages}));
            }
        }
        self.abort_if_halted();
    }

    /// A halt waits until now, so that the calls of the last reply have their results.
    fn abort_if_halted(&mut self) {
        if let Some(why) = self.progress(|own| own.turn.halt.take()) {
            self.progress(|own| own.turn.parting.push(why.clone()));
            self.abort(why);
        }
    }

    /// Raises the batch that the conversation ends with, once.
    fn batch(&mut self, messages: &[Value]) {
        let Some(reply) = messages.iter().rposition(|one| one["role"] == "assistant") else {
            return;
        };
        let since = &messages[reply..];
        let results: Vec<_> = since.iter().filter(|one| one["role"] == "toolResult").collect();
        let Some(last) = results.last().map(|result| text(&result["toolCallId"])) else { return };
        let seen = self.progress(|own| own.overlays.last_batch.replace(last.into()));
        if seen.as_deref() == Some(last) || since.iter().any(|one| one["role"] == "user") {
            return;
        }
        let calls = messages::read(&messages[reply], None).calls.into_iter().filter_map(|call| {
            let result = results.iter().find(|result| result["toolCallId"] == call.id)?;
            let (result, _) = result_of(&call.name, &content_text(&result["content"]), result);
            Some((call, result))
        });
        let context = self.step(|turn| {
            turn.batch_ended(calls.collect());
            turn.take_context()
        });
        if !context.is_empty() {
            self.progress(|own| own.overlays.remarks.insert(last.into(), context.join("\n\n")));
        }
    }

    pub(super) fn provider_request(&mut self, event: &Value) {
        let wanted = self.listens(EventKind::ModelParams) || self.listens(EventKind::ToolList);
        if !wanted || !self.has_whole_event() || !event["payload"].is_object() {
            return;
        }
        let mut request = event["payload"].clone();
        let set = PARAMETERS.iter().filter_map(|(name, places)| {
            Some(((*name).into(), places.iter().find_map(|place| request.pointer(place))?.clone()))
        });
        let params: Fields = set.collect();
        for (name, value) in self.step(|turn| turn.model_params(params)) {
            set_parameter(&mut request, &name, value);
        }
        let place = TOOL_LISTS.iter().find(|place| request.pointer(place).is_some());
        if let Some(offered) = place.and_then(|place| request.pointer_mut(place)) {
            let tools = list(offered).iter().map(definition).collect();
            if let Some(tools) = self.step(|turn| turn.tool_list(tools)) {
                *offered = tools.iter().filter_map(|tool| redefined(list(offered), tool)).collect();
            }
        }
        if request != event["payload"] {
            self.answer.result = Some(request);
        }
        self.abort_if_halted();
    }
}

/// Sets a parameter where it is, or else in the innermost object of this provider that can hold it.
fn set_parameter(request: &mut Value, name: &str, value: Value) {
    let Some((_, places)) = PARAMETERS.iter().find(|(known, _)| *known == name) else { return };
    let split = places.iter().filter_map(|place| Some((*place, place.rsplit_once('/')?)));
    let best = split
        .filter(|(_, (parent, _))| request.pointer(parent).is_some())
        .min_by_key(|(place, (parent, _))| (request.pointer(place).is_none(), parent.is_empty()));
    let Some((_, (parent, key))) = best else { return };
    if let Some(fields) = request.pointer_mut(parent).and_then(Value::as_object_mut) {
        match value {
            Value::Null => fields.shift_remove(key),
            value => fields.insert(key.into(), value),
        };
    }
}

/// The pointer to the object that holds a tool's name, which some providers wrap.
fn inner(tool: &Value) -> &'static str {
    ["/function", "/toolSpec"].into_iter().find(|key| tool.pointer(key).is_some()).unwrap_or("")
}

fn definition(tool: &Value) -> ToolDefinition {
    let tool = tool.pointer(inner(tool)).unwrap_or(tool);
    ToolDefinition {
        name: text(&tool["name"]).into(),
        description: text(&tool["description"]).into(),
        schema: SCHEMAS.iter().find_map(|place| tool.pointer(place)).cloned().unwrap_or_default(),
    }
}

/// A tool in the provider's form: its own entry, or else the first one's, with the new values.
fn redefined(offered: &[Value], new: &ToolDefinition) -> Option<Value> {
    let own = offered.iter().find(|tool| definition(tool).name == new.name);
    let mut tool = own.or(offered.first())?.clone();
    if definition(&tool) != *new {
        let fields = tool.pointer_mut(inner(&tool)).filter(|fields| fields.is_object())?;
        fields["name"] = json!(new.name);
        fields["description"] = json!(new.description);
        let place = SCHEMAS.iter().find(|place| fields.pointer(place).is_some());
        if let Some(schema) = place.and_then(|place| fields.pointer_mut(place)) {
            schema.clone_from(&new.schema);
        }
    }
    Some(tool)
}
