//! opencode, in whichever version is on `PATH`: its settings, and actions as its tool calls.

use hookspan_core::System;
use serde_json::{Map, Value, json};

use super::acp::Acp;
use super::agent::{self, Kind};
use super::patch::{envelope, needs_patches};
use crate::case::{Action, Call, Change, Permissions, Step};
use crate::error::Fault;
use crate::model::{Tools, View};
use crate::stage::{Stage, write, write_program};

pub(super) const KIND: Kind = Kind {
    system: System::Opencode,
    starts_afresh: true,
    takes_timeouts: true,
    programs: &[("opencode", "npm install --global opencode-ai")],
    tools: |_| Box::new(OpencodeTools),
    prepare,
    disarm,
    converse,
};

fn converse(kind: &Kind, stage: &Stage) -> Result<(), Fault> {
    // `opencode plugin` leaves a lock behind, for which the next start would wait a minute.
    std::fs::remove_dir_all(stage.home.join(".local/state/opencode/locks")).ok();
    agent::converse::<Acp<'_>>(kind, stage)
}

fn agent_type(name: &str) -> &str {
    match name {
        "general-purpose" => "general",
        "Explore" => "explore",
        other => other,
    }
}

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    agent::require_person(stage)?;
    stage.require_no_interrupt()?;
    // It offers a patch tool, in place of `write` and `edit`, to models with such a name.
    let model = if needs_patches(&stage.case) { "gpt-5.5" } else { "scripted" };
    let provider = json!({
        "npm": "@ai-sdk/anthropic",
        "options": { "baseURL": format!("{}/v1", stage.url), "apiKey": "dummy" },
        "models": { model: { "limit": { "context": 200_000, "output": 8192 } } },
    });
    let server =
        |(name, words): (String, Vec<String>)| (name, json!({ "type": "local", "command": words }));
    let servers: Map<_, _> = stage.mcp_servers().into_iter().map(server).collect();
    let helper = |name| (name, json!({ "mode": "subagent", "description": "A helper." }));
    let mut agents: Map<_, _> = agent::custom_agents(&stage.case).into_iter().map(helper).collect();
    if !stage.case.watches_all_requests() {
        agents.insert("title".into(), json!({ "disable": true }));
    }
    let asked = if stage.case.permissions == Permissions::Granted { "allow" } else { "ask" };
    let mut settings = json!({
        "model": format!("scripted/{model}"), "provider": { "scripted": provider }, "enabled_providers": ["scripted"],
        "autoupdate": false, "share": "disabled", "snapshot": false, "mcp": servers, "agent": agents,
        "permission": { "bash": asked, "edit": asked, "read": "allow", "external_directory": "allow", "doom_loop": "allow" },
    });
    if stage.case.has_tag("default-approvals") {
        settings["permission"] = json!({});
    }
    stage.configure(".config/opencode/opencode.json", &settings.to_string())?;
    // Before it loads a plugin, version 1 waits for an npm install: a minute, without a network.
    stage.env.push(("npm_config_offline", "true".into()));
    let switches = [
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ];
    stage.env.extend(switches.map(|name| (name, "true".into())));
    // Loading its catalogue of models takes half of its start-up time.
    let catalogue = stage.root.join("models.json");
    write(&catalogue, "{}")?;
    stage.env.push(("OPENCODE_MODELS_PATH", catalogue.to_string_lossy().into()));
    stage.args.push("acp");
    Ok(())
}

/// The model's commands get a shell of their own, which no hook uses.
fn disarm(stage: &mut Stage, instead: &str) -> Result<(), Fault> {
    let shell = stage.root.join("instead/bash");
    write_program(&shell, &format!("#!/bin/sh\n{instead}"))?;
    stage.env.push(("OPENCODE_CONFIG_CONTENT", json!({ "shell": shell }).to_string()));
    Ok(())
}

struct OpencodeTools;

impl Tools for OpencodeTools {
    /// Version 2 rejects a summary that lacks one of its own headings.
    fn summary(&self) -> &'static str {
        "## Objective\nA short summary."
    }

    /// opencode reports a failed command as a successful call.
    fn flags_errors(&self, result: &str) -> bool {
        !result.contains("\nExited with code ")
    }

    fn unwrapped(&self, result: &str) -> Option<String> {
        let failure = serde_json::from_str::<Value>(result)
            .ok()
            .filter(|json| json["content"] == json!([]))?;
        failure["error"]["message"].as_str().map(String::from)
    }

    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Opencode), &step.action) else {
            return step.via.get(&System::Opencode).cloned().into_iter().collect();
        };
        let pick = |first, second| if view.request.offers("shell") { second } else { first };
        let path_key = pick("filePath", "path");
        let patcher = pick("apply_patch", "patch");
        let run = |command: &str, timeout: Option<u64>| {
            let milliseconds = timeout.map(|seconds| seconds.saturating_mul(1000));
            Call::new(pick("bash", "shell"), json!({ "command": command, "timeout": milliseconds }))
        };
        let patch =
            |changes| Call::new(patcher, json!({ "patchText": envelope(changes, view.project) }));
        vec![match action {
            Action::Run { command, timeout } => run(command, *timeout),
            Action::Read(path) => Call::new("read", json!({ path_key: path })),
            Action::Change(Change::Write { path, content }) if !view.request.offers(patcher) => {
                Call::new("write", json!({ path_key: path, "content": content }))
            }
            Action::Change(Change::Edit { path, old, new }) if !view.request.offers(patcher) => {
                Call::new("edit", json!({ path_key: path, "oldString": old, "newString": new }))
            }
            Action::Change(one) => patch(std::slice::from_ref(one)),
            Action::Patch(changes) => patch(changes),
            Action::Grep { pattern, path } => {
                Call::new("grep", json!({ "pattern": pattern, "path": path }))
            }
            Action::Glob(pattern) => Call::new("glob", json!({ "pattern": pattern })),
            Action::Delegate { task, agent, .. } => {
                let agent = agent_type(agent.as_deref().unwrap_or("general"));
                let input = json!({ "description": "A task", "prompt": task, pick("subagent_type", "agent"): agent });
                Call::new(pick("task", "subagent"), input)
            }
            Action::Mcp { server, tool, input } if view.request.offers("execute") => {
                let server = Value::from(&**server);
                let tool = Value::from(&**tool);
                Call::new(
                    "execute",
                    json!({ "code": format!("return await tools[{server}][{tool}]({input})") }),
                )
            }
            Action::Mcp { server, tool, input } => {
                Call { name: format!("{server}_{tool}"), input: input.clone() }
            }
            Action::Tool(call) => call.clone(),
        }]
    }
}
