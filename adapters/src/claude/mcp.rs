//! `mcp_tool` handlers: the server that Claude Code would use, and the call's arguments.

use hookspan_core::{Hook, Places, adapter::Job};
use serde_json::{Value, json};

use super::{
    document::{self, Node},
    home::Occasion,
    job::{self, substitute},
};

/// The configuration of a server that speaks on its stdio, or why there is none.
pub(super) fn find(name: &str, hook: &Hook, places: &Places) -> Result<Value, String> {
    let lookup = |file: &str, path: &[&str]| {
        let document = document::load(&places.resolve(file))?;
        path.iter().try_fold(&document.root, |node, key| node.get(key)).map(Node::to_value)
    };
    let of_plugin = || {
        let root = &hook.origin.plugin.as_ref()?.root;
        let name = name.rsplit(':').next()?;
        lookup(&format!("{root}/.mcp.json"), &["mcpServers", name])
            .or_else(|| lookup(&format!("{root}/.mcp.json"), &[name]))
            .or_else(|| {
                lookup(&format!("{root}/.claude-plugin/plugin.json"), &["mcpServers", name])
            })
    };
    let project = places.project.to_string_lossy();
    let server = lookup("~/.claude.json", &["projects", &project, "mcpServers", name])
        .or_else(|| lookup(".mcp.json", &["mcpServers", name]))
        .or_else(|| lookup("~/.claude.json", &["mcpServers", name]))
        .or_else(of_plugin)
        .ok_or_else(|| format!("no MCP server named `{name}` is configured"))?;
    if server["command"].is_string() {
        Ok(server)
    } else {
        Err(format!("the MCP server `{name}` is remote"))
    }
}

pub(super) fn job(
    occasion: &Occasion<'_>,
    hook: &Hook,
    server: &str,
    tool: &str,
    input: Option<&Value>,
    payload: &str,
) -> Result<Job, String> {
    let config = find(server, hook, occasion.context.places())?;
    let folders = job::folders(occasion, hook);
    let expand = |value: &Value| {
        substitute(value.as_str().unwrap_or_default(), |inner| {
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(a, b)| (a, Some(b)));
            let folder = folders.iter().find(|one| one.0 == name).map(|one| one.1.clone());
            folder.or_else(|| occasion.variable(name)).or(default.map(String::from))
        })
    };
    let mut server = job::shell(occasion);
    server.cwd = occasion.context.places().project.clone();
    server.program = expand(&config["command"]);
    server.args = config["args"].as_array().into_iter().flatten().map(expand).collect();
    let env = config["env"].as_object().into_iter().flatten();
    server.env.extend(env.map(|(name, value)| (name.clone(), expand(value))));
    server.env.extend(folders);

    let payload = serde_json::from_str(payload).unwrap_or_default();
    let arguments = input.map_or_else(|| json!({}), |input| filled(input, &payload));
    Ok(Job::Mcp { server, tool: tool.into(), arguments })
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
