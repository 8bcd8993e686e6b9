//! Outlines a shell script.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Outline,
    flow::{Flow, Sink},
    is_prose, is_recorder,
};
use crate::syntax::shell::{Command, Script, Word, assigned};

/// What a filter of `jq` holds if it tests a value.
const TESTS: [&str; 6] = ["==", "!=", "select(", "if ", "test(", "contains("];
/// How many commands may lie between a substitution and the command that holds it.
const LONGEST_SUBSTITUTION: usize = 20;

pub(super) fn read(text: &str) -> Outline {
    let mut script = Script::parse(text);
    script.variables.sort_by_key(|variable| variable.span.start);
    let mut outline = Outline::default();
    let mut flow = Flow::default();
    for (command, sink) in script.commands.iter().zip(sinks(&script)) {
        add_effects(&mut outline, command, text);
        for word in all_words(command) {
            if !matches!(command.program(), "[" | "[[" | "test") {
                let value = word.text.split_once('=').filter(|_| assigned(&word.text).is_some());
                outline.add_string(value.map_or(&word.text, |(_, value)| value), word.span.start);
            }
            add_reads(&mut flow, command, word, &sink);
            let first = script.variables.partition_point(|one| one.span.start < word.span.start);
            let inside =
                script.variables[first..].iter().take_while(|one| one.span.end <= word.span.end);
            let sink = assignment(command, word).unwrap_or_else(|| sink.clone());
            for variable in inside {
                flow.use_variable(&variable.name, &sink, variable.span.start);
                if variable.name.contains('_') && !variable.name.contains(char::is_lowercase) {
                    flow.read("(the environment)", &variable.name, &sink, variable.span.start);
                }
            }
        }
    }
    // The words before the first pattern of a `case` on one line are in no command.
    let is_tested = |at: usize| text[..at].trim_end_matches(['"', ' ']).ends_with("case");
    for variable in script.variables.iter().filter(|variable| is_tested(variable.span.start)) {
        flow.use_variable(&variable.name, &Sink::Decision, variable.span.start);
    }
    outline.finish(flow, text, std::iter::empty())
}

fn all_words(command: &Command) -> impl Iterator<Item = &Word> {
    let targets = command.redirections.iter().map(|(_, target)| target);
    command.assignments.iter().chain(&command.words).chain(targets)
}

/// The variable that `word` sets, if it does.
fn assignment(command: &Command, word: &Word) -> Option<Sink> {
    let sets = matches!(command.program(), "" | "local" | "export" | "readonly" | "declare");
    assigned(&word.text).filter(|_| sets).map(|name| Sink::Variable(name.into()))
}

/// Where the values go that each command is given.
fn sinks(script: &Script) -> Vec<Sink> {
    let mut sinks = vec![Sink::Record; script.commands.len()];
    // A substitution comes before the command that holds it, and so does the start of a pipe.
    for (index, command) in script.commands.iter().enumerate().rev() {
        let program = command.program();
        let is_test =
            |word: &Word| word.text == "-e" || TESTS.iter().any(|test| word.text.contains(test));
        let passes_on = matches!(program, "echo" | "printf" | "cat" | "tee" | "tr" | "sed" | "cut")
            || program == "jq" && !command.words.iter().any(is_test);
        let at = all_words(command).next().map_or(0, |word| word.span.start);
        let holder = || {
            let later = script.commands[index + 1..].iter().zip(&sinks[index + 1..]);
            later.take(LONGEST_SUBSTITUTION).find_map(|(outer, sink)| {
                let word = all_words(outer).find(|word| word.span.contains(&at))?;
                Some(assignment(outer, word).unwrap_or_else(|| sink.clone()))
            })
        };
        let next = sinks.get(index + 1).filter(|_| command.end == "|").cloned();
        let output = next.or_else(|| command.captured.then(holder).flatten());
        sinks[index] = match output {
            Some(sink @ Sink::Variable(_)) => sink,
            output if passes_on => output.unwrap_or(Sink::Record),
            _ if is_recorder(program) => Sink::Record,
            _ => Sink::Decision,
        };
    }
    sinks
}

fn add_effects(outline: &mut Outline, command: &Command, text: &str) {
    let first = command.arguments().first();
    let at = command.words.first().map_or(0, |word| word.span.start);
    match (command.program(), first) {
        ("exit", Some(status)) if !command.captured => {
            outline.add_exit(text[status.span.clone()].trim_matches('"'), at);
        }
        // A function's status may become the script's without any `exit`.
        ("return", Some(status)) if status.text == "2" => {
            outline.twos.push(at);
            outline.computes_status = true;
        }
        ("echo" | "printf" | "cat", _) if command.prints() => {
            let said = first.filter(|_| command.program() != "cat");
            let said = said.or(command.input().map(|(_, body)| body));
            outline.prints.extend(said.filter(|word| is_prose(&word.text)).map(|_| at));
        }
        _ => {}
    }
    for word in all_words(command).filter(|word| assignment(command, word).is_some()) {
        let value = &text[word.span.clone()];
        outline.twos.extend(value.ends_with("=2").then_some(word.span.start));
        let is_passed_on =
            value.ends_with("=$?") && ["exit $", "exit \"$"].iter().any(|exit| text.contains(exit));
        outline.foreign_exits.extend(is_passed_on.then_some(word.span.start));
    }
}

/// Takes in the paths of a filter of `jq`, and the names in the code or pattern of any other program.
fn add_reads(flow: &mut Flow, command: &Command, word: &Word, sink: &Sink) {
    static PATH: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?:\.[A-Za-z_]+\??){1,8}").ok());
    let program = command.program();
    if program == "jq" {
        for path in PATH.iter().flat_map(|path| path.find_iter(&word.text)) {
            let path = path.as_str().replace('?', "");
            for (end, _) in path.match_indices('.') {
                let key = path[end + 1..].split('.').next().unwrap_or_default();
                flow.read(&path[..end], key, sink, word.span.start);
            }
        }
    } else if !matches!(program, "" | "echo" | "printf" | "cat" | "local") {
        // What follows the first mark is a variable's name.
        let text = word.text.split(crate::syntax::shell::OPEN).next().unwrap_or_default();
        let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for name in names.filter(|name| name.contains('_') || name.contains(char::is_uppercase)) {
            flow.read("(text)", name, sink, word.span.start);
        }
    }
}
