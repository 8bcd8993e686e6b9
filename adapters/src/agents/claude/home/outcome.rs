//! Turns a handler's reply into an outcome, with the messages that Claude Code would show.

use std::{borrow::Cow, fs};

use hookspan_core::{
    Decision, Effect, EventKind, Handler, Hook, KeepGoing, OnFailure, Outcome, Payload, System,
    ToolCall, ToolResult,
    adapter::{Failure, Reply, Tools},
};
use serde_json::Value;

use super::{
    OpenEvent, payload,
    stdout::{self, Output},
};
use crate::{
    agents::claude::{
        events::STOP_CAP,
        tools::{TOOLS, results},
    },
    command::{answer::Keys, home::payload::uuid, table::Objection, tools::rows::mcp_parts},
};

pub(super) const BEFORE_QUOTED_PROMPT: &str = "\n\nOriginal prompt: ";

/// Longer context is saved to a file, of which the model sees the start. In characters.
const CONTEXT_LIMIT: usize = 10_000;
const PREVIEW: usize = 2_000;

/// Longer stderr is cut in the middle. In bytes.
const STDERR_LIMIT: usize = 50_000;

pub(super) fn interpret(open: &OpenEvent<'_>, hook: &Hook, reply: Reply) -> Outcome {
    let mut reader = Reader { open, hook, outcome: Outcome::default() };
    match (reply, &hook.handler) {
        (Reply::Process { code, stdout, stderr }, _) if hook.options.in_background() => {
            reader.background(code, &stdout, &stderr);
        }
        (Reply::Process { code, stdout, stderr }, _) => reader.exited(code, &stdout, &stderr),
        (Reply::Text(answer), Handler::Prompt { .. }) => reader.judged(stdout::verdict(&answer)),
        (Reply::Text(answer), Handler::Agent { .. }) => {
            reader.judged(stdout::last_verdict(&answer))
        }
        (Reply::Text(body), Handler::Http { .. }) if matches!(Output::read(&body, open.row), Output::Plain(text) if !text.is_empty()) =>
        {
            reader.failed("failed", "the response is not JSON");
        }
        (Reply::Text(body), _) => reader.exited(Some(0), &body, ""),
        (Reply::Failed(Failure::Timeout(_)), _) => reader.failed("timed out", ""),
        (Reply::Failed(failure), _) => reader.failed("failed", &failure.to_string()),
        _ => reader.failed("failed", "its reply is not one that Claude Code knows"),
    }
    reader.outcome
}

struct Reader<'a> {
    open: &'a OpenEvent<'a>,
    hook: &'a Hook,
    outcome: Outcome,
}

