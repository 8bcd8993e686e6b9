//! Grades a hook for a host, from the two adapters' tables and the evidence about the hook.

mod code;
pub(crate) mod consent;
mod handler;

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Effect, Grade, Hook, Loss, Order, Places, Scope, System,
    adapter::{EventSpec, Limit, Listener, Scan, When},
};

pub use self::consent::Consent;
use self::{
    code::HandlerCode,
    handler::{ConfiguredCache, Grading, Losses},
};
use super::manifest::Manifest;
use crate::{
    agents::{adapter, table},
    evidence::Evidence,
    loss::{
        BRIDGE_IGNORED, DOES_NOT_LOAD, FIELD_MISSING, LOADED_BY_HOST, NOT_DETACHED, NOT_READABLE,
        SCOPES_IN_TURN, SCOPES_OUT_OF_ORDER, TOOL_NOT_OFFERED,
    },
};

/// Adds to a bridge's rows the losses that come from the host's settings and from other scopes' bridges.
pub(crate) fn add_setup_losses(rows: &mut [Row], host: System, scope: Scope, places: &Places) {
    let ignored = adapter(host).host.ignores(scope, places);
    let others = Scope::ALL.iter().filter(|&&other| other != scope);
    let loaded = others
        .clone()
        .find_map(|&other| (table(host)?.settings.also_loads?.hooks)(other, places).pop());
    let others: Vec<_> =
        others.filter_map(|&other| Manifest::load(places, host, other).ok()?).collect();
    for row in rows.iter_mut().filter(|row| row.hook.system != host) {
        let home = row.hook.system;
        if row.hook.rule().is_none() && others.iter().any(|other| other.via.contains_key(&home)) {
            let specs = adapter(home).events().iter().filter(|spec| spec.name == row.event);
            let loss = |spec: &EventSpec| match spec.policy.order {
                Order::InOrder => Some(&SCOPES_OUT_OF_ORDER),
                _ => (spec.effects.contains(&Effect::Block) && !spec.policy.block_ends)
                    .then_some(&SCOPES_IN_TURN),
            };
            row.losses.extend(specs.filter_map(loss).take(1).map(|loss| (loss, String::new())));
        }
        row.losses.extend(loaded.as_ref().map(|hook| (&LOADED_BY_HOST, hook.file.clone())));
        row.losses.extend(ignored.clone().map(|why| (&BRIDGE_IGNORED, why)));
        row.losses.sort_by_key(|(loss, _)| std::cmp::Reverse(loss.grade));
    }
}

/// The grade of one handler under one host.
#[derive(Clone, Debug)]
pub struct Row {
    /// The hook.
    pub hook: Hook,
    /// The event as its home names it. `*` means unknown, and `tool:NAME` is a module's own tool.
    pub event: String,
    /// The line of the handler.
    pub line: Option<u32>,
    /// The host.
    pub target: System,
    /// Whether its answer can stop or change what happens at home.
    pub gate: bool,
    /// Whether its event allows that, although its code may show no such answer.
    pub(crate) may_gate: bool,
    /// Its losses, worst first, each with details if there are any.
    pub losses: Vec<(&'static Loss, String)>,
    /// Whether the user has accepted every loss that weakens it.
    pub accepted: bool,
    /// The codes of the losses that still need the user's consent.
    pub unaccepted: BTreeSet<&'static str>,
    /// The programs and files that it runs and that were not read.
    pub unread: BTreeSet<String>,
    evidence: BTreeMap<&'static str, Vec<Evidence>>,
}

impl Row {
    /// The grade of its worst loss.
    pub fn grade(&self) -> Grade {
        self.losses.iter().map(|(loss, _)| loss.grade).max().unwrap_or(Grade::Exact)
    }

    /// Whether it still needs the user's consent: it is a gate that got weaker, or a hook that is not
    /// wholly detached.
    pub fn is_finding(&self) -> bool {
        !self.unaccepted.is_empty()
    }

    /// The evidence for one of its losses. A loss that follows from the hook's event, matcher or type has none.
    pub fn evidence_of(&self, code: &str) -> &[Evidence] {
        self.evidence.get(code).map_or(&[], Vec::as_slice)
    }

    /// The handler's file, and its line if that is known.
    pub(crate) fn place(&self) -> String {
        let file = &self.hook.origin.file;
        self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
    }
}

/// Whether `code` names a loss that `host` reports only with evidence.
fn needs_evidence(code: &str, host: System) -> bool {
    let table = adapter(host).host.info().capabilities;
    let limits = table.events.iter().flat_map(|row| row.limits).chain(table.limits);
    let is_about_code =
        |when: &When| matches!(when, When::Answers(_) | When::ObjectsOften(_) | When::DecidesOn(_));
    let mut losses =
        limits.filter(|limit| limit.when.iter().any(is_about_code)).map(|limit| limit.loss);
    [FIELD_MISSING.code, NOT_DETACHED.code].contains(&code) || losses.any(|loss| loss.code == code)
}

/// The handlers of `hook`: its own, or those that a module's `scan` has found.
fn listeners(hook: &Hook, scan: &Scan) -> Vec<Listener> {
    match &hook.event {
        Some(event) => vec![Listener { event: event.into(), ..Listener::default() }],
        None => scan.listeners.clone(),
    }
}

/// Grades hooks for one host.
pub(crate) struct Grader<'a> {
    target: System,
    places: &'a Places,
    configured: ConfiguredCache,
}

