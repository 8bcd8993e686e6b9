//! Finding the modules that omp would load, in its order.

use std::{
    collections::HashSet,
    fs::{self, FileType},
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Handler, Hook, Module, Origin, Places, Position, Rule, Scope, System,
    adapter::{Damage, Dead, Looked, Problem, Reading, Selection},
};

use yaml_rust2::Yaml;

use super::{
    messages::{list, text},
    rules,
    settings::{self, ROOTS},
};
use crate::{disk, shim::is_shim};

const PHASES: [&str; 2] = ["pre", "post"];

/// Endings of modules that omp skips.
const NEAR_MISSES: [&str; 5] = [".mjs", ".cjs", ".mts", ".cts", ".tsx"];

pub(super) fn read(places: &Places, selection: &Selection) -> Reading {
    let mut search = Search {
        places,
        reading: Reading::default(),
        disabled: Vec::new(),
        names: HashSet::new(),
        files: HashSet::new(),
    };
    let settings = ROOTS.map(|(scope, root)| (scope, search.settings(scope, root)));
    // A list in the project's settings replaces the user's.
    let setting = |key: &str| {
        let found = settings.iter().find_map(|(scope, all)| Some((*scope, all[key].as_vec()?)));
        let (scope, items) =
            found.map_or((Scope::Project, &[][..]), |(scope, items)| (scope, items));
        (scope, items.iter().filter_map(Yaml::as_str).map(String::from).collect::<Vec<_>>())
    };
    search.disabled = setting("disabledExtensions").1;

    for (scope, root) in ROOTS {
        search.extensions(scope, &format!("{root}/extensions"));
    }
    for (scope, root) in ROOTS {
        search.hooks(scope, &format!("{root}/hooks"), true);
    }
    let opted_in = setting("enabledProviders").1.iter().any(|provider| provider == "claude");
    if opted_in {
        search.hooks(Scope::User, "~/.claude/hooks", false);
    }
    search.hooks(Scope::Project, ".claude/hooks", false);
    for (name, path, kind) in children(&places.resolve(".codex/hooks")) {
        let phased = PHASES.iter().any(|phase| name.starts_with(&format!("{phase}-")));
        if phased && kind.is_file() && is_module(&name) {
            search.load(Scope::Project, &path);
        }
    }
    for path in &selection.modules {
        search.named(selection.scope.unwrap_or(Scope::Project), path);
    }
    let (scope, configured) = setting("extensions");
    for path in &configured {
        search.named(scope, path);
    }
    search.reading
}

struct Search<'a> {
    places: &'a Places,
    reading: Reading,
    /// The ids in `disabledExtensions`.
    disabled: Vec<String>,
    /// The ids that are taken, which hide later modules.
    names: HashSet<String>,
    files: HashSet<PathBuf>,
}

