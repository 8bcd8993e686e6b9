//! Switches Codex's web search off while a hook guards the web. It runs on the model's side, where
//! no hook sees it, and it opens pages too.

use toml_edit::{DocumentMut, Item, Value};

const KEY: &str = "web_search";
const OFF: &str = "disabled";
/// The comment that marks the setting as hookspan's.
pub(super) const MARK: &str = " # hookspan: no hook can guard this search.";
/// Follows the mark, and then the user's own value as it was written.
const WAS: &str = " It was:";

/// Sets the key if the search `is_guarded`, and otherwise puts back what was there.
pub(super) fn settle(document: &mut DocumentMut, is_guarded: bool) {
    let present = document.get(KEY).and_then(Item::as_value);
    let is_off = present.and_then(Value::as_str) == Some(OFF);
    let comment = present.and_then(|value| value.decor().suffix()?.as_str());
    let earlier = comment.and_then(|text| text.strip_prefix(MARK)).map(String::from);
    match earlier {
        _ if is_guarded && is_off => {}
        Some(earlier) if is_guarded => document[KEY] = off(&earlier),
        None if is_guarded => {
            let earlier = present.map(|value| format!("{WAS}{value}").replace('\n', " "));
            document[KEY] = off(&earlier.unwrap_or_default());
        }
        Some(earlier) if is_off => {
            let line = earlier.strip_prefix(WAS).map(|value| format!("{KEY} ={value}"));
            match line.and_then(|line| line.parse::<DocumentMut>().ok()) {
                Some(own) => document[KEY] = own[KEY].clone(),
                None => drop(document.remove(KEY)),
            }
        }
        // The user has changed the value since, and it is theirs.
        _ => {}
    }
}

fn off(earlier: &str) -> Item {
    Value::from(OFF).decorated(" ", format!("{MARK}{earlier}")).into()
}
