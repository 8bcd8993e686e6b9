//! A row for each of Claude Code's events: what its hooks are told, and what their answers do.

use std::time::Duration;

use hookspan_core::{
    Effect::{self, *},
    EventKind as Kind, Policy,
    adapter::EventSpec,
};

use crate::command::{
    answer::Keys,
    table::{self, Missing::*, Objection::*, Row},
};

/// How many times in a row a hook may keep a turn going.
pub(super) const STOP_CAP: u32 = 8;

pub(crate) const COMMON_FIELDS: &str = "session_id transcript_path cwd hook_event_name prompt_id \
    permission_mode model effort context_window agent_id agent_type";
const CALL: &str = "tool_name tool_input tool_use_id mcp_server";
const STOPPED: &str = "stop_hook_active last_assistant_message background_tasks session_crons";
const RESUMED: &str = "context_tokens estimated_cache_write_usd prompt_cache_likely_expired seconds_since_last_response";

const TOOL: &str = "tool_name";
const PROMPT: &[Effect] = &[Block, AddContext, Halt];
const STOP: &[Effect] = &[KeepGoing, Halt];

const RESULT: Keys =
    Keys { result: Some("/hookSpecificOutput/updatedToolOutput"), ..Keys::CONTEXT };
/// All that a hook prints there, JSON or not, is added to the summary's instructions.
const SUMMARY: Keys = Keys { context: Some("/instructions"), ..Keys::BLOCK };

pub(crate) static SPECS: [EventSpec; 35] = table::specs(&ROWS);

