//! Starting and ending a worker's process.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal};
use serde_json::json;

use super::{PATIENCE, Worker};
use crate::{
    Session,
    adapter::{Launch, WorkerSpec},
    engine::{find_programs, groups::signal_group, lock, log, process},
};

/// The program that would run a worker here, or a sentence that says what to install.
pub fn find_runtime(spec: &WorkerSpec) -> Result<PathBuf, String> {
    find(spec, |name| std::env::var_os(name))
}

fn find(spec: &WorkerSpec, var: impl Fn(&str) -> Option<OsString>) -> Result<PathBuf, String> {
    let folders = var("PATH").unwrap_or_default();
    // A relative entry of PATH would find a program that came with the project.
    let search = |name: &Path| find_programs(name, &folders).find(|path| path.is_absolute());
    let WorkerSpec { runtime, variable, programs, .. } = spec;
    match var(variable).filter(|named| !named.is_empty()).map(PathBuf::from) {
        Some(named) => search(&named).ok_or_else(|| {
            format!(
                "{variable} names `{}`, which is not a program. Point it at {runtime}, or unset it",
                named.display()
            )
        }),
        None => programs.iter().find_map(|program| search(Path::new(program))).ok_or_else(|| {
            format!("{runtime} is not on PATH. Install it, or name it in {variable}")
        }),
    }
}

impl Worker {
    /// Starts the process, unless another thread or process just did, and connects to it.
    pub(super) fn start(&self, folder: &Path, session: &Session) -> io::Result<UnixStream> {
        let setup = &self.shared.setup;
        let runtime = find(self.spec, |name| setup.var(name)).map_err(io::Error::other)?;
        // The lock is on the folder's parent, which outlasts every worker and leaves no file behind.
        let parent = File::open(folder.parent().unwrap_or(folder))?;
        parent.lock()?;
        let socket = folder.join("socket");
        if let Ok(stream) = UnixStream::connect(&socket) {
            return Ok(stream);
        }
        self.kill(folder);
        self.furnish(folder, &socket, session)?;
        let output = self.shared.log.as_deref().and_then(|path| log::open(path).ok());
        let output = output.map_or_else(|| log::open(&folder.join("log")), Ok)?;
        let watchdog = ["-c", include_str!("watchdog.sh"), "hookspan-worker"].map(String::from);
        let mut child = process::command(setup, &Launch::new("/bin/sh", watchdog.into(), folder))
            .arg(setup.agent_pid.to_string())
            .args([folder, &runtime])
            .args(self.spec.args)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()?;
        let connected = await_socket(&socket, &mut child).map_err(|what| {
            let printed = fs::read_to_string(folder.join("log")).unwrap_or_default();
            let last =
                printed.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no message");
            io::Error::other(format!(
                "`{}` {what} ({last}). Check that it is {}",
                runtime.display(),
                self.spec.runtime
            ))
        });
        *lock(&self.child) = Some(child);
        connected.inspect_err(|_| self.kill(folder))
    }

    fn furnish(&self, folder: &Path, socket: &Path, session: &Session) -> io::Result<()> {
        let setup = &self.shared.setup;
        let modules: Vec<_> = (self.modules.iter())
            .map(|module| {
                let path = if module.by_name { PathBuf::from(&module.path) } else { setup.places.resolve(&module.path) };
                json!({"path": path.to_string_lossy(), "by_name": module.by_name, "options": module.options, "as_documented": module.as_documented})
            })
            .collect();
        let start = json!({
            "socket": socket.to_string_lossy(), "owner": setup.agent_pid,
            "project": setup.places.project.to_string_lossy(), "home": setup.places.home.to_string_lossy(),
            "session": serde_json::to_value(session)?, "modules": modules,
        });
        for (name, text) in
            self.spec.files.iter().copied().chain([("start.json", start.to_string().as_str())])
        {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        Ok(())
    }

    /// Ends whatever runs from `folder`, and removes it.
    pub(super) fn kill(&self, folder: &Path) {
        groups(folder).into_iter().for_each(|group| signal_group(group, Signal::KILL));
        if let Some(mut child) = lock(&self.child).take() {
            signal_group(Pid::from_child(&child), Signal::KILL);
            let _ = child.wait();
        }
        let _ = fs::remove_dir_all(folder);
    }
}

/// The process groups that watchdogs have recorded in `folder`. A watchdog outlives its record,
/// so such a number cannot have gone to anybody else's process.
fn groups(folder: &Path) -> Vec<Pid> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter_map(|name| Pid::from_raw(name.to_str()?.strip_prefix("group-")?.parse().ok()?))
        .collect()
}

fn await_socket(socket: &Path, child: &mut Child) -> Result<UnixStream, &'static str> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Ok(stream) = UnixStream::connect(socket) {
            return Ok(stream);
        }
        if !matches!(child.try_wait(), Ok(None)) {
            return Err("ended before its worker was ready");
        }
        if Instant::now() > deadline {
            return Err("did not get its worker ready in time");
        }
        thread::sleep(Duration::from_millis(1));
    }
}
