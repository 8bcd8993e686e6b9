//! Aru's hook names and bus events: when each is raised, and what its handlers can do.

use std::ptr;

use hookspan_core::{
    Effect::{self, AddContext, Allow, Block, Halt, Rewrite, RewriteSystemPrompt, SetEnv},
    EventKind as Kind, Policy,
    adapter::EventSpec,
};

/// The hook through which plugins hear the bus.
pub(crate) const BUS: &str = "event";

/// Builds the table. A `bus` entry is two rows: one of the `event` hook, and a dead one under the
/// bus event's own name, on which Aru never calls a handler.
macro_rules! events {
    ($($how:ident $topic:literal, $kind:ident, $effects:expr;)*) => {
        events!(@rows [] $($how $topic, $kind, $effects;)*);
    };
    (@rows [$($rows:tt)*] hook $topic:literal, $kind:ident, $effects:expr; $($rest:tt)*) => {
        events!(@rows [$($rows)* ($topic, row($topic, Kind::$kind, $effects))] $($rest)*);
    };
    (@rows [$($rows:tt)*] dead $topic:literal, $kind:ident, $effects:expr; $($rest:tt)*) => {
        events!(@rows [$($rows)* ($topic, dead_row($topic, Kind::$kind, $effects))] $($rest)*);
    };
    (@rows [$($rows:tt)*] bus $topic:literal, $kind:ident, $effects:expr; $($rest:tt)*) => {
        events!(
            @rows [$($rows)* ($topic, row(BUS, Kind::$kind, $effects))
                ($topic, dead_row($topic, Kind::$kind, $effects))] $($rest)*
        );
    };
    (@rows [$(($topic:literal, $row:expr))*]) => {
        pub(crate) static EVENTS: &[EventSpec] = &[$($row),*];
        static TOPICS: &[&str] = &[$($topic),*];
    };
}

const fn row(name: &'static str, kind: Kind, effects: &'static [Effect]) -> EventSpec {
    EventSpec::new(name, kind, Policy::CHAIN, effects)
}

const fn dead_row(name: &'static str, kind: Kind, effects: &'static [Effect]) -> EventSpec {
    EventSpec { dead: true, ..row(name, kind, effects) }
}

events! {
    hook "config", ConfigLoaded, &[];
    hook "chat.system.transform", SystemPrompt, &[Block, RewriteSystemPrompt, AddContext];
    hook "chat.params", ModelParams, &[Block, Rewrite];
    hook "chat.message", PromptSubmit, &[Block, Rewrite, AddContext];
    bus "turn.start", PromptSubmit, &[Block];
    bus "message.user", PromptSubmit, &[Block];
    hook "chat.messages.transform", History, &[Block, Rewrite];
    dead "command.execute.before", SlashCommand, &[Block, Rewrite];
    dead "tool.definition", ToolList, &[Rewrite];
    bus "tool.called", BeforeTool, &[Block, Rewrite, Halt];
    bus "subagent.tool.started", BeforeTool, &[];
    hook "tool.execute.before", BeforeTool, &[Block, Rewrite];
    hook "permission.ask", PermissionAsked, &[Allow, Block];
    bus "permission.denied", PermissionDenied, &[];
    hook "shell.env", ShellEnv, &[Block, Rewrite, SetEnv];
    bus "file.changed", AfterTool, &[];
    bus "file.changed", ToolFailed, &[];
    hook "tool.execute.after", AfterTool, &[Rewrite];
    hook "tool.execute.after", ToolFailed, &[Rewrite];
    dead "tool.execute.failure", ToolFailed, &[];
    bus "tool.completed", AfterTool, &[];
    bus "tool.completed", ToolFailed, &[];
    bus "subagent.tool.completed", AfterTool, &[];
    bus "subagent.tool.completed", ToolFailed, &[];
    hook "session.compact", BeforeCompaction, &[Block];
    hook "session.compact.before", BeforeCompaction, &[Block];
    bus "session.compact.after", AfterCompaction, &[];
    bus "message.assistant", Stop, &[];
    bus "turn.end", Stop, &[];
    bus "session.start", SessionStart, &[];
    bus "subagent.start", SubagentStart, &[];
    bus "subagent.complete", SubagentStop, &[];
    bus "cwd.changed", CwdChanged, &[];
    bus "worktree.create", WorktreeCreate, &[];
    bus "worktree.remove", WorktreeRemove, &[];
    bus "permission.mode.changed", PermissionModeChanged, &[];
    bus "tasklist.updated", TasksUpdated, &[];
    bus "plan.updated", PlanUpdated, &[];
    bus "metrics.updated", MetricsUpdated, &[];
}

/// The hook name of a row, or for a row of the `event` hook the bus event's name.
pub(crate) fn topic(spec: &EventSpec) -> &'static str {
    let row = EVENTS.iter().zip(TOPICS).find(|(row, _)| ptr::eq(*row, spec));
    row.map_or(spec.name, |(_, topic)| topic)
}

/// The kinds of event that publish any of `topics` on the bus.
pub(crate) fn kinds(topics: &[&str]) -> Vec<Kind> {
    let rows = EVENTS.iter().zip(TOPICS);
    rows.filter(|(row, topic)| row.name == BUS && topics.contains(topic))
        .map(|(row, _)| row.kind)
        .collect()
}

/// Whether a topic is published on the bus.
pub(crate) fn on_bus(topic: &str) -> bool {
    EVENTS.iter().zip(TOPICS).any(|(row, other)| row.name == BUS && *other == topic)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn twelve_names_fire_and_three_that_are_not_on_the_bus_are_dead() {
        let names = |keep: fn(&EventSpec) -> bool| -> BTreeSet<_> {
            EVENTS.iter().filter(|row| keep(row)).map(|row| row.name).collect()
        };
        assert_eq!(names(|row| !row.dead).len(), 12);
        assert_eq!(
            names(|row| row.dead && !on_bus(row.name)),
            ["command.execute.before", "tool.definition", "tool.execute.failure"].into()
        );
        // Aru accepts 15 of these as hook names, and warns of the other 6.
        assert_eq!(names(|row| on_bus(row.name)).len(), 21);
    }

    #[test]
    fn a_prompt_raises_its_hook_and_then_two_bus_events() {
        let raised = EVENTS.iter().filter(|row| row.kind == Kind::PromptSubmit && !row.dead);
        let topics: Vec<_> = raised.map(topic).collect();
        assert_eq!(topics, ["chat.message", "turn.start", "message.user"]);
    }
}
