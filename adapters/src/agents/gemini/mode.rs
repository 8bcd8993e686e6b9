//! Tells hooks the approval mode in which Gemini was started. It reports no later change of that.

use super::{TABLE, settings};
use crate::command::host::{agent_process, incoming::Incoming};

pub(super) fn fill(event: &mut Incoming<'_>) {
    let note = event.note("permission mode").ok();
    let name = note.as_ref().and_then(|note| note.read()).unwrap_or_else(|| {
        let name = at_start(event);
        // Without the note it is looked up again.
        note.iter().for_each(|note| drop(note.write(name)));
        name.into()
    });
    event.session.permission_mode = Some(name);
}

fn at_start(event: &Incoming<'_>) -> &'static str {
    let arguments = agent_process::own_arguments(&TABLE);
    let given = arguments.iter().enumerate().find_map(|(index, word)| match word.as_str() {
        "--yolo" | "-y" => Some("yolo".to_owned()),
        "--approval-mode" => arguments.get(index + 1).cloned(),
        _ => word.strip_prefix("--approval-mode=").map(String::from),
    });
    let set = || {
        Some(
            settings::value(&event.session.cwd, "/general/defaultApprovalMode")?
                .as_str()?
                .to_owned(),
        )
    };
    match given.or_else(set).as_deref() {
        Some("yolo") => "bypassPermissions",
        Some("auto_edit") => "acceptEdits",
        Some("plan") => "plan",
        _ => "default",
    }
}
