//! The rule for a field that a payload lacks.

use crate::rule::rules;

rules! {
    UNKNOWN: "claude-unknown-field", Warning,
        "The value is always missing, so a guard that tests it lets everything through.",
        "Use a field that the event has: `hookspan fire EVENT --format json` shows a payload.";
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use serde_json::Value;

    use crate::{
        agents::claude::TABLE,
        check::{
            claude::{
                FACTS,
                sample::{command, script},
            },
            script::fields::{event_fields, input_fields},
        },
    };

    #[test]
    fn the_known_fields_are_those_that_claude_code_was_seen_to_send() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/recordings/claude/given.json");
        let recording: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
        for given in recording["given"].as_object().unwrap().values() {
            let payload = &given["payload"];
            let keys = |one: &Value| {
                one.as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, _)| key.clone())
                    .collect::<Vec<_>>()
            };
            let event = payload["hook_event_name"].as_str().unwrap();
            seen.entry(event).or_default().extend(keys(payload));
            if let Some(known) = input_fields(&FACTS, payload["tool_name"].as_str()) {
                let input = keys(&payload["tool_input"]);
                assert!(input.iter().all(|key| known.contains(&key.as_str())), "{input:?}");
            }
        }
        // The recordings have no MCP call that fails or needs approval, and no notice with a title.
        let unrecorded = |key: &str| {
            FACTS.common_fields.contains(&key) || ["mcp_server", "title"].contains(&key)
        };
        for (event, seen) in seen {
            let known: BTreeSet<_> = event_fields(&FACTS, TABLE.row(event).unwrap())
                .expect(event)
                .into_iter()
                .map(String::from)
                .collect();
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
