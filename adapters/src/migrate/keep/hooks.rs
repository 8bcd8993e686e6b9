//! Backs up the hooks that a migration removes, if they exist nowhere else.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{Fault, Hook, System, adapter::Files};
use serde_json::json;

use crate::{
    agents::adapter,
    command::source::skip_keys,
    migrate::{Plan, remaining},
    project::{
        detached,
        detached::Record,
        inventory::{Found, Location},
        manifest,
        manifest::Manifest,
        model::Model,
        stored, withheld,
        withheld::Withheld,
    },
};

/// The hooks and the texts of files that will exist once the plan is carried out.
#[derive(Default)]
struct Survivors {
    hooks: BTreeSet<String>,
    texts: BTreeSet<String>,
}

/// A hook's content as a key. It leaves out a module's text and the place where the hook is defined.
fn content(hook: &Hook) -> String {
    let mut extra = hook.extra.clone();
    extra.retain(|key, _| !skip_keys::KEYS.contains(&key.as_str()));
    let Hook { system, event, matcher, handler, options, group_extra, origin, .. } = hook;
    match hook.module() {
        Some(module) => json!([system, module.by_name.then_some(&module.path), module.options]),
        None => json!([system, event, matcher, handler, options, extra, group_extra, origin.owner]),
    }
    .to_string()
}

impl Survivors {
    fn find(earlier: &BTreeMap<System, Manifest>, plan: &Plan) -> Self {
        let mut all = Self::default();
        for host in System::ALL {
            let Some(manifest) = plan.manifests.get(host).or(earlier.get(host)) else { continue };
            all.hooks.extend(manifest.hooks.iter().map(content));
            let copies = manifest.copies.values().flat_map(BTreeMap::values);
            copies.filter_map(|copy| plan.staged.read(copy).ok()?).for_each(|it| all.add_text(&it));
        }
        for &system in System::SOURCES {
            for hook in remaining::hooks_at_home(system, plan) {
                all.hooks.insert(content(&hook));
            }
        }
        let originals = earlier.values().flat_map(|one| one.copies.values()).flatten();
        for (home, copy) in originals {
            if !remaining::leads_to(home, copy, plan) {
                plan.staged.read(home).ok().flatten().inspect(|text| all.add_text(text));
            }
        }
        let named = earlier.values().flat_map(|one| &one.models).chain(&plan.model);
        for file in named.filter(|file| !plan.staged.is_touched(file)) {
            Model::load(&plan.places, file).into_iter().for_each(|model| all.add_model(&model));
        }
        all.add_detached(plan);
        all
    }

    fn add_text(&mut self, text: &str) {
        self.texts.insert(text.replace("\r\n", "\n"));
    }

    fn has_text(&self, text: &str) -> bool {
        self.texts.contains(&text.replace("\r\n", "\n"))
    }

    fn add_model(&mut self, model: &Model) {
        self.hooks.extend(model.hooks.iter().map(content));
        model.files.values().flat_map(BTreeMap::values).for_each(|text| self.add_text(text));
    }

    fn add_detached(&mut self, plan: &Plan) {
        let record = Record::read(plan.scope, |file| plan.staged.read(file));
        for (system, part) in record.into_iter().flat_map(|record| record.systems) {
            for text in part.files.keys().filter_map(|copy| plan.staged.read(copy).ok()?) {
                self.add_text(&part.home_text(&text));
            }
            if !plan.staged.is_touched(&crate::own_files::list_path(system, plan.scope)) {
                let hooks = part.read(system, plan.scope, &plan.places).unwrap_or_default().hooks;
                self.hooks.extend(hooks.iter().map(|hook| content(&part.home_hook(hook))));
            }
        }
    }

    fn has_all_of(&self, model: &Model) -> bool {
        let mut texts = model.files.values().flat_map(BTreeMap::values);
        model.hooks.iter().all(|hook| self.hooks.contains(&content(hook)))
            && texts.all(|text| self.has_text(text))
    }
}

pub(in crate::migrate) fn keep_lost(plan: &mut Plan) -> Result<(), Fault> {
    let load = |&host: &System| Some((host, Manifest::load(&plan.places, host, plan.scope).ok()??));
    let earlier: BTreeMap<_, _> = System::ALL.iter().filter_map(load).collect();
    let hosts: Vec<_> = plan.manifests.keys().copied().collect();
    let mut survivors = None;
    for host in hosts {
        keep_unlisted(host, earlier.get(&host), plan)?;
        let Some(manifest) = earlier.get(&host) else { continue };
        if !(manifest.hooks.is_empty() && manifest.returned.is_empty()) {
            let survivors = survivors.get_or_insert_with(|| Survivors::find(&earlier, plan));
            keep_of_bridge(manifest, survivors, plan)?;
        }
    }
    Ok(())
}

