//! Tests that the source keeps to the layers in `docs/architecture.md`, and has no import cycles.

mod graph;
mod rust;
mod scripts;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use self::graph::{Graph, Module, cycles};
use crate::install::AGENTS;
use crate::shell::root;

/// A module of the adapters may use those of its own and of earlier layers. The last are the commands.
const LAYERS: [&[&str]; 6] = [
    &[
        "disk",
        "evidence",
        "git",
        "installed",
        "log",
        "loss",
        "own_files",
        "probe",
        "rule",
        "syntax",
    ],
    &["turn", "module", "package"],
    &["command", "state"],
    &["agents"],
    &["project"],
    &["bridge", "check", "fire", "migrate", "pack", "status"],
];

/// The text of each file with this extension below `folder`.
fn read(folder: &Path, extension: &str) -> BTreeMap<Module, String> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = vec![path.file_stem().unwrap().to_string_lossy().into_owned()];
        if path.is_dir() {
            let inner = read(&path, extension).into_iter();
            all.extend(inner.map(|(module, text)| ([name.clone(), module].concat(), text)));
        } else if path.extension().is_some_and(|own| own == extension) {
            let is_the_folder = ["mod", "lib", "__init__"].contains(&&*name[0]);
            let module = if is_the_folder { Vec::new() } else { name };
            all.insert(module, fs::read_to_string(&path).unwrap());
        }
    }
    all
}

fn of_crate(name: &str) -> Graph {
    rust::graph(&read(&root().join(name).join("src"), "rs"))
}

/// Without the imports by which a file uses an item of a folder that it is in.
fn without_parents(mut imports: Graph) -> Graph {
    for (module, used) in &mut imports {
        used.retain(|other| !module.starts_with(other));
    }
    imports
}

/// Each import that runs against the layers, from one command to another, or from one agent to another.
fn forbidden(imports: &Graph) -> Vec<String> {
    let layer =
        |module: &Module| LAYERS.iter().position(|names| names.contains(&&*module[0])).unwrap();
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let pairs = pairs.filter(|(from, to)| !from.starts_with(to) && !to.starts_with(from));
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
fn the_conformance_crate_has_no_cycle() {
    assert_eq!(cycles(&of_crate("conformance")), [""; 0]);
}

/// In these crates a type is often defined in `mod.rs`, with its methods in the files beside it.
#[test]
fn the_core_and_the_adapters_have_no_cycle_except_between_a_folder_and_its_own_files() {
    let of_both = ["core", "adapters"].map(|name| cycles(&without_parents(of_crate(name))));
    assert_eq!(of_both.concat(), [""; 0]);
}

#[test]
fn the_shims_and_workers_have_no_cycle() {
    let folder = root().join("adapters/src");
    assert_eq!(cycles(&scripts::typescript(&read(&folder, "ts"))), [""; 0]);
    assert_eq!(cycles(&scripts::python(&read(&folder, "py"))), [""; 0]);
}

fn sources(files: &[(&str, &str)]) -> BTreeMap<Module, String> {
    let module = |path: &str| path.split_terminator('/').map(String::from).collect();
    files.iter().map(|(path, text)| (module(path), (*text).into())).collect()
}

#[test]
fn each_forbidden_import_is_found() {
    let imports = rust::graph(&sources(&[
        ("", ""),
        ("syntax", ""),
        ("syntax/a", "use crate::{project::{self, b::B},\n disk};"),
        ("project", ""),
        ("project/b", "let _ = super::super::syntax::a::A;"),
        ("agents", ""),
        ("agents/aru", "use crate::agents::omp;\nomp::run();"),
        ("agents/omp", ""),
        ("status", "crate::fire::fire();"),
        ("fire", "use crate::project::b::B;"),
    ]));
    let expected = ["agents::aru -> agents::omp", "status -> fire", "syntax::a -> project::b"];
    assert_eq!(forbidden(&imports), expected);
}

#[test]
fn a_cycle_is_found_through_a_folder_and_through_re_exports_but_not_through_tests() {
    let imports = rust::graph(&sources(&[
        ("", "pub use crate::a::Inner as Renamed;\n#[cfg(test)]\nmod proofs;"),
        ("a", "pub use self::inner::Inner;"),
        ("a/inner", "use crate::b::B;\nuse crate::proofs::P;"),
        ("b", "pub struct B(leaf::Leaf);"),
        ("b/leaf", "use crate::Renamed;"),
        ("proofs", "use crate::Renamed;"),
    ]));
    assert_eq!(cycles(&without_parents(imports)), ["a/inner -> b -> b/leaf -> a/inner"]);
}

#[test]
fn a_cycle_is_found_in_typescript_and_in_python() {
    let typescript = sources(&[
        ("a", "import type {\n  B,\n} from \"./in/b.ts\";"),
        ("in/b", "export { C } from \"./c.ts\";\nimport { x } from \"node:fs\";"),
        ("in/c", "const a = await import(\"../a.ts\");"),
    ]);
    assert_eq!(cycles(&scripts::typescript(&typescript)), ["a -> in/b -> in/c -> a"]);
    let python = sources(&[
        ("top/a", "from .inner.b import B"),
        ("top/inner/b", "def late():\n    from . import (\n        c,\n    )"),
        ("top/inner/c", "import os\nfrom ..a import A"),
    ]);
    let expected = ["top/a -> top/inner/b -> top/inner/c -> top/a"];
    assert_eq!(cycles(&scripts::python(&python)), expected);
}

#[test]
fn each_agent_s_folder_has_a_pinned_agent() {
    let folders = fs::read_dir(root().join("adapters/src/agents")).unwrap().map(Result::unwrap);
    let folders: BTreeSet<_> =
        folders.filter(|one| one.path().is_dir()).map(|one| one.file_name()).collect();
    assert_eq!(folders, AGENTS.iter().map(|agent| agent.system().into()).collect());
}
