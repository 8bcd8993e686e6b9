//! Input past each limit that `docs/security.md` states, under a cap on memory and processor time.

use serde_json::json;

use crate::{
    project::{Project, assert_holds, settings, stderr, stdout},
    stream::{HOOK, bridged, call},
};

const SETTINGS: &str = ".claude/settings.json";
pub(crate) const BLOCKS: &str = r#""block":true"#;

pub(crate) fn answer(project: &Project, tool: &str) -> String {
    project.write("call", call(project, 1, tool));
    stdout(&project.feed_confined("cat call", HOOK).success())
}

#[test]
fn settings_past_a_limit_are_refused_by_every_command_and_block_at_a_gate() {
    let nested = |depth| format!(r#"{{"a": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    for (text, cause) in [
        (" ".repeat(17 << 20) + "{}", "larger than 16"),
        (nested(1_000_000), "nested more than 100 deep"),
        (nested(100), "nested more than 100 deep"),
    ] {
        let project = bridged("true");
        project.write(SETTINGS, text);
        let before = project.tree();
        for command in ["list", "export", "migrate --to aru", "fire PreToolUse"] {
            assert_holds(stderr(&project.run_confined(command).code(2)), &[SETTINGS, cause]);
        }
        assert_holds(stdout(&project.run_confined("check").success()), &[SETTINGS, cause]);
        assert!(before == project.tree());
        assert_holds(answer(&project, "bash"), &[BLOCKS, SETTINGS, cause]);
    }
}

#[test]
fn the_deepest_settings_that_are_read_can_be_stored_and_read_again() {
    let note = (0..94).fold(json!(1), |inner, _| json!([inner]));
    let handler = json!({"type": "command", "command": "exit 2", "note": note});
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}});
    let project = Project::with(&[(SETTINGS, &hooks.to_string())]);
    project.run("migrate --to omp --detach").success();
    let answer = answer(&project, "bash");
    assert!(answer.contains(BLOCKS) && !answer.contains("hookspan"), "{answer}");
}

#[test]
fn settings_with_fifty_thousand_faults_cost_no_more_than_their_size() {
    let project = bridged("true");
    let groups = vec![json!({"hooks": [{"type": "command"}]}); 50_000];
    let guard = json!([{"hooks": [{"type": "command", "command": "exit 2"}]}]);
    project.write(SETTINGS, json!({"hooks": {"Stop": groups, "PreToolUse": guard}}).to_string());
    assert_holds(answer(&project, "bash"), &[BLOCKS]);
    project.run_confined("list >/dev/null 2>&1").success();
}

#[test]
fn a_matcher_past_a_limit_blocks_and_is_named() {
    let tool = "a".repeat(64);
    for (matcher, cause) in [
        ("(.*)*(.*)*#".into(), "takes more than 1s"),
        ("(".repeat(100_000), "more than 16384 bytes"),
    ] {
        let project = bridged("true");
        project.write(SETTINGS, settings("PreToolUse", &matcher, "true"));
        assert_holds(answer(&project, &tool), &[BLOCKS, ".claude/settings.json:1", cause]);
        project.run_confined("check").success();
        project.run_confined("migrate --to aru").success();
    }
}

#[test]
fn an_event_past_a_limit_is_refused_and_the_next_is_answered() {
    let project = bridged("exit 2");
    project.write("call", call(&project, 2, "bash"));
    for (filling, cause) in [
        ("head -c 270000000 /dev/zero", "larger than 256 MiB"),
        (r"head -c 100000 /dev/zero | tr '\0' '['", "recursion limit"),
    ] {
        let feed = format!(r#"{{ printf '{{"id":1,"message":'; {filling}; echo; cat call; }}"#);
        let printed = stdout(&project.feed_confined(&feed, HOOK).success());
        assert_holds(printed, &[r#"{"id":1,"error":"#, cause, BLOCKS]);
    }
}

#[test]
fn a_hook_may_flood_stderr_and_is_refused_when_it_floods_stdout() {
    let project = bridged("head -c 300000000 /dev/zero >&2");
    assert_holds(answer(&project, "bash"), &[r#""answer":{}"#]);
    project.write(SETTINGS, settings("PreToolUse", "", "yes"));
    let fired = project.run_confined("fire PreToolUse").success();
    assert_holds(stdout(&fired), &["decision: deny", "more than 128 MiB"]);
}
