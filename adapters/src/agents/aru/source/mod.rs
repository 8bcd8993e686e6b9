//! Finds the plugins that Aru would load, in its order.

pub(crate) mod installation;
mod installed;
mod list;
pub(crate) mod rules;
pub(crate) mod scan;
mod write;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Fault, Handler, Hook, Module, Origin, Places, Position, Rule, Scope, System,
    adapter::{
        Damage, DeadHook, Files, HookForm, Layout, Problem, Reading, SearchedPath, Selection,
        Source,
    },
};

pub(crate) use self::list::{SPELLING, config_files};
use super::{Aru, home};
use crate::{disk, module::shim};

/// The folders that are searched after the installed packages, in order.
pub(crate) const FOLDERS: [(Scope, &str); 4] = [
    (Scope::User, "~/.agents/plugins"),
    (Scope::User, "~/.aru/plugins"),
    (Scope::Project, ".agents/plugins"),
    (Scope::Project, ".aru/plugins"),
];
pub(crate) const PACKAGES: &str = "~/.aru/plugins/cache/packages";

impl Source for Aru {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let mut reader =
            Reader { places, selection, reading: Reading::default(), names: HashMap::new() };
        let user = reader.list(Scope::User);
        let project = reader.list(Scope::Project);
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

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        let missing = |module| installation::missing_imports(module, &home::WORKER, places);
        hook.module().map(missing).unwrap_or_default()
    }

    fn layout(&self) -> Layout {
        Layout {
            locations: &[".aru", ".agents", "aru.json"],
            variable_files: &[],
            server_file: None,
            form: HookForm::Modules(scan::scan),
        }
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

struct Reader<'a> {
    places: &'a Places,
    selection: &'a Selection,
    reading: Reading,
    /// For each name, the first plugin that was discovered under it.
    names: HashMap<String, Module>,
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

impl Reader<'_> {
    fn report(&mut self, scope: Scope, damage: Damage, diagnostic: Diagnostic) {
        self.reading.problems.push(Problem { scope, damage, diagnostic });
    }

    fn skip(&mut self, origin: Origin, rule: &'static Rule, position: Position, why: String) {
        self.report(
            origin.scope,
            Damage::Entry,
            Diagnostic::new(rule, &origin.file, position, &why),
        );
        self.reading.dead.push(DeadHook { origin, event: None, why });
    }

    fn module(&self, path: String) -> Module {
        Module { as_documented: self.selection.as_documented, ..Module::new(path) }
    }

    fn look_in(&mut self, scope: Scope, folder: &str) -> Vec<PathBuf> {
        let entries = disk::list(&self.places.resolve(folder));
        self.reading.searched.push(SearchedPath {
            scope,
            path: folder.into(),
            exists: entries.is_ok(),
        });
        if let Some(error) = entries.as_ref().err().filter(|error| !disk::is_absent(error)) {
            let found = Diagnostic::of_file(&rules::UNREADABLE, folder, error.to_string());
            self.report(scope, Damage::Unreadable, found);
        }
        let mut entries = entries.unwrap_or_default();
        entries.sort();
        entries
    }

    fn load_folder(&mut self, scope: Scope, folder: &str) {
        for path in self.look_in(scope, folder) {
            let name = name_of(&path);
            let Some(stem) =
                name.strip_suffix(".py").filter(|_| path.is_file() && !shim::is_at(&path))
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
                        Diagnostic::of_file(&rules::LOADED_TWICE, &file, found),
                    );
                }
            } else if !listed && disk::start_of_text(&path).contains("def plugin(") {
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
            // A plugin that fails to load leaves its name free. Clashes are rare, so parsing here costs little.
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
}

#[cfg(test)]
mod tests;
