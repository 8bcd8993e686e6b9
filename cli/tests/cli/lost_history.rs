//! An agent that fails to give its conversation stops only the calls whose guards may read it.

use serde_json::json;

use crate::{
    bridge::Bridge,
    project::{Project, assert_holds, settings},
};

/// What stops the command `ls` under each host with a shim, when `guard` has no conversation to read.
fn objections(guard: &str) -> [Option<String>; 3] {
    ["opencode", "omp", "aru"].map(|host| {
        let hooks = settings("PreToolUse", "Bash", guard);
        let project = Project::with(&[(".claude/settings.json", &hooks)]);
        project.run(&format!("migrate --to {host} --allow-weaker")).success();
        let mut bridge = Bridge::new(&project, host);
        bridge.history = Err("the database is locked");
        bridge.objection(&json!({"name": "bash", "input": {"command": "ls"}}))
    })
}

#[test]
fn a_guard_that_never_reads_the_transcript_judges_the_call() {
    assert_eq!(objections("if grep -q forbidden; then exit 2; fi"), [None, None, None]);
    for objection in objections("echo my own reason >&2; exit 2") {
        assert_holds(objection.unwrap(), &["my own reason"]);
    }
}

#[test]
fn a_guard_that_may_read_the_transcript_does_not_pass_the_call_without_it() {
    for objection in objections("grep -o transcript_path > /dev/null") {
        assert_holds(objection.unwrap(), &["the database is locked", "Try again"]);
    }
}

#[test]
fn a_module_that_reads_the_conversation_does_not_pass_the_call_without_it() {
    let module = r#"export default (pi) => pi.on("tool_call", (_, ctx) => {
        if (ctx.sessionManager.getEntries().length > 5) return { block: true };
    });"#;
    for host in ["opencode", "aru", "gemini"] {
        let project = Project::with(&[(".omp/hooks/pre/guard.ts", module)]);
        project.run(&format!("migrate --to {host} --allow-weaker")).success();
        let name = if host == "gemini" { "run_shell_command" } else { "bash" };
        let call = json!({"name": name, "input": {"command": "ls"}});
        let mut bridge = Bridge::new(&project, host);
        assert_eq!(bridge.objection(&call), None, "{host}");
        bridge.history = Err("the database is locked");
        // Gemini's conversation is in a file. A link to itself cannot be opened, even by root.
        project.link("~/record.jsonl", "record.jsonl");
        assert_holds(bridge.objection(&call).unwrap(), &["cannot run your hooks", "try again"]);
    }
}
