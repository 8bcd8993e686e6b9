//! Checks a handler's command line: its paths, its inline code, and whether its exit status arrives.

pub(super) mod async_gates;

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use hookspan_core::{Fix, Position, Rule, Scope, engine::is_executable};

use self::async_gates::Purpose;
use super::{
    entry::{Entry, FileReview},
    judge, require, scripts,
    scripts::Scripts,
    site::Site,
};
use crate::{
    check::script::program::Use,
    command::{source::line, table::Objection},
    rule::rules,
    syntax::{
        document::Node,
        program::{Language, Program},
        shell::{CLOSE, Command, OPEN, Script, Word},
        target::{Target, target},
    },
};

rules! {
    PLUGIN_ROOT: "claude-plugin-root-in-settings", Error,
        "Outside a plugin, Claude Code refuses to run a command that mentions ${CLAUDE_PLUGIN_ROOT}.",
        r#"Use "$CLAUDE_PROJECT_DIR"."#;
    UNQUOTED: "claude-unquoted-path", Warning,
        "If the folder's path has a space, the shell splits it and the hook does not run.",
        r#"Put double quotes around the variable: \"$CLAUDE_PROJECT_DIR\"/script in JSON."#;
    RELATIVE: "claude-relative-path", Warning,
        "Hooks run in the agent's current directory, so after a `cd` the script is not found.",
        r#"Start the path with "$CLAUDE_PROJECT_DIR"/, or in a plugin with "${CLAUDE_PLUGIN_ROOT}"/."#;
    BROKEN: "claude-broken-command", Warning,
        "An empty command does nothing. One that the shell cannot parse exits with status 2, which blocks every time.",
        "Complete the command, or move it to a script.";
    HIDDEN_STATUS: "claude-hidden-status", Warning,
        "The hook's exit status is that of the last command, so the script's status 2 blocks nothing.",
        "Make the script the last command of the line.";
}

/// The most commands that are checked in one line. Locating each finding takes a pass over the line.
const MAX_COMMANDS: usize = 1000;

/// Commands that cannot create a script or decide whether it runs.
const HARMLESS: [&str; 7] = ["", "cd", "cat", "echo", "printf", "jq", "export"];

/// Folders that a fresh checkout lacks.
const GENERATED: [&str; 7] = ["node_modules", ".venv", "venv", "target", "dist", "build", "vendor"];

pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>, scripts: &mut Scripts) {
    let Some((node, text)) = entry.handler.get("command").zip(entry.text("command")) else {
        return;
    };
    if entry.text("type") != Some("command") || entry.text("shell") == Some("powershell") {
        return;
    }
    let args = entry.handler.get("args").and_then(Node::items);
    let usage = Use {
        row: entry.row,
        matcher: entry.matcher().map(String::from),
        in_plugin: review.site.plugin.is_some(),
        in_background: entry.is_set("async") || entry.is_set("asyncRewake"),
        fails_closed: entry.text("onFailure") == Some("block"),
        has_arguments: false,
    };
    let has_root = usage.in_plugin || review.site.skill.is_some();
    let mut line = Line {
        review,
        scripts,
        node,
        usage,
        is_shell: args.is_none(),
        purpose: Purpose::default(),
    };
    if let Some(at) = text.find("${CLAUDE_PLUGIN_ROOT}").filter(|_| !has_root) {
        let span =
            if line.is_shell { at..at + "${CLAUDE_PLUGIN_ROOT}".len() } else { node.span.clone() };
        return line.report(&PLUGIN_ROOT, &span, "this file is not part of a plugin");
    }
    match args {
        None => line.shell(text),
        Some(args) => {
            let word = |node: &Node| {
                line::without_shell(node.as_str().unwrap_or_default(), node.span.clone())
            };
            let words = [node].into_iter().chain(args).map(word).collect();
            let commands = vec![Command { words, ..Command::default() }];
            line.commands(&Script { commands, ..Script::default() });
        }
    }
    let purpose = line.purpose;
    async_gates::check(review, entry, purpose);
}

struct Line<'a, 's> {
    review: &'a mut FileReview<'s>,
    scripts: &'a mut Scripts,
    node: &'a Node,
    usage: Use,
    /// Whether spans are offsets into the command's text rather than into the file.
    is_shell: bool,
    purpose: Purpose,
}

impl Line<'_, '_> {
    fn report(&mut self, rule: &'static Rule, span: &Range<usize>, message: impl Into<String>) {
        self.review.report(rule, &self.in_file(span), message);
    }

