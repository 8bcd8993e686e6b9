//! Installs agents, linters and peers into `.cache/`, each in its own folder, at pinned versions and only when needed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{self, command, say};

/// One folder of the cache.
pub(crate) struct Tool {
    pub(crate) name: &'static str,
    registry: Registry,
    /// Names and exact versions, the tool's own first.
    packages: &'static [(&'static str, &'static str)],
    /// Whether it is another version than the pinned one, and has a folder beside that.
    is_other: bool,
}

#[derive(Clone, Copy)]
enum Registry {
    /// `scripts` lets a package's install script run, which is how some put their binary in place.
    Npm {
        scripts: bool,
    },
    PyPi,
    /// conda-forge, by way of micromamba.
    Conda,
    /// A tool that is timed is `optimised`; any other builds in a fraction of the time without.
    Cargo {
        optimised: bool,
    },
}

const fn npm(
    name: &'static str,
    scripts: bool,
    packages: &'static [(&'static str, &'static str)],
) -> Tool {
    Tool { name, registry: Registry::Npm { scripts }, packages, is_other: false }
}

const fn pypi(name: &'static str, packages: &'static [(&'static str, &'static str)]) -> Tool {
    Tool { name, registry: Registry::PyPi, packages, is_other: false }
}

const fn cargo(
    name: &'static str,
    optimised: bool,
    packages: &'static [(&'static str, &'static str)],
) -> Tool {
    Tool { name, registry: Registry::Cargo { optimised }, packages, is_other: false }
}

pub(crate) const CLAUDE: Tool = npm("claude", true, &[("@anthropic-ai/claude-code", "2.1.358")]);
pub(crate) const OMP: Tool = npm("omp", false, &[("@oh-my-pi/pi-coding-agent", "18.2.3")]);
/// Aru loads no MCP tool with version 2 of `mcp`.
pub(crate) const ARU: Tool = pypi(
    "aru",
    &[("aru-code", "0.61.0"), ("agno", "2.9.0"), ("textual", "8.2.8"), ("mcp", "1.30.0")],
);
pub(crate) const CODEX: Tool = npm("codex", false, &[("@openai/codex", "0.177.3")]);
pub(crate) const OPENCODE: Tool = npm("opencode", true, &[("opencode-ai", "1.19.5")]);
const OPENCODE_2: Tool = npm("opencode2", true, &[("@opencode/cli", "2.2.5")]);
const COPILOT: Tool = npm("copilot", false, &[("@github/copilot", "1.0.102")]);
const GEMINI: Tool = npm("gemini", false, &[("@google/gemini-cli", "0.72.0")]);
/// opencode searches with it, and would download it.
pub(crate) const RIPGREP: Tool = npm("ripgrep", false, &[("@vscode/ripgrep", "1.18.0")]);
pub(crate) const BUN: Tool = npm("bun", true, &[("bun", "1.5.0")]);
pub(crate) const RUFF: Tool = pypi("ruff", &[("ruff", "0.17.8")]);
pub(crate) const MYPY: Tool = pypi("mypy", &[("mypy", "2.5.0")]);
pub(crate) const WHEEL: Tool = pypi("wheel", &[("wheel", "0.48.0")]);
pub(crate) const BIOME: Tool = npm("biome", false, &[("@biomejs/biome", "2.6.11")]);
pub(crate) const TYPESCRIPT: Tool = npm("typescript", false, &[("typescript", "7.1.2")]);
pub(crate) const BUN_TYPES: Tool = npm("bun-types", false, &[("@types/bun", "1.4.5")]);
pub(crate) const DENY: Tool = cargo("cargo-deny", false, &[("cargo-deny", "0.22.3")]);
pub(crate) const FUZZ: Tool = cargo("cargo-fuzz", false, &[("cargo-fuzz", "0.13.2")]);
pub(crate) const MUTANTS: Tool = cargo("cargo-mutants", false, &[("cargo-mutants", "27.1.0")]);
pub(crate) const ACTIONLINT: Tool = Tool {
    name: "actionlint",
    registry: Registry::Conda,
    packages: &[("actionlint", "1.7.12"), ("shellcheck", "0.11.0")],
    is_other: false,
};
/// conda-forge has no standard library for macOS in the version that the workspace is built with.
pub(crate) const MACOS_RUST: Tool = Tool {
    name: "macos-rust",
    registry: Registry::Conda,
    packages: &[("rust", "1.96.0"), ("rust-std-aarch64-apple-darwin", "1.96.0")],
    is_other: false,
};
pub(crate) const ZIG: Tool = pypi("zig", &[("cargo-zigbuild", "0.24.1"), ("ziglang", "0.15.2")]);
pub(crate) const HARNESS_ADAPTER: Tool =
    cargo("agent-harness-adapter", true, &[("agent-harness-adapter", "0.2.2")]);

/// The agents that have a built-in profile, under the profile's name.
pub(crate) const PEERS: [&Tool; 4] =
    [&CODEX, &COPILOT, &GEMINI, &npm("qwen", false, &[("@qwen-code/qwen-code", "0.24.4")])];
