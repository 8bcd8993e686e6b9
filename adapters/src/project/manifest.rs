//! The manifest: what one bridge carries, and what is needed to undo it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use hookspan_core::{
    EventKind, Fault, Fields, Handler, Hook, Places, Scope, System,
    adapter::{Files, Registration, Selection},
    engine::private_folder,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    elsewhere,
    reversal::Reversal,
    stored,
    withheld::{self, Withheld},
};
use crate::{agents::table, own_files, syntax::text};

const REPAIR: &str = "Restore the file from version control; or run `hookspan migrate --undo`, remove the file and migrate again.";

/// The format that is written. All earlier ones are read too.
const FORMAT: u32 = 4;

/// Goes up with every change to a shim, a launcher or a registered line.
pub(crate) const REVISION: u32 = 2;

/// The header values of stored http hooks, by the hook's number, as formats 1 to 3 have them in a
/// file of their own.
type Headers = BTreeMap<usize, BTreeMap<String, String>>;

/// One host's bridge at one scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    /// The [`REVISION`] of the hookspan that last wrote the registration.
    #[serde(default)]
    pub(crate) revision: u32,
    pub(crate) host: System,
    pub(crate) scope: Scope,
    /// The systems whose files are read at hook time.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) links: BTreeMap<System, Selection>,
    /// The systems whose detached copy is read at hook time.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) follows: BTreeSet<System>,
    /// Hooks that are stored here. A module's path is the one that it had at home.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) hooks: Vec<Hook>,
    /// The stored hooks that are in the private file, by their place among all. Loading puts them into `hooks`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    withheld: BTreeMap<usize, String>,
    /// The systems whose stored hooks come from a file that git does not track.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) private: BTreeSet<System>,
    /// The models that `--from` has named, which may still have the stored hooks.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) models: BTreeSet<String>,
    /// For each system, the files of its stored modules: the path at home, and the copy.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) copies: BTreeMap<System, BTreeMap<String, String>>,
    /// For each system, the values of `--from` that brought its hooks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) via: BTreeMap<System, BTreeSet<String>>,
    /// The losses that the user has accepted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) accepted: super::grade::consent::Accepted,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_tools: bool,
    /// Whether the registration switches the host's web search off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) guards_web: bool,
    /// The kinds of event that the registration raises, unless it raises all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) events: Option<Vec<EventKind>>,
    /// What somebody without the binary is told about getting it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) install_hint: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) receipt: Value,
    /// How to undo the writes to the host's own hook files, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) returned: Vec<Reversal>,
    /// The folders that migrations created.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) folders: BTreeSet<String>,
    /// Whether it stands for a [packed plugin](super::packed), and so is in no file.
    #[serde(skip)]
    pub(crate) is_packed: bool,
    /// Keys that hookspan does not know.
    #[serde(flatten)]
    pub(crate) added: Fields,
}

/// The portable path of a bridge's files, without an ending.
pub(crate) fn stem(host: System, scope: Scope) -> String {
    own_files::stem(host.name(), scope)
}

/// The portable path of a bridge's manifest.
pub(crate) fn path(host: System, scope: Scope) -> String {
    stem(host, scope) + ".json"
}

/// The portable path of the file with what the manifest withholds.
pub(crate) fn private_path(host: System, scope: Scope) -> String {
    stem(host, scope) + withheld::ENDING
}

fn headers_path(host: System, scope: Scope) -> String {
    stem(host, scope) + ".headers.json"
}

impl Manifest {
    pub(crate) fn new(host: System, scope: Scope) -> Self {
        Self {
            format: FORMAT,
            revision: REVISION,
            host,
            scope,
            links: BTreeMap::new(),
            follows: BTreeSet::new(),
            hooks: Vec::new(),
            withheld: BTreeMap::new(),
            private: BTreeSet::new(),
            models: BTreeSet::new(),
            copies: BTreeMap::new(),
            via: BTreeMap::new(),
            accepted: BTreeMap::new(),
            has_tools: false,
            guards_web: false,
            events: None,
            install_hint: None,
            receipt: Value::Null,
            returned: Vec::new(),
            folders: BTreeSet::new(),
            is_packed: false,
            added: Fields::new(),
        }
    }

    /// The manifest on the disk, if there is one.
    pub(crate) fn load(places: &Places, host: System, scope: Scope) -> Result<Option<Self>, Fault> {
        Self::load_with(places, host, scope, &[])
    }

