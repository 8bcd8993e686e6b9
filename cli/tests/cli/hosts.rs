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
fn answer(project: &Project, host: &str, name: &str, mut event: Value) -> Value {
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
        .write_stdin(event.to_string())
        .assert()
        .success();
    stdout(&ran).lines().last().map_or(Value::Null, |line| serde_json::from_str(line).unwrap())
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
        let (before, line) = (
            project.tree(),
            "migrate --to claude,aru,omp,codex,opencode,copilot,gemini --allow-weaker",
        );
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
    let (above, own) = (folder.parent().unwrap().to_str().unwrap(), folder.to_str().unwrap());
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

#[test]
fn an_empty_git_folder_above_the_project_is_not_taken_for_its_repository() {
    let project = guarded();
    std::fs::create_dir(project.path("../.git")).unwrap();
    project.run("migrate --to copilot").success();
    assert!(project.has(".github/hooks/hookspan.json") && !project.has("../.github"));
}
