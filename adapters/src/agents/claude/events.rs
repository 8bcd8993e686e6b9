//! A row for each of Claude Code's events: what its hooks are told, and what their answers do.

use std::time::Duration;

use hookspan_core::{
    Effect::{self, *},
    EventKind as Kind, Policy,
    adapter::EventSpec,
};

use crate::command::{
    answer::Keys,
    table::{self, IfBroken::*, Objection::*, Row},
};

/// How many times in a row a hook may keep a turn going.
pub(super) const STOP_CAP: u32 = 8;

pub(crate) const COMMON_FIELDS: &[&str] = &[
    "session_id",
    "transcript_path",
    "cwd",
    "hook_event_name",
    "prompt_id",
    "permission_mode",
    "model",
    "effort",
    "context_window",
    "agent_id",
    "agent_type",
];
const CALL: &[&str] = &["tool_name", "tool_input", "tool_use_id", "mcp_server"];
const STOPPED: &[&str] =
    &["stop_hook_active", "last_assistant_message", "background_tasks", "session_crons"];
const RESUMED: &[&str] = &[
    "context_tokens",
    "estimated_cache_write_usd",
    "prompt_cache_likely_expired",
    "seconds_since_last_response",
];

const TOOL: &str = "tool_name";
const PROMPT: &[Effect] = &[Block, AddContext, Halt];
const STOP: &[Effect] = &[KeepGoing, Halt];

const RESULT: Keys =
    Keys { result: Some("/hookSpecificOutput/updatedToolOutput"), ..Keys::CONTEXT };
/// All that a hook prints there, JSON or not, is added to the summary's instructions.
const SUMMARY: Keys = Keys { context: Some("/instructions"), ..Keys::BLOCK };

/// An event for which no bridge is ever registered.
const UNBRIDGED: Row = Row { is_bridged: false, ..Row::DEFAULT };
/// Such an event, on which a hook can stop what was about to happen.
const REFUSABLE: Row = Row { objection: Refuses, effects: &[Block], ..UNBRIDGED };

pub(crate) static SPECS: [EventSpec; 35] = table::specs(&ROWS);

