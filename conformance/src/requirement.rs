//! The requirements' texts, read from the tables of the embedded specification.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

static PAGES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/spec");

static TEXTS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let lines = PAGES.files().filter_map(|page| page.contents_utf8()).flat_map(str::lines);
    lines.filter_map(row).collect()
});

/// The id and the text in `| ID | level | text |`.
fn row(line: &str) -> Option<(&str, &str)> {
    let (id, rest) = line.strip_prefix('|')?.strip_suffix('|')?.split_once('|')?;
    let (level, text) = rest.split_once('|')?;
    ["core", "extended"].contains(&level.trim()).then_some((id.trim(), text.trim()))
}

/// What the requirement `id` says. A case from outside the suite may cite one that is not known.
pub fn text(id: &str) -> Option<String> {
    TEXTS.get(id).map(|cell| cell.replace("\\|", "|"))
}

/// The id, followed by its text if that is known.
pub(crate) fn quoted(id: &str) -> String {
    text(id).map_or_else(|| id.into(), |text| format!("{id}: {text}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Suite;

    #[test]
    fn every_case_can_quote_its_requirement() {
        for case in Suite::load(None, None, &[]).unwrap().cases() {
            assert!(text(&case.requirement).is_some(), "{}", case.id);
        }
        assert!(text("CLAUDE-EXIT-1").unwrap().starts_with("Exit 2 on PreToolUse"));
        assert_eq!(text("Id"), None);
    }
}
