//! What Copilot CLI can do as a host, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind, HandlerKind,
    adapter::{
        Capabilities, Capability, Fact, Limit,
        When::{self, Action, Handler},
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
    JUDGED_APART: "copilot-judged-apart", Adapted,
        "The question goes to a second run of `copilot`, and counts as a request of its own. The model of an `agent` handler can read and search, and runs only the commands that need no approval.",
        "Do in a command hook what needs other commands.";
    TURN_GOES_ON: "copilot-turn-goes-on", Weaker,
        "No hook on a call can end Copilot's turn. The model is told why, and all its further calls in that turn are refused.",
        "Block the call or replace its result, if the model must not act on it.";
    FAILED_RESULT_KEPT: "copilot-failed-result-kept", Weaker,
        "Copilot lets no hook change the error of an MCP, web or file tool. The output of a command that fails can be changed.",
        "Block calls whose error may hold a secret before they run.";
    OUTPUT_HELD: "copilot-output-held", Stricter,
        "Copilot runs no hook on the output of a command that outlasts its call. So hookspan makes Copilot wait for up to ten minutes, and then the model must stop the command. A background command prints into a file instead, and the hook sees the output when the model reads it. For this hookspan puts a line before that command, so Copilot's rules that allow it no longer match.",
        "Have the model start servers and very long commands in the background.";
    PROMPT_NOT_REWRITTEN: "copilot-prompt-not-rewritten", Stricter,
        "After a compaction Copilot sends the original of a changed prompt. If the hook takes text out or replaces it, the prompt is blocked and you are shown the changed text. Text that it only adds is sent.",
        "Send the text that is shown instead.";
    EVERY_APPROVAL: "copilot-every-approval", Stricter,
        "Copilot runs the hook even for calls that are already approved. If the hook changes the input, the call is refused.",
        "Decide in a hook that runs before the tool.";
    ASKS_IN_A_TERMINAL: "copilot-asks-in-a-terminal", Stricter,
        "Copilot puts a hook's question to the user only in its terminal interface. In an editor the call is refused.",
        "Leave the question to Copilot's own permission rules.";
    UNKNOWN_TOOL_SEEN: "copilot-unknown-tool-seen", Stricter,
        "A hook on every tool also runs when the model calls one that does not exist.",
        "If the hook counts or logs calls, allow for these extra runs.";
    WRITE_ONLY_CREATES: "copilot-write-only-creates", Stricter,
        "Copilot refuses to write over a file, so a change to one that exists always comes as an edit.",
        "Have the hook run on edits too.";
    COMPACTION_OBSERVED: "copilot-compaction-observed", Weaker,
        "The hook runs before a compaction, and cannot cancel or guide it.",
        "Use the hook only to keep a record.";
    SESSION_EVENTS: "copilot-session-events", Weaker,
        "Copilot reports a session's start with its first prompt, and none after a compaction. In an editor it reports the end after every turn.",
        "Make the hook safe to run more than once.";
    STOP_CAPPED: "copilot-stop-capped", Weaker,
        "Copilot ends the turn after eight continuations in a row, even with calls between them.",
        "Have the hook name all that is left to do at once.";
}

const REWRITES: When = When::Effect(Effect::Rewrite);
const HALTS: When = When::Answers(Effect::Halt);
const ON_RESULTS: &[Limit] = limits![
    WRITE_ONLY_CREATES if Action(ActionKind::Write), When::NoAction(ActionKind::Edit);
    TURN_GOES_ON if HALTS;
    OUTPUT_HELD if Action(ActionKind::Run), When::ReplacesResult;
];

