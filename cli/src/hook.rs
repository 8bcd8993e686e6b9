//! `hookspan hook`: the command that an agent runs to have the bridged hooks answer its events.

use std::{
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::{self, ExitCode},
    thread,
    time::Duration,
};

use hookspan_adapters::{
    bridge::{Address, Exit, is_background_child},
    find_project,
};
use hookspan_core::{Places, System};

use crate::project;

const FAILED: u8 = 2;
const REFUSED: u8 = 2;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent that is asking
    #[arg(long, value_name = "SYSTEM")]
    host: System,
    /// The bridge's manifest
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// The project's folder [default: the nearest one upwards that has hooks or a bridge]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Serve the tools that modules register over MCP instead
    #[arg(long)]
    mcp: bool,
    /// Fail once this time is up, for an agent that lets a call run when its own limit is reached
    #[arg(long, value_name = "SECONDS")]
    within: Option<u64>,
    /// Print the answer between two marks, as a registered line expects, and exit with 2 on a refusal
    #[arg(long)]
    framed: bool,
}

/// Exits with 2 on every failure, as on a usage error. A registered line turns that status into a
/// block, and a shim blocks when its child has exited.
pub(crate) fn run(args: &Args) -> ExitCode {
    let serve = || {
        let start = path::absolute(args.project.as_deref().unwrap_or(Path::new(".")))?;
        let home = project::home();
        let manifest = hookspan_core::absolute(&args.manifest.to_string_lossy(), &start, &home);
        let root = if args.project.is_some() { &start } else { find_project(&start, &home) };
        let places = Places::new(root, &home);
        let address = Address::new(args.host, &manifest, places).map_err(io::Error::other)?;
        // A child may outlast the event, and its parent keeps the time.
        if let Some(seconds) = args.within.filter(|_| !is_background_child()) {
            thread::Builder::new().spawn(move || {
                thread::sleep(Duration::from_secs(seconds));
                complain(&format!("they gave no answer within {seconds} s"));
                process::exit(FAILED.into())
            })?;
        }
        match args.mcp {
            true => address.serve_tools().map(|()| Exit::Answered),
            false => address.serve(args.framed),
        }
    };
    serve().map_or_else(
        |error| {
            complain(&error.to_string());
            ExitCode::from(FAILED)
        },
        |exit| {
            if exit == Exit::Refused { ExitCode::from(REFUSED) } else { ExitCode::SUCCESS }
        },
    )
}

fn complain(cause: &str) {
    let _ = writeln!(
        io::stderr(),
        "hookspan cannot run your hooks: {cause}. See `hookspan status`; HOOKSPAN_OFF=1 turns the bridge off."
    );
}
