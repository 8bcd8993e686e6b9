//! Splits a command handler into the commands that it starts, and resolves the paths in them.

use std::path::{Path, PathBuf};

use hookspan_core::{Handler, Hook, absolute};

use crate::syntax::{
    shell::{CLOSE, Command, OPEN, Script, Word},
    text::substitute,
};

const BUILTINS: &[&str] = &[
    ".", ":", "[", "[[", "]]", "alias", "break", "builtin", "case", "cd", "command", "continue",
    "declare", "echo", "esac", "eval", "exec", "exit", "export", "false", "for", "function",
    "getopts", "hash", "kill", "let", "local", "printf", "pwd", "read", "readonly", "return",
    "set", "shift", "source", "test", "time", "trap", "true", "type", "ulimit", "umask", "unset",
    "wait",
];

/// Whether a shell runs `program` by itself. An assignment alone has none.
pub(crate) fn is_builtin(program: &str) -> bool {
    program.is_empty() || BUILTINS.contains(&program)
}

/// The commands of a handler, unless it has none or they are PowerShell's.
pub(crate) fn line(hook: &Hook) -> Option<Script> {
    match &hook.handler {
        Handler::Command { command, args: Some(args) } => {
            let word = |(index, text): (usize, &String)| without_shell(text, index..index + 1);
            let words = [command].into_iter().chain(args).enumerate().map(word).collect();
            let commands = vec![Command { words, ..Command::default() }];
            Some(Script { commands, ..Script::default() })
        }
        _ if hook.extra.get("shell").is_some_and(|shell| shell == "powershell") => None,
        Handler::Command { command, .. } => Some(Script::parse(command)),
        _ => None,
    }
}

/// A word that no shell reads, in which the agent fills in `${NAME}`.
pub(crate) fn without_shell(text: &str, span: std::ops::Range<usize>) -> Word {
    Word { span, text: substitute(text, |name| Some(format!("{OPEN}{name}{CLOSE}"))) }
}

/// The folders that a command may name.
pub(crate) struct Folders {
    /// Where it starts.
    pub project: PathBuf,
    pub home: PathBuf,
    /// Those that a variable holds, by its name. An empty name stands for a command's output.
    pub named: Vec<(&'static str, PathBuf)>,
}

impl Folders {
    /// The file that a word's text names, if all its variables and its base are known.
    pub(crate) fn resolve(&self, text: &str, base: Option<&Path>) -> Option<PathBuf> {
        resolve(text, &self.named, &self.home, base)
    }
}

/// As [`Folders::resolve`], where the project may be unknown.
pub(crate) fn resolve(
    text: &str,
    named: &[(&str, PathBuf)],
    home: &Path,
    base: Option<&Path>,
) -> Option<PathBuf> {
    let mut path = String::new();
    for (index, part) in text.split([OPEN, CLOSE]).enumerate() {
        path += match part {
            _ if index % 2 == 0 => Some(part).filter(|text| !text.contains(['*', '?', '$'])),
            "HOME" => home.to_str(),
            _ => named.iter().find(|(name, _)| *name == part)?.1.to_str(),
        }?;
    }
    let base = if path.starts_with(['/', '~']) { home } else { base? };
    Some(absolute(&path, base, home))
}
