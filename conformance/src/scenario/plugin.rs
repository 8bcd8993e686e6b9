//! Installs a packed plugin in a test's home folder, with the agent's own command.

use std::path::Path;

use hookspan_adapters::pack;
use hookspan_core::System;
use serde_json::json;

use super::copy;
use crate::error::Fault;
use crate::piped::Piped;
use crate::stage::{Stage, write};
use crate::subject::Subject;

/// The plugin's copy, from the home folder. It keeps its name, by which a hook may import it.
pub(super) fn folder(root: &Path) -> String {
    format!("plugins/{}", root.file_name().unwrap_or_default().display())
}

/// Copies the plugin at `root` onto the stage, and installs it in `subject`, unless that is its home.
pub(super) fn install(root: &Path, stage: &mut Stage, subject: &dyn Subject) -> Result<(), Fault> {
    let folder = stage.home.join(folder(root));
    copy::project(root, &folder)?;
    let Some(host) = subject.system().filter(|&host| host != pack::PLUGIN_HOME) else {
        return Ok(());
    };
    let broken = |fault: hookspan_core::Fault| Fault::Broken(fault.to_string());
    let packages = pack::plan(&folder, &pack::Request::default()).map_err(broken)?.packages;
    let package = packages.into_iter().find(|package| package.target == host).ok_or_else(|| {
        Fault::Broken(format!("the plugin is not packed for it; run `hookspan pack --to {host}`"))
    })?;
    // opencode 2 has no command that installs a folder.
    if host == System::Opencode && subject.version().is_some_and(|one| !one.starts_with("1.")) {
        let entry = format!("file:{}", folder.join(package.installation.folder).display());
        write(&stage.project.join("opencode.json"), json!({"plugins": [entry]}).to_string())?;
        return Ok(());
    }
    // A marketplace may have the agent clone the plugin, which takes only what is committed.
    let folder = shlex::try_quote(folder.to_str().unwrap_or_default()).unwrap_or_default();
    let commit =
        format!("cd {folder} && git init -q && git add -A && git commit -qn -m Test || true");
    crate::setup::run(stage, &[commit])?;
    for words in package.installation.commands {
        let mut command = stage.command(&words[0]);
        command.args(&words[1..]);
        let (status, printed) = Piped::start(command, stage)?.finish()?;
        let printed = printed + &stage.output.take();
        if !status.success() {
            let why = crate::excerpt::excerpt(printed.trim(), 0);
            return Err(Fault::Broken(format!("`{}` failed: {why}", words.join(" "))));
        }
    }
    Ok(())
}
