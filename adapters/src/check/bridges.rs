//! Finds the files of hookspan's own bridges that cannot be read, as after a merge with conflicts.

use hookspan_core::{
    Diagnostic, Places, Position, Rule, Scope, Severity, System, adapter::Checked,
};

use crate::{
    agents::adapter,
    module::shim,
    project::{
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

pub(super) fn check(places: &Places, hosts: impl Iterator<Item = System>) -> Checked {
    let mut checked = Checked::default();
    for (host, &scope) in hosts.flat_map(|host| Scope::ALL.iter().map(move |scope| (host, scope))) {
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
