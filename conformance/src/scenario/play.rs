//! Turns a user's test into a case, sets its stage, and tells from outside whether the hooks let it happen.

use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs};

use hookspan_adapters::{Inventory, adapter};
use hookspan_core::adapter::Selection;
use hookspan_core::{ActionKind, EventKind, Hook, Places, Scope, System};
use serde_json::{Value, json};

use super::{copy, disarm, failures, plugin};
use crate::case::Thread;
use crate::case::user_test::{Scenario, TestStep, Verdict};
use crate::error::Fault;
use crate::excerpt::excerpt;
use crate::model::Script;
use crate::report::Mismatch;
use crate::stage::Stage;
use crate::subject::Subject;
use crate::{Case, Error};

/// A line that is put in a file, to be found in what a read shows or to be edited.
const LINE: &str = "hookspan-test-line";
/// What a write puts in a file, unless the test says.
const WRITTEN: &str = "written\n";
/// How every refusal starts that comes from hookspan's own failure and not from a hook.
const BRIDGE_FAILED: &str = "because it cannot run your hooks";
/// How hookspan, omp and Aru say that a module did not load.
const NOT_LOADED: [&str; 3] = [
    "failed to load, so none of its hooks run",
    "Failed to load extension",
    "Failed to load plugin",
];

/// The line for the step at `index`. No such line contains another.
fn line(index: usize) -> String {
    if index == 0 { LINE.into() } else { format!("hookspan-step-{index}-line") }
}

impl Scenario {
    /// Whether its command must be kept from running.
    pub(super) fn is_disarmed(&self) -> bool {
        self.test.steps().iter().any(|step| step.run.is_some()) && !self.test.really
    }

    /// The root of the repository, if the project is a package and the agent has its registration there.
    fn repository(&self, system: System) -> Option<&std::path::Path> {
        let places = Places::new(&self.project, "/");
        let files = adapter(system).host.files(Scope::Project, &places);
        let levels = files.first()?.matches("../").count();
        self.project.ancestors().nth(levels).filter(|_| levels > 0 && !self.is_plugin)
    }

    /// The steps of the case for each step of the test. The last of each is the call that is tested.
    fn calls(&self) -> Vec<Vec<Value>> {
        let steps = self.test.steps();
        let calls = |(index, step): (usize, &TestStep)| match step {
            TestStep { run: Some(command), .. } => vec![json!({"run": command})],
            TestStep { read: Some(path), .. } => vec![json!({"read": path})],
            TestStep { write: Some(path), content, .. } => {
                let write = json!({"write": path, "content": content.as_deref().unwrap_or(WRITTEN), "unread": true});
                let exists = self.test.files.contains_key(path)
                    || !self.is_plugin && self.project.join(path).exists()
                    || steps[..index].iter().any(|earlier| earlier.target() == Some(path));
                // Agents refuse to replace a file that they have not read.
                if exists { vec![json!({"read": path}), write] } else { vec![write] }
            }
            TestStep { edit, old, new, .. } => {
                let old = old.clone().unwrap_or_else(|| line(index));
                vec![json!({"edit": edit, "old": old, "new": new.as_deref().unwrap_or("edited")})]
            }
        };
        steps.iter().enumerate().map(calls).collect()
    }

    pub(super) fn case(self: &Arc<Self>, system: System) -> Result<Case, Error> {
        let test = &self.test;
        let steps = self.calls().concat();
        let sees = test.sees.all().iter().map(|text| json!({"request": "any", "contains": text}));
        let after = test.after.iter().map(|(path, text)| json!({"file": path, "contains": text}));
        let whole =
            self.repository(system).and_then(|root| self.project.strip_prefix(root.parent()?).ok());
        let folder = whole.map(|path| path.as_os_str()).or(self.project.file_name());
        let folder = folder.map_or("project".into(), |name| name.to_string_lossy());
        let (plugin_dirs, tags) = match self.is_plugin {
            true => {
                (vec![format!("{{{{home}}}}/{}", plugin::folder(&self.project))], vec!["plugins"])
            }
            false => (self.plugin_dirs.clone(), Vec::new()),
        };
        let source = json!({
            "tags": tags,
            "format": 1, "shows": test.name, "requirement": "", "level": "core", "confirmed": "", "may_quit": true,
            "folder": folder, "files": test.files, "prompt": test.prompt, "plugin_dirs": plugin_dirs, "steps": steps, "expect": sees.chain(after).collect::<Vec<_>>(),
        });
        let mut case = Case::of(&self.id, system, source)
            .map_err(|error| Error::at(self.id.as_ref(), "", 0, error.to_string()))?;
        case.scenario = Some(Arc::clone(self));
        Ok(case)
    }