    /// The bytes of the file that spell the bytes `span` of the command.
    fn in_file(&self, span: &Range<usize>) -> Range<usize> {
        let written = &self.review.document.text[self.node.span.clone()];
        let place = |offset| self.node.span.start + spelt_at(written, offset);
        match self.is_shell {
            true if self.review.document.is_frontmatter() => self.node.span.clone(),
            true => place(span.start)..place(span.end),
            false => span.clone(),
        }
    }

    fn shell(&mut self, text: &str) {
        let Some(program) = Program::read(text, Language::Posix) else { return };
        let script = Script::parse(text);
        if script.commands.len() > MAX_COMMANDS {
            return;
        }
        if let Some(span) = &script.unclosed {
            let message = format!("this `{}` is never closed", &text[span.clone()]);
            return self.report(&BROKEN, span, message);
        } else if text.trim().is_empty() {
            return self.report(&BROKEN, &(0..text.len()), "the command is empty");
        }
        let splits = |span: &Range<usize>| {
            let commands = script
                .commands
                .iter()
                .filter(|one| !matches!(one.program(), "echo" | "export" | "[["));
            commands.flat_map(|one| &one.words).any(|word| word.span.contains(&span.start))
        };
        let is_folder = |name: &str| matches!(name, "CLAUDE_PROJECT_DIR" | "CLAUDE_PLUGIN_ROOT");
        let mut bare = script.variables.iter().filter(|one| !one.quoted && is_folder(&one.name));
        if let Some(variable) = bare.find(|one| splits(&one.span)) {
            let message = format!("`${}` is not in quotes", variable.name);
            let fix = quoting_fix(&text[variable.span.clone()], &variable.name);
            let fix = fix.filter(|_| self.review.document.file.ends_with(".json"));
            self.review.report_with_fix(&UNQUOTED, &self.in_file(&variable.span), message, fix);
        }
        self.purpose.add_program(&program, text.contains(">>"));
        for (rule, span, message) in
            judge(&program, std::slice::from_ref(&self.usage), self.review.run_settings, true)
        {
            self.report(rule, &span, message);
        }
        self.commands(&script);
    }

    fn commands(&mut self, script: &Script) {
        // The base of relative paths, once a `cd` has changed it.
        let mut moved = None;
        let mut is_certain = true;
        for (index, command) in script.commands.iter().enumerate() {
            let is_last = index + 1 == script.commands.len();
            let is_direct =
                is_last && command.input().is_none() && script.feeder(command).is_none();
            let mut usage = is_direct.then(|| self.usage.clone());
            match target(command) {
                Some(Target::Code(word, language)) => self.code(word, language, usage),
                Some(Target::File(word, interpreter, arguments)) => {
                    if moved.is_none() && !word.text.starts_with(['/', '~', OPEN]) {
                        let message = format!("`{}` is a relative path", shown(word));
                        self.report(&RELATIVE, &word.span, message);
                    }
                    usage.iter_mut().for_each(|one| one.has_arguments = !arguments.is_empty());
                    let base = moved.clone().unwrap_or_else(|| self.review.site.project.clone());
                    let path = self.resolve(word, base.as_deref());
                    path.iter().for_each(|path| self.node_script(command, word, path));
                    let exits_2 = path
                        .is_some_and(|path| self.file(word, path, interpreter, usage, is_certain));
                    let next = script.commands.get(index + 1).map_or("", Command::program);
                    let hides =
                        command.end == "|" || command.end == "||" && matches!(next, "true" | ":");
                    if exits_2
                        && hides
                        && !command.captured
                        && self.usage.row.objection != Objection::Ignored
                    {
                        let message = format!("`{}` follows the script", command.end);
                        self.report(&HIDDEN_STATUS, &word.span, message);
                    }
                }
                None if command.program() == "cd" => {
                    moved =
                        Some(command.arguments().first().and_then(|word| self.resolve(word, None)));
                }
                None => {}
            }
            is_certain &= HARMLESS.contains(&command.program())
                && command.end != "||"
                && command.redirections.is_empty();
        }
    }

    fn node_script(&mut self, command: &Command, word: &Word, path: &Path) {
        if path.extension().is_none_or(|suffix| suffix != "js" && suffix != "mjs") {
            return;
        }
        let text = crate::disk::start_of_text(path);
        let by_itself = command.words.first().is_some_and(|first| first.span == word.span);
        let runner =
            if by_itself { text.lines().next().unwrap_or_default() } else { command.program() };
        if runner.ends_with("node") && require::requires_in_module(path, &text) {
            let message = format!("`{}` calls `require`", self.review.places.portable(path));
            self.report(&require::REQUIRE, &word.span, message);
        }
    }

