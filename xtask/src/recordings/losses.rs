//! Asks `migrate` whether a hook that decides on a differing field is told of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::fields::Difference;
use super::probe::Folder;
use crate::shell;
use crate::suite::Suite;

/// The `differences` that no loss names, on a hook of that event and tool which decides on the field.
pub(super) fn unnamed(
    suite: &Suite,
    home: &str,
    host: &str,
    mut differences: Vec<Difference>,
) -> Result<Vec<Difference>> {
    let mut reads = BTreeMap::<String, BTreeSet<&[String]>>::new();
    differences
        .iter()
        .for_each(|one| _ = reads.entry(one.occasion.clone()).or_default().insert(&one.path));
    if reads.is_empty() {
        return Ok(differences);
    }
    let mut files = Vec::new();
    let mut hooks = json!({});
    for (number, (occasion, paths)) in reads.iter().enumerate() {
        let (file, text) = reader(home, occasion, paths, &format!("reader-{number}-"));
        if home == "claude" {
            let event = occasion.split(' ').next().unwrap_or_default();
            let group = json!({"hooks": [{"type": "command", "command": format!("python3 \"$CLAUDE_PROJECT_DIR\"/{file}")}]});
            hooks[event] =
                hooks[event].as_array().into_iter().flatten().cloned().chain([group]).collect();
        }
        files.push((file, text));
    }
    files.extend(
        (home == "claude")
            .then(|| (".claude/settings.json".into(), json!({"hooks": hooks}).to_string())),
    );
    let folder = Folder::with(files)?;
    let mut migrate = folder.hookspan(suite);
    migrate.args(["migrate", "--from", home, "--to", host, "--dry-run", "--allow-weaker"]);
    let report: Value = serde_json::from_str(&shell::output(&mut migrate)?)?;

    let occasions: Vec<_> = reads.into_keys().collect();
    differences.retain(|one| {
        let name = format!("reader-{}-", occasions.partition_point(|other| *other < one.occasion));
        let rows = report["hooks"].as_array().into_iter().flatten();
        let rows = rows.filter(|row| row["handler"].as_str().is_some_and(|it| it.contains(&name)));
        let mut losses = rows.flat_map(|row| row["losses"].as_array().into_iter().flatten());
        !losses.any(|loss| {
            let detail = match loss["code"].as_str() {
                Some(code) if code.ends_with("system-prompt-appended") => "systemPrompt",
                Some("new-messages-only") => "messages",
                _ => loss["detail"].as_str().unwrap_or_default(),
            };
            let mut named = detail.split(", ").map(|field| field.trim_matches('`'));
            let may_not_come =
                loss["grade"] == "inert" || loss["grade"] == "weaker" && one.path.is_empty();
            may_not_come || named.any(|field| !field.is_empty() && one.is_below(field))
        })
    });
    Ok(differences)
}

/// The file and the text of a hook on `occasion` that uses each of `paths`.
fn reader(home: &str, occasion: &str, paths: &BTreeSet<&[String]>, name: &str) -> (String, String) {
    let mut words = occasion.split(' ');
    let event = words.next().unwrap_or_default();
    let paths = paths.iter().filter(|path| !path.is_empty());
    let is_name = |key: &&String| key.chars().all(|c| c.is_alphanumeric() || c == '_');
    let dotted =
        |path: &[String]| path.iter().take_while(is_name).cloned().collect::<Vec<_>>().join(".");
    let indexed =
        |path: &[String]| path.iter().map(|key| format!("[{}]", json!(key))).collect::<String>();
    match home {
        "claude" => {
            let test = |path: &&[String]| match &*path[0] {
                "payload" => format!("if given{}: sys.exit(2)\n", indexed(&path[1..])),
                // The second key says which kind of record it is.
                "transcript" => format!(
                    "record = json.loads(open(given['transcript_path']).readline())\n\
                     if record['message'] and record{}: sys.exit(2)\n",
                    indexed(path.get(2..).unwrap_or_default())
                ),
                _ => format!("if given{}: sys.exit(2)\n", indexed(path)),
            };
            let lines: String = paths.map(test).collect();
            (
                format!("{name}.py"),
                format!("import json, sys\ngiven = json.load(sys.stdin)\n{lines}"),
            )
        }
        "aru" => {
            let topic = words.next().filter(|_| event == "event");
            let filter =
                topic.map(|topic| format!("        if event['event_type'] != '{topic}': return\n"));
            let read = |path: &&[String]| match &*path[0] {
                "event" => format!("        print(event{})\n", indexed(&path[1..])),
                _ => format!("        print({})\n", dotted(path)),
            };
            let body = filter.unwrap_or_default() + &paths.map(read).collect::<String>();
            let head =
                "from aru.plugins import Hooks\ndef plugin(ctx, options):\n    hooks = Hooks()\n";
            let handler =
                format!("    @hooks.on('{event}')\n    def read(event):\n{body}        pass\n");
            (format!(".aru/plugins/{name}.py"), format!("{head}{handler}    return hooks\n"))
        }
        _ => {
            let body: String =
                paths.map(|path| format!("  console.log({});\n", dotted(path))).collect();
            let text = format!(
                "export default function (pi) {{ pi.on('{event}', (event, ctx) => {{\n{body}}}); }}\n"
            );
            (format!(".omp/hooks/pre/{name}.ts"), text)
        }
    }
}
