//! Installs the shim at each scope, and finds out what would keep omp from loading it.

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};

use crate::{
    agents::omp::source::{
        folders::Folders,
        settings::{Settings, texts},
    },
    module::shim,
};

/// The shim's sources. The first one opens with the line by which a shim is known.
const PARTS: [&str; 9] = [
    include_str!("shim.ts"),
    shim::LINK,
    include_str!("shim/common.ts"),
    include_str!("shim/bridge.ts"),
    include_str!("shim/session.ts"),
    include_str!("shim/watch.ts"),
    include_str!("shim/isolation.ts"),
    include_str!("shim/actions.ts"),
    include_str!("shim/services.ts"),
];

/// The shim, the same at every scope. It is one file, since omp loads each in the folder as a hook.
pub(crate) fn shim_text() -> String {
    shim::join(&PARTS)
}

/// Each scope has its own name, because omp lets a project's file hide the user's of equal name.
fn shim_name(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "hookspan.user.ts",
        Scope::Local => "hookspan.local.ts",
        Scope::Project => "hookspan.ts",
    }
}

/// The shim's portable path. The user's follows the profile that is in use.
pub(crate) fn shim_path(scope: Scope, places: &Places) -> String {
    if scope != Scope::User {
        return default_path(scope);
    }
    let root = places.portable(&Folders::of_user(places).agent);
    format!("{root}/hooks/pre/{}", shim_name(scope))
}

/// The shim's portable path under the default profile.
fn default_path(scope: Scope) -> String {
    let root = if scope == Scope::User { "~/.omp/agent" } else { ".omp" };
    format!("{root}/hooks/pre/{}", shim_name(scope))
}

/// The shims outside the default folder that the receipt lists, and the one for this profile.
fn in_other_profiles(bridge: &Registration<'_>) -> Vec<String> {
    let mut paths = texts(&bridge.receipt["shims"]);
    paths.push(shim_path(bridge.scope, bridge.places));
    paths.retain(|path| bridge.scope == Scope::User && *path != default_path(Scope::User));
    paths.sort();
    paths.dedup();
    paths
}

pub(crate) fn register(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
    shim::install(&shim_path(bridge.scope, bridge.places), &shim_text(), files)?;
    let shims = in_other_profiles(bridge);
    Ok(if shims.is_empty() { Value::Null } else { json!({"shims": shims}) })
}

/// Every profile's shim goes, since they share one manifest.
pub(crate) fn unregister(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
    let mut paths = in_other_profiles(bridge).into_iter().chain([default_path(bridge.scope)]);
    paths.try_for_each(|path| shim::remove(&path, files))
}

/// Why an omp that starts in the project would not load the shim of `scope`.
pub(crate) fn why_ignored(scope: Scope, places: &Places) -> Option<String> {
    let settings = Settings::of(places);
    let name = shim_name(scope);
    let id = format!("hook:pre:{}:{name}", name.trim_end_matches(".ts"));
    if settings.list("disabledExtensions").1.contains(&id) {
        Some("`disabledExtensions` turns it off".into())
    } else if settings.turns_off("native", places) {
        Some("`native` in `disabledProviders` turns off omp's own hook folders".into())
    } else if scope == Scope::User && Folders::of(places).agent != Folders::of_user(places).agent {
        Some("the project's `.env` moves omp's user folder".into())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{agents::omp::Project, fixture::Memory};

    #[test]
    fn a_users_shim_follows_the_profile_and_is_removed_from_any() {
        let plain = Project::with(&[]).places;
        let work = plain.clone().with_vars([("OMP_PROFILE", "work")]);
        let mut files = Memory::default();
        let bridge = |receipt, places| Registration {
            receipt,
            ..Registration::new(Scope::User, "", places)
        };
        let receipt = register(&bridge(&Value::Null, &work), &mut files).unwrap();
        let written: Vec<_> = files.0.keys().collect();
        assert_eq!(written, ["~/.omp/profiles/work/agent/hooks/pre/hookspan.user.ts"]);
        unregister(&bridge(&receipt, &plain), &mut files).unwrap();
        assert_eq!(files, Memory::default());
    }

    #[test]
    fn settings_that_keep_the_shim_from_loading_are_named() {
        for (file, text) in [
            (
                ".omp/settings.json",
                r#"{"disabledExtensions": ["hook:pre:hookspan.user:hookspan.user.ts"]}"#,
            ),
            (".omp/config.yml", "disabledProviders: [native]"),
            (".env", "PI_CODING_AGENT_DIR=elsewhere"),
        ] {
            assert!(
                why_ignored(Scope::User, &Project::with(&[(file, text)]).places).is_some(),
                "{file}"
            );
        }
        assert_eq!(why_ignored(Scope::User, &Project::with(&[]).places), None);
    }
}
