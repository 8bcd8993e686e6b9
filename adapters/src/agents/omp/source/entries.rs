//! The modules that a folder holds, by omp's conventions.

use std::{
    fs::FileType,
    path::{Path, PathBuf},
};

use crate::{
    agents::omp::messages::{list, text},
    disk,
};

/// The file endings of modules, in order of preference.
pub(super) const ENDINGS: &[&str] = &[".ts", ".js"];

/// The file endings of modules in an installed plugin.
pub(super) const PLUGIN_ENDINGS: &[&str] = &[".ts", ".js", ".mjs", ".cjs"];

/// A folder's entries, by name.
pub(super) fn children(folder: &Path) -> Vec<(String, PathBuf, FileType)> {
    let entry = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.into();
        let kind = path.symlink_metadata().ok()?.file_type();
        Some((name, path, kind))
    };
    let mut children: Vec<(String, _, _)> =
        disk::list(folder).into_iter().flatten().filter_map(entry).collect();
    children.sort_by(|a, b| a.0.cmp(&b.0));
    children
}

pub(crate) fn is_module(name: &str) -> bool {
    !name.starts_with('.') && (name.ends_with(".ts") || name.ends_with(".js"))
}

/// The modules of a folder that is one extension: those that its package lists, or its index.
pub(super) fn entry_points(folder: &Path) -> Vec<PathBuf> {
    as_one_extension(folder, ENDINGS).unwrap_or_default()
}

fn as_one_extension(folder: &Path, endings: &[&str]) -> Option<Vec<PathBuf>> {
    let index = |folder: &Path| {
        endings.iter().map(|end| folder.join(format!("index{end}"))).find(|file| file.is_file())
    };
    let package = disk::json(&folder.join("package.json")).unwrap_or_default();
    let declared = list(&package.get("omp").unwrap_or(&package["pi"])["extensions"]);
    if declared.is_empty() {
        return index(folder).map(|index| vec![index]);
    }
    let paths = declared.iter().map(|entry| hookspan_core::absolute(text(entry), folder, folder));
    Some(paths.filter_map(|path| if path.is_file() { Some(path) } else { index(&path) }).collect())
}

/// The modules in a folder that the user names. Either the folder is one extension, or each entry is one.
pub(super) fn below(folder: &Path, endings: &[&str]) -> Vec<PathBuf> {
    as_one_extension(folder, endings).unwrap_or_else(|| {
        let modules = |(name, path, _): (String, PathBuf, FileType)| {
            let is_code = endings.iter().any(|end| name.ends_with(end)) && !name.ends_with(".d.ts");
            if is_code && path.is_file() {
                Some(vec![path])
            } else {
                as_one_extension(&path, endings)
            }
        };
        children(folder).into_iter().filter_map(modules).flatten().collect()
    })
}

/// Whether an ignore file between the module and the project names the module itself.
pub(super) fn is_ignored(path: &Path, project: &Path) -> bool {
    let folders = path.ancestors().skip(1).take_while(|up| up.starts_with(project));
    let mut verdicts = [".ignore", ".gitignore"].into_iter().flat_map(|file| {
        folders.clone().map(move |up| disk::ignore_rules(up, file).matched(path, false).map(drop))
    });
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

pub(super) fn extension_id(path: &Path) -> String {
    let name = match path.file_stem() {
        Some(stem) if stem == "index" => path.parent().and_then(Path::file_name),
        stem => stem,
    };
    format!("extension-module:{}", name.unwrap_or_default().to_string_lossy())
}
