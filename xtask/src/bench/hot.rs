//! `cargo xtask hot-functions`: lists the functions that the measured commands run, for
//! `cli/build.rs` to link side by side. A stale list costs speed and nothing else.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context, Result};

use super::Bench;
use super::commands::{MIGRATE, PROJECT};
use super::scene::{ARU_GUARD, Call, OMP_GUARD, SETTINGS, Scene, settings};
use crate::install::{self, BUN};
use crate::shell::{self, cargo, command, root, say};

const FILE: &str = "cli/hot-functions.txt";

pub(crate) fn write_list() -> Result<()> {
    shell::output(command("valgrind").arg("--version")).context("this needs valgrind")?;
    let build = ["rustc", "--locked", "--release", "--package", "hookspan", "--bin", "hookspan"];
    let folder = tempfile::tempdir()?;
    let binary = folder.path().join("hookspan");
    let emit = format!("--emit=link={}", binary.display());
    shell::output(cargo().args(build).args(["--", "-Cstrip=none", &emit]))?;
    let bench = Bench { binary, path: install::path_with(&[&BUN])? };

    let bridged = |file, host| Scene::bridged(&bench, &[file], host);
    let [omp, aru] = [bridged(OMP_GUARD, "claude")?, bridged(ARU_GUARD, "claude")?];
    let claude = bridged((SETTINGS, &settings(5, &["true".into()])), "omp,aru")?;
    let (project, call) = (Scene::new(&bench, &PROJECT)?, Call::of("ls"));
    for scene in [&omp, &aru] {
        scene.bridge_once("claude", &call, "").time()?;
    }
    let processes = [
        omp.bridge_once("claude", &call, ""),
        aru.bridge_once("claude", &call, ""),
        claude.bridge_once("omp", &call, "answer"),
        claude.bridge_once("aru", &call, "answer"),
        claude.fire(&call, "decision"),
        project.hookspan("check", ""),
        project.hookspan(MIGRATE, "Changed"),
    ];

    // The scenes start `$HOOKSPAN_BIN` with its arguments, so a tracer can stand in for it.
    let tracer = Scene::new(&bench, &[("trace", include_str!("trace.sh"))])?;
    let (mut seen, mut list) = (HashSet::new(), Vec::new());
    for mut process in processes {
        let trace = folder.path().join("trace");
        process.command.env("HOOKSPAN_BIN", tracer.project.join("trace"));
        process.command.env("TRACED", &bench.binary).env("TRACE", &trace);
        process.time()?;
        let mut found: Vec<_> = fs::read_to_string(trace)?.lines().filter_map(pattern).collect();
        found.sort();
        found.retain(|line| seen.insert(line.clone()));
        list.extend((!found.is_empty()).then(|| found.concat()));
    }
    say(&format!("wrote {} patterns to {FILE}", seen.len()));
    Ok(fs::write(root().join(FILE), list.join("\n"))?)
}

/// A line for the Rust function that a line of the trace names, without the hashes that change
/// from build to build.
fn pattern(line: &str) -> Option<String> {
    let name = line.strip_prefix("fn=")?.split('\'').next()?.split(".llvm.").next()?;
    if name.starts_with("_ZN") {
        return Some(format!("{}17h*\n", name.get(..name.len().checked_sub(20)?)?));
    }
    // The standard library's names, whose hashes change only with the compiler.
    name.starts_with("_R").then(|| format!("{name}*\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_holds_no_hash_of_this_build() {
        for suffix in ["", "'2", ".llvm.123"] {
            let line = format!("fn=_ZN8hookspan4main17heae0550f7a2ce3bcE{suffix}");
            assert_eq!(pattern(&line).unwrap(), "_ZN8hookspan4main17h*\n");
        }
        assert_eq!(pattern("fn=malloc"), None);
    }
}
