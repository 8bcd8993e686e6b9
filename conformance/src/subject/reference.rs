//! hookspan's own engine, in this process, as the engine of a simulated agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use hookspan_adapters::{Found, Inventory};
use hookspan_core::adapter::{Dispatch, Selection, Services};
use hookspan_core::engine::{Engine, Setup};
use hookspan_core::{
    Adapter, Event, Hook, Outcome, Places, Session, System, ToolDefinition, ToolResult,
};
use serde_json::Value;

use super::simulation::{Hooks, Implementation};
use crate::error::Fault;
use crate::stage::Stage;

/// The engine with the adapters as they are shipped.
pub(crate) struct Reference;

impl Implementation for Reference {
    fn version(&self) -> Option<String> {
        Some(env!("CARGO_PKG_VERSION").into())
    }

    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault> {
        Ok(Box::new(InProcess::new(stage, hookspan_adapters::adapters(), services)))
    }
}

/// An engine whose handlers see the stage's environment alone.
pub(crate) struct InProcess<'a> {
    stage: &'a Stage,
    pub(crate) engine: Engine,
}

impl<'a> InProcess<'a> {
    pub(crate) fn new(
        stage: &'a Stage,
        adapters: Vec<Adapter>,
        services: Arc<dyn Services>,
    ) -> Self {
        let mut setup = Setup::new(adapters, places(stage));
        (setup.environment, setup.services) = (Some(variables(stage)), services);
        Self { stage, engine: Engine::new(setup) }
    }
}

fn variables(stage: &Stage) -> BTreeMap<OsString, OsString> {
    let any = stage.command("");
    any.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
}

/// The stage's folders, as an agent with its environment finds them.
fn places(stage: &Stage) -> Places {
    Places::new(&stage.project, &stage.home).with_vars(variables(stage))
}

/// The hooks that the dialect's agent would load on `stage`, and then those in the files `settings`.
pub(crate) fn read_hooks(stage: &Stage, settings: &[&Path]) -> Result<Vec<Hook>, Fault> {
    // A user's project is tested with the hooks of every system that it has.
    let own = [stage.case.dialect];
    let systems = if stage.case.scenario.is_some() { System::ALL } else { &own };
    let read = |places: &Places, selection: &Selection| {
        let inventory = Inventory::read(places, systems, selection);
        let found = inventory.map_err(|fault| Fault::Broken(fault.to_string()))?.hooks;
        Ok::<_, Fault>(found.iter().map(Found::runnable).collect::<Vec<_>>())
    };
    let mut selection = Selection::default();
    selection.plugin_dirs.clone_from(&stage.case.plugin_dirs);
    selection.modules.clone_from(&stage.case.hook_paths);
    selection.as_documented = stage.case.is_documented();
    let mut hooks = read(&places(stage), &selection)?;
    for file in settings {
        // Adapters read settings only where the agent finds them by itself.
        let elsewhere = tempfile::tempdir_in(&stage.root)?;
        let project = elsewhere.path().join("project");
        fs::create_dir_all(project.join(".claude"))?;
        fs::copy(file, project.join(".claude/settings.json"))?;
        let alone = Places::new(project, elsewhere.path()).with_vars::<&str, &str>([]);
        hooks.extend(read(&alone, &Selection::default())?);
    }
    Ok(hooks)
}

impl Hooks for InProcess<'_> {
    fn load(&self, settings: &[&Path]) -> Result<(), Fault> {
        self.engine.load(read_hooks(self.stage, settings)?);
        Ok(())
    }

    fn raise(&self, event: &Event) -> Result<Outcome, Fault> {
        Ok(self.engine.dispatch(event))
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        self.engine.tools(session)
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        self.engine.call_tool(name, input, session)
    }

    fn stop(&self) {
        self.engine.shut_down();
    }
}
