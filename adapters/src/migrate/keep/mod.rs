//! Backs up what a migration would remove or overwrite, unless it is known to exist elsewhere.

pub(super) mod hooks;
pub(super) mod registrations;

use hookspan_core::{Fault, adapter::Files};

use super::Plan;
use crate::{own_files, syntax::text::digest};

/// A backup of content that a migration has removed from a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kept {
    /// The new file, as a [portable path](hookspan_core::Places::resolve).
    pub path: String,
    /// The file that had the content.
    pub from: String,
}

/// Stages `text` in `folder` under a free name that ends in `name`, and returns its path.
fn stage(
    folder: &str,
    name: &str,
    from: &str,
    text: String,
    plan: &mut Plan,
) -> Result<String, Fault> {
    let mut start = format!("{folder}/{}", &digest(&text)[..8]);
    while plan.staged.read(&format!("{start}-{name}"))?.is_some_and(|present| present != text) {
        start.push('_');
    }
    let path = format!("{start}-{name}");
    plan.staged.write_first(&path, text);
    plan.kept.push(Kept { path: path.clone(), from: from.into() });
    Ok(path)
}

/// The folder of backups at the plan's scope.
fn folder(plan: &Plan) -> String {
    own_files::folder(plan.scope) + "kept"
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Backs up `text` from the file `from`, readable by the user alone. In the warning, `why` follows the
/// file's name.
pub(super) fn text(from: &str, text: String, why: &str, plan: &mut Plan) -> Result<(), Fault> {
    let path = stage(&folder(plan), name_of(from), from, text, plan)?;
    plan.staged.restrict(&path, &plan.places.resolve(from));
    plan.warnings.push(format!("{from} {why}. That is kept in {path}."));
    plan.private.insert(path);
    Ok(())
}
