//! Handlers of tool events that read a field which is never there, or that cannot be trusted.

use oxc_span::Span;

use super::{answers::IGNORED_ANSWER, module::Module};
use crate::{agents::omp::source::scan::Function, rule::rules};

rules! {
    UNKNOWN_FIELD: "omp-unknown-field", Warning,
        "The value is always undefined, so a guard that tests it lets everything through or throws.",
        "Read `event.toolName` and `event.input`; a file is in `input.path`.";
    EDIT_PATH: "omp-edit-trusts-path", Warning,
        "An edit's files are named in its text. `path` is absent for several files or a move, and the model can send one of its own, so edits get past this guard.",
        "Also look for the file's name in `event.input.input`.";
}

/// Fields that people expect on a tool event, each with omp's name for it.
const GUESSES: &[(&str, &str)] = &[
    ("tool_name", "toolName"),
    ("tool", "toolName"),
    ("name", "toolName"),
    ("tool_input", "input"),
    ("toolInput", "input"),
    ("args", "input"),
    ("params", "input"),
    ("tool_response", "content"),
    ("result", "content"),
    ("output", "content"),
    ("input.file_path", "input.path"),
    ("input.filePath", "input.path"),
    ("input.cmd", "input.command"),
];

pub(super) fn check(
    module: &mut Module<'_>,
    event: &str,
    handler: &Function,
    parameter: &str,
    blocks: bool,
) {
    let outline = &module.file.outline;
    let inside = |span: &Span| handler.span.contains_inclusive(*span);
    let holds = |chain: &str, part: &str| format!(".{chain}.").contains(&format!(".{part}."));
    let reads = |part: &str| {
        let mut all = outline.references.iter();
        all.find(|(span, chain)| inside(span) && holds(chain, part)).map(|(span, _)| *span)
    };
    let tools: Vec<_> = module.facts.tool_names.iter().filter(|(span, _)| inside(span)).collect();
    // The input of a tool that is not omp's own can have any key.
    let sees_others = tools.iter().any(|(_, name)| name.starts_with("mcp__"));
    for (guess, field) in GUESSES.iter().filter(|(guess, _)| !(sees_others && guess.contains('.')))
    {
        if let Some(span) =
            reads(&format!("{parameter}.{guess}")).filter(|_| reads(field).is_none())
        {
            let message = format!("`{event}` has no `{guess}`; it is `{field}`");
            module.report(&UNKNOWN_FIELD, span, message);
        }
    }
    let field = if event == "tool_call" { "input" } else { "content" };
    for (span, target) in &module.facts.assigned {
        if inside(span)
            && *target == format!("{parameter}.{field}")
            && !module.rewritten.iter().any(|one| one == event)
        {
            module.report(&IGNORED_ANSWER, *span, format!("assigning `{target}` changes nothing"));
        }
    }
    let sees_edits = tools.iter().any(|(_, name)| name == "edit")
        || tools.is_empty() && reads("toolName").is_none();
    let reads_text = outline.references.iter().any(|(_, chain)| holds(chain, "input.input"))
        || handler.span.source_text(&module.file.text).contains("JSON.stringify");
    if let Some(span) = reads("input.path").or_else(|| reads("input.paths"))
        && event == "tool_call"
        && blocks
        && sees_edits
        && !reads_text
    {
        module.report(&EDIT_PATH, span, "this guard finds an edit's file by `path` alone".into());
    }
}
