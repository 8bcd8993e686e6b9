//! Code that works when it is tried by hand, and not as Claude Code runs it.

use std::{ops::Range, path::Path};

use hookspan_core::{Rule, Severity::Warning};

use crate::{
    check::script::program::{Finding, Use},
    disk,
    syntax::{
        program::{Language, Program},
        shell::Script,
    },
};

pub(crate) static RULES: &[&Rule] = &[&DEVICE, &OLD_NAME, &REQUIRE];

static DEVICE: Rule = Rule {
    code: "claude-stream-by-path",
    severity: Warning,
    consequence: "A hook's streams are sockets, which Linux does not open by a path: the hook gets no payload, or loses its message.",
    fix: "Read descriptor 0 (`cat`, `sys.stdin`, `readFileSync(0)`), and write with `>&2`.",
};

static OLD_NAME: Rule = Rule {
    code: "claude-old-tool-name",
    severity: Warning,
    consequence: "A matcher still takes `Task`, but `tool_name` is `Agent`, so this test never holds.",
    fix: "Test for `Agent`.",
};

pub(crate) static REQUIRE: Rule = Rule {
    code: "claude-require-in-module",
    severity: Warning,
    consequence: "Node runs this file as an ES module, which has no `require`: it fails, and Claude Code goes ahead without it.",
    fix: "Rename it to .cjs, or use `import`.",
};

const DEVICES: [&str; 3] = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

pub(crate) fn check(program: &Program, uses: &[Use]) -> Vec<Finding> {
    if uses.is_empty() {
        return Vec::new();
    }
    let text = &program.text;
    let device = match program.language {
        _ if !text.contains("/dev/std") => None,
        Some(Language::Posix | Language::Bash) => device_in_shell(text),
        _ => DEVICES.iter().flat_map(|name| in_code(text, name)).find(|span| {
            let call = text[..span.start].strip_suffix(['"', '\'']).unwrap_or_default();
            ["open(", "Sync(", "File(", "file(", "Stream("].iter().any(|end| call.ends_with(end))
        }),
    };
    let device = device.map(|span| {
        let name = DEVICES.iter().find(|name| text[span.clone()].contains(*name));
        (&DEVICE, span, format!("`{}` cannot be opened", name.unwrap_or(&DEVICES[0])))
    });
    let on_tools = uses.iter().any(|one| one.row.subject == Some("tool_name"));
    let old_name = old_name(text).filter(|_| on_tools);
    let old_name = old_name.map(|span| (&OLD_NAME, span, "no call is named `Task`".into()));
    device.into_iter().chain(old_name).collect()
}

fn device_in_shell(text: &str) -> Option<Range<usize>> {
    let script = Script::parse(text);
    script.commands.iter().find_map(|command| {
        let is_own = |name: &str| match name {
            "/dev/stdin" => {
                let replaced = command.input().is_some_and(|(_, from)| from.text != name);
                !replaced && script.feeder(command).is_none()
            }
            "/dev/stdout" => !command.captured && command.end != "|",
            _ => name == "/dev/stderr",
        };
        // Others, such as `awk`, know these names and do not open them.
        let opens = matches!(command.program(), "cat" | "jq" | "tee" | "head" | "grep" | "sed");
        let arguments = command.arguments().iter().filter(|_| opens);
        let mut words = command.redirections.iter().map(|(_, word)| word).chain(arguments);
        words.find(|word| is_own(&word.text)).map(|word| word.span.clone())
    })
}

/// A test of the tool's name that knows `Task` and not `Agent`.
fn old_name(text: &str) -> Option<Range<usize>> {
    let tests = |name| {
        in_code(text, name).filter(|span| {
            let (before, after) = (&text[..span.start], &text[span.end..]);
            let is_quoted = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']);
            let lead = before.trim_end_matches(['"', '\'', ' ']);
            let is_pattern = after.starts_with([')', '|']) && lead.ends_with(['\n', '\t', '|']);
            is_pattern || is_quoted || lead.ends_with(" =") || lead.ends_with("==")
        })
    };
    let compares = |span: &Range<usize>| {
        let line = text[..span.start].rsplit('\n').next().unwrap_or_default().to_lowercase();
        let is_test = ["==", "!=", " in ", "[ "].iter().any(|sign| line.contains(sign));
        is_test && line.contains("tool") || text[span.end..].starts_with([')', '|'])
    };
    let is_whole = |span: &Range<usize>| !text[span.end..].starts_with(char::is_alphanumeric);
    let knows_both = tests("Agent").any(|span| is_whole(&span));
    tests("Task")
        .filter(is_whole)
        .find(compares)
        .filter(|_| text.contains("tool_name") && !knows_both)
}

