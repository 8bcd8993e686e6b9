//! Parses untrusted YAML within limits of depth and size.

use std::collections::HashMap;

use serde_json::Value;
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader, parser::Parser};

const MAX_DEPTH: usize = 128;
/// The most values after aliases are expanded. A string counts once more for every [`TEXT_UNIT`] bytes.
const MAX_VALUES: usize = 20_000;
const TEXT_UNIT: usize = 256;

/// The first document in `text`.
pub(crate) fn parse(text: &str) -> Result<Value, ScanError> {
    measure(text)?;
    Ok(YamlLoader::load_from_str(text)?.into_iter().next().map_or(Value::Null, as_json))
}

/// Checks the limits before loading, since the loader recurses and copies a value for each alias.
fn measure(text: &str) -> Result<(), ScanError> {
    let mut parser = Parser::new_from_str(text);
    // For each open collection: its anchor, the count of values before it, and its height so far.
    let mut open: Vec<(usize, usize, usize)> = Vec::new();
    let mut anchored = HashMap::new();
    let mut values = 0;
    loop {
        let (event, mark) = parser.next_token()?;
        let (anchor, before, height) = match event {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, values, 0));
                (0, values, 0)
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default(),
            Event::Scalar(text, _, anchor, _) => {
                let before = values;
                values += text.len() / TEXT_UNIT;
                (anchor, before, 0)
            }
            Event::Alias(anchor) => {
                let (size, height) = anchored.get(&anchor).copied().unwrap_or_default();
                values += size;
                (0, values, height)
            }
            _ => continue,
        };
        values += 1;
        anchored.insert(anchor, (values - before, height));
        if let Some((.., outer)) = open.last_mut() {
            *outer = (height + 1).max(*outer);
        }
        if open.len() + height > MAX_DEPTH {
            return Err(ScanError::new(mark, &format!("it is nested more than {MAX_DEPTH} deep")));
        } else if values > MAX_VALUES {
            return Err(ScanError::new(mark, &format!("it holds more than {MAX_VALUES} values")));
        }
    }
}

fn as_json(yaml: Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Array(items) => items.into_iter().map(as_json).collect(),
        Yaml::Hash(fields) => {
            let fields = fields.into_iter();
            fields.filter_map(|(key, value)| Some((key.into_string()?, as_json(value)))).collect()
        }
        _ => Value::Null,
    }
}
