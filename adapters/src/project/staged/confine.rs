//! Keeps a migration's writes inside its scope, whatever links and manifests came with a clone.

use std::path::{Path, PathBuf};

use hookspan_core::{Fault, Places};

use super::Change;
use crate::{git, own_files::is_own};

/// The real file that a change replaces. Fails if the scope whose folder is `root` may not write it.
pub(super) fn destination(change: &Change, root: &Path, places: &Places) -> Result<PathBuf, Fault> {
    let refuse = |cause: String, way_out: &str| Err(Fault::new(&change.path, cause, way_out));
    let path = places.resolve(&change.path);
    let present = path.ancestors().skip(1).find(|up| up.symlink_metadata().is_ok()).unwrap_or(root);
    let Some(folder) = present.canonicalize().ok().filter(|real| real.is_dir()) else {
        let cause = format!("{} is not a folder", places.portable(present));
        return refuse(cause, "Move it away, then migrate again.");
    };
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    if !folder.starts_with(&root) {
        let cause =
            format!("it would be written to {}, outside {}", folder.display(), root.display());
        return refuse(cause, "Replace the link with a real folder, or choose another `--scope`.");
    }
    let mut real = folder.join(path.strip_prefix(present).unwrap_or(&path));
    if real.is_symlink() {
        let is_settings =
            change.path.ends_with(".json") && !is_own(&change.path) && change.after.is_some();
        // A link that the user made may lead anywhere. A committed link must stay inside the scope.
        let is_users = || change.path.starts_with("~/") || !git::may_track(&real);
        match real.canonicalize() {
            Ok(target) if is_settings && (target.starts_with(&root) || is_users()) => real = target,
            _ => {
                let cause = "it is a symbolic link that hookspan will not write through";
                return refuse(cause.into(), "Replace the link with a real file, or remove it.");
            }
        }
    }
    // Git runs the programs that its configuration names.
    if real
        .strip_prefix(&root)
        .unwrap_or(&real)
        .iter()
        .any(|part| part.eq_ignore_ascii_case(".git"))
    {
        let cause = format!("it would be written to {}, which is git's own", real.display());
        return refuse(
            cause,
            "Remove the link, or the entry of the manifest or model, that leads there.",
        );
    }
    Ok(real)
}
