//! Writes an agent's own hooks into its file in their native form, and takes them out again.

use hookspan_core::{
    Fault, Fields, Handler, Hook, Scope,
    adapter::{Damage, Files},
};
use serde_json::{Value, json};

use crate::{
    command::table::Table,
    syntax::{
        document::{Document, Node},
        splice::Editor,
    },
};

/// Opens `file` for editing and gives its hooks, unless the agent would drop it.
pub(crate) fn open(
    table: &Table,
    file: &str,
    scope: Scope,
    text: &str,
) -> Result<(Editor, Vec<Hook>), Fault> {
    let document =
        Document::parse(file, text.into()).map_err(|why| Fault::from(&table.diagnose(why)))?;
    let reading = (table.loading.read)(&document, scope);
    match reading.problems.iter().find(|problem| problem.damage >= Damage::File) {
        Some(problem) => Err(Fault::from(&problem.diagnostic)),
        None => Ok((Editor::open(file, text)?, reading.hooks)),
    }
}

/// Adds those of `hooks` that the scope's file lacks.
pub(crate) fn write(
    table: &Table,
    hooks: &[Hook],
    scope: Scope,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let file = &(table.settings.file)(scope, files.places()).ok_or_else(|| {
        let cause = format!("it has no hooks at {scope} scope");
        Fault::new(table.system.title(), cause, "Choose another `--scope`.")
    })?;
    if let Some(text) = added(table, hooks, file, scope, &files.read(file)?.unwrap_or_default())? {
        files.write(file, text);
    }
    Ok(())
}

/// The text of a new file that has `settings` and `hooks`.
pub(crate) fn new_file(
    table: &Table,
    hooks: &[Hook],
    scope: Scope,
    settings: Fields,
) -> Result<String, Fault> {
    let text = format!("{:#}\n", Value::from(settings));
    Ok(added(table, hooks, "hooks.json", scope, &text)?.unwrap_or(text))
}

/// `text` with those of `hooks` that it lacks, if it lacks any.
fn added(
    table: &Table,
    hooks: &[Hook],
    file: &str,
    scope: Scope,
    text: &str,
) -> Result<Option<String>, Fault> {
    let (mut editor, mut present) = open(table, file, scope, text)?;
    let mut groups: Vec<(&Hook, Vec<Value>)> = Vec::new();
    let mut rules = Vec::new();
    for hook in hooks {
        if let Some(rule) = hook.rule() {
            rules.extend(present.iter().all(|other| other.rule() != Some(rule)).then_some(rule));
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
    if groups.is_empty() && rules.is_empty() {
        return Ok(None);
    }
    for run in rules.chunk_by(|(one, _), (other, _)| one == other) {
        let texts = run.iter().map(|(_, rule)| json!(rule)).collect();
        editor.append_all(&["permissions", run[0].0.name()], texts)?;
    }
    let mut events: Vec<(&str, Vec<Value>)> = Vec::new();
    for (first, handlers) in groups {
        let mut group = Fields::new();
        group.extend(first.matcher.iter().map(|matcher| ("matcher".into(), json!(matcher))));
        group.insert("hooks".into(), handlers.into());
        fill(&mut group, &first.group_extra);
        let event = first.event.as_deref().unwrap_or_default();
        match events.iter_mut().find(|(known, _)| *known == event) {
            Some((_, groups)) => groups.push(group.into()),
            None => events.push((event, vec![group.into()])),
        }
    }
    for (event, groups) in events {
        editor.append_all(&["hooks", event], groups)?;
    }
    // An export may have been edited by hand, and the agent may drop the whole file for one bad entry.
    open(table, file, scope, &editor.document.text)?;
    Ok(Some(editor.document.text))
}

/// Takes `hooks` out of the JSON files in which they stand. Other handlers keep their bytes.
pub(crate) fn remove(table: &Table, hooks: &[Hook], files: &mut dyn Files) -> Result<(), Fault> {
    for hook in hooks {
        let file = &hook.origin.file;
        let event = hook.event.as_deref().unwrap_or_default();
        let by_hand = || {
            let cause =
                "this hook is a copy of one that is being migrated, and would run beside it";
            Fault::new(&hook.origin, cause, "Remove the copy, then migrate again.")
        };
        let text = files.read(file)?.filter(|_| file.ends_with(".json")).ok_or_else(by_hand)?;
        let mut editor = Editor::open(file, &text)?;
        let is_it = |node: &&Node| {
            let read = (table.loading.handler)(node, hook.origin.clone());
            read.is_ok_and(|other| other.handler == hook.handler)
        };
        let groups = editor.find(&["hooks", event]).and_then(Node::items).unwrap_or_default();
        let matches =
            |group: &&Node| group.get("matcher").and_then(Node::as_str) == hook.matcher.as_deref();
        let span = groups.iter().filter(matches).find_map(|group| {
            let handlers = group.get("hooks")?.items()?;
            let handler = handlers.iter().find(is_it)?;
            Some(if handlers.len() == 1 { group } else { handler }.span.clone())
        });
        editor.remove(&span.ok_or_else(by_hand)?)?;
        files.write(file, editor.document.text);
    }
    Ok(())
}

fn same_group(a: &Hook, b: &Hook) -> bool {
    (&a.event, &a.matcher, &a.group_extra) == (&b.event, &b.matcher, &b.group_extra)
}

fn native(hook: &Hook) -> Result<Value, Fault> {
    let foreign = || {
        let cause = format!("this is not a handler on an event of {}", hook.system.title());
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
    let written =
        [own, options].into_iter().flat_map(crate::command::home::payload::present_fields);
    let mut fields: Fields = written.collect();
    fill(&mut fields, &hook.extra);
    Ok(fields.into())
}

fn fill(fields: &mut Fields, extra: &Fields) {
    for (key, value) in extra {
        fields.entry(key).or_insert_with(|| value.clone());
    }
}
