//! Resolves a path in a call the way Gemini CLI does.

use std::path::PathBuf;

use hookspan_core::adapter::{Opaque, PathBase};
use percent_encoding::percent_decode_str;

use crate::command::tools::rows::Tool;

/// The file that is read or written.
pub(super) fn file(given: &str, at: PathBase<'_>) -> Result<PathBuf, Opaque> {
    folder(without_mention(&given.replace('\0', ""), at), at)
}

/// The folder that is searched.
pub(super) fn folder(given: &str, at: PathBase<'_>) -> Result<PathBuf, Opaque> {
    decoded(&at.absolute(given).to_string_lossy(), at)
}

/// The file that is edited, or made if the edit `creates` it.
pub(super) fn edited(given: &str, creates: bool, at: PathBase<'_>) -> Result<PathBuf, Opaque> {
    if given.starts_with('/') {
        // Here alone Gemini decodes before it works out `..`.
        return decoded(&given.replace('\0', ""), at);
    }
    let path = file(given, at)?;
    // To Gemini `~` is a folder in the project.
    let there = file(given, PathBase::new(at.cwd, &at.cwd.join("~")))?;
    if !creates && !there.exists() {
        return Err(Tool::unreadable(format!(
            "`{given}` is not there, so Gemini would search for a file of that name. Give the full path"
        )));
    }
    Ok(path)
}

/// Gemini drops a leading `@`, unless the project has something whose name starts that way.
fn without_mention<'a>(given: &'a str, at: PathBase<'_>) -> &'a str {
    let Some(marked) = given.strip_prefix('@') else { return given };
    let rest = marked.trim_start_matches(['/', '\\']);
    let first = given.split(['/', '\\']).next().unwrap_or(given);
    let names_a_folder = rest == marked && at.cwd.join(first).exists();
    if rest.is_empty() || names_a_folder || at.absolute(given).exists() { given } else { rest }
}

/// Gemini decodes a path as a URL's, and some of its tools do so twice.
fn decoded(path: &str, at: PathBase<'_>) -> Result<PathBuf, Opaque> {
    let once = at.absolute(&unescaped(path));
    let text = once.to_string_lossy();
    if unescaped(&text) != text {
        return Err(Tool::unreadable(
            "Gemini may decode its path twice. Give the path without escapes",
        ));
    }
    Ok(once)
}

/// As JavaScript's `decodeURIComponent`. One bad escape leaves all of `text` as it is.
fn unescaped(text: &str) -> String {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    match percent_decode_str(text).decode_utf8() {
        Ok(plain) if text.split('%').skip(1).all(is_escape) => plain.into_owned(),
        _ => text.into(),
    }
}
