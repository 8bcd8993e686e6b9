//! Installs a packed plugin in a test's home folder, with the agent's own command.

use hookspan_adapters::pack;
use hookspan_core::System;

use super::copy;
use crate::error::Fault;
use crate::piped::Piped;
use crate::stage::Stage;

/// The plugin's copy, as a case names it.
pub(super) const FOLDER: &str = "{{home}}/plugin";

/// Copies the plugin at `root` onto the stage, and installs it in `host`, unless that is its home.
pub(super) fn install(
    root: &std::path::Path,
    stage: &mut Stage,
    host: Option<System>,
) -> Result<(), Fault> {
    let folder = stage.home.join("plugin");
    copy::project(root, &folder)?;
    let Some(host) = host.filter(|&host| host != pack::PLUGIN_HOME) else { return Ok(()) };
    let broken = |fault: hookspan_core::Fault| Fault::Broken(fault.to_string());
    let packages = pack::plan(&folder, &pack::Request::default()).map_err(broken)?.packages;
    let package = packages.into_iter().find(|package| package.target == host).ok_or_else(|| {
        Fault::Broken(format!("the plugin is not packed for it; run `hookspan pack --to {host}`"))
    })?;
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
