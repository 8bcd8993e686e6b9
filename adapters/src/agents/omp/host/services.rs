//! Fetches what running handlers need from omp, through the shim.

use std::time::Duration;

use hookspan_core::{
    Message, Outcome, Session, System, ToolDefinition,
    adapter::{Failure, Judgement, Part, Question, Services, UserResponse},
};
use serde_json::{Value, json};

use super::{Process, wire::Instructions};
use crate::{
    agents::omp::messages::{self, content_text, text},
    module::{self, LOOKUP_LIMIT, own_id},
};

/// How long the user has to answer a question: less than the shim waits.
const DIALOG_LIMIT: Duration = Duration::from_secs(600);

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let reply = module::judge(&*self.link, question, session, timeout)?;
        match text(&reply["stopReason"]) {
            "aborted" => Err(Failure::Timeout(timeout)),
            "error" => Err(Failure::Error(text(&reply["errorMessage"]).into())),
            _ => Ok(content_text(&reply["content"])),
        }
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let mut request = json!({"op": "history", "agent": own_id(session), "skip": 0});
        if let Part::Last(count) = part {
            request["count"] = count.into();
        }
        let reply: Vec<Value> = module::history(System::Omp, &*self.link, request)?;
        let read = |(index, one): (usize, &Value)| {
            let mut message = messages::read(one, (part == Part::All).then_some(index));
            if one["toolName"] == "bash" {
                let (result, _) = super::result::result_of("bash", &message.text, one);
                message.text = result.text.trim_end_matches('\n').into();
            }
            message
        };
        // A shim that `migrate` has not renewed always gives the whole conversation.
        Ok(part.of(reply).iter().enumerate().map(read).collect())
    }

    fn is_attended(&self, session: &Session) -> Option<bool> {
        Some(self.progress(own_id(session), |own| own.has_ui))
    }

    fn ask(&self, question: &Question, session: &Session) -> Result<UserResponse, Failure> {
        if !self.progress(own_id(session), |own| own.has_ui) {
            return Ok(UserResponse::NobodyThere);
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
        };
        request["agent"] = json!(own_id(session));
        Ok(match self.link.request(request, DIALOG_LIMIT)? {
            Value::Bool(true) => UserResponse::Yes,
            Value::String(text) => UserResponse::Text(text),
            _ => UserResponse::No,
        })
    }

    fn system_prompt(&self, session: &Session) -> Option<String> {
        self.progress(own_id(session), |own| own.system_prompt.clone())
    }

    fn offered_tools(&self, session: &Session) -> Option<Vec<ToolDefinition>> {
        let request = json!({"op": "tools", "agent": own_id(session)});
        let tools = self.link.request(request, LOOKUP_LIMIT).ok()?;
        let definition = |tool: &Value| {
            let name = text(&tool["name"]);
            let description = text(&tool["description"]);
            ToolDefinition {
                name: name.into(),
                description: description.into(),
                schema: tool["schema"].clone(),
            }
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
        self.link.notify(json!({"op": "status", "agent": own_id(session), "text": text}));
    }

    fn deliver(&self, session: &Session, mut outcome: Outcome) {
        self.state().env.append(&mut outcome.rewrites.env);
        let mut wake = outcome.keep_going.map(|going| going.message);
        self.progress(own_id(session), |own| match &mut own.turn.awaited {
            Some(messages) => messages.extend(wake.take()),
            None if wake.is_some() => own.turn.resumed_with.clone_from(&wake),
            None => {}
        });
        let answer = Instructions {
            context: outcome.context,
            notices: outcome.notices,
            wake,
            ..Instructions::default()
        };
        self.link.notify(json!({"op": "act", "agent": own_id(session), "answer": answer}));
    }
}
