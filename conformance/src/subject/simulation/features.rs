//! Features that raise events in Claude Code alone: its commands, its task list and watched files.

use std::path::PathBuf;
use std::{fs, thread};

use hookspan_core::{Decision, EventKind, Matcher, Payload, Session, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::agent::Agent;
use super::conversation::Conversation;
use super::turn::slash_command;
use crate::error::Fault;
use crate::process::TICK;
use crate::subject::hook_files::read_hooks;

/// A file, and its content when it was last looked at.
type Watched = (PathBuf, Option<Vec<u8>>);

impl Agent<'_> {
    /// Raises an event that has only `fields`. Gives the reason if a hook refuses.
    pub(super) fn refusal(
        &self,
        talk: &mut Conversation,
        kind: EventKind,
        fields: Value,
    ) -> Result<Option<String>, Fault> {
        let outcome = self.raise_with(talk, kind, Payload::None, fields)?;
        Ok((outcome.decision == Decision::Deny).then(|| outcome.reason.unwrap_or_default()))
    }

    /// Plays `typed` if it is `/model`, and says whether it was.
    pub(super) fn switch_model(&self, talk: &mut Conversation, typed: &str) -> Result<bool, Fault> {
        let (Some(("model", model)), Some(_)) = (slash_command(typed), self.dialect.files.commands)
        else {
            return Ok(false);
        };
        let fields = json!({ "from_model": talk.session.model, "to_model": model, "requested_model": model });
        match self.refusal(talk, EventKind::BeforeModelSwitch, fields.clone())? {
            Some(reason) => self.tell_user(&reason),
            None => {
                talk.session.model = Some(model.into());
                self.refusal(talk, EventKind::AfterModelSwitch, fields)?;
            }
        }
        Ok(true)
    }

    /// The text of the custom command that `typed` calls.
    pub(super) fn custom_command(&self, typed: &str) -> Option<String> {
        let (name, arguments) = slash_command(typed)?;
        let file = self.stage.path(self.dialect.files.commands?).join(format!("{name}.md"));
        Some(fs::read_to_string(file).ok()?.replace("$ARGUMENTS", arguments))
    }

    /// What `typed` stands for: a custom command's text with its inline shell run, or itself.
    pub(super) fn expand(&self, talk: &mut Conversation, typed: &str) -> Result<String, Fault> {
        let Some(((name, _), template)) = slash_command(typed).zip(self.custom_command(typed))
        else {
            return Ok(typed.into());
        };
        let mut parts = template.split("!`");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (command, rest) in parts.filter_map(|part| part.split_once('`')) {
            let call = ToolCall::new("Bash", json!({ "command": command }));
            let fields =
                json!({ "tool_name": call.name, "tool_input": call.input, "command_name": name });
            text += &match self.refusal(talk, EventKind::SkillShellCommand, fields)? {
                Some(reason) => reason,
                None => {
                    let ran = self.run_command(talk, &call, command.into(), None, None)?;
                    ran.map(|result| result.text).unwrap_or_default()
                }
            };
            text += rest;
        }
        Ok(text)
    }

    pub(super) fn create_task(
        &self,
        talk: &mut Conversation,
        call: &ToolCall,
    ) -> Result<ToolResult, Fault> {
        let subject = &call.input["subject"];
        let description = &call.input["description"];
        let fields =
            json!({ "task_id": call.id, "task_subject": subject, "task_description": description });
        Ok(match self.refusal(talk, EventKind::TaskCreated, fields)? {
            Some(reason) => ToolResult::new(reason, true),
            None => ToolResult::new("The task was created.", false),
        })
    }

    /// The files that the matchers of hooks on a changed file name, with their content.
    pub(super) fn watched_files(&self) -> Result<Vec<Watched>, Fault> {
        let Some(event) = self.dialect.files.watched_by else { return Ok(Vec::new()) };
        let hooks = read_hooks(self.stage, &[])?;
        let hooks = hooks.iter().filter(|hook| hook.event.as_deref() == Some(event));
        let matchers = hooks.filter_map(|hook| hook.matcher.as_deref());
        let named = matchers.filter(|matcher| !Matcher::new(Some(matcher)).is_everything());
        let paths = named.flat_map(|matcher| matcher.split('|')).map(|name| self.stage.path(name));
        Ok(paths.map(|path| (path.clone(), fs::read(path).ok())).collect())
    }

    /// Reports changes to `files` until the agent quits, whatever else it is doing.
    pub(super) fn watch_files(&self, session: Session, mut files: Vec<Watched>) {
        let talk = &mut Conversation::new(session);
        while !files.is_empty() && self.services.is_open() {
            for (path, content) in &mut files {
                let now = fs::read(&path).ok();
                if std::mem::replace(content, now) != *content {
                    let payload = Payload::File { path: path.clone(), cause: "change".into() };
                    // The main thread meets the same fault, and reports it.
                    let _ = self.raise(talk, EventKind::FileChanged, payload);
                }
            }
            thread::sleep(TICK);
        }
    }
}
