//! Collects the names in the code that a handler runs, which show what it may read and answer.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use hookspan_core::{Handler, Hook, Places, absolute, adapter::AnswerWords};

use super::{line, line::Folders};
use crate::{
    disk,
    syntax::{
        program::Language,
        shell::{CLOSE, Command, OPEN, Script},
        target::{Target, target},
        wrappers::unwrapped,
    },
};

/// The word that stands for `async` as a key of an answer.
pub(crate) const ASYNC_KEY: &str = "\"async\"";

/// The words in the answers that these agents have in common. `2` is the exit status that refuses.
pub(crate) static ANSWER_WORDS: AnswerWords = AnswerWords {
    refuse: &["2", "deny", "block", "ask", "defer"],
    rewrite_input: &["updatedInput"],
    hide_result: &["updatedToolOutput", "updatedMCPToolOutput", "block", "continue", "2"],
    add_context: &["additionalContext", "CLAUDE_ENV_FILE"],
};

const MAX_FILES: usize = 200;
const MAX_BYTES: u64 = 4 << 20;
const SUFFIXES: [&str; 11] = [
    "",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".sh",
    ".jq",
    "/__init__.py",
    "/index.js",
    "/index.ts",
];

/// Programs that make nothing of a payload, or only what their arguments say.
const PLAIN: &[&str] = &[
    "afplay",
    "awk",
    "basename",
    "black",
    "cargo",
    "cat",
    "chmod",
    "cp",
    "cut",
    "date",
    "dirname",
    "egrep",
    "eslint",
    "find",
    "git",
    "gofmt",
    "grep",
    "head",
    "jq",
    "ls",
    "mkdir",
    "mktemp",
    "mv",
    "notify-send",
    "osascript",
    "paplay",
    "prettier",
    "rm",
    "ruff",
    "rustfmt",
    "say",
    "sed",
    "sleep",
    "sort",
    "tail",
    "tee",
    "terminal-notifier",
    "touch",
    "tr",
    "uniq",
    "wc",
    "which",
    "xargs",
];

/// What could be read of a handler's code.
#[derive(Default)]
pub(crate) struct Code {
    pub words: BTreeSet<String>,
    /// Whether no other code gets the payload.
    pub is_whole: bool,
    /// The files of code that it runs, as far as they can be found.
    pub files: BTreeSet<PathBuf>,
    /// How many scripts its command names.
    pub named_files: usize,
    /// The programs that may get its payload or give its answer, and that cannot be read.
    pub unread: BTreeSet<String>,
}

/// As [`read`], for a hook of any system and for modules too.
pub(crate) fn read_any(hook: &Hook, folders: Folders, places: &Places) -> Code {
    let mut reader = Reader { folders, code: Code::default() };
    match (&hook.handler, hook.module()) {
        (_, Some(module)) => {
            reader.code.is_whole = !module.by_name;
            reader.file(places.resolve(&module.path));
        }
        (Handler::Command { .. }, _) => {
            reader.code.is_whole = true;
            reader.line(hook);
        }
        (other, _) => {
            reader.code.is_whole = true;
            reader.add(&serde_json::json!(other).to_string());
        }
    }
    reader.code
}

pub(crate) fn read(hook: &Hook, folders: Folders) -> Code {
    let mut reader = Reader { folders, code: Code::default() };
    reader.code.is_whole = true;
    match &hook.handler {
        Handler::Command { .. } => reader.line(hook),
        Handler::Prompt { prompt, .. } | Handler::Agent { prompt, .. } => reader.add(prompt),
        Handler::McpTool { input, .. } => reader.add(&serde_json::json!(input).to_string()),
        other => reader.cannot_read(other.summary()),
    }
    reader.code
}

impl Code {
    pub(crate) fn may_name(&self, word: &str) -> bool {
        !self.is_whole || self.words.contains(word)
    }
}

struct Reader {
    folders: Folders,
    code: Code,
}

