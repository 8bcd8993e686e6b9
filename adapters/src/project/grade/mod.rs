//! Grades a hook for a host, from the two adapters' tables alone.

mod handler;

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Effect, Grade, Hook, Loss, Order, Places, Scope, System,
    adapter::{EventSpec, Listener, Scan},
};

use self::handler::{ConfiguredCache, Grading};
use super::manifest::Manifest;
use crate::{
    agents::{adapter, table},
    loss::{
        BRIDGE_IGNORED, DOES_NOT_LOAD, LOADED_BY_HOST, NOT_DETACHED, NOT_READABLE, SCOPES_IN_TURN,
        SCOPES_OUT_OF_ORDER, TOOL_NOT_OFFERED,
    },
    syntax::text,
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
        if others.iter().any(|other| other.via.contains_key(&home)) {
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
    /// Its losses, worst first, each with details if there are any.
    pub losses: Vec<(&'static Loss, String)>,
    /// Whether the user has accepted every loss that weakens it.
    pub accepted: bool,
}

impl Row {
    /// The grade of its worst loss.
    pub fn grade(&self) -> Grade {
        self.losses.iter().map(|(loss, _)| loss.grade).max().unwrap_or(Grade::Exact)
    }

    /// Whether it still needs the user's consent: it is a gate that got weaker, or a hook that is not
    /// wholly detached.
    pub fn is_finding(&self) -> bool {
        !self.codes_needing_consent().is_empty() && !self.accepted
    }

    /// The handler's file, and its line if that is known.
    pub(crate) fn place(&self) -> String {
        let file = &self.hook.origin.file;
        self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
    }

    /// The key under which consent is recorded. It stays the same when the hook moves within its file,
    /// and changes with the command. A command may hold a secret, so only its digest is included.
    pub(crate) fn key(&self) -> String {
        let hook = &self.hook;
        let what = text::digest(&format!(
            "{} {}",
            hook.matcher.as_deref().unwrap_or_default(),
            hook.handler.summary()
        ));
        format!("{} {} {}", hook.origin.file, self.event, &what[..8])
    }

    /// The codes of the losses that need consent.
    pub(crate) fn codes_needing_consent(&self) -> BTreeSet<String> {
        self.losses
            .iter()
            .filter(|(loss, _)| self.gate && loss.grade.weakens() || **loss == NOT_DETACHED)
            .map(|(loss, _)| loss.code.into())
            .collect()
    }

    /// Sets `accepted` from a manifest's record.
    pub(crate) fn apply_consent(&mut self, accepted: &BTreeMap<String, BTreeSet<String>>) {
        self.accepted = accepted
            .get(&self.key())
            .is_some_and(|codes| self.codes_needing_consent().is_subset(codes));
    }
}

/// Whether a handler of the runnable `hook` has `loss` under `target`, or cannot be read to rule that out.
pub(crate) fn may_suffer(hook: &Hook, loss: &Loss, target: System, places: &Places) -> bool {
    let rows = Grader::new(target, places).rows(hook, &adapter(hook.system).scan(hook, places));
    let mut losses = rows.iter().flat_map(|row| &row.losses);
    losses.any(|(found, _)| [loss, &NOT_READABLE, &DOES_NOT_LOAD].contains(found))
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
        let row = |event: &str, line, gate, mut losses: Vec<(&'static Loss, String)>| {
            if !losses.iter().any(|(loss, _)| loss.grade == Grade::Inert) {
                losses.extend(everywhere.iter().cloned());
            }
            losses.sort_by_key(|(loss, detail)| {
                (std::cmp::Reverse(loss.grade), loss.code, detail.clone())
            });
            losses.dedup();
            Row {
                hook: hook.clone(),
                event: event.into(),
                line,
                target,
                gate,
                losses,
                accepted: false,
            }
        };
        let handler = |listener: &Listener, line| {
            let grading = Grading {
                hook,
                listener,
                matcher: home.matcher(hook),
                home,
                host,
                places,
                configured: &self.configured,
                words: Default::default(),
            };
            let (gate, losses) = grading.grade();
            row(&listener.event, line, gate, losses)
        };
        if let Some(event) = &hook.event {
            return vec![handler(
                &Listener { event: event.into(), line: 0, ..Listener::default() },
                hook.origin.line,
            )];
        }
        if let Some(error) = scan.errors.first() {
            let place = format!("{}:{}: {}", error.file, error.position.line, error.message);
            return vec![row("*", Some(error.position.line), true, vec![(&DOES_NOT_LOAD, place)])];
        }
        let mut rows: Vec<_> =
            scan.listeners.iter().map(|listener| handler(listener, Some(listener.line))).collect();
        let of_tools = || match is_bridged {
            true if host.host.info().capabilities.offers_tools => scan.tool_losses.clone(),
            true => vec![(&TOOL_NOT_OFFERED, String::new())],
            false => Vec::new(),
        };
        rows.extend(
            scan.tools.iter().map(|tool| row(&format!("tool:{tool}"), None, false, of_tools())),
        );
        if scan.incomplete || rows.is_empty() {
            let why = scan.unread.first().map(|one| format!("{}: {}", one.file, one.message));
            let unknown =
                (scan.incomplete && is_bridged).then(|| (&NOT_READABLE, why.unwrap_or_default()));
            rows.push(row("*", None, scan.incomplete, unknown.into_iter().collect()));
        }
        rows
    }
}
