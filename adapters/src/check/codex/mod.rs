//! The linter for Codex: which files it checks, and the rules that it applies to them.

mod entries;
mod programs;

use std::path::Path;

use hookspan_core::{
    Diagnostic, Places, Position, Rule, Scope,
    adapter::{Reading, Selection, Source},
};

use super::linter::{Checked, Claim, Linter};
use crate::{
    agents::codex::{TABLE, rules, source::code},
    command::source::file::read_alone,
    own_files::is_own,
    syntax::culprit::explain_character,
};

pub(super) struct CodexLinter;

impl Linter for CodexLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [rules::RULES, entries::RULES, programs::RULES].concat()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        review(TABLE.read(places, selection), places, true)
    }

    fn claim(&self, path: &Path, _: &dyn Fn() -> String) -> Claim {
        if path.ends_with(".codex/hooks.json") || path.ends_with(".codex/config.toml") {
            Claim::Sure
        } else {
            Claim::None
        }
    }

    fn file(&self, file: &str, places: &Places, _: &Selection) -> Checked {
        review(read_alone(&TABLE, file, Scope::Project, places), places, is_own(file))
    }
}

/// `in_project` says whether the hooks' scripts must be here too.
fn review(reading: Reading, places: &Places, in_project: bool) -> Checked {
    let mut checked = Checked::default();
    checked.files.extend(reading.searched.into_iter().filter(|one| one.exists).map(|one| one.path));
    checked
        .diagnostics
        .extend(reading.problems.into_iter().map(|one| explain_character(one.diagnostic, places)));
    for hook in &reading.hooks {
        let place = Position::of_line(hook.origin.line);
        checked.diagnostics.extend(entries::check(hook, places));
        let obstacles = in_project.then(|| code::obstacles(hook, places)).into_iter().flatten();
        let mut own: Vec<_> =
            obstacles.map(|fault| (&entries::CANNOT_START, fault.cause)).collect();
        for (file, program, usage) in programs::of_hook(hook, places).into_iter().flatten() {
            for (rule, span, why) in programs::check(&program, usage) {
                let Some(file) = &file else {
                    own.push((rule, why));
                    continue;
                };
                let mut found = Diagnostic::new(rule, file, Position::of(&program.text, span), why);
                found.run_by.push((hook.origin.file.clone(), place.clone()));
                checked.diagnostics.push(found);
            }
            checked.files.extend(file);
        }
        let at_entry = |(rule, why)| Diagnostic::new(rule, &hook.origin.file, place.clone(), why);
        checked.diagnostics.extend(own.into_iter().map(at_entry));
    }
    checked
}
