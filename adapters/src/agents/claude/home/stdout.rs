//! Reads a hook's stdout as Claude Code does: as plain text, as a JSON answer, or as invalid.

use hookspan_core::{EventKind, json};
use serde_json::Value;

use crate::{
    agents::claude::TABLE,
    command::{answer::Type, table::Row},
};

/// A hook's stdout, as Claude Code reads it.
pub(crate) enum Output<'a> {
    Plain(&'a str),
    Json(Value),
    /// It was meant as JSON. All of it is void, a deny included.
    Invalid(String),
}

/// The events that an answer's `hookSpecificOutput` cannot name.
const WITHOUT_SPECIFIC: [&str; 4] =
    ["PreCompact", "PostCompact", "SessionEnd", "InstructionsLoaded"];

impl<'a> Output<'a> {
    pub(crate) fn read(stdout: &'a str, row: &Row) -> Self {
        let text = stdout.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if !(text.starts_with('{') && text.ends_with('}')) {
            return Self::Plain(text);
        }
        match json::parse(text.as_bytes()) {
            Ok(json) => Self::checked(json, row),
            Err(error) => Self::Invalid(format!("its output is not valid JSON: {error}")),
        }
    }

    fn checked(mut json: Value, row: &Row) -> Self {
        let name = row.name;
        let named = json.get("hookSpecificOutput").map(|specific| &specific["hookEventName"]);
        if WITHOUT_SPECIFIC.contains(&name) && named == Some(&name.into()) {
            return Self::Invalid(format!("an answer on {name} has no `hookSpecificOutput`"));
        }
        let Some(named) = named.filter(|named| **named != name) else {
            return mistyped(&json, row).map_or(Self::Json(json), Self::Invalid);
        };
        // A well-typed answer for another event fails too, but its top-level block holds.
        match named
            .as_str()
            .filter(|one| !WITHOUT_SPECIFIC.contains(one))
            .and_then(|one| TABLE.row(one))
        {
            Some(other) if json["decision"] == "block" && mistyped(&json, other).is_none() => {
                if let Some(fields) = json.as_object_mut() {
                    fields.retain(|key, _| key == "decision" || key == "reason");
                }
                Self::Json(json)
            }
            _ => Self::Invalid(format!(
                "`hookSpecificOutput.hookEventName` in its output must be {name}"
            )),
        }
    }
}

fn mistyped(json: &Value, row: &Row) -> Option<String> {
    let mut types = vec![
        ("/continue", Type::Flag),
        ("/suppressOutput", Type::Flag),
        ("/stopReason", Type::Text),
        ("/decision", Type::OneOf(vec!["approve", "block"])),
        ("/reason", Type::Text),
        ("/systemMessage", Type::Text),
        ("/hookSpecificOutput", Type::Object),
        ("/hookSpecificOutput/additionalContext", Type::Text),
    ];
    if row.kind == EventKind::PermissionAsked {
        types.push(("/hookSpecificOutput/decision", Type::Object));
        types.push(("/hookSpecificOutput/decision/interrupt", Type::Flag));
    }
    types.extend(
        row.keys.types().into_iter().filter(|(key, _)| key.starts_with("/hookSpecificOutput")),
    );
    types.into_iter().find_map(|(pointer, wanted)| {
        let wanted = wanted.wanted_for(json.pointer(pointer)?)?;
        Some(format!("`{}` in its output must be {wanted}", pointer[1..].replace('/', ".")))
    })
}

/// Whether a model found a condition met, and its reason.
pub(crate) fn verdict(answer: &str) -> Option<(bool, String)> {
    let answer = answer.trim();
    let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let body = fenced.map_or(answer, |body| body.trim_start_matches("json"));
    let json: Value = json::parse(body.as_bytes()).ok()?;
    let met = json["ok"].as_bool()?;
    Some((met, json["reason"].as_str().unwrap_or_default().into()))
}

/// As [`verdict`], for an agent, which may have something to say before it.
pub(crate) fn last_verdict(answer: &str) -> Option<(bool, String)> {
    let body = &answer[..=answer.rfind('}')?];
    body.rmatch_indices('{').find_map(|(start, _)| verdict(&body[start..]))
}
