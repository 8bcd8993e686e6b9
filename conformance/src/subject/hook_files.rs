//! Reads the hooks that an agent would load from a stage's files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use hookspan_adapters::{Found, Inventory};
use hookspan_core::adapter::Selection;
use hookspan_core::{Hook, Places, System};

use crate::error::Fault;
use crate::stage::Stage;

pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// The environment of an agent on `stage`.
pub(crate) fn variables(stage: &Stage) -> Variables {
    let any = stage.command("");
    any.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
}

/// The stage's folders, as an agent with these variables finds them.
pub(super) fn places(stage: &Stage, variables: Variables) -> Places {
    Places::new(&stage.project, &stage.home).with_vars(variables)
}

/// The hooks that the dialect's agent would load on `stage`, and then those in the files `settings`.
pub(crate) fn read_hooks(stage: &Stage, settings: &[&Path]) -> Result<Vec<Hook>, Fault> {
    read_hooks_with(stage, settings, variables(stage))
}

/// As [`read_hooks`], for an agent with these variables.
pub(crate) fn read_hooks_with(
    stage: &Stage,
    settings: &[&Path],
    variables: Variables,
) -> Result<Vec<Hook>, Fault> {
    // A user's project is tested with the hooks of every system that it has.
    let own = [stage.case.dialect];
    let systems = if stage.case.scenario.is_some() { System::ALL } else { &own };
    let read = |places: &Places, selection: &Selection| {
        let inventory = Inventory::read(places, systems, selection);
        let found = inventory.map_err(|fault| Fault::Broken(fault.to_string()))?.hooks;
        Ok::<_, Fault>(found.iter().map(Found::runnable).collect::<Vec<_>>())
    };
    let mut selection = Selection::default();
    selection.plugin_dirs.clone_from(&stage.case.plugin_dirs);
    selection.modules.clone_from(&stage.case.hook_paths);
    selection.as_documented = stage.case.is_documented();
    let mut hooks = read(&places(stage, variables), &selection)?;
    for file in settings {
        // Adapters read settings only where the agent finds them by itself.
        let elsewhere = tempfile::tempdir_in(&stage.root)?;
        let project = elsewhere.path().join("project");
        fs::create_dir_all(project.join(".claude"))?;
        fs::copy(file, project.join(".claude/settings.json"))?;
        let alone = Places::new(project, elsewhere.path()).with_vars::<&str, &str>([]);
        hooks.extend(read(&alone, &Selection::default())?);
    }
    Ok(hooks)
}
