//! Decides what happens when a module opens a dialog that the host cannot show.

use hookspan_core::{Decision, EventKind, Outcome, adapter::Question};
use serde_json::Value;

use super::last_dialog::harmless_answer;

/// A dialog that the host could not show. Its handler was abandoned.
pub(super) struct Unasked {
    pub(super) question: Question,
    /// The text of the handler that opened it; empty if other code did.
    pub(super) handler: String,
    pub(super) cause: String,
}

impl Unasked {
    /// The question as the module put it.
    fn words(&self) -> String {
        match &self.question {
            Question::Confirm { title, text } => format!("{title}\n{text}").trim().into(),
            Question::Select { title, options } => format!("{title} ({})", options.join(" / ")),
            Question::Input { title, .. } => title.clone(),
        }
    }

    /// The question to show in the host's own approval dialog, if that can replace the module's dialog.
    pub(super) fn as_approval(&self) -> Option<Outcome> {
        let (method, answers) = match &self.question {
            Question::Confirm { .. } => ("confirm", vec![true.into(), false.into()]),
            Question::Select { options, .. } => {
                ("select", options.iter().map(|option| option.as_str().into()).collect())
            }
            _ => return None,
        };
        let meaning = match harmless_answer(&self.handler, method, answers)? {
            Value::Bool(true) => String::new(),
            Value::String(option) => format!("\nAllowing the call answers \"{option}\"."),
            _ => "\nAllowing the call answers \"No\".".into(),
        };
        Some(Outcome::decided(Decision::Ask, self.words() + &meaning))
    }

    /// Blocks whatever the abandoned handler might have blocked.
    pub(super) fn as_block(&self, kind: EventKind, module: &str) -> Outcome {
        let cause = format!(
            "{module} waits for an answer, and {}. It asks: {}\nDo this step yourself or in omp, or have the module return as soon as a `confirm` is answered with yes",
            self.cause,
            self.words()
        );
        Outcome::unavailable(kind, &cause, true)
    }
}
