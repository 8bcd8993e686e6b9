//! Finds what a shell script does with its payload, its output and its exit status.

use std::{collections::HashMap, ops::Range};

use serde_json::Value;

use super::{COMPUTED, Language, PrintedObject, Program, Read, Variable};
use crate::syntax::shell::{CLOSE, Command, OPEN, Script, Word, assigned};

const BASH_BUILTINS: [&str; 8] =
    ["[[", "source", "function", "declare", "shopt", "pushd", "mapfile", "readarray"];

/// Builtins whose arguments name the variables that they set.
const SETTERS: [&str; 6] = ["export", "local", "readonly", "declare", "read", "for"];

pub(super) fn read(text: &str, language: Language) -> Program {
    let script = Script::parse(text);
    let mut program = Program::default();
    let settings = settings(&script, text);
    let holds_payload = |word: &Word| {
        let name = word.text.strip_prefix(OPEN).and_then(|rest| rest.strip_suffix(CLOSE));
        name.and_then(|name| settings.get(name)).is_some_and(|&is_payload| is_payload)
    };
    // Inside a function or loop, stdin and stdout may be anything.
    let has_own_streams = script.commands.iter().any(|command| {
        command.words.is_empty() && command.assignments.is_empty() || command.program() == "exec"
    }) || text.contains("() {")
        || text.contains("function ");
    let uses_stderr = text.contains(">&2") || text.contains("/dev/stderr");
    for command in &script.commands {
        let before = command.previous.map(|index| &script.commands[index]);
        let said = before.filter(|one| one.end != "||" && is_plain_text(one)).map(span_of);
        if command.program() == "exit" && !command.captured {
            match command.arguments().first().map(|status| status.text.parse()) {
                Some(Ok(status)) => program.exits.push((status, span_of(command))),
                _ => program.computes_status = true,
            }
            if command.arguments().first().is_some_and(|status| status.text == "2") && !uses_stderr
            {
                program.stdout_before_refusal.extend(said);
            }
        } else if let Some(answer) = answer(command) {
            program.answers.push(answer);
            program.preambles.extend(said.filter(|_| !has_own_streams));
        }
        let gets_payload = match (command.input(), script.feeder(command)) {
            (Some((operator, word)), _) => operator == "<<<" && holds_payload(word),
            (None, Some(feeder)) if feeder.program() == "cat" => {
                feeder.words.len() == 1 && feeder.input().is_none() && !has_own_streams
            }
            (None, Some(feeder)) => {
                matches!(feeder.program(), "echo" | "printf")
                    && feeder.words.last().is_some_and(holds_payload)
            }
            (None, None) => !has_own_streams,
        };
        if command.program() == "jq" && gets_payload {
            program.reads.extend(filter(command).map(|word| reads(word, text)).unwrap_or_default());
        }
    }
    let inherited = script.variables.iter().filter(|one| !settings.contains_key(one.name.as_str()));
    program.variables.extend(inherited.map(|one| Variable {
        name: one.name.clone(),
        span: one.span.clone(),
        has_default: one.has_default,
    }));
    if language == Language::Posix {
        let words = script.commands.iter().filter_map(bash_word).map(|word| word.span.clone());
        program.bash_syntax = words.chain(script.extensions).min_by_key(|span| span.start);
    }
    program
}

/// Each variable that the script sets, and whether it only ever holds the payload.
fn settings<'a>(script: &'a Script, text: &str) -> HashMap<&'a str, bool> {
    let mut found = HashMap::new();
    for command in &script.commands {
        let named = if SETTERS.contains(&command.program()) { command.arguments() } else { &[] };
        for word in command.assignments.iter().chain(named) {
            let value = text[word.span.clone()].split_once('=').map_or("", |(_, value)| value);
            let source = value.trim_matches(|c| "\"$()` ".contains(c));
            let is_payload = value.contains(['(', '`'])
                && matches!(
                    source,
                    "cat" | "cat -" | "cat /dev/stdin" | "</dev/stdin" | "< /dev/stdin"
                );
            *found.entry(assigned(&word.text).unwrap_or(&word.text)).or_insert(true) &= is_payload;
        }
    }
    found
}

fn span_of(command: &Command) -> Range<usize> {
    let ends = command.words.first().zip(command.words.last());
    ends.map_or(0..0, |(first, last)| first.span.start..last.span.end)
}

