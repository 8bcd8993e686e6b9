//! Reads what a plugin's manifest says about it, and which parts it has besides hooks.

use std::path::Path;

use hookspan_core::Fault;

use super::{MANIFEST, describe};
use crate::{
    package::{About, Part},
    syntax::document::{self, Node},
};

/// Each part, with its usual place and the key that names another.
const PARTS: [(Part, &str, &str); 6] = [
    (Part::Skills, "skills", "skills"),
    (Part::Commands, "commands", "commands"),
    (Part::Agents, "agents", "agents"),
    (Part::McpServers, ".mcp.json", "mcpServers"),
    (Part::LspServers, ".lsp.json", "lspServers"),
    (Part::OutputStyles, "output-styles", "outputStyles"),
];

pub(crate) fn about_plugin(root: &Path) -> Result<About, Fault> {
    if ![MANIFEST, "hooks/hooks.json"].iter().any(|file| root.join(file).is_file()) {
        let cause = format!("this is not a Claude Code plugin: it has no {MANIFEST}");
        return Err(Fault::new(root.display(), cause, "Name the plugin's own folder."));
    }
    let manifest = document::load(&root.join(MANIFEST));
    let field = |key: &str| manifest.as_ref()?.root.get(key);
    let text = |node: Option<&Node>| node.and_then(Node::as_str).map(String::from);
    let (written, _) = describe(root);
    let words = written.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_lowercase();
    if name.is_empty() {
        let cause = format!("the other agents cannot take the name `{written}`");
        return Err(Fault::new(MANIFEST, cause, "Give it a `name` with Latin letters or digits."));
    }
    let has =
        |(_, place, key): &&(Part, &str, &str)| root.join(place).exists() || field(key).is_some();
    Ok(About {
        version: text(field("version")).unwrap_or_else(|| "0.0.0".into()),
        description: text(field("description")).unwrap_or(written),
        author: text(field("author").and_then(|it| it.get("name"))).unwrap_or_else(|| name.clone()),
        parts: PARTS.iter().filter(has).map(|(part, ..)| *part).collect(),
        name,
    })
}
