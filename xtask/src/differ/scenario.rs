//! Makes a scenario from a seed and a dialect's parts in `fixtures/scenarios/`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

/// What a dialect's hooks are put together from. `%id%`, `%event%` and `%body%` are filled in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parts {
    /// Whether hooks run in a fixed order, so that the order of the trace counts.
    pub(super) ordered: bool,
    /// The file of one hook, and its lines.
    path: String,
    lines: Vec<String>,
    /// The command that the settings list for a hook, unless the agent finds the file by itself.
    command: Option<String>,
    events: Vec<EventParts>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EventParts {
    name: String,
    /// The most hooks that it gets.
    most: usize,
    #[serde(default)]
    matchers: Vec<String>,
    /// What a hook may do. Where hooks race, no two of these differ by who wins.
    bodies: Vec<String>,
}

impl Parts {
    pub(super) fn read(file: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(file)?)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// A case that expects nothing yet.
    pub(super) fn scenario(&self, seed: u64) -> Value {
        let rng = &mut Rng::with_seed(seed);
        let mut case = json!({
            "format": 1, "shows": format!("The scenario of seed {seed} goes as it does on the real agent."),
            "requirement": "none", "level": "extended", "confirmed": "generated",
            "permissions": if rng.usize(..4) == 0 { "asked" } else { "granted" },
            "files": { "notes.txt": "MARK_notes_\n" },
        });
        if let Some(answer) = rng.choice([None, None, Some("approve"), Some("reject")]).flatten() {
            case["dialog"] = answer.into();
        }
        let mut count = 0;
        for event in &self.events {
            let mut groups = Vec::new();
            for _ in 0..rng.usize(..=event.most) {
                count += 1;
                let body = rng.choice(&event.bodies).map_or("", String::as_str);
                let fill = |text: &String| {
                    let text = text.replace("%body%", body).replace("%event%", &event.name);
                    text.replace("%id%", &format!("h{count:02}"))
                };
                case["files"][fill(&self.path)] = self.lines.iter().map(fill).collect();
                let matcher = rng.choice(&event.matchers).map_or("", String::as_str);
                let command = self.command.as_ref().map(fill);
                groups.extend(
                    command.map(|command| json!({ "matcher": matcher, "command": command })),
                );
            }
            if !groups.is_empty() {
                case["hooks"][&event.name] = groups.into();
            }
        }
        let calls = &mut 0;
        let turn = |number| {
            let steps: Vec<_> =
                (0..rng.usize(1..=3)).map(|_| reply(rng, calls, !self.ordered)).collect();
            json!({ "prompt": format!("Please do MARK_prompt{number}_ now."), "steps": steps })
        };
        case["turns"] = (1..=1 + seed % 2).map(turn).collect();
        case["expect"] = json!([{ "exists": "notes.txt" }]);
        case
    }
}

/// The calls of one reply may finish in any order, so there are `several` only where order does not count.
fn reply(rng: &mut Rng, calls: &mut usize, several: bool) -> Value {
    match rng.usize(..8) {
        0 if several => json!({ "together": [call(rng, calls), call(rng, calls)] }),
        1 => json!({ "read": "notes.txt" }),
        _ => call(rng, calls),
    }
}

/// A call that leaves a file if it runs.
fn call(rng: &mut Rng, calls: &mut usize) -> Value {
    *calls += 1;
    let command = format!("touch ran-{calls}; echo MARK_out{calls}_");
    match rng.usize(..4) {
        0 => json!({ "write": format!("ran-{calls}") }),
        1 => json!({ "run": format!("{command}; exit 3") }),
        _ => json!({ "run": command }),
    }
}
