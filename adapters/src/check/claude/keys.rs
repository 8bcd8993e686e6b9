//! Keys and files that Claude Code silently ignores.

use std::collections::HashMap;

use hookspan_core::{Places, Scope};

use super::entry::{Entry, FileReview};
use crate::{
    agents::claude::{
        TABLE, events,
        source::{rules, settings},
    },
    check::linter::Checked,
    command::{source::entries::handlers_within, table::Objection},
    rule::rules,
    syntax::{
        document::{Member, Node, Shape},
        spelling,
        text::text_of,
    },
};

rules! {
    DUPLICATE: "claude-duplicate-key", Error,
        "Claude Code keeps only the last of two equal keys, so the hooks under this one never fire.",
        "Merge the two into one.";
    NO_WRAPPER: "claude-missing-wrapper", Error,
        "Claude Code reads events only under the key `hooks`, so these hooks never fire.",
        r#"Write {"hooks": {"Event": […]}}."#;
    IGNORED: "claude-ignored-key", Warning,
        "The key has no effect here, and Claude Code does not say so.",
        "Move it to where it belongs, correct its name, or remove it.";
    UNREAD_FILE: "claude-unread-file", Warning,
        "Claude Code does not look for hooks in this file.",
        "Move the hooks into .claude/settings.json.";
}

const COMMON: &[&str] = &["type", "if", "timeout", "statusMessage", "once"];

const BY_TYPE: &[(&str, &[&str])] = &[
    ("command", &["command", "args", "shell", "async", "asyncRewake", "onFailure"]),
    ("http", &["url", "headers", "allowedEnvVars", "onFailure"]),
    ("mcp_tool", &["server", "tool", "input", "onFailure"]),
    ("prompt", &["prompt", "model", "continueOnBlock"]),
    ("agent", &["prompt", "model"]),
];

/// Keys from other tools that people expect to change a hook's behaviour here too.
const GUESSED: &[&str] = &[
    "enabled",
    "disabled",
    "blocking",
    "env",
    "cwd",
    "condition",
    "pattern",
    "tools",
    "timeoutMs",
];

fn handler_keys() -> impl Iterator<Item = &'static str> {
    BY_TYPE.iter().flat_map(|(_, keys)| *keys).chain(COMMON).copied()
}

fn holds_handlers(node: &Node) -> bool {
    let mut found = Vec::new();
    handlers_within(node, &mut found);
    !found.is_empty()
}

pub(super) fn check_file(review: &mut FileReview<'_>) {
    let root = &review.document.root;
    duplicates(review, root, false);
    if review.site.plugin.is_some() || review.document.is_frontmatter() {
        return;
    }
    for Member { key, key_span, value } in root.members() {
        // A gate outside `hooks` makes Claude Code drop the whole file, and the reader reports that.
        let is_gate = matches!(key.as_str(), "PreToolUse" | "PermissionRequest");
        if TABLE.row(key).is_some() && !is_gate && holds_handlers(value) {
            review.report(&NO_WRAPPER, key_span, format!("`{key}` is outside `hooks`"));
        } else if key != "hooks"
            && key.starts_with(char::is_alphabetic)
            && spelling::nearest(key, ["hooks"]).is_some()
            && holds_handlers(value)
        {
            review.report(&NO_WRAPPER, key_span, format!("`{key}` is not `hooks`"));
        } else if key == "allowManagedHooksOnly"
            && review.site.scope != Scope::User
            && review.site.project.is_some()
        {
            review.report(&IGNORED, key_span, format!("`{key}` works only in managed settings"));
        }
    }
}

fn duplicates(review: &mut FileReview<'_>, node: &Node, in_hooks: bool) {
    node.items().unwrap_or_default().iter().for_each(|item| duplicates(review, item, in_hooks));
    let Shape::Object(members) = &node.shape else { return };
    let last: HashMap<_, _> = members.iter().map(|member| (&member.key, &member.value)).collect();
    for Member { key, key_span, value } in members {
        let kept = last[key];
        let in_hooks = in_hooks || key == "hooks";
        if kept.span == value.span {
            duplicates(review, value, in_hooks);
        } else if in_hooks && kept.to_value() != value.to_value() {
            let rule = if holds_handlers(value) { &DUPLICATE } else { &IGNORED };
            let line = review.document.line(kept);
            review.report(rule, key_span, format!("`{key}` is written again on line {line}"));
        }
    }
}

/// Reports a key under `hooks` that is not an event and holds no hooks, such as a comment. Returns whether it did.
pub(super) fn check_comment(review: &mut FileReview<'_>, member: &Member) -> bool {
    let names = events::SPECS.iter().map(|spec| spec.name);
    let is_comment =
        !holds_handlers(&member.value) && spelling::nearest(&member.key, names).is_none();
    if is_comment {
        review.report(&IGNORED, &member.key_span, format!("`{}` is not an event", member.key));
    }
    is_comment
}

pub(super) fn check_group(review: &mut FileReview<'_>, group: &Node) {
    for Member { key, key_span, .. } in group.members() {
        let message = if matches!(key.as_str(), "matcher" | "hooks") {
            continue;
        } else if handler_keys().any(|known| known == key) {
            format!("`{key}` belongs on a handler, not on its group")
        } else if spelling::nearest(key, ["matcher"]).is_some() || key == "match" {
            format!("`{key}` is not `matcher`, so this group matches everything")
        } else if GUESSED.contains(&key.as_str()) {
            format!("a group has no key `{key}`")
        } else {
            continue;
        };
        review.report(&IGNORED, key_span, message);
    }
}

