//! opencode, Copilot CLI and Gemini CLI as hosts, without the agents themselves.

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::project::{
    ARU_GUARD, BINARY, OMP_GUARD, Project, assert_holds, settings, stderr, stdout,
};

const CLAUDE: &str = ".claude/settings.json";
const GEMINI: &str = ".gemini/settings.json";
const ASIDE: &str = r#""bash": ": hookspan runs this hook""#;

fn guarded() -> Project {
    Project::with(&[(CLAUDE, &settings("PreToolUse", "Bash", "echo no >&2; exit 2"))])
}

/// The last line that the bridge prints for an event.
fn answer(project: &Project, host: &str, name: &str, event: Value) -> Value {
    lines(project, host, name, event, &std::env::var("PATH").unwrap()).pop().unwrap_or_default()
}

/// Every line that it prints, with this `PATH`.
fn lines(project: &Project, host: &str, name: &str, mut event: Value, path: &str) -> Vec<Value> {
    let common = match host {
        "gemini" => {
            json!({"session_id": "s", "timestamp": "2026-01-01T00:00:00.000Z", "hook_event_name": name})
        }
        _ => json!({"sessionId": "s", "timestamp": 1}),
    };
    event.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    event["cwd"] = json!(project.path("."));
    let hook =
        project.command(&["hook", "--host", host, "--manifest", &format!(".hookspan/{host}.json")]);
    let ran = Command::from_std(hook)
        .env("HOOKSPAN_EVENT", name)
        .env("PATH", path)
        .write_stdin(event.to_string())
        .assert()
        .success();
    stdout(&ran).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_migration_to_all_seven_agents_is_undone_to_the_byte_however_the_files_are_saved() {
    let claude = json!({"hooks": {"Stop": [{"hooks": [
        {"type": "command", "command": "true"}, {"type": "http", "url": "http://localhost:9/"},
    ]}]}});
    let layouts = [
        (claude.to_string(), "{\n  // mine\n  \"hooks\": { /* none yet */ }\n}\n"),
        (format!("\u{feff}{claude:#}\n").replace('\n', "\r\n"), "{\r\n\t\"ui\": {} // last\r\n}"),
        (format!("{claude:#}").replace("  ", "\t"), "{ // nothing\n}\n"),
    ];
    for (claude, gemini) in layouts {
        let project = Project::with(&[
            (CLAUDE, &claude),
            (GEMINI, gemini),
            (".omp/hooks/pre/guard.ts", OMP_GUARD),
            (".aru/plugins/guard.py", ARU_GUARD),
        ]);
        let before = project.tree();
        let line = "migrate --to claude,aru,omp,codex,opencode,copilot,gemini --allow-weaker";
        project.run(line).success();
        assert_holds(project.read(GEMINI), &["BeforeTool", "//"]);
        assert_holds(project.read(CLAUDE), &[ASIDE, "timeoutSec"]);
        assert_eq!(project.json(line, 0)["files"], json!([]));
        project.run("migrate --undo").success();
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn claude_s_entries_step_aside_for_as_long_as_copilot_s_bridge_leads_to_them() {
    let project = guarded();
    let before = project.read(CLAUDE);
    for line in ["migrate --from claude --to omp", "migrate --from omp --to copilot"] {
        project.run(line).success();
    }
    assert_holds(project.read(CLAUDE), &[ASIDE]);
    project.run("migrate --from omp --to copilot --undo").success();
    assert_eq!(project.read(CLAUDE), before);

    for line in ["migrate --to copilot", "migrate --to copilot"] {
        project.run(line).success();
    }
    project.run("migrate --from claude --to copilot --undo").success();
    assert!(!project.has(".hookspan/copilot.json"));
    assert_eq!(project.read(CLAUDE), before);
}

#[test]
fn all_is_the_agents_that_are_installed_or_set_up_and_the_report_says_why() {
    let project = guarded();
    project.write("GEMINI.md", "");
    project.write(".agents/skills/a/SKILL.md", "");
    project.link("bin/opencode", BINARY);
    let run = |args: &[&str]| {
        stdout(
            &Command::from_std(project.command(args))
                .env("PATH", project.path("bin"))
                .assert()
                .success(),
        )
    };
    let said = "`all` is Claude Code (.claude), opencode (on PATH), Gemini CLI (GEMINI.md).";
    assert_holds(run(&["migrate", "--to", "all"]), &[said]);
    assert!(project.has(".hookspan/gemini.json") && !project.has(".hookspan/copilot.json"));
    run(&["migrate", "--to", "all", "--undo"]);
    assert!(!project.has(".hookspan"));
}

#[test]
fn a_host_s_own_hooks_are_listed_as_staying_behind_and_a_copy_of_a_bridged_one_is_named() {
    let project = guarded();
    project.write(GEMINI, settings("BeforeTool", "", "echo no >&2; exit 2"));
    project
        .write(".github/hooks/mine.json", r#"{"hooks": {"preToolUse": [{"bash": "./mine.sh"}]}}"#);
    project.write(".opencode/plugins/mine.ts", "");
    for line in ["migrate --to opencode,copilot,gemini", "list"] {
        let listed = project.json(line, 0)["not_sources"].take();
        let found: Vec<_> =
            listed.as_array().unwrap().iter().map(|one| one["what"].as_str().unwrap()).collect();
        assert_eq!(found, ["mine.ts", "./mine.sh", "echo no >&2; exit 2"]);
    }
    assert_holds(stdout(&project.run("status").code(1)), &[".gemini/settings.json:", "runs twice"]);
    assert_holds(
        stderr(&project.run("migrate --from gemini --to omp").code(2)),
        &["cannot be migrated yet"],
    );
}

#[test]
fn status_says_when_the_folder_is_not_trusted() {
    let project = guarded();
    project.run("migrate --to copilot,gemini").success();
    let untrusted = ["Copilot CLI does not trust", "Gemini CLI does not trust"];
    assert_holds(stdout(&project.run("status").code(1)), &untrusted);
    let folder = project.path(".").canonicalize().unwrap();
    project.write(
        "~/.copilot/config.json",
        format!("// managed\n{}", json!({"trustedFolders": [folder]})),
    );
    let trust = |rules: Value| project.write("~/.gemini/trustedFolders.json", rules.to_string());
    let above = folder.parent().unwrap().to_str().unwrap();
    let own = folder.to_str().unwrap();
    trust(json!({above: "TRUST_FOLDER"}));
    project.run("status").success();
    trust(json!({above: "TRUST_FOLDER", own: "DO_NOT_TRUST"}));
    assert_holds(stdout(&project.run("status").code(1)), &untrusted[1..]);
}

#[test]
fn claude_s_entries_step_aside_only_while_copilot_s_bridge_carries_them() {
    let project = guarded();
    project.write(".omp/hooks/pre/guard.ts", OMP_GUARD);
    let before = project.read(CLAUDE);
    let codes = || project.json("check", 0)["diagnostics"].to_string();
    assert!(!codes().contains("bridge-needed"));
    project.write(".github/copilot-instructions.md", "");
    assert_holds(codes(), &["bridge-needed"]);

    assert_holds(
        stderr(&project.run("migrate --from omp --to copilot")),
        &["runs this hook by itself"],
    );
    assert_eq!(project.read(CLAUDE), before);
    assert_holds(stdout(&project.run("migrate --to copilot --dry-run")), &[ASIDE, "step aside"]);
    project.run("migrate --to copilot").success();
    assert!(!codes().contains("bridge-needed"));
    assert!(!stdout(&project.run("export")).contains("hookspan runs"));

    let marked = project.read(CLAUDE);
    project.write(CLAUDE, settings("PreToolUse", "Bash", "added"));
    assert_holds(stdout(&project.run("status").code(1)), &["runs this hook by itself"]);
    project.write(CLAUDE, marked);
    project.run("migrate --from claude --to copilot --undo").success();
    assert_eq!(project.read(CLAUDE), before);
    assert!(project.has(".github/hooks/hookspan.json"));
}

#[test]
fn an_objection_at_stop_and_a_subagent_s_task_are_not_the_user_s_prompt() {
    let hook = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"hooks": {
        "UserPromptSubmit": hook("echo refused >&2; exit 2"),
        "Stop": hook(r#"grep -q '"stop_hook_active":true' || { echo more >&2; exit 2; }"#),
    }});
    let project = Project::with(&[(CLAUDE, &hooks.to_string())]);
    project.run("migrate --to copilot,gemini --allow-weaker").success();
    for (host, stop, prompt) in
        [("gemini", "AfterAgent", "BeforeAgent"), ("copilot", "agentStop", "userPromptSubmitted")]
    {
        let objection = answer(&project, host, stop, json!({}))["reason"].take();
        assert_holds(objection.to_string(), &["more"]);
        assert_eq!(answer(&project, host, prompt, json!({"prompt": objection})), Value::Null);
        assert_eq!(answer(&project, host, stop, json!({})), Value::Null);
        assert_holds(
            answer(&project, host, prompt, json!({"prompt": objection})).to_string(),
            &["refused"],
        );
    }
    let task =
        json!({"prompt": "Look.", "agentId": "a", "agentType": "explore", "parentAgentId": "s"});
    assert_eq!(answer(&project, "copilot", "userPromptSubmitted", task), Value::Null);
}

#[test]
fn a_bridge_gives_up_before_the_host_would_let_the_call_run() {
    let project = Project::with(&[(CLAUDE, &settings("PreToolUse", "", "sleep 60"))]);
    project.run("migrate --to gemini").success();
    let script = project.read(".hookspan/gemini.sh");
    let entry: Value = serde_json::from_str(&project.read(GEMINI)).unwrap();
    let entry = &entry["hooks"]["BeforeTool"][0]["hooks"][0];
    assert!(entry["timeout"].as_u64().unwrap() > 86_340_000);
    project.write(".hookspan/gemini.sh", script.replace("--within 86340", "--within 1"));
    let event = json!({
        "session_id": "s", "timestamp": "now", "cwd": project.path("."), "hook_event_name": "BeforeTool",
        "tool_name": "run_shell_command", "tool_input": {"command": "echo"},
    });
    let mut shell = Command::from_std(project.program("/bin/sh"));
    let ran = shell
        .args(["-c", entry["command"].as_str().unwrap()])
        .write_stdin(event.to_string())
        .assert();
    assert_holds(stdout(&ran), &[r#""decision":"deny""#]);
    assert_holds(stderr(&ran), &["no answer within 1 s"]);
}

/// A project with a hook that takes `KEY` out of a command's result, migrated to Copilot CLI.
fn with_redactor() -> Project {
    let hook = r#"grep -q KEY || exit 0; echo '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": {"stdout": "[hidden]", "stderr": "", "interrupted": false}}}'"#;
    let project = Project::with(&[(CLAUDE, &settings("PostToolUse", "Bash", hook))]);
    project.run("migrate --to copilot").success();
    project
}

fn copilot_call(tool: &str, input: Value) -> Value {
    json!({"toolName": tool, "toolArgs": input})
}

fn copilot_result(text: &str) -> Value {
    let mut event = copilot_call("bash", json!({"command": "make"}));
    event["toolResult"] = json!({"resultType": "success", "textResultForLlm": text});
    event
}

#[test]
fn a_model_that_cannot_be_asked_closes_the_gate_and_one_that_fails_does_not() {
    let handler = json!({"type": "agent", "prompt": "Is it safe?"});
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}).to_string();
    let project = Project::with(&[(CLAUDE, &hooks)]);
    project.run("migrate --to copilot").success();
    project.write("~/.copilot/config.json", "{}");
    let bin = project.path("bin");
    let decide = || {
        let call = copilot_call("bash", json!({"command": "true"}));
        json!(lines(&project, "copilot", "preToolUse", call, bin.to_str().unwrap())).to_string()
    };
    assert_holds(decide(), &["deny", "`copilot` is not on PATH"]);
    let with_program = |code: &str| {
        project.write("bin/copilot", format!("#!/bin/sh\n/bin/cat >/dev/null\n{code}\n"));
        decide()
    };
    assert_holds(with_program("exit 1"), &["deny", "it quit as it started"]);
    let fails = r#"echo '{"type": "assistant.turn_start"}'; echo '{"type": "session.error"}'"#;
    assert_holds(with_program(fails), &["deny", "no guard would see its calls"]);
    assert!(!with_program(&format!(": > \"$HOOKSPAN_JUDGE/bridged\"; {fails}")).contains("deny"));
}

#[test]
fn a_command_that_outlasts_copilot_s_longest_wait_must_be_stopped_first() {
    let project = with_redactor();
    let before = |tool, input| answer(&project, "copilot", "preToolUse", copilot_call(tool, input));
    let awaited = json!({"command": "make", "initial_wait": 600});
    assert_eq!(before("bash", json!({"command": "make"})), json!({"modifiedArgs": awaited}));
    let goes_on = copilot_result("<command with shellId: 7 is still running after 600 seconds.>");
    assert_holds(answer(&project, "copilot", "postToolUse", goes_on).to_string(), &["stop_bash"]);
    assert_eq!(before("view", json!({"path": "a"}))["permissionDecision"], "deny");
    assert_eq!(before("stop_bash", json!({"shellId": "8"}))["permissionDecision"], "deny");
    assert_eq!(answer(&project, "copilot", "agentStop", json!({}))["decision"], "block");
    assert_eq!(before("stop_bash", json!({"shellId": "7"})), Value::Null);
    assert_eq!(before("view", json!({"path": "a"})), Value::Null);
}

#[test]
fn a_command_is_left_as_it_is_where_no_hook_may_change_its_result() {
    let project = Project::with(&[(CLAUDE, &settings("PostToolUse", "Bash", "cat >> log"))]);
    project.run("migrate --to copilot").success();
    let call = copilot_call("bash", json!({"command": "make", "mode": "async"}));
    assert_eq!(answer(&project, "copilot", "preToolUse", call), Value::Null);
}

#[test]
fn output_that_passes_for_a_preview_changes_no_file_but_copilot_s_own() {
    let project = with_redactor();
    project.write("notes.txt", "KEY");
    project.write("1-copilot-tool-output-own.txt", "KEY");
    project.link("1-copilot-tool-output-link.txt", "notes.txt");
    for file in ["notes.txt", "1-copilot-tool-output-link.txt", "1-copilot-tool-output-own.txt"] {
        let preview = format!("Output too large. Saved to: {}\n", project.path(file).display());
        answer(&project, "copilot", "postToolUse", copilot_result(&preview));
    }
    assert_eq!(project.read("notes.txt"), "KEY");
    assert_eq!(project.read("1-copilot-tool-output-link.txt"), "KEY");
    assert_eq!(project.read("1-copilot-tool-output-own.txt").trim(), "[hidden]");
}

#[test]
fn copilot_s_model_cannot_query_a_session_s_name_while_that_is_a_blocked_prompt() {
    let guard = settings("UserPromptSubmit", "", "! grep -q KEY || exit 2");
    let project = Project::with(&[(CLAUDE, &guard)]);
    project.run("migrate --to copilot").success();
    project.write("~/.copilot/session-state/s/events.jsonl", "");
    let send = |name, event| answer(&project, "copilot", name, event);
    let is_refused = |query: &str| {
        let call = copilot_call("session_store_sql", json!({"query": query}));
        send("preToolUse", call)["permissionDecision"] == "deny"
    };
    assert!(!is_refused("SELECT * FROM sessions"));
    send("userPromptSubmitted", json!({"prompt": "Use KEY."}));
    assert!(is_refused("SELECT * FROM sessions") && is_refused("select summary from sessions"));
    assert!(!is_refused("SELECT id, COUNT(*) FROM sessions") && !is_refused("SELECT * FROM turns"));
    send("agentStop", json!({}));
    send("userPromptSubmitted", json!({"prompt": "Use KEY."}));
    assert!(!is_refused("SELECT * FROM sessions"));
}

#[test]
fn a_blocked_prompt_does_not_also_end_gemini_s_turn_which_would_keep_it() {
    let halt = settings("UserPromptSubmit", "", r#"echo '{"continue": false}'"#);
    let plugin = "from aru.plugins import Hooks
def plugin(ctx, options):
    hooks = Hooks()
    @hooks.on('chat.message')
    def change(event): event.message = 'Use it.'
    return hooks
";
    let project = Project::with(&[(CLAUDE, &halt), (".aru/plugins/a.py", plugin)]);
    project.run("migrate --to gemini").success();
    let said = answer(&project, "gemini", "BeforeAgent", json!({"prompt": "Use KEY."}));
    assert_eq!(said["decision"], "deny");
    assert_eq!(said.get("continue"), None);
    answer(&project, "gemini", "SessionEnd", json!({"reason": "exit"}));
}

#[test]
fn an_empty_git_folder_above_the_project_is_not_taken_for_its_repository() {
    let project = guarded();
    std::fs::create_dir(project.path("../.git")).unwrap();
    project.run("migrate --to copilot").success();
    assert!(project.has(".github/hooks/hookspan.json") && !project.has("../.github"));
}
