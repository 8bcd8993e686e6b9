//! The `*** Begin Patch` format, which several agents' edit tools share.
//!
//! The agents' own parsers differ in what they tolerate. This one finds every path that any of
//! them would touch: a guard that sees one file too many is safe, and one too few is not.

use std::path::PathBuf;

use crate::{Action, adapter::Workplace};

/// What a patch does, or a phrase that says why it cannot be understood.
pub fn actions(patch: &str, at: Workplace<'_>) -> Result<Vec<Action>, String> {
    let mut actions = Vec::new();
    let mut section = Section::None;
    for line in patch.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)) {
        // Python ends a line at each of these too, so a header could hide behind one.
        let breaks =
            ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
        if line.split(breaks).count() > 1 && line.split(breaks).any(|part| header(part).is_some()) {
            return Err("a file header shares its line with an unusual line break".into());
        }
        let Some((verb, path)) = header(line) else {
            section.take_in(line, &mut actions);
            continue;
        };
        if path.is_empty() {
            return Err(format!("`{}` names no file", line.trim()));
        }
        let path = at.absolute(path);
        if verb == Verb::Move {
            let Section::Update { path: from, quiet, .. } = &mut section else {
                return Err("`*** Move to:` does not follow `*** Update File:`".into());
            };
            actions.push(Action::Move { from: std::mem::replace(from, path.clone()), to: path });
            *quiet = false;
            continue;
        }
        section.close(&mut actions);
        section = match verb {
            Verb::Add => Section::Add { path, content: String::new() },
            Verb::Update => Section::Update { path, old: Vec::new(), new: Vec::new(), quiet: true },
            Verb::Delete | Verb::Move => {
                actions.push(Action::Delete { path });
                Section::None
            }
        };
    }
    section.close(&mut actions);
    if actions.is_empty() { Err("the patch names no file".into()) } else { Ok(actions) }
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Add,
    Update,
    Delete,
    Move,
}

fn header(line: &str) -> Option<(Verb, &str)> {
    let blank = |c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c);
    let rest = line.trim_matches(blank).strip_prefix("*** ")?;
    [
        ("Add File:", Verb::Add),
        ("Update File:", Verb::Update),
        ("Delete File:", Verb::Delete),
        ("Move to:", Verb::Move),
    ]
    .into_iter()
    .find_map(|(words, verb)| Some((verb, rest.strip_prefix(words)?.trim_matches(blank))))
}

enum Section<'a> {
    None,
    Add {
        path: PathBuf,
        content: String,
    },
    /// `quiet` holds until the section has given an action, so that its file is never left out.
    Update {
        path: PathBuf,
        old: Vec<&'a str>,
        new: Vec<&'a str>,
        quiet: bool,
    },
}

impl<'a> Section<'a> {
    fn take_in(&mut self, line: &'a str, actions: &mut Vec<Action>) {
        match self {
            Section::None => {}
            Section::Add { content, .. } => {
                if let Some(text) = line.strip_prefix('+') {
                    content.extend([text, "\n"]);
                }
            }
            Section::Update { old, new, .. } => match line.split_at_checked(1) {
                Some(("-", text)) => old.push(text),
                Some(("+", text)) => new.push(text),
                Some((" ", text)) => {
                    old.push(text);
                    new.push(text);
                }
                Some(("@", _)) => self.end_hunk(actions, false),
                _ => {}
            },
        }
    }

    fn end_hunk(&mut self, actions: &mut Vec<Action>, last: bool) {
        if let Section::Update { path, old, new, quiet } = self
            && (old != new || (last && *quiet))
        {
            actions.push(Action::Edit {
                path: path.clone(),
                old: old.join("\n"),
                new: new.join("\n"),
                all: false,
            });
            old.clear();
            new.clear();
            *quiet = false;
        }
    }

    fn close(&mut self, actions: &mut Vec<Action>) {
        self.end_hunk(actions, true);
        if let Section::Add { path, content } = std::mem::replace(self, Section::None) {
            actions.push(Action::Write { path, content });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn read(patch: &str) -> Result<Vec<Action>, String> {
        actions(patch, Workplace { cwd: Path::new("/p"), home: Path::new("/h") })
    }

    fn edit(path: &str, old: &str, new: &str) -> Action {
        Action::Edit { path: path.into(), old: old.into(), new: new.into(), all: false }
    }

    #[test]
    fn every_section_and_hunk_is_an_action() {
        let patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n@@\n k\n-x\n+y\n@@\n-p\n+q\n\
                     *** Delete File:c\n*** End Patch\n";
        let expected = [
            Action::Write { path: "/p/a".into(), content: "one\n".into() },
            edit("/p/b", "k\nx", "k\ny"),
            edit("/p/b", "p", "q"),
            Action::Delete { path: "/p/c".into() },
        ];
        assert_eq!(read(patch).unwrap(), expected);
        assert_eq!(read(&patch.replace('\n', "\r\n")).unwrap(), expected);
    }

    #[test]
    fn a_move_touches_both_paths() {
        let actions = read("*** Update File: a\n*** Move to: sub/../.env \n@@\n-x\n+y").unwrap();
        assert_eq!(
            actions,
            [Action::Move { from: "/p/a".into(), to: "/p/.env".into() }, edit("/p/.env", "x", "y")]
        );
    }

    #[test]
    fn a_file_without_hunks_is_still_named() {
        assert_eq!(read("*** Update File: a\n").unwrap(), [edit("/p/a", "", "")]);
    }

    #[test]
    fn a_header_cannot_hide_behind_an_unusual_line_break() {
        assert!(read("*** Add File: a\n+x\x0c*** Delete File: .env\n").is_err());
        assert!(read("*** Add File: .env\r+x\n").is_err());
    }

    #[test]
    fn text_that_names_no_file_is_not_understood() {
        assert!(read("--- a\n+++ b\n").is_err());
    }
}
