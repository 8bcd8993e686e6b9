//! Keeps passwords out of reports.

use std::{cmp::Reverse, collections::BTreeSet};

use hookspan_core::Places;

use super::inventory::Inventory;
pub use crate::syntax::secrets::{hide, hide_in_place};
use crate::{disk, syntax::secrets};

/// The passwords, tokens and keys that a project's settings hold.
#[derive(Clone, Debug)]
pub struct Known(Vec<String>);

impl Known {
    /// The secrets in the hooks of `inventory`, and in the files that were searched.
    pub fn of(inventory: &Inventory, places: &Places) -> Self {
        let files =
            inventory.searched.iter().map(|one| disk::start_of_text(&places.resolve(&one.path)));
        let hooks = inventory.hooks.iter().map(|found| serde_json::json!(found.hook.handler));
        let texts = files.chain(hooks.map(|handler| handler.to_string()));
        let all: BTreeSet<_> = texts.flat_map(|text| secrets::values(&text)).collect();
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|secret| Reverse(secret.len()));
        Self(all)
    }

    /// `text` with `***` for each of them.
    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, secrets::MASK))
    }
}
