//! Finds the relative imports in TypeScript and Python files. Imports of types alone count too.

use std::collections::BTreeMap;

use super::graph::{Graph, Module};

/// `imports` lists what one file's text may import, given the file's folder.
fn graph(sources: &BTreeMap<Module, String>, imports: fn(&[String], &str) -> Vec<Module>) -> Graph {
    let used = |(module, text): (&Module, &String)| {
        let folder = &module[..module.len().saturating_sub(1)];
        let found = imports(folder, text).into_iter();
        let found = found.filter(|other| sources.contains_key(other) && other != module);
        (module.clone(), found.collect())
    };
    sources.iter().map(used).collect()
}

pub(super) fn typescript(sources: &BTreeMap<Module, String>) -> Graph {
    graph(sources, |folder, text| {
        let quoted = text.split('"').filter(|piece| piece.starts_with('.'));
        let resolve = |path: &str| {
            let mut module = folder.to_vec();
            for name in path.split('/') {
                match name {
                    "." => {}
                    ".." => drop(module.pop()),
                    _ => module.push(name.into()),
                }
            }
            module
        };
        quoted.filter_map(|path| path.strip_suffix(".ts")).map(resolve).collect()
    })
}

pub(super) fn python(sources: &BTreeMap<Module, String>) -> Graph {
    graph(sources, |folder, text| {
        let mut found = Vec::new();
        for statement in text.split("from .").skip(1) {
            let Some((path, rest)) = statement.split_once(" import ") else { continue };
            let levels_up = path.len() - path.trim_start_matches('.').len();
            let mut module = folder[..folder.len().saturating_sub(levels_up)].to_vec();
            module.extend(path.split('.').filter(|name| !name.is_empty()).map(String::from));
            // An imported name may be a module itself, as in `from . import api`.
            let names = rest.split(if rest.starts_with('(') { ')' } else { '\n' }).next().unwrap();
            let names = names.split([' ', ',', '(', '\n']).map(String::from);
            found.extend(names.map(|name| [module.clone(), vec![name]].concat()));
            found.push(module);
        }
        found
    })
}
