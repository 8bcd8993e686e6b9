//! A plugin as Codex takes it. With a manifest of its own, Codex leaves Claude Code's hooks file alone.

use hookspan_core::Fault;
use serde_json::json;

use super::{TABLE, host::capabilities::WEB_SEARCH_UNSEEN};
use crate::{
    command::registration::package::events,
    loss::WEB_SEARCH_OFF,
    package::{Installation, Installs, Package, Packaging, Part, command},
};

const MANIFEST: &str = ".codex-plugin/plugin.json";
const MARKETPLACE: &str = ".agents/plugins/marketplace.json";

pub(crate) static PACKAGING: Packaging = Packaging {
    write,
    installs: Installs::RenamedFolder,
    replaced_losses: &[(&WEB_SEARCH_OFF, &WEB_SEARCH_UNSEEN)],
};

fn write(package: &mut Package<'_>) -> Result<Installation, Fault> {
    let folder = package.folder();
    let word = format!(r#""$PLUGIN_ROOT"/{folder}"#);
    let hooks = events(&TABLE, package, ("", &word), |handler| json!([{"hooks": [handler]}]));
    package.add_json("hooks.json", &json!({"hooks": hooks}));
    let name = package.describe_in(MANIFEST)?;
    package.keys.require(MANIFEST, "hooks", format!("./{folder}/hooks.json").into())?;
    let id = package.in_marketplace(MARKETPLACE, &name)?;
    Ok(Installation {
        folder: ".".into(),
        commands: vec![
            command(&["codex", "plugin", "marketplace", "add", &package.absolute(".")]),
            command(&["codex", "plugin", "add", &id]),
        ],
        note: Some("Codex skips the hooks until the user approves them in `/hooks`."),
        // Codex turns each command into a skill.
        loads: &[Part::Skills, Part::Commands, Part::McpServers],
    })
}
