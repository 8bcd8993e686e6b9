//! Reads of fields that the payload lacks.

use hookspan_core::{EventKind, Matcher, ToolCall};
use serde_json::Value;

use super::program::{AgentFacts, Finding, Use, serves_other_events};
use crate::{
    command::table::Row,
    syntax::{
        program::{Program, Read},
        spelling,
    },
};

/// Names that people guess, and the field that each means.
const GUESSES: &[(&str, &str)] = &[
    ("tool", "tool_name"),
    ("input", "tool_input"),
    ("args", "tool_input"),
    ("arguments", "tool_input"),
    ("parameters", "tool_input"),
    ("params", "tool_input"),
    ("tool_args", "tool_input"),
    ("tool_output", "tool_response"),
    ("tool_result", "tool_response"),
    ("user_prompt", "prompt"),
    ("user_message", "prompt"),
    ("path", "file_path"),
    ("file", "file_path"),
    ("filename", "file_path"),
    ("cmd", "command"),
];

/// Names under which people look for a command's status. A result that has one is a failure's, on another event.
const STATUS_KEYS: [&str; 4] = ["exitCode", "returnCode", "statusCode", "isError"];

/// All the fields of a row's payload, if they are known.
pub(crate) fn event_fields(known: &AgentFacts, row: &Row) -> Option<Vec<&'static str>> {
    row.fields.map(|_| row.field_names().chain(known.common_fields.iter().copied()).collect())
}

/// The keys of the input of each tool whose input is known in full, under each of its names.
fn inputs(known: &AgentFacts) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    let tools = known.table.tools.rows.iter().filter(|tool| !tool.all_keys.is_empty());
    let current = tools.flat_map(|tool| tool.names().map(|name| (name, tool.all_keys)));
    current.chain(known.retired_inputs.iter().copied())
}

/// The keys of the input of every tool that `matcher` lets through, if all those are known.
pub(crate) fn input_fields(known: &AgentFacts, matcher: Option<&str>) -> Option<Vec<&'static str>> {
    let is_open = matcher?.contains("mcp");
    let matcher = Matcher::new(matcher);
    let is_known = |tool: &&str| inputs(known).any(|(name, _)| name == *tool);
    let inputs = inputs(known).filter(|(tool, _)| matcher.matches(tool));
    let keys: Vec<_> = inputs.flat_map(|(_, keys)| keys.iter().copied()).collect();
    let all_known = (known.tool_names)()
        .into_iter()
        .filter(|tool| matcher.matches(tool))
        .all(|one| is_known(&one));
    (all_known && !is_open && !keys.is_empty()).then_some(keys)
}

/// The usual keys of the result of every tool that `uses` see, if each of those results is an object.
fn result_fields(known: &AgentFacts, uses: &[Use]) -> Option<Vec<String>> {
    let mut keys = Vec::new();
    for one in uses.iter().filter(|one| one.row.kind == EventKind::AfterTool) {
        let matcher = Matcher::new(one.matcher.as_deref());
        for name in matcher.names()? {
            let tool =
                known.table.tools.rows.iter().find(|tool| tool.names().any(|own| own == name))?;
            let call = ToolCall::new(tool.name, Value::Null);
            let Value::Object(response) = (tool.result.build)(&call, "") else { return None };
            keys.extend(response.into_iter().map(|(key, _)| key));
        }
    }
    keys.sort();
    keys.dedup();
    (!keys.is_empty()).then_some(keys)
}

fn union(lists: impl Iterator<Item = Option<Vec<&'static str>>>) -> Option<Vec<&'static str>> {
    Some(lists.collect::<Option<Vec<_>>>()?.concat())
}

fn meant(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let guess = GUESSES.iter().find(|(guess, field)| *guess == key && known.contains(field));
    guess.map(|(_, field)| *field).or_else(|| spelling::nearest(key, known.iter().copied()))
}

pub(crate) fn check(known: &AgentFacts, program: &Program, uses: &[Use]) -> Vec<Finding> {
    let is_general = serves_other_events(program, uses);
    let top = match is_general {
        true => union(
            known.table.rows.iter().map(|row| event_fields(known, row)).filter(Option::is_some),
        ),
        false => union(uses.iter().map(|one| event_fields(known, one.row))),
    };
    let Some(top) = top else { return Vec::new() };
    let on_tools = uses.iter().filter(|one| one.row.subject == Some("tool_name"));
    let inputs = union(on_tools.map(|one| input_fields(known, one.matcher.as_deref())));
    let inputs = inputs.filter(|keys| !keys.is_empty() && !is_general);

    let results = result_fields(known, uses).filter(|_| !is_general);
    // The fault in a read, and the field that was probably meant.
    let judge = |read: &Read| match read.path.as_slice() {
        [key, ..] if !top.contains(&key.as_str()) => {
            let is_input = self::inputs(known).any(|(_, keys)| keys.contains(&key.as_str()));
            let nested =
                (is_input && top.contains(&"tool_input")).then(|| format!("tool_input.{key}"));
            let field = nested.or_else(|| meant(key, &top).map(String::from));
            (field.is_some() || !is_general).then(|| (format!("the payload has no `{key}`"), field))
        }
        [first, key, ..] if first == "tool_input" => {
            let field = match &inputs {
                Some(keys) if keys.contains(&key.as_str()) => return None,
                Some(keys) => meant(key, keys),
                None => Some(spelling::nearest(key, ["file_path"]).filter(|near| near != key)?),
            };
            let why = format!("no tool that this hook sees has `{key}` in its input");
            Some((why, field.map(|field| format!("tool_input.{field}"))))
        }
        [first, key, ..] if first == "tool_response" => {
            let keys = results.as_ref().filter(|keys| !keys.contains(key))?;
            // A result may have further keys at times, and those are all in camel case.
            let is_guess = !key.contains(char::is_uppercase) || STATUS_KEYS.contains(&key.as_str());
            let why = format!(
                "no tool that this hook sees has `{key}` in its result, which has {}",
                keys.join(", ")
            );
            is_guess.then_some((why, None))
        }
        _ => None,
    };

    let (sound, flawed): (Vec<_>, Vec<_>) =
        program.reads.iter().partition(|read| judge(read).is_none());
    let mut found: Vec<Finding> = Vec::new();
    for read in flawed {
        let Some((why, field)) = judge(read) else { continue };
        let stands_in = |other: &&Read| {
            other.choice == read.choice && !read.path.starts_with(&other.path)
                || field.as_ref().is_some_and(|field| other.path.join(".").starts_with(field))
        };
        let message = field.as_ref().map_or(why.clone(), |field| format!("{why}; it is `{field}`"));
        if !sound.iter().any(stands_in) && found.iter().all(|(.., said)| *said != message) {
            found.push((known.unknown_field, read.span.clone(), message));
        }
    }
    found
}
