//! Handlers that cannot start, matchers that fit no tool, and keys that Codex ignores.

use hookspan_core::{Diagnostic, Hook, Places, Position, adapter::Home};

use crate::{
    agents::codex::{TABLE, rules},
    rule::rules,
    syntax::{
        document::{self, Document},
        spelling,
    },
};

rules! {
    CANNOT_START: "codex-cannot-start", Warning,
        "The hook fails, and Codex goes ahead without it.",
        "Restore or install what is named, or correct the command.";
    UNKNOWN_NAME: "codex-unknown-name", Warning,
        "No built-in tool of Codex fits the matcher, so the hooks never fire for the intended tool.",
        "Match `Bash` for commands and for reading files, and `apply_patch` for changes to files.";
    IGNORED_KEY: "codex-ignored-key", Warning,
        "This key belongs to Claude Code. Codex ignores it and runs the command anyway.",
        "Do in the command what the key was meant to do.";
}

pub(super) fn check(hook: &Hook, places: &Places) -> Vec<Diagnostic> {
    let place = Position::of_line(hook.origin.line);
    let at_handler = |rule, why| Diagnostic::new(rule, &hook.origin.file, place.clone(), why);
    let keys = ["if", "args", "asyncRewake", "once"]
        .into_iter()
        .filter(|key| hook.extra.contains_key(*key));
    let mut found: Vec<_> =
        keys.map(|key| at_handler(&IGNORED_KEY, format!("Codex has no `{key}`"))).collect();
    let matcher = TABLE.matcher(hook.matcher.as_deref());
    let written = hook.matcher.as_deref().unwrap_or_default();
    let fits =
        written.contains("mcp") || TABLE.tools.names().iter().any(|name| matcher.matches(name));
    match (hook.event.as_deref().and_then(|event| TABLE.row(event)?.subject), matcher.error()) {
        (Some(_), Some(why)) => {
            let why = format!("`{written}` is not a valid regex ({why})");
            found.push(at_handler(&rules::SKIPPED, why));
        }
        (Some("tool_name"), _) if !fits => {
            let why = format!("`{written}` fits no tool");
            let finding = unknown_name(hook, &why, places);
            found.push(finding.unwrap_or_else(|| at_handler(&UNKNOWN_NAME, why)));
        }
        _ => {}
    }
    found
}

/// The finding at the matcher of `hook`. A hook only knows its handler's line, so the file is parsed again.
fn unknown_name(hook: &Hook, why: &str, places: &Places) -> Option<Diagnostic> {
    let file = &hook.origin.file;
    let text = document::read_text(&places.resolve(file), file).ok()??;
    let document = Document::parse_by_suffix(file, text).ok()?;
    let groups = document.root.get("hooks")?.get(hook.event.as_deref()?)?.items()?;
    let matcher = groups.iter().find_map(|group| {
        let matcher = group.get("matcher")?;
        let mut lines = group.get("hooks")?.items()?.iter().map(|handler| document.line(handler));
        let has_hook = lines.any(|line| Some(line) == hook.origin.line);
        (has_hook && matcher.as_str() == hook.matcher.as_deref()).then_some(matcher)
    })?;
    let spelt = document.text[matcher.span.clone()].lines().next()?;
    let fix = spelling::case_fix(spelt, &TABLE.tools.names());
    Some(Diagnostic { fix, ..document.finding(&UNKNOWN_NAME, &matcher.span, why) })
}

#[cfg(test)]
mod tests {
    use crate::{
        check::{Request, fix},
        fixture::Project,
    };

    #[test]
    fn the_case_of_a_tool_in_a_matcher_is_fixed() {
        let json = r#"{"hooks": {"PreToolUse": [
  {"matcher": "bash", "hooks": [
    {"type": "command", "command": "echo bash"},
    {"type": "command", "command": "true"}]},
  {"matcher": "^(Apply_Patch|bash)$", "hooks": [{"type": "command", "command": "true"}]}]}}"#;
        let toml = "[[hooks.PreToolUse]]\nmatcher = \"bash\"\n\n\
            [[hooks.PreToolUse.hooks]]\ntype = \"command\"\ncommand = \"echo bash\"\n";
        for (file, text) in [(".codex/hooks.json", json), (".codex/config.toml", toml)] {
            let project = Project::with(&[(file, text)]);
            let (left, _) = fix(&project.places, &Request::default()).unwrap();
            assert_eq!(left.diagnostics, [], "{file}");
            let wanted =
                text.replace("\"bash", "\"Bash").replace("Apply_Patch|bash", "apply_patch|Bash");
            assert_eq!(std::fs::read_to_string(project.places.resolve(file)).unwrap(), wanted);
        }
    }
}