pub(super) static ROWS: [Row; 35] = [
    Row::new(
        "PreToolUse",
        Kind::BeforeTool,
        BlocksCall,
        &[Block, Ask, Allow, Defer, Rewrite, AddContext, Halt],
    )
    .on(TOOL)
    .told(&[CALL])
    .answered(&Keys::CALL)
    .bridged(Blocks, &[Kind::ShellEnv]),
    Row::new("PermissionRequest", Kind::PermissionAsked, NeedsJson, &[Block, Allow, Rewrite, Halt])
        .on(TOOL)
        .told(&["tool_name tool_input mcp_server permission_suggestions"])
        .answered(&Keys::PERMISSION)
        .bridged(Denies, &[]),
    Row::observer("PermissionDenied", Kind::PermissionDenied)
        .on(TOOL)
        .told(&[CALL, "reason"])
        .bridged(Passes, &[]),
    Row::new("PostToolUse", Kind::AfterTool, Feedback, &[Rewrite, AddContext, Halt])
        .on(TOOL)
        .told(&[CALL, "tool_response duration_ms"])
        .answered(&RESULT)
        .bridged(Withholds, &[]),
    Row::new("PostToolUseFailure", Kind::ToolFailed, Feedback, &[AddContext])
        .on(TOOL)
        .told(&[CALL, "error is_interrupt duration_ms"])
        .answered(&Keys::CONTEXT)
        .bridged(Warns, &[]),
    Row::new("PostToolBatch", Kind::ToolBatch, EndsTurn, &[AddContext, Halt])
        .told(&["tool_calls"])
        .answered(&Keys::CONTEXT)
        // Here and before a compaction, a failed call's result can still be kept from the model.
        .bridged(
            Passes,
            &[Kind::MessageEnd, Kind::RequestEnd, Kind::RequestStart, Kind::ToolFailed],
        ),
    Row::new("UserPromptSubmit", Kind::PromptSubmit, DropsPrompt, PROMPT)
        .told(&["prompt"])
        .showing_stdout()
        .policy(Policy::CONCURRENT.until_first_block().within(Duration::from_secs(30)))
        .answered(&Keys::BLOCK_AND_CONTEXT)
        .bridged(
            Blocks,
            &[Kind::SystemPrompt, Kind::RequestStart, Kind::MessageEnd, Kind::AfterTool],
        ),
    Row::new("UserPromptExpansion", Kind::SlashCommand, DropsPrompt, PROMPT)
        .on("command_name")
        .told(&["expansion_type command_name command_args command_source prompt"])
        .showing_stdout()
        .answered(&Keys::BLOCK_AND_CONTEXT)
        .bridged(Blocks, &[]),
    Row::refusable("PreSkillShellCommand", Kind::SkillShellCommand).on("command_name"),
    Row::new("Stop", Kind::Stop, Continues, STOP)
        .told(&[STOPPED])
        .answered(&Keys::BLOCK)
        .bridged(Warns, &[Kind::MessageEnd, Kind::RequestEnd, Kind::RequestStart]),
    Row::observer("StopFailure", Kind::StopFailed)
        .on("error")
        .told(&["error last_assistant_message"])
        .bridged(Passes, &[]),
    Row::observer("Interrupt", Kind::Interrupt).on("source"),
    Row::new("SubagentStart", Kind::SubagentStart, Ignored, &[AddContext])
        .on("agent_type")
        .told(&[])
        .answered(&Keys::CONTEXT)
        .bridged(Passes, &[]),
    Row::new("SubagentStop", Kind::SubagentStop, Continues, STOP)
        .on("agent_type")
        .told(&[STOPPED, "agent_transcript_path"])
        .answered(&Keys::BLOCK)
        .bridged(Passes, &[]),
    Row::new("SessionStart", Kind::SessionStart, Ignored, &[AddContext, SetEnv])
        .on("source")
        .told(&["source", RESUMED])
        .showing_stdout()
        .answered(&Keys::CONTEXT)
        .bridged(Warns, &[Kind::ConfigLoaded]),
    Row::observer("SessionEnd", Kind::SessionEnd)
        .on("reason")
        .told(&["reason"])
        .policy(Policy::CONCURRENT.within(Duration::from_millis(1500)))
        .bridged(Passes, &[]),
    Row::new("Setup", Kind::Setup, Ignored, &[SetEnv]).on("trigger").told(&["trigger"]),
    Row::new("PreCompact", Kind::BeforeCompaction, CancelsCompaction, &[Block, AddContext])
        .on("trigger")
        .told(&["trigger custom_instructions"])
        .showing_stdout()
        .answered(&SUMMARY)
        .bridged(Warns, &[Kind::ToolFailed]),
    Row::observer("PostCompact", Kind::AfterCompaction)
        .on("trigger")
        .told(&["trigger compact_summary"])
        .bridged(Passes, &[]),
    Row::refusable("PreModelSwitch", Kind::BeforeModelSwitch).on("to_model"),
    Row::new("PostModelSwitch", Kind::AfterModelSwitch, Ignored, &[AddContext])
        .on("to_model")
        .showing_stdout(),
    Row::observer("Notification", Kind::Notification)
        .on("notification_type")
        .told(&["message title notification_type"])
        .bridged(Passes, &[]),
    Row::refusable("ConfigChange", Kind::ConfigChanged).on("source").told(&["source file_path"]),
    Row::observer("InstructionsLoaded", Kind::InstructionsLoaded)
        .on("load_reason")
        .told(&["file_path memory_type load_reason"]),
    Row::new("CwdChanged", Kind::CwdChanged, Ignored, &[SetEnv])
        .told(&["old_cwd new_cwd"])
        .bridged(Passes, &[]),
    Row::new("FileChanged", Kind::FileChanged, Ignored, &[SetEnv])
        .on("file_path")
        .told(&["file_path event"]),
    Row::observer("DirectoryAdded", Kind::DirectoryAdded).on("source"),
    Row::refusable("TaskCreated", Kind::TaskCreated),
    Row::refusable("TaskCompleted", Kind::TaskCompleted),
    Row::refusable("Elicitation", Kind::Elicitation).on("mcp_server_name"),
    Row::refusable("ElicitationResult", Kind::ElicitationResult).on("mcp_server_name"),
    Row::new("WorktreeCreate", Kind::WorktreeCreate, Refuses, &[Block, Rewrite]),
    Row::observer("WorktreeRemove", Kind::WorktreeRemove),
    Row::observer("MessageDisplay", Kind::MessageEnd),
    Row::new("TeammateIdle", Kind::TeammateIdle, Continues, STOP),
];
