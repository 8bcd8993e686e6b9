//! Reads the arguments and variables of the agent's process.

use std::{
    collections::BTreeMap, env, ffi::OsString, fs, os::unix::ffi::OsStrExt, process::Command,
    sync::OnceLock,
};

use crate::command::table::HostTable;

pub(crate) fn id(table: &HostTable) -> u32 {
    let named = env::var(table.launching.pid_variable).ok().and_then(|pid| pid.parse().ok());
    named.unwrap_or_else(std::os::unix::process::parent_id)
}

/// The arguments with which the agent was started.
pub(crate) fn own_arguments(table: &HostTable) -> Vec<String> {
    arguments(id(table))
}

/// The arguments with which a process was started.
pub(crate) fn arguments(id: u32) -> Vec<String> {
    let words = words(id, "cmdline", "-ww");
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// The variables with which a process was started. Without `/proc`, a value ends at its first space.
pub(crate) fn environment(id: u32) -> BTreeMap<OsString, OsString> {
    let variable = |word: &OsString| {
        let (name, value) = word.to_str()?.split_once('=')?;
        Some((name.into(), value.into()))
    };
    // `ps` prints the arguments first, and a prompt among them must not pass for variables.
    let skipped = if cfg!(target_os = "linux") { 0 } else { arguments(id).len() };
    words(id, "environ", "-Eww").iter().skip(skipped).filter_map(variable).collect()
}

/// The variables with which the agent was started, if it keeps some from its hooks.
pub(crate) fn withheld_environment(table: &HostTable) -> &'static BTreeMap<OsString, OsString> {
    static READ: OnceLock<BTreeMap<OsString, OsString>> = OnceLock::new();
    READ.get_or_init(|| match table.quirks.withholds_variables {
        true => environment(id(table)),
        false => BTreeMap::new(),
    })
}

/// The words in a process's `file` under `/proc`, or else those that `ps` prints with `flags`.
fn words(id: u32, file: &str, flags: &str) -> Vec<OsString> {
    let (text, gap) = if cfg!(target_os = "linux") {
        (fs::read(format!("/proc/{id}/{file}")), b'\0')
    } else {
        let mut ps = Command::new("/bin/ps");
        ps.args([flags, "-o", "args=", "-p", &id.to_string()]);
        (ps.output().map(|output| output.stdout.trim_ascii_end().to_vec()), b' ')
    };
    let text = text.unwrap_or_default();
    let words = text.split(|&byte| byte == gap).filter(|word| !word.is_empty());
    words.map(|word| std::ffi::OsStr::from_bytes(word).into()).collect()
}
