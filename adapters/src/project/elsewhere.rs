//! Keeps paths of this machine out of a manifest that a team commits.
//!
//! For a plugin or module outside the project, the manifest holds a stand-in with its name alone.
//! The real path is in a file beside it, which git ignores.

use std::collections::BTreeMap;

use hookspan_core::{Fault, Places, adapter::Files};
use serde_json::Value;

use super::stored;
use crate::own_files;

const ENDING: &str = ".elsewhere";
/// The name of the file with the real paths.
pub(crate) const PATHS: &str = "paths.json";

/// The folder of a bridge's real paths. Its stand-ins are spelled as paths in this folder.
pub(crate) fn folder(stem: &str) -> String {
    format!("{stem}{ENDING}")
}

/// The name of the plugin or module, if `path` is a stand-in.
pub(crate) fn name<'a>(path: &'a str, stem: &str) -> Option<&'a str> {
    path.strip_prefix(stem)?.strip_prefix(ENDING)?.strip_prefix('/')
}

/// Whether `path` is a stand-in of any bridge, or is below one.
pub(crate) fn is_stand_in(path: &str) -> bool {
    path.starts_with(own_files::FOLDER) && path.contains(&format!("{ENDING}/"))
}

/// Replaces a path wherever a string of the JSON `text` starts with it.
fn replace(text: &str, old: &str, new: &str) -> String {
    let open = |path: &str| Value::from(path).to_string().strip_suffix('"').map(String::from);
    let old = open(old).unwrap_or_default();
    let new = open(new).unwrap_or_default();
    ["\"", "/", " "]
        .iter()
        .fold(text.into(), |text, end| text.replace(&format!("{old}{end}"), &format!("{new}{end}")))
}

/// The manifest `text` with stand-ins for those of `paths` that are absolute.
pub(crate) fn set_aside<'a>(
    mut text: String,
    paths: impl Iterator<Item = &'a String>,
    stem: &str,
    files: &mut dyn Files,
) -> String {
    let (folder, mut real) = (folder(stem), BTreeMap::<String, &String>::new());
    for path in paths.filter(|path| path.starts_with('/')) {
        let mut stand_in = format!("{folder}/{}", path.rsplit('/').next().unwrap_or_default());
        while real.get(&stand_in).is_some_and(|other| *other != path) {
            stand_in.push('_');
        }
        text = replace(&text, path, &stand_in);
        real.insert(stand_in, path);
    }
    for (file, text) in [(PATHS, stored::print(&real)), (".gitignore", "*\n".into())] {
        let file = format!("{folder}/{file}");
        if real.is_empty() { files.remove(&file) } else { files.write(&file, text) }
    }
    text
}

/// The manifest `text` with the real paths, as far as this machine has them.
pub(crate) fn restore(text: String, stem: &str, places: &Places) -> Result<String, Fault> {
    let (folder, file) = (folder(stem), format!("{}/{PATHS}", folder(stem)));
    let Some(real) =
        text.contains(&folder).then(|| stored::read(places, &file)).transpose()?.flatten()
    else {
        return Ok(text);
    };
    let real: BTreeMap<String, String> = serde_json::from_str(&real).map_err(|error| {
        Fault::new(&file, error, "Remove it, and migrate again with `--plugin-dir` or `--hook`.")
    })?;
    Ok(real.iter().fold(text, |text, (stand_in, path)| replace(&text, stand_in, path)))
}
