//! The faults of Claude Code's hooks that reading alone does not turn up.

pub(crate) mod answers;
mod commands;
pub(super) mod fields;
pub(super) mod guards;
pub(crate) mod habits;
mod handlers;
mod keys;
pub(crate) mod matchers;
#[cfg(test)]
pub(crate) mod sample;
mod scripts;
pub(crate) mod variables;

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Origin, Places, Plugin, Position, Rule, Scope, System,
    adapter::{Reading, SearchedPath, Selection, SettingsSource, Source},
};

use self::scripts::Scripts;
use super::{
    linter::{Checked, Claim, Linter},
    script::{
        self,
        program::{Checking, Finding, Use},
    },
};
use crate::{
    agents::claude::{
        Claude, TABLE, events,
        source::{frontmatter, plugins, rules, run_settings::RunSettings, settings, strays},
    },
    command::{
        registration::entry_line,
        source::{entries::Entries, file::read_file},
        table::Row,
    },
    own_files::list_path,
    syntax::{
        culprit::name_character,
        document,
        document::{Document, Node},
        program::Program,
    },
};

static CHECKING: Checking = Checking {
    table: &TABLE,
    common_fields: events::COMMON_FIELDS,
    inputs: fields::INPUTS,
    tool_names: matchers::tool_names,
    unknown_field: &fields::UNKNOWN,
    exit_1: &guards::EXIT_1,
    cannot_block: &guards::CANNOT_BLOCK,
    reason_on_stdout: &guards::REASON_ON_STDOUT,
};

static READING: &[&Rule] = &[
    &rules::UNREADABLE,
    &rules::PAST_A_LIMIT,
    &rules::NOT_READ,
    &rules::INVALID_FRONTMATTER,
    &rules::INVALID_JSON,
    &rules::INVALID_SETTING,
    &rules::INVALID_GATE,
    &rules::STRAY_GATE,
    &rules::EVENT_MISSING,
    &rules::INVALID_ENTRY,
    &rules::UNKNOWN_EVENT,
    &rules::HOOKS_DISABLED,
    &rules::PLUGIN_MISSING,
    &rules::INVALID_PLUGIN,
];

/// The folders of other agents, whose files look like Claude Code's and follow other rules.
const OTHER_AGENTS: &str = ".agent .agents .amazonq .augment .codebuddy .codex .codex-plugin .continue \
    .copilot .cursor .cursor-plugin .devin .factory .gemini .github .grok .junie .kimi .kiro .opencode \
    .qoder .qwen .trae .vscode .windsurf .zed";

pub(super) struct ClaudeLinter;