fn bash_word(command: &Command) -> Option<&Word> {
    let argument = |text| command.arguments().iter().find(|word| word.text == text);
    match command.program() {
        "[" | "test" => argument("=="),
        "set" => argument("pipefail"),
        name => command.words.first().filter(|_| BASH_BUILTINS.contains(&name)),
    }
}

fn is_plain_text(command: &Command) -> bool {
    let is_text = |word: &Word| word.text.starts_with(|c: char| c.is_alphabetic() || !c.is_ascii());
    command.program() == "echo"
        && command.prints()
        && command.arguments().first().is_some_and(is_text)
}

/// The filter of a `jq` command that reads plain JSON from its stdin.
fn filter(jq: &Command) -> Option<&Word> {
    let mut words = jq.arguments().iter();
    let mut operands = Vec::new();
    while let Some(word) = words.next() {
        match word.text.as_str() {
            "--arg" | "--argjson" => drop(words.nth(1)),
            "--raw-output" | "--compact-output" | "--exit-status" => {}
            flags if flags.starts_with('-') && flags[1..].chars().all(|c| "rcejM".contains(c)) => {}
            flags if flags.starts_with('-') => return None,
            _ => operands.push(word),
        }
    }
    operands.pop().filter(|_| operands.is_empty())
}

/// The paths that a filter takes from its input: those before the first `|` or function.
fn reads(filter: &Word, text: &str) -> Vec<Read> {
    let code = filter.text.split('|').next().unwrap_or_default();
    let code = code.split("map(").next().unwrap_or_default().as_bytes();
    let mut found: Vec<Read> = Vec::new();
    let mut at = 0;
    let mut in_string = false;
    let mut interpolations = 0;
    while let Some(&byte) = code.get(at) {
        let before = code[..at].trim_ascii_end();
        let start = at;
        at += 1;
        match byte {
            b'\\' if in_string => {
                in_string = code.get(at) != Some(&b'(');
                interpolations += usize::from(!in_string);
                at += 1;
            }
            b'"' => in_string = !in_string,
            b')' if !in_string && interpolations > 0 => {
                in_string = true;
                interpolations -= 1;
            }
            b'.' if !in_string && (start == 0 || b" (/,:+[".contains(&code[start - 1])) => {
                let is_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.?".contains(byte);
                at += code[at..].iter().take_while(is_path).count();
                let written = &filter.text[start..at];
                let keys = written.split(['.', '?']).filter(|key| !key.is_empty());
                let offset =
                    text[filter.span.clone()].find(written).map(|at| filter.span.start + at);
                let span = offset.map_or(filter.span.clone(), |at| at..at + written.len());
                let fallback = found.last().filter(|_| before.ends_with(b"//"));
                let choice = fallback.map_or(span.start, |first| first.choice);
                found.push(Read { path: keys.map(String::from).collect(), span, choice });
            }
            _ => {}
        }
    }
    found
}

/// The object that a command prints, if it is written out.
fn answer(command: &Command) -> Option<PrintedObject> {
    let is_object = |word: &&Word| word.text.trim_start().starts_with('{');
    let word = match command.program() {
        _ if !command.prints() => None,
        "echo" | "printf" | "jq" => command.arguments().iter().find(is_object),
        "cat" => command.input().map(|(_, body)| body).filter(is_object),
        _ => None,
    }?;
    let mut text = String::new();
    for (index, part) in word.text.split([OPEN, CLOSE]).enumerate() {
        text += if index % 2 == 0 { part } else { "%s" };
    }
    let text = text.trim().trim_end_matches("\\n");
    let json = match command.program() {
        "jq" => jsonc_parser::parse_to_serde_value(&quote_jq_variables(text), &Default::default())
            .ok()?,
        _ => match hookspan_core::json::parse(text.as_bytes()) {
            Ok(json) => json,
            // It has no placeholders and no later line can complete it, so it is really invalid.
            Err(_)
                if text.ends_with('}')
                    && text.contains("decision")
                    && !text.contains(['%', '\\']) =>
            {
                Value::Null
            }
            Err(_) => return None,
        },
    };
    let start = word.span.start;
    Some(PrintedObject { json: mark_computed(json), span: start..word.span.end })
}

fn quote_jq_variables(filter: &str) -> String {
    let mut parts = filter.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        done + "\"%s\"" + part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
    })
}

fn mark_computed(json: Value) -> Value {
    match json {
        Value::String(text) if text.contains("%s") => COMPUTED.into(),
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (key, mark_computed(value))).collect()
        }
        other => other,
    }
}
