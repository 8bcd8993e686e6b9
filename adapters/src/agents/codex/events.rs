//! A row for each of Codex's events: what its hooks are told, and what their answers do.

use std::time::Duration;

use hookspan_core::{
    Decision,
    Effect::{self, *},
    EventKind as Kind, Policy,
    adapter::EventSpec,
};

use crate::command::{
    answer::Keys,
    table::{self, Missing::*, Objection, Objection::*, Row},
};

const TURN: &str = "turn_id model permission_mode agent_id agent_type";
const CALL: &str =
    "tool_name tool_input tool_use_id parent_tool_use_id workspace_cwd tool_target_is_remote";
const STOPPED: &str = "stop_hook_active last_assistant_message";
const COMPACTED: &str = "turn_id model agent_id agent_type trigger";
const REQUEST: &str = "turn_id model kind request_id attempt_number thread_id";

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

const fn row(
    name: &'static str,
    kind: Kind,
    objection: Objection,
    effects: &'static [Effect],
) -> Row {
    let row = Row::new(name, kind, objection, effects);
    row.policy(row.spec.policy.as_written())
}

/// An event whose hooks only watch, and get a second unless they ask for more.
const fn last(name: &'static str, kind: Kind) -> Row {
    Row::observer(name, kind)
        .policy(Policy::CONCURRENT.as_written().within(Duration::from_secs(1)))
        .answered(&NOTICE)
}

const fn after_tool(kind: Kind) -> Row {
    row("PostToolUse", kind, Feedback, &[Rewrite, AddContext])
        .on("tool_name")
        .told(&[TURN, CALL, "tool_response"])
        .answered(&RESULT)
}

pub(super) static SPECS: [EventSpec; 15] = table::specs(&ROWS);

pub(super) static ROWS: [Row; 15] = [
    row("SessionStart", Kind::SessionStart, Ignored, &[AddContext, Halt])
        .on("source")
        .told(&["model permission_mode source"])
        .showing_stdout()
        .answered(&Keys::CONTEXT)
        .bridged(Warns, &[Kind::ConfigLoaded]),
    row("UserPromptSubmit", Kind::PromptSubmit, DropsPrompt, &[Block, AddContext, Halt])
        .told(&[TURN, "prompt"])
        .showing_stdout()
        .answered(&Keys::BLOCK_AND_CONTEXT)
        .bridged(Blocks, &[Kind::SystemPrompt, Kind::MessageEnd]),
    row("PreToolUse", Kind::BeforeTool, BlocksCall, &[Block, Rewrite, AddContext])
        .on("tool_name")
        .told(&[TURN, CALL, "review_only"])
        .answered(&GATE)
        .bridged(Blocks, &[Kind::ShellEnv]),
    row("PermissionRequest", Kind::PermissionAsked, BlocksCall, &[Block, Allow])
        .on("tool_name")
        .told(&[TURN, "tool_name tool_input"])
        .answered(&APPROVAL)
        .bridged(Denies, &[]),
    after_tool(Kind::AfterTool).bridged(Withholds, &[Kind::ToolFailed]),
    // A shell command that fails is reported like one that succeeds.
    after_tool(Kind::ToolFailed),
    row("Stop", Kind::Stop, Continues, &[KeepGoing, Halt])
        .told(&["turn_id model permission_mode", STOPPED])
        .answered(&Keys::BLOCK)
        .bridged(Warns, &[Kind::MessageEnd, Kind::RequestEnd]),
    row("SubagentStart", Kind::SubagentStart, Ignored, &[AddContext])
        .on("agent_type")
        .told(&[TURN])
        .showing_stdout()
        .answered(&Keys::CONTEXT)
        .bridged(Passes, &[]),
    row("SubagentStop", Kind::SubagentStop, Continues, &[KeepGoing, Halt])
        .on("agent_type")
        .told(&[TURN, STOPPED, "agent_transcript_path"])
        .answered(&Keys::BLOCK)
        .bridged(Passes, &[]),
    row("PreCompact", Kind::BeforeCompaction, Ignored, &[Block])
        .on("trigger")
        .told(&[COMPACTED])
        .bridged(Warns, &[]),
    row("PostCompact", Kind::AfterCompaction, Ignored, &[])
        .on("trigger")
        .told(&[COMPACTED])
        .bridged(Passes, &[]),
    last("Interrupt", Kind::Interrupt)
        .told(&["turn_id model permission_mode"])
        .bridged(Passes, &[]),
    last("SessionEnd", Kind::SessionEnd).on("reason").told(&["reason"]).bridged(Passes, &[]),
    row("PreModelRequest", Kind::RequestStart, Ignored, &[])
        .told(&[REQUEST])
        .answered(&NOTICE)
        .bridged(Passes, &[Kind::MessageEnd, Kind::RequestEnd]),
    row("PostModelRequest", Kind::RequestEnd, Ignored, &[])
        .told(&[REQUEST, "status error token_usage response_id"]),
];
