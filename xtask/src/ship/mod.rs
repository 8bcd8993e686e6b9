//! The forms in which hookspan reaches users, each tried as a new user would: in an empty folder,
//! with an empty home folder and no checkout.

mod packages;
mod platform;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use self::packages::{PAPERS, VERSION};
use self::platform::Platform;
use crate::install::{self, BUN, OMP};
use crate::shell::{self, cargo, command, root, say};

const LIBRARIES: [&str; 3] = ["hookspan-core", "hookspan-adapters", "hookspan-conformance"];
const GUARD: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}}"#;

const TEST: &str = "[[test]]\nname = 'commands'\nrun = 'echo a'\nexpect = 'denied'\n";

/// `cargo xtask dist`: an archive, a wheel and npm packages, all of one binary for this machine.
pub(crate) fn dist(args: &[String]) -> Result<()> {
    let binary = match args {
        [] => platform::build(false)?,
        [flag] if flag == "--musl" => platform::build(true)?,
        [flag, file] if flag == "--binary" => std::path::absolute(file)?,
        _ => bail!("usage: cargo xtask dist [--musl | --binary FILE]"),
    };
    let out = root().join("target/dist");
    fs::create_dir_all(&out)?;
    try_out(&binary)?;
    let wheel = packages::wheel(&binary, &out)?;
    let npm = packages::npm(&binary, &out)?;
    try_packages(&wheel, Platform::of(&binary)?, &npm)?;
    for file in [&archive(&binary, &out)?, &wheel].into_iter().chain(&npm) {
        say(&format!("wrote {}", file.strip_prefix(root())?.display()));
    }
    Ok(())
}

/// The binary with its licences and its completions.
fn archive(binary: &Path, out: &Path) -> Result<PathBuf> {
    let name = format!("hookspan-{VERSION}-{}", Platform::of(binary)?.target());
    let staging = tempfile::tempdir()?;
    let folder = staging.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(binary, folder.join("hookspan"))?;
    for file in PAPERS {
        fs::copy(root().join(file), folder.join(file))?;
    }
    for (kind, file) in [("bash", "hookspan.bash"), ("zsh", "_hookspan"), ("fish", "hookspan.fish")]
    {
        let script = shell::output(command(binary).args(["completions", kind]))?;
        fs::write(folder.join("completions").join(file), script)?;
    }
    let archive = out.join(format!("{name}.tar.gz"));
    shell::output(
        command("tar").arg("-czf").arg(&archive).arg("-C").arg(staging.path()).arg(name),
    )?;
    Ok(archive)
}

/// Installs each kind of package from its files, into a project, and sees a guard block there.
fn try_packages(wheel: &Path, platform: Platform, npm: &[PathBuf]) -> Result<()> {
    let user = NewUser::new()?;
    shell::output(user.command("python3").args(["-m", "venv", ".venv"]))?;
    let mut pip = user.command(user.folder.join(".venv/bin/pip"));
    pip.args(["install", "--no-index"]);
    if platform == Platform::Musl {
        // This machine's pip takes a wheel for musl only if it is told the platform and the place.
        pip.args(["--only-binary=:all:", "--target=.venv", "--upgrade", "--platform"]);
        pip.arg(platform.wheel_tag());
    }
    shell::output(pip.arg(wheel))?;
    user.guard(&user.folder.join(".venv/bin/hookspan"), false)?;

    let user = NewUser::new()?;
    fs::write(user.folder.join("package.json"), "{}")?;
    shell::output(
        user.command("npm").args(["install", "--offline", "--ignore-scripts"]).args(npm),
    )?;
    user.guard(&user.folder.join("node_modules/.bin/hookspan"), false)?;
    // Yarn starts it so.
    let printed =
        shell::output(user.command("node").args(["node_modules/hookspan/hookspan", "-V"]))?;
    ensure!(printed.contains(VERSION), "under Node, the npm package printed `{printed}`");
    Ok(())
}

