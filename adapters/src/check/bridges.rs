//! Checks hookspan's own files: the detached copies, and bridge files that are broken, for example by a
//! merge conflict. Also finds hooks that need a bridge.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Diagnostic, Places, Position, Scope, System,
    adapter::{Reading, Selection},
};

use super::{linter::Checked, systems::linter};
use crate::{
    agents::adapter,
    module::shim,
    own_files::list_path,
    project::{
        copies,
        detached::{self, Record},
        manifest::{self, Manifest},
        stored,
    },
    rule::rules,
    syntax::code,
};

rules! {
    BROKEN: "bridge-file-broken", Error,
        "The agent skips a broken shim, so no bridged hook runs; with a broken manifest, every call is blocked.",
        "Resolve the conflict or restore the file, then run `hookspan migrate` again.";
    NEEDED: "bridge-needed", Warning,
        "Copilot CLI runs a project's Claude Code hooks by itself, with other keys in the payload. A guard then blocks every call, or none.",
        "Run `hookspan migrate --to copilot`, which gives each hook its own payload and makes the entry step aside.";
}

/// Reports hooks that `host` runs with the wrong payload, if the project uses that agent.
fn misread(places: &Places, host: System, scope: Scope) -> Option<Diagnostic> {
    let manifest = manifest::path(host, Scope::Project);
    let mut marks = adapter(host).host.info().marks.iter().copied().chain([&*manifest]);
    let mark = marks.find(|mark| places.resolve(mark).exists())?;
    let (first, _) = copies::loaded(host, scope, places)?;
    let text = stored::read(places, &first.file).ok()??;
    let at: usize = text.split_inclusive('\n').take(first.line? as usize - 1).map(str::len).sum();
    let at = at + text[at..].len() - text[at..].trim_start().len();
    let why = format!(
        "this project uses {} too ({mark}), and no bridge runs these hooks for it",
        host.title()
    );
    Some(Diagnostic::new(&NEEDED, &first.file, Position::of(&text, at..at + 1), why))
}

/// Checks the detached copies of `systems` by the same rules as the originals.
pub(super) fn check_copies(places: &Places, systems: &[System], selection: &Selection) -> Checked {
    let mut checked = Checked::default();
    for &scope in Scope::ALL {
        let parts =
            Record::load(places, scope).map(|record| record.systems).unwrap_or_else(|fault| {
                checked.report(&BROKEN, &detached::record_path(scope), &fault.cause);
                BTreeMap::new()
            });
        for (system, part) in parts.into_iter().filter(|(system, _)| systems.contains(system)) {
            let list = list_path(system, scope);
            let reading = part.read(system, scope, places).unwrap_or_else(|fault| {
                checked.report(&BROKEN, &list, &fault.cause);
                Reading::default()
            });
            let mut selection = selection.clone();
            let mut files: BTreeSet<_> = reading.searched.into_iter().map(|one| one.path).collect();
            for hook in
                reading.hooks.iter().filter(|hook| hook.module().is_none_or(|it| !it.by_name))
            {
                selection.as_documented |= hook.module().is_some_and(|module| module.as_documented);
                files.insert(hook.origin.file.clone());
            }
            for (file, checks) in files.iter().filter_map(|file| Some((file, linter(system)?))) {
                checked.merge(checks.file(file, places, &selection));
            }
            checked.files.push(list);
        }
    }
    checked
}

pub(super) fn check(places: &Places, hosts: &[System]) -> Checked {
    let mut checked = Checked::default();
    for (host, &scope) in
        hosts.iter().flat_map(|&host| Scope::ALL.iter().map(move |scope| (host, scope)))
    {
        checked.diagnostics.extend(misread(places, host, scope));
        let manifest = manifest::path(host, scope);
        for file in adapter(host).host.files(scope, places).into_iter().chain([manifest.clone()]) {
            let Ok(Some(text)) = stored::read(places, &file) else { continue };
            let error = match file == manifest {
                true => Manifest::load(places, host, scope).err().map(|fault| (fault.cause, 0)),
                false if shim::is_shim(&text) => code::syntax_error(&file, &text),
                false => continue,
            };
            let Some((why, at)) = error else { continue };
            let conflict = format!("\n{text}").find("\n<<<<<<< ");
            let (why, at) = conflict.map_or((why, at), |at| ("it has conflict markers".into(), at));
            let position = Position::of(&text, at..at + 1);
            checked.diagnostics.push(Diagnostic::new(&BROKEN, &file, position, why));
            checked.files.push(file);
        }
    }
    checked
}
