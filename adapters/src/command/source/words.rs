//! Collects the names in the code that a handler runs, which show what it may read and answer.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, PoisonError},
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
    /// Those of them that it starts, and does not just import.
    pub started: BTreeSet<PathBuf>,
    /// The files that each file imports.
    pub imports: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Whether its command names several scripts, as a runner and what that runs.
    pub has_runner: bool,
    /// The programs that may get its payload or give its answer, and that cannot be read.
    pub unread: BTreeSet<String>,
}

/// As [`read`], for a hook of any system and for modules too.
pub(crate) fn read_any(hook: &Hook, folders: Folders, places: &Places) -> Code {
    let mut reader = Reader { folders, code: Code::default() };
    match (&hook.handler, hook.module()) {
        (_, Some(module)) => {
            reader.code.is_whole = !module.by_name;
            reader.file(places.resolve(&module.path), true);
        }
        (Handler::Command { .. }, _) => {
            reader.code.is_whole = true;
            reader.line(hook);
        }
        (Handler::Permission { .. }, _) => reader.code.is_whole = true,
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
        Handler::Permission { .. } => {}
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
        add_words(&mut self.code.words, text);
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
            let scripts =
                command.words.iter().filter(|word| Language::of_suffix(&word.text).is_some());
            self.code.has_runner |= scripts.count() > 1;
            let has_files = self.files_among(command, &project, true);
            let is_known = match target(command) {
                Some(Target::Code(word, Language::Posix | Language::Bash)) => {
                    self.shell_script(&word.text, &project, true);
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
    fn shell_script(&mut self, text: &str, beside: &Path, is_started: bool) {
        let script = Script::parse(text);
        let is_function = |name: &str| {
            text.contains(&format!("{name}()")) || text.contains(&format!("function {name}"))
        };
        for (index, command) in script.commands.iter().enumerate() {
            let is_found = self.files_among(command, beside, is_started)
                || matches!(target(command), Some(Target::Code(..)));
            let is_last = index + 1 == script.commands.len();
            if is_found || is_plain(command) || !is_started {
                self.code.is_whole &= is_found || command.program() != "exec" || is_plain(command);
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
    fn files_among(&mut self, command: &Command, beside: &Path, is_started: bool) -> bool {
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
                    self.file(path, is_started);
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

    fn file(&mut self, path: PathBuf, is_started: bool) {
        let is_newly_started = is_started && self.code.started.insert(path.clone());
        if !self.code.files.insert(path.clone()) && !is_newly_started {
            return;
        }
        // A large library must not use up the limit before the hook's own script is read.
        let may_read = is_started || self.code.files.len() <= MAX_FILES;
        let Some(file) =
            (may_read && self.code.started.len() <= MAX_FILES).then(|| File::read(&path)).flatten()
        else {
            return self.code.is_whole = false;
        };
        let beside = path.parent().unwrap_or(&path);
        let new: Vec<_> =
            file.words.iter().filter(|word| !self.code.words.contains(*word)).cloned().collect();
        self.code.words.extend(new);
        if matches!(file.language, Some(Language::Posix | Language::Bash)) {
            return self.shell_script(&file.text, beside, is_started);
        }
        for (name, is_import) in &file.named {
            let Some(found) = self.find(name, beside) else { continue };
            if *is_import {
                self.code.imports.entry(path.clone()).or_default().insert(found.clone());
            }
            // A runner may know the names of all the scripts that it can be given.
            self.file(found, is_started && !is_import && !self.code.has_runner);
        }
    }
}

/// What one file of code holds.
struct File {
    text: String,
    language: Option<Language>,
    words: BTreeSet<String>,
    /// The files that it may name, each with whether that is in an import.
    named: BTreeSet<(String, bool)>,
}

impl File {
    /// Many hooks may share a file, so its words are collected once for each text that it has.
    fn read(path: &Path) -> Option<Arc<Self>> {
        static READ: LazyLock<Mutex<HashMap<PathBuf, Arc<File>>>> = LazyLock::new(Mutex::default);
        let read = || READ.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = disk::read(path, MAX_BYTES).ok().filter(|bytes| !bytes.contains(&0))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(known) = read().get(path).filter(|known| known.text == text) {
            return Some(Arc::clone(known));
        }
        let language =
            Language::of_first_line(&text).or(Language::of_suffix(&path.to_string_lossy()));
        let is_comment =
            |line: &&str| ["#", "//", "* ", "/**"].iter().any(|one| line.starts_with(one));
        let mut words = BTreeSet::new();
        let mut named = BTreeSet::new();
        for line in text.lines().map(str::trim).filter(|line| !is_comment(line)) {
            add_words(&mut words, line);
            match language {
                Some(Language::Python) => {
                    named.extend(python_modules(line).into_iter().map(|name| (name, true)))
                }
                _ => named.extend(relative_paths(line)),
            }
        }
        let file = Arc::new(Self { text, language, words, named });
        read().insert(path.into(), Arc::clone(&file));
        Some(file)
    }
}

fn add_words(words: &mut BTreeSet<String>, text: &str) {
    // As a bare word it is a keyword of many languages.
    let spellings = [r#""async""#, r#""async\""#, "'async'", "async: true", "async:true"];
    if text.contains("async") && spellings.iter().any(|key| text.contains(key)) {
        words.insert(ASYNC_KEY.into());
    }
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    for word in text.split(|c| !in_word(c)).filter(|word| !word.is_empty()) {
        // `best-effort` is prose, and `${NAME-x}` a variable with its default.
        let is_prose = |part: &&str| part.bytes().all(|byte| byte.is_ascii_lowercase());
        let parts = word.split('-').filter(|part| !part.is_empty());
        let is_alone = parts.clone().count() == 1;
        for part in parts.filter(|part| is_alone || !is_prose(part)) {
            if !words.contains(part) {
                words.insert(part.into());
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

/// The strings in a line that name a file of code, or that start with `./` in an import. Each comes
/// with whether the line imports.
fn relative_paths(line: &str) -> Vec<(String, bool)> {
    let imports = ["import", "require", "from"].iter().any(|word| line.contains(word));
    let is_path = |text: &&str| {
        let is_relative = text.starts_with("./") || text.starts_with("../");
        !text.contains(' ') && (imports && is_relative || Language::of_suffix(text).is_some())
    };
    line.split(['"', '\'', '`']).filter(is_path).map(|name| (name.into(), imports)).collect()
}
