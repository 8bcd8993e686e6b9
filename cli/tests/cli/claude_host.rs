//! The registered commands, started as Claude Code starts them: a new shell for each event.

use std::{process::Command, time::Duration};

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::project::{OMP_GUARD, Project, assert_holds, stderr, stdout};

const PLUGIN: &str = r#"from aru.plugins import Hooks

def plugin(ctx, options):
    hooks, calls = Hooks(), []

    @hooks.on("tool.execute.before")
    def count(event):
        calls.append(event.tool_name)
        if len(calls) == 3:
            raise PermissionError("the third")

    @hooks.on("shell.env")
    def variables(event):
        event.env["TOKEN"] = "it's secret"

    @hooks.on("tool.execute.after")
    def redact(event):
        event.result = event.result.replace("sk-123", "[hidden]")

    return hooks
"#;

/// A migrated project, and a session of Claude Code in it.
pub(crate) struct Claude {
    pub(crate) project: Project,
    settings: Value,
}

impl Claude {
    fn new(scope: &str, settings_file: &str) -> Self {
        let plugin = if scope == "user" { "~/.aru/plugins/a.py" } else { ".aru/plugins/a.py" };
        let project = Project::with(&[(plugin, PLUGIN), ("sub/a.txt", "")]);
        project
            .run(&format!(
                "migrate --from aru --to claude --scope {scope} --allow-weaker --all-events"
            ))
            .success();
        let settings = serde_json::from_str(&project.read(settings_file)).unwrap();
        Self { project, settings }
    }

    /// A project whose omp module `text` has been migrated.
    pub(crate) fn with_module(text: &str) -> Self {
        let project = Project::with(&[(".omp/hooks/pre/a.ts", text)]);
        project.run("migrate --from omp --to claude --allow-weaker").success();
        let settings = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
        Self { project, settings }
    }

    /// The shell that runs an event's registered command, and its input.
    pub(crate) fn shell(&self, event: &str, mut payload: Value) -> (Command, String) {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "s".into();
        payload["cwd"] = json!(self.project.root);
        let line = self.settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        let mut shell = self.project.program("/bin/sh");
        shell
            .args(["-c", line])
            .env("CLAUDE_PROJECT_DIR", &self.project.root)
            .env("CLAUDE_PID", std::process::id().to_string())
            .env("CLAUDE_ENV_FILE", self.project.path("~/env.sh"));
        (shell, payload.to_string())
    }

    pub(crate) fn command(&self, event: &str, payload: Value) -> assert_cmd::Command {
        let (shell, input) = self.shell(event, payload);
        let mut shell = assert_cmd::Command::from_std(shell);
        // The limit only keeps a failure from hanging.
        shell.write_stdin(input).timeout(Duration::from_secs(120));
        shell
    }

    pub(crate) fn answer(&self, event: &str, payload: Value) -> Value {
        answer_of(&mut self.command(event, payload))
    }

    fn decision(&self) -> Value {
        self.answer("PreToolUse", bash())["hookSpecificOutput"]["permissionDecision"].take()
    }
}

impl Drop for Claude {
    fn drop(&mut self) {
        self.command("SessionEnd", json!({"reason": "other"})).output().ok();
    }
}

fn answer_of(command: &mut assert_cmd::Command) -> Value {
    serde_json::from_str(&stdout(&command.assert().success())).unwrap_or_default()
}

pub(crate) fn bash() -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "t"})
}

fn in_project() -> Claude {
    Claude::new("project", ".claude/settings.json")
}

#[test]
fn a_modules_state_lasts_through_a_clear_and_ends_when_the_agent_does() {
    for claude in [in_project(), Claude::new("user", "~/.claude/settings.json")] {
        let expected = [Value::Null, Value::Null, "deny".into()];
        let start = |source: &str| claude.answer("SessionStart", json!({"source": source}));
        start("startup");
        assert_eq!([(); 3].map(|()| claude.decision()), expected);
        claude.answer("SessionEnd", json!({"reason": "other"}));
        start("startup");
        assert_eq!([(); 2].map(|()| claude.decision()), expected[..2]);
        claude.answer("SessionEnd", json!({"reason": "clear"}));
        start("clear");
        assert_eq!(claude.decision(), "deny");
    }
}

#[test]
fn variables_reach_the_command_and_not_the_answer() {
    let claude = in_project();
    let token = || {
        let script = claude.project.read("~/env.sh") + r#"printf %s "$TOKEN""#;
        claude.project.program("/bin/sh").args(["-c", &script]).output().unwrap().stdout
    };
    assert_eq!(
        claude.decision(),
        "deny",
        "a session that began without the bridge cannot get them"
    );
    claude.answer("SessionStart", json!({"source": "startup"}));
    assert_eq!(claude.answer("PreToolUse", bash()), Value::Null);
    assert_eq!(token(), b"it's secret");
    claude.answer("SessionEnd", json!({"reason": "other"}));
    assert_eq!(token(), b"");
}

