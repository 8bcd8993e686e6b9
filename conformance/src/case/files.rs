//! The files that a case lays out, and the shorthand for a `hooks` object.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use hookspan_core::System;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::json::{exactly_one, refuse_unused};
use crate::error::FormatError;

/// A settings file, a script or a module of a case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HookFile {
    pub(crate) path: String,
    pub(crate) text: String,
}

/// Files by relative path.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Entry>")]
pub(crate) struct Files(pub(crate) BTreeMap<String, Entry>);

impl TryFrom<BTreeMap<String, Entry>> for Files {
    type Error = FormatError;

    fn try_from(entries: BTreeMap<String, Entry>) -> Result<Self, FormatError> {
        let is_link =
            |path: &Path| matches!(entries.get(&*path.to_string_lossy()), Some(Entry::Symlink(_)));
        for path in entries.keys() {
            if !stays_inside(path) {
                return Err(FormatError::Path {
                    path: path.clone(),
                    rule: "must be a relative path without `..`",
                });
            }
            if Path::new(path).ancestors().skip(1).any(is_link) {
                return Err(FormatError::Path {
                    path: path.clone(),
                    rule: "lies behind a symlink; give the file at its real path",
                });
            }
        }
        Ok(Self(entries))
    }
}

impl Files {
    /// The settings, scripts and modules, for a reader. `start` goes before each path.
    pub(crate) fn hooks(&self, start: &str) -> impl Iterator<Item = HookFile> {
        const ENDINGS: [&str; 7] = [".json", ".toml", ".md", ".sh", ".py", ".ts", ".js"];
        const MOST_BYTES: usize = 2000;
        self.0.iter().filter_map(move |(path, entry)| {
            let mut text = match entry {
                Entry::Json(value) => value.to_string(),
                Entry::Text { text, executable }
                    if *executable || ENDINGS.iter().any(|end| path.ends_with(end)) =>
                {
                    text.trim_end().into()
                }
                _ => return None,
            };
            if text.len() > MOST_BYTES {
                text.replace_range(text.floor_char_boundary(MOST_BYTES).., "…");
            }
            Some(HookFile { path: format!("{start}{path}"), text })
        })
    }
}

pub(crate) fn stays_inside(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// One file.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Entry {
    Text { text: String, executable: bool },
    Json(Value),
    Symlink(String),
}

impl TryFrom<Value> for Entry {
    type Error = FormatError;

    fn try_from(value: Value) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Long {
            text: Option<Value>,
            executable: Option<bool>,
            json: Option<Value>,
            symlink: Option<String>,
        }
        let value = if value.is_object() { value } else { json!({ "text": value }) };
        let long: Long = serde_json::from_value(value)
            .map_err(|cause| FormatError::Part { part: "a file".into(), cause })?;
        refuse_unused(&[("executable", long.executable.is_some() && long.text.is_none())])?;
        let text = long.text.as_ref().map(joined).transpose()?;
        let text = text.map(|text| Self::Text {
            executable: long.executable.unwrap_or(text.starts_with("#!")),
            text,
        });
        let forms = [text, long.json.map(Self::Json), long.symlink.map(Self::Symlink)];
        exactly_one(forms, "`text`, `json` and `symlink`")
    }
}

/// A string as it is, or a list of lines with a newline after each.
fn joined(value: &Value) -> Result<String, FormatError> {
    let text = match value {
        Value::Array(lines) => {
            lines.iter().map(|line| Some(format!("{}\n", line.as_str()?))).collect()
        }
        _ => value.as_str().map(str::to_owned),
    };
    text.ok_or_else(|| "a file's text is a string or a list of lines".into())
}

/// The `hooks` object of Claude Code or Codex, in which a command or a bare handler may stand for a group.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct CommandHooks(Map<String, Value>);

impl CommandHooks {
    /// Puts the hooks in the project's settings, beside whatever else the case gives there.
    pub(super) fn add_to(self, files: &mut Files, dialect: System) -> Result<(), FormatError> {
        let file =
            if dialect == System::Codex { ".codex/hooks.json" } else { ".claude/settings.json" };
        let groups = |given| match given {
            Value::Array(items) => items.into_iter().map(group).collect(),
            single => json!([group(single)]),
        };
        let hooks = self.0.into_iter().map(|(event, given)| (event, groups(given))).collect();
        match files.0.entry(file.into()).or_insert(Entry::Json(json!({}))) {
            Entry::Json(Value::Object(settings)) if !settings.contains_key("hooks") => {
                settings.insert("hooks".into(), Value::Object(hooks));
                Ok(())
            }
            _ => Err(FormatError::HooksTwice(file)),
        }
    }
}

fn group(given: Value) -> Value {
    let mut group = match given {
        Value::Object(group) if group.contains_key("hooks") => group,
        Value::Object(mut handler) => {
            let matcher =
                handler.shift_remove("matcher").map(|matcher| ("matcher".to_owned(), matcher));
            matcher.into_iter().chain([("hooks".to_owned(), json!([handler]))]).collect()
        }
        command => Map::from_iter([("hooks".to_owned(), json!([command]))]),
    };
    for handler in group.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten() {
        if handler.is_string() {
            *handler = json!({ "type": "command", "command": handler });
        } else if handler.get("command").is_some() && handler.get("type").is_none() {
            handler["type"] = "command".into();
        }
    }
    Value::Object(group)
}
