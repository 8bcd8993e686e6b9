//! omp's `config.yml`, as far as it bears on hooks.

use std::{fs, time::Duration};

use hookspan_core::{Places, Scope};
use yaml_rust2::{Yaml, YamlLoader};

/// omp's own folder at each scope. The project's files hide the user's.
pub(super) const ROOTS: [(Scope, &str); 2] =
    [(Scope::Project, ".omp"), (Scope::User, "~/.omp/agent")];

/// The first value that `pick` finds in the project's settings, and then in the user's.
fn setting<T>(places: &Places, pick: impl Fn(&Yaml) -> Option<T>) -> Option<T> {
    ROOTS.iter().find_map(|(_, root)| {
        let text = fs::read_to_string(places.resolve(&format!("{root}/config.yml"))).ok()?;
        pick(YamlLoader::load_from_str(text.trim_start_matches('\u{feff}')).ok()?.first()?)
    })
}

/// The time that the settings give a `tool_call` handler, where they say.
pub(super) fn call_limit(places: &Places) -> Option<Duration> {
    setting(places, |settings| {
        let millis = settings["extensionHandlers"]["toolCallTimeoutMs"].as_i64()?;
        u64::try_from(millis).ok().filter(|&millis| millis > 0).map(Duration::from_millis)
    })
}

/// Whether the settings turn off the file `name` in `hooks/pre`.
pub(super) fn is_disabled(places: &Places, name: &str) -> bool {
    let is_its_id = |id: &Yaml| {
        id.as_str()
            .is_some_and(|id| id.starts_with("hook:pre:") && id.ends_with(&format!(":{name}")))
    };
    setting(places, |settings| Some(settings["disabledExtensions"].as_vec()?.iter().any(is_its_id)))
        .unwrap_or(false)
}

/// Whether the settings make omp ask before calls, which by default it does not.
pub(super) fn asks_for_approval(places: &Places) -> bool {
    setting(places, |settings| Some(settings["tools"]["approvalMode"].as_str()? != "yolo"))
        .unwrap_or(false)
}
