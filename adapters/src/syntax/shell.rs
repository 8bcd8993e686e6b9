//! Shell text as a flat list of simple commands, with the place of every word.
//!
//! It is not a full grammar: it keeps quoting, substitutions, here-documents and how each command is
//! joined to the next, and accepts whatever else it meets.

use std::ops::Range;

/// In a word's text, these two enclose a variable's name, or nothing for any other expansion.
pub(crate) const OPEN: char = '\u{1}';
pub(crate) const CLOSE: char = '\u{2}';

const KEYWORDS: [&str; 12] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"];
const REDIRECTIONS: [&str; 11] =
    ["<<<", "<<-", "&>>", "<<", ">>", ">&", "<&", "&>", ">|", "<", ">"];
const MAX_DEPTH: usize = 40;

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub span: Range<usize>,
    /// Without quotes.
    pub text: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub span: Range<usize>,
    pub quoted: bool,
    pub has_default: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Command {
    /// The `NAME=value` words at its start.
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// Each operator with its descriptor, and its target. A here-document's target is its body.
    pub redirections: Vec<(String, Word)>,
    /// The operator that ends it; `;` for the end of a line.
    pub end: &'static str,
    /// The index of the command before it, unless a keyword or bracket lies between.
    pub previous: Option<usize>,
    /// Whether it is inside a substitution.
    pub captured: bool,
}

impl Command {
    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", |word| &word.text)
    }

    pub(crate) fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The redirection of its stdin, if it has one.
    pub(crate) fn input(&self) -> Option<&(String, Word)> {
        self.redirections.iter().find(|(operator, _)| operator.starts_with('<'))
    }

    /// Whether what it prints is the script's own output.
    pub(crate) fn prints(&self) -> bool {
        let diverts = |(operator, _): &(String, Word)| operator.starts_with(['>', '1', '&']);
        !self.captured && self.end != "|" && !self.redirections.iter().any(diverts)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub commands: Vec<Command>,
    pub variables: Vec<Variable>,
    /// Operators and expansions that only bash has.
    pub extensions: Vec<Range<usize>>,
    /// A quote or bracket that is never closed.
    pub unclosed: Option<Range<usize>>,
}

impl Script {
    pub(crate) fn parse(text: &str) -> Self {
        let mut lexer =
            Lexer { text, at: 0, depth: 0, documents: Vec::new(), script: Self::default() };
        lexer.list(None);
        lexer.script
    }

    /// The command whose output is piped into `command`.
    pub(crate) fn feeder(&self, command: &Command) -> Option<&Command> {
        self.commands.get(command.previous?).filter(|before| before.end == "|")
    }
}

/// The name that `text` assigns, if it is `NAME=value`.
pub(crate) fn assigned(text: &str) -> Option<&str> {
    let name = text.split_once('=')?.0.trim_end_matches('+');
    (!name.is_empty() && name.chars().all(is_name)).then_some(name)
}

