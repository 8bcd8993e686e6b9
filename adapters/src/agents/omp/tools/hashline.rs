//! The edit mode `hashline`: sections under `[PATH#TAG]` that change lines by number.

use std::{collections::HashMap, fs, path::PathBuf};

use hookspan_core::{
    Action,
    adapter::{CallError, PathBase},
};

use super::{TextLimit, path};

/// What `script` does. A header without a tag counts only if `untagged`, because in the other
/// modes such a line is a file's own text.
pub(super) fn actions(
    script: &str,
    untagged: bool,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in script.lines() {
        if let Some(target) = header(line, untagged) {
            sections.push(Section { path: path::edited(target, at)?, ..Section::default() });
        } else if let Some(section) = sections.last_mut() {
            section.add_line(line, at)?;
        }
    }
    let mut actions = Vec::new();
    let mut files = HashMap::new();
    for section in sections {
        let present = files.entry(section.path.clone()).or_default();
        actions.extend(section.actions(present, room)?);
    }
    Ok(actions)
}

/// Whether `script` may be in this mode.
pub(super) fn may_be(script: &str) -> bool {
    script.lines().any(|line| header(line, false).is_some())
}

fn header(line: &str, untagged: bool) -> Option<&str> {
    let line = line.trim();
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let inside = bracketed.or_else(|| Some(line.strip_prefix('¶')?.trim_start_matches('¶')))?;
    let target = path::before_tag(inside).or(untagged.then_some(inside))?;
    // omp ignores the words of the other patch format before the path.
    let target = path::unquoted(target.trim()).trim_start_matches(['*', ' ']);
    let is_verb = |words: &str| {
        let letters: String = words.chars().filter(char::is_ascii_alphanumeric).collect();
        let verbs = ["update", "add", "delete", "move"];
        let rest = verbs.iter().find_map(|verb| path::after(&letters, verb));
        rest.is_some_and(|rest| ["", "file", "to"].contains(&&*rest.to_lowercase()))
    };
    let target =
        target.split_once(':').filter(|(words, _)| is_verb(words)).map_or(target, |cut| cut.1);
    Some(path::unquoted(target.trim_start_matches(['*', ' '])))
}

#[derive(Default)]
struct Section<'a> {
    path: PathBuf,
    hunks: Vec<Hunk<'a>>,
    removed: bool,
    moved_to: Vec<PathBuf>,
}

#[derive(Default)]
struct Hunk<'a> {
    /// The first and the last line that are replaced, counted from 1.
    replaces: Option<(usize, usize)>,
    rows: Vec<&'a str>,
}

impl<'a> Section<'a> {
    fn add_line(&mut self, line: &'a str, at: PathBase<'_>) -> Result<(), CallError> {
        let bare = line.trim();
        let locator = bare.strip_prefix("PUT").or(bare.strip_prefix("CUT"));
        let numbered = bare.ends_with(':') && bare.starts_with(|c: char| c.is_ascii_digit());
        if bare == "REM" {
            self.removed = true;
        } else if let Some(target) = bare.strip_prefix("MV").filter(|rest| !rest.is_empty()) {
            self.moved_to.push(path::edited(path::unquoted(target.trim()), at)?);
        } else if let Some(locator) = locator.or(numbered.then_some(bare)) {
            self.hunks.push(Hunk { replaces: lines_of(locator), rows: Vec::new() });
        } else if !bare.is_empty() && !line.starts_with('-') && !line.starts_with("*** ") {
            if self.hunks.is_empty() {
                self.hunks.push(Hunk::default());
            }
            if let Some(hunk) = self.hunks.last_mut() {
                hunk.rows.push(line.strip_prefix('+').unwrap_or(line));
            }
        }
        Ok(())
    }

    /// `present` caches the file's lines, once a hunk has needed them.
    fn actions(
        mut self,
        present: &mut Option<Vec<String>>,
        room: &mut TextLimit,
    ) -> Result<Vec<Action>, CallError> {
        if self.hunks.is_empty() && !self.removed && self.moved_to.is_empty() {
            self.hunks.push(Hunk::default());
        }
        let read = || {
            let text = self.path.is_file().then(|| fs::read_to_string(&self.path).ok()).flatten();
            text.unwrap_or_default().lines().map(String::from).collect()
        };
        let mut old = |(first, last): (usize, usize)| {
            let lines = present.get_or_insert_with(read);
            lines.get(first.saturating_sub(1)..last.min(lines.len())).unwrap_or_default().join("\n")
        };
        let edits = self.hunks.iter().map(|hunk| Action::Edit {
            path: self.path.clone(),
            old: hunk.replaces.map(&mut old).unwrap_or_default(),
            new: hunk.rows.join("\n"),
            all: false,
        });
        let moves =
            self.moved_to.iter().map(|to| Action::Move { from: self.path.clone(), to: to.clone() });
        let removal = self.removed.then(|| Action::Delete { path: self.path.clone() });
        room.admit_all(edits.chain(moves).chain(removal))
    }
}

/// The lines that a locator replaces. Of a syntax block, only the first is known.
fn lines_of(locator: &str) -> Option<(usize, usize)> {
    let locator = locator.split('@').next()?.trim();
    let mut numbers = locator.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    let first = numbers.next().filter(|_| !locator.starts_with(['<', '>']))?;
    Some((first, numbers.next().unwrap_or(first)))
}
