//! Lists the hooks of agents for which hookspan has no adapter, so that reports can name them.

use hookspan_core::{Places, Scope, adapter::UnbridgedGuard};

use crate::command::source::settings;

/// Each agent's name, and its file of hooks in a project.
const FILES: [(&str, &str); 2] =
    [("cursor", ".cursor/hooks.json"), ("windsurf", ".windsurf/hooks.json")];

pub(crate) fn hooks(places: &Places) -> Vec<UnbridgedGuard> {
    let of_file = |(agent, file)| {
        let commands = settings::commands(Scope::Project, places, file).into_iter();
        commands.map(move |(origin, what)| UnbridgedGuard { origin, what, hook_of: Some(agent) })
    };
    FILES.into_iter().flat_map(of_file).collect()
}
