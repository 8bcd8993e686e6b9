//! Recognises a hook that one agent's importer has copied from another agent's settings.

use hookspan_core::{Handler, Hook, Places};

use crate::{disk, syntax::shell::Script};

/// Whether `copy` does what `original` does, on the same event. An importer may drop a matcher, and
/// moves the scripts in an agent's `hooks` folder to that of its own.
pub(crate) fn is_copy(copy: &Hook, original: &Hook, places: &Places) -> bool {
    let matches_alike = copy.matcher.is_none() || copy.matcher == original.matcher;
    (&copy.event, copy.origin.scope) == (&original.event, original.origin.scope)
        && matches_alike
        && original.options.condition.is_none()
        && (is_same_command(copy, original)
            || code(copy, places).is_some_and(|copied| Some(copied) == code(original, places)))
}

/// A copy that was made by hand still names the original's script.
fn is_same_command(copy: &Hook, original: &Hook) -> bool {
    matches!(copy.handler, Handler::Command { .. }) && copy.handler == original.handler
}

/// The words of a command, with the content of each such script in place of its path.
fn code(hook: &Hook, places: &Places) -> Option<Vec<Vec<u8>>> {
    let Handler::Command { command, args: None } = &hook.handler else { return None };
    let folder = places.resolve(&hook.origin.file).with_file_name("hooks");
    let word = |text: &str| {
        let script = text.rsplit_once("/hooks/").map(|(_, name)| folder.join(name));
        script
            .and_then(|script| disk::read(&script, disk::SMALL).ok())
            .unwrap_or_else(|| text.into())
    };
    let mut words = Vec::new();
    for part in Script::parse(command).commands {
        words.extend(part.assignments.iter().chain(&part.words).map(|one| word(&one.text)));
        words.extend(
            part.redirections.iter().flat_map(|(sign, target)| [word(sign), word(&target.text)]),
        );
        words.push(part.end.into());
    }
    // The reader keeps nothing of a default or a substitution, so those must be spelt alike.
    words.extend(command.contains(['(', '`', ':']).then(|| command.as_str().into()));
    Some(words)
}
