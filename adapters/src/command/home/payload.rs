//! The parts of a payload that are the same for all these agents.

use std::hash::{DefaultHasher, Hash, Hasher};

use hookspan_core::{Event, Fields, Payload, Session, Subagent};
use serde_json::{Value, json};

/// The members of an object that are not null.
pub(crate) fn present_fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    let fields = if let Value::Object(fields) = object { fields } else { Fields::new() };
    fields.into_iter().filter(|(_, value)| !value.is_null())
}

pub(crate) fn permission_mode(session: &Session) -> &str {
    let plain = if session.skips_permissions { "bypassPermissions" } else { "default" };
    session.permission_mode.as_deref().unwrap_or(plain)
}

/// The subagent that an event is about, or in which it happened.
pub(crate) fn subagent(event: &Event) -> Option<&Subagent> {
    match &event.payload {
        Payload::Subagent { subagent, .. } => Some(subagent),
        _ => event.session.subagent.as_ref(),
    }
}

/// The word in an event that matchers are tested against, where agents agree on it.
pub(crate) fn subject(event: &Event) -> Option<&str> {
    match &event.payload {
        Payload::Tool { call } | Payload::ToolResult { call, .. } => Some(&call.name),
        Payload::SessionStart { source: word }
        | Payload::SessionEnd { reason: word }
        | Payload::SlashCommand { name: word, .. }
        | Payload::Compaction { trigger: word, .. }
        | Payload::Notification { kind: word, .. }
        | Payload::File { cause: word, .. } => Some(word),
        Payload::Subagent { subagent, .. } => Some(&subagent.name),
        _ => None,
    }
}

/// An event's own fields, as far as agents spell them alike.
pub(crate) fn usual_fields(event: &Event) -> Value {
    match &event.payload {
        Payload::SessionStart { source } => json!({"source": source}),
        Payload::SessionEnd { reason } => json!({"reason": reason}),
        Payload::Prompt { text, .. } => json!({"prompt": text}),
        Payload::Stop { continued, last_message }
        | Payload::Subagent { continued, last_message, .. } => {
            json!({"stop_hook_active": continued, "last_assistant_message": last_message})
        }
        Payload::Compaction { trigger, .. } => json!({"trigger": trigger}),
        Payload::Notification { kind, message } => {
            json!({"message": message, "notification_type": kind})
        }
        Payload::CwdChanged { old, new } => {
            json!({"old_cwd": old.to_string_lossy(), "new_cwd": new.to_string_lossy()})
        }
        _ => json!({}),
    }
}

/// An id in the form of a UUID that is the same for the same seed.
pub(crate) fn uuid(seed: &impl Hash) -> String {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, seed).hash(&mut hasher);
        hasher.finish()
    };
    let hex = format!("{:016x}{:016x}", half(0), half(1));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// An id as a name that stays inside its folder.
pub(crate) fn file_name(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
