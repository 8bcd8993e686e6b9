//! Asks the user before the model changes hook settings or hookspan's own files.
//!
//! Claude Code asks before a write into `.claude/`, and no other host knows that these files matter.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Action, Decision, Event, Hook, Outcome, Scope, System, ToolCall, adapter::PathBase,
};

use super::Address;
use crate::{
    agents::{self, adapter, table},
    command::tools::changes::{self, Change},
    own_files::FOLDER,
};

/// Where a bridge looks for its binary in a project.
const BINARIES: [&str; 2] = [".venv/bin/hookspan", "node_modules/@hookspan"];
/// The variables that turn a bridge off, wholly or in part, or choose its binary.
const SWITCHES: [&str; 3] = ["HOOKSPAN_OFF", "HOOKSPAN_JUDGE", "HOOKSPAN_BIN"];

/// The question for the user, if `call` would change which hooks run. `hooks` are the bridge's.
pub(super) fn question(
    address: &Address,
    hooks: &[Hook],
    event: &Event,
    call: &ToolCall,
) -> Option<Outcome> {
    let changes = changes_of(address, event, call);
    if changes.is_empty() {
        return None;
    }
    let protected = protected(address, hooks);
    let what = changes.iter().find_map(|change| match change {
        Change::Migrates => Some("runs `hookspan migrate`".into()),
        Change::Writes(path) | Change::Removes(path) => {
            let is_removal = matches!(change, Change::Removes(_));
            let is_hit = is_protected(path, is_removal, &protected, &address.places.project)
                || is_script_of(path, hooks, address)
                || sets_switch(path, call);
            is_hit.then(|| format!("changes {}", address.places.portable(path)))
        }
    })?;
    let reason = format!(
        "hookspan: this call {what}, which decides how the hooks guard this session, so it needs the user's approval. If they cannot be asked, tell them the change and let them make it."
    );
    Some(Outcome::decided(Decision::Ask, reason))
}

fn changes_of(address: &Address, event: &Event, call: &ToolCall) -> Vec<Change> {
    let places = &address.places;
    let at = PathBase::new(&event.session.cwd, &places.home);
    let actions = adapter(address.host).tools.analyse(call, at).map(|found| found.actions);
    let changes = |action| match action {
        Action::Write { path, .. } | Action::Edit { path, .. } => vec![Change::Writes(path)],
        Action::Delete { path } => vec![Change::Removes(path)],
        Action::Move { from, to } => vec![Change::Removes(from), Change::Writes(to)],
        Action::Run { command, cwd, .. } => {
            let cwd = cwd.as_deref().unwrap_or(at.cwd);
            changes::of_command(
                &command,
                cwd,
                (agents::PROJECT_VARIABLE, &places.project),
                &places.home,
            )
        }
        _ => Vec::new(),
    };
    actions.unwrap_or_default().into_iter().flat_map(changes).collect()
}

/// hookspan's own files, and the hook settings of the host and of each home that protects its own.
fn protected(address: &Address, hooks: &[Hook]) -> Vec<PathBuf> {
    let Address { host, places, .. } = address;
    let is_concerned =
        |system: &&System| *system == host || hooks.iter().any(|hook| hook.system == **system);
    let tables = System::ALL.iter().filter(is_concerned).filter_map(|&system| table(system));
    let names = tables.flat_map(|table| table.settings.hook_files).chain(&[FOLDER]);
    let settings = names.flat_map(|name| [places.project.join(name), places.home.join(name)]);
    // The first file of each scope is the one that starts the bridge.
    let registrations = Scope::ALL.iter().filter_map(|&scope| {
        adapter(*host).host.files(scope, places).first().map(|file| places.resolve(file))
    });
    settings.chain(registrations).chain(BINARIES.map(|name| places.project.join(name))).collect()
}

fn is_protected(path: &Path, is_removal: bool, protected: &[PathBuf], project: &Path) -> bool {
    let path = comparable(path);
    // Removing the whole project, or its packages, does not get round a guard: the bridge then blocks.
    let takes_all_below = is_removal
        && !comparable(project).starts_with(&path)
        && !BINARIES.iter().any(|name| comparable(&project.join(name)).starts_with(&path));
    protected.iter().any(|guarded| {
        let real = comparable(guarded);
        path.starts_with(&real) || takes_all_below && real.starts_with(&path) && guarded.exists()
    })
}

/// Whether `path` is a hook's script in the folder of the agent that the hook is for.
fn is_script_of(path: &Path, hooks: &[Hook], address: &Address) -> bool {
    let is_in_own_folder = |hook: &&Hook| {
        let mut settings = table(hook.system).into_iter().flat_map(|one| one.settings.hook_files);
        let folder = settings.next().and_then(|file| file.split('/').next());
        folder.is_some_and(|folder| path.iter().any(|part| part == folder))
    };
    let mut scripts = hooks
        .iter()
        .filter(is_in_own_folder)
        .flat_map(|hook| agents::read_any(hook, &address.places).files);
    scripts.any(|script| comparable(&script).starts_with(comparable(path)))
}

/// Whether a call writes one of hookspan's variables into a file such as `.env`, which an agent reads as it starts.
fn sets_switch(path: &Path, call: &ToolCall) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    is_hidden && SWITCHES.iter().any(|name| call.input.to_string().contains(&format!("{name}=")))
}

/// A path with its links followed as far as it exists, and in lower case, since macOS ignores case.
fn comparable(path: &Path) -> PathBuf {
    let real = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    real.as_deref().unwrap_or(path).to_string_lossy().to_lowercase().into()
}
