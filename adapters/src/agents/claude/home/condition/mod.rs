//! Tests a call against a handler's `if`, which is one permission rule.

mod line;
mod path;

use std::path::Path;

use hookspan_core::{ToolCall, adapter::PathBase};

use self::line::Line;
use crate::{
    agents::claude::permissions::rule::{Rule, wildcard},
    syntax::wrappers::{self, Inner},
};

/// Past this many wrappers around one command, the hook runs.
const MAX_WRAPPERS: usize = 16;

/// The tools on which a rule with a pattern never matches, although a permission rule would.
pub(crate) const WITHOUT_PATTERNS: [&str; 4] = ["Agent", "Task", "Skill", "WebFetch"];

/// Words of the shell that come before a command.
const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "!"];

/// Whether `call` matches `rule`. Where that cannot be told it does, so that the hook runs.
pub(crate) fn matches(rule: &str, call: &ToolCall, at: PathBase<'_>, project: &Path) -> bool {
    let Some(Rule { tool, content }) = Rule::read(rule) else { return false };
    if tool != call.name && (tool, call.name.as_str()) != ("Task", "Agent") {
        return false;
    }
    let Some(content) = content else { return true };
    let field = |key: &str| call.input[key].as_str().unwrap_or_default();
    match call.name.as_str() {
        "Bash" | "PowerShell" => matches_command(&content, field("command")),
        "Read" | "Write" | "Edit" => path::matches(&content, field("file_path"), at, project),
        "NotebookEdit" => path::matches(&content, field("notebook_path"), at, project),
        "Grep" | "Glob" => wildcard(&content, field("pattern")),
        _ => false,
    }
}

fn matches_command(pattern: &str, line: &str) -> bool {
    let pattern = pattern.strip_suffix(":*").map_or(pattern.into(), |head| format!("{head} *"));
    let Some(line) = Line::split(line) else { return true };
    // What an expansion yields is unknown, so only a rule on the program alone can rule it out.
    if line.expands && pattern.strip_suffix(" *").is_none_or(|head| head.contains([' ', '*'])) {
        return true;
    }
    // A rule is also tested against the command as it is written, quotes and all.
    let plain = pattern.replace(['\'', '"'], "").split_whitespace().collect::<Vec<_>>().join(" ");
    let fits = |words: &[String]| {
        let command = words.join(" ");
        [&pattern, &plain].iter().any(|pattern| {
            wildcard(pattern, &command) || pattern.strip_suffix(" *") == Some(&command)
        })
    };
    line.commands.iter().any(|words| {
        let mut words = words.clone();
        for _ in 0..MAX_WRAPPERS {
            let command = from_program(&words);
            if fits(&words) || fits(command) || command.first().is_some_and(|one| one.contains('$'))
            {
                return true;
            }
            words = match wrappers::unwrap(command) {
                Inner::Nothing => return false,
                Inner::Command(inner) if !line.expands => inner,
                _ => break,
            };
        }
        true
    })
}

/// `words` without the keywords and assignments before the program's name.
fn from_program(words: &[String]) -> &[String] {
    let comes_before = |word: &&String| {
        let assigns = word.split_once('=').is_some_and(|(name, _)| {
            let name = name.trim_end_matches('+');
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        assigns || KEYWORDS.contains(&word.as_str())
    };
    &words[words.iter().take_while(comes_before).count()..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(rules: &[&str], tool: &str, runs: &[&str], skips: &[&str]) {
        let at = PathBase::new(Path::new("/p"), Path::new("/h"));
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
    fn a_rule_looks_through_wrappers_and_their_options() {
        let runs = [
            "sudo -Eu root git log",
            "echo a | xargs -I {} git log",
            "/usr/bin/env -u A B=1 nice -n 5 git log",
            "flock lock -c 'git log'",
        ];
        let skips = ["sudo -u git echo git log", "command -v git", "xargs echo git", "npx git log"];
        check(&["Bash(git *)"], "Bash", &runs, &skips);
    }

    #[test]
    fn a_quoted_here_document_is_data_and_hides_no_command() {
        let skips = ["cat <<'E' > f\ngit log\nE", "echo \"$(cat <<'E'\nit's git\nE\n)\""];
        let runs = [
            "cat <<'E' | git log\na\nE",
            "cat <<'E'\na\nE\ngit log",
            "echo \"<<'E'\"\ngit log\nE",
            "true # <<'E'\ngit log\nE",
            "cat <<<'E'\ngit log\nE",
            "cat <<E\na\nE",
        ];
        check(&["Bash(git *)"], "Bash", &runs, &skips);
    }

    #[test]
    fn a_project_that_is_reached_through_a_link_keeps_its_rules() {
        let project = crate::fixture::Project::with(&[("locked/a", "")]);
        let real = &project.places.project;
        let link = project.places.home.clone();
        std::os::unix::fs::symlink(real, &link).unwrap();
        for (cwd, root) in [(&link, real), (real, &link)] {
            let call = ToolCall::new("Write", json!({"file_path": cwd.join("locked/b")}));
            assert!(matches("Write(/locked/**)", &call, PathBase::new(cwd, cwd), root));
        }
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
        let skips = ["true # no git\necho 'a'", r#"echo "a\"; git log""#];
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
