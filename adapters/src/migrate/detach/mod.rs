//! Writes the detached copy, keeps the user's edits to it, and removes it once nothing needs it.

mod missing;
mod spare;
mod take;

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Fault, Hook, Origin, Places, Scope, System,
    adapter::{Files, Scan, SearchedPath},
};

use self::{spare::CopyState, take::FilesToCopy};
use super::{Plan, keep, remaining};
use crate::{
    agents::{adapter, table},
    git::tracking::Tracking,
    loss::NOT_DETACHED,
    own_files::{FOLDER, list_path},
    project::{
        detached::{self, Digests, Part, Record, fingerprint},
        grade::Row,
        manifest,
        model::require_imports,
        stored,
    },
    syntax::text::{digest, has_digest, is_same_text},
};

const OUTDATED: &str = "had text that its original no longer has";

/// A hook of the copy.
pub(super) struct Copied {
    /// The hook as it runs from the copy.
    pub(super) hook: Hook,
    /// The files that it may need and that the copy lacks.
    pub(super) missing: BTreeSet<String>,
}

impl Copied {
    /// Changes the original hook's row into the copy's. The original was graded because the copy is not
    /// on disk yet.
    pub(super) fn update_row(&self, row: &mut Row) {
        if self.hook.origin.line.is_none() && self.hook.module().is_none() {
            row.line = None;
        }
        row.hook = self.hook.clone();
        row.losses.extend(self.missing.iter().map(|what| (&NOT_DETACHED, what.clone())));
    }
}

/// Why a hook cannot be listed in the copy, if it cannot.
pub(super) fn why_not_copied(hook: &Hook, places: &Places) -> Option<String> {
    let Origin { file, plugin, .. } = &hook.origin;
    let is_loose = match plugin {
        Some(plugin) => !places.resolve(file).starts_with(places.resolve(&plugin.root)),
        None => file.ends_with(".md"),
    };
    is_loose.then(|| format!("the hook stands in {file}, which is not copied"))
}

/// The state of one `migrate --detach`.
pub(super) struct Detacher<'a> {
    pub(super) places: &'a Places,
    pub(super) scope: Scope,
    /// Every hook that is being detached, of all systems.
    pub(super) all: &'a [&'a Hook],
    pub(super) searched: &'a [SearchedPath],
}

