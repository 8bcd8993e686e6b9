//! Puts modules back where omp finds them.

use std::collections::BTreeMap;

use hookspan_core::{Fault, Hook, Scope, adapter::Files};
use serde_json::{Value, json};

use super::{folders::Folders, is_module};
use crate::syntax::yaml;

/// The folders in which omp finds modules by itself: below its own roots, and in other agents' folders.
const SEARCHED: [&str; 3] = ["extensions", "hooks/pre", "hooks/post"];
const OF_OTHER_AGENTS: [&str; 3] = [".claude/hooks/pre", ".claude/hooks/post", ".codex/hooks"];

pub(crate) fn write(
    hooks: &[Hook],
    modules: &BTreeMap<String, String>,
    scope: Scope,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let entries: Vec<_> = hooks.iter().filter_map(Hook::module).collect();
    let Some(first) = entries.first() else { return Ok(()) };
    let users = files.places().portable(&Folders::of_user(files.places()).agent);
    let roots = [(Scope::Project, ".omp"), (Scope::User, &*users), (Scope::User, "~/.omp/agent")];
    let Some((_, root)) = roots.iter().find(|(own, _)| *own == scope) else {
        let cause = "omp has no place for one person's modules inside a project";
        return Err(Fault::new(&first.path, cause, "Use `--scope user` or `--scope project`."));
    };
    let placed = |path: &str| {
        let below = roots.iter().find_map(|(_, root)| path.strip_prefix(root)?.strip_prefix('/'));
        below.map_or_else(|| path.to_owned(), |rest| format!("{root}/{rest}"))
    };
    for (path, text) in modules {
        let path = placed(path);
        match files.read(&path)? {
            None => files.write(&path, text.clone()),
            Some(present) if present == *text => {}
            Some(_) => {
                let cause = "another module is already there";
                return Err(Fault::new(path, cause, "Rename or remove it, then migrate again."));
            }
        }
    }
    let mut unfound = Vec::new();
    for path in entries.iter().map(|module| placed(&module.path)) {
        if files.read(&path)?.is_none() {
            let way_out = "Restore the file, or export the hooks again where it is.";
            return Err(Fault::new(path, "the module's text is not at hand", way_out));
        }
        if !is_found(&path, root) {
            unfound.push(path);
        }
    }
    list_in_settings(&format!("{root}/config.yml"), &unfound, files)
}

fn is_found(path: &str, root: &str) -> bool {
    let Some((folder, name)) = path.rsplit_once('/') else { return false };
    let own = folder.strip_prefix(root).and_then(|rest| rest.strip_prefix('/'));
    let searched = own.is_some_and(|own| SEARCHED.contains(&own) || own.starts_with("extensions/"));
    is_module(name) && (searched || OF_OTHER_AGENTS.contains(&folder))
}

/// Lists modules under `extensions`. It only appends to the file, so that comments are kept.
fn list_in_settings(file: &str, paths: &[String], files: &mut dyn Files) -> Result<(), Fault> {
    if paths.is_empty() {
        return Ok(());
    }
    let listed = |text: &str| -> Option<Vec<Value>> {
        yaml::parse(text).ok()?["extensions"].as_array().cloned()
    };
    let covers = |listed: &[Value]| {
        let entries: Vec<_> = listed.iter().filter_map(Value::as_str).collect();
        let entries = entries.iter().map(|entry| entry.trim_start_matches("./"));
        paths
            .iter()
            .all(|path| entries.clone().any(|entry| std::path::Path::new(path).starts_with(entry)))
    };
    let present = files.read(file)?.unwrap_or_default();
    let gap = if present.is_empty() || present.ends_with('\n') { "" } else { "\n" };
    let longer = format!("{present}{gap}extensions: {}\n", json!(paths));
    match listed(&present) {
        Some(listed) if covers(&listed) => Ok(()),
        None if listed(&longer).is_some_and(|listed| covers(&listed)) => {
            files.write(file, longer);
            Ok(())
        }
        _ => {
            let way_out =
                format!("Add {} to its `extensions` list, then migrate again.", json!(paths));
            let cause = "omp would not find these modules, and hookspan cannot add them here";
            Err(Fault::new(file, cause, way_out))
        }
    }
}

#[cfg(test)]
mod tests {
    use hookspan_core::{Handler, Module, Origin, System};

    use super::*;
    use crate::fixture::Memory;

    fn put(path: &str, text: &str, scope: Scope, files: &mut Memory) -> Result<(), Fault> {
        let origin = Origin::new(Scope::Project, path);
        let hook = Hook::new(System::Omp, Handler::TypeScript(Module::new(path)), origin);
        write(&[hook], &[(path.into(), text.into())].into(), scope, files)
    }

    #[test]
    fn a_module_goes_below_the_root_of_its_scope_and_replaces_no_other() {
        let mut files = Memory::default();
        put(".omp/hooks/pre/a.ts", "a", Scope::User, &mut files).unwrap();
        assert!(put(".omp/hooks/pre/a.ts", "b", Scope::User, &mut files).is_err());
        assert_eq!(files.0, [("~/.omp/agent/hooks/pre/a.ts".into(), "a".into())].into());
    }

    #[test]
    fn a_module_elsewhere_is_listed_in_the_settings_once() {
        let mut files = Memory([(".omp/config.yml".into(), "# mine\na: 1".into())].into());
        for _ in 0..2 {
            put("tools/a.ts", "a", Scope::Project, &mut files).unwrap();
            assert_eq!(files.0[".omp/config.yml"], "# mine\na: 1\nextensions: [\"tools/a.ts\"]\n");
        }
    }
}
