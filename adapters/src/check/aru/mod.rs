//! The linter for Aru: which files it checks, and how it hands a plugin's handlers to the rules.

mod answers;
mod folders;
mod names;
mod reads;
#[cfg(test)]
mod tests;

use std::path::Path;

use hookspan_core::{
    Diagnostic, Module, Places, Position, Rule,
    adapter::{Selection, Source},
};
use ruff_python_ast::StmtFunctionDef;
use ruff_text_size::TextRange;

use super::linter::{Checked, Claim, Linter};
use crate::{
    agents::aru::{
        Aru,
        source::{
            rules, scan,
            scan::{registrations::Registrations, syntax::Tree},
        },
    },
    module::shim::is_shim,
    syntax::{code, code::Unread, culprit::explain_encoding},
};

pub(super) struct AruLinter;

impl Linter for AruLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [rules::RULES, folders::RULES, answers::RULES, names::RULES, reads::RULES].concat()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        let reading = Aru.read(places, selection);
        let mut checked = Checked::default();
        for module in reading.hooks.iter().filter_map(|hook| hook.module()) {
            check_plugin(module, places, &mut checked);
        }
        checked.add_files_of(&reading, places);
        folders::check(&reading, places, &mut checked);
        let problems = reading.problems.into_iter().map(|problem| problem.diagnostic);
        checked
            .diagnostics
            .extend(problems.map(|problem| explain_encoding(problem, false, places)));
        checked
    }

    fn claim(&self, path: &Path, text: &dyn Fn() -> String) -> Claim {
        if path.extension().is_none_or(|suffix| suffix != "py") {
            return Claim::None;
        }
        let text = text();
        match text.contains("aru.plugins") || text.contains("hooks.on(") {
            true if has_entry_point(&text) => Claim::Sure,
            true => Claim::Likely,
            false => Claim::Possible,
        }
    }

    fn file(&self, file: &str, places: &Places, selection: &Selection) -> Checked {
        let mut module = Module::new(file);
        let mut checked = Checked::default();
        module.as_documented = selection.as_documented;
        check_plugin(&module, places, &mut checked);
        checked
    }
}

fn has_entry_point(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches("async ").starts_with("def plugin("))
}

/// A plugin under review, and where its findings go.
struct Plugin<'a> {
    module: &'a Module,
    text: &'a str,
    tree: &'a Tree<'a>,
    found: &'a mut Vec<Diagnostic>,
}

impl Plugin<'_> {
    fn report(&mut self, rule: &'static Rule, range: TextRange, message: impl Into<String>) {
        self.found.push(self.finding(rule, range, message));
    }

    fn finding(
        &self,
        rule: &'static Rule,
        range: TextRange,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(rule, &self.module.path, Position::of(self.text, range.into()), message)
    }
}

/// A function that is registered for a hook that fires.
struct Handler<'a> {
    hook: &'a str,
    function: &'a StmtFunctionDef,
    /// The name of its parameter.
    event: &'a str,
    body: Tree<'a>,
}

fn check_plugin(module: &Module, places: &Places, checked: &mut Checked) {
    let path = places.resolve(&module.path);
    let text = code::source(&path).unwrap_or_default();
    if module.by_name || is_shim(&text) {
        return;
    }
    let scan = scan::scan(module, places);
    checked
        .diagnostics
        .extend(scan.errors.into_iter().map(|error| explain_encoding(error, false, places)));
    checked.files.extend([module.path.clone()].into_iter().chain(scan.imports));
    if !scan.unread.is_empty() {
        return checked.diagnostics.extend(scan.unread);
    }
    let own = module.clone();
    let reviewed = code::python(&text, move |text, parsed| {
        let tree = &Tree::of(parsed.unwrap_or_default());
        let mut found = Vec::new();
        review(Plugin { module: &own, text, tree, found: &mut found }, &path);
        found
    });
    checked.diagnostics.extend(reviewed.unwrap_or_else(|Unread(why)| {
        vec![Diagnostic::of_file(&rules::NOT_READ, &module.path, why)]
    }));
}

fn review(mut plugin: Plugin<'_>, path: &Path) {
    answers::check_lambdas(&mut plugin);
    names::check_imports(&mut plugin, path);
    for registration in Registrations::of(plugin.tree, plugin.module.as_documented).handlers {
        if names::check_hook(&mut plugin, &registration)
            && let Some(function) = registration.handler
            && let Some(event) = scan::syntax::first_parameter(function)
        {
            let handler = Handler {
                hook: registration.event,
                function,
                event,
                body: Tree::of(&function.body),
            };
            reads::check(&mut plugin, &handler);
            answers::check(&mut plugin, &handler);
        }
    }
}
