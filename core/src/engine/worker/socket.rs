//! One open socket to a worker, and the messages on it. `docs/architecture.md` has the protocol.

use std::{
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Session, ToolDefinition,
    engine::{process::ANSWER_LIMIT, running::POLL_INTERVAL},
};

/// An open socket, and what the process at its other end has loaded.
pub(super) struct Socket {
    stream: BufReader<UnixStream>,
    pub(super) folder: PathBuf,
    pub(super) modules: Vec<Loaded>,
}

#[derive(Deserialize)]
pub(super) struct Description {
    pub(super) modules: Vec<Loaded>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Loaded {
    pub(super) handlers: Vec<String>,
    pub(super) tools: Vec<ToolDefinition>,
    /// Why it did not load, as it would not at home.
    pub(super) error: Option<String>,
    /// Why it did not load here, although it may at home.
    pub(super) broken: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub(super) enum Request<'a> {
    Describe,
    Call {
        module: usize,
        handler: usize,
        event: &'a str,
        payload: &'a Value,
        session: &'a Session,
        timeout: Option<f64>,
    },
    Tool {
        module: usize,
        name: &'a str,
        input: &'a Value,
        session: &'a Session,
    },
    Quit,
}

impl Socket {
    pub(super) fn new(stream: UnixStream, folder: PathBuf) -> Self {
        Self { stream: BufReader::new(stream), folder, modules: Vec::new() }
    }

    /// An idle socket has nothing to read, unless its other end is gone.
    pub(super) fn is_open(&self) -> bool {
        poll(&mut [PollFd::new(self.stream.get_ref(), PollFlags::IN)], Some(&Timespec::default()))
            == Ok(0)
    }

    pub(super) fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request<'_>,
        limit: Duration,
    ) -> io::Result<T> {
        self.send(request, limit)?;
        self.receive(Some(limit), &|| false)
    }

    pub(super) fn send(&mut self, message: &impl Serialize, limit: Duration) -> io::Result<()> {
        let stream = self.stream.get_ref();
        unless_closed(stream.set_write_timeout(Some(limit)))?;
        let mut writer = BufWriter::new(stream);
        serde_json::to_writer(&mut writer, message)?;
        writer.write_all(b"\n")?;
        writer.flush()
    }

    /// The next message. The error is `TimedOut` after `limit`, and `Interrupted` once
    /// `is_interrupted` holds.
    pub(super) fn receive<T: DeserializeOwned>(
        &mut self,
        limit: Option<Duration>,
        is_interrupted: &dyn Fn() -> bool,
    ) -> io::Result<T> {
        let began = Instant::now();
        let mut answer = Vec::new();
        unless_closed(self.stream.get_ref().set_read_timeout(Some(POLL_INTERVAL)))?;
        loop {
            let room = ANSWER_LIMIT.saturating_sub(answer.len()) as u64;
            match self.stream.by_ref().take(room).read_until(b'\n', &mut answer) {
                Ok(_) if answer.is_empty() => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(_) => break,
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if is_interrupted() => return Err(ErrorKind::Interrupted.into()),
                Err(_) if limit.is_some_and(|limit| began.elapsed() > limit) => {
                    return Err(ErrorKind::TimedOut.into());
                }
                Err(_) => {}
            }
        }
        crate::json::parse(&answer).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }
}

/// macOS refuses a timeout once the other end has closed. Nothing can block then, and a last
/// answer may still be there to read.
fn unless_closed(set: io::Result<()>) -> io::Result<()> {
    set.or_else(|error| match Errno::from_io_error(&error) {
        Some(Errno::INVAL) => Ok(()),
        _ => Err(error),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_after_the_other_end_has_closed() {
        let (own, mut other) = UnixStream::pair().unwrap();
        other.write_all(b"7\n").unwrap();
        drop(other);
        let answer: u32 = Socket::new(own, PathBuf::new()).receive(None, &|| false).unwrap();
        assert_eq!(answer, 7);
        assert!(unless_closed(Err(Errno::INVAL.into())).is_ok());
        assert!(unless_closed(Err(Errno::BADF.into())).is_err());
    }
}
