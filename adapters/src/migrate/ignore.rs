//! Keeps a local bridge out of version control: a committed shim without its manifest would block everybody else.

use hookspan_core::{Fault, Scope, System, adapter::Files};

use crate::{
    agents::adapter,
    module::shim,
    own_files::FOLDER,
    project::{detached, manifest},
};

const RULES: &str = "# hookspan shim: a local bridge stays out of version control.\n/.gitignore\n/*.local.*\n/*_local.*\n/*.local/\n";

/// The ignore files beside a local bridge's files, each with the file that it is for.
fn ignore_files(host: System, files: &dyn Files) -> Vec<(String, String)> {
    let agent = adapter(host).host;
    let registered = match files.places() {
        Some(places) => agent.files_at(Scope::Local, places),
        None => agent.files(Scope::Local),
    };
    let files = registered.into_iter().chain([manifest::path(host, Scope::Local)]);
    let in_project = files.filter(|file| !file.starts_with("~/"));
    in_project
        .filter_map(|file| Some((format!("{}/.gitignore", file.rsplit_once('/')?.0), file)))
        .collect()
}

/// Writes the ignore files, and returns a warning for each that is the user's own.
pub(super) fn add(host: System, files: &mut dyn Files) -> Vec<String> {
    let refused = ignore_files(host, files)
        .into_iter()
        .filter(|(ignore, _)| shim::install(ignore, RULES, files).is_err());
    refused
        .map(|(ignore, file)| {
            format!("Make sure that git ignores {file}; hookspan leaves your {ignore} alone.")
        })
        .collect()
}

/// Puts the ignore file back for a local detached copy that outlives its bridges.
pub(super) fn keep_for_copy(files: &mut dyn Files) -> Result<(), Fault> {
    let ignore = format!("{FOLDER}/.gitignore");
    if files.read(&detached::record_path(Scope::Local))?.is_some() && files.read(&ignore)?.is_none()
    {
        shim::install(&ignore, RULES, files)?;
    }
    Ok(())
}

/// Removes the ignore files that no other local bridge needs.
pub(super) fn remove(host: System, files: &mut dyn Files) -> Result<(), Fault> {
    let mut needed = Vec::new();
    for &other in System::ALL.iter().filter(|&&other| other != host) {
        if files.read(&manifest::path(other, Scope::Local))?.is_some() {
            needed.extend(ignore_files(other, files).into_iter().map(|(ignore, _)| ignore));
        }
    }
    ignore_files(host, files)
        .iter()
        .filter(|(ignore, _)| !needed.contains(ignore))
        .try_for_each(|(ignore, _)| shim::remove(ignore, files))
}
