//! Reads the settings of omp that affect hooks. omp merges them from a dozen files.

use std::{path::Path, time::Duration};

use hookspan_core::{
    Diagnostic, Origin, Places, Position, Scope,
    adapter::{Damage, Problem, Reading, SearchedPath, UnbridgedGuard},
    json,
};
use serde_json::Value;

use super::{folders::Folders, rules};
use crate::{
    agents::omp::messages::{list, text},
    disk,
    syntax::yaml,
};

/// Other agents' settings files in a project. omp merges them over its own, in this order.
const OF_OTHER_AGENTS: [&str; 7] = [
    ".claude/settings.json",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".cursor/settings.json",
];

/// The settings files. A later one overrides an earlier one.
pub(crate) struct Settings(Vec<(Origin, Value)>);

impl Settings {
    /// The settings of an omp that starts in the project.
    pub(crate) fn of(places: &Places) -> Self {
        Self::read(places, &Folders::of(places), &mut Reading::default())
    }

    /// As [`Settings::of`], and records the files and their faults in `reading`.
    pub(crate) fn read(places: &Places, folders: &Folders, reading: &mut Reading) -> Self {
        let mut files = Vec::new();
        let mut own = |scope, path: &Path| {
            let origin = Origin::new(scope, places.portable(path));
            if path.exists() || path.ends_with("config.yml") {
                reading.searched.push(SearchedPath {
                    scope,
                    path: origin.file.clone(),
                    exists: path.exists(),
                });
            }
            (origin, load_or_report(path, scope, places, reading))
        };
        let users = ["config.yml", "config.yaml", "settings.json"].map(|it| folders.agent.join(it));
        files.push(own(Scope::User, users.iter().find(|it| it.exists()).unwrap_or(&users[0])));
        for file in [".omp/settings.json", ".omp/config.yml"] {
            files.push(own(Scope::Project, &places.resolve(file)));
        }
        // omp ignores another agent's file if it does not parse.
        files.extend(OF_OTHER_AGENTS.iter().filter_map(|file| {
            Some((Origin::new(Scope::Project, *file), load(&places.resolve(file)).ok()?))
        }));
        let overlays = places.var("PI_CONFIG_FILES").unwrap_or_default();
        for file in overlays.to_string_lossy().split(':').filter(|file| !file.is_empty()) {
            let path = places.resolve(file);
            let scope =
                if path.starts_with(&places.project) { Scope::Project } else { Scope::User };
            files.push(own(scope, &path));
        }
        Self(files)
    }

    /// The effective value at a JSON pointer, and the file that sets it.
    fn get(&self, pointer: &str) -> Option<(&Origin, &Value)> {
        let mut files = self.0.iter().rev();
        files.find_map(|(origin, all)| {
            Some((origin, all.pointer(pointer).filter(|it| !it.is_null())?))
        })
    }

    /// The list of strings under `key`, and the scope that sets it. Lists replace each other and are
    /// not merged.
    pub(crate) fn list(&self, key: &str) -> (Scope, Vec<String>) {
        let mut files = self.0.iter().rev();
        let found = files.find(|(_, all)| all[key].is_array());
        found.map_or((Scope::Project, Vec::new()), |(origin, all)| (origin.scope, texts(&all[key])))
    }

    /// A list of providers. An entry may be limited to projects below certain folders.
    fn providers(&self, pointer: &str, places: &Places) -> Vec<String> {
        let under = |entry: &Value, keys: &[&str]| -> Vec<String> {
            keys.iter().flat_map(|key| texts(&entry[key])).collect()
        };
        let counted = |entry: &Value| {
            let folders = under(entry, &["path", "paths", "pathPrefix", "pathPrefixes"]);
            if folders.iter().any(|folder| places.project.starts_with(places.resolve(folder))) {
                under(entry, &["values", "items", "providers"])
            } else {
                texts(entry)
            }
        };
        self.get(pointer).iter().flat_map(|(_, all)| list(all)).flat_map(counted).collect()
    }