impl Detacher<'_> {
    /// The agent folders that the copy replaces: those of the hooks' systems, and any other that holds
    /// one of the hooks.
    fn folders(&self) -> Vec<&'static str> {
        let marks = |&system: &System| {
            let marks = adapter(system).locations();
            marks.iter().filter(move |mark| {
                let holds = |hook: &Hook| hook.origin.file.split('/').any(|part| part == **mark);
                let is_folder = mark.starts_with('.') && !mark.ends_with("-plugin");
                is_folder && self.all.iter().any(|hook| hook.system == system || holds(hook))
            })
        };
        System::SOURCES.iter().flat_map(marks).copied().collect()
    }

    /// Stages the copy of one system's `hooks`, and returns the copied form of each.
    pub(super) fn copy(
        &self,
        system: System,
        hooks: &[(Hook, Scan)],
        record: &mut Record,
        plan: &mut Plan,
    ) -> Result<Vec<Copied>, Fault> {
        let Self { places, scope, .. } = *self;
        let settings =
            self.searched.iter().map(|searched| places.resolve(&searched.path)).collect();
        let folders = self.folders();
        let tracking = Tracking::new(places, plan.staged.root());
        let mut chosen = FilesToCopy::new(places, scope, &tracking, &folders, &settings);
        for (hook, scan) in hooks {
            require_imports(scan)?;
            chosen.add(hook, scan);
        }
        let list = list_path(system, scope);
        let scripts = missing::scripts_by_name(&chosen);
        let copied = |(hook, scan): &(Hook, Scan)| {
            let mut copy = chosen.rewritten_hook(hook);
            if copy.origin.plugin.is_none() {
                let file = copy.module().map_or(&list, |module| &module.path);
                copy.origin = Origin::new(scope, file);
            }
            Copied { hook: copy, missing: missing::find(&chosen, &scripts, hook, scan) }
        };
        let copies: Vec<_> = hooks.iter().map(copied).collect();

        let mut part = Part::default();
        let at_home = hooks.iter().map(|(hook, _)| hook).chain(self.all.iter().copied());
        part.originals = at_home.filter(|hook| hook.system == system).map(fingerprint).collect();
        let lacking = copies.iter().filter(|one| !one.missing.is_empty());
        part.missing = lacking.map(|one| (fingerprint(&one.hook), one.missing.clone())).collect();
        part.plugins = copies.iter().filter_map(|one| one.hook.origin.plugin.clone()).collect();
        part.plugins.dedup();
        let roots = chosen.roots.iter().map(|(home, copy)| (copy.clone(), places.portable(home)));
        // An absolute path must not go into a file that the team commits.
        part.roots = roots.filter(|(_, home)| !home.starts_with('/')).collect();
        let earlier = record.systems.remove(&system).unwrap_or_default();
        self.warn_of_dropped(system, &earlier, &part, plan)?;

        let listed = copies.iter().map(|one| one.hook.clone());
        let listed: Vec<_> = listed.filter(|hook| hook.origin.plugin.is_none()).collect();
        let text = match adapter(system).settings() {
            Some(settings) => settings.write_copy(&listed, scope, places)?,
            None => detached::list_modules(&listed),
        };
        let first = hooks.iter().map(|(hook, _)| hook).find(|hook| hook.module().is_none());
        first.inspect(|hook| plan.staged.take_mode(&list, &places.resolve(&hook.origin.file)));
        let mut private = chosen.private_copies();
        private.retain(|copy| !is_reserved(copy));
        // The list holds text from the hooks' settings files, and the variables from this scope's settings.
        let settings = table(system).and_then(|table| (table.settings.file)(scope, places));
        let is_own_file = |hook: &Hook| hook.module().is_some_and(|it| it.path == hook.origin.file);
        let entries = hooks.iter().map(|(hook, _)| hook).filter(|hook| !is_own_file(hook));
        let origins = entries.map(|hook| &hook.origin).filter(|origin| origin.plugin.is_none());
        let sources: BTreeSet<_> = origins.map(|origin| &origin.file).chain(&settings).collect();
        if sources.iter().any(|file| places.resolve(file).is_file() && plan.is_private(file)) {
            private.insert(list.clone());
        }
        tracking.require_answers()?;
        let mut texts = BTreeMap::from([(list, (text, None))]);
        let mut changed = Vec::new();
        for (home, text) in &chosen.texts {
            let Some(copy) = chosen.copy_of(home) else { continue };
            if let Some(last) = calls_its_copy(text, &copy, &earlier, plan)? {
                part.files.insert(copy, Digests { copy: last, home: Some(digest(text)) });
                continue;
            }
            let rewritten = chosen.rewritten_file(home, text);
            changed.extend((rewritten != *text).then(|| copy.clone()));
            plan.staged.take_mode(&copy, home);
            let other = texts.insert(copy.clone(), (rewritten.clone(), Some(digest(text))));
            if other.is_some_and(|(other, _)| other != rewritten) || is_reserved(&copy) {
                return Err(in_the_way(&places.portable(home), &copy));
            }
        }
        for (copy, (text, home)) in texts {
            part.files.insert(copy.clone(), Digests { copy: digest(&text), home });
            merge(&copy, text.clone(), &earlier, &part, plan)?;
            // The user's edits to a private copy are private too.
            if !private.contains(&copy) && plan.staged.read(&copy)? == Some(text) {
                plan.set_private(&copy, false);
            }
        }
        plan.private.extend(private);
        // A copy whose original is gone is the only text left, so it stays.
        let callers = remaining::hooks_at_home(system, plan);
        for copy in earlier.files.keys().filter(|copy| !part.files.contains_key(*copy)) {
            remove(copy, spare::state(copy, &earlier, &callers, plan), record, plan)?;
        }
        plan.notes.push(format!(
            "{}'s hooks are now listed in {}. From now on, edit that and the copies beside it.",
            system.title(),
            list_path(system, scope)
        ));
        if !changed.is_empty() {
            let files = changed.join(", ");
            plan.notes
                .push(format!("Paths into the agent's folder now lead to the copy in {files}."));
        }
        record.systems.insert(system, part);
        Ok(copies)
    }

    /// Warns of each hook that drops out of the copy. If all would, the user has probably left the
    /// agent, so it fails.
    fn warn_of_dropped(
        &self,
        system: System,
        earlier: &Part,
        new: &Part,
        plan: &mut Plan,
    ) -> Result<(), Fault> {
        let hooks = earlier.read(system, self.scope, self.places).unwrap_or_default().hooks;
        let is_dropped = |hook: &&Hook| {
            let original = fingerprint(&earlier.home_hook(hook));
            earlier.originals.contains(&original) && !new.originals.contains(&original)
        };
        let dropped: Vec<_> = hooks.iter().filter(is_dropped).collect();
        if !dropped.is_empty() && earlier.originals.is_disjoint(&new.originals) {
            let cause = format!("{} has none of these hooks any more", system.title());
            let way_out =
                "Make the change in this file. To start again from the agent's hooks, remove it.";
            return Err(Fault::new(list_path(system, self.scope), cause, way_out));
        }
        plan.warnings.extend(dropped.iter().map(|hook| {
            format!("`{}` is no longer in the source, so it leaves the copy.", hook.handler.name())
        }));
        Ok(())
    }
}

