//! The settings that switch hooks and permission rules off.

use hookspan_core::Places;
use serde_json::Value;

use super::settings::{self, Layer};
use crate::syntax::document::Node;

/// The hooks that still run under a [`Switch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spared {
    Nothing,
    Managed,
    ManagedAndPlugins,
}

/// A setting that switches hooks off.
pub(crate) struct Switch<'a> {
    pub layer: &'a Layer,
    pub key: &'static str,
    pub node: &'a Node,
    pub spared: Spared,
}

impl Switch<'_> {
    /// Why a hook does not run, as a phrase.
    pub(crate) fn why(&self) -> String {
        format!("{} is set in {}", self.key, self.layer.document.file)
    }
}

fn is_true(node: &Node) -> bool {
    node.scalar() == Some(&Value::Bool(true))
}

/// The strictest switch that is on.
pub(crate) fn switch(layers: &[Layer]) -> Option<Switch<'_>> {
    let managed = |key: &'static str, spared| {
        let mut layers = layers.iter().rev().filter(|layer| layer.is_managed);
        layers.find_map(|layer| {
            Some(Switch { layer, key, node: layer.document.root.get(key)?, spared })
        })
    };
    let on = |key, spared| managed(key, spared).filter(|switch| is_true(switch.node));
    let covers_hooks = |switch: &Switch<'_>| {
        let surfaces = switch.node.items().unwrap_or_default();
        is_true(switch.node) || surfaces.iter().any(|one| one.as_str() == Some("hooks"))
    };
    on("disableAllHooks", Spared::Nothing)
        .or_else(|| on("allowManagedHooksOnly", Spared::Managed))
        .or_else(|| disabled_by_user(layers))
        .or_else(|| {
            managed("strictPluginOnlyCustomization", Spared::ManagedAndPlugins).filter(covers_hooks)
        })
}

/// Why only the permission rules of managed settings count, if that is so.
pub(crate) fn only_managed_rules(layers: &[Layer]) -> Option<String> {
    let key = "allowManagedPermissionRulesOnly";
    let mut managed = layers.iter().rev().filter(|layer| layer.is_managed);
    let (layer, node) = managed.find_map(|layer| Some((layer, layer.document.root.get(key)?)))?;
    is_true(node).then(|| format!("{key} is set in {}", layer.document.file))
}

/// A project cannot turn hooks back on that its user has turned off; local and managed settings can.
fn disabled_by_user(layers: &[Layer]) -> Option<Switch<'_>> {
    let key = "disableAllHooks";
    let mut found = None;
    for layer in layers {
        let Some(node) = layer.document.root.get(key) else { continue };
        if is_true(node) {
            found = Some(Switch { layer, key, node, spared: Spared::Managed });
        } else if layer.is_managed || layer.scope == hookspan_core::Scope::Local {
            found = None;
        }
    }
    found
}

/// Why no hook of the user's, the project's or the local settings runs, as a phrase.
pub(crate) fn switched_off(places: &Places) -> Option<String> {
    let layers = settings::load(places, &mut Default::default());
    switch(&layers).map(|switch| switch.why())
}
