//! omp's names for MCP tools, which lose case, punctuation and where the server's name ends.

use hookspan_core::adapter::PathBase;

use crate::disk;

pub(super) const PREFIX: &str = "mcp__";

/// The files in which omp finds MCP servers.
const CONFIGURATIONS: &[&str] = &[
    ".omp/mcp.json",
    ".omp/.mcp.json",
    "~/.omp/agent/mcp.json",
    "~/.omp/agent/.mcp.json",
    "mcp.json",
    ".mcp.json",
    ".claude/mcp.json",
    ".claude/.mcp.json",
    ".cursor/mcp.json",
];

/// A name that keeps both parts as they are. omp never puts two underscores after the prefix.
pub(in crate::agents::omp) fn spelled_out(server: &str, tool: &str) -> String {
    format!("{PREFIX}{server}__{tool}")
}

/// The name that omp gives to a server's tool.
pub(super) fn minted(server: &str, tool: &str) -> String {
    let server = flattened(server);
    let tool = flattened(tool);
    format!("{PREFIX}{server}_{}", tool.strip_prefix(&format!("{server}_")).unwrap_or(&tool))
}

fn flattened(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// The server and the tool behind a name, if it is an MCP tool's.
pub(super) fn names(name: &str, at: PathBase<'_>) -> Option<(String, String)> {
    let rest = name.strip_prefix(PREFIX)?;
    if let Some((server, tool)) = rest.split_once("__") {
        return Some((server.into(), tool.into()));
    }
    let servers = CONFIGURATIONS.iter().filter_map(|file| {
        let configuration = disk::json(&at.absolute(file))?;
        Some(configuration["mcpServers"].as_object()?.keys().cloned().collect::<Vec<_>>())
    });
    let candidates = servers.flatten().filter_map(|server| {
        let tool = rest.strip_prefix(&flattened(&server))?.strip_prefix('_')?;
        Some((server, tool.to_owned()))
    });
    candidates.min_by_key(|(_, tool)| tool.len()).or_else(|| {
        let (server, tool) = rest.split_once('_').unwrap_or((rest, ""));
        Some((server.into(), tool.into()))
    })
}