/// Backs up content of a bridge's files that its manifest does not list, as can happen after a checkout.
fn keep_unlisted(host: System, earlier: Option<&Manifest>, plan: &mut Plan) -> Result<(), Fault> {
    let file = manifest::private_path(host, plan.scope);
    let known = earlier.into_iter().chain(plan.manifests.get(&host));
    let is_known = |private: Withheld| {
        private.hooks.iter().all(|hook| known.clone().any(|one| one.hooks.contains(hook)))
            && private.returned.iter().all(|it| known.clone().any(|one| one.returned.contains(it)))
    };
    if plan.staged.is_touched(&file) && !Withheld::load(&plan.places, &file).is_ok_and(is_known) {
        let text = stored::read(&plan.places, &file)?.unwrap_or_default();
        super::text(&file, text, "had hooks that its manifest does not name", plan)?;
    }
    let file = manifest::path(host, plan.scope);
    if let Some(added) = earlier.map(|one| &one.added).filter(|added| !added.is_empty())
        && !plan.staged.will_exist(&file)
    {
        super::text(&file, stored::print(added), "had keys that hookspan did not write", plan)?;
    }
    Ok(())
}

fn keep_of_bridge(
    earlier: &Manifest,
    survivors: &mut Survivors,
    plan: &mut Plan,
) -> Result<(), Fault> {
    let found = |hook, location| Found { hook, loaded_by: BTreeSet::new(), location };
    let copies_of = |hook: &Hook| earlier.copies.get(&hook.system).cloned().unwrap_or_default();
    let stored =
        earlier.hooks.iter().map(|hook| found(hook.clone(), Location::Stored(copies_of(hook))));
    let mut leaving: Vec<_> = stored.collect();
    let mut files: Vec<_> = earlier.copies.values().flat_map(BTreeMap::values).collect();
    // The undo removes the hooks that were written back home, and their source may be gone by now.
    if plan.manifests.get(&earlier.host).is_some_and(|now| now.returned.is_empty())
        && !earlier.returned.is_empty()
    {
        let staying = remaining::hooks_at_home(earlier.host, plan);
        let mut going = detached::at_home(earlier.host, plan.scope, &plan.places);
        going.retain(|hook| {
            !staying.iter().any(|one| one.handler == hook.handler && content(one) == content(hook))
        });
        leaving
            .extend(going.into_iter().map(|hook| found(hook, Location::Home(Default::default()))));
        // The settings files that list those hooks need no backup of their own.
        let searched = adapter(earlier.host).read(&plan.places, &Default::default()).searched;
        let is_list = |path: &&String| searched.iter().any(|one| one.path == **path);
        let written = earlier.returned.iter().map(|one| &one.path).filter(|path| !is_list(path));
        files.extend(written.filter(|path| !plan.staged.will_exist(path)));
    }
    // A module whose file is gone has nothing left to keep.
    leaving.retain(|one| {
        Model::of_some([one].into_iter(), &plan.places).is_ok_and(|it| !survivors.has_all_of(&it))
    });
    if !leaving.is_empty() {
        let model = Model::of_some(leaving.iter(), &plan.places)?;
        survivors.add_model(&model);
        keep_model(&model, earlier, &files, plan)?;
    }
    for file in files {
        let text = stored::read(&plan.places, file)?;
        if let Some(text) =
            text.filter(|it| plan.staged.is_touched(file) && !survivors.has_text(it))
        {
            survivors.add_text(&text);
            super::text(file, text, "had text that exists nowhere else", plan)?;
        }
    }
    Ok(())
}

/// Backs up `model`. The backup is private if any of its sources was.
fn keep_model(
    model: &Model,
    earlier: &Manifest,
    files: &[&String],
    plan: &mut Plan,
) -> Result<(), Fault> {
    let Manifest { host, scope, .. } = *earlier;
    let from = manifest::path(host, scope);
    let returned = earlier.returned.iter().map(|one| &one.path);
    let mut sources = files.iter().copied().chain(returned).chain([&from]);
    let is_private = !earlier.private.is_empty()
        || model.hooks.iter().any(withheld::has_secret)
        || sources.any(|file| plan.is_private(file));
    let path = super::stage(&super::folder(plan), "hooks.json", &from, model.to_json(), plan)?;
    plan.staged.restrict(&path, &plan.places.resolve(&from));
    let names: BTreeSet<_> =
        model.hooks.iter().map(|hook| format!("`{}`", hook.handler.name())).collect();
    plan.warnings.push(format!(
        "No other file has {}, which {} stops running. That is kept in {path}; `hookspan migrate --from {path} --to {host} --scope {scope}` brings it back.",
        Vec::from_iter(names).join(", "),
        host.title()
    ));
    plan.private.extend(is_private.then_some(path));
    Ok(())
}
