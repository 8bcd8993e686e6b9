//! Reads of fields that the payload lacks.

use hookspan_core::{Matcher, Rule, Severity::Warning};

use super::matchers::tool_names;
use crate::syntax::{
    program::{Finding, Program, Read, Use},
    spelling,
};

pub(crate) static RULES: &[&Rule] = &[&UNKNOWN];

static UNKNOWN: Rule = Rule::new(
    "claude-unknown-field",
    Warning,
    "The value is always missing, so a guard that tests it lets everything through.",
    "Use a field that the event has: `hookspan fire EVENT --format json` shows a payload.",
);

const COMMON: &str = "session_id transcript_path cwd hook_event_name prompt_id permission_mode \
    model effort context_window agent_id agent_type";
const CALL: &str = "tool_name tool_input tool_use_id mcp_server";
const STOP: &str = "stop_hook_active last_assistant_message background_tasks session_crons";
const RESUMED: &str = "context_tokens estimated_cache_write_usd prompt_cache_likely_expired seconds_since_last_response";

/// The fields of each event whose payload is known in full, beside the common ones.
const EVENTS: &[(&str, &[&str])] = &[
    ("PreToolUse", &[CALL]),
    ("PermissionRequest", &["tool_name tool_input mcp_server permission_suggestions"]),
    ("PermissionDenied", &[CALL, "reason"]),
    ("PostToolUse", &[CALL, "tool_response duration_ms"]),
    ("PostToolUseFailure", &[CALL, "error is_interrupt duration_ms"]),
    ("PostToolBatch", &["tool_calls"]),
    ("UserPromptSubmit", &["prompt"]),
    ("UserPromptExpansion", &["expansion_type command_name command_args command_source prompt"]),
    ("Stop", &[STOP]),
    ("StopFailure", &["error last_assistant_message"]),
    ("SubagentStart", &[]),
    ("SubagentStop", &[STOP, "agent_transcript_path"]),
    ("SessionStart", &["source", RESUMED]),
    ("SessionEnd", &["reason"]),
    ("Setup", &["trigger"]),
    ("PreCompact", &["trigger custom_instructions"]),
    ("PostCompact", &["trigger compact_summary"]),
    ("Notification", &["message title notification_type"]),
    ("InstructionsLoaded", &["file_path memory_type load_reason"]),
    ("ConfigChange", &["source file_path"]),
    ("CwdChanged", &["old_cwd new_cwd"]),
    ("FileChanged", &["file_path event"]),
];

/// The input of each tool whose input is known in full.
const INPUTS: &[(&str, &str)] = &[
    ("Bash", "command timeout description run_in_background dangerouslyDisableSandbox"),
    ("Read", "file_path offset limit pages allow_large"),
    ("Write", "file_path content"),
    ("Edit", "file_path old_string new_string replace_all"),
    ("MultiEdit", "file_path edits"),
    ("NotebookEdit", "notebook_path cell_id new_source cell_type edit_mode"),
    ("Glob", "pattern path"),
    ("WebFetch", "url prompt"),
];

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

fn event_fields(event: &str) -> Option<Vec<&'static str>> {
    let (_, own) = EVENTS.iter().find(|(name, _)| *name == event)?;
    Some(own.iter().chain(&[COMMON]).flat_map(|names| names.split(' ')).collect())
}

/// The keys of the input of every tool that `matcher` lets through, if all those are known.
fn input_fields(matcher: Option<&str>) -> Option<Vec<&'static str>> {
    let (is_open, matcher) = (matcher?.contains("mcp"), Matcher::new(matcher));
    let is_known = |tool: &&str| INPUTS.iter().any(|(name, _)| name == tool);
    let inputs = INPUTS.iter().filter(|(tool, _)| matcher.matches(tool));
    let keys: Vec<_> = inputs.flat_map(|(_, keys)| keys.split(' ')).collect();
    let all_known =
        tool_names().into_iter().filter(|tool| matcher.matches(tool)).all(|one| is_known(&one));
    (all_known && !is_open && !keys.is_empty()).then_some(keys)
}

