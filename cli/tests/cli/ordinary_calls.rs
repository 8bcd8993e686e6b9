//! Under a guard that objects to nothing, hookspan itself blocks almost no ordinary call.
//!
//! The calls are model-written, and `fixtures/ordinary-calls/README.md` has their format.

use std::{collections::HashMap, fs, path::Path};

use serde_json::{Value, json};

use crate::{
    bridge::Bridge,
    project::{Project, assert_holds, settings},
};

const FEWEST_CALLS: usize = 200;
const MOST_STOPPED: usize = 2;

const GUARD: &str =
    r#"echo >> "$HOME/seen"; if [ -e "$HOME/refuse" ]; then echo refused >&2; exit 2; fi"#;

fn data(name: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/ordinary-calls");
    serde_json::from_str(&fs::read_to_string(folder.join(format!("{name}.json"))).unwrap()).unwrap()
}

/// `form` with the fields of `step` in place of its placeholders.
fn filled(form: &Value, step: &Value, project: &Project) -> Value {
    match form {
        Value::String(text) if text == "{{arguments}}" => step["arguments"].clone(),
        Value::String(text) => {
            let mut parts = text.split("{{");
            let mut done = parts.next().unwrap().to_owned();
            for part in parts {
                let (placeholder, rest) = part.split_once("}}").unwrap();
                done += &field(placeholder, step, project);
                done += rest;
            }
            done.into()
        }
        Value::Array(items) => items.iter().map(|item| filled(item, step, project)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key, filled(value, step, project))).collect()
        }
        other => other.clone(),
    }
}

fn field(placeholder: &str, step: &Value, project: &Project) -> String {
    if placeholder == "project" {
        return project.root.display().to_string();
    }
    let (name, style) = placeholder.split_once('|').unwrap_or((placeholder, ""));
    let text = step[name].as_str().unwrap();
    match style {
        "" => text.into(),
        "full" => project.root.join(text).display().to_string(),
        "quoted" => format!("'{}'", text.replace('\'', r"'\''")),
        sign => text.lines().map(|line| format!("{sign}{line}\n")).collect(),
    }
}

/// The shared steps in the host's forms, and then the calls that it alone has.
fn calls(host: &str, steps: &[Value], project: &Project) -> Vec<Value> {
    let own = data(host);
    let mut used: HashMap<&str, usize> = HashMap::new();
    let mut calls = Vec::new();
    for step in steps {
        let kind = step["do"].as_str().unwrap();
        let forms = own["forms"][kind].as_array().unwrap();
        let count = used.entry(kind).or_default();
        let mut call = filled(&forms[*count % forms.len()], step, project);
        *count += 1;
        if kind == "mcp" {
            call["mcp"] = json!({"server": step["server"], "tool": step["tool"]});
        }
        calls.push(call);
    }
    let others = own["calls"].as_array().unwrap();
    calls.extend(others.iter().map(|call| filled(call, &Value::Null, project)));
    calls
}

fn check(host: &str) {
    let shared = data("shared");
    let project = Project::with(&[(".claude/settings.json", "{}\n")]);
    for file in shared["files"].as_array().unwrap() {
        project.write(file.as_str().unwrap(), "one\ntwo\n");
    }
    let (home, file) = match host {
        "claude" => ("codex", ".codex/hooks.json"),
        _ => ("claude", ".claude/settings.json"),
    };
    project.write(file, settings("PreToolUse", "", GUARD));
    project.run(&format!("migrate --from {home} --to {host} --allow-weaker")).success();

    let calls = calls(host, shared["steps"].as_array().unwrap(), &project);
    assert!(calls.len() >= FEWEST_CALLS);
    let mut bridge = Bridge::new(&project, host);
    let mut objection = |call: &Value| {
        project.write("~/seen", "");
        let objection = bridge.objection(call);
        assert!(objection.is_some() || !project.read("~/seen").is_empty(), "no guard saw {call}");
        objection
    };
    let stopped: Vec<_> = calls.iter().filter_map(|call| Some((call, objection(call)?))).collect();
    let list: String = stopped.iter().map(|(call, why)| format!("\n{call}\n    {why}")).collect();
    let summary = format!("{host}: {} of {} calls are stopped{list}", stopped.len(), calls.len());
    assert!(stopped.len() <= MOST_STOPPED, "{summary}");
    for (call, _) in &stopped {
        assert!(call["advised"].is_object(), "{call} has no advised form. {summary}");
        assert_eq!(objection(&call["advised"]), None, "the advice for {call} does not work");
    }
    let advised = calls.iter().filter(|call| call["advised"].is_object()).count();
    assert_eq!(advised, stopped.len(), "a call that passes needs no advised form. {summary}");

    // A refusal would have been noticed.
    project.write("~/refuse", "");
    assert_holds(objection(&calls[0]).unwrap(), &["refused"]);
}

macro_rules! hosts {
    ($($host:ident),*) => {$(
        #[test]
        fn $host() {
            check(stringify!($host));
        }
    )*};
}

hosts!(aru, claude, codex, copilot, gemini, omp, opencode);
