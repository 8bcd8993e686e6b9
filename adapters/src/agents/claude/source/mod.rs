//! Finds the hooks that Claude Code would load: in settings, plugins, skills, commands and agents.

pub(crate) mod ambient;
pub(super) mod entries;
pub(super) mod folders;
pub(super) mod frontmatter;
mod handler;
pub(super) mod plugins;
pub(super) mod policy;
pub(crate) mod rules;
pub(super) mod settings;
pub(super) mod write;

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Fault, Hook, Origin, Places, Scope,
    adapter::{Checks, Damage, Files, Looked, Problem, Reading, Selection, Source, Unmoved},
};

use self::{policy::Spared, settings::Layer};
use super::{Claude, checks, home::gaps};
use crate::{
    disk,
    syntax::document::{self, Document},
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
        checks::obstacles::find(hook, places)
    }

    fn words(&self, hook: &Hook, places: &Places) -> Option<BTreeSet<String>> {
        let mut code = checks::words::read(hook, places);
        gaps::drop_namesakes(&mut code.words);
        code.is_whole.then_some(code.words)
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
    all.problems.push(Problem::new(*scope, Damage::None, diagnostic));
}

/// Whether Claude Code uses its copy of what a server sent depends on who is logged in.
fn name_served_hooks(places: &Places, all: &mut Reading) {
    let mut name = |path: &std::path::Path, what: &str| {
        let origin = Origin::new(Scope::User, places.portable(path));
        all.unmoved.push(Unmoved::new(origin, what.into()));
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
