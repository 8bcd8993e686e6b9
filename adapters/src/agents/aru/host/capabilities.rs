//! What Aru can do as a host, and what hooks lose on the way to it or from it.

use hookspan_core::{
    ActionKind, Effect, EventKind as Kind, HandlerKind,
    adapter::{Capabilities, Capability, Fact, When},
};

use crate::loss::{limits, losses};

losses! {
    RENAME_BLOCKED: "aru-rename-blocked", Adapted,
        "Aru's lsp_rename does not say which files it changes, so it is refused while this hook guards edits.",
        "Let the model make the change with edit_files, as it is told to. The hook sees that.";
    PATCH_NOT_REWRITTEN: "aru-patch-not-rewritten", Adapted,
        "If this hook rewrites a change made with apply_patch, the patch is refused instead.",
        "Let the model use write_file or edit_file, as it is told to. The rewrite applies there.";
    DEFER_BLOCKS: "aru-defer-blocks", Adapted,
        "A deferred call is blocked and the turn ends; resuming does not run it again by itself.",
        "Ask the model to repeat the call when it may go ahead.";
    FAILURE_FROM_TEXT: "aru-failure-from-text", Adapted,
        "Aru does not mark results as errors, so hookspan infers a failure from the result's wording.",
        "Start the failure messages of your own tools with `Error: `.";
    SAVED_OUTPUT: "aru-saved-output", Adapted,
        "The hook runs a second time for the same call when the model reads output that Aru has saved in `.aru/truncated`.",
        "If the hook counts or logs calls, allow for the extra runs.";
    PLAIN_COMMAND: "aru-plain-command", Adapted,
        "Aru sends a custom command to the model as typed, so the hook runs for any `/name` that is not built in.",
        "Name the command in the hook's matcher.";
    NOTIFIES_AT_ONCE: "aru-notifies-at-once", Adapted,
        "The hook runs as soon as a dialog opens, without waiting to see whether you answer, and a minute after a turn ends.",
        "Add a delay to the hook if that is too eager.";
    REFUSED_BY_USER: "aru-refused-by-user", Adapted,
        "Aru has no mode that refuses calls by itself. The hook runs when a call is refused in the dialog.",
        "";
    CANCEL_AS_INTERRUPT: "aru-cancel-as-interrupt", Adapted,
        "Aru says that a turn was cancelled, but not by whom or why.",
        "";
    OWN_MODEL: "aru-own-model", Adapted,
        "The question goes to the session's model, unless the hook names one of Aru's model aliases.",
        "Add the hook's model to `model_aliases` in aru.json.";
    OWN_INSTRUCTIONS: "aru-own-instructions", Adapted,
        "The hook runs for AGENTS.md at the start of a session, which is when Aru reads its instructions.",
        "Let the hook accept that file's name.";
    WORKTREE_CWD: "aru-worktree-cwd", Adapted,
        "Aru's directory changes only when it enters or leaves a worktree; `cd` lasts for one command.",
        "Do not count on the hook to follow `cd`.";
    FILE_TOOLS_ONLY: "aru-file-tools-only", Weaker,
        "The hook is told of changes made by Aru's file tools, but not by shell commands or other programs.",
        "Watch the file with a program of its own.";
    WORKTREE_OBSERVED: "aru-worktree-observed", Weaker,
        "Aru makes and removes worktrees itself; the hook runs afterwards and cannot replace or stop that.",
        "Let the hook do nothing when the worktree is already there, or already gone.";
    UNSUPPORTED_MEMBER: "aru-member-unsupported", Weaker,
        "The plugin uses a part of Aru that exists only inside Aru, and that use raises an error elsewhere. Unless the plugin catches it, the call or prompt is blocked, or the result withheld.",
        "Use only `aru.plugins`, or catch the error.";
    SEES_MORE: "aru-sees-more-calls", Adapted,
        "The plugin also sees the calls of every subagent and of MCP and custom tools, which Aru hides from it.",
        "If the plugin must not act on those calls, have it test the tool's name.";
    TURN_SPLIT: "aru-turn-split", Adapted,
        "Aru joins all that the model said in an earlier turn into one message. Elsewhere each reply is a message of its own.",
        "Let the plugin go through all the messages of a turn.";
    COMPACTION_INPUT: "aru-compaction-input", Stricter,
        "No other agent lets a hook change the conversation that is summarised. If the plugin takes text out of it, the compaction is cancelled. Text that it adds is dropped.",
        "Take the text out in `chat.message` and `tool.execute.after`, before it is in the history.";
    CONFIG_CHANGES: "aru-config-changes", Weaker,
        "Changes to Aru's configuration mean nothing to another agent, and reach only other plugins.",
        "Put the setting in that agent's own configuration.";
    INSTALLED_PLUGIN: "aru-installed-plugin", Unknown,
        "The plugin is imported by name, so it cannot be read here and must be installed for the Python that runs it.",
        "Set HOOKSPAN_PYTHON to a Python that can import it.";
}

const TOOL_CALL: &str = "every agent's tool calls";
const REQUEST: &str = "each request to the model";
const DIALOG: &str = "the permission dialog";
const COMPACTION: &str = "compaction";

