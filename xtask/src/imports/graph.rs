//! The graph of imports between files, and the cycles in it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A file's path from the source folder, without its extension. `a/mod.rs` is `a`.
pub(super) type Module = Vec<String>;
/// What each module imports.
pub(super) type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// The shortest way from `start` back to itself.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a Module) -> Option<Vec<&'a Module>> {
    let mut seen = BTreeSet::new();
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        for next in graph.get(*way.last()?).into_iter().flatten() {
            if next == start {
                return Some(way);
            }
            if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}

/// For each module that lies on a cycle, the shortest one, written as `a -> b -> a`.
pub(super) fn cycles(graph: &Graph) -> Vec<String> {
    let mut cycles = BTreeSet::new();
    for mut cycle in graph.keys().filter_map(|start| shortest_cycle(graph, start)) {
        let first = (0..cycle.len()).min_by_key(|index| cycle[*index]).unwrap();
        cycle.rotate_left(first);
        cycle.push(cycle[0]);
        cycles.insert(Vec::from_iter(cycle.iter().map(|module| module.join("/"))).join(" -> "));
    }
    Vec::from_iter(cycles)
}
