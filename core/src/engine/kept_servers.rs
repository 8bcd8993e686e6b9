//! Lets one process keep an MCP server for a whole session, under a host that starts a process for each event.
//!
//! The first process to need the server listens on a socket in the session's state. It stays for as
//! long as that socket and the agent do, and makes the calls of later processes for them.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{Pid, test_kill_process},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Shared, completion::Completion, running::BackgroundJob, state::digest};
use crate::adapter::{Failure, Launch, Reply};

/// How often the keeper looks whether the session has ended.
const LOOK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };

#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) tool: String,
    pub(super) arguments: Value,
    pub(super) limit: Duration,
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Text(String),
    Timeout(Duration),
    /// The handler's own failure.
    Failed(String),
    /// hookspan's failure.
    Broken(String),
}

/// Makes a call on the session's instance of the server. This process becomes its keeper if it has none.
pub(super) fn call(shared: &Arc<Shared>, launch: &Launch, call: &Call) -> Completion {
    let answer = connect(shared, launch).and_then(|stream| exchange(&stream, call));
    match answer {
        Ok(Answer::Text(text)) => Completion::text(Ok(text)),
        Ok(Answer::Timeout(limit)) => Completion::text(Err(Failure::Timeout(limit))),
        Ok(Answer::Failed(why)) => Completion::failed(why),
        Ok(Answer::Broken(cause)) => Completion::Broken(cause),
        Err(error) => Completion::Broken(format!(
            "it cannot reach the session's MCP server: {error}. Try again"
        )),
    }
}

fn connect(shared: &Arc<Shared>, launch: &Launch) -> io::Result<UnixStream> {
    let folder = shared.setup.session_state().folder()?;
    let path = folder.join(digest((&launch.program, &launch.args)));
    // Of two events at once, only one may become the keeper.
    let lock = fs::File::create(path.with_extension("lock"))?;
    lock.lock()?;
    UnixStream::connect(&path).or_else(|_| {
        // A keeper that was killed has left its socket.
        fs::remove_file(&path).ok();
        let keeper = Keeper {
            listener: UnixListener::bind(&path)?,
            path: path.clone(),
            launch: launch.clone(),
            shared: Arc::clone(shared),
            _job: BackgroundJob::new(shared, false),
        };
        thread::Builder::new().spawn(move || keeper.serve())?;
        UnixStream::connect(&path)
    })
}

fn exchange(mut stream: &UnixStream, call: &Call) -> io::Result<Answer> {
    writeln!(stream, "{}", serde_json::to_string(call)?)?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

struct Keeper {
    listener: UnixListener,
    path: PathBuf,
    launch: Launch,
    shared: Arc<Shared>,
    /// Makes the process wait for the keeper before it ends.
    _job: BackgroundJob,
}

impl Keeper {
    fn serve(&self) {
        thread::scope(|scope| {
            while self.path.exists() && is_alive(self.shared.setup.agent_pid) {
                let mut listening = [PollFd::new(&self.listener, PollFlags::IN)];
                if poll(&mut listening, Some(&LOOK_INTERVAL)) == Ok(1)
                    && let Ok((stream, _)) = self.listener.accept()
                {
                    // A caller that gets no answer fails its event.
                    scope.spawn(move || drop(self.answer(&stream)));
                }
            }
        });
    }

    fn answer(&self, mut stream: &UnixStream) -> io::Result<()> {
        let mut line = String::new();
        BufReader::new(stream).read_line(&mut line)?;
        let answer = match self.shared.servers.call(
            &self.shared,
            &self.launch,
            serde_json::from_str(&line)?,
        ) {
            Completion::Replied(Reply::Text(text)) => Answer::Text(text),
            Completion::Replied(Reply::Failed(Failure::Timeout(limit))) => Answer::Timeout(limit),
            Completion::Replied(Reply::Failed(failure)) => Answer::Failed(failure.to_string()),
            Completion::Broken(cause) => Answer::Broken(cause),
            _ => Answer::Broken(super::BUG.into()),
        };
        writeln!(stream, "{}", serde_json::to_string(&answer)?)
    }
}

/// In a sandbox the agent's process may be out of reach, which does not mean that it is gone.
fn is_alive(id: u32) -> bool {
    Pid::from_raw(id.cast_signed()).is_some_and(|id| test_kill_process(id) != Err(Errno::SRCH))
}
