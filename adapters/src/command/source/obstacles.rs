//! Finds the program, script or server that a handler needs and this machine lacks.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Fault, Hook, Places,
    engine::{find_programs, is_executable},
};

use super::{line, line::Folders};
use crate::{
    disk,
    syntax::{
        program::Language,
        shell::{Command, OPEN, Script},
        target::{Target, target},
    },
};

/// Commands that neither make a file nor decide what runs after them.
const HARMLESS: [&str; 7] = ["", "cd", "cat", "echo", "printf", "jq", "set"];
/// Where a shell looks when it has no `PATH`.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// How the cause ends for a program that is missing.
pub(crate) const NOT_ON_PATH: &str = "is not on PATH";

/// Collects what one handler needs and cannot find.
pub(crate) struct Search<'a> {
    hook: &'a Hook,
    places: &'a Places,
    folders: Folders,
    path: OsString,
    pub found: Vec<Fault>,
}

impl<'a> Search<'a> {
    /// `path` is the `PATH` that the agent's settings give to hooks, if they do.
    pub(crate) fn new(
        hook: &'a Hook,
        places: &'a Places,
        folders: Folders,
        path: Option<OsString>,
    ) -> Self {
        let path = path.or_else(|| places.var("PATH")).unwrap_or_else(|| DEFAULT_PATH.into());
        Self { hook, places, folders, path, found: Vec::new() }
    }

    pub(crate) fn report(&mut self, cause: String, way_out: &str) {
        let fault = Fault::new(&self.hook.origin, cause, way_out);
        if self.found.iter().all(|other| other.to_string() != fault.to_string()) {
            self.found.push(fault);
        }
    }

    pub(crate) fn server(&mut self, config: &serde_json::Value) {
        let args = config["args"].as_array().into_iter().flatten();
        let texts = [&config["command"]].into_iter().chain(args).filter_map(|one| one.as_str());
        let words = texts.map(|text| line::without_shell(text, 0..0)).collect();
        self.command(&Command { words, ..Command::default() }, Some(self.folders.project.clone()));
    }

    /// Only what is certain to run counts: a line may well test for a program, or install it.
    pub(crate) fn line(&mut self, script: &Script) {
        let mut base = Some(self.folders.project.clone());
        let commands: Vec<_> = script.commands.iter().filter(|one| !one.captured).collect();
        for (index, command) in commands.iter().enumerate() {
            let sets_path = command.assignments.iter().any(|word| word.text.starts_with("PATH="));
            let fallback = commands.get(index + 1).filter(|_| command.end == "||");
            // `|| exit 2` makes a missing guard block everything, so the guard is not optional.
            let is_optional = fallback.is_some_and(|next| {
                next.program() != "exit" || next.arguments().iter().all(|word| word.text == "0")
            });
            if sets_path || is_optional || command.end == "(" {
                return;
            }
            self.command(command, base.clone());
            if command.program() == "cd" {
                let folder = command.arguments().first();
                base = folder.and_then(|word| self.folders.resolve(&word.text, base.as_deref()));
            }
            let writes = command.redirections.iter().any(|(operator, _)| operator.starts_with('>'));
            let decides = command.end == "||" || command.end == "&&" && command.program() == "jq";
            if command.end != "|" && (writes || decides || !HARMLESS.contains(&command.program())) {
                return;
            }
        }
    }

    fn command(&mut self, command: &Command, base: Option<PathBuf>) {
        let mut words = command.words.iter().skip_while(|word| word.text == "exec");
        let Some(first) = words.next() else { return };
        if !first.text.contains(['/', OPEN]) {
            self.program(&first.text);
        } else if let Some(path) = self.folders.resolve(&first.text, base.as_deref())
            && (first.text.contains('/'))
        {
            self.script(&path, None);
        }
        if let Some(Target::File(word, Some(language), _)) = target(command)
            && let Some(path) = self.folders.resolve(&word.text, base.as_deref())
            // A JavaScript runtime also takes a folder, or a name without its suffix.
            && (language != Language::JavaScript || !path.is_dir() && path.extension().is_some())
        {
            self.script(&path, Some(language));
        }
    }

    pub(crate) fn program(&mut self, name: &str) {
        if !line::is_builtin(name) && find_programs(Path::new(name), &self.path).next().is_none() {
            let way_out = "Install it, or give its full path in the command.";
            self.report(format!("the program `{name}` {NOT_ON_PATH}"), way_out);
        }
    }

    fn script(&mut self, path: &Path, interpreter: Option<Language>) {
        let name = self.places.portable(path);
        if !path.exists() {
            let way_out = "Restore, build or install it, or correct the path in the command.";
            return self.report(format!("there is no file `{name}`"), way_out);
        } else if interpreter.is_none() && !is_executable(path) {
            let way_out = "Run `chmod +x` on it, or name its interpreter in the command.";
            return self.report(format!("`{name}` is not executable"), way_out);
        }
        let text = disk::start_of_text(path);
        let first = text.split('\n').next().and_then(|line| line.strip_prefix("#!"));
        if let Some(first) = first.filter(|_| interpreter.is_none()) {
            self.interpreter(first, &name);
        }
        // Without `jq` the usual guard finds nothing to object to, and lets everything through.
        let language = interpreter.or_else(|| Language::of_first_line(&text));
        let looks_first = ["-v jq", "which jq", "type jq", "hash jq", "jq()", "PATH="];
        if matches!(language, Some(Language::Posix | Language::Bash))
            && !looks_first.iter().any(|sign| text.contains(sign))
            && Script::parse(&text).commands.iter().any(|command| command.program() == "jq")
        {
            self.program("jq");
        }
    }

    /// `line` is what follows the `#!` of the script `name`.
    fn interpreter(&mut self, line: &str, name: &str) {
        let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
        let Some(program) = words.next() else { return };
        if line.ends_with('\r') && !line.contains(" -S") {
            self.report(format!("`{name}` has CRLF line ends"), "Save it with LF line ends.");
        } else if !is_executable(Path::new(program)) {
            let cause = format!("`{name}` needs `{program}`, which is not there");
            self.report(cause, "Install it, or correct the script's first line.");
        } else if program.ends_with("/env")
            && let Some(next) = words.find(|word| *word != "-S")
            && !next.contains(['=', '$', '"', '\''])
            && !next.starts_with('-')
        {
            self.program(next.trim_end());
        }
    }
}
