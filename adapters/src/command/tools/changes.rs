//! Finds the files that a shell command visibly changes. A command can always hide that.

use std::path::{Path, PathBuf};

use crate::{
    command::source::line,
    syntax::{
        mentions::in_path,
        program::Language,
        shell::{Command, Script},
        wrappers::unwrapped,
    },
};

/// Programs that change each file that they are given.
const WRITERS: [&str; 6] = ["chmod", "shred", "sponge", "tee", "touch", "truncate"];
const REMOVERS: [&str; 3] = ["rm", "rmdir", "unlink"];
/// Programs whose last word is where they write.
const COPIERS: [&str; 5] = ["cp", "install", "ln", "mv", "rsync"];
/// Programs that change their files if they have `-i`.
const EDITORS: [&str; 3] = ["perl", "sed", "yq"];
/// Words in inline code that show it to change a file.
const WRITING_WORDS: [&str; 9] =
    ["write", "unlink", "remove", "rename", "rmtree", "rmSync", "dump(", "'w'", "\"w\""];
const MAX_DEPTH: usize = 4;

/// What a command does to a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Writes(PathBuf),
    /// It goes, with all that is below it.
    Removes(PathBuf),
    /// It runs `hookspan migrate`, which writes or removes bridges.
    Migrates,
}

/// What `text` changes if it starts in `cwd`. `variable` is the name and the folder of one that it may use.
pub(crate) fn of_command(
    text: &str,
    cwd: &Path,
    variable: (&str, &Path),
    home: &Path,
) -> Vec<Change> {
    let mut reader = Reader { cwd: cwd.into(), variable, home, found: Vec::new() };
    reader.script(text, 0);
    reader.found
}

struct Reader<'a> {
    cwd: PathBuf,
    variable: (&'a str, &'a Path),
    home: &'a Path,
    found: Vec<Change>,
}

impl Reader<'_> {
    fn path(&self, word: &str) -> Option<PathBuf> {
        let (name, folder) = self.variable;
        let named = [("PWD", self.cwd.clone()), (name, folder.into())];
        line::resolve(word, &named, self.home, Some(&self.cwd))
    }

    /// The paths that a word stands for, with a pattern in its last part expanded.
    fn paths(&self, word: &str) -> Vec<PathBuf> {
        let (folder, name) = word.rsplit_once('/').unwrap_or((".", word));
        let Some((start, end)) = name.split_once('*') else {
            return Vec::from_iter(self.path(word));
        };
        let fits = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(start)
                && name.ends_with(end.rsplit('*').next().unwrap_or(end))
                && (start.starts_with('.') || !name.starts_with('.'))
        };
        let listed = self.path(folder).and_then(|folder| crate::disk::list(&folder).ok());
        listed.into_iter().flatten().filter(fits).collect()
    }

    fn add(&mut self, change: fn(PathBuf) -> Change, words: &[&str]) {
        let paths: Vec<_> = words.iter().flat_map(|word| self.paths(word)).collect();
        self.found.extend(paths.into_iter().map(change));
    }

    fn script(&mut self, text: &str, depth: usize) {
        for command in &Script::parse(text).commands {
            let written =
                command.redirections.iter().filter(|(operator, _)| operator.contains('>'));
            self.add(Change::Writes, &written.map(|(_, word)| &*word.text).collect::<Vec<_>>());
            self.command(command, depth);
        }
    }

    fn command(&mut self, command: &Command, depth: usize) {
        let words = unwrapped(&command.words).words;
        let Some((program, arguments)) = words.split_first() else { return };
        let name = program.rsplit('/').next().unwrap_or_default();
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let (flags, files): (Vec<&str>, Vec<&str>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        let is_in_place = |flag: &&str| {
            flag.starts_with("--in-place") || !flag.starts_with("--") && flag.contains('i')
        };
        match (name, &files[..]) {
            ("cd", [folder]) => self.cwd = self.path(folder).unwrap_or_else(|| self.cwd.clone()),
            ("git", ["rm" | "mv", paths @ ..]) => self.add(Change::Removes, paths),
            ("git", ["checkout" | "restore", paths @ ..]) => self.add(Change::Writes, paths),
            ("dd", _) => {
                let targets = files.iter().filter_map(|word| word.strip_prefix("of="));
                self.add(Change::Writes, &targets.collect::<Vec<_>>());
            }
            ("find", [start, ..]) if flags.contains(&"-delete") && *start != "." => {
                self.add(Change::Removes, &[start]);
            }
            ("hookspan", _) | ("npx" | "uvx", ["hookspan", ..]) => {
                let only_shows =
                    flags.iter().any(|flag| ["--dry-run", "--help", "-h"].contains(flag));
                self.found.extend(
                    (files.contains(&"migrate") && !only_shows).then_some(Change::Migrates),
                );
            }
            (_, [sources @ .., target]) if COPIERS.contains(&name) => {
                self.copy(name, sources, target)
            }
            _ if REMOVERS.contains(&name) => self.add(Change::Removes, &files),
            _ if WRITERS.contains(&name) => self.add(Change::Writes, &files),
            _ if EDITORS.contains(&name) && flags.iter().any(is_in_place) => {
                self.add(Change::Writes, &files);
            }
            _ => self.inline_code(command, name, &arguments, depth),
        }
    }

    fn copy(&mut self, program: &str, sources: &[&str], target: &str) {
        let Some(target) = self.path(target) else { return };
        if target.is_dir() {
            let names = sources.iter().filter_map(|source| Path::new(source).file_name());
            self.found.extend(names.map(|name| Change::Writes(target.join(name))));
        } else {
            self.found.push(Change::Writes(target));
        }
        if program == "mv" {
            self.add(Change::Removes, sources);
        }
    }

    fn inline_code(&mut self, command: &Command, program: &str, arguments: &[&str], depth: usize) {
        let Some(language) = Language::run_by(program) else { return };
        let is_code_flag = |flag: &str| flag.starts_with('-') && flag.ends_with(['c', 'e']);
        let given = arguments.windows(2).find(|pair| is_code_flag(pair[0])).map(|pair| pair[1]);
        let piped = command.input().filter(|(operator, _)| operator.starts_with("<<"));
        let Some(code) = given.or(piped.map(|(_, body)| &*body.text)) else { return };
        if matches!(language, Language::Posix | Language::Bash) {
            if depth < MAX_DEPTH {
                self.script(code, depth + 1);
            }
        } else if WRITING_WORDS.iter().any(|word| code.contains(word)) {
            let strings = code.split(['"', '\'', '`']).filter(|text| text.chars().all(in_path));
            self.add(
                Change::Writes,
                &strings.filter(|text| text.contains('/')).collect::<Vec<_>>(),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removal_is_seen_through_wrappers_and_their_options() {
        let root = Path::new("/project");
        for wrapper in [
            "/usr/bin/env",
            "env -u A B=1",
            "sudo -u x",
            "sudo -Eu x -- nice -n 5",
            "timeout -s KILL 5",
            "stdbuf -o L setsid",
            "flock lock",
        ] {
            let found = of_command(&format!("{wrapper} rm a"), root, ("PROJECT", root), root);
            assert_eq!(found, [Change::Removes(root.join("a"))], "{wrapper}");
        }
        let scripted = of_command("flock lock -c 'true; rm a'", root, ("PROJECT", root), root);
        assert_eq!(scripted, [Change::Removes(root.join("a"))]);
        assert_eq!(of_command("command -v rm a", root, ("PROJECT", root), root), []);
    }
}
