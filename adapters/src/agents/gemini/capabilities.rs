//! What Gemini CLI can do as a host, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind, HandlerKind,
    adapter::{
        Capabilities, Capability, Fact, Limit,
        When::{self, Handler, Mentions},
    },
};

use crate::{
    command::host::limits::{on_history, on_prompt},
    loss::{
        CONTEXT_LATER, NEVER_ASKS, NO_WAKE, ONLY_PROMPT_AND_REPLY, SHELL_ENV_SOURCED,
        SYSTEM_PROMPT_APPENDED, limits, losses,
    },
};

losses! {
    ALLOW_NOT_GRANTED: "gemini-allow-not-granted", Stricter,
        "Gemini ignores an approval from a hook, so it may still ask the user.",
        "Approve such calls in Gemini's own policies.";
    REFUSES_FIRST: "gemini-refuses-first", Stricter,
        "Gemini's file tools refuse `.env`, `.git` and `node_modules` by themselves. No hook sees such a call, and the model is given Gemini's reason.",
        "Do not count on the hook for a record of those attempts.";
    PROMPT_NOT_REWRITTEN: "gemini-prompt-not-rewritten", Stricter,
        "Gemini lets no hook change the prompt. If the hook takes text out or replaces it, the prompt is blocked and you are shown the changed text. Text that it only adds reaches the model as context.",
        "Send the text that is shown instead.";
    RESULT_IS_AN_ERROR: "gemini-result-is-an-error", Adapted,
        "A changed result reaches the model as an error that holds the new text.",
        "Change a result only where that is needed.";
    LATE_OUTPUT: "gemini-late-output", Adapted,
        "The hook runs again for a command in the background each time that the model fetches its output.",
        "If the hook counts or logs calls, allow for these extra runs.";
    CALLER_UNKNOWN: "gemini-caller-unknown", Stricter,
        "Gemini does not say who makes a call. When several kinds of agent are at work, the hook runs once for each, and the call is blocked if it refuses any.",
        "Have the model start one kind of subagent at a time.";
    SUBAGENT_INFERRED: "gemini-subagent-inferred", Weaker,
        "Gemini does not say who has made a call, so hookspan infers it. When several agents are at work, the hook is told that every result belongs to the first of them.",
        "Treat the results of all agents alike.";
    MODE_AT_START: "gemini-mode-at-start", Weaker,
        "Gemini does not report a change of its approval mode, so `permission_mode` stays the one in which the session was started.",
        "Start a new session to change the mode, or do not let the hook rely on it.";
    JUDGED_APART: "gemini-judged-apart", Stricter,
        "The question goes to a second run of `gemini`, which takes some seconds to start. The model of an `agent` handler can read and search, and runs only the commands that Gemini's policies allow.",
        "Allow the commands that it needs in Gemini's policies.";
    COMPACTION_OBSERVED: "gemini-compaction-observed", Weaker,
        "Only a compaction that the user asks for is reported, and no session start follows it. The hook cannot cancel or guide it.",
        "Use the hook only to keep a record.";
}

const RUNS: When = When::Action(ActionKind::Run);
const NAMES_CALLER: When = Mentions(&["agent_id", "agent_type"]);
const ON_PROMPTS: &[Limit] = on_prompt![SYSTEM_PROMPT_APPENDED; PROMPT_NOT_REWRITTEN];
const ON_CALLS: &[Limit] = limits![
    NEVER_ASKS if When::Answers(Effect::Ask);
    NEVER_ASKS if When::Answers(Effect::Defer);
    REFUSES_FIRST if When::Action(ActionKind::Read);
    REFUSES_FIRST if When::Action(ActionKind::Write);
    REFUSES_FIRST if When::Action(ActionKind::Edit);
    ALLOW_NOT_GRANTED if When::Answers(Effect::Allow);
    CALLER_UNKNOWN if NAMES_CALLER;
];
const ON_RESULTS: &[Limit] = limits![
    RESULT_IS_AN_ERROR if When::ReplacesResult;
    SUBAGENT_INFERRED if When::DecidesOn(&["agent_id", "agent_type"]);
    LATE_OUTPUT if RUNS, When::ReplacesResult;
];
const ON_MESSAGES: &[Limit] = limits![ONLY_PROMPT_AND_REPLY];

pub(super) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(
            Kind::SessionStart,
            "SessionStart",
            limits![COMPACTION_OBSERVED if When::Includes("compact")],
        )
        .only(&["startup", "resume", "clear"]),
        Capability::new(Kind::SessionEnd, "SessionEnd", &[]),
        Capability::new(Kind::ConfigLoaded, "SessionStart", &[]),
        Capability::new(Kind::PromptSubmit, "BeforeAgent", ON_PROMPTS),
        Capability::new(Kind::SystemPrompt, "BeforeAgent", limits![SYSTEM_PROMPT_APPENDED]),
        Capability::new(Kind::BeforeTool, "BeforeTool", ON_CALLS),
        Capability::new(Kind::ShellEnv, "BeforeTool", limits![SHELL_ENV_SOURCED]),
        Capability::new(Kind::AfterTool, "AfterTool", ON_RESULTS),
        Capability::new(Kind::ToolFailed, "AfterTool", ON_RESULTS),
        Capability::new(Kind::History, "BeforeAgent and AfterTool", on_history![LATE_OUTPUT]),
        Capability::new(Kind::MessageEnd, "BeforeAgent and AfterAgent", ON_MESSAGES),
        Capability::new(Kind::RequestEnd, "AfterAgent", ON_MESSAGES),
        Capability::new(Kind::Stop, "AfterAgent", &[]),
        Capability::new(Kind::BeforeCompaction, "PreCompress", limits![COMPACTION_OBSERVED]),
        Capability::new(Kind::Notification, "Notification", &[]),
    ],
    limits: limits![
        JUDGED_APART if Handler(HandlerKind::Prompt);
        JUDGED_APART if Handler(HandlerKind::Agent);
        MODE_AT_START if When::DecidesOn(&["permission_mode"]);
        CONTEXT_LATER if When::Background;
        NO_WAKE if When::Rewakes;
    ],
    caveats: &[
        "Started in a sub-folder, Gemini CLI does not load the project's hooks.",
        "In ACP mode, which editors use, Gemini CLI shows no call to any hook. hookspan blocks prompts there if a hook listens for calls, and the editor shows an empty turn.",
        "No hook sees a file that you attach with `@`. In context, Gemini writes `<` and `>` as `&lt;` and `&gt;`.",
    ],
    facts: &[Fact::PermissionMode, Fact::Usage, Fact::Original],
    offers_tools: false,
};
