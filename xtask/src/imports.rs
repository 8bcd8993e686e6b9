//! Holds the source to the layout in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::install::AGENTS;
use crate::shell::root;

type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// A module of the adapters may use those of its own and of earlier layers. The last are the commands.
const LAYERS: [&[&str]; 6] = [
    &["disk", "git", "installed", "log", "loss", "own_files", "rule", "syntax"],
    &["turn", "module"],
    &["command", "state"],
    &["agents"],
    &["project"],
    &["bridge", "check", "fire", "migrate", "status"],
];

/// The code of each module below `folder`, without tests and comments.
fn read(folder: &Path, module: &[String], all: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let inner = [module, std::slice::from_ref(&name)].concat();
        if name.ends_with("tests") || name == "fixture" || name == "sample" {
            continue;
        } else if path.is_dir() {
            read(&path, &inner, all);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = code
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect::<Vec<_>>()
                .join(" ");
            all.insert(if name == "mod" || name == "lib" { module.into() } else { inner }, code);
        }
    }
}

/// Adds each path of the tree at the start of `text`, such as `a::{b, c::d}`, and gives the rest.
fn paths<'a>(mut text: &'a str, above: &[String], found: &mut Vec<Module>) -> &'a str {
    let mut path = above.to_vec();
    loop {
        text = text.trim_start();
        if let Some(mut rest) = text.strip_prefix('{') {
            while !rest.trim_start().starts_with('}') {
                rest = paths(rest, &path, found);
                rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            return &rest.trim_start()[1..];
        }
        let (name, rest) = text
            .split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        match name {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            _ => path.push(name.into()),
        }
        let Some(rest) = rest.strip_prefix("::") else {
            found.push(path);
            return rest;
        };
        text = rest;
    }
}

/// The modules that each module names. A folder's own module and those below it count as one.
fn imports(sources: &BTreeMap<Module, String>) -> Imports {
    let named = |(module, code): (&Module, &String)| {
        let (mut found, mut rest) = (Vec::new(), code.as_str());
        while let Some(at) =
            ["crate::", "super::"].iter().filter_map(|start| rest.find(start)).min()
        {
            rest = paths(&rest[at..], module, &mut found);
        }
        let file = |mut path: Module| {
            while !sources.contains_key(&path) && path.pop().is_some() {}
            path
        };
        let is_apart = |other: &Module| !other.starts_with(module) && !module.starts_with(other);
        (module.clone(), found.into_iter().map(file).filter(is_apart).collect())
    };
    sources.iter().map(named).collect()
}

fn of_crate(name: &str) -> Imports {
    let mut sources = BTreeMap::new();
    read(&root().join(name).join("src"), &[], &mut sources);
    imports(&sources)
}

/// The modules that are left when those that no cycle passes are taken away.
fn in_cycles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, used| {
            used.iter().any(|one| before.contains_key(one))
                && before.values().any(|all| all.contains(module))
        });
        if imports.len() == before.len() {
            return imports.keys().map(|module| module.join("::")).collect();
        }
    }
}

/// Each import that runs against the layers, from one command to another, or from one agent to another.
fn forbidden(imports: &Imports) -> Vec<String> {
    let layer =
        |module: &Module| LAYERS.iter().position(|names| names.contains(&&*module[0])).unwrap();
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let is_forbidden = |(from, to): &(&Module, &Module)| match (layer(from), layer(to)) {
        (3, 3) => from[1] != to[1],
        (5, 5) => from[0] != to[0],
        (from, to) => to > from,
    };
    pairs
        .filter(is_forbidden)
        .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
        .collect()
}

#[test]
fn the_adapters_import_one_way_and_no_agent_names_another() {
    assert_eq!(forbidden(&of_crate("adapters")), [""; 0]);
}

#[test]
fn no_files_import_each_other() {
    for name in ["core", "adapters", "conformance"] {
        assert_eq!(in_cycles(of_crate(name)), [""; 0], "{name}");
    }
}

#[test]
fn a_cycle_and_each_forbidden_import_are_found() {
    let sources = [
        ("syntax/a", "use crate::{project::{self, b::B}, disk};"),
        ("project/b", "let _ = super::super::syntax::a::A;"),
        ("agents/aru/c", "use crate::agents::omp;"),
        ("agents/omp", ""),
        ("status", "crate::fire::fire();"),
        ("fire", "use crate::project::b;"),
    ];
    let module = |path: &str| path.split('/').map(String::from).collect();
    let imports =
        imports(&sources.into_iter().map(|(path, code)| (module(path), code.into())).collect());
    let expected = ["agents::aru::c -> agents::omp", "status -> fire", "syntax::a -> project::b"];
    assert_eq!(forbidden(&imports), expected);
    assert_eq!(in_cycles(imports), ["project::b", "syntax::a"]);
}

#[test]
fn each_agent_s_folder_has_a_pinned_agent() {
    let folders = fs::read_dir(root().join("adapters/src/agents")).unwrap().map(Result::unwrap);
    let folders: BTreeSet<_> =
        folders.filter(|one| one.path().is_dir()).map(|one| one.file_name()).collect();
    assert_eq!(folders, AGENTS.iter().map(|agent| agent.system().into()).collect());
}
