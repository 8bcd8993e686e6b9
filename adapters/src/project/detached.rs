//! The detached copy of one scope's hooks, which the user edits and the bridges follow.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Fault, Handler, Hook, Origin, Places, Plugin, Scope, System,
    adapter::{Files, Reading, Selection},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::stored;
use super::{grade::Row, manifest::Manifest};
use crate::{
    agents::{self, adapter},
    disk,
    loss::NOT_DETACHED,
    own_files::{self, list_path},
    syntax::{mentions, text},
};

const FORMAT: u32 = 1;
const REPAIR: &str =
    "Restore the file from version control, or remove the bridges with `hookspan migrate --undo`.";

/// What was copied, and from where.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    pub(crate) systems: BTreeMap<System, Part>,
}

/// One system's part of the copy. All paths are portable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Part {
    /// The plugins, each with the folder in which it is now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) plugins: Vec<Plugin>,
    /// The folders and single files of the copy, each with its place at home.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) roots: BTreeMap<String, String>,
    pub(crate) files: BTreeMap<String, Digests>,
    /// The [`fingerprint`] of each hook that was at home.
    pub(crate) originals: BTreeSet<String>,
    /// What each hook of the copy may need and the copy lacks, by the hook's [`fingerprint`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) missing: BTreeMap<String, BTreeSet<String>>,
}

/// A file's digests at the time of copying, which reveal a later edit on either side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digests {
    pub(crate) copy: String,
    /// `None` for the list of hooks, which is generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) home: Option<String>,
}

/// The detached list for a system whose hooks are modules.
#[derive(Serialize, Deserialize)]
struct Modules {
    format: u32,
    modules: Vec<Handler>,
}

pub(crate) fn record_path(scope: Scope) -> String {
    own_files::stem("detached", scope) + ".json"
}

/// The text of the detached list for a system whose hooks are modules.
pub(crate) fn list_modules(hooks: &[Hook]) -> String {
    let modules = hooks.iter().map(|hook| hook.handler.clone()).collect();
    stored::print(&Modules { format: FORMAT, modules })
}

/// A digest that identifies a hook. It must stay the same in every version.
pub(crate) fn fingerprint(hook: &Hook) -> String {
    let what = hook.module().map_or_else(|| json!(hook.handler), |module| json!(module.path));
    text::digest(&json!([hook.event, hook.matcher, what, hook.options]).to_string())
}

/// Adds the loss for what `--detach` could not copy. It ends when the hook's code no longer names that.
pub(crate) fn add_missing_files(rows: &mut [Row], manifest: &Manifest, places: &Places) {
    let Ok(record) = Record::load(places, manifest.scope) else { return };
    for row in rows.iter_mut().filter(|row| manifest.follows.contains(&row.hook.system)) {
        let part = record.systems.get(&row.hook.system);
        let missing = part.and_then(|part| part.missing.get(&fingerprint(&row.hook)));
        let still_missing =
            missing.into_iter().flatten().filter(|what| is_still_named(what, &row.hook, places));
        let losses: Vec<_> = still_missing.map(|what| (&NOT_DETACHED, what.clone())).collect();
        row.losses.extend(losses);
    }
}

/// Whether the code of `hook` still holds the path that the phrase `what` quotes, if it quotes one.
fn is_still_named(what: &str, hook: &Hook, places: &Places) -> bool {
    let Some(path) = what.split_once(" names `").and_then(|(_, rest)| rest.split('`').next())
    else {
        return true;
    };
    let files = agents::read_any(hook, places).files;
    let mut texts =
        files.iter().map(|file| disk::start_of_text(file)).chain([hook.handler.summary()]);
    texts.any(|text| {
        text.match_indices(path).any(|(at, _)| !text[..at].ends_with(mentions::in_name))
    })
}

/// The hooks that `system` loads by itself at `scope`.
pub(crate) fn at_home(system: System, scope: Scope, places: &Places) -> Vec<Hook> {
    let mut hooks = adapter(system).read(places, &Selection::default()).hooks;
    hooks.retain(|hook| hook.origin.scope == scope);
    hooks
}

/// The rest of `path` after `root`, with its leading slash, if `path` is `root` or below it.
fn below<'a>(path: &'a str, root: &str) -> Option<&'a str> {
    path.strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Record {
    /// Loads the record. It is empty if there is no file.
    pub(crate) fn load(places: &Places, scope: Scope) -> Result<Self, Fault> {
        Self::read(scope, |file| stored::read(places, file))
    }

    /// As [`Record::load`], with the file's text from `read`.
    pub(crate) fn read(
        scope: Scope,
        read: impl Fn(&str) -> Result<Option<String>, Fault>,
    ) -> Result<Self, Fault> {
        let file = record_path(scope);
        let Some(text) = read(&file)? else {
            return Ok(Self { format: FORMAT, systems: BTreeMap::new() });
        };
        let record: Self = stored::parse(&file, &text, "record of copies", FORMAT, REPAIR)?;
        let own = &file[..=file.rfind('/').unwrap_or_default()];
        let is_own =
            |copy: &&String| copy.starts_with(own) && !copy.split('/').any(|up| up == "..");
        match record.systems.values().flat_map(|part| part.files.keys()).find(|it| !is_own(it)) {
            Some(stray) => Err(Fault::new(&file, format!("`{stray}` is not under {own}"), REPAIR)),
            None => Ok(record),
        }
    }

    pub(crate) fn save(&self, scope: Scope, files: &mut dyn Files) {
        match self.systems.is_empty() {
            true => files.remove(&record_path(scope)),
            false => files.write(&record_path(scope), stored::print(self)),
        }
    }

    /// The part that a bridge follows, which must be there.
    pub(crate) fn take(&mut self, system: System, scope: Scope) -> Result<Part, Fault> {
        let cause = || format!("the record of the detached {} hooks is gone", system.title());
        self.systems.remove(&system).ok_or_else(|| Fault::new(record_path(scope), cause(), REPAIR))
    }
}

