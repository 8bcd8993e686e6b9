//! The project's chores: `cargo xtask <chore>`.

#[cfg(test)]
mod agent_names;
mod bench;
mod browser;
mod differ;
mod drift;
mod fuzz;
#[cfg(test)]
mod imports;
mod install;
mod lint;
mod matrix;
mod recordings;
mod shell;
mod ship;
mod situations;
mod suite;
mod test;

use std::io::{self, Write};
use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask <chore>

  conformance [ARGS]          run `hookspan conformance ARGS`, installing the agent that --subject names
  lint [rust|macos|python|ts|workflows|licences]...
                              check formatting, lints, types and licences
  test [--no-agents]          lint, all tests, the reference suite, and a sample of cases on each real agent
  browser                     try the HTML report's filters in Chromium, as `test` does
  matrix [--jobs N] [--binary FILE] [RUN]...
                              play every dialect on every real agent, and store each result as it comes in
                              fixtures/baselines/RUN.tsv and docs/results.md (a run reads claude-on-omp, gpt-5.5 or codex-alone)
  matrix --new [RUN]...       play only the cases that are edited or unplayed, as after an interruption
  matrix --failed [RUN]...    play only the cases that failed or got worse
  matrix --stored             play nothing: list those cases, and write the page again
  matrix --accept [RUN]...    stop listing the cases that got worse
  situations [--resume] [--keep] [--jobs N] [--binary FILE] [SITUATION|AGENT]...
                              play the sentinels in each situation of fixtures/situations, at home and on every
                              other agent, and rewrite fixtures/baselines/situations.json
  situations --sample         play a few of those cells, and store nothing
  situations --stored         print the table of the stored results, and run nothing
  drift AGENT[@VERSION] [ID]...
                              compare that version, or the newest, with the pinned one: cases (all, or those
                              whose id starts so), what hooks are given, the model's tools, and Codex's defaults
  drift AGENT@VERSION --adopt list it as confirmed, after a whole run in which nothing got worse
  differ --subject AGENT [--rules|--permissions] [--seed N] [--count N]
                              play generated scenarios on a real agent and on the reference, and compare them
  record [--binary FILE] [AGENT]...
                              write down what each real agent gives a hook, in fixtures/recordings
  compare [--binary FILE] [CELL]...
                              compare that with what the hook is given elsewhere, as `test` does
                              (a cell reads claude-on-omp or claude-on-fire)
  fuzz SECONDS [TARGET]...    fuzz each of hookspan's own parsers for that long
  mutants [ARGS]              run cargo-mutants on the core's pure modules
  bench [--binary FILE] [--quick] [ROW]...
                              measure speed on a release build. With no row and without --quick, also rewrite
                              docs/performance.md (rows: agents, events, rules, late, migrate, growth, memory; agents:codex
                              and late:codex are one host's). --quick only checks that each measurement works
  pages                       rewrite the pages of checks, losses and compatibility, and the schema of the model
  dist [--musl|--binary FILE] build and try this machine's archive, wheel and npm packages, in target/dist/
  try-install git|package     install the last commit with an empty home folder, migrate, and run the suite
  install NAME...             install pinned tools into .cache/ without running them";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let done = match args.split_first().map(|(chore, rest)| (&**chore, rest)) {
        Some(("conformance", rest)) => suite::conformance(rest),
        Some(("lint", rest)) => lint::run(rest).map(exit_code),
        Some(("test", [])) => test::run(true).map(exit_code),
        Some(("test", [flag])) if flag == "--no-agents" => test::run(false).map(exit_code),
        Some(("drift", [agent, rest @ ..])) => drift::run(agent, rest),
        Some(("browser", [])) => suite::Suite::build(&[])
            .and_then(|suite| browser::check_filters(&suite))
            .map(|()| ExitCode::SUCCESS),
        Some(("matrix", rest)) => matrix::run(rest).map(exit_code),
        Some(("situations", [flag])) if flag == "--stored" => situations::section()
            .and_then(|section| Ok(write!(io::stdout(), "{section}")?))
            .map(|()| ExitCode::SUCCESS),
        Some(("situations", rest)) => situations::run(rest).map(exit_code),
        Some(("fuzz", [seconds, targets @ ..])) => fuzz::parsers(seconds, targets).map(exit_code),
        Some(("mutants", rest)) => fuzz::mutants(rest).map(exit_code),
        Some(("bench", rest)) => bench::run(rest),
        Some(("peak", [program, rest @ ..])) => bench::report_peak(program, rest),
        Some(("pages", [])) => suite::write_pages().map(|()| ExitCode::SUCCESS),
        Some(("dist", rest)) => ship::dist(rest).map(|()| ExitCode::SUCCESS),
        Some(("try-install", [way])) => ship::try_install(way).map(|()| ExitCode::SUCCESS),
        Some(("record", rest)) => recordings::record(rest).map(|()| ExitCode::SUCCESS),
        Some(("compare", rest)) => recordings::compare(rest).map(exit_code),
        Some(("differ", rest)) => differ::run(rest),
        Some(("install", names @ [_, ..])) => install::by_name(names).map(|()| ExitCode::SUCCESS),
        Some(("help" | "--help" | "-h", [])) => {
            writeln!(io::stdout(), "{USAGE}").map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
        _ => Err(anyhow::anyhow!("expected a chore\n\n{USAGE}")),
    };
    done.unwrap_or_else(|error| {
        shell::say(&format!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn exit_code(failures: shell::Failures) -> ExitCode {
    if failures.0.is_empty() {
        return ExitCode::SUCCESS;
    }
    shell::say(&format!("failed: {}", failures.0.join(", ")));
    ExitCode::FAILURE
}
