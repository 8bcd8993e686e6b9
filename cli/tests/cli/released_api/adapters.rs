//! The doc test of `hookspan-adapters`, as it was released.

use hookspan_adapters::{Found, Inventory, adapters};
use hookspan_core::adapter::{Dispatch, Selection};
use hookspan_core::engine::{Engine, Setup};
use hookspan_core::{Decision, Event, EventKind, Payload, Places, Session, System, ToolCall};

#[test]
fn the_released_doc_test_still_runs() -> Result<(), Box<dyn std::error::Error>> {
    let (project, home) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let guard = serde_json::json!({"type": "command", "command": "exit 2"});
    let settings =
        serde_json::json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}});
    std::fs::create_dir(project.path().join(".claude"))?;
    std::fs::write(project.path().join(".claude/settings.json"), settings.to_string())?;

    // This project has a Claude Code hook that blocks `Bash`.
    let places = Places::new(project.path(), home.path());
    let inventory = Inventory::read(&places, System::ALL, &Selection::default())?;
    let engine = Engine::new(Setup::new(adapters(), places));
    engine.load(inventory.hooks.iter().map(Found::runnable).collect());

    // It stops omp's `bash` too.
    let call = ToolCall::new("bash", serde_json::json!({"command": "ls"}));
    let session = Session::new("example", project.path());
    let event = Event::new(EventKind::BeforeTool, System::Omp, session, Payload::Tool { call });
    assert_eq!(engine.dispatch(&event).decision, Decision::Deny);
    Ok(())
}
