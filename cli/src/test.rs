//! `hookspan test`: plays a project's own tests of its hooks, and prints the results.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use hookspan_adapters::{Inventory, is_installed, pack, secrets::Known};
use hookspan_conformance::{CaseResult, Network, Runner, Scenarios, Status};
use hookspan_core::{
    Places, Scope, System,
    adapter::{Damage, Selection},
};
use serde_json::json;

use crate::{
    output::{self, BAD, DIM, GOOD, Masking, harmless, paint},
    project::{self, Project},
};

const REFERENCE: &str = "reference";
const ALL: &str = "all";
const EXAMPLES: &str = "\
Examples:
  hookspan test --init                 Write a first hookspan-tests.toml from the project's hooks
  hookspan test
  hookspan test --on claude,omp,aru    Prove a migration on the real agents; no model is needed";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Scenario files, or folders of them [default: hookspan-tests.toml]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where to run them: hookspan's engine, real agents on PATH, or `all` of those agents
    #[arg(long, value_name = "SUBJECT", value_delimiter = ',', default_value = REFERENCE, value_parser = subjects())]
    on: Vec<String>,
    /// Add a Claude Code plugin's folder
    #[arg(long = "plugin-dir", value_name = "DIR")]
    plugin_dirs: Vec<PathBuf>,
    /// Write a starter file from the project's hooks, and run nothing
    #[arg(long)]
    init: bool,
    /// Keep each test's copy, with the model's requests and the agent's output
    #[arg(long)]
    keep: bool,
}

fn subjects() -> PossibleValuesParser {
    PossibleValuesParser::new(
        [REFERENCE, ALL].into_iter().chain(System::ALL.iter().map(|system| system.name())),
    )
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let places = &project.places;
    let mut selection = Selection::default();
    selection.plugin_dirs = project.existing(&args.plugin_dirs, "--plugin-dir")?;
    let packed = packed_targets(places, args)?;
    if packed.is_some() {
        selection.plugin_dirs = vec![".".into()];
    }
    let mut inventory = Inventory::read(places, System::ALL, &selection)?;
    // The copy has a home folder of its own, and a packed plugin is tested alone.
    inventory.hooks.retain(|found| {
        let origin = &found.hook.origin;
        origin.scope != Scope::User && (packed.is_none() || origin.plugin.is_some())
    });
    if let Some(fault) = [Scope::Project, Scope::Local]
        .into_iter()
        .find_map(|scope| inventory.fault(Damage::File, Some(scope)))
    {
        return Err(fault.into());
    }
    let home =
        inventory.hooks.first().with_context(|| project::nothing_found(&inventory))?.hook.system;
    let mut paths: Vec<_> =
        args.paths.iter().map(|path| places.resolve(&project.portable(path))).collect();
    if paths.is_empty() {
        paths.push(places.resolve(Scenarios::USUAL_FILE));
    }
    let first = places.portable(&paths[0]);
    if args.init {
        let written = File::create_new(&paths[0]).and_then(|mut file| {
            let text = Scenarios::starter(&inventory, places);
            file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(&paths[0])))
        });
        written.map_err(|error| {
            anyhow::anyhow!(
                "{first}: cannot be written: {error}. Name another file after `--init`."
            )
        })?;
        match json {
            true => output::print_json(&json!({"written": first}))?,
            false => output::print(&format!(
                "Wrote {}. Fill in what your hooks must deny, then run `hookspan test`.\n",
                harmless(&first)
            ))?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        paths[0].exists(),
        "{first}: there is no such file. `hookspan test --init` writes a first one."
    );
    let scenarios = Scenarios::load(
        &places.project,
        &paths,
        &selection.plugin_dirs.iter().map(|dir| plugin_folder(dir, places)).collect::<Vec<_>>(),
    )?;
    let subjects = chosen(args, places, packed.as_deref().unwrap_or(System::ALL))?;
    if subjects.iter().any(|&subject| subject != REFERENCE)
        && let Network::Open { reason } = Network::isolate()
    {
        output::warn(&format!("The agents can reach the network, because {reason}."));
    }
    let binary = std::env::current_exe().context("cannot find hookspan's own binary")?;
    let runner = |subject: &str| match subject.parse() {
        Ok(system) => Runner::agent(system, &binary),
        Err(_) => Runner::new(subject, &binary),
    };
    let runners: Vec<_> = subjects.into_iter().map(runner).collect::<Result<_, _>>()?;
    output::mask(Masking::Only(Known::of(&inventory, places)));
    let mut results = Vec::new();
    for mut runner in runners {
        runner.keep = args.keep;
        let played = scenarios.run(&runner, home, &|_| {})?;
        if !json {
            output::print(&played.iter().map(describe).collect::<String>())?;
        }
        results.extend(played);
    }
    let failed = results.iter().filter(|result| result.status != Status::Pass).count();
    let passed = results.len() - failed;
    if json {
        let test = |result: &CaseResult| {
            json!({
                "name": result.shows, "source": result.id, "subject": result.subject, "status": result.status,
                "reason": result.reason, "mismatches": result.mismatches, "folder": result.folder,
            })
        };
        output::print_json(
            &json!({"summary": {"passed": passed, "failed": failed}, "tests": results.iter().map(test).collect::<Vec<_>>()}),
        )?;
    } else {
        output::print(&format!("\n{passed} passed, {failed} failed\n"))?;
    }
    Ok(crate::verdict(failed > 0))
}

