//! Runs one session of the agent against the scripted model, and records what came of each call.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use hookspan_adapters::probe;
use hookspan_core::System;
use serde_json::json;

use super::agents;
use super::scratch::Scratch;
use super::trial::{BRIDGE_FAILURES, Trial};
use crate::Case;
use crate::error::Fault;
use crate::model::{Model, Script};
use crate::process::{self, Group, Output, TICK};
use crate::subject::aru::input_box::{self, EMPTY_BOX, RETYPE};
use crate::subject::tools_of;
use crate::terminal::{Screen, Terminal};

const USUAL_TIME_LIMIT: Duration = Duration::from_secs(60);
/// Holds another time limit, in seconds.
const TIME_LIMIT_VARIABLE: &str = "HOOKSPAN_VERIFY_SECONDS";

pub(super) struct Observed {
    /// What the model was told of each scope's call.
    pub(super) results: Vec<Option<String>>,
    /// Why the session ended, as a phrase.
    pub(super) ending: String,
    pub(super) printed: String,
}

pub(super) fn observe(trial: &Trial<'_>) -> Result<Observed, Fault> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let seconds = trial.places.var(TIME_LIMIT_VARIABLE);
    let seconds = seconds.and_then(|seconds| seconds.to_str()?.parse().ok());
    let time_limit = seconds.map_or(USUAL_TIME_LIMIT, Duration::from_secs);
    let session = Session {
        trial,
        model: Model::serve(listener, script(trial)?, BTreeMap::new())?,
        deadline: Instant::now() + time_limit,
        output: Output::default(),
    };
    let mut scratch = Scratch::new(trial.places)?;
    let command = agents::command(trial, &url, &mut scratch)?;
    let ended = match trial.host {
        // Aru loads plugins only in its terminal interface.
        System::Aru => session.in_terminal(command),
        _ => session.headless(command, &scratch),
    };
    let has_asked = !session.model.script().requests.is_empty();
    let what =
        if has_asked { "before it made the call" } else { "without asking the scripted model" };
    let ending = match ended {
        Ok(()) | Err(Fault::Quit(_)) => format!("it ended {what}"),
        Err(Fault::Timeout(_)) => {
            format!("it was stopped after {} s, {what}", time_limit.as_secs())
        }
        Err(other) => return Err(other),
    };
    Ok(Observed { results: session.results(), ending, printed: session.output.text() })
}

/// The model makes a call for each scope. Its last answer never comes, so that the agent has no
/// finished turn to store or to run hooks on.
fn script(trial: &Trial<'_>) -> Result<Script, Fault> {
    let steps = trial.scopes.iter().map(|&scope| json!({ "run": probe::command(scope) }));
    let source = json!({
        "format": 1, "shows": "", "requirement": "", "level": "core", "confirmed": "",
        "prompt": probe::PROMPT, "steps": steps.collect::<Vec<_>>(), "expect": [],
    });
    let case = Case::of("verify", trial.host, source);
    let case = case.map_err(|error| Fault::Broken(error.to_string()))?;
    let tools = tools_of(&case).ok_or_else(|| Fault::Broken("it has no driver".into()))?;
    let mut script = Script::new(&case, tools, trial.folder);
    case.turns.iter().for_each(|turn| script.begin(turn));
    script.stalls_at_end = true;
    Ok(script)
}

struct Session<'a> {
    trial: &'a Trial<'a>,
    model: Model,
    deadline: Instant,
    output: Output,
}

impl Session<'_> {
    fn results(&self) -> Vec<Option<String>> {
        let script = self.model.script();
        let result = |step| script.results(step).first().map(|(text, _)| text.to_string());
        (1..=self.trial.scopes.len()).map(result).collect()
    }

    fn is_done(&self) -> Result<bool, Fault> {
        if self.trial.interrupted.load(Ordering::Relaxed) {
            return Err(Fault::Broken("it was interrupted".into()));
        }
        process::in_time(self.deadline, "the call")?;
        Ok(self.results().iter().all(Option::is_some))
    }

    fn headless(&self, mut command: Command, scratch: &Scratch) -> Result<(), Fault> {
        let path = scratch.path("output");
        let file = File::create(&path)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let mut agent = Group::start(command, None)?;
        let mut wait = || {
            while !self.is_done()? && agent.status()?.is_none() {
                thread::sleep(TICK);
            }
            Ok(())
        };
        let ended = wait();
        self.output.add(&fs::read(path)?);
        ended
    }

    fn in_terminal(&self, command: Command) -> Result<(), Fault> {
        let mut terminal = Terminal::start(command, self.deadline, &self.output)?;
        while !terminal.screen.shows(EMPTY_BOX) && !self.is_done()? {
            terminal.watch("the input box")?;
        }
        input_box::catch_up(&mut terminal, usize::MAX)?;
        input_box::paste(&mut terminal, probe::PROMPT)?;
        let has_asked = || !self.model.script().requests.is_empty();
        let is_taken = |screen: &Screen| {
            has_asked() || BRIDGE_FAILURES.iter().any(|words| screen.shows(words))
        };
        while !is_taken(&terminal.screen) && !self.is_done()? {
            terminal.press("\r");
            terminal.watch_until(RETYPE, "the agent to take the prompt", is_taken)?;
        }
        while !self.is_done()? && has_asked() {
            terminal.watch("the call")?;
        }
        Ok(())
    }
}