/// The agents whose hooks can be migrated, in their order.
pub(crate) const SOURCES: [&Tool; 4] = [&CLAUDE, &ARU, &OMP, &CODEX];
/// Every agent. Of the two versions of opencode, the first is found on a `PATH` with both.
pub(crate) const AGENTS: [&Tool; 8] =
    [&CLAUDE, &ARU, &OMP, &CODEX, &OPENCODE, &OPENCODE_2, &COPILOT, &GEMINI];
/// Those that have recordings and generated scenarios.
pub(crate) const MEASURED: [&Tool; 3] = [&CLAUDE, &ARU, &OMP];
const OTHERS: [&Tool; 15] = [
    &MACOS_RUST,
    &ZIG,
    &ACTIONLINT,
    &WHEEL,
    &BUN,
    &RIPGREP,
    &RUFF,
    &MYPY,
    &BIOME,
    &TYPESCRIPT,
    &BUN_TYPES,
    &DENY,
    &FUZZ,
    &MUTANTS,
    &HARNESS_ADAPTER,
];

impl Tool {
    pub(crate) fn version(&self) -> &'static str {
        self.packages[0].1
    }

    /// An agent's name as a system, which is the same for all its versions.
    pub(crate) fn system(&self) -> &'static str {
        self.name.trim_end_matches(char::is_numeric)
    }

    /// The exact version that a registry has under `wanted`, or its newest.
    pub(crate) fn resolve(&self, wanted: Option<&str>) -> Result<String> {
        let package = self.packages[0].0;
        let found = match (self.registry, wanted) {
            (Registry::Npm { .. }, _) => {
                let spec = format!("{package}@{}", wanted.unwrap_or("latest"));
                shell::output(command("npm").args(["view", "--loglevel=error", &spec, "version"]))?
            }
            (_, Some(wanted)) => wanted.into(),
            (_, None) => {
                let said = shell::output(
                    command("python3").args(["-m", "pip", "index", "versions", package]),
                )?;
                said.split(['(', ')']).nth(1).unwrap_or_default().into()
            }
        };
        Ok(found.trim().into())
    }

    /// The same tool in another version. Its other packages keep theirs.
    pub(crate) fn at(&self, version: &str) -> Result<&'static Self> {
        let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        ensure!(
            is_plain && version.starts_with(|c: char| c.is_ascii_digit()),
            "`{version}` is not one exact version"
        );
        let mut packages = self.packages.to_vec();
        packages[0].1 = version.to_owned().leak();
        Ok(Box::leak(Box::new(Self { packages: packages.leak(), is_other: true, ..*self })))
    }

    /// The name of its folder in the cache, which has no dot.
    fn folder(&self) -> String {
        let version = self.is_other.then(|| format!("-{}", self.version().replace('.', "-")));
        format!("{}{}", self.name, version.unwrap_or_default())
    }

    /// Installs the tool unless the cache has it, and gives the folder of its programs.
    pub(crate) fn ensure(&self) -> Result<PathBuf> {
        let cache = shell::root().join(".cache");
        fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
        let folder = cache.canonicalize()?.join(self.folder());
        let lock = File::create(folder.with_extension("lock"))?;
        lock.lock()?;
        // An interrupted install can already show the right version.
        let unfinished = folder.with_extension("unfinished");
        if unfinished.exists() || !self.is_in(&folder) {
            say(&format!(
                "==> installing {} {} into .cache/{}",
                self.packages[0].0,
                self.version(),
                self.folder()
            ));
            File::create(&unfinished)?;
            self.install(&folder).with_context(|| format!("cannot install {}", self.name))?;
            fs::remove_file(&unfinished)?;
        }
        if self.name == RIPGREP.name {
            // Its program is in a package for this platform, and npm makes no link to it.
            let packages = fs::read_dir(folder.join("node_modules/@vscode"))?.flatten();
            let found =
                packages.map(|one| one.path().join("bin")).find(|bin| bin.join("rg").exists());
            return found.context("npm has no ripgrep for this platform");
        }
        Ok(folder.join(match self.registry {
            Registry::Npm { .. } => "node_modules/.bin",
            _ => "bin",
        }))
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.is_in(&shell::root().join(".cache").join(self.folder()))
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.packages.iter().all(|(package, version)| match self.registry {
            Registry::Npm { .. } => fs::read(
                folder.join("node_modules").join(package).join("package.json"),
            )
            .is_ok_and(|text| {
                serde_json::from_slice::<Value>(&text)
                    .is_ok_and(|about| about["version"] == *version)
            }),
            Registry::PyPi => {
                let record =
                    format!("site-packages/{}-{version}.dist-info", package.replace('-', "_"));
                let mut pythons = fs::read_dir(folder.join("lib")).into_iter().flatten().flatten();
                is_in_place(folder) && pythons.any(|python| python.path().join(&record).is_dir())
            }
            Registry::Conda => {
                let mut records =
                    fs::read_dir(folder.join("conda-meta")).into_iter().flatten().flatten();
                records.any(|one| {
                    one.file_name().to_string_lossy().starts_with(&format!("{package}-{version}-"))
                })
            }
            Registry::Cargo { .. } => fs::read_to_string(folder.join(".crates.toml"))
                .is_ok_and(|record| record.contains(&format!("\"{package} {version} "))),
        })
    }

    fn install(&self, folder: &Path) -> Result<()> {
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => fs::create_dir(folder)?,
        }
        let pinned = |sign: &'static str| {
            self.packages.iter().map(move |(name, version)| format!("{name}{sign}{version}"))
        };
        match self.registry {
            Registry::Npm { scripts } => {
                fs::write(folder.join("package.json"), "{\"private\": true}\n")?;
                let mut npm = command("npm");
                npm.current_dir(folder).args([
                    "install",
                    "--save-exact",
                    "--no-audit",
                    "--no-fund",
                    "--loglevel=error",
                ]);
                shell::output(npm.arg(format!("--ignore-scripts={}", !scripts)).args(pinned("@")))?;
            }
            Registry::PyPi => {
                require_python()?;
                shell::output(command("python3").args(["-m", "venv"]).arg(folder))?;
                let mut pip = command(folder.join("bin/python3"));
                pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
                shell::output(pip.args(pinned("==")))?;
            }
            Registry::Conda => {
                // It makes the folder itself.
                fs::remove_dir(folder)?;
                let mut mamba = command("micromamba");
                mamba.args([
                    "create",
                    "--yes",
                    "--quiet",
                    "--override-channels",
                    "--channel=conda-forge",
                ]);
                shell::output(mamba.arg("--prefix").arg(folder).args(pinned("=")))?;
            }
            Registry::Cargo { optimised } => {
                let mut cargo = shell::cargo();
                cargo.args(["install", "--quiet", "--locked", "--root"]).arg(folder);
                // A tool's own profile may ask for optimised dependencies even so.
                let quick = ["--debug", "--config", r#"profile.dev.package."*".opt-level=0"#];
                cargo
                    .args(quick.iter().filter(|_| !optimised))
                    .env("CARGO_PROFILE_DEV_DEBUG", "false");
                shell::output(cargo.args(pinned("@")))?;
            }
        }
        ensure!(
            self.is_in(folder),
            "{} does not hold the pinned versions after the install",
            folder.display()
        );
        Ok(())
    }
}

