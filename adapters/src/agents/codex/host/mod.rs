//! Codex as a host: its hook payloads as events, one process for each.

mod calls;
pub(super) mod capabilities;
mod held_output;
mod history;
mod judge;
pub(super) mod login_shell;
mod program;
pub(super) mod start;
mod terminal;
mod transcript;
mod web_search;
pub(super) mod windows;
pub(super) mod worktrees;

use std::{env, sync::Arc};

use hookspan_core::{
    EventKind as Kind, Fault, Places, Scope,
    adapter::{
        Capabilities, Dispatch, Files, Host, HostSession, Link, Registration, Selection, Source,
        Transport,
    },
    engine::Note,
};
use serde_json::{Value, json};

use self::transcript::Transcript;
use super::{Codex, TABLE, rules, source, tools};
use crate::{
    command::{
        host::{incoming::Incoming, judge::admit, sender},
        registration::register,
    },
    installed,
    syntax::document::Document,
    turn,
};

/// Of one reply, as far as its end is reported.
const MOST_CALLS: usize = 64;

fn files(scope: Scope, places: Option<&Places>) -> Vec<String> {
    ["hooks.json", "config.toml"]
        .iter()
        .filter_map(|name| source::file(scope, places, name))
        .collect()
}

impl Host for Codex {
    fn capabilities(&self) -> &'static Capabilities {
        &capabilities::CAPABILITIES
    }

    fn files(&self, scope: Scope) -> Vec<String> {
        files(scope, None)
    }

    fn files_at(&self, scope: Scope, places: &Places) -> Vec<String> {
        files(scope, Some(places))
    }

    fn confirmed(&self) -> &'static [&'static str] {
        installed::confirmed(hookspan_core::System::Codex)
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        installed::npm_version(places, "codex", &["@openai/codex"])
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        // Codex does not start with a `config.toml` that it cannot read.
        if let Some(file) = source::file(bridge.scope, bridge.places, "config.toml") {
            Document::parse_toml(&file, files.read(&file)?.unwrap_or_default())
                .map_err(|why| Fault::from(&TABLE.diagnose(why)))?;
        }
        let mut receipt = register::receipt(bridge);
        register::register(&TABLE, bridge, files, &mut receipt)?;
        start::configure(bridge, true, files, &mut receipt)?;
        Ok(json!(receipt))
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        register::unregister(&TABLE, bridge, files, |file| file.ends_with(".toml"))?;
        start::configure(bridge, false, files, &mut register::receipt(bridge))
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        if files(scope, None).is_empty() {
            return Some(format!("Codex has no settings at {scope} scope"));
        }
        if let Some(why) = worktrees::unread(scope, places) {
            return Some(why);
        }
        let problems = self.read(places, &Selection::default()).problems.into_iter();
        let switch = problems
            .map(|problem| problem.diagnostic)
            .find(|one| one.rule == &rules::HOOKS_DISABLED)?;
        Some(format!("{}:{} switches hooks off", switch.file, switch.position.line))
    }

    fn registered_events(&self, needed: &[Kind]) -> Option<Vec<Kind>> {
        Some(TABLE.reach(needed))
    }

    fn hides_environment_from_servers(&self) -> bool {
        true
    }

    fn how_to_approve(&self) -> Option<&'static str> {
        Some(
            "Codex skips a hook in silence until you approve it: start `codex` here, trust the folder, and approve hookspan's entries in `/hooks`. `hookspan status` shows whether that is done.",
        )
    }

    fn unapproved(&self, scope: Scope, places: &Places) -> Option<String> {
        // Then there is nothing to approve, and the true cause is reported by `ignores`.
        if worktrees::unread(scope, places).is_some() {
            return None;
        }
        let in_first_checkout = worktrees::hooks_file(places).filter(|_| scope == Scope::Project);
        let file = in_first_checkout.or_else(|| files(scope, Some(places)).into_iter().next())?;
        program::unapproved(&file, places)
    }

    fn calls_first_checkout(&self, places: &Places) -> bool {
        places.resolve(".codex").is_dir() && worktrees::unread(Scope::Project, places).is_none()
    }

    fn warnings(&self, scope: Scope, places: &Places) -> Vec<String> {
        Vec::from_iter(worktrees::uncommitted(places).filter(|_| scope == Scope::Project))
    }

    fn transport(&self) -> Transport {
        Transport::PerEvent { pid_variable: TABLE.launching.pid_variable }
    }

    fn open(&self, _link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Transcript::default())
    }
}

impl HostSession for Transcript {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        let is_of_session =
            message["hook_event_name"].as_str().is_some_and(|name| name.starts_with("Session"));
        if !(message["turn_id"].is_string() || is_of_session) || message.get("timestamp").is_some()
        {
            return Err(format!(
                "they were migrated to Codex, and this event seems to come from {}",
                sender::guess(&message)
            ));
        }
        let Some(mut event) = Incoming::open(&TABLE, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        // The event's `cwd` is the call's own folder, and Codex starts a hook in the session's.
        event.session.cwd =
            env::current_dir().map_err(|error| format!("the session's folder is gone: {error}"))?;
        if let Some(subagent) = &mut event.session.subagent {
            subagent.name = tools::core_agent(&subagent.name).into();
        }
        self.join(&event.message, &mut event.session);
        let is_admitted = admit(&mut event, judge::TOOLS)?;
        if event.row.spec.kind == Kind::SessionStart {
            event.join_other_scopes()?;
            // Asking leaves a note, from which the bridges of other scopes know before the first command.
            held_output::is_needed(&event);
        }
        if !is_admitted {
            return Ok(event.finish());
        }
        let halt = event.note(&format!("halt {}", event.text("turn_id")));
        match (event.row.spec.kind, halt.as_ref().ok().and_then(Note::read)) {
            (Kind::BeforeTool, Some(why)) => event.draft.block(why),
            (Kind::Stop | Kind::SubagentStop, Some(_)) => {}
            // A subagent's task is not the user's prompt.
            (Kind::PromptSubmit, _) if event.session.subagent.is_some() => {}
            (Kind::SessionStart, _) => {
                event.session_start_sourcing();
            }
            (Kind::BeforeTool, _) => {
                calls::before(self, &mut event)?;
                login_shell::guard_change(&mut event);
            }
            (Kind::PermissionAsked, _) => {
                calls::call(&mut event).map(|call| event.permission(call))?
            }
            (Kind::AfterTool, _) => calls::after(self, &mut event)?,
            (Kind::RequestStart, _) => next_request(&mut event),
            (Kind::AfterCompaction, _) => {
                event.message["compact_summary"] = self.summary().unwrap_or_default();
                event.handle()?;
            }
            _ => event.handle()?,
        }
        // What hooks say there is shown with the next prompt or call.
        if matches!(event.row.spec.kind, Kind::Stop | Kind::RequestStart) {
            event.keep_context();
        }
        if event.row.spec.kind.concerns_tool() {
            event.keep_halt(halt)?;
        }
        Ok(event.finish())
    }
}

/// Reports the last reply with its results, and that another request begins.
fn next_request(event: &mut Incoming<'_>) {
    // Codex's own errands and its subagents make requests too.
    if event.message["kind"] != "sampling"
        || event.message["thread_id"] != event.message["session_id"]
    {
        return;
    }
    let last = turn::last_reply(event.last_messages(MOST_CALLS * 2));
    event.step(|turn| {
        last.into_iter().for_each(|(reply, results)| turn.reply_ended(reply, results));
        turn.request_started();
    });
}
