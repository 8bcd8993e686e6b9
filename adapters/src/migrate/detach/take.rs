//! Chooses the files that go into the detached copy, and rewrites the paths that lead to them.
//!
//! `.hookspan/` replaces the agent's folder at the same depth, so a script's relative paths to a
//! neighbour or to the project's root still work.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    rc::Rc,
};

use hookspan_core::{Handler, Hook, Places, Scope, adapter::Scan};

use crate::{
    disk,
    git::tracking::Tracking,
    module::shim,
    own_files::FOLDER,
    syntax::{
        mentions::{self, Mention, in_path},
        program::Language,
    },
};

const MAX_FILES: usize = 2_000;
const MAX_BYTES: u64 = 4 << 20;
/// Folders that are never copied: those that tools generate, and git's own.
const GENERATED: [&str; 5] = ["node_modules", ".venv", "venv", "__pycache__", ".git"];
/// The folder of the copy for plugins and modules from outside the scope.
const OUTSIDE: &str = "outside";
const PACKAGE_MARKS: [&str; 2] = ["package.json", "pyproject.toml"];

/// The files to copy for one system's hooks. Paths are absolute and name the originals.
pub(super) struct FilesToCopy<'a> {
    pub(super) places: &'a Places,
    pub(super) scope: Scope,
    tracking: &'a Tracking,
    /// The names of the agent folders that the copy replaces.
    pub(super) folders: &'a [&'a str],
    /// The agents' own settings files. They are never copied, nor is a whole folder that holds one.
    settings: &'a BTreeSet<PathBuf>,
    /// Each copied folder or single file, with the portable path of its copy.
    pub(super) roots: BTreeMap<PathBuf, String>,
    /// The plugins' folders. Paths in a plugin are relative to its own folder, so they are not rewritten.
    plugins: Vec<PathBuf>,
    pub(super) texts: BTreeMap<PathBuf, String>,
    /// The entries of copied folders that are left out, each with the reason.
    pub(super) left: BTreeMap<PathBuf, String>,
    listings: BTreeMap<PathBuf, Rc<Listing>>,
}

type Listing = BTreeMap<String, PathBuf>;

