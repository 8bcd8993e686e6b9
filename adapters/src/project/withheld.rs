//! The private part of a manifest, which is stored in a file that git ignores.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{Fault, Handler, Hook, Places, adapter::Files};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{reversal::Reversal, stored};
use crate::syntax::{secrets, text};

/// How the file's name ends.
pub(crate) const ENDING: &str = ".private.json";
const FORMAT: u32 = 1;
/// The headers whose values are never secret.
const PLAIN_HEADERS: [&str; 3] = ["accept", "content-type", "user-agent"];

/// It has the form of a model, so that `migrate --from` takes it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Withheld {
    format: u32,
    pub(crate) hooks: Vec<Hook>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) returned: Vec<Reversal>,
}

/// Whether an http hook has a secret in its URL, or a literal header value.
pub(crate) fn has_secret(hook: &Hook) -> bool {
    let Handler::Http { url, headers, .. } = &hook.handler else { return false };
    let is_plain = |(name, value): (&String, &String)| {
        secrets::is_variable(value)
            || !value.is_empty() && PLAIN_HEADERS.contains(&&*name.to_lowercase())
    };
    secrets::hide_in_urls(url) != *url || !headers.iter().all(is_plain)
}

/// A name for each hook, by which a manifest finds it on any machine. The names contain no secrets.
pub(crate) fn names(hooks: &[Hook]) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let name = |hook: &Hook| {
        let what = secrets::hide_in_urls(&hook.handler.name());
        let mut name =
            text::digest(&json!([hook.system, hook.event, hook.matcher, what]).to_string());
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    hooks.iter().map(name).collect()
}

pub(crate) fn by_name(hooks: Vec<Hook>) -> BTreeMap<String, Hook> {
    names(&hooks).into_iter().zip(hooks).collect()
}

impl Withheld {
    /// It is empty if there is no such file.
    pub(crate) fn load(places: &Places, file: &str) -> Result<Self, Fault> {
        let Some(text) = stored::read(places, file)? else { return Ok(Self::default()) };
        let way_out = "Correct the file, or move it away.";
        stored::parse(file, &text, "file of private hooks", FORMAT, way_out)
    }

    pub(crate) fn save(mut self, file: &str, files: &mut dyn Files) {
        self.format = FORMAT;
        match self.hooks.is_empty() && self.returned.is_empty() {
            true => files.remove(file),
            false => files.write(file, stored::print(&self)),
        }
    }
}
