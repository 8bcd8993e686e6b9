//! Grades a hook for a host, from the two adapters' tables alone.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    ActionKind, Adapter, Effect, EventKind, Grade, HandlerKind, Hook, Loss, Matcher, Order, Places,
    Scope, System,
    adapter::{EventSpec, Listener, Scan, When},
};

use crate::{adapter, manifest::Manifest, stored};

pub(crate) static LOSSES: &[&Loss] = &[
    &NO_SUCH_EVENT,
    &SOME_EVENTS,
    &NO_SUCH_TOOL,
    &NO_SUCH_SUBJECT,
    &UNKNOWN_EVENT,
    &DEAD_AT_HOME,
    &DOES_NOT_LOAD,
    &NOT_READABLE,
    &BRIDGE_IGNORED,
    &SCOPES_IN_TURN,
    &SCOPES_OUT_OF_ORDER,
];

static NO_SUCH_EVENT: Loss = Loss::new(
    "no-such-event",
    Grade::Inert,
    "The host has nothing that corresponds to this event, so the hook never fires there.",
    "Move the logic to an event that the host has, or accept that it runs at home alone.",
);
static SOME_EVENTS: Loss = Loss::new(
    "some-events-missing",
    Grade::Weaker,
    "The hook listens for several things, and the host reports only some of them.",
    "Check that the hook does not depend on the ones that are named.",
);
static NO_SUCH_TOOL: Loss = Loss::new(
    "no-such-tool",
    Grade::Inert,
    "The host has no built-in tool that this hook listens for, so it never fires there.",
    "If a tool of the host does the same thing, add its name to the hook.",
);
static NO_SUCH_SUBJECT: Loss = Loss::new(
    "no-such-subject",
    Grade::Inert,
    "The host raises this event, but never with a subject that the matcher accepts.",
    "Widen the matcher to one of the subjects that are named.",
);
static UNKNOWN_EVENT: Loss = Loss::new(
    "unknown-event",
    Grade::Inert,
    "hookspan does not know this event. The hook is kept as data and never fires under another agent.",
    "Correct the name; if a newer agent has the event, upgrade hookspan.",
);
static DEAD_AT_HOME: Loss = Loss::new(
    "dead-at-home",
    Grade::Inert,
    "The hook never fires under its own agent either.",
    "`hookspan check` names the working form.",
);
static DOES_NOT_LOAD: Loss = Loss::new(
    "does-not-load",
    Grade::Inert,
    "The module fails to load, so none of its handlers run, at home or elsewhere.",
    "Correct it; a linked migration picks the change up by itself.",
);
static NOT_READABLE: Loss = Loss::new(
    "not-readable",
    Grade::Unknown,
    "The module registers handlers in a way that cannot be read without running it. They run, ungraded.",
    "Register each handler in the module itself under a literal event name, or try it with `hookspan test`.",
);
static BRIDGE_IGNORED: Loss = Loss::new(
    "bridge-ignored",
    Grade::Inert,
    "As it is set up here, the host does not run hookspan's registration, so no bridged hook fires.",
    "Remove the cause that is named.",
);

static SCOPES_IN_TURN: Loss = Loss::new(
    "scopes-run-in-turn",
    Grade::Stricter,
    "The host runs the bridges of several scopes one after another, so a block in one also keeps the next one's hooks from running.",
    "Keep hooks that must see every call, blocked or not, in the same scope as the guards.",
);
static SCOPES_OUT_OF_ORDER: Loss = Loss::new(
    "scopes-out-of-order",
    Grade::Weaker,
    "The host runs the bridges of several scopes in its own order, or all at once. A block in any still holds, but a hook may not see another scope's changes.",
    "Keep hooks that depend on each other, such as two redactors, in one scope.",
);

/// Adds to the rows of one bridge what they lose to its surroundings.
pub(crate) fn add_surroundings(rows: &mut [Row], host: System, scope: Scope, places: &Places) {
    let ignored = adapter(host).host.ignores(scope, places);
    let others = Scope::ALL.iter().filter(|&&other| other != scope);
    let others: Vec<_> =
        others.filter_map(|&other| Manifest::load(places, host, other).ok()?).collect();
    for row in rows.iter_mut().filter(|row| row.hook.system != host) {
        let home = row.hook.system;
        if others.iter().any(|other| other.via.contains_key(&home)) {
            let specs = adapter(home).home.events().iter().filter(|spec| spec.name == row.event);
            let loss = |spec: &EventSpec| match spec.policy.order {
                Order::InOrder => Some(&SCOPES_OUT_OF_ORDER),
                _ => (spec.effects.contains(&Effect::Block) && !spec.policy.block_ends)
                    .then_some(&SCOPES_IN_TURN),
            };
            row.losses.extend(specs.filter_map(loss).take(1).map(|loss| (loss, String::new())));
        }
        row.losses.extend(ignored.clone().map(|why| (&BRIDGE_IGNORED, why)));
        row.losses.sort_by_key(|(loss, _)| std::cmp::Reverse(loss.grade));
    }
}

