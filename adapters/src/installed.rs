//! What can be told about an installed agent without starting it.

use std::path::{Path, PathBuf};

use hookspan_core::{Places, engine::find_programs};

use crate::disk;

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
