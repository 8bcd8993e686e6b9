//! What opencode can do as a host in both versions, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind,
    adapter::{
        Capabilities, Capability, Fact, Limit, When,
        When::{Action, Mentions},
    },
};

use crate::loss::{CONTEXT_LATER, NEVER_ASKS, SYSTEM_PROMPT_APPENDED, limits, losses};

losses! {
    DIALOG_STILL_OPENS: "opencode-dialog-still-opens", Stricter,
        "Version 1 opens its dialog although the hook allows the call, and closes it a moment later. If the dialog is refused first, as `opencode run` does, the call is refused. A refusal by the hook always holds.",
        "Allow the call under `permission` in opencode's settings.";
    ASKED_BEFORE_CALL: "opencode-asked-before-call", Stricter,
        "By default opencode rarely asks for approval, so the hook would rarely run. It also runs before every command, file change, web call and MCP call that none of your rules allows. A call that it does not refuse runs without a dialog.",
        "Allow the calls under `permission` in opencode's settings.";
    APPROVAL_NOT_REWRITTEN: "opencode-approval-not-rewritten", Stricter,
        "opencode does not accept a changed input with an approval, so the call is refused.",
        "Change the input in a hook that runs before the tool.";
    CODE_IS_A_CALL: "opencode-code-is-a-call", Stricter,
        "Version 2 calls MCP tools from code, so a hook on every tool runs for that `execute` call too.",
        "If the hook counts or logs calls, allow for the extra runs.";
    CODE_FETCHES: "opencode-code-fetches", Stricter,
        "Code in version 2's `execute` can fetch pages unseen, so code that names `fetch` is blocked.",
        "Have the model use `webfetch`.";
    OUTPUT_LATER: "opencode-background-output-later", Adapted,
        "The hook runs a second time for the same call when the model reads output that opencode has saved, and in version 2 when a job in the background ends. It sees a job's output again in a resumed session.",
        "If the hook counts or logs calls, allow for the extra runs.";
    HISTORY_KEEPS_ORDER: "opencode-history-keeps-order", Adapted,
        "The hook can change and remove messages, but not move them or change their role. One that it adds is sent as the user's text. It does not see images or the model's reasoning, which go or stay with their message.",
        "Add only user messages.";
    SESSION_BY_PROMPT: "opencode-session-by-prompt", Adapted,
        "A session starts with its first prompt. It ends with a prompt in another session, or when opencode or its background service closes.",
        "Do not rely on the time of these events.";
    HALT_IS_AN_ERROR: "opencode-halt-is-an-error", Adapted,
        "The turn ends with an error that gives the hook's reason, and `opencode run` exits 1.",
        "In scripts, expect that exit status.";
    ABORT_AS_INTERRUPT: "opencode-abort-as-interrupt", Adapted,
        "The hook runs whenever a turn is aborted, whether by the user, an editor or a plugin.",
        "Do not take the event as proof that a person is there.";
    REPORTED_AFTERWARDS: "opencode-reported-afterwards", Adapted,
        "A reply and its results are reported at the next request or at the end of the turn.",
        "Do not rely on the order of these events among tool events.";
}

const HALTS: When = When::Answers(Effect::Halt);

const AFTER_TOOL: &[Limit] = limits![
    OUTPUT_LATER if Action(ActionKind::Run);
    CODE_IS_A_CALL if Action(ActionKind::Other);
    HALT_IS_AN_ERROR if HALTS;
];

