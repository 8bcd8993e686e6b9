//! The forms in which hookspan reaches users, each tried as a stranger would: in an empty folder,
//! with an empty home folder and no checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::install::{self, BUN};
use crate::shell::{self, cargo, command, root, say};
use crate::suite::build_binary;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 3] = ["hookspan-core", "hookspan-adapters", "hookspan-conformance"];
const GUARD: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}}"#;

/// `cargo xtask dist`: an archive of this machine's binary, its licences and its completions.
pub(crate) fn dist() -> Result<()> {
    let binary = build_binary("dist")?;
    try_out(&binary)?;
    let target = shell::output(command("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("hookspan-{VERSION}-{}", target.trim());
    let staging = tempfile::tempdir()?;
    let folder = staging.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(&binary, folder.join("hookspan"))?;
    for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        fs::copy(root().join(file), folder.join(file))?;
    }
    for (kind, file) in [("bash", "hookspan.bash"), ("zsh", "_hookspan"), ("fish", "hookspan.fish")]
    {
        let script = shell::output(command(&binary).args(["completions", kind]))?;
        fs::write(folder.join("completions").join(file), script)?;
    }
    let archive = format!("target/dist/{name}.tar.gz");
    fs::create_dir_all(root().join("target/dist"))?;
    shell::output(command("tar").args(["-czf", &archive, "-C"]).arg(staging.path()).arg(name))?;
    say(&format!("wrote {archive}"));
    Ok(())
}

/// `cargo xtask try-install WAY`: installs what is committed, from nothing.
pub(crate) fn try_install(way: &str) -> Result<()> {
    let stranger = Stranger::new()?;
    let mut install = stranger.command("cargo");
    install.arg("install");
    match way {
        "git" => {
            _ = install.arg("--git").arg(format!("file://{}", root().display())).arg("hookspan")
        }
        "package" => {
            let unpacked = |name: &str| stranger.base.path().join(format!("{name}-{VERSION}"));
            let package = ["package", "--locked", "--no-verify", "--target-dir"];
            shell::output(cargo().args(package).arg(stranger.base.path().join("target")))?;
            for name in LIBRARIES.into_iter().chain(["hookspan"]) {
                let file = format!("target/package/{name}-{VERSION}.crate");
                shell::output(
                    command("tar").args(["-xzf", &file]).current_dir(stranger.base.path()),
                )?;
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
    try_out(&stranger.home.join(".cargo/bin/hookspan"))
}

/// Migrates a guard, sees the bridge block, and runs the whole suite.
fn try_out(binary: &Path) -> Result<()> {
    install::require_python()?;
    let (stranger, path) = (Stranger::new()?, install::path_with(&[&BUN])?);
    let copy = stranger.home.join("hookspan");
    fs::copy(binary, &copy).with_context(|| binary.display().to_string())?;
    fs::create_dir(stranger.folder.join(".claude"))?;
    fs::write(stranger.folder.join(".claude/settings.json"), GUARD)?;
    for (args, expected) in [
        ("migrate --from claude --to omp,aru", "omp: 1 hook"),
        ("fire tool_call --from omp", "decision: deny"),
        ("conformance --min-score 100", "100%"),
    ] {
        let mut hookspan = stranger.command(&copy);
        hookspan.args(args.split(' ')).env("PATH", &path).env("HOOKSPAN_BIN", &copy);
        let printed = shell::output(&mut hookspan)?;
        let line = printed.lines().rfind(|line| line.contains(expected));
        ensure!(line.is_some(), "`hookspan {args}` did not print `{expected}`:\n{printed}");
        say(&format!("==> hookspan {args}: {}", line.unwrap_or_default().trim()));
    }
    Ok(())
}

struct Stranger {
    base: tempfile::TempDir,
    home: PathBuf,
    folder: PathBuf,
}

impl Stranger {
    fn new() -> Result<Self> {
        let base = tempfile::tempdir()?;
        let [home, folder] = ["home", "folder"].map(|name| base.path().join(name));
        [&home, &folder].into_iter().try_for_each(fs::create_dir)?;
        Ok(Self { base, home, folder })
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
