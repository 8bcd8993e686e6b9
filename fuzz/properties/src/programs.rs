//! The readers of `check`: shell, Python, JavaScript, modules and settings.

use hookspan_adapters::check;
use hookspan_core::System;
use serde_json::json;

use crate::{
    input::{first_line, pick},
    project::Project,
};

const SETTINGS: &str = ".claude/settings.json";

/// Each kind of text: its name, whose it is, its file, and the interpreter that a hook names.
const KINDS: [(&str, System, &str, &str); 7] = [
    ("sh", System::Claude, "hook.sh", "sh"),
    ("py", System::Claude, "hook.py", "python3"),
    ("js", System::Claude, "hook.js", "node"),
    ("command", System::Claude, SETTINGS, ""),
    ("settings", System::Claude, SETTINGS, ""),
    ("aru", System::Aru, ".aru/plugins/hook.py", ""),
    ("omp", System::Omp, ".omp/hooks/pre/hook.ts", ""),
];

/// Every finding has a rule that `explain` knows, and a place that is in its file. The input is a
/// line for the kind of text, and the text.
pub fn programs(data: &[u8]) {
    let all = String::from_utf8_lossy(data);
    let (kind, text) = first_line(&all);
    let &(kind, system, file, interpreter) = pick(kind, &KINDS, |row| row.0);
    let script = format!("{interpreter} \"$CLAUDE_PROJECT_DIR\"/{file}");
    let handler =
        json!({"type": "command", "command": if kind == "command" { text } else { &script }});
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}});
    let settings = settings.to_string();
    let text = if kind == "command" { &settings } else { text };
    let project = Project::with(&[(SETTINGS, settings.as_bytes()), (file, text.as_bytes())]);

    let request = check::Request { systems: vec![system], ..Default::default() };
    let checked = check::check(&project.places, &request);
    let is_seen =
        checked.files.iter().any(|checked| checked == file) || !checked.diagnostics.is_empty();
    // The marker starts a comment, at the top or after the end of a header.
    let is_own = ["# hookspan shim:", "// hookspan shim:"]
        .iter()
        .flat_map(|marker| text.match_indices(marker))
        .any(|(at, _)| {
            let header = text[..at]
                .trim_start_matches('\u{feff}')
                .trim_end_matches(|c: char| c != '\n' && c.is_whitespace());
            header.is_empty() || ["\n", "*/", "\"\"\""].iter().any(|end| header.ends_with(end))
        });
    assert!(is_seen || is_own, "only hookspan's own files are left out");
    for found in checked.diagnostics.iter().filter(|found| found.file == file) {
        assert!(check::rules().contains(&found.rule), "{found:?}");
        let line = text.split('\n').nth(found.position.line as usize - 1);
        let end = (found.position.column + found.position.width) as usize;
        assert!(line.is_some_and(|line| end <= line.chars().count() + 1), "{found:?}");
    }
}
