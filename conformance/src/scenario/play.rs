//! Turns a user's test into a case, sets its stage, and tells from outside whether the hooks let it happen.

use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs};

use hookspan_adapters::{Inventory, adapter};
use hookspan_core::adapter::Selection;
use hookspan_core::{ActionKind, EventKind, Hook, Matcher, Places, Scope, System};
use serde_json::json;

use super::{copy, disarm};
use crate::case::Thread;
use crate::case::user_test::{Scenario, Verdict};
use crate::error::Fault;
use crate::excerpt::excerpt;
use crate::report::Mismatch;
use crate::stage::Stage;
use crate::subject::Subject;
use crate::{Case, Error};

/// A line that is put in a file, to be found in what a read shows or to be edited.
const LINE: &str = "hookspan-test-line";
/// How every refusal starts that comes from hookspan's own failure and not from a hook.
const BRIDGE_FAILED: &str = "because it cannot run your hooks";
/// How hookspan, omp and Aru say that a module did not load.
const NOT_LOADED: [&str; 3] = [
    "failed to load, so none of its hooks run",
    "Failed to load extension",
    "Failed to load plugin",
];

/// The state of the call's file before the conversation.
pub(crate) struct Before(Option<(SystemTime, Vec<u8>)>);

impl Scenario {
    /// Whether its command must be kept from running.
    pub(super) fn is_disarmed(&self) -> bool {
        self.test.run.is_some() && !self.test.really
    }

    /// The root of the repository, if the project is a package and the agent has its registration there.
    fn repository(&self, system: System) -> Option<&std::path::Path> {
        let places = Places::new(&self.project, "/");
        let files = adapter(system).host.files(Scope::Project, &places);
        let levels = files.first()?.matches("../").count();
        self.project.ancestors().nth(levels).filter(|_| levels > 0)
    }

