//! What Codex can do as a host, and every loss that this adapter reports.

use hookspan_core::{
    ActionKind::{Delegate, Edit, Fetch, Glob, Grep, Mcp, Other, Read, Run, WebSearch, Write},
    Effect, EventKind as Kind, HandlerKind,
    adapter::{
        Capabilities, Capability, Fact, Limit,
        When::{self, Action, Handler, Mentions, NoAction},
    },
};

use crate::{
    command::host::limits::{on_history, on_prompt},
    loss::{WEB_SEARCH_OFF, limits, losses},
};

losses! {
    MCP_HANDLER: "codex-mcp-handler", Inert,
        "hookspan does not call the MCP servers in Codex's settings, so this handler cannot run. Before a call or an approval, that blocks the call.",
        "Use a command that calls the server.";
    START_NOT_STOPPED: "codex-start-not-stopped", Weaker,
        "Under Codex a hook at the start of a session can stop the first turn. No other agent allows that.",
        "Stop the turn from UserPromptSubmit.";
    NEVER_ASKS: "codex-never-asks", Stricter,
        "Codex lets no hook ask the user or leave a call waiting, so the call is blocked, with the question as the reason.",
        "Leave the question to Codex's own approval policy.";
    ALLOW_NOT_GRANTED: "codex-allow-not-granted", Stricter,
        "Codex ignores an approval from a hook before a call, so it may still ask the user.",
        "Approve calls in a hook on the permission request.";
    NO_TERMINAL: "codex-no-terminal", Stricter,
        "No hook sees what the model types into a running command, so a command that asks for a terminal is refused. If the transcript does not show whether it asks for one, hookspan puts a check before the command, and Codex's rules that allow the command no longer cover the call.",
        "Have the model run the command without `tty`.";
    TURN_GOES_ON: "codex-turn-goes-on", Weaker,
        "No hook on a call can end Codex's turn. The model is asked again and told why, and all its further calls in that turn are refused.",
        "Block the call or replace its result, if the model must not act on it.";
    SHELL_READS: "codex-reads-through-shell", Weaker,
        "Codex reads files with shell commands. The hook sees a file that is an argument of `cat`, `sed`, `grep` and the like, but not one that is read through a variable or by a script.",
        "Have the hook look at shell commands too.";
    SHELL_SEARCHES: "codex-searches-through-shell", Weaker,
        "Codex searches files and fetches pages with shell commands. The hook sees the arguments of `rg`, `grep`, `find`, `curl` and `wget`, but not what another program or a script does.",
        "Have the hook look at shell commands too.";
    WEB_SEARCH_UNSEEN: "codex-web-search-unseen", Weaker,
        "Codex's web search runs on the model's side, where no hook sees it. hookspan leaves it on, since this hook blocks nothing.",
        "Set `web_search = \"disabled\"` in Codex's `config.toml`.";
    OUTPUT_HELD: "codex-output-held", Stricter,
        "Codex would show the model a running command's output before any hook, so that output is held back until the command ends. For this hookspan puts a line before each command, so Codex's rules that allow the command no longer match it. Output that is too long for Codex to show to a hook is cut for the model's script too.",
        "To watch a command that keeps running, have the model redirect its output to a file.";
    SCRIPT_ENDED: "codex-result-ends-script", Stricter,
        "Codex's default model calls its tools from a script, and only an error can keep a result from that script. So a replaced result ends the script, and the model is told why. Text that is only added arrives beside the result.",
        "Change a result only when it holds something that the model must not see.";
    TASK_ENCRYPTED: "codex-subagent-task-encrypted", Stricter,
        "Codex's default model has its API encrypt the task that it gives a subagent. The hook could not read such a task, so the call is blocked, and the model is told to do the work itself.",
        "Decide on the type of subagent alone, or guard the subagent's own calls.";
    REPORT_UNSEEN: "codex-subagent-report-unseen", Weaker,
        "Codex's call that starts a subagent returns at once, so its result is not the subagent's report.",
        "Listen for the subagent's stop.";
    FAILURE_UNSEEN: "codex-failure-unseen", Weaker,
        "Codex reports a shell command that fails, but not a patch or an MCP call that fails. Their errors reach the model unchanged.",
        "Refuse MCP calls whose error may hold a secret in a hook that runs before the tool.";
    APPROVAL_NOT_REWRITTEN: "codex-approval-not-rewritten", Stricter,
        "Codex does not let a hook change a call while approving it, so the call is refused.",
        "Change the input in a hook that runs before the tool.";
    PROMPT_NOT_REWRITTEN: "codex-prompt-not-rewritten", Stricter,
        "Codex lets no hook change the prompt. If the hook takes text out or replaces it, the prompt is blocked and you are shown the changed text. Text that it only adds reaches the model as context.",
        "Send the text that is shown instead.";
    SYSTEM_PROMPT_APPENDED: "codex-system-prompt-appended", Adapted,
        "The hook is shown an empty system prompt, and the text that it returns reaches the main agent as context with the user's prompt.",
        "To replace the system prompt, set `model_instructions_file` in Codex's settings.";
    SHELL_ENV_SOURCED: "codex-shell-env-sourced", Adapted,
        "Variables reach a command through a line before it that reads a private file, so Codex's rules for approval see another command.",
        "Set variables that never change under `shell_environment_policy` in Codex's settings.";
    SUMMARY_NOT_CHANGED: "codex-summary-not-changed", Weaker,
        "The hook can cancel a compaction, but cannot add instructions or change the summary.",
        "Add context at the session's start after the compaction.";
    JUDGED_APART: "codex-judged-apart", Adapted,
        "The question goes to the session's model in a second run of Codex. The model of an `agent` handler runs its commands in a read-only sandbox.",
        "Do in a command hook what must write or use the network.";
    READ_IS_A_COMMAND: "codex-read-is-a-command", Stricter,
        "Codex reads and searches with shell commands, so a hook on commands sees those too. A hook that also listens for reads or searches runs once for the command, and again for each read or search in it.",
        "If the hook counts or logs calls, allow for these extra runs.";
    OTHER_ORDER: "codex-other-order", Weaker,
        "Codex reports a session's start with its next prompt, its end only on quitting, and a subagent's start after the result of the call that starts it.",
        "Do not rely on the order of these events.";
    LITTLE_TIME: "codex-little-time", Weaker,
        "On an interrupt and at a session's end, Codex gives all hooks together three seconds.",
        "Keep the hook quick.";
    REPORTED_AFTERWARDS: "codex-reported-afterwards", Adapted,
        "Messages and the end of a request are reported at the next request or at the end of the turn, for the main agent alone.",
        "Do not rely on the order of these events among tool events.";
    CONTEXT_LATER: "codex-background-context-later", Adapted,
        "What a background hook says reaches the model with the next prompt or call.",
        "Let the hook run in the foreground if the model must hear from it sooner.";
    NO_WAKE: "codex-never-wakes", Weaker,
        "No hook can start a turn in Codex, so the hook's message reaches the model with the next prompt or call.",
        "Use a hook on the end of the turn to keep the model working.";
}

