//! Checks the scripts that commands name: whether each can start, and the faults in its code.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use hookspan_core::{Diagnostic, Fix, Places, Position};

use crate::{
    agents::claude::source::run_settings::RunSettings,
    check::{
        linter::Checked,
        script::program::{Finding, Use},
    },
    command::source::obstacles::NOT_ON_PATH,
    rule::rules,
    syntax::{
        program::{Language, MAX_BYTES, Program},
        text::text_of,
    },
};

rules! {
    MISSING: "claude-missing-script", Error,
        "The hook never runs its script: a missing program lets everything through, and `python3` with a missing file blocks everything.",
        "Correct the path, or add the file.";
    NOT_HERE: "claude-script-not-installed", Warning,
        "The script comes from a build or an installation, and the hook cannot run until that is done.",
        "Build or install it, or correct the path.";
    MISSING_PROGRAM: "claude-missing-program", Warning,
        "The hook cannot start on this machine, and Claude Code goes ahead without it.",
        "Install the program, or give its full path in the command.";
    NOT_EXECUTABLE: "claude-script-not-executable", Error,
        "The script cannot start, and Claude Code goes ahead without it.",
        "Run `chmod +x` on it and commit the mode, or name its interpreter in the command.";
    CRLF: "claude-script-crlf", Error,
        "The carriage return is taken as part of the interpreter's name, so the script cannot start and Claude Code goes ahead without it.",
        "Save it with LF line ends, and keep them so with `eol=lf` in .gitattributes.";
    SHELL_CRLF: "claude-shell-crlf", Warning,
        "A shell takes each carriage return as part of the last word, so tests, keywords and exit statuses break.",
        "Save it with LF line ends, and keep them so with `eol=lf` in .gitattributes.";
    NO_SHEBANG: "claude-script-no-shebang", Warning,
        "Without `#!` as its first two bytes the script is run by /bin/sh, whatever its language.",
        "Start it with a line such as `#!/usr/bin/env python3`, and save it without a byte order mark.";
}

/// Reports the programs that `hook` is sure to run and that are not on `PATH`.
pub(super) fn missing_programs(hook: &hookspan_core::Hook, places: &Places) -> Vec<Diagnostic> {
    let obstacles =
        crate::adapter(hook.system).source().map(|source| source.obstacles(hook, places));
    let missing =
        obstacles.into_iter().flatten().filter(|fault| fault.cause.ends_with(NOT_ON_PATH));
    let place = || Position::of_line(hook.origin.line);
    missing
        .map(|fault| Diagnostic::new(&MISSING_PROGRAM, &hook.origin.file, place(), fault.cause))
        .collect()
}

/// A script, and the interpreter's language if a command names one.
type Key = (PathBuf, Option<Language>);

pub(super) struct Script {
    /// `None` if its language is not supported, or it exceeds a limit.
    pub program: Option<Program>,
    text: String,
    /// Faults that keep it from starting as it should.
    flaws: Vec<Finding>,
    /// How each hook runs it. `None` if the hook pipes or redirects its input, or runs another command
    /// after it.
    pub uses: Vec<Option<Use>>,
    pub run_by: Vec<(String, Position)>,
}

#[derive(Default)]
pub(super) struct Scripts(BTreeMap<Key, Script>);

impl Scripts {
    /// The script at `path`, which is read once.
    pub(super) fn open(&mut self, path: PathBuf, interpreter: Option<Language>) -> &mut Script {
        self.0
            .entry((path, interpreter))
            .or_insert_with_key(|(path, _)| Script::read(path, interpreter))
    }

    /// Adds a script without knowing which hook runs it.
    pub(super) fn add_alone(&mut self, path: PathBuf) {
        let has_shebang = text_of(&path).is_some_and(|text| text.starts_with("#!"));
        let language = Language::of_suffix(&path.to_string_lossy()).filter(|_| !has_shebang);
        // CRLF is not fatal if a command names the interpreter, which is unknown here.
        self.open(path, language).flaws.retain(|(rule, ..)| *rule != &CRLF);
    }

