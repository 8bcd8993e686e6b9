//! What a hook is given under Claude Code and may not be given under another agent.

use std::collections::BTreeSet;

use hookspan_core::{
    Handler, Hook, Loss, Places,
    adapter::{Fact, Gap},
};

use super::{
    ambient::{self, Ambient},
    capabilities, checks,
    document::{self, Node},
    frontmatter, mcp, plugins,
};

const AFTER: &[&str] = &["PostToolUse"];
const STOPS: &[&str] = &["Stop", "SubagentStop"];
/// The events whose hooks go through the transcript for what the calls did.
const LATER: &[&str] = &["Stop", "SubagentStop", "SessionEnd", "PreCompact", "UserPromptSubmit"];
const CHANGES: &[&str] = &["Edit", "Write"];
const IN_TURN: &[&str] = &[
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Stop",
    "StopFailure",
    "SubagentStop",
];

const fn of_agent(field: &'static str) -> Gap {
    Gap::new(field).on(AFTER).of(&["Agent"])
}

pub(super) static GAPS: &[Gap] = &[
    Gap::new("effort").on(IN_TURN),
    Gap::new("model").on(IN_TURN).unless(Fact::Model),
    Gap::new("context_window").on(IN_TURN).unless(Fact::ContextWindow),
    Gap::new("permission_mode").unless(Fact::PermissionMode),
    Gap::new("permission_suggestions").on(&["PermissionRequest"]),
    Gap::new("reason").on(&["PermissionDenied"]),
    Gap::new("background_tasks").on(STOPS),
    Gap::new("error").on(&["StopFailure"]).unless(Fact::FailureKind),
    Gap::new("tool_response.originalFile").on(AFTER).of(CHANGES).unless(Fact::Original),
    Gap::new("tool_response.structuredPatch").on(AFTER).of(CHANGES).unless(Fact::Original),
    of_agent("tool_response.agentId"),
    of_agent("tool_response.resolvedModel"),
    of_agent("tool_response.totalTokens"),
    of_agent("tool_response.totalToolUseCount"),
    of_agent("tool_response.usage.input_tokens"),
    of_agent("tool_response.usage.output_tokens"),
    Gap::new("transcript.message.usage.input_tokens").unless(Fact::Usage),
    Gap::new("transcript.message.usage.output_tokens").unless(Fact::Usage),
    Gap::new("transcript.toolUseResult.originalFile").on(LATER),
    Gap::new("transcript.toolUseResult.structuredPatch").on(LATER),
];

/// What only a running Claude Code can give to a command.
const PRIVATE_VARIABLES: &[&str] = &[
    "CLAUDE_EFFORT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_SESSION_ATTENDED",
];

/// What a hook loses under any host, each with the part of it that is the cause.
pub(super) fn losses(hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
    let mut losses = Vec::new();
    if frontmatter::is_nested(hook) {
        losses.push((&capabilities::NESTED_SKILL, String::new()));
    }
    match &hook.handler {
        Handler::Command { .. } => {
            let code = checks::words::read(hook, places);
            let is_private =
                |word: &&String| PRIVATE_VARIABLES.iter().any(|start| word.starts_with(start));
            let private = code.words.iter().find(is_private);
            losses.extend(private.map(|name| (&capabilities::PRIVATE_VARIABLE, name.clone())));
            let secret = secret_option(hook, &code.words, code.is_whole, places);
            losses.extend(secret.map(|name| (&capabilities::PLUGIN_OPTION, name)));
        }
        Handler::McpTool { server, .. } => {
            match mcp::find(server, hook, places, &Ambient::load(places)) {
                Ok(_) => losses.push((&capabilities::MCP_SERVER_TWICE, server.clone())),
                Err(mcp::Missing::Disabled(_)) => {}
                Err(other) => {
                    losses.push((&capabilities::MCP_SERVER_OUT_OF_REACH, other.to_string()))
                }
            }
        }
        _ => {}
    }
    losses
}

/// An option that the hook may read and that Claude Code keeps with the user's credentials.
fn secret_option(
    hook: &Hook,
    words: &BTreeSet<String>,
    is_whole: bool,
    places: &Places,
) -> Option<String> {
    let plugin = hook.origin.plugin.as_ref()?;
    let manifest = document::load(&places.resolve(&plugin.root).join(plugins::MANIFEST))?;
    let declared = manifest.root.get("userConfig")?.members();
    let is_sensitive = |option: &Node| {
        option.get("sensitive").and_then(Node::scalar).is_some_and(|on| *on == true)
    };
    let secrets = declared.iter().filter(|option| is_sensitive(&option.value));
    let ambient = Ambient::load(places);
    let set = ambient.options(plugin);
    let is_lost = |name: &&String| {
        let variable = ambient::option_variable(name);
        let is_given = ambient.env.contains_key(&variable) || places.var(&variable).is_some();
        // Code may put the variable's name together from its start.
        let reads =
            !is_whole || words.contains(&variable) || words.contains("CLAUDE_PLUGIN_OPTION_");
        let substitutes = hook.handler.summary().contains(&format!("${{user_config.{name}}}"));
        !set.contains_key(*name) && !is_given && (reads || substitutes)
    };
    secrets.map(|option| &option.key).find(is_lost).cloned()
}
