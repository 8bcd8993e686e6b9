//! Finds the plugins that Aru would load, in its order.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Fault, Handler, Hook, Module, Origin, Places, Position, Rule, Scope, System,
    absolute,
    adapter::{Checks, Damage, Dead, Files, Looked, Problem, Reading, Scan, Selection, Source},
};
use serde_json::Value;

use super::{Aru, rules, scan, write};
use crate::shim;

/// The key of [`Hook::extra`] that keeps a listed path's spelling, where it is not `./PATH`.
pub(super) const SPELLING: &str = "entry";

/// Where the usual installers put Aru, and so the packages whose entry points it loads.
const INSTALLATIONS: &[&str] = &[
    ".venv",
    "~/.local/share/uv/tools/aru-code",
    "~/.local/share/pipx/venvs/aru-code",
    "~/.local/pipx/venvs/aru-code",
    "~/.local",
];

/// A scope's configuration files. Aru reads the first that parses.
pub(super) fn config_files(scope: Scope) -> [&'static str; 2] {
    match scope {
        Scope::User => ["~/.aru/aru.json", "~/.aru/config.json"],
        _ => ["aru.json", ".aru/config.json"],
    }
}

/// The folders that are searched after the installed packages, in order.
pub(super) const FOLDERS: [(Scope, &str); 4] = [
    (Scope::User, "~/.agents/plugins"),
    (Scope::User, "~/.aru/plugins"),
    (Scope::Project, ".agents/plugins"),
    (Scope::Project, ".aru/plugins"),
];
pub(super) const PACKAGES: &str = "~/.aru/plugins/cache/packages";

impl Source for Aru {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let mut reader =
            Reader { places, selection, reading: Reading::default(), names: HashMap::new() };
        let (user, project) = (reader.list(Scope::User), reader.list(Scope::Project));
        match (user, project) {
            (Some(user), Some(project)) => {
                reader.replaced(&user, &project);
                reader.load_list(&project);
            }
            (Some(list), None) | (None, Some(list)) => reader.load_list(&list),
            (None, None) => {}
        }
        for package in reader.look_in(Scope::User, PACKAGES) {
            if !name_of(&package).starts_with('.') {
                reader
                    .load_folder(Scope::User, &format!("{PACKAGES}/{}/plugins", name_of(&package)));
            }
        }
        for (scope, folder) in FOLDERS {
            reader.load_folder(scope, folder);
        }
        reader.load_entry_points();
        reader.reading
    }

    fn scan(&self, hook: &Hook, places: &Places) -> Scan {
        hook.module().map(|module| scan::scan(module, places)).unwrap_or_default()
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        Some(&Aru)
    }

    fn write(
        &self,
        hooks: &[Hook],
        modules: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        write::write(hooks, modules, scope, files)
    }
}

/// The `plugins` of one configuration file.
struct List {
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
            let (name, options) =
                (entry.get(0).unwrap_or(entry), entry.get(1).filter(|options| options.is_object()));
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

struct Reader<'a> {
    places: &'a Places,
    selection: &'a Selection,
    reading: Reading,
    /// The discovered plugin that has taken each name.
    names: HashMap<String, Module>,
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

impl Reader<'_> {
    fn report(&mut self, scope: Scope, damage: Damage, diagnostic: Diagnostic) {
        self.reading.problems.push(Problem::new(scope, damage, diagnostic));
    }

    fn skip(&mut self, origin: Origin, rule: &'static Rule, position: Position, why: String) {
        self.report(
            origin.scope,
            Damage::Entry,
            Diagnostic::new(rule, &origin.file, position, &why),
        );
        self.reading.dead.push(Dead::new(origin, None, why));
    }

    fn module(&self, path: String) -> Module {
        let mut module = Module::new(path);
        module.as_documented = self.selection.as_documented;
        module
    }

    fn look_in(&mut self, scope: Scope, folder: &str) -> Vec<PathBuf> {
        let entries = sorted_entries(&self.places.resolve(folder));
        self.reading.looked.push(Looked::new(scope, folder.into(), entries.is_ok()));
        entries.unwrap_or_default()
    }

