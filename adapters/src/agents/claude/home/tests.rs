//! Payloads and the meaning of replies, as seen in runs of Claude Code 2.1.358.

use std::{fs, path::Path, sync::Mutex};

use hookspan_core::{
    Adapter, Decision, Message, Origin, Places, Scope, Session, System, ToolCall,
    adapter::{Failure, Home, Part, Sample, Services},
};
use serde_json::json;

use super::*;
use crate::agents::claude::TABLE;

struct World {
    folder: tempfile::TempDir,
    places: Places,
    history: Mutex<Vec<Message>>,
}

impl Services for World {
    fn history(&self, _: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        Ok(part.of(self.history.lock().unwrap().clone()))
    }

    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, _: &Session, _: Outcome) {}
}

impl Context for World {
    fn places(&self) -> &Places {
        &self.places
    }

    fn var(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    fn agent_pid(&self) -> u32 {
        7
    }

    fn scratch(&self) -> io::Result<&Path> {
        Ok(self.folder.path())
    }

    fn shared_folder(&self) -> Option<io::Result<std::path::PathBuf>> {
        None
    }

    fn services(&self) -> &dyn Services {
        self
    }

    fn fail(&self, why: Failure) {
        panic!("{why}");
    }

    fn host(&self) -> &Adapter {
        &crate::agents::claude::ADAPTER
    }
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let places = Places::new(folder.path(), folder.path().join("home"));
        Self { folder, places, history: Mutex::default() }
    }

    fn during<T>(&self, name: &str, work: impl FnOnce(&mut dyn Exchange) -> T) -> T {
        let spec = events::SPECS.iter().find(|spec| spec.name == name).unwrap();
        let session = Session::new("s", &self.places.project);
        let sample = Sample { session: &session, places: &self.places, tool: None, input: None };
        let event = TABLE.sample(spec, sample);
        work(TABLE.open(spec, &event, self).unwrap().as_mut())
    }
}

fn hook(handler: Handler) -> Hook {
    Hook::new(System::Claude, handler, Origin::new(Scope::Project, "settings.json"))
}

fn command() -> Hook {
    hook(Handler::Command { command: "CMD".into(), args: None })
}

fn exited(code: i32, stdout: impl ToString) -> Reply {
    Reply::Process { code: Some(code), stdout: stdout.to_string(), stderr: "ERR".into() }
}

fn read(event: &str, hook: &Hook, reply: Reply) -> Outcome {
    World::new().during(event, |exchange| exchange.interpret(hook, reply))
}

fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}

#[test]
fn every_sample_has_the_field_that_its_matcher_tests() {
    let world = World::new();
    for spec in &events::SPECS {
        let Some(key) = TABLE.row(spec.name).unwrap().subject else { continue };
        world.during(spec.name, |exchange| {
            let payload = exchange.payload();
            let subjects = exchange.subjects();
            assert!(!subjects[0].is_empty(), "{}", spec.name);
            assert!(payload[key].as_str().unwrap().ends_with(&*subjects[0]), "{}", spec.name);
        });
    }
}

