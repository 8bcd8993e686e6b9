//! Computes the `structuredPatch` of a changed file.

use std::time::Duration;

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// The hunks that lead from `old` to `new`.
pub(super) fn hunks(old: &str, new: &str) -> Value {
    let [old, new] = [old, new].map(for_display);
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old, &new);
    let hunk = |operations: Vec<similar::DiffOp>| {
        let mut lines = Vec::new();
        for change in operations.iter().flat_map(|one| diff.iter_changes(one)) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let line = change.value();
            lines.push(format!("{sign}{}", line.strip_suffix('\n').unwrap_or(line)));
            lines.extend((!line.ends_with('\n')).then(|| r"\ No newline at end of file".into()));
        }
        let count = |sign| lines.iter().filter(|line| line.starts_with([' ', sign])).count();
        let first = operations.first()?;
        Some(json!({
            "oldStart": first.old_range().start + 1, "oldLines": count('-'),
            "newStart": first.new_range().start + 1, "newLines": count('+'),
            "lines": lines,
        }))
    };
    diff.grouped_ops(CONTEXT_LINES).into_iter().filter_map(hunk).collect()
}

/// Claude Code shows each leading tab as two spaces.
fn for_display(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches('\t');
        shown += &"  ".repeat(line.len() - rest.len());
        shown += rest;
    }
    shown
}
