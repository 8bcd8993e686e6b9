//! Finds the modules that omp would load, in its order. `docs/spec/omp.md` lists the places.

mod entries;
pub(crate) mod folders;
mod marketplaces;
mod plugins;
pub(crate) mod rules;
pub(crate) mod scan;
pub(crate) mod settings;
#[cfg(test)]
mod tests;
pub(crate) mod write;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Handler, Hook, Module, Origin, Places, Rule, Scope, System,
    adapter::{Damage, DeadHook, Problem, Reading, SearchedPath, Selection},
};

pub(crate) use self::entries::is_module;
use self::{
    entries::{children, entry_points, extension_id, is_ignored},
    folders::Folders,
    settings::Settings,
};
use super::messages::list;
use crate::{disk, module::shim};

const PHASES: [&str; 2] = ["pre", "post"];

/// Endings of modules that omp skips.
const SKIPPED_ENDINGS: [&str; 5] = [".mjs", ".cjs", ".mts", ".cts", ".tsx"];

const PROVIDER_OFF: &str = "`disabledProviders` turns it off";
const EXTENSION_OFF: &str = "`disabledExtensions` turns it off";

/// Whether a module does not load because the user's settings turn it off.
pub(crate) fn is_switched_off(dead: &DeadHook) -> bool {
    [PROVIDER_OFF, EXTENSION_OFF].contains(&dead.why.as_str())
}

pub(crate) fn read(places: &Places, selection: &Selection) -> Reading {
    let folders = Folders::of(places);
    let mut reading = Reading::default();
    let settings = Settings::read(places, &folders, &mut reading);
    settings.note_approval_rules(&mut reading);
    let plugins = plugins::enabled(places, &folders, &mut reading);
    let installed = marketplaces::installed(places, &folders, &settings, &mut reading);
    let (scope, configured) = settings.list("extensions");
    let named = selection.modules.iter().map(|it| (selection.scope.unwrap_or(Scope::Project), it));
    let named: Vec<_> = named.chain(configured.iter().map(|path| (scope, path))).collect();
    let mut search = Search {
        places,
        reading,
        disabled: settings.list("disabledExtensions").1,
        provider_off: false,
        names: HashSet::new(),
        files: HashSet::new(),
    };
    let is_off = |provider| settings.turns_off(provider, places);

    search.provider_off = is_off("native");
    search.own_folders(&folders);

    search.provider_off = is_off("omp-plugins");
    let real = |path: &Path| path.canonicalize().ok();
    let unlisted = plugins.iter().filter(|plugin| {
        !installed.iter().any(|other| real(&other.folder) == real(&plugin.folder))
    });
    let packages = named.iter().map(|(scope, path)| (*scope, places.resolve(path)));
    for (scope, folder) in packages.chain(unlisted.map(|it| (it.scope, it.folder.clone()))) {
        search.other_hooks(scope, &folder, true);
    }

    search.provider_off = is_off("claude");
    if settings.opts_in("claude", places) {
        search.other_hooks(Scope::User, &folders::of_claude(places), false);
    }
    search.other_hooks(Scope::Project, &places.resolve(".claude"), false);

    search.provider_off = is_off("claude-plugins");
    for plugin in installed.iter().filter(|plugin| plugin.loads) {
        search.other_hooks(plugin.scope, &plugin.folder, false);
    }

    search.provider_off = is_off("codex");
    if settings.opts_in("codex", places) {
        search.codex_hooks(Scope::User, "~/.codex/hooks");
    }
    search.codex_hooks(Scope::Project, ".codex/hooks");

    for plugin in &plugins {
        plugin.modules("extensions").iter().for_each(|it| search.load_enabled(plugin.scope, it));
    }
    for (scope, path) in named {
        search.named(scope, path);
    }
    for plugin in &plugins {
        for path in plugin.modules("hooks") {
            if !search.files.contains(&path) {
                let why = "omp loads a package's `extensions`, and never its `hooks`";
                search.skip(plugin.scope, &path, &rules::MISPLACED_HOOK, why);
            }
        }
    }
    search.forget_skips_of_loaded();
    search.reading
}

