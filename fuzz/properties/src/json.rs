//! JSON as JavaScript and Python write it.

use hookspan_core::json::parse;
use serde_json::Value;

/// Sound JSON is read as it is, and any JavaScript string is read. The input is a JSON text.
pub fn json(data: &[u8]) {
    let read = parse::<Value>(data).ok();
    if let Ok(strict) = serde_json::from_slice::<Value>(data) {
        // The half pair sends the sound text through the repair, which must leave it alone.
        let beside = parse::<Value>(&[br#"["\ud800","#, data, b"]"].concat());
        assert!(beside.as_ref().map_or_else(is_too_deep, |both| both[1] == strict), "{beside:?}");
        assert_eq!(read, Some(strict));
    }

    let units: Vec<_> = data.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
    let spell = |unit: &u16| match u8::try_from(*unit) {
        Ok(b'\\') => r"\\".into(),
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let written = format!("\"{}\"", units.iter().map(spell).collect::<String>());
    assert_eq!(parse::<String>(written.as_bytes()).ok(), Some(String::from_utf16_lossy(&units)));
}

fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit")
}
