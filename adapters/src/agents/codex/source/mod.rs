//! Finds the hooks that Codex would load, in `hooks.json` and `config.toml`.

pub(crate) mod code;
pub(super) mod handler;

use std::{collections::BTreeSet, path::Path};

use hookspan_core::{
    Fields, Origin, Places, Scope, System,
    adapter::{Damage, HookForm, Layout, Problem, Reading, Selection, UnbridgedGuard},
};

use super::{TABLE, rules};
use crate::{
    command::{
        source::{
            entries::{self, Entries},
            file::read_file,
        },
        table::Loading,
    },
    disk,
    syntax::document::{Document, Node, Shape},
};

const FILES: [&str; 2] = ["hooks.json", "config.toml"];
const MANAGED: [&str; 4] =
    ["hooks.json", "config.toml", "managed_config.toml", "requirements.toml"];

/// The portable path of a file in Codex's folder. It has none for one person in one project.
pub(super) fn file(scope: Scope, places: &Places, name: &str) -> Option<String> {
    match (scope, places.var("CODEX_HOME")) {
        (Scope::Project, _) => Some(format!(".codex/{name}")),
        (Scope::User, None) => Some(format!("~/.codex/{name}")),
        (Scope::User, Some(moved)) => {
            let path = places.project.join(moved).join(name);
            let below_home =
                path.strip_prefix(&places.home).map(|rest| format!("~/{}", rest.display()));
            Some(below_home.unwrap_or_else(|_| path.display().to_string()))
        }
        _ => None,
    }
}

pub(super) static LOADING: Loading = Loading {
    layout: Layout {
        locations: &[".codex"],
        variable_files: &[],
        server_file: None,
        form: HookForm::Settings(&TABLE),
    },
    find,
    code: code::read,
    obstacles: code::obstacles,
    imports: Some(System::Claude),
    copied_settings: |_, _| Fields::new(),
    goes_in_settings: |_, _| Ok(true),
    read: read_document,
    handler: handler::read,
    cost: handler::cost,
    is_lenient: true,
    unparsed: rules::of_unparsed,
    unknown_event: &rules::UNKNOWN_EVENT,
};

fn find(places: &Places, selection: &Selection) -> Reading {
    let mut all = Reading::default();
    let mut switch = None;
    let mut seen = BTreeSet::new();
    let scopes = [Scope::User, Scope::Project];
    for (scope, name) in scopes.into_iter().flat_map(|scope| FILES.map(|name| (scope, name))) {
        let file = file(scope, places, name).filter(|file| seen.insert(places.resolve(file)));
        let Some(file) = file else { continue };
        let read = |document: &Document| read_document(document, scope);
        let Some(document) = read_file(&TABLE, places, scope, &file, &mut all, read) else {
            continue;
        };
        let flag = |name| document.root.get("features")?.get(name);
        if let Some(node) = flag("hooks").or_else(|| flag("codex_hooks")) {
            let found =
                document.finding(&rules::HOOKS_DISABLED, &node.span, "hooks are switched off");
            switch = (node.to_value() == false).then_some(Problem {
                scope,
                damage: Damage::None,
                diagnostic: found,
            });
        }
        for plugin in document.root.get("plugins").map(Node::members).unwrap_or_default() {
            let what = format!("any hooks of the plugin `{}`", plugin.key);
            all.unbridged.push(UnbridgedGuard {
                origin: Origin::new(scope, &file),
                what,
                hook_of: None,
            });
        }
    }
    if let Some(switch) = switch {
        entries::mark_all_dead(&mut all, &format!("{} switches hooks off", switch.diagnostic.file));
        all.problems.push(switch);
    }
    if !selection.at_hook_time {
        name_other_files(places, &mut all);
    }
    all
}

/// The setting that switches all hooks off, as a phrase.
pub(super) fn switched_off(places: &Places) -> Option<String> {
    let problems = find(places, &Selection::default()).problems;
    let mut findings = problems.into_iter().map(|problem| problem.diagnostic);
    let switch = findings.find(|one| one.rule == &rules::HOOKS_DISABLED)?;
    Some(format!("{}:{} switches hooks off", switch.file, switch.position.line))
}

/// The hooks of one file, and what is wrong with it.
pub(super) fn read_document(document: &Document, scope: Scope) -> Reading {
    let origin = Origin::new(scope, &document.file);
    let mut entries = Entries::new(&TABLE, document, &origin);
    let mut refuse =
        |span, why: String| entries.report(&rules::INVALID_FILE, Damage::File, span, why);
    let mut hooks = document.root.get("hooks").cloned();
    if document.file.ends_with(".toml") {
        // Approvals stand beside the events.
        if let Some(Node { shape: Shape::Object(members), .. }) = &mut hooks {
            members.retain(|member| member.key != "state");
        }
    } else if document.text.starts_with('\u{feff}') {
        refuse(&(0..0), "it starts with a byte order mark".into());
    } else if !document.root.is_object() {
        refuse(&document.root.span, "the file must be an object".into());
    } else if let Some(other) =
        document.root.members().iter().find(|one| !["hooks", "description"].contains(&&*one.key))
    {
        refuse(&other.key_span, format!("`{}` is neither `hooks` nor `description`", other.key));
    } else if let Some(Node { shape: Shape::Object(members), .. }) = document.root.get("hooks") {
        let mut seen = BTreeSet::new();
        if let Some(again) =
            members.iter().find(|one| !seen.insert(&one.key) && TABLE.row(&one.key).is_some())
        {
            refuse(&again.key_span, format!("`{}` is there twice", again.key));
        }
    }
    hooks.inspect(|hooks| entries.read(hooks));
    entries.finish()
}

/// Names the hooks that Codex also loads and no bridge carries: an administrator's, and those of folders above.
fn name_other_files(places: &Places, all: &mut Reading) {
    let above: Vec<_> = places.project.ancestors().collect();
    let root = above.iter().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let above = above[1..=root].iter().filter(|folder| **folder != places.home);
    let above = above
        .flat_map(|folder| FILES.map(|name| (Scope::Project, folder.join(".codex").join(name))));
    for (scope, path) in
        above.chain(MANAGED.map(|name| (Scope::User, Path::new("/etc/codex").join(name))))
    {
        if TABLE.rows.iter().any(|row| disk::start_of_text(&path).contains(row.name)) {
            all.unbridged.push(UnbridgedGuard {
                origin: Origin::new(scope, places.portable(&path)),
                what: "the hooks in this file".into(),
                hook_of: None,
            });
        }
    }
}
