//! Reads one permission rule: a tool's name, and what may follow it in brackets.

use std::borrow::Cow;

/// The tools whose rules hold a path.
pub(super) const WITH_PATHS: [&str; 2] = ["Read", "Edit"];

/// A rule such as `Bash(git push *)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule<'a> {
    pub tool: &'a str,
    /// What stands in the brackets. `None` if the rule is about every call of the tool.
    pub content: Option<Cow<'a, str>>,
}

impl<'a> Rule<'a> {
    /// `None` if its brackets do not end it.
    pub(crate) fn read(written: &'a str) -> Option<Self> {
        let Some((tool, rest)) = written.split_once('(') else {
            return Some(Self { tool: written, content: None });
        };
        let content = match rest.strip_suffix(')')? {
            "" | "*" => None,
            text if text.contains('\\') => {
                Some(text.replace("\\(", "(").replace("\\)", ")").into())
            }
            text => Some(text.into()),
        };
        Some(Self { tool, content })
    }

    /// The input key and the pattern of a rule such as `Agent(model:opus)`.
    pub(crate) fn parameter(&self) -> Option<(&str, &str)> {
        let (key, pattern) = self.content.as_deref()?.split_once(':')?;
        let is_name = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let has_own_syntax = matches!(key, "" | "command" | "file_path" | "domain");
        (is_name && !has_own_syntax).then_some((key, pattern))
    }
}

/// Why Claude Code skips `written` in a list of permission rules, if it does.
pub(crate) fn flaw(written: &str) -> Option<&'static str> {
    let Some(Rule { tool, content }) = Rule::read(written) else {
        return Some("it must end with the bracket that closes it");
    };
    let content = content.as_deref();
    let has = |test: fn(&str) -> bool| content.is_some_and(test);
    let is_mcp = tool.starts_with("mcp__");
    Some(match tool {
        "" => "it names no tool",
        _ if tool.contains(char::is_whitespace) => "a tool's name holds no spaces",
        _ if tool.contains(')') => "it closes a bracket that it did not open",
        _ if content.is_none() && written.ends_with("()") => "its brackets are empty",
        _ if is_mcp && content.is_some() => "a rule for an MCP tool takes nothing in brackets",
        _ if !is_mcp && tool.starts_with(char::is_lowercase) => {
            "a tool's name starts with a capital"
        }
        "Bash" | "PowerShell" if content == Some(":*") => "no command comes before `:*`",
        "WebFetch" if has(|text| !text.starts_with("domain:")) => {
            "a rule for WebFetch is written as `WebFetch(domain:example.com)`"
        }
        "WebSearch" if has(|text| text.contains(['*', '?'])) => "WebSearch takes no wildcards",
        "Read" | "Edit" | "Write" | "Glob" if has(|text| text.contains(":*")) => {
            "`:*` is for commands; a path takes `*` or `**`"
        }
        _ => return None,
    })
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any text.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some(at) = rest.find(part) else { return false };
        rest = &rest[at + part.len()..];
    }
    rest.ends_with(last)
}

/// Why no call can match a rule that Claude Code accepts, if none can.
pub(crate) fn why_dead(written: &str) -> Option<String> {
    let rule = Rule::read(written).filter(|rule| rule.parameter().is_none())?;
    let content = rule.content.as_deref()?;
    let instead = |tool| {
        let tested = rule.tool;
        format!("Claude Code does not test paths in rules for {tested}; write `{tool}({content})`")
    };
    Some(match rule.tool {
        "Write" | "NotebookEdit" | "MultiEdit" => instead("Edit"),
        "Glob" | "Grep" => instead("Read"),
        "Read" | "Edit" if content.starts_with("../") => {
            "a path cannot climb out with `..`; start it with `//` or `~/`".into()
        }
        "Agent" | "Task" if content.contains('*') => "an agent must be named in full".into(),
        "WebSearch" => "Claude Code does not test the query; write `WebSearch` alone".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_that_claude_code_skips_have_a_flaw() {
        let skipped = [
            "",
            "Bash(a",
            "Bash(a) b",
            "Bash()",
            " Bash",
            "Bash(:*)",
            "bash",
            "WebFetch(a.example)",
            "WebSearch(a*)",
            "mcp__a__b(x)",
            "Read(a:*)",
        ];
        for rule in skipped {
            assert!(flaw(rule).is_some(), "{rule}");
        }
        for rule in ["Bash", "Bash(a:*)", "Bash(echo (a))", "mcp__a", "Newer(x)", "B*h"] {
            assert_eq!(flaw(rule), None, "{rule}");
        }
    }
}
