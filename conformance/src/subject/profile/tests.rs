//! Which profiles are refused, and which cases a profile's claims leave out.

use super::*;
use crate::case::sample;

const SMALLEST: &str = r#"format = 1
api = "gemini"
start.command = ["agent", "{{prompt}}"]
settings.project = "hooks.json"
claims.events = ["PreToolUse"]
claims.features = ["if"]
tools.run = { name = "sh", input = { line = "{{command}}" } }
"#;

fn parse(text: &str) -> Result<Profile, Error> {
    Profile::parse(Path::new("a.toml"), text)
}

#[test]
fn every_built_in_profile_loads() {
    assert!(names().count() >= 4);
    for file in BUILT_IN.files() {
        Profile::parse(file.path(), file.contents_utf8().unwrap()).unwrap();
    }
}

#[test]
fn a_malformed_profile_is_refused_with_its_file_and_line() {
    let rows = [
        ("format = 1", "format = 2\nnew = true", 1, "profile format 2"),
        ("\"gemini\"", "\"gemini", 2, "string"),
        ("\"gemini\"", "\"other\"", 2, "openai-responses"),
        ("[\"agent\", \"{{prompt}}\"]", "[]", 3, "starts with its program"),
        ("{{prompt}}", "go", 3, "lacks `{{prompt}}`"),
        ("agent", "{{url}}", 3, "`{{url}}` has no meaning here"),
        ("hooks.json", "../hooks.json", 4, "without `..`"),
        ("hooks.json", "~//etc/hooks.json", 4, "relative path"),
        ("PreToolUse", "BeforeTool", 5, "`BeforeTool` cannot be claimed"),
        ("claims.features", "claims.faetures", 6, "unknown field `faetures`"),
        ("\"if\"", "\"when\"", 6, "`when` cannot be claimed"),
        ("{{command}}", "{{path}}", 7, "choose from command"),
    ];
    for (old, new, line, wanted) in rows {
        let refusal = parse(&SMALLEST.replace(old, new)).unwrap_err().to_string();
        assert!(refusal.starts_with(&format!("a.toml:{line}:")), "{refusal}");
        assert!(refusal.contains(wanted), "{refusal}");
    }
}

#[test]
fn a_case_is_left_out_only_for_something_that_the_profile_does_not_claim() {
    let profile = parse(SMALLEST).unwrap();
    let obstacle = |fields| {
        let mut case = sample(fields).unwrap();
        case.dialect = System::Claude;
        obstacles::obstacle(&profile, &case)
    };
    let played = [
        json!({ "hooks": { "PreToolUse": { "command": "a", "if": "Bash" } }, "steps": [{ "delete": "a" }] }),
        json!({ "hooks": { "Misspelt": { "command": "a", "unknown": 1 } } }),
    ];
    for fields in played {
        assert_eq!(obstacle(fields), None);
    }
    let left_out = [
        (json!({ "hooks": { "Stop": "a" } }), "`Stop`"),
        (json!({ "hooks": { "PreToolUse": { "type": "http" } } }), "`http`"),
        (json!({ "hooks": { "PreToolUse": { "command": "a", "async": true } } }), "`async`"),
        (json!({ "home": { ".claude/settings.json": "{}" } }), "`~/.claude/settings.json`"),
        (json!({ "steps": [{ "read": "a" }] }), "a `read` tool"),
        (json!({ "permissions": "asked" }), "`asked`"),
        (
            json!({ "turns": [{ "prompt": "a" }, { "control": "resume" }, { "prompt": "b" }] }),
            "`resume`",
        ),
        (json!({ "turns": [{ "prompt": "a" }, { "prompt": "b" }] }), "outlasts its prompt"),
        (json!({ "dialog": "approve" }), "answers dialogs"),
    ];
    for (fields, wanted) in left_out {
        let reason = obstacle(fields).unwrap_or_default();
        assert!(reason.ends_with(wanted), "{reason}");
    }
}
