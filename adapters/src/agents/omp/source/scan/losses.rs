//! Finds what a module loses under another agent, and which of its handlers are affected.

use std::collections::BTreeSet;

use hookspan_core::{Loss, adapter::Scan};

use super::{
    members::{self, Support},
    names::EVERYWHERE,
    reach::{Place, Tracer, Use},
};
use crate::agents::omp::host::capabilities::{
    COMPACTION_INFERRED, ENTRIES_OWN, EVENT_PARTIAL, INPUT_EVERYWHERE, MEMBER_MISSING,
    REGISTRATION_IGNORED,
};

/// Events that lack some fields under other agents, with the words that show that a handler uses those.
const PARTIAL: &[(&str, &[&str])] = &[
    ("before_provider_request", &["messages", "system", "tools", "input", "stringify"]),
    ("session_before_compact", &["compaction", "branchEntries"]),
    ("session.compacting", &["prompt", "preserveData"]),
];

/// A loss and its cause.
pub(super) type Lost = (&'static Loss, String);

/// The losses that the uses of `pi` and `ctx` cause, each with its place. Adds the members to `scan.uses`.
pub(super) fn of_members(
    of_pi: &[Use<'_>],
    of_ctx: &[Use<'_>],
    scan: &mut Scan,
) -> Vec<(Place, Lost)> {
    let appends = of_pi.iter().any(|one| one.members == "appendEntry");
    let uses = of_pi.iter().map(|one| ("pi", one)).chain(of_ctx.iter().map(|one| ("ctx", one)));
    let mut losses = Vec::new();
    let mut seen = BTreeSet::new();
    for (root, one) in uses.filter(|(_, one)| !one.members.is_empty()) {
        let (member, support) = members::reached(root, one.members);
        let loss = match (support, &*member) {
            (Support::Missing, _) => Some(&MEMBER_MISSING),
            (Support::Ignored, _) | (_, "pi.registerFlag") => Some(&REGISTRATION_IGNORED),
            (_, "ctx.sessionManager.getEntries" | "ctx.sessionManager.getBranch") if appends => {
                Some(&ENTRIES_OWN)
            }
            _ => None,
        };
        losses.extend(loss.map(|loss| (one.place, (loss, format!("`{member}`")))));
        scan.uses.extend(seen.insert(member.clone()).then_some(member));
    }
    losses
}

/// A loss for each use of an export of omp's own packages that the worker does not supply.
pub(super) fn of_packages(tracer: &Tracer<'_>) -> Vec<(Place, Lost)> {
    let mut losses = Vec::new();
    for (file, read) in tracer.closure.files.iter().enumerate() {
        // The terminal's components are used in renderers, which only omp calls.
        let imports = read.outline.imports.iter().filter(|import| {
            members::is_own_package(&import.specifier) && !import.specifier.ends_with("pi-tui")
        });
        for import in imports {
            let mut taken =
                Vec::from_iter(import.lazy.then_some((Place { file, span: import.span }, "*")));
            for (place, used, members) in tracer.references(Place { file, span: EVERYWHERE }) {
                tracer.spend(import.names.len());
                let name = import.names.iter().find(|(_, local)| local == used);
                let first = members.split('.').next().unwrap_or(members);
                taken.extend(name.map(|(name, _)| (place, name.as_deref().unwrap_or(first))));
            }
            taken.retain(|(_, name)| members::support("package", name) != Support::Works);
            let cause = |name| format!("`{name}` from {}", import.specifier);
            losses.extend(taken.into_iter().map(|(at, name)| (at, (&MEMBER_MISSING, cause(name)))));
        }
    }
    losses
}

/// The loss of a handler of `event`, given the words in its code.
pub(super) fn of_event(event: &str, words: &BTreeSet<String>) -> Option<Lost> {
    if event == "input" {
        return Some((&INPUT_EVERYWHERE, "`input`".into()));
    } else if event.starts_with("auto_compaction_") {
        return Some((&COMPACTION_INFERRED, String::new()));
    }
    let (_, parts) = PARTIAL.iter().find(|(name, _)| *name == event)?;
    let part = parts.iter().find(|part| words.contains(**part))?;
    Some((&EVENT_PARTIAL, format!("`{part}` in `{event}`")))
}

/// `losses` without duplicates.
pub(super) fn distinct<'a>(losses: impl Iterator<Item = &'a Lost>) -> Vec<Lost> {
    let mut seen = BTreeSet::new();
    losses.filter(|(loss, cause)| seen.insert((loss.code, cause))).cloned().collect()
}