/// Whether this path is reserved for a bridge's own files.
fn is_reserved(copy: &str) -> bool {
    let first = copy.trim_start_matches("~/").split('/').nth(1).unwrap_or_default();
    let stem = first.split('.').next().unwrap_or_default();
    stem == "detached" || stem.parse::<System>().is_ok()
}

fn in_the_way(home: &str, copy: &str) -> Fault {
    let cause = format!("its copy would be {copy}, and another file needs that name");
    Fault::new(home, cause, "Rename one of them, then detach again.")
}

/// If the original now just runs its copy, the copy must not be overwritten. Returns its recorded
/// digest in that case.
fn calls_its_copy(
    original: &str,
    copy: &str,
    earlier: &Part,
    plan: &mut Plan,
) -> Result<Option<String>, Fault> {
    let Some((last, present)) = earlier.files.get(copy).zip(plan.staged.read(copy)?) else {
        return Ok(None);
    };
    if present == original || !spare::now_calls(original, copy, &earlier.home_text(&present)) {
        return Ok(None);
    }
    plan.warnings.push(format!("{copy} stays as it is, since its original now names it."));
    Ok(Some(last.copy.clone()))
}

/// Writes a file of the copy, but keeps the user's edits if the original has not changed since the last
/// `--detach`.
fn merge(
    copy: &str,
    text: String,
    earlier: &Part,
    new: &Part,
    plan: &mut Plan,
) -> Result<(), Fault> {
    let present = plan.staged.read(copy)?.filter(|present| *present != text);
    match (present, earlier.files.get(copy)) {
        (None, _) => plan.staged.write(copy, text),
        (Some(_), Some(last)) if digest(&text) == last.copy => {}
        (Some(present), Some(last)) if has_digest(&present, &last.copy) => {
            // If the original has only gained lines, nothing is lost and no backup is needed.
            let mut lines = text.lines().map(|line| line.trim_end_matches(','));
            if !present.lines().all(|old| lines.any(|line| line == old.trim_end_matches(','))) {
                keep::text(copy, present, OUTDATED, plan)?;
            }
            plan.staged.write(copy, text)
        }
        (Some(_), Some(last)) if has_digest(&text, &last.copy) => {}
        (Some(present), _) if is_same_text(&present, &text) => {}
        (Some(_), Some(_)) => {
            let cause = "both this copy and its original have changed since the last `--detach`";
            let way_out = "Make them the same, or remove the one that you do not want.";
            return Err(Fault::new(copy, cause, way_out));
        }
        (Some(_), None) => {
            return Err(in_the_way(&new.home_path(copy).unwrap_or(copy.into()), copy));
        }
    }
    Ok(())
}

