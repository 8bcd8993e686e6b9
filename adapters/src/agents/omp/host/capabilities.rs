//! What omp can do for other agents' hooks, and the losses that this adapter reports.

use std::time::Duration;

use hookspan_core::{
    ActionKind, Effect,
    EventKind::*,
    Places,
    adapter::{Capabilities, Capability, Fact, Limit, When},
};

use crate::{
    agents::omp::source::settings::approval_mode,
    loss::{limits, losses},
};

losses! {
    CODE_AS_COMMAND: "omp-code-as-command", Adapted,
        "omp also runs code through `eval`, `hub`, `debug`, `github`, `ida`, its experiments and a write to `proc://`. The hook sees each such call as the nearest shell command, and a rewrite that does not fit the tool blocks it.",
        "If the hook allows only a list of commands, add `python3` and `bun`, or turn `eval` off.";
    EDIT_AS_HUNKS: "omp-edit-as-hunks", Adapted,
        "The hook sees each hunk of an omp edit as one edit. When a whole syntax block is replaced, the old text is only its first line. A call that does not name its files (`lsp` rename, `conflict://`) is blocked.",
        "Let the model use `edit`, as it is told to.";
    RESULT_TEXT: "omp-result-text", Adapted,
        "The hook gets the text that omp shows to the model: stdout and stderr are one stream, and a long file is cut short or summarised.",
        "Read the file itself where its exact text matters.";
    ASK_DIALOG: "omp-ask-dialog", Adapted,
        "`ask` opens a confirmation in omp. In print mode and in subagents nobody can answer, so the call is blocked.",
        "";
    ALLOW_UNUSED: "omp-allow-unused", Adapted,
        "`allow` is not needed, since omp as it is set up here asks for no approval.",
        "If you start omp with `--approval-mode`, expect its dialog: no hook can skip that.";
    ALLOW_NOT_GRANTED: "omp-allow-not-granted", Stricter,
        "omp is set to ask before calls, and still does when this hook answers `allow`.",
        "Allow the tool under `tools.approval` in omp's settings.";
    APPROVAL_NOT_GRANTED: "omp-approval-not-granted", Stricter,
        "The hook can refuse an approval but not grant one: omp still asks the user. If the hook changes the input, the call is refused. In an unattended run, the model gets the hook's reason as well as omp's. omp asks only if `tools.approvalMode` says so.",
        "Allow the tool under `tools.approval` in omp's settings.";
    NEVER_ASKS: "omp-never-asks", Adapted,
        "You have set omp to run these calls without approval. As at home in such a mode, the hook then runs only when another hook answers `ask`.",
        "Take `tools.approvalMode` out of omp's settings, or set it to `always-ask`.";
    ASKED_BEFORE_CALL: "omp-asked-before-call", Stricter,
        "By default omp never asks for approval, so the hook would never run. Instead it runs before every command, file change, web call, MCP call and read outside the project. A call that it does not refuse runs without a dialog.",
        "Set `tools.approvalMode` in omp's settings, or allow a tool under `tools.approval`.";
    OUTPUT_LATER: "omp-background-output-later", Adapted,
        "The hook runs a second time for the same call when the model gets the output of a job or a service, or reads output that omp has saved.",
        "If the hook counts or logs calls, allow for the extra runs.";
    DEFER_BLOCKS: "omp-defer-blocks", Adapted,
        "`defer` blocks the call and ends the turn. On resuming, the model has to make the call again.",
        "Ask the model to retry when you resume.";
    HALT_ABORTS: "omp-halt-aborts", Adapted,
        "A hook ends the turn by aborting it, after which omp's print mode exits with status 1.",
        "Allow for that status in scripts.";
    SUBAGENT_YIELD: "omp-subagent-yield", Adapted,
        "The hook runs when the subagent calls `yield`, and its objection reaches the subagent as that call's error.",
        "";
    NOTIFIED_AT_ONCE: "omp-notified-at-once", Adapted,
        "The hook runs as soon as omp asks for an approval, and when it has waited a minute for a prompt. Without a user interface it does not run.",
        "";
    REFUSED_BY_USER: "omp-refused-by-user", Adapted,
        "omp has no mode that refuses calls by itself. The hook runs when an approval is refused, or when there is nobody to give it.",
        "";
    ABORT_AS_INTERRUPT: "omp-abort-as-interrupt", Adapted,
        "omp does not say who aborted a turn, so the hook also runs when one of omp's own extensions did that.",
        "";
    WATCHES_TOP_FOLDER: "omp-watches-top-folder", Adapted,
        "Only the files directly in omp's starting folder are watched.",
        "Watch files elsewhere from a hook that runs after tools.";
    CONFIG_OBSERVED: "omp-config-observed", Weaker,
        "The hook is told only of changes to omp's `config.yml`, and cannot undo them.",
        "Guard the settings files with a hook on edits and writes.";
    CWD_FIXED: "omp-cwd-fixed", Adapted,
        "A `cd` in a command does not move omp, so the hook runs only when the session is moved.",
        "";
    SHUTDOWN_LIMIT: "omp-shutdown-limit", Weaker,
        "omp waits two seconds for hooks at the end of a session.",
        "Start slow work in the background from the hook.";
    REGISTRATION_IGNORED: "omp-registration-ignored", Adapted,
        "The module's commands, flags, shortcuts, labels and display changes work only in omp. Its handlers and tools still run.",
        "Use them from omp, or add the host's own form of them.";
    MEMBER_MISSING: "omp-member-missing", Unknown,
        "The module uses a part of omp's API that no other agent has. Using it throws an error. Unless the module catches that, the call or prompt is blocked, or the result is withheld.",
        "Catch the error in the module, or do without that part.";
    INPUT_EVERYWHERE: "omp-input-everywhere", Stricter,
        "omp raises `input` only in its terminal interface. Other agents raise it for every prompt.",
        "If unattended runs must skip the handler, have it test `ctx.hasUI`.";
    ENTRIES_OWN: "omp-entries-own", Weaker,
        "The entries that a module appends are gone when the agent quits. A resumed session has its messages, but not those entries.",
        "Keep lasting state in a file.";
    COMPACTION_INFERRED: "omp-compaction-inferred", Adapted,
        "The handler runs around each compaction that the host calls automatic. The host does not say why or how it compacts.",
        "Do not depend on the event's `reason` and `action`.";
    EVENT_PARTIAL: "omp-event-partial", Weaker,
        "Outside omp, a provider request holds only the model's parameters, so the handler cannot take text out of it. A compaction is cancelled if the handler supplies its summary or takes text out of it.",
        "Change the conversation in a `context` handler, and add to a summary with `context`.";
}