    /// Whether omp leaves out one of its sources, such as `native` or `claude`.
    pub(crate) fn turns_off(&self, provider: &str, places: &Places) -> bool {
        self.providers("/disabledProviders", places).iter().any(|name| name == provider)
    }

    /// Whether omp also loads from another agent's user folder.
    pub(crate) fn opts_in(&self, provider: &str, places: &Places) -> bool {
        let enabled = self.providers("/enabledProviders", places);
        let named = enabled.iter().any(|name| [provider, "*", "all"].contains(&&**name));
        let implied = provider == "claude" && places.var("CLAUDE_CONFIG_DIR").is_some();
        (named || implied) && !self.turns_off(provider, places)
    }

    /// Notes the rules by which omp itself refuses calls or asks about them.
    pub(crate) fn note_approval_rules(&self, reading: &mut Reading) {
        for (origin, all) in &self.0 {
            let tools = all["tools"]["approval"].as_object().into_iter().flatten();
            let tools = tools.map(|(tool, policy)| (&**tool, text(policy)));
            let commands = list(&all["bash"]["patterns"]).iter();
            let commands = commands.map(|rule| (text(&rule["match"]), text(&rule["approval"])));
            for (subject, policy) in tools.chain(commands).filter(|(_, it)| *it != "allow") {
                let what = format!("the approval rule `{subject}: {policy}`");
                reading.unbridged.push(UnbridgedGuard {
                    origin: origin.clone(),
                    what,
                    hook_of: None,
                });
            }
        }
    }
}

/// The string that `value` is, or the strings in it if it is a list.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    let items = [value].into_iter().chain(list(value));
    items.filter_map(Value::as_str).map(String::from).collect()
}

/// Where and why a settings file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct LoadError {
    position: Position,
    cause: String,
}

impl LoadError {
    fn at_start(cause: impl ToString) -> Self {
        Self { position: Position::START, cause: cause.to_string() }
    }
}

/// The content of a JSON or YAML file, or null if there is no such file.
pub(crate) fn load(path: &Path) -> Result<Value, LoadError> {
    let text = match disk::read(path, disk::SMALL) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) if disk::is_absent(&error) => return Ok(Value::Null),
        Err(error) => return Err(LoadError::at_start(error)),
    };
    let text = text.trim_start_matches('\u{feff}');
    if path.ends_with("opencode.json") || path.ends_with("opencode.jsonc") {
        let options = jsonc_parser::ParseOptions::default();
        return jsonc_parser::parse_to_serde_value(text, &options).map_err(LoadError::at_start);
    }
    if path.extension().is_some_and(|ending| ending == "json" || ending == "jsonc") {
        return json::parse(text.as_bytes()).map_err(LoadError::at_start);
    }
    yaml::parse(text).map_err(|error| {
        let start = text.char_indices().nth(error.marker().index());
        let start = start.map_or(text.len(), |(byte, _)| byte);
        LoadError { position: Position::of(text, start..start), cause: error.info().into() }
    })
}

/// As [`load`], but reports a failure in `reading`, since a broken file may hide modules.
pub(crate) fn load_or_report(
    path: &Path,
    scope: Scope,
    places: &Places,
    reading: &mut Reading,
) -> Value {
    load(path).unwrap_or_else(|LoadError { position, cause }| {
        let diagnostic =
            Diagnostic::new(&rules::BAD_CONFIG, places.portable(path), position, cause);
        reading.problems.push(Problem { scope, damage: Damage::Unreadable, diagnostic });
        Value::Null
    })
}

/// The timeout of a `tool_call` handler, if the settings give one.
pub(crate) fn call_limit(places: &Places) -> Option<Duration> {
    let millis = Settings::of(places).get("/extensionHandlers/toolCallTimeoutMs")?.1.as_u64()?;
    (millis > 0).then(|| Duration::from_millis(millis))
}

/// Which calls omp asks about: `yolo` (none, the default), `write` (commands) or `always-ask`.
pub(crate) fn approval_mode(places: &Places) -> Option<String> {
    let settings = Settings::of(places);
    settings.get("/tools/approvalMode").and_then(|(_, mode)| mode.as_str()).map(String::from)
}