fn union(lists: impl Iterator<Item = Option<Vec<&'static str>>>) -> Option<Vec<&'static str>> {
    Some(lists.collect::<Option<Vec<_>>>()?.concat())
}

fn meant(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let guess = GUESSES.iter().find(|(guess, field)| *guess == key && known.contains(field));
    guess.map(|(_, field)| *field).or_else(|| spelling::nearest(key, known.iter().copied()))
}

pub(crate) fn check(program: &Program, uses: &[Use]) -> Vec<Finding> {
    let is_general = program.serves_other_events(uses);
    let top = match is_general {
        true => union(EVENTS.iter().map(|(event, _)| event_fields(event))),
        false => union(uses.iter().map(|one| event_fields(one.row.spec.name))),
    };
    let Some(top) = top else { return Vec::new() };
    let on_tools = uses.iter().filter(|one| one.row.subject == Some("tool_name"));
    let inputs = union(on_tools.map(|one| input_fields(one.matcher.as_deref())));
    let inputs = inputs.filter(|keys| !keys.is_empty() && !is_general);

    // What is wrong with a read, and the field that it may have meant.
    let judge = |read: &Read| match read.path.as_slice() {
        [key, ..] if !top.contains(&key.as_str()) => {
            let is_input = INPUTS.iter().any(|(_, keys)| keys.split(' ').any(|one| one == key));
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
            found.push((&UNKNOWN, read.span.clone(), message));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use serde_json::Value;

    use super::{COMMON, event_fields, input_fields};
    use crate::agents::claude::checks::sample::{command, script};

    #[test]
    fn the_known_fields_are_those_that_claude_code_was_seen_to_send() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/recordings/claude/given.json");
        let recording: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
        for given in recording["given"].as_object().unwrap().values() {
            let (payload, keys) = (&given["payload"], |one: &Value| {
                one.as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, _)| key.clone())
                    .collect::<Vec<_>>()
            });
            let event = payload["hook_event_name"].as_str().unwrap();
            seen.entry(event).or_default().extend(keys(payload));
            if let Some(known) = input_fields(payload["tool_name"].as_str()) {
                let input = keys(&payload["tool_input"]);
                assert!(input.iter().all(|key| known.contains(&key.as_str())), "{input:?}");
            }
        }
        // The recordings have no MCP call that fails or needs approval, and no notice with a title.
        let unrecorded = |key: &str| COMMON.contains(key) || ["mcp_server", "title"].contains(&key);
        for (event, seen) in seen {
            let known: BTreeSet<_> =
                event_fields(event).expect(event).into_iter().map(String::from).collect();
            let differing = known.difference(&seen).filter(|key| !unrecorded(key));
            let differing: Vec<_> = differing.chain(seen.difference(&known)).collect();
            assert_eq!(differing, [""; 0], "{event}");
        }
    }

    fn check(expected: &str, shell: &[&str], python: &[&str], node: &[&str]) {
        let heads = [
            ("#!/bin/bash\nin=$(cat)\n", shell),
            ("#!/usr/bin/env python3\nimport json, sys\nd = json.load(sys.stdin)\n", python),
            ("#!/usr/bin/env node\nconst d = JSON.parse(fs.readFileSync(0, 'utf8'))\n", node),
        ];
        for (head, bodies) in heads {
            for body in bodies {
                assert_eq!(
                    script("PreToolUse", "Edit|Write", "a", &format!("{head}{body}")),
                    expected,
                    "{body}"
                );
            }
        }
    }

    #[test]
    fn a_field_that_the_payload_lacks_is_reported_in_each_language() {
        check(
            "claude-unknown-field",
            &[
                "f=$(echo \"$in\" | jq -r '.tool_input.path // empty')",
                "jq -r .file_path <<< \"$in\"",
                "echo \"$in\" | jq -r '\"a.b \\(.tool_response)\"'",
            ],
            &[
                "d.get('tool_input', {}).get('path', '')",
                "i = d['tool_input']\ni['command']",
                "d['input']['a']",
            ],
            &[
                "d.tool_input?.filePath",
                "const { toolName } = d",
                "d.tool_input.path.endsWith('a')",
            ],
        );
        assert_eq!(command("UserPromptSubmit", "", "jq -r .user_prompt"), "claude-unknown-field");
    }

    #[test]
    fn real_fields_fallbacks_and_other_json_are_fine() {
        check(
            "",
            &[
                "echo \"$in\" | jq -r '.tool_input.file_path // .tool_input.path'",
                "echo \"$in\" | jq '.tool_input | .content'",
                "jq -r .version package.json; curl a | jq .b",
            ],
            &[
                "d['tool_input'].get('file_path') or d['tool_input'].get('path')",
                "def f(d): return d['other']",
                "d = json.load(open('a'))\nd['other']",
            ],
            &[
                "d.tool_input.file_path ?? d.tool_input.path",
                "d.hasOwnProperty('a')",
                "JSON.parse(other).a",
            ],
        );
        assert_eq!(command("PreToolUse", "", "jq -r .tool_input.anything"), "");
    }
}