impl<'a> Grader<'a> {
    pub(crate) fn new(target: System, places: &'a Places) -> Self {
        Self { target, places, configured: ConfiguredCache::default() }
    }

    fn grading<'g>(&'g self, hook: &'g Hook, listener: &'g Listener) -> Grading<'g> {
        let home = adapter(hook.system);
        Grading {
            hook,
            listener,
            matcher: home.matcher(hook),
            home,
            host: adapter(self.target),
            places: self.places,
            configured: &self.configured,
            code: HandlerCode::new(hook, listener, self.places),
        }
    }

    /// Whether a handler of the runnable `hook` has `loss`, or cannot be read to rule that out.
    pub(crate) fn may_suffer(&self, hook: &Hook, loss: &Loss) -> bool {
        let scan = adapter(hook.system).scan(hook, self.places);
        scan.incomplete
            || !scan.errors.is_empty()
            || listeners(hook, &scan)
                .iter()
                .any(|listener| self.grading(hook, listener).suffers(loss))
    }

    /// Whether the runnable `hook` suffers `limit` now that it has given the answer `when` on the
    /// event `spec`, although its code does not show that answer.
    pub(crate) fn is_unforeseen(
        &self,
        hook: &Hook,
        spec: &EventSpec,
        limit: &Limit,
        when: When,
    ) -> bool {
        let mut own = listeners(hook, &adapter(hook.system).scan(hook, self.places));
        own.retain(|listener| listener.event == spec.name);
        let gradings: Vec<_> = own.iter().map(|listener| self.grading(hook, listener)).collect();
        let is_shown = |grading: &Grading<'_>| {
            grading.shown(when, spec).is_some_and(|lines| !lines.is_empty())
        };
        (gradings.is_empty() || gradings.iter().any(|grading| grading.fits(limit, spec)))
            && !gradings.iter().any(is_shown)
    }

    /// A row for each handler of `hook`. `scan` is empty unless it is a module.
    pub(crate) fn rows(&self, hook: &Hook, scan: &Scan) -> Vec<Row> {
        let Self { target, places, .. } = *self;
        let home = adapter(hook.system);
        let host = adapter(target);
        let is_bridged = hook.system != target;
        let mut everywhere = home
            .home()
            .filter(|_| is_bridged)
            .map(|home| home.losses(hook, places))
            .unwrap_or_default();
        everywhere.extend(scan.losses.iter().filter(|_| is_bridged).cloned());
        let row = |event: &str, line, gate, Losses { mut list, evidence }| {
            if !list.iter().any(|(loss, _)| loss.grade == Grade::Inert) {
                list.extend(everywhere.iter().cloned());
            }
            list.sort_by_key(|(loss, detail)| {
                (std::cmp::Reverse(loss.grade), loss.code, detail.clone())
            });
            list.dedup();
            Row {
                hook: hook.clone(),
                event: event.into(),
                line,
                target,
                gate,
                may_gate: gate,
                losses: list,
                accepted: false,
                unaccepted: BTreeSet::new(),
                unread: BTreeSet::new(),
                evidence,
            }
        };
        let handler = |listener: &Listener| {
            let grading = self.grading(hook, listener);
            let line = if hook.event.is_some() { hook.origin.line } else { Some(listener.line) };
            Row {
                may_gate: grading.may_gate(),
                unread: if is_bridged { grading.code.unread() } else { BTreeSet::new() },
                ..row(&listener.event, line, grading.is_gate(), grading.losses())
            }
        };
        if let Some(error) = scan.errors.first() {
            let place = format!("{}:{}: {}", error.file, error.position.line, error.message);
            return vec![row(
                "*",
                Some(error.position.line),
                true,
                Losses::only(&DOES_NOT_LOAD, place),
            )];
        }
        let mut rows: Vec<_> = listeners(hook, scan).iter().map(handler).collect();
        let of_tools = || match is_bridged {
            true if host.host.info().capabilities.offers_tools => {
                Losses { list: scan.tool_losses.clone(), ..Losses::default() }
            }
            true => Losses::only(&TOOL_NOT_OFFERED, String::new()),
            false => Losses::default(),
        };
        rows.extend(
            scan.tools.iter().map(|tool| row(&format!("tool:{tool}"), None, false, of_tools())),
        );
        if scan.incomplete || rows.is_empty() {
            let why = scan.unread.first().map(|one| format!("{}: {}", one.file, one.message));
            let unknown = (scan.incomplete && is_bridged)
                .then(|| Losses::only(&NOT_READABLE, why.unwrap_or_default()));
            rows.push(row("*", None, scan.incomplete, unknown.unwrap_or_default()));
        }
        rows
    }
}