    /// As [`Manifest::load`]. `at_hand` may supply private hooks that this machine lacks.
    pub(crate) fn load_with(
        places: &Places,
        host: System,
        scope: Scope,
        at_hand: &[Hook],
    ) -> Result<Option<Self>, Fault> {
        let file = path(host, scope);
        let Some(text) = stored::read(places, &file)? else { return Ok(None) };
        let text = elsewhere::restore(text, &stem(host, scope), places)?;
        let mut manifest: Self = stored::parse(&file, &text, "manifest", FORMAT, REPAIR)?;
        if (manifest.host, manifest.scope) != (host, scope) {
            let cause =
                format!("this is the manifest of {} at {} scope", manifest.host, manifest.scope);
            return Err(Fault::new(file, cause, REPAIR));
        }
        let own = format!("{}/", stem(host, scope));
        let is_own =
            |copy: &&String| copy.starts_with(&own) && !copy.split('/').any(|part| part == "..");
        if let Some(stray) =
            manifest.copies.values().flat_map(BTreeMap::values).find(|copy| !is_own(copy))
        {
            return Err(Fault::new(file, format!("the copy `{stray}` is not under {own}"), REPAIR));
        }
        if manifest.format <= 3 && headers(&mut manifest.hooks).next().is_some() {
            let file = headers_path(host, scope);
            let missing = || {
                Fault::new(&file, "the header values of the stored http hooks are missing", REPAIR)
            };
            let text = stored::read(places, &file)?.ok_or_else(missing)?;
            let mut values: Headers = serde_json::from_str(&text).map_err(|_| missing())?;
            for (number, headers) in headers(&mut manifest.hooks) {
                *headers = values.remove(&number).ok_or_else(missing)?;
            }
        }
        if !manifest.withheld.is_empty() || manifest.returned.iter().any(|one| one.private) {
            manifest.add_withheld(places, at_hand)?;
        }
        Ok(Some(manifest))
    }

    fn add_withheld(&mut self, places: &Places, at_hand: &[Hook]) -> Result<(), Fault> {
        let Self { host, scope, .. } = *self;
        let file = private_path(host, scope);
        let private = Withheld::load(places, &file)?;
        let at_hand = at_hand.iter().filter(|hook| self.withholds(hook)).cloned();
        let mut hooks = withheld::by_name(at_hand.collect());
        hooks.extend(withheld::by_name(private.hooks));
        for (at, name) in std::mem::take(&mut self.withheld) {
            let cause = "the bridge stores hooks that are kept out of git, and they are not here";
            let way_out = format!(
                "Get that file from a teammate, or run `hookspan migrate --from FILE --to {host} --scope {scope}` with their model."
            );
            let hook = hooks.remove(&name).ok_or_else(|| Fault::new(&file, cause, way_out))?;
            self.hooks.insert(at.min(self.hooks.len()), hook);
        }
        for stand_in in &mut self.returned {
            if let Some(whole) = private.returned.iter().find(|one| one.stand_in() == *stand_in) {
                *stand_in = whole.clone();
            }
        }
        Ok(())
    }

    fn withholds(&self, hook: &Hook) -> bool {
        self.private.contains(&hook.system) || withheld::has_secret(hook)
    }

    /// Removes and returns everything that must not be committed.
    fn withhold(&mut self) -> Withheld {
        let mut private = Withheld::default();
        let mut numbers = Vec::new();
        for (number, hook) in std::mem::take(&mut self.hooks).into_iter().enumerate() {
            if self.withholds(&hook) {
                numbers.push(number);
                private.hooks.push(hook);
            } else {
                self.hooks.push(hook);
            }
        }
        self.withheld = numbers.into_iter().zip(withheld::names(&private.hooks)).collect();
        for reversal in self.returned.iter_mut().filter(|one| one.private) {
            private.returned.push(reversal.clone());
            *reversal = reversal.stand_in();
        }
        private
    }

    /// Writes the manifest, or removes it if it is no longer needed.
    pub(crate) fn save(mut self, files: &mut dyn Files) {
        let is_needed = self.carries_hooks() || !self.returned.is_empty();
        self.withhold().save(&private_path(self.host, self.scope), files);
        files.remove(&headers_path(self.host, self.scope));
        self.format = FORMAT;
        let file = path(self.host, self.scope);
        let named =
            self.links.values().flat_map(|link| link.plugin_dirs.iter().chain(&link.modules));
        let plugins = self.hooks.iter().filter_map(|hook| Some(&hook.origin.plugin.as_ref()?.root));
        let committed = named.chain(plugins).filter(|_| self.scope == Scope::Project);
        let text = elsewhere::set_aside(
            stored::print(&self),
            committed,
            &stem(self.host, self.scope),
            files,
        );
        if is_needed { files.write(&file, text) } else { files.remove(&file) }
    }

