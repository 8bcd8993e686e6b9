//! Tests a command line against a rule such as `Bash(git push *)`.

use std::collections::HashMap;

use super::rule::wildcard;
use crate::syntax::{
    shell::{CLOSE, Command, OPEN, Script, Word, assigned},
    wrappers::{self, Inner},
};

/// The most wrappers around one command that are looked through.
const MAX_WRAPPERS: usize = 16;

/// A command line, taken apart once for all the rules.
pub(super) struct Line<'a> {
    text: &'a str,
    pub(super) commands: Vec<Simple>,
    /// For each command, the spellings that a rule is tested against.
    spellings: Vec<Vec<String>>,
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
            let written = all.next().map(|first| {
                let end = all.last().unwrap_or(first).span.end;
                text[first.span.start..end].to_owned()
            });
            let start = if command.program() == "function" { 3 } else { 0 };
            let own = || command.words.iter().skip(start);
            let words: Vec<_> = own().map(|word| fill_in(&word.text, &variables)).collect();
            // An unknown value may well be empty, and without quotes it then makes no word.
            let stays = |(word, value): &(&Word, &String)| {
                !(value.starts_with(OPEN) && value.ends_with(CLOSE))
                    || text[word.span.clone()].starts_with('"')
            };
            let kept = own().zip(&words).filter(stays).map(|(_, value)| value.clone()).collect();
            self.spellings.push(written.into_iter().chain(spellings(kept)).collect());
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

    /// Whether `pattern` matches a command. One for which `is_spared` holds must be named exactly.
    pub(super) fn matches(&self, pattern: &str, is_spared: impl Fn(&str) -> bool) -> bool {
        let fits = |command: &String| match pattern.strip_suffix(":*") {
            Some(prefix) => command.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(' ')),
            None => wildcard(pattern, command) || pattern.strip_suffix(" *") == Some(command),
        };
        let matches = |spellings: &Vec<String>| {
            spellings.iter().any(|command| names_exactly(pattern, command))
                || spellings.iter().any(fits) && !spellings.iter().any(|command| is_spared(command))
        };
        self.text.trim() == pattern || self.spellings.iter().any(matches)
    }
}

pub(super) fn names_exactly(pattern: &str, command: &str) -> bool {
    pattern.strip_suffix(":*").unwrap_or(pattern) == command
}

/// A command as it is, without its program's folder, and without each of its wrappers.
fn spellings(mut words: Vec<String>) -> Vec<String> {
    let mut all = Vec::new();
    for _ in 0..MAX_WRAPPERS {
        let Some((program, arguments)) = words.split_first() else { break };
        all.push(words.join(" "));
        if let Some((_, name)) = program.rsplit_once('/') {
            all.push([&[name.into()], arguments].concat().join(" "));
        }
        let Inner::Command(inner) = wrappers::unwrap(&words) else { break };
        words = inner.into_iter().skip_while(|word| assigned(word).is_some()).collect();
    }
    all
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
