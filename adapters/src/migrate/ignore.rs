//! Keeps private files and local bridges out of version control, by a block of lines in a `.gitignore`.
//!
//! A committed shim without its local manifest would block everybody else.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{Fault, Scope, System, adapter::Files};

use super::Plan;
use crate::{
    agents::adapter,
    disk,
    git::tracking::escaped,
    own_files::{self, is_own},
    project::{detached::Record, manifest, staged::Change, withheld},
    syntax::text::is_same_text,
};

const BEGIN: &str = "# hookspan keeps these out of version control.";
const END: &str = "# End of hookspan's lines.";
/// A file that holds nothing but the block ignores itself too.
const SELF_RULE: &str = "/.gitignore";
const LOCAL: [&str; 3] = ["/*.local.*", "/*_local.*", "/*.local/"];
/// An older form of the block, without the lines that begin and end it. Projects still have it.
const UNMARKED_BLOCK: &str = "# hookspan shim: a local bridge stays out of version control.\n/.gitignore\n/*.local.*\n/*_local.*\n/*.local/\n";

/// One `.gitignore`.
#[derive(Clone, Default, PartialEq)]
struct IgnoreFile {
    /// The user's own text before and after the block.
    above: String,
    below: String,
    has_local_rules: bool,
    /// The files and folders that the block names, relative to the ignore file's folder.
    paths: BTreeSet<String>,
}

impl IgnoreFile {
    fn parse(text: &str) -> Self {
        if let Some((above, below)) = text.split_once(UNMARKED_BLOCK) {
            let paths = BTreeSet::new();
            return Self { above: above.into(), below: below.into(), has_local_rules: true, paths };
        }
        let parts =
            text.split_once(BEGIN).and_then(|(above, rest)| Some((above, rest.split_once(END)?)));
        let Some((above, (block, below))) = parts else {
            return Self { above: text.into(), ..Self::default() };
        };
        // If the user's last line had no line end, the block was written without one too.
        let above = above.strip_suffix('\n').filter(|_| below.is_empty()).unwrap_or(above);
        let below = below.trim_start_matches('\r');
        let below = below.strip_prefix('\n').unwrap_or(below);
        let mut file = Self { above: above.into(), below: below.into(), ..Self::default() };
        for line in block.lines().filter(|line| !line.is_empty() && *line != SELF_RULE) {
            match line.strip_prefix('/').map(unescaped) {
                _ if LOCAL.contains(&line) => file.has_local_rules = true,
                Some(path) if line[1..] == escaped(&path) => drop(file.paths.insert(path)),
                _ => file.below += &format!("{line}\n"),
            }
        }
        file
    }

    /// `None` if nothing is left of the file.
    fn print(&self) -> Option<String> {
        let users = format!("{}{}", self.above, self.below);
        if !self.has_local_rules && self.paths.is_empty() {
            return Some(users).filter(|text| !text.is_empty());
        }
        let mut lines = vec![BEGIN.to_owned()];
        lines.extend(users.is_empty().then(|| SELF_RULE.into()));
        lines.extend(LOCAL.iter().filter(|_| self.has_local_rules).map(|rule| (*rule).into()));
        lines.extend(self.paths.iter().map(|path| format!("/{}", escaped(path))));
        lines.push(END.into());
        let block = lines.join("\n");
        // The last rule that matches decides, so the block comes last.
        Some(match users.is_empty() || users.ends_with('\n') {
            true => format!("{users}{block}\n"),
            false => format!("{users}\n{block}"),
        })
    }
}

fn unescaped(pattern: &str) -> String {
    let mut path = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        path.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    path
}

/// The folder, with its slash, whose ignore file covers `path`.
fn folder_for(path: &str, scope: Scope) -> String {
    match is_own(path) {
        true => own_files::folder(scope),
        false => path[..path.rfind('/').map_or(0, |slash| slash + 1)].into(),
    }
}

/// Brings the ignore files up to date with all that is staged.
pub(super) fn finalize(plan: &mut Plan) -> Result<(), Fault> {
    let changes = plan.staged.changes()?;
    let private_hooks = changes.iter().filter(|change| change.path.ends_with(withheld::ENDING));
    for change in private_hooks.filter(|change| change.after.is_some()) {
        plan.private.insert(change.path.clone());
    }
    let mut folders = BTreeMap::from([(own_files::folder(plan.scope), BTreeSet::new())]);
    let local_files = local_registrations(plan);
    for path in
        changes.iter().map(|change| &change.path).chain(local_files.iter().map(|(_, file)| file))
    {
        folders.entry(folder_for(path, plan.scope)).or_default();
    }
    let mut newly_private = Vec::new();
    for path in plan.private.clone() {
        let change = changes.iter().find(|change| change.path == path && change.after.is_some());
        plan.staged.hide(&path);
        if is_own(&path) || plan.tracking.is_trackable(&plan.places.resolve(&path)) {
            change.map(|change| require_untracked(change, plan)).transpose()?;
            let folder = folder_for(&path, plan.scope);
            let name = path.strip_prefix(&folder).unwrap_or(&path).to_owned();
            folders.entry(folder).or_default().insert(name);
            let is_kept = plan.kept.iter().any(|kept| kept.path == path);
            newly_private
                .extend(change.filter(|change| change.before.is_none() && !is_kept).map(|_| path));
        }
    }
    for (folder, paths) in folders {
        update(&folder, paths, &local_files, plan)?;
    }
    if !newly_private.is_empty() && plan.scope == Scope::Project {
        plan.warnings.push(format!(
            "git ignores {}, since that holds a password or comes from a file that git does not track. Where a teammate lacks a file that a bridge needs, the bridge blocks. Share one that has no secret with `git add -f`.",
            newly_private.join(", ")
        ));
    }
    Ok(())
}

