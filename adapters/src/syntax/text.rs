//! Helpers for text: decoding a file, digests, and `${…}` substitution.

use std::path::Path;

use crate::disk;

/// The most that is read of a file. No hook is this long.
const MAX_BYTES: u64 = 16 << 20;

/// The text of a regular file as an editor shows it, for an excerpt.
pub fn text_of(path: &Path) -> Option<String> {
    disk::head(path, MAX_BYTES).ok().map(decode)
}

/// Decodes UTF-16 if a byte order mark announces it, and otherwise UTF-8. Invalid bytes are replaced.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    }
}

/// The byte offset of a JSON error in `text`, and its message without the line and column.
pub(crate) fn json_error(text: &str, error: &serde_json::Error) -> (usize, String) {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    (at, message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into())
}

/// A short digest that is the same in every version and on every machine (64-bit FNV-1a).
pub(crate) fn digest(text: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// Whether two texts differ in their line ends at most, which git may change at a checkout.
pub(crate) fn is_same_text(one: &str, other: &str) -> bool {
    one.replace("\r\n", "\n") == other.replace("\r\n", "\n")
}

/// Whether `recorded` is the [`digest`] of `text` with either kind of line end.
pub(crate) fn has_digest(text: &str, recorded: &str) -> bool {
    let with_lf = text.replace("\r\n", "\n");
    [text, &with_lf, &with_lf.replace('\n', "\r\n")].iter().any(|form| digest(form) == recorded)
}

/// `text` with each `${…}` replaced by its value from `lookup`, if it has one.
pub(crate) fn substitute(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        done.push_str(before);
        match after.split_once('}').and_then(|(name, tail)| Some((lookup(name)?, tail))) {
            Some((value, tail)) => {
                done += &value;
                rest = tail;
            }
            None => {
                done += "${";
                rest = after;
            }
        }
    }
    done + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_fnv_1a() {
        assert_eq!(digest("a"), "af63dc4c8601ec8c");
    }
}
