//! Works out which hooks an agent will still have in its own files once a plan is applied.

use std::{cell::LazyCell, collections::BTreeMap, os::unix::fs::MetadataExt, slice};

use hookspan_core::{Fault, Hook, Places, System, adapter::Files};

use super::Plan;
use crate::{
    agents::adapter,
    own_files,
    project::{detached, staged::Staged},
};

/// A view of the staged files that only records whether something would be written.
struct Trial<'a> {
    staged: &'a Staged,
    has_written: bool,
}

impl Files for Trial<'_> {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        self.staged.read(path)
    }

    fn write(&mut self, _: &str, _: String) {
        self.has_written = true;
    }

    fn remove(&mut self, _: &str) {
        self.has_written = true;
    }

    fn places(&self) -> &Places {
        self.staged.places()
    }
}

/// The hooks that `system` will load by itself, from files that are not hookspan's.
pub(super) fn hooks_at_home(system: System, plan: &Plan) -> Vec<Hook> {
    // An agent's writer adds only the hooks that its file lacks.
    let are_present = |hooks: &[Hook]| {
        let mut trial = Trial { staged: &plan.staged, has_written: false };
        let source = adapter(system).source();
        let tried = source.and_then(|it| it.write(hooks, &BTreeMap::new(), plan.scope, &mut trial));
        tried.is_ok() && !trial.has_written
    };
    let hooks = detached::at_home(system, plan.scope, &plan.places);
    // Each trial parses the file, so try all hooks at once before trying them one by one.
    let all_are_present = LazyCell::new(|| are_present(&hooks));
    let remains = |hook: &&Hook| {
        let file = hook.module().map_or(&hook.origin.file, |module| &module.path);
        if lies_in_own_folder(file, plan) {
            return false;
        }
        if !plan.staged.is_touched(file) || file.ends_with(".toml") && plan.staged.will_exist(file)
        {
            return true;
        }
        if hook.module().is_some() {
            return plan.staged.will_exist(file);
        }
        *all_are_present || are_present(slice::from_ref(hook))
    };
    hooks.iter().filter(remains).cloned().collect()
}

fn lies_in_own_folder(file: &str, plan: &Plan) -> bool {
    let real = |path: &str| plan.places.resolve(path).canonicalize().ok();
    let both = real(file).zip(real(&own_files::folder(plan.scope)));
    both.is_some_and(|(file, folder)| file.starts_with(folder))
}

/// Whether the file `home` is a link to `copy`, or to another file of hookspan's.
pub(super) fn leads_to(home: &str, copy: &str, plan: &Plan) -> bool {
    let inode =
        |path: &str| plan.places.resolve(path).metadata().ok().map(|it| (it.dev(), it.ino()));
    lies_in_own_folder(home, plan) || inode(home).is_some_and(|home| Some(home) == inode(copy))
}
