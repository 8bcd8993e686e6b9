//! A plugin as opencode takes it: an npm package whose main module is the shim.

use hookspan_core::Fault;

use super::SHIM;
use crate::{
    module::shim,
    package::{Installation, Installs, Package, Packaging, command, npm},
};

pub(crate) static PACKAGING: Packaging =
    Packaging { write, installs: Installs::Folder, replaced_losses: &[] };

fn write(package: &mut Package<'_>) -> Result<Installation, Fault> {
    // Without `main`, that file is the package's main module.
    let has_index = ["index.js", "index.ts"].iter().any(|name| package.root.join(name).exists());
    let folder = npm::write(
        package,
        shim::join(&SHIM),
        ("main", |path| path.into()),
        &["exports"],
        has_index,
    )?;
    Ok(Installation {
        commands: vec![command(&["opencode", "plugin", "--global", &package.absolute(&folder)])],
        folder,
        note: Some(
            "For opencode 2, add that path to `plugins` in opencode.json, with `file:` before it.",
        ),
        loads: &[],
    })
}
