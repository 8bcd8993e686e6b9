//! A wheel and npm packages around a binary that has been built.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::install::WHEEL;
use crate::shell::{self, command, root};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const PAPERS: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
const SUMMARY: &str =
    "Move lifecycle hooks between coding agents, and prove that they behave the same";
/// As npm names them.
const PLATFORMS: [&str; 4] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/// This machine as npm names its system and processor, and as a wheel's tag does.
fn platform() -> Result<(&'static str, &'static str, String)> {
    let cpu = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => bail!("there are no packages for {other}"),
    };
    Ok(match (OS, ARCH) {
        ("linux", _) => {
            // The binary may use anything of the glibc that it was built with.
            let glibc = shell::output(command("getconf").arg("GNU_LIBC_VERSION"))?;
            let glibc = glibc.trim().trim_start_matches("glibc ").replace('.', "_");
            ("linux", cpu, format!("manylinux_{glibc}_{ARCH}"))
        }
        ("macos", "aarch64") => ("darwin", cpu, "macosx_11_0_arm64".into()),
        ("macos", _) => ("darwin", cpu, "macosx_10_12_x86_64".into()),
        (other, _) => bail!("there are no packages for {other}"),
    })
}

/// Writes the wheel into `out`. Its one script is the binary itself.
pub(super) fn wheel(binary: &Path, out: &Path) -> Result<PathBuf> {
    let staging = tempfile::tempdir()?;
    let tag = format!("py3-none-{}", platform()?.2);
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
    let (os, cpu, _) = platform()?;
    let mut own = json!({"name": format!("@hookspan/{os}-{cpu}"), "os": [os], "cpu": [cpu]});
    if os == "linux" {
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
