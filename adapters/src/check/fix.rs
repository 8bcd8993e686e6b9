//! `check --fix`: corrects the findings that have one right answer, and keeps every other byte.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    os::unix::fs::PermissionsExt,
};

use hookspan_core::{Diagnostic, Fault, Fix, Places, Position, Scope, adapter::Files};

use crate::{
    project::staged::{Staged, transaction::Transaction},
    syntax::toml_editor,
};

/// Applies the fixes of `diagnostics` to the project's own files. Returns the findings that it has fixed.
pub(super) fn correct(
    places: &Places,
    diagnostics: &[Diagnostic],
    transaction: &mut Transaction,
) -> Result<Vec<Diagnostic>, Fault> {
    let mut staged = Staged::new(places, Scope::Project);
    let root = places.project.canonicalize().unwrap_or_else(|_| places.project.clone());
    let is_own =
        |file: &str| places.resolve(file).canonicalize().is_ok_and(|real| real.starts_with(&root));
    let edits_text = |one: &Diagnostic| !matches!(one.fix, None | Some(Fix::MakeExecutable(_)));
    let mut by_file: BTreeMap<&str, Vec<&Diagnostic>> = BTreeMap::new();
    for one in diagnostics.iter().filter(|one| is_own(&one.file) && edits_text(one)) {
        by_file.entry(&one.file).or_default().push(one);
    }
    let mut fixed = Vec::new();
    for (file, mut found) in by_file {
        let Some(mut text) = staged.read(file)? else { continue };
        // Edit from the end, so that no edit shifts the position of the next.
        found.sort_by_key(|one| std::cmp::Reverse((one.position.line, one.position.column)));
        for one in found {
            if let Some(new) = edited(one, &text).filter(|new| *new != text) {
                text = new;
                fixed.push(one.clone());
            }
        }
        staged.write(file, text);
    }
    staged.commit(&staged.changes()?, &BTreeSet::new(), transaction)?;
    for one in diagnostics {
        if let Some(Fix::MakeExecutable(script)) = &one.fix
            && is_own(script)
        {
            make_runnable(script, places, transaction)?;
            fixed.push(one.clone());
        }
    }
    Ok(fixed)
}

/// The file's whole text with the finding's fix applied.
fn edited(finding: &Diagnostic, text: &str) -> Option<String> {
    match finding.fix.as_ref()? {
        Fix::Replace { old, new } => replace(text, &finding.position, old, new),
        // Of two equal keys only one counts, so renaming this one would lose hooks.
        Fix::RenameEvent { new, .. } if has_word(text, new) => None,
        // TOML spells the event again in the header of each of its groups and handlers.
        Fix::RenameEvent { old, new } if finding.file.ends_with(".toml") => {
            let renamed = toml_editor::edit(&finding.file, text, |document| {
                toml_editor::rename(document, "hooks", old, new);
                Ok(())
            });
            renamed.ok()
        }
        Fix::RenameEvent { old, new } => replace(text, &finding.position, old, new),
        Fix::UseLineFeeds => Some(text.replace("\r\n", "\n")),
        Fix::MakeExecutable(_) => None,
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|other| other == word)
}

/// `text` with `old` replaced by `new` at the position `at`.
fn replace(text: &str, at: &Position, old: &str, new: &str) -> Option<String> {
    let Range { start, end } = span(text, at)?;
    Some([&text[..start], &text[start..end].replacen(old, new, 1), &text[end..]].concat())
}

/// The bytes of `text` at a position.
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

/// Gives the permission to run `script` to everyone who may read it.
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
