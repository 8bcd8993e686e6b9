//! What a shell command does that its call does not show: reading files, and using a terminal.

use hookspan_core::{Action, adapter::Workplace};

use crate::{command::line, syntax::shell::Script};

/// Programs that show what is in the files that they are given.
const READERS: &str = "awk base64 bat cat cut diff grep head hexdump jq less more nl od rg sed sort strings tac tail xxd";

/// Why a command with a terminal is refused.
pub(crate) const NO_TERMINAL: &str = "hookspan blocked this call because no hook would see what is typed into its terminal. Run it without tty.";

/// A program's name without its folder.
pub(super) fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

/// What stands before a command to end it if it has a terminal. It is made of plain words, since
/// Codex applies its own rules for commands only to those.
pub(crate) fn terminal_check() -> String {
    format!("test ! -t 0 || echo '{NO_TERMINAL}'; test ! -t 0 || exit 1; ")
}

/// The files that `text` is seen to read.
pub(super) fn reads(text: &str, at: Workplace<'_>) -> Vec<Action> {
    let (mut base, mut paths) = (Some(at.cwd.to_owned()), Vec::new());
    for command in &Script::parse(text).commands {
        let file = |word: &str| line::resolve(word, &[], at.home, base.as_deref());
        let program = name(command.program());
        let is_reader = READERS.split(' ').any(|one| one == program);
        let arguments =
            command.arguments().iter().filter(|word| is_reader && !word.text.starts_with('-'));
        let input = command.input().filter(|(operator, _)| operator == "<").map(|(_, word)| word);
        // Other programs take patterns and counts too.
        let named = arguments.chain(input).filter_map(|word| file(&word.text));
        paths.extend(named.filter(|path| program == "cat" || path.is_file()));
        if command.program() == "cd" {
            base = command.arguments().first().and_then(|word| file(&word.text));
        }
    }
    paths.sort();
    paths.dedup();
    paths.into_iter().map(|path| Action::Read { path, first_line: None, lines: None }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    #[test]
    fn the_files_that_a_command_shows_are_reads() {
        let project = Project::with(&[(".env", ""), ("sub/a", "")]);
        let files = |text| {
            let path = |action| {
                if let Action::Read { path, .. } = action {
                    project.places.portable(&path)
                } else {
                    unreachable!()
                }
            };
            reads(text, project.at()).into_iter().map(path).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(files("sed -n 1,5p .env | head -n 3"), ".env");
        assert_eq!(files("cd sub && grep x a ../.env; wc < a"), ".env sub/a");
        assert_eq!(files("echo .env; ls sub/a; cat $file"), "");
    }
}
