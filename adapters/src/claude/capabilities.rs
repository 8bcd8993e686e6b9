//! What Claude Code can do as a host, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind, Grade, Loss,
    adapter::{Capabilities, Capability, Limit, When},
};

pub(super) static PRIVATE_VARIABLE: Loss = Loss::new(
    "claude-private-variable",
    Grade::Weaker,
    "The command names a variable that only a running Claude Code sets, so it is empty elsewhere.",
    "Give the variable a default in the command.",
);

pub(super) static PLUGIN_OPTION: Loss = Loss::new(
    "claude-plugin-option",
    Grade::Weaker,
    "The command uses a plugin option, which Claude Code keeps to itself.",
    "Use $CLAUDE_PLUGIN_OPTION_NAME in the command, and set it under `env` in the settings.",
);

pub(super) static MCP_SERVER_OUT_OF_REACH: Loss = Loss::new(
    "claude-mcp-server-out-of-reach",
    Grade::Inert,
    "hookspan calls only MCP servers that it can start as a process, so this handler always fails.",
    "Configure the server with a `command` in .mcp.json, or use an http handler.",
);

static FAILED_RESULT_KEPT: Loss = Loss::new(
    "claude-failed-result-kept",
    Grade::Weaker,
    "Claude Code lets no hook change a failed call's result: the model sees all that a command printed before it exited with an error.",
    "Block such calls before they run. A handler that is not meant for failures can return early on them.",
);

static RESULT_KEEPS_FRAME: Loss = Loss::new(
    "claude-result-keeps-frame",
    Grade::Adapted,
    "A changed result cannot be marked as an error, and after an edit, a write or a failed file tool the new text comes beside Claude Code's own sentence.",
    "Say in the text itself that something went wrong.",
);

static SYSTEM_PROMPT_APPENDED: Loss = Loss::new(
    "claude-system-prompt-appended",
    Grade::Adapted,
    "The hook is shown an empty system prompt, and what it makes of that reaches the main agent as context beside the user's prompt.",
    "To remove or replace text of the system prompt, start Claude Code with --system-prompt.",
);

static PROMPT_NOT_REWRITTEN: Loss = Loss::new(
    "claude-prompt-not-rewritten",
    Grade::Weaker,
    "Claude Code lets no hook change the prompt: the model sees the original, with the new text beside it.",
    "If the original must not reach the model, block the prompt instead.",
);

static SHELL_ENV_SOURCED: Loss = Loss::new(
    "claude-shell-env-sourced",
    Grade::Adapted,
    "The hook runs before the permission check, and its variables reach the command through a private file, which commands that run at the same time share.",
    "Do not let the variables depend on the command.",
);

static SUMMARY_NOT_REWRITTEN: Loss = Loss::new(
    "claude-summary-not-rewritten",
    Grade::Weaker,
    "The hook can cancel a compaction or add instructions, but cannot change what is summarised or supply the summary.",
    "Add instructions for the summary instead.",
);

static STOP_CAPPED: Loss = Loss::new(
    "claude-stop-capped",
    Grade::Adapted,
    "Claude Code ends the turn after eight continuations in a row without a tool call.",
    "Raise CLAUDE_CODE_STOP_HOOK_BLOCK_CAP.",
);

static DIALOG_RACES_HOOK: Loss = Loss::new(
    "claude-dialog-races-hook",
    Grade::Weaker,
    "Claude Code opens its dialog while the hook runs, and the first answer counts: a quick user or a program can overrule the hook.",
    "Refuse calls in a hook that runs before the tool.",
);

static AUTOMATIC_REFUSALS_ONLY: Loss = Loss::new(
    "claude-automatic-refusals-only",
    Grade::Weaker,
    "Claude Code reports a refusal by its automatic mode, and none by the user.",
    "Watch for requests that no result follows.",
);

static REPORTED_AFTERWARDS: Loss = Loss::new(
    "claude-reported-afterwards",
    Grade::Adapted,
    "Requests and messages are reported at the nearest of Claude Code's events: the prompt, the end of a batch of calls, and the end of the turn.",
    "Do not rely on the order of these events among tool events.",
);

pub(super) static LOSSES: &[&Loss] = &[
    &PRIVATE_VARIABLE,
    &PLUGIN_OPTION,
    &MCP_SERVER_OUT_OF_REACH,
    &FAILED_RESULT_KEPT,
    &RESULT_KEEPS_FRAME,
    &SYSTEM_PROMPT_APPENDED,
    &PROMPT_NOT_REWRITTEN,
    &SHELL_ENV_SOURCED,
    &SUMMARY_NOT_REWRITTEN,
    &STOP_CAPPED,
    &DIALOG_RACES_HOOK,
    &AUTOMATIC_REFUSALS_ONLY,
    &REPORTED_AFTERWARDS,
];

