//! The events and features that a profile claims for its agent.

use std::collections::BTreeSet;

use hookspan_core::System;
use serde::Deserialize;
use serde_json::Value;

use crate::error::FormatError;

/// The optional parts of Claude Code's settings, as they are spelled there.
const HANDLER_TYPES: [&str; 4] = ["http", "prompt", "agent", "mcp_tool"];
const HANDLER_KEYS: [&str; 8] =
    ["args", "async", "asyncRewake", "continueOnBlock", "if", "once", "onFailure", "shell"];
const SETTINGS_KEYS: [&str; 5] =
    ["allowedHttpHookUrls", "allowManagedHooksOnly", "disableAllHooks", "env", "permissions"];
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claims {
    events: BTreeSet<Event>,
    #[serde(default)]
    features: BTreeSet<Feature>,
}

/// One of Claude Code's events.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Event(String);

impl TryFrom<String> for Event {
    type Error = FormatError;

    fn try_from(name: String) -> Result<Self, FormatError> {
        let events = hookspan_adapters::adapter(System::Claude).events();
        among(name, &events.iter().map(|event| event.name).collect::<Vec<_>>()).map(Self)
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Feature(String);

impl TryFrom<String> for Feature {
    type Error = FormatError;

    fn try_from(name: String) -> Result<Self, FormatError> {
        among(name, &[&HANDLER_TYPES[..], &HANDLER_KEYS, &SETTINGS_KEYS].concat()).map(Self)
    }
}

fn among(name: String, known: &[&str]) -> Result<String, FormatError> {
    if known.contains(&&*name) {
        Ok(name)
    } else {
        Err(FormatError::UnknownClaim { name, known: known.join(", ") })
    }
}

impl Claims {
    /// The first event or feature in `settings` that is not claimed. One that Claude Code lacks too
    /// needs no claim.
    pub(super) fn lacked_in(&self, settings: &Value) -> Option<String> {
        let hooks = || settings["hooks"].as_object().into_iter().flatten();
        let mut events = hooks().filter_map(|(name, _)| Event::try_from(name.clone()).ok());
        let groups = hooks().filter_map(|(_, groups)| groups.as_array()).flatten();
        let handlers: Vec<_> =
            groups.filter_map(|group| group["hooks"].as_array()).flatten().collect();
        let used = |test: &dyn Fn(&Value) -> bool| handlers.iter().any(|handler| test(handler));
        let types = HANDLER_TYPES.into_iter().filter(|name| used(&|hook| hook["type"] == *name));
        let keys = HANDLER_KEYS.into_iter().filter(|key| used(&|hook| hook.get(key).is_some()));
        let others = SETTINGS_KEYS.into_iter().filter(|key| settings.get(key).is_some());
        let mut features = types.chain(keys).chain(others).map(|name| Feature(name.into()));
        let event = events.find(|event| !self.events.contains(event)).map(|event| event.0);
        event.or_else(|| features.find(|one| !self.features.contains(one)).map(|one| one.0))
    }
}
