//! Replaces a symbolic link to the project with its real path in each event.
//!
//! Claude Code gives its hooks real paths, and a guard compares the path of a call with the project's as text.

use std::path::Path;

use serde_json::Value;

/// What stands before a path in a patch.
const PATCH_HEADERS: [&str; 2] = [" File: ", "*** Move to: "];

/// Replaces the link through which the agent has reached `project`, which is a real path, if there is one.
pub(super) fn resolve_link(event: &mut Value, project: &Path) {
    let cwd = Path::new(event["cwd"].as_str().unwrap_or_default());
    if cwd.starts_with(project) || !cwd.is_absolute() {
        return;
    }
    // The link may lead to the project, or into it.
    let leads_in = |above: &Path| {
        let real = above.canonicalize().ok().filter(|real| real.starts_with(project))?;
        Some((above.to_str()?.to_owned(), real.to_str()?.to_owned()))
    };
    if let Some((link, real)) = cwd.ancestors().filter_map(leads_in).last() {
        replace(event, "", &link, &real);
    }
}

fn replace(value: &mut Value, key: &str, link: &str, real: &str) {
    let is_path = || ["path", "dir", "cwd"].iter().any(|word| key.to_lowercase().contains(word));
    match value {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, value)| replace(value, key, link, real));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, key, link, real)),
        Value::String(text) if text.contains("*** Begin Patch") => {
            for header in PATCH_HEADERS {
                *text = text.replace(&format!("{header}{link}/"), &format!("{header}{real}/"));
            }
        }
        Value::String(text) if is_path() && Path::new(text).starts_with(link) => {
            *text = text.replacen(link, real, 1);
        }
        _ => {}
    }
}
