//! Long context under hosts that would cut it off, and long results under hosts that would not.

use serde_json::{Value, json};

use crate::{
    bridge::Bridge,
    project::{Project, assert_holds},
};

/// A project with one hook on `event` for each of `answers`, migrated to `host`.
fn answering(host: &str, event: &str, answers: &[Value]) -> Project {
    let project = Project::new();
    let mut handlers = Vec::new();
    for (index, answer) in answers.iter().enumerate() {
        let mut output = answer.clone();
        output["hookEventName"] = event.into();
        project.write(&format!("{index}.json"), json!({"hookSpecificOutput": output}).to_string());
        handlers.push(json!({"type": "command", "command": format!("cat {index}.json")}));
    }
    let hooks = json!({"hooks": {event: [{"hooks": handlers}]}});
    project.write(".claude/settings.json", hooks.to_string());
    project.run(&format!("migrate --to {host} --allow-weaker")).success();
    project
}

fn two_long_contexts(event: &str) -> Project {
    let answers = ["§", "¶"].map(|sign| json!({"additionalContext": sign.repeat(9_500)}));
    answering("copilot", event, &answers)
}

fn signs(text: &str) -> [usize; 2] {
    ["§", "¶"].map(|sign| text.matches(sign).count())
}

#[test]
fn context_that_copilot_would_cut_goes_with_the_result() {
    let project = two_long_contexts("PostToolUse");
    let trailer = "\n<shellId: 0 completed with exit code 0>";
    let result = json!({"resultType": "success", "textResultForLlm": format!("output{trailer}")});
    let event = json!({"toolName": "bash", "toolArgs": {"command": "ls"}, "toolResult": result});
    let answer = Bridge::new(&project, "copilot").event("postToolUse", event);
    assert_eq!(answer["additionalContext"], Value::Null);
    assert_eq!(answer["modifiedResult"]["resultType"], "success");
    let text = answer["modifiedResult"]["textResultForLlm"].as_str().unwrap();
    assert!(text.starts_with("output\n") && text.ends_with(trailer));
    assert_eq!(signs(text), [9_500, 9_500]);
}

#[test]
fn after_a_failure_under_copilot_the_rest_of_the_context_comes_with_the_next_call() {
    let project = two_long_contexts("PostToolUseFailure");
    let bridge = Bridge::new(&project, "copilot");
    let event = json!({"toolName": "view", "toolArgs": {"path": "a"}, "error": "missing"});
    let texts = ["postToolUseFailure", "preToolUse"].map(|name| {
        bridge.event(name, event.clone())["additionalContext"].as_str().unwrap().to_owned()
    });
    assert!(texts[0].encode_utf16().count() <= 10_240);
    assert_eq!(signs(&texts.concat()), [9_500, 9_500]);
}

#[test]
fn a_changed_result_is_cut_as_gemini_cuts_its_own_and_kept_whole_in_a_file() {
    let long = format!("{}{}", "a".repeat(100_000), "b".repeat(137_000));
    let output = json!({"stdout": long, "stderr": "", "interrupted": false});
    let project = answering("gemini", "PostToolUse", &[json!({"updatedToolOutput": output})]);
    let event = json!({
        "tool_name": "run_shell_command", "tool_input": {"command": "ls"},
        "tool_response": {"llmContent": "Output: secret\nProcess Group PGID: 1"},
        "transcript_path": project.path("~/.gemini/tmp/app/chats/session.jsonl"),
    });
    let bridge = Bridge::new(&project, "gemini");
    let shown = || bridge.event("AfterTool", event.clone())["reason"].as_str().unwrap().to_owned();
    let text = shown();
    assert!(text.len() < 40_500, "{} bytes", text.len());
    assert!(text.contains(&"a".repeat(8_000)) && text.contains(&"b".repeat(32_000)));
    let file = text.rsplit_once("All of it is in ").unwrap().1.trim_end_matches(".]");
    assert_holds(file, &["/.gemini/tmp/app/tool-outputs/"]);
    assert!(project.read(file).trim_end() == long);

    let limit = |size| json!({"tools": {"truncateToolOutputThreshold": size}}).to_string();
    project.write("~/.gemini/settings.json", limit(1_000));
    assert!(shown().len() < 1_500);
    project.write("~/.gemini/settings.json", limit(0));
    assert!((65_536..66_000).contains(&shown().len()));
}
