//! Chooses which files in the agents' folders are the hooks' own: their code, and the data that it names.
//!
//! A whole folder of scripts counts, since a new file in it can take the place of an import. Hooks
//! also keep logs and state there, and a change to those must not raise an alarm.

use std::{
    collections::BTreeSet,
    fs::Metadata,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use hookspan_core::{Hook, Places};
use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};

use super::{
    settings,
    stamps::{Stamp, Stamps},
};
use crate::{
    agents::{self, ADAPTERS},
    command::source::words::Code,
    disk,
    own_files::FOLDER,
    syntax::mentions,
};

const CODE_ENDINGS: [&str; 25] = [
    "awk", "bash", "cjs", "cts", "go", "jq", "js", "jsx", "lua", "mjs", "mts", "node", "php", "pl",
    "pm", "ps1", "pth", "py", "pyc", "rb", "sh", "so", "ts", "tsx", "zsh",
];
/// Files that tell a runtime what else to load.
const RUNTIME_SETTINGS: [&str; 8] = [
    ".env",
    ".npmrc",
    ".python-version",
    "bunfig.toml",
    "package.json",
    "pyproject.toml",
    "tsconfig.json",
    "uv.toml",
];
/// Folders whose files are watched but not copied, since there are too many.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", ".venv"];
/// Python's cache is left out here, and hooks are kept from reading it.
pub(super) const PYTHON_CACHE: &str = "__pycache__";
const LEFT_OUT: [&str; 4] = [PYTHON_CACHE, ".cache", ".git", "worktrees"];
const LOG_ENDINGS: [&str; 2] = ["log", "jsonl"];
/// Keeps a link to a huge folder from hanging the bridge. Beyond this limit the stamps differ, which
/// counts as a change.
const MAX_FILES: usize = 100_000;

/// The code that one hook runs.
pub(super) struct HookCode {
    pub(super) code: Code,
    /// The text of each of its files.
    pub(super) texts: Vec<String>,
    /// Each path in an agent's folder that it runs or names.
    named: BTreeSet<PathBuf>,
}

impl HookCode {
    pub(super) fn read(hook: &Hook, places: &Places) -> Self {
        let code = agents::read_any(hook, places);
        let texts: Vec<_> = code.files.iter().map(|file| disk::start_of_text(file)).collect();
        let summary = hook.handler.summary();
        let mentioned = texts.iter().chain([&summary]).flat_map(|text| mentioned(text, places));
        let plugin = hook.origin.plugin.as_ref().map(|plugin| places.resolve(&plugin.root));
        let all = mentioned.chain(code.files.iter().cloned()).chain(plugin);
        let named = all.filter(|path| agent_folder(path, places).is_some()).collect();
        Self { code, texts, named }
    }

    /// The agents' folders from which it may run something.
    pub(super) fn folders(&self, places: &Places) -> BTreeSet<PathBuf> {
        self.named.iter().filter_map(|path| agent_folder(path, places)).collect()
    }
}

/// The paths in the project's agent folders that `text` names outside its comments.
pub(super) fn mentioned(text: &str, places: &Places) -> Vec<PathBuf> {
    let names: Vec<_> = settings::marks().filter(|name| name.starts_with('.')).collect();
    let found = mentions::find(text, &names, places).into_iter().filter(|one| !one.in_comment);
    found.map(|one| one.path).filter(|path| agent_folder(path, places).is_some()).collect()
}

/// The agent's folder in the project, such as `.claude`, that holds `path` or is it.
fn agent_folder(path: &Path, places: &Places) -> Option<PathBuf> {
    let top = path.strip_prefix(&places.project).ok()?.iter().next()?;
    settings::marks().any(|name| top == name).then(|| places.project.join(top))
}

/// The files that are watched for changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Watched {
    /// Agent folders. Only the code directly in them is watched.
    pub(super) folders: BTreeSet<PathBuf>,
    /// Subfolders of those. All code below them is watched.
    trees: BTreeSet<PathBuf>,
    /// The other files that the code names.
    pub(super) data: BTreeSet<PathBuf>,
}

