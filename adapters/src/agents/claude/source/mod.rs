//! Finds the hooks that Claude Code would load: in settings, plugins, skills, commands and agents.

pub(crate) mod code;
pub(crate) mod folders;
pub(crate) mod frontmatter;
pub(crate) mod handler;
pub(super) mod options;
pub(crate) mod plugins;
pub(super) mod policy;
pub(crate) mod rules;
pub(crate) mod run_settings;
pub(crate) mod settings;
pub(crate) mod strays;

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Fault, Hook, Origin, Places, Scope, System,
    adapter::{
        AnswerWords, Damage, Files, HookForm, Layout, Problem, Reading, Selection, SettingsSource,
        Source, UnbridgedGuard,
    },
};

use self::{policy::Spared, settings::Layer};
use super::{
    Claude, TABLE,
    home::{gaps, obstacles},
};
use crate::{
    command::source::{entries, file::read_alone, words, write},
    disk,
};

impl Source for Claude {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let mut all = Reading::default();
        let layers = settings::load(places, &mut all);
        plugins::read(places, selection, &layers, &mut all);
        frontmatter::read(places, selection, &layers, &mut all);
        switch_off(places, &layers, &mut all);
        if !selection.at_hook_time {
            name_served_hooks(places, &mut all);
        }
        all
    }

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        obstacles::find(hook, places)
    }

    fn layout(&self) -> Layout {
        Layout {
            locations: &[".claude", ".claude-plugin"],
            variable_files: &[],
            server_file: Some(".mcp.json"),
            form: HookForm::Settings(&Claude),
        }
    }

    fn write(
        &self,
        hooks: &[Hook],
        _modules: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        let mut plain = Vec::new();
        for hook in hooks {
            // Only a plugin's hooks get the plugin's variables, and in a settings file a skill's would run all the time.
            let (cause, way_out) = match &hook.origin.plugin {
                Some(plugin) => (
                    format!("this hook belongs to the plugin `{}`", plugin.name),
                    "Install that plugin in Claude Code, then try again.",
                ),
                None if hook.origin.file.ends_with(".md") => (
                    "this hook stands in the frontmatter of a file that is not here".into(),
                    "Copy that file, then try again.",
                ),
                None => {
                    plain.push(hook.clone());
                    continue;
                }
            };
            if matches!(files.read(&hook.origin.file), Ok(None)) {
                return Err(Fault::new(&hook.origin, cause, way_out));
            }
        }
        write::write(&TABLE, &plain, scope, files)
    }
}

impl SettingsSource for Claude {
    fn words(&self, hook: &Hook, places: &Places) -> Option<BTreeSet<String>> {
        let mut code = code::read(hook, places);
        gaps::drop_namesakes(&mut code.words);
        code.is_whole.then_some(code.words)
    }

    fn answer_words(&self) -> &'static AnswerWords {
        &words::ANSWER_WORDS
    }

    fn imports(&self) -> Option<System> {
        None
    }

    fn remove(&self, hooks: &[Hook], files: &mut dyn Files) -> Result<(), Fault> {
        write::remove(&TABLE, hooks, files)
    }

    fn write_copy(&self, hooks: &[Hook], scope: Scope, places: &Places) -> Result<String, Fault> {
        write::apart(&TABLE, hooks, scope, run_settings::of_scope(scope, places))
    }

    fn read_copy(&self, file: &str, scope: Scope, places: &Places) -> Reading {
        read_alone(&TABLE, file, scope, places)
    }
}

fn switch_off(places: &Places, layers: &[Layer], all: &mut Reading) {
    let Some(switch) = policy::switch(layers) else { return };
    let managed = folders::managed(places);
    let is_managed = |hook: &Hook| match &hook.origin.plugin {
        Some(plugin) => layers.iter().filter(|layer| layer.is_managed).any(|layer| {
            layer.document.root.get("enabledPlugins").and_then(|on| on.get(&plugin.name)).is_some()
        }),
        None => {
            let path = places.resolve(&hook.origin.file);
            path.starts_with(&managed)
                && (hook.origin.owner.is_none() || switch.spared == Spared::ManagedAndPlugins)
        }
    };
    entries::kill_if(all, &switch.why(), |hook| match switch.spared {
        Spared::Nothing => true,
        Spared::Managed => !is_managed(hook),
        Spared::ManagedAndPlugins => !is_managed(hook) && hook.origin.plugin.is_none(),
    });
    let message = format!("{} is set", switch.key);
    let Layer { scope, document, .. } = switch.layer;
    let diagnostic = document.finding(&rules::HOOKS_DISABLED, &switch.node.span, message);
    all.problems.push(Problem { scope: *scope, damage: Damage::None, diagnostic });
}

/// Whether Claude Code uses its copy of what a server sent depends on who is logged in.
fn name_served_hooks(places: &Places, all: &mut Reading) {
    let mut name = |path: &std::path::Path, what: &str| {
        let origin = Origin::new(Scope::User, places.portable(path));
        all.unbridged.push(UnbridgedGuard { origin, what: what.into(), hook_of: None });
    };
    let settings = folders::user(places).join("remote-settings.json");
    if disk::glance(&settings).contains("\"hooks\"") {
        name(&settings, "the hooks in the settings that your organisation's server sends");
    }
    let plugins = folders::plugins(places).join("synced");
    if folders::try_list(&plugins).is_ok_and(|found| !found.is_empty()) {
        name(&plugins, "any hooks of the plugins that come with your account");
    }
}

#[cfg(test)]
mod tests;
