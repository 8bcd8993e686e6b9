//! The fields that Claude Code gives its hooks, and that some hosts cannot supply.

use std::collections::BTreeSet;

use hookspan_core::{
    Handler, Hook, Loss, Places,
    adapter::{Fact, Gap},
};

use super::mcp;
use crate::{
    agents::claude::{
        host::capabilities,
        permissions,
        source::{
            code, frontmatter, plugins,
            run_settings::{self, RunSettings},
        },
    },
    syntax::document::{self, Node},
};

const AFTER: &[&str] = &["PostToolUse"];
const OF_CALLS: &[&str] = &["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"];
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

/// Every part of a field's name but the last tells where it is.
pub(crate) const GAPS: &[Gap] = &[
    Gap::new("effort").on(IN_TURN),
    Gap::new("model").on(IN_TURN).unless(Fact::Model),
    Gap::new("context_window").on(IN_TURN).unless(Fact::ContextWindow),
    Gap::new("permission_mode").unless(Fact::PermissionMode),
    Gap::new("permission_suggestions").on(&["PermissionRequest"]),
    Gap::new("reason").on(&["PermissionDenied"]),
    Gap::new("background_tasks").on(STOPS),
    Gap::new("error").on(&["StopFailure"]).unless(Fact::FailureKind),
    Gap::new("context_tokens").on(&["SessionStart"]),
    Gap::new("estimated_cache_write_usd").on(&["SessionStart"]),
    Gap::new("prompt_cache_likely_expired").on(&["SessionStart"]),
    Gap::new("seconds_since_last_response").on(&["SessionStart"]),
    Gap::new("tool_input.run_in_background").on(OF_CALLS).of(&["Agent"]),
    Gap::new("tool_response.originalFile").on(AFTER).of(CHANGES).unless(Fact::Original),
    Gap::new("tool_response.structuredPatch").on(AFTER).of(CHANGES).unless(Fact::Original),
    of_agent("tool_response.adviceNotes"),
    of_agent("tool_response.agentId"),
    of_agent("tool_response.canContinueAgent"),
    of_agent("tool_response.harnessNoteCount"),
    of_agent("tool_response.harnessSectionHash"),
    of_agent("tool_response.harnessTailCount"),
    of_agent("tool_response.resolvedModel"),
    of_agent("tool_response.totalTokens"),
    of_agent("tool_response.totalToolUseCount"),
    of_agent("tool_response.usage"),
    Gap::new("transcript.usage").unless(Fact::Usage),
    Gap::new("transcript.usage.cache_creation").on(LATER),
    Gap::new("transcript.usage.fallback_credit").on(LATER),
    Gap::new("transcript.usage.inference_geo").on(LATER),
    Gap::new("transcript.usage.iterations").on(LATER),
    Gap::new("transcript.usage.output_tokens_details").on(LATER),
    Gap::new("transcript.usage.server_tool_use").on(LATER),
    Gap::new("transcript.usage.service_tier").on(LATER),
    Gap::new("transcript.usage.speed").on(LATER),
    Gap::new("transcript.effort").on(LATER),
    Gap::new("transcript.perTurnEffort").on(LATER),
    // Not on PreToolUse or UserPromptSubmit, where an answer has a key of this name.
    Gap::new("transcript.permissionDecision").on(STOPS),
    Gap::new("transcript.promptCacheRequested").on(LATER),
    Gap::new("transcript.promptId").on(LATER),
    Gap::new("transcript.promptSource").on(LATER),
    Gap::new("transcript.requestRef").on(LATER),
    Gap::new("transcript.toolInputStreamMs").on(LATER),
    Gap::new("transcript.toolUseResult.originalFile").on(LATER),
    Gap::new("transcript.toolUseResult.structuredPatch").on(LATER),
    Gap::new("transcript.turnOrigin").on(LATER),
    Gap::new("transcript.turnPosition").on(LATER),
    Gap::new("transcript.turnPromptId").on(LATER),
    Gap::new("CLAUDE_EFFORT").on(IN_TURN),
    Gap::new("CLAUDE_CODE_CHILD_NOTES_DIR"),
    Gap::new("CLAUDE_CODE_MESSAGING_SOCKET"),
    Gap::new("CLAUDE_CODE_MESSAGING_TOKEN"),
    Gap::new("CLAUDE_CODE_PERSONS_COREDUMP_FILTER"),
];

