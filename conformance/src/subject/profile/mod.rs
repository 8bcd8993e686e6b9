//! Any agent that claims Claude-style hooks, as a TOML profile describes it. It is started once for each prompt.

mod claims;
mod format;
mod obstacles;
mod template;
#[cfg(test)]
mod tests;
mod tools;

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{fs, io};

use hookspan_core::System;
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use toml::Spanned;

use self::format::Profile;
use self::tools::{Templates, ToolKind};
use super::Subject;
use super::programs::Programs;
use crate::case::{Permissions, Reply, Turn};
use crate::error::Fault;
use crate::input::{self, TOML_LIMIT};
use crate::model::Tools;
use crate::piped::Piped;
use crate::stage::{self, Stage};
use crate::{Case, Error};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/profiles");

/// The names of the built-in profiles.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.files().filter_map(|file| file.path().to_str()?.strip_suffix(".toml"))
}

/// An installed agent, and its profile.
pub(super) struct Profiled {
    profile: Profile,
    /// The folder of the profile's file.
    folder: PathBuf,
    programs: Programs,
}

impl Profiled {
    /// The subject called `name`, if that is `profile:FILE` or a built-in profile's name.
    pub(super) fn open(name: &str) -> Result<Option<Self>, Error> {
        if let Some(file) = name.strip_prefix("profile:").map(Path::new) {
            let text = input::text(file, TOML_LIMIT)?;
            return Self::find(file, &text).map(Some);
        }
        let file = BUILT_IN.get_file(format!("{name}.toml"));
        file.map(|file| Self::find(file.path(), &String::from_utf8_lossy(file.contents())))
            .transpose()
    }

    fn find(file: &Path, text: &str) -> Result<Self, Error> {
        let profile = Profile::parse(file, text)?;
        let mut folder = std::path::absolute(file).map_err(Error::io(file))?;
        folder.pop();
        let programs = Programs::new()?;
        let started = profile.start.commands().filter_map(|words| words.get_ref().first());
        let started = started.map(Spanned::get_ref).filter(|program| !program.contains('/'));
        for name in started.chain(&profile.needs) {
            programs.require(name, profile.install.as_deref().unwrap_or("your package manager"))?;
        }
        Ok(Self { profile, folder, programs })
    }

    fn places(&self, stage: &Stage) -> Vec<(&'static str, Value)> {
        let text = |path: &Path| json!(path.to_string_lossy());
        vec![
            ("model", json!(format!("{}{}", stage.url, self.profile.api.base_path()))),
            ("project", text(&stage.project)),
            ("home", text(&stage.home)),
            ("cache", text(&self.programs.folder().join("cache"))),
            ("profile", text(&self.folder)),
        ]
    }

    /// Writes the profile's files and copies the case's settings, which a case may change between two starts.
    fn configure(&self, stage: &Stage) -> io::Result<()> {
        let settings = &self.profile.settings;
        let places = self.places(stage);
        let mut copies = Vec::new();
        for (source, place) in
            settings.scopes().into_iter().chain([(".mcp.json", settings.mcp.as_ref())])
        {
            copies.extend(place.zip(fs::read(stage.path(source)).ok()));
        }
        let own = self.profile.files.iter();
        let own = own.map(|(place, text)| (place, template::text(text.get_ref(), &places).into()));
        let mut files = std::collections::BTreeMap::<_, Vec<u8>>::new();
        for (place, text) in own.chain(copies) {
            let text = files.get(place).and_then(|first| merged(first, &text)).unwrap_or(text);
            files.insert(place, text);
        }
        files.into_iter().try_for_each(|(place, text)| stage::write(&stage.path(&place.0), text))
    }

