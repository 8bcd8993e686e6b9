//! What loads and what is dropped, as seen in runs of Claude Code 2.1.358.

use hookspan_core::adapter::{SettingsSource, Source};
use serde_json::{Value, json};

use super::*;
use crate::fixture::Project;

const USER: &str = "~/.claude/settings.json";
const PROJECT: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";

fn stop(command: &str) -> Value {
    json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]})
}

fn with_stop(command: &str) -> String {
    json!({"hooks": stop(command)}).to_string()
}

fn read_files(files: &[(&str, impl AsRef<[u8]>)], plugin_dirs: &[&str]) -> Reading {
    let project = Project::with(&[]);
    files.iter().for_each(|(file, bytes)| project.write(file, bytes));
    let mut selection = Selection::default();
    selection.plugin_dirs = plugin_dirs.iter().map(|dir| (*dir).into()).collect();
    TABLE.read(&project.places, &selection)
}

fn commands(reading: &Reading) -> Vec<String> {
    reading.hooks.iter().map(|hook| hook.handler.summary()).collect()
}

/// Reads a file with `beside` among its settings, and `events` and a good Stop hook in `hooks`.
fn check(beside: &str, events: &str, damage: Damage, dead: usize) {
    let stop = r#""Stop": [{"hooks": [{"type": "command", "command": "good"}]}]"#;
    let text = format!(r#"{{{beside} "hooks": {{{events} {stop}}}}}"#);
    let reading = read_files(&[(PROJECT, &text)], &[]);
    let worst = reading.problems.iter().map(|problem| problem.damage).max();
    assert_eq!(worst.unwrap_or(Damage::None), damage, "{text}");
    assert_eq!(commands(&reading).contains(&"good".into()), damage < Damage::File, "{text}");
    assert_eq!(reading.dead.len(), dead, "{text}");
}

#[test]
fn a_bad_entry_costs_the_file_under_a_gate_and_itself_elsewhere() {
    for group in [
        r#"{"hooks": [{"type": "script", "command": "x"}]}"#,
        r#"{"hooks": [{"command": "x"}]}"#,
        r#"{"hooks": [{"type": "command", "command": "x", "timeout": "5"}]}"#,
        r#"{"hooks": [{"type": "command", "command": "x", "timeout": 0}]}"#,
        r#"{"hooks": [{"type": "command", "command": "x", "timeout": null}]}"#,
        r#"{"hooks": [{"type": "command", "command": "x", "onFailure": "allow"}]}"#,
        r#"{"hooks": [{"type": "http", "url": "not a url"}]}"#,
        r#"{"matcher": null, "hooks": [{"type": "command", "command": "x"}]}"#,
        r#"{"matcher": ["Bash"], "hooks": [{"type": "command", "command": "x"}]}"#,
        r#"{"type": "command", "command": "x"}"#,
    ] {
        check("", &format!(r#""PreToolUse": [{group}],"#), Damage::File, 2);
        check("", &format!(r#""PermissionRequest": [{group}],"#), Damage::File, 2);
        check("", &format!(r#""PostToolUse": [{group}],"#), Damage::Entry, 1);
    }
    check("", r#""PreToolUse": {},"#, Damage::File, 1);
    check("", r#""PreToolUse": null,"#, Damage::Entry, 0);
}

#[test]
fn a_gate_in_the_wrong_place_costs_the_file() {
    let gate = r#""PreToolUse": [{"hooks": [{"type": "command", "command": "x"}]}]"#;
    check(&format!("{gate},"), "", Damage::File, 2);
    check(&format!(r#""_off": [{{{gate}}}],"#), "", Damage::File, 2);
    check("", &format!(r#""hooks": {{{gate}}},"#), Damage::File, 2);
    check(&format!(r#""a": [{{"b": [{{{gate}}}]}}],"#), "", Damage::File, 2);
    check(&format!(r#""a": [[{{"b": [{{{gate}}}]}}]],"#), "", Damage::None, 0);
    check(r#""PreToolUse": [], "env": {"PreToolUse": "x"},"#, "", Damage::None, 0);
}

#[test]
fn a_group_without_an_event_costs_the_file() {
    let handler = r#"{"type": "command", "command": "x"}"#;
    let group = format!(r#"{{"hooks": [{handler}]}}"#);
    check("", &format!(r#""hooks": [{handler}],"#), Damage::File, 2);
    check("", &format!(r#""pre": {group},"#), Damage::File, 2);
    check("", &format!(r#""pre": {{"a": [{group}]}},"#), Damage::File, 2);
    check("", &format!(r#""pre": {handler},"#), Damage::Entry, 1);
    check("", &format!(r#""hooks": {{"Stop": [{group}]}},"#), Damage::Entry, 1);
    let damage = |text: String| read_files(&[(PROJECT, text)], &[]).problems[0].damage;
    assert_eq!(damage(format!(r#"{{"hooks": [{group}]}}"#)), Damage::File);
    assert_eq!(damage(r#"{"hooks": ["x"]}"#.into()), Damage::Entry);
}

#[test]
fn a_mistyped_setting_or_loose_json_costs_the_file() {
    check(r#""model": 5,"#, "", Damage::File, 1);
    check(r#""permissions": {"allow": "x"},"#, "", Damage::File, 1);
    check("/* why */", "", Damage::Unreadable, 1);
    check(r#""env": {"A": "1",},"#, "", Damage::Unreadable, 1);
    check("\"note\": \"a\tb\",", "", Damage::Unreadable, 1);
    check(r#""note": 1, "env": {"A": 1}, "hooks": 5,"#, "", Damage::None, 0);
}

#[test]
fn a_finding_points_at_the_value() {
    let text =
        "\u{feff}{\"hooks\": {\"PreToolUse\": [\r\n  {\"matcher\": [\"Bash\"], \"hooks\": []}]}}";
    let position = read_files(&[(PROJECT, text)], &[]).problems.remove(0).diagnostic.position;
    assert_eq!((position.line, position.column, position.width), (2, 15, 8));
}

#[test]
fn an_unknown_event_is_kept_with_a_warning() {
    let reading = read_files(&[(PROJECT, with_stop("a").replace("Stop", "stop"))], &[]);
    assert_eq!(reading.hooks[0].event.as_deref(), Some("stop"));
    assert_eq!(reading.problems[0].damage, Damage::None);
}

#[test]
fn files_load_as_people_save_them() {
    let utf16 = format!("\u{feff}{}", with_stop("a"));
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let marked = format!("\u{feff}{}\r\n", with_stop("b")).into_bytes();
    let reading = read_files(&[(USER, utf16), (PROJECT, Vec::new()), (LOCAL, marked)], &[]);
    assert_eq!((commands(&reading), reading.problems), (vec!["a".into(), "b".into()], vec![]));
}

#[test]
fn a_folder_in_a_files_place_is_named_and_hides_nothing() {
    let reading = read_files(&[(".claude/settings.json/x", ""), (LOCAL, &with_stop("a"))], &[]);
    assert_eq!(commands(&reading), ["a"]);
    assert!(reading.problems[0].diagnostic.message.contains("folder"));
}

#[test]
fn only_local_settings_can_undo_disable_all_hooks() {
    let set = |on: bool| json!({"disableAllHooks": on, "hooks": stop("a")}).to_string();
    assert_eq!(read_files(&[(PROJECT, set(true)), (LOCAL, set(false))], &[]).hooks.len(), 2);
    let off = read_files(&[(USER, set(true)), (PROJECT, set(false))], &[]);
    assert_eq!((off.hooks.len(), off.dead.len()), (0, 2));
}

#[test]
fn a_plugin_adds_what_its_manifest_names_to_its_standard_file() {
    let read = |hooks: Value, more: String| {
        let files = [
            ("p/.claude-plugin/plugin.json", json!({"name": "p", "hooks": hooks}).to_string()),
            ("p/hooks/hooks.json", with_stop("standard")),
            ("p/more.json", more),
        ];
        commands(&read_files(&files, &["p"]))
    };
    let all = json!(["./more.json", "./hooks/hooks.json", "./gone.json", stop("inline")]);
    assert_eq!(read(all, with_stop("more")), ["inline", "standard", "more"]);
    assert_eq!(read(json!("more.json"), with_stop("more")), [""; 0]);
    let bad_gate = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "bad"}]}]}});
    assert_eq!(read(json!("./more.json"), bad_gate.to_string()), [""; 0]);
}

#[test]
fn an_installed_plugin_has_the_scope_of_the_file_that_enables_it() {
    let enable = |on: bool| json!({"enabledPlugins": {"p@m": on}}).to_string();
    let root = "~/.claude/plugins/cache/m/p/1.0.0";
    let installed =
        json!({"version": 2, "plugins": {"p@m": [{"scope": "user", "installPath": root}]}});
    let hooks_file = format!("{root}/hooks/hooks.json");
    let mut files = vec![
        ("~/.claude/plugins/installed_plugins.json", installed.to_string()),
        (&hooks_file, with_stop("a")),
        (PROJECT, enable(true)),
    ];
    let origin = read_files(&files, &[]).hooks.remove(0).origin;
    assert_eq!((origin.scope, origin.plugin.unwrap().root), (Scope::Project, root.into()));
    files.push((LOCAL, enable(false)));
    assert_eq!(read_files(&files, &[]).hooks, []);
}

fn skill(command: &str) -> String {
    format!("---\nhooks: {}\n---\n", stop(command))
}

#[test]
fn a_plugin_that_two_scopes_enable_belongs_to_both() {
    let on = json!({"enabledPlugins": {"p@m": true}}).to_string();
    let installed = json!({"plugins": {"p@m": [{"installPath": "~/p"}]}}).to_string();
    let files = [
        ("~/.claude/plugins/installed_plugins.json", installed),
        ("~/p/hooks/hooks.json", with_stop("a")),
        (PROJECT, on.clone()),
        (LOCAL, on),
    ];
    let scopes: Vec<_> = read_files(&files, &[]).hooks.iter().map(|one| one.origin.scope).collect();
    assert_eq!(scopes, [Scope::Project, Scope::Local]);
}

#[test]
fn a_plugin_that_is_not_installed_costs_its_own_hooks_unless_its_marketplace_shows_no_hook() {
    let known = json!({"m": {"source": {"source": "github"}, "installLocation": "~/m"}});
    let catalog = json!({"plugins": [{"name": "p", "source": "./p"}]});
    let mut files = vec![(PROJECT, json!({"enabledPlugins": {"p@m": true}}).to_string())];
    let damage = |files: &[(&str, String)]| read_files(files, &[]).problems[0].damage;
    assert_eq!(damage(&files), Damage::Entry);
    files.push(("~/.claude/plugins/known_marketplaces.json", known.to_string()));
    files.push(("~/m/.claude-plugin/marketplace.json", catalog.to_string()));
    files.push(("~/m/p/README.md", String::new()));
    assert_eq!(damage(&files), Damage::None);
    files.push(("~/m/p/hooks/hooks.json", with_stop("a")));
    assert_eq!(damage(&files), Damage::Entry);
}

#[test]
fn guards_that_are_no_hooks_are_named_as_staying_behind() {
    let settings = json!({
        "permissions": {"allow": ["Bash"], "deny": ["Read(./.env)"], "ask": ["Bash(git push *)"]},
        "sandbox": {"enabled": true},
    });
    let module = json!({"modules": ["./a.ts"]});
    let files = [(PROJECT, settings.to_string()), ("p/hooks/hooks.json", module.to_string())];
    let reading = read_files(&files, &["p"]);
    let named: Vec<_> = reading.unbridged.iter().map(|one| one.what.as_str()).collect();
    let expected =
        ["the sandbox for commands", r#"the mod "./a.ts", which runs inside Claude Code"#];
    assert_eq!((named, reading.problems), (expected.to_vec(), vec![]));
}

#[test]
fn a_project_in_a_repository_has_the_skills_and_local_settings_of_its_root() {
    let files = [
        ("../.git/HEAD", String::new()),
        ("../.claude/settings.json", with_stop("shared")),
        ("../.claude/settings.local.json", with_stop("local")),
        ("../.claude/skills/a/SKILL.md", skill("skill")),
    ];
    assert_eq!(commands(&read_files(&files, &[])), ["local", "skill"]);
    assert_eq!(commands(&read_files(&files[1..], &[])), [""; 0]);
}

#[test]
fn a_skill_answers_to_its_folder_and_its_name_and_a_command_to_its_path() {
    let named = skill("a").replacen('\n', "\nname: other\n", 1);
    let files = [(".claude/skills/dir/SKILL.md", &named), (".claude/commands/git/push.md", &named)];
    let owners = read_files(&files, &[]).hooks.into_iter().filter_map(|hook| hook.origin.owner);
    let names: Vec<_> = owners.map(|owner| (owner.name, owner.aliases)).collect();
    assert_eq!(names, [("dir".into(), vec!["other".into()]), ("git:push".into(), vec![])]);
}

#[test]
fn a_bad_gate_in_frontmatter_costs_that_files_hooks_and_blocks_no_bridge() {
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "bad"}]}], "Stop": stop("a")["Stop"]});
    let files = [(".claude/commands/a.md", format!("---\nhooks: {hooks}\n---\n"))];
    let reading = read_files(&files, &[]);
    assert_eq!((reading.hooks.len(), reading.dead.len()), (0, 2));
    assert_eq!(reading.problems[0].damage, Damage::Entry);
}

#[test]
fn frontmatter_loads_with_tabs_anchors_and_windows_line_ends() {
    for text in [
        format!("\u{feff}{}", skill("a")).replace('\n', "\r\n"),
        "---\nhooks:\n\tStop:\n\t\t- hooks: [{type: command, command: a}]\n---\n".into(),
        "---\nx: &x {type: command}\nhooks: {Stop: [{hooks: [{<<: *x, command: a}]}]}\n---\n"
            .into(),
        skill("a").replacen('\n', &format!("\ndescription: {}\n", "é".repeat(20_000)), 1),
    ] {
        assert_eq!(
            commands(&read_files(&[(".claude/commands/a.md", &text)], &[])),
            ["a"],
            "{text}"
        );
    }
}

#[test]
fn frontmatter_whose_aliases_multiply_is_past_a_limit() {
    let level = |n: usize| format!("  a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let text = format!("---\nhooks:\n  a0: &a0 x\n{}---\n", (1..12).map(level).collect::<String>());
    let reading = read_files(&[(".claude/commands/a.md", text)], &[]);
    assert_eq!(reading.problems[0].diagnostic.rule, &rules::PAST_A_LIMIT);
}

#[test]
fn managed_settings_decide_whose_hooks_run() {
    let run = |mut managed: Value, disables: bool| {
        managed["hooks"] = stop("managed");
        let own = json!({"disableAllHooks": disables, "hooks": stop("own")});
        let project = Project::with(&[
            ("~/m/managed-settings.json", &managed.to_string()),
            (PROJECT, &own.to_string()),
            ("p/hooks/hooks.json", &with_stop("plugin")),
        ]);
        let places = project.places.clone().with_vars([("HOOKSPAN_CLAUDE_MANAGED_DIR", "~/m")]);
        let mut selection = Selection::default();
        selection.plugin_dirs = vec!["p".into()];
        commands(&TABLE.read(&places, &selection)).join(" ")
    };
    assert_eq!(run(json!({"disableAllHooks": true}), false), "");
    assert_eq!(run(json!({"disableAllHooks": false}), true), "own managed plugin");
    assert_eq!(run(json!({"strictPluginOnlyCustomization": ["hooks"]}), false), "managed plugin");
}

#[test]
fn the_words_of_a_command_take_in_its_scripts_and_what_they_import() {
    let words = |command: &str| {
        let project = Project::with(&[
            (PROJECT, &with_stop(command)),
            ("h/a.py", "# reads effort\nfrom lib.tools import f\nf('best-effort')"),
            ("h/lib/tools.py", "def f(d): return d['structuredPatch']"),
            ("h/a.sh", "#!/bin/sh\n. \"$(dirname \"$0\")/b.sh\""),
            ("h/b.sh", "jq .structuredPatch"),
            ("h/wrap.sh", "#!/bin/sh\nexec some-binary"),
        ]);
        let hook = TABLE.read(&project.places, &Selection::default()).hooks.remove(0);
        let words = TABLE.words(&hook, &project.places)?;
        Some((words.contains("structuredPatch"), words.contains("effort")))
    };
    for command in
        [r#"python3 "$CLAUDE_PROJECT_DIR/h/a.py""#, "h/a.sh", "jq .structuredPatch | fmt"]
    {
        assert_eq!(words(command), Some((true, false)), "{command}");
    }
    assert_eq!([words("some-binary"), words("h/wrap.sh"), words("./gone.sh")], [None; 3]);
}