/// Removes the words that match a gap only by chance: code that never opens the transcript may
/// well have a `speed` or a `usage` of its own.
pub(crate) fn drop_coincidences(words: &mut BTreeSet<String>) {
    let has_transcript = words
        .iter()
        .any(|word| word.starts_with("transcript") || word.ends_with("transcript_path"));
    let is_reached = |gap: &Gap| {
        let mut parents = gap.field.rsplit('.').skip(1);
        // `grep structuredPatch` finds a field of the payload without naming what holds it.
        let is_telling =
            gap.field.starts_with("tool_response") && gap.field.contains(char::is_uppercase);
        is_telling
            || parents.all(
                |part| if part == "transcript" { has_transcript } else { words.contains(part) },
            )
    };
    let last = |gap: &Gap| gap.field.rsplit('.').next().unwrap_or(gap.field);
    let reached: BTreeSet<_> = GAPS.iter().filter(|gap| is_reached(gap)).map(last).collect();
    for word in GAPS.iter().map(last).filter(|word| !reached.contains(word)) {
        words.remove(word);
    }
}

/// What a hook loses under any host, each with the part of it that is the cause.
pub(crate) fn losses(hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
    let mut losses = Vec::new();
    if frontmatter::is_nested(hook) {
        losses.push((&capabilities::NESTED_SKILL, String::new()));
    }
    match &hook.handler {
        Handler::Command { .. } => {
            let secret = secret_option(hook, places);
            losses.extend(secret.map(|name| (&capabilities::PLUGIN_OPTION, name)));
        }
        Handler::McpTool { server, .. } => {
            match mcp::find(server, hook, places, &RunSettings::load(places)) {
                Ok(_) => losses.push((&capabilities::MCP_SERVER_TWICE, server.clone())),
                Err(mcp::NoServer::Disabled(_)) => {}
                Err(other) => {
                    losses.push((&capabilities::MCP_SERVER_OUT_OF_REACH, other.to_string()))
                }
            }
        }
        Handler::Permission { .. } => losses.extend(permissions::losses(hook)),
        _ => {}
    }
    losses
}

/// An option that the hook may read and that Claude Code keeps with the user's credentials.
fn secret_option(hook: &Hook, places: &Places) -> Option<String> {
    let plugin = hook.origin.plugin.as_ref()?;
    let manifest = document::load(&places.resolve(&plugin.root).join(plugins::MANIFEST))?;
    let declared = manifest.root.get("userConfig")?.members();
    let is_sensitive = |option: &Node| {
        option.get("sensitive").and_then(Node::scalar).is_some_and(|on| *on == true)
    };
    let secrets = declared.iter().filter(|option| is_sensitive(&option.value));
    let words = code::read(hook, places).words;
    let run_settings = RunSettings::load(places);
    let set = run_settings.options(plugin);
    let is_lost = |name: &&String| {
        let variable = run_settings::option_variable(name);
        let is_given = run_settings.env.contains_key(&variable) || places.var(&variable).is_some();
        // Code may put the variable's name together from its start.
        let reads = words.contains(&variable) || words.contains("CLAUDE_PLUGIN_OPTION_");
        let substitutes = hook.handler.summary().contains(&format!("${{user_config.{name}}}"));
        !set.contains_key(*name) && !is_given && (reads || substitutes)
    };
    secrets.map(|option| &option.key).find(is_lost).cloned()
}
