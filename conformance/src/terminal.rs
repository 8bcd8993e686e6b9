//! A process on a pseudo-terminal, and the text that it draws.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::error::Fault;
use crate::process::{Group, Output, TICK, hold_forks, in_time};

/// The most text that is searched for a sign.
const SCREEN_LIMIT: usize = 1 << 20;

pub(crate) struct Terminal {
    deadline: Instant,
    /// Gets the text that is drawn.
    output: Output,
    group: Group,
    master: File,
    pub(crate) screen: Screen,
}

impl Terminal {
    pub(crate) fn start(
        mut command: Command,
        deadline: Instant,
        output: &Output,
    ) -> Result<Self, Fault> {
        let no_forks = hold_forks();
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        drop(no_forks);
        grantpt(&master)?;
        unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        tcsetwinsize(&slave, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 })?;
        command
            .env("TERM", "xterm-256color")
            .stdin(slave.try_clone()?)
            .stdout(slave.try_clone()?)
            .stderr(slave.try_clone()?);
        Ok(Self {
            deadline,
            output: output.clone(),
            group: Group::start(command, Some(slave))?,
            master: master.into(),
            screen: Screen::default(),
        })
    }

    /// Types `keys`. If the process is gone, the next read says so.
    pub(crate) fn press(&mut self, keys: &str) {
        let _ = self.master.write_all(keys.as_bytes());
    }

    /// Takes in what is drawn within one tick. An exit is a fault.
    pub(crate) fn watch(&mut self, awaited: &str) -> Result<(), Fault> {
        in_time(self.deadline, awaited)?;
        let tick = Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
        let ended =
            if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&tick)).unwrap_or(0) == 0
            {
                self.group.status()?.is_some()
            } else {
                let mut chunk = [0; 1 << 16];
                let read = self.master.read(&mut chunk).unwrap_or(0);
                self.output.add(self.screen.draw(&chunk[..read]));
                read == 0
            };
        if ended { Err(Fault::Quit(format!("the subject ended before {awaited}"))) } else { Ok(()) }
    }

    /// Watches until `done`, for at most `limit`. Returns whether that happened.
    pub(crate) fn watch_until(
        &mut self,
        limit: Duration,
        awaited: &str,
        done: impl Fn(&Screen) -> bool,
    ) -> Result<bool, Fault> {
        let start = Instant::now();
        while !done(&self.screen) && start.elapsed() <= limit {
            self.watch(awaited)?;
        }
        Ok(done(&self.screen))
    }

    pub(crate) fn wait_for(&mut self, text: &str) -> Result<(), Fault> {
        while !self.screen.shows(text) {
            self.watch(&format!("`{text}` on the screen"))?;
        }
        Ok(())
    }

    /// Types the `keys` that end the agent called `name`. It must exit successfully.
    pub(crate) fn quit(mut self, keys: &str, name: &str) -> Result<(), Fault> {
        self.press(keys);
        let status = self.wait_for_exit()?;
        if status.success() {
            Ok(())
        } else {
            Err(Fault::Quit(format!("{name} crashed ({status})")))
        }
    }

    pub(crate) fn wait_for_exit(mut self) -> Result<ExitStatus, Fault> {
        loop {
            match self.watch("the subject to exit") {
                Err(Fault::Quit(_)) => return self.group.wait(|what| in_time(self.deadline, what)),
                other => other?,
            }
        }
    }
}

/// The keys by which a terminal tells that `text` is pasted.
pub(crate) fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// The text drawn since it was last forgotten, without escape sequences or runs of spaces.
#[derive(Default)]
pub(crate) struct Screen {
    text: Vec<u8>,
    state: Escape,
    /// How often the window's title has been set.
    pub(crate) titles: usize,
    /// The last command to the terminal that set one.
    title: Vec<u8>,
    is_in_title: bool,
}

#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    Outside,
    Started,
    Control,
    CommandStart,
    Command,
}

impl Screen {
    pub(crate) fn shows(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.text).contains(text)
    }

    pub(crate) fn is_titled(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.title).contains(text)
    }

    pub(crate) fn forget(&mut self) {
        self.text.clear();
    }

    /// Returns the text that `bytes` added.
    fn draw(&mut self, bytes: &[u8]) -> &[u8] {
        if self.text.len() > SCREEN_LIMIT {
            self.text.drain(..SCREEN_LIMIT / 2);
        }
        let start = self.text.len();
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (_, 0x1b) => Escape::Started,
                (Escape::Outside, _) => {
                    if byte != b' ' || self.text.last() != Some(&b' ') {
                        self.text.push(byte);
                    }
                    Escape::Outside
                }
                (Escape::Started, b'[') => Escape::Control,
                (Escape::Started, b']') => Escape::CommandStart,
                (Escape::Started, _) | (Escape::Control, 0x40..=0x7e) | (Escape::Command, 0x07) => {
                    Escape::Outside
                }
                (Escape::CommandStart, _) => {
                    self.is_in_title = byte == b'0';
                    if self.is_in_title {
                        self.titles += 1;
                        self.title.clear();
                    }
                    Escape::Command
                }
                (Escape::Command, _) if self.is_in_title => {
                    self.title.push(byte);
                    Escape::Command
                }
                (state, _) => state,
            };
        }
        &self.text[start..]
    }
}

#[cfg(test)]
mod tests {
    use super::Screen;

    #[test]
    fn escapes_and_titles_are_no_text_even_when_a_read_splits_them() {
        let mut screen = Screen::default();
        for byte in "\x1b[1;31mTy\x1b[0mpe  \x1b]0;title\x07\x1b]22;pointer\x1b\\é".bytes() {
            screen.draw(&[byte]);
        }
        assert_eq!((String::from_utf8(screen.text).unwrap(), screen.titles), ("Type é".into(), 1));
    }
}
