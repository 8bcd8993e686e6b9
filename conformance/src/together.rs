//! Plays several cases in one start of the agent, if their hooks do nothing but write the trace.

use std::collections::BTreeMap;

use hookspan_core::System;
use serde_json::{Value, json};

use crate::Case;
use crate::case::{Entry, Probe};

/// The tag by which a case promises that its hooks write to the trace and do nothing else.
const TAG: &str = "only-watches";
const SETTINGS: &str = ".claude/settings.json";
/// The keys in which cases that are played together may differ.
const OWN_KEYS: [&str; 9] = [
    "shows",
    "requirement",
    "level",
    "confirmed",
    "tags",
    "excused_by",
    "hooks",
    "files",
    "expect",
];

/// The conversation and all else that the case needs, if it can be played with others.
fn setting(case: &Case) -> Option<String> {
    let watches = case.has_tag(TAG) && case.dialect == System::Claude;
    let reads_trace = case.expect.iter().all(|one| matches!(one.probe, Probe::Trace { .. }));
    let mut source = case.source().as_object()?.clone();
    let has_plain_hooks =
        source.contains_key("hooks") && source.get("files")?.get(SETTINGS).is_none();
    source.retain(|key, _| !OWN_KEYS.contains(&&**key));
    (watches && reads_trace && has_plain_hooks).then(|| Value::from(source).to_string())
}

/// The numbers of the cases that can share a start, in sets of at least two.
pub(crate) fn sets<'a>(cases: impl Iterator<Item = (usize, &'a Case)>) -> Vec<Vec<usize>> {
    let mut sets: Vec<(String, BTreeMap<&String, &Entry>, Vec<usize>)> = Vec::new();
    for (number, case) in cases {
        let Some(setting) = setting(case) else { continue };
        let own = || case.files.0.iter().filter(|(path, _)| *path != SETTINGS);
        let fits = |(other, files, _): &(String, BTreeMap<&String, &Entry>, _)| {
            *other == setting
                && own().all(|(path, entry)| files.get(path).is_none_or(|it| *it == entry))
        };
        let at = sets.iter().position(fits).unwrap_or_else(|| {
            sets.push((setting.clone(), BTreeMap::new(), Vec::new()));
            sets.len() - 1
        });
        sets[at].1.extend(own());
        sets[at].2.push(number);
    }
    sets.into_iter().map(|(.., numbers)| numbers).filter(|numbers| numbers.len() > 1).collect()
}

/// The suffix of the trace file for the case at this index in a set.
pub(crate) fn trace_ending(place: usize) -> String {
    format!(".{place}")
}

/// One case with the hooks of all of `cases`, each of which writes to a trace of its own.
pub(crate) fn joined(cases: &[&Case]) -> Option<Case> {
    let mut source = cases.first()?.source().clone();
    let mut hooks = json!({});
    for (place, case) in cases.iter().enumerate() {
        let Entry::Json(settings) = case.files.0.get(SETTINGS)? else { return None };
        for (event, groups) in settings["hooks"].as_object()? {
            let mut groups = groups.as_array()?.clone();
            for group in &mut groups {
                for handler in group["hooks"].as_array_mut()? {
                    let command = handler["command"].as_str()?;
                    handler["command"] =
                        format!("TRACE=\"$TRACE\"{}; {command}", trace_ending(place)).into();
                }
            }
            hooks.as_object_mut()?.entry(event).or_insert(json!([])).as_array_mut()?.extend(groups);
        }
        source["files"].as_object_mut()?.extend(case.source()["files"].as_object()?.clone());
    }
    source["hooks"] = hooks;
    Case::of(&cases[0].id, System::Claude, source).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::sample;

    #[test]
    fn cases_share_a_start_only_if_they_watch_the_same_conversation_and_their_files_agree() {
        let case = |change: Value| {
            let mut fields = json!({
                "tags": [TAG], "hooks": {"Stop": "./a.sh"}, "files": {"a.sh": "one"}, "expect": [{"trace": ["a"]}],
            });
            fields.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            sample(fields).unwrap()
        };
        let cases = [
            json!({}),
            json!({"tags": []}),
            json!({"prompt": "another"}),
            json!({"files": {"a.sh": "two"}}),
            json!({"expect": [{"exists": "a"}]}),
            json!({"hooks": {"PreToolUse": "./b.sh"}, "files": {"b.sh": "two"}}),
        ];
        assert_eq!(sets(cases.map(case).iter().enumerate()), [[0, 5]]);
    }
}
