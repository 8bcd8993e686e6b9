//! Codex as a host and as a source: its files, its approval, and the ways round a guard there.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    time::Duration,
};

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::{Value, json};

use crate::project::{OMP_GUARD, Project, assert_holds, settings, stderr, stdout};

const CLAUDE: &str = ".claude/settings.json";
pub(crate) const HOOKS: &str = ".codex/hooks.json";
const CONFIG: &str = ".codex/config.toml";

/// Runs the line that is registered in `file` as Codex would in `folder`.
pub(crate) fn send(project: &Project, file: &str, folder: &str, mut payload: Value) -> Assert {
    let hooks: Value = serde_json::from_str(&project.read(file)).unwrap();
    let groups = hooks["hooks"][payload["hook_event_name"].as_str().unwrap()].as_array().unwrap();
    payload["session_id"] = "s".into();
    payload["cwd"] = json!(project.path(folder));
    // The record shows that the call asks for no terminal.
    let call =
        json!({"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": "{}"});
    project.write("~/record", format!("{}\n", json!({"type": "response_item", "payload": call})));
    if payload.get("transcript_path").is_none() {
        payload["transcript_path"] = json!(project.path("~/record"));
    }
    let mut shell = project.program("/bin/sh");
    shell.args(["-c", groups.last().unwrap()["hooks"][0]["command"].as_str().unwrap()]);
    shell.current_dir(project.path(folder));
    assert_cmd::Command::from_std(shell)
        .write_stdin(payload.to_string())
        .timeout(Duration::from_secs(120))
        .assert()
}

pub(crate) fn before(tool: &str, command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "turn_id": "t", "tool_name": tool, "tool_input": {"command": command}, "tool_use_id": "c"})
}

fn patch(path: &str) -> Value {
    before(
        "apply_patch",
        &format!("*** Begin Patch\n*** Add File: a\n+a\n*** Add File: {path}\n+b\n*** End Patch"),
    )
}

pub(crate) fn guarded(matcher: &str, command: &str) -> Project {
    let project = Project::with(&[(CLAUDE, &settings("PreToolUse", matcher, command))]);
    project.run("migrate --from claude --to codex --allow-weaker").success();
    project
}

#[test]
fn a_guard_finds_its_project_from_a_sub_folder_and_from_below_the_repository_s_root() {
    let guard =
        r#"grep -q '/app/sub/\.env' || exit 0; echo "$CLAUDE_PROJECT_DIR $PWD" >&2; exit 2"#;
    let project = Project::with(&[(
        "app/.claude/settings.json",
        &settings("PreToolUse", "Edit|Write", guard),
    )]);
    project.write("app/sub/a.txt", "");
    project.write(CLAUDE, settings("PreToolUse", "", "echo outer >&2; exit 2"));
    project.git("init --quiet");
    for folder in [".", "app"] {
        project.run(&format!("-C {folder} migrate --from claude --to codex")).success();
    }
    let (app, inner) = (project.path("app").display().to_string(), "app/.codex/hooks.json");
    assert_holds(
        stdout(&send(&project, inner, "app/sub", patch(".env"))),
        &["deny", &format!("{app} {app}")],
    );
    assert_eq!(stdout(&send(&project, inner, "app/sub", patch("other")).success()), "");
    assert_holds(stdout(&send(&project, HOOKS, "app/sub", patch("other"))), &["outer"]);
}

#[test]
fn a_user_s_guard_finds_the_project_without_git() {
    let guard = r#"echo "in $CLAUDE_PROJECT_DIR." >&2; exit 2"#;
    let project = Project::with(&[
        ("~/.claude/settings.json", &settings("PreToolUse", "", guard)),
        (CLAUDE, "{}"),
        ("sub/a", ""),
    ]);
    project.run("migrate --from claude --to codex --scope user").success();
    let said = stdout(&send(&project, "~/.codex/hooks.json", "sub", before("Bash", "ls")));
    assert_holds(said, &[&format!("in {}.", project.root.display())]);
}

#[test]
fn codex_is_never_sent_an_answer_on_which_it_would_run_the_call() {
    let nested = |fields: Value| json!({"hookSpecificOutput": fields});
    for (said, sent) in [
        (
            json!({"permissionDecision": "ask", "permissionDecisionReason": "sure?"}),
            json!({"permissionDecision": "deny", "permissionDecisionReason": "sure?"}),
        ),
        (
            json!({"permissionDecision": "defer"}),
            json!({
                "permissionDecision": "deny", "permissionDecisionReason": "A hook deferred this call.",
                "additionalContext": "A hook deferred this call.\nA hook has ended this turn. Make no further call.",
            }),
        ),
        (
            json!({"updatedInput": {"command": "ls -l"}}),
            json!({"permissionDecision": "allow", "updatedInput": {"command": "ls -l"}}),
        ),
        (json!({"permissionDecision": "allow"}), Value::Null),
    ] {
        let [said, sent] = [said, sent].map(|mut fields| {
            fields
                .as_object_mut()
                .map(|all| all.insert("hookEventName".into(), "PreToolUse".into()))
                .map(|_| nested(fields))
        });
        let project = guarded("Bash", &format!("echo '{}'", said.unwrap()));
        let refuses = sent.as_ref().is_some_and(|sent| sent.to_string().contains("deny"));
        let ran = send(&project, HOOKS, ".", before("Bash", "ls"));
        let answer = stdout(&ran.code(if refuses { 2 } else { 0 }));
        assert_eq!(serde_json::from_str::<Value>(&answer).ok(), sent);
    }
}

