//! `hookspan migrate`: makes one agent's hooks run in others, or undoes that.

pub(crate) mod summary;

use std::{path::Path, process::ExitCode};

use anyhow::{anyhow, ensure};
use hookspan_adapters::{
    Consent, Row, check,
    migrate::{self, Change, Kept, Plan, Request, Source},
};
use hookspan_core::{
    Hook, Scope, System,
    adapter::{DeadHook, Selection, UnbridgedGuard},
};
use serde_json::{Value, json};
use similar::TextDiff;

use crate::{
    output::{self, BAD, GOOD, PLAIN, count, paint},
    project::{Extras, Project, with_systems},
    report,
};

const EXAMPLES: &str = "\
Examples:
  hookspan migrate --from claude --to omp,aru
  hookspan migrate --to all                          Every agent that is installed or set up here
  hookspan migrate --to claude --dry-run             Every other system's hooks; only show the changes
  hookspan migrate --from claude --to omp --scope user
  hookspan migrate                                   Bring every bridge up to date, as after an upgrade
  hookspan migrate --allow-weaker=no-such-event      Accept one kind of loss
  hookspan migrate --to omp --undo

Exits 1 if a gate is weaker, inert or unknown in a target and that has not been accepted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The agents whose hooks to take, or a file from `export` [default: all agents]
    #[arg(long, value_name = "SYSTEM|FILE")]
    from: Option<String>,
    #[arg(help = with_systems("The agents that are to run them; `all` is those that are installed or set up in the project"))]
    #[arg(long, value_name = "SYSTEM", value_delimiter = ',', value_parser = target)]
    to: Vec<Target>,
    /// Whose hooks to take, and where to register them: project, local or user [default: project]
    #[arg(long)]
    scope: Option<Scope>,
    #[command(flatten)]
    extras: Extras,
    /// Copy the hooks and their files under .hookspan/, so that the agent's own folder can go
    #[arg(long)]
    detach: bool,
    /// Accept the reported losses with these codes, or all of them. CODE:SCRIPT is for one hook
    #[arg(long, value_name = "CODE", num_args = 0.., require_equals = true, value_delimiter = ',')]
    allow_weaker: Option<Vec<String>>,
    /// Register for every event, so that a hook which you add later needs no second migration
    #[arg(long)]
    all_events: bool,
    /// What to tell a teammate who lacks hookspan, in place of the usual way to install it
    #[arg(long, value_name = "TEXT", value_parser = one_line)]
    install_hint: Option<String>,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove what was written
    #[arg(long)]
    undo: bool,
    /// Show every hook and loss, and the limits of each target
    #[arg(short, long)]
    verbose: bool,
}

/// The combined plans of one command.
#[derive(Default)]
struct Report {
    rows: Vec<Row>,
    staying: Vec<Hook>,
    unbridged: Vec<UnbridgedGuard>,
    dead: Vec<DeadHook>,
    warnings: Vec<String>,
    notes: Vec<String>,
    changes: Vec<Change>,
    kept: Vec<Kept>,
}

impl Report {
    fn carry_out(&mut self, plan: Plan, dry_run: bool) -> anyhow::Result<()> {
        if !dry_run {
            plan.apply()?;
        }
        self.add(plan);
        Ok(())
    }