const REWRITES: When = When::Effect(Effect::Rewrite);
const HALTS: When = When::Answers(Effect::Halt);
const REFUSES: When = When::Refuses(true);
/// With `grep`, a hook reads the task without naming its field.
const READS_TASK: When = Mentions(&["prompt", "message", "task", "tasks", "grep"]);
const NAMES_SUBAGENT_TOOL: When = Mentions(&["Agent", "Task", "task", "delegate_task"]);
const NAMES_WEB_TOOL: When = Mentions(&["WebFetch", "WebSearch", "web_fetch", "web_search"]);

const AFTER_TOOL: &[Limit] = limits![
    SHELL_READS if Action(Read), NoAction(Run);
    SHELL_SEARCHES if Action(Grep), NoAction(Run);
    SHELL_SEARCHES if Action(Glob), NoAction(Run);
    SHELL_SEARCHES if Action(Fetch), NoAction(Run);
    WEB_SEARCH_UNSEEN if Action(WebSearch), NoAction(Other);
    OUTPUT_HELD if Action(Run), When::ReplacesResult;
    OUTPUT_HELD if Action(Read), When::ReplacesResult;
    SCRIPT_ENDED if When::ReplacesResult;
    REPORT_UNSEEN if Action(Delegate), NoAction(Other);
    TURN_GOES_ON if HALTS;
];

