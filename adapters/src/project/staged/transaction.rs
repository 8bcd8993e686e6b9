//! Changes files so that a failure puts each back as it was, with its mode, its owner and its links.
//!
//! New texts and replaced files are kept in one folder, which git ignores. A killed command leaves
//! files only there, and the next command removes them.

use std::{
    fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown},
    path::{Path, PathBuf},
};

use hookspan_core::Fault;
use rustix::fs::{Access, access};

use crate::disk;

const DRAFTS: &str = ".hookspan-drafts";
/// This note exists while the drafts hold the only complete text of a file, and names that file.
const UNFINISHED: &str = "unfinished.txt";
pub(crate) const UNCHANGED: &str = "Nothing was changed.";

/// Keeps every other command from writing below `root` until the result is dropped.
pub(crate) fn lock(root: &Path) -> Result<File, Fault> {
    let folder = File::open(root).map_err(|error| {
        let cause = format!("cannot be opened: {error}");
        Fault::new(root.display(), cause, "Name a folder that exists.")
    })?;
    // Some network file systems have no locks; there, each file is still replaced whole.
    let _ = folder.lock();
    remove_drafts(root)?;
    Ok(folder)
}

/// Removes the drafts that a killed command has left in `root`, unless another command holds the lock.
pub(crate) fn clear_leftovers(root: &Path) {
    if root.join(DRAFTS).exists()
        && let Ok(folder) = File::open(root)
        && folder.try_lock().is_ok()
    {
        // The next command that writes reports a failure.
        let _ = remove_drafts(root);
    }
}

fn remove_drafts(root: &Path) -> Result<(), Fault> {
    let drafts = root.join(DRAFTS);
    if drafts.join(UNFINISHED).exists() {
        let cause = "an earlier command was stopped half way through a file";
        return Err(Fault::new(drafts.display(), cause, rescue_advice()));
    }
    match fs::remove_dir_all(&drafts) {
        Err(error) if !disk::is_absent(&error) => {
            let cause = format!("these drafts cannot be removed: {error}");
            Err(Fault::new(drafts.display(), cause, "Remove the folder, then try again."))
        }
        _ => Ok(()),
    }
}

fn rescue_advice() -> String {
    format!(
        "{DRAFTS}/{UNFINISHED} says where the earlier text is. Put that back, then remove the folder."
    )
}

/// A completed step, for rolling back. `old` holds the earlier state.
enum Step {
    MadeFolder(PathBuf),
    Created(PathBuf),
    Displaced { file: PathBuf, old: PathBuf },
    Rewritten { file: PathBuf, old: PathBuf },
    ChangedMode { file: PathBuf, old: Permissions },
}

/// The writes of one command. The caller holds the [`lock`] of each root.
#[derive(Default)]
pub(crate) struct Transaction {
    draft_folders: Vec<PathBuf>,
    draft_count: usize,
    steps: Vec<Step>,
    /// Folders that are removed at the end if they are empty, in reverse order.
    folders_to_prune: Vec<PathBuf>,
}

impl Transaction {
    /// Runs `work`, and rolls back all its writes if it fails.
    pub(crate) fn run<T>(work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut transaction = Self::default();
        let mut result = work(&mut transaction);
        if let Err(fault) = &mut result {
            transaction.folders_to_prune.clear();
            if !transaction.steps.is_empty() && !fault.way_out.contains(UNCHANGED) {
                fault.way_out = format!("{} {UNCHANGED}", fault.way_out);
            }
            if !transaction.roll_back() {
                fault.way_out = format!("Not all could be put back. {}", rescue_advice());
                return result;
            }
        }
        // If removing the drafts fails, the next command tries again.
        transaction.draft_folders.iter().for_each(|drafts| drop(fs::remove_dir_all(drafts)));
        transaction.folders_to_prune.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
        result
    }

    /// A free name among the drafts of `root`.
    fn spare_name(&mut self, root: &Path) -> io::Result<PathBuf> {
        let drafts = root.join(DRAFTS);
        if !self.draft_folders.contains(&drafts) {
            DirBuilder::new().mode(0o700).create(&drafts)?;
            self.draft_folders.push(drafts.clone());
            fs::write(drafts.join(".gitignore"), "*\n")?;
        }
        self.draft_count += 1;
        Ok(drafts.join(self.draft_count.to_string()))
    }

