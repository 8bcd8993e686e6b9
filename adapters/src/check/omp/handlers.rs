//! Handlers that never fire, test what is never there, or answer in words that omp does not know.

use hookspan_core::{
    Diagnostic, Rule,
    Severity::{Error, Warning},
    adapter::Tools,
};
use oxc_span::Span;

use super::facts::{Facts, Key};
use crate::{
    agents::omp::{
        home::events::EVENTS,
        source::scan::{Argument, File, Function, omp_has},
        tools::OmpTools,
    },
    syntax::spelling,
};

pub(super) static RULES: &[&Rule] = &[
    &UNKNOWN_EVENT,
    &LIMITED_EVENT,
    &UNKNOWN_TOOL,
    &UNKNOWN_FIELD,
    &IGNORED_ANSWER,
    &EDIT_PATH,
    &FATAL,
];

static UNKNOWN_EVENT: Rule = Rule {
    code: "omp-unknown-event",
    severity: Error,
    consequence: "omp accepts any name in `pi.on`, and never calls this handler.",
    fix: "Use one of omp's events, such as `tool_call`, `tool_result` or `session_stop`.",
};

static LIMITED_EVENT: Rule = Rule {
    code: "omp-limited-event",
    severity: Warning,
    consequence: "In other modes or versions the handler is never called.",
    fix: "To refuse a prompt in every mode, call `ctx.abort()` in `before_agent_start`; guard subagents on `tool_call`.",
};

static UNKNOWN_TOOL: Rule = Rule {
    code: "omp-unknown-tool",
    severity: Warning,
    consequence: "No call has this name, so what depends on the comparison never happens.",
    fix: "Use omp's lower-case names: bash, read, write, edit, grep, glob, mcp__server_tool.",
};

static UNKNOWN_FIELD: Rule = Rule {
    code: "omp-unknown-field",
    severity: Warning,
    consequence: "The value is always undefined, so a guard that tests it lets everything through or throws.",
    fix: "Read `event.toolName` and `event.input`; a file is in `input.path`.",
};

static IGNORED_ANSWER: Rule = Rule {
    code: "omp-ignored-answer",
    severity: Warning,
    consequence: "omp does not act on this, and goes ahead.",
    fix: "Return what the event reads: `{ block: true, reason }` or `{ input }` from `tool_call`, `{ content: [{ type: \"text\", text }] }` from `tool_result`.",
};

static EDIT_PATH: Rule = Rule {
    code: "omp-edit-trusts-path",
    severity: Warning,
    consequence: "An edit's files are named in its text. `path` is absent for several files or a move, and the model can send one of its own, so edits get past this guard.",
    fix: "Also look for the file's name in `event.input.input`.",
};

static FATAL: Rule = Rule {
    code: "omp-fatal-call",
    severity: Warning,
    consequence: "The module fails to load, or takes omp down, instead of doing what was meant.",
    fix: "Act from inside a handler, call methods as `pi.on(…)`, and block by returning `{ block: true }`.",
};

/// The methods of `pi` that work only once the session has started.
const NEED_A_SESSION: &str = "sendMessage sendUserMessage appendEntry getActiveTools getAllTools \
    setActiveTools getCommands setModel getThinkingLevel setThinkingLevel getServiceTiers \
    setServiceTier getSessionName setSessionName";

/// Each is looked for among the others, and may be a finding.
const MOST_NAMES: usize = 500;

/// The keys that each event reads in what a handler returns. Other events read none.
const ANSWERS: &[(&str, &[&str])] = &[
    ("tool_call", &["block", "input"]),
    ("tool_result", &["content", "details", "isError"]),
    ("context", &["messages"]),
    ("before_agent_start", &["message", "systemPrompt"]),
    ("input", &["text", "images", "handled"]),
    ("session_stop", &["decision", "continue", "additionalContext"]),
    ("session.compacting", &["context", "prompt", "preserveData"]),
    ("session_before_compact", &["cancel", "compaction"]),
    ("session_before_switch", &["cancel"]),
    ("session_before_branch", &["cancel", "skipConversationRestore"]),
    ("session_before_tree", &["cancel", "summary"]),
    ("user_bash", &["result"]),
    ("user_python", &["result"]),
];

/// Keys by which an answer plainly means to decide something.
const DECISIVE: &str = "block blocked deny cancel decision permissionDecision hookSpecificOutput \
    additionalContext updatedInput continue systemPrompt";

/// What people read from a tool event, and what it is called in omp.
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

