//! A command handler as the commands that it starts, and the files that their words name.

use std::path::{Path, PathBuf};

use hookspan_core::{Handler, Hook, Places, absolute};

use crate::{
    agents::claude::{home::job::substitute, source::frontmatter},
    syntax::shell::{CLOSE, Command, OPEN, Script, Word},
};

const BUILTINS: &str = ". : [ [[ ]] alias break builtin case cd command continue declare echo esac \
    eval exec exit export false for function getopts hash kill let local printf pwd read readonly \
    return set shift source test time trap true type ulimit umask unset wait";

/// Whether a shell runs `program` by itself. An assignment alone has none.
pub(super) fn is_builtin(program: &str) -> bool {
    program.is_empty() || BUILTINS.split_whitespace().any(|one| one == program)
}

/// The commands of a handler, unless it has none or they are PowerShell's.
pub(super) fn line(hook: &Hook) -> Option<Script> {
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

/// A word that no shell reads, in which Claude Code fills in `${NAME}`.
pub(super) fn without_shell(text: &str, span: std::ops::Range<usize>) -> Word {
    Word { span, text: substitute(text, |name| Some(format!("{OPEN}{name}{CLOSE}"))) }
}

/// The folders that a command may name by a variable.
pub(super) struct Folders {
    pub project: PathBuf,
    pub plugin: Option<PathBuf>,
    pub home: PathBuf,
}

impl Folders {
    pub(super) fn of(hook: &Hook, places: &Places) -> Self {
        let plugin = hook.origin.plugin.as_ref().map(|plugin| places.resolve(&plugin.root));
        let plugin = plugin.or_else(|| frontmatter::skill_folder(&hook.origin.file, places));
        Self { project: places.project.clone(), plugin, home: places.home.clone() }
    }

    /// The file that a word's text names, if all its variables and its base are known.
    pub(super) fn resolve(&self, text: &str, base: Option<&Path>) -> Option<PathBuf> {
        resolve(text, Some(&self.project), self.plugin.as_deref(), &self.home, base)
    }
}

/// As [`Folders::resolve`], where the project too may be unknown.
pub(super) fn resolve(
    text: &str,
    project: Option<&Path>,
    plugin: Option<&Path>,
    home: &Path,
    base: Option<&Path>,
) -> Option<PathBuf> {
    let mut path = String::new();
    for (index, part) in text.split([OPEN, CLOSE]).enumerate() {
        path += match part {
            _ if index % 2 == 0 => Some(part).filter(|text| !text.contains(['*', '?', '$'])),
            "CLAUDE_PROJECT_DIR" => project?.to_str(),
            "CLAUDE_PLUGIN_ROOT" => plugin?.to_str(),
            "HOME" => home.to_str(),
            _ => None,
        }?;
    }
    let base = if path.starts_with(['/', '~']) { home } else { base? };
    Some(absolute(&path, base, home))
}
