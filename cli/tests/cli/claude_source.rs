//! Claude Code's hooks as a source: what is found, and what is said about what is not there.

use serde_json::json;

use crate::project::{Project, assert_holds, settings, stderr, stdout};

const SKILL: &str = "---\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: ./gone.sh\n---\nBe careful.\n";

#[test]
fn a_hook_in_frontmatter_is_listed_and_checked_at_its_line() {
    let project = Project::with(&[(".claude/skills/careful/SKILL.md", SKILL)]);
    assert_holds(stdout(&project.run("list").success()), &[".claude/skills/careful/SKILL.md:6"]);
    assert_holds(stdout(&project.run("check").code(1)), &["claude-missing-script", "SKILL.md:7"]);
}

#[test]
fn a_clone_that_lacks_an_enabled_plugin_is_warned_until_the_advice_is_followed() {
    let store = "~/.claude/plugins/installed_plugins.json";
    let root = "~/.claude/plugins/cache/g";
    let enabled = |on: bool| json!({"enabledPlugins": {"guard@shop": on}}).to_string();
    let project = Project::with(&[
        (".claude/settings.json", &enabled(true)),
        (store, &json!({"plugins": {"guard@shop": [{"installPath": root}]}}).to_string()),
        (&format!("{root}/hooks/hooks.json"), &settings("PreToolUse", "Bash", "exit 2")),
    ]);
    project.run("migrate --from claude --to aru").success();
    std::fs::remove_dir_all(project.path("~/.claude")).unwrap();
    let ran = project.run("status").success();
    let parts = ["`guard@shop` is enabled and not installed", ".claude/settings.local.json"];
    assert_holds(stdout(&ran) + &stderr(&ran), &parts);
    project.write(".claude/settings.local.json", enabled(false));
    assert!(!stdout(&project.run("status").success()).contains("guard@shop"));
}

#[test]
fn another_agents_settings_are_not_judged_by_claudes_rules() {
    let gemini = json!({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "a"}]}], "SessionStart": []}});
    let project = Project::with(&[
        (".claude/settings.json", &settings("Stop", "", "true")),
        (".gemini/settings.json", &gemini.to_string()),
        (".codex/hooks.json", &settings("PreToolUse", "apply_patch|shell", "true")),
    ]);
    let said = stdout(&project.run("check .").success());
    assert!(said.contains("a hook of Gemini CLI") && said.contains(": 1 note."), "{said}");
}

#[test]
fn fire_sends_the_agent_tool_by_the_name_that_claude_code_sends() {
    let project =
        Project::with(&[(".claude/settings.json", &settings("PreToolUse", "Task", "cat > in"))]);
    project.run("fire PreToolUse --tool Task").success();
    assert_holds(project.read("in"), &[r#""tool_name":"Agent""#]);
}