/// One handler of a hook, as it fares under one host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The hook.
    pub hook: Hook,
    /// The event as its home names it; `*` for what cannot be told, `tool:NAME` for a module's own tool.
    pub event: String,
    /// The line of the handler.
    pub line: Option<u32>,
    /// The host.
    pub target: System,
    /// Whether its answer can stop or change what happens at home.
    pub gate: bool,
    /// What changes, worst first, each with its particulars if there are any.
    pub losses: Vec<(&'static Loss, String)>,
    /// Whether the user has accepted every loss that weakens it.
    pub accepted: bool,
}

impl Row {
    /// The grade of its worst loss.
    pub fn grade(&self) -> Grade {
        self.losses.iter().map(|(loss, _)| loss.grade).max().unwrap_or(Grade::Exact)
    }

    /// Whether this is a gate that got weaker without the user's consent.
    pub fn is_finding(&self) -> bool {
        self.gate && self.grade().weakens() && !self.accepted
    }

    /// The name under which consent is recorded. It survives a move within the file, and not a change
    /// of what runs; a command may hold a secret, so only its digest is in it.
    pub(crate) fn key(&self) -> String {
        let hook = &self.hook;
        let what = stored::digest(&format!(
            "{} {}",
            hook.matcher.as_deref().unwrap_or_default(),
            hook.handler.summary()
        ));
        format!("{} {} {}", hook.origin.file, self.event, &what[..8])
    }

    /// The codes of the losses that need consent.
    pub(crate) fn weakenings(&self) -> BTreeSet<String> {
        self.losses
            .iter()
            .filter(|(loss, _)| self.gate && loss.grade.weakens())
            .map(|(loss, _)| loss.code.into())
            .collect()
    }

    /// Sets `accepted` from a manifest's record.
    pub(crate) fn recall(&mut self, accepted: &BTreeMap<String, BTreeSet<String>>) {
        self.accepted =
            accepted.get(&self.key()).is_some_and(|codes| self.weakenings().is_subset(codes));
    }
}

/// A row for each handler of `hook`. `scan` is empty unless it is a module.
pub(crate) fn rows(hook: &Hook, scan: &Scan, target: System, places: &Places) -> Vec<Row> {
    let (home, host) = (adapter(hook.system), adapter(target));
    let abroad = hook.system != target;
    let mut everywhere = if abroad { home.home.losses(hook, places) } else { Vec::new() };
    everywhere.extend(scan.losses.iter().filter(|_| abroad).cloned());
    let row = |event: &str, line, gate, mut losses: Vec<(&'static Loss, String)>| {
        if !losses.iter().any(|(loss, _)| loss.grade == Grade::Inert) {
            losses.extend(everywhere.iter().cloned());
        }
        losses.sort_by_key(|(loss, detail)| {
            (std::cmp::Reverse(loss.grade), loss.code, detail.clone())
        });
        losses.dedup();
        Row { hook: hook.clone(), event: event.into(), line, target, gate, losses, accepted: false }
    };
    let handler = |listener: &Listener, line| {
        let subject = Subject {
            hook,
            listener,
            matcher: Matcher::new(hook.matcher.as_deref()),
            home,
            host,
            places,
        };
        let (gate, losses) = subject.grade();
        row(&listener.event, line, gate, losses)
    };
    if let Some(event) = &hook.event {
        return vec![handler(&Listener::new(event, 0), hook.origin.line)];
    }
    if let Some(error) = scan.errors.first() {
        let place = format!("{}:{}: {}", error.file, error.position.line, error.message);
        return vec![row("*", Some(error.position.line), true, vec![(&DOES_NOT_LOAD, place)])];
    }
    let mut rows: Vec<_> =
        scan.listeners.iter().map(|listener| handler(listener, Some(listener.line))).collect();
    rows.extend(
        scan.tools.iter().map(|tool| row(&format!("tool:{tool}"), None, false, Vec::new())),
    );
    if scan.incomplete || rows.is_empty() {
        let unknown = (scan.incomplete && abroad).then(|| (&NOT_READABLE, String::new()));
        rows.push(row("*", None, scan.incomplete, unknown.into_iter().collect()));
    }
    rows
}

/// One handler on its way from home to a host.
struct Subject<'a> {
    hook: &'a Hook,
    listener: &'a Listener,
    matcher: Matcher,
    home: &'a Adapter,
    host: &'a Adapter,
    places: &'a Places,
}

