//! The differences between the simulated agents.

use hookspan_core::EventKind::{self, *};
use hookspan_core::{Role, System, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::Case;
use crate::error::Fault;
use crate::model::Tools;
use crate::subject::{aru, claude, codex, omp};

/// How one agent behaves around its hooks, as its confirmed cases show it.
pub(super) struct Dialect {
    pub(super) system: System,
    pub(super) tools: fn(&Case) -> Box<dyn Tools>,
    pub(super) model: &'static str,
    pub(super) order: Order,
    pub(super) files: Files,
    pub(super) calls: Calls,
    pub(super) approval: Approval,
    /// Whether a prompt that a hook refused is still sent with the next one.
    pub(super) keeps_refused_prompt: bool,
    /// Whether the text with which a hook keeps the turn going counts as a new prompt.
    pub(super) continues_by_prompt: bool,
    /// Whether a new session takes a new process.
    pub(super) restarts: bool,
    /// Whether a case's compaction happens by itself, before the prompt before it ends.
    pub(super) compacts_by_itself: bool,
    pub(super) summary_role: Role,
}

/// The events of each phase, in the order in which they are raised.
pub(super) struct Order {
    /// Before a prompt joins the conversation.
    pub(super) prompt: &'static [EventKind],
    /// After it has joined.
    pub(super) turn: &'static [EventKind],
    /// Before each request to the model.
    pub(super) request: &'static [EventKind],
    /// Before a subagent's task joins its conversation.
    pub(super) subagent: &'static [EventKind],
    /// Between a summary and the end of its compaction.
    pub(super) summary: &'static [EventKind],
}

/// The agent's own files, as a case writes their paths.
pub(super) struct Files {
    /// Settings that are watched and hold permission rules, each with the word for its scope.
    pub(super) settings: &'static [(&'static str, &'static str)],
    pub(super) instructions: &'static [&'static str],
    /// The folder of custom commands, where only those count as slash commands.
    pub(super) commands: Option<&'static str>,
    /// The event whose matchers name files to watch.
    pub(super) watched_by: Option<&'static str>,
}

/// How tool calls are run.
pub(super) struct Calls {
    pub(super) shell: &'static str,
    pub(super) follows_cd: bool,
    /// Whether all the calls of a reply pass their gates before any runs.
    pub(super) gates_first: bool,
    /// Whether an edit is tried before its hooks see it.
    pub(super) rehearses_edits: bool,
    /// Whether a call that was refused approval raises the events after a tool.
    pub(super) reports_refusals: bool,
    /// Whether the model's API marks failed results.
    pub(super) flags_errors: bool,
    /// Adds what the agent derives from a call before its hooks see it.
    pub(super) complete: fn(&mut ToolCall),
    /// The call inside a call, which passes the gates in its turn.
    pub(super) inner: fn(&ToolCall) -> Option<ToolCall>,
    /// What the model is shown for a command that failed: its output, and its exit status.
    pub(super) failure: fn(&str, i32) -> String,
}

/// When and how the user is asked.
pub(super) struct Approval {
    /// Whether granting all calls is a mode that hooks are told of, rather than a list of tools.
    pub(super) skipped: bool,
    /// Programs that run without approval.
    pub(super) harmless: &'static [&'static str],
    /// Whether a hook's `ask` goes the way of any approval, rather than being the hook's own dialog.
    pub(super) covers_ask: bool,
    /// Whether a dialog opens although the case has nobody to answer it.
    pub(super) always_opens: bool,
    /// Whether the user's answer is an event.
    pub(super) announced: bool,
    /// What the model is shown for a refused call, given its command or path.
    pub(super) refusal: fn(&str) -> String,
}

const NO_FILES: Files =
    Files { settings: &[], instructions: &[], commands: None, watched_by: None };
const READING_PROGRAMS: &[&str] = &["echo", "cat", "ls", "pwd", "true", "false", "sleep"];

