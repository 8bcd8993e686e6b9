//! Checks with cargo-semver-checks that the released public API still holds.
//!
//! Left to itself, that tool builds every dependency anew for each crate and side. Documenting the
//! crates here uses the dependencies that clippy has already checked.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::install::SEMVER;
use crate::shell::{self, Failures, cargo, command, root};

/// The commit whose public API every later one keeps.
const RELEASE: &str = "92cfb2e";
const CRATES: [&str; 3] = ["hookspan-core", "hookspan-adapters", "hookspan-conformance"];

pub(crate) fn check(failures: &mut Failures) -> Result<()> {
    let folder = root().join("target/api");
    let (released, current) = (folder.join(RELEASE), folder.join("current"));
    if !CRATES.iter().all(|name| description(&released, name).exists()) {
        describe(&unpack_release(&released)?, &released)?;
    }
    describe(&root(), &current)?;
    let tool = SEMVER.ensure()?.join("cargo-semver-checks");
    for name in CRATES {
        let mut check = command(&tool);
        // The release type is named because a 0.x version may otherwise break anything.
        check.args(["semver-checks", "--release-type", "minor"]);
        check.arg("--baseline-rustdoc").arg(description(&released, name));
        check.arg("--current-rustdoc").arg(description(&current, name));
        failures.check(&format!("cargo-semver-checks {name}"), &mut check)?;
    }
    Ok(())
}

fn unpack_release(folder: &Path) -> Result<PathBuf> {
    let (archive, source) = (folder.join("source.tar"), folder.join("source"));
    fs::create_dir_all(&source)?;
    shell::output(command("git").args(["archive", RELEASE, "--output"]).arg(&archive))?;
    shell::output(command("tar").arg("-xf").arg(&archive).arg("-C").arg(&source))?;
    Ok(source)
}

/// Writes rustdoc's JSON for each crate of the workspace at `source` into `folder`.
fn describe(source: &Path, folder: &Path) -> Result<()> {
    let target = root().join("target");
    let mut doc = cargo();
    doc.current_dir(source).args(["doc", "--quiet", "--locked", "--workspace", "--lib"]);
    doc.args(["--no-deps", "--target-dir"]).arg(&target);
    doc.env("RUSTDOC", root().join("xtask/src/rustdoc-json.sh"));
    if source != root() {
        // With a wrapper, cargo keeps the release's crates apart from ours of the same name.
        doc.env("RUSTC_WORKSPACE_WRAPPER", "env");
    }
    shell::output(&mut doc)?;
    fs::create_dir_all(folder)?;
    for name in CRATES {
        fs::rename(description(&target.join("doc"), name), description(folder, name))?;
    }
    Ok(())
}

fn description(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.replace('-', "_")).with_extension("json")
}