impl Subject<'_> {
    /// Whether it is a gate, and what it loses.
    fn grade(&self) -> (bool, Vec<(&'static Loss, String)>) {
        let specs = match self.live_specs() {
            Ok(specs) => specs,
            // What never fires at home stops nothing there.
            Err(loss) => return (false, vec![loss]),
        };
        let gate = specs.iter().any(|spec| {
            spec.effects.iter().any(|&effect| effect.gates() && self.may(effect, spec))
        });
        if self.home.system == self.host.system {
            return (gate, Vec::new());
        }
        let table = self.host.host.capabilities();
        let (mut losses, mut missing) = (Vec::new(), Vec::new());
        for spec in &specs {
            let Some(capability) = table.event(spec.kind) else {
                missing.push(spec.kind);
                continue;
            };
            if let Some(subjects) = capability.subjects.filter(|_| spec.uses_matcher)
                && !subjects.iter().any(|subject| self.matcher.matches(subject))
            {
                return (gate, vec![(&NO_SUCH_SUBJECT, format!("it has {}", subjects.join(", ")))]);
            }
            if spec.kind.concerns_tool() && !self.sees_a_tool(spec) {
                return (gate, vec![(&NO_SUCH_TOOL, String::new())]);
            }
            let limits = capability.limits.iter().chain(table.limits);
            let suffered =
                limits.filter(|limit| limit.when.iter().all(|when| self.holds(*when, spec)));
            losses.extend(suffered.map(|limit| (limit.loss, String::new())));
        }
        if missing.len() == specs.len() {
            losses.push((&NO_SUCH_EVENT, String::new()));
        } else if !missing.is_empty() {
            missing.dedup();
            let names: Vec<_> = missing.iter().map(|kind| kind.name()).collect();
            losses.push((&SOME_EVENTS, format!("it lacks {}", names.join(", "))));
        }
        (gate, losses)
    }

    /// The rows of the home's table that reach this handler, or why none does.
    fn live_specs(&self) -> Result<Vec<&'static EventSpec>, (&'static Loss, String)> {
        let mut specs: Vec<_> = self
            .home
            .home
            .events()
            .iter()
            .filter(|spec| spec.name == self.listener.event)
            .collect();
        if specs.is_empty() {
            return Err((&UNKNOWN_EVENT, String::new()));
        }
        let as_documented = self.hook.module().is_some_and(|module| module.as_documented);
        specs.retain(|spec| {
            (!spec.dead || as_documented)
                && self.listener.kinds.as_ref().is_none_or(|kinds| kinds.contains(&spec.kind))
                && !(self.listener.skips_failures && spec.kind == EventKind::ToolFailed)
        });
        match (specs.first(), self.matcher.error()) {
            (None, _) => Err((&DEAD_AT_HOME, "the agent never raises this event".into())),
            (Some(spec), Some(why)) if spec.uses_matcher => {
                Err((&DEAD_AT_HOME, format!("the matcher is not a valid regex ({why})")))
            }
            _ => Ok(specs),
        }
    }

    fn may(&self, effect: Effect, spec: &EventSpec) -> bool {
        let options = &self.hook.options;
        let possible = match self.hook.handler.kind() {
            _ if options.in_background() => effect == Effect::AddContext,
            HandlerKind::Prompt | HandlerKind::Agent => {
                matches!(effect, Effect::Block | Effect::KeepGoing | Effect::Halt)
            }
            _ => self.listener.effects.as_ref().is_none_or(|effects| effects.contains(&effect)),
        };
        possible && spec.effects.contains(&effect)
    }

    fn holds(&self, when: When, spec: &EventSpec) -> bool {
        match when {
            When::Effect(effect) => self.may(effect, spec),
            When::Action(kind) if spec.kind == EventKind::ShellEnv => kind == ActionKind::Run,
            When::Action(kind) => spec.kind.concerns_tool() && self.sees(kind, spec),
            When::Subject(subject) => {
                spec.uses_matcher && !self.matcher.is_everything() && self.matcher.matches(subject)
            }
            When::Handler(kind) => self.hook.handler.kind() == kind,
            When::SlowerThan(limit) => {
                !self.hook.options.in_background()
                    && self.hook.options.time_limit().is_some_and(|own| own > limit)
            }
            When::Configured(test) => test(self.places),
            When::Background => self.hook.options.in_background(),
            _ => true,
        }
    }

    /// The test that picks this handler's tools: its matcher, or the names that its text compares with.
    fn tool_filter(&self, spec: &EventSpec) -> std::borrow::Cow<'_, Matcher> {
        use std::borrow::Cow;
        match &self.listener.tools {
            Some(names) => Cow::Owned(Matcher::new(Some(&names.join("|")))),
            None if spec.uses_matcher => Cow::Borrowed(&self.matcher),
            None => Cow::Owned(Matcher::new(None)),
        }
    }

    fn sees(&self, kind: ActionKind, spec: &EventSpec) -> bool {
        let filter = self.tool_filter(spec);
        match kind {
            // Such a tool is shown under its own name, which only the host's table or a wide filter can tell.
            ActionKind::Other => filter.names().is_none_or(|names| {
                names.iter().any(|name| {
                    self.host
                        .tools
                        .table()
                        .iter()
                        .any(|tool| tool.name == name && tool.kinds.contains(&kind))
                })
            }),
            _ => filter.may_see(kind, self.home.tools),
        }
    }

    fn sees_a_tool(&self, spec: &EventSpec) -> bool {
        let filter = self.tool_filter(spec);
        filter.may_see(ActionKind::Mcp, self.home.tools)
            || self.host.tools.table().iter().any(|tool| {
                let shown = |&kind: &ActionKind| match kind {
                    ActionKind::Other => filter.matches(tool.name),
                    _ => filter.may_see(kind, self.home.tools),
                };
                tool.kinds.iter().any(shown) || (tool.kinds.is_empty() && filter.matches(tool.name))
            })
    }
}
