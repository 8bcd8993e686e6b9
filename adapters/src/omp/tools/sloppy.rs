//! The edit mode `sloppy`: quoted text and its replacement, between `<SM:…>` tags.

use std::{collections::HashSet, path::PathBuf};

use hookspan_core::{Action, adapter::Workplace};

use super::{Room, path};

/// What `script` does; nothing if it is in another mode.
pub(super) fn actions(
    script: &str,
    room: &mut Room,
    at: Workplace<'_>,
) -> Result<Vec<Action>, String> {
    let mut actions = Vec::new();
    let (mut file, mut all): (Option<PathBuf>, bool) = (None, false);
    let (mut found, mut open) = (String::new(), None);
    let mut rows: Vec<&str> = Vec::new();
    let (mut named, mut edited) = (Vec::new(), HashSet::new());
    for line in script.lines().chain(["</SM:EDIT>"]) {
        let bare = line.trim();
        let newer = bare.strip_prefix("*** Edit File:").map(str::trim);
        let tag = path::after(bare, "<SM:").and_then(|rest| rest.split_once('>'));
        if tag.is_none() && newer.is_none() && path::after(bare, "</SM:").is_none() {
            rows.push(line);
            continue;
        }
        let mut close = |part: Option<Part>, body: String, found: &mut String| {
            let new = match part {
                None => return Ok(()),
                Some(Part::Find) => {
                    *found = body;
                    return Ok(());
                }
                Some(Part::Put) => body,
                Some(Part::After) => format!("{found}\n{body}"),
            };
            let Some(path) = file.clone() else { return Ok(()) };
            edited.insert(path.clone());
            room.admit(Action::Edit { path, old: found.clone(), new, all })
                .map(|edit| actions.push(edit))
        };
        close(open.take(), std::mem::take(&mut rows).join("\n"), &mut found)?;
        let mut target = newer;
        if let Some((name, rest)) = tag {
            let parts = [("FIND", Part::Find), ("PUT", Part::Put), ("AFTER", Part::After)];
            open =
                parts.iter().find(|(word, _)| name.trim().eq_ignore_ascii_case(word)).map(|p| p.1);
            if let Some(attributes) = path::after(bare, "<SM:EDIT") {
                let attributes = attributes.strip_suffix('>').unwrap_or(attributes);
                (target, all) = read_attributes(attributes)?;
            } else if let Some((body, _)) = rest.rsplit_once("</") {
                close(open.take(), body.into(), &mut found)?;
            } else if !rest.is_empty() {
                rows.push(rest);
            }
        }
        if let Some(target) = target {
            file = Some(path::written(target, at).0);
            named.extend(file.clone());
        }
    }
    let unedited = named.into_iter().filter(|file| edited.insert(file.clone()));
    let whole = |path| Action::Edit { path, old: String::new(), new: script.into(), all };
    actions.extend(room.admit_all(unedited.map(whole))?);
    Ok(actions)
}

#[derive(Clone, Copy)]
enum Part {
    Find,
    Put,
    After,
}

/// The path that an opening tag names, and whether it says `all`.
fn read_attributes(mut rest: &str) -> Result<(Option<&str>, bool), String> {
    let (mut target, mut all) = (None, false);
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
                Some((quote @ ("\"" | "'"), inside)) => {
                    inside.split_once(quote).ok_or("a quote in `<SM:EDIT>` is not closed")?
                }
                _ => value.split_once(char::is_whitespace).unwrap_or((value, "")),
            },
        };
        match &*name.to_lowercase() {
            "all" => all = value != "false",
            "path" | "file" if target.is_none() => target = Some(value.trim()),
            _ => return Err(format!("`<SM:EDIT>` takes one `path` and `all`, not `{name}`")),
        }
        rest = tail;
    }
}
