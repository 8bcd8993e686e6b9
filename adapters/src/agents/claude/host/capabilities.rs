//! What Claude Code can do as a host, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind,
    adapter::{Capabilities, Capability, Fact, Limit, When},
};

use crate::{
    command::host::limits::{on_history, on_prompt},
    loss::{limits, losses},
};

losses! {
    PLUGIN_OPTION: "claude-plugin-option", Weaker,
        "The hook may use a sensitive option of its plugin, which Claude Code keeps with your credentials and hookspan does not read.",
        "Set CLAUDE_PLUGIN_OPTION_NAME, with the option's name in capitals, in the agent's environment.";
    MCP_SERVER_OUT_OF_REACH: "claude-mcp-server-out-of-reach", Inert,
        "hookspan calls only MCP servers that it can start as a process, so this handler cannot run. Before a call or an approval, that blocks the call.",
        "Configure the server with a `command` in .mcp.json, or use an http handler.";
    MCP_SERVER_TWICE: "claude-mcp-server-twice", Adapted,
        "hookspan starts the MCP server for its hooks and keeps it for the session. The model's own calls go to the agent's instance of it.",
        "If the hook must know what the model asked of the server, keep that in a file.";
    NESTED_SKILL: "claude-nested-skill", Inert,
        "Claude Code loads a skill in a sub-folder when it starts working there. hookspan does not run the hooks of such a skill.",
        "Move the skill to the project's own .claude/skills.";
    FAILED_RESULT_KEPT: "claude-failed-result-kept", Stricter,
        "Claude Code lets no hook change a failed call's result, so hookspan runs the hook on a command's output when its shell exits. That does not work in the sandbox, after `exec`, with the command's own exit trap, or for an MCP or web tool. If the hook takes text out of such a result, the conversation is stopped until you clear it.",
        "Have the hook change a failed result only when it holds something that the model must not see.";
    LATE_OUTPUT: "claude-late-output", Adapted,
        "The hook runs again for a call when the model reads its saved output, or gets it in a notification. If the hook changes a notification, the model gets it with the next prompt or call.",
        "If the hook counts or logs calls, allow for these extra runs.";
    RESULT_KEEPS_FRAME: "claude-result-keeps-frame", Adapted,
        "A changed result cannot be marked as an error, and after an edit, a write or a failed file tool the model gets Claude Code's own message as well as the new text.",
        "Say in the text itself that something went wrong.";
    SYSTEM_PROMPT_APPENDED: "claude-system-prompt-appended", Adapted,
        "The hook is shown an empty system prompt, and the text that it returns reaches the main agent as context with the user's prompt.",
        "To remove or replace text of the system prompt, start Claude Code with --system-prompt.";
    PROMPT_NOT_REWRITTEN: "claude-prompt-not-rewritten", Stricter,
        "Claude Code lets no hook change the prompt. If the hook takes text out or replaces it, the prompt is blocked and you are shown the changed text. Text that it only adds reaches the model as context.",
        "Send the text that is shown instead.";
    SIDE_QUESTION: "claude-side-question-unseen", Weaker,
        "Claude Code sends a question that you ask with `/btw` to the model without any event, so the hook cannot change it.",
        "Keep secrets out of `/btw`.";
    SHELL_ENV_SOURCED: "claude-shell-env-sourced", Adapted,
        "The hook runs before the permission check, and its variables reach the command through a private file, which commands that run at the same time share.",
        "Do not let the variables depend on the command.";
    SUMMARY_NOT_REWRITTEN: "claude-summary-not-rewritten", Weaker,
        "The hook can cancel a compaction or add instructions, but cannot change what is summarised or supply the summary.",
        "Add instructions for the summary instead.";
    STOP_CAPPED: "claude-stop-capped", Adapted,
        "Claude Code ends the turn after eight continuations in a row without a tool call.",
        "Raise CLAUDE_CODE_STOP_HOOK_BLOCK_CAP.";
    DIALOG_RACES_HOOK: "claude-dialog-races-hook", Stricter,
        "Claude Code opens its dialog even if the hook approves the call, and closes it when that answer arrives. A user or a program that answers sooner can still refuse the call.",
        "Approve calls in a hook that runs before the tool.";
    ASKED_EARLY: "claude-approval-asked-early", Stricter,
        "Claude Code opens its dialog without waiting for the hook, so the hook is asked before the call. It may then be asked about a call that Claude Code would have run without a dialog.",
        "Allow such calls under `permissions.allow` in Claude Code's settings.";
    NO_DIALOG: "claude-no-dialog", Stricter,
        "Claude Code cannot show a module's own dialog. If the dialog is the handler's last step, Claude Code asks the module's question in its own approval dialog. Any other dialog blocks the call and shows the question.",
        "Make the dialog the handler's last step, and call it in the handler itself.";
    AUTOMATIC_REFUSALS_ONLY: "claude-automatic-refusals-only", Weaker,
        "Claude Code reports the calls that its automatic mode refuses, but not those that the user refuses.",
        "Look for permission requests that are never followed by a result.";
    CONTEXT_LATER: "claude-background-context-later", Adapted,
        "What a background hook says reaches the model with the next prompt or call.",
        "Let the hook run in the foreground if the model must hear from it sooner.";
    REPORTED_AFTERWARDS: "claude-reported-afterwards", Adapted,
        "Requests and messages are reported at the nearest of Claude Code's events: the prompt, the end of a batch of calls, and the end of the turn.",
        "Do not rely on the order of these events among tool events.";
}

