//! What keeps a handler from starting on this machine: a program, a script or a server that is not there.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Fault, Handler, Hook, Places,
    engine::{find_programs, is_executable},
};

use super::launch::{self, Folders};
use crate::{
    agents::claude::{
        home::{job, mcp},
        source::ambient::Ambient,
    },
    disk,
    syntax::{
        program::Language,
        shell::{Command, OPEN, Script},
        target::{Target, target},
    },
};

/// Commands that neither make a file nor decide what runs after them.
const INNOCENT: [&str; 7] = ["", "cd", "cat", "echo", "printf", "jq", "set"];
/// Where a shell looks when it has no `PATH`.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub(in crate::agents::claude) fn find(hook: &Hook, places: &Places) -> Vec<Fault> {
    let ambient = Ambient::load(places);
    let path = ambient.env.get("PATH").map(OsString::from).or_else(|| places.var("PATH"));
    let (folders, path) = (Folders::of(hook, places), path.unwrap_or_else(|| DEFAULT_PATH.into()));
    let mut search = Search { hook, places, folders, path, found: Vec::new() };
    match &hook.handler {
        Handler::Command { .. } => match (job::refusal(hook, places, &ambient), launch::line(hook))
        {
            (Some((cause, way_out)), _) => search.report(cause, way_out),
            (None, Some(script)) => search.line(&script),
            (None, None) => search.program("pwsh"),
        },
        Handler::McpTool { server, .. } => match mcp::find(server, hook, places, &ambient) {
            Ok(found) => search.server(&found.config),
            Err(missing @ mcp::Missing::Disabled(_)) => {
                search.report(missing.to_string(), "Switch it on again, or remove the hook.");
            }
            // Its grade says so: at home it may come from an argument or from the network.
            Err(_) => {}
        },
        _ => {}
    }
    search.found
}

struct Search<'a> {
    hook: &'a Hook,
    places: &'a Places,
    folders: Folders,
    path: OsString,
    found: Vec<Fault>,
}

impl Search<'_> {
    fn report(&mut self, cause: String, way_out: &str) {
        let fault = Fault::new(&self.hook.origin, cause, way_out);
        if self.found.iter().all(|other| other.to_string() != fault.to_string()) {
            self.found.push(fault);
        }
    }

    fn server(&mut self, config: &serde_json::Value) {
        let args = config["args"].as_array().into_iter().flatten();
        let texts = [&config["command"]].into_iter().chain(args).filter_map(|one| one.as_str());
        let words = texts.map(|text| launch::without_shell(text, 0..0)).collect();
        self.command(&Command { words, ..Command::default() }, Some(self.folders.project.clone()));
    }

    /// Only what is certain to run counts: a line may well test for a program, or install it.
    fn line(&mut self, script: &Script) {
        let mut base = Some(self.folders.project.clone());
        let commands: Vec<_> = script.commands.iter().filter(|one| !one.captured).collect();
        for (index, command) in commands.iter().enumerate() {
            let sets_path = command.assignments.iter().any(|word| word.text.starts_with("PATH="));
            let fallback = commands.get(index + 1).filter(|_| command.end == "||");
            // `|| exit 2` makes a missing guard block everything, and is no way of doing without it.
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
            if command.end != "|" && (writes || decides || !INNOCENT.contains(&command.program())) {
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

    fn program(&mut self, name: &str) {
        if !launch::is_builtin(name) && find_programs(Path::new(name), &self.path).next().is_none()
        {
            let way_out = "Install it, or give its full path in the command.";
            self.report(format!("the program `{name}` is not on PATH"), way_out);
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
        let text = disk::glance(path);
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

#[cfg(test)]
mod tests {
    use hookspan_core::adapter::{Selection, Source};
    use serde_json::json;

    use crate::{agents::claude::Claude, fixture::Project};

    fn obstacles(command: &str) -> String {
        let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]});
        let settings = json!({"hooks": hooks}).to_string();
        let project = Project::with(&[
            (".claude/settings.json", &settings),
            ("bin/python3", "#!/bin/sh"),
            ("bin/cat", "#!/bin/sh"),
            ("good.sh", "#!/bin/sh\nexit 2"),
            ("plain.py", "pass"),
            ("uv.py", "#!/usr/bin/env -S uv run --script\npass"),
            ("jq.sh", "#!/bin/sh\nfile=$(jq -r .tool_input.file_path)"),
            ("careful.sh", "#!/bin/sh\ncommand -v jq || exit 0\njq ."),
        ]);
        let places = project.places.clone().with_vars([("PATH", project.places.resolve("bin"))]);
        let hook = Claude.read(&places, &Selection::default()).hooks.remove(0);
        Claude.obstacles(&hook, &places).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn what_a_command_is_certain_to_need_must_be_there() {
        for (command, cause) in [
            ("uv run plain.py", "the program `uv` is not on PATH"),
            ("cat | guard || exit 2", "the program `guard` is not on PATH"),
            (r#"python3 "$CLAUDE_PROJECT_DIR/gone.py""#, "there is no file `gone.py`"),
            (r#"cd "$CLAUDE_PROJECT_DIR/bin" && ./good.sh"#, "there is no file `bin/good.sh`"),
            ("./plain.py", "`plain.py` is not executable"),
            ("./uv.py", "the program `uv` is not on PATH"),
            ("./jq.sh", "the program `jq` is not on PATH"),
            ("${CLAUDE_PLUGIN_ROOT}/good.sh", "not associated with a plugin"),
        ] {
            assert!(obstacles(command).contains(cause), "{command}: {}", obstacles(command));
        }
    }

    #[test]
    fn what_a_command_can_do_without_or_finds_by_itself_is_no_obstacle() {
        for command in [
            "echo no >&2; exit 2",
            "exec ./good.sh",
            "python3 plain.py",
            "./careful.sh",
            "command -v uv && uv run plain.py",
            "if [ -x gone.sh ]; then ./gone.sh; fi",
            "guard || true",
            "export PATH=/opt/bin; guard",
            "PATH=/opt/bin guard",
            "f() { :; }; f",
            r#""$GUARD"; "$(dirname x)/gone.sh""#,
        ] {
            assert_eq!(obstacles(command), "", "{command}");
        }
    }
}
