//! Lists the literals, exits and reads of fields in a script, wherever they stand in it.
//!
//! `program/` follows a payload through simple scripts, and is sure of what it finds. An outline
//! also covers helpers and libraries. It leaves out comments, docstrings and types.

mod flow;
mod javascript;
mod python;
mod shell;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use self::flow::Flow;
use super::program::Language;

/// Each place is an offset in the text.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    /// Keys that are given a value, also within a string that holds JSON.
    pub pairs: Vec<Pair>,
    /// Strings of one word that the code does not just compare with.
    pub words: Vec<(String, usize)>,
    /// The exits with status 2.
    pub exits_with_2: Vec<usize>,
    /// Where a 2 is returned or stored, which counts if some exit's status is computed.
    pub twos: Vec<usize>,
    pub computes_status: bool,
    /// The exits with a status that another process, or arithmetic, has given it.
    pub foreign_exits: Vec<usize>,
    /// Where it prints plain text on stdout.
    pub prints: Vec<usize>,
    /// The last part of the name of each function that it calls.
    pub calls: Vec<(String, usize)>,
    pub reads: Vec<FieldRead>,
    /// The functions, classes and constants at its top, each with its name.
    pub definitions: Vec<(String, Range<usize>)>,
}

#[derive(Debug)]
pub(crate) struct Pair {
    pub key: String,
    /// A string, `true` or `false`. `None` if it is anything else.
    pub value: Option<String>,
    pub at: usize,
}

/// A read of `owner.key`, in any spelling.
#[derive(Clone, Debug)]
pub(crate) struct FieldRead {
    /// As written. It is empty for a field at the top of a shell script's input.
    pub owner: String,
    pub key: String,
    /// Where the value affects what the code does. A value that is only logged or stored has no such place.
    pub decisions: Vec<usize>,
}

impl Outline {
    /// The name of a definition that any import of its file may use.
    pub(crate) const DEFAULT_EXPORT: &str = "(default)";

    /// `None` if the text exceeds a limit or does not parse.
    pub(crate) fn read(text: &str, language: Language) -> Option<Self> {
        match language {
            Language::Posix | Language::Bash => Some(shell::read(text)),
            Language::Python => python::read(text),
            Language::JavaScript => javascript::read(text),
        }
    }

    /// Takes in a string that starts at `at`. It may hold an answer, or code for another interpreter.
    fn add_string(&mut self, text: &str, at: usize) {
        static PAIR: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let key = r#"[{,]\s*\\?["']?([A-Za-z]+)\\?["']?\s*:\s*"#;
            let value = r#"(?:\\?["']([a-z]+)\\?["']|([Tt]rue|[Ff]alse))?"#;
            Regex::new(&format!("{key}{value}")).ok()
        });
        if !text.is_empty() && text.len() < 12 && text.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            return self.words.push((text.into(), at));
        }
        self.exits_with_2.extend(text.match_indices("exit(2)").map(|(offset, _)| at + offset));
        if !text.contains('{') || !text.contains(':') {
            return;
        }
        for found in PAIR.iter().flat_map(|pair| pair.captures_iter(text)) {
            let Some(key) = found.get(1) else { continue };
            let value = found.get(2).or(found.get(3)).map(|value| value.as_str().to_lowercase());
            self.pairs.push(Pair { key: key.as_str().into(), value, at: at + key.start() });
        }
    }

    /// Takes in an exit whose status is written as `status`.
    fn add_exit(&mut self, status: &str, at: usize) {
        const FOREIGN: [&str; 5] = ["status", "returncode", "$?", "$((", " + "];
        if status == "2" {
            self.exits_with_2.push(at);
        } else if status.parse::<u8>().is_err() {
            self.computes_status = true;
            let is_foreign = status == "code" || FOREIGN.iter().any(|mark| status.contains(mark));
            self.foreign_exits.extend(is_foreign.then_some(at));
        }
    }

    /// `statements` are those at the top of `text`.
    fn finish(
        mut self,
        flow: Flow,
        text: &str,
        statements: impl Iterator<Item = Range<usize>>,
    ) -> Self {
        let named =
            statements.filter_map(|span| Some((defined_name(text.get(span.clone())?)?, span)));
        self.definitions = named.collect();
        let is_block = |span: &&Range<usize>| text[(*span).clone()].lines().nth(2).is_some();
        let blocks: Vec<_> =
            self.definitions.iter().map(|(_, span)| span).filter(is_block).cloned().collect();
        self.reads = flow.into_reads(&blocks);
        self
    }
}