pub(crate) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(
            Kind::SessionStart,
            "SessionStart",
            limits![SHELL_ENV_SOURCED if When::Effect(Effect::SetEnv), Mentions(&["CLAUDE_ENV_FILE"])],
        ),
        Capability::new(Kind::SessionEnd, "SessionEnd", limits![OTHER_ORDER; LITTLE_TIME])
            .only(&["other"]),
        Capability::new(Kind::ConfigLoaded, "SessionStart", &[]),
        Capability::new(
            Kind::PromptSubmit,
            "UserPromptSubmit",
            on_prompt![SYSTEM_PROMPT_APPENDED; PROMPT_NOT_REWRITTEN],
        ),
        Capability::new(
            Kind::History,
            "UserPromptSubmit and PostToolUse",
            on_history![OUTPUT_HELD],
        ),
        Capability::new(Kind::SystemPrompt, "UserPromptSubmit", limits![SYSTEM_PROMPT_APPENDED]),
        Capability::new(
            Kind::BeforeTool,
            "PreToolUse",
            limits![
                NEVER_ASKS if When::Answers(Effect::Ask);
                NEVER_ASKS if When::Answers(Effect::Defer);
                ALLOW_NOT_GRANTED if When::Answers(Effect::Allow);
                NO_TERMINAL if Action(Run), When::Effect(Effect::Block);
                TASK_ENCRYPTED if Action(Delegate), NoAction(Other), READS_TASK, REFUSES;
                TASK_ENCRYPTED if Action(Delegate), NAMES_SUBAGENT_TOOL, READS_TASK, REFUSES;
                TASK_ENCRYPTED if Action(Delegate), NoAction(Other), Mentions(&["updatedInput"]);
                TASK_ENCRYPTED if Action(Delegate), NoAction(Other), Handler(HandlerKind::Prompt);
                TASK_ENCRYPTED if Action(Delegate), NoAction(Other), Handler(HandlerKind::Agent);
                SHELL_READS if Action(Read), NoAction(Run);
                SHELL_SEARCHES if Action(Grep), NoAction(Run);
                SHELL_SEARCHES if Action(Glob), NoAction(Run);
                SHELL_SEARCHES if Action(Fetch), NoAction(Run);
                WEB_SEARCH_UNSEEN if Action(WebSearch), NoAction(Other), When::Refuses(false);
                WEB_SEARCH_OFF if Action(WebSearch), NoAction(Other), REFUSES;
                WEB_SEARCH_OFF if Action(Fetch), NoAction(Other), REFUSES;
                WEB_SEARCH_OFF if Action(Fetch), NAMES_WEB_TOOL, REFUSES;
                TURN_GOES_ON if HALTS;
            ],
        ),
        Capability::new(
            Kind::PermissionAsked,
            "PermissionRequest",
            limits![
                APPROVAL_NOT_REWRITTEN if When::Answers(Effect::Rewrite);
                TURN_GOES_ON if HALTS;
            ],
        ),
        Capability::new(Kind::ShellEnv, "PreToolUse", limits![SHELL_ENV_SOURCED]),
        Capability::new(Kind::AfterTool, "PostToolUse", AFTER_TOOL),
        Capability::new(
            Kind::ToolFailed,
            "PostToolUse and the transcript",
            limits![FAILURE_UNSEEN if Action(Edit); FAILURE_UNSEEN if Action(Write); FAILURE_UNSEEN if Action(Mcp); FAILURE_UNSEEN if NoAction(Run)],
        ),
        Capability::new(Kind::RequestStart, "PreModelRequest", limits![REPORTED_AFTERWARDS]),
        Capability::new(Kind::RequestEnd, "PreModelRequest and Stop", limits![REPORTED_AFTERWARDS]),
        Capability::new(
            Kind::MessageEnd,
            "UserPromptSubmit, PreModelRequest and Stop",
            limits![REPORTED_AFTERWARDS],
        ),
        Capability::new(Kind::Stop, "Stop", &[]),
        Capability::new(Kind::Interrupt, "Interrupt", limits![LITTLE_TIME]),
        Capability::new(Kind::SubagentStart, "SubagentStart", limits![OTHER_ORDER]),
        Capability::new(Kind::SubagentStop, "SubagentStop", &[]),
        Capability::new(
            Kind::BeforeCompaction,
            "PreCompact",
            limits![SUMMARY_NOT_CHANGED if REWRITES; SUMMARY_NOT_CHANGED if When::Answers(Effect::AddContext)],
        ),
        Capability::new(Kind::AfterCompaction, "PostCompact", limits![OTHER_ORDER]),
    ],
    limits: limits![
        JUDGED_APART if Handler(HandlerKind::Prompt);
        JUDGED_APART if Handler(HandlerKind::Agent);
        READ_IS_A_COMMAND if Action(Run);
        CONTEXT_LATER if When::Background;
        NO_WAKE if When::Rewakes;
    ],
    caveats: &[
        "Codex loads a project's hooks only in a folder that you trust, and from a sub-folder only in a git repository.",
        "A change to your hooks in the checkout takes effect once you accept it with `hookspan migrate`, since the model could have made it.",
        "No hook sees Codex's web search, which runs on the model's side. Under a guard on the web it is switched off, unless you start Codex with --search.",
        "If one of Codex's own hooks and the bridge both rewrite an input, the last to finish wins. If both replace a result, the model gets both texts.",
        "With --ephemeral Codex keeps no transcript. Hooks then get no history and no exit status, and every guarded command starts with a check for a terminal.",
    ],
    facts: &[
        Fact::Model,
        Fact::Provider,
        Fact::PermissionMode,
        Fact::Usage,
        Fact::Original,
        Fact::RequestSettings,
        Fact::PastCalls,
    ],
    offers_tools: true,
};