static DIALECTS: [Dialect; System::SOURCES.len()] = [
    Dialect {
        system: System::Claude,
        tools: |_| Box::new(claude::tools::ClaudeTools),
        model: "scripted",
        order: Order {
            prompt: &[PromptSubmit, SlashCommand],
            turn: &[],
            request: &[],
            subagent: &[SubagentStart],
            summary: &[SubagentStop, SessionStart],
        },
        files: Files {
            settings: &[
                ("~/.claude/settings.json", "user_settings"),
                (".claude/settings.json", "project_settings"),
                (".claude/settings.local.json", "local_settings"),
            ],
            instructions: &["~/.claude/CLAUDE.md", "CLAUDE.md"],
            commands: Some(".claude/commands"),
            watched_by: Some("FileChanged"),
        },
        calls: Calls {
            shell: "bash",
            follows_cd: true,
            gates_first: false,
            rehearses_edits: true,
            reports_refusals: false,
            flags_errors: true,
            complete: |_| {},
            inner: |_| None,
            failure: |output, code| format!("Exit code {code}\n{output}"),
        },
        approval: Approval {
            skipped: false,
            harmless: READING_PROGRAMS,
            covers_ask: true,
            always_opens: false,
            announced: false,
            refusal: |_| "Permission to use this tool was not granted.".into(),
        },
        keeps_refused_prompt: false,
        continues_by_prompt: false,
        restarts: false,
        compacts_by_itself: false,
        summary_role: Role::User,
    },
    Dialect {
        system: System::Aru,
        tools: |_| Box::new(aru::tools::AruTools),
        model: "openai/gpt-4o",
        order: Order {
            prompt: &[SlashCommand, SystemPrompt, ModelParams, ToolList, PromptSubmit],
            turn: &[History],
            request: &[],
            subagent: &[SubagentStart, SystemPrompt, ModelParams],
            summary: &[],
        },
        files: NO_FILES,
        calls: Calls {
            shell: "sh",
            follows_cd: false,
            gates_first: true,
            rehearses_edits: false,
            reports_refusals: true,
            flags_errors: false,
            complete: |_| {},
            inner: |_| None,
            failure: |output, code| format!("{output}\nExit code: {code}"),
        },
        approval: Approval {
            skipped: true,
            harmless: READING_PROGRAMS,
            covers_ask: true,
            always_opens: true,
            announced: true,
            refusal: |subject| format!("PERMISSION DENIED by user: {subject}."),
        },
        keeps_refused_prompt: true,
        continues_by_prompt: true,
        restarts: true,
        compacts_by_itself: true,
        summary_role: Role::Assistant,
    },
    Dialect {
        system: System::Omp,
        tools: |case| Box::new(omp::tools::OmpTools(case.edit_mode)),
        model: "scripted",
        order: Order {
            prompt: &[PromptSubmit],
            turn: &[],
            request: &[History, RequestStart, ModelParams],
            subagent: &[SubagentStart, SessionStart, PromptSubmit],
            summary: &[],
        },
        files: NO_FILES,
        calls: Calls {
            shell: "bash",
            follows_cd: false,
            gates_first: true,
            rehearses_edits: false,
            reports_refusals: false,
            flags_errors: true,
            complete: add_hashline_paths,
            inner: device_call,
            failure: |output, code| format!("{output}\n\nCommand exited with code {code}"),
        },
        approval: Approval {
            skipped: true,
            harmless: &[],
            covers_ask: false,
            always_opens: false,
            announced: true,
            refusal: |_| "The call was not approved.".into(),
        },
        keeps_refused_prompt: false,
        continues_by_prompt: true,
        restarts: false,
        compacts_by_itself: false,
        summary_role: Role::User,
    },
    Dialect {
        system: System::Codex,
        tools: |_| Box::new(codex::tools::CodexTools::OfHooks),
        model: "gpt-5.5",
        order: Order {
            prompt: &[PromptSubmit],
            turn: &[],
            request: &[RequestStart],
            subagent: &[SubagentStart, PromptSubmit],
            summary: &[],
        },
        files: NO_FILES,
        calls: Calls {
            shell: "bash",
            follows_cd: false,
            gates_first: false,
            rehearses_edits: false,
            reports_refusals: false,
            flags_errors: false,
            complete: |_| {},
            inner: |_| None,
            failure: |output, code| format!("Process exited with code {code}\nOutput:\n{output}"),
        },
        approval: Approval {
            skipped: true,
            harmless: READING_PROGRAMS,
            covers_ask: false,
            always_opens: false,
            announced: false,
            refusal: |_| "rejected by user".into(),
        },
        keeps_refused_prompt: false,
        continues_by_prompt: false,
        restarts: false,
        compacts_by_itself: false,
        summary_role: Role::User,
    },
];

impl Dialect {
    pub(super) fn of(system: System) -> Result<&'static Self, Fault> {
        let found = DIALECTS.iter().find(|dialect| dialect.system == system);
        found.ok_or_else(|| Fault::Unsupported(format!("{system} is not simulated")))
    }

    /// The text that the model is shown for a result that no hook has changed.
    pub(super) fn spell(&self, result: &ToolResult) -> String {
        match result.exit_code.filter(|&code| code != 0) {
            Some(code) => (self.calls.failure)(result.text.trim_end(), code).trim().into(),
            None => result.text.clone(),
        }
    }
}

fn add_hashline_paths(call: &mut ToolCall) {
    let text = call.input["input"].as_str().filter(|_| call.name == "edit").unwrap_or_default();
    let headers = text.lines().filter_map(|line| line.strip_prefix('[')?.rsplit_once('#'));
    let paths: Vec<Value> = headers.map(|(path, _)| json!(path)).collect();
    if let [only] = &paths[..] {
        call.input["path"] = only.clone();
    }
    if !paths.is_empty() {
        call.input["paths"] = paths.into();
    }
}

fn device_call(call: &ToolCall) -> Option<ToolCall> {
    let name =
        call.input["path"].as_str().filter(|_| call.name == "write")?.strip_prefix("xd://")?;
    let input = serde_json::from_str(call.input["content"].as_str()?).ok()?;
    Some(ToolCall::new(name, input).with_id(&call.id))
}
