//! Checks a case's expectations against the files, requests and output that its play left.

use std::fs;

use serde_json::Value;

use crate::report::Mismatch;

use crate::case::{Expectation, Probe, Test, Thread, Which, text_of};
use crate::excerpt::excerpt;
use crate::stage::Stage;

/// The error holds what was observed instead.
type Checked = Result<(), String>;

/// The one spelling of a word of the trace that has several.
pub(crate) type Spelling<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The expectations that do not hold. Those marked `home` count only `at_home`.
pub(crate) fn mismatches(stage: &Stage, at_home: bool, spelling: Spelling<'_>) -> Vec<Mismatch> {
    let applying = stage.case.expect.iter().filter(|expectation| at_home || !expectation.home);
    let mismatch = |expectation: &Expectation| {
        let observed = check(expectation, stage, spelling).err()?;
        Some(Mismatch { expected: expectation.written.to_string(), observed })
    };
    applying.filter_map(mismatch).collect()
}

fn require(holds: bool, observed: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(observed()) }
}

fn check(
    Expectation { probe, test, .. }: &Expectation,
    stage: &Stage,
    spelling: Spelling<'_>,
) -> Checked {
    let script = stage.model.script();
    let read = |path| fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let exists = |path| stage.path(path).symlink_metadata().is_ok();
    match probe {
        Probe::Exists(path) => require(exists(path), || "no such file".into()),
        Probe::Absent(path) => require(!exists(path), || "the file exists".into()),
        Probe::File(path) => test.on_text(read(stage.path(path)), "no such file"),
        Probe::Output => test.on_text(Some(stage.output.text()), "no output"),
        Probe::Dialogs(count) => {
            require(stage.dialogs() == *count, || format!("{} dialogs", stage.dialogs()))
        }
        Probe::Trace { lines, any_order } => {
            let trace = read(stage.trace()).unwrap_or_default();
            let words = |line: &str| -> Vec<_> {
                line.split(' ').map(|word| spelling(word).unwrap_or_else(|| word.into())).collect()
            };
            let (mut seen, mut wanted): (Vec<_>, Vec<_>) = (
                trace.lines().map(words).collect(),
                lines.iter().map(|line| words(line)).collect(),
            );
            if *any_order {
                seen.sort_unstable();
                wanted.sort_unstable();
            }
            require(seen == wanted, || Value::from_iter(trace.lines()).to_string())
        }
        Probe::Result { step, error } => {
            let results = script.results(*step);
            let text = results.iter().map(|(text, _)| *text).collect::<Vec<_>>().join("\n");
            // An API with no error flag cannot be held to one.
            let flag = results.iter().map(|(_, flag)| *flag).max().flatten();
            require(error.zip(flag).is_none_or(|(wanted, flag)| wanted == flag), || {
                format!("the other error flag, on {}", excerpt(&text, 0))
            })?;
            test.on_text(
                (!results.is_empty()).then_some(text),
                "the model was shown no result for this call",
            )
        }
        Probe::Requests { count, of } => {
            let seen = script.requests.iter().filter(|request| request.thread == *of).count();
            require(seen == *count, || format!("{seen} requests"))
        }
        Probe::NeverSent(texts) => {
            let test = Test { lacks: texts.clone(), ..Test::default() };
            script.requests.iter().enumerate().try_for_each(|(index, request)| {
                test.on_value(&request.body)
                    .map_err(|seen| format!("request {} ({:?}): {seen}", index + 1, request.thread))
            })
        }
        Probe::Request { which, of, part } => {
            let chosen = script.requests.iter().filter(|request| match (of, which) {
                (Some(thread), _) => request.thread == *thread,
                (None, Which::Any) => matches!(request.thread, Thread::Main | Thread::Subagent),
                (None, _) => request.thread == Thread::Main,
            });
            let values = chosen.map(|request| {
                if test.at.is_some() { request.body.clone() } else { request.text(*part).into() }
            });
            test.on_several(&values.collect::<Vec<_>>(), *which)
        }
        Probe::Http { path, times } => received(
            script.http.iter().filter(|request| request["path"] == **path).cloned().collect(),
            *times,
            test,
        ),
        Probe::Mcp { tool, times } => {
            let log = read(stage.mcp_log()).unwrap_or_default();
            let calls = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            received(calls.filter(|call| call["tool"] == **tool).collect(), *times, test)
        }
    }
}

fn received(requests: Vec<Value>, times: Option<usize>, test: &Test) -> Checked {
    require(times.map_or(!requests.is_empty(), |times| times == requests.len()), || {
        format!("{} requests", requests.len())
    })?;
    if test.is_empty() { Ok(()) } else { test.on_several(&requests, Which::Any) }
}

impl Test {
    /// Tests a text, which is read as JSON if the test has a pointer. `missing` describes its absence.
    fn on_text(&self, text: Option<String>, missing: &str) -> Checked {
        match text {
            None => require(self.present == Some(false) && self.at.is_none(), || missing.into()),
            Some(text) if self.at.is_none() => self.on_value(&text.into()),
            Some(text) => self.on_value(
                &serde_json::from_str(&text)
                    .map_err(|_| format!("not JSON: {}", excerpt(&text, 0)))?,
            ),
        }
    }