const REWRITES: When = When::Effect(Effect::Rewrite);

const AFTER_SUCCESS: &[Limit] = limits![
    RESULT_KEEPS_FRAME if REWRITES;
    LATE_OUTPUT if REWRITES, When::Action(ActionKind::Run);
    LATE_OUTPUT if REWRITES, When::Action(ActionKind::Delegate);
];

/// The calls whose failure shows their output. A file tool's says only why it failed.
const AFTER_FAILURE: &[Limit] = limits![
    RESULT_KEEPS_FRAME if REWRITES;
    FAILED_RESULT_KEPT if REWRITES, When::Action(ActionKind::Run);
    FAILED_RESULT_KEPT if REWRITES, When::Action(ActionKind::Mcp);
    FAILED_RESULT_KEPT if REWRITES, When::Action(ActionKind::Fetch);
    FAILED_RESULT_KEPT if REWRITES, When::Action(ActionKind::Delegate);
    FAILED_RESULT_KEPT if REWRITES, When::Action(ActionKind::Other);
];

pub(crate) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(Kind::SessionStart, "SessionStart", &[]),
        Capability::new(Kind::SessionEnd, "SessionEnd", &[]),
        Capability::new(Kind::ConfigLoaded, "SessionStart", &[]),
        Capability::new(
            Kind::PromptSubmit,
            "UserPromptSubmit",
            on_prompt![SYSTEM_PROMPT_APPENDED; PROMPT_NOT_REWRITTEN, SIDE_QUESTION],
        ),
        Capability::new(
            Kind::SlashCommand,
            "UserPromptExpansion",
            limits![PROMPT_NOT_REWRITTEN if REWRITES],
        ),
        Capability::new(
            Kind::History,
            "UserPromptSubmit and the events after a call",
            on_history![FAILED_RESULT_KEPT, LATE_OUTPUT],
        ),
        Capability::new(Kind::SystemPrompt, "UserPromptSubmit", limits![SYSTEM_PROMPT_APPENDED]),
        Capability::new(
            Kind::BeforeTool,
            "PreToolUse",
            limits![NO_DIALOG if When::Effect(Effect::Ask), When::Handler(hookspan_core::HandlerKind::TypeScript), When::Mentions(&["ui"])],
        ),
        Capability::new(
            Kind::PermissionAsked,
            "PermissionRequest",
            limits![
                DIALOG_RACES_HOOK if When::Effect(Effect::Allow);
                ASKED_EARLY if When::Refuses(true);
            ],
        ),
        Capability::new(
            Kind::PermissionDenied,
            "PermissionDenied",
            limits![AUTOMATIC_REFUSALS_ONLY],
        ),
        Capability::new(
            Kind::ShellEnv,
            "PreToolUse and CLAUDE_ENV_FILE",
            limits![SHELL_ENV_SOURCED],
        ),
        Capability::new(Kind::AfterTool, "PostToolUse", AFTER_SUCCESS),
        Capability::new(Kind::ToolFailed, "PostToolUseFailure", AFTER_FAILURE),
        Capability::new(
            Kind::Stop,
            "Stop",
            limits![STOP_CAPPED if When::Effect(Effect::KeepGoing)],
        ),
        Capability::new(Kind::StopFailed, "StopFailure", &[]),
        Capability::new(Kind::SubagentStart, "SubagentStart", &[]),
        Capability::new(Kind::SubagentStop, "SubagentStop", &[]),
        Capability::new(
            Kind::BeforeCompaction,
            "PreCompact",
            limits![SUMMARY_NOT_REWRITTEN if REWRITES],
        ),
        Capability::new(Kind::AfterCompaction, "PostCompact", &[]),
        Capability::new(Kind::Notification, "Notification", &[]),
        Capability::new(Kind::CwdChanged, "CwdChanged", &[]),
        Capability::new(
            Kind::RequestStart,
            "UserPromptSubmit and PostToolBatch",
            limits![REPORTED_AFTERWARDS],
        ),
        Capability::new(Kind::RequestEnd, "PostToolBatch and Stop", limits![REPORTED_AFTERWARDS]),
        Capability::new(
            Kind::MessageEnd,
            "UserPromptSubmit, PostToolBatch and Stop",
            limits![REPORTED_AFTERWARDS],
        ),
    ],
    limits: limits![CONTEXT_LATER if When::Background],
    caveats: &[
        "Claude Code runs no hooks with --bare, --safe-mode or disableAllHooks.",
        "Started in a subfolder, Claude Code does not load the project's .claude/settings.json.",
        "When a file that the model has edited changes on disk, Claude Code shows it the changed lines and those around them, and no hook can redact that.",
        "If one of Claude Code's own hooks and a bridged one both rewrite an input, or both take text out of a result, the last to finish wins.",
        "Modules read the conversation from Claude Code's transcript, so with --no-session-persistence they see only the current event's messages.",
    ],
    facts: &[
        Fact::Provider,
        Fact::Usage,
        Fact::FailureKind,
        Fact::Original,
        Fact::RequestedTools,
        Fact::RequestSettings,
        Fact::PastCalls,
    ],
    offers_tools: true,
};
