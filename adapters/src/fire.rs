//! Runs a project's hooks on one made-up event, with no agent and no model.

use hookspan_core::{
    Decision, Event, EventKind, Fault, Outcome, Payload, Places, Session, System, ToolResult,
    adapter::{EventSpec, Gap, Home, Sample},
    engine::{Engine, Run, Setup},
};
use serde_json::Value;

use crate::{
    agents::{adapter, adapters},
    project::inventory::{Found, Inventory},
};

/// An event to make up.
#[derive(Clone, Debug, Default)]
pub struct FireRequest {
    /// The event, as one of the systems names it.
    pub event: String,
    /// That system; by default the one that has such an event.
    pub system: Option<System>,
    /// The tool's name; by default the shell tool.
    pub tool: Option<String>,
    /// The tool's input, or for other events the payload's own fields.
    pub input: Option<Value>,
    /// The text of the tool's result.
    pub result: Option<String>,
    /// Whether the tool failed, for an event that reports both cases.
    pub failed: bool,
}

/// The result of a [`FireRequest`].
#[derive(Clone, Debug)]
pub struct Fired {
    /// The event that was raised.
    pub event: Event,
    /// The result of each hook.
    pub runs: Vec<Run>,
    /// The combined answer.
    pub outcome: Outcome,
    /// The fields that the real agent sends on this event, and that the made-up event may lack.
    pub left_out: Vec<&'static str>,
}

impl Fired {
    /// The combined decision. Keeping an agent from stopping counts as denying the stop.
    pub fn decision(&self) -> Decision {
        let stops = matches!(self.event.kind, EventKind::Stop | EventKind::SubagentStop);
        if stops && self.outcome.keep_going.is_some() {
            Decision::Deny
        } else {
            self.outcome.decision
        }
    }

    /// The texts from hooks that the model would see. Only the user sees why a prompt was refused.
    pub fn model_sees(&self) -> Vec<&str> {
        let outcome = &self.outcome;
        let blocked = outcome.decision == Decision::Deny;
        if blocked && !self.event.kind.concerns_tool() {
            return Vec::new();
        }
        let refusal = outcome.reason.as_ref().filter(|_| blocked);
        let result = outcome.rewrites.result.as_ref().map(|result| &result.text);
        let going = outcome.keep_going.as_ref().map(|going| &going.message);
        refusal
            .into_iter()
            .chain(result)
            .chain(&outcome.context)
            .chain(going)
            .map(String::as_str)
            .collect()
    }
}

/// Runs the inventory's hooks on the event.
pub fn fire(places: &Places, inventory: &Inventory, request: &FireRequest) -> Result<Fired, Fault> {
    let (home, spec) = find_event(request, inventory)?;
    let session = Session::new("00000000-0000-4000-8000-000000000000", &places.project);
    let sample = Sample {
        session: &session,
        places,
        tool: request.tool.as_deref(),
        input: request.input.as_ref(),
    };
    let mut event = home.sample(spec, sample);
    if let (Payload::ToolResult { result, .. }, Some(text)) = (&mut event.payload, &request.result)
    {
        *result = ToolResult::new(text, result.is_error);
    }
    let engine = Engine::new(Setup::new(adapters(), places.clone()));
    engine.load(
        inventory.clone().without_copies(places, None).hooks.iter().map(Found::runnable).collect(),
    );
    let (outcome, runs) = engine.trace(&event, usize::MAX);
    let tool = event.call().map(|call| call.name.as_str());
    let applies = |gap: &&Gap| {
        // An event that never fires at home also reaches the handlers of the live events of its kind.
        let mut raised = home
            .info()
            .events
            .iter()
            .filter(|other| other.name == spec.name || spec.dead && other.kind == spec.kind);
        raised.any(|spec| gap.is_on(spec.name, |name| tool == Some(name)))
    };
    let left_out = home.info().gaps.iter().filter(applies).map(|gap| gap.field).collect();
    Ok(Fired { event, runs, outcome, left_out })
}

fn find_event(
    request: &FireRequest,
    inventory: &Inventory,
) -> Result<(&'static dyn Home, &'static EventSpec), Fault> {
    let mut systems =
        request.system.map_or_else(|| System::SOURCES.to_vec(), |system| vec![system]);
    // If two systems have an event of this name, prefer the one that has hooks in this project.
    systems.sort_by_key(|&system| inventory.hooks.iter().all(|found| found.hook.system != system));
    let all = || {
        let homes = systems.iter().filter_map(|&system| adapter(system).home());
        homes.flat_map(|home| home.info().events.iter().map(move |spec| (home, spec)))
    };
    let named = || all().filter(|(_, spec)| spec.name == request.event);
    let wanted = if request.failed { EventKind::ToolFailed } else { EventKind::AfterTool };
    let by_result = named().all(|(_, spec)| spec.kind.follows_tool()) || request.failed;
    named()
        .find(|(_, spec)| by_result && spec.kind == wanted)
        .or_else(|| named().next())
        .ok_or_else(|| {
            let plain = |name: &str| name.to_lowercase().replace(['_', '.', '-'], "");
            let way_out = match all().find(|(_, spec)| plain(spec.name) == plain(&request.event)) {
                Some((_, spec)) => format!("Did you mean `{}`?", spec.name),
                None => {
                    let names: std::collections::BTreeSet<_> =
                        all().map(|(_, spec)| spec.name).collect();
                    format!("Use one of {}.", names.into_iter().collect::<Vec<_>>().join(", "))
                }
            };
            let cause = format!(
                "{} no such event",
                request
                    .system
                    .map_or("there is".into(), |system| format!("{} has", system.title()))
            );
            Fault::new(&request.event, cause, way_out)
        })
}
