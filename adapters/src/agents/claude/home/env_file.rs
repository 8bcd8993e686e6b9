//! Runs the shell code that hooks write to `CLAUDE_ENV_FILE`, to get the shell tool's variables.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Read},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use hookspan_core::{EventKind, Hook};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{OpenEvent, environment};
use crate::command::home::payload;

/// The files may hold any code, such as a version manager's set-up.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Prints the environment, an empty entry, and the environment after the files have run.
const SCRIPT: &str = r#"env -0; printf '\0'; for f; do . "$f" >/dev/null; done; /usr/bin/env -0"#;

/// What a shell changes by itself.
const SHELLS_OWN: &[&str] = &["_", "SHLVL", "PWD", "OLDPWD"];

/// What a session's hooks have written, and the variables that it has set.
#[derive(Default)]
struct Written {
    /// Each file's event, name and text. The text is kept because the file may be cleaned away.
    files: Vec<(EventKind, String, String)>,
    variables: BTreeMap<String, String>,
}

/// By the scratch folder and the session.
static WRITTEN: Mutex<BTreeMap<(PathBuf, String), Written>> = Mutex::new(BTreeMap::new());

fn name(open: &OpenEvent<'_>, hook: &Hook) -> String {
    let seed = (&open.event.session.id, hook.origin.to_string(), hook.handler.summary());
    format!("{}-hook-{}.sh", open.row.name.to_lowercase(), payload::uuid(&seed))
}

/// Makes the file that `hook` may write to.
pub(super) fn create(open: &OpenEvent<'_>, hook: &Hook) -> io::Result<PathBuf> {
    let file = open.context.scratch()?.join(name(open, hook));
    fs::write(&file, "").map(|()| file)
}

/// Takes in what `hook` has written, and gives the variables for the shell tool if any changed.
pub(super) fn read_variables(
    open: &OpenEvent<'_>,
    hook: &Hook,
) -> io::Result<BTreeMap<String, String>> {
    let scratch = open.context.scratch()?;
    let name = name(open, hook);
    let text = String::from_utf8_lossy(&fs::read(scratch.join(&name))?).into_owned();
    let mut all = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
    let written = all.entry((scratch.into(), open.event.session.id.clone())).or_default();
    let kind = open.event.kind;
    let before = written.files.len();
    // What was set for one folder does not hold in the next.
    let is_stale = |of| kind == EventKind::CwdChanged && of == EventKind::FileChanged;
    written.files.retain(|(of, other, _)| *other != name && !is_stale(*of));
    if text.is_empty() && written.files.len() == before {
        return Ok(BTreeMap::new());
    }
    written.files.extend((!text.is_empty()).then_some((kind, name, text)));

    let mut variables = evaluate(open, scratch, &written.files)?;
    // A host can only be told a value, so a variable that is no longer set gets the agent's own.
    for name in std::mem::replace(&mut written.variables, variables.clone()).into_keys() {
        let own = open.variable(&name).unwrap_or_default();
        variables.entry(name).or_insert(own);
    }
    Ok(variables)
}

/// The variables that `written` files export when they run in turn, in a hook's surroundings.
fn evaluate(
    open: &OpenEvent<'_>,
    scratch: &Path,
    written: &[(EventKind, String, String)],
) -> io::Result<BTreeMap<String, String>> {
    let shell = environment::shell(open);
    let texts: Vec<_> = written.iter().map(|(.., text)| text).collect();
    // Copies, since a hook that is running may be writing its own file again.
    let copy = |(_, name, text): &(_, String, String)| {
        let file = scratch.join(format!("read-{name}"));
        fs::write(&file, text).map(|()| file)
    };
    let files: Vec<_> = written.iter().map(copy).collect::<io::Result<_>>()?;
    // The agent's environment need not be this process's, and can only be asked for by name.
    let words =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let own = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names =
        own.chain(words.chain(["PATH", "HOME"]).filter(|word| !word.is_empty()).map(String::from));
    let inherited: BTreeMap<_, _> =
        names.filter_map(|name| open.context.var(&name).map(|value| (name, value))).collect();
    let start = |program: &str| {
        Command::new(program)
            .args(["-c", SCRIPT, "sh"])
            .args(&files)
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
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.read_to_end(&mut bytes).map(|_| bytes)).ok();
    })?;
    let printed = receiver.recv_timeout(TIME_LIMIT);
    if printed.is_err() {
        kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    }
    child.wait()?;
    let printed = printed.map_err(|_| io::ErrorKind::TimedOut)??;

    let printed = String::from_utf8_lossy(&printed);
    let (before, after) = printed.split_once("\0\0").unwrap_or_default();
    if after.is_empty() {
        return Err(io::Error::other("its code ends the shell"));
    }
    let before: Vec<_> = before.split('\0').collect();
    let changed = after.split('\0').filter(|entry| !before.contains(entry));
    let pairs = changed.filter_map(|entry| entry.split_once('='));
    let pairs = pairs.filter(|(name, _)| !SHELLS_OWN.contains(name));
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}
