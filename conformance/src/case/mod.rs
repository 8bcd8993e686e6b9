//! The stored form of a case, as `docs/cases.md` describes it.

mod expect;
mod files;
mod json;
mod numbering;
mod services;
mod setup;
mod step;
#[cfg(test)]
mod tests;
mod turn;
pub(crate) mod user_test;

use std::collections::BTreeMap;
use std::path::Path;

use hookspan_core::{System, absolute};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::expect::{Expectation, Part, Probe, Test, Thread, Which};
pub(crate) use self::files::{Entry, Files, HookFile, stays_inside};
pub(crate) use self::json::{rewrite_strings, text_of};
pub(crate) use self::services::{Endpoint, Judge, McpTool};
pub(crate) use self::setup::{Binary, Setup};
pub(crate) use self::step::{Action, Call, Change, Reply, Step};
#[cfg(test)]
pub(crate) use self::tests::sample;
pub(crate) use self::turn::Turn;
use crate::error::FormatError;
use crate::level::Level;
use crate::{Error, input};

/// The newest case format that this build reads.
const FORMAT: u64 = 1;
/// The keys that describe a case, and have no effect on how it is played or judged.
const DESCRIPTIVE_KEYS: [&str; 4] = ["shows", "requirement", "level", "confirmed"];

/// Hooks, a scripted conversation, and what must be observed from outside.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// `<dialect>/<group>/<name>`, from the file's path.
    #[serde(skip)]
    pub id: String,
    /// The system in whose format the hooks are written. It is the first part of the id.
    #[serde(skip, default = "until_the_id_is_known")]
    #[doc(hidden)]
    pub dialect: System,
    /// One sentence on what the case shows.
    #[doc(hidden)]
    pub shows: String,
    /// The id of the requirement in the specification.
    #[doc(hidden)]
    pub requirement: String,
    #[doc(hidden)]
    pub level: Level,
    /// The version of the dialect's own agent that confirmed the case.
    #[doc(hidden)]
    pub confirmed: String,
    /// Free labels; `documented` takes the case out of the score.
    #[serde(default)]
    #[doc(hidden)]
    pub tags: Vec<String>,
    #[serde(rename = "format")]
    _format: u64,
    pub(crate) home_only: Option<String>,
    /// The only system on which it holds.
    pub(crate) platform: Option<Platform>,
    #[serde(default)]
    pub(crate) excused_by: Vec<String>,
    #[serde(default = "default_folder")]
    pub(crate) folder: String,
    hooks: Option<files::CommandHooks>,
    #[serde(default)]
    pub(crate) files: Files,
    #[serde(default)]
    pub(crate) home: Files,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) setup: Setup,
    /// The folder in which the agent is started, from the project.
    pub(crate) start: Option<String>,
    #[serde(default)]
    pub(crate) binary: Binary,
    pub(crate) login_shell: Option<String>,
    /// The agents that are played in their own sandbox.
    #[serde(default)]
    pub(crate) sandbox: Vec<System>,
    /// The folders whose trust the agent has stored, from the project.
    pub(crate) trusted: Option<Vec<String>>,
    /// Whether the user skips the agent's review of hooks.
    #[serde(default)]
    pub(crate) unapproved: bool,
    #[serde(default)]
    pub(crate) record_status: bool,
    /// Whether `hookspan verify` runs after a bridged conversation.
    #[serde(default)]
    pub(crate) record_verify: bool,
    #[serde(default)]
    pub(crate) hook_paths: Vec<String>,
    #[serde(default)]
    pub(crate) plugin_dirs: Vec<String>,
    #[serde(default)]
    pub(crate) args: BTreeMap<System, Vec<String>>,
    #[serde(default)]
    pub(crate) edit_mode: EditMode,
    #[serde(default)]
    pub(crate) permissions: Permissions,
    pub(crate) dialog: Option<Dialog>,
    pub(crate) dialog_after: Option<String>,
    #[serde(default)]
    pub(crate) may_quit: bool,
    /// The hooks in the project change before a resume, which a person must accept under Codex.
    #[serde(default)]
    pub(crate) changes_hooks: bool,
    #[serde(default = "default_timeout")]
    pub(crate) timeout: u32,
    prompt: Option<String>,
    steps: Option<Vec<Reply>>,
    #[serde(default)]
    pub(crate) turns: Vec<Turn>,
    #[serde(default)]
    pub(crate) judges: Vec<Judge>,
    #[serde(default)]
    pub(crate) http: BTreeMap<String, Endpoint>,
    #[serde(default)]
    pub(crate) mcp: BTreeMap<String, BTreeMap<String, McpTool>>,
    pub(crate) expect: Vec<Expectation>,
    /// The user's test that this case was made from.
    #[serde(skip)]
    pub(crate) scenario: Option<std::sync::Arc<self::user_test::Scenario>>,
    #[serde(skip)]
    source: Value,
}

