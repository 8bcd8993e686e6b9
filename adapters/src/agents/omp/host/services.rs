//! What handlers get from omp while they run, by way of the shim.

use std::time::Duration;

use hookspan_core::{
    Message, Outcome, Session, ToolDefinition,
    adapter::{self, Failure, Judgement, Question, Services},
};
use serde_json::{Value, json};

use super::{Process, wire::Answer};
use crate::{
    agents::omp::messages::{self, content_text, list, text},
    module::AGENT_GONE,
};

/// How long omp has for what it only needs to look up.
const LOOKUP_LIMIT: Duration = Duration::from_secs(10);

/// How long the user has to answer a question: less than the shim waits.
const DIALOG_LIMIT: Duration = Duration::from_secs(600);

/// The id of omp's own session behind `session`.
fn agent(session: &Session) -> &str {
    session.subagent.as_ref().map_or(&session.id, |subagent| &subagent.id)
}

impl Process {
    /// The messages that `request` asks for.
    fn messages(&self, mut request: Value, session: &Session) -> Result<Value, Failure> {
        request["agent"] = json!(agent(session));
        match self.link.request(request, LOOKUP_LIMIT) {
            // An agent that has gone runs no call, and the events that it left are still answered.
            Err(failure) if failure.to_string() == AGENT_GONE => Ok(Value::Null),
            Err(why) => Err(Failure::Error(format!("omp did not give the conversation ({why})"))),
            reply => reply,
        }
    }

    /// Notes a failure, so that a gate does not pass on it.
    fn noting_failure<T: Default>(&self, reply: Result<T, Failure>, session: &Session) -> T {
        reply.unwrap_or_else(|failure| {
            let cause = format!("{failure}; try again");
            self.progress(agent(session), |own| own.failures = (own.failures.0 + 1, cause));
            T::default()
        })
    }
}

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let mut request = json!(question);
        (request["op"], request["agent"]) = (json!("judge"), json!(agent(session)));
        request["milliseconds"] = json!(u32::try_from(timeout.as_millis()).unwrap_or(u32::MAX));
        let reply = self.link.request(request, timeout)?;
        match text(&reply["stopReason"]) {
            "aborted" => Err(Failure::Timeout(timeout)),
            "error" => Err(Failure::Error(text(&reply["errorMessage"]).into())),
            _ => Ok(content_text(&reply["content"])),
        }
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        self.noting_failure(self.try_history(session, skip), session)
    }

    fn try_history(&self, session: &Session, skip: usize) -> Result<Vec<Message>, Failure> {
        let reply = self.messages(json!({"op": "history", "skip": skip}), session)?;
        let numbered = list(&reply).iter().zip(skip..);
        let read = |(one, index): (&Value, usize)| {
            let mut message = messages::read(one, Some(index));
            if one["toolName"] == "bash" {
                let (result, _) = super::call::result_of("bash", &message.text, one);
                message.text = result.text.trim_end_matches('\n').into();
            }
            message
        };
        Ok(numbered.map(read).collect())
    }

    fn recent(&self, session: &Session, count: usize) -> Vec<Message> {
        // The first shim knows no `count`, and gives all.
        let reply = self.messages(json!({"op": "history", "skip": 0, "count": count}), session);
        let reply = self.noting_failure(reply, session);
        let last = &list(&reply)[list(&reply).len().saturating_sub(count)..];
        last.iter().map(|one| messages::read(one, None)).collect()
    }

    fn is_attended(&self, session: &Session) -> Option<bool> {
        Some(self.progress(agent(session), |own| own.has_ui))
    }

    fn ask(&self, question: &Question, session: &Session) -> Result<adapter::Answer, Failure> {
        if !self.progress(agent(session), |own| own.has_ui) {
            return Ok(adapter::Answer::NobodyThere);
        }
        let mut request = match question {
            Question::Confirm { title, text } => {
                json!({"op": "confirm", "title": title, "message": text})
            }
            Question::Select { title, options } => {
                json!({"op": "select", "title": title, "options": options})
            }
            Question::Input { title, hint, initial } => {
                json!({"op": "input", "title": title, "hint": hint, "initial": initial})
            }
            _ => return Err(Failure::Error("omp has no dialog for this question".into())),
        };
        request["agent"] = json!(agent(session));
        Ok(match self.link.request(request, DIALOG_LIMIT)? {
            Value::Bool(true) => adapter::Answer::Yes,
            Value::String(text) => adapter::Answer::Text(text),
            _ => adapter::Answer::No,
        })
    }

    fn system_prompt(&self, session: &Session) -> Option<String> {
        self.progress(agent(session), |own| own.system_prompt.clone())
    }

    fn offered_tools(&self, session: &Session) -> Option<Vec<ToolDefinition>> {
        let request = json!({"op": "tools", "agent": agent(session)});
        let tools = self.link.request(request, LOOKUP_LIMIT).ok()?;
        let definition = |tool: &Value| {
            let (name, description) = (text(&tool["name"]), text(&tool["description"]));
            ToolDefinition::new(name.into(), description.into(), tool["schema"].clone())
        };
        Some(tools.as_array()?.iter().map(definition).collect())
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.state().version.clone()
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        self.state().built_in.get(tool).copied()
    }

    fn show_status(&self, session: &Session, text: Option<&str>) {
        self.link.notify(json!({"op": "status", "agent": agent(session), "text": text}));
    }

    fn deliver(&self, session: &Session, mut outcome: Outcome) {
        self.state().env.append(&mut outcome.rewrites.env);
        let mut wake = outcome.keep_going.map(|going| going.message);
        self.progress(agent(session), |own| match &mut own.turn.awaited {
            Some(messages) => messages.extend(wake.take()),
            None if wake.is_some() => own.turn.resumed_with.clone_from(&wake),
            None => {}
        });
        let answer = Answer {
            context: outcome.context,
            notices: outcome.notices,
            wake,
            ..Answer::default()
        };
        self.link.notify(json!({"op": "act", "agent": agent(session), "answer": answer}));
    }
}