/// If the project is a packed plugin, the agents that can install it.
fn packed_targets(places: &Places, args: &Args) -> anyhow::Result<Option<Vec<System>>> {
    if !pack::is_packed(&places.project) {
        return Ok(None);
    }
    let plan = pack::plan(&places.project, &pack::Request::default())?;
    ensure!(
        plan.changes.is_empty() || args.on == [REFERENCE],
        "the plugin has changed since it was packed. Run `hookspan pack` first."
    );
    let targets = plan.packages.iter().map(|package| package.target);
    Ok(Some([pack::PLUGIN_HOME].into_iter().chain(targets).collect()))
}

/// The subjects to play on, with the installed ones of `agents` in place of `all`.
fn chosen<'a>(args: &'a Args, places: &Places, agents: &[System]) -> anyhow::Result<Vec<&'a str>> {
    let mut subjects: Vec<_> =
        args.on.iter().map(String::as_str).filter(|&name| name != ALL).collect();
    if args.on.iter().any(|name| name == ALL) {
        let installed = agents.iter().filter(|&&system| is_installed(places, system));
        let installed: Vec<_> = installed.map(|system| system.name()).collect();
        ensure!(
            !installed.is_empty(),
            "no agent is on PATH. Install one, or leave out `--on` to use hookspan's own engine."
        );
        subjects.retain(|name| !installed.contains(name));
        subjects.extend(installed);
    }
    Ok(subjects)
}

/// A plugin's folder as a test's copy of the project can reach it, whose home folder is another.
fn plugin_folder(portable: &str, places: &Places) -> String {
    match portable.starts_with('~') {
        true => places.resolve(portable).to_string_lossy().into(),
        false => portable.into(),
    }
}

fn describe(result: &CaseResult) -> String {
    let status = paint(
        if result.status == Status::Pass { GOOD } else { BAD },
        &format!("{:<5}", result.status),
    );
    let mut text = format!(
        "{status} {:<9}  {}  {}\n",
        result.subject,
        output::name(&result.shows),
        paint(DIM, &result.id)
    );
    let mismatches = result
        .mismatches
        .iter()
        .flat_map(|one| [("expected", one.expected.clone()), ("observed", one.observed.clone())]);
    let folder = result.folder.iter().map(|folder| ("copy", folder.display().to_string()));
    for (label, value) in result
        .reason
        .iter()
        .map(|reason| ("reason", reason.clone()))
        .chain(mismatches)
        .chain(folder)
    {
        text += &format!("      {label}: {}\n", harmless(&value));
    }
    text
}