fn until_the_id_is_known() -> System {
    System::Claude
}

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Platform {
    Linux,
    Macos,
}

impl Platform {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Platform::Linux => "linux",
            Platform::Macos => "macos",
        }
    }
}

fn default_folder() -> String {
    "my project".into()
}

fn default_timeout() -> u32 {
    150
}

/// The form that omp's `edit` tool takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EditMode {
    #[default]
    Hashline,
    Replace,
    Patch,
    ApplyPatch,
    Sloppy,
}

/// Whether tool calls are approved in advance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Permissions {
    #[default]
    Granted,
    Asked,
}

/// How the user answers every dialog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dialog {
    Approve,
    Reject,
}

impl Case {
    /// Reads the case `id` from `text`; `file` is named in errors.
    pub(crate) fn parse(id: &str, file: &Path, text: &str) -> Result<Self, Error> {
        let at = |key: &str, message: String| {
            let line =
                text.lines().position(|line| line.contains(&format!("\"{key}\":"))).unwrap_or(0)
                    + 1;
            Error::Malformed { file: file.into(), line, column: 1, message }
        };
        let source = input::versioned(file, text, "case", FORMAT)?;
        let dialect = match id.split('/').collect::<Vec<_>>()[..] {
            [dialect, _, _] => {
                dialect.parse::<System>().map_err(|unknown| at("", unknown.to_string()))?
            }
            _ => return Err(at("", "a case belongs at <dialect>/<group>/<name>.json".into())),
        };
        let case: Self = serde_json::from_str(text).map_err(|error| Error::json(file, &error))?;
        Self { id: id.into(), dialect, source, ..case }
            .expand()
            .and_then(Self::require_control)
            .map_err(|(key, message)| at(key, message))
    }

    /// The case that `source` describes, which need not have a positive control.
    pub(crate) fn of(id: &str, dialect: System, source: Value) -> Result<Self, FormatError> {
        let case = Self::deserialize(&source)?;
        Self { id: id.into(), dialect, source, ..case }
            .expand()
            .map_err(|(_, message)| FormatError::Inconsistent(message))
    }

    /// The same case with each `{{name}}` replaced, in every string.
    pub(crate) fn resolve(&self, places: &[(&str, String)]) -> Result<Self, FormatError> {
        let mut source = self.source.clone();
        rewrite_strings(&mut source, &|text| {
            places.iter().fold(text.into(), |text: String, (name, place)| {
                text.replace(&format!("{{{{{name}}}}}"), place)
            })
        });
        Self::of(&self.id, self.dialect, source)
    }

    /// Whether the case follows an agent's manual rather than the agent, and so stays out of the score.
    #[doc(hidden)]
    pub fn is_documented(&self) -> bool {
        self.has_tag("documented")
    }

    /// Whether it looks at every request, so that an agent must also make those for a title.
    pub(crate) fn watches_all_requests(&self) -> bool {
        self.expect.iter().any(|expectation| matches!(expectation.probe, Probe::NeverSent(_)))
    }

