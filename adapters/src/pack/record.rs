//! The record of what `pack` has written into a plugin's folder.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{Fault, Places, System};
use serde::{Deserialize, Serialize};

use super::additions::Added;
use crate::{
    own_files::{FOLDER, PACK_FOLDER},
    project::{grade::consent::Accepted, manifest::REVISION, stored},
};

const FORMAT: u32 = 1;
pub(super) const NAME: &str = "pack.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    revision: u32,
    /// Each agent that has a package, with the losses that the author has accepted for it.
    pub(super) targets: BTreeMap<System, Accepted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) install_hint: Option<String>,
    pub(super) added: Added,
    /// The folders that were created.
    pub(super) folders: BTreeSet<String>,
}

impl Record {
    /// It is empty if the plugin is not packed.
    pub(super) fn load(places: &Places) -> Result<Self, Fault> {
        let file = format!("{PACK_FOLDER}/{NAME}");
        if let Some(link) = [FOLDER, PACK_FOLDER].iter().find(|it| places.resolve(it).is_symlink())
        {
            let cause = "it is a symbolic link that hookspan will not write through";
            return Err(Fault::new(link, cause, "Replace the link with a real folder."));
        }
        let Some(text) = stored::read(places, &file)? else {
            let cause = format!("it has no {NAME}, so hookspan will not replace it");
            return match places.resolve(PACK_FOLDER).exists() {
                true => Err(Fault::new(PACK_FOLDER, cause, "Move it away, then pack again.")),
                false => Ok(Self::default()),
            };
        };
        let repair = "Restore the file from version control.";
        let record: Self = stored::parse(&file, &text, "record of packages", FORMAT, repair)?;
        if record.revision > REVISION {
            let cause =
                "a newer hookspan has packed this plugin, and this one would undo its changes";
            return Err(Fault::new(file, cause, stored::UPGRADE));
        }
        Ok(record)
    }

    pub(super) fn into_text(self) -> String {
        stored::print(&Self { format: FORMAT, revision: REVISION, ..self })
    }
}