#[test]
fn payloads_have_claude_codes_fields_in_its_order() {
    let own =
        ["PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionStart"].map(|name| {
            let mut payload = World::new().during(name, |exchange| exchange.payload().into_owned());
            let varying = ["session_id", "transcript_path", "cwd", "prompt_id"];
            payload.as_object_mut().unwrap().retain(|key, _| !varying.contains(&key.as_str()));
            payload.to_string()
        });
    insta::assert_snapshot!(own.join("\n"), @r#"
    {"permission_mode":"default","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"echo hello"},"tool_use_id":"toolu_01"}
    {"permission_mode":"default","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"echo hello"},"tool_response":{"stdout":"hello","stderr":"","interrupted":false,"isImage":false,"noOutputExpected":false},"tool_use_id":"toolu_01","duration_ms":12}
    {"permission_mode":"default","hook_event_name":"PostToolUseFailure","tool_name":"Bash","tool_input":{"command":"echo hello"},"tool_use_id":"toolu_01","error":"Exit code 1\nnot found","is_interrupt":false,"duration_ms":12}
    {"permission_mode":"default","hook_event_name":"Stop","stop_hook_active":false,"last_assistant_message":"Done.","background_tasks":[],"session_crons":[]}
    {"hook_event_name":"SessionStart","source":"startup"}
    "#);
}

#[test]
fn before_a_tool_json_counts_at_any_exit_status_unless_it_is_ill_typed() {
    let decide = |word: &str, why: Value| {
        specific("PreToolUse", json!({"permissionDecision": word, "permissionDecisionReason": why}))
    };
    let deny = decide("deny", "R".into());
    for (reply, expected) in [
        (exited(0, "text"), None),
        (exited(1, ""), None),
        (exited(2, ""), Some("[CMD]: ERR")),
        (exited(1, &deny), Some("R")),
        (exited(2, &deny), Some("R")),
        (exited(0, format!("\u{feff} {deny}\n")), Some("R")),
        (exited(2, json!({"decision": "block"})), Some("Blocked by hook")),
        (exited(2, decide("allow", "R".into())), Some("[CMD]: ERR")),
        (exited(2, "{,}"), Some("[CMD]: ERR")),
        (exited(0, format!("hi\n{deny}")), None),
        (exited(0, decide("deny", Value::Null)), None),
        (exited(0, decide("DENY", "R".into())), None),
        (exited(0, specific("Stop", json!({"permissionDecision": "deny"}))), None),
        (exited(0, json!({"permissionDecision": "deny"})), None),
        (
            exited(
                0,
                json!({"decision": "block", "reason": "R", "hookSpecificOutput": {"hookEventName": "Stop"}}),
            ),
            Some("R"),
        ),
        (
            exited(
                0,
                json!({"decision": "block", "hookSpecificOutput": {"hookEventName": "Bogus"}}),
            ),
            None,
        ),
    ] {
        let outcome = read("PreToolUse", &command(), reply.clone());
        let reason = expected.map(|why| format!("PreToolUse:Bash hook error: {why}"));
        let decision = if expected.is_some() { Decision::Deny } else { Decision::None };
        assert_eq!((outcome.decision, outcome.reason), (decision, reason), "{reply:?}");
    }
}

#[test]
fn on_failure_block_turns_each_failure_into_a_block_but_never_into_a_loop() {
    let mut hook = command();
    hook.options.on_failure = Some(hookspan_core::OnFailure::Block);
    let timeout = Reply::Failed(Failure::Timeout(Duration::from_secs(1)));
    for reply in [exited(1, ""), exited(1, "{}"), exited(0, "{,}"), timeout] {
        let reason = read("PreToolUse", &hook, reply.clone()).reason.unwrap();
        assert!(reason.contains(r#"; blocking because onFailure is "block""#), "{reason}");
        assert_eq!(read("Stop", &hook, reply).keep_going, None);
    }
}

#[test]
fn exit_status_two_means_something_else_on_each_event() {
    let on = |event| read(event, &command(), exited(2, ""));
    let feedback = r#"PostToolUse:Bash hook blocking error from command: "CMD": [CMD]: ERR"#;
    assert_eq!(on("PostToolUse").context, [feedback]);
    let going = on("Stop").keep_going.unwrap();
    assert_eq!((going.message.as_str(), going.cap), ("Stop hook feedback:\n[CMD]: ERR", Some(8)));
    assert!(
        on("UserPromptSubmit").reason.unwrap().starts_with("UserPromptSubmit operation blocked")
    );
    assert!(on("PostToolBatch").halt.is_some());
    for event in ["SessionStart", "PermissionRequest", "PostToolUse", "Stop"] {
        assert_eq!(on(event).decision, Decision::None, "{event}");
    }
}

#[test]
fn a_new_result_needs_the_tools_shape() {
    let rewrite = |new: Value| {
        let reply = exited(0, specific("PostToolUse", json!({"updatedToolOutput": new})));
        read("PostToolUse", &command(), reply).rewrites.result.map(|result| result.text)
    };
    assert_eq!(
        rewrite(json!({"stdout": "x", "stderr": "", "interrupted": false})),
        Some("x".into())
    );
    assert_eq!((rewrite(json!("x")), rewrite(json!({"stdout": "x"}))), (None, None));
}

#[test]
fn context_past_ten_thousand_characters_becomes_a_file() {
    let shown =
        |length| read("SessionStart", &command(), exited(0, "y".repeat(length))).context.remove(0);
    assert_eq!(shown(10_000), format!("SessionStart:startup hook success: {}", "y".repeat(10_000)));
    assert!(shown(10_001).contains("Output too large (9.8KB). Full output saved to: /"));
}

#[test]
fn a_prompt_handler_ends_the_turn_and_an_agent_handler_does_not() {
    let no = |text: &str| Reply::Text(text.replace("NO", r#"{"ok": false, "reason": "R"}"#));
    let prompt = hook(Handler::Prompt { prompt: "P".into(), model: None });
    let outcome = read("PreToolUse", &prompt, no("```json\nNO\n```"));
    assert!(outcome.decision == Decision::Deny && outcome.halt.is_some());
    assert_eq!(read("PreToolUse", &prompt, no("nonsense")).decision, Decision::None);
    let agent = hook(Handler::Agent { prompt: "P".into(), model: None });
    let outcome = read("PreToolUse", &agent, no("I looked. NO"));
    assert!(outcome.reason.unwrap().ends_with("Agent hook condition was not met: R"));
    assert_eq!(outcome.halt, None);
}

#[test]
fn variables_written_at_session_start_are_evaluated() {
    let env = World::new().during("SessionStart", |exchange| {
        let Job::Process(launch) = exchange.job(&command(), "{}") else { panic!() };
        let file = &launch.env.iter().find(|(name, _)| name == "CLAUDE_ENV_FILE").unwrap().1;
        fs::write(file, "export SPAN_A='a b'\nexport SPAN_B=$SPAN_A$CLAUDE_PID\n").unwrap();
        exchange.interpret(&command(), exited(0, "")).rewrites.env
    });
    assert_eq!(json!(env), json!({"SPAN_A": "a b", "SPAN_B": "a b7"}));
}

#[test]
fn the_transcript_grows_with_the_conversation() {
    let world = World::new();
    let asks = Message {
        calls: vec![ToolCall::new("Bash", json!({"command": "ls"})).with_id("t")],
        ..Message::new(Role::Assistant, "Looking.")
    };
    let result = Message::result_of("t", "a.txt", false);
    for message in [Message::new(Role::User, "go"), asks, result] {
        world.history.lock().unwrap().push(message);
        let payload = world.during("Stop", |exchange| {
            assert!(matches!(exchange.job(&command(), "{}"), Job::Process(_)));
            exchange.payload().into_owned()
        });
        let written = fs::read_to_string(payload["transcript_path"].as_str().unwrap()).unwrap();
        let history = world.history.lock().unwrap();
        assert_eq!(written.lines().count(), history.len());
        assert!(written.lines().last().unwrap().contains(&history[history.len() - 1].text));
    }
}

#[test]
fn a_transcript_that_is_cleaned_away_is_written_again_in_full() {
    let world = World::new();
    let transcribe = |text: &str| {
        world.history.lock().unwrap().push(Message::new(Role::User, text));
        world.during("Stop", |exchange| {
            assert!(matches!(exchange.job(&command(), "{}"), Job::Process(_)));
            exchange.payload()["transcript_path"].as_str().unwrap().to_owned()
        })
    };
    fs::remove_file(transcribe("first")).unwrap();
    let text = fs::read_to_string(transcribe("second")).unwrap();
    assert!(text.lines().count() == 2 && text.contains("first"), "{text}");
}

#[test]
fn a_transcript_that_cannot_be_written_stops_the_hooks_that_may_read_it() {
    let world = World::new();
    fs::create_dir(world.folder.path().join("s.jsonl")).unwrap();
    let is_broken = |line: &str| {
        let hook = hook(Handler::Command { command: line.into(), args: None });
        matches!(world.during("PreToolUse", |one| one.job(&hook, "{}")), Job::Broken(_))
    };
    assert!(is_broken("jq .transcript_path") && is_broken("guard") && !is_broken("jq .cwd"));
}

#[test]
fn settings_that_hookspan_cannot_read_stop_a_hook_that_may_need_their_variables() {
    let world = World::new();
    let file = world.places.resolve("~/.claude/settings.json");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::File::create(file).unwrap().set_len(17 << 20).unwrap();
    let job = world.during("PreToolUse", |exchange| exchange.job(&command(), "{}"));
    assert!(matches!(job, Job::Broken(cause) if cause.contains("settings.json")));
}

#[test]
fn variables_outlast_their_file_and_those_of_a_changed_file_end_with_the_folder() {
    let world = World::new();
    let set = |event: &str, text: &str| {
        world.during(event, |exchange| {
            let Job::Process(launch) = exchange.job(&command(), "{}") else { panic!() };
            let file = &launch.env.iter().find(|(name, _)| name == "CLAUDE_ENV_FILE").unwrap().1;
            fs::write(file, text).unwrap();
            let env = exchange.interpret(&command(), exited(0, "")).rewrites.env;
            fs::remove_file(file).unwrap();
            json!(env)
        })
    };
    set("SessionStart", "export SPAN_A=a");
    assert_eq!(set("FileChanged", "export SPAN_B=$SPAN_A"), json!({"SPAN_A": "a", "SPAN_B": "a"}));
    assert_eq!(set("CwdChanged", ""), json!({"SPAN_A": "a", "SPAN_B": ""}));
}
