//! Finds which parts of the files that a hook imports it really uses, by the names that its code holds.
//!
//! Hooks often share a library, and what one of them never calls says nothing about it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::Path,
};

use super::words::Code;
use crate::syntax::outline::Outline;

/// Through how many files a name may be exported again.
const MOST_RE_EXPORTS: usize = 2;

/// The text and the outline of each file that could be read.
pub(super) type Files<'a> = BTreeMap<&'a Path, (&'a str, &'a Outline)>;

/// The parts of a file that run when it is started: all but the functions that nothing else in it names.
fn started_parts(text: &str, outline: &Outline) -> Vec<Range<usize>> {
    let is_unused = |(name, span): &&(String, Range<usize>)| {
        let is_function =
            ["def ", "function "].iter().any(|word| text[span.start..].starts_with(word));
        is_function && !text[..span.start].contains(name) && !text[span.end..].contains(name)
    };
    // A script may call its functions by names that it computes.
    let looks_up_names =
        ["globals()", "getattr(", "globalThis["].iter().any(|word| text.contains(word));
    let mut parts = Vec::new();
    let mut start = 0;
    for (_, span) in outline.definitions.iter().filter(|one| !looks_up_names && is_unused(one)) {
        parts.push(start..span.start);
        start = span.end;
    }
    parts.push(start..text.len());
    parts
}

/// The parts of each file that may run.
pub(super) fn reached<'a>(
    code: &'a Code,
    files: &Files<'a>,
) -> BTreeMap<&'a Path, Vec<Range<usize>>> {
    let started = files.iter().filter(|(path, _)| code.started.contains(**path));
    let mut waiting = Vec::new();
    for (&path, (text, outline)) in started {
        waiting.extend(started_parts(text, outline).into_iter().map(|part| (path, part)));
    }
    let mut reached = BTreeMap::<_, Vec<Range<usize>>>::new();
    while let Some((path, part)) = waiting.pop() {
        let known = reached.entry(path).or_default();
        if known.iter().any(|known| known.start <= part.start && part.end <= known.end) {
            continue;
        }
        known.push(part.clone());
        let (text, _) = files[path];
        let names = text[part].split(|c: char| !c.is_alphanumeric() && c != '_');
        let mut names: BTreeSet<_> = names.chain([Outline::DEFAULT_EXPORT]).collect();
        let mut level = BTreeSet::from([path]);
        for _ in 0..=MOST_RE_EXPORTS + 1 {
            let mut defined = Vec::new();
            for (&file, (_, outline)) in level.iter().filter_map(|file| files.get_key_value(file)) {
                let used =
                    outline.definitions.iter().filter(|(name, _)| names.contains(name.as_str()));
                for (name, span) in used {
                    waiting.push((file, span.clone()));
                    defined.push(name.as_str());
                }
            }
            // The nearest definition hides the others.
            names.retain(|name| !defined.contains(name));
            let imports = level.iter().filter_map(|file| code.imports.get(*file)).flatten();
            level = imports.map(|file| file.as_path()).collect();
        }
    }
    reached
}
