//! Writes Claude Code's own hooks back into a settings file, in their native form.

use hookspan_core::{
    Fault, Fields, Handler, Hook, Scope,
    adapter::{Damage, Files},
};
use serde_json::{Value, json};

use super::settings;
use crate::syntax::splice::Editor;

/// Opens the settings in `file` for editing, unless Claude Code would drop them.
pub(crate) fn open_settings_at(
    file: &str,
    scope: Scope,
    text: &str,
) -> Result<(Editor, Vec<Hook>), Fault> {
    let editor = Editor::open(file, text)?;
    let reading = settings::read(&editor.document, scope);
    match reading.problems.iter().find(|problem| problem.damage >= Damage::File) {
        Some(problem) => Err(Fault::from(&problem.diagnostic)),
        None => Ok((editor, reading.hooks)),
    }
}

pub(crate) fn write(hooks: &[Hook], scope: Scope, files: &mut dyn Files) -> Result<(), Fault> {
    let moved = files.places().map(|places| settings::file_at(scope, places));
    let file = moved.as_deref().unwrap_or(settings::file(scope));
    let (mut editor, mut present) =
        open_settings_at(file, scope, &files.read(file)?.unwrap_or_default())?;
    let mut groups: Vec<(&Hook, Vec<Value>)> = Vec::new();
    for hook in hooks {
        if let Some(plugin) = &hook.origin.plugin {
            // A settings file cannot hold it: only a plugin's hooks get the plugin's variables.
            if matches!(files.read(&hook.origin.file), Ok(None)) {
                let cause = format!("this hook belongs to the plugin `{}`", plugin.name);
                let way_out = "Install that plugin in Claude Code, then try again.";
                return Err(Fault::new(&hook.origin, cause, way_out));
            }
            continue;
        }
        if hook.origin.file.ends_with(".md") {
            // In a settings file it would run all the time.
            if matches!(files.read(&hook.origin.file), Ok(None)) {
                let cause = "this hook stands in the frontmatter of a file that is not here";
                return Err(Fault::new(&hook.origin, cause, "Copy that file, then try again."));
            }
            continue;
        }
        let handler = native(hook)?;
        let same = |other: &Hook| {
            same_group(hook, other) && native(other).is_ok_and(|theirs| theirs == handler)
        };
        if let Some(index) = present.iter().position(same) {
            present.remove(index);
            continue;
        }
        match groups.last_mut().filter(|(first, _)| same_group(first, hook)) {
            Some((_, handlers)) => handlers.push(handler),
            None => groups.push((hook, vec![handler])),
        }
    }
    if groups.is_empty() {
        return Ok(());
    }
    for (first, handlers) in groups {
        let mut group = Fields::new();
        group.extend(first.matcher.iter().map(|matcher| ("matcher".into(), json!(matcher))));
        group.insert("hooks".into(), handlers.into());
        fill(&mut group, &first.group_extra);
        editor.append(
            &["hooks", first.event.as_deref().unwrap_or_default()],
            None,
            group.into(),
        )?;
    }
    // An export may have been edited by hand, and one bad gate would cost the whole file.
    open_settings_at(file, scope, &editor.document.text)?;
    files.write(file, editor.document.text);
    Ok(())
}

fn same_group(a: &Hook, b: &Hook) -> bool {
    (&a.event, &a.matcher, &a.group_extra) == (&b.event, &b.matcher, &b.group_extra)
}

fn native(hook: &Hook) -> Result<Value, Fault> {
    let foreign = || {
        let cause = "this is not a handler on a Claude Code event";
        Fault::new(&hook.origin, cause, "Export the hooks again.")
    };
    hook.event.as_ref().ok_or_else(foreign)?;
    let own = match &hook.handler {
        Handler::Command { command, args } => {
            json!({"type": "command", "command": command, "args": args})
        }
        Handler::Http { url, headers, allowed_env_vars } => json!({
            "type": "http",
            "url": url,
            "headers": (!headers.is_empty()).then_some(headers),
            "allowedEnvVars": (!allowed_env_vars.is_empty()).then_some(allowed_env_vars),
        }),
        Handler::Prompt { prompt, model } => {
            json!({"type": "prompt", "prompt": prompt, "model": model})
        }
        Handler::Agent { prompt, model } => {
            json!({"type": "agent", "prompt": prompt, "model": model})
        }
        Handler::McpTool { server, tool, input } => {
            json!({"type": "mcp_tool", "server": server, "tool": tool, "input": input})
        }
        _ => return Err(foreign()),
    };
    let options = json!({
        "if": hook.options.condition,
        "timeout": hook.options.timeout,
        "onFailure": hook.options.on_failure,
        "async": hook.options.background,
        "asyncRewake": hook.options.rewake,
        "statusMessage": hook.options.status_message,
    });
    let written = [own, options].into_iter().flat_map(crate::agents::claude::home::payload::present_fields);
    let mut fields: Fields = written.collect();
    fill(&mut fields, &hook.extra);
    Ok(fields.into())
}

fn fill(fields: &mut Fields, extra: &Fields) {
    for (key, value) in extra {
        fields.entry(key).or_insert_with(|| value.clone());
    }
}
