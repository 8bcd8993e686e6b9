//! The tools that two versions of an agent offer the model. A new one may be a way round a guard.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Section;
use crate::install::Tool;
use crate::shell;
use crate::suite::Suite;

/// Where the model APIs keep a tool's schema.
const SCHEMAS: [&str; 3] = ["input_schema", "parameters", "parametersJsonSchema"];

pub(super) fn compare(title: &str, suites: &[Suite; 2], agents: [&Tool; 2]) -> Result<Section> {
    let old = offered(&requests(&suites[0], agents[0])?);
    let new = offered(&requests(&suites[1], agents[1])?);
    let lacking = |word: &str, all: &Offer, others: &Offer| -> Vec<String> {
        let line = |(tool, field): &(String, String)| match others
            .contains(&(tool.clone(), String::new()))
        {
            true => Some(format!("{word} field: {tool}.{field}")),
            false => field.is_empty().then(|| format!("{word} tool: {tool}")),
        };
        all.difference(others).filter_map(line).collect()
    };
    Ok(Section::of_lines(
        title,
        &[lacking("new", &new, &old), lacking("gone", &old, &new)].concat(),
        false,
    ))
}

/// Each tool with each field of its input, and once with an empty one.
type Offer = BTreeSet<(String, String)>;

/// Plays one prompt, with no hook, and gives the bodies of the requests to the model.
pub(super) fn requests(suite: &Suite, agent: &Tool) -> Result<Vec<Value>> {
    let cases = tempfile::tempdir()?;
    let system = agent.system();
    let case = json!({
        "format": 1, "shows": "The model is asked.", "requirement": "none", "level": "extended", "confirmed": "recorded",
        "expect": [{"request": "any", "in": "tools", "contains": "name"}],
    });
    let group = cases.path().join(system).join("probe");
    fs::create_dir_all(&group)?;
    fs::write(group.join("tools.json"), case.to_string())?;
    let mut play = suite.bridged(system, agent)?;
    let (_, report) =
        shell::capture(play.args(["--keep", "--format", "json", "--cases"]).arg(cases.path()))?;
    let result = serde_json::from_str::<Value>(&report).context("the run gave no report")?["cases"]
        [0]
    .take();
    ensure!(
        result["status"] == "pass",
        "{system} {} offered no tool: {}",
        agent.version(),
        result["reason"]
    );
    let folder = Path::new(result["folder"].as_str().context("the result lacks its folder")?);
    let requests: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("requests.json"))?)?;
    fs::remove_dir_all(folder)?;
    Ok(requests.into_iter().map(|mut request| request["body"].take()).collect())
}

fn offered(requests: &[Value]) -> Offer {
    let mut offer = Offer::new();
    for body in requests {
        // The Responses API also takes tools among the messages.
        for holder in body["input"].as_array().into_iter().flatten().chain([body]) {
            collect(&holder["tools"], &mut offer);
        }
    }
    offer
}

/// The tools of Codex's scripts, which stand as TypeScript in the description of `exec`.
fn collect_declared(description: &str, offer: &mut Offer) {
    for declaration in description.split("declare const tools: { ").skip(1) {
        let Some((name, rest)) = declaration.split_once('(') else { continue };
        let input = rest.split_once("): Promise").map_or("", |(input, _)| input);
        let lines = input.lines().skip(1).map(str::trim).filter(|line| !line.starts_with("//"));
        let fields = lines.filter_map(|line| Some(line.split_once(':')?.0.trim_end_matches('?')));
        offer.extend(fields.chain([""]).map(|field| (name.to_owned(), field.to_owned())));
    }
}

fn collect(tools: &Value, offer: &mut Offer) {
    for tool in tools.as_array().into_iter().flatten() {
        let tool = tool.get("function").unwrap_or(tool);
        // One that runs on the model's side has only a type.
        if let Some(name) = tool["name"].as_str().or(tool["type"].as_str()) {
            let fields =
                SCHEMAS.iter().filter_map(|key| tool[key]["properties"].as_object()).flatten();
            let fields = fields.map(|(field, _)| field.clone()).chain([String::new()]);
            offer.extend(fields.map(|field| (name.to_owned(), field)));
        }
        collect_declared(tool["description"].as_str().unwrap_or_default(), offer);
        ["tools", "functionDeclarations"].iter().for_each(|inner| collect(&tool[inner], offer));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_that_a_script_can_call_count_as_offered() {
        let description = "declare const tools: { run(args: {\n  // A note: none.\n  tty?: boolean;\n}): Promise<{\n  output: string;\n}>; };";
        let added = json!({"tools": [{"name": "exec", "description": description}]});
        let expected = [("exec", ""), ("run", ""), ("run", "tty")];
        let expected = expected.map(|(tool, field)| (tool.to_owned(), field.to_owned()));
        assert_eq!(offered(&[json!({"input": [added]})]), Offer::from(expected));
    }
}
