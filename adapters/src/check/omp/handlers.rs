//! Goes through a module's handlers. It reports those that never fire, and calls that stop omp.

use hookspan_core::Diagnostic;
use oxc_span::Span;

use super::{
    answers::{IGNORED_ANSWER, ignored},
    facts::Facts,
    fields,
    module::Module,
    tools,
};
use crate::{
    agents::omp::{
        home::events::EVENTS,
        source::scan::{Argument, File, Function, omp_has},
    },
    rule::rules,
    syntax::spelling,
};

rules! {
    UNKNOWN_EVENT: "omp-unknown-event", Error,
        "omp accepts any name in `pi.on`, and never calls this handler.",
        "Use one of omp's events, such as `tool_call`, `tool_result` or `session_stop`.";
    LIMITED_EVENT: "omp-limited-event", Warning,
        "In other modes or versions the handler is never called.",
        "To refuse a prompt in every mode, call `ctx.abort()` in `before_agent_start`; guard subagents on `tool_call`.";
    FATAL: "omp-fatal-call", Warning,
        "The module fails to load, or makes omp quit.",
        "Act from inside a handler, call methods as `pi.on(…)`, and block by returning `{ block: true }`.";
}

/// The methods of `pi` that work only once the session has started.
const NEED_A_SESSION: &[&str] = &[
    "sendMessage",
    "sendUserMessage",
    "appendEntry",
    "getActiveTools",
    "getAllTools",
    "setActiveTools",
    "getCommands",
    "setModel",
    "getThinkingLevel",
    "setThinkingLevel",
    "getServiceTiers",
    "setServiceTier",
    "getSessionName",
    "setSessionName",
];

/// Reports what is wrong in `file`, and returns the events whose data it rewrites.
pub(super) fn check(file: &File, own_tools: &[&str], found: &mut Vec<Diagnostic>) -> Vec<String> {
    let outline = &file.outline;
    let facts = Facts::of(file);
    let mut module = Module { file, facts: &facts, found, rewritten: Vec::new() };
    tools::check(&mut module, own_tools);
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
                check_handler(&mut module, event, name, outline.function(handler));
            }
            (Some(member), _)
                if fails_at_load(member)
                    && outline.is_unconditional(call.span)
                    && module.owns(factory, call.span) =>
            {
                let message = format!("`{}` throws while the module loads", call.callee);
                module.report(&FATAL, call.span, message);
            }
            _ => {}
        }
    }
    module.rewritten
}

/// Whether calling `member` on `pi`, such as `.sendMessage`, throws inside the factory.
fn fails_at_load(member: &str) -> bool {
    let Some(name) = member.strip_prefix('.').filter(|name| !name.contains('.')) else {
        return false;
    };
    !omp_has("pi", name) || NEED_A_SESSION.contains(&name)
}

fn check_handler(module: &mut Module<'_>, event: &str, name: Span, handler: Option<&Function>) {
    match EVENTS.iter().find(|spec| spec.name == event) {
        Some(spec) if !spec.dead => {}
        Some(_) => {
            return module.report(&UNKNOWN_EVENT, name, format!("nothing raises `{event}`"));
        }
        None if event == "before_subagent_spawn" => {
            return module.report(&LIMITED_EVENT, name, format!("`{event}` needs omp 18.3"));
        }
        None => {
            let hint = spelling::hint(event, EVENTS.iter().map(|spec| spec.name));
            let mut found = module.file.finding(
                &UNKNOWN_EVENT,
                name,
                format!("`{event}` is not an event{hint}"),
            );
            found.fix = spelling::event_fix(event, EVENTS.iter().map(|spec| spec.name));
            return module.found.push(found);
        }
    }
    let Some(handler) = handler else { return };
    let returned = module.facts.returned.iter().filter(|(span, _)| module.owns(handler, *span));
    let returned: Vec<_> = returned.map(|(_, keys)| keys.as_slice()).collect();
    let gives = |wanted: &str| returned.iter().copied().flatten().any(|key| key.name == wanted);
    if ["input", "content", "messages", "systemPrompt"].into_iter().any(gives) {
        module.rewritten.push(event.into());
    }
    if event == "input" && gives("handled") {
        module.report(&LIMITED_EVENT, name, "`input` fires only in the terminal interface".into());
    }
    for (span, why) in returned.iter().filter_map(|keys| ignored(event, keys)) {
        module.report(&IGNORED_ANSWER, span, why);
    }
    let calls =
        module.file.outline.calls.iter().filter(|call| handler.span.contains_inclusive(call.span));
    for call in calls.filter(|call| call.callee == "process.exit" && event == "tool_call") {
        module.report(&FATAL, call.span, "omp does not take an exit status as an answer".into());
    }
    if let (Some(Some(parameter)), "tool_call" | "tool_result") =
        (handler.parameters.first(), event)
    {
        fields::check(module, event, handler, parameter, gives("block"));
    }
}
