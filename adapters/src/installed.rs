//! Finds an installed agent and its version without starting it, and lists the confirmed versions.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use hookspan_core::{Places, System, engine::find_programs};

use crate::disk;

/// The versions of an agent on which the suite has passed.
pub fn confirmed_versions(system: System) -> &'static [&'static str] {
    static ALL: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, version) in
            include_str!("confirmed.txt").lines().filter_map(|line| line.split_once(' '))
        {
            all.entry(name).or_default().push(version);
        }
        all
    });
    ALL.get(system.name()).map_or(&[], Vec::as_slice)
}

/// The first program of this name on `PATH`.
pub(crate) fn program(places: &Places, name: &str) -> Option<PathBuf> {
    find_programs(Path::new(name), &places.var("PATH")?).next()
}

/// The version of the program `name`, if npm installed it as one of `packages`.
pub(crate) fn npm_version(places: &Places, name: &str, packages: &[&str]) -> Option<String> {
    let program = program(places, name)?.canonicalize().ok()?;
    let above = program.ancestors().skip(1).take(2);
    let mut abouts = above.filter_map(|folder| disk::json(&folder.join("package.json")));
    let about = abouts.find(|about| packages.iter().any(|package| about["name"] == *package))?;
    about["version"].as_str().map(String::from)
}

/// Whether the agent is on `PATH`.
pub fn is_installed(places: &Places, system: System) -> bool {
    program(places, system.name()).is_some()
}