pub(crate) static CAPABILITIES: Capabilities = Capabilities {
    events: &[
        Capability::new(Kind::SessionStart, "session.start, and compaction", &[])
            .only(&["startup", "resume", "compact"]),
        Capability::new(Kind::SessionEnd, "exit, and switching sessions", &[])
            .only(&["other", "clear"]),
        Capability::new(Kind::ConfigLoaded, "session.start", &[]),
        Capability::new(Kind::InstructionsLoaded, "session.start", limits![OWN_INSTRUCTIONS])
            .only(&["session_start"]),
        Capability::new(Kind::PromptSubmit, "the start of a turn", &[]),
        Capability::new(
            Kind::SlashCommand,
            "a prompt that starts with a slash",
            limits![PLAIN_COMMAND],
        ),
        Capability::new(Kind::SystemPrompt, "the start of a turn", &[]),
        Capability::new(Kind::RequestStart, REQUEST, &[]),
        Capability::new(Kind::History, REQUEST, &[]),
        Capability::new(Kind::ModelParams, REQUEST, &[]),
        Capability::new(Kind::ToolList, REQUEST, &[]),
        Capability::new(Kind::MessageEnd, REQUEST, &[]),
        Capability::new(Kind::RequestEnd, REQUEST, &[]),
        Capability::new(
            Kind::BeforeTool,
            TOOL_CALL,
            limits![
                RENAME_BLOCKED if When::Action(ActionKind::Edit), When::Effect(Effect::Block);
                PATCH_NOT_REWRITTEN if When::Action(ActionKind::Edit), When::Effect(Effect::Rewrite), When::Handler(HandlerKind::TypeScript);
                PATCH_NOT_REWRITTEN if When::Action(ActionKind::Edit), When::Answers(Effect::Rewrite);
                PATCH_NOT_REWRITTEN if When::Action(ActionKind::Write), When::Effect(Effect::Rewrite), When::Handler(HandlerKind::TypeScript);
                PATCH_NOT_REWRITTEN if When::Action(ActionKind::Write), When::Answers(Effect::Rewrite);
                DEFER_BLOCKS if When::Answers(Effect::Defer);
            ],
        ),
        Capability::new(Kind::PermissionAsked, DIALOG, &[]),
        Capability::new(Kind::PermissionGranted, DIALOG, &[]),
        Capability::new(Kind::PermissionDenied, DIALOG, limits![REFUSED_BY_USER]),
        Capability::new(Kind::ShellEnv, "shell.env", &[]),
        Capability::new(
            Kind::AfterTool,
            TOOL_CALL,
            limits![FAILURE_FROM_TEXT; SAVED_OUTPUT if When::Action(ActionKind::Run)],
        ),
        Capability::new(Kind::ToolFailed, TOOL_CALL, limits![FAILURE_FROM_TEXT]),
        Capability::new(Kind::ToolBatch, TOOL_CALL, &[]),
        Capability::new(Kind::Stop, "the model's last reply", &[]),
        Capability::new(Kind::StopFailed, "a failed request", &[]),
        Capability::new(Kind::Interrupt, "a cancelled turn", limits![CANCEL_AS_INTERRUPT]),
        Capability::new(Kind::SubagentStart, "delegate_task", &[]),
        Capability::new(Kind::SubagentStop, "a subagent's last reply", &[]),
        Capability::new(Kind::BeforeCompaction, COMPACTION, &[]),
        Capability::new(Kind::AfterCompaction, COMPACTION, &[]),
        Capability::new(
            Kind::Notification,
            "a dialog, or a finished turn",
            limits![NOTIFIES_AT_ONCE],
        )
        .only(&["permission_prompt", "idle_prompt"]),
        Capability::new(Kind::CwdChanged, "cwd.changed", limits![WORKTREE_CWD]),
        Capability::new(Kind::FileChanged, "the file tools", limits![FILE_TOOLS_ONLY]),
        Capability::new(Kind::WorktreeCreate, "worktree.create", limits![WORKTREE_OBSERVED]),
        Capability::new(Kind::WorktreeRemove, "worktree.remove", limits![WORKTREE_OBSERVED]),
    ],
    limits: limits![
        OWN_MODEL if When::Handler(HandlerKind::Prompt);
        OWN_MODEL if When::Handler(HandlerKind::Agent);
    ],
    caveats: &[
        "Aru loads plugins only in its full-screen interface: `aru \"prompt\"` and a piped prompt run no hooks at all.",
        "Aru looks for plugins only in the folder where it is started, not in the folders above it.",
    ],
    // Aru loads `.claude/skills` and `.claude/agents`, but not `.claude/commands`.
    facts: &[
        Fact::Model,
        Fact::Provider,
        Fact::PermissionMode,
        Fact::Usage,
        Fact::ContextWindow,
        Fact::FailureKind,
        Fact::SystemPrompt,
        Fact::OfferedTools,
        Fact::RequestedTools,
        Fact::Original,
        Fact::Answers,
        Fact::SubagentTask,
        Fact::AskedCallId,
        Fact::RequestSettings,
        Fact::PastCalls,
        // Aru loads `.claude/skills` and `.claude/agents`, but not `.claude/commands`.
        Fact::ActiveSkill,
        Fact::ActiveAgent,
    ],
    offers_tools: true,
};