impl Linter for ClaudeLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [
            READING,
            answers::RULES,
            commands::RULES,
            fields::RULES,
            guards::RULES,
            habits::RULES,
            handlers::RULES,
            keys::RULES,
            matchers::RULES,
            scripts::RULES,
            variables::RULES,
        ]
        .concat()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        let mut selection = selection.clone();
        // A plugin's own repository is checked as that plugin.
        if places.resolve(plugins::MANIFEST).is_file()
            && !selection.plugin_dirs.contains(&".".into())
        {
            selection.plugin_dirs.push(".".into());
        }
        let reading = Claude.read(places, &selection);
        let mut review = Review::new(places, RunSettings::load(places));
        let project = Some(places.project.clone()).filter(|project| *project != places.home);
        let settings = settings::files(places).unwrap_or_default();
        for SearchedPath { scope, path: file, .. } in
            reading.searched.iter().filter(|one| one.exists)
        {
            let site = || Site { scope: *scope, whole: true, ..Site::alone() };
            let mut owners: Vec<_> = origins(file, &reading).flat_map(|one| &one.plugin).collect();
            owners.dedup();
            let is_frontmatter = file.ends_with(".md");
            let is_live = reading.hooks.iter().any(|hook| hook.origin.file == *file);
            let has_problem = reading.problems.iter().any(|one| one.diagnostic.file == *file);
            if is_frontmatter && !is_live && !has_problem {
                review.check_unloaded(file, &reading);
            } else if settings.iter().any(|one| one.file == *file)
                || is_frontmatter && owners.is_empty()
            {
                let skill = frontmatter::skill_folder(file, places);
                review.read(file, &Site { project: project.clone(), skill, ..site() });
            } else if file.ends_with("/installed_plugins.json")
                || file.ends_with("/marketplace.json")
            {
                for Plugin { name, root, .. } in owners {
                    let (plugin, entry) = (Some(places.resolve(root)), Some(name.clone()));
                    review.read(file, &Site { plugin, entry, ..site() });
                }
            } else {
                // A plugin runs in projects that are not this one.
                let plugin = Some(plugin_root(file, &reading, places));
                review.read(file, &Site { plugin, ..site() });
            }
        }
        keys::check_unread_files(places, &mut review.checked);
        review.finish(reading)
    }

    fn claim(&self, path: &Path, text: &dyn Fn() -> String) -> Claim {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("json" | "jsonc") if is_another_agents(path) => Claim::None,
            Some("md") if frontmatter::has_hooks(&text()) => Claim::Likely,
            Some("json" | "jsonc") => {
                let text = text();
                let has = |key: &str| text.contains(&format!("\"{key}\""));
                let named = name.starts_with("settings") && has("hooks") || name == "hooks.json";
                let speaks = events::SPECS.iter().any(|spec| has(spec.name));
                match (named, speaks) {
                    (true, true) => Claim::Sure,
                    (false, false) => Claim::Possible,
                    _ => Claim::Likely,
                }
            }
            Some("sh" | "bash") => Claim::Possible,
            Some("py" | "js" | "mjs" | "cjs" | "ts") => {
                let text = text();
                let words = ["tool_input", "hook_event_name", "hookSpecificOutput", "stdin"];
                if words.iter().any(|word| text.contains(word)) {
                    Claim::Likely
                } else {
                    Claim::None
                }
            }
            _ => Claim::None,
        }
    }

    fn file(&self, file: &str, places: &Places, _: &Selection) -> Checked {
        let (path, mut reading) = (places.resolve(file), Reading::default());
        if let Some(&scope) = Scope::ALL.iter().find(|&&one| list_path(System::Claude, one) == file)
        {
            let mut review = Review::new(places, RunSettings::load(places));
            let project = Some(places.project.clone());
            review.read(file, &Site { scope, project, whole: true, ..Site::alone() });
            return review.finish(Claude.read_copy(file, scope, places));
        }
        let mut review = Review::new(places, RunSettings::default());
        let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
        if suffix == "md" {
            let skill = frontmatter::skill_folder(file, places);
            let site = Site { skill, ..Site::alone() };
            let text = document::read_text(&path, file).ok().flatten().unwrap_or_default();
            match Document::parse_frontmatter(file, text) {
                Ok(document) => reading = site.load(&document),
                Err(unparsed) => review.checked.diagnostics.push(TABLE.diagnose(unparsed)),
            }
            review.read(file, &site);
            return review.finish(reading);
        } else if suffix != "json" && suffix != "jsonc" {
            review.scripts.add_alone(path);
            return review.finish(reading);
        }
        let text = document::read_text(&path, file).ok().flatten().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_plugin = matches!(&*name, "hooks.json" | "plugin.json")
            || !name.starts_with("settings") && text.contains("CLAUDE_PLUGIN_ROOT");
        let plugin = is_plugin.then(|| plugin_root(file, &reading, places));
        let whole = plugin.as_ref().is_some_and(|root| root.join(plugins::MANIFEST).is_file());
        let site = Site { plugin, whole, ..Site::alone() };
        read_file(&TABLE, places, site.scope, file, &mut reading, |one| site.load(one));
        review.read(file, &site);
        review.finish(reading)
    }
}

/// What is wrong with a program under all of `uses`, or with none, whatever runs it.
fn judge(
    program: &Program,
    uses: &[Use],
    run_settings: &RunSettings,
    is_inline: bool,
) -> Vec<Finding> {
    let mut found = variables::check(program, uses, run_settings, is_inline);
    found.extend(script::guards::check(&CHECKING, program, uses));
    found.extend(script::fields::check(&CHECKING, program, uses));
    found.extend(answers::check(program, uses));
    found.extend(habits::check(program, uses));
    found
}

fn is_another_agents(file: &Path) -> bool {
    let Some(folder) = file.parent() else { return false };
    let top = if folder.ends_with("hooks") { folder.parent().unwrap_or(folder) } else { folder };
    OTHER_AGENTS.split_whitespace().any(|name| top.ends_with(name))
        || top.join("gemini-extension.json").is_file() && !top.join(".claude-plugin").exists()
}

/// The hooks of `file`, dead or not.
fn origins<'a>(file: &'a str, reading: &'a Reading) -> impl Iterator<Item = &'a Origin> {
    let hooks = reading.hooks.iter().map(|hook| &hook.origin);
    hooks.chain(reading.dead.iter().map(|dead| &dead.origin)).filter(move |one| one.file == file)
}

/// The folder of the plugin that `file` is part of.
fn plugin_root(file: &str, reading: &Reading, places: &Places) -> PathBuf {
    if let Some(plugin) = origins(file, reading).find_map(|one| one.plugin.as_ref()) {
        return places.resolve(&plugin.root);
    }
    let mut folder = places.resolve(file);
    folder.pop();
    if folder.ends_with("hooks") || folder.ends_with(".claude-plugin") {
        folder.pop();
    }
    folder
}

/// What is known about the surroundings of a file of hooks.
struct Site {
    scope: Scope,
    /// Where `$CLAUDE_PROJECT_DIR` leads.
    project: Option<PathBuf>,
    /// Where `$CLAUDE_PLUGIN_ROOT` leads, if the file is a plugin's.
    plugin: Option<PathBuf>,
    /// Where it leads if the file is a skill's, and no plugin's.
    skill: Option<PathBuf>,
    /// The plugin whose entry is meant, if the file is a list of plugins.
    entry: Option<String>,
    /// Whether the file is in its project or plugin, so that its scripts must be there too.
    whole: bool,
}

