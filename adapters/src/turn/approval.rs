//! Chooses the calls that permission hooks are asked about, under an agent that asks for no approval by default.

use std::path::Path;

use hookspan_core::{
    Action, ToolCall,
    adapter::{PathBase, Tools},
};

/// Whether an agent that asks for approval on its defaults may ask before `call`.
pub(crate) fn is_usually_asked(tools: &dyn Tools, call: &ToolCall, at: PathBase<'_>) -> bool {
    tools
        .analyse(call, at)
        .map_or(true, |found| found.actions.iter().any(|action| needs_approval(action, at.cwd)))
}

fn needs_approval(action: &Action, project: &Path) -> bool {
    match action {
        Action::Read { path, .. } => !path.starts_with(project),
        Action::Run { .. }
        | Action::Write { .. }
        | Action::Edit { .. }
        | Action::Delete { .. }
        | Action::Move { .. }
        | Action::Fetch { .. }
        | Action::WebSearch { .. }
        | Action::Mcp { .. } => true,
        _ => false,
    }
}
