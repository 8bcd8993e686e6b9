//! One event in an agent's table.

use std::time::Duration;

use hookspan_core::{Effect, EventKind as Kind, Policy, adapter::EventSpec};

use crate::command::answer::Keys;

/// One event: what its hooks are told, what their answers do, and how a bridge listens to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// The name under which hooks are registered.
    pub name: &'static str,
    pub kind: Kind,
    /// How its hooks run together.
    pub policy: Policy,
    /// What an answer can do.
    pub effects: &'static [Effect],
    /// The payload field that a matcher is tested against.
    pub subject: Option<&'static str>,
    /// The payload's fields beside those that every event has, in groups, if all of them are known.
    pub fields: Option<&'static [&'static [&'static str]]>,
    pub objection: Objection,
    /// Whether plain text on stdout reaches the model.
    pub shows_stdout: bool,
    /// The keys of an answer.
    pub keys: &'static Keys,
    /// Whether a bridge can be registered for it.
    pub is_bridged: bool,
    pub if_broken: IfBroken,
    /// The kinds of event that a bridge raises here beside `kind`.
    pub also_raises: &'static [Kind],
}

/// What exit status 2, or `"decision": "block"`, does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    /// Nothing; the user is told.
    Ignored,
    BlocksCall,
    /// Only the event's own `decision` object counts.
    NeedsJson,
    DropsPrompt,
    /// The model is told, and the result stays.
    Feedback,
    EndsTurn,
    /// The model gets another round.
    Continues,
    CancelsCompaction,
    /// It stops whatever else was about to happen.
    Refuses,
}

/// What an entry of the bridge does when the binary is missing or fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfBroken {
    /// It exits with status 2 and the reason on stderr.
    Blocks,
    /// It refuses in its JSON answer.
    Denies,
    /// It keeps the tool's result from the model.
    Withholds,
    /// It shows the user a message.
    Warns,
    /// It does nothing, because an entry that warns has just run or is about to.
    Passes,
}

impl Row {
    /// An event whose hooks only watch. Each row sets its own name and kind.
    pub(crate) const DEFAULT: Self = Self {
        name: "",
        kind: Kind::Notification,
        policy: Policy::CONCURRENT.within(Duration::from_secs(600)),
        effects: &[],
        subject: None,
        fields: None,
        objection: Objection::Ignored,
        shows_stdout: false,
        keys: &Keys::PLAIN,
        is_bridged: true,
        if_broken: IfBroken::Passes,
        also_raises: &[],
    };

    // The five events that every agent has, with what a bridge usually does on each.
    pub(crate) const SESSION_START: Self = Self {
        kind: Kind::SessionStart,
        if_broken: IfBroken::Warns,
        also_raises: &[Kind::ConfigLoaded],
        ..Self::DEFAULT
    };
    pub(crate) const PROMPT: Self = Self {
        kind: Kind::PromptSubmit,
        if_broken: IfBroken::Denies,
        also_raises: &[Kind::SystemPrompt, Kind::MessageEnd],
        ..Self::DEFAULT
    };
    pub(crate) const BEFORE_TOOL: Self = Self {
        kind: Kind::BeforeTool,
        if_broken: IfBroken::Denies,
        also_raises: &[Kind::ShellEnv],
        ..Self::DEFAULT
    };
    pub(crate) const AFTER_TOOL: Self = Self {
        kind: Kind::AfterTool,
        if_broken: IfBroken::Withholds,
        also_raises: &[Kind::ToolFailed],
        ..Self::DEFAULT
    };
    pub(crate) const STOP: Self = Self {
        kind: Kind::Stop,
        if_broken: IfBroken::Warns,
        also_raises: &[Kind::MessageEnd, Kind::RequestEnd],
        ..Self::DEFAULT
    };

    /// Whether an answer on this event can have `effect`.
    pub(crate) fn can(&self, effect: Effect) -> bool {
        self.effects.contains(&effect)
    }

    /// Whether a bridge that has failed here must keep things from going ahead.
    pub(crate) fn fails_closed(&self) -> bool {
        matches!(self.if_broken, IfBroken::Blocks | IfBroken::Denies | IfBroken::Withholds)
    }

    /// The kinds of event that a bridge raises here.
    pub(crate) fn raises(&self) -> impl Iterator<Item = Kind> {
        self.also_raises.iter().copied().chain([self.kind]).filter(|_| self.is_bridged)
    }

    /// The names of its own fields.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.fields.into_iter().flatten().flat_map(|group| group.iter().copied())
    }

    const fn spec(&self) -> EventSpec {
        let spec = EventSpec::new(self.name, self.kind, self.policy, self.effects);
        EventSpec { uses_matcher: self.subject.is_some(), ..spec }
    }
}

/// The rows in the form that the engine takes.
pub(crate) const fn specs<const N: usize>(rows: &[Row; N]) -> [EventSpec; N] {
    let mut specs = [rows[0].spec(); N];
    let mut index = 0;
    while index < N {
        specs[index] = rows[index].spec();
        index += 1;
    }
    specs
}
