//! `hookspan export`: writes a project's hooks as one portable file.

use std::process::ExitCode;

use hookspan_adapters::{Model, secrets};
use hookspan_core::{Handler, Hook, Scope};

use crate::{
    output,
    project::{self, Project, Sources},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookspan export --from claude --scope project > hooks.json\n  hookspan migrate --from hooks.json --to omp"
)]
pub(crate) struct Args {
    #[command(flatten)]
    sources: Sources,
    /// Take only the hooks of one scope: project, local or user [default: all]
    #[arg(long)]
    scope: Option<Scope>,
    /// Print the model's JSON Schema instead
    #[arg(long)]
    schema: bool,
}

pub(crate) fn run(project: &Project, args: &Args) -> anyhow::Result<ExitCode> {
    if args.schema {
        return output::print_raw(Model::schema().as_bytes()).map(|()| ExitCode::SUCCESS);
    }
    let mut inventory = project.inventory(&args.sources)?;
    inventory.hooks.retain(|found| args.scope.is_none_or(|scope| found.hook.origin.scope == scope));
    let model = Model::of(&inventory, &project.places)?;
    if model.hooks.is_empty() {
        output::warn(&project::nothing_found(&inventory));
    }
    if model.hooks.iter().any(|hook| hook.origin.scope != Scope::Project) && args.scope.is_none() {
        output::warn(
            "The model holds private hooks too. Before you share it, export with `--scope project`.",
        );
    }
    let may_hold_secret = |hook: &Hook| match &hook.handler {
        Handler::Http { url, headers, .. } => !headers.is_empty() || secrets::hide(url) != *url,
        other => secrets::hide(&other.summary()) != other.summary(),
    };
    if model.hooks.iter().any(may_hold_secret) {
        output::warn(
            "The model holds passwords or http headers as they are written in your settings. Keep it as private as those.",
        );
    }
    output::print_raw(model.to_json().as_bytes()).map(|()| ExitCode::SUCCESS)
}
