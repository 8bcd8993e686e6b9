//! The shell, the variables and the folders that Claude Code gives to a command.

use std::{fs, path::PathBuf};

use hookspan_core::{
    Hook, Session,
    adapter::{Context, Failure, Launch},
};

use super::OpenEvent;
use crate::agents::claude::source::{code, frontmatter, plugins};

/// The variables that every command gets, with the same value in every session.
const FIXED: [(&str, &str); 5] = [
    ("CLAUDECODE", "1"),
    ("CLAUDE_CODE_CHILD_SESSION", "1"),
    ("CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS", "0"),
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("NoDefaultCurrentDirectoryInExePath", "1"),
];

fn is_attended(context: &dyn Context, session: &Session) -> bool {
    context.services().is_attended(session) == Some(true)
}

/// How Claude Code would say that it was started.
pub(crate) fn entrypoint(context: &dyn Context, session: &Session) -> &'static str {
    if is_attended(context, session) { "cli" } else { "sdk-cli" }
}

/// `/bin/sh`, in the directory and with the variables that every command gets.
pub(crate) fn shell(open: &OpenEvent<'_>) -> Launch {
    let session = &open.event.session;
    let places = open.context.places();
    // Claude Code loads a project's hooks only if it starts there, so their relative paths start there too.
    let stays = session.cwd.is_dir() && !open.context.host().tools.info().starts_below;
    let cwd = if stays { &session.cwd } else { &places.project };
    let mut launch = Launch::new("/bin/sh", Vec::new(), cwd);
    launch.env.extend(open.run_settings().env.clone());
    let own = [
        ("CLAUDE_PROJECT_DIR", places.project.to_string_lossy().into_owned()),
        ("CLAUDE_CODE_SESSION_ID", session.id.clone()),
        ("CLAUDE_CODE_ENTRYPOINT", entrypoint(open.context, session).into()),
        ("CLAUDE_CODE_SESSION_ATTENDED", u8::from(is_attended(open.context, session)).to_string()),
        ("AI_AGENT", format!("claude-code_{}_harness", VERSION.replace('.', "-"))),
        ("CLAUDE_PID", open.context.agent_pid().to_string()),
    ];
    launch.env.extend(FIXED.map(|(name, value)| (name.into(), value.into())));
    launch.env.extend(own.map(|(name, value)| (name.into(), value)));
    launch
}

/// The folders that a hook may name as `${NAME}` where no shell expands them. An error is
/// hookspan's own failure.
pub(crate) fn folders(open: &OpenEvent<'_>, hook: &Hook) -> Result<Vec<(String, String)>, Failure> {
    let places = open.context.places();
    let mut folders = vec![("CLAUDE_PROJECT_DIR", places.project.clone())];
    if let Some(plugin) = &hook.origin.plugin {
        let data = plugins::data_folder(plugin, places);
        if let Err(error) = fs::create_dir_all(&data)
            && code::read(hook, places).may_name("CLAUDE_PLUGIN_DATA")
        {
            let cause = format!("it cannot make {}: {error}. Make that folder", data.display());
            return Err(Failure::Unavailable(cause));
        }
        folders.push(("CLAUDE_PLUGIN_ROOT", places.resolve(&plugin.root)));
        folders.push(("CLAUDE_PLUGIN_DATA", data));
    } else if let Some(folder) = frontmatter::skill_folder(&hook.origin.file, places) {
        folders.push(("CLAUDE_PLUGIN_ROOT", folder));
    }
    let spelt = |(name, path): (&str, PathBuf)| (name.into(), path.to_string_lossy().into());
    Ok(folders.into_iter().map(spelt).collect())
}

/// The version of Claude Code whose records these are.
pub(crate) const VERSION: &str = "2.1.358";
