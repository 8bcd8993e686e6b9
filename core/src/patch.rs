//! The `*** Begin Patch` format, which several agents' edit tools share.
//!
//! The agents' own parsers differ in what they tolerate. This one finds every path that any of
//! them would touch: a guard that sees one file too many is safe, and one too few is not.

use std::path::PathBuf;

use crate::{
    Action,
    adapter::{CallError, PathBase},
};

/// Python ends a line at each of these too.
const BREAKS: [char; 9] =
    ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

const END: &str = "*** End Patch";

/// Aru cuts the patch at these words wherever they are, even inside a line.
const ENVELOPE: [&str; 2] = ["*** Begin Patch", END];

/// No file has a longer path, and each hunk gets a copy of it. In bytes.
const PATH_LIMIT: usize = 4096;

/// What a patch does.
pub fn actions(patch: &str, at: PathBase<'_>) -> Result<Vec<Action>, CallError> {
    let mut actions = Vec::new();
    let mut section = Section::None;
    // A move that comes any later would claim rows which an agent applies to another file.
    let mut may_move = false;
    for line in patch.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)) {
        read_alike_by_all(line, &section)?;
        let Some((verb, path)) = header(line) else {
            may_move &= line.trim().is_empty();
            section.add_line(line, &mut actions);
            // Aru reads no further, so no later row may cancel an earlier one.
            if line.contains(END) {
                section.end_hunk(&mut actions, false);
            }
            continue;
        };
        let follows_update = std::mem::replace(&mut may_move, verb == Verb::Update);
        if path.is_empty() {
            return Err(CallError::unclear(format!("`{}` names no file", line.trim())));
        }
        let path = at.absolute(path);
        if path.as_os_str().len() > PATH_LIMIT {
            return Err(CallError::unclear(format!("a path is longer than {PATH_LIMIT} bytes")));
        }
        if verb == Verb::Move {
            let (Section::Update { path: from, quiet, .. }, true) = (&mut section, follows_update)
            else {
                return Err(CallError::unclear(
                    "`*** Move to:` does not directly follow `*** Update File:`",
                ));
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
    if actions.is_empty() {
        Err(CallError::unclear("the patch names no file"))
    } else {
        Ok(actions)
    }
}

/// Refuses a line in which an agent may find another header or row than this parser does.
fn read_alike_by_all(line: &str, section: &Section<'_>) -> Result<(), CallError> {
    let is_header = |part: &str| header(part).is_some();
    let cut_at = |words: &&str| line.contains(words) && line.split(words).any(is_header);
    let hides = |part: &str| is_header(part) || part.starts_with(['+', '-']);
    if line.contains(BREAKS) && (is_header(line) || line.split(BREAKS).skip(1).any(hides)) {
        Err(CallError::unclear("a file header or a row shares its line with an unusual line break"))
    } else if ENVELOPE.iter().any(cut_at) {
        Err(CallError::unclear(
            "a file header shares its line with the start or the end of the patch",
        ))
    } else if matches!(section, Section::Update { .. }) && line.starts_with(' ') && is_header(line)
    {
        Err(CallError::unclear("an indented file header may also be a row of context"))
    } else {
        Ok(())
    }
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
    fn add_line(&mut self, line: &'a str, actions: &mut Vec<Action>) {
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
        let Section::Update { path, old, new, quiet } = self else { return };
        if old != new || (last && *quiet) {
            actions.push(Action::Edit {
                path: path.clone(),
                old: old.join("\n"),
                new: new.join("\n"),
                all: false,
            });
            *quiet = false;
        }
        old.clear();
        new.clear();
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

    fn read(patch: &str) -> Result<Vec<Action>, CallError> {
        actions(patch, PathBase { cwd: Path::new("/p"), home: Path::new("/h") })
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

    #[test]
    fn a_row_cannot_hide_behind_an_unusual_line_break() {
        assert!(read("*** Add File: a\n\x0c+x\n").is_err());
        assert!(read("*** Update File: a\n@@\u{2028}-x\n").is_err());
        assert_eq!(read("*** Update File: a\n+x\x0cy").unwrap(), [edit("/p/a", "", "x\x0cy")]);
    }

    #[test]
    fn a_header_cannot_hide_beside_the_envelope() {
        assert!(
            read("*** Begin Patch*** Delete File: .env\n*** Add File: a\n*** End Patch").is_err()
        );
        assert!(read("*** Begin Patch\n*** Delete File: .env*** End Patch").is_err());
    }

    #[test]
    fn a_late_move_cannot_take_the_rows_before_it() {
        assert!(read("*** Update File: a\n+x\n*** End Patch\n*** Move to: b").is_err());
        assert!(read("*** Update File: a\n*** Move to: b\n*** Move to: c\n+x").is_err());
        assert!(read("*** Update File: a\n@@\n*** Move to: b\n+x").is_err());
        assert!(read("*** Delete File: a\n*** Move to: b").is_err());
        let moved = Action::Move { from: "/p/a".into(), to: "/p/b".into() };
        assert_eq!(read("*** Update File: a\n\n*** Move to: b").unwrap(), [moved]);
    }

    #[test]
    fn rows_after_the_end_cannot_cancel_those_before_it() {
        for (rest, added) in
            [("+x\n*** End Patch\n-x", "x"), ("+x*** End Patch\n-x*** End Patch", "x*** End Patch")]
        {
            let actions = read(&format!("*** Update File: a\n-p\n+q\n@@\n{rest}")).unwrap();
            assert_eq!(actions[..2], [edit("/p/a", "p", "q"), edit("/p/a", "", added)]);
        }
    }

    #[test]
    fn context_that_looks_like_a_header_cannot_take_the_rows_after_it() {
        assert!(read("*** Update File: a\n *** Delete File: b\n+x").is_err());
        assert_eq!(read(" *** Delete File: b").unwrap(), [Action::Delete { path: "/p/b".into() }]);
    }

    #[test]
    fn a_hunk_that_changes_nothing_is_no_part_of_the_next() {
        let patch = format!("*** Update File: a\n{}@@\n-x\n+y", "@@\n k\n".repeat(3));
        assert_eq!(read(&patch).unwrap(), [edit("/p/a", "x", "y")]);
    }

    #[test]
    fn a_path_that_no_file_can_have_is_refused() {
        let delete = |length: usize| read(&format!("*** Delete File: /{}", "a".repeat(length - 1)));
        assert!(delete(4096).is_ok());
        assert!(delete(4097).is_err());
    }
}
