//! What the case format takes, what it spells out, and what it refuses.

use std::path::Path;

use serde_json::{Value, json};

use super::{Action, Case, Entry};

/// The smallest Claude case with `fields` laid over it, or why that is refused.
pub(crate) fn sample(fields: Value) -> Result<Case, String> {
    let mut case = json!({
        "format": 1, "shows": "s", "requirement": "r", "level": "core", "confirmed": "1", "expect": [{ "trace": ["ran"] }],
    });
    case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Case::parse("claude/group/name", Path::new("name.json"), &format!("{case:#}"))
        .map_err(|error| error.to_string())
}

impl Case {
    /// The same case with another deadline.
    pub(crate) fn within(mut self, seconds: u32) -> Self {
        self.source["timeout"] = seconds.into();
        self
    }
}

#[test]
fn a_mistake_is_refused_rather_than_ignored() {
    let rows = [
        (json!({ "format": 2, "novelty": 1 }), "name.json:2:3: this is case format 2"),
        (json!({ "stesp": [] }), "name.json:14:9: unknown field `stesp`"),
        (json!({ "steps": [{ "run": "a", "read": "b" }] }), "one action"),
        (json!({ "steps": [{ "run": "a", "content": "b" }] }), "`content` has no meaning"),
        (json!({ "steps": [], "turns": [{ "control": "compact" }] }), "either `turns`"),
        (json!({ "files": { "../a": "" } }), "without `..`"),
        (json!({ "start": "../.." }), "in or beside the project"),
        (json!({ "setup": [{ "migrate": "/" }] }), "in or beside the project"),
        (json!({ "setup": [{ "migrate": "." }, { "migrate": "." }] }), "only once"),
        (json!({ "setup": [{ "run": "a" }] }), "expected a command or"),
        (json!({ "home": { "/a": "" } }), "relative path"),
        (json!({ "files": { "a": { "symlink": "b" }, "a/c": "" } }), "behind a symlink"),
        (json!({ "hooks": {}, "files": { ".claude/settings.json": "{}" } }), "beside `hooks`"),
        (json!({ "expect": [{ "file": "a" }] }), "needs `contains`"),
        (json!({ "expect": [{ "exists": "a", "contains": "b" }] }), "takes no test"),
        (json!({ "expect": [{ "file": "a", "contains": "" }] }), "in every text"),
        (json!({ "expect": [{ "result": 1, "contains": "a" }] }), "there is no call 1"),
    ];
    for (fields, wanted) in rows {
        let refusal = sample(fields).unwrap_err();
        assert!(refusal.contains(wanted), "{refusal}");
    }
}

#[test]
fn a_case_needs_a_positive_control_on_every_subject() {
    let negative = [
        json!({ "absent": "a" }),
        json!({ "trace": [] }),
        json!({ "requests": 0 }),
        json!({ "request": "any", "lacks": "a" }),
        json!({ "exists": "a", "home": true }),
    ];
    assert!(sample(json!({ "expect": negative })).unwrap_err().contains("no positive control"));
    assert!(sample(json!({ "expect": negative, "home_only": "why" })).is_ok());
}

#[test]
fn the_hooks_shorthand_is_spelled_out_beside_other_settings() {
    let hooks = json!({ "Stop": ["a", { "matcher": "M", "command": "b", "timeout": 1 }, { "hooks": ["c"] }] });
    let case = sample(
        json!({ "hooks": hooks, "files": { ".claude/settings.json": { "json": { "env": {} } } } }),
    )
    .unwrap();
    let groups = json!([
        { "hooks": [{ "type": "command", "command": "a" }] },
        { "matcher": "M", "hooks": [{ "type": "command", "command": "b", "timeout": 1 }] },
        { "hooks": [{ "type": "command", "command": "c" }] },
    ]);
    assert_eq!(
        case.files.0[".claude/settings.json"],
        Entry::Json(json!({ "env": {}, "hooks": { "Stop": groups } }))
    );
}

#[test]
fn a_change_gets_an_unnumbered_read_unless_the_file_is_new_or_freshly_read() {
    let edit = json!({ "edit": "a", "old": "x", "new": "y" });
    let steps = json!([{ "read": "a" }, edit, edit, { "write": "new" }, { "write": "a" }, { "delete": "a", "unread": true }]);
    let case = sample(json!({ "files": { "a": "x" }, "steps": steps })).unwrap();
    let shape = |step: &&super::Step| {
        (step.number.unwrap_or(0), matches!(step.action, Some(Action::Read(_))))
    };
    let wanted = [
        (1, true),
        (2, false),
        (0, true),
        (3, false),
        (4, false),
        (0, true),
        (5, false),
        (6, false),
    ];
    assert_eq!(case.calls().iter().map(shape).collect::<Vec<_>>(), wanted);
}

#[test]
fn set_up_commands_come_before_the_migration_unless_they_follow_its_step() {
    let setup = |steps| sample(json!({ "setup": steps })).unwrap().setup;
    assert_eq!(setup(json!(["a", "b"])).before_migration, ["a", "b"]);
    let split = setup(json!(["a", { "migrate": "../first" }, "b"]));
    assert_eq!(split.before_migration, ["a"]);
    assert_eq!(split.migrate_in.as_deref(), Some("../first"));
    assert_eq!(split.after_migration, ["b"]);
}

#[test]
fn a_place_stays_text_wherever_it_is_filled_in() {
    let case = sample(json!({ "files": { "a": ["#!{{project}}"] } })).unwrap();
    let case = case.resolve(&[("project", "/a \"b\"".into())]).unwrap();
    assert_eq!(case.files.0["a"], Entry::Text { text: "#!/a \"b\"\n".into(), executable: true });
}

#[test]
fn the_digest_changes_with_what_is_played_or_expected_and_not_with_prose() {
    let digest = |fields| sample(fields).unwrap().digest();
    let plain = json!({ "prompt": "Go.", "expect": [{ "exists": "a" }] });
    let with = |key: &str, value| {
        let mut fields = plain.clone();
        fields[key] = value;
        digest(fields)
    };
    let original = digest(plain.clone());
    assert_eq!(with("shows", json!("Other words.")), original);
    assert_eq!(with("confirmed", json!("99")), original);
    assert_eq!(with("expect", json!([{ "name": "a label", "exists": "a" }])), original);
    assert_eq!(with("home_only", json!("One reason.")), with("home_only", json!("Another.")));
    assert_ne!(with("home_only", json!("One reason.")), original);
    assert_ne!(with("prompt", json!("Stop.")), original);
    assert_ne!(with("expect", json!([{ "exists": "b" }])), original);
    assert_ne!(with("excused_by", json!(["never-asks"])), original);
    assert_ne!(with("files", json!({ "shows": "a file" })), original);
}
