//! Turns what a real agent did in a scenario into that scenario's expectations.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

/// The hooks that ran, the files that calls left, and which marked texts each request held.
pub(super) fn expectations(case: &Value, folder: &Path, ordered: bool) -> Result<Vec<Value>> {
    let trace = fs::read_to_string(folder.join("trace")).unwrap_or_default();
    let lines: Vec<_> = trace.lines().collect();
    let mut expect =
        vec![json!({ "exists": "notes.txt" }), json!({ "trace": lines, "any_order": !ordered })];

    let text = case.to_string();
    for file in words(&text, "ran-") {
        let exists = folder.join("work/my project").join(&file).exists();
        expect.push(if exists { json!({ "exists": file }) } else { json!({ "absent": file }) });
    }

    let requests: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("requests.json"))?)?;
    let main: Vec<_> = requests.iter().filter(|request| request["thread"] == "main").collect();
    expect.push(json!({ "requests": main.len() }));
    for (index, request) in main.into_iter().enumerate() {
        let messages = request["messages"].as_array().into_iter().flatten();
        let told =
            messages.filter(|one| one["role"] == "user" || one["role"]["result"].is_object());
        let shown = json!([request["system"], told.collect::<Vec<_>>()]).to_string();
        let (contains, lacks): (Vec<_>, Vec<_>) =
            words(&text, "MARK_").into_iter().partition(|mark| shown.contains(mark));
        for (test, marks) in [("contains", contains), ("lacks", lacks)] {
            expect
                .extend((!marks.is_empty()).then(|| json!({ "request": index + 1, test: marks })));
        }
    }
    Ok(expect)
}

/// The words of `text` that start with `prefix` and go on.
fn words(text: &str, prefix: &str) -> BTreeSet<String> {
    let rests = text.split(prefix).skip(1);
    let ends =
        rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    ends.filter(|end| !end.is_empty()).map(|end| format!("{prefix}{end}")).collect()
}