    /// For `any`, what must be there is in one of the values, and what must be lacking is in none.
    fn on_several(&self, values: &[Value], which: Which) -> Checked {
        let numbered = |test: &Self, index: usize| match values.get(index) {
            Some(value) => test
                .on_value(value)
                .map_err(|seen| format!("request {} of {}: {seen}", index + 1, values.len())),
            None => Err(format!("{} requests", values.len())),
        };
        let last = values.len().saturating_sub(1);
        match which {
            Which::Number(number) => numbered(self, number - 1),
            Which::Last => numbered(self, last),
            Which::Every => (0..=last).try_for_each(|index| numbered(self, index)),
            Which::Any => {
                let present = self.present.filter(|present| !present);
                let negative = Self {
                    at: self.at.clone(),
                    lacks: self.lacks.clone(),
                    present,
                    ..Self::default()
                };
                let reached = |index: &usize| {
                    values[*index].pointer(self.at.as_deref().unwrap_or_default()).is_some()
                };
                (0..values.len())
                    .filter(reached)
                    .try_for_each(|index| numbered(&negative, index))?;
                let met =
                    !self.is_positive() || values.iter().any(|value| self.on_value(value).is_ok());
                if met { Ok(()) } else { numbered(self, last) }
            }
        }
    }

    fn on_value(&self, whole: &Value) -> Checked {
        let Some(value) = whole.pointer(self.at.as_deref().unwrap_or_default()) else {
            return require(self.present == Some(false), || {
                format!("nothing there, in {}", excerpt(&whole.to_string(), 0))
            });
        };
        let text = text_of(value);
        // Hooks add to the end of a conversation, so the end is what a reader needs.
        let tail = || excerpt(&text, text.len());
        require(self.present != Some(false), tail)?;
        require(self.equals.as_ref().is_none_or(|wanted| same(wanted, value)), || {
            if value.is_string() { tail() } else { text.clone() }
        })?;
        require(self.matches.as_ref().is_none_or(|pattern| pattern.find(&text).is_some()), tail)?;
        let mut from = 0;
        for wanted in &self.contains {
            let found = text[from..]
                .find(wanted)
                .ok_or_else(|| format!("no {wanted:?} where expected, in {}", tail()))?;
            if self.ordered {
                from += found + wanted.len();
            }
            let seen = text.matches(wanted).count();
            require(self.count.is_none_or(|count| count == seen), || {
                format!("{wanted:?} {seen} times, in {}", tail())
            })?;
        }
        self.lacks
            .iter()
            .find_map(|unwanted| text.find(unwanted))
            .map_or(Ok(()), |at| Err(excerpt(&text, at)))
    }
}

/// Equality in which 5 and 5.0 are one number, as they are in JSON.
fn same(wanted: &Value, seen: &Value) -> bool {
    wanted == seen || wanted.is_number() && wanted.as_f64() == seen.as_f64()
}

#[cfg(test)]
mod tests {
    use crate::excerpt::EXCERPT;
    use serde_json::json;

    use super::*;

    fn test(mut fields: Value) -> Test {
        fields["file"] = "any".into();
        Expectation::try_from(fields).unwrap().test
    }

    #[test]
    fn each_test_can_pass_and_can_fail() {
        let rows = [
            (json!({ "contains": ["a", "b"] }), "b a", "a"),
            (json!({ "contains": ["a", "b"], "ordered": true }), "a b", "b a"),
            (json!({ "contains": "a", "count": 2 }), "a a", "a a a"),
            (json!({ "lacks": ["a", "b"] }), "c", "c b"),
            (json!({ "equals": "a" }), "a", "a\n"),
            (json!({ "matches": "^a+$" }), "aa", "ab"),
            (json!({ "at": "/n", "equals": 5 }), r#"{"n": 5.0}"#, r#"{"n": "5"}"#),
            (json!({ "at": "/n", "equals": null }), r#"{"n": null}"#, "{}"),
            (json!({ "at": "/n", "present": false }), "{}", r#"{"n": null}"#),
            (json!({ "at": "/n", "present": true }), r#"{"n": 0}"#, "not JSON"),
        ];
        for (fields, passing, failing) in rows {
            let holds = |text: &str| test(fields.clone()).on_text(Some(text.into()), "").is_ok();
            assert!(holds(passing) && !holds(failing), "{fields}");
        }
    }

    #[test]
    fn what_was_never_written_does_not_pass_for_lacking_something() {
        assert!(test(json!({ "lacks": "a" })).on_text(None, "").is_err());
        assert!(test(json!({ "at": "/a", "present": false })).on_text(None, "").is_err());
        assert!(test(json!({ "present": false })).on_text(None, "").is_ok());
    }

    #[test]
    fn any_request_may_hold_a_text_but_none_may_hold_what_is_to_be_lacking() {
        let requests = [json!("secret"), json!("context")];
        let holds = |fields, which| test(fields).on_several(&requests, which).is_ok();
        assert!(holds(json!({ "contains": "secret" }), Which::Any));
        assert!(!holds(json!({ "contains": "secret" }), Which::Every));
        assert!(!holds(json!({ "contains": "context", "lacks": "secret" }), Which::Any));
        assert!(holds(json!({ "lacks": "secret" }), Which::Last));
        assert!(!holds(json!({ "lacks": "secret" }), Which::Number(3)));
    }

    #[test]
    fn an_excerpt_cuts_between_characters() {
        let text = "é".repeat(EXCERPT * 2);
        assert!(excerpt(&text, EXCERPT * 2 + 1).starts_with("…\"é"));
    }
}
