//! Shortens a result that a hook has changed. It reaches the model as an error, which Gemini CLI never cuts.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use super::settings;
use crate::command::host::incoming::Incoming;

/// How many characters Gemini shows of a command's or an MCP tool's output, unless a setting says otherwise.
const OUTPUT_CHARACTERS: usize = 40_000;
/// How many bytes it shows of any result.
const RESULT_BYTES: usize = 64 * 1024;

/// `text`, cut as Gemini cuts a result of `tool`.
pub(super) fn shortened(text: String, tool: &str, event: &Incoming<'_>) -> String {
    let is_output = tool == "run_shell_command" || tool.starts_with("mcp__");
    let length = text.chars().count();
    let limit = is_output.then(|| output_limit(event)).flatten().filter(|&limit| length > limit);
    if limit.is_none() && text.len() <= RESULT_BYTES {
        return text;
    }
    let saved = save(&text, event).map(|file| format!(" All of it is in {}.", file.display()));
    let mut shown = text;
    if let Some(limit) = limit {
        let head: String = shown.chars().take(limit / 5).collect();
        let tail: String = shown.chars().skip(limit / 5 + length - limit).collect();
        shown = format!("{head}\n\n[{} characters are left out here.]\n\n{tail}", length - limit);
    }
    shown.truncate(shown.floor_char_boundary(RESULT_BYTES));
    format!("{shown}\n[This result is too long to show whole.{}]", saved.unwrap_or_default())
}

/// `None` if the settings switch this limit off.
fn output_limit(event: &Incoming<'_>) -> Option<usize> {
    let set = settings::value(&event.session.cwd, "/tools/truncateToolOutputThreshold");
    let set = set.and_then(|set| set.as_i64());
    set.map_or(Some(OUTPUT_CHARACTERS), |set| usize::try_from(set).ok().filter(|&limit| limit > 0))
}

/// Keeps the whole text where Gemini keeps its own long results, since the model may read there.
fn save(text: &str, event: &Incoming<'_>) -> Option<PathBuf> {
    let transcript = event.text("transcript_path");
    let chats = Path::new(&transcript).ancestors().find(|folder| folder.ends_with("chats"))?;
    let folder = chats.with_file_name("tool-outputs");
    fs::create_dir_all(&folder).ok()?;
    let mut file =
        tempfile::Builder::new().prefix("hook-").suffix(".txt").tempfile_in(folder).ok()?;
    file.write_all(text.as_bytes()).ok()?;
    file.into_temp_path().keep().ok()
}
