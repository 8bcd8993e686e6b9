//! The steps that check a prompt before the model gets it.

use hookspan_core::{EventKind, Outcome, Payload};

use super::{Abilities, Blocked, Turn};

/// What the user has typed.
pub(crate) struct Prompt<'a> {
    pub text: &'a str,
    /// `None` if the host does not show it.
    pub system_prompt: Option<&'a str>,
}

/// What hooks have changed in a [`Prompt`].
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct PromptChanges {
    pub text: Option<String>,
    /// The new system prompt or, if the host does not show it, the text to add to it.
    pub system_prompt: Option<String>,
}

impl Turn<'_> {
    /// Checks a slash command before the agent expands it. Returns new arguments, if hooks give any.
    pub(crate) fn slash_command(
        &mut self,
        name: &str,
        arguments: &str,
        can: Abilities,
    ) -> Result<Option<String>, Blocked> {
        let payload = Payload::SlashCommand { name: name.into(), arguments: arguments.into() };
        let outcome = self.check_prompt(EventKind::SlashCommand, payload, can)?;
        Ok(outcome.rewrites.prompt.filter(|new| new != arguments))
    }

    /// Checks a prompt. The hooks on the system prompt come first, as they do in Aru.
    pub(crate) fn prompt(
        &mut self,
        prompt: &Prompt<'_>,
        can: Abilities,
    ) -> Result<PromptChanges, Blocked> {
        let first_change = self.system_prompt(prompt.system_prompt, can)?;
        let shown = prompt.system_prompt.map(|old| first_change.as_deref().unwrap_or(old));
        let mut changes = self.user_prompt(&Prompt { system_prompt: shown, ..*prompt }, can)?;
        changes.system_prompt = match (prompt.system_prompt, first_change, changes.system_prompt) {
            (None, Some(first), Some(second)) => Some(format!("{first}\n\n{second}")),
            (_, first, second) => second.or(first),
        };
        Ok(changes)
    }

    /// The first half of [`Turn::prompt`], for a turn that no user has started.
    pub(crate) fn system_prompt(
        &mut self,
        shown: Option<&str>,
        can: Abilities,
    ) -> Result<Option<String>, Blocked> {
        let payload = Payload::SystemPrompt { text: shown.unwrap_or_default().into() };
        let outcome = self.check_prompt(EventKind::SystemPrompt, payload, can)?;
        Ok(system_prompt_change(shown, outcome.rewrites.system_prompt))
    }

    /// The second half of [`Turn::prompt`], for a prompt that goes straight to a subagent.
    pub(crate) fn user_prompt(
        &mut self,
        prompt: &Prompt<'_>,
        can: Abilities,
    ) -> Result<PromptChanges, Blocked> {
        let system_prompt = prompt.system_prompt.map(String::from);
        let payload = Payload::Prompt { text: prompt.text.into(), system_prompt };
        let rewrites = self.check_prompt(EventKind::PromptSubmit, payload, can)?.rewrites;
        Ok(PromptChanges {
            text: rewrites.prompt.filter(|new| new != prompt.text),
            system_prompt: system_prompt_change(prompt.system_prompt, rewrites.system_prompt),
        })
    }

    /// A host that cannot end the turn here blocks the prompt. A blocked prompt takes its context with it.
    fn check_prompt(
        &mut self,
        kind: EventKind,
        payload: Payload,
        can: Abilities,
    ) -> Result<Outcome, Blocked> {
        let outcome = self.dispatch(kind, payload);
        let decided = self.pass_or_block(&outcome);
        let halt = self.extras.halt.take_if(|_| !can.halt);
        let verdict = decided.and(halt.map(Blocked).map_or(Ok(()), Err));
        if verdict.is_err() {
            self.extras.context.clear();
        }
        verdict.map(|()| outcome)
    }
}

fn system_prompt_change(shown: Option<&str>, new: Option<String>) -> Option<String> {
    match shown {
        Some(old) => new.filter(|new| new != old),
        None => new.map(|added| added.trim().to_owned()).filter(|added| !added.is_empty()),
    }
}

/// The name and the arguments of a line that has the form of a slash command.
pub(crate) fn slash_command(line: &str) -> Option<(&str, &str)> {
    let command = line.trim_start().strip_prefix('/')?;
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    Some((name, arguments.trim()))
}

/// Whether `new` still holds all of `old`, so that sending `old` reveals nothing that a hook took out.
pub(crate) fn only_adds(old: &str, new: &str) -> bool {
    let mut new_words = new.split_whitespace();
    new.contains(old) || old.split_whitespace().all(|word| new_words.any(|kept| kept == word))
}