const RUNS: When = When::Action(ActionKind::Run);
const EDITS: When = When::Action(ActionKind::Edit);
const HALTS: When = When::Answers(Effect::Halt);

const BY_DEFAULT: When = When::Configured(|at| approval_mode(at).is_none());
const NEVER: When = When::Configured(|at| approval_mode(at).is_some_and(|mode| mode == "yolo"));
const NOT_FOR_FILES: When =
    When::Configured(|at| approval_mode(at).is_some_and(|mode| mode == "write"));
const UNASKED: When = When::Configured(|at| !asks_for_approval(at));

fn asks_for_approval(places: &Places) -> bool {
    approval_mode(places).is_some_and(|mode| mode != "yolo")
}

const AFTER_TOOL: &[Limit] = limits![
    RESULT_TEXT if RUNS;
    OUTPUT_LATER if RUNS;
    RESULT_TEXT if When::Action(ActionKind::Read);
    CODE_AS_COMMAND if RUNS;
    EDIT_AS_HUNKS if EDITS;
    HALT_ABORTS if HALTS;
];

static EVENTS: &[Capability] = &[
    Capability::new(SessionStart, "`session_start`, `session_switch`, `session_compact`", &[])
        .only(&["startup", "resume", "fork", "clear", "compact"]),
    Capability::new(
        SessionEnd,
        "`session_shutdown`, `session_switch`",
        limits![SHUTDOWN_LIMIT if When::SlowerThan(Duration::from_secs(2))],
    )
    .only(&["other", "clear"]),
    Capability::new(ConfigLoaded, "`session_start`", &[]),
    Capability::new(PromptSubmit, "the session's `prompt`", &[]),
    Capability::new(SlashCommand, "the session's `prompt`", &[]),
    Capability::new(SystemPrompt, "`before_agent_start`", &[]),
    Capability::new(History, "`context`", &[]),
    Capability::new(ModelParams, "`before_provider_request`", &[]),
    Capability::new(ToolList, "`before_provider_request`", &[]),
    Capability::new(
        BeforeTool,
        "`tool_call`",
        limits![
            CODE_AS_COMMAND if RUNS;
            EDIT_AS_HUNKS if EDITS;
            ASK_DIALOG if When::Answers(Effect::Ask);
            ALLOW_UNUSED if When::Answers(Effect::Allow), UNASKED;
            ALLOW_NOT_GRANTED if When::Answers(Effect::Allow), When::Configured(asks_for_approval);
            DEFER_BLOCKS if When::Answers(Effect::Defer);
            HALT_ABORTS if HALTS;
        ],
    ),
    Capability::new(
        PermissionAsked,
        "`tool_approval_requested`",
        limits![
            APPROVAL_NOT_GRANTED if When::Effect(Effect::Allow);
            ASKED_BEFORE_CALL if BY_DEFAULT;
            NEVER_ASKS if NEVER;
            NEVER_ASKS if EDITS, NOT_FOR_FILES;
            NEVER_ASKS if When::Action(ActionKind::Write), NOT_FOR_FILES;
        ],
    ),
    Capability::new(PermissionGranted, "`tool_approval_resolved`", &[]),
    Capability::new(PermissionDenied, "`tool_approval_resolved`", limits![REFUSED_BY_USER]),
    Capability::new(ShellEnv, "the variables of `bash`", &[]),
    Capability::new(AfterTool, "`tool_result`", AFTER_TOOL),
    Capability::new(ToolFailed, "`tool_result`", AFTER_TOOL),
    Capability::new(ToolBatch, "`context`", limits![HALT_ABORTS if HALTS]),
    Capability::new(Stop, "`session_stop`", &[]),
    Capability::new(StopFailed, "`agent_end`", &[]),
    Capability::new(Interrupt, "`agent_end`", limits![ABORT_AS_INTERRUPT]),
    Capability::new(SubagentStart, "the subagent's `before_agent_start`", &[]),
    Capability::new(SubagentStop, "the subagent's call of `yield`", limits![SUBAGENT_YIELD]),
    Capability::new(BeforeCompaction, "`session_before_compact`", &[]).only(&["manual", "auto"]),
    Capability::new(AfterCompaction, "`session_compact`", &[]).only(&["manual", "auto"]),
    Capability::new(Notification, "an approval, `agent_end`", limits![NOTIFIED_AT_ONCE])
        .only(&["permission_prompt", "idle_prompt"]),
    Capability::new(CwdChanged, "the session's directory", limits![CWD_FIXED]),
    Capability::new(FileChanged, "a watch on the folder", limits![WATCHES_TOP_FOLDER]),
    Capability::new(ConfigChanged, "a watch on `config.yml`", limits![CONFIG_OBSERVED])
        .only(&["project_settings", "user_settings"]),
    Capability::new(RequestStart, "`turn_start`", &[]),
    Capability::new(RequestEnd, "`turn_end`", &[]),
    Capability::new(MessageEnd, "`message_end`", &[]),
];