impl Site {
    /// The site of a file that no project loads.
    fn alone() -> Self {
        let (project, plugin, skill, entry) = Default::default();
        Self { scope: Scope::Project, project, plugin, skill, entry, whole: false }
    }

    /// Reads a file as Claude Code does.
    fn load(&self, document: &Document) -> Reading {
        let origin = Origin::new(self.scope, &document.file);
        if document.is_frontmatter() {
            return frontmatter::hooks_of(document, &origin);
        } else if self.plugin.is_none() {
            return settings::read(document, self.scope);
        } else if !document.file.ends_with("plugin.json") {
            return plugins::read_hooks_file(document, &origin);
        }
        let mut entries = Entries::new(&TABLE, document, &origin);
        event_tables(document)
            .into_iter()
            .for_each(|table| strays::read_events(&mut entries, table));
        entries.finish()
    }
}

/// The objects of events in a file.
fn event_tables(document: &Document) -> Vec<&Node> {
    match document.root.get("hooks") {
        Some(_) if document.file.ends_with("plugin.json") => {
            plugins::declared(document).iter().filter(|form| form.as_str().is_none()).collect()
        }
        Some(hooks) => vec![hooks],
        None if document.file.ends_with("hooks.json") => vec![&document.root],
        None => Vec::new(),
    }
}

/// One handler under a known event.
struct Entry<'a> {
    row: &'static Row,
    group: &'a Node,
    handler: &'a Node,
}

impl Entry<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.handler.get(key)?.as_str()
    }

    fn is_set(&self, key: &str) -> bool {
        self.handler.get(key).and_then(Node::scalar).is_some_and(|value| *value == true)
    }

    fn matcher(&self) -> Option<&str> {
        self.group.get("matcher")?.as_str()
    }
}

/// One file under review, and where its findings go.
struct FileReview<'a> {
    document: &'a Document,
    site: &'a Site,
    run_settings: &'a RunSettings,
    places: &'a Places,
    found: &'a mut Vec<Diagnostic>,
}

impl FileReview<'_> {
    fn report(&mut self, rule: &'static Rule, span: &Range<usize>, message: impl Into<String>) {
        self.found.push(self.document.finding(rule, span, message));
    }
}

/// A check in progress. Scripts come last, when all the hooks that share each are known.
struct Review<'a> {
    places: &'a Places,
    run_settings: RunSettings,
    scripts: Scripts,
    checked: Checked,
    /// Places under `hooks` that need no error: the key of a remark, and the value of what is no event.
    harmless: Vec<(String, Position)>,
}

impl<'a> Review<'a> {
    fn new(places: &'a Places, run_settings: RunSettings) -> Self {
        let (scripts, checked, harmless) = Default::default();
        Self { places, run_settings, scripts, checked, harmless }
    }

    /// A file that is not strict JSON is still reviewed as it was meant, to show all at once.
    fn read(&mut self, file: &str, site: &Site) {
        self.checked.files.push(file.into());
        let Ok(Some(text)) = document::read_text(&self.places.resolve(file), file) else { return };
        let found = &mut self.checked.diagnostics;
        let parse =
            if file.ends_with(".md") { Document::parse_frontmatter } else { Document::parse };
        let document = parse(file, text.clone()).ok().or_else(|| {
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
        let tables = match &site.entry {
            Some(id) => Vec::from_iter(
                plugins::entry(document, id, self.places).and_then(|one| one.get("hooks")),
            ),
            None => event_tables(document),
        };
        for member in tables.into_iter().flat_map(Node::members) {
            let Some(row) = TABLE.row(&member.key) else {
                let key = keys::check_remark(&mut file_review, member).then_some(&member.key_span);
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
                    commands::check(&mut file_review, &entry, &mut self.scripts);
                    earlier.push(entry);
                }
            }
        }
    }

    /// Says why none of the hooks in a file's frontmatter load, unless they are all switched off.
    fn check_unloaded(&mut self, file: &str, reading: &Reading) {
        self.checked.files.push(file.into());
        let is_off =
            reading.problems.iter().any(|one| one.diagnostic.rule == &rules::HOOKS_DISABLED);
        if let Some(dead) = reading.dead.iter().find(|dead| dead.origin.file == file && !is_off) {
            let mut position = Position::START;
            position.line = dead.origin.line.unwrap_or(1);
            let why = format!("these hooks do not load: {}", dead.why);
            self.checked.diagnostics.push(Diagnostic::new(&keys::IGNORED, file, position, why));
        }
    }

    fn finish(mut self, reading: Reading) -> Checked {
        let found = &mut self.checked.diagnostics;
        found.extend(reading.problems.into_iter().map(|problem| match problem.diagnostic {
            broken if broken.rule == &rules::INVALID_JSON => name_character(broken, self.places),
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
