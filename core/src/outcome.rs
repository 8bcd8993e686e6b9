//! What a hook, or a group of hooks, wants done.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{EventKind, Fields, Message, ToolDefinition, ToolResult};

/// Whether the thing that was about to happen may. Later variants are stricter, and outrank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// No objection, which grants nothing.
    #[default]
    None,
    /// Go ahead without asking the user.
    Allow,
    /// Ask the user; where nobody can answer, block.
    Ask,
    /// End the turn and leave the call waiting.
    Defer,
    /// Block.
    Deny,
}

impl Decision {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Decision::None => "none",
            Decision::Allow => "allow",
            Decision::Ask => "ask",
            Decision::Defer => "defer",
            Decision::Deny => "deny",
        }
    }
}

/// The answer to an event. Its texts are final: the home's wording is already in them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Only events that precede something have one: feedback after a tool is `context`, and an
    /// objection to stopping is `keep_going`.
    pub decision: Decision,
    /// Why. For a blocked call it is the result that the model sees.
    pub reason: Option<String>,
    /// What is to be replaced.
    pub rewrites: Rewrites,
    /// Text to show to the model.
    pub context: Vec<String>,
    /// Text to show to the user alone.
    pub notices: Vec<String>,
    /// Start, or go on with, a turn.
    pub keep_going: Option<KeepGoing>,
    /// End the turn once this event's call is over, and why.
    pub halt: Option<String>,
    /// How the handler itself failed. [`combine`](crate::combine) turns it into a block or a notice.
    pub failure: Option<String>,
}

impl Outcome {
    /// A decision with its reason.
    pub fn decided(decision: Decision, reason: impl Into<String>) -> Self {
        Self { decision, reason: Some(reason.into()), ..Self::default() }
    }

    /// A handler's own failure.
    pub fn failed(how: impl Into<String>) -> Self {
        Self { failure: Some(how.into()), ..Self::default() }
    }

    /// The answer when hookspan itself cannot run the hooks of an event.
    ///
    /// `may_redact` says whether a module might listen there; a result that it could have
    /// redacted is withheld.
    pub fn unavailable(kind: EventKind, cause: &str, may_redact: bool) -> Self {
        let mut outcome = Self::default();
        if kind.fails_closed() {
            outcome = Self::decided(
                Decision::Deny,
                format!("hookspan blocked this because it cannot run your hooks: {cause}"),
            );
        } else if kind.follows_tool() && may_redact {
            let text =
                format!("hookspan withheld this result because it cannot run your hooks: {cause}");
            outcome.rewrites.result = Some(ToolResult::new(text, true));
        }
        outcome.notices.push(format!("hookspan cannot run your hooks: {cause}"));
        outcome
    }
}

/// A request for another round with the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeepGoing {
    /// What the model is told.
    pub message: String,
    /// How many such rounds in a row, with no tool call between, the hook's home allows.
    pub cap: Option<u32>,
}

/// Replacements, each whole unless it says otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rewrites {
    /// The tool's input, in the vocabulary of the event that was answered.
    pub input: Option<Value>,
    /// The tool's result.
    pub result: Option<ToolResult>,
    /// The user's prompt, or a slash command's arguments.
    pub prompt: Option<String>,
    /// The system prompt. Where the event showed none, this is text to append.
    pub system_prompt: Option<String>,
    /// The conversation, for this request alone.
    pub history: Option<Vec<Message>>,
    /// The tools on offer.
    pub tools: Option<Vec<ToolDefinition>>,
    /// The shell command that is about to start.
    pub command: Option<String>,
    /// The model parameters that change.
    pub params: Fields,
    /// Variables to add for the shell tool: for this command, or from a session's start for all.
    pub env: BTreeMap<String, String>,
}

impl Rewrites {
    /// Lays `later` over these.
    pub fn overlay(&mut self, later: Rewrites) {
        fn replace<T>(slot: &mut Option<T>, later: Option<T>) {
            if later.is_some() {
                *slot = later;
            }
        }
        replace(&mut self.input, later.input);
        replace(&mut self.result, later.result);
        replace(&mut self.prompt, later.prompt);
        replace(&mut self.system_prompt, later.system_prompt);
        replace(&mut self.history, later.history);
        replace(&mut self.tools, later.tools);
        replace(&mut self.command, later.command);
        self.params.extend(later.params);
        self.env.extend(later.env);
    }
}

/// Something that an answer can do. A host's limits are stated in these terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Block or cancel.
    Block,
    /// Have the user asked.
    Ask,
    /// Grant permission.
    Allow,
    /// Leave a call waiting.
    Defer,
    /// Replace what the event carries: its input, result, prompt, history or parameters.
    Rewrite,
    /// Replace the system prompt.
    RewriteSystemPrompt,
    /// Add variables for the shell tool.
    SetEnv,
    /// Show text to the model.
    AddContext,
    /// Force another round.
    KeepGoing,
    /// End the turn.
    Halt,
}

impl Effect {
    /// Whether this stops or changes what happens, and so makes its hook a gate.
    pub const fn gates(self) -> bool {
        !matches!(self, Effect::AddContext | Effect::SetEnv)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EventKind::*;

    #[test]
    fn hookspans_own_failure_blocks_a_tool_a_permission_and_a_prompt() {
        for kind in [BeforeTool, PermissionAsked, PromptSubmit, SlashCommand, ShellEnv] {
            let outcome = Outcome::unavailable(kind, "no binary", false);
            assert_eq!(outcome.decision, Decision::Deny);
            assert!(outcome.reason.unwrap().ends_with("no binary"));
        }
    }

    #[test]
    fn elsewhere_it_warns_and_withholds_a_result_that_might_have_been_redacted() {
        for (kind, may_redact, withholds) in [
            (AfterTool, true, true),
            (ToolFailed, true, true),
            (AfterTool, false, false),
            (Stop, true, false),
        ] {
            let outcome = Outcome::unavailable(kind, "no binary", may_redact);
            assert_eq!(outcome.rewrites.result.is_some_and(|result| result.is_error), withholds);
            assert_eq!((outcome.decision, outcome.notices.len()), (Decision::None, 1));
        }
    }

    #[test]
    fn a_later_rewrite_replaces_what_it_sets_and_keeps_the_rest() {
        let set = |prompt: &str, command: Option<&str>| Rewrites {
            prompt: Some(prompt.into()),
            command: command.map(Into::into),
            ..Rewrites::default()
        };
        let mut rewrites = set("first", Some("kept"));
        rewrites.overlay(set("later", None));
        assert_eq!(rewrites, set("later", Some("kept")));
    }

    #[test]
    fn adding_context_or_variables_makes_no_gate() {
        assert!([Effect::Block, Effect::Rewrite, Effect::KeepGoing].into_iter().all(Effect::gates));
        assert!(![Effect::AddContext, Effect::SetEnv].into_iter().any(Effect::gates));
    }

    #[test]
    fn a_decision_has_one_name_in_text_and_in_json() {
        use Decision::*;
        for decision in [None, Allow, Ask, Defer, Deny] {
            assert_eq!(serde_json::json!(decision), decision.name());
        }
    }
}