/// Where `word` stands outside the lines that are comments.
fn in_code<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_code = move |at: &usize| {
        let line = text[..*at].rsplit('\n').next().unwrap_or_default().trim_start();
        !["#", "//", "* "].iter().any(|sign| line.starts_with(sign))
    };
    let starts = text.match_indices(word).map(|(at, _)| at).take(1000);
    starts.filter(is_code).map(move |at| at..at + word.len())
}

/// Whether Node would take the file at `path` for an ES module, although it calls `require`.
pub(crate) fn requires_in_module(path: &Path, text: &str) -> bool {
    let at_top = |span: Range<usize>| {
        let line = text[..span.start].rsplit('\n').next().unwrap_or_default();
        line.ends_with("= ") && ["const ", "let ", "var "].iter().any(|one| line.starts_with(one))
    };
    let is_module = || match path.extension().and_then(|suffix| suffix.to_str()) {
        Some("js") => {
            let mut packages = path.ancestors().skip(1).map(|folder| folder.join("package.json"));
            let nearest = packages.find(|file| file.is_file());
            nearest.and_then(|file| disk::json(&file)).is_some_and(|one| one["type"] == "module")
        }
        suffix => suffix == Some("mjs"),
    };
    !text.contains("createRequire") && in_code(text, "require(").any(at_top) && is_module()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::claude::sample::{command, script, with_files};

    #[test]
    fn a_hooks_own_streams_have_no_path() {
        for line in ["jq . < /dev/stdin", "a=$(cat /dev/stdin)", "echo no > /dev/stderr"] {
            assert_eq!(command("Stop", "", line), "claude-stream-by-path", "{line}");
        }
        let node = "#!/usr/bin/env node\nfs.readFileSync('/dev/stdin', 'utf8')";
        assert_eq!(script("Stop", "", "a.js", node), "claude-stream-by-path");
        for line in ["echo a | cat /dev/stdin", "awk 1 /dev/stdin", "a=$(echo > /dev/stdout)"] {
            assert_eq!(command("Stop", "", line), "", "{line}");
        }
        assert_eq!(script("Stop", "", "a.js", "#!/usr/bin/env node\n// open('/dev/stdin')"), "");
    }

    #[test]
    fn a_script_must_know_the_agent_tool_by_its_new_name() {
        let python = |test: &str| {
            let text = format!("#!/usr/bin/env python3\nif d['tool_name'] {test}: pass");
            script("PreToolUse", "Task", "a.py", &text)
        };
        assert_eq!(python("== 'Task'"), "claude-old-tool-name");
        assert_eq!(python("in ('Task', 'Agent')"), "");
        assert_eq!(python("== 'TaskCreate'"), "");
        let shell = "#!/bin/sh\ncase $(jq -r .tool_name) in\n  Task) : ;;\nesac";
        assert_eq!(script("PreToolUse", "Task", "a.sh", shell), "claude-old-tool-name");
    }

    #[test]
    fn node_has_no_require_in_a_package_of_modules() {
        let run = |program: &str, kind: &str| {
            let line = format!("{program} \"$CLAUDE_PROJECT_DIR/a.js\"");
            let package = json!({"type": kind}).to_string();
            let files = [("a.js", "const fs = require('fs')"), ("package.json", &package)];
            with_files("Stop", "", json!({"type": "command", "command": line}), &files)
        };
        assert_eq!(run("node", "module"), "claude-require-in-module");
        assert_eq!([run("node", "commonjs"), run("bun", "module")], ["", ""]);
    }
}
