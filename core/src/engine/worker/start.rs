//! Starts and ends a worker's process.

use std::{
    fs::{self, File},
    io,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{RESPONSE_LIMIT, Worker, runtime};
use crate::{
    Session,
    adapter::Launch,
    engine::{group::Group, lock, log, process},
};

impl Worker {
    /// Starts the process, unless another thread or process just did, and connects to it.
    pub(super) fn start(&self, folder: &Path, session: &Session) -> io::Result<UnixStream> {
        let setup = &self.shared.setup;
        self.refuse_to_start()?;
        let runtime = runtime::find_runtime(self.spec, &setup.places).map_err(io::Error::other)?;
        // The lock is on the folder's parent, which outlasts every worker and leaves no file behind.
        let parent = File::open(folder.parent().unwrap_or(folder))?;
        parent.lock()?;
        let socket = folder.join("socket");
        if let Ok(stream) = UnixStream::connect(&socket) {
            return Ok(stream);
        }
        self.warn_of_restart();
        self.kill(folder);
        self.write_files(folder, &socket, session)?;
        let output = self.shared.log.as_deref().and_then(|path| log::open(path).ok());
        let output = output.map_or_else(|| log::open(&folder.join("log")), Ok)?;
        let watchdog = ["-c", include_str!("watchdog.sh"), "hookspan-worker"].map(String::from);
        let cwd = if self.spec.in_project { &setup.places.project } else { folder };
        let mut command = process::command(setup, &Launch::new("/bin/sh", watchdog.into(), cwd));
        command
            .arg(setup.agent_pid.to_string())
            .args([folder, &runtime])
            .args(self.spec.args)
            .args(self.spec.in_project.then_some(folder))
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let child = Group::start(&mut command)?;
        let connected = await_socket(&socket, &child).map_err(|what| {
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

    /// Fails if a module is known to hang, or has lost its file since the session loaded it.
    fn refuse_to_start(&self) -> io::Result<()> {
        if let Some(cause) = self.hang_record()?.read() {
            return Err(io::Error::other(cause));
        }
        let setup = &self.shared.setup;
        let mut files = self.modules.iter().filter(|module| !module.by_name && setup.keeps_modules);
        match files.find(|module| !setup.places.resolve(&module.path).exists()) {
            Some(gone) => Err(io::Error::other(format!(
                "{} is gone, and its worker with it. Restore the file, or start the agent again",
                gone.path
            ))),
            None => Ok(()),
        }
    }

    /// A guard that has lost its state may let through what it would have stopped.
    fn warn_of_restart(&self) {
        let setup = &self.shared.setup;
        let has_run =
            || lock(&self.child).is_some() || !setup.module_state().is_first_time(&self.key);
        if setup.keeps_modules && has_run() {
            lock(&self.warning).get_or_insert_with(|| {
                let runtime = self.spec.runtime;
                format!("hookspan: the {runtime} worker had ended. Its modules were loaded again, and have lost their state.")
            });
        }
    }

    fn write_files(&self, folder: &Path, socket: &Path, session: &Session) -> io::Result<()> {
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

    /// Ends whatever runs from `folder`, and removes it. A worker that another process started is
    /// not signalled from here: its watchdog ends it on seeing the folder go.
    pub(super) fn kill(&self, folder: &Path) {
        if let Some(child) = lock(&self.child).take() {
            child.kill();
        }
        let _ = fs::remove_dir_all(folder);
    }
}

/// What a runtime did instead of opening its socket.
#[derive(Debug, thiserror::Error)]
enum NotReady {
    #[error("ended before its worker was ready")]
    Ended,
    #[error("did not get its worker ready in time")]
    Late,
}

fn await_socket(socket: &Path, child: &Group) -> Result<UnixStream, NotReady> {
    let deadline = Instant::now() + RESPONSE_LIMIT;
    loop {
        if let Ok(stream) = UnixStream::connect(socket) {
            return Ok(stream);
        }
        if !matches!(child.exit(), Ok(None)) {
            return Err(NotReady::Ended);
        }
        if Instant::now() > deadline {
            return Err(NotReady::Late);
        }
        thread::sleep(Duration::from_millis(1));
    }
}
