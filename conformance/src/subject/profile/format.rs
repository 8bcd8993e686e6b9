//! The stored form of a profile, as `docs/validating.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::claims::Claims;
use super::template;
use super::tools::{Template, ToolKind};
use crate::Error;
use crate::case::stays_inside;
use crate::error::FormatError;

/// The newest profile format that this build reads.
const FORMAT: i64 = 1;
/// The placeholders that every command, variable and file may hold.
const PLACES: [&str; 5] = ["model", "project", "home", "cache", "profile"];

/// An agent that claims Claude-style hooks.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Profile {
    #[serde(rename = "format")]
    _format: i64,
    pub(super) api: ModelApi,
    /// A command that installs the agent, for the message that says it is missing.
    pub(super) install: Option<String>,
    /// Programs that the agent needs on its `PATH`, such as `node`.
    #[serde(default)]
    pub(super) needs: Vec<String>,
    pub(super) start: Start,
    #[serde(default)]
    pub(super) env: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    pub(super) files: BTreeMap<Place, Spanned<String>>,
    pub(super) settings: Settings,
    pub(super) claims: Claims,
    pub(super) tools: BTreeMap<ToolKind, Spanned<Template>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ModelApi {
    AnthropicMessages,
    OpenaiChat,
    OpenaiResponses,
    Gemini,
}

impl ModelApi {
    /// What this API's clients expect their base URL to end with.
    pub(super) fn base_path(self) -> &'static str {
        match self {
            Self::AnthropicMessages | Self::Gemini => "",
            Self::OpenaiChat | Self::OpenaiResponses => "/v1",
        }
    }
}

pub(super) type Words = Vec<Spanned<String>>;

/// How to run one prompt.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    #[serde(default)]
    pub(super) setup: Vec<Spanned<Words>>,
    pub(super) command: Spanned<Words>,
    /// In place of `command`, to take up the last conversation.
    pub(super) resume: Option<Spanned<Words>>,
    /// A command that prints the agent's version.
    pub(super) version: Option<Words>,
    /// More arguments, which approve every call in advance.
    #[serde(default)]
    pub(super) granted: Words,
    /// More arguments, with which nothing is approved and nobody can be asked.
    pub(super) asked: Option<Words>,
    /// The exit statuses that do not count as a crash.
    #[serde(default = "success_alone")]
    pub(super) exits: BTreeSet<i32>,
}

fn success_alone() -> BTreeSet<i32> {
    [0].into()
}

impl Start {
    pub(super) fn commands(&self) -> impl Iterator<Item = &Spanned<Words>> {
        self.setup.iter().chain([&self.command]).chain(&self.resume)
    }
}

/// Where the agent reads what Claude Code reads from each of its files.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    project: Place,
    local: Option<Place>,
    user: Option<Place>,
    pub(super) mcp: Option<Place>,
}

impl Settings {
    /// Each of Claude Code's settings files, with the agent's place for it.
    pub(super) fn scopes(&self) -> [(&'static str, Option<&Place>); 3] {
        [
            (".claude/settings.json", Some(&self.project)),
            (".claude/settings.local.json", self.local.as_ref()),
            ("~/.claude/settings.json", self.user.as_ref()),
        ]
    }
}

/// A path in the project, or in HOME after `~/`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Place(pub(super) String);

impl TryFrom<String> for Place {
    type Error = FormatError;

    fn try_from(path: String) -> Result<Self, FormatError> {
        if stays_inside(path.strip_prefix("~/").unwrap_or(&path)) {
            Ok(Self(path))
        } else {
            Err(FormatError::Path {
                path,
                rule: "must be a relative path without `..`, or such a path after `~/`",
            })
        }
    }
}

impl Profile {
    /// Reads a profile from `text`; `file` is named in errors.
    pub(super) fn parse(file: &Path, text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Spanned<i64>,
        }
        let at = |offset, message| Error::at(file, text, offset, message);
        let refused = |error: toml::de::Error| {
            at(error.span().map_or(0, |span| span.start), error.message().into())
        };
        let Versioned { format } = toml::from_str(text).map_err(refused)?;
        if *format.get_ref() != FORMAT {
            let message =
                format!("this is profile format {format}, and this hookspan reads format {FORMAT}");
            return Err(at(format.span().start, message));
        }
        let profile: Self = toml::from_str(text).map_err(refused)?;
        profile.check().map_err(|(offset, message)| at(offset, message))?;
        Ok(profile)
    }

    /// An error comes with the offset to point at.
    fn check(&self) -> Result<(), (usize, String)> {
        let start = &self.start;
        if let Some(empty) = start.commands().find(|words| words.get_ref().is_empty()) {
            return Err((empty.span().start, "a command starts with its program".into()));
        }
        let with_prompt = [&PLACES[..], &["prompt"]].concat();
        let words = start.commands().flat_map(Spanned::get_ref);
        let words = words.chain(&start.granted).chain(start.asked.iter().flatten());
        let texts = self.env.values().chain(self.files.values());
        let uses = words.map(|word| (word, &with_prompt[..]));
        for (text, known) in uses.chain(texts.map(|text| (text, &PLACES[..]))) {
            template::check(text.get_ref(), known)
                .map_err(|why| (text.span().start, why.to_string()))?;
        }
        for command in [&start.command].into_iter().chain(&start.resume) {
            if !command.get_ref().iter().any(|word| word.get_ref().contains("{{prompt}}")) {
                return Err((command.span().start, "the command lacks `{{prompt}}`".into()));
            }
        }
        for (kind, tool) in &self.tools {
            let Template { name, input } = tool.get_ref();
            template::check(
                &Value::from_iter([name.as_str().into(), input.clone()]).to_string(),
                kind.placeholders(),
            )
            .map_err(|why| (tool.span().start, why.to_string()))?;
        }
        Ok(())
    }
}
