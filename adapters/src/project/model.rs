//! The model as a file: what `export` writes and `migrate --from FILE` takes back.

use std::collections::BTreeMap;

use hookspan_core::{Fault, Hook, Places, System, adapter::Scan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    inventory::{Found, Inventory, Location},
    stored,
};

const FORMAT: u32 = 3;

/// A set of hooks that stands alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    /// The version of this format.
    format: u32,
    /// The hooks, in run order.
    pub hooks: Vec<Hook>,
    /// For each system, the text of its modules and of the files that they import, by their paths at home.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) files: BTreeMap<System, BTreeMap<String, String>>,
    /// What each module's text tells, by its path. It is for readers; hookspan never relies on it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modules: BTreeMap<String, Outline>,
}

/// What a module's text tells about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Outline {
    /// The events that it registers handlers for, in order.
    events: Vec<String>,
    /// Whether it may register others that cannot be told without running it.
    incomplete: bool,
    /// The members of its home's API that it uses.
    uses: Vec<String>,
    /// The tools that it registers.
    tools: Vec<String>,
}

impl Model {
    /// The model of all that was found.
    pub fn of(inventory: &Inventory, places: &Places) -> Result<Self, Fault> {
        Self::of_some(inventory.hooks.iter(), places)
    }

    pub(crate) fn of_some<'a>(
        hooks: impl Iterator<Item = &'a Found>,
        places: &Places,
    ) -> Result<Self, Fault> {
        let mut model = Self {
            format: FORMAT,
            hooks: Vec::new(),
            files: BTreeMap::new(),
            modules: BTreeMap::new(),
        };
        for found in hooks {
            model.hooks.push(found.hook.clone());
            let Some(module) = found.hook.module().filter(|module| !module.by_name) else {
                continue;
            };
            let scan = found.scan(places);
            require_imports(&scan)?;
            let imports = match &found.location {
                Location::Home(_) | Location::Copy(_) => scan.imports,
                Location::Stored(copies) => copies
                    .iter()
                    .filter(|(_, copy)| scan.imports.contains(copy))
                    .map(|(home, _)| home.clone())
                    .collect(),
            };
            for path in imports.into_iter().chain([module.path.clone()]) {
                let file = found.location.file(&path);
                let gone = || {
                    let way_out = "Restore it, or remove the module.";
                    Fault::new(file, "this file of a module is missing", way_out)
                };
                let text = stored::read(places, file)?.ok_or_else(gone)?;
                model.files.entry(found.hook.system).or_default().insert(path, text);
            }
            let events = scan.listeners.into_iter().map(|listener| listener.event).collect();
            let outline =
                Outline { events, incomplete: scan.incomplete, uses: scan.uses, tools: scan.tools };
            model.modules.insert(module.path.clone(), outline);
        }
        Ok(model)
    }

    /// Reads a model from a file, named by a [portable path](Places::resolve).
    pub(crate) fn load(places: &Places, file: &str) -> Result<Self, Fault> {
        let names: Vec<_> = System::SOURCES.iter().map(|system| system.name()).collect();
        let way_out = &format!(
            "`--from` takes {}, or a file that `hookspan export` wrote.",
            names.join(", ")
        );
        let text = stored::read(places, file)?
            .ok_or_else(|| Fault::new(file, "there is no such system or file", way_out))?;
        let model: Self = stored::parse(file, &text, "model", FORMAT, way_out)?;
        for hook in &model.hooks {
            let has_worker = crate::agents::adapter(hook.system).worker().is_some();
            let cause = match hook.module() {
                Some(_) if !has_worker => format!(
                    "{} has no modules, yet `{}` is given as one",
                    hook.system,
                    hook.handler.summary()
                ),
                None if has_worker => format!(
                    "{} has only modules, and `{}` is not one",
                    hook.system,
                    hook.handler.summary()
                ),
                None if hook.event.is_none() => {
                    format!("`{}` has no event", hook.handler.summary())
                }
                Some(module)
                    if !module.by_name
                        && !model
                            .files
                            .get(&hook.system)
                            .is_some_and(|files| files.contains_key(&module.path)) =>
                {
                    format!("`files` lacks the text of {}", module.path)
                }
                _ => continue,
            };
            return Err(Fault::new(file, cause, "Export the hooks again."));
        }
        Ok(model)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        stored::print(self)
    }

    /// The JSON Schema of the file.
    pub fn schema() -> String {
        stored::print(&schemars::schema_for!(Self))
    }
}

/// Fails if a file of the module was not scanned, since a copy without all its imports would not load.
pub(crate) fn require_imports(scan: &Scan) -> Result<(), Fault> {
    let Some(unread) = scan.unread.first() else { return Ok(()) };
    let cause = format!("{}, so the files that it imports cannot be told", unread.message);
    Err(Fault::new(&unread.file, cause, "Migrate it without `--detach`, or split it."))
}
