//! The three ways to silence a code: a flag, the project's ignore file, and a comment.

use std::collections::HashMap;

use hookspan_core::{Diagnostic, Fault, Places};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::explain;
use crate::syntax::text::text_of;

/// Each line holds a code, optionally followed by a pattern that limits it to some files.
const FILE: &str = ".hookspan-ignore";
const MAX_LINES: usize = 1000;

pub(super) struct Silence<'a> {
    places: &'a Places,
    codes: Vec<(&'static str, Option<Gitignore>)>,
    /// By file: each code that a comment names, with the line that it covers, or `None` for all.
    comments: HashMap<String, Vec<(String, Option<usize>)>>,
}

impl<'a> Silence<'a> {
    /// An unknown code or an invalid pattern silences nothing, and is added to `faults`.
    pub(super) fn new(places: &'a Places, flags: &[String], faults: &mut Vec<Fault>) -> Self {
        let mut entries: Vec<_> =
            flags.iter().map(|code| Ok((explain(code)?.code, None))).collect();
        let text = text_of(&places.resolve(FILE)).unwrap_or_default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let line = line.split(" #").next().unwrap_or_default().trim();
            if index == MAX_LINES {
                let cause = format!("it has more than {MAX_LINES} lines");
                entries.push(Err(Fault::new(FILE, cause, "Name several files with one pattern.")));
                break;
            } else if !line.is_empty() && !line.starts_with('#') {
                entries.push(entry(line, &format!("{FILE}:{}", index + 1)));
            }
        }
        let codes = entries.into_iter().filter_map(|one| one.map_err(|why| faults.push(why)).ok());
        Self { places, codes: codes.collect(), comments: HashMap::new() }
    }

    pub(super) fn covers(&mut self, diagnostic: &Diagnostic) -> bool {
        let Diagnostic { rule, file, position, .. } = diagnostic;
        let names = |files: &Gitignore| {
            files.matched_path_or_any_parents(file.trim_start_matches('/'), false).is_ignore()
        };
        let mut listed = self.codes.iter().filter(|(code, _)| *code == rule.code);
        if listed.any(|(_, files)| files.as_ref().is_none_or(names)) {
            return true;
        }
        let read = || comments(&text_of(&self.places.resolve(file)).unwrap_or_default());
        self.comments.entry(file.clone()).or_insert_with(read).iter().any(|(code, line)| {
            code == rule.code && line.is_none_or(|line| line == position.line as usize)
        })
    }
}

fn entry(line: &str, place: &str) -> Result<(&'static str, Option<Gitignore>), Fault> {
    let (code, pattern) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let known = explain(code)
        .map_err(|why| Fault::new(place, format!("`{code}` is not a code"), why.way_out))?;
    if pattern.is_empty() {
        return Ok((known.code, None));
    }
    let mut builder = GitignoreBuilder::new("");
    let files = builder.add_line(None, pattern.trim()).and_then(|builder| builder.build());
    let files = files.map_err(|why| Fault::new(place, why, "Write it as in .gitignore."))?;
    Ok((known.code, Some(files)))
}

/// A comment covers its own line, or the next one if it stands alone.
fn comments(text: &str) -> Vec<(String, Option<usize>)> {
    let mut found = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let Some((before, rest)) = line.split_once("hookspan: ignore") else { continue };
        let Some((reach, codes)) = rest.split(']').next().and_then(|rest| rest.split_once('['))
        else {
            continue;
        };
        let alone = before.chars().all(|c| c.is_whitespace() || "#/*".contains(c));
        let line = (reach != "-file").then_some(index + 1 + usize::from(alone));
        found.extend(codes.split(',').map(|code| (code.trim().to_owned(), line)));
    }
    found
}
