//! Checks whether an engine supports all that a case needs.

use hookspan_core::{HandlerKind, Hook};
use serde::Deserialize;

use crate::Case;
use crate::case::Action;
use crate::error::Fault;

/// An engine's answer to `hello`. Names that this build does not know are for a later one.
#[derive(Deserialize)]
pub(super) struct Offer {
    dialects: Vec<String>,
    features: Vec<String>,
    /// All of them, if absent.
    events: Option<Vec<String>>,
}

/// Each feature, with the test for a hook that needs it.
type Feature = (&'static str, fn(&Hook) -> bool);

const FEATURES: [Feature; 10] = [
    ("command", |hook| hook.handler.kind() == HandlerKind::Command),
    ("http", |hook| hook.handler.kind() == HandlerKind::Http),
    ("prompt", |hook| hook.handler.kind() == HandlerKind::Prompt),
    ("agent", |hook| hook.handler.kind() == HandlerKind::Agent),
    ("mcp_tool", |hook| hook.handler.kind() == HandlerKind::McpTool),
    ("module", |hook| hook.module().is_some()),
    ("permission", |hook| hook.rule().is_some()),
    ("if", |hook| hook.options.condition.is_some()),
    ("on_failure", |hook| hook.options.on_failure.is_some()),
    ("plugins", |hook| hook.origin.plugin.is_some()),
];

impl Offer {
    pub(super) fn supports_event(&self, event: &str) -> bool {
        self.events.as_ref().is_none_or(|events| events.iter().any(|name| name == event))
    }

    /// Says why the engine cannot be judged on `case`, whose hooks are `hooks`.
    pub(super) fn covers(&self, case: &Case, hooks: &[Hook], settings: bool) -> Result<(), Fault> {
        let lacks = |what: String| Err(Fault::Unsupported(format!("the engine lacks {what}")));
        if !self.dialects.iter().any(|name| name == case.dialect.name()) {
            return lacks(format!("the dialect `{}`", case.dialect));
        }
        let of_hooks = FEATURES.iter().map(|(name, needs)| (*name, hooks.iter().any(needs)));
        let mut needed =
            of_hooks.chain([("settings", settings), ("documented", case.is_documented())]);
        let offered = |name| self.features.iter().any(|feature| feature == name);
        if let Some((name, _)) = needed.find(|&(name, needed)| needed && !offered(name)) {
            return lacks(format!("the feature `{name}`"));
        }
        let mut events = hooks.iter().filter_map(|hook| hook.event.as_deref());
        if let Some(event) = events.find(|event| !self.supports_event(event)) {
            return lacks(format!("the event `{event}`"));
        }
        let beyond = if hooks.iter().any(|hook| hook.options.in_background()) {
            "the answers of background hooks"
        } else if case.calls().iter().any(|step| matches!(step.action, Some(Action::Tool(_)))) {
            "modules' own tools"
        } else {
            return Ok(());
        };
        Err(Fault::Unsupported(format!("the protocol does not carry {beyond}")))
    }
}
