//! Gemini CLI's files: its settings, and the folders that it trusts.

use std::path::Path;

use hookspan_core::{Origin, Places, Scope};
use serde_json::{Value, json};

use crate::command::source::{settings, settings::setting};

/// The name under which Gemini shows the bridge's entries, and lets the user switch them off.
const NAME: &str = "hookspan";

/// Gemini pastes the value of `$X` and `${X:-y}` into a command as code. It leaves `${X-y}` and
/// `${X:=y}` to the shell.
pub(super) fn complete(handler: &mut Value) {
    let line = handler["command"].as_str().unwrap_or_default().replace(":-", ":=");
    let spell = |line: String, name| line.replace(&format!("${name}"), &format!("${{{name}-}}"));
    let names = ["HOME", "HOOKSPAN_OFF", "a", "l", "m", "s"];
    handler["command"] = names.into_iter().fold(line, spell).into();
    handler["name"] = NAME.into();
    handler["env"] = json!({
        // The bash that Gemini starts would read `.bashrc` and the `BASH_ENV` file, and output from
        // either would corrupt the answer.
        "SHLVL": "1",
        "BASH_ENV": "",
        // In GitHub Actions, Gemini withholds every variable that an entry does not ask for.
        "HOOKSPAN_BIN": "${HOOKSPAN_BIN:-}",
        "HOOKSPAN_OFF": "${HOOKSPAN_OFF:-}",
    });
}

pub(super) fn user_folder(places: &Places) -> String {
    settings::moved_folder(places, "GEMINI_CLI_HOME", ".gemini")
        .unwrap_or_else(|| "~/.gemini".into())
}

pub(super) fn file(scope: Scope, places: &Places) -> Option<String> {
    match scope {
        Scope::User => Some(format!("{}/settings.json", user_folder(places))),
        Scope::Project => Some(".gemini/settings.json".into()),
        _ => None,
    }
}

/// The setting at a JSON pointer, for a session in `project`.
pub(super) fn value(project: &Path, pointer: &str) -> Option<Value> {
    let places = Places::new(project, std::env::home_dir().unwrap_or_default());
    [Scope::Project, Scope::User]
        .into_iter()
        .find_map(|scope| setting(&places, &file(scope, &places)?, pointer))
}

pub(super) fn own_hooks(scope: Scope, places: &Places) -> Vec<(Origin, String)> {
    file(scope, places).map(|file| settings::commands(scope, places, &file)).unwrap_or_default()
}

/// A project's `enabled` outranks the user's, and their lists add up.
pub(super) fn switched_off(places: &Places) -> Option<String> {
    let files =
        || [Scope::Project, Scope::User].into_iter().filter_map(|scope| file(scope, places));
    let found = |key| files().filter_map(move |file| Some((setting(places, &file, key)?, file)));
    let off = found("/hooksConfig/enabled").next().filter(|(is_on, _)| *is_on == false);
    let names_us = |(names, _): &(Value, _)| {
        names.as_array().is_some_and(|names| names.contains(&NAME.into()))
    };
    let (_, file) = off.or_else(|| found("/hooksConfig/disabled").find(names_us))?;
    Some(format!("`hooksConfig` in {file} switches the entries off"))
}

/// The user's own hooks need trust too. Of the rules that cover the project, the longest decides.
pub(super) fn is_trusted(places: &Places) -> bool {
    let folder = user_folder(places);
    let said = places.var("GEMINI_CLI_TRUST_WORKSPACE");
    if let Some(said) = said.filter(|said| said == "true" || said == "false") {
        return said == "true";
    }
    let named =
        places.var("GEMINI_CLI_TRUSTED_FOLDERS_PATH").and_then(|path| path.into_string().ok());
    let rules = setting(places, &named.unwrap_or(format!("{folder}/trustedFolders.json")), "");
    let covers = |(path, level): &(&String, &Value)| {
        let above = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        above.is_some_and(|folder| settings::holds(folder, places))
    };
    let rule = rules
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .filter(covers)
        .max_by_key(|(path, _)| path.len());
    setting(places, &format!("{folder}/settings.json"), "/security/folderTrust/enabled")
        == Some(false.into())
        || rule.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
