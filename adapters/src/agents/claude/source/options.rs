//! Looks up a plugin's options, and tells when Claude Code refuses to start a command that uses them.

use hookspan_core::{Handler, Hook, Places};

use super::{
    frontmatter,
    run_settings::{self, RunSettings},
};

/// The value of `user_config.NAME`. That of a sensitive option can come from the environment.
pub(crate) fn option(
    name: &str,
    hook: &Hook,
    places: &Places,
    run_settings: &RunSettings,
) -> Option<String> {
    let name = name.strip_prefix("user_config.")?;
    let variable = run_settings::option_variable(name);
    let set = run_settings.options(hook.origin.plugin.as_ref()?).remove(name);
    set.or_else(|| run_settings.env.get(&variable).cloned())
        .or_else(|| places.var(&variable)?.into_string().ok())
}

/// Why Claude Code refuses to start a command, and the way out.
pub(crate) fn refusal(
    hook: &Hook,
    places: &Places,
    run_settings: &RunSettings,
) -> Option<(String, &'static str)> {
    let line = hook.handler.summary();
    if hook.origin.plugin.is_none() {
        let has_root = frontmatter::skill_folder(&hook.origin.file, places).is_some();
        let why = "Hook command references ${CLAUDE_PLUGIN_ROOT} but the hook is not associated with a plugin";
        let refused = !has_root && line.contains("${CLAUDE_PLUGIN_ROOT}");
        return refused.then(|| (why.into(), "Use \"$CLAUDE_PROJECT_DIR\"."));
    }
    let names = line.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut options = names.filter(|name| name.starts_with("user_config."));
    if matches!(hook.handler, Handler::Command { args: None, .. }) {
        let why = format!("`${{{}}}` is not filled in for a shell", options.next()?);
        return Some((why, "Give the command `args`, or read $CLAUDE_PLUGIN_OPTION_NAME."));
    }
    let unset = options.find(|name| option(name, hook, places, run_settings).is_none())?;
    let way_out =
        "Set it with `claude plugin configure`, or a sensitive one as CLAUDE_PLUGIN_OPTION_NAME.";
    Some((format!("the plugin's option `{unset}` has no value"), way_out))
}