    /// Checks code that is given to an interpreter in the line itself.
    fn code(&mut self, word: &Word, language: Language, usage: Option<Use>) {
        let Some(program) = Program::read(&word.text.replace([OPEN, CLOSE], "_"), language) else {
            return;
        };
        self.purpose.add_program(&program, false);
        for (rule, _, message) in judge(&program, usage.as_slice(), self.review.run_settings, true)
        {
            self.report(rule, &word.span, message);
        }
    }

    /// The file that a word names, if all its variables and its base are known.
    fn resolve(&self, word: &Word, base: Option<&Path>) -> Option<PathBuf> {
        let Site { project, plugin, skill, .. } = self.review.site;
        let named = [
            ("CLAUDE_PROJECT_DIR", project.as_ref()),
            ("CLAUDE_PLUGIN_ROOT", plugin.as_ref().or(skill.as_ref())),
        ];
        let named: Vec<_> =
            named.into_iter().filter_map(|(name, folder)| Some((name, folder?.clone()))).collect();
        line::resolve(&word.text, &named, &self.review.places.home, base)
    }

    /// Checks that a script can start. Returns whether it can exit with status 2.
    fn file(
        &mut self,
        word: &Word,
        path: PathBuf,
        interpreter: Option<Language>,
        usage: Option<Use>,
        is_certain: bool,
    ) -> bool {
        let site = self.review.site;
        let name = self.review.places.portable(&path);
        let users = Some(self.review.places.home.clone()).filter(|_| site.scope == Scope::User);
        let roots = [&site.plugin, &site.project, &users];
        let below = roots.into_iter().flatten().find_map(|root| path.strip_prefix(root).ok());
        if !path.is_file() {
            // A JavaScript runtime also takes a folder, or a name without its suffix.
            let is_module = interpreter.is_some() && (path.is_dir() || path.extension().is_none());
            let is_shipped = below.is_some_and(|rest| !is_generated(rest));
            if site.whole && is_certain && !is_module {
                let rule = if is_shipped { &scripts::MISSING } else { &scripts::NOT_HERE };
                self.report(rule, &word.span, format!("there is no file `{name}`"));
            }
            return false;
        } else if interpreter.is_none() && site.whole && is_certain && !is_executable(&path) {
            let message = format!("`{name}` is not executable");
            let span = self.in_file(&word.span);
            self.review.report_with_fix(
                &scripts::NOT_EXECUTABLE,
                &span,
                message,
                Some(Fix::MakeExecutable(name)),
            );
        }
        // Installed and generated programs are not checked, since the user cannot correct them.
        if below.map_or(!path.starts_with(&self.review.places.home), is_generated) {
            return false;
        }
        let document = self.review.document;
        let script = self.scripts.open(path, interpreter);
        script.uses.push(usage);
        script
            .run_by
            .push((document.file.clone(), Position::of(&document.text, self.node.span.clone())));
        let Some(program) = &script.program else { return false };
        self.purpose.add_program(program, true);
        program.exits_with(2).next().is_some()
    }
}

/// Puts JSON's escaped quotes round a variable, unless it has a default or another operator.
fn quoting_fix(written: &str, name: &str) -> Option<Fix> {
    let is_plain = written == format!("${name}") || written == format!("${{{name}}}");
    is_plain.then(|| Fix::Replace { old: written.into(), new: format!(r#"\"{written}\""#) })
}

fn is_generated(path: &Path) -> bool {
    path.iter().any(|part| GENERATED.iter().any(|one| part == *one))
}

fn shown(word: &Word) -> String {
    word.text.replace(OPEN, "${").replace(CLOSE, "}")
}

/// Maps a byte offset in a JSON string's value to the offset in its source, `written`.
fn spelt_at(written: &str, offset: usize) -> usize {
    let mut at = 1;
    let mut decoded = 0;
    while decoded < offset {
        let rest = written.get(at..).unwrap_or_default();
        let unit =
            rest.strip_prefix("\\u").and_then(|hex| u32::from_str_radix(hex.get(..4)?, 16).ok());
        let (spelling, value) = match (unit, rest.chars().next()) {
            // Each half of a surrogate pair stands for half of four bytes.
            (Some(unit), _) => (6, char::from_u32(unit).map_or(2, char::len_utf8)),
            (None, Some('\\')) => (2, 1),
            (None, Some(c)) => (c.len_utf8(), c.len_utf8()),
            (None, None) => break,
        };
        at += spelling;
        decoded += value;
    }
    at
}

#[cfg(test)]
mod tests;
