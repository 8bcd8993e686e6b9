//! Finds the server of an `mcp_tool` handler, and fills in the call's arguments.

use hookspan_core::{Hook, Places, adapter::Job};
use serde_json::{Value, json};

use super::{OpenEvent, environment};
use crate::{
    agents::claude::source::{folders, options, run_settings::RunSettings},
    syntax::{
        document::{self, Document, Node},
        text::substitute,
    },
};

/// A configured server.
pub(crate) struct Server {
    pub config: Value,
    /// Whose it is, as payloads spell that.
    source: &'static str,
}

/// Why hookspan has no server to call.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoServer {
    #[error("no MCP server named `{0}` is configured")]
    Unknown(String),
    #[error("the MCP server `{0}` is remote")]
    Remote(String),
    /// Claude Code does not start it either.
    #[error("the MCP server `{0}` is switched off")]
    Disabled(String),
    /// hookspan could not read a file, which is its own failure.
    #[error("{0}")]
    Unreadable(String),
}

fn load(file: &str, places: &Places) -> Result<Option<Document>, NoServer> {
    document::try_load(&places.resolve(file), places)
        .map_err(|error| NoServer::Unreadable(error.to_string()))
}

fn at<'a>(document: &'a Option<Document>, path: &[&str]) -> Option<&'a Node> {
    path.iter().try_fold(&document.as_ref()?.root, |node, key| node.get(key))
}

/// The server of the user's or the project's that has this name. `state` is `.claude.json`.
fn configured(
    name: &str,
    state: &Option<Document>,
    places: &Places,
) -> Result<Option<Server>, NoServer> {
    let project = places.project.to_string_lossy();
    let shared = load(".mcp.json", places)?;
    let candidates = [
        ("local", at(state, &["projects", &project, "mcpServers", name])),
        ("project", at(&shared, &["mcpServers", name])),
        ("user", at(state, &["mcpServers", name])),
    ];
    let server =
        |(source, node): (_, Option<&Node>)| Some(Server { config: node?.to_value(), source });
    Ok(candidates.into_iter().find_map(server))
}

/// Whose the server `name` is, if Claude Code has one of that name.
pub(crate) fn source(name: &str, places: &Places) -> Option<&'static str> {
    let state = load(&folders::state_file(places), places).ok()?;
    Some(configured(name, &state, places).ok()??.source)
}

/// A server that speaks on its stdio.
pub(crate) fn find(
    name: &str,
    hook: &Hook,
    places: &Places,
    run_settings: &RunSettings,
) -> Result<Server, NoServer> {
    let state = load(&folders::state_file(places), places)?;
    let mut server = configured(name, &state, places)?;
    if let (None, Some(plugin)) = (&server, &hook.origin.plugin) {
        let own = name.rsplit(':').next().unwrap_or(name);
        let file = load(&format!("{}/.mcp.json", plugin.root), places)?;
        let manifest = load(&format!("{}/.claude-plugin/plugin.json", plugin.root), places)?;
        let node = at(&file, &["mcpServers", own])
            .or_else(|| at(&file, &[own]))
            .or_else(|| at(&manifest, &["mcpServers", own]));
        server = node.map(|node| Server { config: node.to_value(), source: "plugin" });
    }
    let server = server.ok_or_else(|| NoServer::Unknown(name.into()))?;
    let project = places.project.to_string_lossy();
    let lists = |key: &str| {
        let names = at(&state, &["projects", &project, key]).and_then(Node::items);
        names.unwrap_or_default().iter().any(|one| one.as_str() == Some(name))
    };
    let is_declined = lists("disabledMcpjsonServers")
        || run_settings.disabled_servers.iter().any(|one| one == name);
    if server.source == "project" && is_declined
        || lists("disabledMcpServers")
        || run_settings.denied_servers.iter().any(|one| one == name)
    {
        Err(NoServer::Disabled(name.into()))
    } else if server.config["command"].is_string() {
        Ok(server)
    } else {
        Err(NoServer::Remote(name.into()))
    }
}

pub(crate) fn job(
    open: &OpenEvent<'_>,
    hook: &Hook,
    server: &str,
    tool: &str,
    input: Option<&Value>,
    payload: &str,
) -> Job {
    let config = match find(server, hook, open.context.places(), open.run_settings()) {
        Ok(server) => server.config,
        Err(NoServer::Unreadable(cause)) => return Job::Broken(cause),
        Err(remote @ NoServer::Remote(_)) => {
            let cause =
                format!("{}: {remote}. Give it a `command`, or use an http handler", hook.origin);
            return Job::out_of_reach(open.event.kind, cause);
        }
        Err(missing) => return Job::Failed(missing.to_string()),
    };
    let folders = match environment::folders(open, hook) {
        Ok(folders) => folders,
        Err(cause) => return Job::Broken(cause.to_string()),
    };
    let expand = |value: &Value| {
        substitute(value.as_str().unwrap_or_default(), |inner| {
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(a, b)| (a, Some(b)));
            let folder = folders.iter().find(|one| one.0 == name).map(|one| one.1.clone());
            let option = || options::option(name, hook, open.context.places(), open.run_settings());
            folder.or_else(option).or_else(|| open.variable(name)).or(default.map(String::from))
        })
    };
    let mut server = environment::shell(open);
    server.cwd = open.context.places().project.clone();
    server.program = expand(&config["command"]);
    server.args = config["args"].as_array().into_iter().flatten().map(expand).collect();
    let env = config["env"].as_object().into_iter().flatten();
    server.env.extend(env.map(|(name, value)| (name.clone(), expand(value))));
    server.env.extend(folders);

    let payload = match serde_json::from_str(payload) {
        Ok(payload) => payload,
        Err(error) => return Job::Broken(format!("it cannot read its own payload: {error}")),
    };
    let arguments = input.map_or_else(|| json!({}), |input| filled(input, &payload));
    Job::Mcp { server, tool: tool.into(), arguments }
}

/// `input` with each `${a.b}` in its strings replaced by that field of the payload.
fn filled(input: &Value, payload: &Value) -> Value {
    match input {
        Value::String(text) => Value::String(substitute(text, |path| {
            Some(match path.split('.').fold(payload, |value, key| &value[key]) {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            })
        })),
        Value::Array(items) => items.iter().map(|item| filled(item, payload)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), filled(value, payload))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_names_fields_of_the_payload() {
        let payload = json!({"tool_input": {"command": "ls"}});
        let input =
            json!({"a": ["<${tool_input.command}>"], "b": "${tool_input}", "c": "${x.y}", "d": 1});
        let expected = json!({"a": ["<ls>"], "b": r#"{"command":"ls"}"#, "c": "", "d": 1});
        assert_eq!(filled(&input, &payload), expected);
    }
}