impl Search<'_> {
    fn look(&mut self, scope: Scope, portable: &str) -> PathBuf {
        let path = self.places.resolve(portable);
        self.reading.looked.push(Looked::new(scope, portable.into(), path.exists()));
        path
    }

    fn settings(&mut self, scope: Scope, root: &str) -> Yaml {
        let file = format!("{root}/config.yml");
        settings::load(&self.look(scope, &file)).unwrap_or_else(|(position, why)| {
            let diagnostic = Diagnostic::new(&rules::BAD_CONFIG, file, position, why);
            self.reading.problems.push(Problem::new(scope, Damage::Unreadable, diagnostic));
            Yaml::Null
        })
    }

    fn extensions(&mut self, scope: Scope, folder: &str) {
        let folder = self.look(scope, folder);
        let (folders, files): (Vec<_>, Vec<_>) =
            children(&folder).into_iter().partition(|(_, path, _)| path.is_dir());
        let files = files.into_iter().map(|(name, path, _)| (name, vec![path]));
        let folders = folders.into_iter().map(|(name, path, _)| (name, entry_points(&path)));
        for (name, paths) in files.chain(folders) {
            for path in paths {
                let loose = path.parent() == Some(&folder);
                if name.starts_with('.') || (loose && !is_module(&name)) {
                    self.skip_by_name(scope, &path, &name);
                } else if self.is_ignored(&path) {
                    self.bury(scope, &path, "a `.gitignore` pattern names it");
                } else {
                    let id = extension_id(&path);
                    self.offer(scope, &path, &id, id.clone());
                }
            }
        }
    }

    /// Whether an ignore file between the module and the project names the module itself.
    fn is_ignored(&self, path: &Path) -> bool {
        let folders =
            path.ancestors().skip(1).take_while(|up| up.starts_with(&self.places.project));
        let mut verdicts = folders
            .map(|folder| disk::ignore_rules(folder, ".gitignore").matched(path, false).map(drop));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// The folders `pre` and `post`. Another agent's folder holds its own files too, so only in
    /// omp's `own` is a skipped file worth a word.
    fn hooks(&mut self, scope: Scope, root: &str, own: bool) {
        for phase in PHASES {
            let portable = format!("{root}/{phase}");
            let folder = self.places.resolve(&portable);
            if own || folder.exists() {
                self.look(scope, &portable);
            }
            for (name, path, kind) in children(&folder) {
                if path.is_dir() {
                    self.misplaced(scope, &path, own);
                } else if !is_module(&name) {
                    self.skip_by_name(scope, &path, &name);
                } else if kind.is_symlink() && own {
                    self.skip(scope, &path, &rules::SYMLINKED_HOOK, "it is a symbolic link");
                } else {
                    let tool = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
                    let id = format!("hook:{phase}:{tool}:{name}");
                    self.offer(scope, &path, &id, format!("{own}:{id}"));
                }
            }
        }
        self.misplaced(scope, &self.places.resolve(root), own);
    }

    /// Reports the files in `folder` that look like hooks, and not like code that hooks share.
    fn misplaced(&mut self, scope: Scope, folder: &Path, own: bool) {
        for (name, path, _) in if own { children(folder) } else { Vec::new() } {
            let is_hook = |code: String| code.contains("export default") && code.contains(".on(");
            if is_module(&name) && is_hook(disk::glance(&path)) {
                let why = "it is not directly in `pre/` or `post/`";
                self.skip(scope, &path, &rules::MISPLACED_HOOK, why);
            }
        }
    }

    /// A module or folder that the user names.
    fn named(&mut self, scope: Scope, portable: &str) {
        let path = self.look(scope, portable);
        if !path.exists() {
            let message = format!("`{portable}` is not there");
            let diagnostic =
                Diagnostic::new(&rules::MISSING_MODULE, portable, Position::START, message);
            return self.reading.problems.push(Problem::new(scope, Damage::Unreadable, diagnostic));
        }
        let mut files = if path.is_dir() { entry_points(&path) } else { vec![path.clone()] };
        if files.is_empty() {
            for (name, child, _) in children(&path) {
                files.extend(entry_points(&child));
                files.extend((is_module(&name) && child.is_file()).then_some(child));
            }
        }
        self.revive(&files);
        for file in files {
            self.load(scope, &file);
        }
    }

    /// Forgets that `files` were skipped in their folders.
    fn revive(&mut self, files: &[PathBuf]) {
        let skipped = |portable: &str| files.contains(&self.places.resolve(portable));
        self.reading.dead.retain(|dead| !skipped(&dead.origin.file));
        self.reading.problems.retain(|problem| !skipped(&problem.diagnostic.file));
    }

    /// Loads a module unless `id` is turned off or `name` is taken.
    fn offer(&mut self, scope: Scope, path: &Path, id: &str, name: String) {
        if self.disabled.iter().any(|disabled| disabled == id) {
            self.bury(scope, path, "`disabledExtensions` turns it off");
        } else if self.names.insert(name) {
            self.load(scope, path);
        } else if !self.files.contains(path) {
            self.bury(scope, path, "an earlier module of the same name hides it");
        }
    }

    fn load(&mut self, scope: Scope, path: &Path) {
        if self.files.insert(path.into()) && !is_own(path) {
            let file = self.places.portable(path);
            let handler = Handler::TypeScript(Module::new(&file));
            self.reading.hooks.push(Hook::new(System::Omp, handler, Origin::new(scope, file)));
        }
    }

    fn skip_by_name(&mut self, scope: Scope, path: &Path, name: &str) {
        let mut endings = NEAR_MISSES.iter().chain(&[".ts", ".js"]);
        if endings.any(|ending| name.ends_with(ending)) {
            self.skip(scope, path, &rules::SKIPPED_NAME, "omp does not load a file of this name");
        }
    }

    fn skip(&mut self, scope: Scope, path: &Path, rule: &'static Rule, why: &str) {
        let diagnostic = Diagnostic::new(rule, self.places.portable(path), Position::START, why);
        self.reading.problems.push(Problem::new(scope, Damage::Entry, diagnostic));
        self.bury(scope, path, why);
    }

    fn bury(&mut self, scope: Scope, path: &Path, why: &str) {
        if !is_own(path) {
            let origin = Origin::new(scope, self.places.portable(path));
            self.reading.dead.push(Dead::new(origin, None, why.into()));
        }
    }
}

