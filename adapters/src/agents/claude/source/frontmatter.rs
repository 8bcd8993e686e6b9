//! Reads the hooks in the frontmatter of skills, commands and agents.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Hook, Origin, Owner, OwnerKind, Places, Plugin, Scope,
    adapter::{Damage, Problem, Reading, SearchedPath, Selection, UnbridgedGuard},
};

use super::{folders, misplaced, settings, settings::Layer};
use crate::{
    agents::claude::TABLE,
    command::source::{entries, entries::Entries},
    disk,
    syntax::{
        document,
        document::{Document, Node},
    },
};

/// Most frontmatter ends within this many bytes, and hooks are read again about once a second.
const FIRST_BYTES: u64 = 8 << 10;
/// How deep commands and agents are looked for. Links can make a circle.
const MAX_DEPTH: usize = 8;
/// How many of the project's folders are searched for skills of their own.
const MAX_FOLDERS: usize = 50_000;

/// A skill, command or agent.
pub(crate) struct Definition {
    pub kind: OwnerKind,
    /// Its name, unless its frontmatter gives another.
    pub name: String,
    pub path: PathBuf,
    pub scope: Scope,
    pub plugin: Option<Plugin>,
}

/// Adds the hooks of the skills, commands and agents outside plugins.
pub(crate) fn read(places: &Places, selection: &Selection, layers: &[Layer], all: &mut Reading) {
    let managed = (Scope::User, folders::managed(places).join(".claude"));
    let user = (Scope::User, folders::user(places));
    let own = (places.project != places.home).then_some(places.project.as_path());
    let project = own.into_iter().chain(folders::above(places));
    let project: Vec<_> = project.map(|folder| (Scope::Project, folder.join(".claude"))).collect();

    // Of several with one name the first counts: the user's skill, but the project's agent.
    let mut found = Vec::new();
    for (scope, folder) in [&managed, &user].into_iter().chain(&project) {
        found.extend(skills(&folder.join("skills"), *scope, places, all));
    }
    for (scope, folder) in [&managed, &user].into_iter().chain(&project) {
        found.extend(files(OwnerKind::Command, &folder.join("commands"), *scope, places, all));
    }
    for (scope, folder) in [&managed].into_iter().chain(&project).chain([&user]) {
        found.extend(files(OwnerKind::Agent, &folder.join("agents"), *scope, places, all));
    }
    let main_agent = settings::main_agent(layers);
    let mut taken: HashMap<(bool, String), String> = HashMap::new();
    for definition in found {
        let is_agent = definition.kind == OwnerKind::Agent;
        let Some((name, mut reading)) = definition.read(places, all) else { continue };
        let file = places.portable(&definition.path);
        let first = taken.entry((is_agent, name.clone())).or_insert_with(|| file.clone());
        if *first != file {
            entries::mark_all_dead(
                &mut reading,
                &format!("{first} has the same name, and hides it"),
            );
        } else if is_agent && main_agent == Some(&name) {
            reading.hooks.iter_mut().for_each(|hook| hook.origin.owner = None);
        } else if is_agent {
            reading.hooks.iter_mut().for_each(stop_as_subagent);
        }
        entries::absorb(all, reading);
    }

    // No other agent loads these, so a running bridge need not walk the project for them.
    if !selection.at_hook_time && own.is_some() {
        for folder in nested_folders(places, all) {
            for skill in skills(&folder, Scope::Project, places, all) {
                let found = skill.read(places, all).map(|(_, reading)| reading);
                entries::absorb(all, found.unwrap_or_default());
            }
        }
    }
}

/// Whether a hook is that of a skill in a sub-folder of the project.
pub(crate) fn is_nested(hook: &Hook) -> bool {
    let Origin { file, plugin, owner, .. } = &hook.origin;
    owner.is_some()
        && plugin.is_none()
        && !file.starts_with(['/', '~', '.'])
        && file.contains("/.claude/skills/")
}

