//! What omp gives its modules and hookspan cannot give them under every host.

use hookspan_core::adapter::{Fact, Gap};

const RESULTS: &[&str] = &["tool_result", "tool_execution_end"];

/// The events that hold messages.
const MESSAGES: &[&str] = &[
    "context",
    "message_start",
    "message_end",
    "turn_end",
    "session_stop",
    "agent_end",
    "session_before_compact",
    "session.compacting",
];

/// The events that may come before the first request.
const OPENING: &[&str] =
    &["session_start", "session_switch", "input", "before_agent_start", "agent_start"];

/// The usual events for a dialog beside `tool_call`, about which the host has its own say.
const ASKING: &[&str] = &[
    "session_start",
    "session_switch",
    "session_shutdown",
    "input",
    "before_agent_start",
    "agent_start",
    "tool_result",
    "turn_start",
    "turn_end",
    "session_stop",
    "agent_end",
    "session_before_compact",
    "session_compact",
];

pub(super) static GAPS: &[Gap] = &[
    Gap::new("ctx.ui.confirm").on(ASKING).unless(Fact::Answers),
    Gap::new("ctx.ui.select").on(ASKING).unless(Fact::Answers),
    Gap::new("ctx.ui.editor").on(ASKING).unless(Fact::Answers),
    // On the other events `input` nearly always means the call's.
    Gap::new("ctx.ui.input").on(OPENING).unless(Fact::Answers),
    Gap::new("ctx.model").on(OPENING).unless(Fact::Model),
    Gap::new("ctx.model.provider").unless(Fact::Provider),
    Gap::new("ctx.model.contextWindow").on(OPENING).unless(Fact::ContextWindow),
    Gap::new("ctx.model.baseUrl"),
    Gap::new("ctx.model.reasoning"),
    Gap::new("ctx.model.maxTokens"),
    Gap::new("ctx.model.cost"),
    Gap::new("ctx.model.compat"),
    Gap::new("ctx.getContextUsage").on(OPENING).unless(Fact::ContextWindow),
    Gap::new("ctx.getSystemPrompt").on(OPENING).unless(Fact::SystemPrompt),
    Gap::new("ctx.hasPendingMessages"),
    Gap::new("pi.getActiveTools").on(OPENING).unless(Fact::OfferedTools),
    Gap::new("pi.getAllTools").on(OPENING).unless(Fact::OfferedTools),
    Gap::new("images").on(&["input", "before_agent_start"]),
    Gap::new("previousSessionFile").on(&["session_switch"]),
    Gap::new("message.usage").on(MESSAGES).unless(Fact::Usage),
    Gap::new("message.usage.cost").on(MESSAGES),
    Gap::new("message.responseId").on(MESSAGES),
    Gap::new("message.ttft").on(MESSAGES),
    Gap::new("message.errorMessage").on(MESSAGES),
    Gap::new("message.content.thinking").on(MESSAGES),
    Gap::new("toolResults.details").on(MESSAGES),
    Gap::new("details").on(RESULTS).of(&["grep", "glob", "task", "todo", "web_search", "ask"]),
    Gap::new("details.truncation").on(RESULTS).of(&["bash", "read"]),
    Gap::new("details.diff").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("details.firstChangedLine").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("details.oldText").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("preparation.tokensBefore").on(&["session_before_compact"]),
    Gap::new("preparation.firstKeptEntryId").on(&["session_before_compact"]),
    Gap::new("compactionEntry.tokensBefore").on(&["session_compact"]),
    Gap::new("compactionEntry.firstKeptEntryId").on(&["session_compact"]),
];