    pub(super) fn case(self: &Arc<Self>, system: System) -> Result<Case, Error> {
        let test = &self.test;
        let exists =
            |path: &String| test.files.contains_key(path) || self.project.join(path).exists();
        let steps = match (&test.run, &test.read, &test.write, &test.edit) {
            (Some(command), ..) => json!([{"run": command}]),
            (_, Some(path), ..) => json!([{"read": path}]),
            // Agents refuse to replace a file that they have not read.
            (_, _, Some(path), _) => {
                let write = json!({"write": path, "content": test.content.as_deref().unwrap_or("written\n"), "unread": true});
                if exists(path) { json!([{"read": path}, write]) } else { json!([write]) }
            }
            (.., Some(path)) => {
                json!([{"edit": path, "old": test.old.as_deref().unwrap_or(LINE), "new": test.new.as_deref().unwrap_or("edited")}])
            }
            _ => json!([]),
        };
        let sees = test.sees.all().iter().map(|text| json!({"request": "any", "contains": text}));
        let after = test.after.iter().map(|(path, text)| json!({"file": path, "contains": text}));
        let whole =
            self.repository(system).and_then(|root| self.project.strip_prefix(root.parent()?).ok());
        let folder = whole.map(|path| path.as_os_str()).or(self.project.file_name());
        let folder = folder.map_or("project".into(), |name| name.to_string_lossy());
        let source = json!({
            "format": 1, "shows": test.name, "requirement": "", "level": "core", "confirmed": "", "may_quit": true,
            "folder": folder, "files": test.files, "prompt": test.prompt, "steps": steps, "expect": sees.chain(after).collect::<Vec<_>>(),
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
    ) -> Result<Before, Fault> {
        copy::project(&self.project, &stage.project)?;
        if let Some(root) = subject.system().and_then(|system| self.repository(system)) {
            let levels = self.project.ancestors().position(|folder| folder == root).unwrap_or(0);
            copy::repository_hooks(
                root,
                stage.project.ancestors().nth(levels).unwrap_or(&stage.project),
            )?;
        }
        stage.case.scenario = Some(Arc::clone(self));
        stage.env.push(("HOOKSPAN_BIN", binary.to_string_lossy().into()));
        // The user's hooks need the user's tools, which come before the system's.
        if let (Some((_, path)), Ok(own)) =
            (stage.env.iter_mut().find(|(name, _)| *name == "PATH"), env::var("PATH"))
        {
            *path = path.replacen(':', &format!(":{own}:"), 1);
        }
        if self.is_disarmed() {
            disarm::shell(stage, subject)?;
        }
        self.require_hooks_to_start(stage)?;
        let Some(target) = self.test.target() else { return Ok(Before(None)) };
        let file = stage.path(target);
        if file.ancestors().take_while(|part| *part != stage.project).any(|part| part.is_symlink())
        {
            return Err(Fault::Broken(format!(
                "{target} is behind a link or in a folder that git ignores, so it is not in the copy; test another path"
            )));
        }
        let text = fs::read(&file).ok();
        match (&self.test.old, &self.test.write) {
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
                    [old.as_deref().unwrap_or(LINE).as_bytes(), b"\n", &text.unwrap_or_default()]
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
        Ok(self.state(stage))
    }

    /// Fails if a hook cannot start. Such a hook lets a call run or blocks it by accident, which proves
    /// nothing.
    fn require_hooks_to_start(&self, stage: &Stage) -> Result<(), Fault> {
        let places = Places::new(&stage.project, &stage.home).with_vars(stage.env.iter().cloned());
        let inventory = Inventory::read(&places, System::ALL, &Selection::default());
        let hooks = inventory.map_err(|fault| Fault::Broken(fault.to_string()))?.hooks;
        for found in hooks.iter().filter(|found| self.raises(&found.hook)) {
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
        let (Some(event), home, test) = (&hook.event, adapter(hook.system), &self.test) else {
            return true;
        };
        let calls = [
            (&test.run, ActionKind::Run),
            (&test.read, ActionKind::Read),
            (&test.write, ActionKind::Write),
            (&test.edit, ActionKind::Edit),
        ];
        let matcher = Matcher::new(hook.matcher.as_deref());
        let sees =
            calls.iter().any(|(call, kind)| call.is_some() && matcher.may_see(*kind, home.tools));
        let mut specs = home.events().iter().filter(|spec| spec.name == event);
        hook.origin.owner.is_none()
            && !hook.options.in_background()
            && specs.any(|spec| match spec.kind {
                EventKind::SessionStart | EventKind::PromptSubmit | EventKind::Stop => true,
                kind => (kind == EventKind::BeforeTool || kind.follows_tool()) && sees,
            })
    }

    fn state(&self, stage: &Stage) -> Before {
        let file = self.test.target().map(|target| stage.path(target));
        Before(
            file.and_then(|file| {
                Some((file.metadata().ok()?.modified().ok()?, fs::read(&file).ok()?))
            }),
        )
    }

    /// The failed expectations of the test, beyond those of its case.
    pub(crate) fn mismatches(
        &self,
        stage: &Stage,
        before: &Before,
    ) -> Result<Vec<Mismatch>, Fault> {
        let test = &self.test;
        let script = stage.model.script();
        let calls = stage.case.calls();
        let number = calls.iter().filter_map(|step| step.number).max();
        let result =
            number.and_then(|number| script.results(number).first().map(|(text, _)| *text));
        let told = [result.unwrap_or_default(), &stage.output.text()].join("\n");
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
        if number.is_some() && requests == 0 {
            return Err(Fault::Broken(format!(
                "the prompt never reached the model; the agent printed {}",
                excerpt(&told, told.len())
            )));
        }
        let happened = match (&test.run, &test.read) {
            _ if number.is_none() => requests > 0,
            (Some(_), _) => disarm::was_reached(stage),
            (_, Some(_)) => result.is_some_and(|text| text.contains(LINE)),
            _ => self.state(stage).0 != before.0,
        };
        let mut mismatches = Vec::new();
        let mut differs = |expected: &str, observed: String| {
            mismatches.push(Mismatch { expected: expected.into(), observed })
        };
        match (test.expect, happened) {
            (Some(Verdict::Denied), true) => differs("denied", "no hook stopped it".into()),
            (Some(Verdict::Allowed), false) => differs(
                "allowed",
                format!("denied: {}", excerpt(result.unwrap_or(&told).trim(), 0)),
            ),
            _ => {}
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
