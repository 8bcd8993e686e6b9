//! Builds a binary that runs on old systems too, and tells from a binary where it runs.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::install::ZIG;
use crate::shell::{self, cargo, root};
use crate::suite::build_binary;

/// The oldest glibc that Rust supports.
const OLDEST_GLIBC: &str = "2.17";

/// The system that a binary for this machine's processor needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Platform {
    /// Linux with at least this minor version of glibc 2.
    Glibc(u32),
    /// Any Linux, since the binary is static.
    Musl,
    Macos,
}

impl Platform {
    pub(super) fn of(binary: &Path) -> Result<Self> {
        Ok(match OS {
            "linux" => Self::of_linux(&fs::read(binary)?),
            "macos" => Self::Macos,
            other => bail!("there are no packages for {other}"),
        })
    }

    /// A binary names each version of glibc from which it takes a symbol.
    fn of_linux(binary: &[u8]) -> Self {
        let minor = |name: &[u8]| {
            let version = str::from_utf8(name.strip_prefix(b"GLIBC_2.")?).ok()?;
            version.split('.').next()?.parse().ok()
        };
        binary.split(|byte| *byte == 0).filter_map(minor).max().map_or(Self::Musl, Self::Glibc)
    }

    /// Rust's name for it.
    pub(super) fn target(self) -> String {
        match self {
            Self::Glibc(_) => format!("{ARCH}-unknown-linux-gnu"),
            Self::Musl => format!("{ARCH}-unknown-linux-musl"),
            Self::Macos => format!("{ARCH}-apple-darwin"),
        }
    }

    pub(super) fn wheel_tag(self) -> String {
        match (self, ARCH) {
            (Self::Glibc(minor), _) => format!("manylinux_2_{minor}_{ARCH}"),
            (Self::Musl, _) => format!("musllinux_1_1_{ARCH}"),
            (Self::Macos, "aarch64") => "macosx_11_0_arm64".into(),
            (Self::Macos, _) => "macosx_10_12_x86_64".into(),
        }
    }
}

/// Builds the release's binary. On Linux, Zig links it, since it has the headers of every glibc and of musl.
pub(super) fn build(is_musl: bool) -> Result<PathBuf> {
    if OS != "linux" {
        return build_binary("release");
    }
    let target = if is_musl { Platform::Musl } else { Platform::Glibc(0) }.target();
    let versioned = if is_musl { target.clone() } else { format!("{target}.{OLDEST_GLIBC}") };
    let programs = ZIG.ensure()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut build = cargo();
    build.env(
        "PATH",
        std::env::join_paths([programs].into_iter().chain(std::env::split_paths(&path)))?,
    );
    build.args([
        "zigbuild",
        "--locked",
        "--release",
        "--package",
        "hookspan",
        "--target",
        &versioned,
    ]);
    shell::output(build.arg("--target-dir").arg(root().join("target")))?;
    Ok(root().join("target").join(target).join("release/hookspan"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_needs_the_newest_glibc_that_it_names() {
        let names = b"\0GLIBC_2.2.5\0GLIBC_2.34\0GLIBC_2.9\0not GLIBC_2.99\0";
        assert_eq!(Platform::of_linux(names), Platform::Glibc(34));
        assert_eq!(Platform::of_linux(b"\0static\0"), Platform::Musl);
    }
}