/// Reports what is wrong in `file`, and returns the events whose data it rewrites.
pub(super) fn check(file: &File, own_tools: &[&str], found: &mut Vec<Diagnostic>) -> Vec<String> {
    let outline = &file.outline;
    let facts = Facts::of(file);
    let mut module = Module { file, facts: &facts, found, rewritten: Vec::new() };
    module.check_tool_names(own_tools);
    let natives = outline.imports.iter().filter(|one| one.specifier == "@oh-my-pi/pi-natives");
    natives.for_each(|one| {
        module.report(&FATAL, one.span, "importing this makes omp quit at start-up".into())
    });
    let factory = outline.default_export.as_ref().and_then(|exported| outline.function(exported));
    let Some(factory) = factory else { return Vec::new() };
    let Some(Some(pi)) = factory.parameters.first() else {
        let bare = outline
            .calls
            .iter()
            .find(|call| call.callee == "on" && module.owns(factory, call.span));
        bare.inspect(|call| {
            module.report(&FATAL, call.span, "`on` breaks when it is taken off `pi`".into())
        });
        return Vec::new();
    };
    for call in outline.calls.iter().filter(|call| factory.span.contains_inclusive(call.span)) {
        match (call.callee.strip_prefix(pi.as_str()), &*call.arguments) {
            (Some(".on"), [Argument::Text(event), handler, ..]) => {
                let at = call.span.source_text(&file.text).find(['"', '\'', '`']).unwrap_or(0);
                let size = |bytes: usize| u32::try_from(bytes).unwrap_or(0);
                let name = Span::sized(call.span.start + size(at), size(event.len() + 2));
                module.check_handler(event, name, outline.function(handler));
            }
            (Some(member), _)
                if fails_at_load(member)
                    && outline.is_unconditional(call.span)
                    && module.owns(factory, call.span) =>
            {
                module.report(
                    &FATAL,
                    call.span,
                    format!("`{}` throws while the module loads", call.callee),
                );
            }
            _ => {}
        }
    }
    module.rewritten
}

/// Whether calling `pi` with this after it, such as `.sendMessage`, throws inside the factory.
fn fails_at_load(member: &str) -> bool {
    let Some(name) = member.strip_prefix('.').filter(|name| !name.contains('.')) else {
        return false;
    };
    !omp_has("pi", name) || NEED_A_SESSION.split_whitespace().any(|action| action == name)
}

struct Module<'a> {
    file: &'a File,
    facts: &'a Facts,
    found: &'a mut Vec<Diagnostic>,
    rewritten: Vec<String>,
}