    /// Writes a file's new text as a draft. `mode` applies only if the file is new.
    pub(super) fn draft(&mut self, root: &Path, text: &str, mode: u32) -> io::Result<PathBuf> {
        let draft = self.spare_name(root)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&draft)?;
        file.write_all(text.as_bytes())?;
        Ok(draft)
    }

    pub(super) fn make_folders(&mut self, folder: &Path, mode: u32) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|up| !up.exists()).collect();
        for folder in missing.into_iter().rev() {
            DirBuilder::new().mode(mode).create(folder)?;
            self.steps.push(Step::MadeFolder(folder.into()));
        }
        Ok(())
    }

    /// Gives `file` the text of `draft`.
    pub(super) fn place(&mut self, root: &Path, draft: &Path, file: &Path) -> io::Result<()> {
        let found = match file.metadata() {
            Err(error) if disk::is_absent(&error) => {
                self.steps.push(Step::Created(file.into()));
                return move_file(draft, file);
            }
            found => found?,
        };
        let old = self.spare_name(root)?;
        File::open(draft)?.sync_all()?;
        // A rename is atomic, but would separate the file from its other hard links.
        if found.nlink() == 1
            && copy_owner_and_mode(draft, &found).is_ok()
            && fs::hard_link(file, &old).is_ok()
        {
            match fs::rename(draft, file) {
                Ok(()) => {
                    self.steps.push(Step::Displaced { file: file.into(), old });
                    return Ok(());
                }
                Err(error) if is_mount(&error) => fs::remove_file(&old)?,
                Err(error) => return Err(error),
            }
        }
        self.rewrite(draft, file, old)
    }

    fn rewrite(&mut self, draft: &Path, file: &Path, old: PathBuf) -> io::Result<()> {
        // Respect a read-only folder, as a rename would, and fail before anything is touched.
        access(file.parent().unwrap_or(file), Access::WRITE_OK)?;
        OpenOptions::new().write(true).open(file)?;
        fs::copy(file, &old)?;
        let note = old.with_file_name(UNFINISHED);
        fs::write(&note, backup_note(file, &old))?;
        self.steps.push(Step::Rewritten { file: file.into(), old });
        overwrite(draft, file)?;
        fs::remove_file(note)
    }

    pub(super) fn remove(&mut self, root: &Path, file: &Path) -> io::Result<()> {
        let old = self.spare_name(root)?;
        move_file(file, &old)?;
        self.steps.push(Step::Displaced { file: file.into(), old });
        Ok(())
    }

    pub(crate) fn set_mode(&mut self, file: &Path, mode: Permissions) -> io::Result<()> {
        let old = file.metadata()?.permissions();
        fs::set_permissions(file, mode)?;
        self.steps.push(Step::ChangedMode { file: file.into(), old });
        Ok(())
    }

    pub(super) fn remove_if_empty(&mut self, folder: PathBuf) {
        self.folders_to_prune.push(folder);
    }

    /// Returns whether every file was restored.
    fn roll_back(&mut self) -> bool {
        let mut unrestored = String::new();
        for step in self.steps.drain(..).rev() {
            let (restored, file, old) = match step {
                Step::Displaced { file, old } => (move_file(&old, &file), file, old),
                Step::Rewritten { file, old } => (overwrite(&old, &file), file, old),
                other => {
                    take_back(other);
                    continue;
                }
            };
            if restored.is_err() {
                unrestored += &backup_note(&file, &old);
            }
        }
        for drafts in self.draft_folders.iter().filter(|_| !unrestored.is_empty()) {
            let _ = fs::write(drafts.join(UNFINISHED), &unrestored);
        }
        unrestored.is_empty()
    }
}

/// Undoes a step that replaced no text. Nothing is lost if this fails.
fn take_back(step: Step) {
    let _ = match step {
        Step::MadeFolder(folder) => fs::remove_dir(folder),
        Step::Created(file) => fs::remove_file(file),
        Step::ChangedMode { file, old } => fs::set_permissions(file, old),
        Step::Displaced { .. } | Step::Rewritten { .. } => Ok(()),
    };
}

fn backup_note(file: &Path, old: &Path) -> String {
    format!("The earlier text of {} is in {}.\n", file.display(), old.display())
}

/// Gives `file` the owner and the mode of `model`.
fn copy_owner_and_mode(file: &Path, model: &Metadata) -> io::Result<()> {
    chown(file, Some(model.uid()), Some(model.gid()))?;
    fs::set_permissions(file, model.permissions())
}

/// Whether a rename has failed because the file is on another file system, or is mounted itself.
fn is_mount(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::CrossesDevices | ErrorKind::ResourceBusy)
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            fs::copy(from, to)?;
            // Only root may change a file's owner.
            let _ = copy_owner_and_mode(to, &from.metadata()?);
            fs::remove_file(from)
        }
        moved => moved,
    }
}

/// Overwrites `to` in place with the text of `from`, without truncating it first.
fn overwrite(from: &Path, to: &Path) -> io::Result<()> {
    let bytes = fs::read(from)?;
    let mut file = OpenOptions::new().write(true).open(to)?;
    file.write_all(&bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}
