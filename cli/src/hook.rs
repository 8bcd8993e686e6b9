//! `hookspan hook`.

use std::{
    io::{self, Write},
    path::{self, PathBuf},
    process::ExitCode,
};

use hookspan_adapters::bridge::Address;
use hookspan_core::{Places, System};

use crate::project;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent that is asking
    #[arg(long, value_name = "SYSTEM")]
    host: System,
    /// The bridge's manifest
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// The folder in which the agent was started
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// Serve the tools that modules register over MCP instead
    #[arg(long)]
    mcp: bool,
}

/// Every failure exits 2, as a usage error does: Claude Code reads that as a block, and a shim
/// blocks when its child has gone.
pub(crate) fn run(args: &Args) -> ExitCode {
    let serve = || {
        let places = Places::new(path::absolute(&args.project)?, project::home());
        let manifest = hookspan_core::absolute(
            &args.manifest.to_string_lossy(),
            &places.project,
            &places.home,
        );
        let address = Address::new(args.host, &manifest, places).map_err(io::Error::other)?;
        if args.mcp { address.serve_tools() } else { address.serve() }
    };
    serve().map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "hookspan cannot run your hooks: {error}. See `hookspan status`; HOOKSPAN_OFF=1 turns the bridge off.");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