    pub(crate) fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// The case as it is written.
    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// Identifies what is played and what is expected. It is stored with each result, so it must be the
    /// same on every machine and in every version. Editing the case's prose does not change it.
    #[doc(hidden)]
    pub fn digest(&self) -> String {
        let mut fields = self.source.as_object().cloned().unwrap_or_default();
        fields.retain(|key, _| !DESCRIPTIVE_KEYS.contains(&key.as_str()));
        fields.insert("home_only".into(), self.is_home_only().into());
        fields.sort_keys();
        let expectations = fields.get_mut("expect").and_then(Value::as_array_mut);
        for expectation in expectations.into_iter().flatten().filter_map(Value::as_object_mut) {
            expectation.shift_remove("name");
        }
        // 64-bit FNV-1a, because the standard library's hash may change between releases.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3);
        let hash = Value::Object(fields).to_string().bytes().fold(0xcbf2_9ce4_8422_2325, step);
        format!("{:012x}", hash >> 16)
    }

    /// Whether the case is about something that only the dialect's own agent has.
    #[doc(hidden)]
    pub fn is_home_only(&self) -> bool {
        self.home_only.is_some()
    }

    /// Every scripted call, those of subagents and judges included.
    pub(crate) fn calls(&self) -> Vec<&Step> {
        let replies = self
            .turns
            .iter()
            .map(Turn::replies)
            .chain(self.judges.iter().map(|judge| &judge.steps[..]));
        replies.flat_map(step::calls).collect()
    }

    /// Expands the shorthands and checks the rules that span several fields. An error comes with the
    /// key at fault.
    fn expand(mut self) -> Result<Self, (&'static str, String)> {
        if let Some(hooks) = self.hooks.take() {
            hooks
                .add_to(&mut self.files, self.dialect)
                .map_err(|error| ("hooks", error.to_string()))?;
        }
        if self.turns.is_empty() {
            let text = self.prompt.take().unwrap_or_else(|| turn::DEFAULT_PROMPT.into());
            self.turns.push(Turn::Prompt { text, replies: self.steps.take().unwrap_or_default() });
        } else if self.prompt.is_some() || self.steps.is_some() {
            return Err(("turns", "give either `turns`, or `prompt` and `steps`".into()));
        }
        if !files::stays_inside(&self.folder) {
            return Err(("folder", "`folder` must be a relative path without `..`".into()));
        }
        // The agent may start beside the project, but only within the temporary folder.
        let work = Path::new("/work");
        let is_inside = |path: &String| {
            absolute(path, &work.join(&self.folder), Path::new("/")).starts_with(work)
        };
        for (key, folder) in [("start", &self.start), ("migrate", &self.setup.migrate_in)] {
            if !folder.iter().all(is_inside) {
                return Err((key, format!("`{key}` must name a folder in or beside the project")));
            }
        }
        if self.judges.iter().any(|judge| judge.marker.is_empty() || judge.answers.is_empty()) {
            return Err(("judges", "a judge needs a marker and at least one answer".into()));
        }
        if self
            .http
            .values()
            .filter_map(|endpoint| endpoint.status)
            .any(|status| !(200..600).contains(&status))
        {
            return Err(("http", "an endpoint's status must be from 200 to 599".into()));
        }
        let calls = numbering::prepare(&mut self.turns, &mut self.judges, &self.files);
        for expectation in &self.expect {
            if let Probe::Result { step, .. } = expectation.probe
                && !(1..=calls).contains(&step)
            {
                return Err((
                    "expect",
                    format!("there is no call {step}: the case has {calls}, counted from 1"),
                ));
            }
        }
        Ok(self)
    }

    fn require_control(self) -> Result<Self, (&'static str, String)> {
        let counts = |expectation: &&Expectation| !expectation.home || self.home_only.is_some();
        if !self.expect.iter().filter(counts).any(Expectation::is_positive) {
            let message = "the case has no positive control: expect something to happen on every subject, such as a line in the trace";
            return Err(("expect", message.into()));
        }
        Ok(self)
    }
}
