//! Moves the run into a network namespace that holds loopback alone.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

/// Holds the id of the original namespace, so that the new process can tell that it is in another one.
const CAME_FROM: &str = "HOOKSPAN_OUTER_NETWORK";

/// What the subjects can reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reach", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Network {
    /// Nothing but the scripted model.
    Loopback,
    /// Whatever the machine can.
    Open {
        /// Why no namespace was made.
        reason: String,
    },
}

impl Network {
    /// Replaces this process by the same command under `unshare`, where this call then returns `Loopback`.
    ///
    /// Call it before doing anything that must not happen twice.
    #[doc(hidden)]
    pub fn isolate() -> Self {
        Self::of(enter(&["--net", "--map-root-user"]))
    }

    /// As [`Network::isolate`], but the user keeps their id, and with it their login shell and their folders.
    #[doc(hidden)]
    pub fn isolate_as_user() -> Self {
        Self::of(enter(&["--net", "--map-current-user", "--keep-caps"]))
    }

    fn of(entered: io::Result<()>) -> Self {
        entered.map_or_else(|error| Self::Open { reason: error.to_string() }, |()| Self::Loopback)
    }
}

/// `unprivileged` are the flags of `unshare` for a user who may not make a namespace directly.
fn enter(unprivileged: &[&str]) -> io::Result<()> {
    let here = fs::read_link("/proc/self/ns/net")
        .map_err(|_| io::Error::other("this system has no network namespaces"))?;
    match env::var_os(CAME_FROM) {
        Some(outer) if outer != here => return raise_loopback(),
        Some(_) => return Err(io::Error::other("`unshare` did not change the namespace")),
        None => {}
    }
    let unshare = |flags: &[&str]| {
        let mut command = Command::new("unshare");
        command.args(flags).arg("--");
        command
    };
    let works = |flags: &&[&str]| {
        unshare(flags).arg("true").stderr(Stdio::null()).status().is_ok_and(|end| end.success())
    };
    let ways: [&[&str]; 2] = [&["--net"], unprivileged];
    let flags = ways
        .into_iter()
        .find(works)
        .ok_or_else(|| io::Error::other("`unshare --net` is missing or not permitted"))?;
    Err(unshare(flags)
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(CAME_FROM, here)
        .exec())
}

/// Does what `ip link set lo up` does, since many machines lack that program.
#[cfg(target_os = "linux")]
fn raise_loopback() -> io::Result<()> {
    use rustix::net::{AddressFamily, SendFlags, SocketType, send, socket};

    const LENGTH: u32 = 32;
    const RTM_NEWLINK: u16 = 16;
    const NLM_F_REQUEST: u16 = 1;
    const LOOPBACK_INDEX: u32 = 1;
    const IFF_UP: u32 = 1;
    let header = [
        &LENGTH.to_ne_bytes()[..],
        &RTM_NEWLINK.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &[0; 8],
    ];
    let link = [0, LOOPBACK_INDEX, IFF_UP, IFF_UP].map(u32::to_ne_bytes);
    let route = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&route, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;
    // Agents must not inherit what `--keep-caps` has given: their sandboxes refuse to start with it.
    Ok(rustix::thread::clear_ambient_capability_set()?)
}

#[cfg(not(target_os = "linux"))]
fn raise_loopback() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
