//! A handler's `if`: one permission rule, which the tool call must match.

use hookspan_core::{ToolCall, adapter::Workplace};
use ignore::gitignore::GitignoreBuilder;
use std::{iter::Peekable, path::Path, str::Chars};

/// Programs that run the rest of their line, and that a rule looks through.
const WRAPPERS: &[&str] = &["timeout", "time", "nice", "nohup", "stdbuf"];

/// Words of the shell that come before a command.
const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "!", "{"];

/// Whether `call` matches `rule`. Where that cannot be told it does, so that the hook runs.
pub(super) fn matches(rule: &str, call: &ToolCall, at: Workplace<'_>, project: &Path) -> bool {
    let (tool, content) = match rule.split_once('(') {
        None => (rule, ""),
        Some((tool, rest)) => match rest.strip_suffix(')') {
            Some(content) => (tool, content),
            None => return false,
        },
    };
    if tool != call.name && (tool, call.name.as_str()) != ("Task", "Agent") {
        return false;
    }
    if content.is_empty() || content == "*" {
        return true;
    }
    let content = content.replace("\\(", "(").replace("\\)", ")");
    let field = |key: &str| call.input[key].as_str().unwrap_or_default();
    match call.name.as_str() {
        "Bash" | "PowerShell" => matches_command(&content, field("command")),
        "Read" | "Write" | "Edit" => matches_path(&content, field("file_path"), at, project),
        "NotebookEdit" => matches_path(&content, field("notebook_path"), at, project),
        "Grep" | "Glob" => wildcard(&content, field("pattern")),
        "Skill" => wildcard(&content, field("skill")),
        "Agent" => wildcard(&content, field("subagent_type")),
        "WebFetch" => content.strip_prefix("domain:").is_some_and(|domain| {
            let rest = field("url").split_once("://").map_or("", |(_, rest)| rest);
            let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
            let host = authority.rsplit('@').next().and_then(|host| host.split(':').next());
            wildcard(domain, &host.unwrap_or_default().to_ascii_lowercase())
        }),
        _ => false,
    }
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any text.
pub(super) fn wildcard(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some(at) = rest.find(part) else { return false };
        rest = &rest[at + part.len()..];
    }
    rest.ends_with(last)
}

fn matches_path(pattern: &str, path: &str, at: Workplace<'_>, project: &Path) -> bool {
    let (base, pattern) = match pattern.as_bytes() {
        [b'/', b'/', ..] => (Path::new("/"), &pattern[1..]),
        [b'~', b'/', ..] => (at.home, &pattern[1..]),
        [b'/', ..] => (project, pattern),
        [b'.', b'/', ..] => (at.cwd, &pattern[2..]),
        _ => (at.cwd, pattern),
    };
    let path = at.absolute(path);
    let Ok(below) = path.strip_prefix(base) else { return false };
    let mut builder = GitignoreBuilder::new("");
    match builder.add_line(None, pattern).and_then(|builder| builder.build()) {
        Ok(rules) => rules.matched_path_or_any_parents(below, false).is_ignore(),
        Err(_) => true,
    }
}

fn matches_command(pattern: &str, line: &str) -> bool {
    let pattern = pattern.strip_suffix(":*").map_or(pattern.into(), |head| format!("{head} *"));
    let bare = pattern.strip_suffix(" *");
    let Some(line) = Line::split(line) else { return true };
    // What an expansion yields is unknown, so only a rule on the program alone can rule it out.
    if line.expands && bare.is_none_or(|program| program.contains([' ', '*'])) {
        return true;
    }
    let fits = |words: &[String]| {
        let command = words.join(" ");
        wildcard(&pattern, &command) || bare == Some(&command)
    };
    line.commands.iter().any(|words| {
        let (direct, inner) = (program_on(words, false), program_on(words, true));
        inner.first().is_some_and(|program| program.contains('$')) || fits(direct) || fits(inner)
    })
}

