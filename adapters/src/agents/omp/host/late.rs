//! Output that reaches the model after its call has ended: from a job, a service or an artifact.

use hookspan_core::{ToolCall, ToolResult};
use serde_json::{Value, json};

use super::Incoming;
use crate::{
    agents::omp::messages::{list, text},
    turn::origins::{Origins, SavedOutput},
};

const SAVED: SavedOutput =
    SavedOutput { folders: &["artifact://"], readers: &["read", "grep"], shell: "bash" };

/// The name of a job or a service, as omp 18.3 spells it in a path.
fn process(name: &str) -> String {
    format!("proc://{name}")
}

/// The call that started a job. A quick job ends before that call does, and is known by its label.
fn starter(origins: &Origins, job: &Value) -> ToolCall {
    origins.of(&process(text(&job["id"]))).unwrap_or_else(|| {
        let label = &job["label"];
        let call = match text(&job["type"]) {
            "task" => ToolCall::new("task", json!({"tasks": [{"task": label}]})),
            _ => ToolCall::new("bash", json!({"command": label, "async": true})),
        };
        call.with_id(text(&job["id"]))
    })
}

/// The service or job whose output `call` asks for.
fn followed(call: &ToolCall) -> Option<&str> {
    match (&*call.name, text(&call.input["op"])) {
        ("hub", "logs" | "wait" | "stop") => call.input["name"].as_str(),
        ("read" | "grep", _) => {
            text(&call.input["path"]).strip_prefix("proc://")?.split(['/', ':']).next()
        }
        _ => None,
    }
}

impl Incoming<'_> {
    /// Notes what `call` has started or saved, and gives the earlier calls whose output its result holds.
    pub(super) fn origins(&self, call: &ToolCall, result: &str, details: &Value) -> Vec<ToolCall> {
        let origins = &mut self.process.state().origins;
        let starts_service =
            call.name == "bash" || call.name == "hub" && call.input["op"] == "start";
        let service = call.input["name"].as_str().filter(|_| starts_service);
        if let Some(name) = details["async"]["jobId"].as_str().or(service) {
            origins.note(&process(name), call);
        }
        let mut found = origins.follow(&SAVED, call, result);
        let has_output =
            |job: &&Value| job["resultText"].is_string() || job["errorText"].is_string();
        let jobs = list(&details["jobs"]).iter().filter(has_output);
        found.extend(jobs.map(|job| starter(origins, job)));
        if let Some(name) = followed(call) {
            found.push(starter(origins, &json!({"id": name, "label": name})));
        }
        found
    }

    /// What omp is about to tell the model of a job that has ended.
    pub(super) fn late_output(&mut self, event: &Value) {
        let output = text(&event["text"]);
        let mut state = self.process.state();
        let call = starter(&state.origins, &event["job"]);
        state.origins.follow(&SAVED, &call, output);
        drop(state);
        // The call itself has succeeded, whatever became of its job.
        let result = ToolResult::new(output, false);
        let finished = self.step(|turn| turn.after_tool(call, result, Vec::new()));
        self.answer.result = finished.new_result.map(|new| json!({"text": new.text}));
    }
}
