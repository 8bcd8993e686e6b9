//! Small helpers for the JSON in which cases are written.

use serde_json::Value;

use crate::error::FormatError;

/// Passes every string in `value` through `rewrite`.
pub(crate) fn rewrite_strings(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| rewrite_strings(field, rewrite))
        }
        _ => {}
    }
}

/// A string as it is, and any other value as JSON.
pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The only one of `candidates` that is present. `keys` lists them for the error.
pub(super) fn exactly_one<T>(
    candidates: impl IntoIterator<Item = Option<T>>,
    keys: &'static str,
) -> Result<T, FormatError> {
    let mut present = candidates.into_iter().flatten();
    match (present.next(), present.next()) {
        (Some(only), None) => Ok(only),
        _ => Err(FormatError::NotExactlyOne(keys)),
    }
}

/// Refuses a key that was given but that the chosen form did not take.
pub(super) fn refuse_unused(keys: &[(&'static str, bool)]) -> Result<(), FormatError> {
    keys.iter().find(|(_, left)| *left).map_or(Ok(()), |(key, _)| Err(FormatError::UnusedKey(key)))
}
