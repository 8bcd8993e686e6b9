//! Locates the records of accepted hooks: in the host's user folder, under each project's path.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hookspan_core::{Places, Scope, System, copy_of};
use ignore::WalkBuilder;

use super::record;
use crate::{agents::table, command::registration::launcher::ACCEPTED_FOLDER};

const PREFIX: &str = ".hookspan-";

/// All the records of one host's bridges at one scope.
pub(super) struct RecordStore {
    root: PathBuf,
    name: String,
}

impl RecordStore {
    /// `None` for a host without a sandbox.
    pub(super) fn of(host: System, scope: Scope, places: &Places) -> Option<Self> {
        let sandbox = table(host)?.quirks.sandbox.as_ref()?;
        let root = (sandbox.user_folder)(places).join(ACCEPTED_FOLDER);
        Some(Self { root, name: format!("{PREFIX}{scope}") })
    }

    /// The folder of the record for `start`. The launcher finds the same one.
    pub(super) fn folder(&self, start: &Path) -> PathBuf {
        let real = start.canonicalize().unwrap_or_else(|_| start.into());
        copy_of(&real, &self.root).join(&self.name)
    }

    /// The folders of the records for `start` and for all that lies below it.
    pub(super) fn folders_below(&self, start: &Path) -> Vec<PathBuf> {
        let is_record = |path: &Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
        };
        let mut walk = WalkBuilder::new(self.folder(start).parent().unwrap_or(&self.root));
        walk.standard_filters(false);
        walk.filter_entry(move |entry| !entry.path().parent().is_some_and(is_record));
        let found = walk.build().flatten().map(ignore::DirEntry::into_path);
        found
            .filter(|path| path.ends_with(&self.name) && path.join(record::FILE).exists())
            .collect()
    }

    /// Removes a record, and the folders that were made for it alone.
    pub(super) fn remove(&self, folder: &Path) -> std::io::Result<()> {
        fs::remove_dir_all(folder)?;
        let top = self.root.parent().unwrap_or(&self.root);
        let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
        // Stop at the first folder that is not empty.
        above.map_while(|above| fs::remove_dir(above).ok()).for_each(drop);
        Ok(())
    }
}
