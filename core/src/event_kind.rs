//! The union of all systems' events.

use serde::{Deserialize, Serialize};

#[cfg(doc)]
use crate::Payload;

/// A moment in an agent's life at which hooks run.
///
/// An event that names no payload exists in one system alone: it has [`Payload::None`], and its
/// own fields are in [`Event::fields`](crate::Event::fields).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A session begins, is resumed or is cleared. [`Payload::SessionStart`].
    SessionStart,
    /// A session ends. [`Payload::SessionEnd`].
    SessionEnd,
    /// The configuration was read. [`Payload::None`].
    ConfigLoaded,
    /// The user's prompt is about to go to the model. [`Payload::Prompt`].
    PromptSubmit,
    /// A custom slash command is about to run. [`Payload::SlashCommand`].
    SlashCommand,
    /// The system prompt for a turn is ready. [`Payload::SystemPrompt`].
    SystemPrompt,
    /// The conversation is about to go to the model. [`Payload::History`].
    History,
    /// The model and its parameters are chosen. [`Payload::ModelParams`].
    ModelParams,
    /// The tools to offer to the model are chosen. [`Payload::ToolList`].
    ToolList,
    /// A tool is about to run. [`Payload::Tool`].
    BeforeTool,
    /// The user is about to be asked to approve a call. [`Payload::Tool`].
    PermissionAsked,
    /// The user approved a call. [`Payload::Tool`].
    PermissionGranted,
    /// The user, or an automatic mode, refused a call. [`Payload::Tool`].
    PermissionDenied,
    /// A shell command is about to start. [`Payload::ShellEnv`].
    ShellEnv,
    /// A tool succeeded. [`Payload::ToolResult`].
    AfterTool,
    /// A tool ran and failed. [`Payload::ToolResult`].
    ToolFailed,
    /// All the calls of one model reply are over. [`Payload::ToolBatch`].
    ToolBatch,
    /// The agent is about to end its turn. [`Payload::Stop`].
    Stop,
    /// The turn ended because the model could not be reached. [`Payload::Failure`].
    StopFailed,
    /// The user interrupted the turn. [`Payload::None`].
    Interrupt,
    /// A subagent begins. [`Payload::Subagent`].
    SubagentStart,
    /// A subagent is about to end. [`Payload::Subagent`].
    SubagentStop,
    /// The conversation is about to be summarised. [`Payload::Compaction`].
    BeforeCompaction,
    /// The conversation was summarised. [`Payload::Compaction`].
    AfterCompaction,
    /// The agent needs the user's attention. [`Payload::Notification`].
    Notification,
    /// The agent's directory changed. [`Payload::CwdChanged`].
    CwdChanged,
    /// A file changed. [`Payload::File`].
    FileChanged,
    /// A settings file changed during the session. [`Payload::File`].
    ConfigChanged,
    /// A file of standing instructions was read. [`Payload::File`].
    InstructionsLoaded,
    /// A git worktree is made. [`Payload::File`].
    WorktreeCreate,
    /// A git worktree is removed. [`Payload::File`].
    WorktreeRemove,
    /// One request to the model begins. [`Payload::None`].
    RequestStart,
    /// One request to the model, with its tool calls, is over. [`Payload::Message`].
    RequestEnd,
    /// A message of the conversation is complete. [`Payload::Message`].
    MessageEnd,
    /// The project is initialised or maintained.
    Setup,
    /// A custom command's inline shell is about to run.
    SkillShellCommand,
    /// The model is about to be changed.
    BeforeModelSwitch,
    /// The model was changed.
    AfterModelSwitch,
    /// A further working directory was added.
    DirectoryAdded,
    /// A task was put on the agent's list.
    TaskCreated,
    /// A task on the agent's list was completed.
    TaskCompleted,
    /// The task list changed.
    TasksUpdated,
    /// The plan changed.
    PlanUpdated,
    /// The session's goal changed.
    GoalUpdated,
    /// The agent is reminded of open tasks.
    TodoReminder,
    /// An MCP server asks the user for input.
    Elicitation,
    /// The user answered an MCP server.
    ElicitationResult,
    /// An MCP server sent a notification.
    McpNotification,
    /// A teammate agent is about to go idle.
    TeammateIdle,
    /// The permission mode changed.
    PermissionModeChanged,
    /// Token counts were updated.
    MetricsUpdated,
    /// Another session is about to be opened.
    BeforeSwitch,
    /// The session is about to be branched.
    BeforeBranch,
    /// The session's tree is about to be navigated.
    BeforeTree,
    /// The session was branched.
    Branched,
    /// The session's tree was navigated.
    TreeNavigated,
    /// A message grew while it was streamed.
    MessageUpdate,
    /// A running tool produced more output.
    ToolUpdate,
    /// The model's provider answered.
    ProviderResponse,
    /// The user runs a shell command of their own.
    UserShell,
    /// The user runs Python of their own.
    UserPython,
    /// Automatic compaction began or ended.
    AutoCompaction,
    /// A failed request is retried, or falls back to another model.
    Retry,
    /// A rule fired on the model's streamed output.
    RuleTriggered,
    /// A credential was disabled.
    CredentialDisabled,
    /// Skills, prompts and themes are looked for.
    ResourcesDiscover,
}

impl EventKind {
    /// The name in reports and logs, such as `before_tool`.
    pub fn name(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|name| name.as_str().map(String::from))
            .unwrap_or_default()
    }

    /// Whether hookspan's own failure here must block, rather than warn and go on.
    pub const fn fails_closed(self) -> bool {
        matches!(
            self,
            Self::BeforeTool
                | Self::PermissionAsked
                | Self::PromptSubmit
                | Self::SlashCommand
                | Self::ShellEnv
        )
    }

    /// Whether the event reports a tool's result.
    pub const fn follows_tool(self) -> bool {
        matches!(self, Self::AfterTool | Self::ToolFailed)
    }

    /// Whether the event concerns one tool call, so that matchers test the tool's name.
    pub const fn concerns_tool(self) -> bool {
        self.follows_tool()
            || matches!(
                self,
                Self::BeforeTool
                    | Self::PermissionAsked
                    | Self::PermissionGranted
                    | Self::PermissionDenied
            )
    }
}

#[cfg(test)]
mod tests {
    use super::EventKind::*;

    #[test]
    fn a_name_is_in_snake_case() {
        assert_eq!(BeforeTool.name(), "before_tool");
    }

    #[test]
    fn matchers_test_the_tool_on_events_about_one_call() {
        let before = [BeforeTool, PermissionAsked, PermissionGranted, PermissionDenied];
        assert!(before.iter().all(|kind| kind.concerns_tool() && !kind.follows_tool()));
        assert!(
            [AfterTool, ToolFailed].iter().all(|kind| kind.concerns_tool() && kind.follows_tool())
        );
        assert!(![ToolBatch, ToolList, Stop].iter().any(|kind| kind.concerns_tool()));
    }
}
