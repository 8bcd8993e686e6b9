//! The `*** Begin Patch` format, against a model of how Aru 0.61.0 reads it.

use std::path::Path;

use hookspan_core::{Action, adapter::PathBase, patch::actions};

use crate::calls::{assert_sound, files};

const VERBS: [&str; 3] = ["*** Add File:", "*** Update File:", "*** Delete File:"];

/// Where Python's `splitlines` ends a line.
const BREAKS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

/// A patch that is understood shows every file that Aru would touch, with every row that it would
/// add there. The input is a patch.
pub fn patch(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let at = PathBase::new(Path::new("/p"), Path::new("/h"));
    let Ok(shown) = actions(&text, at) else { return };
    assert_sound(&shown);
    for Section { files: names, added, removed } in as_aru_reads(&text).unwrap_or_default() {
        let paths: Vec<_> = names.iter().map(|name| at.absolute(name)).collect();
        for path in &paths {
            let is_shown = shown.iter().flat_map(files).any(|file| file == path);
            assert!(is_shown, "{path:?} is not in {shown:?}");
        }
        for row in added.iter().filter(|row| !row.is_empty() && !removed.contains(row)) {
            let is_shown = shown.iter().any(|action| match action {
                Action::Write { path, content: new } | Action::Edit { path, new, .. } => {
                    paths.last() == Some(path) && new.contains(row)
                }
                _ => false,
            });
            assert!(is_shown, "{row:?} is not in {shown:?}");
        }
    }
}

#[derive(Default)]
struct Section<'a> {
    /// Its file, and where that moves to.
    files: Vec<&'a str>,
    added: Vec<&'a str>,
    removed: Vec<&'a str>,
}

/// `None` if Aru refuses the patch.
fn as_aru_reads(text: &str) -> Option<Vec<Section<'_>>> {
    let body = text.split_once("*** Begin Patch")?.1.split("*** End Patch").next()?;
    let blank = |c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c);
    let mut sections = Vec::<Section<'_>>::new();
    let mut verb = "";
    for line in body.split(BREAKS).filter(|line| !line.chars().all(blank)) {
        let after = |verb| Some(line.strip_prefix(verb)?.trim_matches(blank));
        if let Some((found, file)) = VERBS.iter().find_map(|&verb| Some((verb, after(verb)?))) {
            verb = found;
            sections.push(Section { files: vec![file], ..Section::default() });
            continue;
        }
        let section = sections.last_mut()?;
        match (verb, line.split_at_checked(1)?) {
            ("*** Add File:" | "*** Update File:", ("+", row)) => section.added.push(row),
            ("*** Update File:", ("-", row)) => section.removed.push(row),
            ("*** Update File:", (" ", _)) => {}
            ("*** Update File:", _) if line.starts_with("@@") => {}
            ("*** Update File:", _) if section.added.is_empty() && section.files.len() == 1 => {
                section.files.push(after("*** Move to:")?);
            }
            _ => return None,
        }
    }
    Some(sections)
}