/// `text` as one word, in the quotes that every shell reads alike.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// The delimiters of here-documents whose bodies start on the next line.
    documents: Vec<Word>,
    script: Script,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn leave_open(&mut self, start: usize) {
        self.script.unclosed.get_or_insert(start..start + 1);
    }

    /// Reads commands up to and including `closer`. Returns whether that was found.
    fn list(&mut self, closer: Option<char>) -> bool {
        let mut command = Command::default();
        let mut previous = None;
        let mut brackets = 0_usize;
        loop {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\r'));
            if self.eat("\\\n") || self.redirection(&mut command) {
                continue;
            }
            let operators = ["&&", "||", ";;", ";", "|", "&", "\n", "(", ")"];
            let closes = self.peek() == closer && (brackets == 0 || closer != Some(')'));
            let end = match operators.into_iter().find(|one| self.rest().starts_with(one)) {
                _ if closes || self.peek().is_none() => "",
                Some(operator) => operator,
                None if self.peek() == Some('#') => {
                    self.take_while(|c| c != '\n');
                    continue;
                }
                None => {
                    let word = self.word(closer);
                    let raw = &self.text[word.span.clone()];
                    if !command.words.is_empty() {
                        command.words.push(word);
                    } else if KEYWORDS.contains(&raw) {
                        previous = None;
                    } else if assigned(raw).is_some() {
                        if raw.ends_with('=') && self.peek() == Some('(') {
                            self.script.extensions.push(word.span.start..self.at + 1);
                        }
                        command.assignments.push(word);
                    } else {
                        command.words.push(word);
                    }
                    continue;
                }
            };
            self.at += end.len();
            let mut done = std::mem::take(&mut command);
            // An unmatched closing bracket ends a pattern of `case`.
            let is_pattern = end == ")" && brackets == 0;
            if !is_pattern
                && done.words.len() + done.assignments.len() + done.redirections.len() > 0
            {
                done.end = if matches!(end, "" | "\n") { ";" } else { end };
                done.previous = previous;
                done.captured = self.depth > 0;
                previous = Some(self.script.commands.len());
                self.script.commands.push(done);
            }
            match end {
                "" => return self.next().is_some(),
                "\n" => self.read_documents(),
                "(" => (brackets, previous) = (brackets + 1, None),
                ")" => (brackets, previous) = (brackets.saturating_sub(1), None),
                ";;" => previous = None,
                _ => {}
            }
        }
    }

    fn redirection(&mut self, command: &mut Command) -> bool {
        let start = self.at;
        let rest = self.rest();
        let digits = usize::from(rest.starts_with(|c: char| c.is_ascii_digit()));
        let Some(found) = REDIRECTIONS.iter().find(|one| rest[digits..].starts_with(**one)) else {
            return false;
        };
        self.at += digits + found.len();
        let operator = rest[..digits + found.len()].to_owned();
        if matches!(*found, "<" | ">") && self.eat("(") {
            self.script.extensions.push(start..self.at);
            self.nested(')', start);
            command.words.push(Word { span: start..self.at, text: format!("{OPEN}{CLOSE}") });
            return true;
        } else if matches!(*found, "<<<" | "&>" | "&>>") {
            self.script.extensions.push(start..self.at);
        }
        self.take_while(|c| matches!(c, ' ' | '\t'));
        let target = self.word((self.depth > 0).then_some('`'));
        if matches!(*found, "<<" | "<<-") && self.documents.len() < MAX_DEPTH {
            self.documents.push(target.clone());
        }
        command.redirections.push((operator, target));
        true
    }

    fn read_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.documents) {
            let start = self.at;
            let mut end = self.at;
            while self.peek().is_some() {
                let line = self.take_while(|c| c != '\n');
                self.next();
                if line.trim() == delimiter.text {
                    break;
                }
                end = self.at;
            }
            let mut text = self.text[start..end].to_owned();
            if delimiter.span.len() == delimiter.text.len() {
                text = text.replace('$', &format!("{OPEN}{CLOSE}"));
            }
            let commands = self.script.commands.iter_mut().rev();
            let mut targets = commands.flat_map(|one| &mut one.redirections);
            if let Some((_, target)) = targets.find(|(_, target)| target.span == delimiter.span) {
                *target = Word { span: start..end, text };
            }
        }
    }

    fn nested(&mut self, closer: char, start: usize) {
        if self.depth >= MAX_DEPTH {
            self.at = self.text.len();
            return;
        }
        self.depth += 1;
        if !self.list(Some(closer)) {
            self.leave_open(start);
        }
        self.depth -= 1;
    }

    fn word(&mut self, closer: Option<char>) -> Word {
        let start = self.at;
        let mut text = String::new();
        let mut quote = None;
        while let Some(c) = self.peek() {
            let here = self.at;
            if quote.is_none() && (" \t\r\n;&|()<>".contains(c) || Some(c) == closer) {
                break;
            }
            self.next();
            match c {
                '"' => quote = if quote.is_some() { None } else { Some(here) },
                '\'' if quote.is_none() => {
                    text += self.take_while(|c| c != '\'');
                    if self.next().is_none() {
                        self.leave_open(here);
                    }
                }
                '\\' => match self.next() {
                    Some('\n') | None => {}
                    Some(c) if quote.is_some() && !"$`\"\\".contains(c) => text.extend(['\\', c]),
                    Some(c) => text.push(c),
                },
                '`' => {
                    self.nested('`', here);
                    text.extend([OPEN, CLOSE]);
                }
                '$' => match self.expansion(here, quote.is_some()) {
                    Some(name) => text += &format!("{OPEN}{name}{CLOSE}"),
                    None => text.push('$'),
                },
                c => text.push(c),
            }
        }
        if let Some(opening) = quote {
            self.leave_open(opening);
        }
        Word { span: start..self.at, text }
    }

    /// Reads what follows a `$`. Returns the name of the variable whose whole value it gives, an
    /// empty name for another expansion, and `None` for a plain dollar sign.
    fn expansion(&mut self, start: usize, quoted: bool) -> Option<&'a str> {
        if self.eat("((") {
            self.skip_to(')', '(', 2);
            return Some("");
        } else if self.eat("(") {
            self.nested(')', start);
            return Some("");
        } else if !quoted && self.eat("'") {
            while self.next().is_some_and(|c| c != '\'' && (c != '\\' || self.next().is_some())) {}
            return Some("");
        }
        let braced = self.eat("{");
        let name = self.take_while(is_name);
        let operation = if braced { self.skip_to('}', '{', 1) } else { "" };
        if name.is_empty() {
            return (braced || ["?", "@", "*", "#", "$", "!"].iter().any(|one| self.eat(one)))
                .then_some("");
        }
        let has_default = operation.trim_start_matches(':').starts_with(['-', '=', '+', '?']);
        if !has_default && operation.starts_with(['/', '^', ',', '[', ':']) {
            self.script.extensions.push(start..self.at);
        }
        let span = start..self.at;
        self.script.variables.push(Variable { name: name.into(), span, quoted, has_default });
        Some(if has_default || operation.len() <= 1 { name } else { "" })
    }

    fn skip_to(&mut self, closer: char, opener: char, mut open: usize) -> &'a str {
        let start = self.at;
        while open > 0 {
            match self.next() {
                None => break,
                Some('\\') => drop(self.next()),
                Some(c) => open = open + usize::from(c == opener) - usize::from(c == closer),
            }
        }
        &self.text[start..self.at]
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn programs(text: &str) -> Vec<String> {
        Script::parse(text).commands.iter().map(|command| command.program().into()).collect()
    }

    #[test]
    fn quotes_comments_patterns_and_documents_hold_no_commands() {
        assert_eq!(programs("echo 'a; b' \"c | $(d)\" # e"), ["d", "echo"]);
        assert_eq!(programs("if a; then X=1 b; fi"), ["a", "b"]);
        assert_eq!(programs("case $x in\n*.env) a ;;\nesac"), ["case", "a", "esac"]);
        assert_eq!(programs("cat <<E | a\nit's b\nE\nc"), ["cat", "a", "c"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_to_its_end(text in "[a-bé12 \n\r#'\"`$(){}<>&|;=\\\\]{0,30}") {
            for word in Script::parse(&text).commands.iter().flat_map(|command| &command.words) {
                prop_assert!(text.get(word.span.clone()).is_some());
            }
        }
    }
}
