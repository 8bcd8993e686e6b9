//! The table of Claude Code's events: what a matcher tests, and what each kind of answer does.

use std::time::Duration;

use hookspan_core::{
    Effect::{self, *},
    EventKind as Kind, Policy,
    adapter::EventSpec,
};

/// How many times in a row a hook may keep a turn going.
pub(crate) const STOP_CAP: u32 = 8;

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
    /// Whatever else was about to happen does not.
    Refuses,
}

/// One event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub spec: EventSpec,
    /// The payload field that a matcher is tested against.
    pub subject: Option<&'static str>,
    pub objection: Objection,
    /// Whether plain text on stdout reaches the model.
    pub shows_stdout: bool,
}

impl Row {
    const fn new(
        name: &'static str,
        kind: Kind,
        objection: Objection,
        effects: &'static [Effect],
    ) -> Self {
        let policy = Policy::CONCURRENT.within(Duration::from_secs(600));
        let spec = EventSpec::new(name, kind, policy, effects);
        Self { spec, subject: None, objection, shows_stdout: false }
    }

    const fn observer(name: &'static str, kind: Kind) -> Self {
        Self::new(name, kind, Objection::Ignored, &[])
    }

    const fn refusable(name: &'static str, kind: Kind) -> Self {
        Self::new(name, kind, Objection::Refuses, &[Block])
    }

    const fn on(mut self, subject: &'static str) -> Self {
        self.spec = self.spec.matched();
        self.subject = Some(subject);
        self
    }

    const fn showing_stdout(mut self) -> Self {
        self.shows_stdout = true;
        self
    }

    const fn policy(mut self, policy: Policy) -> Self {
        self.spec.policy = policy;
        self
    }

    /// Whether an answer on this event can have `effect`.
    pub(crate) fn can(&self, effect: Effect) -> bool {
        self.spec.effects.contains(&effect)
    }
}

const TOOL: &str = "tool_name";
const BEFORE_TOOL: &[Effect] = &[Block, Ask, Allow, Defer, Rewrite, AddContext, Halt];
const PROMPT: &[Effect] = &[Block, AddContext, Halt];
const STOP: &[Effect] = &[KeepGoing, Halt];

const ROWS: [Row; 35] = {
    use Objection::*;
    [
        Row::new("PreToolUse", Kind::BeforeTool, BlocksCall, BEFORE_TOOL).on(TOOL),
        Row::new(
            "PermissionRequest",
            Kind::PermissionAsked,
            NeedsJson,
            &[Block, Allow, Rewrite, Halt],
        )
        .on(TOOL),
        Row::observer("PermissionDenied", Kind::PermissionDenied).on(TOOL),
        Row::new("PostToolUse", Kind::AfterTool, Feedback, &[Rewrite, AddContext, Halt]).on(TOOL),
        Row::new("PostToolUseFailure", Kind::ToolFailed, Feedback, &[AddContext]).on(TOOL),
        Row::new("PostToolBatch", Kind::ToolBatch, EndsTurn, &[AddContext, Halt]),
        Row::new("UserPromptSubmit", Kind::PromptSubmit, DropsPrompt, PROMPT)
            .showing_stdout()
            .policy(Policy::CONCURRENT.until_first_block().within(Duration::from_secs(30))),
        Row::new("UserPromptExpansion", Kind::SlashCommand, DropsPrompt, PROMPT)
            .on("command_name")
            .showing_stdout(),
        Row::refusable("PreSkillShellCommand", Kind::SkillShellCommand).on("command_name"),
        Row::new("Stop", Kind::Stop, Continues, STOP),
        Row::observer("StopFailure", Kind::StopFailed).on("error"),
        Row::observer("Interrupt", Kind::Interrupt).on("source"),
        Row::new("SubagentStart", Kind::SubagentStart, Ignored, &[AddContext]).on("agent_type"),
        Row::new("SubagentStop", Kind::SubagentStop, Continues, STOP).on("agent_type"),
        Row::new("SessionStart", Kind::SessionStart, Ignored, &[AddContext, SetEnv])
            .on("source")
            .showing_stdout(),
        Row::observer("SessionEnd", Kind::SessionEnd)
            .on("reason")
            .policy(Policy::CONCURRENT.within(Duration::from_millis(1500))),
        Row::new("Setup", Kind::Setup, Ignored, &[SetEnv]).on("trigger"),
        Row::new("PreCompact", Kind::BeforeCompaction, CancelsCompaction, &[Block, AddContext])
            .on("trigger")
            .showing_stdout(),
        Row::observer("PostCompact", Kind::AfterCompaction).on("trigger"),
        Row::refusable("PreModelSwitch", Kind::BeforeModelSwitch).on("to_model"),
        Row::new("PostModelSwitch", Kind::AfterModelSwitch, Ignored, &[AddContext])
            .on("to_model")
            .showing_stdout(),
        Row::observer("Notification", Kind::Notification).on("notification_type"),
        Row::refusable("ConfigChange", Kind::ConfigChanged).on("source"),
        Row::observer("InstructionsLoaded", Kind::InstructionsLoaded).on("load_reason"),
        Row::new("CwdChanged", Kind::CwdChanged, Ignored, &[SetEnv]),
        Row::new("FileChanged", Kind::FileChanged, Ignored, &[SetEnv]).on("file_path"),
        Row::observer("DirectoryAdded", Kind::DirectoryAdded).on("source"),
        Row::refusable("TaskCreated", Kind::TaskCreated),
        Row::refusable("TaskCompleted", Kind::TaskCompleted),
        Row::refusable("Elicitation", Kind::Elicitation).on("mcp_server_name"),
        Row::refusable("ElicitationResult", Kind::ElicitationResult).on("mcp_server_name"),
        Row::new("WorktreeCreate", Kind::WorktreeCreate, Refuses, &[Block, Rewrite]),
        Row::observer("WorktreeRemove", Kind::WorktreeRemove),
        Row::observer("MessageDisplay", Kind::MessageEnd),
        Row::new("TeammateIdle", Kind::TeammateIdle, Continues, STOP),
    ]
};

static TABLE: [Row; ROWS.len()] = ROWS;

pub(crate) static SPECS: [EventSpec; ROWS.len()] = {
    let mut specs = [ROWS[0].spec; ROWS.len()];
    let mut index = 0;
    while index < ROWS.len() {
        specs[index] = ROWS[index].spec;
        index += 1;
    }
    specs
};

/// The event that hooks register as `name`.
pub(crate) fn named(name: &str) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.spec.name == name)
}
