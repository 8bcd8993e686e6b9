//! Tests of discovery against the order measured on Aru, and of writing plugins back.

use super::*;
use crate::fixture::{Memory, Project};

const PLUGIN: &str = "def plugin(ctx, options): return Hooks()\n";

fn read(files: &[(&str, &str)]) -> Reading {
    Aru.read(&Project::with(files).places, &Selection::default())
}

fn paths(reading: &Reading) -> Vec<&str> {
    reading.hooks.iter().map(|hook| hook.module().unwrap().path.as_str()).collect()
}

fn codes(reading: &Reading) -> Vec<&str> {
    reading.problems.iter().map(|problem| problem.diagnostic.rule.code).collect()
}

#[test]
fn plugins_load_list_first_then_folder_by_folder_in_code_point_order() {
    let order = [
        "listed.py",
        "~/.aru/plugins/cache/packages/p/plugins/main.py",
        "~/.agents/plugins/z.py",
        "~/.aru/plugins/y.py",
        ".agents/plugins/x.py",
        ".aru/plugins/10.py",
        ".aru/plugins/9.py",
        ".aru/plugins/B.py",
        ".aru/plugins/a-b.py",
        ".aru/plugins/a.py",
        ".aru/plugins/a_b.py",
        ".venv/lib/python3.12/site-packages/pkg/mod.py",
    ];
    let shim = crate::agents::aru::host::shim::text();
    let mut files = order.map(|path| (path, PLUGIN)).to_vec();
    files.extend([
        ("aru.json", r#"{"plugins": ["./listed.py"]}"#),
        (".aru/plugins/_shared.py", ""),
        (".aru/plugins/sub/c.py", PLUGIN),
        (".aru/plugins/hookspan.py", &shim),
        (".venv/lib/python3.12/site-packages/aru/plugins/__init__.py", ""),
        (
            ".venv/lib/python3.12/site-packages/pkg-1.dist-info/entry_points.txt",
            "[aru.plugins]\np = pkg.mod\n",
        ),
    ]);
    let reading = read(&files);
    assert_eq!((paths(&reading), codes(&reading)), (order.to_vec(), vec![]));
}

#[test]
fn the_first_plugin_of_a_name_hides_the_next_unless_it_fails_to_load() {
    let reading = read(&[("~/.aru/plugins/a.py", PLUGIN), (".aru/plugins/a.py", PLUGIN)]);
    assert_eq!(paths(&reading), ["~/.aru/plugins/a.py"]);
    assert_eq!(reading.dead[0].origin.file, ".aru/plugins/a.py");
    let reading = read(&[("~/.aru/plugins/a.py", "def ("), (".aru/plugins/a.py", PLUGIN)]);
    assert_eq!(paths(&reading), ["~/.aru/plugins/a.py", ".aru/plugins/a.py"]);
}

#[test]
fn the_projects_list_replaces_the_users_and_a_listed_file_is_discovered_too() {
    let reading = read(&[
        ("~/.aru/aru.json", r#"{"plugins": ["global"]}"#),
        (
            "aru.json",
            "{\"plugins\": [\n[\"./.aru/plugins/a.py\", {\"n\": 1}],\n\"dir/b.py\",\n\"pkg.mod\"]}",
        ),
        (".aru/plugins/a.py", PLUGIN),
        ("dir/b.py", PLUGIN),
    ]);
    assert_eq!(paths(&reading), [".aru/plugins/a.py", "pkg.mod", ".aru/plugins/a.py"]);
    assert_eq!(reading.hooks[0].module().unwrap().options, Some(serde_json::json!({"n": 1})));
    assert_eq!(codes(&reading), ["aru-plugin-not-found", "aru-loaded-twice"]);
    let dead: Vec<_> = reading.dead.iter().map(|dead| dead.origin.to_string()).collect();
    assert_eq!(dead, ["~/.aru/aru.json:1", "aru.json:3"]);
}

#[test]
fn a_configuration_that_does_not_parse_is_reported_at_its_place() {
    let problems = read(&[("aru.json", "{\n  \"plugins\": [],\n}")]).problems;
    assert_eq!((problems[0].damage, problems[0].diagnostic.position.line), (Damage::Unreadable, 3));
}

#[test]
fn plugins_that_are_written_back_read_the_same_and_are_not_added_twice() {
    let sources = [("tools/a.py", PLUGIN), (".aru/plugins/b.py", PLUGIN)];
    let list = ("aru.json", r#"{"plugins": [["./tools/a.py", {"n": 1}], "pkg"]}"#);
    let before = read(&[sources[0], sources[1], list]).hooks;
    let modules = sources.map(|(path, text)| (path.into(), text.into())).into();
    let mut disk = Memory([("aru.json".into(), "{\"theme\":   \"dark\"}".into())].into());
    Aru.write(&before, &modules, Scope::Project, &mut disk).unwrap();
    let once = disk.clone();
    Aru.write(&before, &modules, Scope::Project, &mut disk).unwrap();
    assert_eq!(disk, once);
    assert!(disk.0["aru.json"].contains("\"theme\":   \"dark\""));
    let files: Vec<_> = disk.0.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let handlers =
        |hooks: Vec<Hook>| hooks.into_iter().map(|hook| hook.handler).collect::<Vec<_>>();
    assert_eq!(handlers(read(&files).hooks), handlers(before.clone()));
    disk.0.insert("tools/a.py".into(), "mine".into());
    assert!(Aru.write(&before, &modules, Scope::Project, &mut disk).is_err());
}