/// The name that a statement of Python or JavaScript defines.
fn defined_name(statement: &str) -> Option<String> {
    static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let keyword = r"(?:@.*\n\s*)*(?:export\s+)?(?:async\s+)?(?:function\*?|class|const|let|var|def)\s+(\w+)";
        Regex::new(&format!(
            r"\A(?:{keyword}|(?:(?:module\.)?exports\.)?(\w+)\s*(?::[^=\n]+)?=[^=])"
        ))
        .ok()
    });
    let whole_module = statement
        .strip_prefix("module.exports =")
        .is_some_and(|value| !value.trim_start().starts_with('{'));
    if whole_module || statement.starts_with("export default") {
        return Some(Outline::DEFAULT_EXPORT.into());
    }
    let found = DEFINITION.as_ref()?.captures(statement)?;
    Some(found.get(1).or(found.get(2))?.as_str().into())
}

/// Whether a function of this name only writes its arguments down.
fn is_recorder(callee: &str) -> bool {
    const PARTS: [&str; 11] = [
        "log", "print", "write", "debug", "info", "warn", "dump", "append", "push", "record",
        "trace",
    ];
    let callee = callee.to_lowercase();
    PARTS.iter().any(|part| callee.contains(part))
}

/// Whether the two branches of a choice only add a few words to a message, or leave them out.
fn is_optional_text(branches: [&str; 2]) -> bool {
    let is_empty = |branch: &&str| matches!(*branch, "''" | "\"\"");
    let is_words = |branch: &&str| branch.starts_with(['"', '\'', '`']) && branch.contains(' ');
    branches.iter().any(is_empty) && branches.iter().any(is_words)
}

/// Whether a variable or key of this name may hold an exit status.
fn names_a_status(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "rc" || ["code", "status", "exit", "block"].iter().any(|part| name.contains(part))
}

/// Whether a string that is printed is text for a reader, and not JSON.
fn is_prose(text: &str) -> bool {
    !text.trim().is_empty() && !text.trim_start().starts_with(['{', '%', super::shell::OPEN])
}

#[cfg(test)]
mod tests {
    use super::{Language::*, *};

    fn decides(language: Language, text: &str) -> bool {
        let reads = Outline::read(text, language).unwrap().reads;
        reads.iter().any(|read| read.key == "permission_mode" && !read.decisions.is_empty())
    }

    #[test]
    fn a_field_that_is_only_logged_or_named_in_a_type_decides_nothing() {
        for (language, text) in [
            (
                Python,
                "mode = data.get('permission_mode', 'x')\nlog({'mode': mode})\nprint(f'{mode}')",
            ),
            (Python, "class Input(TypedDict):\n    permission_mode: str"),
            (JavaScript, "const { permission_mode } = data; log({ permission_mode })"),
            (JavaScript, "interface Input { permission_mode: string }"),
            (JavaScript, "entry.mode = data.permission_mode || 'none'"),
            (JavaScript, "const note = data.permission_mode ? ' (set)' : ''; say(`Done${note}`)"),
            (Bash, "MODE=$(jq -r .permission_mode)\necho \"$MODE\" >> log"),
            (Bash, "jq -c '{mode: .permission_mode}' >> log"),
            (Bash, "# [ $(jq -r .permission_mode) = plan ]"),
        ] {
            assert!(!decides(language, text), "{text}");
        }
    }

    #[test]
    fn a_field_decides_when_it_reaches_a_test_or_a_function() {
        for (language, text) in [
            (Python, "if data['permission_mode'] == 'plan':\n    sys.exit(2)"),
            (Python, "mode = data.get('permission_mode')\nfree = mode == 'x'\nif free: pass"),
            (Python, "judge(data.get('permission_mode'))"),
            (JavaScript, "const { permission_mode: mode } = data; if (mode) exit(2)"),
            (JavaScript, "print({ decision: data?.permission_mode === 'x' ? 'a' : 'b' })"),
            (Bash, "MODE=$(jq -r .permission_mode)\ncase $MODE in plan) exit 2 ;; esac"),
            (Bash, "[ \"$(jq -r .permission_mode)\" = plan ] && exit 2"),
            (Bash, "jq -e '.permission_mode == \"plan\"' > /dev/null && exit 2"),
            (Bash, "grep -q '\"permission_mode\":\"plan\"' && exit 2"),
        ] {
            assert!(decides(language, text), "{text}");
        }
    }

    #[test]
    fn a_key_counts_only_with_its_own_value() {
        let halts = |language, text: &str| {
            let pairs = Outline::read(text, language).unwrap().pairs;
            pairs
                .iter()
                .any(|pair| pair.key == "continue" && pair.value.as_deref() == Some("false"))
        };
        assert!(halts(Bash, r#"echo "{\"continue\": false}""#));
        assert!(halts(Bash, "jq -n '{continue: false}'"));
        assert!(halts(Python, "out['continue'] = False"));
        assert!(halts(JavaScript, "print({continue:!1})"));
        assert!(!halts(
            Python,
            "'Prints {\"continue\": false}.'\nfor a in b:\n    continue\nx = False"
        ));
        assert!(!halts(
            JavaScript,
            "type A = { continue: false }; print({ continue: true, a: false })"
        ));
    }
}
