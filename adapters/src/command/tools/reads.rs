//! Finds the files that a shell command reads or searches, and the pages that it fetches.

use std::path::{Path, PathBuf};

use hookspan_core::{Action, adapter::PathBase};

use super::searches;
use crate::{
    command::source::line,
    syntax::{
        operands,
        shell::{Script, Word},
    },
};

/// Programs that show what is in the files that they are given.
const READERS: &[&str] = &[
    "awk", "base64", "bat", "cat", "cut", "diff", "grep", "head", "hexdump", "jq", "less", "more",
    "nl", "od", "rg", "sed", "sort", "strings", "tac", "tail", "xxd",
];

/// A program's name without its folder.
pub(super) fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

/// What `text` is seen to read, search and fetch.
pub(crate) fn reads(text: &str, at: PathBase<'_>) -> Vec<Action> {
    let script = Script::parse(text);
    let mut base = Some(at.cwd.to_owned());
    let mut paths = Vec::new();
    let mut searches = Vec::new();
    for command in &script.commands {
        let files = |word: &str| expand(word, at.home, base.as_deref());
        let program = name(command.program());
        let is_reader = READERS.contains(&program);
        let texts: Vec<_> = command.arguments().iter().map(|word| word.text.as_str()).collect();
        let places = if is_reader { operands::files(program, &texts) } else { Vec::new() };
        let arguments = places.into_iter().map(|at| &command.arguments()[at]);
        let input = command.input().filter(|(operator, _)| operator == "<").map(|(_, word)| word);
        // Other programs take patterns and counts too.
        let named = arguments.chain(input).flat_map(|word| match is_quoted(text, word) {
            true => Vec::from_iter(line::resolve(&word.text, &[], at.home, base.as_deref())),
            false => files(&word.text),
        });
        paths.extend(named.filter(|path| program == "cat" || path.is_file()));
        let is_fed = script.feeder(command).is_some() || command.input().is_some();
        searches.extend(searches::actions(program, command, is_fed, files));
        if command.program() == "cd" {
            base = command.arguments().first().and_then(|word| files(&word.text).pop());
        }
    }
    paths.sort();
    paths.dedup();
    let reads = paths.into_iter().map(|path| Action::Read { path, first_line: None, lines: None });
    reads.chain(searches).collect()
}

/// Whether the whole word stands in quotes, so that the shell leaves its wildcards alone.
fn is_quoted(text: &str, word: &Word) -> bool {
    let written = &text[word.span.clone()];
    written.starts_with(['"', '\'']) && written.ends_with(['"', '\''])
}

/// The paths that `word` names, with its wildcards filled in as a shell does.
fn expand(word: &str, home: &Path, base: Option<&Path>) -> Vec<PathBuf> {
    let Some(wildcard) = word.find(['*', '?']) else {
        return Vec::from_iter(line::resolve(word, &[], home, base));
    };
    let (folder, pattern) = word.split_at(word[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let Some(folder) = line::resolve(&format!("{folder}."), &[], home, base) else {
        return Vec::new();
    };
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    // The library leaves out every hidden file with this option, also where the pattern has the dot.
    let is_hidden = pattern.split('/').any(|part| part.starts_with('.'));
    let options =
        glob::MatchOptions { require_literal_leading_dot: !is_hidden, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&format!("{folder}/{}", pattern.replace("**", "*")), options);
    found.into_iter().flatten().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    #[test]
    fn the_files_that_a_command_shows_are_reads_and_its_searches_are_searches() {
        let project = Project::with(&[(".env", ""), ("sub/a", "")]);
        let shown = |path: &Path| project.places.portable(path);
        let describe = |action| match action {
            Action::Read { path, .. } => shown(&path),
            Action::Grep { pattern, path: Some(path), .. } => {
                format!("grep {pattern} {}", shown(&path))
            }
            Action::Glob { pattern, path: Some(path) } => {
                format!("glob {pattern} {}", shown(&path))
            }
            Action::Fetch { url } => url,
            other => panic!("{other:?}"),
        };
        for (text, expected) in [
            ("sed -n 1,5p .env | head -n 3", ".env"),
            ("cd sub && grep x ../.env; wc < a", ".env, sub/a, grep x .env"),
            ("echo .env; ls sub/a; cat $file; ls | grep x; sed '.*' -", ""),
            ("grep .env sub/a", "sub/a, grep .env sub/a"),
            ("cat .e* s?b/*", ".env, sub/a"),
            ("rg -n -g '*.rs' -A 2 key sub", "grep key sub"),
            ("rg --files sub; find sub -name '*.pem'", "glob **/* sub, glob *.pem sub"),
            ("curl -s https://a.example/b | head", "https://a.example/b"),
        ] {
            let found: Vec<_> = reads(text, project.at()).into_iter().map(describe).collect();
            assert_eq!(found.join(", "), expected, "{text}");
        }
    }
}