const fn always(loss: &'static Loss) -> Limit {
    Limit::new(loss, &[])
}

const fn on_rewrite(loss: &'static Loss) -> Limit {
    Limit::new(loss, &[When::Effect(Effect::Rewrite)])
}

/// The calls whose failure shows their output. A file tool's says only why it failed.
macro_rules! failures_of {
    ($($kind:ident),*) => {
        &[
            on_rewrite(&RESULT_KEEPS_FRAME),
            $(Limit::new(&FAILED_RESULT_KEPT, &[When::Effect(Effect::Rewrite), When::Action(ActionKind::$kind)])),*
        ]
    };
}

pub(super) static CAPABILITIES: Capabilities = Capabilities::new(
    &[
        Capability::new(Kind::SessionStart, "SessionStart", &[]),
        Capability::new(Kind::SessionEnd, "SessionEnd", &[]),
        Capability::new(Kind::ConfigLoaded, "SessionStart", &[]),
        Capability::new(
            Kind::PromptSubmit,
            "UserPromptSubmit",
            &[
                on_rewrite(&PROMPT_NOT_REWRITTEN),
                Limit::new(&SYSTEM_PROMPT_APPENDED, &[When::Effect(Effect::RewriteSystemPrompt)]),
            ],
        ),
        Capability::new(
            Kind::SlashCommand,
            "UserPromptExpansion",
            &[on_rewrite(&PROMPT_NOT_REWRITTEN)],
        ),
        Capability::new(Kind::SystemPrompt, "UserPromptSubmit", &[always(&SYSTEM_PROMPT_APPENDED)]),
        Capability::new(Kind::BeforeTool, "PreToolUse", &[]),
        Capability::new(
            Kind::PermissionAsked,
            "PermissionRequest",
            &[
                Limit::new(&DIALOG_RACES_HOOK, &[When::Effect(Effect::Block)]),
                Limit::new(&DIALOG_RACES_HOOK, &[When::Effect(Effect::Allow)]),
            ],
        ),
        Capability::new(
            Kind::PermissionDenied,
            "PermissionDenied",
            &[always(&AUTOMATIC_REFUSALS_ONLY)],
        ),
        Capability::new(
            Kind::ShellEnv,
            "PreToolUse and CLAUDE_ENV_FILE",
            &[always(&SHELL_ENV_SOURCED)],
        ),
        Capability::new(Kind::AfterTool, "PostToolUse", &[on_rewrite(&RESULT_KEEPS_FRAME)]),
        Capability::new(
            Kind::ToolFailed,
            "PostToolUseFailure",
            failures_of!(Run, Mcp, Fetch, Delegate, Other),
        ),
        Capability::new(
            Kind::Stop,
            "Stop",
            &[Limit::new(&STOP_CAPPED, &[When::Effect(Effect::KeepGoing)])],
        ),
        Capability::new(Kind::StopFailed, "StopFailure", &[]),
        Capability::new(Kind::SubagentStart, "SubagentStart", &[]),
        Capability::new(Kind::SubagentStop, "SubagentStop", &[]),
        Capability::new(
            Kind::BeforeCompaction,
            "PreCompact",
            &[on_rewrite(&SUMMARY_NOT_REWRITTEN)],
        ),
        Capability::new(Kind::AfterCompaction, "PostCompact", &[]),
        Capability::new(Kind::Notification, "Notification", &[]),
        Capability::new(Kind::CwdChanged, "CwdChanged", &[]),
        Capability::new(
            Kind::RequestStart,
            "UserPromptSubmit and PostToolBatch",
            &[always(&REPORTED_AFTERWARDS)],
        ),
        Capability::new(
            Kind::RequestEnd,
            "PostToolBatch and Stop",
            &[always(&REPORTED_AFTERWARDS)],
        ),
        Capability::new(
            Kind::MessageEnd,
            "UserPromptSubmit, PostToolBatch and Stop",
            &[always(&REPORTED_AFTERWARDS)],
        ),
    ],
    &[],
    &[
        "Claude Code runs no hooks with --bare, --safe-mode or disableAllHooks.",
        "Started in a subfolder, Claude Code does not load the project's .claude/settings.json.",
        "When a file that the model has read changes on disk, Claude Code shows it the changed lines and those around them, and no hook can redact that.",
        "Claude Code starts all hooks of an event together, so of two that rewrite the same input or result, such as the bridges of two scopes, the last to finish wins.",
    ],
);
