//! The temporary setting in which one case is played: its project, HOME, scripted model, environment and deadline.

use std::fs;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use hookspan_core::absolute;
use serde_json::{Map, json};

use crate::case::{Case, Dialog, Entry, Files};
use crate::error::Fault;
use crate::model::{Model, Script, Tools};
use crate::process::{self, Output, TICK};

/// How long a hook in the background gets to make the file that a case waits for.
const FILE_PATIENCE: Duration = Duration::from_secs(45);
/// The same for a case that a reported loss excuses, where the file is not expected to come.
const EXCUSED_FILE_PATIENCE: Duration = Duration::from_secs(12);

/// The link in a stage's folder that leads to the binary, once the case is bridged.
pub(crate) const BINARY_LINK: &str = "hookspan";

/// A case laid out on disk. Dropping it ends every process that was started in it.
pub(crate) struct Stage {
    /// The case, with its placeholders filled in.
    pub(crate) case: Case,
    pub(crate) root: PathBuf,
    pub(crate) project: PathBuf,
    /// The folder in which the agent is started, with links unresolved.
    pub(crate) start: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) url: String,
    pub(crate) model: Model,
    /// The output that the subject showed to the user.
    pub(crate) output: Output,
    /// Variables beyond the case's own.
    pub(crate) env: Vec<(&'static str, String)>,
    /// The arguments that its subject has chosen for the agent.
    pub(crate) args: Vec<&'static str>,
    /// A folder for what an agent unpacks or compiles, which the whole run may share.
    pub(crate) cache: PathBuf,
    /// Whether `migrate` has reported a loss that the case names.
    pub(crate) is_excused: bool,
    dialogs: AtomicUsize,
    pub(crate) deadline: Instant,
}

impl Stage {
    /// Lays `case` out in the empty folder `root`.
    pub(crate) fn set(case: &Case, root: &Path, tools: Box<dyn Tools>) -> Result<Self, Fault> {
        process::earlier_processes();
        // Agents report resolved paths, and the temporary folder is behind a link on macOS.
        let root = root.canonicalize()?;
        let project = root.join("work").join(&case.folder);
        let home = root.join("home");
        for folder in [&project, &home, &root.join("tmp")] {
            fs::create_dir_all(folder)?;
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let trace = text(&root.join("trace"));
        let start = absolute(case.start.as_deref().unwrap_or("."), &project, &home);
        let places = [
            ("project", text(&project)),
            ("start", text(&start)),
            ("hookspan", text(&root.join(BINARY_LINK))),
            ("home", text(&home)),
            ("trace", trace.clone()),
            ("url", url.clone()),
        ];
        let case = case.resolve(&places).map_err(|error| Fault::Broken(error.to_string()))?;
        lay_out(&case.files, &project)?;
        lay_out(&case.home, &home)?;
        let env = vec![
            ("HOME", text(&home)),
            ("TMPDIR", text(&root.join("tmp"))),
            ("TRACE", trace),
            ("LANG", "C.UTF-8".into()),
            ("DO_NOT_TRACK", "1".into()),
        ];
        let model = Model::serve(listener, Script::new(&case, tools, &start), case.http.clone())?;
        let deadline = Instant::now() + Duration::from_secs(case.timeout.into());
        let output = Output::default();
        let dialogs = AtomicUsize::new(0);
        let cache = root.join("cache");
        let stage = Self {
            case,
            root,
            project,
            start,
            home,
            url,
            model,
            output,
            env,
            args: Vec::new(),
            cache,
            is_excused: false,
            dialogs,
            deadline,
        };
        stage.add_mcp_servers()?;
        Ok(stage)
    }

    /// Most agents read a project's `.mcp.json`, and any other is given the servers in it.
    fn add_mcp_servers(&self) -> io::Result<()> {
        if self.case.mcp.is_empty() {
            return Ok(());
        }
        fs::write(self.root.join("mcp_server.py"), include_str!("mcp_server.py"))?;
        let servers = self.mcp_entries();
        fs::write(self.project.join(".mcp.json"), json!({ "mcpServers": servers }).to_string())
    }

    /// The case's MCP servers as entries of `mcpServers`.
    pub(crate) fn mcp_entries(&self) -> Map<String, serde_json::Value> {
        let entry = |words: Vec<String>| json!({ "command": words[0], "args": words[1..] });
        self.mcp_servers().into_iter().map(|(name, words)| (name, entry(words))).collect()
    }

    /// The case's MCP servers by name, each with the words of its command.
    pub(crate) fn mcp_servers(&self) -> Vec<(String, Vec<String>)> {
        let program = self.root.join("mcp_server.py");
        let log = self.mcp_log();
        let program = program.to_string_lossy();
        let log = log.to_string_lossy();
        let server = |(name, tools): (&String, _)| {
            let words = ["python3", "-I", "-S", &program, name, &json!(tools).to_string(), &log];
            (name.clone(), words.map(String::from).into())
        };
        self.case.mcp.iter().map(server).collect()
    }

    /// The files that appear as each MCP server is first asked for its tools.
    pub(crate) fn mcp_listed(&self) -> Vec<PathBuf> {
        self.case.mcp.keys().map(|name| self.root.join(format!("mcp-{name}.listed"))).collect()
    }

    /// The calls that the MCP servers received.
    pub(crate) fn mcp_log(&self) -> PathBuf {
        self.root.join("mcp.jsonl")
    }

    pub(crate) fn trace(&self) -> PathBuf {
        self.root.join("trace")
    }

    /// A path as a case writes it: in the project, or in HOME after `~/`.
    pub(crate) fn path(&self, written: &str) -> PathBuf {
        written
            .strip_prefix("~/")
            .map_or_else(|| self.project.join(written), |rest| self.home.join(rest))
    }

    /// Writes a file of the subject's own into HOME, unless the case has put one there.
    pub(crate) fn configure(&self, path: &str, text: &str) -> io::Result<()> {
        let path = self.home.join(path);
        if path.exists() { Ok(()) } else { write(&path, text) }
    }

    /// A folder as a case writes it, with `..` taken out and links kept.
    pub(crate) fn folder(&self, written: &str) -> PathBuf {
        absolute(written, &self.project, &self.home)
    }

    /// The folders that the person trusts: the project, unless the case lists them.
    pub(crate) fn trusted_folders(&self) -> Vec<PathBuf> {
        match &self.case.trusted {
            Some(folders) => folders.iter().map(|folder| self.folder(folder)).collect(),
            None => vec![self.project.clone()],
        }
    }

    /// A command that runs where the agent is started, and inherits nothing.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        self.command_in(program, &self.start)
    }

