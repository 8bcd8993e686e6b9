//! Finds a real agent, configures it, and plays the user's turns on it. This part is the same for every agent.

use std::collections::BTreeSet;
use std::process::Command;

use hookspan_core::{Places, System};

use super::programs::Programs;
use super::{Subject, sandbox};
use crate::case::{Action, Case, Step, Turn};
use crate::error::{Error, Fault};
use crate::login_shell;
use crate::model::Tools;
use crate::stage::{Stage, write};

/// The parts that differ between the agents.
pub(super) struct Kind {
    pub(super) system: System,
    /// Whether it can begin a new session without quitting.
    pub(super) starts_afresh: bool,
    /// Whether the model can give a command a time limit.
    pub(super) takes_timeouts: bool,
    /// Each program that it needs, with a command that installs it.
    pub(super) programs: &'static [(&'static str, &'static str)],
    pub(super) tools: fn(&Case) -> Box<dyn Tools>,
    pub(super) prepare: fn(&mut Stage) -> Result<(), Fault>,
    pub(super) disarm: fn(&mut Stage, &str) -> Result<(), Fault>,
    pub(super) converse: fn(&Kind, &Stage) -> Result<(), Fault>,
}

/// An installed agent.
pub(super) struct Agent {
    kind: &'static Kind,
    programs: Programs,
}

impl Agent {
    pub(super) fn find(kind: &'static Kind) -> Result<Self, Error> {
        let programs = Programs::new()?;
        for (name, install) in kind.programs {
            programs.require(name, install)?;
        }
        Ok(Self { kind, programs })
    }
}

impl Subject for Agent {
    fn system(&self) -> Option<System> {
        Some(self.kind.system)
    }

    fn is_real_agent(&self) -> bool {
        true
    }

    fn version(&self) -> Option<String> {
        let places = Places::new("/", "/").with_vars([("PATH", self.programs.path())]);
        hookspan_adapters::adapter(self.kind.system).host.installed_version(&places)
    }

    fn tools(&self, case: &Case) -> Result<Box<dyn Tools>, Fault> {
        let system = self.kind.system;
        super::require_tools(case, system)?;
        if case.dialect != system && case.turns.iter().any(|turn| matches!(turn, Turn::Send(_))) {
            return Err(Fault::Unsupported(format!(
                "the case speaks {}'s own control protocol",
                case.dialect
            )));
        }
        let renews = case.turns.iter().any(|turn| matches!(turn, Turn::NewSession));
        if case.dialect != system && renews && !self.kind.starts_afresh {
            return Err(Fault::Unsupported(format!(
                "{system} cannot begin a new session without quitting"
            )));
        }
        let has_timeout =
            |step: &&Step| matches!(step.action, Some(Action::Run { timeout: Some(_), .. }));
        if !self.kind.takes_timeouts && case.calls().iter().any(has_timeout) {
            return Err(Fault::Unsupported(format!("{system} has no time limit for a command")));
        }
        Ok((self.kind.tools)(case))
    }

    fn prepare(&self, stage: &mut Stage) -> Result<(), Fault> {
        stage.env.push(("PATH", self.programs.path()));
        stage.cache = self.programs.folder().join("cache");
        let cache = self.programs.folder().join("transpiled");
        stage.env.push(("BUN_RUNTIME_TRANSPILER_CACHE_PATH", cache.to_string_lossy().into()));
        sandbox::require(&stage.case, self.kind.system, &self.programs)?;
        login_shell::prepare(stage, &self.programs.path())?;
        (self.kind.prepare)(stage)
    }

    fn disarm(&self, stage: &mut Stage, instead: &str) -> Result<(), Fault> {
        (self.kind.disarm)(stage, instead)
    }

    fn converse(&self, stage: &Stage) -> Result<(), Fault> {
        (self.kind.converse)(self.kind, stage)
    }
}

/// One running process of an agent.
pub(super) trait Session<'a>: Sized {
    /// Starts the agent. With `resume`, it continues the last conversation.
    fn start(kind: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault>;

    /// Plays one turn to its end. `next` is the turn after it.
    fn play(&mut self, turn: &Turn, next: Option<&Turn>) -> Result<(), Fault>;

    /// Handles the agent's output for one tick.
    fn idle(&mut self, awaited: &str) -> Result<(), Fault>;

    /// Plays `prompt` in another session, which then ends while this one stays open.
    fn play_beside(&mut self, kind: &Kind, stage: &'a Stage, prompt: &Turn) -> Result<(), Fault> {
        let mut second = Self::start(kind, stage, false)?;
        second.play(prompt, None)?;
        second.quit()
    }

    /// Quits as a user would, so that hooks on the session's end run.
    fn quit(self) -> Result<(), Fault>;
}

/// Leads an agent through the case's turns.
pub(super) fn converse<'a, S: Session<'a>>(kind: &Kind, stage: &'a Stage) -> Result<(), Fault> {
    let mut session = S::start(kind, stage, false)?;
    for (index, turn) in stage.case.turns.iter().enumerate() {
        stage.model.script().begin(turn);
        match turn {
            Turn::WaitFor(path) => stage.wait_for(path, || session.idle(path))?,
            Turn::SecondSession => {
                let prompt = Turn::Prompt { text: "Say hello.".into(), replies: Vec::new() };
                stage.model.script().begin(&prompt);
                session.play_beside(kind, stage, &prompt)?;
            }
            Turn::Resume | Turn::NewSession
                if !kind.starts_afresh || matches!(turn, Turn::Resume) =>
            {
                session.quit()?;
                if stage.case.changes_hooks && kind.system == System::Codex {
                    crate::bridge::accept(stage)?;
                }
                session = S::start(kind, stage, matches!(turn, Turn::Resume))?;
            }
            _ => session.play(turn, stage.case.turns.get(index + 1))?,
        }
    }
    session.quit()
}

/// The types of subagent that a case starts and that do not come with an agent.
pub(super) fn custom_agents(case: &Case) -> BTreeSet<String> {
    let named = case.calls().into_iter().filter_map(|step| match &step.action {
        Some(Action::Delegate { agent, .. }) => agent.clone(),
        _ => None,
    });
    named.filter(|name| name != "general-purpose" && name != "Explore").collect()
}

/// Refuses a case that needs an unattended agent.
pub(super) fn require_person(stage: &Stage) -> Result<(), Fault> {
    match stage.case.has_tag("headless") {
        true => Err(Fault::Unsupported("the suite stands in for a person on this agent".into())),
        false => Ok(()),
    }
}

/// For an agent that runs the model's commands and its hooks with bash, which reads `BASH_ENV` first.
/// The bridge's entries clear the variable for their own shell, and an earlier release's line is let
/// through by its text. The hooks that a bridge starts are let through too.
pub(super) fn disarm_bash(stage: &mut Stage, instead: &str) -> Result<(), Fault> {
    let file = stage.root.join("instead.sh");
    let bridge = r#""exec /bin/sh -c "*"; set -- hook --host "*"#;
    let spared = format!(
        "case $BASH_EXECUTION_STRING in {bridge}) unset BASH_ENV; return ;; esac\n[ -z \"$HOOKSPAN_AGENT_PID\" ] || return 0"
    );
    write(&file, format!("{spared}\n{instead}"))?;
    stage.env.push(("BASH_ENV", file.to_string_lossy().into()));
    Ok(())
}

/// The agent's command, with the arguments that the case has for it.
pub(super) fn command(stage: &Stage, system: System) -> Command {
    let mut command = login_shell::command(stage, system.name());
    command.args(stage.case.args.get(&system).into_iter().flatten());
    command
}
