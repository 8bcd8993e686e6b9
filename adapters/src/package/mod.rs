//! What an agent's adapter needs in order to make a plugin installable in that agent.

pub(crate) mod keys;
pub(crate) mod npm;

use std::path::Path;

use hookspan_core::{EventKind, Fault, Loss, System};
use serde::Serialize;

use self::keys::Keys;
use crate::own_files::{PACK_FOLDER, PLUGIN_STEM};

/// How one agent takes a plugin.
pub(crate) struct Packaging {
    /// Writes the agent's files, and says how they are installed.
    pub write: fn(&mut Package<'_>) -> Result<Installation, Fault>,
    pub installs: Installs,
    /// Each loss that `migrate` avoids with a setting which a plugin cannot make, and what is lost instead.
    pub replaced_losses: &'static [(&'static Loss, &'static Loss)],
}

/// What an agent makes of a plugin's folder when it installs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Installs {
    /// It uses the folder as it is.
    Folder,
    /// It gives the folder another name. Hooks that import the plugin by its name then need a copy.
    RenamedFolder,
    /// It takes the package's own folder alone, so the hooks always need a copy.
    PackageAlone,
}

/// What a plugin says about itself.
#[derive(Clone, Debug)]
pub(crate) struct About {
    /// Its name, in the letters that every agent takes.
    pub name: String,
    pub version: String,
    pub description: String,
    pub author: String,
    /// What it has besides hooks.
    pub parts: Vec<Part>,
}

/// A part of a plugin other than its hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Instructions that the model loads when it needs them.
    Skills,
    /// Slash commands.
    Commands,
    /// Subagents.
    Agents,
    /// MCP servers.
    McpServers,
    /// Language servers.
    LspServers,
    /// Styles for the model's replies.
    OutputStyles,
}

impl Part {
    /// The name in a sentence.
    pub const fn title(self) -> &'static str {
        match self {
            Part::Skills => "skills",
            Part::Commands => "commands",
            Part::Agents => "agents",
            Part::McpServers => "MCP servers",
            Part::LspServers => "LSP servers",
            Part::OutputStyles => "output styles",
        }
    }
}

/// One agent's package while it is being written.
pub(crate) struct Package<'a> {
    pub host: System,
    pub about: &'a About,
    /// The plugin's folder.
    pub root: &'a Path,
    /// The events that the hooks need. `None` means all.
    pub events: Option<&'a [EventKind]>,
    /// The author's own way to get hookspan.
    pub install_hint: Option<&'a str>,
    /// The manifests outside the package's folder, in which the author may have keys too.
    pub keys: &'a mut dyn Keys,
    /// The files of the package's own folder, by their path in it.
    pub files: Vec<(String, String)>,
}

impl Package<'_> {
    /// The package's own folder, from the plugin's.
    pub(crate) fn folder(&self) -> String {
        format!("{PACK_FOLDER}/{}", self.host)
    }

    /// Adds the manifest, or the launcher or shim that finds it by having its name with another `ending`.
    pub(crate) fn add_starter(&mut self, ending: &str, text: String) -> String {
        let name = format!("{PLUGIN_STEM}.{ending}");
        self.files.push((name.clone(), text));
        name
    }

    pub(crate) fn add_json(&mut self, path: &str, value: &serde_json::Value) {
        self.files.push((path.into(), format!("{value:#}\n")));
    }

    /// The absolute path of a folder in the plugin.
    pub(crate) fn absolute(&self, folder: &str) -> String {
        hookspan_core::absolute(folder, self.root, self.root).to_string_lossy().into()
    }

    /// The name under which the agent installs the plugin from the marketplace in `file`. An
    /// author's own marketplace must list it already.
    pub(crate) fn in_marketplace(&mut self, file: &str, name: &str) -> Result<String, Fault> {
        let own_name = self.keys.suggest(file, "name", self.about.name.as_str().into())?;
        let entry = serde_json::json!([{"name": name, "source": "./"}]);
        let listed = self.keys.suggest(file, "plugins", entry)?;
        if !listed.as_array().is_some_and(|all| all.iter().any(|one| one["name"] == name)) {
            let cause = format!("this marketplace does not list `{name}`");
            return Err(Fault::new(file, cause, "Add the plugin to it, then pack again."));
        }
        Ok(format!("{name}@{}", own_name.as_str().unwrap_or_default()))
    }

    /// Describes the plugin in the agent's manifest `file`, unless the author has. Returns its name there.
    pub(crate) fn describe_in(&mut self, file: &str) -> Result<String, Fault> {
        let name = self.keys.suggest(file, "name", self.about.name.as_str().into())?;
        self.keys.suggest(file, "version", self.about.version.as_str().into())?;
        self.keys.suggest(file, "description", self.about.description.as_str().into())?;
        Ok(name.as_str().unwrap_or(&self.about.name).into())
    }
}

/// How a user gets a package into their agent.
#[derive(Clone, Debug)]
pub struct Installation {
    /// What the agent's install command is given, from the plugin's folder.
    pub folder: String,
    /// The commands, each as its words.
    pub commands: Vec<Vec<String>>,
    /// What the user must do or know afterwards.
    pub note: Option<&'static str>,
    /// The other parts of a plugin that the agent loads from there.
    pub(crate) loads: &'static [Part],
}

/// The words of a command.
pub(crate) fn command(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}