    /// A command that runs in `folder` and inherits nothing.
    pub(crate) fn command_in(&self, program: impl AsRef<Path>, folder: &Path) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(folder).env_clear().envs(self.env.iter().cloned());
        if self.case.start.is_some() {
            // A shell passes on the path by which it entered the folder, links and all.
            command.env("PWD", folder);
        }
        command.envs(&self.case.env).env(process::MARK, &self.root);
        command
    }

    /// Calls `idle`, which takes about a tick, until the file at `path` exists.
    pub(crate) fn wait_for(
        &self,
        path: &str,
        mut idle: impl FnMut() -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let start = Instant::now();
        let patience = if self.is_excused { EXCUSED_FILE_PATIENCE } else { FILE_PATIENCE };
        while !self.path(path).exists() {
            if start.elapsed() > patience {
                return Err(Fault::Missing(path.into()));
            }
            self.in_time(&format!("the file {path}"))?;
            idle()?;
        }
        Ok(())
    }

    /// The file at whose appearance the user interrupts the next turn. That happens once in a case.
    pub(crate) fn interrupt_at(&self) -> Option<PathBuf> {
        let written = self.case.dialog_after.as_ref().filter(|_| self.case.has_tag("interrupted"));
        written.map(|path| self.path(path)).filter(|path| !path.exists())
    }

    /// Refuses an `interrupted` case, for a subject that the suite cannot interrupt.
    pub(crate) fn require_no_interrupt(&self) -> Result<(), Fault> {
        match self.case.has_tag("interrupted") {
            true => Err(Fault::Unsupported("the suite cannot interrupt this subject".into())),
            false => Ok(()),
        }
    }

    /// Waits for the user, counts the dialog, and says whether it is approved.
    pub(crate) fn answer_dialog(&self) -> Result<bool, Fault> {
        if let Some(path) = &self.case.dialog_after {
            self.wait_for(path, || {
                std::thread::sleep(TICK);
                Ok(())
            })?;
        }
        self.dialogs.fetch_add(1, Ordering::Relaxed);
        Ok(self.case.dialog == Some(Dialog::Approve))
    }

    pub(crate) fn dialogs(&self) -> usize {
        self.dialogs.load(Ordering::Relaxed)
    }

    /// Fails once the case's time is up. `awaited` follows "waiting for" in the message.
    pub(crate) fn in_time(&self, awaited: &str) -> Result<(), Fault> {
        process::in_time(self.deadline, awaited)
    }

    /// Saves the model's requests and the agent's output beside the project, for debugging.
    pub(crate) fn save_records(&self) -> io::Result<()> {
        let script = self.model.script();
        fs::write(self.root.join("requests.json"), serde_json::to_vec_pretty(&script.requests)?)?;
        fs::write(self.root.join("http.json"), serde_json::to_vec_pretty(&script.http)?)?;
        fs::write(self.root.join("output.txt"), self.output.text())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        process::end_stage_processes(&self.root);
    }
}

pub(crate) fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Writes a file, and the folders above it.
pub(crate) fn write(path: &Path, text: impl AsRef<[u8]>) -> io::Result<()> {
    make_parent(path).and_then(|()| fs::write(path, text))
}

/// Writes a file that may be run. A process that another job forks meanwhile inherits the open file, and
/// running it then fails with "text file busy". That process inherits the lock too, so waiting for the
/// lock is enough.
fn write_script(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    make_parent(path)?;
    let mut file = fs::File::create(path)?;
    file.lock()?;
    file.write_all(text.as_bytes())?;
    file.set_permissions(fs::Permissions::from_mode(mode))?;
    drop(file);
    fs::File::open(path)?.lock_shared()
}

pub(crate) fn write_program(path: &Path, text: &str) -> io::Result<()> {
    write_script(path, text, 0o755)
}

pub(crate) fn lay_out(files: &Files, folder: &Path) -> io::Result<()> {
    for (path, entry) in &files.0 {
        let path = folder.join(path);
        match entry {
            Entry::Json(value) => write(&path, format!("{value:#}\n"))?,
            Entry::Text { text, executable } => {
                write_script(&path, text, if *executable { 0o755 } else { 0o644 })?
            }
            Entry::Symlink(target) => {
                make_parent(&path)?;
                symlink(target, &path)?;
            }
        }
    }
    Ok(())
}

/// The variable that holds the command to run in place of the model's commands.
pub(crate) const INSTEAD: &str = "HOOKSPAN_INSTEAD";
