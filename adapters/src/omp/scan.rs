//! What a module's text tells about it, without running it.

mod function;
mod imports;
mod members;
mod outline;
#[cfg(test)]
mod tests;

use hookspan_core::{
    Effect, Places,
    adapter::{Listener, Scan},
};
use oxc_span::Span;

pub(super) use self::{
    function::{Function, chain, literal},
    imports::{File, parse},
    outline::Argument,
};
use self::{imports::Closure, members::Support, outline::Outline};
use super::{
    capabilities::{
        DIALOG_UNANSWERED, ENTRIES_OWN, EVENT_PARTIAL, INPUT_EVERYWHERE, MEMBER_MISSING,
        REGISTRATION_IGNORED, UI_ASSUMED,
    },
    events::EVENTS,
    rules,
};
use crate::code::MOST_BYTES;

const EVERYWHERE: Span = Span::new(0, u32::MAX);

const DIALOGS: [&str; 4] = ["ctx.ui.confirm", "ctx.ui.select", "ctx.ui.input", "ctx.ui.editor"];

/// The keys of a returned object that do something, on whichever event reads them.
const RETURNED: &[(&[&str], Effect)] = &[
    (&["block", "cancel", "handled", "result"], Effect::Block),
    (&["input", "content", "isError", "messages", "text"], Effect::Rewrite),
    (&["systemPrompt"], Effect::RewriteSystemPrompt),
    (&["message", "context"], Effect::AddContext),
    (&["decision", "continue"], Effect::KeepGoing),
];

/// Events that lack a part under other agents, with the words that show a handler to want it.
const PARTIAL: &[(&str, &[&str])] = &[
    ("before_provider_request", &["messages", "system", "tools", "input", "stringify"]),
    ("session_before_compact", &["compaction", "branchEntries"]),
    ("session.compacting", &["prompt", "preserveData"]),
];

pub(super) fn scan(portable: &str, places: &Places) -> Scan {
    let mut scan = Scan::default();
    match File::read(&places.resolve(portable), places) {
        Ok(file) => {
            let closure = imports::follow(file, places, &mut scan);
            read_factory(&closure, &mut scan);
        }
        Err(why) if *why.rule == rules::NOT_READ => scan.unread.push(why),
        Err(error) => scan.errors.push(error),
    }
    scan.incomplete |= !scan.unread.is_empty();
    let mut seen = std::collections::HashSet::new();
    scan.losses.retain(|(loss, cause)| seen.insert((loss.code, cause.clone())));
    scan
}

fn read_factory(closure: &Closure, scan: &mut Scan) {
    let file = &closure.files[0];
    let outline = &file.outline;
    let exported = match &outline.default_export {
        None | Some(Argument::Object(_) | Argument::Text(_)) => {
            let message = "it has no default export that is a function".into();
            return scan.errors.push(file.finding(
                &rules::NO_DEFAULT_EXPORT,
                Span::empty(0),
                message,
            ));
        }
        Some(exported) => exported,
    };
    let (factory, pi) = match outline.function(exported).map(|f| (f, f.parameters.first())) {
        Some((factory, Some(Some(pi)))) => (factory, pi),
        Some((factory, None)) => {
            scan.incomplete = outline.members("arguments", factory.span).next().is_some();
            return;
        }
        _ => return scan.incomplete = true,
    };
    let of_pi: Vec<_> = outline.members(pi, factory.span).collect();
    scan.incomplete = of_pi.contains(&"");
    note_members("pi", &of_pi, scan);

    let mut handlers = Vec::new();
    for call in outline.calls.iter().filter(|call| factory.span.contains_inclusive(call.span)) {
        match (call.callee.strip_prefix(pi.as_str()), &*call.arguments) {
            (Some(".on"), [Argument::Text(event), handler, ..]) => {
                handlers.push((event, file.position(call.span).line, outline.function(handler)));
            }
            (Some(".registerTool"), [Argument::Object(Some(name)), ..]) => {
                scan.tools.push(name.clone())
            }
            (Some(".events.on"), [Argument::Text(channel), ..]) if channel.starts_with("task:") => {
                scan.losses.push((&MEMBER_MISSING, format!("the channel `{channel}`")));
            }
            _ => {}
        }
    }
    let count =
        |member: &str| of_pi.iter().filter(|rest| rest.split('.').next() == Some(member)).count();
    scan.incomplete |= count("on") != handlers.len() || count("registerTool") != scan.tools.len();

    // One function may be registered any number of times, and is read for each.
    let sizes =
        handlers.iter().filter_map(|(.., handler)| Some(u64::from(handler.as_ref()?.span.size())));
    if sizes.sum::<u64>() > MOST_BYTES {
        let why = format!("its handlers add up to more than {} MiB", MOST_BYTES >> 20);
        return scan.unread.push(file.finding(&rules::NOT_READ, Span::empty(0), why));
    }

    let mut context_escapes = !scan.tools.is_empty() || scan.incomplete;
    for (event, line, handler) in handlers {
        let mut listener = Listener::new(event, line);
        let of_ctx = handler.and_then(|handler| context_members(outline, handler));
        let reached = note_members("ctx", of_ctx.as_deref().unwrap_or_default(), scan);
        let contained = of_ctx.is_some_and(|all| !all.contains(&"") && !all.contains(&"ui"));
        context_escapes |= !contained;
        if let Some(handler) = handler {
            listener.tools.clone_from(&handler.filter.tools);
            listener.skips_failures = handler.filter.skips_failures;
            if contained && !of_pi.contains(&"") {
                listener.effects = effects(event, handler, &reached, &of_pi, closure);
            }
        }
        let text = handler.map_or(&*file.text, |handler| handler.span.source_text(&file.text));
        note_event(event, text, &reached, scan);
        scan.listeners.push(listener);
    }
    // Where `ctx` is handed on, it nearly always keeps its name.
    let guards = scan.listeners.iter().any(|listener| listener.event == "tool_call");
    for file in closure.files.iter().filter(|_| context_escapes) {
        let uses: Vec<_> = file.outline.members("ctx", EVERYWHERE).collect();
        let reached = note_members("ctx", &uses, scan);
        if guards {
            note_event("tool_call", "", &reached, scan);
        }
    }
}

