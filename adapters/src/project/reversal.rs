//! Records how to undo a change to one of the user's files, without keeping a copy of the file.

use std::time::{Duration, Instant};

use hookspan_core::{Fault, Hook, Places, adapter::Files};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::syntax::text;

/// How to undo one write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reversal {
    pub(crate) path: String,
    /// The digest of the file as it was written.
    written: String,
    /// Each changed range of characters, with its earlier text. `None` if the file was new.
    splices: Option<Vec<(usize, usize, String)>>,
    /// The hooks that the write took out, for when the file has changed and `splices` no longer fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) taken: Vec<Hook>,
    /// Whether git does not track the file, so that a manifest must hold none of its text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) private: bool,
}

impl Reversal {
    pub(crate) fn new(path: &str, before: Option<&str>, after: &str) -> Self {
        let splices = before.map(|before| {
            let (old, new): (Vec<char>, Vec<char>) =
                (before.chars().collect(), after.chars().collect());
            let deadline = Instant::now() + Duration::from_secs(1);
            let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
            let changed = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
            changed
                .map(|step| {
                    (
                        step.new_range().start,
                        step.new_range().end,
                        old[step.old_range()].iter().collect(),
                    )
                })
                .collect()
        });
        Self {
            path: path.into(),
            written: text::digest(after),
            splices,
            taken: Vec::new(),
            private: false,
        }
    }

    /// The text that the write has replaced.
    pub(crate) fn replaced_text(&self) -> String {
        self.splices.iter().flatten().map(|(.., old)| old.as_str()).collect()
    }

    /// The placeholder for a private reversal in a manifest. It holds no text, and applying it changes nothing.
    pub(crate) fn stand_in(&self) -> Self {
        Self { splices: Some(Vec::new()), taken: Vec::new(), ..self.clone() }
    }

    /// Undoes the write, unless the file has changed since. Returns whether it did.
    pub(crate) fn apply(&self, files: &mut dyn Files) -> Result<bool, Fault> {
        let is_unchanged = |text: &String| text::has_digest(text, &self.written);
        let Some(mut text) = files.read(&self.path)?.filter(is_unchanged) else { return Ok(false) };
        let Some(splices) = &self.splices else {
            files.remove(&self.path);
            return Ok(true);
        };
        // A checkout may have changed the line ends, and with them every offset.
        let is_converted = text::digest(&text) != self.written;
        if is_converted {
            text = with_other_line_ends(&text);
        }
        let mut text: Vec<char> = text.chars().collect();
        for (start, end, old) in splices.iter().rev() {
            if text.get(*start..*end).is_none() {
                return Ok(false);
            }
            text.splice(*start..*end, old.chars());
        }
        let text = String::from_iter(text);
        files.write(&self.path, if is_converted { with_other_line_ends(&text) } else { text });
        Ok(true)
    }
}

fn with_other_line_ends(text: &str) -> String {
    if text.contains("\r\n") { text.replace("\r\n", "\n") } else { text.replace('\n', "\r\n") }
}

/// Forwards writes, and records how to undo each.
pub(crate) struct Recorder<'a> {
    pub(crate) files: &'a mut dyn Files,
    pub(crate) reversals: &'a mut Vec<Reversal>,
}

impl Files for Recorder<'_> {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        self.files.read(path)
    }

    fn write(&mut self, path: &str, text: String) {
        // A file that cannot be read stops the migration when its changes are listed.
        let before = self.files.read(path).unwrap_or_default();
        if before.as_ref() != Some(&text) {
            self.reversals.push(Reversal::new(path, before.as_deref(), &text));
            self.files.write(path, text);
        }
    }

    fn remove(&mut self, path: &str) {
        self.files.remove(path);
    }

    fn places(&self) -> &Places {
        self.files.places()
    }
}
