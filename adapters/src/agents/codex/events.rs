//! A row for each of Codex's events: what its hooks are told, and what their answers do.

use std::time::Duration;

use hookspan_core::{Decision, Effect::*, EventKind as Kind, adapter::EventSpec};

use crate::command::{
    answer::Keys,
    table::{self, IfBroken::*, Objection::*, Row},
};

const TURN: &[&str] = &["turn_id", "model", "permission_mode", "agent_id", "agent_type"];
const CALL: &[&str] = &[
    "tool_name",
    "tool_input",
    "tool_use_id",
    "parent_tool_use_id",
    "workspace_cwd",
    "tool_target_is_remote",
];
const STOPPED: &[&str] = &["stop_hook_active", "last_assistant_message"];
const COMPACTED: &[&str] = &["turn_id", "model", "agent_id", "agent_type", "trigger"];
const REQUEST: &[&str] = &["turn_id", "model", "kind", "request_id", "attempt_number", "thread_id"];

/// Any other word or key makes the hook count as failed, and the call runs.
const GATE: Keys = Keys {
    words: &[(Decision::Deny, "deny")],
    beside_input: Some("allow"),
    halt: None,
    ..Keys::CALL
};
const APPROVAL: Keys = Keys { input: None, halt: None, ..Keys::PERMISSION };
/// `continue: false` ends nothing there, and only replaces the result.
const RESULT: Keys = Keys { halt: None, ..Keys::BLOCK_AND_CONTEXT };
const NOTICE: Keys = Keys { halt: None, ..Keys::PLAIN };

/// Codex reads the answers of hooks in the order in which the hooks are written.
const DEFAULT: Row = Row { policy: Row::DEFAULT.policy.as_written(), ..Row::DEFAULT };

/// An event whose hooks only watch, and get a second unless they ask for more.
const BRIEF: Row =
    Row { policy: DEFAULT.policy.within(Duration::from_secs(1)), keys: &NOTICE, ..DEFAULT };

const AFTER_TOOL: Row = Row {
    name: "PostToolUse",
    objection: Feedback,
    effects: &[Rewrite, AddContext],
    subject: Some("tool_name"),
    fields: Some(&[TURN, CALL, &["tool_response"]]),
    keys: &RESULT,
    ..DEFAULT
};

pub(super) static SPECS: [EventSpec; 15] = table::specs(&ROWS);

pub(super) static ROWS: [Row; 15] = [
    Row {
        name: "SessionStart",
        kind: Kind::SessionStart,
        effects: &[AddContext, Halt],
        subject: Some("source"),
        fields: Some(&[&["model", "permission_mode", "source"]]),
        shows_stdout: true,
        keys: &Keys::CONTEXT,
        if_broken: Warns,
        also_raises: &[Kind::ConfigLoaded],
        ..DEFAULT
    },
    Row {
        name: "UserPromptSubmit",
        kind: Kind::PromptSubmit,
        objection: DropsPrompt,
        effects: &[Block, AddContext, Halt],
        fields: Some(&[TURN, &["prompt"]]),
        shows_stdout: true,
        keys: &Keys::BLOCK_AND_CONTEXT,
        if_broken: Blocks,
        also_raises: &[Kind::SystemPrompt, Kind::MessageEnd],
        ..DEFAULT
    },
    Row {
        name: "PreToolUse",
        kind: Kind::BeforeTool,
        objection: BlocksCall,
        effects: &[Block, Rewrite, AddContext],
        subject: Some("tool_name"),
        fields: Some(&[TURN, CALL, &["review_only"]]),
        keys: &GATE,
        if_broken: Blocks,
        also_raises: &[Kind::ShellEnv],
        ..DEFAULT
    },
    Row {
        name: "PermissionRequest",
        kind: Kind::PermissionAsked,
        objection: BlocksCall,
        effects: &[Block, Allow],
        subject: Some("tool_name"),
        fields: Some(&[TURN, &["tool_name", "tool_input"]]),
        keys: &APPROVAL,
        if_broken: Denies,
        ..DEFAULT
    },
    Row {
        kind: Kind::AfterTool,
        if_broken: Withholds,
        also_raises: &[Kind::ToolFailed],
        ..AFTER_TOOL
    },
    // A shell command that fails is reported like one that succeeds.
    Row { kind: Kind::ToolFailed, is_bridged: false, ..AFTER_TOOL },
    Row {
        name: "Stop",
        kind: Kind::Stop,
        objection: Continues,
        effects: &[KeepGoing, Halt],
        fields: Some(&[&["turn_id", "model", "permission_mode"], STOPPED]),
        keys: &Keys::BLOCK,
        if_broken: Warns,
        also_raises: &[Kind::MessageEnd, Kind::RequestEnd],
        ..DEFAULT
    },
    Row {
        name: "SubagentStart",
        kind: Kind::SubagentStart,
        effects: &[AddContext],
        subject: Some("agent_type"),
        fields: Some(&[TURN]),
        shows_stdout: true,
        keys: &Keys::CONTEXT,
        ..DEFAULT
    },
    Row {
        name: "SubagentStop",
        kind: Kind::SubagentStop,
        objection: Continues,
        effects: &[KeepGoing, Halt],
        subject: Some("agent_type"),
        fields: Some(&[TURN, STOPPED, &["agent_transcript_path"]]),
        keys: &Keys::BLOCK,
        ..DEFAULT
    },
    Row {
        name: "PreCompact",
        kind: Kind::BeforeCompaction,
        effects: &[Block],
        subject: Some("trigger"),
        fields: Some(&[COMPACTED]),
        if_broken: Warns,
        ..DEFAULT
    },
    Row {
        name: "PostCompact",
        kind: Kind::AfterCompaction,
        subject: Some("trigger"),
        fields: Some(&[COMPACTED]),
        ..DEFAULT
    },
    Row {
        name: "Interrupt",
        kind: Kind::Interrupt,
        fields: Some(&[&["turn_id", "model", "permission_mode"]]),
        ..BRIEF
    },
    Row {
        name: "SessionEnd",
        kind: Kind::SessionEnd,
        subject: Some("reason"),
        fields: Some(&[&["reason"]]),
        ..BRIEF
    },
    Row {
        name: "PreModelRequest",
        kind: Kind::RequestStart,
        fields: Some(&[REQUEST]),
        keys: &NOTICE,
        also_raises: &[Kind::MessageEnd, Kind::RequestEnd],
        ..DEFAULT
    },
    Row {
        name: "PostModelRequest",
        kind: Kind::RequestEnd,
        fields: Some(&[REQUEST, &["status", "error", "token_usage", "response_id"]]),
        is_bridged: false,
        ..DEFAULT
    },
];
