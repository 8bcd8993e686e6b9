//! Shows hooks all of a long result, which Copilot CLI saves to a file and replaces with a preview.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::{Builder, NamedTempFile};

use crate::disk;

/// As much of one result as hooks are shown.
pub(super) const MAX_BYTES: u64 = 32 << 20;
/// Copilot saves a longer result.
const SHOWN_BYTES: usize = 20 << 10;
const PREVIEW_CHARACTERS: usize = 500;
/// Part of the name of each such file.
const NAME: &str = "-copilot-tool-output-";

/// The file that holds a result.
pub(super) struct Saved {
    path: PathBuf,
    pub text: String,
    /// Whether the file has more than `text`.
    pub is_cut: bool,
}

/// The whole result, if `shown` is a preview. A command could print such words too, so only a file
/// that is named like Copilot's own counts.
pub(super) fn saved(shown: &str) -> io::Result<Option<Saved>> {
    let first_line = shown.lines().next().filter(|line| line.starts_with("Output too large"));
    let named =
        first_line.and_then(|line| line.split_once("Saved to: ")).map(|(_, path)| Path::new(path));
    let is_copilots = |path: &&Path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().contains(NAME))
            && fs::symlink_metadata(path).is_ok_and(|found| found.is_file())
    };
    let Some(path) = named.filter(is_copilots) else { return Ok(None) };
    let bytes = disk::head(path, MAX_BYTES)?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    let is_cut = bytes.len() as u64 == MAX_BYTES;
    if is_cut {
        text.truncate(text.rfind('\n').unwrap_or(text.len()));
    }
    Ok(Some(Saved { path: path.into(), text, is_cut }))
}

/// What the model is shown of `text`. It takes the place of the result in `saved`, where the model may look.
pub(super) fn shortened(text: String, saved: Option<&Saved>) -> io::Result<String> {
    if let Some(Saved { path, .. }) = saved {
        let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(text.as_bytes())?;
        draft.persist(path)?;
    }
    if text.len() <= SHOWN_BYTES {
        return Ok(text);
    }
    let path = match saved {
        Some(saved) => saved.path.clone(),
        None => {
            let mut file =
                Builder::new().prefix(&format!("hook{NAME}")).suffix(".txt").tempfile()?;
            file.write_all(text.as_bytes())?;
            file.into_temp_path().keep()?
        }
    };
    let start: String = text.chars().take(PREVIEW_CHARACTERS).collect();
    // The bridge of another scope finds the file by the first line.
    Ok(format!("Output too large to show. Saved to: {}\nIt starts with:\n{start}", path.display()))
}