/// The folder that `CLAUDE_PLUGIN_ROOT` names for a hook of a skill outside a plugin.
pub(crate) fn skill_folder(file: &str, places: &Places) -> Option<PathBuf> {
    file.strip_suffix("/SKILL.md").map(|folder| places.resolve(folder))
}

fn stop_as_subagent(hook: &mut Hook) {
    if hook.event.as_deref() == Some("Stop") {
        // Stop has no matcher, and SubagentStop would test it.
        hook.event = Some("SubagentStop".into());
        hook.matcher = None;
    }
}

/// The skills in the folders directly below `folder`.
pub(crate) fn skills(
    folder: &Path,
    scope: Scope,
    places: &Places,
    all: &mut Reading,
) -> Vec<Definition> {
    folders::list(folder, scope, places, all).iter().map(|one| skill(one, scope)).collect()
}

pub(crate) fn skill(folder: &Path, scope: Scope) -> Definition {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Definition { kind: OwnerKind::Skill, name, path: folder.join("SKILL.md"), scope, plugin: None }
}

/// The Markdown files at or below `top`, each named by its way from there.
pub(crate) fn files(
    kind: OwnerKind,
    top: &Path,
    scope: Scope,
    places: &Places,
    all: &mut Reading,
) -> Vec<Definition> {
    let mut found = Vec::new();
    let mut waiting = vec![(top.to_owned(), 0)];
    let mut seen = Vec::new();
    while let Some((path, depth)) = waiting.pop() {
        if path.extension().is_some_and(|suffix| suffix == "md") {
            let way = path.strip_prefix(top).unwrap_or(&path).to_string_lossy();
            let way = way.strip_suffix("/SKILL.md").or(way.strip_suffix(".md")).unwrap_or(&way);
            let name = way.replace('/', ":");
            found.push(Definition { kind, name, path, scope, plugin: None });
        } else if depth < MAX_DEPTH {
            if path.is_symlink() {
                let target = path.canonicalize().ok();
                if seen.contains(&target) {
                    continue;
                }
                seen.push(target);
            }
            let below = folders::list(&path, scope, places, all);
            waiting.extend(below.into_iter().rev().map(|path| (path, depth + 1)));
        }
    }
    found
}

/// The `.claude/skills` of the project's sub-folders, except those that git ignores.
fn nested_folders(places: &Places, all: &mut Reading) -> Vec<PathBuf> {
    let ignored = disk::ignore_rules(&places.project, ".gitignore");
    let mut found = Vec::new();
    let mut waiting = vec![places.project.clone()];
    let mut count = 0;
    while let Some(folder) = waiting.pop() {
        count += 1;
        if count > MAX_FOLDERS {
            let what = format!("any skills in folders past the first {MAX_FOLDERS}");
            all.unbridged.push(UnbridgedGuard {
                origin: Origin::new(Scope::Project, "."),
                what,
                hook_of: None,
            });
            break;
        }
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == ".claude" && folder != places.project && folder != places.home {
                found.push(entry.path().join("skills"));
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !name.as_encoded_bytes().starts_with(b".")
                && name != "node_modules"
                && !ignored.matched(entry.path(), true).is_ignore()
            {
                waiting.push(entry.path());
            }
        }
    }
    found.sort();
    found
}

