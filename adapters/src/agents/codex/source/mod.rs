//! Finds the hooks that Codex would load, in `hooks.json` and `config.toml`.

pub(crate) mod code;
pub(super) mod handler;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use hookspan_core::{
    Fault, Fields, Hook, Origin, Places, Scope, System,
    adapter::{
        AnswerWords, Damage, Files, HookForm, Layout, Problem, Reading, Selection, SettingsSource,
        Source, UnbridgedGuard,
    },
};

use super::{Codex, TABLE, rules};
use crate::{
    command::source::{
        entries,
        entries::Entries,
        file::{read_alone, read_file},
        words, write,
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

impl Source for Codex {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let (mut all, mut switch, mut seen) = (Reading::default(), None, BTreeSet::new());
        for (scope, name) in [Scope::User, Scope::Project]
            .into_iter()
            .flat_map(|scope| FILES.map(|name| (scope, name)))
        {
            let Some(file) =
                file(scope, places, name).filter(|file| seen.insert(places.resolve(file)))
            else {
                continue;
            };
            let Some(document) =
                read_file(&TABLE, places, scope, &file, &mut all, |one| read_document(one, scope))
            else {
                continue;
            };
            let flag = |name| document.root.get("features")?.get(name);
            if let Some(node) = flag("hooks").or_else(|| flag("codex_hooks")) {
                let found =
                    document.finding(&rules::HOOKS_DISABLED, &node.span, "hooks are switched off");
                switch = (node.to_value() == false).then(|| Problem {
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
            entries::kill(&mut all, &format!("{} switches hooks off", switch.diagnostic.file));
            all.problems.push(switch);
        }
        if !selection.at_hook_time {
            name_other_files(places, &mut all);
        }
        all
    }

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        code::obstacles(hook, places)
    }

    fn layout(&self) -> Layout {
        Layout {
            locations: &[".codex"],
            variable_files: &[],
            server_file: None,
            form: HookForm::Settings(&Codex),
        }
    }

    fn write(
        &self,
        hooks: &[Hook],
        _: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        write::write(&TABLE, hooks, scope, files)
    }
}

impl SettingsSource for Codex {
    fn words(&self, hook: &Hook, places: &Places) -> Option<BTreeSet<String>> {
        let code = words::read(hook, code::folders(hook, places));
        code.is_whole.then_some(code.words)
    }

    fn answer_words(&self) -> &'static AnswerWords {
        &words::ANSWER_WORDS
    }

    fn imports(&self) -> Option<System> {
        Some(System::Claude)
    }

    fn remove(&self, hooks: &[Hook], files: &mut dyn Files) -> Result<(), Fault> {
        write::remove(&TABLE, hooks, files)
    }

    fn write_copy(&self, hooks: &[Hook], scope: Scope, _: &Places) -> Result<String, Fault> {
        write::apart(&TABLE, hooks, scope, Fields::new())
    }

    fn read_copy(&self, file: &str, scope: Scope, places: &Places) -> Reading {
        read_alone(&TABLE, file, scope, places)
    }
}

/// The setting that switches all hooks off, as a phrase.
pub(super) fn switched_off(places: &Places) -> Option<String> {
    let problems = Codex.read(places, &Selection::default()).problems;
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
        if TABLE.rows.iter().any(|row| disk::glance(&path).contains(row.name)) {
            all.unbridged.push(UnbridgedGuard {
                origin: Origin::new(scope, places.portable(&path)),
                what: "the hooks in this file".into(),
                hook_of: None,
            });
        }
    }
}
