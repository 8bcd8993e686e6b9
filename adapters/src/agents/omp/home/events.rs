//! omp's 45 events: when each is raised, how its handlers combine and what they can do.

use std::time::Duration;

use hookspan_core::{
    Effect::{self, *},
    EventKind::*,
    Policy,
    adapter::EventSpec,
};

const IN_ORDER: Policy = Policy::CHAIN.within(Duration::from_secs(30));

/// Shutdown handlers start together.
const AT_SHUTDOWN: Policy = Policy::CONCURRENT.within(Duration::from_secs(2));

/// What any handler can do through `pi`, whatever it returns.
const OBSERVES: &[Effect] = &[AddContext];

const RESULT: &[Effect] = &[Rewrite, AddContext, Halt];

macro_rules! events {
    ($($name:literal: $kind:ident $(, $effects:expr $(, $policy:expr)?)? $(=> $field:ident: $value:expr)?;)*) => {
        &[$(EventSpec {
            $($field: $value,)?
            ..EventSpec::new(
                $name,
                $kind,
                [$($($policy,)?)? IN_ORDER][0],
                [$($effects as &[Effect],)? OBSERVES][0],
            )
        }),*]
    };
}

/// Rows of one kind are in the order in which omp raises them.
pub(crate) static EVENTS: &[EventSpec] = events! {
    "session_start": SessionStart, &[AddContext, SetEnv];
    "session_switch": SessionStart => subject: Some("clear");
    "session_shutdown": SessionEnd, &[], AT_SHUTDOWN;
    "input": PromptSubmit, &[Block, Rewrite, AddContext];
    "before_agent_start": PromptSubmit, &[Block, RewriteSystemPrompt, AddContext];
    "agent_start": PromptSubmit;
    "context": History, &[Rewrite];
    "turn_start": RequestStart;
    "before_provider_request": ModelParams, &[Rewrite];
    "after_provider_response": ProviderResponse;
    "message_start": MessageEnd;
    "message_update": MessageUpdate;
    "message_end": MessageEnd;
    "tool_call": BeforeTool, &[Block, Ask, Rewrite, AddContext, Halt], IN_ORDER.failing_closed();
    "tool_execution_start": BeforeTool, &[];
    "tool_approval_requested": PermissionAsked;
    "tool_approval_resolved": PermissionGranted;
    "tool_approval_resolved": PermissionDenied;
    "tool_execution_update": ToolUpdate;
    "tool_result": AfterTool, RESULT;
    "tool_result": ToolFailed, RESULT;
    "tool_execution_end": AfterTool;
    "tool_execution_end": ToolFailed;
    // A blocked call ends too.
    "tool_execution_end": BeforeTool, &[];
    "turn_end": RequestEnd;
    "session_stop": Stop, &[KeepGoing];
    "agent_end": Stop, &[KeepGoing];
    "auto_compaction_start": BeforeCompaction;
    "session_before_compact": BeforeCompaction, &[Block];
    "session.compacting": BeforeCompaction;
    "session_compact": AfterCompaction;
    "auto_compaction_end": AfterCompaction;
    "session_before_switch": BeforeSwitch, &[Block];
    "session_before_branch": BeforeBranch, &[Block];
    "session_before_tree": BeforeTree, &[Block];
    "session_branch": Branched;
    "session_tree": TreeNavigated;
    "user_bash": UserShell, &[Block];
    "user_python": UserPython, &[Block];
    "auto_retry_start": Retry;
    "auto_retry_end": Retry;
    "retry_fallback_applied": Retry;
    "retry_fallback_succeeded": Retry;
    "ttsr_triggered": RuleTriggered;
    "todo_reminder": TodoReminder;
    "goal_updated": GoalUpdated;
    "credential_disabled": CredentialDisabled;
    "mcp_notification": McpNotification;
    "resources_discover": ResourcesDiscover => dead: true;
};

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_table_has_all_45_names() {
        assert_eq!(EVENTS.iter().map(|row| row.name).collect::<BTreeSet<_>>().len(), 45);
    }

    #[test]
    fn only_tool_call_fails_closed() {
        let closed = EVENTS.iter().filter(|row| row.policy.failure_blocks);
        assert_eq!(closed.map(|row| row.name).collect::<Vec<_>>(), ["tool_call"]);
    }
}
