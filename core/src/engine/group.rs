//! A child in a process group of its own. The engine sends signals through this alone.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// The child is not collected before this is dropped. Until then its number, which is the
/// group's, cannot go to anybody else.
pub(super) struct Group(pub(super) Child);

impl Group {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub(super) fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// The child's exit status once it has ended; the inner `None` is an end by a signal.
    pub(super) fn exit(&self) -> io::Result<Option<Option<i32>>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.id()), options)?.map(|status| status.exit_status()))
    }

    pub(super) fn signal(&self, signal: Signal) {
        signal_held(self.id(), signal);
    }

    /// Kills the whole group, and collects the child.
    pub(super) fn kill(mut self) {
        self.signal(Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.try_wait();
    }
}

/// Signals the group of a [`Group`] that has not been dropped.
pub(super) fn signal_held(group: Pid, signal: Signal) {
    send_to(group, |group| _ = kill_process_group(group, signal));
}

/// To the system, group 1 means every process of the user.
fn send_to(group: Pid, send: impl FnOnce(Pid)) {
    if group.as_raw_nonzero().get() > 1 {
        send(group);
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, process::Stdio};

    use super::*;

    /// Shell functions that print in place of signalling, and do not wait.
    const STAND_INS: &str = "kill() { echo \"$*\" >&3; }; sleep() { :; }; exec 3>&1\n";

    fn signals(script: &str, args: &[&str], input: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{STAND_INS}{script}"), "test"]).args(args);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let id = child.id().to_string();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().replace(&id, "OWN")
    }

    #[test]
    fn group_1_is_never_signalled() {
        let mut sent = Vec::new();
        for id in [1, 2] {
            send_to(Pid::from_raw(id).unwrap(), |group| sent.push(group.as_raw_nonzero().get()));
        }
        assert_eq!(sent, [2]);
    }

    #[test]
    fn the_janitor_signals_only_groups_that_are_running_and_above_1() {
        let input = "+ 1\n+ 0\n+ -1\n+ x\n+ 70\n+ 71\n- 70\n- 72\n";
        let sent = signals(include_str!("janitor.sh"), &[], input);
        assert_eq!(sent, "-s TERM -- -71\n-s KILL -- -71\n");
    }

    #[test]
    fn the_watchdog_signals_only_the_group_that_it_is_in() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_str().unwrap();
        let worker = ["70", path, "/bin/sh", "-c", "rm \"$0\"/*", path];
        let sent = signals(include_str!("worker/watchdog.sh"), &worker, "");
        let sent: Vec<_> = sent.lines().filter(|line| *line != "-0 70").collect();
        assert_eq!(sent, ["-s KILL -- -OWN"]);
    }

    #[test]
    fn the_watchdog_takes_only_a_missing_owner_for_gone() {
        for (answer, stays) in [("Operation not permitted", true), ("No such process", false)] {
            let base = tempfile::tempdir().unwrap();
            let folder = base.path().join("worker");
            std::fs::create_dir(&folder).unwrap();
            // The first pause ends the loop.
            let stand_ins = format!(
                "kill() {{ echo 'kill: {answer}' >&2; false; }}; sleep() {{ rm -f \"$folder\"/*; }}\n"
            );
            let script = stand_ins + include_str!("worker/watchdog.sh");
            signals(&script, &["70", folder.to_str().unwrap(), "true"], "");
            assert_eq!(folder.exists(), stays, "{answer}");
        }
    }
}
