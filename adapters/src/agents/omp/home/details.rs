//! The `details` that omp's own tools give with a result.

use std::{fs, path::Path};

use hookspan_core::{
    Action, Original, ToolCall, ToolResult,
    adapter::{PathBase, Tools},
};
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::{agents::omp::tools::OmpTools, disk};

/// The seconds that omp gives a command for which the model names none.
const SHELL_SECONDS: u64 = 300;
/// The largest file whose text goes into the details.
const MOST_BYTES: u64 = 16 << 20;
/// The unchanged lines that omp shows on each side of a change.
const DIFF_CONTEXT: usize = 2;

pub(super) fn of(call: &ToolCall, result: &ToolResult, at: PathBase<'_>) -> Value {
    let mut details = match call.name.as_str() {
        "bash" => json!({
            "timeoutSeconds": call.input.get("timeout").cloned().unwrap_or(SHELL_SECONDS.into()),
            "wallTimeMs": result.duration.map(|time| time.as_secs_f64() * 1000.0),
            "exitCode": result.exit_code.filter(|code| *code != 0),
        }),
        "read" | "write" | "edit" if !result.is_error => {
            let analysis = OmpTools.analyse(call, at).ok();
            let action = analysis.and_then(|analysis| analysis.actions.into_iter().next());
            action.map_or_else(|| json!({}), |action| of_file(&action, result))
        }
        name if name.starts_with("mcp__") => json!({
            "isError": result.is_error, "rawContent": [{"type": "text", "text": result.text}],
        }),
        _ => json!({}),
    };
    if let Some(fields) = details.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    details
}

fn of_file(action: &Action, result: &ToolResult) -> Value {
    let named = |path: &Path| path.to_string_lossy().into_owned();
    match action {
        Action::Write { path, .. } => json!({"resolvedPath": named(path)}),
        Action::Read { path, first_line, lines } => {
            let start = first_line.unwrap_or(1).max(1);
            let count = result.text.lines().count();
            let text = result.text.strip_suffix('\n').unwrap_or(&result.text);
            let is_whole = start == 1 && lines.is_none();
            json!({
                "totalLines": if is_whole { Some(count) } else { now(path).map(|all| all.lines().count()) },
                "displayContent": {
                    "text": text,
                    "startLine": start,
                    "lineNumbers": (start..).take(count).collect::<Vec<_>>(),
                },
                "fileSize": fs::metadata(path).map_or(result.text.len() as u64, |file| file.len()),
                "meta": {"source": {"type": "path", "value": named(path)}},
            })
        }
        Action::Edit { path, .. } => {
            let old = before(result);
            let new = now(path);
            let (diff, first) = old.zip(new.as_deref()).map(|(old, new)| diff(old, new)).unzip();
            json!({
                "diff": diff, "firstChangedLine": first.flatten(), "op": "update",
                "path": named(path), "oldText": old, "newText": new,
            })
        }
        Action::Delete { path } => {
            json!({"op": "delete", "path": named(path), "oldText": before(result)})
        }
        Action::Move { from, to } => {
            json!({"op": "update", "path": named(to), "move": named(to), "sourcePath": named(from)})
        }
        _ => json!({}),
    }
}

fn before(result: &ToolResult) -> Option<&str> {
    match result.original.as_ref()? {
        Original::Text(text) => Some(text),
        _ => Some(""),
    }
}

fn now(path: &Path) -> Option<String> {
    String::from_utf8(disk::read(path, MOST_BYTES).ok()?).ok()
}

/// The changed lines as omp numbers them, and the first one's number in the new text.
fn diff(old: &str, new: &str) -> (String, Option<usize>) {
    let compared = TextDiff::from_lines(old, new);
    let groups = compared.grouped_ops(DIFF_CONTEXT);
    let changes = groups.iter().flatten().flat_map(|step| compared.iter_changes(step));
    let rows = changes.map(|change| {
        let number = change.old_index().or(change.new_index()).unwrap_or_default() + 1;
        format!("{}{number}|{}", change.tag(), change.value().trim_end_matches(['\n', '\r']))
    });
    let first = compared.iter_all_changes().position(|change| change.tag() != ChangeTag::Equal);
    (rows.collect::<Vec<_>>().join("\n"), first.map(|line| line + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_numbered_as_omp_numbers_it() {
        assert_eq!(diff("one\ntwo\n", "uno\ntwo\n"), ("-1|one\n+1|uno\n 2|two".into(), Some(1)));
    }
}