pub(super) fn check_handler(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    let Some((kind, own)) = BY_TYPE.iter().find(|(kind, _)| entry.text("type") == Some(kind))
    else {
        return;
    };
    for Member { key, key_span, value } in entry.handler.members() {
        let message = match key.as_str() {
            "matcher" => "`matcher` belongs on the group, not on its handler".into(),
            "once"
                if entry.is_set("once")
                    && review.site.plugin.is_none()
                    && !review.document.is_frontmatter() =>
            {
                "`once` works only in a skill's frontmatter".into()
            }
            "onFailure" if value.as_str() == Some("block") && entry.is_set("async") => {
                "`onFailure` does nothing on an async hook".into()
            }
            "onFailure"
                if value.as_str() == Some("block")
                    && entry.row.objection == Objection::Continues =>
            {
                format!("`onFailure` does nothing on {}", entry.row.name)
            }
            key if own.contains(&key) || COMMON.contains(&key) => continue,
            key => match spelling::nearest(key, handler_keys()) {
                Some(near) if near != key && !key.contains("comment") => {
                    format!("`{key}` is not a key; `{near}` is")
                }
                Some(near) if near == key => format!("a {kind} handler has no key `{key}`"),
                _ if GUESSED.contains(&key) => format!("a handler has no key `{key}`"),
                _ => continue,
            },
        };
        review.report(&IGNORED, key_span, message);
    }
}

pub(super) fn check_unread_files(places: &Places, checked: &mut Checked) {
    for file in Scope::ALL.iter().map(|&scope| settings::file_at(scope, places)) {
        let path = places.resolve(&file);
        if path.is_symlink() && !path.exists() {
            let why = "it is a link that leads nowhere";
            checked.report(&rules::UNREADABLE, &file, why);
            checked.files.push(file);
        }
    }
    for name in ["hooks.json", "hooks/hooks.json", "setting.json", "settings.jsonc"] {
        let file = format!(".claude/{name}");
        let text = text_of(&places.resolve(&file)).unwrap_or_default();
        let has_event =
            events::SPECS.iter().any(|spec| text.contains(&format!("\"{}\"", spec.name)));
        if has_event && !checked.files.contains(&file) {
            let why = "it holds hooks, and is neither a settings file nor part of a plugin";
            checked.report(&UNREAD_FILE, &file, why);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::{claude::sample::handler, sample::codes};

    const GROUPS: &str = r#"[{"hooks": [{"type": "command", "command": "true"}]}]"#;

    fn settings(text: &str) -> String {
        codes(&[(".claude/settings.json", &text.replace("GROUPS", GROUPS))])
    }

    #[test]
    fn a_duplicate_key_is_an_error_only_where_it_costs_a_hook() {
        assert_eq!(settings(r#"{"hooks": {"Stop": GROUPS, "Stop": []}}"#), "claude-duplicate-key");
        assert_eq!(settings(r#"{"hooks": {"Stop": [], "Stop": GROUPS}}"#), "claude-ignored-key");
        assert_eq!(settings(r#"{"a": 1, "a": 2, "hooks": {"Stop": GROUPS}}"#), "");
    }

    #[test]
    fn events_need_their_wrapper() {
        assert_eq!(settings(r#"{"Stop": GROUPS}"#), "claude-missing-wrapper");
        assert_eq!(settings(r#"{"Hooks": {"Stop": GROUPS}}"#), "claude-missing-wrapper");
        assert_eq!(settings(r#"{"PreToolUse": GROUPS}"#), "claude-stray-gate");
        assert_eq!(settings(r#"{"_hooks": {"Stop": GROUPS}}"#), "");
    }

    #[test]
    fn a_remark_among_the_events_is_no_error() {
        assert_eq!(settings(r#"{"hooks": {"note": "x", "Stop": GROUPS}}"#), "claude-ignored-key");
        assert_eq!(settings(r#"{"hooks": {"Stpo": GROUPS}}"#), "claude-unknown-event");
    }

    #[test]
    fn a_key_that_looks_effective_is_reported_and_a_note_is_not() {
        let with = |key: &str, value| {
            handler("Stop", "", json!({"type": "command", "command": "true", key: value}))
        };
        for (key, value) in [
            ("matcher", json!("Bash")),
            ("timout", json!(5)),
            ("once", json!(true)),
            ("onFailure", json!("block")),
            ("enabled", json!(false)),
        ] {
            assert_eq!(with(key, value), "claude-ignored-key", "{key}");
        }
        assert_eq!(with("comment", json!("why")), "");
        let on_group = GROUPS.replacen('{', r#"{"if": "Bash", "#, 1);
        assert_eq!(
            settings(&format!(r#"{{"hooks": {{"PreToolUse": {on_group}}}}}"#)),
            "claude-ignored-key"
        );
    }

    #[test]
    fn hooks_json_in_the_claude_folder_is_never_read() {
        let hooks = format!(r#"{{"hooks": {{"Stop": {GROUPS}}}}}"#);
        assert_eq!(codes(&[(".claude/hooks.json", &hooks)]), "claude-unread-file");
        assert_eq!(codes(&[(".claude/hooks.json", "{}")]), "");
    }
}
