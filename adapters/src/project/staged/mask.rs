//! Hides what may be secret in a JSON file that a report is about to show.

use std::ops::Range;

use jsonc_parser::{CollectOptions, ParseOptions, ast::Value, common::Ranged, parse_to_ast};

/// `text` with every value of an object named `headers` or `env` replaced.
pub(super) fn secrets(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    let mut spans = Vec::new();
    match parse_to_ast(
        &hookspan_core::json::mend(text),
        &CollectOptions::default(),
        &ParseOptions::default(),
    ) {
        Ok(parsed) => parsed.value.iter().for_each(|value| collect(value, false, &mut spans)),
        Err(_) => return String::new(),
    }
    let mut masked = text.to_owned();
    spans.into_iter().rev().for_each(|span| masked.replace_range(span, "\"***\""));
    masked
}

fn collect(value: &Value<'_>, secret: bool, spans: &mut Vec<Range<usize>>) {
    match value {
        Value::Object(object) => {
            for property in &object.properties {
                collect(
                    &property.value,
                    secret || matches!(property.name.as_str(), "headers" | "env"),
                    spans,
                );
            }
        }
        Value::Array(array) => {
            array.elements.iter().for_each(|element| collect(element, secret, spans))
        }
        scalar if secret => spans.push(scalar.start()..scalar.end()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn header_values_and_variables_are_masked_and_the_rest_is_kept() {
        let text = r#"{"env": {"K": "é1"}, "h": [{"url": "\ud83d", "headers": {"A": "b"}}]}"#;
        assert_eq!(
            super::secrets(text),
            r#"{"env": {"K": "***"}, "h": [{"url": "\ud83d", "headers": {"A": "***"}}]}"#
        );
    }
}
