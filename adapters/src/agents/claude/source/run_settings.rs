//! Merges the settings that affect how a handler runs, such as `env`, over all files.

use std::collections::BTreeMap;

use hookspan_core::{Fields, Places, Plugin, Scope, System};
use serde_json::Value;

use super::settings::{self, Layer, Place};
use crate::{
    own_files::list_path,
    syntax::document::{self, Node},
};

const KEYS: [&str; 7] = [
    "env",
    "allowedHttpHookUrls",
    "httpHookAllowedEnvVars",
    "pluginConfigs",
    "disabledMcpjsonServers",
    "deniedMcpServers",
    "agent",
];

/// What the settings give to handlers, and withhold from them.
#[derive(Debug, Default)]
pub(crate) struct RunSettings {
    /// `env`.
    pub env: BTreeMap<String, String>,
    /// `allowedHttpHookUrls`.
    pub http_urls: Option<Vec<String>>,
    /// `httpHookAllowedEnvVars`.
    pub http_variables: Option<Vec<String>>,
    /// The servers of `.mcp.json` that are switched off.
    pub disabled_servers: Vec<String>,
    /// The servers that are switched off wherever they are configured.
    pub denied_servers: Vec<String>,
    /// The agent as which the main conversation runs.
    pub agent: Option<String>,
    /// Why hookspan could not read a file, so that all this may be incomplete.
    pub trouble: Option<String>,
    /// The options of each plugin.
    options: BTreeMap<String, BTreeMap<String, String>>,
}

impl RunSettings {
    pub(crate) fn load(places: &Places) -> Self {
        let mut run_settings = Self::default();
        let files = settings::files(places).unwrap_or_else(|(folder, error)| {
            run_settings.trouble = Some(format!("{} cannot be read: {error}", folder.display()));
            Vec::new()
        });
        // A detached copy holds its own, since the agent's files may be gone.
        let copy =
            |&scope| Place { scope, file: list_path(System::Claude, scope), is_managed: false };
        let (managed, own): (Vec<_>, Vec<_>) = files.into_iter().partition(|one| one.is_managed);
        let mut files: Vec<_> = own.into_iter().chain(Scope::ALL.iter().map(copy)).collect();
        files.sort_by_key(|place| place.scope);
        for place in files.into_iter().chain(managed) {
            let text = document::try_text(&places.resolve(&place.file)).unwrap_or_else(|why| {
                run_settings.trouble = Some(why.to_string());
                None
            });
            // Most files set none of these, and every handler's start waits for this.
            let text =
                text.filter(|text| KEYS.iter().any(|key| text.contains(&format!("{key}\""))));
            if let Some(layer) = text.and_then(|text| Layer::parse(&place, text)) {
                run_settings.add_layer(&layer);
            }
        }
        run_settings
    }

    fn add_layer(&mut self, layer: &Layer) {
        let [env, urls, variables, plugins, disabled, denied, agent] =
            KEYS.map(|key| layer.document.root.get(key));
        self.env.extend(texts(env));
        for (all, list) in [(&mut self.http_urls, urls), (&mut self.http_variables, variables)] {
            if let Some(items) = list.and_then(Node::items) {
                all.get_or_insert_default().extend(strings(items.iter()));
            }
        }
        // Claude Code takes no option from a project, which anybody could have written.
        let plugins = plugins.filter(|_| layer.scope == Scope::User);
        for plugin in plugins.map(Node::members).unwrap_or_default() {
            let options = texts(plugin.value.get("options"));
            self.options.entry(plugin.key.clone()).or_default().extend(options);
        }
        let [disabled, denied] =
            [disabled, denied].map(|list| list.and_then(Node::items).unwrap_or_default());
        self.disabled_servers.extend(strings(disabled.iter()));
        self.denied_servers.extend(strings(denied.iter().filter_map(|one| one.get("serverName"))));
        self.agent = agent.and_then(Node::as_str).map(String::from).or(self.agent.take());
    }

    /// The options that the user has set for a plugin, except the sensitive ones.
    pub(crate) fn options(&self, plugin: &Plugin) -> BTreeMap<String, String> {
        let ids = [plugin.name.clone(), format!("{}@inline", plugin.name)];
        ids.iter().filter_map(|id| self.options.get(id)).flat_map(Clone::clone).collect()
    }
}

/// Those of a scope's settings that affect running a handler, as they are written.
pub(super) fn of_scope(scope: Scope, places: &Places) -> Fields {
    let document = document::load(&places.resolve(&settings::file_at(scope, places)));
    let setting = |key: &&str| Some(((*key).into(), document.as_ref()?.root.get(key)?.to_value()));
    KEYS.iter().filter_map(setting).collect()
}

/// The variable in which a plugin's hooks get an option.
pub(crate) fn option_variable(option: &str) -> String {
    let name = option.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("CLAUDE_PLUGIN_OPTION_{}", name.to_ascii_uppercase())
}

fn strings<'a>(nodes: impl Iterator<Item = &'a Node>) -> impl Iterator<Item = String> {
    nodes.filter_map(Node::as_str).map(String::from)
}

/// An object's members, with each value as JavaScript spells it.
fn texts(object: Option<&Node>) -> Vec<(String, String)> {
    fn text(value: Value) -> String {
        match value {
            Value::String(text) => text,
            Value::Array(items) => items.into_iter().map(text).collect::<Vec<_>>().join(","),
            other => other.to_string(),
        }
    }
    let members = object.map(Node::members).unwrap_or_default();
    members.iter().map(|member| (member.key.clone(), text(member.value.to_value()))).collect()
}
