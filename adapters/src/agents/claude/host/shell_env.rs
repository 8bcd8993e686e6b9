//! Gives the Bash tool the variables that other systems' hooks set for a command.
//!
//! Claude Code runs the text of `CLAUDE_ENV_FILE` before every command. That text sources a file
//! which each PreToolUse rewrites, so the command itself stays as the model wrote it: no value
//! reaches the conversation, and permission rules see no change.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use crate::{
    command::{home::payload, host::variables::script},
    state,
    syntax::shell::quoted,
};

/// The file of one session and one bridge.
pub(super) struct Exports(PathBuf);

impl Exports {
    /// It lies beside Claude Code's own `CLAUDE_ENV_FILE`, which only SessionStart is told about.
    pub(super) fn of(session: &str) -> Option<Self> {
        let config = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let config = config.or_else(|| Some(env::home_dir()?.join(".claude")))?;
        let bridge = state::bridge_name();
        let folder = config.join("session-env").join(payload::file_name(session));
        Some(Self(folder.join(format!("hookspan-{bridge}.env"))))
    }

    /// Has every later command get `fixed`, and then whatever [`Exports::set`] was last given.
    pub(super) fn install(
        &self,
        env_file: &Path,
        fixed: &BTreeMap<String, String>,
    ) -> io::Result<()> {
        fs::create_dir_all(self.0.parent().unwrap_or(&self.0))?;
        self.replace("")?;
        let path = quoted(&self.0.to_string_lossy());
        let text = format!("{}if [ -f {path} ]; then . {path}; fi\n", script(fixed));
        let mut file = File::options().create(true).append(true).mode(0o600).open(env_file)?;
        file.write_all(text.as_bytes())
    }

    /// Sets the shell code that runs before the next command.
    pub(super) fn set(&self, script: &str) -> io::Result<()> {
        match fs::read_to_string(&self.0) {
            Ok(present) if present == script => Ok(()),
            Ok(_) => self.replace(script),
            Err(_) => {
                Err(io::Error::other("this session began before the migration; start a new one"))
            }
        }
    }

    /// Leaves no value on the disk.
    pub(super) fn remove(&self) {
        fs::remove_file(&self.0).ok();
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.0.parent().unwrap_or(&self.0))?;
        file.write_all(text.as_bytes())?;
        file.persist(&self.0).map(drop).map_err(|error| error.error)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn values_reach_the_shell_as_text_and_change_between_commands() {
        let folder = tempfile::tempdir().unwrap();
        let exports = Exports(folder.path().join("it's here/a.env"));
        let env_file = folder.path().join("hook.sh");
        exports.install(&env_file, &BTreeMap::new()).unwrap();
        let seen = || {
            let script = fs::read_to_string(&env_file).unwrap() + r#"printf %s "$SPAN_A""#;
            Command::new("/bin/sh").args(["-c", &script]).output().unwrap().stdout
        };
        let value = "'$(echo no)\n\\é";
        let variables = [("SPAN_A".into(), value.into()), ("B;echo no;C".into(), "x".into())];
        exports.set(&script(&variables.into())).unwrap();
        assert_eq!(seen(), value.as_bytes());
        exports.set("").unwrap();
        assert_eq!(seen(), b"");
    }
}
