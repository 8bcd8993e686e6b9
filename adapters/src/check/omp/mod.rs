//! The linter for omp: which files it checks, and the rules that it applies to them.

mod answers;
mod facts;
mod fields;
mod folders;
mod handlers;
mod module;
mod packages;
#[cfg(test)]
mod tests;
mod tools;

use std::path::Path;

use hookspan_core::{Places, Rule, adapter::Selection};

use super::linter::{Checked, Claim, Linter};
use crate::{
    agents::omp::{
        home::events::EVENTS,
        source,
        source::{rules, scan},
    },
    module::shim::is_shim,
    own_files::is_own,
    syntax::culprit::explain_encoding,
};

pub(super) struct OmpLinter;

impl Linter for OmpLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [rules::RULES, folders::RULES, handlers::RULES, answers::RULES, fields::RULES, tools::RULES]
            .concat()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        let reading = source::read(places, selection);
        let mut checked = Checked::default();
        let modules = reading.hooks.iter().map(|hook| hook.origin.file.as_str());
        check_modules(&modules.collect::<Vec<_>>(), places, &mut checked);
        folders::check(&reading, places, &mut checked);
        checked.add_files_of(&reading, places);
        checked.diagnostics.extend(reading.problems.into_iter().map(|problem| problem.diagnostic));
        checked
    }

    fn claim(&self, path: &Path, text: &dyn Fn() -> String) -> Claim {
        let suffixes = ["ts", "js", "mjs", "cjs", "mts", "tsx"];
        if !path.extension().is_some_and(|suffix| suffixes.iter().any(|one| suffix == *one)) {
            return Claim::None;
        }
        let text = text();
        match looks_like_a_module(&text) {
            true => Claim::Sure,
            false if text.contains("pi.on(") || text.contains("pi-coding-agent") => Claim::Likely,
            false => Claim::Possible,
        }
    }

    fn file(&self, file: &str, places: &Places, _: &Selection) -> Checked {
        let mut checked = Checked::default();
        if !crate::syntax::text::text_of(&places.resolve(file)).is_some_and(|text| is_shim(&text)) {
            check_modules(&[file], places, &mut checked);
        }
        checked.diagnostics.retain(|found| is_own(file) || found.rule != &rules::MISSING_IMPORT);
        checked
    }
}

/// Whether `text` exports something, and registers for an event that only omp has.
fn looks_like_a_module(text: &str) -> bool {
    let names = text.split(".on(").skip(1).filter_map(|rest| rest.split(['"', '\'', '`']).nth(1));
    let mut names = names.filter(|name| name.contains('_'));
    (text.contains("export default") || text.contains("module.exports"))
        && names.any(|name| EVENTS.iter().any(|spec| spec.name == name))
}

fn check_modules(modules: &[&str], places: &Places, checked: &mut Checked) {
    let scans: Vec<_> = modules.iter().map(|file| scan::scan(file, places)).collect();
    let own_tools: Vec<_> = scans.iter().flat_map(|scan| &scan.tools).map(String::as_str).collect();
    let mut rewriters = Vec::new();
    for (file, scan) in modules.iter().zip(&scans) {
        let errors = scan.errors.iter().chain(&scan.unread).cloned();
        checked.diagnostics.extend(errors.map(|error| explain_encoding(error, true, places)));
        checked.files.extend([file.to_string()].into_iter().chain(scan.imports.clone()));
        if scan.unread.is_empty()
            && let Ok(module) = scan::File::read(&places.resolve(file), places)
        {
            let rewritten = handlers::check(&module, &own_tools, &mut checked.diagnostics);
            rewriters.push((*file, rewritten));
            let imported =
                scan.imports.iter().map(|it| scan::File::read(&places.resolve(it), places));
            for file in [module].into_iter().chain(imported.flatten()) {
                packages::check(&file, &mut checked.diagnostics);
            }
        }
    }
    folders::check_order(&rewriters, &mut checked.diagnostics);
}
