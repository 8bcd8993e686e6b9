//! Copilot CLI, offline and in a folder that it trusts: its settings, and actions as its tool calls.

use hookspan_core::System;
use serde_json::json;

use super::acp::Acp;
use super::agent::{self, Kind};
use super::patch::{envelope, needs_patches};
use crate::case::{Action, Call, Change, Permissions, Step, Turn};
use crate::error::Fault;
use crate::model::{Tools, View};
use crate::piped::Piped;
use crate::stage::Stage;

pub(super) const KIND: Kind = Kind {
    system: System::Copilot,
    starts_afresh: true,
    takes_timeouts: false,
    programs: &[
        ("copilot", "npm install --global @github/copilot"),
        ("node", "your system's package manager"),
    ],
    tools: |_| Box::new(CopilotTools),
    prepare,
    disarm: |stage, instead| {
        stage.args.push(BASH_ENV);
        agent::disarm_bash(stage, &format!("{LET_HOOKS_THROUGH}\n{instead}"))
    },
    converse,
};

/// Makes its shell read `BASH_ENV`. Copilot ignores it when an editor drives it.
const BASH_ENV: &str = "--bash-env=on";

/// Copilot starts its own hooks and Claude Code's with bash too. They get the first variable, and
/// the model's commands get the second.
const LET_HOOKS_THROUGH: &str =
    r#"[ -z "$COPILOT_PROJECT_DIR" ] || [ -n "$COPILOT_AGENT_SESSION_ID" ] || return 0"#;
/// Confines its commands. Copilot ignores this too when an editor drives it.
const SANDBOX: &str = "--sandbox";

fn converse(kind: &Kind, stage: &Stage) -> Result<(), Fault> {
    // For an editor it runs a project's hooks whether or not the folder is trusted, and no plugin's.
    let is_headless = stage.args.contains(&BASH_ENV)
        || stage.args.contains(&SANDBOX)
        || stage.case.trusted.is_some()
        || stage.case.has_tag("plugins");
    let ([turn @ Turn::Prompt { text, .. }], true) = (&stage.case.turns[..], is_headless) else {
        return agent::converse::<Acp<'_>>(kind, stage);
    };
    stage.model.script().begin(turn);
    let mut command = agent::command(stage, System::Copilot);
    command.args(stage.args.iter().filter(|arg| **arg != "--acp")).arg(format!("--prompt={text}"));
    Piped::start(command, stage)?.finish().map(drop)
}

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    agent::require_person(stage)?;
    stage.require_no_interrupt()?;
    stage.configure(
        ".copilot/config.json",
        &json!({ "trustedFolders": stage.trusted_folders() }).to_string(),
    )?;
    // It offers a patch tool, in place of `create` and `edit`, to models with such a name.
    let model = if needs_patches(&stage.case) { "gpt-5.5" } else { "claude-sonnet-4.5" };
    let variables = [
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("COPILOT_PROVIDER_TYPE", "anthropic"),
        ("COPILOT_PROVIDER_BASE_URL", &stage.url),
        ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ("COPILOT_MODEL", model),
        ("XDG_CACHE_HOME", &stage.cache.to_string_lossy()),
    ];
    stage.env.extend(variables.map(|(name, value)| (name, value.into())));
    stage.args.push("--acp");
    if stage.case.sandbox.contains(&System::Copilot) {
        if !matches!(stage.case.turns[..], [Turn::Prompt { .. }]) {
            return Err(Fault::Unsupported(
                "Copilot's sandbox is played for one prompt only".into(),
            ));
        }
        stage.args.push(SANDBOX);
    }
    if stage.case.permissions == Permissions::Granted {
        stage.args.extend(["--allow-all-tools", "--allow-all-paths"]);
    }
    for name in agent::custom_agents(&stage.case) {
        let text = format!("---\nname: {name}\ndescription: A helper.\n---\nHelp.\n");
        stage.configure(&format!(".copilot/agents/{name}.agent.md"), &text)?;
    }
    stage.model.script().awaited = stage.mcp_listed();
    Ok(())
}

struct CopilotTools;

impl Tools for CopilotTools {
    fn flags_errors(&self, _: &str) -> bool {
        false
    }

    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Copilot), &step.action) else {
            return step.via.get(&System::Copilot).cloned().into_iter().collect();
        };
        let patches = view.request.offers("apply_patch");
        let patch =
            |changes| Call::new("apply_patch", json!({ "input": envelope(changes, view.project) }));
        vec![match action {
            Action::Run { command, .. } => {
                Call::new("bash", json!({ "command": command, "description": "A command" }))
            }
            Action::Read(path) => Call::new("view", json!({ "path": path })),
            Action::Change(Change::Write { path, content }) if !patches => {
                Call::new("create", json!({ "path": path, "file_text": content }))
            }
            Action::Change(Change::Edit { path, old, new }) if !patches => {
                Call::new("edit", json!({ "path": path, "old_str": old, "new_str": new }))
            }
            Action::Change(one) => patch(std::slice::from_ref(one)),
            Action::Patch(changes) => patch(changes),
            Action::Grep { pattern, path } => {
                let input = json!({ "pattern": pattern, "paths": path, "output_mode": "content" });
                Call::new(if patches { "rg" } else { "grep" }, input)
            }
            Action::Glob(pattern) => Call::new("glob", json!({ "pattern": pattern })),
            Action::Delegate { task, agent, .. } => {
                let agent = agent.as_deref().map_or("general-purpose", |name| {
                    if name == "Explore" { "explore" } else { name }
                });
                Call::new(
                    "task",
                    json!({ "description": "A task", "prompt": task, "agent_type": agent, "name": "helper" }),
                )
            }
            Action::Mcp { server, tool, input } => {
                Call { name: format!("{server}-{tool}"), input: input.clone() }
            }
            Action::Tool(call) => call.clone(),
        }]
    }
}
