//! Projects with modules in each of omp's places, and what loads from them.

use std::fs;

use super::*;
use crate::agents::omp::{Project, host::register::shim_text};

const HOOK: &str = "export default (pi) => pi.on('tool_call', () => {})";

fn files(reading: &Reading) -> (Vec<&str>, Vec<&str>) {
    (
        reading.hooks.iter().map(|hook| &*hook.origin.file).collect(),
        reading.dead.iter().map(|dead| &*dead.origin.file).collect(),
    )
}

#[test]
fn modules_load_in_the_order_of_their_places() {
    let order = [
        ".omp/extensions/z.ts",
        ".omp/extensions/a/index.ts",
        "~/.omp/agent/extensions/u.js",
        ".omp/hooks/pre/a.js",
        ".omp/hooks/pre/a.ts",
        ".omp/hooks/post/a.ts",
        "~/.omp/agent/hooks/pre/b.ts",
        ".claude/hooks/pre/a.ts",
        ".codex/hooks/pre-a.ts",
        "named.mjs",
        "listed.ts",
    ];
    let project = Project::with(&order.map(|file| (file, HOOK)));
    project.write(".omp/config.yml", "extensions: [listed.ts, named.mjs]");
    let mut selection = Selection::default();
    selection.modules = vec!["named.mjs".into()];
    assert_eq!(files(&read(&project.places, &selection)), (order.into(), vec![]));
}

#[test]
fn what_omp_skips_is_dead() {
    let dead = [
        ".omp/extensions/ignored.ts",
        ".omp/hooks/pre/.dot.ts",
        ".omp/hooks/pre/deep/a.ts",
        ".omp/hooks/pre/link.ts",
        ".omp/hooks/pre/m.mjs",
        ".omp/hooks/pre/off.ts",
        ".omp/hooks/a.ts",
        "~/.omp/agent/hooks/pre/x.ts",
    ];
    let project = Project::with(&dead.map(|file| (file, HOOK)));
    project.write(".omp/hooks/pre/x.ts", HOOK);
    project.write(".omp/hooks/pre/hookspan.ts", shim_text());
    project.write(".omp/hooks/lib/shared.ts", "export const a = 1");
    project.write(".gitignore", "ignored.ts");
    project.write(".omp/config.yml", "disabledExtensions: ['hook:pre:off:off.ts']");
    let link = project.places.resolve(dead[3]);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("x.ts", link).unwrap();
    let reading = read(&project.places, &Selection::default());
    assert_eq!(files(&reading), (vec![".omp/hooks/pre/x.ts"], dead.into()));
}

#[test]
fn settings_that_do_not_parse_are_never_taken_as_empty() {
    let project = Project::with(&[(".omp/config.yml", "a: 1\nextensions: [")]);
    let reading = read(&project.places, &Selection::default());
    assert_eq!(reading.problems[0].damage, Damage::Unreadable);
}

/// The modules that load from `texts` and from a hook at each of `modules`.
fn loaded(texts: &[(&str, &str)], modules: &[&str]) -> Vec<String> {
    let project = Project::with(&[]);
    let home = project.places.home.to_string_lossy();
    texts.iter().for_each(|(file, text)| project.write(file, text.replace("HOME", &home)));
    modules.iter().for_each(|file| project.write(file, HOOK));
    let reading = read(&project.places, &Selection::default());
    reading.hooks.into_iter().map(|hook| hook.origin.file).collect()
}

#[test]
fn every_settings_file_can_list_modules() {
    for file in [
        "~/.omp/agent/config.yaml",
        "~/.omp/agent/settings.json",
        ".omp/settings.json",
        ".claude/settings.json",
        ".gemini/settings.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".cursor/settings.json",
    ] {
        assert_eq!(loaded(&[(file, r#"{"extensions": ["a.ts"]}"#)], &["a.ts"]), ["a.ts"], "{file}");
    }
}

#[test]
fn a_list_for_another_folder_turns_no_provider_off() {
    let hook = [".claude/hooks/pre/a.ts"];
    let off_in = |path| format!("disabledProviders: [{{path: '{path}', providers: [claude]}}]");
    assert_eq!(loaded(&[(".omp/config.yml", &off_in("/elsewhere"))], &hook), hook);
    assert_eq!(loaded(&[(".omp/config.yml", &off_in("/"))], &hook), [""; 0]);
}

#[test]
fn a_plugin_loads_its_enabled_features_alone() {
    let package = r#"{"omp": {"extensions": ["a.mjs"], "features": {
        "on": {"extensions": ["on.ts"]}, "off": {"default": true, "extensions": ["off.ts"]}}}}"#;
    let lock = r#"{"plugins": {"p": {"enabled": true, "enabledFeatures": ["on"]}}}"#;
    let at = |file| format!("~/.omp/plugins/node_modules/p/{file}");
    let texts = [(&*at("package.json"), package), ("~/.omp/plugins/omp-plugins.lock.json", lock)];
    let modules = ["a.mjs", "on.ts", "off.ts"].map(at);
    assert_eq!(loaded(&texts, &modules.each_ref().map(String::as_str)), modules[..2]);
}

#[test]
fn a_users_claude_plugin_loads_only_once_they_have_opted_in() {
    let registry = r#"{"version": 2, "plugins": {"p@m": [{"installPath": "HOME/p"}]}}"#;
    let installed = ("~/.claude/plugins/installed_plugins.json", registry);
    let hook = ["~/p/hooks/pre/a.ts"];
    assert_eq!(loaded(&[installed], &hook), [""; 0]);
    assert_eq!(loaded(&[installed, (".omp/config.yml", "enabledProviders: ['*']")], &hook), hook);
}

#[test]
fn a_list_of_plugins_that_does_not_parse_is_never_taken_as_empty() {
    let project = Project::with(&[
        ("~/.omp/plugins/package.json", "{"),
        ("~/.omp/plugins/node_modules/p/package.json", "{}"),
    ]);
    let reading = read(&project.places, &Selection::default());
    assert_eq!(reading.problems[0].damage, Damage::Unreadable);
}

#[test]
fn approval_rules_are_listed_as_staying_behind() {
    let rules = "tools: {approval: {eval: deny, read: allow}}\n\
                 bash: {patterns: [{match: 'rm *', approval: prompt}]}";
    let project = Project::with(&[(".omp/config.yml", rules)]);
    let reading = read(&project.places, &Selection::default());
    let listed: Vec<_> = reading.unbridged.iter().map(|guard| &*guard.what).collect();
    assert_eq!(listed, ["the approval rule `eval: deny`", "the approval rule `rm *: prompt`"]);
}