    fn run<'a>(
        &self,
        words: impl IntoIterator<Item = &'a Spanned<String>>,
        prompt: &str,
        stage: &Stage,
    ) -> Result<ExitStatus, Fault> {
        let mut values = self.places(stage);
        values.push(("prompt", prompt.into()));
        let fill = |text: &Spanned<String>| template::text(text.get_ref(), &values);
        let mut words = words.into_iter().map(fill);
        let mut command = stage.command(words.next().unwrap_or_default());
        let env = self.profile.env.iter().map(|(name, value)| (name, fill(value)));
        command.args(words).envs(env).envs(&stage.case.env);
        Ok(Piped::start(command, stage)?.finish()?.0)
    }

    fn play(&self, prompt: &str, resume: bool, stage: &Stage) -> Result<(), Fault> {
        let start = &self.profile.start;
        self.configure(stage)?;
        for words in &start.setup {
            let status = self.run(words.get_ref(), prompt, stage)?;
            if !status.success() {
                let output = stage.output.output_tail();
                return Err(Fault::Broken(format!("set-up failed ({status}): {output}")));
            }
        }
        let command = start.resume.as_ref().filter(|_| resume).unwrap_or(&start.command);
        let permissions = match (stage.case.permissions, &start.asked) {
            (Permissions::Asked, Some(asked)) => asked,
            _ => &start.granted,
        };
        match self.run(command.get_ref().iter().chain(permissions), prompt, stage)? {
            status if status.code().is_some_and(|code| start.exits.contains(&code)) => Ok(()),
            status => Err(Fault::Quit(format!("the agent crashed ({status})"))),
        }
    }
}

/// The keys of two JSON objects together, since an agent may keep its hooks beside its other settings.
fn merged(first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
    let read = |text| serde_json::from_slice::<serde_json::Map<_, _>>(text).ok();
    serde_json::to_vec_pretty(&Value::from_iter(read(first)?.into_iter().chain(read(second)?))).ok()
}

impl Subject for Profiled {
    fn system(&self) -> Option<System> {
        Some(System::Claude)
    }

    fn is_original(&self) -> bool {
        false
    }

    fn version(&self) -> Option<String> {
        let source = json!({
            "format": 1, "shows": "", "requirement": "", "level": "core", "confirmed": "", "expect": [], "timeout": 30,
        });
        let case = Case::of("version", System::Claude, source).ok()?;
        let folder = tempfile::tempdir().ok()?;
        let mut stage = Stage::set(&case, folder.path(), self.tools(&case).ok()?).ok()?;
        self.prepare(&mut stage).ok()?;
        self.run(self.profile.start.version.as_ref()?, "", &stage)
            .ok()
            .filter(ExitStatus::success)?;
        let printed = stage.output.text();
        let is_version =
            |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let mut words =
            printed.split_whitespace().map(|word| word.trim_matches(['v', '.', ',', '(', ')']));
        words.find(is_version).map(|version| version.chars().take(64).collect())
    }

    fn shares_starts(&self) -> bool {
        true
    }

    fn own_name(&self, name: &str) -> Option<String> {
        let (kind, values) = ToolKind::of_claude(name)?;
        Some(template::text(&self.profile.tools.get(&kind)?.get_ref().name, &values))
    }

    fn tools(&self, case: &Case) -> Result<Box<dyn Tools>, Fault> {
        if let Some(obstacle) = obstacles::obstacle(&self.profile, case) {
            return Err(Fault::Unsupported(obstacle));
        }
        let tools = self.profile.tools.iter().map(|(kind, tool)| (*kind, tool.get_ref().clone()));
        Ok(Box::new(Templates(tools.collect())))
    }

    fn prepare(&self, stage: &mut Stage) -> Result<(), Fault> {
        stage.env.push(("PATH", self.programs.path()));
        Ok(fs::create_dir_all(self.programs.folder().join("cache"))?)
    }

    fn converse(&self, stage: &Stage) -> Result<(), Fault> {
        let reads = self.profile.tools.contains_key(&ToolKind::Read);
        let is_added = |reply: &Reply| matches!(reply, Reply::Calls(steps) if steps.iter().all(|step| step.number.is_none()));
        for (index, turn) in stage.case.turns.iter().enumerate() {
            if let Turn::Prompt { text, replies } = turn {
                let replies = replies.iter().filter(|reply| reads || !is_added(reply));
                let turn = Turn::Prompt { text: text.clone(), replies: replies.cloned().collect() };
                stage.model.script().begin(&turn);
                self.play(text, index > 0, stage)?;
            }
        }
        Ok(())
    }
}
