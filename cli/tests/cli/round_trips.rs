//! Laws of migration, over generated projects with hooks of all three systems.

use std::{collections::BTreeMap, fs};

use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::project::{ARU_GUARD, OMP_GUARD, Project, stdout};

const SYSTEMS: [&str; 3] = ["claude", "aru", "omp"];

/// A project's files by path. Each system's are in the folder that is named after it.
type Files = BTreeMap<String, String>;

fn config() -> Config {
    Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

fn text() -> impl Strategy<Value = String> {
    "[a-z][a-z \"'$()`\\\\\né✓*]{0,12}"
}

fn handler() -> impl Strategy<Value = Value> {
    let kind = prop_oneof![
        text().prop_map(|text| json!({"type": "command", "command": text})),
        vec(text(), 0..3).prop_map(|args| json!({"type": "command", "command": "echo", "args": args, "async": true})),
        text().prop_map(|text| json!({"type": "prompt", "prompt": text, "continueOnBlock": true})),
        text().prop_map(|text| json!({"type": "agent", "prompt": text, "model": "haiku"})),
        text().prop_map(|text| json!({"type": "mcp_tool", "server": "s", "tool": "t", "input": {"a": text}})),
        "[a-z]{1,6}".prop_map(|text| {
            json!({"type": "http", "url": format!("http://localhost/{text}"), "headers": {"A": text}, "allowedEnvVars": ["B"], "onFailure": "block"})
        }),
    ];
    let more = [
        ("timeout", json!(5)),
        ("timeout", json!(0.25)),
        ("if", json!("Bash(git *)")),
        ("statusMessage", json!("…")),
        ("note", json!([7])),
    ];
    (kind, vec(select(more.to_vec()), 0..3)).prop_map(|(mut handler, more)| {
        more.into_iter().for_each(|(key, value)| handler[key] = value);
        handler
    })
}

fn settings() -> impl Strategy<Value = String> {
    let group = (
        option::of(select(vec!["", "*", "Edit|Write", "^mcp__.*", "Edit("])),
        vec(handler(), 1..3),
    )
        .prop_map(|(matcher, hooks)| {
            matcher.map_or_else(
                || json!({"hooks": hooks}),
                |matcher| json!({"matcher": matcher, "hooks": hooks}),
            )
        });
    let events = select(vec![
        "PreToolUse",
        "PostToolUse",
        "Stop",
        "UserPromptSubmit",
        "TaskCreated",
        "FutureEvent",
    ]);
    (btree_map(events, vec(group, 1..3), 1..4), 0..4).prop_map(|(hooks, layout)| {
        let settings = json!({"model": "opus", "hooks": hooks});
        match layout {
            0 => settings.to_string(),
            1 => format!("{settings:#}\n"),
            2 => format!("{settings:#}\n").replace('\n', "\r\n"),
            _ => format!("\u{feff}{settings:#}").replace("\n  ", "\n\t"),
        }
    })
}

fn files() -> impl Strategy<Value = Files> {
    let omp =
        btree_map((select(vec!["hooks/pre", "hooks/post", "extensions"]), "[a-c]"), text(), 1..4);
    (settings(), omp, btree_map("[a-c]", text(), 1..3)).prop_map(|(settings, omp, aru)| {
        let mut files = Files::from([(".claude/settings.json".into(), settings)]);
        for ((folder, name), text) in omp {
            let up = if folder == "extensions" { ".." } else { "../.." };
            files.insert(
                format!(".omp/{folder}/{name}.ts"),
                format!("import '{up}/lib/{name}.ts';\n{OMP_GUARD}"),
            );
            files.insert(
                format!(".omp/lib/{name}.ts"),
                format!("export const text = {};", json!(text)),
            );
        }
        for (name, text) in aru {
            files.insert(format!(".aru/plugins/{name}.py"), format!("import _{name}\n{ARU_GUARD}"));
            files.insert(format!(".aru/plugins/_{name}.py"), format!("TEXT = {}", json!(text)));
        }
        files
    })
}

fn project(files: &Files, system: Option<&str>) -> Project {
    let project = Project::new();
    let own = |path: &&String| system.is_none_or(|system| path.starts_with(&format!(".{system}/")));
    files.keys().filter(own).for_each(|path| project.write(path, &files[path]));
    project
}

/// All that a system's own files say, read without hookspan: each module's bytes, and each
/// settings handler with its event and matcher.
fn native(project: &Project, system: &str) -> Value {
    if system != "claude" {
        let folder = project.path(&format!(".{system}"));
        let files = project.tree().into_iter().filter(|(path, _)| path.is_file());
        return files
            .filter_map(|(path, (_, text))| {
                Some((path.strip_prefix(&folder).ok()?.display().to_string(), text))
            })
            .collect();
    }
    let settings: Value =
        serde_json::from_str(project.read(".claude/settings.json").trim_start_matches('\u{feff}'))
            .unwrap();
    let handlers = |group: &Value| -> Vec<Value> {
        group["hooks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|handler| json!([group.get("matcher"), handler]))
            .collect()
    };
    let events = settings["hooks"].as_object().unwrap().iter();
    events
        .map(|(event, groups)| {
            (event, groups.as_array().unwrap().iter().flat_map(handlers).collect::<Value>())
        })
        .collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn to_the_core_and_back_loses_nothing(files in files()) {
        for system in SYSTEMS {
            let original = project(&files, Some(system));
            let empty = Project::new();
            empty.write("model.json", stdout(&original.run(&format!("export --from {system}")).success()));
            let before = empty.tree();
            empty.run(&format!("migrate --from model.json --to {system}")).success();
            prop_assert_eq!(native(&empty, system), native(&original, system));
            empty.run(&format!("migrate --from model.json --to {system} --undo")).success();
            prop_assert_eq!(empty.tree(), before);
        }
    }

    #[test]
    fn to_another_system_and_back_loses_nothing(files in files()) {
        for (home, host) in SYSTEMS.iter().flat_map(|home| SYSTEMS.iter().filter(move |host| *host != home).map(move |host| (home, host))) {
            let project = project(&files, Some(home));
            let original = native(&project, home);
            project.run(&format!("migrate --from {home} --to {host} --detach --allow-weaker")).success();
            fs::remove_dir_all(project.path(&format!(".{home}"))).unwrap();
            project.run(&format!("migrate --from {host} --to {home}")).success();
            prop_assert_eq!(native(&project, home), original, "{} by way of {}", home, host);
        }
    }

    #[test]
    fn migrating_again_changes_nothing_and_undoing_restores_every_byte(
        files in files(),
        moves in vec((select(SYSTEMS.to_vec()), select(SYSTEMS.to_vec()), select(vec!["", "--detach"])), 1..5),
    ) {
        let project = project(&files, None);
        let original = project.tree();
        for (from, to, detach) in moves {
            let line = format!("migrate --from {from} --to {to} {detach} --allow-weaker");
            project.run(&line).success();
            let once = project.tree();
            project.run(&line).success();
            prop_assert_eq!(project.tree(), once, "{}", line);
        }
        project.run("migrate --undo").success();
        prop_assert_eq!(project.tree(), original);
    }
}
