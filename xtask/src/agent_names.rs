//! Tests that shared code names no agent. What differs between agents comes from their adapters.

use std::fs;
use std::path::{Path, PathBuf};

use crate::install::AGENTS;
use crate::shell::root;

/// The folders of `adapters/src` that are not shared by all agents. The linter has a folder for
/// each system, and `command` implements the protocol that four of the agents have in common.
const NOT_SHARED: [&str; 3] = ["agents", "check", "command"];

/// Event names and keys of payloads and answers, each of which only some agents have.
const KEYS: [&str; 12] = [
    "PreToolUse",
    "PostToolUse",
    "SessionStart\"",
    "hook_event_name",
    "hookSpecificOutput",
    "permissionDecision",
    "additionalContext",
    "updatedInput",
    "updatedToolOutput",
    "\"tool_input",
    "\"tool_name",
    ".mcp.json",
];

fn source_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        let name = path.file_name().unwrap().to_string_lossy();
        let is_code = name.ends_with(".rs") && !name.ends_with("tests.rs") && name != "fixture.rs";
        return Vec::from_iter(is_code.then(|| path.to_owned()));
    }
    fs::read_dir(path).unwrap().flat_map(|entry| source_files(&entry.unwrap().path())).collect()
}

/// The lines of `text` that name an agent or one of its keys. Comments and tests may name them.
fn naming_lines(text: &str) -> Vec<&str> {
    let is_agent =
        |word: &str| AGENTS.iter().any(|agent| word.eq_ignore_ascii_case(agent.system()));
    let names_one = |line: &&str| {
        line.split(|c: char| !c.is_alphanumeric()).any(is_agent)
            || KEYS.iter().any(|key| line.contains(key))
    };
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    code.lines().map(str::trim).filter(|line| !line.starts_with("//")).filter(names_one).collect()
}

#[test]
fn shared_code_names_no_agent_and_none_of_its_keys() {
    let folder = root().join("adapters/src");
    let mut files = source_files(&folder);
    files.retain(|file| !NOT_SHARED.iter().any(|name| file.starts_with(folder.join(name))));
    assert!(files.contains(&folder.join("migrate/mod.rs")));
    let mut found = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        found.extend(naming_lines(&text).iter().map(|line| format!("{}: {line}", file.display())));
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_name_is_found_in_any_case_but_not_in_a_comment_or_inside_another_word() {
    let naming = ["System::Omp", r#"var("CLAUDE_PROJECT_DIR")"#, r#"answer["updatedInput"]"#];
    let text = naming.join("\n") + "\n// As Codex does.\nlet prompt = compare();";
    assert_eq!(naming_lines(&text), naming);
}