pub(crate) static CAPABILITIES: Capabilities = Capabilities {
    events: EVENTS,
    limits: &[],
    caveats: &[
        "omp finds a project's hooks only when it starts in the project's top folder, and none with `--no-extensions`.",
        "Each of omp's profiles has its own user hooks. A user-scope bridge runs in those for which `hookspan migrate` was run, with `OMP_PROFILE` set.",
        "When a file is missing and several others have its name, a guard cannot be shown the one that omp would open, so the call is blocked.",
        "An isolated subagent gets the hooks that its own checkout holds, or else those of the project. Since omp 18.3 it gets only the former, so commit the bridge.",
        "When one of omp's own hooks returns a new input, no other hook sees it. One that returns an empty object cancels an earlier rewrite of an `edit`.",
    ],
    // omp loads Claude Code's skills and commands, and not its subagents.
    facts: &[
        Fact::Model,
        Fact::Provider,
        Fact::PermissionMode,
        Fact::Usage,
        Fact::ContextWindow,
        Fact::FailureKind,
        Fact::SystemPrompt,
        Fact::OfferedTools,
        Fact::RequestSettings,
        Fact::PastCalls,
        Fact::RequestedTools,
        Fact::Original,
        Fact::Answers,
        Fact::SubagentTask,
        Fact::ActiveSkill,
        Fact::ActiveCommand,
    ],
    offers_tools: true,
};
