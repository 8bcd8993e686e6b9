//! Aru's tool results, which are all plain text: a failure shows in the wording alone.

use hookspan_core::{ToolCall, ToolResult};

const NO_OUTPUT: &str = "(no output)";
const STDERR: &str = "STDERR:\n";
const READERS: &[&str] = &["read_file", "read_files"];
const EXIT_CODE: &str = "Exit code: ";

/// How a failure of the tool begins. Tools that pass on other people's text have few entries.
fn failure_openings(tool: &str) -> &'static [&'static str] {
    match tool {
        "bash" => &[
            "Error: Command timed out after ",
            "Error running command: ",
            "Error starting background process: ",
        ],
        "apply_patch" => {
            &["Parse error: ", "Validation error ", "Apply error: ", "[Tool timeout: "]
        }
        "edit_files" => &["Error", "No edits to apply", "[Tool timeout: "],
        "delegate_task" => &["[DELEGATE] "],
        "web_fetch" | "web_search" => &["HTTP error ", "Request error: ", "[Tool timeout: "],
        tool if tool.starts_with("lsp_") => &["[LSP ", "[Unsupported "],
        _ => &[
            "Error: ",
            "Error reading ",
            "Error writing ",
            "Error editing ",
            "Error listing ",
            "Error from ",
            "Error executing ",
            "Invalid regex",
            "[Tool timeout: ",
        ],
    }
}

/// Reads a result from its text. `raised` is whether the tool ended in an exception.
pub(crate) fn read(tool: &str, text: &str, raised: bool) -> ToolResult {
    let failed = raised
        || failure_openings(tool).iter().any(|opening| text.starts_with(opening))
        || (tool == "edit_files" && !text.starts_with("Applied "));
    if READERS.contains(&tool) && !failed {
        let lines = text.split_inclusive('\n').map(|line| split_number(line).1);
        return ToolResult::new(lines.collect::<String>(), false);
    }
    if tool != "bash" || failed {
        return ToolResult::new(text, failed);
    }
    let (head, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let (output, code) = match last.strip_prefix(EXIT_CODE).and_then(|code| code.parse().ok()) {
        Some(code) if code != 0 => (head.trim_end_matches('\n'), code),
        _ if text == NO_OUTPUT => ("", 0),
        _ => (text, 0),
    };
    let output = match output.strip_prefix(STDERR) {
        Some(errors) => errors.into(),
        None => output.replacen(&format!("\n\n{STDERR}"), "\n", 1),
    };
    ToolResult { exit_code: Some(code), ..ToolResult::new(output, code != 0) }
}

/// A line of a file that was read: its number with the bar, if it has one, and the rest.
fn split_number(line: &str) -> (&str, &str) {
    let is_number = |number: &str| number.len() >= 4 && number.trim_start().parse::<u64>().is_ok();
    match line.split_once(" | ").filter(|(number, _)| is_number(number)) {
        Some((number, _)) => line.split_at(number.len() + " | ".len()),
        None => ("", line),
    }
}

/// What Aru puts around a result's own text, which a replacement needs too.
pub(crate) struct Frame {
    /// For each line of a file that was read, its number with the bar.
    numbers: Option<Vec<String>>,
    exit_code: Option<i32>,
}

impl Frame {
    /// The frame around `result` in `text`.
    pub(crate) fn of(tool: &str, text: &str, result: &ToolResult) -> Self {
        let numbers =
            || text.split_inclusive('\n').map(|line| split_number(line).0.into()).collect();
        Self { numbers: READERS.contains(&tool).then(numbers), exit_code: result.exit_code }
    }

    /// The text for a result that a hook put in the old one's place.
    pub(crate) fn around(&self, new: ToolResult) -> String {
        let lines = new.text.split_inclusive('\n');
        match (&self.numbers, self.exit_code) {
            (Some(numbers), _) if numbers.len() == lines.clone().count() => {
                numbers.iter().zip(lines).flat_map(|(number, line)| [number, line]).collect()
            }
            (_, Some(code)) if code != 0 && new.is_error => {
                format!("{}\n{EXIT_CODE}{code}", new.text.trim_end())
            }
            _ => new.text,
        }
    }
}

/// The text that Aru would give for a result.
pub(crate) fn spell(call: &ToolCall, result: &ToolResult) -> String {
    let tool = call.name.as_str();
    let text = &result.text;
    match (tool, result.is_error) {
        ("bash", true) => {
            let code = result.exit_code.filter(|&code| code != 0).unwrap_or(1);
            format!("{}\n{EXIT_CODE}{code}", text.trim_end()).trim_start().into()
        }
        ("bash", false) if text.trim().is_empty() => NO_OUTPUT.into(),
        ("bash", false) => text.trim().into(),
        ("read_file", false) if split_number(text).0.is_empty() => {
            let first = call.input["start_line"].as_u64().unwrap_or(0).max(1);
            let lines = (first..).zip(text.split_inclusive('\n'));
            lines.map(|(number, line)| format!("{number:4} | {line}")).collect()
        }
        (_, true) if !read(tool, text, false).is_error => format!("Error: {text}"),
        _ => text.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_fails_by_its_last_line() {
        for (text, output, code) in [
            ("hi", "hi", 0),
            ("(no output)", "", 0),
            ("Exit code: 3", "", 3),
            ("out\n\nSTDERR:\nno\n\nExit code: 1", "out\nno", 1),
            ("Error: only printed", "Error: only printed", 0),
        ] {
            let result = read("bash", text, false);
            assert_eq!((&*result.text, result.exit_code), (output, Some(code)));
            assert_eq!(result.is_error, code != 0);
        }
    }

    #[test]
    fn hooks_see_a_file_without_line_numbers_and_the_model_with_them() {
        let numbered = "   1 | one\n   2 | KEY=1\n";
        let result = read("read_file", numbered, false);
        assert_eq!(result.text, "one\nKEY=1\n");
        assert_eq!(spell(&ToolCall::new("read_file", serde_json::json!({})), &result), numbered);
        let redacted = ToolResult::new("one\n***\n", false);
        assert_eq!(
            Frame::of("read_file", numbered, &result).around(redacted),
            "   1 | one\n   2 | ***\n"
        );
    }

    #[test]
    fn a_file_tool_fails_by_its_first_words() {
        assert!(read("read_file", "Error: File not found: x", false).is_error);
        assert!(!read("read_file", "   1 | Error: in the file", false).is_error);
        assert!(read("edit_files", "/p/a: old_string not found", false).is_error);
        assert!(read("apply_patch", "Parse error: no operations", false).is_error);
    }
}
