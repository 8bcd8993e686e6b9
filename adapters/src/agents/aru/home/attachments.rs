//! Attaches the files that a prompt names with `@path`, as Aru does before `chat.message` sees the prompt.

use std::{fs::File, io::Read, path::Path};

/// How much of a file Aru attaches.
const MOST_CHARACTERS: usize = 30_000;

#[derive(Default)]
pub(super) struct Attachments {
    /// As the prompt spells them, without the `@`.
    paths: Vec<String>,
    /// The text that Aru puts before the prompt.
    pub(super) text: String,
}

impl Attachments {
    pub(super) fn of(prompt: &str, cwd: &Path) -> Self {
        let mut found = Self::default();
        for path in prompt.split_whitespace().filter_map(|word| word.strip_prefix('@')) {
            let is_new = found.paths.iter().all(|known| known != path);
            if let Some(body) = is_new.then(|| opening(&cwd.join(path))).flatten() {
                found.text += &format!("--- @{path} ---\n{body}\n");
                found.paths.push(path.into());
            }
        }
        if !found.paths.is_empty() {
            found.text.push('\n');
        }
        found
    }

    /// The prompt for a host, which attaches files by itself. If a plugin has changed one, the
    /// prompt holds them all and mentions none, so that the host does not add the original.
    pub(super) fn prompt_in(&self, message: &str) -> String {
        if message.contains(&self.text) {
            return message.replacen(&self.text, "", 1);
        }
        let unmention = |text: String, path: &String| text.replace(&format!("@{path}"), path);
        self.paths.iter().fold(message.into(), unmention)
    }
}

fn opening(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(4 * MOST_CHARACTERS as u64 + 1).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}\n... (truncated)", &text[..end]),
        None => text.into_owned(),
    })
}
