//! Finds the script or inline code that a shell command runs, past wrappers and flags.

use super::{
    program::Language,
    shell::{Command, Word},
};

/// Words that come before the program that matters.
const LAUNCHERS: [&str; 4] = ["exec", "env", "npx", "run"];

/// The script or code that a simple command runs.
pub(crate) enum Target<'a> {
    /// A file, its interpreter's language if the command names one, and its arguments.
    File(&'a Word, Option<Language>, &'a [Word]),
    Code(&'a Word, Language),
}

pub(crate) fn target(command: &Command) -> Option<Target<'_>> {
    let is_launcher = |word: &&Word| LAUNCHERS.contains(&word.text.as_str());
    let skip = |words: &[Word]| words.iter().take_while(is_launcher).count();
    let (program, rest) = command.words[skip(&command.words)..].split_first()?;
    let Some(language) = Language::run_by(&program.text) else {
        // A name such as `@scope/name` is a package.
        let is_path = program.text.contains('/') && !program.text.starts_with('@');
        return is_path.then_some(Target::File(program, None, rest));
    };
    let mut rest = &rest[skip(rest)..];
    loop {
        let (word, after) = rest.split_first()?;
        let code_flag = if language == Language::JavaScript { "-e" } else { "-c" };
        match word.text.as_str() {
            flag if flag == code_flag => return Some(Target::Code(after.first()?, language)),
            "-u" | "-B" | "-e" | "-eu" | "--script" | "--quiet" | "--no-warnings" => rest = after,
            path if !path.starts_with('-')
                && (path.contains('/') || Language::of_suffix(path).is_some()) =>
            {
                return Some(Target::File(word, Some(language), after));
            }
            _ => return None,
        }
    }
}
