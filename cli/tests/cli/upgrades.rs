//! `migrate` without a target, and teammates with different versions.

use serde_json::{Value, json};

use crate::project::{Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";
const SHIM: &str = ".omp/hooks/pre/hookspan.ts";

#[test]
fn migrate_alone_brings_every_bridge_of_every_scope_up_to_date() {
    let guard = settings("PreToolUse", "Bash", "true");
    let project = Project::with(&[(SETTINGS, &guard), ("~/.claude/settings.json", &guard)]);
    assert_holds(stderr(&project.run("migrate").code(2)), &["there is no bridge", "--to"]);
    for line in ["migrate --to omp,gemini", "migrate --to aru --scope user"] {
        project.run(line).success();
    }
    let fresh = project.tree();
    for shim in [SHIM, "~/.aru/plugins/hookspan_user.py"] {
        project.write(shim, project.read(shim).lines().next().unwrap());
    }
    project.run("migrate").success();
    // What was left of each shim is kept, as any edit is.
    for folder in [".hookspan", "~/.hookspan"] {
        std::fs::remove_dir_all(project.path(&format!("{folder}/kept"))).unwrap();
        std::fs::remove_file(project.path(&format!("{folder}/.gitignore"))).unwrap();
    }
    assert_eq!(project.tree(), fresh);

    project.write(SETTINGS, settings("Notification", "", "true"));
    assert_holds(
        stdout(&project.run("migrate").success()),
        &["Gemini CLI: 1 hook", ".gemini/settings.json"],
    );
    assert_holds(project.read(".gemini/settings.json"), &["Notification"]);
    assert_holds(stderr(&project.run("migrate --from claude").code(2)), &["there is no target"]);

    std::fs::remove_dir_all(project.path(".claude")).unwrap();
    let before = project.tree();
    assert_holds(stderr(&project.run("migrate").code(2)), &["is gone"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn the_files_of_a_newer_hookspan_are_not_taken_back() {
    let project = Project::with(&[(SETTINGS, &settings("PreToolUse", "Bash", "true"))]);
    project.run("migrate --to omp").success();
    let mut manifest: Value = serde_json::from_str(&project.read(".hookspan/omp.json")).unwrap();
    manifest["revision"] = json!(1000);
    project.write(".hookspan/omp.json", manifest.to_string());
    project.write(SHIM, project.read(SHIM) + "const added = 1;\n");
    let before = project.tree();
    assert_holds(stderr(&project.run("migrate").success()), &["a newer hookspan"]);
    assert_holds(stderr(&project.run("migrate --to omp").code(2)), &["Upgrade hookspan."]);
    assert_holds(stdout(&project.run("status").success()), &["a newer hookspan"]);
    assert_eq!(project.tree(), before);
}
