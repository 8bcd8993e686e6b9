//! What each agent's own sandbox needs on this machine. The agent's driver switches it on.

use hookspan_core::System;

use super::programs::Programs;
use crate::case::Case;
use crate::error::Fault;

/// The agents that have a sandbox, with the programs that it needs on Linux. Codex brings its own.
const SANDBOXES: [(System, &[&str]); 4] = [
    (System::Claude, &["bwrap", "socat"]),
    (System::Codex, &[]),
    (System::Gemini, &["bwrap"]),
    (
        System::Copilot,
        &["bwrap", "slirp4netns", "iptables", "iptables-restore", "ip6tables", "ip6tables-restore"],
    ),
];

/// Puts those programs on the agent's `PATH`, if the case wants the sandbox of `system`.
pub(super) fn require(case: &Case, system: System, programs: &Programs) -> Result<(), Fault> {
    if !case.sandbox.contains(&system) {
        return Ok(());
    }
    let Some((_, needed)) = SANDBOXES.iter().find(|(own, _)| *own == system) else {
        return Err(Fault::Unsupported(format!("{system} has no sandbox")));
    };
    for name in needed.iter().filter(|_| cfg!(target_os = "linux")) {
        // Linking also fails when another case has just made the same link.
        if programs.require(name, "").is_err() && !programs.folder().join(name).exists() {
            return Err(Fault::Unsupported(format!("the sandbox of {system} needs `{name}`")));
        }
    }
    Ok(())
}
