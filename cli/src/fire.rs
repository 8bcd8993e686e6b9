//! `hookspan fire`: runs the hooks on one made-up event, and shows what each did.

use std::{io::Read, process::ExitCode};

use anyhow::{Context, bail};
use hookspan_adapters::{FireRequest, Fired, fire, secrets::Known};
use hookspan_core::{Decision, Outcome, adapter::Reply, engine::Run};
use serde_json::{Value, json};

use crate::{
    output::{self, BAD, BOLD, DIM, DOUBTFUL, GOOD, Masking, PLAIN, harmless, paint},
    project::{self, Project, Sources},
    report,
};

const EXAMPLES: &str = "\
Examples:
  hookspan fire PreToolUse --tool Write --input '{\"file_path\": \".env\"}'
  hookspan fire UserPromptSubmit --input '{\"prompt\": \"deploy now\"}'
  hookspan fire tool_result --from omp --tool read --result 'API_KEY=1234'

The hooks really run. The tool does not.";

/// How much of a hook's output the text report shows.
const SHOWN_LINES: usize = 12;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The event, as its system names it: PreToolUse, tool_call, tool.execute.before, ...
    event: String,
    #[command(flatten)]
    sources: Sources,
    /// The tool, as that system names it [default: its shell tool]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's input, or for other events the payload's own fields; `-` reads it from stdin
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// The text of the tool's result, for events after a tool
    #[arg(long, value_name = "TEXT")]
    result: Option<String>,
    /// The tool failed, for events that report both cases
    #[arg(long)]
    failed: bool,
}

pub(crate) fn run(project: &Project, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let request = FireRequest {
        event: args.event,
        system: <[_; 1]>::try_from(args.sources.from.as_slice()).ok().map(|[system]| system),
        tool: args.tool,
        input: args.input.map(read_input).transpose()?,
        result: args.result,
        failed: args.failed,
    };
    let inventory = project.inventory(&args.sources)?;
    let fired = fire(&project.places, &inventory, &request)?;
    output::mask(Masking::Only(Known::of(&inventory, &project.places)));
    if inventory.hooks.is_empty() {
        output::warn(&project::nothing_found(&inventory));
    }
    let not_loaded = project.not_loaded_here(&inventory);
    if json {
        let mut report = to_json(&request, &fired);
        report["not_loaded_here"] = not_loaded.into();
        output::print_json(&report)?
    } else {
        output::print(&(to_text(&request, &fired) + &report::not_loaded_text(&not_loaded)))?
    }
    Ok(ExitCode::SUCCESS)
}

fn read_input(mut text: String) -> anyhow::Result<Value> {
    if text == "-" {
        text.clear();
        std::io::stdin().read_to_string(&mut text).context("`--input -` cannot read stdin")?;
    }
    let example = r#"Give an object, as in --input '{"command": "ls"}'."#;
    match hookspan_core::json::parse::<Value>(text.trim_start_matches('\u{feff}').as_bytes()) {
        Ok(input) if input.is_object() => Ok(input),
        Ok(_) => bail!("`--input` is not a JSON object. {example}"),
        Err(error) => bail!("`--input` is not JSON: {error}. {example}"),
    }
}

/// The parts of an outcome that are set: the JSON key, the words for people, and the value.
fn parts(outcome: &Outcome) -> Vec<(&'static str, &'static str, Value)> {
    let rewrites = &outcome.rewrites;
    let mut parts = vec![
        ("reason", "reason", json!(outcome.reason)),
        ("failure", "failure", json!(outcome.failure)),
        ("input", "the tool runs with", json!(rewrites.input)),
        ("command", "the shell runs", json!(rewrites.command)),
        ("env", "the shell gets the variables", json!(rewrites.env.keys().collect::<Vec<_>>())),
        (
            "result",
            "the result becomes",
            json!(rewrites.result.as_ref().map(|result| &result.text)),
        ),
        ("prompt", "the prompt becomes", json!(rewrites.prompt)),
        ("system_prompt", "the system prompt becomes", json!(rewrites.system_prompt)),
        ("history", "the history becomes", json!(rewrites.history)),
        ("tools", "the tools become", json!(rewrites.tools)),
        ("params", "the model parameters become", json!(rewrites.params)),
        ("context", "added context", json!(outcome.context)),
        (
            "keep_going",
            "the model goes on with",
            json!(outcome.keep_going.as_ref().map(|going| &going.message)),
        ),
        ("halt", "the turn ends", json!(outcome.halt)),
        ("notices", "the user is told", json!(outcome.notices)),
    ];
    parts.retain(|(key, _, value)| {
        *key == "input" && !value.is_null()
            || !(value.is_null() || *value == json!([]) || *value == json!({}))
    });
    parts
}

