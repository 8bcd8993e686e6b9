//! Sends an answer so that stray output cannot corrupt it, and a missing answer is noticed.
//!
//! The binary prints its answer between two marks. The registered line passes on only what stands
//! between them, and fails closed if they are missing. A start-up file of the agent's shell may
//! print before the line runs, so a refusal is also made by exit status, where the agent takes that.

use hookspan_core::{Decision, EventKind as Kind};
use serde_json::Value;

use super::notes;
use crate::command::{
    answer::printed,
    table::{HostTable, Row},
};

/// Stands before and after the answer. It has no character that is special to a shell.
pub(crate) const MARK: &str = "@answer@";
/// Follows the second mark if the status is to be 2. A wrapper may not pass the status on.
pub(crate) const REFUSED: &str = "refused";

/// An answer, ready to be sent.
pub(crate) struct Reply {
    /// What goes to stdout, with its marks.
    pub framed: String,
    /// What goes to stderr, if the exit status is to be 2.
    pub refusal: Option<String>,
}

impl Reply {
    pub(crate) fn new(
        table: &HostTable,
        row: Option<&Row>,
        session_id: &str,
        answer: &Value,
    ) -> Self {
        let row = row.filter(|row| table.launching.refuses_by_status.contains(&row.kind));
        let refusal = row.and_then(|row| refusal(table, row, session_id, answer));
        let status = if refusal.is_some() { REFUSED } else { "" };
        // An `@` can stand only inside a string of the JSON, where this escape means the same.
        let text = printed(answer).replace(MARK, &MARK.replace('@', r"\u0040"));
        Self { framed: format!("{MARK}{text}{MARK}{status}"), refusal }
    }
}

fn refusal(table: &HostTable, row: &Row, session_id: &str, answer: &Value) -> Option<String> {
    let last_line = answer.as_array().and_then(|lines| lines.last()).unwrap_or(answer);
    let said = row.keys.read(last_line);
    let reason = match (row.kind, said.halt) {
        // At the end of a turn, status 2 would keep it going.
        (Kind::Stop | Kind::SubagentStop, Some(_)) => return None,
        (Kind::PromptSubmit, Some(why)) => why,
        _ if said.decision == Decision::Deny => said.reason.unwrap_or_default(),
        _ => return None,
    };
    // An agent may treat a refusal without a reason as a failed hook.
    let mut text = if reason.trim().is_empty() { "Blocked by a hook".into() } else { reason };
    if table.launching.drops_answer_with_status {
        text.extend(said.context.map(|context| format!("\n\n{context}")));
        // If it cannot be kept, the user misses a message and the refusal still holds.
        said.notice.map(|notice| notes::keep_notice(table, session_id, &notice));
    }
    Some(text)
}
