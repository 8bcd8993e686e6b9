//! The simulated agent's calls of the stdio MCP servers in a project's `.mcp.json`.

use std::fs;

use hookspan_core::{EventKind, Payload, ToolResult};
use serde_json::{Value, json};

use super::agent::Agent;
use super::conversation::Conversation;
use crate::case::text_of;
use crate::error::Fault;
use crate::piped::Piped;

const PROTOCOL: &str = "2025-06-18";

struct Server<'a> {
    name: &'a str,
    process: Piped<'a>,
    requests: u32,
}

impl Agent<'_> {
    /// Starts `server` for this one call.
    pub(super) fn call_mcp(
        &self,
        talk: &mut Conversation,
        server: &str,
        tool: &str,
        arguments: &Value,
    ) -> Result<ToolResult, Fault> {
        let missing = || Ok(ToolResult::new(format!("Error: no MCP tool {server}/{tool}"), true));
        let bytes = fs::read(self.stage.path(".mcp.json")).unwrap_or_default();
        let config: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut servers = config["mcpServers"].as_object().into_iter().flatten();
        let Some((name, entry)) = servers.find(|(name, _)| alike(name, server)) else {
            return missing();
        };
        let mut command = self.stage.command(text_of(&entry["command"]));
        command.args(entry["args"].as_array().into_iter().flatten().map(text_of));
        let variables = entry["env"].as_object().into_iter().flatten();
        command.envs(variables.map(|(name, value)| (name, text_of(value))));
        let peer = &mut Server { name, process: Piped::start(command, self.stage)?, requests: 0 };

        let client = json!({ "name": "hookspan", "version": env!("CARGO_PKG_VERSION") });
        let hello = json!({ "protocolVersion": PROTOCOL, "capabilities": { "elicitation": {} }, "clientInfo": client });
        self.request(talk, peer, "initialize", hello)?;
        peer.process.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        let listed = self.request(talk, peer, "tools/list", json!({}))?;
        let names = listed["tools"].as_array().into_iter().flatten();
        let Some(name) = names.map(|tool| text_of(&tool["name"])).find(|name| alike(name, tool))
        else {
            return missing();
        };
        let result = self.request(
            talk,
            peer,
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        )?;
        let blocks = result["content"].as_array().into_iter().flatten();
        let text: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        Ok(ToolResult::new(text.join("\n"), result.is_null() || result["isError"] == true))
    }

    /// The result of one request; null if the server answers with an error.
    fn request(
        &self,
        talk: &mut Conversation,
        server: &mut Server<'_>,
        method: &str,
        params: Value,
    ) -> Result<Value, Fault> {
        server.requests += 1;
        let id = server.requests;
        server
            .process
            .send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        loop {
            let message = server.process.message("an MCP server's answer")?;
            if message["method"] == "elicitation/create" {
                let action = self.elicit(talk, server.name, &message["params"])?;
                let result = json!({ "action": action });
                server
                    .process
                    .send(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }));
            } else if message["id"] == id && message["method"].is_null() {
                return Ok(message["result"].clone());
            }
        }
    }

    /// Puts a server's question to the user, and gives the action to answer with.
    fn elicit(&self, talk: &mut Conversation, server: &str, asked: &Value) -> Result<&str, Fault> {
        let question = json!({
            "mcp_server_name": server, "message": asked["message"], "mode": "form",
            "requested_schema": asked["requestedSchema"],
        });
        if self.refusal(talk, EventKind::Elicitation, question)?.is_some() {
            return Ok("decline");
        }
        let mut action = if self.stage.answer_dialog()? { "accept" } else { "decline" };
        let answer = json!({ "mcp_server_name": server, "mode": "form", "action": action });
        if self.refusal(talk, EventKind::ElicitationResult, answer)?.is_some() {
            action = "decline";
        }
        let message = format!("The user answered {server}: {action}");
        let payload = Payload::Notification { kind: "elicitation_response".into(), message };
        self.raise(talk, EventKind::Notification, payload)?;
        Ok(action)
    }
}

/// Agents fold the case and the punctuation of MCP names, each in its own way.
fn alike(configured: &str, called: &str) -> bool {
    let fold = |name: &str| name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    fold(configured) == fold(called)
}
