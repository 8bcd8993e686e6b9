//! Finds the hooks that Claude Code would load: in settings, plugins, skills, commands and agents.

pub(crate) mod code;
pub(crate) mod folders;
pub(crate) mod frontmatter;
pub(crate) mod handler;
pub(crate) mod misplaced;
pub(super) mod options;
pub(crate) mod permissions;
pub(crate) mod plugins;
pub(super) mod policy;
pub(crate) mod rules;
pub(crate) mod run_settings;
pub(crate) mod settings;

use hookspan_core::{
    Fault, Hook, Origin, Places, Scope,
    adapter::{Damage, Files, HookForm, Layout, Problem, Reading, Selection, UnbridgedGuard},
};

use self::{policy::Spared, settings::Layer};
use super::{
    TABLE,
    home::{gaps, obstacles},
};
use crate::{
    command::{source::entries, table::Loading},
    disk,
};

pub(super) static LOADING: Loading = Loading {
    layout: Layout {
        locations: &[".claude", ".claude-plugin"],
        variable_files: &[],
        server_file: Some(".mcp.json"),
        form: HookForm::Settings(&TABLE),
    },
    find,
    code: |hook, places| {
        let mut code = code::read(hook, places);
        gaps::drop_coincidences(&mut code.words);
        code
    },
    obstacles: obstacles::find,
    imports: None,
    copied_settings: run_settings::of_scope,
    goes_in_settings,
    read: settings::read,
    handler: handler::read,
    cost: misplaced::cost,
    is_lenient: false,
    unparsed: rules::of_unparsed,
    unknown_event: &rules::UNKNOWN_EVENT,
};

fn find(places: &Places, selection: &Selection) -> Reading {
    let mut all = Reading::default();
    if selection.only_named {
        plugins::read(places, selection, &[], &mut all);
        return all;
    }
    let layers = settings::load(places, &mut all);
    plugins::read(places, selection, &layers, &mut all);
    frontmatter::read(places, selection, &layers, &mut all);
    switch_off(places, &layers, &mut all);
    keep_managed_rules(places, &layers, &mut all);
    if !selection.at_hook_time {
        name_served_hooks(places, &mut all);
    }
    all
}

/// In a settings file, a plugin's hook would lose the plugin's variables, and a skill's would run all the time.
fn goes_in_settings(hook: &Hook, files: &dyn Files) -> Result<bool, Fault> {
    let (cause, way_out) = match &hook.origin.plugin {
        Some(plugin) => (
            format!("this hook belongs to the plugin `{}`", plugin.name),
            "Install that plugin in Claude Code, then try again.",
        ),
        None if hook.origin.file.ends_with(".md") => (
            "this hook stands in the frontmatter of a file that is not here".into(),
            "Copy that file, then try again.",
        ),
        None => return Ok(true),
    };
    match files.read(&hook.origin.file) {
        Ok(None) => Err(Fault::new(&hook.origin, cause, way_out)),
        _ => Ok(false),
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
    entries::mark_dead_if(all, &switch.why(), |hook| match switch.spared {
        _ if hook.rule().is_some() => false,
        Spared::Nothing => true,
        Spared::Managed => !is_managed(hook),
        Spared::ManagedAndPlugins => !is_managed(hook) && hook.origin.plugin.is_none(),
    });
    let message = format!("{} is set", switch.key);
    let Layer { scope, document, .. } = switch.layer;
    let diagnostic = document.finding(&rules::HOOKS_DISABLED, &switch.node.span, message);
    all.problems.push(Problem { scope: *scope, damage: Damage::None, diagnostic });
}

fn keep_managed_rules(places: &Places, layers: &[Layer], all: &mut Reading) {
    let Some(why) = policy::only_managed_rules(layers) else { return };
    let managed = folders::managed(places);
    entries::mark_dead_if(all, &why, |hook| {
        hook.rule().is_some() && !places.resolve(&hook.origin.file).starts_with(&managed)
    });
}

/// Whether Claude Code uses its copy of what a server sent depends on who is logged in.
fn name_served_hooks(places: &Places, all: &mut Reading) {
    let mut name = |path: &std::path::Path, what: &str| {
        let origin = Origin::new(Scope::User, places.portable(path));
        all.unbridged.push(UnbridgedGuard { origin, what: what.into(), hook_of: None });
    };
    let settings = folders::user(places).join("remote-settings.json");
    if disk::start_of_text(&settings).contains("\"hooks\"") {
        name(&settings, "the hooks in the settings that your organisation's server sends");
    }
    let plugins = folders::plugins(places).join("synced");
    if folders::try_list(&plugins).is_ok_and(|found| !found.is_empty()) {
        name(&plugins, "any hooks of the plugins that come with your account");
    }
}

#[cfg(test)]
mod tests;
