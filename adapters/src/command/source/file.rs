//! Reads one file of hooks, and says why an agent drops it.

use hookspan_core::{
    Places, Scope,
    adapter::{Damage, Problem, Reading, SearchedPath},
};

use super::entries;
use crate::{
    command::table::Table,
    syntax::{document, document::Document},
};

/// Adds to `all` what `read` finds in `file`, and returns the file if the agent keeps it.
pub(crate) fn read_file(
    table: &Table,
    places: &Places,
    scope: Scope,
    file: &str,
    all: &mut Reading,
    read: impl Fn(&Document) -> Reading,
) -> Option<Document> {
    let text = document::read_text(&places.resolve(file), file);
    all.searched.push(SearchedPath { scope, path: file.into(), exists: !matches!(text, Ok(None)) });
    let is_toml = file.ends_with(".toml");
    let parse = if is_toml { Document::parse_toml } else { Document::parse };
    let unparsed = match text.transpose()? {
        Err(unparsed) => unparsed,
        Ok(text) => match parse(file, text.clone()) {
            Ok(document) => {
                let found = read(&document);
                let kept = is_kept(&found);
                entries::absorb(all, found);
                return kept.then_some(document);
            }
            Err(unparsed) => {
                if let Some(meant) = Document::parse_loosely(file, text).filter(|_| !is_toml) {
                    let mut found = read(&meant);
                    let line = unparsed.position.line;
                    let why = &unparsed.why;
                    entries::mark_all_dead(
                        &mut found,
                        &format!("the file is not JSON: line {line}: {why}"),
                    );
                    all.dead.extend(found.dead);
                }
                unparsed
            }
        },
    };
    all.problems.push(Problem {
        scope,
        damage: Damage::Unreadable,
        diagnostic: table.diagnose(unparsed),
    });
    None
}

/// The hooks of one file, read as the agent reads its own.
pub(crate) fn read_alone(table: &Table, file: &str, scope: Scope, places: &Places) -> Reading {
    let mut all = Reading::default();
    read_file(table, places, scope, file, &mut all, |one| (table.loading.read)(one, scope));
    all
}

/// Whether the agent loads the file that `reading` came from.
pub(crate) fn is_kept(reading: &Reading) -> bool {
    reading.problems.iter().all(|problem| problem.damage < Damage::File)
}
