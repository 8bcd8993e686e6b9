//! Goes through the files of hooks, and hands each group, handler and script to the rules.

use std::ops::Range;

use hookspan_core::{Diagnostic, Places, Position, adapter::Reading};

use super::{
    commands, conditions,
    entry::{Entry, FileReview},
    expansion, handlers, keys, matchers, permissions,
    scripts::Scripts,
    site::{Site, event_tables},
};
use crate::{
    agents::claude::{
        TABLE,
        source::{plugins, rules, run_settings::RunSettings},
    },
    check::linter::Checked,
    command::registration::entry_line,
    syntax::{
        culprit::explain_character,
        document,
        document::{Document, Node},
    },
};

/// A check in progress. Scripts are checked last, once all the hooks that run each one are known.
pub(super) struct Review<'a> {
    places: &'a Places,
    run_settings: RunSettings,
    pub scripts: Scripts,
    pub checked: Checked,
    /// Places under `hooks` where the reader's error is dropped: a comment's key, and the value of a
    /// key that is not an event.
    harmless: Vec<(String, Position)>,
}

impl<'a> Review<'a> {
    pub(super) fn new(places: &'a Places, run_settings: RunSettings) -> Self {
        let (scripts, checked, harmless) = Default::default();
        Self { places, run_settings, scripts, checked, harmless }
    }

    /// Reviews one file. A file that is not strict JSON is parsed loosely, so that all findings show at once.
    pub(super) fn read(&mut self, file: &str, site: &Site) {
        self.checked.files.push(file.into());
        let Ok(Some(text)) = document::read_text(&self.places.resolve(file), file) else { return };
        let found = &mut self.checked.diagnostics;
        let document = Document::parse_by_suffix(file, text.clone()).ok().or_else(|| {
            let meant = Document::parse_loosely(file, text).filter(|one| one.root.is_object())?;
            found.extend(site.load(&meant).problems.into_iter().map(|one| one.diagnostic));
            Some(meant)
        });
        let Some(document) = &document else { return };
        for member in document.root.get("env").map(Node::members).unwrap_or_default() {
            self.run_settings.env.entry(member.key.clone()).or_default();
        }
        let mut file_review = FileReview {
            document,
            site,
            run_settings: &self.run_settings,
            places: self.places,
            found,
        };
        keys::check_file(&mut file_review);
        if site.plugin.is_none() {
            permissions::check(&mut file_review);
        }
        let tables = match &site.entry {
            Some(id) => Vec::from_iter(
                plugins::entry(document, id, self.places).and_then(|one| one.get("hooks")),
            ),
            None => event_tables(document),
        };
        for member in tables.into_iter().flat_map(Node::members) {
            let Some(row) = TABLE.row(&member.key) else {
                let key = keys::check_comment(&mut file_review, member).then_some(&member.key_span);
                let place = |span: &Range<usize>| Position::of(&document.text, span.clone());
                let spans = key.into_iter().chain([&member.value.span]);
                self.harmless.extend(spans.map(|span| (file.to_owned(), place(span))));
                continue;
            };
            let mut earlier = Vec::new();
            for group in member.value.items().unwrap_or_default() {
                let handlers = group.get("hooks").and_then(Node::items).unwrap_or_default();
                if handlers.iter().all(entry_line::is_own) {
                    continue;
                }
                keys::check_group(&mut file_review, group);
                matchers::check(&mut file_review, row, group);
                for handler in handlers.iter().filter(|handler| !entry_line::is_own(handler)) {
                    let entry = Entry { row, group, handler };
                    keys::check_handler(&mut file_review, &entry);
                    handlers::check(&mut file_review, &entry, &earlier);
                    conditions::check(&mut file_review, &entry);
                    expansion::check(&mut file_review, &entry);
                    commands::check(&mut file_review, &entry, &mut self.scripts);
                    earlier.push(entry);
                }
            }
        }
    }

    /// Says why none of the hooks in a file's frontmatter load, unless they are all switched off.
    pub(super) fn check_unloaded(&mut self, file: &str, reading: &Reading) {
        self.checked.files.push(file.into());
        let is_off =
            reading.problems.iter().any(|one| one.diagnostic.rule == &rules::HOOKS_DISABLED);
        if let Some(dead) = reading.dead.iter().find(|dead| dead.origin.file == file && !is_off) {
            let position = Position::of_line(dead.origin.line);
            let why = format!("these hooks do not load: {}", dead.why);
            self.checked.diagnostics.push(Diagnostic::new(&keys::IGNORED, file, position, why));
        }
    }

    pub(super) fn finish(mut self, reading: Reading) -> Checked {
        let found = &mut self.checked.diagnostics;
        found.extend(reading.problems.into_iter().map(|problem| match problem.diagnostic {
            broken if broken.rule == &rules::INVALID_JSON => explain_character(broken, self.places),
            other => other,
        }));
        found.retain(|one| {
            let costs_a_hook = [&rules::UNKNOWN_EVENT, &rules::INVALID_ENTRY].contains(&one.rule);
            !(costs_a_hook && self.harmless.contains(&(one.file.clone(), one.position.clone())))
        });
        self.scripts.check(self.places, &self.run_settings, &mut self.checked);
        self.checked
    }
}
