//! A profile's `{{name}}` placeholders: checking their names, and filling them in.

use serde_json::Value;

use crate::case::text_of;
use crate::error::FormatError;

/// What each placeholder stands for.
pub(super) type Values<'a> = [(&'a str, Value)];

/// The text before the first placeholder, its name, and the text after it.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let mut starts = text.char_indices().filter(|(at, _)| text[*at..].starts_with("{{"));
    starts.find_map(|(at, _)| {
        let rest = &text[at + 2..];
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')?;
        let name = &rest[..end];
        let after = rest[end..].strip_prefix("}}")?;
        (!name.is_empty()).then_some((&text[..at], name, after))
    })
}

/// Refuses a placeholder that is not among the `known`.
pub(super) fn check(mut text: &str, known: &[&str]) -> Result<(), FormatError> {
    while let Some((_, name, after)) = split(text) {
        if !known.contains(&name) {
            return Err(FormatError::UnknownPlaceholder {
                name: name.into(),
                known: known.join(", "),
            });
        }
        text = after;
    }
    Ok(())
}

fn value_of<'a>(name: &str, values: &'a Values<'_>) -> &'a Value {
    values.iter().find(|(known, _)| *known == name).map_or(&Value::Null, |(_, value)| value)
}

/// Fills `text` in one pass, so that a value which looks like a placeholder stays as it is.
pub(super) fn text(mut text: &str, values: &Values<'_>) -> String {
    let mut filled = String::new();
    while let Some((before, name, after)) = split(text) {
        filled += before;
        filled.extend(Some(value_of(name, values)).filter(|value| !value.is_null()).map(text_of));
        text = after;
    }
    filled + text
}

/// Fills every string. One that is a placeholder alone keeps the value's type, and a field with no value is left out.
pub(super) fn json(template: &Value, values: &Values<'_>) -> Value {
    match template {
        Value::String(string) => match split(string) {
            Some(("", name, "")) => value_of(name, values).clone(),
            _ => text(string, values).into(),
        },
        Value::Array(items) => items.iter().map(|item| json(item, values)).collect(),
        Value::Object(fields) => {
            let filled = fields.iter().map(|(key, field)| (key.clone(), json(field, values)));
            Value::Object(filled.filter(|(_, field)| !field.is_null()).collect())
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_keep_their_type_and_are_never_filled_in_turn() {
        let values = [("a", json!("{{b}}")), ("b", json!(5)), ("c", Value::Null)];
        let template = json!({ "x": ["{{{a}}-{{b}}{{c}}}"], "y": "{{b}}", "z": "{{c}}" });
        assert_eq!(json(&template, &values), json!({ "x": ["{{{b}}-5}"], "y": 5 }));
    }
}