/// A folder's entries, by name.
fn children(folder: &Path) -> Vec<(String, PathBuf, FileType)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut children: Vec<_> = entries
        .filter_map(|entry| {
            Some((entry.file_name().into_string().ok()?, entry.path(), entry.file_type().ok()?))
        })
        .collect();
    children.sort_by(|a, b| a.0.cmp(&b.0));
    children
}

pub(super) fn is_module(name: &str) -> bool {
    !name.starts_with('.') && (name.ends_with(".ts") || name.ends_with(".js"))
}

/// Whether the file is one of hookspan's shims.
fn is_own(path: &Path) -> bool {
    disk::head(path, 200).is_ok_and(|head| is_shim(&String::from_utf8_lossy(&head)))
}

/// The modules of a folder that is one extension: those that its package lists, or its index.
fn entry_points(folder: &Path) -> Vec<PathBuf> {
    let index = |folder: &Path| {
        ["index.ts", "index.js"].iter().map(|name| folder.join(name)).find(|file| file.is_file())
    };
    let package = disk::json(&folder.join("package.json")).unwrap_or_default();
    let declared = list(&package.get("omp").unwrap_or(&package["pi"])["extensions"]);
    if declared.is_empty() {
        return index(folder).into_iter().collect();
    }
    let paths = declared.iter().map(|entry| hookspan_core::absolute(text(entry), folder, folder));
    paths.filter_map(|path| if path.is_file() { Some(path) } else { index(&path) }).collect()
}

fn extension_id(path: &Path) -> String {
    let name = match path.file_stem() {
        Some(stem) if stem == "index" => path.parent().and_then(Path::file_name),
        stem => stem,
    };
    format!("extension-module:{}", name.unwrap_or_default().to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::omp::{Project, register::SHIM};

    const HOOK: &str = "export default (pi) => pi.on('tool_call', () => {})";

    fn files(reading: &Reading) -> (Vec<&str>, Vec<&str>) {
        (
            reading.hooks.iter().map(|hook| &*hook.origin.file).collect(),
            reading.dead.iter().map(|dead| &*dead.origin.file).collect(),
        )
    }

    #[test]
    fn modules_load_in_the_order_of_their_places() {
        let order = [
            ".omp/extensions/z.ts",
            ".omp/extensions/a/index.ts",
            "~/.omp/agent/extensions/u.js",
            ".omp/hooks/pre/a.js",
            ".omp/hooks/pre/a.ts",
            ".omp/hooks/post/a.ts",
            "~/.omp/agent/hooks/pre/b.ts",
            ".claude/hooks/pre/a.ts",
            ".codex/hooks/pre-a.ts",
            "named.mjs",
            "listed.ts",
        ];
        let project = Project::with(&order.map(|file| (file, HOOK)));
        project.write(".omp/config.yml", "extensions: [listed.ts, named.mjs]");
        let mut selection = Selection::default();
        selection.modules = vec!["named.mjs".into()];
        assert_eq!(files(&read(&project.places, &selection)), (order.into(), vec![]));
    }

    #[test]
    fn what_omp_skips_is_dead() {
        let dead = [
            ".omp/extensions/ignored.ts",
            ".omp/hooks/pre/.dot.ts",
            ".omp/hooks/pre/deep/a.ts",
            ".omp/hooks/pre/link.ts",
            ".omp/hooks/pre/m.mjs",
            ".omp/hooks/pre/off.ts",
            ".omp/hooks/a.ts",
            "~/.omp/agent/hooks/pre/x.ts",
        ];
        let project = Project::with(&dead.map(|file| (file, HOOK)));
        project.write(".omp/hooks/pre/x.ts", HOOK);
        project.write(".omp/hooks/pre/hookspan.ts", SHIM);
        project.write(".omp/hooks/lib/shared.ts", "export const a = 1");
        project.write(".gitignore", "ignored.ts");
        project.write(".omp/config.yml", "disabledExtensions: ['hook:pre:off:off.ts']");
        let link = project.places.resolve(dead[3]);
        fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink("x.ts", link).unwrap();
        let reading = read(&project.places, &Selection::default());
        assert_eq!(files(&reading), (vec![".omp/hooks/pre/x.ts"], dead.into()));
    }

    #[test]
    fn settings_that_do_not_parse_are_never_taken_as_empty() {
        let project = Project::with(&[(".omp/config.yml", "a: 1\nextensions: [")]);
        let reading = read(&project.places, &Selection::default());
        assert_eq!(reading.problems[0].damage, Damage::Unreadable);
    }
}
