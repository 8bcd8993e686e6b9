//! Compares what two hooks were given, field by field.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Given, fixture, read_json};

/// Longer texts are an agent's own prose, which is not kept.
const LONGEST: usize = 200;

/// A field that is not as it is at home. Without a path, the whole occasion never came.
#[derive(Debug)]
pub(super) struct Difference {
    pub(super) occasion: String,
    /// Its keys. Places in a list are left out.
    pub(super) path: Vec<String>,
    at_home: Option<Value>,
    elsewhere: Option<Value>,
}

impl Difference {
    /// Whether it is not merely new.
    pub(super) fn was_at_home(&self) -> bool {
        self.at_home.is_some() || self.path.is_empty()
    }

    /// Whether the dotted name `field` is this field or one that holds it. Keys between its parts are passed over.
    pub(super) fn is_below(&self, field: &str) -> bool {
        let mut keys = self.path.iter();
        field.split('.').all(|part| keys.any(|key| key == part))
    }
}

/// A dialect's `varies.json`. An entry is the end of a field's dotted path, and may follow
/// a word of the occasions to which it is limited.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Varies {
    /// By reason: fields that must have the same type as at home, and be blank only where they are blank there.
    values: BTreeMap<String, Vec<String>>,
    /// Spans of time, which may be 0 on one run and not on the next.
    spans: Vec<String>,
    /// Fields that come from a conversation, which `fire` does not have.
    conversation: Vec<String>,
    /// The starts of the occasions that `fire` cannot be asked for.
    unfired: Vec<String>,
    /// By reason: the starts of the occasions that another agent need not have.
    occasions: BTreeMap<String, Vec<String>>,
    /// By host: further `values` and `occasions`, which hold under that host alone.
    on: BTreeMap<String, Varies>,
}

fn names<'a>(
    entries: impl IntoIterator<Item = &'a String>,
    occasion: &str,
    path: &[String],
) -> bool {
    entries.into_iter().any(|entry| {
        let (word, field) = entry.rsplit_once(' ').unwrap_or(("", entry));
        let parts: Vec<_> = field.split('.').map(String::from).collect();
        path.ends_with(&parts) && (word.is_empty() || occasion.split(' ').any(|own| own == word))
    })
}

/// What stands for a value that varies.
fn kind(value: &Value) -> Value {
    match value {
        Value::String(text) if text.starts_with('<') && text.ends_with('>') && text.len() < 12 => {
            value.clone()
        }
        Value::String(_) => "<text>".into(),
        Value::Number(_) => "<number>".into(),
        Value::Bool(_) => "<boolean>".into(),
        Value::Array(_) => "<list>".into(),
        Value::Object(_) => "<object>".into(),
        Value::Null => Value::Null,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null() || other == "" || other.as_f64() == Some(0.0),
    }
}

impl Varies {
    pub(super) fn read(dialect: &str) -> Result<Self> {
        let file = fixture(dialect).join("varies.json");
        serde_json::from_value(read_json(&file)?).with_context(|| file.display().to_string())
    }

    pub(super) fn under(mut self, host: &str) -> Self {
        let further = self.on.remove(host).unwrap_or_default();
        self.values.extend(further.values);
        self.occasions.extend(further.occasions);
        self
    }

    /// Puts its kind in place of each value that varies, unless it is blank.
    pub(super) fn mask(&self, given: &mut Given) {
        given
            .iter_mut()
            .for_each(|(occasion, value)| self.mask_at(occasion, &mut Vec::new(), value));
    }

    fn mask_at(&self, occasion: &str, path: &mut Vec<String>, value: &mut Value) {
        let varies = names(self.values.values().flatten(), occasion, path) && !is_blank(value);
        match value {
            _ if varies || names(&self.spans, occasion, path) => *value = kind(value),
            Value::String(text) if text.len() > LONGEST => *value = kind(value),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.mask_at(occasion, path, item))
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    path.push(key.clone());
                    self.mask_at(occasion, path, field);
                    path.pop();
                }
            }
            _ => {}
        }
    }

    /// Where two masked recordings differ. Variables that a host adds are ignored.
    pub(super) fn values(&self, at_home: &Given, elsewhere: &Given) -> Vec<Difference> {
        let may_lack = |occasion: &str| {
            self.occasions.values().flatten().any(|start| occasion.starts_with(start))
        };
        let mut found = differences(at_home, elsewhere);
        found.retain(|one| match one.path.first() {
            None => elsewhere.contains_key(&one.occasion) || !may_lack(&one.occasion),
            Some(key) => one.at_home.is_some() || key != "env",
        });
        found
    }

    /// As [`Varies::values`] for a made-up event, whose fields must be there and have their types.
    pub(super) fn shapes(&self, at_home: &Given, fired: &Given) -> Vec<Difference> {
        let mut found = self.values(at_home, fired);
        found.retain(|one| {
            let from_talk = (1..=one.path.len())
                .any(|end| names(&self.conversation, &one.occasion, &one.path[..end]));
            let same_kind = one
                .at_home
                .as_ref()
                .zip(one.elsewhere.as_ref())
                .is_some_and(|(a, b)| kind(a) == kind(b));
            let unfired = self.unfired.iter().any(|start| one.occasion.starts_with(start));
            !(from_talk || same_kind || unfired)
        });
        found
    }
}

