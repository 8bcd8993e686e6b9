//! The `hookspan` binary: arguments and presentation.

mod check;
mod conformance;
mod explain;
mod export;
mod fire;
mod hook;
mod list;
mod log;
mod migrate;
mod output;
mod pack;
mod project;
mod report;
mod status;
mod test;
mod verify;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

const EXAMPLES: &str = "\
Examples:
  hookspan migrate --from claude --to omp,aru    Run Claude Code's hooks in omp and Aru too
  hookspan verify                                See whether they guard each agent in this folder
  hookspan check                                 Find hooks that are dead or likely wrong
  hookspan list                                  Show every hook that would load
  hookspan fire PreToolUse --tool Write --input '{\"file_path\": \".env\"}'
  hookspan conformance --subject claude          Run the suite on the real Claude Code

Exit status: 0 fine, 1 findings, 2 could not run.";

const COMPLETIONS: &str = "\
Examples:
  hookspan completions bash > ~/.local/share/bash-completion/completions/hookspan
  hookspan completions zsh > \"${fpath[1]}/_hookspan\"
  hookspan completions fish > ~/.config/fish/completions/hookspan.fish";

/// Move lifecycle hooks between coding agents, and prove that they behave the same.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    /// The project's folder [default: the nearest one upwards that has hooks or a bridge]
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// How to print the report
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: Format,
    #[command(subcommand)]
    command: Command,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For programs
    Json,
    /// For code scanning (`check` only)
    Sarif,
    /// As GitHub Actions annotations (`check` only)
    Github,
    /// For a pull request (`conformance --diff` only)
    Markdown,
}

// Only the chosen command's arguments are built, since an agent may start one for every event. A
// doc comment on a struct of arguments would replace the sentence here.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make one agent's hooks run in others, and say where they cannot
    Migrate(migrate::Args),
    /// Start each bridged agent here, and see whether the bridge really stops a call
    Verify(verify::Args),
    /// Make a Claude Code plugin installable in other agents
    Pack(pack::Args),
    /// Show what is bridged where, and whether it would work now
    Status(status::Args),
    /// Show what bridged hooks have done: what was blocked and why, and which is slow or failing
    Log(log::Args),
    /// Show every hook that would load, in run order, without running any
    List(list::Args),
    /// Print the hooks as one JSON model, which `migrate --from FILE` takes back
    Export(export::Args),
    /// Find hooks that are dead or likely wrong, without running any
    Check(check::Args),
    /// Say what a code from `check` or `migrate` means, and what to do about it
    Explain(explain::Args),
    /// Run the hooks on one made-up event, and show each answer and the result
    Fire(fire::Args),
    /// Run your own scenarios against the project's hooks, in a copy of the project
    Test(test::Args),
    /// Run the conformance suite on hookspan's engine or on a real agent
    Conformance(conformance::Args),
    /// Answer an agent's events; this is what registrations run
    Hook(hook::Args),
    /// Print a completion script for a shell
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The exit status of a command that ran: 1 if it has findings.
fn verdict(findings: bool) -> ExitCode {
    ExitCode::from(u8::from(findings))
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let json = cli.format == Format::Json;
    let project = || project::Project::open(cli.directory.as_deref());
    let is_diff = matches!(&cli.command, Command::Conformance(args) if args.is_diff());
    let ran = match cli.command {
        _ if cli.format == Format::Markdown && !is_diff => Err(anyhow::anyhow!(
            "only `conformance --diff` prints Markdown. Use `--format text` or `--format json`."
        )),
        Command::Check(args) => {
            project().and_then(|project| check::run(&project, &args, cli.format))
        }
        _ if matches!(cli.format, Format::Sarif | Format::Github) => Err(anyhow::anyhow!(
            "only `check` prints SARIF or GitHub annotations. Use `--format text` or `--format json`."
        )),
        Command::Explain(args) => explain::run(&args, json),
        Command::Migrate(args) => project().and_then(|project| migrate::run(&project, args, json)),
        Command::Verify(args) => project().and_then(|project| verify::run(&project, &args, json)),
        Command::Pack(args) => pack::run(cli.directory.as_deref(), &args, json),
        Command::Status(args) => project().and_then(|project| status::run(&project, &args, json)),
        Command::Log(args) => project().and_then(|project| log::run(&project, &args, json)),
        Command::List(args) => project().and_then(|project| list::run(&project, &args, json)),
        Command::Export(args) => project().and_then(|project| export::run(&project, &args)),
        Command::Fire(args) => project().and_then(|project| fire::run(&project, args, json)),
        Command::Test(args) => project().and_then(|project| test::run(&project, &args, json)),
        Command::Conformance(args) => conformance::run(args, cli.format),
        Command::Hook(args) => return hook::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hookspan", &mut script);
            output::print_raw(&script).map(|()| ExitCode::SUCCESS)
        }
    };
    ran.unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
