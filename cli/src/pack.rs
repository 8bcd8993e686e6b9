//! `hookspan pack`: makes a Claude Code plugin installable in other agents.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use hookspan_adapters::pack::{self, Packed, Plan, Request};
use serde_json::{Value, json};

use crate::{
    migrate::{self, Target, summary},
    output::{self, BOLD, harmless, paint, wrapped},
    report,
};

const EXAMPLES: &str = "\
Examples:
  hookspan pack --to all            In the plugin's folder
  hookspan pack my-plugin --to codex,gemini
  hookspan pack                     Bring the packages up to date
  hookspan pack --check             In CI: fail if they are stale
  hookspan pack --undo

Exits 1 if a gate is weaker, inert or unknown in a target and that has not been accepted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The plugin's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The agents to pack it for: codex, copilot, gemini, opencode, omp, or all of them
    #[arg(long, value_name = "SYSTEM", value_delimiter = ',', value_parser = migrate::target)]
    to: Vec<Target>,
    /// Accept the reported losses with these codes, or all of them. CODE:SCRIPT is for one hook
    #[arg(long, value_name = "CODE", num_args = 0.., require_equals = true, value_delimiter = ',')]
    allow_weaker: Option<Vec<String>>,
    /// What to tell a user who lacks hookspan, in place of the usual way to install it
    #[arg(long, value_name = "TEXT", value_parser = migrate::one_line)]
    install_hint: Option<String>,
    /// Write nothing, and exit 1 if a file would change
    #[arg(long, conflicts_with = "undo")]
    check: bool,
    /// Remove what was written
    #[arg(long)]
    undo: bool,
    /// Show every hook and loss
    #[arg(short, long)]
    verbose: bool,
}

pub(crate) fn run(start: Option<&Path>, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let named: PathBuf =
        [Path::new(".")].into_iter().chain(start).chain(args.folder.as_deref()).collect();
    let root = named.canonicalize().ok().filter(|root| root.is_dir()).with_context(|| {
        format!("{}: there is no such folder. Name the plugin's own folder.", named.display())
    })?;
    let to = args.to.iter().flat_map(|target| match target {
        Target::All => pack::targets(),
        Target::One(system) => vec![*system],
    });
    let request = Request {
        to: to.collect(),
        undo: args.undo,
        consent: migrate::consent(args.allow_weaker.as_deref())?,
        install_hint: args.install_hint.clone(),
    };
    output::mask(output::Masking::ByPattern);
    let mut plan = pack::plan(&root, &request)?;
    if !args.check {
        plan.apply()?;
    }
    if args.undo {
        plan.rows.clear();
    }
    match json {
        true => output::print_json(&to_json(&plan, args))?,
        false => output::print(to_text(&plan, args).trim_start_matches('\n'))?,
    }
    plan.warnings.iter().for_each(|warning| output::warn_wrapped(warning));
    let is_stale = args.check && !plan.changes.is_empty();
    Ok(crate::verdict(is_stale || plan.rows.iter().any(|row| row.is_finding())))
}

/// The package's commands as one line for a shell.
fn install_line(package: &Packed) -> String {
    let word = |word: &String| match word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/.-_@".contains(c))
    {
        true => word.clone(),
        false => shlex::try_quote(word).unwrap_or_default().into(),
    };
    let command = |words: &Vec<String>| words.iter().map(word).collect::<Vec<_>>().join(" ");
    package.installation.commands.iter().map(command).collect::<Vec<_>>().join(" && ")
}

fn to_json(plan: &Plan, args: &Args) -> Value {
    let package = |package: &Packed| {
        json!({
            "target": package.target,
            "folder": package.installation.folder,
            "install": install_line(package),
            "note": package.installation.note,
            "not_loaded": package.not_loaded,
        })
    };
    let files = plan.changes.iter().map(|(path, change)| json!({"path": path, "change": change}));
    json!({
        "packages": plan.packages.iter().map(package).collect::<Vec<_>>(),
        "hooks": plan.rows.iter().map(report::row_json).collect::<Vec<_>>(),
        "not_sources": report::unread_json(&plan.unbridged),
        "dead": report::dead_json(&plan.dead),
        "files": files.collect::<Vec<_>>(),
        "written": !args.check,
        "warnings": plan.warnings,
    })
}

fn to_text(plan: &Plan, args: &Args) -> String {
    let mut text = summary::totals(&plan.rows);
    text += &match args.verbose {
        true => format!("\n{}", report::rows_text(&plan.rows)),
        false => summary::decisions(&plan.rows) + &summary::other_losses(&plan.rows),
    };
    text += &summary::not_read(&plan.rows);
    text += &report::dead_text(&plan.dead);
    text += &report::section("Not packed:", plan.unbridged.iter().map(report::unbridged_line));
    let changes = plan.changes.iter().map(|(path, change)| (path.as_str(), *change));
    text += &summary::files(if args.check { "Stale:" } else { "Changed:" }, changes);
    text += match (plan.changes.is_empty(), args.undo, args.check) {
        (true, true, _) => "\nThere is nothing to undo.\n",
        (true, ..) => "\nEverything is up to date.\n",
        (false, _, true) => "\nRun `hookspan pack`, and commit what it changes.\n",
        _ => "",
    };
    if !args.undo && !args.check {
        text += &report::section("To install:", plan.packages.iter().map(describe));
    }
    text + &summary::findings(&plan.rows).unwrap_or_default()
}

fn describe(package: &Packed) -> String {
    let title = paint(BOLD, package.target.title());
    let parts: Vec<_> = package.not_loaded.iter().map(|part| part.title()).collect();
    let not_loaded = format!("It will not load the plugin's {}.", parts.join(", "));
    let notes =
        package.installation.note.into_iter().chain((!parts.is_empty()).then_some(&*not_loaded));
    let notes: String = notes.map(|note| wrapped(note, "    ")).collect();
    format!("  {title}\n    {}\n{notes}", harmless(&install_line(package)))
}