impl Watched {
    pub(super) fn choose(hooks: &[(&Hook, HookCode)], places: &Places) -> Self {
        let mut watched = Self::default();
        let mut text = String::new();
        for (hook, code) in hooks {
            watched.folders.extend(code.folders(places));
            watched.trees.extend(code.named.iter().filter_map(|path| tree_of(path, places)));
            text += &format!("{}\n{}\n", hook.handler.summary(), code.texts.join("\n"));
        }
        // A script may reach a folder beside its own, as in `../lib` or `join(root, "lib")`.
        let mut read = BTreeSet::new();
        loop {
            let scripts = watched.walk().filter(|(path, file)| is_code(path, file));
            let scripts: Vec<_> = scripts.map(|(path, _)| path).collect();
            for script in scripts.into_iter().filter(|path| !is_in_package(path)) {
                if read.insert(script.clone()) {
                    text += &disk::start_of_text(&script);
                }
            }
            let beside = watched.folders.iter().flat_map(|folder| disk::list(folder)).flatten();
            let reached = beside.filter(|path| path.is_dir() && names_folder(&text, path));
            let known = watched.trees.len();
            watched.trees.extend(reached.collect::<Vec<_>>());
            if watched.trees.len() == known {
                break;
            }
        }
        watched.data = watched.named_data(&text, places);
        watched
    }

    fn named_data(&self, text: &str, places: &Places) -> BTreeSet<PathBuf> {
        let settings = settings::read_at_run_time(std::slice::from_ref(&places.project));
        let rules = disk::ignore_rules(&places.project, ".gitignore");
        let is_ignored = |path: &Path| rules.matched_path_or_any_parents(path, true).is_ignore();
        // A file that git ignores counts as state, unless git ignores the agent's whole folder.
        let is_state = |path: &Path| {
            has_ending(path, &LOG_ENDINGS)
                || is_ignored(path)
                    && agent_folder(path, places).is_some_and(|top| !is_ignored(&top))
        };
        let others = self.walk().filter(|(path, file)| !is_code(path, file)).map(|(path, _)| path);
        others
            .filter(|path| text.contains(&*path.file_name().unwrap_or_default().to_string_lossy()))
            .filter(|path| !settings.contains(path) && !is_state(path))
            .collect()
    }

    pub(super) fn stamps(&self) -> Stamps {
        let own =
            self.walk().filter(|(path, file)| is_code(path, file) || self.data.contains(path));
        own.map(|(path, file)| (path, Stamp::of(&file))).collect()
    }

    fn walk(&self) -> impl Iterator<Item = (PathBuf, Metadata)> {
        let shallow = self.folders.iter().map(|folder| (folder, Some(1)));
        let deep = self.trees.iter().filter(|tree| !is_left_out(tree)).map(|tree| (tree, None));
        let entries = shallow.chain(deep).flat_map(|(root, depth)| {
            let mut walk = WalkBuilder::new(root);
            walk.standard_filters(false).follow_links(true).max_depth(depth);
            walk.filter_entry(|entry| !is_left_out(entry.path())).build()
        });
        let files = entries.take(MAX_FILES).flatten().filter_map(|entry| {
            let file = entry.path().metadata().ok().filter(|file| !file.is_dir())?;
            Some((entry.into_path(), file))
        });
        files.filter(|(path, _)| !is_other_bridge(path))
    }
}

/// The direct subfolder of an agent's folder that holds `path`, or `path` itself if it may be one.
fn tree_of(path: &Path, places: &Places) -> Option<PathBuf> {
    let folder = agent_folder(path, places)?;
    let tree = folder.join(path.strip_prefix(&folder).ok()?.iter().next()?);
    (tree != path || path.is_dir() || path.extension().is_none()).then_some(tree)
}

fn names_folder(text: &str, folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let starts = ["../", "\"", "'", "`"];
    starts.iter().any(|start| {
        let ends_there = |(at, found): (usize, &str)| {
            !text[at + found.len()..].starts_with(|c| c == ' ' || mentions::in_name(c))
        };
        text.match_indices(&format!("{start}{name}")).any(ends_there)
    })
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

fn has_name(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

fn is_left_out(path: &Path) -> bool {
    has_name(path, &LEFT_OUT)
}

pub(super) fn is_in_package(path: &Path) -> bool {
    path.ancestors().any(|folder| has_name(folder, &PACKAGE_FOLDERS))
}

fn is_code(path: &Path, file: &Metadata) -> bool {
    // On some file systems every file is executable.
    file.permissions().mode() & 0o111 != 0 && path.extension().is_none()
        || has_ending(path, &CODE_ENDINGS)
        || has_name(path, &RUNTIME_SETTINGS)
        || is_in_package(path)
}

/// Whether this is a launcher or a shim, which no hook runs and which any `migrate` may write.
fn is_other_bridge(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split(['.', '_']).next().unwrap_or_default();
    let is_launcher = path.parent().is_some_and(|folder| folder.ends_with(FOLDER))
        && name.ends_with(".sh")
        && ADAPTERS.iter().any(|agent| agent.system.name() == stem);
    is_launcher || stem == "hookspan" && crate::module::shim::is_at(path)
}