#[test]
fn a_result_is_redacted_and_is_withheld_when_the_bridge_is_broken() {
    let claude = in_project();
    let mut payload = bash();
    payload["tool_response"] = json!({"stdout": "key sk-123", "stderr": "", "interrupted": false});
    let shown = || {
        let answer = claude.answer("PostToolUse", payload.clone());
        answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap().to_owned()
    };
    assert_eq!(shown(), "key [hidden]");
    claude.project.write(".hookspan/claude.json", "{");
    assert!(shown().starts_with("hookspan withheld this result"));
    assert_eq!(claude.decision(), "deny");
    assert_eq!(claude.answer("Stop", json!({})).get("decision"), None);
}

#[test]
fn a_missing_binary_blocks_a_call_and_names_the_way_out() {
    let claude = in_project();
    let mut command = claude.command("PreToolUse", bash());
    command.env("HOOKSPAN_BIN", claude.project.path("gone"));
    assert!(stderr(&command.assert().code(2)).contains("HOOKSPAN_OFF=1"));
    command.env("HOOKSPAN_OFF", "1").assert().success();
}

#[test]
fn an_agent_that_runs_the_registration_is_left_alone_only_if_it_is_known() {
    let write = json!({"tool_name": "Write", "tool_input": {"path": "a", "file_text": "b"}, "timestamp": "1"});
    for (agent, variable) in [("Copilot CLI", "COPILOT_CLI"), ("VS Code", "VSCODE_PID")] {
        let claude = Claude::with_module(OMP_GUARD);
        let said = answer_of(claude.command("PreToolUse", write.clone()).env(variable, "1"));
        assert_eq!(said["hookSpecificOutput"], Value::Null);
        assert_holds(said.to_string(), &[&format!("do not run in {agent}")]);
    }
    let claude = Claude::with_module(OMP_GUARD);
    let mut command = claude.command("PreToolUse", write);
    let said = answer_of(&mut command)["hookSpecificOutput"].take();
    assert_eq!(said["permissionDecision"], "deny");
    assert_holds(said["permissionDecisionReason"].to_string(), &["HOOKSPAN_OFF=1"]);
    assert_eq!(answer_of(command.env("HOOKSPAN_OFF", "1")), Value::Null);
}

#[test]
fn claude_code_is_not_taken_for_the_agent_whose_shell_it_was_started_from() {
    let claude = Claude::with_module(OMP_GUARD);
    let mut command = claude.command("PreToolUse", bash());
    assert_eq!(answer_of(command.env("COPILOT_CLI", "1").env("VSCODE_PID", "1")), Value::Null);
}

#[test]
fn a_prompt_event_without_its_prompt_is_blocked_and_not_shown_as_an_empty_one() {
    let claude = Claude::with_module(OMP_GUARD);
    let ran = claude.command("UserPromptSubmit", json!({})).assert().code(2);
    assert_holds(stderr(&ran), &["no `prompt`"]);
}

#[test]
fn a_users_bridge_goes_into_the_profile_in_use_and_is_undone_in_every_profile() {
    let project = Project::with(&[("~/.omp/agent/hooks/pre/a.ts", OMP_GUARD)]);
    let migrate = ["migrate", "--from", "omp", "--to", "claude", "--scope", "user"];
    project.command(&migrate).env("CLAUDE_CONFIG_DIR", project.path("~/work")).assert().success();
    assert_holds(project.read("~/work/settings.json"), &["claude.user.json"]);
    assert!(!project.has("~/.claude/settings.json"));
    project.command(&migrate).assert().success();
    project.run("migrate --to claude --scope user --undo").success();
    assert!(!project.has("~/work/settings.json") && !project.has("~/.claude/settings.json"));
}

#[test]
fn a_bridge_that_managed_settings_switch_off_is_reported() {
    for key in ["allowManagedHooksOnly", "disableAllHooks"] {
        let project = Project::with(&[(".omp/hooks/pre/a.ts", OMP_GUARD)]);
        project.write("~/managed/managed-settings.json", json!({key: true}).to_string());
        let mut migrate = project.command(&["migrate", "--from", "omp", "--to", "claude"]);
        migrate.env("HOOKSPAN_CLAUDE_MANAGED_DIR", project.path("~/managed"));
        assert_holds(stdout(&migrate.assert().code(1)), &["inert", key]);
    }
}
