//! The fields that a hook gets at home, and the facts that a host must know to supply them.

/// Something that one host can tell and another cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The model's name, on every event.
    Model,
    /// Who serves the model.
    Provider,
    /// How calls are approved.
    PermissionMode,
    /// The tokens of each request.
    Usage,
    /// How many tokens the model takes.
    ContextWindow,
    /// Why a request to the model failed.
    FailureKind,
    /// The system prompt's text.
    SystemPrompt,
    /// The tools on offer.
    OfferedTools,
    /// What a file held before a call changed it.
    Original,
    /// A subagent's task, when it starts.
    SubagentTask,
    /// The id of a call that waits for permission.
    AskedCallId,
    /// What the user answers to a hook's own question.
    Answers,
    /// That one of the home's skills, which the host loads too, has been invoked.
    ActiveSkill,
    /// The same for a slash command.
    ActiveCommand,
    /// The same for a subagent.
    ActiveAgent,
    /// The tools on offer, once a request has been made.
    RequestedTools,
    /// The model, its window and the system prompt, once a request has been made.
    RequestSettings,
    /// All calls so far, with the ids and names that hooks were shown.
    PastCalls,
}

/// Something that hooks are given at home and that hookspan cannot give them elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// The field, member or variable, such as `tool_response.userModified` or `ctx.compact`. A
    /// hook may read it if its code holds the last part. It covers all that is below it.
    pub field: &'static str,
    /// The events that have it, as the home names them; none means all.
    pub events: &'static [&'static str],
    /// The tools that have it, as the home names them; none means all.
    pub tools: &'static [&'static str],
    /// A host that tells this has no such gap.
    pub unless: Option<Fact>,
    /// A hook can reach it only if its code also holds one of these names; none means any hook.
    pub beside: &'static [&'static str],
}

impl Gap {
    /// A gap on every event, under every host.
    pub const fn new(field: &'static str) -> Self {
        Self { field, events: &[], tools: &[], unless: None, beside: &[] }
    }

    /// Whether it is a gap of this event, for a hook that `sees` the tools with some names.
    pub fn is_on(&self, event: &str, sees: impl Fn(&str) -> bool) -> bool {
        (self.events.is_empty() || self.events.contains(&event))
            && (self.tools.is_empty() || self.tools.iter().any(|tool| sees(tool)))
    }

    /// The same, on these events alone.
    #[must_use]
    pub const fn on(mut self, events: &'static [&'static str]) -> Self {
        self.events = events;
        self
    }

    /// The same, for these tools alone.
    #[must_use]
    pub const fn of(mut self, tools: &'static [&'static str]) -> Self {
        self.tools = tools;
        self
    }

    /// The same, for a field that is reached through one of `names`.
    #[must_use]
    pub const fn beside(mut self, names: &'static [&'static str]) -> Self {
        self.beside = names;
        self
    }

    /// The same, but not under a host that tells `fact`.
    #[must_use]
    pub const fn unless(mut self, fact: Fact) -> Self {
        self.unless = Some(fact);
        self
    }
}
