//! Looks up which members of omp's API the worker supports under another agent.

use std::sync::LazyLock;

use serde_json::Value;

use crate::agents::omp::messages::text;

static TABLE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../home/worker/members.json")).unwrap_or_default()
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Support {
    Works,
    /// It can be called, and does nothing.
    Ignored,
    /// Using it throws.
    Missing,
}

fn lists(group: &str, owner: &str, name: &str) -> bool {
    text(&TABLE[group][owner]).split(' ').any(|member| member == name)
}

/// How well the worker supports `owner.name`.
pub(crate) fn support(owner: &str, name: &str) -> Support {
    match (lists("works", owner, name), lists("ignored", owner, name)) {
        (true, _) => Support::Works,
        (_, true) => Support::Ignored,
        _ => Support::Missing,
    }
}

/// The member that a use of `root` reaches, such as `ctx.ui.confirm`, and how well it is supported.
pub(crate) fn reached(root: &str, rest: &str) -> (String, Support) {
    let mut member = root.to_owned();
    let mut level = Support::Works;
    for name in rest.split('.') {
        if !is_owner(&member) {
            break;
        }
        level = support(&member, name);
        member = format!("{member}.{name}");
    }
    (member, level)
}

/// Whether omp itself has `owner.name`.
pub(crate) fn omp_has(owner: &str, name: &str) -> bool {
    ["works", "ignored", "missing"].iter().any(|group| lists(group, owner, name))
}

/// Whether the table lists the members of `member`.
pub(crate) fn is_owner(member: &str) -> bool {
    TABLE["works"][member].is_string()
}

/// Whether omp resolves this import to its own code.
pub(crate) fn is_own_package(specifier: &str) -> bool {
    text(&TABLE["packages"]).split(' ').any(|start| specifier.starts_with(start))
}
