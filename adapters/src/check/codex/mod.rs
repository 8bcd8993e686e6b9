//! The faults of Codex's hooks that reading alone does not turn up.

use std::{ops::Range, path::Path};

use hookspan_core::{
    Diagnostic, Handler, Hook, OnFailure, Places, Position, Rule, Scope,
    adapter::{Home, Reading, Selection, Source},
};

use super::{
    linter::{Checked, Claim, Linter},
    script::{
        fields, guards,
        program::{Checking, Finding, Use, serves_other_events, without_computed},
    },
};
use crate::{
    agents::codex::{Codex, TABLE, home::outcome, rules, source::code, tools},
    command::source::file::read_alone,
    own_files::is_own,
    syntax::{
        culprit::name_character,
        program::{Language, Program},
        shell::Script,
        target::{Target, target},
        text::text_of,
    },
};

static CHECKING: Checking = Checking {
    table: &TABLE,
    common_fields: &["session_id", "transcript_path", "cwd", "hook_event_name"],
    inputs: &[
        ("Bash", "command description"),
        ("apply_patch", "command"),
        ("Edit", "command"),
        ("Write", "command"),
    ],
    tool_names: tools::names,
    unknown_field: &rules::UNKNOWN_FIELD,
    exit_1: &rules::EXIT_1,
    cannot_block: &rules::CANNOT_BLOCK,
    reason_on_stdout: &rules::REASON_ON_STDOUT,
};

pub(super) struct CodexLinter;

impl Linter for CodexLinter {
    fn rules(&self) -> Vec<&'static Rule> {
        rules::ALL.into()
    }

    fn project(&self, places: &Places, selection: &Selection) -> Checked {
        review(Codex.read(places, selection), places, true)
    }

    fn claim(&self, path: &Path, _: &dyn Fn() -> String) -> Claim {
        if path.ends_with(".codex/hooks.json") || path.ends_with(".codex/config.toml") {
            Claim::Sure
        } else {
            Claim::None
        }
    }

    fn file(&self, file: &str, places: &Places, _: &Selection) -> Checked {
        review(read_alone(&TABLE, file, Scope::Project, places), places, is_own(file))
    }
}

/// `in_project` says whether the hooks' scripts must be here too.
fn review(reading: Reading, places: &Places, in_project: bool) -> Checked {
    let mut checked = Checked::default();
    checked.files.extend(reading.searched.into_iter().filter(|one| one.exists).map(|one| one.path));
    checked
        .diagnostics
        .extend(reading.problems.into_iter().map(|one| name_character(one.diagnostic, places)));
    for hook in &reading.hooks {
        let mut place = Position::START;
        place.line = hook.origin.line.unwrap_or(1);
        let mut own = of_entry(hook);
        let obstacles = in_project.then(|| code::obstacles(hook, places)).into_iter().flatten();
        own.extend(obstacles.map(|fault| (&rules::CANNOT_START, fault.cause)));
        for (file, program, usage) in programs(hook, places).into_iter().flatten() {
            for (rule, span, why) in of_program(&program, usage) {
                let Some(file) = &file else {
                    own.push((rule, why));
                    continue;
                };
                let mut found = Diagnostic::new(rule, file, Position::of(&program.text, span), why);
                found.run_by.push((hook.origin.file.clone(), place.clone()));
                checked.diagnostics.push(found);
            }
            checked.files.extend(file);
        }
        let at_entry = |(rule, why)| Diagnostic::new(rule, &hook.origin.file, place.clone(), why);
        checked.diagnostics.extend(own.into_iter().map(at_entry));
    }
    checked
}

fn of_entry(hook: &Hook) -> Vec<(&'static Rule, String)> {
    let keys = ["if", "args", "asyncRewake", "once"]
        .into_iter()
        .filter(|key| hook.extra.contains_key(*key));
    let mut found: Vec<_> =
        keys.map(|key| (&rules::IGNORED_KEY, format!("Codex has no `{key}`"))).collect();
    let (matcher, written) =
        (Codex.matcher(hook.matcher.as_deref()), hook.matcher.as_deref().unwrap_or_default());
    let fits = written.contains("mcp") || tools::names().iter().any(|name| matcher.matches(name));
    match (hook.event.as_deref().and_then(|event| TABLE.row(event)?.subject), matcher.error()) {
        (Some(_), Some(why)) => {
            found.push((&rules::SKIPPED, format!("`{written}` is not a valid regex ({why})")))
        }
        (Some("tool_name"), _) if !fits => {
            found.push((&rules::UNKNOWN_NAME, format!("`{written}` fits no tool")))
        }
        _ => {}
    }
    found
}

/// A hook's command and the script that it ends in, each with its file if it has one.
fn programs(hook: &Hook, places: &Places) -> Option<Vec<(Option<String>, Program, Use)>> {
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

fn of_program(program: &Program, usage: Use) -> Vec<Finding> {
    let (row, uses) = (usage.row, [usage]);
    let mut found =
        [guards::check(&CHECKING, program, &uses), fields::check(&CHECKING, program, &uses)]
            .concat();
    let mut report = |rule, span: &Range<usize>, why| found.push((rule, span.clone(), why));
    for one in
        program.variables.iter().filter(|one| one.name == "CLAUDE_PROJECT_DIR" && !one.has_default)
    {
        report(&rules::UNSET_VARIABLE, &one.span, format!("Codex sets no variable `{}`", one.name));
    }
    for one in program.answers.iter().filter(|_| !serves_other_events(program, &uses)) {
        let json = without_computed(&one.json, row.name);
        // A computed reason or input is left out here, and is no fault.
        if let Some(why) = outcome::answer(row, &json)
            .err()
            .filter(|why| json == one.json || !why.contains("without"))
        {
            report(&rules::VOID_ANSWER, &one.span, why);
        }
    }
    found
}
