//! A throwaway project and home folder, and the binary run in them.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::{Value, json};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_hookspan");

/// An omp module that blocks commands that hold `forbidden`.
pub(crate) const OMP_GUARD: &str = r#"export default function (pi) {
  pi.on("tool_call", (event) => {
    if (String(event.input.command).includes("forbidden")) return { block: true, reason: "omp says no" };
  });
}
"#;

/// An Aru plugin that does the same.
pub(crate) const ARU_GUARD: &str = r#"from aru.plugins import Hooks

def plugin(ctx, options):
    hooks = Hooks()

    @hooks.on("tool.execute.before")
    def guard(event):
        if "forbidden" in event.args.get("command", ""):
            raise PermissionError("aru says no")

    return hooks
"#;

/// Claude settings with one command on one event.
pub(crate) fn settings(event: &str, matcher: &str, command: &str) -> String {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

/// A project whose path has a space. Paths that start with `~/` are in its user's home folder.
pub(crate) struct Project {
    pub(crate) base: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    /// Where workers keep their sockets.
    pub(crate) runtime: tempfile::TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self::named("my app")
    }

    pub(crate) fn named(folder: &str) -> Self {
        let base = tempfile::tempdir().unwrap();
        let real = base.path().canonicalize().unwrap();
        let root = real.join(folder);
        let home = real.join("home");
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        Self { base, root, home, runtime: tempfile::tempdir_in("/tmp").unwrap() }
    }

    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of a folder of `fixtures/projects`.
    pub(crate) fn example(name: &str) -> Self {
        Self::copy_of(&format!("projects/{name}"))
    }

    /// A copy of a folder of `fixtures`.
    pub(crate) fn copy_of(name: &str) -> Self {
        let project = Self::new();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(name).join(".");
        project.program("cp").arg("-R").arg(folder).arg(".").assert().success();
        project
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.root.join(path), |rest| self.home.join(rest))
    }

    /// Writes a file; one that starts with `#!` is executable.
    pub(crate) fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &text).unwrap();
        if text.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// Makes a symbolic link.
    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    pub(crate) fn git(&self, line: &str) {
        self.program("git").args(line.split(' ')).assert().success();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// A program in the project, with nothing of the caller's environment but `PATH`.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", &self.home)
            .env("HOOKSPAN_BIN", BINARY)
            .env("XDG_RUNTIME_DIR", self.runtime.path());
        command
    }

    /// `hookspan` with these arguments.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    /// Runs `hookspan` with the words of `line`.
    pub(crate) fn run(&self, line: &str) -> Assert {
        self.command(&line.split_whitespace().collect::<Vec<_>>()).assert()
    }

    /// As [`Project::run`], in 1.5 GB of address space and 60 s of processor time. `line` is for the shell.
    pub(crate) fn run_confined(&self, line: &str) -> Assert {
        self.confined(&format!(r#"exec "$0" {line}"#))
    }

    /// As [`Project::run_confined`], on what the shell command `feed` prints.
    pub(crate) fn feed_confined(&self, feed: &str, line: &str) -> Assert {
        self.confined(&format!(r#"{feed} | "$0" {line}"#))
    }

    fn confined(&self, script: &str) -> Assert {
        let mut shell = assert_cmd::Command::from_std(self.program("/bin/sh"));
        // macOS does not let the address space be limited.
        let limits = "ulimit -c 0; ulimit -v 1500000; ulimit -t 60";
        shell.args(["-c", &format!("{limits}; {script}"), BINARY]);
        shell.timeout(Duration::from_secs(180)).assert()
    }

    /// The JSON report of a command that exits with `code`.
    pub(crate) fn json(&self, line: &str, code: i32) -> Value {
        serde_json::from_str(&stdout(&self.run(&format!("{line} --format json")).code(code)))
            .unwrap()
    }

    /// The JSON report of `fire`.
    pub(crate) fn fire(&self, line: &str, input: Value) -> Value {
        let args: Vec<_> =
            ["fire", "--format", "json"].into_iter().chain(line.split_whitespace()).collect();
        let mut command = assert_cmd::Command::from_std(self.command(&args));
        let fired =
            command.args(["--input", "-"]).write_stdin(input.to_string()).assert().success();
        serde_json::from_str(&stdout(&fired)).unwrap()
    }

    /// Every file, link and folder of the project and the home folder, with its mode and bytes.
    pub(crate) fn tree(&self) -> BTreeMap<PathBuf, (u32, String)> {
        fn walk(folder: &Path, tree: &mut BTreeMap<PathBuf, (u32, String)>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let found = path.symlink_metadata().unwrap();
                let bytes = if found.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
                tree.insert(
                    path.clone(),
                    (found.permissions().mode(), bytes.escape_ascii().to_string()),
                );
                if found.is_dir() {
                    walk(&path, tree);
                }
            }
        }
        let mut tree = BTreeMap::new();
        walk(self.base.path(), &mut tree);
        tree
    }
}

pub(crate) fn stdout(ran: &Assert) -> String {
    String::from_utf8_lossy(&ran.get_output().stdout).into_owned()
}

pub(crate) fn stderr(ran: &Assert) -> String {
    String::from_utf8_lossy(&ran.get_output().stderr).into_owned()
}

#[track_caller]
pub(crate) fn assert_holds(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    // A report may break a line at any space.
    let flowing = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(text.contains(part) || flowing.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Waits until something has happened. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn wait_for(what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process with this id runs. One that has ended and was not collected does not.
pub(crate) fn is_running(pid: &str) -> bool {
    let listed = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    listed.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}