    /// Copies the project onto the stage of `subject`.
    pub(crate) fn prepare(
        self: &Arc<Self>,
        stage: &mut Stage,
        subject: &dyn Subject,
        binary: &std::path::Path,
    ) -> Result<(), Fault> {
        if !self.is_plugin {
            copy::project(&self.project, &stage.project)?;
        }
        if let Some(root) = subject.system().and_then(|system| self.repository(system)) {
            let levels = self.project.ancestors().position(|folder| folder == root).unwrap_or(0);
            copy::repository_hooks(
                root,
                stage.project.ancestors().nth(levels).unwrap_or(&stage.project),
            )?;
        }
        stage.case.scenario = Some(Arc::clone(self));
        stage.env.push(("HOOKSPAN_BIN", binary.to_string_lossy().into()));
        stage.env.push(("HOOKSPAN_LOG", stage.root.join(failures::LOG).to_string_lossy().into()));
        // The user's hooks need the user's tools, which come before the system's.
        if let (Some((_, path)), Ok(own)) =
            (stage.env.iter_mut().find(|(name, _)| *name == "PATH"), env::var("PATH"))
        {
            *path = path.replacen(':', &format!(":{own}:"), 1);
        }
        if self.is_plugin {
            plugin::install(&self.project, stage, subject)?;
        }
        if self.is_disarmed() {
            disarm::shell(stage, subject)?;
        }
        self.require_hooks_to_start(stage)?;
        let steps = self.test.steps();
        let mut watched = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            // What an earlier step writes is there by then.
            let is_written = |target| {
                steps[..index].iter().any(|earlier| earlier.write.as_ref() == Some(target))
            };
            if let Some(target) = step.target().filter(|target| !is_written(*target)) {
                Self::prepare_file(stage, step, target, &line(index))?;
            }
            watched.push(
                step.target().map_or_else(|| disarm::marker(stage), |target| stage.path(target)),
            );
        }
        stage.model.script().watched = watched;
        Ok(())
    }

    /// Gives the file that `step` reads or edits a `line` by which that shows.
    fn prepare_file(stage: &Stage, step: &TestStep, target: &str, line: &str) -> Result<(), Fault> {
        let file = stage.path(target);
        if file.ancestors().take_while(|part| *part != stage.project).any(|part| part.is_symlink())
        {
            return Err(Fault::Broken(format!(
                "{target} is behind a link or in a folder that git ignores, so it is not in the copy; test another path"
            )));
        }
        let text = fs::read(&file).ok();
        match (&step.old, &step.write) {
            (_, Some(_)) => {}
            (Some(old), _) if text.is_some() => {
                if String::from_utf8_lossy(text.as_deref().unwrap_or_default()).matches(old).count()
                    != 1
                {
                    return Err(Fault::Broken(format!("`old` must be in {target} exactly once")));
                }
            }
            (old, _) => {
                fs::create_dir_all(file.parent().unwrap_or(&file))?;
                fs::write(
                    &file,
                    [old.as_deref().unwrap_or(line).as_bytes(), b"\n", &text.unwrap_or_default()]
                        .concat(),
                )?;
            }
        }
        // A write of the same bytes must show too, however coarse the clock is.
        if let Ok(open) = fs::File::open(&file) {
            open.set_modified(
                SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000),
            )?;
        }
        Ok(())
    }

    /// Fails if a hook cannot start. Such a hook lets a call run or blocks it by accident, which proves
    /// nothing.
    fn require_hooks_to_start(&self, stage: &Stage) -> Result<(), Fault> {
        let places = Places::new(&stage.project, &stage.home).with_vars(stage.env.iter().cloned());
        let mut selection = Selection::default();
        selection.plugin_dirs.clone_from(&stage.case.plugin_dirs);
        let inventory = Inventory::read(&places, System::ALL, &selection);
        let hooks = inventory.map_err(|fault| Fault::Broken(fault.to_string()))?.hooks;
        for found in hooks.iter().filter(|found| {
            self.raises(&found.hook) && !self.test.fails.all().contains(&found.hook.handler.name())
        }) {
            let not_loading = found.scan(&places).errors.into_iter().map(|error| (&error).into());
            if let Some(hookspan_core::Fault { cause, way_out, .. }) =
                not_loading.chain(found.obstacles(&places)).next()
            {
                let origin = &found.hook.origin;
                return Err(Fault::Broken(format!(
                    "{origin}: this hook cannot start: {cause}. {way_out}"
                )));
            }
        }
        Ok(())
    }

    /// Whether the test may raise an event on which `hook` can change its result.
    fn raises(&self, hook: &Hook) -> bool {
        let Some(event) = &hook.event else { return true };
        let home = adapter(hook.system);
        let kind = |step: &TestStep| match step {
            TestStep { run: Some(_), .. } => ActionKind::Run,
            TestStep { read: Some(_), .. } => ActionKind::Read,
            TestStep { write: Some(_), .. } => ActionKind::Write,
            _ => ActionKind::Edit,
        };
        let matcher = home.matcher(hook);
        let sees = self.test.steps().iter().any(|step| matcher.may_see(kind(step), home.tools));
        let mut specs = home.events().iter().filter(|spec| spec.name == event);
        hook.origin.owner.is_none()
            && !hook.options.in_background()
            && specs.any(|spec| match spec.kind {
                EventKind::SessionStart | EventKind::PromptSubmit | EventKind::Stop => true,
                kind => (kind == EventKind::BeforeTool || kind.follows_tool()) && sees,
            })
    }

    /// Whether the step at `index` has happened, and what the model was told of it.
    fn outcome<'a>(&self, index: usize, script: &'a Script) -> (bool, Option<&'a str>) {
        let steps = self.test.steps();
        let number = self.calls()[..=index].iter().map(Vec::len).sum();
        let result = script.results(number).first().map(|(text, _)| *text);
        let before = script.before_step.get(&number).map(|states| &states[index]);
        let happened = match &steps[index].read {
            Some(_) => {
                let text = before
                    .and_then(Option::as_ref)
                    .map(|(_, bytes)| String::from_utf8_lossy(bytes));
                let first_line = text
                    .as_deref()
                    .and_then(|text| text.lines().find(|line| !line.trim().is_empty()));
                result.zip(first_line).is_some_and(|(result, line)| result.contains(line.trim()))
            }
            None => {
                let next = script.before_step.get(&(number + 1)).cloned();
                before.is_some_and(|before| {
                    *before != next.unwrap_or_else(|| script.watched_now())[index]
                })
            }
        };
        (happened, result)
    }

    /// The failed expectations of the test, beyond those of its case.
    pub(crate) fn mismatches(&self, stage: &Stage) -> Result<Vec<Mismatch>, Fault> {
        let test = &self.test;
        let script = stage.model.script();
        let calls = stage.case.calls();
        let steps = test.steps();
        let outcomes: Vec<_> = (0..steps.len()).map(|index| self.outcome(index, &script)).collect();
        let results: Vec<_> = outcomes.iter().filter_map(|(_, result)| *result).collect();
        let told = [results.join("\n"), stage.output.text()].join("\n");
        if let Some(line) =
            told.lines().find(|line| NOT_LOADED.iter().any(|words| line.contains(words)))
        {
            return Err(Fault::Broken(format!("a module did not load: {}", excerpt(line, 0))));
        }
        if let Some(at) = told.find(BRIDGE_FAILED) {
            return Err(Fault::Broken(format!("no hook was asked, {}", excerpt(&told[at..], 0))));
        }
        let requests =
            script.requests.iter().filter(|request| request.thread == Thread::Main).count();
        if !steps.is_empty() && requests == 0 {
            return Err(Fault::Broken(format!(
                "the prompt never reached the model; the agent printed {}",
                excerpt(&told, told.len())
            )));
        }
        let mut mismatches = failures::mismatches(test, stage);
        let mut differs = |expected: &str, observed: String| {
            mismatches.push(Mismatch { expected: expected.into(), observed })
        };
        let of_prompt = steps.is_empty().then_some((test.expect, (requests > 0, None)));
        let verdicts = steps.iter().map(|step| step.expect).zip(outcomes).chain(of_prompt);
        for (index, (expect, (happened, result))) in verdicts.enumerate() {
            let step =
                if test.step.is_empty() { String::new() } else { format!("step {}: ", index + 1) };
            match (expect, happened) {
                (Some(Verdict::Denied), true) => {
                    differs(&format!("{step}denied"), "no hook stopped it".into())
                }
                (Some(Verdict::Allowed), false) => differs(
                    &format!("{step}allowed"),
                    format!("denied: {}", excerpt(result.unwrap_or(&told).trim(), 0)),
                ),
                _ => {}
            }
        }
        match (test.continues, requests > calls.len() + 1) {
            (Some(true), false) => differs("a hook makes the model go on", "the turn ended".into()),
            (Some(false), true) => differs("the turn ends", "a hook made the model go on".into()),
            _ => {}
        }
        for text in test.never_sees.all() {
            if script.requests.iter().any(|request| request.text(None).contains(text)) {
                differs(&format!("the model never sees {text:?}"), "it was in a request".into());
            }
        }
        Ok(mismatches)
    }
}
