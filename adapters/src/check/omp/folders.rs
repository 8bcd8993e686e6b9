//! Modules that omp never finds, and modules that rely on a load order that omp does not keep.

use hookspan_core::{Diagnostic, Places, adapter::Reading};

use super::looks_like_a_module;
use crate::{
    agents::omp::source::{is_switched_off, rules},
    check::linter::{Checked, unexplained_dead},
    disk,
    rule::rules,
    syntax::text::text_of,
};

rules! {
    HIDDEN: "omp-hidden-module", Error,
        "omp silently skips the module, so its handlers never fire.",
        "Rename it, or take it out of the .gitignore that names it.";
    ORDER: "omp-folder-order", Warning,
        "omp loads `pre/` and `post/` in the file system's order, which ignores names and may differ in another checkout. hookspan sorts by name.",
        "Put the handlers in one file, or move the files to `.omp/extensions/`, which is sorted.";
}

/// Folders in which people expect omp to look.
const UNSEARCHED: [&str; 9] = [
    "~/.omp/hooks/pre",
    "~/.omp/hooks/post",
    "~/.omp/extensions",
    ".omp/agent/hooks/pre",
    ".omp/agent/hooks/post",
    ".omp/hook",
    ".omp/pre",
    ".omp",
    ".claude/extensions",
];

pub(super) fn check(reading: &Reading, places: &Places, checked: &mut Checked) {
    // A module that the settings turn off is off on purpose.
    for dead in unexplained_dead(reading).filter(|dead| !is_switched_off(dead)) {
        checked.report(&HIDDEN, &dead.origin.file, &dead.why);
    }
    let entries = |folder: &str| disk::entries(places, folder);
    let is_phase = |folder: &str| folder.ends_with("/pre") || folder.ends_with("/post");
    let siblings = entries(".omp/hooks").into_iter().filter(|folder| !is_phase(folder));
    let text = |file: &str| text_of(&places.resolve(file)).unwrap_or_default();
    for file in
        UNSEARCHED.map(String::from).into_iter().chain(siblings).flat_map(|one| entries(&one))
    {
        let is_code = file.ends_with(".ts") || file.ends_with(".js");
        if is_code && !checked.files.contains(&file) && looks_like_a_module(&text(&file)) {
            checked.report(&rules::MISPLACED_HOOK, &file, "omp does not search this folder");
        }
    }
    for file in [".omp/hooks/pre", ".omp/hooks/post"].into_iter().flat_map(entries) {
        let name = file.rsplit('/').next().unwrap_or_default();
        let is_named = || checked.files.iter().any(|module| text(module).contains(name));
        if (file.ends_with(".sh") || file.ends_with(".py")) && !is_named() {
            let message = "omp runs no scripts, and no module names this one";
            checked.report(&rules::SKIPPED_NAME, &file, message);
        }
    }
}

/// `modules` holds each module that loads, with the events whose data it rewrites.
pub(super) fn check_order(modules: &[(&str, Vec<String>)], found: &mut Vec<Diagnostic>) {
    let numbered = |name: &str| name.starts_with(|c: char| c.is_ascii_digit());
    for (index, (file, events)) in modules.iter().enumerate() {
        let Some((folder, name)) = file.rsplit_once('/') else { continue };
        let is_unsorted =
            folder.contains(".omp/") && ["/pre", "/post"].iter().any(|one| folder.ends_with(one));
        let mut earlier = modules[..index].iter().filter_map(|(other, events)| {
            Some((other.strip_prefix(folder)?.strip_prefix('/')?, events))
        });
        let why = earlier.find_map(|(other, its_events)| {
            match events.iter().find(|event| its_events.contains(event)) {
                Some(event) => Some(format!("both this and `{other}` rewrite `{event}`")),
                None => (numbered(name) && numbered(other))
                    .then(|| format!("its number does not make it run after `{other}`")),
            }
        });
        let why = why.filter(|_| is_unsorted);
        found.extend(why.map(|why| Diagnostic::of_file(&ORDER, file, why)));
    }
}