    fn add(&mut self, plan: Plan) {
        self.rows.extend(plan.rows);
        self.staying.extend(plan.staying);
        self.unbridged.extend(plan.unbridged);
        self.dead.extend(plan.dead);
        self.warnings.extend(plan.warnings);
        // Two scopes may give the same note.
        self.notes.retain(|note| !plan.notes.contains(note));
        self.notes.extend(plan.notes);
        self.changes.extend(plan.changes);
        self.kept.extend(plan.kept);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    All,
    One(System),
}

pub(crate) fn target(text: &str) -> anyhow::Result<Target> {
    match text {
        "all" => Ok(Target::All),
        name => name.parse().map(Target::One).map_err(|error| anyhow!("{error} or all")),
    }
}

/// A text that goes into a launcher's messages.
pub(crate) fn one_line(text: &str) -> anyhow::Result<String> {
    ensure!(!text.contains(char::is_control), "it must be one line");
    Ok(text.trim().into())
}

/// The agents that `all` stands for, each with the reason. With `--undo` it stands for every bridge.
fn chosen(project: &Project, args: &Args) -> anyhow::Result<Vec<(System, String)>> {
    if !args.to.contains(&Target::All) || args.undo {
        return Ok(Vec::new());
    }
    let found = migrate::agents_in_use(&project.places);
    ensure!(
        !found.is_empty(),
        "no agent is installed or set up in this project. Name one after `--to`."
    );
    Ok(found)
}

pub(crate) fn run(project: &Project, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let from = args.from.as_deref().map_or(Source::Systems(Vec::new()), |from| {
        let systems: Result<_, _> = from.split(',').map(str::parse).collect();
        systems.map_or_else(|_| Source::File(project.portable(Path::new(from))), Source::Systems)
    });
    let chosen = chosen(project, &args)?;
    let named = args.to.iter().flat_map(|target| match target {
        Target::One(system) => std::slice::from_ref(system),
        Target::All if args.undo => System::ALL,
        Target::All => &[],
    });
    let to = named.copied().chain(chosen.iter().map(|(system, _)| *system)).collect();
    let mut request = Request {
        from,
        to,
        scope: args.scope.unwrap_or(Scope::Project),
        selection: Selection::default(),
        detach: args.detach,
        consent: consent(args.allow_weaker.as_deref())?,
        all_events: args.all_events,
        install_hint: args.install_hint.clone(),
    };
    let mut plan = Report::default();
    if args.undo {
        plan.carry_out(migrate::undo(&project.places, &request)?, args.dry_run)?;
    } else {
        request.selection = project.selection(&args.extras)?;
        if request.to.is_empty() {
            refresh(project, &args, &request, &mut plan)?;
        } else {
            plan.carry_out(migrate::plan(&project.places, &request)?, args.dry_run)?;
        }
    }
    if json {
        let mut report = to_json(&plan, args.dry_run);
        report["chosen"] =
            chosen.iter().map(|(system, why)| json!({"agent": system, "why": why})).collect();
        output::print_json(&report)?;
    } else {
        let names: Vec<_> =
            chosen.iter().map(|(system, why)| format!("{} ({why})", system.title())).collect();
        if !names.is_empty() {
            output::print(
                &(output::wrapped(&format!("`all` is {}.", names.join(", ")), "") + "\n"),
            )?;
        }
        output::print(to_text(&plan, &args).trim_start_matches('\n'))?;
    }
    plan.warnings.iter().for_each(|warning| output::warn_wrapped(warning));
    Ok(crate::verdict(plan.rows.iter().any(|row| row.is_finding())))
}

pub(crate) fn consent(named: Option<&[String]>) -> anyhow::Result<Consent> {
    let Some(named) = named else { return Ok(Consent::Nothing) };
    for one in named {
        let code = one.split(':').next().unwrap_or(one);
        let known = check::explain(code)?;
        ensure!(
            known.kind == check::Subject::Loss && known.code == code,
            "{code}: this is not the code of a loss. Give `--allow-weaker` a code as `migrate` prints it."
        );
    }
    Ok(if named.is_empty() { Consent::All } else { Consent::Only(named.into()) })
}

/// Rewrites the existing bridges, for a `migrate` without a target.
fn refresh(
    project: &Project,
    args: &Args,
    request: &Request,
    report: &mut Report,
) -> anyhow::Result<()> {
    let way_out =
        "Name the agents that are to run the hooks with `--to SYSTEM`, or take `--to all`.";
    let adds = args.from.is_some() || args.detach || request.selection != Default::default();
    ensure!(!adds, "there is no target. {way_out}");
    let scopes = args.scope.as_ref().map_or(Scope::ALL, std::slice::from_ref);
    let plans = migrate::refresh(&project.places, request, scopes, args.dry_run)?;
    ensure!(!plans.is_empty(), "there is no bridge to bring up to date. {way_out}");
    plans.into_iter().for_each(|plan| report.add(plan));
    Ok(())
}

fn to_json(plan: &Report, dry_run: bool) -> Value {
    let file = |change: &Change| json!({"path": change.path, "change": verb(change), "diff": dry_run.then(|| diff(change))});
    let staying = plan.staying.iter().map(|hook| {
        report::hook_json(hook, hook.event.as_deref().unwrap_or("*"), hook.origin.line)
    });
    json!({
        "hooks": plan.rows.iter().map(report::row_json).collect::<Vec<_>>(),
        "staying": staying.collect::<Vec<_>>(),
        "not_sources": report::unread_json(&plan.unbridged),
        "not_hooks": plan.unbridged.iter().filter(|one| one.hook_of.is_none()).map(|one| json!({"source": one.origin.file, "line": one.origin.line, "what": one.what})).collect::<Vec<_>>(),
        "dead": report::dead_json(&plan.dead),
        "files": plan.changes.iter().map(file).collect::<Vec<_>>(),
        "kept": plan.kept.iter().map(|kept| json!({"path": kept.path, "from": kept.from})).collect::<Vec<_>>(),
        "written": !dry_run,
        "warnings": plan.warnings,
        "notes": plan.notes,
    })
}

/// Each hook, each loss and each note.
fn details(plan: &Report) -> String {
    let mut text = format!("\n{}{}", report::rows_text(&plan.rows), report::dead_text(&plan.dead));
    let staying = plan.staying.iter().map(|hook| {
        let place = report::place(&hook.origin.file, hook.origin.line);
        let event = hook.event.as_deref().unwrap_or("module");
        format!(
            "  {place}: {} (move it with `--scope {}`)\n",
            report::when(event, hook),
            hook.origin.scope
        )
    });
    let unbridged = plan.unbridged.iter().map(report::unbridged_line);
    text += &report::section("Not migrated:", staying.chain(unbridged));
    text + &report::section("Note:", plan.notes.iter().map(|note| output::wrapped(note, "  ")))
}

fn to_text(plan: &Report, &Args { dry_run, undo, verbose, .. }: &Args) -> String {
    let mut text = summary::totals(&plan.rows);
    text += &if verbose {
        details(plan)
    } else {
        summary::decisions(&plan.rows)
            + &summary::other_losses(&plan.rows)
            + &summary::remarks(plan)
    };
    text += &summary::not_read(&plan.rows);
    // A warning or a note says where each kept file is.
    let is_kept = |change: &&Change| plan.kept.iter().any(|kept| kept.path == change.path);
    let changes = || plan.changes.iter().filter(|change| !is_kept(change));
    let files = changes().map(|change| (change.path.as_str(), verb(change)));
    text += &summary::files(if dry_run { "Would change:" } else { "Changed:" }, files);
    if plan.changes.is_empty() {
        text += if undo {
            "\nThere is nothing to undo in the files. A session that still has the bridge stops using it.\n"
        } else {
            "\nEverything is up to date.\n"
        };
    }
    for change in changes().filter(|_| dry_run) {
        let coloured = |line: &str| match line.as_bytes().first() {
            Some(b'+') => paint(GOOD, line) + "\n",
            Some(b'-') => paint(BAD, line) + "\n",
            _ => paint(PLAIN, line) + "\n",
        };
        text.push('\n');
        text.extend(diff(change).lines().map(coloured));
    }
    if let Some(findings) = summary::findings(&plan.rows) {
        text += &findings;
    } else if !(dry_run || undo || verbose) {
        text += &format!("\n{}", summary::next_step(plan));
    }
    text
}

fn verb(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "create",
        (_, None) => "remove",
        _ => "update",
    }
}

fn diff(change: &Change) -> String {
    let name =
        |text: &Option<String>| if text.is_some() { change.path.as_str() } else { "/dev/null" };
    let old = name(&change.before);
    let new = name(&change.after);
    match change.shown() {
        Some((before, after)) => TextDiff::from_lines(&before, &after)
            .unified_diff()
            .context_radius(0)
            .header(old, new)
            .to_string(),
        None => format!(
            "--- {old}\n+++ {new}\n({})\n",
            count(
                change
                    .after
                    .as_ref()
                    .or(change.before.as_ref())
                    .map_or(0, |text| text.lines().count()),
                "line"
            )
        ),
    }
}
