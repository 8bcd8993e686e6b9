//! Rewrites a hook to run from the accepted copy of its scripts, if it will behave the same there.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use hookspan_core::{Handler, Hook, OnFailure, Places, copy_of};

use super::scripts::{self, HookCode};
use crate::{
    agents,
    command::source::line,
    syntax::shell::{Script, quoted},
};

/// The ways in which a script finds its own path.
const OWN_PLACE: [&str; 8] =
    ["$0", "${0", "BASH_SOURCE", "__file__", "__dirname", "__filename", "import.meta", "argv[0]"];

/// The hook as it runs from the copy in `copies`. `None` if it would still use the project's agent
/// folders, or would mistake the copy for the project and guard the wrong paths.
pub(super) fn from_copy(
    hook: &Hook,
    code: &HookCode,
    copied: &BTreeSet<&Path>,
    copies: &Path,
    places: &Places,
) -> Option<Hook> {
    let is_tied = |text: &String| !scripts::mentioned(text, places).is_empty() || climbs(text);
    if code.texts.iter().any(is_tied) {
        return None;
    }
    let mut hook = hook.clone();
    if hook.module().is_some() {
        // A module keeps its path, which resolves to the copy. Its imports must have been copied too.
        return code.code.files.iter().all(|file| copied.contains(&**file)).then_some(hook);
    }
    let folders = agents::any_folders(&hook, places);
    let copy = |text: &str| {
        let path = folders.resolve(text, Some(&places.project))?;
        copied.contains(&*path).then(|| copy_of(&path, copies))
    };
    let left = match &mut hook.handler {
        Handler::Command { command, args: None } => point_line(command, &copy),
        Handler::Command { command, args: Some(args) } => {
            let words = [command].into_iter().chain(args);
            words.filter_map(|word| point_word(word, &copy)).collect::<Vec<_>>().join(" ")
        }
        other => other.summary(),
    };
    if !hook.options.in_background() {
        // The hook may fail for lack of a file that was not copied, so make it fail closed.
        hook.options.on_failure = Some(OnFailure::Block);
    }
    scripts::mentioned(&left, places).is_empty().then_some(hook)
}

/// Whether a script goes up from its own folder.
fn climbs(text: &str) -> bool {
    let goes_up = |line: &str| {
        ["/..", "../", "\"..\"", "'..'", "parent.parent", "parents["]
            .iter()
            .any(|up| line.contains(up))
            || line.matches("dirname").count() > 1
    };
    let steps = text.matches("dirname").count() + text.matches(".parent").count();
    OWN_PLACE.iter().any(|word| text.contains(word)) && (steps > 1 || text.lines().any(goes_up))
}

/// Rewrites each word of a command line that has a copy. Returns the line without those words.
fn point_line(command: &mut String, copy: &dyn Fn(&str) -> Option<PathBuf>) -> String {
    let script = Script::parse(command);
    let words = script.commands.iter().filter(|one| !one.captured).flat_map(|one| &one.words);
    let mut found: Vec<_> =
        words.filter_map(|word| Some((&word.span, copy(&word.text)?))).collect();
    found.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut left = command.clone();
    for (span, path) in found {
        command.replace_range(span.clone(), &quoted(&path.to_string_lossy()));
        left.replace_range(span.clone(), "");
    }
    left
}

/// Rewrites an argument that no shell reads. Returns the argument if it has no copy.
fn point_word(word: &mut String, copy: &dyn Fn(&str) -> Option<PathBuf>) -> Option<String> {
    match copy(&line::without_shell(word, 0..0).text) {
        Some(path) => {
            *word = path.to_string_lossy().into();
            None
        }
        None => Some(word.clone()),
    }
}
