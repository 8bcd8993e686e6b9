//! The bridge's own warnings to the user: a guard has become weaker, or the agent has a new tool or version.

use std::collections::BTreeSet;

use hookspan_core::{
    Action, Event, EventKind, ToolCall,
    adapter::{Dispatch, PathBase},
};

use super::{Address, Bridge};
use crate::{
    agents::adapter,
    project::{copies, events, grade::Row, health, inventory::Inventory},
};

impl Bridge {
    pub(super) fn notices(&self, event: &Event) -> Vec<String> {
        let mut notices = match (event.kind, event.call()) {
            (EventKind::SessionStart, _) if self.off => {
                return vec!["hookspan is off (HOOKSPAN_OFF=1): no bridged hook runs.".into()];
            }
            (EventKind::SessionStart, _) => self.at_start(event),
            (EventKind::BeforeTool, Some(call)) => self.new_tool(event, call).into_iter().collect(),
            _ => Vec::new(),
        };
        notices.extend(self.sources().take_news());
        let unaccepted = self.sources().unaccepted.clone();
        notices.extend(unaccepted.filter(|notice| self.engine.is_first_time(notice)));
        if event.kind == EventKind::SessionStart && self.is_switch_ignored {
            notices.push(format!(
                "the hooks run in this session. HOOKSPAN_OFF=1 is set for some window, and {} does not say for which. To work without them, start it with HOOKSPAN_OFF=1 and --no-daemon.",
                self.address.host.title()
            ));
        }
        notices.iter().map(|notice| format!("hookspan: {notice}")).collect()
    }

    fn graded(&self) -> Option<(Inventory, Vec<Row>)> {
        let manifest = self.sources().manifest()?.clone();
        let places = &self.address.places;
        let inventory = Inventory::at_hook_time(places, &manifest);
        let rows = health::graded(places, &manifest, &inventory);
        Some((inventory, rows))
    }

    /// At a prompt, says which gate would be passed over because the agent does not report its event.
    pub(super) fn unregistered_gate(&self, event: &Event) -> Option<String> {
        let manifest =
            self.sources().manifest().filter(|_| event.kind == EventKind::PromptSubmit)?.clone();
        let registered = manifest.events.as_ref()?;
        // Asking the engine is quicker than reading the hooks' code.
        let mut kinds =
            adapter(manifest.host).host.info().capabilities.events.iter().map(|row| row.kind);
        kinds.find(|&kind| {
            (kind.fails_closed() || kind.follows_tool())
                && !registered.contains(&kind)
                && self.engine.listens(kind, &event.session)
        })?;
        let lacking = events::unregistered(&manifest, &self.graded()?.1, &self.address.places);
        lacking.into_iter().find_map(|(is_gate, why)| is_gate.then_some(why))
    }

    /// What a linked source has come to lose since it was migrated, and an agent that is new.
    fn at_start(&self, event: &Event) -> Vec<String> {
        let Address { host, scope, ref places, .. } = self.address;
        let Some((inventory, rows)) = self.graded() else { return Vec::new() };
        // A packed plugin's losses are for its author to decide on.
        let is_migrated = !self.address.is_packed();
        let losses =
            rows.iter().filter(|row| row.is_finding() && is_migrated).map(health::unaccepted);
        let dead = inventory.problems.iter().map(|problem| problem.diagnostic.to_string());
        // A module that cannot start blocks, and says so itself.
        let mut configured = rows.clone();
        configured.retain(|row| row.hook.module().is_none());
        let obstacles = health::obstacles(places, &inventory, &configured).into_iter();
        let stuck = obstacles.filter_map(|(is_gate, obstacle)| is_gate.then_some(obstacle));
        let version = self.agent.agent_version(&event.session);
        let version = version.and_then(|version| health::unconfirmed(host, &version));
        let version = version.filter(|notice| self.engine.is_first_time(notice));
        let lacking =
            self.sources().manifest().map(|manifest| events::unregistered(manifest, &rows, places));
        let lacking = lacking.into_iter().flatten().map(|(_, why)| why);
        let loaded = copies::loaded(host, scope, places)
            .filter(|_| is_migrated)
            .map(|(first, why)| format!("{first}: {why}"));
        losses.chain(dead).chain(stuck).chain(lacking).chain(loaded).chain(version).collect()
    }

    /// Names, once, a tool of the agent's own that is in no table, with the guards that miss it.
    fn new_tool(&self, event: &Event, call: &ToolCall) -> Option<String> {
        let Address { host, scope, ref places, .. } = self.address.clone();
        let session = &event.session;
        let tools = adapter(host).tools;
        let name = call.name.as_str();
        let is_unknown = |actions: &[Action]| matches!(actions, [Action::Other { .. }]);
        let is_new = tools.table().iter().all(|tool| tool.name != name)
            && (tools.analyse(call, PathBase::new(&session.cwd, &places.home)))
                .is_ok_and(|found| is_unknown(&found.actions))
            && self.engine.is_first_time(&format!("{scope} {} {name}", session.id))
            && self.agent.is_built_in(name, session) != Some(false)
            && self.tools(session).iter().all(|tool| tool.name != name);
        let (_, rows) = is_new.then(|| self.graded())??;
        let misses = |row: &&Row| {
            let mut specs = adapter(row.hook.system).events().iter();
            row.gate
                && specs.any(|spec| spec.name == row.event && spec.kind == EventKind::BeforeTool)
                && (row.hook.module().is_some()
                    || !adapter(row.hook.system).matcher(&row.hook).matches(name))
        };
        let guards: BTreeSet<_> = rows.iter().filter(misses).map(Row::place).collect();
        (!guards.is_empty()).then(|| {
            format!(
                "{} has a tool `{name}` that hookspan does not know, so it cannot show what a call of it does to these guards: {}. Add that name to them, or upgrade hookspan.",
                host.title(),
                Vec::from_iter(guards).join(", ")
            )
        })
    }
}
