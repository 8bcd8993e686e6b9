//! Backs up the shims, launchers and entries that the user may have edited.

use std::collections::BTreeMap;

use hookspan_core::{
    Fault, Places, System,
    adapter::{Files, Registration},
};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde_json::Value;

use crate::{
    agents::adapter,
    command::registration::entry_line::mark,
    migrate::Plan,
    module::shim,
    own_files::is_own,
    project::{
        manifest,
        manifest::Manifest,
        staged::{Change, backup_folder},
    },
    syntax::{document::Document, text::is_same_text},
};

/// Every registration of one scope, as this version would write it into an empty project.
struct Fresh<'a> {
    places: &'a Places,
    files: BTreeMap<String, String>,
}

impl Files for Fresh<'_> {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        Ok(self.files.get(path).cloned())
    }

    fn write(&mut self, path: &str, text: String) {
        self.files.insert(path.into(), text);
    }

    fn remove(&mut self, path: &str) {
        self.files.remove(path);
    }

    fn places(&self) -> &Places {
        self.places
    }
}

fn fresh_files(plan: &Plan) -> Result<BTreeMap<String, String>, Fault> {
    let mut fresh = Fresh { places: &plan.places, files: BTreeMap::new() };
    for &host in System::ALL {
        let file = manifest::path(host, plan.scope);
        let bridge =
            Registration { has_tools: true, ..Registration::new(plan.scope, &file, &plan.places) };
        adapter(host).host.register(&bridge, &mut fresh)?;
    }
    Ok(fresh.files)
}

pub(in crate::migrate) fn keep_edited(plan: &mut Plan) -> Result<(), Fault> {
    let mut changes = plan.staged.changes()?;
    changes.retain(|change| {
        let before = change.before.as_deref().unwrap_or_default();
        !change.path.ends_with(".gitignore")
            && (shim::is_shim(before) || !is_own(&change.path) && has_mark(before))
    });
    if changes.is_empty() {
        return Ok(());
    }
    let fresh = fresh_files(plan)?;
    let mut backups = None;
    for change in &changes {
        let Some(text) = user_edits(change, &fresh) else { continue };
        // Another release's text cannot be told from a user's edit, but rarely is one, so its backup
        // goes outside the project.
        let folder = backup_folder(&plan.places).filter(|_| is_of_other_release(change, plan));
        let Some(folder) = folder else {
            super::text(&change.path, text, "had text that hookspan did not write", plan)?;
            continue;
        };
        plan.staged.write_first(&format!("{folder}/.gitignore"), "*\n".into());
        let path = super::stage(&folder, super::name_of(&change.path), &change.path, text, plan)?;
        plan.staged.restrict(&path, &plan.places.resolve(&change.path));
        backups = Some(folder);
    }
    plan.notes.extend(backups.map(|folder| {
        format!(
            "In case you had edited them, another release's registrations are kept in {folder}."
        )
    }));
    Ok(())
}

fn is_of_other_release(change: &Change, plan: &Plan) -> bool {
    plan.manifests.keys().any(|&host| {
        let is_hosts = change.path.contains(host.name())
            || change.before.as_ref().is_some_and(|text| text.contains(&mark(host)))
            || adapter(host).host.files(plan.scope, &plan.places).contains(&change.path);
        let manifest = || Manifest::load(&plan.places, host, plan.scope).ok().flatten();
        is_hosts && manifest().is_some_and(|one| one.revision != manifest::REVISION)
    })
}

/// The text that `change` removes and that hookspan did not write, judging by the `fresh` files.
fn user_edits(change: &Change, fresh: &BTreeMap<String, String>) -> Option<String> {
    let before = change.before.as_deref()?;
    let after = change.after.as_deref().unwrap_or_default();
    if shim::is_shim(before) {
        return fresh.values().all(|text| !is_same_text(text, before)).then(|| before.into());
    }
    let Some(old) = parse(&change.path, before) else { return Some(before.into()) };
    let mut spare = Vec::new();
    for (path, text) in fresh.iter().filter(|(_, text)| !shim::is_shim(text)) {
        parse(path, text).inspect(|value| own_parts(value, &mut spare));
    }
    parse(&change.path, after).inspect(|value| own_parts(value, &mut spare));
    let mut lost = Vec::new();
    own_parts(&old, &mut lost);
    lost.retain(|part| !spare.contains(part));
    // Only the removed parts are backed up. The rest of the file stays in place, and may hold credentials.
    let mut pieces: Vec<_> = lost.iter().map(|part| spell(&change.path, part)).collect();
    pieces.extend(comments(before).into_iter().filter(|comment| !after.contains(comment.trim())));
    (!pieces.is_empty()).then(|| pieces.concat())
}

fn parse(path: &str, text: &str) -> Option<Value> {
    let parse =
        if path.ends_with(".toml") { Document::parse_toml } else { Document::parse_with_comments };
    Some(parse(path, text.into()).ok()?.root.to_value())
}

fn spell(path: &str, part: &Value) -> String {
    let as_toml = path.ends_with(".toml").then(|| toml::to_string(part).ok()).flatten();
    as_toml.unwrap_or_else(|| format!("{part:#}\n"))
}

fn has_mark(text: &str) -> bool {
    System::ALL.iter().any(|&host| text.contains(&mark(host)))
}

/// Whether `value` is a handler or an MCP server that starts a bridge.
fn is_entry(value: &Value) -> bool {
    let words = value["args"].as_array().into_iter().flatten().chain([&value["command"]]);
    words.filter_map(Value::as_str).any(has_mark)
}

/// Adds hookspan's entries in `value`, and the other keys of each group that holds nothing else.
fn own_parts(value: &Value, parts: &mut Vec<Value>) {
    match value {
        Value::Object(_) if is_entry(value) => parts.push(value.clone()),
        Value::Object(members) => {
            let handlers = value["hooks"].as_array().filter(|handlers| !handlers.is_empty());
            if members.len() > 1 && handlers.is_some_and(|handlers| handlers.iter().all(is_entry)) {
                let others = members.iter().filter(|(key, _)| *key != "hooks");
                parts.push(others.map(|(key, value)| (key, value.clone())).collect());
            }
            members.values().for_each(|member| own_parts(member, parts));
        }
        Value::Array(items) => items.iter().for_each(|item| own_parts(item, parts)),
        _ => {}
    }
}

/// The comments of a JSON file, each as a line, in order.
fn comments(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    let options = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
    let parsed = parse_to_ast(text, &options, &ParseOptions::default());
    let mut found = BTreeMap::new();
    for group in parsed.ok().and_then(|parsed| parsed.comments).unwrap_or_default().values() {
        for range in group.iter().map(jsonc_parser::common::Ranged::range) {
            found.insert(range.start, format!("{}\n", &text[range.start..range.end]));
        }
    }
    found.into_values().collect()
}
