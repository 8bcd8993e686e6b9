//! The linter for Claude Code: which files it checks, and the rules that it applies to them.

mod answers;
mod commands;
mod conditions;
mod entry;
mod expansion;
mod fields;
mod guards;
mod handlers;
mod keys;
mod matchers;
mod old_tool_name;
mod permissions;
mod require;
mod review;
#[cfg(test)]
mod sample;
mod scripts;
mod site;
mod streams;
mod variables;

use std::path::Path;

use hookspan_core::{
    Places, Plugin, Rule, Scope, System,
    adapter::{Reading, SearchedPath, Selection, SettingsSource, Source},
};

use self::{
    review::Review,
    site::{Site, origins, plugin_root},
};
use super::{
    linter::{Checked, Claim, Linter},
    script::{
        self,
        program::{AgentFacts, Finding, Use},
    },
};
use crate::{
    agents::claude::{
        TABLE, events,
        source::{frontmatter, plugins, rules, run_settings::RunSettings, settings},
    },
    command::source::file::read_file,
    own_files::list_path,
    syntax::{
        document::{self, Document},
        program::Program,
    },
};

static FACTS: AgentFacts = AgentFacts {
    table: &TABLE,
    common_fields: events::COMMON_FIELDS,
    retired_inputs: &[("MultiEdit", &["file_path", "edits"])],
    tool_names: matchers::tool_names,
    unknown_field: &fields::UNKNOWN,
    exit_1: &guards::EXIT_1,
    cannot_block: &guards::CANNOT_BLOCK,
    reason_on_stdout: &guards::REASON_ON_STDOUT,
};

/// The folders of other agents, whose files look like Claude Code's and follow other rules.
const OTHER_AGENTS: &[&str] = &[
    ".agent",
    ".agents",
    ".amazonq",
    ".augment",
    ".codebuddy",
    ".codex",
    ".codex-plugin",
    ".continue",
    ".copilot",
    ".cursor",
    ".cursor-plugin",
    ".devin",
    ".factory",
    ".gemini",
    ".github",
    ".grok",
    ".junie",
    ".kimi",
    ".kiro",
    ".opencode",
    ".qoder",
    ".qwen",
    ".trae",
    ".vscode",
    ".windsurf",
    ".zed",
];

pub(super) struct ClaudeLinter;

impl Linter for ClaudeLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        [
            rules::RULES,
            answers::RULES,
            commands::RULES,
            fields::RULES,
            guards::RULES,
            conditions::RULES,
            expansion::RULES,
            old_tool_name::RULES,
            permissions::RULES,
            require::RULES,
            streams::RULES,
            commands::async_gates::RULES,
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
        let reading = TABLE.read(places, &selection);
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
                    let plugin = Some(places.resolve(root));
                    let entry = Some(name.clone());
                    review.read(file, &Site { plugin, entry, ..site() });
                }
            } else {
                // A plugin also runs in other projects, so its project folder is unknown.
                let plugin = Some(plugin_root(file, &reading, places));
                review.read(file, &Site { plugin, ..site() });
            }
        }
        keys::check_unread_files(places, &mut review.checked);
        review
            .checked
            .diagnostics
            .extend(reading.hooks.iter().flat_map(|hook| scripts::missing_programs(hook, places)));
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
        let path = places.resolve(file);
        let mut reading = Reading::default();
        if let Some(&scope) = Scope::ALL.iter().find(|&&one| list_path(System::Claude, one) == file)
        {
            let mut review = Review::new(places, RunSettings::load(places));
            let project = Some(places.project.clone());
            review.read(file, &Site { scope, project, whole: true, ..Site::alone() });
            return review.finish(TABLE.read_copy(file, scope, places));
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

/// The findings in a program that hold for all of its `uses`. With no uses, only those that hold for any hook.
fn judge(
    program: &Program,
    uses: &[Use],
    run_settings: &RunSettings,
    is_inline: bool,
) -> Vec<Finding> {
    let mut found = variables::check(program, uses, run_settings, is_inline);
    found.extend(script::guards::check(&FACTS, program, uses));
    found.extend(script::fields::check(&FACTS, program, uses));
    found.extend(answers::check(program, uses));
    found.extend(streams::check(program, uses));
    found.extend(old_tool_name::check(program, uses));
    found
}

fn is_another_agents(file: &Path) -> bool {
    let Some(folder) = file.parent() else { return false };
    let top = if folder.ends_with("hooks") { folder.parent().unwrap_or(folder) } else { folder };
    OTHER_AGENTS.iter().any(|name| top.ends_with(name))
        || top.join("gemini-extension.json").is_file() && !top.join(".claude-plugin").exists()
}
