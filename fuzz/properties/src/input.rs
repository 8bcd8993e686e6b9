//! The fuzzer's bytes as choices and JSON, in a notation that survives mutation.

use serde_json::Value;

/// The first line, and the rest.
pub(crate) fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The option that `word` names. Any other word picks one too, so that no input is wasted.
pub(crate) fn pick<'a, T>(word: &str, options: &'a [T], name: impl Fn(&T) -> &str) -> &'a T {
    let by_chance = word.bytes().map(usize::from).sum::<usize>() % options.len();
    options.iter().find(|option| name(option) == word).unwrap_or(&options[by_chance])
}

/// `base` with a value set for each line such as `edits/0/path=a`. A value that is not JSON is a
/// string, in which `\n` is a line break.
pub(crate) fn overlaid(mut base: Value, lines: &str) -> Value {
    for (keys, value) in lines.split('\n').filter_map(|line| line.split_once('=')) {
        let slot = keys.split('/').take(8).filter(|key| !key.is_empty()).fold(&mut base, child);
        *slot = serde_json::from_str(value).unwrap_or_else(|_| value.replace("\\n", "\n").into());
    }
    base
}

fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let Ok(index) = key.parse::<usize>() else {
        if !parent.is_object() {
            *parent = Value::Null;
        }
        return &mut parent[key];
    };
    let mut items = if let Value::Array(items) = parent.take() { items } else { Vec::new() };
    let index = index.min(items.len());
    items.resize(items.len().max(index + 1), Value::Null);
    *parent = items.into();
    &mut parent[index]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_line_sets_one_value() {
        let value = overlaid(json!({"a": 1, "b": 2}), "a/0/x=true\na/7=p\\nq\nno value");
        assert_eq!(value, json!({"a": [{"x": true}, "p\nq"], "b": 2}));
    }
}