impl Reader {
    fn add(&mut self, text: &str) {
        // As a bare word it is a keyword of many languages.
        let spellings = [r#""async""#, r#""async\""#, "'async'", "async: true", "async:true"];
        if spellings.iter().any(|key| text.contains(key)) {
            self.code.words.insert(ASYNC_KEY.into());
        }
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        for word in text.split(|c| !in_word(c)) {
            // `best-effort` is prose, and `${NAME-x}` a variable with its default.
            let is_prose = |part: &&str| part.bytes().all(|byte| byte.is_ascii_lowercase());
            let parts = word.split('-').filter(|part| !part.is_empty());
            let is_alone = parts.clone().count() == 1;
            for part in parts.filter(|part| is_alone || !is_prose(part)) {
                if !self.code.words.contains(part) {
                    self.code.words.insert(part.into());
                }
            }
        }
    }

    fn cannot_read(&mut self, program: String) {
        self.code.is_whole = false;
        self.code.unread.insert(program);
    }

    fn line(&mut self, hook: &Hook) {
        self.add(&hook.handler.summary());
        let Some(script) = line::line(hook) else { return self.cannot_read(hook.handler.name()) };
        let project = self.folders.project.clone();
        let mut is_read = false;
        for command in &script.commands {
            let has_files = self.files_among(command, &project);
            let scripts =
                command.words.iter().filter(|word| Language::of_suffix(&word.text).is_some());
            self.code.named_files += scripts.count();
            let is_known = match target(command) {
                Some(Target::Code(word, Language::Posix | Language::Bash)) => {
                    self.shell_script(&word.text, &project);
                    true
                }
                Some(Target::Code(..)) => true,
                Some(Target::File(..)) => has_files,
                None => has_files || is_plain(command),
            };
            match is_known {
                true => {}
                // What `jq` has picked from the payload is all that later programs get. They can still refuse.
                false if is_read && target(command).is_none() => {
                    self.code.unread.insert(name_of(command));
                }
                false => self.cannot_read(name_of(command)),
            }
            is_read |= command.program() == "jq";
        }
    }

    /// Reads the files that a shell script runs, and notes the other programs whose answer becomes its own.
    fn shell_script(&mut self, text: &str, beside: &Path) {
        let script = Script::parse(text);
        let is_function = |name: &str| {
            text.contains(&format!("{name}()")) || text.contains(&format!("function {name}"))
        };
        for (index, command) in script.commands.iter().enumerate() {
            let is_found = self.files_among(command, beside)
                || matches!(target(command), Some(Target::Code(..)));
            let is_last = index + 1 == script.commands.len();
            if is_found || is_plain(command) {
                continue;
            }
            if command.program() == "exec" {
                self.cannot_read(name_of(command));
            } else if is_last && !is_function(command.program()) {
                self.code.unread.insert(name_of(command));
            }
        }
    }

    /// Reads the files of code that a command names, and says whether there is one.
    fn files_among(&mut self, command: &Command, beside: &Path) -> bool {
        let runs = match target(command) {
            Some(Target::File(word, ..)) => Some(word.span.clone()),
            _ => None,
        };
        let mut found = false;
        for word in command.words.iter().chain(&command.assignments) {
            let is_code = Language::of_suffix(&word.text).is_some() || word.text.ends_with(".jq");
            if is_code || runs.as_ref() == Some(&word.span) {
                let whole = self.folders.resolve(&word.text, Some(&self.folders.project));
                // What an unknown start such as `$(dirname "$0")` stands for is guessed.
                let end = word.text.rsplit([CLOSE, '=']).next().unwrap_or_default();
                let whole = whole.filter(|path| path.is_file());
                if let Some(path) = whole.or_else(|| self.find(end.trim_start_matches('/'), beside))
                {
                    self.file(path);
                    found = true;
                }
            }
        }
        found
    }

    fn find(&self, name: &str, beside: &Path) -> Option<PathBuf> {
        let roots = self
            .folders
            .named
            .iter()
            .map(|(_, folder)| folder)
            .chain([&self.folders.project])
            .map(PathBuf::as_path);
        let bases = [beside].into_iter().chain(beside.parent()).chain(roots);
        let paths = bases.map(|base| absolute(name, base, &self.folders.home));
        let mut spellings = paths.flat_map(|path| {
            // TypeScript imports a file by the name that it has once compiled.
            let typed = name.ends_with(".js").then(|| path.with_extension("ts"));
            let with = move |suffix| PathBuf::from(format!("{}{suffix}", path.display()));
            SUFFIXES.into_iter().map(with).chain(typed)
        });
        spellings.find(|path| path.is_file())
    }

    fn file(&mut self, path: PathBuf) {
        if !self.code.files.insert(path.clone()) {
            return;
        }
        let bytes = (self.code.files.len() <= MAX_FILES).then(|| disk::read(&path, MAX_BYTES).ok());
        let Some(bytes) = bytes.flatten().filter(|bytes| !bytes.contains(&0)) else {
            return self.code.is_whole = false;
        };
        let text = String::from_utf8_lossy(&bytes);
        let beside = path.parent().unwrap_or(&path);
        let is_comment =
            |line: &&str| ["#", "//", "* ", "/**"].iter().any(|one| line.starts_with(one));
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
        lines.iter().for_each(|line| self.add(line));
        match Language::of_first_line(&text).or(Language::of_suffix(&path.to_string_lossy())) {
            Some(Language::Posix | Language::Bash) => self.shell_script(&text, beside),
            language => {
                let names = |line: &&str| match language {
                    Some(Language::Python) => python_modules(line),
                    _ => relative_paths(line),
                };
                for name in lines.iter().flat_map(names).collect::<BTreeSet<_>>() {
                    self.find(&name, beside).into_iter().for_each(|path| self.file(path));
                }
            }
        }
    }
}

/// Whether a command makes nothing of a payload but what its words show.
fn is_plain(command: &Command) -> bool {
    let program = command.program();
    let hands_over = program == "exec" && command.words.len() > 1;
    line::is_builtin(program) && !hands_over || PLAIN.contains(&program)
}

/// The program of a command, for a person to read.
fn name_of(command: &Command) -> String {
    let program = match target(command) {
        Some(Target::File(word, ..)) => word.text.clone(),
        _ => unwrapped(&command.words).words.into_iter().next().unwrap_or_default(),
    };
    program.rsplit('/').next().unwrap_or_default().replace(OPEN, "$").replace(CLOSE, "")
}

/// The paths, without a suffix, that a line of Python may import.
fn python_modules(line: &str) -> Vec<String> {
    let mut words = line.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
    let path = |name: &str| name.trim_start_matches('.').replace('.', "/");
    match (words.next(), words.next()) {
        (Some("import"), Some(first)) => [first].into_iter().chain(words).map(path).collect(),
        (Some("from"), Some(package)) => {
            let members = words.skip(1).map(|name| path(&format!("{package}.{name}")));
            [path(package)].into_iter().chain(members).filter(|name| !name.is_empty()).collect()
        }
        _ => Vec::new(),
    }
}

/// The strings in a line that name a file of code, or that start with `./` in an import.
fn relative_paths(line: &str) -> Vec<String> {
    let imports = ["import", "require", "from"].iter().any(|word| line.contains(word));
    let is_path = |text: &&str| {
        let is_relative = text.starts_with("./") || text.starts_with("../");
        !text.contains(' ') && (imports && is_relative || Language::of_suffix(text).is_some())
    };
    line.split(['"', '\'', '`']).filter(is_path).map(String::from).collect()
}
