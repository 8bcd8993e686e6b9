//! Finds the hooks that Claude Code would load, in its settings files and plugins.

use std::collections::BTreeMap;

use hookspan_core::{
    Fault, Hook, Places, Scope,
    adapter::{Checks, Damage, Files, Looked, Problem, Reading, Selection, Source},
};
use serde_json::Value;

use super::{
    Claude,
    document::{self, Document},
    entries, plugins, rules, settings, write,
};

impl Source for Claude {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let mut all = Reading::default();
        let mut kept = Vec::new();
        for &scope in Scope::ALL {
            // Started in the home folder, the project's file is the user's, and loads once.
            if scope == Scope::User && places.project == places.home {
                continue;
            }
            let read = |document: &Document| settings::read(document, scope);
            let document = read_file(places, scope, settings::file(scope), &mut all, read);
            kept.extend(document.map(|document| (scope, document)));
        }
        plugins::read(places, selection, &kept, &mut all);
        apply_disable_all(&kept, &mut all);
        all
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        Some(&Claude)
    }

    fn write(
        &self,
        hooks: &[Hook],
        _modules: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        write::write(hooks, scope, files)
    }
}

/// Adds to `all` what `read` finds in `file`, and returns the file if Claude Code keeps it.
pub(super) fn read_file(
    places: &Places,
    scope: Scope,
    file: &str,
    all: &mut Reading,
    read: impl Fn(&Document) -> Reading,
) -> Option<Document> {
    let text = document::read_text(&places.resolve(file), file);
    all.looked.push(Looked::new(scope, file.into(), !matches!(text, Ok(None))));
    let diagnostic = match text.transpose()? {
        Err(diagnostic) => diagnostic,
        Ok(text) => match Document::parse(file, text.clone()) {
            Ok(document) => {
                let found = read(&document);
                let kept = settings::is_kept(&found);
                entries::absorb(all, found);
                return kept.then_some(document);
            }
            Err(diagnostic) => {
                if let Some(meant) = Document::parse_loosely(file, text) {
                    let mut found = read(&meant);
                    let (line, why) = (diagnostic.position.line, &diagnostic.message);
                    entries::kill(&mut found, &format!("the file is not JSON: line {line}: {why}"));
                    all.dead.extend(found.dead);
                }
                diagnostic
            }
        },
    };
    all.problems.push(Problem::new(scope, Damage::Unreadable, diagnostic));
    None
}

/// A project cannot turn hooks back on that its user has turned off; local settings can.
fn apply_disable_all(kept: &[(Scope, Document)], all: &mut Reading) {
    let mut cause = None;
    for (scope, document) in kept {
        let Some(node) = document.root.get("disableAllHooks") else { continue };
        if node.scalar() == Some(&Value::Bool(true)) {
            cause = Some((*scope, document, node));
        } else if *scope == Scope::Local {
            cause = None;
        }
    }
    if let Some((scope, document, node)) = cause {
        entries::kill(all, &format!("disableAllHooks is set in {}", document.file));
        let diagnostic =
            document.finding(&rules::HOOKS_DISABLED, &node.span, "disableAllHooks is true");
        all.problems.push(Problem::new(scope, Damage::None, diagnostic));
    }
}

#[cfg(test)]
mod tests;
