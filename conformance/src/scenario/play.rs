//! Turns a user's test into a case, sets its stage, and tells from outside whether the hooks let it happen.

use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs};

use hookspan_core::System;
use serde_json::json;

use super::{Scenario, Verdict, copy, disarm};
use crate::error::Fault;
use crate::model::Thread;
use crate::stage::Stage;
use crate::subject::Subject;
use crate::verdict::excerpt;
use crate::{Case, Error, Mismatch};

/// A line that is put in a file, to be found in what a read shows or to be edited.
const LINE: &str = "hookspan-test-line";
/// How every refusal starts that comes from hookspan's own failure and not from a hook.
const BRIDGE_FAILED: &str = "because it cannot run your hooks";

/// What the call's file was like before the conversation.
pub(crate) struct Before(Option<(SystemTime, Vec<u8>)>);

impl Scenario {
    /// Whether its command must be kept from running.
    pub(super) fn is_disarmed(&self) -> bool {
        self.test.run.is_some() && !self.test.really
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
        let folder =
            self.project.file_name().map_or("project".into(), |name| name.to_string_lossy());
        let source = json!({
            "format": 1, "shows": test.name, "requirement": "", "level": "core", "confirmed": "", "may_quit": true,
            "folder": folder, "files": test.files, "prompt": test.prompt, "steps": steps, "expect": sees.chain(after).collect::<Vec<_>>(),
        });
        let mut case = Case::of(&self.id, system, source).map_err(|message| Error::Malformed {
            file: self.id.clone().into(),
            line: 1,
            column: 1,
            message,
        })?;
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

    fn state(&self, stage: &Stage) -> Before {
        let file = self.test.target().map(|target| stage.path(target));
        Before(
            file.and_then(|file| {
                Some((file.metadata().ok()?.modified().ok()?, fs::read(&file).ok()?))
            }),
        )
    }

    /// What the test expects beyond its case's own expectations, and did not get.
    pub(crate) fn mismatches(
        &self,
        stage: &Stage,
        before: &Before,
    ) -> Result<Vec<Mismatch>, Fault> {
        let (test, script) = (&self.test, stage.model.script());
        let calls = stage.case.calls();
        let number = calls.iter().filter_map(|step| step.number).max();
        let result =
            number.and_then(|number| script.results(number).first().map(|(text, _)| *text));
        let told = [result.unwrap_or_default(), &stage.output.text()].join("\n");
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
