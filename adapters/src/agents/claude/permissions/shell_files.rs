//! Finds the files that Claude Code sees a command line read or change.
//!
//! It knows a fixed set of programs, and takes a file's name only where that is written out.

use std::path::PathBuf;

use hookspan_core::adapter::PathBase;

use super::command::{Line, Simple};
use crate::{
    command::source::line::resolve,
    syntax::{
        operands,
        shell::assigned,
        wrappers::{self, Inner},
    },
};

const READERS: &[&str] = &[
    "awk",
    "base64",
    "cat",
    "cd",
    "cmp",
    "column",
    "comm",
    "cut",
    "diff",
    "egrep",
    "expand",
    "fgrep",
    "file",
    "find",
    "fmt",
    "fold",
    "gawk",
    "grep",
    "head",
    "hexdump",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "od",
    "paste",
    "pr",
    "rev",
    "rg",
    "sed",
    "sha1sum",
    "sha256sum",
    "sort",
    "stat",
    "strings",
    "tac",
    "tail",
    "tsort",
    "unexpand",
    "uniq",
    "wc",
];
const WRITERS: [&str; 6] = ["mkdir", "mv", "rm", "rmdir", "tee", "touch"];
/// The only wrappers that it looks through for this.
const WRAPPERS: [&str; 7] = ["command", "env", "nice", "nohup", "stdbuf", "time", "timeout"];

#[derive(Default)]
pub(super) struct Files {
    pub(super) read: Vec<PathBuf>,
    pub(super) changed: Vec<PathBuf>,
}

impl Files {
    /// Adds the operands of `cp` or `mv`. The target is the last one, unless an option names it.
    fn add_copy(
        &mut self,
        mut operands: Vec<Option<PathBuf>>,
        named_target: Option<Option<PathBuf>>,
    ) {
        let target = named_target.or_else(|| operands.pop()).flatten();
        let sources = operands.into_iter().flatten().filter(|one| Some(one) != target.as_ref());
        for source in sources {
            // Whether or not the target is a folder, it is also tested as one.
            let inside = target.as_ref().zip(source.file_name());
            self.changed.extend(inside.map(|(folder, name)| folder.join(name)));
            self.read.push(source);
        }
        self.changed.extend(target);
    }
}

pub(super) fn of(line: &Line<'_>, at: PathBase<'_>) -> Files {
    let mut files = Files::default();
    let mut folder = Some(at.cwd.to_owned());
    for Simple { words, redirections } in &line.commands {
        let known = Vec::from_iter(folder.clone().map(|folder| ("PWD", folder)));
        let path = |word: &str| resolve(word, &known, at.home, folder.as_deref());
        for (operator, target) in redirections {
            match operator.trim_start_matches(|c: char| c.is_ascii_digit()) {
                "<" => files.read.extend(path(target)),
                ">" | ">>" | ">|" | "&>" | "&>>" => files.changed.extend(path(target)),
                _ => {}
            }
        }
        let words = without_wrappers(words.clone());
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (program, arguments) = match &words[..] {
            ["git", program @ ("diff" | "grep"), arguments @ ..] | [program, arguments @ ..] => {
                (*program, arguments)
            }
            [] => continue,
        };
        let named = operands::files(program, arguments).into_iter().map(|at| arguments[at]);
        let named: Vec<_> = named.map(path).collect();
        if matches!(program, "cp" | "mv") {
            let target = arguments.iter().skip_while(|word| **word != "-t").nth(1);
            files.add_copy(named.clone(), target.map(|word| path(word)));
        }
        if program == "cd" {
            folder = named.first().cloned().flatten();
        }
        if WRITERS.contains(&program) || program == "sed" && !only_prints(arguments) {
            files.changed.extend(named.iter().flatten().cloned());
        }
        if READERS.contains(&program) {
            files.read.extend(named.into_iter().flatten());
        }
    }
    files
}

fn without_wrappers(mut words: Vec<String>) -> Vec<String> {
    while words.first().is_some_and(|program| WRAPPERS.contains(&program.as_str()))
        && let Inner::Command(inner) = wrappers::unwrap(&words)
    {
        words = inner.into_iter().skip_while(|word| assigned(word).is_some()).collect();
    }
    words
}

/// Whether the arguments of `sed` are like `-n 1,5p`.
fn only_prints(arguments: &[&str]) -> bool {
    let is_range = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || c == ',');
    matches!(arguments, ["-n", script, ..] if script.strip_suffix('p').is_some_and(is_range))
}
