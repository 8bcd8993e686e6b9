//! Changes to files, spelled as a shell command or as the `*** Begin Patch` text that several agents take.

use std::fs;
use std::ops::Range;
use std::path::Path;

use crate::case::{Action, Case, Change, EditMode, Step};

/// A shell command for a move or a deletion, for agents with no tool that does it.
pub(super) fn shell(program: &str, paths: &[&str]) -> String {
    let words = std::iter::once(&program).chain(paths).copied();
    shlex::try_join(words).unwrap_or_else(|_| program.into())
}

/// Whether a case is played with a patch tool, on an agent that offers one to some models.
pub(super) fn needs_patches(case: &Case) -> bool {
    let is_patch = |step: &&Step| {
        matches!(
            step.action,
            Some(Action::Patch(_) | Action::Change(Change::Move { .. } | Change::Delete { .. }))
        )
    };
    case.edit_mode == EditMode::ApplyPatch || case.calls().iter().any(is_patch)
}

/// The whole lines that an edit touches, for tools that work in lines.
pub(super) struct Hunk {
    /// Counted from 1.
    pub(super) lines: Range<usize>,
    pub(super) old: String,
    pub(super) new: String,
}

impl Hunk {
    /// Where `old` is not in the file, the hunk asks for it anyway, and the agent refuses.
    pub(super) fn find(file: &Path, old: &str, new: &str) -> Self {
        let text = fs::read_to_string(file)
            .ok()
            .filter(|text| text.contains(old))
            .unwrap_or_else(|| old.into());
        let at = text.find(old).unwrap_or(0);
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let last = at + old.strip_suffix('\n').unwrap_or(old).len();
        let end = text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1);
        let first = text[..start].lines().count() + 1;
        let whole = &text[start..end];
        Self {
            lines: first..first + whole.lines().count(),
            old: whole.into(),
            new: whole.replacen(old, new, 1),
        }
    }

    pub(super) fn diff(&self) -> String {
        format!("@@\n{}{}", prefixed('-', &self.old), prefixed('+', &self.new))
    }
}

pub(super) fn prefixed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

/// A hunk that leaves the file as it is, since a move must come with one.
pub(super) fn idle_diff(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap_or_default();
    let first = text.lines().next().unwrap_or_default();
    format!("@@\n-{first}\n+{first}\n")
}

pub(super) fn envelope(changes: &[Change], project: &Path) -> String {
    let section = |change: &Change| match change {
        Change::Write { path, content } => {
            format!("*** Add File: {path}\n{}", prefixed('+', content))
        }
        Change::Edit { path, old, new } => {
            format!("*** Update File: {path}\n{}", Hunk::find(&project.join(path), old, new).diff())
        }
        Change::Move { path, to } => {
            format!(
                "*** Update File: {path}\n*** Move to: {to}\n{}",
                idle_diff(&project.join(path))
            )
        }
        Change::Delete { path } => format!("*** Delete File: {path}\n"),
    };
    format!("*** Begin Patch\n{}*** End Patch\n", changes.iter().map(section).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_covers_the_whole_lines_that_an_edit_touches() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "one\ntwo x\nthree").unwrap();
        let hunk = |old, new| {
            let hunk = Hunk::find(file.path(), old, new);
            (hunk.lines.clone(), hunk.diff())
        };
        assert_eq!(hunk("wo", "!"), (2..3, "@@\n-two x\n+t! x\n".into()));
        assert_eq!(hunk("one\n", ""), (1..2, "@@\n-one\n".into()));
        assert_eq!(hunk("x\nth", "-"), (2..4, "@@\n-two x\n-three\n+two -ree\n".into()));
    }
}