pub(super) static ROWS: [Row; 35] = [
    Row {
        name: "PreToolUse",
        objection: BlocksCall,
        effects: &[Block, Ask, Allow, Defer, Rewrite, AddContext, Halt],
        subject: Some(TOOL),
        fields: Some(&[CALL]),
        keys: &Keys::CALL,
        if_broken: Blocks,
        ..Row::BEFORE_TOOL
    },
    Row {
        name: "PermissionRequest",
        kind: Kind::PermissionAsked,
        objection: NeedsJson,
        effects: &[Block, Allow, Rewrite, Halt],
        subject: Some(TOOL),
        fields: Some(&[&["tool_name", "tool_input", "mcp_server", "permission_suggestions"]]),
        keys: &Keys::PERMISSION,
        if_broken: Denies,
        ..Row::DEFAULT
    },
    Row {
        name: "PermissionDenied",
        kind: Kind::PermissionDenied,
        subject: Some(TOOL),
        fields: Some(&[CALL, &["reason"]]),
        ..Row::DEFAULT
    },
    Row {
        name: "PostToolUse",
        kind: Kind::AfterTool,
        objection: Feedback,
        effects: &[Rewrite, AddContext, Halt],
        subject: Some(TOOL),
        fields: Some(&[CALL, &["tool_response", "duration_ms"]]),
        keys: &RESULT,
        if_broken: Withholds,
        ..Row::DEFAULT
    },
    Row {
        name: "PostToolUseFailure",
        kind: Kind::ToolFailed,
        objection: Feedback,
        effects: &[AddContext],
        subject: Some(TOOL),
        fields: Some(&[CALL, &["error", "is_interrupt", "duration_ms"]]),
        keys: &Keys::CONTEXT,
        if_broken: Warns,
        ..Row::DEFAULT
    },
    // Here and before a compaction, a failed call's result can still be kept from the model.
    Row {
        name: "PostToolBatch",
        kind: Kind::ToolBatch,
        objection: EndsTurn,
        effects: &[AddContext, Halt],
        fields: Some(&[&["tool_calls"]]),
        keys: &Keys::CONTEXT,
        also_raises: &[Kind::MessageEnd, Kind::RequestEnd, Kind::RequestStart, Kind::ToolFailed],
        ..Row::DEFAULT
    },
    Row {
        name: "UserPromptSubmit",
        objection: DropsPrompt,
        effects: PROMPT,
        fields: Some(&[&["prompt"]]),
        shows_stdout: true,
        policy: Policy::CONCURRENT.until_first_block().within(Duration::from_secs(30)),
        keys: &Keys::BLOCK_AND_CONTEXT,
        if_broken: Blocks,
        also_raises: &[Kind::SystemPrompt, Kind::RequestStart, Kind::MessageEnd, Kind::AfterTool],
        ..Row::PROMPT
    },
    Row {
        name: "UserPromptExpansion",
        kind: Kind::SlashCommand,
        objection: DropsPrompt,
        effects: PROMPT,
        subject: Some("command_name"),
        fields: Some(&[&[
            "expansion_type",
            "command_name",
            "command_args",
            "command_source",
            "prompt",
        ]]),
        shows_stdout: true,
        keys: &Keys::BLOCK_AND_CONTEXT,
        if_broken: Blocks,
        ..Row::DEFAULT
    },
    Row {
        name: "PreSkillShellCommand",
        kind: Kind::SkillShellCommand,
        subject: Some("command_name"),
        ..REFUSABLE
    },
    Row {
        name: "Stop",
        objection: Continues,
        effects: STOP,
        fields: Some(&[STOPPED]),
        keys: &Keys::BLOCK,
        also_raises: &[Kind::MessageEnd, Kind::RequestEnd, Kind::RequestStart],
        ..Row::STOP
    },
    Row {
        name: "StopFailure",
        kind: Kind::StopFailed,
        subject: Some("error"),
        fields: Some(&[&["error", "last_assistant_message"]]),
        ..Row::DEFAULT
    },
    Row { name: "Interrupt", kind: Kind::Interrupt, subject: Some("source"), ..UNBRIDGED },
    Row {
        name: "SubagentStart",
        kind: Kind::SubagentStart,
        effects: &[AddContext],
        subject: Some("agent_type"),
        fields: Some(&[]),
        keys: &Keys::CONTEXT,
        ..Row::DEFAULT
    },
    Row {
        name: "SubagentStop",
        kind: Kind::SubagentStop,
        objection: Continues,
        effects: STOP,
        subject: Some("agent_type"),
        fields: Some(&[STOPPED, &["agent_transcript_path"]]),
        keys: &Keys::BLOCK,
        ..Row::DEFAULT
    },
    Row {
        name: "SessionStart",
        effects: &[AddContext, SetEnv],
        subject: Some("source"),
        fields: Some(&[&["source"], RESUMED]),
        shows_stdout: true,
        keys: &Keys::CONTEXT,
        ..Row::SESSION_START
    },
    Row {
        name: "SessionEnd",
        kind: Kind::SessionEnd,
        subject: Some("reason"),
        fields: Some(&[&["reason"]]),
        policy: Policy::CONCURRENT.within(Duration::from_millis(1500)),
        ..Row::DEFAULT
    },
    Row {
        name: "Setup",
        kind: Kind::Setup,
        effects: &[SetEnv],
        subject: Some("trigger"),
        fields: Some(&[&["trigger"]]),
        ..UNBRIDGED
    },
    Row {
        name: "PreCompact",
        kind: Kind::BeforeCompaction,
        objection: CancelsCompaction,
        effects: &[Block, AddContext],
        subject: Some("trigger"),
        fields: Some(&[&["trigger", "custom_instructions"]]),
        shows_stdout: true,
        keys: &SUMMARY,
        if_broken: Warns,
        also_raises: &[Kind::ToolFailed],
        ..Row::DEFAULT
    },
    Row {
        name: "PostCompact",
        kind: Kind::AfterCompaction,
        subject: Some("trigger"),
        fields: Some(&[&["trigger", "compact_summary"]]),
        ..Row::DEFAULT
    },
    Row {
        name: "PreModelSwitch",
        kind: Kind::BeforeModelSwitch,
        subject: Some("to_model"),
        ..REFUSABLE
    },
    Row {
        name: "PostModelSwitch",
        kind: Kind::AfterModelSwitch,
        effects: &[AddContext],
        subject: Some("to_model"),
        shows_stdout: true,
        ..UNBRIDGED
    },
    Row {
        name: "Notification",
        kind: Kind::Notification,
        subject: Some("notification_type"),
        fields: Some(&[&["message", "title", "notification_type"]]),
        ..Row::DEFAULT
    },
    Row {
        name: "ConfigChange",
        kind: Kind::ConfigChanged,
        subject: Some("source"),
        fields: Some(&[&["source", "file_path"]]),
        ..REFUSABLE
    },
    Row {
        name: "InstructionsLoaded",
        kind: Kind::InstructionsLoaded,
        subject: Some("load_reason"),
        fields: Some(&[&["file_path", "memory_type", "load_reason"]]),
        ..UNBRIDGED
    },
    Row {
        name: "CwdChanged",
        kind: Kind::CwdChanged,
        effects: &[SetEnv],
        fields: Some(&[&["old_cwd", "new_cwd"]]),
        ..Row::DEFAULT
    },
    Row {
        name: "FileChanged",
        kind: Kind::FileChanged,
        effects: &[SetEnv],
        subject: Some("file_path"),
        fields: Some(&[&["file_path", "event"]]),
        ..UNBRIDGED
    },
    Row {
        name: "DirectoryAdded",
        kind: Kind::DirectoryAdded,
        subject: Some("source"),
        ..UNBRIDGED
    },
    Row { name: "TaskCreated", kind: Kind::TaskCreated, ..REFUSABLE },
    Row { name: "TaskCompleted", kind: Kind::TaskCompleted, ..REFUSABLE },
    Row {
        name: "Elicitation",
        kind: Kind::Elicitation,
        subject: Some("mcp_server_name"),
        ..REFUSABLE
    },
    Row {
        name: "ElicitationResult",
        kind: Kind::ElicitationResult,
        subject: Some("mcp_server_name"),
        ..REFUSABLE
    },
    Row {
        name: "WorktreeCreate",
        kind: Kind::WorktreeCreate,
        objection: Refuses,
        effects: &[Block, Rewrite],
        ..UNBRIDGED
    },
    Row { name: "WorktreeRemove", kind: Kind::WorktreeRemove, ..UNBRIDGED },
    Row { name: "MessageDisplay", kind: Kind::MessageEnd, ..UNBRIDGED },
    Row {
        name: "TeammateIdle",
        kind: Kind::TeammateIdle,
        objection: Continues,
        effects: STOP,
        ..UNBRIDGED
    },
];
