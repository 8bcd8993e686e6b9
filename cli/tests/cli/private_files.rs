//! Text from files that git ignores never reaches a committed file, and no report shows a password.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::{
    migrate_safety::assert_refused,
    project::{Project, assert_holds, settings, stderr, stdout},
    scenarios::{FILE, tests},
};

const SETTINGS: &str = ".claude/settings.json";
const SCRIPT: &str = ".claude/hooks/guard.sh";
const DATA: &str = ".claude/hooks/words.txt";
const DETACH: &str = "migrate --from claude --to omp --detach --allow-weaker";
/// Every secret of these tests holds it.
const SECRET: &str = "s3cret";

/// The files that hold `text` and that `git add -A` would take as they are.
fn trackable_with(project: &Project, text: &str) -> Vec<String> {
    let line = ["grep", "--untracked", "-l", "-F", text];
    let found = project.program("git").args(line).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stderr), "");
    String::from_utf8_lossy(&found.stdout).lines().map(String::from).collect()
}

#[track_caller]
fn assert_nothing_leaks(project: &Project) {
    project.git("add -A");
    let found = project.program("git").args(["grep", "--cached", "-l", SECRET]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

fn http() -> Value {
    let url = "http://me:s3cret1@127.0.0.1:1/x?token=s3cret2";
    json!({"type": "http", "url": url, "headers": {"X-Id": "s3cret3"}})
}

fn secret_settings() -> String {
    let command = json!({"type": "command", "command": format!("sh {SCRIPT}")});
    let hooks = json!({"PreToolUse": [{"hooks": [http(), command]}]});
    json!({"env": {"ID": "s3cret4"}, "hooks": hooks}).to_string()
}

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.git("init -q");
    project
}

fn with_secrets() -> Project {
    let script = "grep -qf \"$(dirname \"$0\")/words.txt\" && exit 2 # s3cret5\n";
    repository(&[(SETTINGS, &secret_settings()), (SCRIPT, script), (DATA, "s3cret6\n")])
}

#[test]
fn the_copy_of_an_ignored_folder_is_ignored_by_whichever_way_git_ignores_that() {
    for (file, rule) in [
        (".gitignore", ".claude/"),
        (".claude/.gitignore", "*"),
        (".git/info/exclude", "/.claude"),
        ("~/.config/git/ignore", ".claude/"),
        ("~/named", ".claude/*"),
    ] {
        let project = with_secrets();
        project.write(file, rule);
        if file == "~/named" {
            project.git("config --global core.excludesFile ~/named");
        }
        let before = project.tree();
        assert!(!stdout(&project.run(&format!("{DETACH} --dry-run")).success()).contains(SECRET));
        assert_holds(stderr(&project.run(DETACH).success()), &["git ignores", "git add -f"]);
        assert!(!stdout(&project.run("migrate --undo --dry-run").success()).contains(SECRET));
        project.run("migrate --undo").success();
        assert_eq!(project.tree(), before, "{file}");

        project.run(DETACH).success();
        project.write(".hookspan/hooks/written-later.log", SECRET);
        assert_nothing_leaks(&project);
        let fired = project.fire("tool_call --from omp", json!({"command": "s3cret6"}));
        assert_eq!(fired["decision"], "deny", "{file}");
        fs::remove_dir_all(project.path(".claude")).unwrap();
        project.write(FILE, tests(&["run = 'echo s3cret6'; expect = 'denied'; fails = 'http'"]));
        project.run("test").success();
    }
}

#[test]
fn a_package_in_a_linked_worktree_follows_the_rules_of_its_repository() {
    let mut project = repository(&[("a", "")]);
    project.write(".git/info/exclude", "web/.claude/");
    for line in [
        "add a",
        "-c user.name=a -c user.email=a@example.com commit -qm a",
        "worktree add -q ../other",
    ] {
        project.git(line);
    }
    project.root = project.root.with_file_name("other").join("web");
    project.write(SETTINGS, secret_settings());
    project.write(SCRIPT, SECRET);
    project.run(DETACH).success();
    assert_nothing_leaks(&project);
}

#[test]
fn an_edit_that_git_is_told_to_overlook_stays_out() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let project = repository(&[(SETTINGS, "{}"), (SCRIPT, "true"), (DATA, "public")]);
        project.git("add -A");
        project.git(&format!("update-index {flag} {SETTINGS} {SCRIPT} {DATA}"));
        project.write(SETTINGS, secret_settings());
        project.write(SCRIPT, SECRET);
        project.run(DETACH).success();
        assert_nothing_leaks(&project);
        assert_holds(trackable_with(&project, "public").join(" "), &[".hookspan/hooks/words.txt"]);
    }
}