/// A virtual environment names its own folder and its interpreter, and breaks when either moves.
fn is_in_place(folder: &Path) -> bool {
    let names_itself = |script: String| script.contains(&*folder.to_string_lossy());
    folder.join("bin/python3").exists()
        && fs::read_to_string(folder.join("bin/pip")).is_ok_and(names_itself)
}

pub(crate) fn require_python() -> Result<()> {
    let recent = shell::status(
        command("python3").args(["-c", "import sys; sys.exit(sys.version_info < (3, 11))"]),
    )?;
    ensure!(recent.success(), "`python3` must be Python 3.11 or newer");
    Ok(())
}

/// A `PATH` on which `tools` come first, after installing them.
pub(crate) fn path_with(tools: &[&Tool]) -> Result<OsString> {
    let mut folders = Vec::new();
    for tool in tools {
        let programs = tool.ensure()?;
        folders.push(match tool.registry {
            Registry::Npm { .. } | Registry::Cargo { .. } | Registry::Conda => programs,
            // The environment's own `python3` can import the agent, which would hide a worker's need of it.
            Registry::PyPi => {
                let alone = programs.with_file_name("alone");
                fs::create_dir_all(&alone)?;
                match std::os::unix::fs::symlink(programs.join(tool.name), alone.join(tool.name)) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                        return Err(error.into());
                    }
                    _ => alone,
                }
            }
        });
    }
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Ok(env::join_paths(folders)?)
}

pub(crate) fn by_name(names: &[String]) -> Result<()> {
    let all = [&AGENTS[..], &PEERS, &OTHERS].concat();
    for name in names {
        let known = || {
            let known: Vec<_> = all.iter().map(|tool| tool.name).collect();
            format!("there is no tool `{name}`; choose from {}", known.join(", "))
        };
        all.iter().find(|tool| tool.name == name).with_context(known)?.ensure()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_profile_names_the_version_that_is_pinned_here() {
        let folder = shell::root().join("fixtures/profiles");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), PEERS.len());
        for peer in PEERS {
            let text = fs::read_to_string(folder.join(peer.name).with_extension("toml")).unwrap();
            assert!(text.contains(&format!("{}@{}\"", peer.packages[0].0, peer.version())));
        }
    }

    #[test]
    fn an_install_is_recognised_by_its_exact_version() {
        let folder = tempfile::tempdir().unwrap();
        assert!(!BUN.is_in(folder.path()));
        let about = folder.path().join("node_modules/bun/package.json");
        fs::create_dir_all(about.parent().unwrap()).unwrap();
        for (version, recognised) in [("0.1.0", false), (BUN.version(), true)] {
            fs::write(&about, format!("{{\"version\": \"{version}\"}}")).unwrap();
            assert_eq!(BUN.is_in(folder.path()), recognised);
        }
    }
}