impl Module<'_> {
    fn report(&mut self, rule: &'static Rule, span: Span, message: String) {
        self.found.push(self.file.finding(rule, span, message));
    }

    /// Whether `span` is in `function` itself, and not in a function inside it.
    fn owns(&self, function: &Function, span: Span) -> bool {
        let around =
            self.file.outline.functions.iter().filter(|one| one.span.contains_inclusive(span));
        let is_method = || {
            let mut calls = self.file.outline.calls.iter();
            calls.any(|call| {
                call.span != span
                    && call.span.contains_inclusive(span)
                    && call.span.start > function.span.start
            })
        };
        function.span.contains_inclusive(span)
            && around.map(|one| one.span).min_by_key(|one| one.size()) == Some(function.span)
            && !is_method()
    }

    fn check_tool_names(&mut self, own_tools: &[&str]) {
        let known = || OmpTools.table().iter().map(|tool| tool.name);
        let compared = |name: &str| self.facts.tool_names.iter().any(|(_, other)| other == name);
        for (span, name) in self.facts.tool_names.iter().take(MOST_NAMES) {
            let why = match name.strip_prefix("mcp__") {
                Some(rest)
                    if rest.contains("__")
                        || rest.contains(|c: char| c == '-' || c.is_uppercase()) =>
                {
                    let spelt = rest.replace("__", "_").replace('-', "_").to_lowercase();
                    format!("omp calls this tool `mcp__{spelt}`")
                }
                Some(_) => continue,
                None if known().chain(own_tools.iter().copied()).any(|tool| tool == name) => {
                    continue;
                }
                None => match spelling::nearest(name.trim_end_matches("_file"), known()) {
                    Some(meant) if compared(meant) => continue,
                    Some(meant) => format!("`{name}` is not a tool; `{meant}` is"),
                    None => {
                        format!("`{name}` is not a built-in tool, and no module here registers it")
                    }
                },
            };
            self.report(&UNKNOWN_TOOL, *span, why);
        }
    }

    fn check_handler(&mut self, event: &str, name: Span, handler: Option<&Function>) {
        match EVENTS.iter().find(|spec| spec.name == event) {
            Some(spec) if !spec.dead => {}
            Some(_) => {
                return self.report(&UNKNOWN_EVENT, name, format!("nothing raises `{event}`"));
            }
            None if event == "before_subagent_spawn" => {
                return self.report(&LIMITED_EVENT, name, format!("`{event}` needs omp 18.3"));
            }
            None => {
                let hint = spelling::hint(event, EVENTS.iter().map(|spec| spec.name));
                return self.report(
                    &UNKNOWN_EVENT,
                    name,
                    format!("`{event}` is not an event{hint}"),
                );
            }
        }
        let Some(handler) = handler else { return };
        let returned = self.facts.returned.iter().filter(|(span, _)| self.owns(handler, *span));
        let returned: Vec<_> = returned.map(|(_, keys)| keys.as_slice()).collect();
        let gives = |wanted: &str| returned.iter().copied().flatten().any(|key| key.name == wanted);
        if ["input", "content", "messages", "systemPrompt"].into_iter().any(gives) {
            self.rewritten.push(event.into());
        }
        if event == "input" && gives("handled") {
            self.report(
                &LIMITED_EVENT,
                name,
                "`input` fires only in the terminal interface".into(),
            );
        }
        for (span, why) in returned.iter().filter_map(|keys| ignored(event, keys)) {
            self.report(&IGNORED_ANSWER, span, why);
        }
        let calls = self
            .file
            .outline
            .calls
            .iter()
            .filter(|call| handler.span.contains_inclusive(call.span));
        for call in calls.filter(|call| call.callee == "process.exit" && event == "tool_call") {
            self.report(&FATAL, call.span, "an exit status is no answer in omp".into());
        }
        if let (Some(Some(parameter)), "tool_call" | "tool_result") =
            (handler.parameters.first(), event)
        {
            self.check_tool_event(event, handler, parameter, gives("block"));
        }
    }

    fn check_tool_event(&mut self, event: &str, handler: &Function, parameter: &str, blocks: bool) {
        let (outline, inside) =
            (&self.file.outline, |span: &Span| handler.span.contains_inclusive(*span));
        let holds = |chain: &str, part: &str| format!(".{chain}.").contains(&format!(".{part}."));
        let reads = |part: &str| {
            let mut all = outline.references.iter();
            all.find(|(span, chain)| inside(span) && holds(chain, part)).map(|(span, _)| *span)
        };
        let tools: Vec<_> = self.facts.tool_names.iter().filter(|(span, _)| inside(span)).collect();
        // The input of a tool that is not omp's own can have any key.
        let sees_others = tools.iter().any(|(_, name)| name.starts_with("mcp__"));
        for (guess, field) in
            GUESSES.iter().filter(|(guess, _)| !(sees_others && guess.contains('.')))
        {
            if let Some(span) =
                reads(&format!("{parameter}.{guess}")).filter(|_| reads(field).is_none())
            {
                self.report(
                    &UNKNOWN_FIELD,
                    span,
                    format!("`{event}` has no `{guess}`; it is `{field}`"),
                );
            }
        }
        let field = if event == "tool_call" { "input" } else { "content" };
        for (span, target) in &self.facts.assigned {
            if inside(span)
                && *target == format!("{parameter}.{field}")
                && !self.rewritten.iter().any(|one| one == event)
            {
                self.report(
                    &IGNORED_ANSWER,
                    *span,
                    format!("assigning `{target}` changes nothing"),
                );
            }
        }
        let sees_edits = tools.iter().any(|(_, name)| name == "edit")
            || tools.is_empty() && reads("toolName").is_none();
        let reads_text = outline.references.iter().any(|(_, chain)| holds(chain, "input.input"))
            || handler.span.source_text(&self.file.text).contains("JSON.stringify");
        if let Some(span) = reads("input.path").or_else(|| reads("input.paths"))
            && event == "tool_call"
            && blocks
            && sees_edits
            && !reads_text
        {
            self.report(&EDIT_PATH, span, "this guard finds an edit's file by `path` alone".into());
        }
    }
}

/// Where and why a returned object does nothing that it means to.
fn ignored(event: &str, keys: &[Key]) -> Option<(Span, String)> {
    let heeded = ANSWERS.iter().find(|(name, _)| *name == event).map_or(&[][..], |(_, keys)| keys);
    let key = |name: &str| keys.iter().find(|key| key.name == name);
    match event {
        "before_provider_request" => return None,
        "tool_result" if key("content").is_some_and(|content| content.is_text) => {
            return Some((
                key("content")?.span,
                "`content` must be a list of blocks, not a string".into(),
            ));
        }
        "session_stop" if keys.len() == 1 && key("continue").is_some() => {
            return Some((
                keys[0].span,
                "`continue` does nothing without `additionalContext`".into(),
            ));
        }
        _ if heeded.iter().any(|name| key(name).is_some()) => return None,
        _ => {}
    }
    let stray = DECISIVE.split_whitespace().find_map(key)?;
    Some((stray.span, format!("`{event}` does not read `{}`", stray.name)))
}