#[test]
fn what_a_link_leads_to_stays_as_private_as_it_is() {
    let project = repository(&[
        (".gitignore", "private/"),
        ("private/words.txt", SECRET),
        ("~/dotfiles/settings.json", &secret_settings()),
        (SCRIPT, "true"),
    ]);
    project.link(SETTINGS, project.path("~/dotfiles/settings.json"));
    project.link(DATA, "../../private/words.txt");
    project.run(DETACH).success();
    assert_nothing_leaks(&project);
}

#[test]
fn a_tracked_file_that_matches_a_pattern_is_copied_and_can_be_committed() {
    let project = repository(&[
        (SETTINGS, &settings("PreToolUse", "", &format!("sh {SCRIPT}"))),
        (SCRIPT, "true"),
        (DATA, "public"),
        (".claude/hooks/audit.txt", SECRET),
        (".gitignore", ".claude/hooks/*.txt"),
    ]);
    project.git(&format!("add -f {DATA}"));
    project.run(DETACH).success();
    assert_holds(trackable_with(&project, "public").join(" "), &[".hookspan/hooks/words.txt"]);
    // The hook goes on writing beside itself.
    project.write(".hookspan/hooks/audit.txt", SECRET);
    assert_nothing_leaks(&project);
}

#[test]
fn a_log_that_git_ignored_at_home_is_ignored_when_the_copy_writes_it() {
    let script = r#"cd "$(dirname "$0")/.."; mkdir -p logs; cat >> logs/calls"#;
    let project = repository(&[
        (SETTINGS, &settings("PreToolUse", "", &format!("sh {SCRIPT}"))),
        (SCRIPT, script),
        (".claude/logs/old", ""),
        (".gitignore", ".claude/logs/"),
    ]);
    project.run(DETACH).success();
    project.fire("tool_call --from omp", json!({"command": SECRET}));
    assert_holds(project.read(".hookspan/logs/calls"), &[SECRET]);
    assert_nothing_leaks(&project);
}

#[test]
fn private_text_is_not_written_into_a_tracked_copy() {
    let project = repository(&[
        (SETTINGS, &settings("PreToolUse", "", &format!("sh {SCRIPT}"))),
        (SCRIPT, "true\n"),
    ]);
    project.run(DETACH).success();
    project.git("add -A");
    project.git(&format!("update-index --skip-worktree {SCRIPT}"));
    project.write(SCRIPT, "true\ns3cret\n");
    assert_refused(&project, DETACH, &[".hookspan/hooks/guard.sh", "git rm --cached"]);
}

#[test]
fn stored_passwords_stay_out_and_a_teammate_supplies_them_from_the_model() {
    let model = stdout(&with_secrets().run("export").success());
    let project = repository(&[("~/model.json", &model), (SCRIPT, "true")]);
    let migrate = "migrate --from ~/model.json --to omp --allow-weaker";
    assert!(!stdout(&project.run(&format!("{migrate} --dry-run")).success()).contains(SECRET));
    project.run(migrate).success();
    assert_nothing_leaks(&project);
    assert_holds(stdout(&project.run("export --from omp")), &["me:s3cret1@", "s3cret2", "s3cret3"]);

    project.git("clean -qfdX");
    assert_holds(stdout(&project.run("status").code(1)), &["kept out of git", "--from FILE"]);
    project.run(migrate).success();
    project.run("status").success();
    fs::remove_file(project.path("~/model.json")).unwrap();
    assert_holds(stderr(&project.run("migrate --undo").success()), &[".hookspan/kept/"]);
    assert_nothing_leaks(&project);
}

#[test]
fn the_hooks_of_an_ignored_model_stay_out_wherever_they_go() {
    let module = format!("// {SECRET}\n{}", crate::project::OMP_GUARD);
    let source = Project::with(&[
        (SETTINGS, &settings("Stop", "", "echo s3cret")),
        (".omp/hooks/pre/a.ts", &module),
    ]);
    let model = stdout(&source.run("export").success());
    let project = repository(&[("model.json", &model), (".gitignore", "model.json")]);
    for line in [
        "--from model.json --to aru",
        "--from aru --to opencode",
        "--from aru --to claude,omp",
        "--undo",
    ] {
        project.run(&format!("migrate {line}")).success();
        assert_nothing_leaks(&project);
    }
    project.write(SETTINGS, "{}");
    assert_refused(&project, "migrate --from model.json --to claude", &[SETTINGS, "git add -f"]);
}

