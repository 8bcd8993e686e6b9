//! Reads and prints the versioned JSON files that hookspan stores.

use hookspan_core::{Fault, Places};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{disk, syntax::text::json_error};

/// The largest file that is read: far above any real settings file, module or model.
const SIZE_LIMIT: u64 = 64 << 20;

/// The remedy for a format that is too new. Such a file must not be changed.
pub(crate) const UPGRADE: &str = "Upgrade hookspan.";

/// The text of a file, or `None` if there is none.
pub(crate) fn read(places: &Places, file: &str) -> Result<Option<String>, Fault> {
    match disk::read(&places.resolve(file), SIZE_LIMIT) {
        Ok(bytes) => String::from_utf8(bytes).map(Some).map_err(|error| {
            let utf16 = matches!(error.as_bytes(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            let way_out = "Save it as UTF-8.";
            Fault::new(
                file,
                if utf16 { "the file is UTF-16" } else { "the file is not UTF-8" },
                way_out,
            )
        }),
        Err(error) if disk::is_absent(&error) => Ok(None),
        Err(error) => Err(Fault::new(
            file,
            format!("cannot be read: {error}"),
            "Make it a readable file, or move it away.",
        )),
    }
}

/// Parses a file whose `format` may be at most `newest`. `noun` says what it should be.
pub(crate) fn parse<T: DeserializeOwned>(
    file: &str,
    text: &str,
    noun: &str,
    newest: u32,
    way_out: &str,
) -> Result<T, Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let text = text.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| {
        let (_, cause) = json_error(text, &error);
        Fault::new(
            format!("{file}:{}:{}", error.line(), error.column()),
            format!("not a hookspan {noun} ({cause})"),
            way_out,
        )
    };
    let Versioned { format } = serde_json::from_str(text).map_err(malformed)?;
    if format > newest {
        let cause = format!(
            "this {noun} has format {format}, and this hookspan reads up to format {newest}"
        );
        return Err(Fault::new(file, cause, UPGRADE));
    }
    serde_json::from_str(text).map_err(malformed)
}

/// Indented JSON with a final newline.
pub(crate) fn print(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value)
        .expect("stored types have string keys and no fallible parts")
        + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_its_number() {
        let fault = parse::<serde_json::Value>("m.json", r#"{"format": 7}"#, "manifest", 1, "")
            .unwrap_err();
        assert_eq!(
            fault.to_string(),
            "m.json: this manifest has format 7, and this hookspan reads up to format 1. Upgrade hookspan."
        );
    }
}
