//! What a shell command does that other agents have tools for: reading files, and applying a patch.

use hookspan_core::{Action, adapter::Workplace};

use crate::{
    command::line,
    syntax::shell::{Command, Script},
};

/// Programs that show what is in the files that they are given.
const READERS: &str = "awk base64 bat cat cut diff grep head hexdump jq less more nl od rg sed sort strings tac tail xxd";
/// Programs that run what they are given.
const RUNNERS: &str = "bash command dash env eval exec nohup sh sudo time timeout xargs zsh";

fn name(command: &Command) -> &str {
    command.program().rsplit('/').next().unwrap_or_default()
}

fn is_among(names: &str, command: &Command) -> bool {
    names.split(' ').any(|one| one == name(command))
}

/// The files that `text` is seen to read.
pub(super) fn reads(text: &str, at: Workplace<'_>) -> Vec<Action> {
    let (mut base, mut paths) = (Some(at.cwd.to_owned()), Vec::new());
    for command in &Script::parse(text).commands {
        let file = |word: &str| line::resolve(word, &[], at.home, base.as_deref());
        let arguments = command
            .arguments()
            .iter()
            .filter(|word| is_among(READERS, command) && !word.text.starts_with('-'));
        let input = command.input().filter(|(operator, _)| operator == "<").map(|(_, word)| word);
        // Other programs take patterns and counts too.
        let named = arguments.chain(input).filter_map(|word| file(&word.text));
        paths.extend(named.filter(|path| name(command) == "cat" || path.is_file()));
        if command.program() == "cd" {
            base = command.arguments().first().and_then(|word| file(&word.text));
        }
    }
    paths.sort();
    paths.dedup();
    paths.into_iter().map(|path| Action::Read { path, first_line: None, lines: None }).collect()
}

/// Whether Codex applies the patch in `text` itself, and so reports it once more as a call of `apply_patch`.
pub(crate) fn is_patch(text: &str) -> bool {
    let Some((head, body)) = text.trim().split_once('\n') else { return false };
    let is_plain =
        |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let after_cd = head.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    let call = after_cd.filter(|(folder, _)| is_plain(folder)).map_or(head, |(_, call)| call);
    let end = call
        .strip_prefix("apply_patch <<'")
        .and_then(|rest| rest.strip_suffix('\''))
        .filter(|end| is_plain(end));
    end.is_some_and(|end| {
        body.lines().position(|line| line == end) == Some(body.lines().count() - 1)
    })
}

/// Whether `text` may run the `apply_patch` program, which no hook on changes would see.
pub(super) fn hides_patch(text: &str) -> bool {
    let names_it = |text: &str| text.contains("apply_patch") || text.contains("applypatch");
    let runs_it = |command: &Command| {
        matches!(name(command), "apply_patch" | "applypatch")
            || is_among(RUNNERS, command) && command.words.iter().any(|word| names_it(&word.text))
    };
    let is_named = names_it(&text.replace(['\'', '"', '\\'], ""));
    is_named
        && !is_patch(text)
        && (text.contains("*** Begin Patch") || Script::parse(text).commands.iter().any(runs_it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    #[test]
    fn a_patch_is_reported_by_codex_or_counts_as_hidden() {
        let patch = "'EOF'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nEOF";
        for (lead, tail, is_hidden) in [
            ("apply_patch <<", "\n", false),
            ("cd sub && apply_patch <<", "", false),
            ("true; apply_patch <<", "", true),
            ("apply_patch <<", "\necho done", true),
            ("cat <<", "\n# apply_patch", true),
        ] {
            assert_eq!(hides_patch(&format!("{lead}{patch}{tail}")), is_hidden, "{lead} {tail}");
        }
        assert!(hides_patch("apply_patch < p") && hides_patch("sh -c 'applypatch < p'"));
        assert!(hides_patch("apply_''patch < p") && !hides_patch("grep -r apply_patch src"));
    }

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
