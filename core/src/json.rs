//! Reads JSON as JavaScript and Python write it, and leaves defaults out of what is written.

use serde::de::DeserializeOwned;

/// Parses `bytes`, reading half of a surrogate pair, or a byte that is not UTF-8, as U+FFFD.
///
/// Both languages write such a half when text was cut inside an emoji. Refusing it would lose a
/// guard's answer, or the event that it was to judge.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&mend(&String::from_utf8_lossy(bytes))))
}

/// `text` with each escaped half of a surrogate pair spelt as U+FFFD. Every byte keeps its place.
pub fn mend(text: &str) -> String {
    let unit = |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, sound) = match unit(escape) {
            Some(0xd800..0xdc00) if matches!(unit(&escape[6..]), Some(0xdc00..0xe000)) => {
                (12, true)
            }
            Some(0xd800..0xe000) => (6, false),
            _ => (escape.ceil_char_boundary(2), true),
        };
        mended.extend([before, if sound { &escape[..length] } else { "\\ufffd" }]);
        rest = &escape[length..];
    }
    mended + rest
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_a_replacement_character() {
        let text: String = parse(br#""\ud83d\ude00 \ud83d \\ud83d \ude00""#).unwrap();
        assert_eq!(text, "😀 \u{fffd} \\ud83d \u{fffd}");
    }

    #[test]
    fn other_faults_stay_faults() {
        assert!(parse::<String>(b"\"\\").is_err());
        assert!(parse::<Vec<u8>>(b"[1,]").is_err());
    }

    #[test]
    fn a_half_does_not_pair_with_what_is_no_other_half() {
        let text: String = parse(br#""\ud83d\u0041\ud83d\ud83d\ude00""#).unwrap();
        assert_eq!(text, "\u{fffd}A\u{fffd}😀");
    }
}
