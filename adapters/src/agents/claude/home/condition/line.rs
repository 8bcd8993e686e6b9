//! Splits a command line into the simple commands that a rule is tested against.
//!
//! It gives up on the lines that Claude Code gives up on, where a rule then matches. `syntax::shell`
//! accepts every line, and so cannot replace it.

use std::{iter::Peekable, str::Chars};

/// A command line, taken apart.
#[derive(Default)]
pub(super) struct Line {
    /// The words of each simple command, those inside substitutions too.
    pub commands: Vec<Vec<String>>,
    /// Whether it holds a variable or a substitution.
    pub expands: bool,
    /// The command that is being read: its words so far, and the one that has begun.
    words: Vec<String>,
    word: Option<String>,
    /// Whether the next word to end is the target of a redirection.
    redirects: bool,
    /// Whether the command that is being read has had a redirection after its program.
    redirected: bool,
    /// Whether a word or a comment follows such a redirection, which Claude Code does not take apart.
    has_word_after_redirection: bool,
    /// Whether a command starts with a redirection.
    starts_redirected: bool,
    /// Whether the last command ended with a bracket, after which a `;` is in order.
    closed: bool,
}

impl Line {
    /// `None` if the line is too complex to take apart, here or for Claude Code.
    pub(super) fn split(text: &str) -> Option<Self> {
        let is_odd = |c: char| (c.is_whitespace() || c.is_control()) && !" \t\n".contains(c);
        if text.contains(is_odd) {
            return None;
        }
        let text = without_documents(text)?;
        let mut line = Self::default();
        let mut chars = text.chars().peekable();
        let mut in_comment = false;
        while let Some(c) = chars.next() {
            match c {
                // Where a comment ends depends on what it is inside. So its text is read as
                // commands, which is safe unless it could swallow the lines after it.
                '\'' | '"' | '\\' | '{' if in_comment => return None,
                '#' if line.word.is_none() => {
                    line.has_word_after_redirection |= line.redirected;
                    line.end_command();
                    line.word = Some(c.into());
                    in_comment = true;
                }
                '\\' => match chars.next()? {
                    '\n' | ' ' | '\t' => return None,
                    escaped => line.push(escaped),
                },
                // A group, a function's body, or alternatives.
                '{' if chars.peek() != Some(&'}') => return None,
                '=' if line.word.is_none()
                    && chars.peek().is_some_and(char::is_ascii_alphabetic) =>
                {
                    return None;
                }
                '(' if line.redirects || matches!(chars.peek(), Some('(' | ')')) => return None,
                ';' if line.words.is_empty() && line.word.is_none() && !line.closed => return None,
                '$' if line.redirects => return None,
                '\'' | '"' => line.quoted(c, &mut chars)?,
                '$' if matches!(chars.peek(), Some('\'' | '"' | '{')) => return None,
                '$' => {
                    line.expands = true;
                    line.push(c);
                }
                ' ' | '\t' => line.end_word(),
                '<' if chars.next_if_eq(&'<').is_some() => {
                    chars.next_if_eq(&'<')?;
                    line.end_word();
                    line.redirects = true;
                }
                '&' if chars.peek() == Some(&'>') => line.end_word(),
                '<' | '>' => {
                    line.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
                    line.end_word();
                    chars.next_if(|next| matches!(next, '&' | '|'));
                    line.redirects = true;
                }
                ';' | '&' | '|' | '\n' | '(' | ')' | '`' => {
                    line.expands |= c == '`';
                    in_comment &= c != '\n';
                    line.end_command();
                    line.closed = matches!(c, ')' | '`');
                }
                _ => line.push(c),
            }
        }
        line.end_command();
        let starts_case = |words: &Vec<String>| words.iter().take(2).any(|word| word == "case");
        let is_complex = line.has_word_after_redirection
            || line.expands && line.starts_redirected
            || line.commands.iter().any(starts_case);
        // The head of a loop is not a command.
        line.commands.retain(|words| words.first().is_none_or(|word| word != "for"));
        (!is_complex).then_some(line)
    }

    fn quoted(&mut self, quote: char, chars: &mut Peekable<Chars<'_>>) -> Option<()> {
        self.word.get_or_insert_default();
        loop {
            match chars.next()? {
                c if c == quote => return Some(()),
                c if quote == '\'' => self.push(c),
                '`' => return None,
                '$' if chars.peek().is_some_and(|next| !" \"".contains(*next)) => return None,
                '\\' => match chars.next_if(|next| "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => self.push(escaped.unwrap_or('\\')),
                },
                c => self.push(c),
            }
        }
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        if !std::mem::take(&mut self.redirects) {
            self.has_word_after_redirection |= self.redirected;
            self.words.push(word);
        } else if self.words.iter().all(|word| super::KEYWORDS.contains(&word.as_str())) {
            self.starts_redirected = true;
        } else {
            self.redirected = true;
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.redirects = false;
        self.redirected = false;
        self.commands.push(std::mem::take(&mut self.words));
    }
}

/// `text` with each here-document that is plain data replaced: `<<'END'`, alone or in `$(cat …)`.
///
/// That is how a commit's message is written, and it should not run every hook.
fn without_documents(text: &str) -> Option<String> {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("<<'") {
        let (delimiter, after) = after.split_once('\'')?;
        let (line, body) = after.split_once('\n')?;
        let (head, in_cat) =
            before.strip_suffix("\"$(cat ").map_or((before, false), |head| (head, true));
        done += head;
        // In a quote or a comment it is not a here-document, and the lines after it are commands.
        if done.ends_with('<') || done.contains(['#', '\\']) || shlex::split(&done).is_none() {
            return None;
        }
        let mut length = 0;
        body.split_inclusive('\n').find(|line| {
            length += line.len();
            line.trim_end_matches('\n') == delimiter
        })?;
        rest = &body[length..];
        if in_cat && line.is_empty() {
            rest = rest.trim_start_matches(' ').strip_prefix(')')?;
            done.push('"');
        } else if in_cat || line.contains(['\'', '"', '<', '\\']) {
            return None;
        } else {
            done = format!("{done} {line}\n");
        }
    }
    Some(done + rest)
}