#[test]
fn a_copy_that_is_taken_out_of_an_ignored_file_is_not_put_into_the_manifest() {
    let guard = settings("PreToolUse", "Bash", "echo s3cret");
    let project = repository(&[
        (SETTINGS, &guard),
        (".codex/hooks.json", &guard),
        (".gitignore", ".claude\n.codex"),
    ]);
    project.run("migrate --from claude --to codex").success();
    assert_nothing_leaks(&project);
    project.run("migrate --undo").success();
    assert_eq!(project.read(".codex/hooks.json"), guard);
}

#[test]
fn a_local_bridge_stays_out_beside_the_users_own_ignore_files() {
    let project = repository(&[
        (".claude/settings.local.json", &secret_settings()),
        (SCRIPT, "true"),
        (".gitignore", "settings.local.json"),
        (".hookspan/.gitignore", "mine"),
        (".omp/hooks/pre/.gitignore", "mine\n"),
    ]);
    let before = project.tree();
    project.run(&format!("{DETACH} --scope local")).success();
    assert_eq!(trackable_with(&project, SECRET), [""; 0]);
    assert_eq!(trackable_with(&project, "hookspan shim"), [""; 0]);
    project.run("migrate --undo --scope local").success();
    assert_eq!(project.tree(), before);
}

#[test]
fn asking_git_runs_no_program_of_the_project() {
    let project = with_secrets();
    project.write(".gitignore", ".claude/hooks");
    project.write(".gitattributes", "*.json filter=trap diff=trap");
    project.git("add -A");
    project.git(&format!("update-index --assume-unchanged {SETTINGS}"));
    project.write("bin/git", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    for key in [
        "core.fsmonitor",
        "core.pager",
        "filter.trap.clean",
        "filter.trap.smudge",
        "diff.trap.textconv",
    ] {
        project.git(&format!("config {key} bin/git"));
    }
    let path = format!("bin:{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project.command(&DETACH.split(' ').collect::<Vec<_>>()).env("PATH", path).assert().success();
    assert!(!project.has("~/ran"));
    project.git("status");
    assert!(project.has("~/ran"), "git would have run it");
}

#[test]
fn nothing_is_copied_if_git_cannot_say_what_is_private() {
    let project = with_secrets();
    project.write(".git/index", "broken");
    assert_refused(&project, DETACH, &["git cannot say", "git status"]);
}

#[test]
fn no_report_shows_a_password() {
    let curl = "curl -u me:s3cret7 https://me:s3cret8@127.0.0.1:1 -H 'X-Key: s3cret9'";
    let command =
        format!("echo $ID >&2; exit 2; API_TOKEN=s3cret0 {curl} $CLAUDE_PROJECT_DIR/gone.sh");
    let handlers = json!([http(), {"type": "command", "command": command}]);
    let hooks = json!({"PreToolUse": [{"hooks": handlers}], "Stopp": [{"hooks": handlers}]});
    let text = json!({"env": {"ID": "s3cret4"}, "hooks": hooks}).to_string();
    let project = Project::with(&[(SETTINGS, &text)]);
    project.write(FILE, tests(&["run = 'echo a'; expect = 'denied'; sees = 'other words'"]));
    let assert_silent = |line: &str, formats: &[&str]| {
        for format in formats {
            let ran = project.run(&format!("{line} --format {format}"));
            let printed = stdout(&ran) + &stderr(&ran);
            assert!(!printed.is_empty() && !printed.contains("s3cr"), "{line}: {printed}");
        }
    };
    for line in [
        "migrate --to omp,copilot --detach --dry-run -v",
        "migrate --to omp,copilot -v",
        "migrate --undo --dry-run",
        "list",
        "status",
        "fire PreToolUse",
        "test",
    ] {
        assert_silent(line, &["text", "json"]);
    }
    let formats = ["text", "json", "sarif", "github"];
    assert_silent("check", &formats);
    project.write(SETTINGS, text.replace("}]}]}}", "},]}]}}"));
    assert_silent("check", &formats);
    assert_silent("list", &["text"]);
}

#[test]
fn fire_shows_a_made_up_key_that_no_hook_has_redacted() {
    let project = Project::with(&[(SETTINGS, &settings("PostToolUse", "", "cat"))]);
    assert_holds(
        stdout(&project.run("fire PostToolUse --result API_KEY=1234 --format json")),
        &["API_KEY=1234"],
    );
}

#[test]
fn the_log_has_no_password_that_a_hook_has_printed() {
    let command = "echo cannot reach https://me:s3cret@example.com >&2; exit 2";
    let project = Project::with(&[(SETTINGS, &settings("PreToolUse", "", command))]);
    project.run("migrate --to omp").success();
    crate::limits::answer(&project, "bash");
    assert_holds(project.read("~/.local/state/hookspan/log.jsonl"), &["https://***@example.com"]);
}
