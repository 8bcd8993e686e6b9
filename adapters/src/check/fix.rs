//! `check --fix`: corrects the findings that have one right answer, and keeps every other byte.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    os::unix::fs::PermissionsExt,
};

use hookspan_core::{Diagnostic, Fault, Places, Position, Scope, System, adapter::Files};

use crate::{
    agents::adapter,
    project::staged::{Staged, transaction::Transaction},
    syntax::{spelling, toml_editor},
};

/// Corrects what it can of `diagnostics`, in the project's own files, and gives those that it has corrected.
pub(super) fn correct(
    places: &Places,
    diagnostics: &[Diagnostic],
    transaction: &mut Transaction,
) -> Result<Vec<Diagnostic>, Fault> {
    let mut staged = Staged::new(places, Scope::Project);
    let root = places.project.canonicalize().unwrap_or_else(|_| places.project.clone());
    let is_own =
        |file: &str| places.resolve(file).canonicalize().is_ok_and(|real| real.starts_with(&root));
    let mut by_file: BTreeMap<&str, Vec<&Diagnostic>> = BTreeMap::new();
    for one in diagnostics.iter().filter(|one| is_own(&one.file) && edit_for(one).is_some()) {
        by_file.entry(&one.file).or_default().push(one);
    }
    let mut fixed = Vec::new();
    for (file, mut found) in by_file {
        let Some(mut text) = staged.read(file)? else { continue };
        // From the end, so that no edit moves the place of the next.
        found.sort_by_key(|one| std::cmp::Reverse((one.position.line, one.position.column)));
        for one in found {
            if let Some(new) =
                edit_for(one).and_then(|edit| edit(one, &text)).filter(|new| *new != text)
            {
                text = new;
                fixed.push(one.clone());
            }
        }
        staged.write(file, text);
    }
    staged.commit(&staged.changes()?, &BTreeSet::new(), transaction)?;
    for one in diagnostics.iter().filter(|one| one.rule.code == "claude-script-not-executable") {
        if let Some(script) = one.script.as_deref().filter(|script| is_own(script)) {
            make_runnable(script, places, transaction)?;
            fixed.push(one.clone());
        }
    }
    Ok(fixed)
}

/// Gives a file's whole new text.
type Edit = fn(&Diagnostic, &str) -> Option<String>;

fn edit_for(one: &Diagnostic) -> Option<Edit> {
    Some(match one.rule.code {
        "claude-unknown-event"
        | "codex-unknown-event"
        | "omp-unknown-event"
        | "aru-unknown-hook" => respell_event,
        "claude-dead-matcher" | "claude-unknown-name" | "codex-unknown-name" => recase_tools,
        "claude-unquoted-path" if one.file.ends_with(".json") => quote_variable,
        "claude-script-crlf" | "claude-shell-crlf" => |_, text| Some(text.replace("\r\n", "\n")),
        _ => return None,
    })
}

fn system(one: &Diagnostic) -> Option<System> {
    one.rule.code.split('-').next()?.parse().ok()
}

/// `text` with what `change` makes of the stretch at `at`.
fn replace(text: &str, at: &Position, change: impl Fn(&str) -> Option<String>) -> Option<String> {
    let Range { start, end } = span(text, at)?;
    Some([&text[..start], &change(&text[start..end])?, &text[end..]].concat())
}

fn span(text: &str, at: &Position) -> Option<Range<usize>> {
    let body = text.trim_start_matches('\u{feff}');
    let above = body.split_inclusive('\n').take((at.line as usize).checked_sub(1)?);
    let line = text.len() - body.len() + above.map(str::len).sum::<usize>();
    let byte = |characters: u32| {
        let starts = text[line..].char_indices().map(|(byte, _)| line + byte);
        starts.chain([text.len()]).nth((characters as usize).checked_sub(1)?)
    };
    Some(byte(at.column)?..byte(at.column + at.width)?)
}

/// Not if two events are near, or the file has the right one already: of two equal keys only one counts.
fn respell_event(one: &Diagnostic, text: &str) -> Option<String> {
    let events = || {
        system(one).into_iter().flat_map(|system| adapter(system).events()).map(|spec| spec.name)
    };
    let wrong = text[span(text, &one.position)?].trim_matches(['"', '\'']);
    let right = spelling::nearest(wrong, events())?;
    let rival = spelling::nearest(wrong, events().filter(|name| *name != right));
    let is_taken = text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == right);
    if rival.is_some() || is_taken {
        return None;
    }
    if !one.file.ends_with(".toml") {
        return replace(text, &one.position, |key| Some(key.replace(wrong, right)));
    }
    // TOML spells the event again in the header of each of its groups and handlers.
    let renamed = toml_editor::edit(&one.file, text, |document| {
        toml_editor::rename(document, "hooks", wrong, right);
        Ok(())
    });
    renamed.ok()
}

fn recase_tools(one: &Diagnostic, text: &str) -> Option<String> {
    let tools = adapter(system(one)?).tools.table();
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
    let recased = |piece: &str| {
        let word = piece.trim_end_matches(is_gap);
        // The message offers the name only on an event whose matcher picks tools.
        let is_meant = |name: &&str| {
            name.eq_ignore_ascii_case(word) && one.message.contains(&format!("`{name}`"))
        };
        let right = tools.iter().map(|tool| tool.name).find(is_meant);
        format!("{}{}", right.unwrap_or(word), &piece[word.len()..])
    };
    replace(text, &one.position, |matcher| {
        Some(matcher.split_inclusive(is_gap).map(recased).collect())
    })
}

fn quote_variable(one: &Diagnostic, text: &str) -> Option<String> {
    replace(text, &one.position, |variable| {
        let name = variable.strip_prefix('$')?;
        let name = name.strip_prefix('{').map_or(Some(name), |rest| rest.strip_suffix('}'))?;
        let is_plain = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        is_plain.then(|| format!(r#"\"{variable}\""#))
    })
}

/// Lets those run it who can read it.
fn make_runnable(
    script: &str,
    places: &Places,
    transaction: &mut Transaction,
) -> Result<(), Fault> {
    let path = places.resolve(script);
    let set = path.metadata().and_then(|found| {
        let mode = found.permissions().mode();
        transaction.set_mode(&path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
    });
    set.map_err(|error| {
        Fault::new(script, format!("its mode cannot be changed: {error}"), "Run `chmod +x` on it.")
    })
}
