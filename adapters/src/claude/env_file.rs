//! `CLAUDE_ENV_FILE`: shell code from SessionStart hooks, which sets variables for the shell tool.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Read},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use hookspan_core::{Effect, Hook};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{home::Occasion, job, transcript};

/// The files may hold any code, such as a version manager's set-up.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Prints the environment, an empty entry, and the environment after the files have run.
const SCRIPT: &str = r#"env -0; printf '\0'; for f; do . "$f" >/dev/null; done; /usr/bin/env -0"#;

/// What a shell changes by itself.
const SHELLS_OWN: &[&str] = &["_", "SHLVL", "PWD", "OLDPWD"];

/// The file that `hook` may write to, on an event that has one.
pub(super) fn path(occasion: &Occasion<'_>, hook: &Hook) -> Option<PathBuf> {
    if !occasion.row.can(Effect::SetEnv) {
        return None;
    }
    let seed = (&occasion.event.session.id, hook.origin.to_string(), hook.handler.summary());
    let name = format!("sessionstart-hook-{}.sh", transcript::uuid(&seed));
    Some(occasion.context.scratch().ok()?.join(name))
}

/// The variables that `files` export when they run in turn, in a hook's surroundings.
pub(super) fn evaluate(
    occasion: &Occasion<'_>,
    files: &[PathBuf],
) -> io::Result<BTreeMap<String, String>> {
    let shell = job::shell(occasion);
    // The agent's environment need not be this process's, and can only be asked for by name.
    let texts: Vec<_> = files.iter().map(fs::read_to_string).collect::<io::Result<_>>()?;
    let words =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let own = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names =
        own.chain(words.chain(["PATH", "HOME"]).filter(|word| !word.is_empty()).map(String::from));
    let inherited: BTreeMap<_, _> =
        names.filter_map(|name| occasion.context.var(&name).map(|value| (name, value))).collect();
    let start = |program: &str| {
        Command::new(program)
            .args(["-c", SCRIPT, "sh"])
            .args(files)
            .env_clear()
            .envs(&inherited)
            .envs(shell.env.iter().cloned())
            .current_dir(&shell.cwd)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
    };
    // At home it is the Bash tool's shell that reads them.
    let mut child = start("bash").or_else(|_| start(&shell.program))?;
    let (sender, receiver) = mpsc::channel();
    let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.read_to_end(&mut bytes).map(|_| bytes)).ok();
    });
    let printed = receiver.recv_timeout(TIME_LIMIT);
    if printed.is_err() {
        kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    }
    child.wait()?;
    let printed = printed.map_err(|_| io::ErrorKind::TimedOut)??;

    let printed = String::from_utf8_lossy(&printed);
    let (before, after) = printed.split_once("\0\0").unwrap_or_default();
    let before: Vec<_> = before.split('\0').collect();
    let changed = after.split('\0').filter(|entry| !before.contains(entry));
    let pairs = changed.filter_map(|entry| entry.split_once('='));
    let pairs = pairs.filter(|(name, _)| !SHELLS_OWN.contains(name));
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}
