//! Snapshots of every file that `migrate` and `pack` write, for every host.
//!
//! `INSTA_UPDATE=always cargo test --test cli snapshot` renews them. Read the diff before you commit it.

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::{ARU_GUARD, OMP_GUARD, Project, settings};

const HOSTS: [&str; 7] = ["claude", "aru", "omp", "codex", "opencode", "copilot", "gemini"];

/// insta prints this when a snapshot differs.
const REMINDER: &str = "If a shim, a launcher or a registered line has changed since the last release, raise REVISION in adapters/src/project/manifest.rs.";

const GUARD: &str = "#!/bin/sh\n! grep -q forbidden || exit 2\n";

/// A tool makes some hosts register an MCP server.
const OMP_TOOL: &str = r#"export default function (pi) {
  pi.registerTool({ name: "greet", execute: async () => ({ content: [] }) });
}
"#;

/// Each file's mode and text, by its portable path.
fn files(project: &Project) -> BTreeMap<String, (u32, String)> {
    let portable = |path: &std::path::Path| match path.strip_prefix(&project.home) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.strip_prefix(&project.root).unwrap().display().to_string(),
    };
    let files = project.tree().into_iter().filter(|(path, _)| path.is_file());
    files
        .map(|(path, (mode, _))| (portable(&path), (mode, project.read(&portable(&path)))))
        .collect()
}

/// Runs each command, and shows the files that it has created or changed. A text that was shown
/// before is only named, since most shims are the same at every scope.
fn assert_written(name: &str, project: &Project, commands: &[String]) {
    let mut shown = BTreeMap::new();
    let mut snapshot = String::new();
    for command in commands {
        let before = files(project);
        project.run(command).success();
        snapshot += &format!("$ hookspan {command}\n\n");
        for (path, file) in files(project).into_iter().filter(|it| before.get(&it.0) != Some(&it.1))
        {
            let (mode, text) = file;
            // The other bits depend on the umask.
            let marker = if mode & 0o100 == 0 { "" } else { " (executable)" };
            snapshot += &match shown.get(&text) {
                Some(first) => format!("==> {path}{marker}: the same as {first}\n\n"),
                None => format!("==> {path}{marker}\n{text}\n"),
            };
            shown.entry(text).or_insert(path);
        }
    }
    let snapshot = snapshot.replace(project.root.to_str().unwrap(), "PROJECT");
    insta::with_settings!({description => REMINDER, omit_expression => true}, {
        insta::assert_snapshot!(name, snapshot);
    });
}

#[test]
fn each_host_s_files_match_their_snapshot_at_every_scope() {
    for host in HOSTS {
        let guard = settings("PreToolUse", "", "true");
        let project = Project::with(&[
            (".claude/settings.json", &guard),
            (".claude/settings.local.json", &guard),
            ("~/.claude/settings.json", &guard),
            (".aru/plugins/guard.py", ARU_GUARD),
            ("~/.aru/plugins/other.py", ARU_GUARD),
            (".omp/hooks/pre/tool.ts", OMP_TOOL),
        ]);
        let mut flags = vec!["--all-events", "--scope user"];
        match host {
            // Only Claude Code has local hooks, so another system's come from a model.
            "claude" => {
                let mut model = project.json("export --from aru", 0);
                model["hooks"]
                    .as_array_mut()
                    .unwrap()
                    .retain(|it| it["origin"]["scope"] == "project");
                model["hooks"][0]["origin"]["scope"] = json!("local");
                project.write("model.json", model.to_string());
                flags.push("--scope local --from model.json");
            }
            // These have no file for one person's registration inside a project.
            "codex" | "gemini" => {}
            _ => flags.push("--scope local"),
        }
        let command = |flags: &&str| format!("migrate --to {host} --allow-weaker {flags}");
        assert_written(host, &project, &flags.iter().map(command).collect::<Vec<_>>());
    }
}

#[test]
fn a_plugins_packages_match_their_snapshot() {
    let project = Project::example("lock-plugin");
    // The shims are in their hosts' own snapshots.
    assert_written("packed", &project, &["pack --to codex,copilot,gemini".into()]);
}

#[test]
fn the_detached_copy_matches_its_snapshot() {
    let script = r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#;
    let project = Project::with(&[
        (".claude/settings.json", &settings("PreToolUse", "Bash", script)),
        (".claude/hooks/guard.sh", GUARD),
        (".codex/hooks.json", &settings("Stop", "", "true")),
        (".aru/plugins/guard.py", ARU_GUARD),
        (".omp/hooks/pre/guard.ts", OMP_GUARD),
    ]);
    // The registration is in the host's own snapshot.
    project.run("migrate --to opencode --allow-weaker").success();
    assert_written("detached", &project, &["migrate --to opencode --allow-weaker --detach".into()]);
}

#[test]
fn the_files_of_a_private_hook_match_their_snapshot() {
    let handler =
        json!({"type": "http", "url": "http://localhost/guard", "headers": {"X-Key": "made-up"}});
    let origin = json!({"scope": "project", "file": ".claude/settings.json"});
    let hook =
        json!({"system": "claude", "event": "PreToolUse", "handler": handler, "origin": origin});
    let project = Project::with(&[
        (".claude/settings.json", &settings("PreToolUse", "Bash", "true")),
        ("model.json", &json!({"format": 2, "hooks": [hook]}).to_string()),
    ]);
    project.run("migrate --to opencode --allow-weaker").success();
    let command = "migrate --from model.json --to opencode --allow-weaker";
    assert_written("private", &project, &[command.into()]);
}
