//! Compares what `deny` and `ask` rules do to calls under Claude Code with what they do under hookspan.
//!
//! A call that passes really runs, so every part here is harmless.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use super::calls::{INTRICATE, PATH_RULES, files, pick};
use super::rules::played;
use crate::shell::{self, root};
use crate::suite::Suite;

const CALLS: usize = 50;
/// Claude Code refuses to write to a link before it would ask, so such a call shows nothing of the rules.
const UNDECIDED: &str = "undecided";

const COMMAND_RULES: &str = "touch *¦touch:*¦touch a¦touch*¦* a¦touch a *¦echo *¦env *¦touch -c *¦\
    *touch*¦touch * b¦nice *¦touch a:*¦cat *¦timeout:*¦echo a | cat";
const SIMPLE: &str = "touch a¦touch a b¦touch -c a¦\"touch\" 'a'¦touch  a¦echo a¦echo touch a¦true¦\
    Touch a¦/bin/touch a¦touch a > f¦touched a";
const WRAPPERS: &str =
    "¦¦¦env ¦env A=1 ¦command ¦nohup ¦time ¦nice -n 5 ¦stdbuf -oL ¦timeout 5 ¦A=1 ";
const AROUND: &str = "%¦%¦%¦true && %¦% || true¦echo a | %¦%; true¦true\n%";
const ON_FILES: &str = "cat %¦head -n 1 %¦grep x %¦grep % c.md¦wc -l < %¦ls %¦sed -n 1p %¦cp % copy¦\
    echo %¦echo x > %¦echo x | tee -a %¦touch %¦test -f %¦sort -u %";
const FOLDERS: &str = "¦¦./¦src/¦src/deep/¦locked/¦src/locked/¦door/¦hall/¦src/../locked/¦inner/¦\
    {{project}}/¦{{project}}/door/";
const NAMES: &str = ".env¦.ENV¦a.ts¦A.Ts¦b.ts¦c.md¦.env.local¦pointer";

fn call(rng: &mut Rng) -> Value {
    let path = pick(rng, FOLDERS).to_owned() + pick(rng, NAMES);
    let command = match rng.usize(..5) {
        0 => return json!({ "read": path }),
        1 => return json!({ "write": path, "unread": true }),
        2 | 3 => {
            let simple = pick(rng, ON_FILES).replace('%', &format!("'{path}'"));
            pick(rng, AROUND).replace('%', &simple)
        }
        _ => {
            let simple = pick(rng, WRAPPERS).to_owned() + pick(rng, SIMPLE);
            let forms = if rng.usize(..4) == 0 { INTRICATE } else { AROUND };
            pick(rng, forms).replace('%', &simple)
        }
    };
    json!({ "run": command })
}

/// A few rules, so that most calls have to be told apart from them, and the calls.
fn trial(seed: u64) -> (Value, Vec<Value>) {
    let rng = &mut Rng::with_seed(seed);
    let mut permissions = json!({ "deny": [], "ask": [] });
    for (tool, patterns) in [("Bash", COMMAND_RULES), ("Read", PATH_RULES), ("Edit", PATH_RULES)] {
        for list in ["deny", if rng.bool() { "deny" } else { "ask" }] {
            let rule = format!("{tool}({})", pick(rng, patterns));
            permissions[list]
                .as_array_mut()
                .into_iter()
                .for_each(|all| all.push(rule.as_str().into()));
        }
    }
    (permissions, (0..CALLS).map(|_| call(rng)).collect())
}

/// What became of each call, by what the model was told.
fn verdicts(suite: &Suite, subject: &str, cases: &Path) -> Result<Vec<&'static str>> {
    let requests = played(suite, subject, cases, "requests.json")?;
    let requests: Vec<Value> = serde_json::from_str(&requests)?;
    let last = requests.iter().rfind(|request| request["thread"] == "main");
    let messages = last.and_then(|request| request["messages"].as_array()).into_iter().flatten();
    let results = messages.filter(|message| message["role"]["result"].is_object());
    let verdict = |message: &Value| match message["text"].as_str().unwrap_or_default() {
        text if text.contains("denied") || text.contains("deny rule") => "denied",
        text if text.contains("approval") || text.contains("requested permissions") => "asked",
        text if text.contains("it is a symbolic link") => UNDECIDED,
        _ => "passed",
    };
    let verdicts: Vec<_> = results.map(verdict).collect();
    ensure!(verdicts.len() == CALLS, "{subject} answered {} of {CALLS} calls", verdicts.len());
    Ok(verdicts)
}

/// `subject` is `reference`, or an agent to which the rules are migrated.
pub(super) fn compare(
    suite: &Suite,
    subject: &str,
    seeds: impl Iterator<Item = u64>,
) -> Result<ExitCode> {
    let cases = root().join("target/differ/permissions");
    fs::create_dir_all(cases.join("claude/generated"))?;
    let mut at_home = Vec::new();
    let mut wrong = 0;
    for seed in seeds {
        let (permissions, calls) = trial(seed);
        let mut files = files();
        files[".claude/settings.json"] = json!({ "json": { "permissions": permissions } });
        let case = json!({
            "format": 1, "shows": "Generated rules meet generated calls.", "requirement": "none",
            "level": "extended", "confirmed": "generated", "timeout": 600,
            "files": files, "steps": calls, "expect": [{ "exists": "src" }],
        });
        super::write(&cases.join("claude/generated/permissions.json"), &case)?;
        let home = verdicts(suite, "claude", &cases)?;
        let away = verdicts(suite, subject, &cases)?;
        let all = calls.iter().zip(&home).zip(away);
        for ((call, home), away) in all.filter(|((_, a), b)| *a != b && **a != UNDECIDED) {
            wrong += 1;
            shell::say(&format!(
                "seed {seed}: {call} is {home} at home and {away} here: {permissions}"
            ));
        }
        at_home.extend(home.into_iter().filter(|&verdict| verdict != UNDECIDED));
    }
    let count = |verdict| at_home.iter().filter(|&&one| one == verdict).count();
    shell::say(&format!(
        "==> {} calls under six rules each, of which Claude Code denied {} and asked about {}: {wrong} differ on {subject}",
        at_home.len(),
        count("denied"),
        count("asked"),
    ));
    Ok(if wrong == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