    /// Fails if a newer hookspan wrote the bridge, so that this one does not downgrade a teammate's files.
    pub(crate) fn require_no_newer(&self) -> Result<(), Fault> {
        let cause = "a newer hookspan has written this bridge, and this one would undo its changes";
        let fault = || Fault::new(path(self.host, self.scope), cause, stored::UPGRADE);
        if self.revision > REVISION { Err(fault()) } else { Ok(()) }
    }

    /// Whether the user asked for `--all-events`. Before revision 1 there was no such choice.
    pub(crate) fn wants_all_events(&self) -> bool {
        self.revision > 0 && self.events.is_none()
    }

    /// Whether the bridge tests `hook`, which one of its links leads to. Permission rules came with
    /// revision 2. An older bridge is not registered for them, and takes them up with `migrate`.
    pub(crate) fn carries(&self, hook: &Hook) -> bool {
        self.revision >= 2 || hook.rule().is_none()
    }

    /// Whether there is anything for a registration to run.
    pub(crate) fn carries_hooks(&self) -> bool {
        self.systems().next().is_some()
    }

    /// The systems whose hooks it carries, some more than once.
    pub(crate) fn systems(&self) -> impl Iterator<Item = System> {
        let stored = self.hooks.iter().map(|hook| &hook.system);
        self.links.keys().chain(&self.follows).chain(stored).copied()
    }

    /// The registration that goes with this manifest, which is at `file`.
    pub(crate) fn registration<'a>(
        &'a self,
        file: &'a str,
        places: &'a Places,
    ) -> Registration<'a> {
        let loaded = table(self.host).and_then(|table| table.settings.also_loads);
        // Hooks from a file are not those that the system's own settings hold.
        let carries_loaded = loaded.map(|loaded| loaded.system).is_some_and(|system| {
            self.links.contains_key(&system)
                || self.follows.contains(&system)
                || self.via.get(&system).is_some_and(|via| via.contains(system.name()))
        });
        Registration {
            scope: self.scope,
            manifest: file,
            places,
            has_tools: self.has_tools,
            guards_web: self.guards_web,
            receipt: &self.receipt,
            events: self.events.as_deref(),
            carries_loaded,
            install_hint: self.install_hint.as_deref(),
        }
    }

    /// Removes one system's hooks, and their copies.
    pub(crate) fn forget(&mut self, system: System, files: &mut dyn Files) {
        self.links.remove(&system);
        self.follows.remove(&system);
        self.private.remove(&system);
        self.hooks.retain(|hook| hook.system != system);
        self.copies
            .remove(&system)
            .into_iter()
            .flat_map(BTreeMap::into_values)
            .for_each(|copy| files.remove(&copy));
    }
}

/// The systems whose copy a bridge of this scope follows. One whose manifest cannot be read may follow any.
pub(crate) fn followed(
    scope: Scope,
    read: impl Fn(&str) -> Result<Option<String>, Fault>,
) -> BTreeSet<System> {
    let follows = |&host: &System| {
        let text = read(&path(host, scope)).transpose()?.unwrap_or_default();
        let manifest = stored::parse::<Manifest>("", &text, "", FORMAT, "");
        Some(manifest.map_or_else(|_| System::ALL.iter().copied().collect(), |one| one.follows))
    };
    System::ALL.iter().filter_map(follows).flatten().collect()
}

fn headers(hooks: &mut [Hook]) -> impl Iterator<Item = (usize, &mut BTreeMap<String, String>)> {
    hooks.iter_mut().enumerate().filter_map(|(number, hook)| match &mut hook.handler {
        Handler::Http { headers, .. } if !headers.is_empty() => Some((number, headers)),
        _ => None,
    })
}

/// The marker file by which `migrate --undo` tells running sessions to stop using a bridge. A missing
/// manifest is not enough, since a checkout or the model may have removed it.
pub(crate) fn undo_mark(places: &Places, host: System, scope: Scope) -> Option<PathBuf> {
    let root = if scope == Scope::User { &places.home } else { &places.project };
    let bridge = format!("{} {host} {scope}", root.canonicalize().ok()?.display());
    Some(private_folder(places).ok()?.join(format!("undone-{}", text::digest(&bridge))))
}
