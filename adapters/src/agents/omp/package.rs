//! A plugin as omp takes it: an npm package that lists the shim as an extension.

use hookspan_core::Fault;
use serde_json::{Value, json};

use super::host::register::shim_text;
use crate::package::{Installation, Installs, Package, Packaging, Part, command, npm};

pub(crate) static PACKAGING: Packaging =
    Packaging { write, installs: Installs::Folder, replaced_losses: &[] };

fn extensions(path: &str) -> Value {
    json!({"extensions": [path]})
}

fn write(package: &mut Package<'_>) -> Result<Installation, Fault> {
    // omp also reads the key of pi, which it comes from.
    let folder = npm::write(package, shim_text(), ("omp", extensions), &["pi"], false)?;
    Ok(Installation {
        commands: vec![command(&["omp", "plugin", "install", &package.absolute(&folder)])],
        note: None,
        loads: if folder == "." {
            &[Part::Skills, Part::Commands, Part::Agents, Part::McpServers]
        } else {
            &[]
        },
        folder,
    })
}