pub(super) fn is_code(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let has_suffix = [".rb", ".pl", ".jq", ".tsx"].iter().any(|suffix| name.ends_with(suffix));
    let starts_well = || disk::head(path, 2).is_ok_and(|start| start == b"#!");
    path.is_file() && (has_suffix || Language::of_suffix(&name).is_some() || starts_well())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl<'a> FilesToCopy<'a> {
    pub(super) fn new(
        places: &'a Places,
        scope: Scope,
        tracking: &'a Tracking,
        folders: &'a [&'a str],
        settings: &'a BTreeSet<PathBuf>,
    ) -> Self {
        let (roots, plugins, texts, left, listings) = Default::default();
        Self { places, scope, tracking, folders, settings, roots, plugins, texts, left, listings }
    }

    /// The project, or for the user's hooks the home folder.
    pub(super) fn top(&self) -> &'a Path {
        if self.scope == Scope::User { &self.places.home } else { &self.places.project }
    }

    /// The folder that replaces an agent's folder. Git ignores the one for local scope.
    fn copy_folder(&self) -> String {
        FOLDER.to_owned() + if self.scope == Scope::Local { "/files.local" } else { "" }
    }

    fn portable_copy(&self, rest: &Path) -> String {
        let start = if self.scope == Scope::User { "~/" } else { "" };
        format!("{start}{}/{}", self.copy_folder(), rest.display())
    }

    /// The rest of `path`, if it is inside one of the replaced agent folders.
    fn inside<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let rest = |folder: &&str| path.strip_prefix(self.top().join(folder)).ok();
        self.folders.iter().find_map(rest).filter(|rest| rest.parent().is_some())
    }

    /// The portable path of the copy of `path`, if that is copied.
    pub(super) fn copy_of(&self, path: &Path) -> Option<String> {
        let (root, copy) = path.ancestors().filter_map(|up| self.roots.get_key_value(up)).last()?;
        let rest = path.strip_prefix(root).ok()?.iter().map(|part| format!("/{}", part.display()));
        let is_left = path.ancestors().any(|up| self.left.contains_key(up));
        (!is_left || self.texts.contains_key(path))
            .then(|| copy.clone() + &rest.collect::<String>())
    }

    /// Adds the files that a hook runs.
    pub(super) fn add(&mut self, hook: &Hook, scan: &Scan) {
        if let Some(plugin) = &hook.origin.plugin {
            let root = self.places.resolve(&plugin.root);
            if !root.starts_with(self.top()) {
                self.place_outside(&root, plugin.name.split('@').next().unwrap_or_default());
            }
            self.plugins.push(root.clone());
            self.folder(&root);
        } else if let Some(module) = hook.module().filter(|module| !module.by_name) {
            let files = [&module.path].into_iter().chain(&scan.imports);
            self.module(&files.map(|file| self.places.resolve(file)).collect::<Vec<_>>());
        } else if let Handler::Command { .. } = hook.handler {
            let line = hook.handler.summary();
            for Mention { path, .. } in mentions::find(&line, self.folders, self.places) {
                self.add_named(&path, true);
                if is_code(&path) {
                    self.entry(&path);
                }
            }
        }
    }

    /// Adds a module and its imports, which are `files`.
    fn module(&mut self, files: &[PathBuf]) {
        let outside: Vec<_> = files.iter().filter(|file| !file.starts_with(self.top())).collect();
        if let Some(first) = outside.first() {
            let mut above =
                first.ancestors().skip(1).filter(|up| !self.places.home.starts_with(up));
            let package = above.find(|up| is_package(up));
            let holds_all = |up: &&Path| outside.iter().all(|file| file.starts_with(up));
            let start = package.or(first.parent()).unwrap_or(first);
            let root = start.ancestors().find(holds_all).unwrap_or(start);
            self.place_outside(root, if root == self.places.home { "home" } else { name(root) });
            package.into_iter().for_each(|package| self.folder(package));
        }
        files.iter().for_each(|file| self.entry(file));
    }

    /// Gives a folder outside the scope its place in the copy.
    fn place_outside(&mut self, root: &Path, name: &str) {
        if self.copy_of(root).is_none() {
            let name = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            let mut copy = self.portable_copy(&Path::new(OUTSIDE).join(name));
            while self.roots.values().any(|other| *other == copy) {
                copy.push('_');
            }
            self.roots.insert(root.into(), copy);
        }
    }

    /// Adds what `path` names, or the nearest existing folder above it if its end is computed. A data
    /// file is added only `with_data`, since a guard also names the files that it protects.
    fn add_named(&mut self, path: &Path, with_data: bool) {
        let Some(path) = path.ancestors().find(|up| up.exists()) else { return };
        if self.inside(path).is_none() {
            return;
        }
        let holds_code = || disk::list(path).unwrap_or_default().iter().any(|one| is_code(one));
        if is_code(path) {
            self.script(path);
        } else if path.is_dir() && self.may_be_whole(path) && holds_code() {
            self.folder(path);
        } else if path.is_file() && with_data && !name(path).starts_with('.') {
            self.add_entry(path);
        }
    }

    fn may_be_whole(&self, folder: &Path) -> bool {
        let holds = |file: &PathBuf| file != folder && file.starts_with(folder);
        self.inside(folder).is_some() && !self.settings.iter().any(holds)
    }

    /// Adds a script with its package, or else with its folder.
    fn script(&mut self, path: &Path) {
        let above: Vec<_> = path.ancestors().skip(1).filter(|up| self.may_be_whole(up)).collect();
        let whole = above.iter().find(|up| is_package(up)).or(above.first());
        whole.into_iter().for_each(|folder| self.folder(folder));
        self.add_entry(path);
    }

    /// Adds a script that a hook runs directly, even if git ignores it.
    fn entry(&mut self, path: &Path) {
        self.script(path);
        if self.place(path) && !self.texts.contains_key(path) {
            self.left.remove(path);
            self.file(path);
        }
    }

    /// Gives `path` a place in the copy. Returns false if it stays where it is.
    fn place(&mut self, path: &Path) -> bool {
        let has_place = path.ancestors().any(|up| self.roots.contains_key(up));
        match self.inside(path).filter(|_| !has_place) {
            Some(rest) => self.roots.insert(path.into(), self.portable_copy(rest)).is_none(),
            None => has_place,
        }
    }

    fn folder(&mut self, folder: &Path) {
        let next = self.texts.range(folder.to_owned()..).next();
        let has_files = next.is_some_and(|(file, _)| file.starts_with(folder));
        let is_done = self.roots.contains_key(folder) && has_files;
        if !is_done && self.place(folder) {
            self.walk(folder);
        }
    }

    fn walk(&mut self, folder: &Path) {
        let mut entries = disk::list(folder).unwrap_or_else(|error| {
            self.left.insert(folder.into(), format!("it cannot be read: {error}"));
            Vec::new()
        });
        entries.sort();
        entries.iter().for_each(|entry| self.add_entry(entry));
    }

    /// Adds a file or a folder, unless it is private or generated.
    fn add_entry(&mut self, path: &Path) {
        let is_known = self.texts.contains_key(path) || self.left.contains_key(path);
        let is_own = !self.is_plugins(path) && self.settings.contains(path) && path.is_file();
        if is_known || is_own || shim::is_at(path) || !self.place(path) {
            return;
        }
        let why = match path.is_dir() {
            true if GENERATED.contains(&name(path)) => {
                "a tool makes it, so make it anew in the copy"
            }
            _ if self.is_ignored(path) => "git ignores it",
            true if path.is_symlink() => "it is a link to a folder",
            true => return self.walk(path),
            false => return self.file(path),
        };
        self.left.insert(path.into(), why.into());
    }

    /// Whether git ignores this path in particular. If git ignores the whole agent folder, no file in
    /// it is more private than the rest.
    fn is_ignored(&self, path: &Path) -> bool {
        let is_in_private = || path.parent().is_some_and(|up| self.tracking.is_private(up));
        // A link is judged later, by its target.
        let stands_out = || !path.is_symlink() && !is_in_private();
        self.tracking.is_private(path) && (self.tracking.has_own_rule(path) || stands_out())
    }

    /// The portable paths in the copy that git must ignore. They include folders, and files that are
    /// not copied but that a hook or the user may put there later.
    pub(super) fn private_copies(&self) -> BTreeSet<String> {
        let mut copies = BTreeSet::new();
        for (root, copy) in &self.roots {
            let known = self.texts.keys().chain(self.left.keys()).filter(|it| it.starts_with(root));
            let paths = known.flat_map(|it| it.ancestors().take_while(|up| up.starts_with(root)));
            for path in paths.filter(|path| self.tracking.is_private(path)) {
                let rest = path.strip_prefix(root).into_iter().flatten();
                copies
                    .insert(rest.fold(copy.clone(), |up, part| format!("{up}/{}", part.display())));
            }
        }
        // A script that writes to a sibling folder of logs will now write beside its copy.
        let entries = self.folders.iter().flat_map(|folder| disk::list(&self.top().join(folder)));
        for entry in entries.flatten().filter(|entry| !self.settings.contains(entry)) {
            let is_named = self.texts.values().any(|text| text.contains(name(&entry)));
            if is_named && self.tracking.is_private(&entry) {
                copies.insert(self.portable_copy(Path::new(name(&entry))));
            }
        }
        copies
    }

    fn is_plugins(&self, path: &Path) -> bool {
        self.plugins.iter().any(|root| path.starts_with(root))
    }

    fn file(&mut self, path: &Path) {
        match self.text(path) {
            Ok(text) => {
                self.texts.insert(path.into(), text.clone());
                if is_code(path) && !self.is_plugins(path) {
                    self.follow(path, &text);
                }
            }
            Err(error) => drop(self.left.insert(path.into(), error.to_string())),
        }
    }

    fn text(&self, path: &Path) -> io::Result<String> {
        let real = |path: &Path| path.canonicalize().unwrap_or_default();
        // A link that came with a clone must not bring a private file into the repository.
        let is_within = |root: &Path| real(path).starts_with(real(root));
        let mut outside = self.roots.keys().filter(|root| !root.starts_with(self.top()));
        if !is_within(self.top()) && !outside.any(|root| is_within(root)) {
            return Err(io::Error::other("it is a link that leads elsewhere"));
        } else if self.texts.len() >= MAX_FILES {
            return Err(io::Error::other(format!("there are more than {MAX_FILES} files")));
        }
        let bytes = disk::read(path, MAX_BYTES)?;
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not text"))
    }

    /// Adds the files that a script names, by a path through the agent's folder or relative to a folder
    /// above the script.
    fn follow(&mut self, script: &Path, text: &str) {
        for mention in mentions::find(text, self.folders, self.places) {
            if !mention.in_comment {
                self.add_named(&mention.path, false);
            }
        }
        let code = text.lines().filter(|line| !mentions::is_comment(line));
        let words = code.flat_map(|line| line.split(|c| !in_path(c)));
        let words = words.filter(|word| !self.folders.iter().any(|folder| word.contains(folder)));
        let mut words: BTreeSet<_> =
            words.map(|word| word.trim_start_matches(['.', '/'])).collect();
        words.extend(PACKAGE_MARKS);
        let inside: Vec<_> =
            script.ancestors().take_while(|up| self.inside(up).is_some()).collect();
        for folder in inside.into_iter().filter_map(Path::parent) {
            let entries = self.listing(folder);
            if let Some(packages) = entries.get(GENERATED[0]) {
                self.add_entry(packages);
            }
            for word in &words {
                // An import names a file without its suffix.
                let similar = entries.range(format!("{word}.")..format!("{word}/"));
                let has_stem = |name: &str| name.rsplit_once('.').is_some_and(|it| it.0 == *word);
                for (_, entry) in similar.filter(|(name, entry)| has_stem(name) && is_code(entry)) {
                    self.add_named(entry, true);
                }
                if word.split('/').next().is_some_and(|first| entries.contains_key(first)) {
                    self.add_named(&hookspan_core::absolute(word, folder, &self.places.home), true);
                }
            }
        }
    }

    /// A folder's entries by name. Every script in it needs them, so it is listed only once.
    fn listing(&mut self, folder: &Path) -> Rc<Listing> {
        let list = || {
            let entries = disk::list(folder).unwrap_or_default().into_iter();
            Rc::new(entries.map(|entry| (name(&entry).to_owned(), entry)).collect())
        };
        Rc::clone(self.listings.entry(folder.into()).or_insert_with(list))
    }

    /// `text` with each path to a copied file rewritten to the copy.
    pub(super) fn rewritten(&self, text: &str) -> String {
        let mut rewritten = text.to_owned();
        for Mention { name, path, .. } in
            mentions::find(text, self.folders, self.places).iter().rev()
        {
            if self.inside(path).is_some() && self.copy_of(path).is_some() {
                rewritten.replace_range(name.clone(), &self.copy_folder());
            }
        }
        rewritten
    }

    /// The text of a file's copy.
    pub(super) fn rewritten_file(&self, path: &Path, text: &str) -> String {
        if self.is_plugins(path) { text.into() } else { self.rewritten(text) }
    }

    /// A hook as it runs from the copy.
    pub(super) fn rewritten_hook(&self, hook: &Hook) -> Hook {
        let mut hook = hook.clone();
        let point = |path: &mut String| {
            *path = self.copy_of(&self.places.resolve(path)).unwrap_or_else(|| path.clone());
        };
        if let Some(plugin) = &mut hook.origin.plugin {
            [&mut plugin.root, &mut hook.origin.file].into_iter().for_each(point);
        } else if let Some(module) = hook.module_mut().filter(|module| !module.by_name) {
            point(&mut module.path);
        } else if let Handler::Command { command, args } = &mut hook.handler {
            args.iter_mut()
                .flatten()
                .chain([command])
                .for_each(|word| *word = self.rewritten(word));
        }
        hook
    }
}

fn is_package(folder: &Path) -> bool {
    PACKAGE_MARKS.iter().any(|mark| folder.join(mark).is_file())
}

/// Whether a file of the copy came from outside its scope.
pub(super) fn is_outside(copy: &str) -> bool {
    copy.split('/').take(3).any(|part| part == OUTSIDE)
}