impl Definition {
    /// Its name and its hooks, if Claude Code loads it.
    pub(crate) fn read(&self, places: &Places, all: &mut Reading) -> Option<(String, Reading)> {
        let text = match top_of(&self.path) {
            Ok(text) => text,
            Err(error) => {
                let problem = || folders::unreadable(&self.path, &error, self.scope, places);
                all.problems.extend(document::is_own_trouble(&error).then(problem));
                return None;
            }
        };
        let is_agent = self.kind == OwnerKind::Agent;
        let mut found = Reading::default();
        let has_hooks = has_hooks(&text);
        if !has_hooks && !is_agent {
            return Some((self.name.clone(), found));
        }
        let file = places.portable(&self.path);
        all.searched.extend(has_hooks.then(|| SearchedPath {
            scope: self.scope,
            path: file.clone(),
            exists: true,
        }));
        let document = match Document::parse_frontmatter(&file, text) {
            Ok(document) => document,
            Err(unparsed) => {
                let is_ours = unparsed.cause == document::Cause::PastALimit;
                let damage = if is_ours { Damage::Unreadable } else { Damage::Entry };
                let problem =
                    Problem { scope: self.scope, damage, diagnostic: TABLE.diagnose(unparsed) };
                found.problems.extend(has_hooks.then_some(problem));
                return Some((self.name.clone(), found));
            }
        };
        let declared = document.root.get("name").and_then(Node::as_str);
        let name = declared.filter(|_| is_agent).unwrap_or(&self.name);
        let origin = Origin {
            plugin: self.plugin.clone(),
            owner: Some(self.owner(name, declared)),
            ..Origin::new(self.scope, file)
        };
        found = hooks_of(&document, &origin);
        if is_agent && declared.is_none() {
            entries::mark_all_dead(&mut found, "an agent without a `name` does not load");
        }
        Some((name.into(), found))
    }

    fn owner(&self, name: &str, declared: Option<&str>) -> Owner {
        let plugin = self.plugin.as_ref().and_then(|plugin| plugin.name.split('@').next());
        let full = |name: &str| plugin.map_or(name.into(), |plugin| format!("{plugin}:{name}"));
        let mut owner = Owner::new(self.kind, full(name));
        let alias = declared.filter(|other| self.kind == OwnerKind::Skill && *other != name);
        owner.aliases.extend(alias.map(full));
        // Other agents know a plugin's skill by its own name, and an agent by its file's.
        if plugin.is_some() {
            owner.aliases.extend([name].into_iter().chain(alias).map(String::from));
        } else if let Some(stem) = self.name.rsplit(':').next().filter(|stem| *stem != name)
            && self.kind == OwnerKind::Agent
        {
            owner.aliases.push(stem.into());
        }
        owner
    }
}

/// The hooks in a file's frontmatter, and what is wrong with them.
pub(crate) fn hooks_of(document: &Document, origin: &Origin) -> Reading {
    let mut entries = Entries::new(&TABLE, document, origin);
    let hooks = document.root.get("hooks");
    // An empty `hooks:` is a blank in a template.
    if let Some(hooks) = hooks.filter(|hooks| !hooks.scalar().is_some_and(|one| one.is_null())) {
        misplaced::read_events(&mut entries, hooks);
    }
    let mut found = entries.finish();
    // A fault costs this file's hooks, and does not affect those of the settings.
    found.problems.iter_mut().for_each(|one| one.damage = one.damage.min(Damage::Entry));
    for hook in &mut found.hooks {
        let once = hook.extra.get("once").is_some_and(|once| *once == true);
        hook.origin
            .owner
            .iter_mut()
            .for_each(|one| one.once = once && one.kind != OwnerKind::Agent);
    }
    found
}

/// Whether `text` has frontmatter that may have the key `hooks`.
pub(crate) fn has_hooks(text: &str) -> bool {
    let is_key = |line: &str| line.trim_start_matches([' ', '"', '\'']).starts_with("hooks");
    document::frontmatter_block(text).is_some_and(|block| {
        let block = &text[block];
        block.lines().any(is_key) || block.starts_with('{') && block.contains("hooks")
    })
}

/// The start of a file, with all its frontmatter.
fn top_of(path: &Path) -> io::Result<String> {
    let head = disk::head(path, FIRST_BYTES)?;
    let text = String::from_utf8_lossy(&head).into_owned();
    let is_open = text.trim_start_matches('\u{feff}').starts_with("---")
        && document::frontmatter_block(&text).is_none();
    if is_open && head.len() as u64 == FIRST_BYTES {
        return Ok(String::from_utf8_lossy(&disk::head(path, disk::SMALL)?).into_owned());
    }
    Ok(text)
}