/// `cargo xtask try-install WAY`: installs what is committed, from nothing.
pub(crate) fn try_install(way: &str) -> Result<()> {
    let user = NewUser::new()?;
    let mut install = user.command("cargo");
    install.arg("install");
    match way {
        "git" => {
            _ = install.arg("--git").arg(format!("file://{}", root().display())).arg("hookspan")
        }
        "package" => {
            let unpacked = |name: &str| user.base.path().join(format!("{name}-{VERSION}"));
            let package = ["package", "--locked", "--no-verify", "--target-dir"];
            shell::output(cargo().args(package).arg(user.base.path().join("target")))?;
            for name in LIBRARIES.into_iter().chain(["hookspan"]) {
                let file = format!("target/package/{name}-{VERSION}.crate");
                shell::output(command("tar").args(["-xzf", &file]).current_dir(user.base.path()))?;
            }
            // These stand in for the registry, which has the libraries only once they are published.
            for name in LIBRARIES {
                install.arg(format!("--config=patch.crates-io.{name}.path={:?}", unpacked(name)));
            }
            install.arg("--path").arg(unpacked("hookspan"));
        }
        _ => bail!("cannot install by `{way}`; choose git or package"),
    }
    shell::output(&mut install)?;
    try_out(&user.home.join(".cargo/bin/hookspan"))
}

/// Tries a binary outside the checkout: a guard, and the whole suite.
fn try_out(binary: &Path) -> Result<()> {
    install::require_python()?;
    let user = NewUser::new()?;
    let copy = user.home.join("hookspan");
    fs::copy(binary, &copy).with_context(|| binary.display().to_string())?;
    user.guard(&copy, true)?;
    user.expect(&copy, true, "conformance --min-score 100", "100%")
}

struct NewUser {
    base: tempfile::TempDir,
    home: PathBuf,
    folder: PathBuf,
}

impl NewUser {
    fn new() -> Result<Self> {
        let base = tempfile::tempdir()?;
        let [home, folder] = ["home", "folder"].map(|name| base.path().join(name));
        [&home, &folder].into_iter().try_for_each(fs::create_dir)?;
        Ok(Self { base, home, folder })
    }

    /// Migrates a guard, and sees it block on the real omp. `is_named` sets `HOOKSPAN_BIN`.
    fn guard(&self, hookspan: &Path, is_named: bool) -> Result<()> {
        fs::create_dir(self.folder.join(".claude"))?;
        fs::write(self.folder.join(".claude/settings.json"), GUARD)?;
        fs::write(self.folder.join("hookspan-tests.toml"), TEST)?;
        // Only Linux can keep a real agent off the network.
        let blocks = match cfg!(target_os = "linux") {
            true => ("test --on omp", "1 passed, 0 failed"),
            false => ("fire tool_call --from omp", "decision: deny"),
        };
        let steps = [("migrate --to omp", "omp: 1 hook"), ("status", ": ok"), blocks];
        steps.into_iter().try_for_each(|(args, says)| self.expect(hookspan, is_named, args, says))
    }

    /// Runs `hookspan` with no cargo on `PATH`.
    fn expect(&self, hookspan: &Path, is_named: bool, args: &str, says: &str) -> Result<()> {
        let path = install::path_with(&[&BUN, &OMP])?;
        let path = std::env::split_paths(&path).filter(|folder| !folder.join("cargo").exists());
        let mut run = self.command(hookspan);
        run.args(args.split(' ')).env("PATH", std::env::join_paths(path)?);
        let printed = shell::output(
            run.env("HOOKSPAN_BIN", if is_named { hookspan } else { Path::new("") }),
        )?;
        let line = printed.lines().rfind(|line| line.contains(says));
        ensure!(line.is_some(), "`hookspan {args}` did not print `{says}`:\n{printed}");
        say(&format!("==> hookspan {args}: {}", line.unwrap_or_default().trim()));
        Ok(())
    }

    /// Rustup's variables stay, since the toolchain is not in the empty home folder.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let of_cargo = std::env::vars_os().map(|(name, _)| name);
        for name in of_cargo.filter(|name| name.to_string_lossy().starts_with("CARGO")) {
            command.env_remove(name);
        }
        command.current_dir(&self.folder).env("HOME", &self.home);
        command
    }
}
