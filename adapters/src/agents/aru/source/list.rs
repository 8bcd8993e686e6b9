//! The plugins that a configuration file lists.

use std::{io, path::Path};

use hookspan_core::{
    Diagnostic, Handler, Hook, Origin, Position, Scope, System, absolute,
    adapter::{Damage, DeadHook, SearchedPath, UnbridgedGuard},
};
use serde_json::Value;

use super::{Reader, rules};
use crate::{disk, module::shim, syntax::text::json_error};

const MAX_ENTRIES: usize = 1000;

/// The key of [`Hook::extra`] that keeps a listed path's spelling, where it is not `./PATH`.
pub(crate) const SPELLING: &str = "entry";

/// A scope's configuration files. Aru reads the first that parses.
pub(crate) fn config_files(scope: Scope) -> [&'static str; 2] {
    match scope {
        Scope::User => ["~/.aru/aru.json", "~/.aru/config.json"],
        _ => ["aru.json", ".aru/config.json"],
    }
}

/// The `plugins` of one configuration file.
pub(super) struct List {
    scope: Scope,
    file: &'static str,
    text: String,
    entries: Vec<Value>,
}

impl List {
    /// Each entry's name, options and place.
    fn entries(&self) -> impl Iterator<Item = (String, Option<Value>, Position)> {
        let mut from = self.text.find("\"plugins\"").unwrap_or(0);
        self.entries.iter().map(move |entry| {
            let name = entry.get(0).unwrap_or(entry);
            let options = entry.get(1).filter(|options| options.is_object());
            let quoted = name.to_string();
            let found =
                self.text[from..].find(&quoted).map(|at| from + at..from + at + quoted.len());
            let span = found.unwrap_or(from..from);
            from = span.end;
            (
                name.as_str().map_or(quoted, Into::into),
                options.cloned(),
                Position::of(&self.text, span),
            )
        })
    }
}

impl Reader<'_> {
    pub(super) fn list(&mut self, scope: Scope) -> Option<List> {
        for file in config_files(scope) {
            let path = self.places.resolve(file);
            let exists = path.is_file();
            self.reading.searched.push(SearchedPath { scope, path: file.into(), exists });
            if !exists {
                continue;
            }
            let (text, mut config) = match read_config(&path) {
                Ok(read) => read,
                Err((position, cause)) => {
                    let diagnostic =
                        Diagnostic::new(&rules::CONFIG_UNREADABLE, file, position, cause);
                    self.report(scope, Damage::Unreadable, diagnostic);
                    continue;
                }
            };
            let rules = config.get("permission").map(Value::to_string).unwrap_or_default();
            if ["\"deny\"", "\"ask\""].iter().any(|verdict| rules.contains(verdict)) {
                let mut origin = Origin::new(scope, file);
                let at = text.find("\"permission\"").unwrap_or(0);
                origin.line = Some(Position::of(&text, at..at).line);
                self.reading.unbridged.push(UnbridgedGuard {
                    origin,
                    what: "the `permission` rules that deny or ask".into(),
                    hook_of: None,
                });
            }
            return match config.get_mut("plugins")?.take() {
                Value::Array(entries) => Some(List { scope, file, text, entries }),
                _ => {
                    let at = text.find("\"plugins\"").unwrap_or(0);
                    let position = Position::of(&text, at..at + 9);
                    let found = "`plugins` is not a list";
                    self.report(
                        scope,
                        Damage::File,
                        Diagnostic::new(&rules::PLUGINS_NOT_A_LIST, file, position, found),
                    );
                    Some(List { scope, file, text, entries: Vec::new() })
                }
            };
        }
        None
    }

    pub(super) fn replaced(&mut self, list: &List, by: &List) {
        for (name, _, position) in list.entries() {
            let origin = Origin { line: Some(position.line), ..Origin::new(list.scope, list.file) };
            let why = format!("the list in {} replaces the one that names `{name}`", by.file);
            self.reading.dead.push(DeadHook { origin, event: None, why });
        }
    }

    pub(super) fn load_list(&mut self, list: &List) {
        for (name, options, position) in list.entries() {
            let origin = Origin { line: Some(position.line), ..Origin::new(list.scope, list.file) };
            let mut module = self.module(name.clone());
            module.options = options;
            let is_word = |part: &str| {
                !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            };
            if name.starts_with(['.', '/']) || name.starts_with("file://") {
                let path =
                    absolute(&name.replace("file://", ""), &self.places.project, &self.places.home);
                if !path.is_file() || path.extension().is_none_or(|suffix| suffix != "py") {
                    let message = format!("`{name}` is not a Python file");
                    self.skip(origin, &rules::PLUGIN_NOT_FOUND, position, message);
                    continue;
                }
                if shim::is_at(&path) {
                    continue;
                }
                module.path = self.places.portable(&path);
            } else if name.split('.').all(is_word) && !name.ends_with(".py") {
                module.by_name = true;
            } else {
                let why = format!("`{name}` is taken for the name of a module, not for a path");
                self.skip(origin, &rules::PLUGIN_NOT_FOUND, position, why);
                continue;
            }
            let respelled = !module.by_name && name != format!("./{}", module.path);
            let mut hook = Hook::new(System::Aru, Handler::Python(module), origin);
            if respelled {
                hook.extra.insert(SPELLING.into(), name.into());
            }
            self.reading.hooks.push(hook);
        }
    }
}

fn read_config(path: &Path) -> Result<(String, Value), (Position, String)> {
    let text = disk::read(path, disk::SMALL)
        .and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other));
    let text = text.map_err(|error| (Position::START, error.to_string()))?;
    match hookspan_core::json::parse(text.as_bytes()) {
        Ok(Value::Object(config))
            if config
                .get("plugins")
                .and_then(Value::as_array)
                .is_some_and(|list| list.len() > MAX_ENTRIES) =>
        {
            Err((Position::START, format!("it lists more than {MAX_ENTRIES} plugins")))
        }
        Ok(config @ Value::Object(_)) => Ok((text, config)),
        Ok(_) => Err((Position::START, "the file is not a JSON object".into())),
        Err(error) => {
            let (at, cause) = json_error(&text, &error);
            Err((Position::of(&text, at..at + 1), cause))
        }
    }
}