    pub(super) fn check(self, places: &Places, run_settings: &RunSettings, checked: &mut Checked) {
        for ((path, _), script) in self.0 {
            let file = places.portable(&path);
            let uses: Vec<_> = script.uses.into_iter().collect::<Option<_>>().unwrap_or_default();
            let inside =
                script.program.iter().flat_map(|one| super::judge(one, &uses, run_settings, false));
            for (rule, span, message) in script.flaws.into_iter().chain(inside) {
                let mut found =
                    Diagnostic::new(rule, &file, Position::of(&script.text, span), message);
                found.fix = [&CRLF, &SHELL_CRLF].contains(&rule).then_some(Fix::UseLineFeeds);
                found.run_by.clone_from(&script.run_by);
                checked.diagnostics.push(found);
            }
            checked.files.push(file);
        }
    }
}

impl Script {
    fn read(path: &Path, interpreter: Option<Language>) -> Self {
        let is_small = fs::metadata(path).is_ok_and(|file| file.len() <= MAX_BYTES);
        let text = is_small.then(|| text_of(path)).flatten().filter(|text| !text.contains('\0'));
        let text = text.unwrap_or_default();
        let first: Range<usize> = 0..text.find(['\r', '\n']).unwrap_or(text.len());
        let has_crlf = text[first.end..].starts_with('\r');
        let has_shebang = text.starts_with("#!");
        let named = Language::of_first_line(text.trim_start_matches('\u{feff}'));
        let meant = named.or_else(|| Language::of_suffix(&path.to_string_lossy()));
        let is_shell = |language| matches!(language, Some(Language::Posix | Language::Bash));
        let language = match interpreter {
            None if !has_shebang && is_shell(meant) => Some(Language::Posix),
            None if has_shebang => named,
            _ => interpreter.or(meant),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let crlf = format!("`{name}` has CRLF line ends");
        // `env -S` splits at the carriage return.
        let flaw = if interpreter.is_none()
            && has_shebang
            && has_crlf
            && !text[first.clone()].contains(" -S")
        {
            Some((&CRLF, crlf))
        } else if has_crlf && is_shell(language) {
            Some((&SHELL_CRLF, crlf))
        } else if interpreter.is_none()
            && !has_shebang
            && !text.is_empty()
            && meant.is_some()
            && !is_shell(meant)
        {
            Some((&NO_SHEBANG, format!("`{name}` does not start with `#!`")))
        } else {
            None
        };
        Self {
            program: language
                .filter(|_| is_small)
                .and_then(|language| Program::read(&text, language)),
            flaws: flaw.into_iter().map(|(rule, why)| (rule, first.clone(), why)).collect(),
            text,
            uses: Vec::new(),
            run_by: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::{
        claude::sample::{script, with_files},
        sample::findings,
    };

    #[test]
    fn a_script_that_is_run_directly_needs_its_mode_and_lf_line_ends() {
        assert_eq!(script("Stop", "", "a.sh", "exit 0\n"), "claude-script-not-executable");
        assert_eq!(script("Stop", "", "a.sh", "#!/bin/sh\r\nexit 0\r\n"), "claude-script-crlf");
        assert_eq!(script("Stop", "", "a.sh", "#!/bin/sh\nexit 0\n"), "");
        assert_eq!(
            script("Stop", "", "a.py", "pass\n"),
            "claude-script-not-executable claude-script-no-shebang"
        );
    }

    #[test]
    fn through_an_interpreter_only_a_shell_minds_crlf() {
        let run = |program: &str| {
            let handler = json!({"type": "command", "command": format!("{program} \"$CLAUDE_PROJECT_DIR/a\"")});
            with_files("Stop", "", handler, &[("a", "true\r\n")])
        };
        assert_eq!(run("bash"), "claude-shell-crlf");
        assert_eq!(run("python3"), "");
    }

    #[test]
    fn a_shared_script_is_judged_once_by_all_the_hooks_that_run_it() {
        let groups =
            json!([{"hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/a"}]}]);
        let settings = json!({"hooks": {"UserPromptSubmit": groups, "PreToolUse": groups}});
        let text = "#!/bin/sh\njq .prompt\njq .tool_name\njq .nothing";
        let found = findings(&[(".claude/settings.json", &settings.to_string()), ("a", text)]);
        let places: Vec<_> =
            found.iter().map(|one| (&*one.file, one.position.line, one.run_by.len())).collect();
        assert_eq!(places, [("a", 4, 2)]);
    }
}
