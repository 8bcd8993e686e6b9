//! Edits of settings files keep every byte that is not theirs.

use std::sync::LazyLock;

use hookspan_core::{
    Scope,
    adapter::{Host, Registration},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde::Serialize;
use serde_json::{json, ser::PrettyFormatter};

use super::*;
use crate::{
    agents::claude::source::settings,
    command::{registration::entry_line, source::write},
    fixture::Memory,
    syntax::document::Document,
};

const SETTINGS: &str = ".claude/settings.json";

fn holding(text: &str) -> Memory {
    Memory([(SETTINGS.into(), text.into())].into())
}

fn bridge(receipt: &Value, has_tools: bool) -> Registration<'_> {
    static PLACES: LazyLock<Places> = LazyLock::new(|| Places::new("/project", "/home"));
    let first = Registration::new(Scope::Project, ".hookspan/claude.json", &PLACES);
    Registration { has_tools, receipt, ..first }
}

fn hooks_in(files: &Memory) -> Vec<hookspan_core::Hook> {
    let text = files.0.get(SETTINGS).cloned().unwrap_or_default();
    let mut hooks = settings::read(&Document::parse(SETTINGS, text).unwrap(), Scope::Project).hooks;
    hooks.iter_mut().for_each(|hook| hook.origin.line = None);
    hooks
}

/// The text of a file that holds one of `values`, in some layout; or no file, or a blank one.
fn formatted(values: Vec<Value>) -> impl Strategy<Value = Option<String>> {
    let pick = |choices: &'static [&'static str]| prop::sample::select(choices);
    let layout = (
        prop::sample::select(values),
        prop::option::of(pick(&["  ", "    ", "\t", ""])),
        pick(&["\n", "\r\n"]),
        pick(&["", "\u{feff}", "\n"]),
        pick(&["", "\n", " \n\n"]),
        pick(&["", " ", "\n", "\n\t "]),
    );
    let text = layout.prop_map(|(value, indent, newline, lead, tail, gap)| {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent.unwrap_or_default().as_bytes());
        value
            .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
            .unwrap();
        let body = indent.map_or(value.to_string(), |_| String::from_utf8(bytes).unwrap());
        let body = body.replace("{}", &format!("{{{gap}}}")).replace("[]", &format!("[{gap}]"));
        format!("{lead}{body}{tail}").replace('\n', newline)
    });
    prop::option::weighted(
        0.9,
        prop_oneof![9 => text, 1 => pick(&["", "\n"]).prop_map(String::from)],
    )
}

fn settings_files() -> impl Strategy<Value = Option<String>> {
    let group = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "é \"x\""}]});
    formatted(vec![
        json!({}),
        json!({"model": "m", "env": {}}),
        json!({"hooks": {}}),
        json!({"hooks": {"PreToolUse": [], "Setup": []}, "z": []}),
        json!({"a": 1.50, "hooks": {"Stop": [group, {"hooks": []}], "PreToolUse": [group]}}),
    ])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn registering_is_idempotent_and_undone_to_the_byte(
        settings in settings_files(),
        servers in formatted(vec![json!({}), json!({"mcpServers": {}}), json!({"mcpServers": {"a": {}}})]),
        has_tools: bool,
    ) {
        let present = [(SETTINGS, settings), (".mcp.json", servers)].into_iter();
        let original = Memory(present.filter_map(|(file, text)| Some((file.into(), text?))).collect());
        let mut files = original.clone();
        let receipt = TABLE.register(&bridge(&Value::Null, has_tools), &mut files).unwrap();
        prop_assert_eq!(files.0[SETTINGS].matches(&entry_line::mark(TABLE.system)).count(), 18);
        prop_assert_eq!(hooks_in(&files), hooks_in(&original));

        let once = files.clone();
        prop_assert_eq!(&TABLE.register(&bridge(&receipt, has_tools), &mut files).unwrap(), &receipt);
        prop_assert_eq!(&files, &once);

        TABLE.unregister(&bridge(&receipt, has_tools), &mut files).unwrap();
        prop_assert_eq!(files, original);
    }
}

#[test]
fn undoing_keeps_what_the_user_has_added_since() {
    let mut files = Memory::default();
    let receipt = TABLE.register(&bridge(&Value::Null, false), &mut files).unwrap();
    let mut edited: Value = serde_json::from_str(&files.0[SETTINGS]).unwrap();
    let own = json!({"type": "command", "command": "mine"});
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    let mut files = holding(&edited.to_string());
    TABLE.unregister(&bridge(&receipt, false), &mut files).unwrap();
    assert_eq!(files.0[SETTINGS], json!({"hooks": {"Stop": [{"hooks": [own]}]}}).to_string());
}

#[test]
fn a_file_that_claude_code_would_drop_is_refused_with_its_position() {
    for (text, place) in [(r#"{"env": {"A": "1"},}"#, ":1:19"), ("{\n\"model\": 5}", ":2:10")] {
        let mut files = holding(text);
        let fault = TABLE.register(&bridge(&Value::Null, false), &mut files).unwrap_err();
        assert_eq!(fault.place, format!("{SETTINGS}{place}"));
        assert_eq!(files, holding(text));
    }
    assert!(TABLE.unregister(&bridge(&Value::Null, false), &mut holding("{,}")).is_err());
}

#[test]
fn hooks_come_home_with_every_field_and_only_once() {
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "id": "g", "hooks": [
        {"type": "command", "command": "exit 1", "if": "Bash(ls *)", "onFailure": "block", "note": 7},
        {"type": "command", "command": "a", "args": [], "async": false, "timeout": 0.5, "once": true},
        {"type": "http", "url": "http://localhost/", "headers": {}, "allowedEnvVars": ["A"]},
        {"type": "prompt", "prompt": "p", "continueOnBlock": true, "other": null},
        {"type": "mcp_tool", "server": "s", "tool": "t", "input": {"a": null}},
    ]}], "Newer": [{"hooks": [{"type": "agent", "prompt": "p", "model": "m"}]}]}});
    let hooks = hooks_in(&holding(&settings.to_string()));
    let mut files = Memory::default();
    for _ in 0..2 {
        write::write(&TABLE, &hooks, Scope::Project, &mut files).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&files.0[SETTINGS]).unwrap(), settings);
    }
}

#[test]
fn narrowing_takes_out_the_entries_that_are_not_needed_and_is_undone_to_the_byte() {
    let original = holding("{\"hooks\": {\"Stop\": [ ]}}");
    let mut files = original.clone();
    let receipt = TABLE.register(&bridge(&Value::Null, false), &mut files).unwrap();
    let events = TABLE.reach(&[Kind::AfterTool]);
    let mut narrow = bridge(&receipt, false);
    narrow.events = Some(&events);
    TABLE.register(&narrow, &mut files).unwrap();
    let settings: Value = serde_json::from_str(&files.0[SETTINGS]).unwrap();
    let hooks = settings["hooks"].as_object().unwrap().iter();
    let filled: Vec<_> =
        hooks.filter(|(_, groups)| groups[0].is_object()).map(|(event, _)| event).collect();
    assert_eq!(
        filled,
        ["Stop", "PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SessionEnd"]
    );
    TABLE.unregister(&narrow, &mut files).unwrap();
    assert_eq!(files, original);
}