/// Removes a file, unless it is needed or another system's part of `record` has it too.
fn remove(copy: &str, state: CopyState, record: &Record, plan: &mut Plan) -> Result<(), Fault> {
    match state {
        _ if record.systems.values().any(|part| part.files.contains_key(copy)) => return Ok(()),
        CopyState::Needed => return Ok(()),
        CopyState::Outdated(text) => keep::text(copy, text, OUTDATED, plan)?,
        CopyState::Spare => {}
    }
    plan.staged.remove(copy);
    let folders = copy.match_indices('/').map(|(end, _)| &copy[..end]);
    plan.folders_to_prune.extend(folders.filter(|up| !up.ends_with(FOLDER)).map(String::from));
    Ok(())
}

/// Removes each part of the copy that no bridge follows after this plan, unless that would lose something.
pub(super) fn release(places: &Places, scope: Scope, plan: &mut Plan) -> Result<(), Fault> {
    let before = manifest::followed(scope, |file| stored::read(places, file));
    let after = manifest::followed(scope, |file| plan.staged.read(file));
    // If the record cannot be read, it and its files are left alone.
    let Ok(mut record) = Record::load(places, scope) else { return Ok(()) };
    for &system in before.difference(&after) {
        let Some(part) = record.systems.remove(&system) else { continue };
        // This undo also removes the hooks that were written back home, so those do not count.
        let callers = remaining::hooks_at_home(system, plan);
        let at_home: BTreeSet<_> = callers.iter().map(fingerprint).collect();
        let hooks = part.read(system, scope, places).unwrap_or_default().hooks;
        let mut entries =
            hooks.iter().filter(|it| it.module().is_none() && it.origin.plugin.is_none());
        let states =
            part.files.keys().map(|copy| (copy, spare::state(copy, &part, &callers, plan)));
        let states: Vec<_> = states.collect();
        if entries.all(|hook| at_home.contains(&fingerprint(&part.home_hook(hook))))
            && states.iter().all(|(_, state)| !matches!(state, CopyState::Needed))
        {
            let list = list_path(system, scope);
            let text = stored::read(places, &list)?;
            if let Some(text) =
                text.filter(|it| !spare::has_settings_at_home(system, it, &hooks, plan))
            {
                keep::text(&list, text, OUTDATED, plan)?;
            }
            for (copy, state) in states {
                remove(copy, state, &record, plan)?;
            }
            record.save(scope, &mut plan.staged);
        } else {
            plan.warnings.push(format!(
                "{} and the copies beside it stay, since they hold what {} does not have. No bridge runs them now.",
                list_path(system, scope),
                system.title()
            ));
            record.systems.insert(system, part);
        }
    }
    Ok(())
}

/// For each file's path at home: the path of its copy, and the copy's text.
type HomeFiles = BTreeMap<String, (String, String)>;

/// The copy's hooks as they would be at home, and its files by their paths there.
pub(super) fn native_form(
    part: &Part,
    hooks: &[(Hook, Scan)],
    places: &Places,
) -> Result<(Vec<Hook>, HomeFiles), Fault> {
    let of_modules = hooks.iter().flat_map(|(hook, scan)| {
        hook.module().map(|module| &module.path).into_iter().chain(&scan.imports)
    });
    let mut files = BTreeMap::new();
    for copy in part.files.keys().chain(of_modules).filter(|copy| !take::is_outside(copy)) {
        if let (Some(home), Some(text)) = (part.home_path(copy), stored::read(places, copy)?) {
            files.insert(home, (copy.clone(), part.home_text(&text)));
        }
    }
    let at_home = |(hook, _): &(Hook, Scan)| {
        let mut hook = part.home_hook(hook);
        // An agent's writer skips a plugin's hooks if their file exists, so name the file at home.
        if let Some(plugin) = &hook.origin.plugin {
            hook.origin.file = part.home_path(&hook.origin.file).unwrap_or(plugin.name.clone());
        }
        hook
    };
    Ok((hooks.iter().map(at_home).collect(), files))
}