pub(super) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(Kind::SessionStart, "sessionStart", limits![SESSION_EVENTS if When::Includes("compact"); SESSION_EVENTS if When::Includes("clear")]).only(&["startup", "resume"]),
        Capability::new(Kind::SessionEnd, "sessionEnd", limits![SESSION_EVENTS]).only(&["other"]),
        Capability::new(Kind::ConfigLoaded, "sessionStart", &[]),
        Capability::new(Kind::PromptSubmit, "userPromptSubmitted", on_prompt![SYSTEM_PROMPT_APPENDED; PROMPT_NOT_REWRITTEN]),
        Capability::new(Kind::SystemPrompt, "userPromptSubmitted", limits![SYSTEM_PROMPT_APPENDED]),
        Capability::new(
            Kind::BeforeTool,
            "preToolUse",
            limits![
                NEVER_ASKS if When::Answers(Effect::Defer);
                NEVER_ASKS if When::Answers(Effect::Ask), Handler(HandlerKind::TypeScript);
                ASKS_IN_A_TERMINAL if When::Answers(Effect::Ask);
                UNKNOWN_TOOL_SEEN if Action(ActionKind::Other);
                TURN_GOES_ON if HALTS;
            ],
        ),
        Capability::new(Kind::PermissionAsked, "permissionRequest", limits![EVERY_APPROVAL; TURN_GOES_ON if HALTS]),
        Capability::new(Kind::ShellEnv, "preToolUse", limits![SHELL_ENV_SOURCED]),
        Capability::new(Kind::AfterTool, "postToolUse", ON_RESULTS),
        Capability::new(Kind::ToolFailed, "postToolUse and postToolUseFailure", limits![FAILED_RESULT_KEPT if REWRITES, Action(ActionKind::Mcp); FAILED_RESULT_KEPT if REWRITES, Action(ActionKind::Fetch)]),
        Capability::new(Kind::History, "userPromptSubmitted and postToolUse", on_history![OUTPUT_HELD, FAILED_RESULT_KEPT]),
        Capability::new(Kind::MessageEnd, "userPromptSubmitted and agentStop", limits![ONLY_PROMPT_AND_REPLY]),
        Capability::new(Kind::RequestEnd, "agentStop", limits![ONLY_PROMPT_AND_REPLY]),
        Capability::new(Kind::Stop, "agentStop", limits![STOP_CAPPED if When::ObjectsOften(8)]),
        Capability::new(Kind::SubagentStart, "subagentStart", &[]),
        Capability::new(Kind::SubagentStop, "subagentStop", &[]),
        Capability::new(Kind::BeforeCompaction, "preCompact", limits![
            COMPACTION_OBSERVED if When::Answers(Effect::Block);
            COMPACTION_OBSERVED if When::Answers(Effect::AddContext);
            COMPACTION_OBSERVED if REWRITES;
        ]),
        Capability::new(Kind::Notification, "notification", &[]),
    ],
    limits: limits![
        JUDGED_APART if Handler(HandlerKind::Prompt);
        JUDGED_APART if Handler(HandlerKind::Agent);
        CONTEXT_LATER if When::Background;
        NO_WAKE if When::Rewakes;
    ],
    caveats: &[
        "From a sub-folder Copilot CLI loads a project's hooks only in a git repository whose trust is saved; --trust-folder is not enough there.",
        "Copilot CLI keeps 10,240 characters of context after a call. Long context is added to the call's result instead; after a failed call, the rest comes with the next call or prompt.",
        "A command that outlasts ten minutes in the foreground, and ends before the model has stopped it, shows the rest of its output to no hook.",
        "Copilot CLI names a session whose every prompt was blocked after the first of them. The bridge then refuses the model's queries for the names of sessions; in a project without a bridge they run.",
        "Copilot CLI stores a message about 0.1 s late, so a hook that reads the conversation on a call may miss the newest.",
        "VS Code and Copilot's cloud agent load .github/hooks/ too. No hook runs on VS Code's own events, and it is told so once. The cloud agent needs the binary, from copilot-setup-steps.yml.",
    ],
    facts: &[Fact::PermissionMode, Fact::Usage, Fact::Original, Fact::AskedCallId],
    offers_tools: false,
};
