//! The faults of Aru's plugins that reading and scanning alone do not turn up.

mod answers;
mod names;
mod reads;
#[cfg(test)]
mod tests;

use std::path::Path;

use hookspan_core::{
    Diagnostic, Module, Places, Position, Rule,
    Severity::{Error, Warning},
    adapter::{Reading, Selection, Source},
};
use ruff_python_ast::StmtFunctionDef;
use ruff_text_size::TextRange;

use super::linter::{Checked, Claim, Linter};
use crate::{
    agents::aru::{
        Aru, source,
        source::{
            rules, scan,
            scan::{registrations::Registrations, syntax::Tree},
        },
    },
    disk,
    module::shim::is_shim,
    syntax::{code, code::Unread, culprit::name_encoding, text::text_of},
};

static MISPLACED: Rule = Rule {
    code: "aru-misplaced-plugin",
    severity: Error,
    consequence: "Aru does not look for plugins there, so its hooks never fire.",
    fix: "Move it directly into `.aru/plugins/`, or list it under \"plugins\" in aru.json.",
};

static LIST_REPLACED: Rule = Rule {
    code: "aru-list-replaced",
    severity: Warning,
    consequence: "The project's list replaces the user's, so this plugin does not load in this project.",
    fix: "Move the plugin to `~/.aru/plugins/`, which always loads.",
};

static LOADING: &[&Rule] = &[
    &rules::CONFIG_UNREADABLE,
    &rules::PLUGINS_NOT_A_LIST,
    &rules::PLUGIN_NOT_FOUND,
    &rules::PLUGIN_HIDDEN,
    &rules::PLUGIN_UNDERSCORE,
    &rules::LOADED_TWICE,
    &rules::UNREADABLE,
    &rules::SYNTAX_ERROR,
    &rules::NO_ENTRY_POINT,
    &rules::WRONG_ARITY,
    &rules::RELATIVE_IMPORT,
    &rules::DATACLASS,
    &rules::NOT_READ,
    &MISPLACED,
    &LIST_REPLACED,
];

/// Folders in which people expect Aru to look.
const UNSEARCHED: [&str; 4] = [".aru", ".aru/hooks", ".aru/plugin", ".claude/plugins"];

pub(super) struct AruLinter;

impl Linter for AruLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [LOADING, answers::RULES, names::RULES, reads::RULES].concat()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        let reading = Aru.read(places, selection);
        let mut checked = Checked::default();
        for module in reading.hooks.iter().filter_map(|hook| hook.module()) {
            check_plugin(module, places, &mut checked);
        }
        checked.files.extend(reading.dead.iter().map(|dead| dead.origin.file.clone()));
        check_places(&reading, places, &mut checked);
        let searched = reading.searched.into_iter().map(|searched| searched.path);
        checked.files.extend(searched.filter(|path| places.resolve(path).is_file()));
        let problems = reading.problems.into_iter().map(|problem| problem.diagnostic);
        checked.diagnostics.extend(problems.map(|problem| name_encoding(problem, false, places)));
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
        let (mut module, mut checked) = (Module::new(file), Checked::default());
        module.as_documented = selection.as_documented;
        check_plugin(&module, places, &mut checked);
        checked
    }
}

fn has_entry_point(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches("async ").starts_with("def plugin("))
}

fn check_places(reading: &Reading, places: &Places, checked: &mut Checked) {
    for dead in &reading.dead {
        let is_reported =
            reading.problems.iter().any(|one| one.diagnostic.file == dead.origin.file);
        if let Some(line) = dead.origin.line.filter(|_| !is_reported) {
            let mut position = Position::START;
            position.line = line;
            checked.diagnostics.push(Diagnostic::new(
                &LIST_REPLACED,
                &dead.origin.file,
                position,
                &dead.why,
            ));
        }
    }
    let entries = |folder: &str| disk::entries(places, folder);
    for file in source::FOLDERS.iter().flat_map(|(_, folder)| entries(folder)) {
        if file.ends_with(".py") && !places.resolve(&file).is_file() {
            let why = "it is a folder, or a link that leads nowhere";
            checked.diagnostics.push(Diagnostic::new(
                &rules::UNREADABLE,
                &file,
                Position::START,
                why,
            ));
            checked.files.push(file);
        }
    }
    let nested = source::FOLDERS.iter().flat_map(|(_, folder)| entries(folder));
    let imports_by_name =
        reading.hooks.iter().filter_map(|hook| hook.module()).any(|one| one.by_name);
    for file in UNSEARCHED.map(String::from).into_iter().chain(nested).flat_map(|one| entries(&one))
    {
        let is_plugin = || {
            text_of(&places.resolve(&file))
                .is_some_and(|text| has_entry_point(&text) && text.contains("aru"))
        };
        if file.ends_with(".py")
            && !imports_by_name
            && !checked.files.contains(&file)
            && is_plugin()
        {
            let why = "Aru does not search this folder";
            checked.diagnostics.push(Diagnostic::new(&MISPLACED, &file, Position::START, why));
            checked.files.push(file);
        }
    }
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
        let position = Position::of(self.text, range.into());
        self.found.push(Diagnostic::new(rule, &self.module.path, position, message));
    }
}

/// A function that a live hook calls.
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
        .extend(scan.errors.into_iter().map(|error| name_encoding(error, false, places)));
    checked.files.extend([module.path.clone()].into_iter().chain(scan.imports));
    if !scan.unread.is_empty() {
        return checked.diagnostics.extend(scan.unread);
    }
    let own = module.clone();
    let reviewed = code::python(&text, move |text, parsed| {
        let (tree, mut found) = (&Tree::of(parsed.unwrap_or_default()), Vec::new());
        review(Plugin { module: &own, text, tree, found: &mut found }, &path);
        found
    });
    checked.diagnostics.extend(reviewed.unwrap_or_else(|Unread(why)| {
        vec![Diagnostic::new(&rules::NOT_READ, &module.path, Position::START, why)]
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