/// Refuses to write private text to a tracked file, where an ignore rule has no effect, or to hide one
/// of the user's files.
fn require_untracked(change: &Change, plan: &Plan) -> Result<(), Fault> {
    let tracked = plan.tracking.tracked_text(&plan.places.resolve(&change.path));
    let after = change.after.as_deref().unwrap_or_default();
    let is_users = change.before.is_some() && !is_own(&change.path) && plan.scope != Scope::Local;
    if tracked.map_or(is_users, |tracked| !is_same_text(&tracked, after)) {
        let cause = "git tracks this file, and it would get text from one that git keeps out";
        let way_out = "Have git ignore it, after `git rm --cached`. Or, if the text may be shared, add its source with `git add -f`.";
        return Err(Fault::new(&change.path, cause, way_out));
    }
    Ok(())
}

/// The files in which a local bridge of each host is registered, if that is the scope.
fn local_registrations(plan: &Plan) -> Vec<(System, String)> {
    let files = |&host: &System| {
        let files = adapter(host).host.files(Scope::Local, &plan.places).into_iter();
        files
            .filter(|file| !file.starts_with("~/") && file.contains('/'))
            .map(move |file| (host, file))
    };
    System::ALL.iter().filter(|_| plan.scope == Scope::Local).flat_map(files).collect()
}

fn needs_local_rules(folder: &str, local_files: &[(System, String)], plan: &Plan) -> bool {
    let has_manifest = |host| plan.staged.will_exist(&manifest::path(host, Scope::Local));
    if folder == own_files::folder(plan.scope) {
        let is_local = |path: &String| path.contains(".local") && plan.staged.will_exist(path);
        return System::ALL.iter().copied().any(has_manifest)
            || disk::entries(&plan.places, folder).iter().any(is_local);
    }
    // A registration file remains after its bridge is undone if the user has added to it.
    let is_left = |file: &str| file.contains("/hookspan") && plan.staged.will_exist(file);
    let mut here = local_files.iter().filter(|(_, file)| folder_for(file, plan.scope) == folder);
    here.any(|(host, file)| has_manifest(*host) || is_left(file))
}

/// Adds `paths` to the ignore file of `folder`, and takes out the rules that are no longer needed.
fn update(
    folder: &str,
    paths: BTreeSet<String>,
    local_files: &[(System, String)],
    plan: &mut Plan,
) -> Result<(), Fault> {
    let path = format!("{folder}.gitignore");
    let is_local = plan.scope == Scope::Local;
    let needs_local = is_local && needs_local_rules(folder, local_files, plan);
    let text = match plan.staged.read(&path) {
        Err(_) if paths.is_empty() && !needs_local => return Ok(()),
        text => text?,
    };
    let earlier = IgnoreFile::parse(text.as_deref().unwrap_or_default());
    let mut file = earlier.clone();
    if is_local {
        file.has_local_rules = needs_local;
    }
    earlier.paths.iter().for_each(|name| plan.staged.hide(&format!("{folder}{name}")));
    let copies = copies_in(folder, plan);
    file.paths.retain(|name| {
        let path = format!("{folder}{name}");
        // Keep the rule for a missing file, since a detached hook may still create the log that git
        // ignored at home.
        !plan.public.contains(&path) && (!copies.is_empty() || plan.staged.will_exist(&path))
    });
    file.paths.extend(paths);
    // The copies of two systems may share a folder.
    let shared: Vec<_> = copies.iter().filter(|copy| !file.paths.contains(*copy)).collect();
    file.paths.retain(|name| !shared.iter().any(|copy| copy.starts_with(&format!("{name}/"))));
    if file != earlier {
        match file.print() {
            Some(text) => plan.staged.write(&path, text),
            None => plan.staged.remove(&path),
        }
    }
    Ok(())
}

/// The files that the detached copies will have below `folder`.
fn copies_in(folder: &str, plan: &Plan) -> Vec<String> {
    let scope = if plan.scope == Scope::User { Scope::User } else { Scope::Project };
    let record = Record::read(scope, |file| plan.staged.read(file));
    let parts = record.into_iter().flat_map(|record| record.systems.into_values());
    let copies = parts.flat_map(|part| part.files.into_keys());
    let copies = copies.filter(|_| folder == own_files::folder(scope));
    copies.filter_map(|copy| Some(copy.strip_prefix(folder)?.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_comes_and_goes_and_the_users_lines_keep_their_bytes() {
        for users in ["a\n", "a", "a\r\n\r\n", "\u{feff}!*.local.*\n"] {
            let mut file = IgnoreFile::parse(users);
            file.paths.insert("a b/[c].txt".into());
            let mut again = IgnoreFile::parse(&file.print().unwrap());
            assert_eq!(again.paths, file.paths);
            again.paths.clear();
            assert_eq!(again.print().unwrap(), users);
        }
    }
}