impl Part {
    /// The copy's current hooks, with paths into the copy.
    pub(crate) fn read(
        &self,
        system: System,
        scope: Scope,
        places: &Places,
    ) -> Result<Reading, Fault> {
        let agent = adapter(system);
        let file = list_path(system, scope);
        let gone = || Fault::new(&file, "the list of the detached hooks is gone", REPAIR);
        if let Some(settings) = agent.settings() {
            let mut reading = settings.read_copy(&file, scope, places);
            if !reading.searched.iter().any(|searched| searched.exists) {
                return Err(gone());
            }
            self.add_plugins(system, scope, places, &mut reading);
            return Ok(reading);
        }
        let text = stored::read(places, &file)?.ok_or_else(gone)?;
        let list: Modules = stored::parse(&file, &text, "list of modules", FORMAT, REPAIR)?;
        let mut reading = Reading::default();
        for handler in list.modules {
            let origin = Origin::new(scope, handler.summary());
            let hook = Hook::new(system, handler, origin);
            if hook.module().is_none() {
                let cause = format!("`{}` is not a module of {}", hook.origin, system.title());
                return Err(Fault::new(file, cause, "Take it out of the list."));
            }
            reading.hooks.push(hook);
        }
        Ok(reading)
    }

    fn add_plugins(&self, system: System, scope: Scope, places: &Places, all: &mut Reading) {
        if self.plugins.is_empty() {
            return;
        }
        let mut selection = Selection::default();
        selection.plugin_dirs = self.plugins.iter().map(|plugin| plugin.root.clone()).collect();
        selection.scope = Some(scope);
        selection.at_hook_time = true;
        let found = adapter(system).read(places, &selection);
        let owner = |file: &str| {
            let holds = |one: &&Plugin| places.resolve(file).starts_with(places.resolve(&one.root));
            self.plugins.iter().find(holds)
        };
        for mut hook in found.hooks.into_iter().filter(|hook| hook.origin.plugin.is_some()) {
            // A plugin's options and data folder are keyed by the name under which it was installed.
            hook.origin.plugin = owner(&hook.origin.file).cloned();
            all.hooks.extend(hook.origin.plugin.is_some().then_some(hook));
        }
        all.dead.extend(found.dead.into_iter().filter(|dead| owner(&dead.origin.file).is_some()));
        let problems = found.problems.into_iter();
        all.problems.extend(problems.filter(|one| owner(&one.diagnostic.file).is_some()));
    }

    /// Where a file of the copy was at home, if that is recorded.
    pub(crate) fn home_path(&self, path: &str) -> Option<String> {
        let mut roots = self.roots.iter().rev();
        roots.find_map(|(copy, home)| Some(format!("{home}{}", below(path, copy)?)))
    }

    /// `text` with its paths into the copy rewritten to the originals.
    pub(crate) fn home_text(&self, text: &str) -> String {
        self.roots.iter().rev().fold(text.into(), |text, (copy, home)| {
            text.replace(copy.trim_start_matches("~/"), home.trim_start_matches("~/"))
        })
    }

    /// A hook of the copy as it would be at home.
    pub(crate) fn home_hook(&self, hook: &Hook) -> Hook {
        let mut hook = hook.clone();
        if let Some(module) = hook.module_mut() {
            module.path = self.home_path(&module.path).unwrap_or_else(|| module.path.clone());
        } else if let Handler::Command { command, args } = &mut hook.handler {
            let words = args.iter_mut().flatten().chain([command]);
            words.for_each(|word| *word = self.home_text(word));
        }
        hook
    }

    /// An original file that has changed since it was copied, or that has a new hook.
    pub(crate) fn drift(&self, system: System, scope: Scope, places: &Places) -> Option<String> {
        let mut hooks = at_home(system, scope, places).into_iter();
        let new = hooks.find(|hook| !self.originals.contains(&fingerprint(hook)));
        new.map(|hook| hook.origin.file).or_else(|| {
            self.files.iter().find_map(|(copy, digests)| {
                let home = self.home_path(copy)?;
                let now = stored::read(places, &home).ok()??;
                (!text::has_digest(&now, digests.home.as_ref()?)).then_some(home)
            })
        })
    }
}
