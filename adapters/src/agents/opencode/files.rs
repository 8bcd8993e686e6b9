//! opencode's folders: where the shim goes, the plugins beside it, and what keeps them from loading.

use hookspan_core::{Origin, Places, Scope};

use crate::{command::source::settings, disk, module::shim, syntax::document::Node};

fn folder(scope: Scope, places: &Places) -> String {
    match scope {
        Scope::User => settings::moved_folder(places, "XDG_CONFIG_HOME", "opencode")
            .unwrap_or_else(|| "~/.config/opencode".into()),
        _ => ".opencode".into(),
    }
}

/// The shim's portable path. It finds its manifest by its own name.
pub(super) fn shim(scope: Scope, places: &Places) -> String {
    let name = if scope == Scope::Project { String::new() } else { format!(".{scope}") };
    format!("{}/plugins/hookspan{name}.ts", folder(scope, places))
}

/// Whether a file of code is a plugin of the user's.
pub(crate) fn is_plugin(file: &str, text: &str) -> bool {
    let marks = [
        "@opencode-ai/plugin",
        "\"tool.execute.before\"",
        "'tool.execute.before'",
        "\"tool.execute.after\"",
    ];
    let is_code = [".ts", ".js", ".mjs"].iter().any(|suffix| file.ends_with(suffix));
    let is_theirs =
        file.contains(".opencode/plugin") || marks.iter().any(|mark| text.contains(mark));
    is_code && is_theirs && !shim::is_shim(text)
}

/// The plugins in opencode's folders, and those that its settings name.
pub(super) fn plugins(scope: Scope, places: &Places) -> Vec<(Origin, String)> {
    let folder = folder(scope, places);
    let mut found = Vec::new();
    if scope == Scope::Local {
        return found;
    }
    for file in ["plugin", "plugins"].map(|name| disk::entries(places, &format!("{folder}/{name}")))
    {
        for file in file.iter().filter(|file| !shim::is_at(&places.resolve(file))) {
            let name = file.rsplit('/').next().filter(|name| !name.starts_with('.'));
            found.extend(name.map(|name| (Origin::new(scope, file), name.into())));
        }
    }
    found.sort_by(|a, b| a.1.cmp(&b.1));
    let roots = [Some(format!("{folder}/")), (scope == Scope::Project).then(String::new)];
    let files = roots
        .iter()
        .flatten()
        .flat_map(|root| ["json", "jsonc"].map(|end| format!("{root}opencode.{end}")));
    for document in files.filter_map(|file| settings::read(places, &file)) {
        let lists = ["plugin", "plugins"].map(|key| document.root.get(key).and_then(Node::items));
        for node in lists.into_iter().flatten().flatten() {
            let name =
                node.get("package").or(node.items().and_then(<[Node]>::first)).unwrap_or(node);
            found.push((
                settings::origin(scope, &document, node),
                name.as_str().unwrap_or("a plugin").into(),
            ));
        }
    }
    found
}

/// The variable that keeps opencode from loading the shim of `scope`.
pub(super) fn switched_off(scope: Scope, places: &Places, version: Option<&str>) -> Option<String> {
    let of_version_1 =
        version.is_none_or(|version| !version.starts_with("2.")).then_some("OPENCODE_PURE");
    let of_project = (scope != Scope::User).then_some("OPENCODE_DISABLE_PROJECT_CONFIG");
    let is_on = |name: &&str| {
        places.var(name).is_some_and(|is| is == "1" || is.eq_ignore_ascii_case("true"))
    };
    let name = of_version_1.into_iter().chain(of_project).find(is_on)?;
    Some(format!("{name} keeps opencode from loading the plugin"))
}