pub(super) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(Kind::SessionStart, "the first prompt", limits![SESSION_BY_PROMPT]),
        Capability::new(Kind::SessionEnd, "the plugin's end", limits![SESSION_BY_PROMPT]),
        Capability::new(Kind::ConfigLoaded, "the first prompt", limits![SESSION_BY_PROMPT]),
        Capability::new(
            Kind::PromptSubmit,
            "`chat.message`, `prompt`",
            limits![
                SYSTEM_PROMPT_APPENDED if When::Effect(Effect::RewriteSystemPrompt);
                SYSTEM_PROMPT_APPENDED if When::Handler(hookspan_core::HandlerKind::TypeScript), Mentions(&["systemPrompt"]);
                HALT_IS_AN_ERROR if HALTS;
            ],
        ),
        Capability::new(
            Kind::SystemPrompt,
            "`chat.message`, `prompt`",
            limits![SYSTEM_PROMPT_APPENDED],
        ),
        Capability::new(
            Kind::BeforeTool,
            "`execute.before`",
            limits![
                NEVER_ASKS if When::Answers(Effect::Ask);
                NEVER_ASKS if When::Answers(Effect::Defer);
                CODE_IS_A_CALL if Action(ActionKind::Other);
                CODE_FETCHES if Action(ActionKind::Fetch), When::Effect(Effect::Block);
                HALT_IS_AN_ERROR if HALTS;
            ],
        ),
        Capability::new(
            Kind::PermissionAsked,
            "`permission.asked`, `evaluate`",
            limits![
                ASKED_BEFORE_CALL;
                DIALOG_STILL_OPENS if When::Effect(Effect::Allow);
                APPROVAL_NOT_REWRITTEN if When::Answers(Effect::Rewrite);
            ],
        ),
        Capability::new(Kind::ShellEnv, "`shell.env`, `create.before`", &[]),
        Capability::new(Kind::AfterTool, "`execute.after`", AFTER_TOOL),
        Capability::new(Kind::ToolFailed, "`execute.after`, and the next request", AFTER_TOOL),
        Capability::new(Kind::ToolBatch, "the next request", AFTER_TOOL),
        Capability::new(
            Kind::RequestStart,
            "`messages.transform`, `context`",
            limits![REPORTED_AFTERWARDS],
        ),
        Capability::new(
            Kind::History,
            "`messages.transform`, `context`",
            limits![HISTORY_KEEPS_ORDER],
        ),
        Capability::new(Kind::RequestEnd, "the next request", limits![REPORTED_AFTERWARDS]),
        Capability::new(
            Kind::MessageEnd,
            "the prompt and the next request",
            limits![REPORTED_AFTERWARDS],
        ),
        Capability::new(Kind::Stop, "`session.status`, `idle`", &[]),
        Capability::new(Kind::StopFailed, "`session.error`, `execution.failed`", &[]),
        Capability::new(
            Kind::Interrupt,
            "`session.error`, `execution.interrupted`",
            limits![ABORT_AS_INTERRUPT],
        ),
        Capability::new(Kind::SubagentStart, "a subagent's prompt", &[]),
        Capability::new(Kind::SubagentStop, "the end of `task`, `idle`", &[]),
        Capability::new(Kind::BeforeCompaction, "`session.compacting`, `compaction`", &[]),
        Capability::new(Kind::AfterCompaction, "`session.compacted`, `compaction.ended`", &[]),
    ],
    limits: limits![CONTEXT_LATER if When::Background],
    caveats: &[
        "Version 1 loads no plugin with --pure or OPENCODE_PURE.",
        "No hook sees a command that you run with `!`. A file that you attach is seen only by Aru's `chat.message`, and only if the prompt names it with `@`.",
        "In version 1 a permission hook races the dialog of a plugin's own tool, if that asks under another name than its own. A refusal that comes too late withholds the result.",
        "Version 2 runs plugins in its background service, which must find `hookspan`: restart it after changing PATH, HOOKSPAN_BIN or HOOKSPAN_OFF.",
    ],
    // A reply's tokens are known only after its calls have run, which is too late for a transcript.
    facts: &[
        Fact::Model,
        Fact::Provider,
        Fact::PermissionMode,
        Fact::Original,
        Fact::SubagentTask,
        Fact::AskedCallId,
        Fact::FailureKind,
    ],
    offers_tools: false,
};