/// `words` from the program's name on.
fn program_on(mut words: &[String], unwrap: bool) -> &[String] {
    let mut wrapped = false;
    while let [word, rest @ ..] = words {
        let assigns = word.split_once('=').is_some_and(|(name, _)| {
            let name = name.trim_end_matches('+');
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        // A wrapper's options, with values such as `5s` and `KILL`.
        let is_option = word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || word.chars().all(|c| c.is_ascii_uppercase());
        if word == "function" {
            words = rest.get(1..).unwrap_or_default();
            continue;
        } else if unwrap && WRAPPERS.contains(&word.as_str()) {
            wrapped = true;
        } else if !(assigns || KEYWORDS.contains(&word.as_str()) || (wrapped && is_option)) {
            break;
        }
        words = rest;
    }
    words
}

/// A command line, taken apart.
#[derive(Default)]
struct Line {
    /// The words of each simple command, those inside substitutions too.
    commands: Vec<Vec<String>>,
    /// Whether it holds a variable or a substitution.
    expands: bool,
    /// The command that is being read: its words so far, and the one that has begun.
    words: Vec<String>,
    word: Option<String>,
    /// Whether the next word to end is the target of a redirection.
    redirects: bool,
}

impl Line {
    /// `None` if the line is too intricate to take apart here.
    fn split(text: &str) -> Option<Self> {
        let (mut line, mut chars) = (Self::default(), text.chars().peekable());
        let mut in_comment = false;
        while let Some(c) = chars.next() {
            match c {
                // Where a comment ends depends on what it is inside. So its text is read as
                // commands, which is safe unless it could swallow the lines after it.
                '\'' | '"' | '\\' | '{' if in_comment => return None,
                '#' if line.word.is_none() => {
                    line.end_command();
                    (line.word, in_comment) = (Some(c.into()), true);
                }
                '\\' => match chars.next()? {
                    '\n' => {}
                    escaped => line.push(escaped),
                },
                '\'' | '"' => line.quoted(c, &mut chars)?,
                '$' if chars.peek() == Some(&'\'') => return None,
                '$' => line.expansion(&mut chars)?,
                ' ' | '\t' => line.end_word(),
                '<' if chars.peek() == Some(&'<') => return None,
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
                }
                _ => line.push(c),
            }
        }
        line.end_command();
        Some(line)
    }

    fn quoted(&mut self, quote: char, chars: &mut Peekable<Chars<'_>>) -> Option<()> {
        self.word.get_or_insert_default();
        loop {
            match chars.next()? {
                c if c == quote => return Some(()),
                c if quote == '\'' => self.push(c),
                '`' => return None,
                '$' if chars.peek() == Some(&'(') => return None,
                '$' => self.expansion(chars)?,
                '\\' => match chars.next_if(|next| "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => self.push(escaped.unwrap_or('\\')),
                },
                c => self.push(c),
            }
        }
    }

    /// Reads on after a `$`. Inside braces, quotes and operators have rules of their own.
    fn expansion(&mut self, chars: &mut Peekable<Chars<'_>>) -> Option<()> {
        self.expands = true;
        self.push('$');
        let is_plain = chars.next_if_eq(&'{').is_none()
            || chars.find(|c| "}'\"`(\\".contains(*c)) == Some('}');
        is_plain.then_some(())
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn end_word(&mut self) {
        self.words.extend(self.word.take().filter(|_| !std::mem::take(&mut self.redirects)));
    }

    fn end_command(&mut self) {
        self.end_word();
        self.redirects = false;
        self.commands.push(std::mem::take(&mut self.words));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(rules: &[&str], tool: &str, runs: &[&str], skips: &[&str]) {
        let at = Workplace::new(Path::new("/p"), Path::new("/h"));
        let expected = runs.iter().map(|text| (text, true));
        for (text, expected) in expected.chain(skips.iter().map(|text| (text, false))) {
            let call = ToolCall::new(tool, json!({"command": text, "file_path": text}));
            for rule in rules {
                assert_eq!(matches(rule, &call, at, at.cwd), expected, "{rule} on {text}");
            }
        }
    }

    #[test]
    fn a_prefix_rule_looks_at_each_command_of_the_line() {
        check(
            &["Bash(git *)", "Bash(git:*)"],
            "Bash",
            &[
                "git",
                "git status",
                "true && git status",
                "A=1 git log",
                "timeout 5 git log",
                "echo $(git log)",
            ],
            &["/usr/bin/git log", r#"sh -c "git log""#, "gitk", "echo 'a; git log'"],
        );
    }

    #[test]
    fn an_exact_rule_also_runs_for_a_substitution() {
        check(
            &["Bash(git status)"],
            "Bash",
            &["git status", "echo $(git log)"],
            &["git", "A=1 git log"],
        );
    }

    #[test]
    fn a_line_that_cannot_be_taken_apart_runs_the_hook() {
        check(&["Bash(git *)"], "Bash", &["echo 'open", "echo \"$(git log)\"", "a\\"], &[]);
    }

    #[test]
    fn a_path_rule_reads_like_a_gitignore_line() {
        let rules = ["Write(*.md)", "Write(src/**)", "Write(/src/**)", "Write(//p/src/**)"];
        check(&rules, "Write", &["/p/src/d/b.md"], &["/p/a.txt"]);
        check(&["Write(d/**)"], "Write", &[], &["/p/src/d/b.md"]);
    }

    #[test]
    fn a_rule_names_one_tool_in_full() {
        check(&["Edit", "Edit(*.txt)"], "Edit", &["/p/a.txt"], &[]);
        check(&["Edit", "Edit(*.txt)", "Edit|Write", "Write("], "Write", &[], &["/p/a.txt"]);
        check(&["mcp__srv", "mcp__srv__*"], "mcp__srv__do", &[], &[""]);
        check(&["mcp__srv__do"], "mcp__srv__do", &[""], &[]);
    }

    #[test]
    fn no_quote_or_backslash_swallows_the_next_command() {
        let runs = [
            "true # it's\ngit status # it's",
            "true # \\\ngit status",
            r"echo $'\''; git status # it's",
            r#"echo "${A:-"'"}"; git status; echo \'"#,
            r"echo \>& git status",
        ];
        let skips = ["true # no git\necho 'a'", r#"echo "a\"; git log" ${A:-;git}"#];
        check(&["Bash(git *)"], "Bash", &runs, &skips);
    }

    #[test]
    fn redirections_and_comments_are_no_part_of_a_command() {
        let runs = [
            "git>f status",
            ">| f git status",
            "git &>f status",
            "2>&1 git status>>f",
            "< '>' git status",
            "git status # a",
        ];
        check(&["Bash(git status)"], "Bash", &runs, &["git status '>f'", "git status#a"]);
    }

    #[test]
    fn a_rule_looks_past_what_comes_before_the_program() {
        let runs = ["A+=1 git log", "timeout -s KILL 5 git log", "function f { git log; }; f"];
        check(&["Bash(git *)"], "Bash", &runs, &["timeout 5 echo git log", "A git log"]);
    }
}
