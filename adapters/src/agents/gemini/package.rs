//! A plugin as an extension of Gemini CLI. It needs a folder of its own, since Gemini reads hooks
//! only from `hooks/hooks.json`, which is Claude Code's file too.

use hookspan_core::Fault;
use serde_json::{Value, json};

use super::TABLE;
use crate::{
    command::registration::package::events,
    package::{Installation, Installs, Package, Packaging, command},
};

/// Holds the extension's folder. In a command, Gemini would paste that path in as code.
const VARIABLE: &str = "HOOKSPAN_EXTENSION";

pub(crate) static PACKAGING: Packaging =
    Packaging { write, installs: Installs::PackageAlone, replaced_losses: &[] };

fn write(package: &mut Package<'_>) -> Result<Installation, Fault> {
    let about = package.about;
    let entry = |mut handler: Value| {
        // Gemini runs only one of the handlers that have the same name and command.
        handler["name"] = format!("hookspan-{}", about.name).into();
        // In an extension's entries Gemini fills in no variable of its environment.
        if let Some(variables) = handler["env"].as_object_mut() {
            variables.retain(|_, value| !value.as_str().is_some_and(|text| text.starts_with("${")));
        }
        handler["env"][VARIABLE] = "${extensionPath}".into();
        json!([{"hooks": [handler]}])
    };
    let hooks = events(&TABLE, package, ("", &format!(r#""${{{VARIABLE}-}}""#)), entry);
    package.add_json("hooks/hooks.json", &json!({"hooks": hooks}));
    package
        .add_json("gemini-extension.json", &json!({"name": about.name, "version": about.version}));
    let folder = package.folder();
    let path = package.absolute(&folder);
    Ok(Installation {
        folder,
        commands: vec![command(&["gemini", "extensions", "install", &path, "--consent"])],
        note: Some("Gemini CLI skips all hooks in a folder that the user has not trusted."),
        loads: &[],
    })
}