impl Reader<'_> {
    fn exited(&mut self, code: Option<i32>, stdout: &str, stderr: &str) {
        let row = self.open.row;
        let stderr = if stderr.is_empty() { "No stderr output" } else { stderr };
        let mut objected = false;
        match Output::read(stdout, row) {
            Output::Json(json) => {
                objected = self.json(&json);
                if row.kind == EventKind::BeforeCompaction && code == Some(0) && !objected {
                    self.outcome.context = vec![stdout.trim().into()];
                }
                if !objected && !matches!(code, Some(0 | 2)) && self.blocks_on_failure() {
                    self.failed("failed", &cut(stderr));
                }
            }
            _ if code == Some(2) => {}
            Output::Invalid(why) => self.failed("failed", &why),
            Output::Plain(_) if code != Some(0) => self.failed("failed", &cut(stderr)),
            Output::Plain(text) if text.is_empty() || !row.shows_stdout => {}
            Output::Plain(text) if row.kind == EventKind::BeforeCompaction => {
                self.outcome.context.push(text.into());
            }
            Output::Plain(text) => {
                let text = format!("{} hook success: {}", self.label(), self.capped(text));
                self.outcome.context.push(text);
            }
        }
        if code == Some(2) && !objected {
            self.object(&cut(&format!("[{}]: {stderr}", self.command())));
        }
    }

    /// Nobody waited, so nothing can be blocked or changed.
    fn background(&mut self, code: Option<i32>, stdout: &str, stderr: &str) {
        if let Output::Json(json) = Output::read(stdout, self.open.row) {
            let texts = [&json["systemMessage"], &json["hookSpecificOutput"]["additionalContext"]];
            let texts = texts.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty());
            self.outcome.context = texts.map(|text| self.capped(text).into_owned()).collect();
        }
        if code == Some(2) && self.hook.options.rewake == Some(true) {
            let text = cut(if stderr.is_empty() { stdout } else { stderr });
            let message =
                format!("Stop hook blocking error from command \"{}\": {text}", self.label());
            self.outcome.keep_going = Some(KeepGoing { message, cap: Some(STOP_CAP) });
        }
    }

    /// Applies a well-typed object, and returns whether it objects.
    fn json(&mut self, json: &Value) -> bool {
        let row = self.open.row;
        let specific = &json["hookSpecificOutput"];
        let common = Keys::BLOCK_AND_CONTEXT.read(json);
        let own = row.keys.read(json);
        self.outcome.notices.extend(common.notice);
        if let Some(context) = &common.context {
            let name = if row.kind.concerns_tool() { self.label() } else { row.name.into() };
            let text = format!("{name} hook additional context: {}", self.capped(context));
            if row.objection == Objection::Continues {
                self.keep_going(text);
            } else if row.can(Effect::AddContext) {
                self.outcome.context.push(text);
            }
        }
        let mut objects = common.decision == Decision::Deny;
        let mut reason = common.reason;
        match row.kind {
            EventKind::BeforeTool => {
                if !objects || own.decision == Decision::Deny {
                    reason = own.reason.or(reason);
                }
                objects |= own.decision == Decision::Deny;
                self.outcome.decision = match own.decision {
                    Decision::Allow | Decision::Ask | Decision::Defer => own.decision,
                    _ if json["decision"] == "approve" => Decision::Allow,
                    _ => Decision::None,
                };
                if self.outcome.decision != Decision::None {
                    self.outcome.reason.clone_from(&reason);
                }
                if self.outcome.decision == Decision::Ask && reason.is_none() {
                    let label = self.label();
                    self.outcome.reason =
                        Some(format!("Hook {label} asked for confirmation for this tool"));
                }
                if !objects && self.outcome.decision != Decision::Defer {
                    self.rewrite_input(own.input);
                }
            }
            EventKind::PermissionAsked if own.decision == Decision::Allow => {
                self.outcome.decision = Decision::Allow;
                self.rewrite_input(own.input);
            }
            EventKind::PermissionAsked if own.decision == Decision::Deny => {
                let message = own.reason.unwrap_or_else(|| "Permission denied by hook".into());
                self.deny(message.clone());
                self.outcome.halt = (specific["decision"]["interrupt"] == true).then_some(message);
            }
            EventKind::AfterTool => self.rewrite_result(specific),
            EventKind::Elicitation | EventKind::ElicitationResult => {
                objects |= specific["action"] == "decline";
            }
            _ => {}
        }
        if objects {
            self.object(reason.as_deref().unwrap_or("Blocked by hook"));
        }
        if let Some(why) = common.halt.filter(|_| row.can(Effect::Halt)) {
            self.halt(Some(why.as_str()).filter(|why| !why.is_empty()));
        }
        objects
    }

    fn rewrite_input(&mut self, input: Option<Value>) {
        let (Some(input), Some(call)) = (input, self.open.event.call()) else { return };
        let rewritten = ToolCall::new(&call.name, input);
        match TOOLS.analyse(&rewritten, self.open.workplace()) {
            Ok(_) => self.outcome.rewrites.input = Some(rewritten.input),
            Err(opaque) => self.deny(format!(
                "{0} hook for {1} returned updatedInput that failed schema validation: {1} failed due to the following issue:\nThe{2}",
                self.open.row.name, call.name, opaque.why.to_string().trim_start_matches("the")
            )),
        }
    }

    fn rewrite_result(&mut self, specific: &Value) {
        let event = self.open.event;
        let Some(call) = event.call() else { return };
        let of_mcp = specific.get("updatedMCPToolOutput");
        let of_mcp = of_mcp.filter(|_| mcp_parts(&call.name).is_some());
        let Some(new) = specific.get("updatedToolOutput").or(of_mcp) else { return };
        if results::fits(&call.name, new) {
            let result = ToolResult {
                native: (event.system == System::Claude).then(|| new.clone()),
                ..ToolResult::new(results::text(&call.name, new), false)
            };
            self.outcome.rewrites.result = Some(result);
        } else {
            let label = self.label();
            let tool = &call.name;
            let notice =
                format!("{label} hook: updatedToolOutput lacks the shape of {tool}'s result");
            self.outcome.notices.push(notice);
        }
    }

    fn judged(&mut self, verdict: Option<(bool, String)>) {
        let reason = match verdict {
            None => return self.failed("failed", "the model gave no verdict"),
            Some((true, _)) => return,
            Some((false, reason)) => reason,
        };
        let Handler::Prompt { prompt, .. } = &self.hook.handler else {
            return self.object(&format!("Agent hook condition was not met: {reason}"));
        };
        self.object(&format!("[{prompt}]: {reason}"));
        let goes_on = self.hook.extra.get("continueOnBlock") == Some(&Value::Bool(true));
        let kind = self.open.event.kind;
        if !goes_on && matches!(kind, EventKind::BeforeTool | EventKind::AfterTool) {
            self.halt(Some(&reason));
        }
    }

    fn blocks_on_failure(&self) -> bool {
        let row = self.open.row;
        self.hook.options.on_failure == Some(OnFailure::Block)
            && !self.hook.options.in_background()
            && !matches!(row.objection, Objection::Continues | Objection::Ignored)
            && row.kind != EventKind::TaskCompleted
    }

    fn failed(&mut self, how: &str, detail: &str) {
        let row = self.open.row;
        let command = self.command();
        let asked = self.blocks_on_failure();
        let detail_after =
            |gap| if detail.is_empty() { String::new() } else { format!("{gap}{detail}") };
        if !asked && row.kind != EventKind::WorktreeCreate {
            let label = self.label();
            let detail = detail_after(": ");
            self.outcome.failure =
                Some(format!("{label} hook [{command}] {how}{}", detail.trim_end()));
            return;
        }
        let why = if asked { "; blocking because onFailure is \"block\"" } else { "" };
        let text = format!("[{command}]: {how}{why}{}", detail_after("\n"));
        if row.objection == Objection::NeedsJson { self.deny(text) } else { self.object(&text) }
    }

    fn object(&mut self, why: &str) {
        let name = self.open.row.name;
        let label = self.label();
        match self.open.row.objection {
            Objection::BlocksCall => self.deny(format!("{label} hook error: {why}")),
            Objection::DropsPrompt => {
                let prompt = match &self.open.event.payload {
                    Payload::Prompt { text, .. } => text.clone(),
                    Payload::SlashCommand { name, arguments } => format!("/{name} {arguments}"),
                    _ => String::new(),
                };
                self.deny(format!(
                    "{name} operation blocked by hook:\n{why}{BEFORE_QUOTED_PROMPT}{}",
                    prompt.trim_end()
                ));
            }
            Objection::Feedback => {
                let command = self.command();
                let text =
                    format!("{label} hook blocking error from command: \"{command}\": {why}");
                self.outcome.context.push(text);
            }
            Objection::EndsTurn => self.outcome.halt = Some(why.into()),
            Objection::Continues => self.keep_going(format!("Stop hook feedback:\n{why}")),
            Objection::CancelsCompaction => {
                self.deny(format!("Compaction blocked by PreCompact hook: {why}"));
            }
            Objection::Refuses => self.deny(format!("{name} hook feedback:\n{why}")),
            Objection::Ignored | Objection::NeedsJson => {
                self.outcome.notices.push(format!("{label} hook error: {}", why.trim_end()));
            }
        }
    }

    fn deny(&mut self, reason: String) {
        self.outcome.decision = Decision::Deny;
        self.outcome.reason = Some(reason);
        self.outcome.rewrites.input = None;
    }

    fn keep_going(&mut self, mut message: String) {
        if let Some(earlier) = self.outcome.keep_going.take() {
            message = format!("{message}\n\n{}", earlier.message);
        }
        let cap = self.open.variable("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP");
        let cap = cap.and_then(|cap| cap.parse().ok()).filter(|&cap| cap > 0).unwrap_or(STOP_CAP);
        self.outcome.keep_going = Some(KeepGoing { message, cap: Some(cap) });
    }

    fn halt(&mut self, why: Option<&str>) {
        if self.open.row.objection == Objection::DropsPrompt
            && self.outcome.decision != Decision::Deny
        {
            let why = why.map(|why| format!(": {why}")).unwrap_or_default();
            self.deny(format!("Operation stopped by hook{why}"));
        }
        let why = why.unwrap_or("Execution stopped by hook");
        self.outcome.halt = Some(format!("{} hook stopped continuation: {why}", self.label()));
    }

    /// The event's name, with its tool or its source.
    fn label(&self) -> String {
        let OpenEvent { row, event, .. } = self.open;
        let named = event.kind.concerns_tool() || event.kind == EventKind::SessionStart;
        match payload::subject(row, event).filter(|_| named) {
            Some(subject) => format!("{}:{subject}", row.name),
            None => row.name.into(),
        }
    }

    /// The handler as messages name it: unexpanded, and a URL without its secrets.
    fn command(&self) -> String {
        match &self.hook.handler {
            Handler::Prompt { prompt, .. } | Handler::Agent { prompt, .. } => prompt.clone(),
            Handler::McpTool { server, tool, .. } => format!("{server}/{tool}"),
            http @ Handler::Http { .. } => http.summary().trim_start_matches("POST ").into(),
            other => other.summary(),
        }
    }

    fn capped<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if text.encode_utf16().nth(CONTEXT_LIMIT).is_none() {
            return text.into();
        }
        let name = format!("hook-{}.txt", uuid(&text));
        let saved = self.open.context.scratch().map(|scratch| scratch.join(name));
        let Ok(path) = saved.and_then(|path| fs::write(&path, text).map(|()| path)) else {
            return text.into();
        };
        let preview: String = text.chars().take(PREVIEW).collect();
        let size = text.len() as f64 / 1024.0;
        let path = path.display();
        Cow::Owned(format!(
            "<persisted-output>\nOutput too large ({size:.1}KB). Full output saved to: {path}\n\nPreview (first 2KB):\n{preview}\n...\n</persisted-output>"
        ))
    }
}

fn cut(text: &str) -> Cow<'_, str> {
    if text.len() <= STDERR_LIMIT {
        return text.into();
    }
    let head = text.floor_char_boundary(STDERR_LIMIT / 2);
    let tail = text.ceil_char_boundary(text.len() - STDERR_LIMIT / 2);
    let lost = text[head..tail].chars().count();
    format!("{}\n\n... [{lost} characters truncated] ...\n\n{}", &text[..head], &text[tail..])
        .into()
}
