//! Recognises a shell command whose patch Codex applies itself.
//!
//! Codex applies a lone here-document itself, and reports it once more as a call of `apply_patch`.
//! In any other form the shell runs a program of that name, of which Codex reports nothing.

use std::sync::LazyLock;

use regex::Regex;

/// The first line of a patch that Codex applies itself. One of the groups holds the word that ends it.
static HEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let folder = r#"(?:[A-Za-z0-9_./-]+|'[^']+'|"[^"$`\\]+")"#;
    let word = "([A-Za-z0-9_]+)";
    let end = format!(r#"(?:{word}|'{word}'|"{word}")"#);
    Regex::new(&format!("^(?:cd +{folder} +&& +)?apply_?patch *<< *{end}$")).ok()
});

/// Whether Codex applies the patch in `text` itself.
pub(crate) fn is_patch(text: &str) -> bool {
    let Some((head, body)) =
        text.trim().split_once('\n').filter(|(head, _)| head.contains("patch"))
    else {
        return false;
    };
    let found = HEAD.as_ref().and_then(|form| form.captures(head));
    let Some(end) = found.and_then(|groups| groups.iter().skip(1).flatten().next()) else {
        return false;
    };
    // Codex's reader of shell text ends the document at a line that only starts with the word.
    let last = body.lines().position(|line| line.trim_start().starts_with(end.as_str()));
    last == Some(body.lines().count() - 1) && body.lines().last() == Some(end.as_str())
}

#[cfg(test)]
mod tests {
    use hookspan_core::{ActionKind, ToolCall, adapter::Tools};
    use serde_json::json;

    use super::*;
    use crate::{agents::codex::tools::TOOLS, fixture::Project};

    const PATCH: &str = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";

    fn is_shown(command: &str) -> bool {
        let call = ToolCall::new("Bash", json!({"command": command}));
        let actions = TOOLS.analyse(&call, Project::with(&[]).at()).unwrap().actions;
        actions.iter().any(|action| action.kind() == ActionKind::Write)
    }

    #[test]
    fn a_patch_that_codex_reports_itself_is_not_shown_twice() {
        for form in [
            "apply_patch <<'EOF'\nPATCH\nEOF\n",
            "apply_patch <<EOF\nPATCH\nEOF",
            "applypatch << \"END\"\nPATCH\nEND",
            "cd 'my dir' && apply_patch <<'EOF'\nPATCH\nEOF",
            "cd \"my dir\" && apply_patch<<EOF\nPATCH\nEOF",
        ] {
            assert!(is_patch(&form.replace("PATCH", PATCH)), "{form}");
            assert!(!is_shown(&form.replace("PATCH", PATCH)), "{form}");
        }
        assert!(is_shown(&format!("apply_patch <<EOF\n{PATCH}\nEOF\necho done")));
    }
}
