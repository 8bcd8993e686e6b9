//! `migrate` and `--undo` never lose text that exists nowhere else. It stays, or goes into a file that the report names.

use std::fs;

use serde_json::{Value, json};

use crate::project::{OMP_GUARD, Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";
const ORIGINAL: &str = ".claude/hooks/guard.sh";
const COPY: &str = ".hookspan/hooks/guard.sh";
const GUARD: &str = "#!/bin/sh\ngrep -q forbidden || exit 0\necho the-guard >&2\nexit 2\n";
const DETACH: &str = "migrate --from claude --to omp --detach --allow-weaker";
const CODEX: &str = ".codex/hooks.json";
const CONFIG: &str = ".codex/config.toml";
const TOOL: &str = "export default (pi) => pi.registerTool({name: 'hi', description: 'd', parameters: {}, execute() {}});";

fn guarded() -> Project {
    let command = format!(r#""$CLAUDE_PROJECT_DIR"/{ORIGINAL}"#);
    Project::with(&[(SETTINGS, &settings("PreToolUse", "Bash", &command)), (ORIGINAL, GUARD)])
}

fn edit_json(project: &Project, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&project.read(file)).unwrap();
    change(&mut value);
    project.write(file, format!("{value:#}\n"));
}

fn decision(project: &Project, event: &str) -> Value {
    project.fire(event, json!({"command": "forbidden"}))["decision"].take()
}

/// Runs `line`, and gives the path of the one file that it keeps.
#[track_caller]
fn kept_by(project: &Project, line: &str) -> String {
    let report = project.json(line, 0);
    assert_eq!(report["kept"].as_array().map(Vec::len), Some(1), "{report}");
    let path = report["kept"][0]["path"].as_str().unwrap();
    assert_holds(report["warnings"].to_string(), &[path]);
    path.into()
}

/// A project that has nothing but the model of `files`, as `model.json`.
fn with_model_of(files: &[(&str, &str)]) -> Project {
    Project::with(&[("model.json", &stdout(&Project::with(files).run("export").success()))])
}

#[test]
fn a_copy_to_which_its_original_now_leads_outlives_an_undo_and_a_second_detach() {
    let replacements: [&dyn Fn(&Project); 3] = [
        &|project| project.link(ORIGINAL, project.path(COPY)),
        &|project| fs::hard_link(project.path(COPY), project.path(ORIGINAL)).unwrap(),
        &|project| project.write(ORIGINAL, format!("#!/bin/sh\nexec {COPY}\n")),
    ];
    for replace in replacements {
        for lines in [&["migrate --undo"][..], &[DETACH, "migrate --undo"]] {
            let project = guarded();
            project.run(DETACH).success();
            fs::remove_file(project.path(ORIGINAL)).unwrap();
            replace(&project);
            for line in lines {
                project.run(line).success();
                assert_eq!(project.read(COPY), GUARD, "{line}");
            }
            assert_eq!(decision(&project, "PreToolUse --from claude"), "deny");
        }
    }
}

#[test]
fn a_copy_whose_original_has_other_text_now_is_kept() {
    for line in ["migrate --undo", DETACH] {
        let project = guarded();
        project.run(DETACH).success();
        project.write(ORIGINAL, "#!/bin/sh\n");
        assert_eq!(project.read(&kept_by(&project, line)), GUARD);
    }
}

#[test]
fn variables_that_only_the_copy_still_has_are_kept() {
    let project = guarded();
    let plain = project.read(SETTINGS);
    edit_json(&project, SETTINGS, |all| all["env"] = json!({"RULE": "only-here"}));
    project.run(DETACH).success();
    project.write(SETTINGS, plain);
    assert_holds(project.read(&kept_by(&project, "migrate --undo")), &["only-here"]);
}

#[test]
fn a_copy_that_came_home_into_other_settings_outlives_the_undo_of_that() {
    let project = Project::with(&[(SETTINGS, &settings("PreToolUse", "Bash", "exit 2"))]);
    project.run(DETACH).success();
    project.write(SETTINGS, r#"{"model": "opus"}"#);
    project.run("migrate --from omp --to claude").success();
    project.run("migrate --undo").success();
    assert_holds(project.read(".hookspan/claude.hooks.json"), &["exit 2"]);
}

#[test]
fn stored_hooks_that_exist_nowhere_else_are_kept_in_a_model_that_migrate_takes() {
    let command = settings("PreToolUse", "Bash", "! grep -q forbidden || exit 2");
    let sources = [(SETTINGS, &*command), (".omp/hooks/pre/guard.ts", OMP_GUARD)];
    // The last two are at home, where they are written in their own form.
    for (source, host) in [(0, "aru"), (1, "aru"), (0, "claude"), (1, "omp")] {
        let project = with_model_of(&sources[source..=source]);
        let before = project.tree();
        let migrate = format!("migrate --from model.json --to {host}");
        project.run(&migrate).success();
        project.run("migrate --undo").success();
        assert_eq!(project.tree(), before);

        project.run(&migrate).success();
        fs::remove_file(project.path("model.json")).unwrap();
        let kept = kept_by(&project, "migrate --undo");
        project.run(&format!("migrate --from {kept} --to {host}")).success();
        assert_eq!(decision(&project, "PreToolUse"), "deny", "{source} in {host}");
    }
}

#[test]
fn a_second_model_does_not_erase_the_hooks_of_the_first() {
    let project = with_model_of(&[(SETTINGS, &settings("Stop", "", "echo first"))]);
    let migrate = "migrate --from model.json --to omp";
    project.run(migrate).success();
    project.write("model.json", project.read("model.json").replace("first", "second"));
    assert_holds(project.read(&kept_by(&project, migrate)), &["echo first"]);
}

#[test]
fn an_edit_to_the_copy_of_a_stored_module_is_kept() {
    for line in ["migrate --undo", "migrate --from model.json --to aru"] {
        let project = with_model_of(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
        project.run("migrate --from model.json --to aru").success();
        project.write(".hookspan/aru/.omp/hooks/pre/guard.ts", OMP_GUARD.replace("says", "edit"));
        assert_holds(project.read(&kept_by(&project, line)), &["omp edit no"]);
    }
}

#[test]
fn the_users_entries_in_copilots_file_stay_there() {
    const FILE: &str = ".github/hooks/hookspan.json";
    let project = guarded();
    project.run("migrate --to copilot").success();
    let mine = json!({"type": "command", "bash": "echo mine"});
    edit_json(&project, FILE, |all| {
        all["hooks"]["preToolUse"].as_array_mut().unwrap().push(mine.clone());
        all["hooks"]["errorOccurred"] = json!([mine]);
    });
    let edited = project.read(FILE);
    project.run("migrate").success();
    assert_eq!(project.read(FILE), edited);
    for _ in 0..2 {
        project.run("migrate --undo").success();
        let left: Value = serde_json::from_str(&project.read(FILE)).unwrap();
        assert_eq!(left["hooks"], json!({"preToolUse": [mine], "errorOccurred": [mine]}));
        project.run("migrate --to copilot").success();
    }
}

#[test]
fn an_edit_to_a_shim_a_launcher_an_entry_or_its_group_is_kept() {
    let append = |project: &Project, file: &str| project.write(file, project.read(file) + "mine\n");
    let in_entry = |project: &Project, file: &str| {
        edit_json(project, file, |all| {
            all["hooks"]["BeforeTool"][0]["hooks"][0]["a"] = "mine".into()
        });
    };
    let in_group = |project: &Project, file: &str| {
        edit_json(project, file, |all| all["hooks"]["BeforeTool"][0]["matcher"] = "mine".into());
    };
    let in_comment = |project: &Project, file: &str| {
        project.write(file, project.read(file).replacen("\"type\"", "// mine\n\"type\"", 1));
    };
    let in_manifest =
        |project: &Project, file: &str| edit_json(project, file, |all| all["mine"] = 1.into());
    type Edit<'a> = &'a dyn Fn(&Project, &str);
    let edits: [(&str, Edit<'_>, bool); 6] = [
        (".omp/hooks/pre/hookspan.ts", &append, true),
        (".hookspan/gemini.sh", &append, true),
        (".gemini/settings.json", &in_entry, true),
        (".gemini/settings.json", &in_group, false),
        (".gemini/settings.json", &in_comment, false),
        (".hookspan/omp.json", &in_manifest, false),
    ];
    for (file, edit, is_repaired) in edits {
        let project = guarded();
        project.run("migrate --to omp,gemini").success();
        edit(&project, file);
        if is_repaired {
            assert_holds(project.read(&kept_by(&project, "migrate")), &["mine"]);
            edit(&project, file);
        } else {
            project.run("migrate").success();
            assert_holds(project.read(file), &["mine"]);
        }
        assert_holds(project.read(&kept_by(&project, "migrate --undo")), &["mine"]);
    }
}

#[test]
fn another_release_s_shim_is_kept_outside_the_project() {
    let project = Project::copy_of("formats/2-158da9a/linked");
    let shim = ".omp/hooks/pre/hookspan.ts";
    let text = project.read(shim) + "const mine = 1;\n";
    project.write(shim, &text);
    let report = project.json("migrate --undo", 0);
    let kept = report["kept"].as_array().unwrap().iter().find(|one| one["from"] == shim).unwrap();
    assert_eq!(project.read(kept["path"].as_str().unwrap()), text);
    assert_holds(report["notes"].to_string(), &["~/.local/state/hookspan/kept"]);
}

#[test]
fn an_imported_copy_is_put_back_after_its_file_was_edited() {
    let guard = settings("PreToolUse", "Bash", "! grep -q forbidden || exit 2");
    let project = Project::with(&[(SETTINGS, &guard), (CODEX, &guard)]);
    assert_holds(
        stderr(&project.run("migrate --from claude --to codex").success()),
        &["taken out"],
    );
    edit_json(&project, CODEX, |all| all["description"] = "edited".into());
    project.run("migrate --undo").success();
    let mut expected: Value = serde_json::from_str(&guard).unwrap();
    expected["description"] = "edited".into();
    assert_eq!(serde_json::from_str::<Value>(&project.read(CODEX)).unwrap(), expected);
}

#[test]
fn an_imported_copy_is_put_back_to_the_byte_after_a_checkout_has_changed_the_line_ends() {
    let guard: Value = serde_json::from_str(&settings("PreToolUse", "Bash", "exit 2")).unwrap();
    let guard = format!("{guard:#}\n");
    let project = Project::with(&[(SETTINGS, &guard), (CODEX, &guard)]);
    project.run("migrate --from claude --to codex").success();
    project.write(CODEX, project.read(CODEX).replace('\n', "\r\n"));
    project.run("migrate --undo").success();
    assert_eq!(project.read(CODEX), guard.replace('\n', "\r\n"));
}

#[test]
fn codex_s_mcp_entry_is_known_however_it_is_laid_out() {
    let layouts: [fn(&str) -> String; 4] = [
        |entry| {
            entry.replace(" = ", "=").replace("[mcp_servers.hookspan]", "[ mcp_servers.hookspan ]")
        },
        |entry| entry.replace("\",\"", "\",\n  \"").trim_start().into(),
        |entry| entry.replace("hookspan]", "\"hookspan\"]"),
        |entry| entry.replace("command =", "startup_timeout_sec = 5\ncommand ="),
    ];
    for mine in [
        "# mine\nmodel = 'x'\n",
        "\u{feff}[mcp_servers.a]\r\ncommand = 'a'\r\n\r\n[b]\r\n# end\r\n",
    ] {
        for layout in layouts {
            let project = Project::with(&[(".omp/hooks/pre/b.ts", TOOL), (CONFIG, mine)]);
            project.run("migrate --from omp --to codex").success();
            let entry = project.read(CONFIG).strip_prefix(mine).unwrap().to_owned();
            let formatted = format!("{mine}{}", layout(&entry));
            project.write(CONFIG, &formatted);
            project.run("migrate").success();
            assert_eq!(project.read(CONFIG), formatted);
            let report = project.json("migrate --undo", 0);
            assert_eq!(project.read(CONFIG), mine);
            let kept = report["kept"][0]["path"].as_str().map(|path| project.read(path));
            assert_eq!(
                kept.is_some_and(|text| text.contains("sec = 5")),
                formatted.contains("sec = 5")
            );
        }
    }
}

#[test]
fn codex_s_mcp_entry_comes_and_goes_beside_servers_in_any_form() {
    for mine in [
        "mcp_servers = { a = { command = 'a' } }\n",
        "mcp_servers.a.command = 'a' # mine\n\n\n",
        "[mcp_servers]\n# none yet",
        "a = 1\r\nb = \"\"\"\r\n# text\r\n\"\"\"\nc = 3\n",
    ] {
        let project = Project::with(&[(".omp/hooks/pre/b.ts", TOOL), (CONFIG, mine)]);
        project.run("migrate --from omp --to codex").success();
        assert_holds(project.read(CONFIG), &["hookspan", "--mcp"]);
        assert_eq!(project.json("migrate", 0)["files"], json!([]));
        project.run("migrate --undo").success();
        assert_eq!(project.read(CONFIG), mine);
    }
}

#[test]
fn fix_respells_an_event_in_every_header_of_a_toml_file() {
    let group = "[[hooks.PreTooluse]] # PreTooluse\nmatcher = 'Bash'\n\n[[hooks.PreTooluse.hooks]]\ntype = 'command'\ncommand = 'true'\n";
    let lf = format!("# mine\n{group}{group}");
    for text in [format!("\u{feff}{}", lf.replace('\n', "\r\n")), lf] {
        let project = Project::with(&[(CONFIG, &text)]);
        project.run("check --fix").success();
        assert_eq!(project.read(CONFIG), text.replace("hooks.PreTooluse", "hooks.PreToolUse"));
    }
}

#[test]
fn a_clone_whose_line_ends_git_has_changed_has_no_changed_original() {
    let project = Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    project.run("migrate --from omp --to aru --detach").success();
    for line in ["init -q", "add -A", "config core.autocrlf true"] {
        project.git(line);
    }
    for folder in [".omp", ".aru", ".hookspan"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }
    project.git("checkout-index -a");
    assert!(project.read(".omp/hooks/pre/guard.ts").contains("\r\n"));
    project.run("status").success();
    assert_eq!(project.json("migrate --undo", 0)["kept"], json!([]));
    assert!(!project.has(".hookspan"));
}
