//! `hookspan hook`.

use std::{
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use hookspan_adapters::{bridge::Address, find_project};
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
    /// The project's folder [default: the nearest one upwards that has hooks or a bridge]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Serve the tools that modules register over MCP instead
    #[arg(long)]
    mcp: bool,
}

/// Every failure exits 2, as a usage error does: a registered line turns that into a block, and a shim
/// blocks when its child has gone.
pub(crate) fn run(args: &Args) -> ExitCode {
    let serve = || {
        let (start, home) =
            (path::absolute(args.project.as_deref().unwrap_or(Path::new(".")))?, project::home());
        let manifest = hookspan_core::absolute(&args.manifest.to_string_lossy(), &start, &home);
        let root = if args.project.is_some() { &start } else { find_project(&start, &home) };
        let places = Places::new(root, &home);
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
