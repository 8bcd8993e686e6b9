//! Asks the installed Codex: which hooks it has approved, and what its model says.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use hookspan_core::{
    Places, Session, System,
    adapter::{Failure, Judgement},
    engine::find_programs,
};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::command::launcher::mark;

const PATIENCE: Duration = Duration::from_secs(30);

/// A run of `codex`. Dropping it ends its process group.
struct Run {
    child: Child,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Run {
    fn start(places: &Places, args: &[&str], input: &str, limit: Duration) -> io::Result<Self> {
        let found =
            find_programs(Path::new("codex"), &places.var("PATH").unwrap_or_default()).next();
        let mut command =
            Command::new(found.ok_or_else(|| io::Error::other("`codex` is not on PATH"))?);
        command.args(args).current_dir(&places.project).process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (output, (sender, lines)) = (child.stdout.take().map(BufReader::new), mpsc::channel());
        let mut run = Self { child, lines, deadline: Instant::now() + limit };
        let pass_on = move || {
            output
                .into_iter()
                .flat_map(BufRead::lines)
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        };
        thread::Builder::new().spawn(pass_on)?;
        run.child.stdin.as_mut().map(|stdin| stdin.write_all(input.as_bytes())).transpose()?;
        Ok(run)
    }

    /// The next line, or `None` at the end.
    fn line(&self) -> io::Result<Option<String>> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Timeout) => Err(io::ErrorKind::TimedOut.into()),
            line => Ok(line.ok()),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // The child has not been collected, so its id is still its own.
        kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        self.child.wait().ok();
    }
}

fn hooks(places: &Places) -> io::Result<Value> {
    let client = json!({"clientInfo": {"name": "hookspan", "version": env!("CARGO_PKG_VERSION")}});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [places.project.to_string_lossy()]}}),
    ];
    let run = Run::start(
        places,
        &["app-server"],
        &requests.map(|one| format!("{one}\n")).concat(),
        PATIENCE,
    )?;
    while let Some(line) = run.line()? {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["id"] == 2 {
            return Ok(message["result"]["data"][0]["hooks"].clone());
        }
    }
    Err(io::Error::other("`codex app-server` gave no answer"))
}

/// Why not all of hookspan's entries in `file` are known to be approved.
pub(super) fn unapproved(file: &str, places: &Places) -> Option<String> {
    let (path, mark) = (places.resolve(file), mark(System::Codex));
    let listed = match hooks(places) {
        Ok(listed) => listed,
        Err(error) => {
            return Some(format!(
                "{file}: it is not known whether Codex has approved these hooks: {error}"
            ));
        }
    };
    let is_trusted = |hook: &&Value| {
        hook["sourcePath"]
            .as_str()
            .is_some_and(|source| Path::new(source).canonicalize().ok() == path.canonicalize().ok())
            && hook["command"].as_str().is_some_and(|command| command.contains(&mark))
            && hook["trustStatus"] == "trusted"
            && hook["enabled"] != false
    };
    let written = crate::disk::glance(&path).matches(&mark).count();
    let skipped =
        written.saturating_sub(listed.as_array().into_iter().flatten().filter(is_trusted).count());
    (skipped > 0).then(|| format!("{file}: Codex has not approved {skipped} of the {written} entries, or has them switched off"))
}

/// Puts a question to the session's model, in a run of Codex that has no hooks and cannot write.
pub(super) fn judge(
    question: &Judgement,
    session: &Session,
    limit: Duration,
) -> Result<String, Failure> {
    let mut args = vec![
        "exec",
        "--ephemeral",
        "--skip-git-repo-check",
        "--disable",
        "hooks",
        "--sandbox",
        "read-only",
    ];
    args.extend(session.model.iter().flat_map(|model| ["--model", model]));
    let ask = || {
        let input = format!("{}\n\n{}", question.system, question.prompt);
        let mut run = Run::start(&Places::new(&session.cwd, "/"), &args, &input, limit)?;
        run.child.stdin = None;
        std::iter::from_fn(|| run.line().transpose()).collect::<io::Result<Vec<_>>>()
    };
    match ask() {
        Ok(lines) if lines.is_empty() => Err(Failure::Error("`codex exec` gave no answer".into())),
        Ok(lines) => Ok(lines.join("\n")),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Failure::Timeout(limit)),
        Err(error) => Err(Failure::Error(error.to_string())),
    }
}
