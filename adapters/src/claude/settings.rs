//! One settings file: where it is, whether Claude Code keeps it, and what it sets beside hooks.

use std::collections::BTreeMap;

use hookspan_core::{
    Origin, Places, Scope,
    adapter::{Damage, Reading},
};
use serde_json::Value;

use super::{
    document::{self, Document, Node},
    entries::Entries,
    rules,
};

/// Settings whose wrong type costs the whole file.
const TYPES: &[(&str, &[&str])] = &[
    ("a string", &["model", "apiKeyHelper", "outputStyle", "language"]),
    ("a number", &["cleanupPeriodDays"]),
    ("an object", &["env", "permissions", "statusLine", "enabledPlugins", "sandbox"]),
    ("a list", &["enabledMcpjsonServers", "allowedHttpHookUrls", "httpHookAllowedEnvVars"]),
    (
        "true or false",
        &[
            "disableAllHooks",
            "allowManagedHooksOnly",
            "includeCoAuthoredBy",
            "enableAllProjectMcpServers",
            "alwaysThinkingEnabled",
        ],
    ),
];

/// The portable path of a scope's settings.
pub(super) fn file(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "~/.claude/settings.json",
        Scope::Local => ".claude/settings.local.json",
        _ => ".claude/settings.json",
    }
}

/// The hooks of a settings file, and what is wrong with it.
pub(super) fn read(document: &Document, scope: Scope) -> Reading {
    let origin = Origin::new(scope, &document.file);
    let mut entries = Entries::new(document, &origin);
    let root = &document.root;
    let mut typed = vec![("the file".to_owned(), "an object", root)];
    for member in root.members() {
        if let Some((wanted, _)) =
            TYPES.iter().find(|(_, keys)| keys.contains(&member.key.as_str()))
        {
            typed.push((format!("`{}`", member.key), wanted, &member.value));
        }
        if member.key == "hooks" {
            entries.read(&member.value)
        } else {
            entries.read_beside(member)
        }
    }
    for list in ["allow", "deny", "ask"] {
        let rules = root.get("permissions").and_then(|permissions| permissions.get(list));
        typed.extend(rules.map(|node| (format!("`permissions.{list}`"), "a list", node)));
    }
    for (what, wanted, node) in typed {
        if node.type_name() != wanted {
            let message = format!("{what} must be {wanted}, and is {}", node.type_name());
            entries.report(&rules::INVALID_SETTING, Damage::File, &node.span, message);
        }
    }
    entries.finish()
}

/// Whether Claude Code keeps the file that `reading` came from.
pub(super) fn is_kept(reading: &Reading) -> bool {
    reading.problems.iter().all(|problem| problem.damage < Damage::File)
}

/// The settings that bear on running a handler, merged over the scopes.
#[derive(Debug, Default)]
pub(super) struct Ambient {
    /// `env`.
    pub env: BTreeMap<String, String>,
    /// `allowedHttpHookUrls`.
    pub http_urls: Option<Vec<String>>,
    /// `httpHookAllowedEnvVars`.
    pub http_variables: Option<Vec<String>>,
}

impl Ambient {
    pub(super) fn load(places: &Places) -> Self {
        const KEYS: [&str; 3] = ["env", "allowedHttpHookUrls", "httpHookAllowedEnvVars"];
        let mut ambient = Self::default();
        for &scope in Scope::ALL {
            let text = document::read_text(&places.resolve(file(scope)), "").ok().flatten();
            // Most files set none of these, and every handler's start waits for this.
            let text =
                text.filter(|text| KEYS.iter().any(|key| text.contains(&format!("{key}\""))));
            let Some(document) = text.and_then(|text| Document::parse("", text).ok()) else {
                continue;
            };
            if !is_kept(&read(&document, scope)) {
                continue;
            }
            let [env, urls, variables] = KEYS.map(|key| document.root.get(key));
            for member in env.map(Node::members).unwrap_or_default() {
                let value = match member.value.to_value() {
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                ambient.env.insert(member.key.clone(), value);
            }
            for (all, list) in
                [(&mut ambient.http_urls, urls), (&mut ambient.http_variables, variables)]
            {
                if let Some(items) = list.and_then(Node::items) {
                    let items = items.iter().filter_map(Node::as_str).map(String::from);
                    all.get_or_insert_default().extend(items);
                }
            }
        }
        ambient
    }
}
