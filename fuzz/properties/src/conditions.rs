//! A Claude handler's `if` rule.

use hookspan_adapters::adapter;
use hookspan_core::{Handler, Hook, Origin, Scope, System};
use serde_json::json;

use crate::{
    input::{first_line, pick},
    project::Project,
};

/// Ways to spell `git status` as one simple command.
const SPELLINGS: [&str; 10] = [
    "git status",
    "\"git\"\t'status'",
    "g\\it \\\n status",
    "A=1 B='x y' git status",
    "A+=1 git status",
    "timeout -s KILL 5 nice -n 1 git status",
    "2>&1 >f git status",
    "git>f status",
    ">| f git status &>f",
    "< '>' git status",
];

/// Valid shell that still runs the commands that are put in place of `%`.
const SURROUNDINGS: [&str; 20] = [
    "true && %",
    "%\ntrue",
    "true | %",
    "true & %",
    "( %\n)",
    "{ %\n}",
    "if %\nthen :; fi",
    "for x in a; do %\ndone",
    "case x in x) %\n;; esac",
    "f() { %\n}; f",
    "function f { %\n}; f",
    "echo $( %\n)",
    "echo \"$( %\n)\"",
    "cat <( %\n)",
    "true # it's\n%",
    "% # it's",
    "true # \\\n%",
    "echo $'\\''; %",
    "echo \\>& %",
    "echo 'a;' \"#\" a#; %",
];

/// A handler runs for every call that its rule describes. The input is a rule, a tool, and the text
/// of the call; its first bytes also choose how `git status` is dressed up.
pub fn conditions(data: &[u8]) {
    let all = String::from_utf8_lossy(data);
    let (rule, rest) = first_line(&all);
    let (tool, text) = first_line(rest);
    let claude = adapter(System::Claude);
    Project::shared(|project| {
        let runs = |rule: &str, tool: &str, text: &str| {
            let input = json!({"command": text, "file_path": text, "pattern": text, "url": text});
            let spec = pick("PreToolUse", claude.events(), |spec| spec.name);
            let event = project.event(claude, spec, Some((tool, &input)));
            let handler = Handler::Command { command: "true".into(), args: None };
            let mut hook = Hook::new(System::Claude, handler, Origin::new(Scope::Project, "f"));
            hook.options.condition = Some(rule.into());
            claude
                .home()
                .expect("a source has a home")
                .open(spec, &event, project)
                .is_some_and(|event| event.why_skipped(&hook).is_none())
        };
        if runs(rule, tool, text) && !rule.is_empty() {
            assert!(rule.starts_with(tool) || tool == "Agent", "a rule names its tool");
        }
        assert!(runs("Bash(git *)", "Bash", &format!("git status\n{text}")));
        assert!(runs("Write(*.md)", "Write", &format!("./{}.md", text.replace("..", ""))));
        if !text.contains('\\') {
            let (head, tail) = text.split_at(text.floor_char_boundary(rule.len()));
            assert!(runs(&format!("Grep({head}*{tail})"), "Grep", &format!("{head}{tool}{tail}")));
        }

        let mut choices = data.iter().copied().map(usize::from).take(6);
        let command = SPELLINGS[choices.next().unwrap_or(0) % SPELLINGS.len()];
        let line = choices.fold(command.to_owned(), |inner, choice| {
            SURROUNDINGS[choice % SURROUNDINGS.len()].replace('%', &inner)
        });
        assert!(runs("Bash(git *)", "Bash", &line), "{line}");
    });
}