    fn list(&mut self, scope: Scope) -> Option<List> {
        for file in config_files(scope) {
            let path = self.places.resolve(file);
            let exists = path.is_file();
            self.reading.looked.push(Looked::new(scope, file.into(), exists));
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
            return match config.get_mut("plugins")?.take() {
                Value::Array(entries) => Some(List { scope, file, text, entries }),
                _ => {
                    let at = text.find("\"plugins\"").unwrap_or(0);
                    let (position, found) =
                        (Position::of(&text, at..at + 9), "`plugins` is not a list");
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

    fn replaced(&mut self, list: &List, by: &List) {
        for (name, _, position) in list.entries() {
            let mut origin = Origin::new(list.scope, list.file);
            origin.line = Some(position.line);
            let why = format!("the list in {} replaces the one that names `{name}`", by.file);
            self.reading.dead.push(Dead::new(origin, None, why));
        }
    }

    fn load_list(&mut self, list: &List) {
        for (name, options, position) in list.entries() {
            let mut origin = Origin::new(list.scope, list.file);
            origin.line = Some(position.line);
            let mut module = self.module(name.clone());
            module.options = options;
            let is_word = |part: &str| {
                !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            };
            if name.starts_with(['.', '/']) || name.starts_with("file://") {
                let path =
                    absolute(&name.replace("file://", ""), &self.places.project, &self.places.home);
                if !path.is_file() || path.extension().is_none_or(|suffix| suffix != "py") {
                    self.skip(
                        origin,
                        &rules::PLUGIN_NOT_FOUND,
                        position,
                        format!("`{name}` is not a Python file"),
                    );
                    continue;
                }
                if is_shim(&path) {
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

    fn load_folder(&mut self, scope: Scope, folder: &str) {
        for path in self.look_in(scope, folder) {
            let name = name_of(&path);
            let Some(stem) = name.strip_suffix(".py").filter(|_| path.is_file() && !is_shim(&path))
            else {
                continue;
            };
            let file = format!("{folder}/{name}");
            let listed = self
                .reading
                .hooks
                .iter()
                .filter_map(Hook::module)
                .any(|module| module.path == file);
            if !stem.starts_with('_') {
                if self.load_named(stem, Origin::new(scope, &file)) && listed {
                    let found = format!("`{file}` is both listed and discovered");
                    self.report(
                        scope,
                        Damage::None,
                        Diagnostic::new(&rules::LOADED_TWICE, file, Position::START, found),
                    );
                }
            } else if !listed
                && fs::read_to_string(&path).is_ok_and(|text| text.contains("def plugin("))
            {
                let why = format!("`{name}` starts with an underscore");
                self.skip(
                    Origin::new(scope, file),
                    &rules::PLUGIN_UNDERSCORE,
                    Position::START,
                    why,
                );
            }
        }
    }

    /// Loads the plugin in `origin.file` unless its name is taken, and says whether it did.
    fn load_named(&mut self, name: &str, origin: Origin) -> bool {
        if let Some(first) = self.names.get(name) {
            if self.places.resolve(&first.path) == self.places.resolve(&origin.file) {
                return false;
            }
            // A plugin that fails to load leaves its name free. Clashes are rare enough to parse for.
            if scan::scan(first, self.places).errors.is_empty() {
                let why = format!("`{}` has the same name and loads first", first.path);
                self.skip(origin, &rules::PLUGIN_HIDDEN, Position::START, why);
                return false;
            }
        }
        let module = self.module(origin.file.clone());
        self.names.insert(name.into(), module.clone());
        self.reading.hooks.push(Hook::new(System::Aru, Handler::Python(module), origin));
        true
    }

    fn load_entry_points(&mut self) {
        let libraries = INSTALLATIONS.iter().map(|prefix| self.places.resolve(prefix).join("lib"));
        let pythons = libraries.flat_map(|library| sorted_entries(&library).unwrap_or_default());
        let mut sites = pythons.map(|python| python.join("site-packages"));
        let Some(site) = sites.find(|site| site.join("aru/plugins").is_dir()) else { return };
        for package in self.look_in(Scope::User, &self.places.portable(&site)) {
            let table = package.join("entry_points.txt");
            let text = fs::read_to_string(&table).unwrap_or_default();
            let section =
                text.lines().map(str::trim).skip_while(|line| *line != "[aru.plugins]").skip(1);
            let entries = section.take_while(|line| !line.starts_with('['));
            for (name, target) in entries.filter_map(|line| line.split_once('=')) {
                let (name, target) = (name.trim(), target.trim());
                let stem = target.replace('.', "/");
                let files = [format!("{stem}/__init__.py"), format!("{stem}.py")];
                let mut origin = Origin::new(Scope::User, self.places.portable(&table));
                if self
                    .reading
                    .hooks
                    .iter()
                    .filter_map(Hook::module)
                    .any(|listed| listed.by_name && listed.path == name)
                {
                    continue;
                }
                if target.contains(':') {
                    let why = format!("the entry point `{target}` does not name a module");
                    self.skip(origin, &rules::PLUGIN_NOT_FOUND, Position::START, why);
                } else if let Some(path) =
                    files.iter().map(|file| site.join(file)).find(|path| path.is_file())
                {
                    origin.file = self.places.portable(&path);
                    self.load_named(name, origin);
                } else {
                    let mut module = self.module(target.into());
                    module.by_name = true;
                    self.reading.hooks.push(Hook::new(
                        System::Aru,
                        Handler::Python(module),
                        origin,
                    ));
                }
            }
        }
    }
}

fn is_shim(path: &Path) -> bool {
    name_of(path).starts_with("hookspan")
        && fs::read_to_string(path).is_ok_and(|text| shim::is_shim(&text))
}

fn read_config(path: &Path) -> Result<(String, Value), (Position, String)> {
    let text = fs::read_to_string(path).map_err(|error| (Position::START, error.to_string()))?;
    match hookspan_core::json::parse(text.as_bytes()) {
        Ok(config @ Value::Object(_)) => Ok((text, config)),
        Ok(_) => Err((Position::START, "the file is not a JSON object".into())),
        Err(error) => {
            let lines: usize =
                text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let at = lines + error.column().saturating_sub(1);
            let cause = error.to_string();
            Err((
                Position::of(&text, at..at + 1),
                cause.split(" at line ").next().unwrap_or(&cause).into(),
            ))
        }
    }
}

#[cfg(test)]
mod tests;
