//! Finds which Rust files use each other's items. A name is followed through re-exports to the file that defines it.

use std::collections::BTreeMap;

use super::graph::{Graph, Module};

/// Re-exports that lead in a circle do not compile, but a function may share its name with a module.
const MAX_HOPS: usize = 16;

/// The paths in one file.
#[derive(Default)]
struct Paths {
    /// What each name that a `use` brings in stands for.
    bound: BTreeMap<String, Vec<String>>,
    /// Those that the file's own code needs. A re-export alone is not among them.
    needed: Vec<Vec<String>>,
}

enum Target {
    Module(Module),
    /// An item that this module defines.
    Item(Module),
}

fn is_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Adds each path of the tree at the start of `text`, such as `a::{b, c::d as e}`, with the name
/// that it binds. Returns the rest of the text.
fn read_tree<'a>(
    text: &'a str,
    above: &[String],
    found: &mut Vec<(String, Vec<String>)>,
) -> &'a str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = read_tree(rest, above, found).trim_start().trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let (leaf, rest) = text.split_at(text.find([':', ',', '}', ';']).unwrap());
    let mut words = leaf.split_whitespace();
    let mut path = above.to_vec();
    path.extend(words.next().filter(|name| *name != "self" || above.is_empty()).map(String::from));
    if let Some(rest) = rest.strip_prefix("::") {
        return read_tree(rest, &path, found);
    }
    let name = words.last().unwrap_or(path.last().unwrap());
    found.push((name.into(), path));
    rest
}

fn read_paths(source: &str) -> Paths {
    let starts = ["mod tests {", "pub(crate) mod tests {", "pub(super) mod tests {"];
    let tests = starts.iter().filter_map(|start| source.find(&format!("#[cfg(test)]\n{start}")));
    let source = &source[..tests.min().unwrap_or(source.len())];
    let mut paths = Paths::default();
    let mut lines = source.lines().map(str::trim_start).filter(|line| !line.starts_with("//"));
    while let Some(line) = lines.next() {
        if line == "#[cfg(doc)]" {
            // The next line imports a name for a link in the docs.
            lines.next();
            continue;
        }
        let is_import = |(before, _): &(&str, &str)| {
            ["", "pub ", "pub(crate) ", "pub(super) "].contains(before)
                || before.starts_with("pub(in ")
        };
        let Some((visibility, tree)) = line.split_once("use ").filter(is_import) else {
            let words = line.split(|character| !is_name(character) && character != ':');
            let path = |word: &str| word.trim_matches(':').split("::").map(String::from).collect();
            paths.needed.extend(words.map(path));
            continue;
        };
        let mut tree = tree.to_owned();
        while !tree.contains(';') {
            tree += lines.next().unwrap();
        }
        let mut found = Vec::new();
        read_tree(&tree, &[], &mut found);
        if visibility.is_empty() {
            paths.needed.extend(found.iter().map(|(_, path)| path.clone()));
        }
        paths.bound.extend(found);
    }
    paths
}

/// Where `path` leads from the module `from`. None if it is another crate's, or a local name.
fn resolve(
    all: &BTreeMap<Module, Paths>,
    from: &Module,
    path: &[String],
    hops: usize,
) -> Option<Target> {
    let mut scope = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [&scope[..], std::slice::from_ref(name)].concat();
        let is_last = index + 1 == path.len();
        let bound = all.get(&scope)?.bound.get(name).filter(|_| hops < MAX_HOPS);
        match (name.as_str(), bound) {
            ("crate", _) => scope.clear(),
            ("super", _) => drop(scope.pop()),
            ("self", _) => {}
            _ if all.contains_key(&child) && !(is_last && bound.is_some()) => scope = child,
            (_, Some(bound)) => match resolve(all, &scope, bound, hops + 1)? {
                Target::Module(module) => scope = module,
                item @ Target::Item(_) => return Some(item),
            },
            _ => return (index > 0).then_some(Target::Item(scope)),
        }
    }
    Some(Target::Module(scope))
}

/// Whether the module, or one above it, is compiled only for tests.
fn is_for_tests(module: &Module, sources: &BTreeMap<Module, String>) -> bool {
    (0..module.len()).any(|depth| {
        let declaration = format!("mod {};", module[depth]);
        let parent = sources.get(&module[..depth]).map_or("", String::as_str);
        let mut marked = parent.split("#[cfg(test)]\n").skip(1).filter_map(|it| it.lines().next());
        marked.any(|line| line.ends_with(&declaration))
    })
}

/// `sources` has the text of each module of one crate.
pub(super) fn graph(sources: &BTreeMap<Module, String>) -> Graph {
    let shipped = sources.iter().filter(|(module, _)| !is_for_tests(module, sources));
    let all: BTreeMap<_, _> =
        shipped.map(|(module, source)| (module.clone(), read_paths(source))).collect();
    let used = |(module, paths): (&Module, &Paths)| {
        let targets = paths.needed.iter().filter_map(|path| match resolve(&all, module, path, 0) {
            Some(Target::Item(other)) if other != *module => Some(other),
            _ => None,
        });
        (module.clone(), targets.collect())
    };
    all.iter().map(used).collect()
}
