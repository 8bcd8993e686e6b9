//! Finds what a detached hook may need and the copy does not have.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use hookspan_core::{Hook, Scope, absolute, adapter::Scan};

use super::take::{FilesToCopy, is_code};
use crate::{
    disk,
    syntax::{
        mentions::{self, in_name, in_path},
        program::Language,
    },
};

/// Ways in which scripts go up from a folder of hooks to the project.
const PARENT_PATHS: [&str; 3] = ["../..", ".parent.parent.parent", ".parents["];

/// The copied scripts, under each name by which other code may refer to them.
pub(super) type ScriptsByName<'a> = BTreeMap<&'a str, Vec<(&'a PathBuf, &'a String)>>;

pub(super) fn scripts_by_name<'a>(chosen: &'a FilesToCopy<'_>) -> ScriptsByName<'a> {
    let mut scripts = ScriptsByName::new();
    for (file, text) in chosen.texts.iter().filter(|(file, _)| is_code(file)) {
        let is_entry = ["__init__.py", "index.ts", "index.js"].iter().any(|it| file.ends_with(it));
        let package = file.parent().and_then(Path::file_name).filter(|_| is_entry);
        let names = [file.file_name(), file.file_stem(), package].into_iter().flatten();
        for name in names.filter_map(|name| name.to_str()) {
            scripts.entry(name).or_default().push((file, text));
        }
    }
    scripts
}

/// A phrase for each thing that `hook` would miss once the agent's folder is gone.
pub(super) fn find(
    chosen: &FilesToCopy<'_>,
    scripts: &ScriptsByName<'_>,
    hook: &Hook,
    scan: &Scan,
) -> BTreeSet<String> {
    let line = chosen.rewritten_hook(hook).handler.summary();
    let files = reached(chosen, scripts, &format!("{line} {}", scan.imports.join(" ")));
    let named = files.iter().map(|(file, text)| (chosen.places.portable(file), text));
    let texts: Vec<_> = [("the hook".to_owned(), &line)].into_iter().chain(named).collect();
    let mut missing = BTreeSet::new();
    let system = hook.system.name().to_uppercase();
    for (who, text) in &texts {
        let mentions = mentions::find(text, chosen.folders, chosen.places).into_iter();
        let paths = mentions.filter(|one| !one.in_comment).map(|one| one.written.to_owned());
        let variables = ["CONFIG_DIR", "HOME"].map(|end| format!("{system}_{end}"));
        let all = paths.chain(variables.into_iter().filter(|name| text.contains(name)));
        missing.extend(all.map(|what| format!("{who} names `{what}`, which is not copied")));
    }
    let is_moved = |file: &&PathBuf| chosen.copy_of(file).is_some();
    for (file, text) in files.iter().filter(|(file, _)| is_moved(file)) {
        if chosen.scope == Scope::Local && PARENT_PATHS.iter().any(|climb| text.contains(climb)) {
            let file = chosen.places.portable(file);
            missing
                .insert(format!("{file} climbs out of its folder, and its copy lies one deeper"));
        }
    }
    let words: BTreeSet<_> = texts.iter().flat_map(|(_, text)| words(text)).collect();
    for (path, why) in &chosen.left {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let imports = |file: &PathBuf| {
            Language::of_suffix(&file.to_string_lossy()) == Some(Language::JavaScript)
                && path.parent().is_some_and(|folder| file.starts_with(folder))
        };
        if words.contains(&*name) || name == "node_modules" && files.keys().any(imports) {
            missing.insert(format!("{} is not copied: {why}", chosen.places.portable(path)));
        }
    }
    missing
}

/// The names in code, with and without their suffixes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !mentions::is_comment(line));
    let names = code.flat_map(|line| line.split(|c| !in_name(c)));
    names.flat_map(|name| name.split('.').chain([name]))
}

/// The scripts that `start` refers to, directly or not, each with the text that will run. This covers
/// the copied scripts and the project's scripts that stay in place.
fn reached(
    chosen: &FilesToCopy<'_>,
    scripts: &ScriptsByName<'_>,
    start: &str,
) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut texts = vec![start.to_owned()];
    while let Some(text) = texts.pop() {
        let names: BTreeSet<_> = words(&text).collect();
        let copied = names.iter().filter_map(|name| scripts.get(name)).flatten();
        let copied = copied.map(|&(file, text)| (file.clone(), chosen.rewritten_file(file, text)));
        let paths = text.split(|c| !in_path(c)).filter(|word| word.contains(['/', '.']));
        let paths = paths.flat_map(|word| [Some(word), word.split_once('/').map(|(_, rest)| rest)]);
        let paths = paths.flatten().map(|word| absolute(word, chosen.top(), &chosen.places.home));
        let stays = |file: &PathBuf| {
            file.starts_with(chosen.top()) && !chosen.texts.contains_key(file) && is_code(file)
        };
        let staying = paths.filter(stays).map(|file| (file.clone(), disk::start_of_text(&file)));
        for (file, text) in copied.chain(staying) {
            if files.insert(file, text.clone()).is_none() {
                texts.push(text);
            }
        }
    }
    files
}
