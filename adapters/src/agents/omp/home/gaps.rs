//! The fields that omp gives its modules, and that some hosts cannot supply.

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

/// The members that give a session's entries, and with them its messages.
const ENTRIES: &[&str] = &["getEntries", "getBranch", "getEntry", "getLeafEntry", "getSessionFile"];

const MODEL: &[&str] = &["model"];
const UI: &[&str] = &["ui"];
const REQUEST: &[&str] = &["before_provider_request"];
const COMPACTING: &[&str] = &["session_before_compact"];
const COMPACTED: &[&str] = &["session_compact"];

/// The events that may come before the first request.
const OPENING: &[&str] =
    &["session_start", "session_switch", "input", "before_agent_start", "agent_start"];

/// The events on which modules usually open dialogs. `tool_call` is left out, since each host grades that itself.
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
    Gap::new("ctx.ui.confirm").on(ASKING).beside(UI).unless(Fact::Answers),
    Gap::new("ctx.ui.select").on(ASKING).beside(UI).unless(Fact::Answers),
    Gap::new("ctx.ui.editor").on(ASKING).beside(UI).unless(Fact::Answers),
    // On the other events `input` nearly always means the call's.
    Gap::new("ctx.ui.input").on(OPENING).beside(UI).unless(Fact::Answers),
    Gap::new("ctx.model").on(OPENING).unless(Fact::Model),
    Gap::new("ctx.model").unless(Fact::RequestSettings),
    Gap::new("ctx.model.provider").beside(MODEL).unless(Fact::Provider),
    Gap::new("ctx.model.contextWindow").on(OPENING).beside(MODEL).unless(Fact::ContextWindow),
    Gap::new("ctx.model.baseUrl").beside(MODEL),
    Gap::new("ctx.model.reasoning").beside(MODEL),
    Gap::new("ctx.model.input").beside(MODEL),
    Gap::new("ctx.model.maxTokens").beside(MODEL),
    Gap::new("ctx.model.cost").beside(MODEL),
    Gap::new("ctx.model.compat").beside(MODEL),
    Gap::new("ctx.model.identity").beside(MODEL),
    Gap::new("ctx.model.requiresGlyphTokenization").beside(MODEL),
    Gap::new("ctx.model.supportsComputerUse").beside(MODEL),
    Gap::new("ctx.getContextUsage").on(OPENING).unless(Fact::ContextWindow),
    Gap::new("ctx.getSystemPrompt").on(OPENING).unless(Fact::SystemPrompt),
    Gap::new("ctx.getContextUsage").unless(Fact::RequestSettings),
    Gap::new("ctx.getSystemPrompt").unless(Fact::RequestSettings),
    Gap::new("ctx.sessionManager.getLeafEntry").on(&["tool_call"]).unless(Fact::PastCalls),
    Gap::new("ctx.sessionManager.getEntries").on(&["tool_call"]).unless(Fact::PastCalls),
    Gap::new("ctx.sessionManager.getBranch").on(&["tool_call"]).unless(Fact::PastCalls),
    Gap::new("ctx.hasPendingMessages"),
    Gap::new("pi.getActiveTools").on(OPENING).unless(Fact::OfferedTools),
    Gap::new("pi.getAllTools").on(OPENING).unless(Fact::OfferedTools),
    Gap::new("pi.getActiveTools").unless(Fact::RequestedTools),
    Gap::new("pi.getAllTools").unless(Fact::RequestedTools),
    Gap::new("images").on(&["input", "before_agent_start"]),
    Gap::new("toolCallId").on(&["tool_approval_requested"]).unless(Fact::AskedCallId),
    Gap::new("previousSessionFile").on(&["session_switch"]),
    Gap::new("usage").on(MESSAGES).unless(Fact::Usage),
    Gap::new("api").on(MESSAGES).unless(Fact::Provider),
    Gap::new("api").beside(ENTRIES).unless(Fact::Provider),
    Gap::new("provider").on(MESSAGES).unless(Fact::Provider),
    Gap::new("provider").beside(ENTRIES).unless(Fact::Provider),
    // At home the first entry names the model.
    Gap::new("parentId").on(COMPACTING).unless(Fact::RequestSettings),
    Gap::new("parentId").beside(ENTRIES).unless(Fact::RequestSettings),
    Gap::new("usage.cost").on(MESSAGES),
    Gap::new("usage.cost").beside(ENTRIES),
    Gap::new("responseId").on(MESSAGES),
    Gap::new("responseId").beside(ENTRIES),
    Gap::new("ttft").on(MESSAGES),
    Gap::new("ttft").beside(ENTRIES),
    Gap::new("duration").on(MESSAGES),
    Gap::new("duration").beside(ENTRIES),
    Gap::new("completedAt").on(MESSAGES),
    Gap::new("completedAt").beside(ENTRIES),
    Gap::new("contextSnapshot").on(MESSAGES),
    Gap::new("contextSnapshot").beside(ENTRIES),
    Gap::new("errorId").on(MESSAGES),
    Gap::new("errorId").beside(ENTRIES),
    Gap::new("errorMessage").on(MESSAGES),
    Gap::new("errorMessage").beside(ENTRIES),
    Gap::new("content.thinking").on(MESSAGES),
    Gap::new("content.thinking").beside(ENTRIES),
    Gap::new("details").on(MESSAGES),
    Gap::new("message.details").beside(ENTRIES),
    Gap::new("details").on(RESULTS).of(&["grep", "glob", "task", "todo", "web_search", "ask"]),
    Gap::new("details.truncation").on(RESULTS).of(&["bash", "read"]).beside(&["details"]),
    Gap::new("details.diff").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("details.firstChangedLine").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("details.oldText").on(RESULTS).of(&["edit"]).unless(Fact::Original),
    Gap::new("details.serverName").on(RESULTS).beside(&["details"]),
    Gap::new("details.mcpToolName").on(RESULTS).beside(&["details"]),
    Gap::new("details.provider").on(RESULTS).beside(&["details"]),
    Gap::new("details.providerName").on(RESULTS).beside(&["details"]),
    Gap::new("payload.messages").on(REQUEST),
    Gap::new("payload.system").on(REQUEST),
    Gap::new("payload.tools").on(REQUEST),
    Gap::new("payload.stream").on(REQUEST),
    Gap::new("payload.metadata").on(REQUEST),
    Gap::new("preparation.firstKeptEntryId").on(COMPACTING),
    Gap::new("preparation.turnPrefixMessages").on(COMPACTING),
    Gap::new("preparation.recentMessages").on(COMPACTING),
    Gap::new("preparation.isSplitTurn").on(COMPACTING),
    Gap::new("preparation.fileOps").on(COMPACTING),
    Gap::new("preparation.settings").on(COMPACTING),
    Gap::new("compactionEntry.id").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.parentId").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.timestamp").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.firstKeptEntryId").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.shortSummary").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.method").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.details").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.tokensBefore").on(COMPACTED).beside(&["compactionEntry"]),
    Gap::new("compactionEntry.tokensAfter").on(COMPACTED).beside(&["compactionEntry"]),
];