fn to_json(request: &FireRequest, fired: &Fired) -> Value {
    let outcome_json = |outcome: &Outcome| {
        parts(outcome).into_iter().map(|(key, _, value)| (key, value)).collect::<Value>()
    };
    let run_json = |run: &Run| {
        let mut value = report::hook_json(&run.hook, run.event, run.hook.origin.line);
        let ms = run.duration.as_secs_f64() * 1e3;
        report::merge(
            &mut value,
            json!({"ran": run.skipped.is_none(), "skipped": run.skipped, "decision": run.outcome.decision, "ms": ms}),
        );
        report::merge(
            &mut value,
            match &run.reply {
                Some(Reply::Process { code, stdout, stderr }) => {
                    json!({"exit": code, "stdout": stdout, "stderr": stderr})
                }
                Some(Reply::Text(text)) => json!({"reply": text}),
                Some(Reply::Failed(failure)) => json!({"error": failure.to_string()}),
                _ => Value::Null,
            },
        );
        report::merge(&mut value, outcome_json(&run.outcome));
        value
    };
    let mut value = json!({"event": request.event, "system": fired.event.system, "decision": fired.decision(), "reason": null});
    report::merge(&mut value, outcome_json(&fired.outcome));
    report::merge(
        &mut value,
        json!({"model_sees": fired.model_sees(), "left_out": fired.left_out, "hooks": fired.runs.iter().map(run_json).collect::<Vec<_>>()}),
    );
    value
}

fn to_text(request: &FireRequest, fired: &Fired) -> String {
    let call = fired
        .event
        .call()
        .map(|call| format!(" {} {}", call.name, output::clipped(&call.input.to_string(), 100)));
    let mut text =
        format!("{}{}\n\n", paint(BOLD, &request.event), harmless(&call.unwrap_or_default()));
    text.extend(fired.runs.iter().map(run_text));
    if fired.runs.is_empty() {
        text += "No hook listens for this event.\n\n";
    }
    text += &format!("{} {}\n", paint(BOLD, "decision:"), decision_text(fired.decision()));
    let shown_below = |key: &str| matches!(key, "context" | "keep_going" | "result");
    for (_, words, value) in parts(&fired.outcome).into_iter().filter(|(key, ..)| !shown_below(key))
    {
        text += &value_text(words, &value);
    }
    let seen = fired.model_sees();
    text + &if seen.is_empty() {
        "  the model sees nothing from the hooks\n".into()
    } else {
        value_text("the model sees", &json!(seen))
    }
}

fn run_text(run: &Run) -> String {
    let place = report::place(&run.hook.origin.file, run.hook.origin.line);
    let what = report::what(&run.hook);
    let head = format!("{} {} {what}", paint(DIM, &place), report::when(run.event, &run.hook));
    let head = head.trim_end();
    if let Some(why) = &run.skipped {
        return format!("{head}\n  {} {}\n\n", paint(DOUBTFUL, "skipped:"), harmless(why));
    }
    let (ended, output) = match &run.reply {
        Some(Reply::Process { code, stdout, stderr }) => (
            code.map_or("killed by a signal".into(), |code| format!("exit {code}")),
            field("stdout", stdout) + &field("stderr", stderr),
        ),
        Some(Reply::Text(text)) => ("answered".into(), field("reply", text)),
        Some(Reply::Matched) => ("matched".into(), String::new()),
        Some(Reply::Failed(failure)) => (harmless(&failure.to_string()), String::new()),
        _ => (
            "ran".into(),
            parts(&run.outcome).iter().map(|(_, words, value)| value_text(words, value)).collect(),
        ),
    };
    let ms = run.duration.as_secs_f64() * 1e3;
    format!("{head}\n  {ended} in {ms:.0} ms: {}\n{output}\n", decision_text(run.outcome.decision))
}

fn decision_text(decision: Decision) -> String {
    let style = match decision {
        Decision::None => PLAIN,
        Decision::Allow => GOOD,
        Decision::Deny => BAD,
        _ => DOUBTFUL,
    };
    paint(style, decision.name())
}

fn value_text(words: &str, value: &Value) -> String {
    match value {
        Value::String(text) if text.is_empty() => format!("  {words}\n"),
        Value::String(text) => field(words, text),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(|item| value_text(words, item)).collect()
        }
        other => field(words, &other.to_string()),
    }
}

/// A labelled text, indented, and cut short if it is long.
fn field(label: &str, text: &str) -> String {
    let mut lines: Vec<_> = text
        .lines()
        .take(SHOWN_LINES)
        .map(|line| harmless(&output::masked(line).chars().take(400).collect::<String>()))
        .collect();
    let more = text.lines().count().saturating_sub(SHOWN_LINES);
    if more > 0 {
        lines.push(format!("… and {} (`--format json` has all)", output::count(more, "more line")));
    }
    if lines.is_empty() {
        String::new()
    } else {
        format!("  {} {}\n", paint(DIM, &format!("{label}:")), lines.join("\n    "))
    }
}
