//! Each expectation here is what Claude Code did with the same rule and call.

use hookspan_core::{Handler, Origin, Scope, System, ToolCall};
use serde_json::{Value, json};

use super::*;
use crate::fixture::Project;

fn denies(rules: &[&str], tool: &str, input: Value) -> bool {
    let project = Project::with(&[("notes.txt", "")]);
    let hook = |rule: &&str| {
        let handler = Handler::Permission { list: RuleList::Deny, rule: (*rule).into() };
        Hook::new(System::Claude, handler, Origin::new(Scope::Project, "settings.json"))
    };
    let rules: Vec<_> = rules.iter().map(hook).collect();
    let call = &ToolCall::new(tool, input);
    let places = &project.places;
    let tested = Tested { call, is_part_of_command: false, at: project.at(), places };
    ClaudePermissions.deciding(&rules, tested, Stage::AfterHooks).is_some()
}

fn check(rules: &[&str], (tool, key): (&str, &str), denied: &[&str], passed: &[&str]) {
    for text in denied {
        assert!(denies(rules, tool, json!({key: text})), "{rules:?} lets {text} pass");
    }
    for text in passed {
        assert!(!denies(rules, tool, json!({key: text})), "{rules:?} denies {text}");
    }
}

const RUN: (&str, &str) = ("Bash", "command");
const READ: (&str, &str) = ("Read", "file_path");

#[test]
fn a_command_is_found_wherever_the_line_runs_it() {
    let denied = [
        "touch",
        "true && sudo -u root /bin/touch a",
        "echo $(touch a)",
        "f() { touch a; }",
        "A=touch; $A a",
        "cat <<E\n$(touch a)\nE",
    ];
    let passed =
        ["touched", "sh -c 'touch a'", "true # touch a", "cat <<'E'\n$(touch a)\nE", "touch 'a"];
    check(&["Bash(touch *)"], RUN, &denied, &passed);
    check(&["Bash(touch a)"], RUN, &["touch a $A", "touch $A a"], &[r#"touch a "$A""#]);
    check(&["Bash(ls -l:*)"], RUN, &["ls  -l", "ls '-l' ."], &["ls -la"]);
    check(&["Bash(echo * | cat)", "Bash(* > out)"], RUN, &[], &["echo a | cat", "echo a > out"]);
}

#[test]
fn a_denied_file_is_found_among_the_operands_of_known_programs() {
    let denied = ["cat notes.txt", "timeout 5 head -n 1 $PWD/notes.txt", "wc < notes.txt"];
    let passed = ["grep notes.txt other", "cat note*", "echo notes.txt", "git add notes.txt"];
    check(&["Read(notes.txt)"], RUN, &denied, &passed);
    let denied = ["echo a >> notes.txt", "sed -i s/a/b/ notes.txt", "mv notes.txt a"];
    let passed = ["cat notes.txt", "sed -n 1p notes.txt", "cp notes.txt a"];
    check(&["Edit(/notes.txt)"], RUN, &denied, &passed);
    let denied = ["cp a dir", "cp b a dir/", "cp -t dir a", "mv b/a dir"];
    check(&["Edit(/dir/a)"], RUN, &denied, &["cp a other", "cp b dir"]);
}

#[test]
fn a_later_rule_with_an_exclamation_mark_makes_an_exception() {
    let rules = ["Read(vault/**)", "Read(!vault/a.txt)", "Read(*.txt)", "Read(!ok.txt)"];
    check(&rules, READ, &["vault/a.txt", "b.txt"], &["ok.txt"]);
    check(&["Read(/src/a)", "Read(!src/a)"], READ, &["src/a"], &[]);
}

#[test]
fn a_domain_is_matched_label_by_label() {
    let fetch = ("WebFetch", "url");
    let denied = ["https://A.test./x", "http://u@a.test:81/"];
    check(&["WebFetch(domain:a.test)"], fetch, &denied, &["https://w.a.test/"]);
    check(&["WebFetch(domain:*.b.test)"], fetch, &["https://x.y.b.test/"], &["https://b.test/"]);
    check(&["WebFetch(domain:c.*)"], fetch, &["https://c.test/"], &["https://c.d.test/"]);
}

#[test]
fn a_rule_can_name_a_server_a_pattern_of_tools_or_an_input() {
    assert!(denies(&["mcp__a"], "mcp__a__b", json!({})));
    assert!(!denies(&["mcp__a"], "mcp__ab__c", json!({})));
    assert!(denies(&["mcp__*__put"], "mcp__a__put", json!({})));
    assert!(denies(&["Bash(timeout:5000)"], "Bash", json!({"command": "a", "timeout": 5000})));
    assert!(denies(&["Task(Explore)"], "Agent", json!({"subagent_type": "Explore"})));
    assert!(!denies(&["Write(a)"], "Write", json!({"file_path": "a"})));
}