/// The uses of a handler's second parameter, unless it is taken apart.
fn context_members<'a>(outline: &'a Outline, handler: &'a Function) -> Option<Vec<&'a str>> {
    match handler.parameters.get(1) {
        None => Some(Vec::new()),
        Some(name) => Some(outline.members(name.as_ref()?, handler.span).collect()),
    }
}

/// Notes the uses of `pi` or `ctx` with their losses, and returns the members that they reach.
fn note_members(root: &str, uses: &[&str], scan: &mut Scan) -> Vec<String> {
    let mut reached = Vec::new();
    for rest in uses.iter().filter(|rest| !rest.is_empty()) {
        let (member, support) = members::reached(root, rest);
        let loss = match (support, &*member) {
            (Support::Missing, _) => Some(&MEMBER_MISSING),
            (Support::Ignored, _) | (_, "pi.registerFlag") => Some(&REGISTRATION_IGNORED),
            (_, "ctx.sessionManager.getEntries" | "ctx.sessionManager.getBranch") => {
                Some(&ENTRIES_OWN)
            }
            (_, member) => DIALOGS.contains(&member).then_some(&DIALOG_UNANSWERED),
        };
        scan.losses.extend(loss.map(|loss| (loss, format!("`{member}`"))));
        if !scan.uses.contains(&member) {
            scan.uses.push(member.clone());
        }
        reached.push(member);
    }
    reached
}

fn note_event(event: &str, handler_text: &str, of_ctx: &[String], scan: &mut Scan) {
    let mut words = handler_text.split(|c: char| !c.is_alphanumeric());
    let wanted =
        PARTIAL.iter().find(|(name, _)| *name == event).map_or(&[][..], |(_, parts)| parts);
    if let Some(part) = words.find(|word| wanted.contains(word)) {
        scan.losses.push((&EVENT_PARTIAL, format!("`{part}` in `{event}`")));
    }
    if event == "input" {
        scan.losses.push((&INPUT_EVERYWHERE, "`input`".into()));
    }
    if event == "tool_call" && of_ctx.iter().any(|member| member == "ctx.hasUI") {
        scan.losses.push((&UI_ASSUMED, "`ctx.hasUI`".into()));
    }
}

/// All that a handler can do, if its returns are plain to see.
fn effects(
    event: &str,
    handler: &Function,
    of_ctx: &[String],
    of_pi: &[&str],
    closure: &Closure,
) -> Option<Vec<Effect>> {
    let anywhere = |fact: fn(&Outline) -> bool| {
        closure.runs_unread_code || closure.files.iter().any(|file| fact(&file.outline))
    };
    let spec = EVENTS.iter().find(|spec| spec.name == event)?;
    let reads_returns = match event {
        "agent_end" => false,
        _ => event == "session.compacting" || spec.effects.iter().any(|effect| effect.gates()),
    };
    let keys: &[String] = if reads_returns { handler.returned_keys.as_ref()? } else { &[] };
    let aborts = of_ctx.iter().any(|member| member == "ctx.abort");
    let says = of_pi.iter().any(|member| member.starts_with("send"));
    let by_other_means = [
        (Effect::Block, aborts || (event == "tool_call" && anywhere(|file| file.throws))),
        (Effect::Halt, aborts),
        (Effect::Ask, of_ctx.iter().any(|member| DIALOGS.contains(&&**member))),
        (Effect::Rewrite, anywhere(|file| file.mutates) && event != "input"),
        (Effect::Rewrite, event == "before_provider_request" && !keys.is_empty()),
        (Effect::AddContext, says),
        (Effect::KeepGoing, says),
        (Effect::SetEnv, anywhere(|file| file.sets_variables)),
    ];
    let returned = RETURNED
        .iter()
        .map(|(words, effect)| (*effect, keys.iter().any(|key| words.contains(&&**key))));
    let had: Vec<_> =
        returned.chain(by_other_means).filter(|(_, has)| *has).map(|(effect, _)| effect).collect();
    Some(spec.effects.iter().copied().filter(|effect| had.contains(effect)).collect())
}