/// Where `elsewhere` is not as `at_home` is, on the occasions of that.
fn differences(at_home: &Given, elsewhere: &Given) -> Vec<Difference> {
    let mut found = Vec::new();
    for (occasion, given) in at_home {
        let mut note = |path: &[String], at_home: Option<&Value>, elsewhere: Option<&Value>| {
            let at_home = at_home.cloned();
            let elsewhere = elsewhere.cloned();
            found.push(Difference {
                occasion: occasion.clone(),
                path: path.into(),
                at_home,
                elsewhere,
            });
        };
        match elsewhere.get(occasion) {
            Some(other) => walk(&mut Vec::new(), Some(given), Some(other), &mut note),
            None => note(&[], None, None),
        }
    }
    found
}

/// All that differs between two masked recordings of one agent, new occasions and variables too.
pub(super) fn changes(old: &Given, new: &Given) -> Vec<Difference> {
    let further =
        new.keys().filter(|occasion| !old.contains_key(*occasion)).map(|occasion| Difference {
            occasion: occasion.clone(),
            path: vec!["the whole event".into()],
            at_home: None,
            elsewhere: Some(occasion.as_str().into()),
        });
    differences(old, new).into_iter().chain(further).collect()
}

type Note<'a> = &'a mut dyn FnMut(&[String], Option<&Value>, Option<&Value>);

fn walk(path: &mut Vec<String>, one: Option<&Value>, other: Option<&Value>, note: Note<'_>) {
    let fields =
        [one, other].map(|value| value.map(|value| value.as_object().ok_or(())).transpose());
    match (one, other, fields) {
        _ if one == other => {}
        (Some(Value::Array(a)), Some(Value::Array(b)), _) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| walk(path, Some(a), Some(b), note));
        }
        (.., [Ok(a), Ok(b)]) if [a, b].iter().flatten().any(|fields| !fields.is_empty()) => {
            for key in
                [a, b].iter().flatten().flat_map(|fields| fields.keys()).collect::<BTreeSet<_>>()
            {
                path.push(key.clone());
                walk(path, a.and_then(|a| a.get(key)), b.and_then(|b| b.get(key)), note);
                path.pop();
            }
        }
        _ => note(path, one, other),
    }
}

/// A line for each field, with its first difference and its occasions.
pub(super) fn summary(differences: &[Difference]) -> Vec<String> {
    let mut by_field = BTreeMap::<_, Vec<_>>::new();
    differences.iter().for_each(|one| by_field.entry(one.path.join(".")).or_default().push(one));
    let shown = |value: &Option<Value>| match value {
        Some(value) => value.to_string().chars().take(120).collect(),
        None => "nothing".to_owned(),
    };
    let line = |(field, all): (String, Vec<&Difference>)| {
        let occasions: Vec<_> = all.iter().map(|one| one.occasion.as_str()).collect();
        let Difference { at_home, elsewhere, .. } = all[0];
        match (field.is_empty(), occasions.len()) {
            (true, _) => format!("never came: {}", occasions.join("; ")),
            (_, count) => format!(
                "{field}: {} as recorded, {} here ({count}: {})",
                shown(at_home),
                shown(elsewhere),
                occasions[..count.min(3)].join("; ")
            ),
        }
    };
    by_field.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn differing(at_home: Value, elsewhere: Value) -> Vec<String> {
        let varies: Varies = serde_json::from_value(json!({"values": {"ids": ["id"]}})).unwrap();
        let [at_home, elsewhere] = [at_home, elsewhere].map(|payload| {
            let mut given = Given::from_iter([("Stop".into(), payload)]);
            varies.mask(&mut given);
            given
        });
        varies.values(&at_home, &elsewhere).iter().map(|one| one.path.join(".")).collect()
    }

    #[test]
    fn a_field_that_varies_may_differ_but_not_be_blank_or_missing() {
        assert_eq!(differing(json!({"id": "a"}), json!({"id": "b"})), [""; 0]);
        for other in [json!({"id": ""}), json!({"id": null}), json!({"id": 1}), json!({})] {
            assert_eq!(differing(json!({"id": "a"}), other), ["id"]);
        }
    }

    #[test]
    fn any_other_field_must_be_equal_and_none_may_be_added() {
        let at_home = json!({"patch": [{"lines": ["+a"]}], "effort": {"level": "high"}});
        assert_eq!(
            differing(at_home, json!({"patch": [], "new": 1})),
            ["effort.level", "new", "patch"]
        );
    }
}
