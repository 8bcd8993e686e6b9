//! Aru's tool results, which are all plain text: a failure shows in the wording alone.

use hookspan_core::ToolResult;

const NO_OUTPUT: &str = "(no output)";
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

/// What the text of a result says. `raised` is whether the tool ended in an exception.
pub(super) fn read(tool: &str, text: &str, raised: bool) -> ToolResult {
    let failed = raised
        || failure_openings(tool).iter().any(|opening| text.starts_with(opening))
        || (tool == "edit_files" && !text.starts_with("Applied "));
    if tool != "bash" || failed {
        return ToolResult::new(text, failed);
    }
    let (head, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let (output, code) = match last.strip_prefix(EXIT_CODE).and_then(|code| code.parse().ok()) {
        Some(code) if code != 0 => (head.trim_end_matches('\n'), code),
        _ if text == NO_OUTPUT => ("", 0),
        _ => (text, 0),
    };
    let mut result = ToolResult::new(output, code != 0);
    result.exit_code = Some(code);
    result
}

/// The text that Aru would give for a result.
pub(super) fn spell(tool: &str, result: &ToolResult) -> String {
    let text = &result.text;
    match (tool, result.is_error) {
        ("bash", true) => {
            let code = result.exit_code.filter(|&code| code != 0).unwrap_or(1);
            format!("{}\n{EXIT_CODE}{code}", text.trim_end()).trim_start().into()
        }
        ("bash", false) if text.trim().is_empty() => NO_OUTPUT.into(),
        ("bash", false) => text.trim().into(),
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
            ("STDERR:\nno\nExit code: 1", "STDERR:\nno", 1),
            ("Error: only printed", "Error: only printed", 0),
        ] {
            let result = read("bash", text, false);
            assert_eq!((&*result.text, result.exit_code), (output, Some(code)));
            assert_eq!(result.is_error, code != 0);
            assert_eq!(spell("bash", &result), text);
        }
    }

    #[test]
    fn a_file_tool_fails_by_its_first_words() {
        assert!(read("read_file", "Error: File not found: x", false).is_error);
        assert!(!read("read_file", "   1 | Error: in the file", false).is_error);
        assert!(read("edit_files", "/p/a: old_string not found", false).is_error);
        assert!(read("apply_patch", "Parse error: no operations", false).is_error);
    }
}
