//! `hookspan explain`: describes a loss, a rule or a requirement by its code.

use std::process::ExitCode;

use hookspan_adapters::check::{self, Explanation, Subject};
use serde_json::json;

use crate::output::{self, BOLD, DIM, PLAIN};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookspan explain claude-exit-1\n  hookspan explain    every code"
)]
pub(crate) struct Args {
    /// The code [default: list them all]
    code: Option<String>,
}

pub(crate) fn run(args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let id = args.code.as_deref().unwrap_or_default().trim().to_uppercase();
    // A rule and a requirement can differ in case alone, as `claude-exit-1` and `CLAUDE-EXIT-1` do.
    let is_a_code = check::explanations().iter().any(|one| Some(one.code) == args.code.as_deref());
    if let Some(text) = hookspan_conformance::requirement_text(&id).filter(|_| !is_a_code) {
        match json {
            true => output::print_json(&json!({"code": id, "kind": "requirement", "text": text})),
            false => output::print(&format!(
                "{}: a requirement of the conformance suite\n\n{text}\n",
                output::paint(BOLD, &id)
            )),
        }?;
        return Ok(ExitCode::SUCCESS);
    }
    match (&args.code, json) {
        (Some(code), true) => output::print_json(&json!(check::explain(code)?)),
        (Some(code), false) => output::print(&page(&check::explain(code)?)),
        (None, true) => output::print_json(&json!({"codes": check::explanations()})),
        (None, false) => {
            let row = |one: Explanation| {
                let consequence = output::clipped(one.consequence, 80);
                [(PLAIN, one.code.into()), (PLAIN, one.level.into()), (DIM, consequence)]
            };
            let rows: Vec<_> = check::explanations().into_iter().map(row).collect();
            output::print(&output::table(["CODE", "LEVEL", "CONSEQUENCE"], &rows))
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

fn page(Explanation { code, kind, level, consequence, fix, .. }: &Explanation) -> String {
    let (what, way_past) = match kind {
        Subject::Check => (
            format!("{level} from `hookspan check`"),
            format!(
                "\nTo silence it, pass `--ignore {code}`, put the code on a line of .hookspan-ignore,\n\
                 or write `hookspan: ignore[{code}]` in a comment on the line.\n"
            ),
        ),
        _ => (format!("a loss that `hookspan migrate` grades `{level}`"), String::new()),
    };
    let fix = if fix.is_empty() { String::new() } else { format!("\nFix: {fix}\n") };
    format!("{}: {what}\n\n{consequence}\n{fix}{way_past}", output::paint(BOLD, code))
}
