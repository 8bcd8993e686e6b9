//! A wheel and npm packages around a binary that has been built.

use std::env::{self, consts::ARCH};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::platform::Platform;
use crate::install::WHEEL;
use crate::shell::{self, command, root};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const PAPERS: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
const SUMMARY: &str =
    "Move lifecycle hooks between coding agents, and prove that they behave the same";
/// As npm names them.
const PLATFORMS: [&str; 4] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/// Writes the wheel into `out`. Its one script is the binary itself.
pub(super) fn wheel(binary: &Path, out: &Path) -> Result<PathBuf> {
    let staging = tempfile::tempdir()?;
    let tag = format!("py3-none-{}", Platform::of(binary)?.wheel_tag());
    let [scripts, about] = ["data/scripts", "dist-info"]
        .map(|part| staging.path().join(format!("hookspan-{VERSION}.{part}")));
    [&scripts, &about.join("licenses")].into_iter().try_for_each(fs::create_dir_all)?;
    fs::copy(binary, scripts.join("hookspan"))?;
    let [readme, licences @ ..] = PAPERS;
    let mut metadata = format!(
        "Metadata-Version: 2.4\nName: hookspan\nVersion: {VERSION}\nSummary: {SUMMARY}\n\
         License-Expression: {LICENCE}\nDescription-Content-Type: text/markdown\n"
    );
    for file in licences {
        fs::copy(root().join(file), about.join("licenses").join(file))?;
        metadata += &format!("License-File: {file}\n");
    }
    fs::write(about.join("METADATA"), metadata + "\n" + &fs::read_to_string(root().join(readme))?)?;
    let kind =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    fs::write(about.join("WHEEL"), kind)?;
    let mut pack = command(WHEEL.ensure()?.join("wheel"));
    shell::output(pack.arg("pack").arg(staging.path()).arg("--dest-dir").arg(out))?;
    Ok(out.join(format!("hookspan-{VERSION}-{tag}.whl")))
}

/// Writes this platform's package and the main one into `out`. Neither has an install script.
pub(super) fn npm(binary: &Path, out: &Path) -> Result<[PathBuf; 2]> {
    let platform = Platform::of(binary)?;
    let os = if platform == Platform::Macos { "darwin" } else { "linux" };
    let cpu = if ARCH == "aarch64" { "arm64" } else { "x64" };
    // Yarn would otherwise keep the binary in an archive, from which it cannot be run.
    let mut own = json!({
        "name": format!("@hookspan/{os}-{cpu}"), "os": [os], "cpu": [cpu], "preferUnplugged": true,
    });
    if let Platform::Glibc(_) = platform {
        own["libc"] = json!(["glibc"]);
    }
    let all: Value =
        PLATFORMS.map(|one| (format!("@hookspan/{one}"), VERSION)).into_iter().collect();
    let main =
        json!({"name": "hookspan", "bin": {"hookspan": "hookspan"}, "optionalDependencies": all});
    Ok([pack(own, binary, out)?, pack(main, &root().join("xtask/src/ship/hookspan.sh"), out)?])
}

fn pack(mut package: Value, program: &Path, out: &Path) -> Result<PathBuf> {
    let staging = tempfile::tempdir()?;
    for (key, value) in [("version", VERSION), ("description", SUMMARY), ("license", LICENCE)] {
        package[key] = value.into();
    }
    // npm takes a package from a workflow only if it names that workflow's repository.
    if let (Ok(server), Ok(name)) = (env::var("GITHUB_SERVER_URL"), env::var("GITHUB_REPOSITORY")) {
        package["repository"] = json!({"type": "git", "url": format!("git+{server}/{name}.git")});
    }
    fs::write(staging.path().join("package.json"), format!("{package:#}\n"))?;
    for file in PAPERS {
        fs::copy(root().join(file), staging.path().join(file))?;
    }
    let copy = staging.path().join("hookspan");
    fs::copy(program, &copy)?;
    fs::set_permissions(copy, fs::Permissions::from_mode(0o755))?;
    let mut npm = command("npm");
    npm.args(["pack", "--silent", "--pack-destination"]).arg(out).current_dir(staging.path());
    Ok(out.join(shell::output(&mut npm)?.lines().last().context("npm packed nothing")?))
}
