//! Puts plugins back where Aru finds them.

use std::collections::BTreeMap;

use hookspan_core::{Fault, Hook, Module, Scope, adapter::Files};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstRootNode},
};
use serde_json::{Value, json};

use super::{FOLDERS, PACKAGES, SPELLING, config_files};

pub(super) fn write(
    hooks: &[Hook],
    modules: &BTreeMap<String, String>,
    scope: Scope,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    for (path, text) in
        modules.iter().filter(|(path, _)| path.ends_with(".py") && !is_installed(path))
    {
        let path = placed(path, scope);
        match files.read(&path)? {
            None => files.write(&path, text.clone()),
            Some(present) if present == *text => {}
            Some(_) => {
                let way_out = "Rename or remove that file, then migrate again.";
                return Err(Fault::new(path, "a different file is already there", way_out));
            }
        }
    }
    let mut entries = Vec::new();
    for (hook, module) in hooks.iter().filter_map(|hook| Some((hook, hook.module()?))) {
        entries.extend(entry(hook, module, scope)?);
    }
    if entries.is_empty() { Ok(()) } else { list(entries, scope, files) }
}

/// Whether a file belongs to an installed Python package. Only its installer should restore it.
fn is_installed(path: &str) -> bool {
    path.contains("/site-packages/")
}

/// Where a file goes at `scope`: the plugin folders of the project and the user mirror each other.
fn placed(path: &str, scope: Scope) -> String {
    let in_folder =
        |folder: &str| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
    match FOLDERS.iter().find(|(_, folder)| in_folder(folder)) {
        Some((Scope::Project, _)) if scope == Scope::User => format!("~/{path}"),
        Some((Scope::User, _)) if scope != Scope::User => path.trim_start_matches("~/").into(),
        _ => path.into(),
    }
}

fn is_discovered(path: &str) -> bool {
    let Some((folder, name)) = path.rsplit_once('/') else { return false };
    let packaged = folder.starts_with(PACKAGES) && folder.ends_with("/plugins");
    !name.starts_with('_') && (packaged || FOLDERS.iter().any(|(_, known)| *known == folder))
}

/// The entry that a hook needs in the `plugins` list, unless Aru finds the plugin by itself.
fn entry(hook: &Hook, module: &Module, scope: Scope) -> Result<Option<Value>, Fault> {
    let path = placed(&module.path, scope);
    let was_listed = hook.origin.file.ends_with(".json") || module.options.is_some();
    let found = is_discovered(&path) || is_installed(&path) || is_installed(&hook.origin.file);
    if found && !was_listed {
        return Ok(None);
    }
    let name = match hook.extra.get(SPELLING).and_then(Value::as_str) {
        Some(spelling) if path == module.path => spelling.into(),
        _ if module.by_name || path.starts_with('/') => path,
        _ if path.starts_with("~/") => {
            let cause = "Aru's list of plugins cannot name a file by the home folder";
            return Err(Fault::new(path, cause, "Migrate this plugin at project scope."));
        }
        _ => format!("./{path}"),
    };
    Ok(Some(module.options.as_ref().map_or_else(|| json!(name), |options| json!([name, options]))))
}

/// Adds the entries that the scope's list lacks, and keeps every other byte of its file.
fn list(entries: Vec<Value>, scope: Scope, files: &mut dyn Files) -> Result<(), Fault> {
    let [first, second] = config_files(scope);
    let (file, text) = match (files.read(first)?, files.read(second)?) {
        (None, Some(text)) => (second, text),
        (text, _) => (first, text.unwrap_or_else(|| "{}\n".into())),
    };
    let fault = |cause: String| Fault::new(file, cause, "Correct the file, then migrate again.");
    let config: Value = serde_json::from_str(&text).map_err(|error| fault(error.to_string()))?;
    let mut present = config["plugins"].as_array().cloned().unwrap_or_default();
    let root = CstRootNode::parse(&text, &ParseOptions::default())
        .map_err(|error| fault(error.to_string()))?;
    let plugins = root.object_value().and_then(|object| object.array_value_or_create("plugins"));
    let plugins = plugins.ok_or_else(|| fault("it has no place for a list of plugins".into()))?;
    for entry in entries {
        match present.iter().position(|other| *other == entry) {
            Some(index) => drop(present.remove(index)),
            None => drop(plugins.append(input(entry))),
        }
    }
    files.write(file, root.to_string());
    Ok(())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.into_iter().map(|(key, value)| (key, input(value))).collect(),
        ),
    }
}
