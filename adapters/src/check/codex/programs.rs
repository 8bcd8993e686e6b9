//! Faults in a hook's command, and in the script that the command ends in.

use std::ops::Range;

use hookspan_core::{Handler, Hook, OnFailure, Places};

use crate::{
    agents::codex::{
        TABLE,
        home::outcome::{self, HookFailure},
        source::code,
    },
    check::script::{
        fields, guards,
        program::{AgentFacts, Finding, Use, serves_other_events, without_computed},
    },
    command::table::Objection,
    rule::rules,
    syntax::{
        outline::Outline,
        program::{Language, Program},
        shell::Script,
        target::{Target, target},
        text::text_of,
    },
};

rules! {
    UNKNOWN_FIELD: "codex-unknown-field", Warning,
        "The value is always missing, so a guard that tests it lets everything through.",
        "Use a field that the event has. The files of a change are in the patch, which is `tool_input.command`.";
    UNSET_VARIABLE: "codex-unset-variable", Warning,
        "Codex does not set this variable, so a path that starts with it is not found.",
        "Use \"$(git rev-parse --show-toplevel)\".";
    VOID_ANSWER: "codex-void-answer", Warning,
        "Codex treats the hook as failed, drops the whole answer and goes ahead.",
        "Print only the keys and words that the event takes. Before a call, Codex has no `ask`, and `deny` needs a reason.";
    EXIT_1: "codex-exit-1", Warning,
        "Codex treats status 1 as a failed hook and goes ahead, so this guard stops nothing.",
        "Exit with status 2, with the reason on stderr.";
    CANNOT_BLOCK: "codex-cannot-block", Warning,
        "The action that the hook tries to stop goes ahead.",
        "Guard calls on PreToolUse, and prompts on UserPromptSubmit.";
    REASON_ON_STDOUT: "codex-reason-on-stdout", Warning,
        "Without text on stderr, Codex treats exit status 2 as a failed hook and goes ahead.",
        "Add `>&2`.";
}

static FACTS: AgentFacts = AgentFacts {
    table: &TABLE,
    common_fields: &["session_id", "transcript_path", "cwd", "hook_event_name"],
    retired_inputs: &[],
    tool_names: || TABLE.tools.names(),
    unknown_field: &UNKNOWN_FIELD,
    exit_1: &EXIT_1,
    cannot_block: &CANNOT_BLOCK,
    reason_on_stdout: &REASON_ON_STDOUT,
};

/// A hook's command line, and the script that its last command runs, with that script's file.
pub(super) fn of_hook(hook: &Hook, places: &Places) -> Option<Vec<(Option<String>, Program, Use)>> {
    let Handler::Command { command, .. } = &hook.handler else { return None };
    let mut usage = Use {
        row: TABLE.row(hook.event.as_deref()?)?,
        matcher: hook.matcher.clone(),
        in_plugin: false,
        in_background: hook.options.in_background(),
        fails_closed: hook.options.on_failure == Some(OnFailure::Block),
        has_arguments: false,
    };
    let mut all = Vec::from_iter(
        Program::read(command, Language::Bash).map(|inline| (None, inline, usage.clone())),
    );
    if let Some(Target::File(word, language, arguments)) =
        Script::parse(command).commands.last().and_then(target)
        && let Some(path) = code::folders(hook, places).resolve(&word.text, Some(&places.project))
        && let Some(text) = text_of(&path)
            .filter(|_| path.starts_with(&places.project) || path.starts_with(&places.home))
        && let Some(script) =
            language.or(Language::of_first_line(&text)).and_then(|one| Program::read(&text, one))
    {
        usage.has_arguments = !arguments.is_empty();
        all.push((Some(places.portable(&path)), script, usage));
    }
    Some(all)
}

pub(super) fn check(program: &Program, usage: Use) -> Vec<Finding> {
    let row = usage.row;
    let uses = [usage];
    let mut found =
        [guards::check(&FACTS, program, &uses), fields::check(&FACTS, program, &uses)].concat();
    let mut report = |rule, span: &Range<usize>, why| found.push((rule, span.clone(), why));
    for one in
        program.variables.iter().filter(|one| one.name == "CLAUDE_PROJECT_DIR" && !one.has_default)
    {
        report(&UNSET_VARIABLE, &one.span, format!("Codex sets no variable `{}`", one.name));
    }
    for one in program.answers.iter().filter(|_| !serves_other_events(program, &uses)) {
        let json = without_computed(&one.json, row.name);
        match outcome::answer(row, &json) {
            Ok(_) => {}
            // The missing key may be a computed one, which `json` leaves out.
            Err(HookFailure::Incomplete { .. }) if json != one.json => {}
            Err(failure) => report(&VOID_ANSWER, &one.span, failure.to_string()),
        }
    }
    if row.objection == Objection::Continues && !serves_other_events(program, &uses) {
        let outline = program.language.and_then(|language| Outline::read(&program.text, language));
        // Text just before `exit 2` is reported as a reason on the wrong stream.
        let is_reason =
            |at: &usize| program.stdout_before_refusal.iter().any(|span| span.contains(at));
        if let Some(at) =
            outline.iter().flat_map(|outline| &outline.prints).find(|at| !is_reason(at))
        {
            let why =
                format!("it prints plain text, and Codex takes only JSON from a {} hook", row.name);
            report(&VOID_ANSWER, &(*at..at + 1), why);
        }
    }
    found
}
