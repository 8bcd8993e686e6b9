//! The edit mode `sloppy`: quoted text and its replacement. omp 18.2.3 marks them with `<SM:…>`
//! tags, 18.2.7 with `*** SM:…` lines, and 18.3 with `*** Edit File:`, `*** Find` and so on.

use std::{collections::HashSet, path::PathBuf};

use hookspan_core::{
    Action,
    adapter::{CallError, PathBase},
    json,
};

use super::{TextLimit, path};

/// One way to write an edit.
struct Form {
    /// Whether its marks are tags, and not lines that start with `***`.
    has_tags: bool,
    /// The words that name a file.
    files: &'static [&'static str],
    /// The words that open each part of an edit.
    parts: &'static [(&'static str, Part)],
}

const OLDER_PARTS: &[(&str, Part)] =
    &[("SM:FIND", Part::Find), ("SM:PUT", Part::Put), ("SM:AFTER", Part::After)];

const FORMS: [Form; 3] = [
    Form { has_tags: true, files: &[], parts: OLDER_PARTS },
    Form { has_tags: false, files: &["SM:EDIT"], parts: OLDER_PARTS },
    Form {
        has_tags: false,
        files: &["Edit File:", "Update File:"],
        parts: &[
            ("Find", Part::Find),
            ("Replace", Part::Put),
            ("Insert Before", Part::Before),
            ("Insert After", Part::After),
        ],
    },
];

#[derive(Clone, Copy)]
enum Part {
    Find,
    Put,
    Before,
    After,
}

/// A line that is markup, and not part of a file's text.
enum Mark<'a> {
    /// Starts edits to this file, or else to the last one, and says whether they apply to every match.
    File(Option<String>, bool),
    /// A part begins with this text, and perhaps ends on the same line.
    Part(Part, &'a str, bool),
    End,
}

/// What `script` does; nothing if it is in another mode.
pub(super) fn actions(
    script: &str,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    // The marks of one form are plain text in another, so each is read by itself.
    let readings = FORMS.iter().map(|form| in_form(script, form, room, at));
    Ok(readings.collect::<Result<Vec<_>, _>>()?.concat())
}

fn in_form(
    script: &str,
    form: &Form,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    // A patch names its files with the same words, and has no parts.
    let is_part = |line: &str| matches!(header(line.trim(), form), Some(Mark::Part(..)));
    if !form.has_tags && !script.lines().any(is_part) {
        return Ok(Vec::new());
    }
    let mut actions = Vec::new();
    let (mut file, mut all): (Option<PathBuf>, bool) = (None, false);
    let mut found = String::new();
    let mut open = None;
    let mut rows: Vec<&str> = Vec::new();
    let mut named = Vec::new();
    let mut edited = HashSet::new();
    for line in script.lines().map(Some).chain([None]) {
        let mark = match line.map(str::trim) {
            None => Some(Mark::End),
            Some(bare) if form.has_tags => tag(bare, form)?,
            Some(bare) => header(bare, form),
        };
        let Some(mark) = mark else {
            rows.extend(line);
            continue;
        };
        let mut close = |part: Option<Part>, body: String| {
            let new = match part {
                None => return Ok(()),
                Some(Part::Find) => {
                    found = body;
                    return Ok(());
                }
                Some(Part::Put) => body,
                Some(Part::Before) => format!("{body}\n{found}"),
                Some(Part::After) => format!("{found}\n{body}"),
            };
            let Some(path) = file.clone() else { return Ok(()) };
            edited.insert(path.clone());
            room.admit(Action::Edit { path, old: found.clone(), new, all })
                .map(|edit| actions.push(edit))
        };
        close(open.take(), std::mem::take(&mut rows).join("\n"))?;
        match mark {
            Mark::Part(part, body, true) => close(Some(part), body.into())?,
            Mark::Part(part, first, false) => {
                open = Some(part);
                rows.extend(Some(first).filter(|first| !first.is_empty()));
            }
            Mark::File(target, every) => {
                all = every;
                if let Some(target) = target {
                    file = Some(path::edited(&target, at)?);
                    named.extend(file.clone());
                }
            }
            Mark::End => {}
        }
    }
    let unedited = named.into_iter().filter(|file| edited.insert(file.clone()));
    let whole = |path| Action::Edit { path, old: String::new(), new: script.into(), all };
    actions.extend(room.admit_all(unedited.map(whole))?);
    Ok(actions)
}

fn part(word: &str, form: &Form) -> Option<Part> {
    form.parts.iter().find(|(known, _)| word.trim().eq_ignore_ascii_case(known)).map(|row| row.1)
}

fn tag<'a>(line: &'a str, form: &Form) -> Result<Option<Mark<'a>>, CallError> {
    let Some((name, rest)) = path::after(line, "<SM:").and_then(|_| line[1..].split_once('>'))
    else {
        return Ok(path::after(line, "</SM:").map(|_| Mark::End));
    };
    if let Some(attributes) = path::after(line, "<SM:EDIT") {
        let attributes =
            attributes.strip_suffix("/>").or(attributes.strip_suffix('>')).unwrap_or(attributes);
        let (target, all) = read_attributes(attributes)?;
        return Ok(Some(Mark::File(target.filter(|it| !it.is_empty()).map(String::from), all)));
    }
    let (body, ends) = rest.rsplit_once("</").map_or((rest, false), |(body, _)| (body, true));
    Ok(Some(part(name, form).map_or(Mark::End, |part| Mark::Part(part, body, ends))))
}

fn header<'a>(line: &'a str, form: &Form) -> Option<Mark<'a>> {
    let line = line.strip_prefix("***")?.trim_start();
    let Some(rest) = form.files.iter().find_map(|words| path::after(line, words)).map(str::trim)
    else {
        return part(line, form).map(|part| Mark::Part(part, "", false));
    };
    let (before, last) = rest.rsplit_once(char::is_whitespace).unwrap_or(("", rest));
    let all = last.eq_ignore_ascii_case("all");
    let target = if all { before.trim_end() } else { rest };
    let target = json::parse(target.as_bytes()).unwrap_or_else(|_| target.to_owned());
    Some(Mark::File(Some(target).filter(|target| !target.is_empty()), all))
}

/// The path that an opening tag names, and whether it says `all`.
fn read_attributes(mut rest: &str) -> Result<(Option<&str>, bool), CallError> {
    let mut target = None;
    let mut all = false;
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok((target, all));
        }
        let ends_name = |c: char| c == '=' || c.is_whitespace();
        let (name, tail) = rest.split_at(rest.find(ends_name).unwrap_or(rest.len()));
        let (value, tail) = match tail.trim_start().strip_prefix('=').map(str::trim_start) {
            None => ("", tail),
            Some(value) => match value.split_at_checked(1) {
                Some((quote @ ("\"" | "'"), inside)) => inside
                    .split_once(quote)
                    .ok_or(CallError::unclear("a quote in `<SM:EDIT>` is not closed"))?,
                _ => value.split_once(char::is_whitespace).unwrap_or((value, "")),
            },
        };
        match &*name.to_lowercase() {
            "all" => all = value != "false",
            "path" | "file" if target.is_none() => target = Some(value.trim()),
            _ => {
                return Err(CallError::unclear(format!(
                    "`<SM:EDIT>` takes one `path` and `all`, not `{name}`"
                )));
            }
        }
        rest = tail;
    }
}
