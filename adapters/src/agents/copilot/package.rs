//! A plugin as Copilot CLI takes it. With a manifest of its own, it leaves Claude Code's hooks file alone.

use hookspan_core::Fault;
use serde_json::json;

use super::TABLE;
use crate::{
    command::registration::package::events,
    package::{Installation, Installs, Package, Packaging, Part, command},
};

const MANIFEST: &str = ".github/plugin/plugin.json";
const MARKETPLACE: &str = ".github/plugin/marketplace.json";
/// Copilot starts a plugin's hook in the plugin's folder.
const TO_PROJECT: &str = r#"cd "${COPILOT_PROJECT_DIR:-.}"; "#;

pub(crate) static PACKAGING: Packaging =
    Packaging { write, installs: Installs::Folder, replaced_losses: &[] };

fn write(package: &mut Package<'_>) -> Result<Installation, Fault> {
    let folder = package.folder();
    let word = format!(r#""$PLUGIN_ROOT"/{folder}"#);
    let hooks = events(&TABLE, package, (TO_PROJECT, &word), |handler| json!([handler]));
    package.add_json("hooks.json", &json!({"version": 1, "hooks": hooks}));
    let name = package.describe_in(MANIFEST)?;
    package.keys.require(MANIFEST, "hooks", format!("./{folder}/hooks.json").into())?;
    let id = package.in_marketplace(MARKETPLACE, &name)?;
    package.keys.suggest(MARKETPLACE, "owner", json!({"name": package.about.author}))?;
    Ok(Installation {
        folder: ".".into(),
        commands: vec![
            command(&["copilot", "plugin", "marketplace", "add", &package.absolute(".")]),
            command(&["copilot", "plugin", "install", &id]),
        ],
        note: Some("Copilot CLI runs no plugin's hooks when an editor drives it (`--acp`)."),
        loads: &[Part::Skills, Part::Commands, Part::Agents, Part::McpServers],
    })
}