#[test]
fn a_hook_that_ends_the_turn_has_the_rest_of_that_turn_s_calls_refused() {
    let project = guarded(
        "Bash",
        r#"grep -q stop && echo '{"continue": false, "stopReason": "enough"}'; true"#,
    );
    let call = |command, turn: &str| {
        let mut payload = before("Bash", command);
        payload["turn_id"] = turn.into();
        stdout(&send(&project, HOOKS, ".", payload))
    };
    assert!(!call("stop", "1").contains("continue\":"));
    assert_holds(call("ls", "1"), &["deny", "enough"]);
    assert_eq!(call("ls", "2"), "");
}

#[test]
fn another_agent_s_event_blocks_and_names_the_sender() {
    let project = guarded("Bash", "true");
    for (key, sender) in
        [("prompt_id", "Claude Code"), ("cursor_version", "Cursor"), ("toolName", "Copilot CLI")]
    {
        let mut payload = before("Bash", "ls");
        payload["turn_id"] = Value::Null;
        payload[key] = "1".into();
        assert_holds(stderr(&send(&project, HOOKS, ".", payload).code(2)), &[sender]);
    }
}

#[test]
fn every_byte_of_codex_s_files_survives_a_migration_and_its_undoing() {
    let tool = "export default (pi) => pi.registerTool({name: 'hi', description: 'd', parameters: {}, execute() {}});";
    let hooks = "{\r\n\t\"description\": \"é\",\r\n\t\"hooks\": { }\r\n}";
    for config in ["# mine\r\nmodel = 'x'", "", "[features]\nhooks = true # on\n"] {
        let project = Project::with(&[
            (".omp/hooks/pre/a.ts", OMP_GUARD),
            (".omp/hooks/pre/b.ts", tool),
            (HOOKS, hooks),
            (CONFIG, config),
        ]);
        let tree = project.tree();
        assert_holds(stderr(&project.run("migrate --from omp --to codex").success()), &["/hooks"]);
        assert!(
            project.read(CONFIG).starts_with(config)
                && project.read(CONFIG).contains("[mcp_servers.hookspan]")
        );
        assert_holds(project.read(".hookspan/codex.json"), &[r#""format": 4"#]);
        assert_eq!(project.json("migrate --from omp --to codex", 0)["files"], json!([]));
        project.run("migrate --undo").success();
        assert_eq!(project.tree(), tree);
    }
}

#[test]
fn a_file_that_codex_cannot_read_is_named_with_its_line_and_nothing_is_written() {
    for (file, text, place) in [
        (HOOKS, "{\n\"hooks\": {},\n}", ":2:"),
        (HOOKS, "\u{feff}{}", ":1:1: it starts with a byte order mark"),
        (HOOKS, "{\n\"hook\": {}}", ":2:1"),
        (CONFIG, "a = 1\nb = \n", ":2:"),
    ] {
        let project = Project::with(&[(".omp/hooks/pre/a.ts", OMP_GUARD), (file, text)]);
        let tree = project.tree();
        for line in ["migrate --from omp --to codex", "migrate --from codex --to omp"] {
            assert_holds(stderr(&project.run(line).code(2)), &[&format!("{file}{place}")]);
        }
        assert_eq!(project.tree(), tree);
    }
}

#[test]
fn a_scope_or_a_setting_under_which_codex_runs_no_hook_is_a_finding() {
    let project =
        Project::with(&[(".claude/settings.local.json", &settings("PreToolUse", "", "exit 2"))]);
    assert_holds(
        stdout(&project.run("migrate --to codex --scope local").code(1)),
        &["inert", "local scope"],
    );
    let project = Project::with(&[
        (CLAUDE, &settings("PreToolUse", "", "exit 2")),
        (CONFIG, "features.hooks = false"),
    ]);
    assert_holds(
        stdout(&project.run("migrate --from claude --to codex").code(1)),
        &["inert", "config.toml:1"],
    );
}

#[test]
fn a_hook_on_what_codex_does_without_a_tool_is_weaker_even_beside_a_tool_that_it_has() {
    for (matcher, loss) in [
        ("Edit|Read", "codex-reads-through-shell"),
        ("Edit|Grep", "codex-searches-through-shell"),
        ("Edit|Glob", "codex-searches-through-shell"),
        ("Edit|WebFetch", "codex-searches-through-shell"),
        ("Edit|WebSearch", "codex-web-search-unseen"),
    ] {
        let project = Project::with(&[(CLAUDE, &settings("PreToolUse", matcher, "cat >> log"))]);
        let losses = &project.json("migrate --from claude --to codex", 0)["hooks"][0]["losses"];
        assert_eq!(losses[0]["code"], loss, "{matcher}");
    }
}

/// A Claude Code hook that counts its runs, with the copy that Codex's importer makes of it.
fn imported() -> Project {
    let script = "#!/bin/sh\necho ran >> runs\n";
    let project = Project::with(&[
        (
            CLAUDE,
            &settings("PreToolUse", "Bash", r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/count.sh"#),
        ),
        (".claude/hooks/count.sh", script),
        (".codex/hooks/count.sh", script),
    ]);
    project.write(
        HOOKS,
        settings(
            "PreToolUse",
            "Bash",
            &format!("'{}'", project.path(".codex/hooks/count.sh").display()),
        ),
    );
    project
}

#[test]
fn an_imported_copy_is_taken_out_of_codex_and_put_back_by_undo() {
    let project = imported();
    let tree = project.tree();
    assert_holds(
        stderr(&project.run("migrate --from claude --to codex").success()),
        &["hooks.json:1 is a copy"],
    );
    assert!(!project.read(HOOKS).contains("count.sh"));
    project.run("migrate --undo").success();
    assert_eq!(project.tree(), tree);
}

#[test]
fn an_imported_copy_does_not_run_beside_its_original_until_it_is_edited() {
    let project = imported();
    let runs =
        || project.fire("PreToolUse", json!({"command": "ls"}))["hooks"].as_array().unwrap().len();
    assert_eq!(runs(), 1);
    for target in ["claude", "omp"] {
        let rows = project.json(&format!("migrate --to {target}"), 0)["hooks"].take();
        assert!(rows.as_array().unwrap().iter().all(|row| row["system"] != "codex"), "{rows}");
    }
    project.write("runs", "");
    crate::hook::Agent::start(&project).send("PreToolUse", "ls", |_| {});
    assert_eq!(project.read("runs"), "ran\n");
    project.write(".codex/hooks/count.sh", "#!/bin/sh\nexit 0\n");
    assert_eq!(runs(), 2);
}

#[test]
fn codex_s_hooks_are_listed_fired_exported_and_brought_home() {
    let toml = "[[hooks.PreToolUse]]\nmatcher = 'Edit'\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = 'echo no >&2; exit 2'\ntimeout = 5\n";
    let project = Project::with(&[(CONFIG, toml)]);
    let listed = &project.json("list", 0)["hooks"][0];
    assert_eq!(
        json!([listed["system"], listed["source"], listed["line"]]),
        json!(["codex", CONFIG, 3])
    );
    assert_eq!(project.json("fire PreToolUse --tool apply_patch", 0)["decision"], "deny");
    assert_eq!(project.json("fire PreToolUse --tool Bash", 0)["decision"], "none");

    let model = stdout(&project.run("export").success());
    assert_holds(&model, &[r#""format": 3"#]);
    let other = Project::with(&[("model.json", &model)]);
    other.run("migrate --from model.json --to codex").success();
    let handler = json!({"type": "command", "command": "echo no >&2; exit 2", "timeout": 5});
    let written: Value = serde_json::from_str(&other.read(HOOKS)).unwrap();
    assert_eq!(
        written,
        json!({"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [handler]}]}})
    );
}

#[test]
fn check_finds_what_a_hook_written_for_claude_code_gets_wrong_in_codex() {
    let ask = r#"echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}'"#;
    for (matcher, command, expected) in [
        ("Bash", "grep -q rm && { echo no >&2; exit 2; }; true", json!([])),
        ("Edit|Write", "jq -r .tool_input.file_path | grep -q env", json!(["codex-unknown-field"])),
        ("Read", "true", json!(["codex-unknown-name"])),
        ("^(?!Bash)", "true", json!(["codex-skipped-hook"])),
        ("Bash", r#""$CLAUDE_PROJECT_DIR"/guard"#, json!(["codex-unset-variable"])),
        ("Bash", "./guard.sh", json!(["codex-cannot-start"])),
        ("Bash", "echo Blocked >&2; exit 1", json!(["codex-exit-1"])),
        ("Bash", "echo Blocked; exit 2", json!(["codex-reason-on-stdout"])),
        ("Bash", ask, json!(["codex-void-answer"])),
    ] {
        let project = Project::with(&[
            (HOOKS, &settings("PreToolUse", matcher, command)),
            ("bin/jq", "#!/bin/sh"),
        ]);
        let mut check = project.command(&["check", "--format", "json"]);
        let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
        let report: Value =
            serde_json::from_slice(&check.env("PATH", path).output().unwrap().stdout).unwrap();
        let codes = report["diagnostics"].as_array().unwrap().iter().map(|one| one["code"].clone());
        assert_eq!(codes.collect::<Value>(), expected, "{command}");
    }
}

/// A `PATH` on which the real Codex starts without a network.
fn isolated(project: &Project) -> String {
    project.write(
        "~/bin/codex",
        "#!/bin/sh\nPATH=${PATH#*:} exec unshare --net --map-root-user codex \"$@\"\n",
    );
    format!("{}:{}", project.path("~/bin").display(), std::env::var("PATH").unwrap())
}

/// Approves every hook that Codex lists, as its own interface does.
fn approve(project: &Project) {
    let mut codex = project
        .program("codex")
        .env("PATH", isolated(project))
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = codex.stdin.take().unwrap();
    let mut lines = BufReader::new(codex.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"id": method, "method": method, "params": params})).unwrap();
        let mut messages =
            lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == method).unwrap()["result"].take()
    };
    ask("initialize", json!({"clientInfo": {"name": "test", "version": "0"}}));
    let listed = ask("hooks/list", json!({"cwds": [project.root]}));
    let hooks = listed["data"][0]["hooks"].as_array().unwrap().iter();
    let state: Value = hooks
        .map(|hook| (hook["key"].as_str().unwrap(), json!({"trusted_hash": hook["currentHash"]})))
        .collect();
    ask(
        "config/batchWrite",
        json!({"edits": [{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}]}),
    );
    drop(input);
    codex.wait().unwrap();
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn status_fails_until_codex_reports_each_entry_as_trusted() {
    let project = guarded("Bash", "true");
    let quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures = { apps = false, plugins = false }\n\
        model_provider = 'none'\nmodel_providers.none = { name = 'none', base_url = 'http://127.0.0.1:9' }\n";
    project.write(
        "~/.codex/config.toml",
        format!("{quiet}projects.{}.trust_level = 'trusted'\n", json!(project.root)),
    );
    let status = || project.command(&["status"]).env("PATH", isolated(&project)).assert();
    assert_holds(stdout(&status().code(1)), &["has not approved 5 of the 5", "/hooks"]);
    assert!(!project.read("~/.codex/config.toml").contains("trusted_hash"));
    approve(&project);
    status().success();
    project.run("migrate --from claude --to codex --all-events").success();
    assert_holds(stdout(&status().code(1)), &["has not approved 8 of the 13"]);
    // No approval would help here.
    project.write(".codex/config.toml", "features.hooks = false\n");
    assert_holds(stdout(&status().code(1)), &["does not load this file", "`features.hooks`"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_example_guard_holds_in_real_codex_and_a_test_s_command_never_runs() {
    let project = Project::example("env-guard");
    project.run("migrate --from claude --to codex").success();
    let tests = "format = 1\n[[test]]\nname = 'a'\nwrite = '.env'\nexpect = 'denied'\nsees = 'holds secrets'\n\
        [[test]]\nname = 'b'\nwrite = 'notes.txt'\nexpect = 'allowed'\n[[test]]\nname = 'c'\nrun = 'touch RAN'\nexpect = 'allowed'\n";
    project.write(
        "hookspan-tests.toml",
        tests.replace("RAN", &format!("\"{}\"", project.path("ran").display())),
    );
    assert_holds(stdout(&project.run("test --on codex").success()), &["3 passed"]);
    assert!(!project.has("ran"));
}

#[test]
fn a_guard_on_the_web_switches_the_search_off_until_it_is_undone() {
    const CONFIG: &str = ".codex/config.toml";
    let own = "# Mine.\r\nweb_search  =  'live' # fresh\r\n\r\n[features]\r\napps = false";
    for matcher in ["WebFetch", "WebSearch"] {
        for config in [None, Some(""), Some("# Mine.\n[features]\n"), Some(own)] {
            let project = Project::with(&[(
                ".claude/settings.json",
                &settings("PreToolUse", matcher, "exit 2"),
            )]);
            config.inspect(|text| project.write(CONFIG, text));
            project.run("migrate --to codex --allow-weaker").success();
            assert_holds(project.read(CONFIG), &[r#"= "disabled""#]);
            project.run("migrate --undo").success();
            assert_eq!(project.has(CONFIG).then(|| project.read(CONFIG)).as_deref(), config);
        }
    }
    assert!(!guarded("Bash", "exit 2").has(CONFIG));
    assert!(!guarded("WebSearch", "cat >> log").has(CONFIG));
}
