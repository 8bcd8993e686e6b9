//! Finds the script or inline code that a shell command runs, past runners, wrappers and flags.

use super::{
    program::Language,
    shell::{Command, Word},
    wrappers::unwrapped,
};

/// Programs that set up an environment and run the rest of their line, each with the sub-commands
/// that do so. An empty one means that it needs none.
const RUNNERS: [(&str, &[&str]); 14] = [
    ("bun", &["x"]),
    ("bunx", &[""]),
    ("conda", &["run"]),
    ("hatch", &["run"]),
    ("mise", &["exec", "x"]),
    ("npm", &["exec"]),
    ("npx", &[""]),
    ("pdm", &["run"]),
    ("pipenv", &["run"]),
    ("pixi", &["run"]),
    ("pnpm", &["exec", "dlx", ""]),
    ("poetry", &["run"]),
    ("uv", &["run"]),
    ("yarn", &["exec", "dlx", "run", ""]),
];

/// The options of runners and interpreters whose value is the next word.
const WITH_VALUE: [&str; 19] = [
    "--config",
    "--env-file",
    "--extra",
    "--group",
    "--import",
    "--loader",
    "--name",
    "--package",
    "--project",
    "--python",
    "--require",
    "--tsconfig",
    "--with",
    "--with-requirements",
    "-W",
    "-X",
    "-o",
    "-p",
    "-r",
];
/// The options after which a relative path starts elsewhere, or no script follows.
const OBSCURING: [&str; 6] = ["--cwd", "--dir", "--directory", "--module", "-C", "-m"];

/// The script or code that a simple command runs.
pub(crate) enum Target<'a> {
    /// A file, its interpreter's language if the command names one, and its arguments.
    File(&'a Word, Option<Language>, &'a [Word]),
    Code(&'a Word, Language),
}

pub(crate) fn target(command: &Command) -> Option<Target<'_>> {
    let inner = unwrapped(&command.words);
    let words = &command.words[command.words.len().checked_sub(inner.words.len())?..];
    let is_same = words.iter().map(|word| &word.text).eq(&inner.words);
    if is_same && inner.is_direct { run_by(words) } else { None }
}

fn run_by(words: &[Word]) -> Option<Target<'_>> {
    let (program, rest) = words.split_first()?;
    if let Some(inner) = after_runner(program, rest) {
        let (first, arguments) = inner.split_first()?;
        // A runner takes a script by its bare name too, and needs no permission to execute it.
        return match Language::of_suffix(&first.text) {
            Some(language) if !first.text.starts_with('@') => {
                Some(Target::File(first, Some(language), arguments))
            }
            _ => run_by(inner),
        };
    }
    // `uv` names Python only in a script's first line.
    let Some(language) = Language::run_by(&program.text).filter(|_| program.text != "uv") else {
        // A name such as `@scope/name` is a package.
        let is_path = program.text.contains('/') && !program.text.starts_with('@');
        return is_path.then_some(Target::File(program, None, rest));
    };
    let mut rest = rest;
    loop {
        let (word, after) = rest.split_first()?;
        let is_code_flag = match language {
            Language::JavaScript => matches!(word.text.as_str(), "-e" | "--eval"),
            _ => {
                word.text.starts_with('-')
                    && !word.text.starts_with("--")
                    && word.text.ends_with('c')
            }
        };
        rest = match word.text.as_str() {
            _ if is_code_flag => return Some(Target::Code(after.first()?, language)),
            "run" => after,
            flag if flag.starts_with('-') => after_option(flag, after)?,
            path if path.contains('/') || Language::of_suffix(path).is_some() => {
                return Some(Target::File(word, Some(language), after));
            }
            _ => return None,
        };
    }
}

/// The words after a runner's own, if `program` is one.
fn after_runner<'a>(program: &Word, rest: &'a [Word]) -> Option<&'a [Word]> {
    let name = program.text.rsplit('/').next()?;
    let (_, subcommands) = RUNNERS.iter().find(|(runner, _)| *runner == name)?;
    match after_options(rest)?.split_first()? {
        (first, after) if subcommands.contains(&first.text.as_str()) => after_options(after),
        _ => after_options(rest).filter(|_| subcommands.contains(&"")),
    }
}

fn after_options(mut words: &[Word]) -> Option<&[Word]> {
    while let Some((first, after)) =
        words.split_first().filter(|(first, _)| first.text.starts_with('-'))
    {
        words = after_option(&first.text, after)?;
    }
    Some(words)
}

/// The words after an option and its value.
fn after_option<'a>(option: &str, after: &'a [Word]) -> Option<&'a [Word]> {
    match option {
        _ if option == "-" || OBSCURING.contains(&option.split('=').next()?) => None,
        _ if WITH_VALUE.contains(&option) => after.get(1..),
        // As in `bash -euo pipefail`.
        _ if option.starts_with("-e") && option.ends_with('o') => after.get(1..),
        _ => Some(after),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::shell::Script;

    fn script(line: &str) -> Option<String> {
        match target(&Script::parse(line).commands[0])? {
            Target::File(word, ..) | Target::Code(word, _) => Some(word.text.clone()),
        }
    }

    #[test]
    fn the_script_is_found_behind_any_common_runner() {
        for runner in [
            "uv run --no-project --script",
            "uv run python",
            "uv run --with rich -q",
            "poetry run python3 -u",
            "pipenv run python",
            "conda run --name base python",
            "npx -y tsx",
            "pnpm exec tsx",
            "yarn tsx",
            "bun run",
            "deno run --allow-read",
            "node --import tsx",
            "timeout 5 env A=1 python3",
            "bash -euo pipefail",
            "mise exec -- python",
        ] {
            assert_eq!(
                script(&format!("{runner} hooks/a.py b/c")).as_deref(),
                Some("hooks/a.py"),
                "{runner}"
            );
        }
    }

    #[test]
    fn a_module_a_package_or_a_path_from_another_folder_is_not_taken_for_a_script() {
        for line in [
            "python -m a.b c/d",
            "npx @scope/name",
            "npm run lint",
            "uv run --directory a b.py",
            "uv run ruff check a/b.py",
        ] {
            assert_eq!(script(line), None, "{line}");
        }
    }
}
