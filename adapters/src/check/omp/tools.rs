//! Comparisons with a name that none of omp's tools has.

use hookspan_core::adapter::Tools;

use super::module::Module;
use crate::{agents::omp::tools::OmpTools, rule::rules, syntax::spelling};

rules! {
    UNKNOWN_TOOL: "omp-unknown-tool", Warning,
        "No call has this name, so what depends on the comparison never happens.",
        "Use omp's lower-case names: bash, read, write, edit, grep, glob, mcp__server_tool.";
}

/// The most names that are checked. Each is compared with all the others.
const MAX_NAMES: usize = 500;

pub(super) fn check(module: &mut Module<'_>, own_tools: &[&str]) {
    let known = || OmpTools.table().iter().map(|tool| tool.name);
    let compared = |name: &str| module.facts.tool_names.iter().any(|(_, other)| other == name);
    for (span, name) in module.facts.tool_names.iter().take(MAX_NAMES) {
        let why = match name.strip_prefix("mcp__") {
            Some(rest)
                if rest.contains("__") || rest.contains(|c: char| c == '-' || c.is_uppercase()) =>
            {
                let spelt = rest.replace("__", "_").replace('-', "_").to_lowercase();
                format!("omp calls this tool `mcp__{spelt}`")
            }
            Some(_) => continue,
            None if known().chain(own_tools.iter().copied()).any(|tool| tool == name) => {
                continue;
            }
            None => match spelling::nearest(name.trim_end_matches("_file"), known()) {
                Some(meant) if compared(meant) => continue,
                Some(meant) => format!("`{name}` is not a tool; `{meant}` is"),
                None => {
                    format!("`{name}` is not a built-in tool, and no module here registers it")
                }
            },
        };
        module.report(&UNKNOWN_TOOL, *span, why);
    }
}
