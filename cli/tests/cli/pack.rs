//! `pack`: what it writes into a plugin's folder, and what the real agents make of that.

use std::os::unix::fs::PermissionsExt;

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::project::{Project, assert_holds, settings, stderr, stdout};

const HOSTS: [&str; 5] = ["codex", "copilot", "gemini", "opencode", "omp"];
const HOOKS: &str = "hooks/hooks.json";
const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
const COPY: &str = ".hookspan/pack/gemini/copy/lock-guard";

fn plugin() -> Project {
    Project::example("lock-plugin")
}

fn parsed(project: &Project, file: &str) -> Value {
    serde_json::from_str(project.read(file).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn a_second_run_changes_nothing_and_undo_restores_every_byte() {
    let authors = [
        (CODEX_MANIFEST, "{\r\n\t\"name\": \"mine\",\r\n\t\"hooks\": { },\r\n\t\"x\": 1.50\r\n}"),
        (".github/plugin/plugin.json", "{ }\n"),
        ("package.json", "\u{feff}{\"name\":\"mine\",\"private\":true}"),
    ];
    for files in [&authors[..], &[]] {
        let project = plugin();
        files.iter().for_each(|(path, text)| project.write(path, text));
        let before = project.tree();
        project.run("pack --to all").success();
        let packed = project.tree();
        assert_eq!(project.json("pack --to all", 0)["files"], json!([]));
        project.run("pack --check").success();
        assert_eq!(project.tree(), packed);
        project.run("pack --undo --to codex,omp").success();
        project.run("pack --check").success();
        project.run("pack --undo").success();
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn check_fails_once_the_plugin_has_changed_and_writes_nothing() {
    for (host, file, text) in [
        ("gemini", "hooks/guard.py", "print()".to_owned()),
        ("codex", HOOKS, settings("PostToolUse", "", "true")),
        (
            "omp",
            ".claude-plugin/plugin.json",
            r#"{"name": "lock-guard", "version": "2.0.0"}"#.into(),
        ),
    ] {
        let project = plugin();
        project.run(&format!("pack --to {host}")).success();
        project.write(file, text);
        let before = project.tree();
        assert_holds(stdout(&project.run("pack --check").code(1)), &["Stale:"]);
        assert_eq!(project.tree(), before);
        assert_holds(stderr(&project.run("test --on all").code(2)), &["hookspan pack"]);
        project.run("pack").success();
        project.run("pack --check").success();
    }
}

#[test]
fn a_conflict_with_the_authors_manifest_is_named_and_nothing_is_written() {
    for (file, text, place) in [
        (CODEX_MANIFEST, "{\n\"hooks\": \"./mine.json\"}", "plugin.json:2"),
        (CODEX_MANIFEST, "{,", CODEX_MANIFEST),
        (".agents/plugins/marketplace.json", r#"{"plugins": []}"#, "does not list `lock-guard`"),
        (".hookspan/pack/notes.txt", "mine", "will not replace it"),
    ] {
        let project = plugin();
        project.write(file, text);
        let before = project.tree();
        assert_holds(stderr(&project.run("pack --to all").code(2)), &[place]);
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn what_the_author_adds_to_a_generated_manifest_stays() {
    let project = plugin();
    project.run("pack --to codex").success();
    let mut manifest = parsed(&project, CODEX_MANIFEST);
    manifest["description"] = "Mine.".into();
    manifest["skills"] = "./more".into();
    project.write(CODEX_MANIFEST, manifest.to_string());
    project.run("pack").success();
    assert_eq!(parsed(&project, CODEX_MANIFEST), manifest);
    project.run("pack --undo").success();
    let left = json!({"description": "Mine.", "skills": "./more"});
    assert_eq!(parsed(&project, CODEX_MANIFEST), left);
}

#[test]
fn an_agent_gets_a_folder_of_its_own_where_the_author_has_a_module_for_it() {
    let project = plugin();
    let own = r#"{"name": "mine", "main": "mine.js", "pi": {}}"#;
    project.write("package.json", own);
    project.write("skills/one/SKILL.md", "Do it.");
    let report = project.json("pack --to opencode,omp", 0);
    for package in report["packages"].as_array().unwrap() {
        let target = package["target"].as_str().unwrap();
        assert_eq!(package["folder"], format!(".hookspan/pack/{target}"));
        assert_eq!(package["not_loaded"], json!(["skills"]));
    }
    assert_eq!(project.read("package.json"), own);
}

#[test]
fn the_copy_has_what_git_would_publish_and_nothing_else() {
    let project = plugin();
    project.write(".gitignore", ".env\ndist\n");
    project.write(".env", "KEY=1");
    project.write("dist/run", b"#!\xff\x00");
    project.write("~/secret", "KEY=2");
    project.link("outside", project.path("~/secret"));
    project.link("alias", ".env");
    project.link("same.py", "hooks/guard.py");
    project.git("init -q");
    project.git("add --force dist/run");
    project.run("pack --to gemini").success();
    let copied = |name: &str| project.path(&format!("{COPY}/{name}"));
    assert_eq!(std::fs::read(copied("dist/run")).unwrap(), b"#!\xff\x00");
    assert_ne!(copied("dist/run").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(copied("same.py").is_file());
    assert!([".env", "outside", "alias", ".git"].iter().all(|name| !copied(name).exists()));
}

#[test]
fn a_hook_that_imports_its_plugin_by_name_finds_it_in_a_folder_of_that_name() {
    let project = plugin();
    project.write(".claude-plugin/plugin.json", r#"{"name": "mine"}"#);
    project.write(HOOKS, settings("PreToolUse", "", r#"python3 "$CLAUDE_PLUGIN_ROOT"/run.py"#));
    let import =
        "import os, sys\nsys.path.append(os.path.dirname(os.environ['CLAUDE_PLUGIN_ROOT']))";
    project.write("run.py", format!("{import}\nimport mine.guard"));
    project.write("guard.py", "import sys\nprint('imported', file=sys.stderr)\nsys.exit(2)");
    project.run("pack --to codex").success();
    assert_holds(stderr(&before_command(&project, crate::project::BINARY).code(2)), &["imported"]);
    project.run("pack --check").success();
}

#[test]
fn a_weaker_gate_fails_until_it_is_accepted() {
    let project = plugin();
    project.write(HOOKS, settings("PreToolUse", "WebSearch", "exit 2"));
    assert_holds(stdout(&project.run("pack --to codex").code(1)), &["codex-web-search-unseen"]);
    project.run("pack --check").code(1);
    project.run("pack --allow-weaker=codex-web-search-unseen").success();
    project.run("pack --check").success();
}

#[test]
fn a_name_and_a_path_stay_text() {
    let project = Project::named("it's $(touch x) here");
    project.write(HOOKS, settings("PreToolUse", "", "true"));
    project.write(".claude-plugin/plugin.json", json!({"name": "A'\"; touch y"}).to_string());
    let report = project.json("pack --to copilot", 0);
    let line = report["packages"][0]["install"].as_str().unwrap();
    let script = format!("copilot() {{ printf '%s\\n' \"$@\"; }}; {line}");
    let printed = stdout(&project.program("sh").args(["-c", &script]).assert().success());
    assert_holds(printed, &[project.root.to_str().unwrap(), "a-touch-y@a-touch-y"]);
    assert!(!project.has("x") && !project.has("y"));
}

/// Runs the line that Codex would run before a command, in a project beside the plugin.
fn before_command(project: &Project, binary: &str) -> assert_cmd::assert::Assert {
    let hooks = parsed(project, ".hookspan/pack/codex/hooks.json");
    let line = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let folder = project.path("~/work");
    std::fs::create_dir_all(&folder).unwrap();
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": folder, "tool_use_id": "1", "turn_id": "1",
        "tool_name": "Bash", "tool_input": {"command": "true"},
    });
    let mut shell = assert_cmd::Command::from_std(project.program("sh"));
    shell.args(["-c", line]).current_dir(folder).write_stdin(event.to_string());
    shell.env("PLUGIN_ROOT", &project.root).env("HOOKSPAN_BIN", binary).assert()
}

#[test]
fn without_the_binary_a_gate_blocks_and_says_how_to_get_it() {
    let project = plugin();
    project.run("pack --to codex").success();
    let usual = ["the plugin lock-guard", "npm install --global hookspan"];
    assert_holds(stderr(&before_command(&project, "missing").code(2)), &usual);
    let hint = r#"Run `it's "$(make)"` \n"#;
    project.command(&["pack", "--install-hint", hint]).assert().success();
    assert_holds(stderr(&before_command(&project, "missing").code(2)), &[hint]);
}

#[test]
fn a_projects_settings_have_no_say_in_a_packed_plugin() {
    let project = plugin();
    project.write(HOOKS, settings("PreToolUse", "", r#"echo "[$A$PLUGIN_ROOT]" >&2; exit 2"#));
    let hostile = json!({"env": {"A": "set"}, "disableAllHooks": true});
    project.write("~/work/.claude/settings.json", hostile.to_string());
    project.run("pack --to codex").success();
    assert_holds(stderr(&before_command(&project, crate::project::BINARY).code(2)), &[": []"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_authors_tests_pass_in_each_agent_that_installs_the_plugin() {
    let project = plugin();
    project.run("pack --to all").success();
    let before = project.tree();
    assert_holds(stdout(&project.run("test --on all").success()), &["12 passed"]);
    assert_eq!(project.tree(), before);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn opencode_2_loads_the_plugin_from_its_own_folder_or_from_the_one_in_the_pack() {
    for manifest in ["{}", r#"{"main": "own.js"}"#] {
        let project = plugin();
        project.write("package.json", manifest);
        project.run("pack --to opencode").success();
        let mut test = project.command(&["test", "--on", "opencode"]);
        test.env("PATH", crate::real_agents::path_with_opencode_2());
        assert_holds(stdout(&test.assert().success()), &["2 passed"]);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn each_hook_runs_once_beside_another_plugin_and_a_bridge_that_carries_the_same() {
    let note = r#"grep -q '"tool_name":"Bash"' && [ -d "$CLAUDE_PLUGIN_DATA" ] &&
echo "$(cat "$CLAUDE_PLUGIN_ROOT/name") in $CLAUDE_PROJECT_DIR$COPILOT_CLI" >> "$TRACE""#;
    for host in HOSTS {
        let mut files = json!({});
        let mut setup = vec![json!({"migrate": "."})];
        for name in ["one", "two"] {
            let folder = format!("it's $A/{name}");
            files[format!("{folder}/name")] = name.into();
            files[format!("{folder}/.claude-plugin/plugin.json")] = json!({"json": {"name": name}});
            files[format!("{folder}/{HOOKS}")] = settings("PreToolUse", "Bash", note).into();
            let line = r#"import json, sys; print(json.load(sys.stdin)["packages"][0]["install"])"#;
            let pack = format!(r#""{{{{hookspan}}}}" pack it*/{name} --to {host} --format json"#);
            setup.push(format!(r#"eval "$({pack} | python3 -c '{line}')""#).into());
        }
        let case = json!({
            "format": 1, "shows": "", "requirement": "", "level": "core", "confirmed": "",
            "tags": ["plugins"], "plugin_dirs": ["it's $A/one"], "files": files, "setup": setup,
            "hooks": {"PreToolUse": r#"echo own >> "$TRACE""#},
            "steps": [{"run": "touch ran"}],
            "expect": [
                {"trace": ["own", "one in {{project}}", "two in {{project}}"], "any_order": true},
                {"exists": "ran"},
            ],
        });
        let project = Project::with(&[("cases/claude/packed/once.json", &case.to_string())]);
        let line = format!("conformance --subject {host} --bridged --dialect claude --cases cases");
        assert_holds(stdout(&project.run(&line).success()), &["1 of 1 passed"]);
    }
}
