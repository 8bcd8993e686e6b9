//! Plugins that Aru does not find, or does not load in this project.

use hookspan_core::{Diagnostic, Places, Position, adapter::Reading};

use super::has_entry_point;
use crate::{
    agents::aru::{source, source::rules},
    check::linter::{Checked, unexplained_dead},
    disk,
    rule::rules,
    syntax::text::text_of,
};

rules! {
    MISPLACED: "aru-misplaced-plugin", Error,
        "Aru does not look for plugins there, so its hooks never fire.",
        "Move it directly into `.aru/plugins/`, or list it under \"plugins\" in aru.json.";
    LIST_REPLACED: "aru-list-replaced", Warning,
        "The project's list replaces the user's, so this plugin does not load in this project.",
        "Move the plugin to `~/.aru/plugins/`, which always loads.";
}

/// Folders in which people expect Aru to look.
const UNSEARCHED: [&str; 4] = [".aru", ".aru/hooks", ".aru/plugin", ".claude/plugins"];

pub(super) fn check(reading: &Reading, places: &Places, checked: &mut Checked) {
    for dead in unexplained_dead(reading).filter(|dead| dead.origin.line.is_some()) {
        let position = Position::of_line(dead.origin.line);
        checked.diagnostics.push(Diagnostic::new(
            &LIST_REPLACED,
            &dead.origin.file,
            position,
            &dead.why,
        ));
    }
    let entries = |folder: &str| disk::entries(places, folder);
    for file in source::FOLDERS.iter().flat_map(|(_, folder)| entries(folder)) {
        if file.ends_with(".py") && !places.resolve(&file).is_file() {
            let message = "it is a folder, or a link that leads nowhere";
            checked.report(&rules::UNREADABLE, &file, message);
            checked.files.push(file);
        }
    }
    let nested = source::FOLDERS.iter().flat_map(|(_, folder)| entries(folder));
    let imports_by_name =
        reading.hooks.iter().filter_map(|hook| hook.module()).any(|one| one.by_name);
    for file in UNSEARCHED.map(String::from).into_iter().chain(nested).flat_map(|one| entries(&one))
    {
        let is_plugin = || {
            text_of(&places.resolve(&file))
                .is_some_and(|text| has_entry_point(&text) && text.contains("aru"))
        };
        if file.ends_with(".py")
            && !imports_by_name
            && !checked.files.contains(&file)
            && is_plugin()
        {
            checked.report(&MISPLACED, &file, "Aru does not search this folder");
            checked.files.push(file);
        }
    }
}
