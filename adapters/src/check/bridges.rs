//! Finds the files of hookspan's own bridges that cannot be read, as after a merge with conflicts, and
//! the hooks that need a bridge.

use hookspan_core::{
    Diagnostic, Places, Position, Rule, Scope, Severity, System, adapter::Checked,
};

use crate::{
    agents::adapter,
    module::shim,
    project::{
        copies,
        manifest::{self, Manifest},
        stored,
    },
    syntax::code,
};

pub(super) static BROKEN: Rule = Rule::new(
    "bridge-file-broken",
    Severity::Error,
    "The agent skips a broken shim, so no bridged hook runs; with a broken manifest, every call is blocked.",
    "Resolve the conflict or restore the file, then run `hookspan migrate` again.",
);

pub(super) static NEEDED: Rule = Rule::new(
    "bridge-needed",
    Severity::Warning,
    "Copilot CLI runs a project's Claude Code hooks by itself, with other keys in the payload. A guard then blocks every call, or none.",
    "Run `hookspan migrate --to copilot`, which gives each hook its own payload and makes the entry step aside.",
);

/// The finding for hooks that `host` misreads, if the project has files of that agent or a bridge to it.
fn misread(places: &Places, host: System, scope: Scope) -> Option<Diagnostic> {
    let manifest = manifest::path(host, Scope::Project);
    let mut marks = adapter(host).host.marks().iter().copied().chain([&*manifest]);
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

pub(super) fn check(places: &Places, hosts: impl Iterator<Item = System>) -> Checked {
    let mut checked = Checked::default();
    for (host, &scope) in hosts.flat_map(|host| Scope::ALL.iter().map(move |scope| (host, scope))) {
        checked.diagnostics.extend(misread(places, host, scope));
        let manifest = manifest::path(host, scope);
        for file in adapter(host).host.files_at(scope, places).into_iter().chain([manifest.clone()])
        {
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
