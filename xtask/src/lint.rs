//! Checks formatting, lints and types in Rust, Python, TypeScript and the workflows, and the licences of dependencies.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::install::{ACTIONLINT, BIOME, BUN_TYPES, DENY, MACOS_RUST, MYPY, RUFF, TYPESCRIPT};
use crate::shell::{Failures, cargo, command, root};

/// Hooks in `fixtures/` are test data, and some are wrong on purpose.
const SKIPPED: [&str; 4] = ["fixtures", "target", "node_modules", "__pycache__"];

type Linter = fn(&mut Failures) -> Result<()>;
const LANGUAGES: [(&str, Linter); 6] = [
    ("python", python),
    ("ts", typescript),
    ("rust", rust),
    ("macos", macos),
    ("workflows", workflows),
    ("licences", licences),
];

/// Lints the languages in `names`, or all of them.
pub(crate) fn run(names: &[String]) -> Result<Failures> {
    if let Some(unknown) =
        names.iter().find(|name| !LANGUAGES.iter().any(|(known, _)| known == name))
    {
        bail!(
            "cannot lint `{unknown}`; choose from rust, macos, python, ts, workflows and licences"
        );
    }
    let mut failures = Failures::default();
    for (_, lint) in LANGUAGES
        .iter()
        .filter(|(known, _)| names.is_empty() || names.iter().any(|name| name == known))
    {
        lint(&mut failures)?;
    }
    Ok(failures)
}

fn rust(failures: &mut Failures) -> Result<()> {
    failures.check("rustfmt", cargo().args(["fmt", "--all", "--check"]))?;
    let mut clippy = |name, what: &[&str]| {
        let strictly = ["--locked", "--", "-D", "warnings"];
        failures.check(name, cargo().arg("clippy").args(what).args(strictly))
    };
    clippy(
        "the core without its engine",
        &["--package", "hookspan-core", "--no-default-features"],
    )?;
    clippy("clippy", &["--workspace", "--all-targets"])
}

/// Type-checks the workspace for Arm macOS. Nothing is linked, so no C code needs to be compiled for it.
fn macos(failures: &mut Failures) -> Result<()> {
    let programs = MACOS_RUST.ensure()?;
    let stand_in = root().join("xtask/src/empty_output.sh");
    let mut check = command(programs.join("cargo"));
    check.env("RUSTC", programs.join("rustc")).env("SDKROOT", "/");
    check.env("CC_aarch64_apple_darwin", &stand_in).env("AR_aarch64_apple_darwin", &stand_in);
    check.args([
        "check",
        "--locked",
        "--workspace",
        "--all-targets",
        "--target=aarch64-apple-darwin",
    ]);
    failures.check("types on Arm macOS", check.arg("--target-dir=target/macos"))
}

/// actionlint reads the action through the workflow that uses it.
fn workflows(failures: &mut Failures) -> Result<()> {
    let programs = ACTIONLINT.ensure()?;
    let shellcheck = programs.join("shellcheck");
    failures.check(
        "actionlint",
        command(programs.join("actionlint")).arg("-shellcheck").arg(&shellcheck),
    )?;
    failures.check(
        "shellcheck",
        command(&shellcheck).args(["action/run.sh", ".ci/run", "xtask/src/empty_output.sh"]),
    )
}

/// Advisories are left out: their verdict changes with the day, and needs more than a registry.
fn licences(failures: &mut Failures) -> Result<()> {
    let mut deny = command(DENY.ensure()?.join("cargo-deny"));
    failures
        .check("cargo-deny", deny.args(["--workspace", "--locked", "check", "licenses", "sources"]))
}

fn python(failures: &mut Failures) -> Result<()> {
    let ruff = RUFF.ensure()?.join("ruff");
    failures.check("ruff check", command(&ruff).arg("check"))?;
    failures.check("ruff format", command(&ruff).args(["format", "--check"]))?;
    // Each folder is a program of its own, and two of them may have a module of the same name.
    let mut programs = BTreeMap::<_, Vec<_>>::new();
    for file in sources(Path::new(""), "py")? {
        programs
            .entry(file.parent().map(Path::to_owned).unwrap_or_default())
            .or_default()
            .push(file);
    }
    let mypy = MYPY.ensure()?.join("mypy");
    for (folder, files) in programs {
        failures.check(&format!("mypy {}", folder.display()), command(&mypy).args(files))?;
    }
    Ok(())
}

fn typescript(failures: &mut Failures) -> Result<()> {
    failures.check(
        "biome",
        command(BIOME.ensure()?.join("biome")).args(["check", "--error-on-warnings"]),
    )?;
    BUN_TYPES.ensure()?;
    failures.check("tsc", &mut command(TYPESCRIPT.ensure()?.join("tsc")))
}

/// The files below `folder` with this extension, relative to the root.
fn sources(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root().join(folder))? {
        let entry = entry?;
        let name = entry.file_name();
        let path = folder.join(entry.file_name());
        if name.to_string_lossy().starts_with('.') || SKIPPED.iter().any(|skipped| name == *skipped)
        {
            continue;
        }
        if entry.file_type()?.is_dir() {
            found.extend(sources(&path, extension)?);
        } else if path.extension().is_some_and(|actual| actual == extension) {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}
