//! An agent of your own that honours a project's hooks, whichever agent they were written for, before it runs a command.
//!
//! `cargo run --example embed -- PROJECT COMMAND` prints what the hooks say, and runs nothing else.

use std::{error::Error, io::Write, path::Path};

use hookspan_adapters::{Found, Inventory, adapters};
use hookspan_core::{
    Event, EventKind, Outcome, Payload, Places, Session, System, ToolCall,
    adapter::{Damage, Dispatch, Selection},
    engine::{Engine, Setup},
};
use serde_json::json;

/// Keep the engine for the whole session: modules hold their state in it.
fn start(project: &Path, home: &Path) -> Result<Engine, Box<dyn Error>> {
    let places = Places::new(project, home);
    let inventory = Inventory::read(&places, System::ALL, &Selection::default())?;
    // A broken file may hold a guard, so do not go on without it.
    if let Some(fault) = inventory.fault(Damage::File, None) {
        return Err(fault.into());
    }
    let engine = Engine::new(Setup::new(adapters(), places));
    engine.load(inventory.hooks.iter().map(Found::runnable).collect());
    Ok(engine)
}

/// Describe the call in any one system's words; each hook sees it in those of its own.
fn before_command(engine: &Engine, session: &Session, command: &str) -> Outcome {
    let call = ToolCall::new("Bash", json!({"command": command}));
    engine.dispatch(&Event::new(
        EventKind::BeforeTool,
        System::Claude,
        session.clone(),
        Payload::Tool { call },
    ))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (project, command) = args.next().zip(args.next()).ok_or("usage: embed PROJECT COMMAND")?;
    let project = std::fs::canonicalize(project)?;
    let engine = start(&project, &std::env::home_dir().ok_or("there is no home folder")?)?;
    let outcome = before_command(&engine, &Session::new("example", project), &command);
    Ok(writeln!(
        std::io::stdout(),
        "{}: {}",
        outcome.decision.name(),
        outcome.reason.unwrap_or_default()
    )?)
}

#[test]
fn a_projects_guard_stops_the_embedding_agent() -> Result<(), Box<dyn Error>> {
    use hookspan_core::Decision;
    let project = tempfile::tempdir()?;
    let home = tempfile::tempdir()?;
    let guard = json!({"type": "command", "command": "! grep -q forbidden || exit 2"});
    std::fs::create_dir(project.path().join(".claude"))?;
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}});
    std::fs::write(project.path().join(".claude/settings.json"), settings.to_string())?;
    let engine = start(project.path(), home.path())?;
    let session = Session::new("test", project.path());
    assert_eq!(before_command(&engine, &session, "echo forbidden").decision, Decision::Deny);
    assert_eq!(before_command(&engine, &session, "echo fine").decision, Decision::None);
    Ok(())
}
