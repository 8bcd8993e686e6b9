//! Tests a command line against a rule such as `Bash(git push *)`.

use std::collections::HashMap;

use super::rule::wildcard;
use crate::syntax::{
    shell::{CLOSE, Command, OPEN, Script, assigned},
    wrappers::{self, Inner},
};

/// The most wrappers around one command that are looked through.
const MAX_WRAPPERS: usize = 16;

/// A command line, taken apart once for all the rules.
pub(super) struct Line<'a> {
    text: &'a str,
    pub(super) commands: Vec<Simple>,
    /// Every spelling of a command that a rule is tested against.
    spellings: Vec<String>,
}

/// A simple command, with the variables filled in that the line itself sets.
pub(super) struct Simple {
    pub(super) words: Vec<String>,
    /// Each operator with its target.
    pub(super) redirections: Vec<(String, String)>,
}

impl<'a> Line<'a> {
    pub(super) fn read(text: &'a str) -> Self {
        let mut line = Self { text, commands: Vec::new(), spellings: Vec::new() };
        line.add(text, |_| true);
        line
    }

    /// Adds the `wanted` commands of `text`.
    fn add(&mut self, text: &str, wanted: fn(&Command) -> bool) {
        let script = Script::parse(text);
        if script.unclosed.is_some() {
            return;
        }
        let mut variables = HashMap::new();
        for command in script.commands.iter().filter(|command| wanted(command)) {
            let mut all = command.assignments.iter().chain(&command.words);
            if let Some(first) = all.next() {
                let end = all.last().unwrap_or(first).span.end;
                self.spellings.push(text[first.span.start..end].into());
            }
            let mut words: Vec<_> =
                command.words.iter().map(|word| fill_in(&word.text, &variables)).collect();
            if command.program() == "function" {
                words.drain(..words.len().min(3));
            }
            self.add_spellings(words.clone());
            let mut redirections = Vec::new();
            for (operator, target) in &command.redirections {
                // The shell runs the substitutions in a here-document as it would in quotes.
                if operator.starts_with("<<") && operator != "<<<" && target.text.contains(OPEN) {
                    let body = text[target.span.clone()].replace('"', "");
                    self.add(&format!("\"{body}\""), |command| command.captured);
                }
                redirections.push((operator.clone(), fill_in(&target.text, &variables)));
            }
            remember_variables(command, &mut variables);
            self.commands.push(Simple { words, redirections });
        }
    }

    fn add_spellings(&mut self, mut words: Vec<String>) {
        // A variable that the line does not set may well be empty.
        words.retain(|word| !(word.starts_with(OPEN) && word.ends_with(CLOSE)));
        for _ in 0..MAX_WRAPPERS {
            let Some((program, arguments)) = words.split_first() else { return };
            self.spellings.push(words.join(" "));
            if let Some((_, name)) = program.rsplit_once('/') {
                self.spellings.push([&[name.into()], arguments].concat().join(" "));
            }
            let Inner::Command(inner) = wrappers::unwrap(&words) else { return };
            words = inner.into_iter().skip_while(|word| assigned(word).is_some()).collect();
        }
    }

    pub(super) fn matches(&self, pattern: &str) -> bool {
        let fits = |command: &str| match pattern.strip_suffix(":*") {
            Some(prefix) => command
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')),
            None => wildcard(pattern, command) || pattern.strip_suffix(" *") == Some(command),
        };
        self.text.trim() == pattern || self.spellings.iter().any(|command| fits(command))
    }
}

fn remember_variables(command: &Command, variables: &mut HashMap<String, String>) {
    let words = match command.program() {
        "" => &command.assignments,
        "export" => command.arguments(),
        _ => &[],
    };
    for word in words {
        if let Some((name, value)) = word.text.split_once('=') {
            variables.insert(name.into(), fill_in(value, variables));
        }
    }
}

/// `word` with the values of the known `variables`. Other expansions stay marked.
fn fill_in(word: &str, variables: &HashMap<String, String>) -> String {
    let part = |(index, part): (usize, &str)| match variables.get(part) {
        _ if index % 2 == 0 => part.to_owned(),
        Some(value) => value.clone(),
        None => format!("{OPEN}{part}{CLOSE}"),
    };
    word.split([OPEN, CLOSE]).enumerate().map(part).collect()
}
