//! Plans the removal of what migrations wrote.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{Fault, Places, Scope, System};
use serde_json::Value;

use super::{Plan, Request, Source, detach, keep, load::VIA_FILE};
use crate::{
    agents::adapter,
    project::{
        elsewhere,
        manifest::{self, Manifest},
        reversal::Reversal,
        stored,
    },
};

/// Plans to undo the migrations from the request's source to its targets; with no source, all of
/// them, and with no target, to every agent.
pub fn undo(places: &Places, request: &Request) -> Result<Plan, Fault> {
    let mut plan = Plan::new(places, request)?;
    let sources: BTreeSet<&str> = match &request.from {
        Source::Systems(systems) => systems.iter().map(|system| system.name()).collect(),
        Source::File(_) => BTreeSet::from([VIA_FILE]),
    };
    let targets = if request.to.is_empty() { System::ALL } else { &request.to };
    for &target in targets.iter().collect::<BTreeSet<_>>() {
        undo_one(places, target, request.scope, &sources, &mut plan)?;
    }
    detach::release(places, request.scope, &mut plan)?;
    plan.finalize()?;
    Ok(plan)
}

fn undo_one(
    places: &Places,
    target: System,
    scope: Scope,
    sources: &BTreeSet<&str>,
    plan: &mut Plan,
) -> Result<(), Fault> {
    let host = adapter(target).host;
    let file = manifest::path(target, scope);
    let files = &mut plan.staged;
    let mut manifest = match Manifest::load(places, target, scope) {
        Ok(manifest) => manifest.unwrap_or_else(|| Manifest::new(target, scope)),
        Err(fault) if fault.way_out == stored::UPGRADE => return Err(fault),
        // `--undo` is the remedy for a broken manifest, so it must work without one.
        Err(fault) => {
            plan.warnings.push(format!(
                "{}: {}. The registration is removed; remove that file yourself.",
                fault.place, fault.cause
            ));
            plan.undone.extend(manifest::undo_mark(places, target, scope));
            plan.hosts.push(target);
            return host
                .unregister(&Manifest::new(target, scope).registration(&file, places), files);
        }
    };
    let before = manifest.clone();
    let carried_loaded = manifest.registration(&file, places).carries_loaded;
    manifest.via.retain(|_, via| {
        via.retain(|source| !sources.is_empty() && !sources.contains(source.as_str()));
        !via.is_empty()
    });
    let going: Vec<_> =
        System::ALL.iter().copied().filter(|system| !manifest.via.contains_key(system)).collect();
    for &system in &going {
        manifest.forget(system, files);
    }
    let takes_back = going.contains(&target) && !manifest.returned.is_empty();
    if takes_back || !manifest.carries_hooks() {
        host.unregister(&manifest.registration(&file, places), files)?;
        manifest.receipt = Value::Null;
    }
    if takes_back {
        for reversal in std::mem::take(&mut manifest.returned).iter().rev() {
            take_back(reversal, target, plan)?;
        }
    }
    let registration = manifest.registration(&file, places);
    if manifest.carries_hooks() && (takes_back || carried_loaded != registration.carries_loaded) {
        manifest.require_no_newer()?;
        manifest.receipt = host.register(&registration, &mut plan.staged)?;
    }
    if manifest.via.values().all(|via| !via.contains(VIA_FILE)) {
        manifest.models.clear();
    }
    if !manifest.carries_hooks() {
        plan.undone.extend(manifest::undo_mark(places, target, scope));
    }
    plan.folders_to_prune.insert(elsewhere::folder(&manifest::stem(target, scope)));
    plan.folders_to_prune.extend(manifest.folders.iter().cloned());
    let is_narrowed = manifest.carries_hooks() && manifest != before;
    plan.hosts.extend((!manifest.carries_hooks()).then_some(target));
    plan.save(manifest);
    if is_narrowed {
        plan.writes_bridge(target);
    }
    Ok(())
}

/// Undoes one change to `host`'s own hooks, even if their file has been edited since.
fn take_back(reversal: &Reversal, host: System, plan: &mut Plan) -> Result<(), Fault> {
    if reversal.apply(&mut plan.staged)? {
        return Ok(());
    }
    if !reversal.taken.is_empty() {
        let source = adapter(host).source()?;
        return source.write(&reversal.taken, &BTreeMap::new(), plan.scope, &mut plan.staged);
    }
    let replaced = reversal.replaced_text();
    if !replaced.trim().is_empty() {
        let why = "has changed, so the text that was taken out of it cannot be put back";
        return keep::text(&reversal.path, replaced, why, plan);
    }
    plan.warnings.push(format!(
        "{} has changed since hooks were written to it, so they stay there.",
        reversal.path
    ));
    Ok(())
}
