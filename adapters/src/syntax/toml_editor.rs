//! Edits a TOML file, and leaves its byte order mark, its line ends and its comments as they are.

use hookspan_core::Fault;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use toml_edit::DocumentMut;

const BOM: &str = "\u{feff}";

/// `text` after `change`.
pub(crate) fn edit(
    file: &str,
    text: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<(), Fault>,
) -> Result<String, Fault> {
    let bom = if text.starts_with(BOM) { BOM } else { "" };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut body = text[bom.len()..].to_owned();
    let lacks_newline = !body.is_empty() && !body.ends_with('\n');
    if lacks_newline {
        body += newline;
    }
    let mut document: DocumentMut = body.parse().map_err(|error: toml_edit::TomlError| {
        Fault::new(file, error.message(), "Correct the file, then try again.")
    })?;
    let unedited = document.to_string();
    change(&mut document)?;
    let edited = document.to_string();
    if edited == unedited {
        return Ok(text.into());
    }
    let merged = merge(&body, &edited, newline);
    let shortened = merged.strip_suffix(newline).filter(|_| lacks_newline);
    Ok(format!("{bom}{}", shortened.unwrap_or(&merged)))
}

/// `edited`, with each unchanged line taken byte for byte from `original`. toml_edit ends every line
/// with LF, and drops the comments above a table that it removes.
fn merge(original: &str, edited: &str, newline: &str) -> String {
    let with_ends: Vec<_> = original.split_inclusive('\n').collect();
    let old: Vec<_> = original.lines().collect();
    let new: Vec<_> = edited.lines().collect();
    let mut merged = String::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if step.tag() == DiffTag::Equal {
            merged.extend(with_ends[step.old_range()].iter().copied());
            continue;
        }
        let gone = &old[step.old_range()];
        let is_trivia = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let mut kept: Vec<_> = step.old_range().filter(|&at| is_trivia(old[at])).collect();
        // One blank line is removed with each table.
        for _ in gone.iter().filter(|line| line.trim_start().starts_with('[')) {
            if let Some(last) = kept.iter().rposition(|&at| old[at].trim().is_empty()) {
                kept.remove(last);
            }
        }
        merged.extend(kept.into_iter().map(|at| with_ends[at]));
        merged.extend(new[step.new_range()].iter().flat_map(|line| [*line, newline]));
    }
    merged
}

/// Gives the key `old` of the table `parent` the name `new`, in every header that spells it.
pub(crate) fn rename(document: &mut DocumentMut, parent: &str, old: &str, new: &str) {
    let Some(table) = document.get_mut(parent).and_then(|item| item.as_table_like_mut()) else {
        return;
    };
    // All keys are put in again, so that they keep their order.
    let keys: Vec<_> = table.iter().filter_map(|(name, _)| table.key(name).cloned()).collect();
    for mut key in keys {
        let Some(item) = table.remove(key.get()) else { continue };
        if key.get() == old {
            key = toml_edit::Key::new(new)
                .with_leaf_decor(key.leaf_decor().clone())
                .with_dotted_decor(key.dotted_decor().clone());
        }
        table.entry_format(&key).or_insert(item);
    }
}
