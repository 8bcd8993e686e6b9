//! Keeps a hook that an agent's importer has copied from running beside its original.

use hookspan_core::{Hook, Places, System, adapter::Selection};

use crate::{agents::adapter, command::copies::is_copy};

/// Whether `hook` is a copy of one of `others`.
pub(crate) fn is_among<'a>(
    hook: &Hook,
    others: impl IntoIterator<Item = &'a Hook>,
    places: &Places,
) -> bool {
    adapter(hook.system).source.imports().is_some_and(|from| {
        others.into_iter().any(|other| other.system == from && is_copy(hook, other, places))
    })
}

/// The hooks that `system` loads by itself.
pub(crate) fn own_hooks(system: System, places: &Places) -> Vec<Hook> {
    let mut selection = Selection::default();
    selection.at_hook_time = true;
    adapter(system).source.read(places, &selection).hooks
}

/// The copies of `bridged` hooks in the host's own files.
pub(crate) fn at_host<'a>(
    host: System,
    bridged: impl Iterator<Item = &'a Hook> + Clone,
    places: &Places,
) -> Vec<Hook> {
    let own = adapter(host).source.imports().map(|_| own_hooks(host, places));
    own.into_iter().flatten().filter(|hook| is_among(hook, bridged.clone(), places)).collect()
}
