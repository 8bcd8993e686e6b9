//! Reads the files that a user names, within a limit. They may be pipes, as from `<(…)`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde_json::Value;

use crate::Error;

/// For a case, a baseline or a report.
pub(crate) const JSON_LIMIT: u64 = 64 << 20;
/// For a profile or a file of scenarios.
pub(crate) const TOML_LIMIT: u64 = 1 << 20;

/// The text of a file of at most `limit` bytes.
pub(crate) fn text(file: &Path, limit: u64) -> Result<String, Error> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(file)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            let why = format!("it is larger than {} MiB", limit >> 20);
            return Err(io::Error::new(ErrorKind::FileTooLarge, why));
        }
        String::from_utf8(bytes)
            .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8"))
    };
    read().map_err(Error::io(file))
}

/// Parses the JSON of a `kind` of file, and refuses any format but `known`. Call this first, so
/// that a newer format is refused by its number rather than by a key that it added.
pub(crate) fn versioned(file: &Path, text: &str, kind: &str, known: u64) -> Result<Value, Error> {
    let json: Value = serde_json::from_str(text).map_err(|error| Error::json(file, &error))?;
    let Some(format) = json["format"].as_u64().filter(|&format| format != known) else {
        return Ok(json);
    };
    let message = format!("this is {kind} format {format}, and this hookspan reads format {known}");
    Err(Error::at(file, text, text.find("\"format\"").unwrap_or(0), message))
}
