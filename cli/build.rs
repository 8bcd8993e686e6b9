//! Links the binary so that it starts quickly, since Claude Code starts it for every event.
//!
//! These are here, and not in `.cargo/config.toml`, so that `cargo install` gets them too.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// Patterns for the functions that an event runs, with a paragraph for each kind of event.
/// `cargo xtask hot-functions` writes them.
const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| var(name) == value;
    if !is("CARGO_CFG_TARGET_OS", "linux") {
        return Ok(());
    }
    if is("CARGO_CFG_TARGET_ENV", "gnu") && !var("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        // At a fixed address, the loader need not patch a megabyte of tables.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder, which would otherwise be one more library to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // Side by side, these functions are paged in with a third of the faults.
    let folder = PathBuf::from(var("OUT_DIR"));
    if is("PROFILE", "release") && linker_takes(&order(&folder, "main")?, &folder)? {
        println!("cargo::rustc-link-arg-bins={}", order(&folder, HOT_FUNCTIONS)?);
    }
    Ok(())
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Writes a linker script that puts `functions` first, and gives the argument that names it.
fn order(folder: &Path, functions: &str) -> io::Result<String> {
    // A pattern matches every instance of a generic function. Within one `*(…)` they keep their
    // order by crate, which puts the instances that run near each other.
    let sections = |name: &str| format!(".text.{name} .text.unlikely.{name}\n");
    let group = |names: &str| format!("*({})\n", names.lines().map(sections).collect::<String>());
    let groups: String = functions.split("\n\n").map(group).collect();
    let lines = format!("*crt1.o(.text) *crtbegin*.o(.text) *(.text.main)\n{groups}");
    let script = folder.join("order.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{\n{lines}}} }} INSERT BEFORE .text;\n"))?;
    Ok(format!("-T{}", script.display()))
}

/// lld and GNU ld read such a script; mold and gold do not.
fn linker_takes(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(var("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder);
    rustc.args(["--target", &var("TARGET"), &format!("-Clink-arg={argument}")]);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.output()?.status.success())
}
