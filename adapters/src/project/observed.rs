//! Records the answers that a hook has given although its code does not show them. They count as evidence from then on.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    time::SystemTime,
};

use hookspan_core::{Effect, Hook, Places, Scope, adapter::When};

use crate::{evidence::Evidence, log::Log, syntax::text::digest};

/// One kind of answer of one hook. Each is a file beside the log, which holds the time and stays when the log is off.
pub(crate) struct Observation<'a> {
    hook: &'a Hook,
    /// What the hook has done, as a phrase that follows its name.
    pub(crate) what: &'static str,
    pub(crate) file: PathBuf,
}

impl<'a> Observation<'a> {
    /// `None` if `when` is not about an answer.
    pub(crate) fn of(hook: &'a Hook, event: &str, when: When, places: &Places) -> Option<Self> {
        let what = match when {
            When::Answers(Effect::Block) => "has refused",
            When::Answers(Effect::Ask) => "has answered `ask`",
            When::Answers(Effect::Allow) => "has answered `allow`",
            When::Answers(Effect::Defer) => "has answered `defer`",
            When::Answers(Effect::Rewrite) => "has changed what it was shown",
            When::Answers(Effect::AddContext) => "has added text for the model",
            When::Answers(Effect::Halt) => "has asked to end the turn",
            When::ObjectsOften(_) => "has kept a turn going as often as the host allows",
            _ => return None,
        };
        let root = if hook.origin.scope == Scope::User { &places.home } else { &places.project };
        let root = root.canonicalize().ok()?;
        // A stored module runs from a copy, so its path is not the one that `status` knows.
        let command = hook.module().is_none().then(|| hook.handler.summary());
        let key = serde_json::json!([
            root.to_string_lossy(),
            hook.origin.file,
            event,
            hook.matcher,
            command,
            what
        ]);
        let file = Log::of(places).folder().join("answers").join(digest(&key.to_string()));
        Some(Self { hook, what, file })
    }

    /// The first time counts.
    pub(crate) fn record(&self) -> io::Result<()> {
        if self.evidence().is_some() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(self.file.with_file_name(""))?;
        fs::write(
            &self.file,
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().to_string(),
        )
    }

    pub(crate) fn evidence(&self) -> Option<Evidence> {
        let seen = fs::read_to_string(&self.file).ok()?.parse().ok()?;
        let origin = &self.hook.origin;
        let text = format!("it {}", self.what);
        Some(Evidence { file: origin.file.clone(), line: origin.line, text, seen: Some(seen) })
    }
}