struct Search<'a> {
    places: &'a Places,
    reading: Reading,
    /// The ids in `disabledExtensions`.
    disabled: Vec<String>,
    /// Whether `disabledProviders` turns off the places that are being searched.
    provider_off: bool,
    /// The ids of the modules found so far. A later module with the same id is hidden.
    names: HashSet<String>,
    files: HashSet<PathBuf>,
}

impl Search<'_> {
    fn look(&mut self, scope: Scope, path: &Path) {
        self.reading.searched.push(SearchedPath {
            scope,
            path: self.places.portable(path),
            exists: path.exists(),
        });
    }

    /// The project's `.omp` and the user's. The project's modules hide the user's.
    fn own_folders(&mut self, folders: &Folders) {
        let project = self.places.resolve(folders::PROJECT);
        let roots = [(Scope::Project, &project), (Scope::User, &folders.agent)];
        for (scope, root) in roots {
            self.look(scope, &root.join("extensions"));
            self.extensions(scope, &root.join("extensions"));
        }
        // These lists count even where another settings file replaces them.
        let mut listed = Vec::new();
        for (scope, root) in roots {
            let settings = settings::load(&root.join("settings.json")).unwrap_or_default();
            let paths = list(&settings["extensions"]).iter().filter_map(|path| path.as_str());
            listed.extend(paths.map(|path| (scope, self.places.resolve(path))));
        }
        for (scope, path) in listed.iter().filter(|(_, path)| path.is_file()) {
            self.offer(*scope, path, extension_id(path));
        }
        for (scope, path) in listed.iter().filter(|(_, path)| path.is_dir()) {
            self.extensions(*scope, path);
        }
        for (scope, root) in roots {
            self.own_hooks(scope, &root.join("hooks"));
        }
    }

    fn extensions(&mut self, scope: Scope, folder: &Path) {
        let (folders, files): (Vec<_>, Vec<_>) =
            children(folder).into_iter().partition(|(_, path, _)| path.is_dir());
        let files = files.into_iter().map(|(name, path, _)| (name, vec![path]));
        let folders = folders.into_iter().map(|(name, path, _)| (name, entry_points(&path)));
        for (name, paths) in files.chain(folders) {
            for path in paths {
                let loose = path.parent() == Some(folder);
                if name.starts_with('.') || (loose && !is_module(&name)) {
                    self.skip_by_name(scope, &path, &name);
                } else {
                    self.offer_unless_ignored(scope, &path, extension_id(&path));
                }
            }
        }
    }

    /// Searches omp's own `pre` and `post` folders, and reports each file that omp skips there.
    fn own_hooks(&mut self, scope: Scope, root: &Path) {
        for phase in PHASES {
            self.look(scope, &root.join(phase));
            for (name, path, kind) in children(&root.join(phase)) {
                if path.is_dir() {
                    self.misplaced(scope, &path);
                } else if !is_module(&name) {
                    self.skip_by_name(scope, &path, &name);
                } else if kind.is_symlink() {
                    self.skip(scope, &path, &rules::SYMLINKED_HOOK, "it is a symbolic link");
                } else {
                    self.offer(scope, &path, format!("hook:{phase}:{}:{name}", stem(&name)));
                }
            }
        }
        self.misplaced(scope, root);
    }

    /// Searches `hooks/pre` and `hooks/post` in a package, or in another agent's folder or plugin. In a
    /// package, as in omp's own folders, a module's id leaves out the file ending.
    fn other_hooks(&mut self, scope: Scope, root: &Path, is_package: bool) {
        for phase in PHASES {
            for (name, path) in self.modules_in(scope, &root.join("hooks").join(phase)) {
                let tool = if is_package { stem(&name) } else { &name };
                self.offer_unless_ignored(scope, &path, format!("hook:{phase}:{tool}:{name}"));
            }
        }
    }

    fn codex_hooks(&mut self, scope: Scope, folder: &str) {
        for (name, path) in self.modules_in(scope, &self.places.resolve(folder)) {
            if let Some((phase, tool)) = stem(&name).split_once('-')
                && PHASES.contains(&phase)
            {
                self.offer_unless_ignored(scope, &path, format!("hook:{phase}:{tool}:{name}"));
            }
        }
    }

    /// The modules in an optional folder that may hold other files too.
    fn modules_in(&mut self, scope: Scope, folder: &Path) -> Vec<(String, PathBuf)> {
        if folder.exists() {
            self.look(scope, folder);
        }
        let files = children(folder).into_iter().map(|(name, path, _)| (name, path));
        files.filter(|(name, path)| is_module(name) && path.is_file()).collect()
    }

    /// Reports the files in `folder` that look like hooks rather than shared code.
    fn misplaced(&mut self, scope: Scope, folder: &Path) {
        for (name, path, _) in children(folder) {
            let is_hook = |code: String| code.contains("export default") && code.contains(".on(");
            if is_module(&name) && is_hook(disk::start_of_text(&path)) {
                let why = "it is not directly in `pre/` or `post/`";
                self.skip(scope, &path, &rules::MISPLACED_HOOK, why);
            }
        }
    }

    /// Loads a module or folder that the user names.
    fn named(&mut self, scope: Scope, portable: &str) {
        let path = self.places.resolve(portable);
        self.look(scope, &path);
        if !path.exists() {
            let message = format!("`{portable}` is not there");
            let diagnostic = Diagnostic::of_file(&rules::MISSING_MODULE, portable, message);
            self.reading.problems.push(Problem { scope, damage: Damage::Unreadable, diagnostic });
        } else if path.is_dir() {
            entries::below(&path, entries::ENDINGS)
                .iter()
                .for_each(|it| self.load_enabled(scope, it));
        } else {
            self.load(scope, &path);
        }
    }

    /// Forgets that a module was skipped in one place, if it loads from another.
    fn forget_skips_of_loaded(&mut self) {
        let loads = |portable: &str| self.files.contains(&self.places.resolve(portable));
        self.reading.dead.retain(|dead| !loads(&dead.origin.file));
        self.reading.problems.retain(|problem| !loads(&problem.diagnostic.file));
    }

    fn offer_unless_ignored(&mut self, scope: Scope, path: &Path, id: String) {
        if is_ignored(path, &self.places.project) {
            self.mark_dead(scope, path, "a `.gitignore` pattern names it");
        } else {
            self.offer(scope, path, id);
        }
    }

    /// Loads a module unless its `id` is turned off or taken.
    fn offer(&mut self, scope: Scope, path: &Path, id: String) {
        if self.provider_off {
            self.mark_dead(scope, path, PROVIDER_OFF);
        } else if self.disabled.contains(&id) {
            self.mark_dead(scope, path, EXTENSION_OFF);
        } else if self.names.insert(id) {
            self.load(scope, path);
        } else {
            self.mark_dead(scope, path, "an earlier module of the same name hides it");
        }
    }

    /// Loads a module unless it is turned off. Another module with the same id does not hide it.
    fn load_enabled(&mut self, scope: Scope, path: &Path) {
        if self.disabled.contains(&extension_id(path)) {
            self.mark_dead(scope, path, EXTENSION_OFF);
        } else {
            self.load(scope, path);
        }
    }

    fn load(&mut self, scope: Scope, path: &Path) {
        if self.files.insert(path.into()) && !shim::is_at(path) {
            let file = self.places.portable(path);
            let handler = Handler::TypeScript(Module::new(&file));
            self.reading.hooks.push(Hook::new(System::Omp, handler, Origin::new(scope, file)));
        }
    }

    fn skip_by_name(&mut self, scope: Scope, path: &Path, name: &str) {
        let mut endings = SKIPPED_ENDINGS.iter().chain(entries::ENDINGS);
        if endings.any(|ending| name.ends_with(ending)) {
            self.skip(scope, path, &rules::SKIPPED_NAME, "omp does not load a file of this name");
        }
    }

    fn skip(&mut self, scope: Scope, path: &Path, rule: &'static Rule, why: &str) {
        let diagnostic = Diagnostic::of_file(rule, &self.places.portable(path), why);
        self.reading.problems.push(Problem { scope, damage: Damage::Entry, diagnostic });
        self.mark_dead(scope, path, why);
    }

    fn mark_dead(&mut self, scope: Scope, path: &Path, why: &str) {
        if !shim::is_at(path) {
            let origin = Origin::new(scope, self.places.portable(path));
            self.reading.dead.push(DeadHook { origin, event: None, why: why.into() });
        }
    }
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
