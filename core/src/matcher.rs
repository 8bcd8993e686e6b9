//! Matchers: everything, a list of exact names, or a regex.

mod pattern;

use std::{fmt, panic::RefUnwindSafe, sync::Arc};

pub use self::pattern::MatcherError;
use self::pattern::Pattern;
use crate::{ActionKind, adapter::Tools};

/// A test of an event's subject, such as a tool's name.
#[derive(Clone, Debug)]
pub struct Matcher(Form);

#[derive(Clone, Debug)]
enum Form {
    Everything,
    Names(Vec<String>),
    Regex(Box<Pattern>),
    Other(OtherPattern),
}

/// A pattern in a syntax that its home has compiled, or why it is not valid.
#[derive(Clone)]
struct OtherPattern {
    source: String,
    test: Result<Arc<Test>, String>,
}

type Test = dyn Fn(&str) -> bool + Send + Sync + RefUnwindSafe;

impl fmt::Debug for OtherPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl Matcher {
    /// Reads a matcher as Claude Code does, with JavaScript's regexes. One that is not valid matches nothing.
    pub fn new(written: Option<&str>) -> Self {
        let in_list = |c: char| c.is_ascii_alphanumeric() || "_- ,|".contains(c);
        Self(match written.unwrap_or_default() {
            "" | "*" => Form::Everything,
            list if list.chars().all(in_list) => {
                let names = list.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty());
                Form::Names(names.map(String::from).collect())
            }
            pattern => Form::Regex(Box::new(Pattern::new(pattern))),
        })
    }

    /// A matcher in another syntax: `source` as written, and its test or why it is not valid.
    pub fn of_pattern(
        source: &str,
        test: Result<impl Fn(&str) -> bool + Send + Sync + RefUnwindSafe + 'static, String>,
    ) -> Self {
        let test = test.map(|test| Arc::new(test) as Arc<Test>);
        Self(Form::Other(OtherPattern { source: source.into(), test }))
    }

    /// Whether a hook with this matcher may run for `subject`: as [`Matcher::test`], and `true`
    /// where that cannot tell.
    pub fn matches(&self, subject: &str) -> bool {
        self.test(subject).unwrap_or(true)
    }

    /// Whether a hook with this matcher runs for `subject`. A regex is not anchored. For one that
    /// is too large, or takes more than a second, the error says so.
    pub fn test(&self, subject: &str) -> Result<bool, MatcherError> {
        match &self.0 {
            Form::Everything => Ok(true),
            Form::Names(names) => Ok(names.iter().any(|name| name == subject)),
            Form::Regex(pattern) => pattern.test(subject),
            Form::Other(pattern) => Ok(pattern.test.as_ref().is_ok_and(|test| test(subject))),
        }
    }

    /// Whether a hook with this matcher may be shown an action of this kind, as its home's `tools`.
    pub fn may_see(&self, kind: ActionKind, tools: &dyn Tools) -> bool {
        let shown = tools.shown_as(kind);
        if kind != ActionKind::Mcp {
            return self.is_everything() || shown.iter().any(|name| self.matches(name));
        }
        // MCP names are open-ended, so a regex counts unless it is plainly about built-in tools.
        let is_mcp = |name: &str| shown.iter().any(|prefix| name.contains(prefix));
        let source = match &self.0 {
            Form::Everything => return true,
            Form::Names(names) => return names.iter().any(|name| is_mcp(name)),
            _ if self.error().is_some() => return false,
            Form::Regex(pattern) => pattern.source(),
            Form::Other(pattern) => &pattern.source,
        };
        source.contains("mcp")
            || shown.iter().any(|prefix| self.matches(prefix))
            || !tools.table().iter().any(|tool| self.matches(tool.name))
    }

    /// Whether it is absent, empty or `*`.
    pub fn is_everything(&self) -> bool {
        matches!(self.0, Form::Everything)
    }

    /// The exact names, if it is a list.
    pub fn names(&self) -> Option<&[String]> {
        match &self.0 {
            Form::Names(names) => Some(names),
            _ => None,
        }
    }

    /// Why it is not a valid regex, if it is meant as one.
    pub fn error(&self) -> Option<&str> {
        match &self.0 {
            Form::Regex(pattern) => pattern.error(),
            Form::Other(pattern) => pattern.test.as_ref().err().map(String::as_str),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Action, ToolCall,
        adapter::{Analysis, CallError, Opaque, PathBase, ToolSpec, ToolsInfo},
    };

    const TOOLS: [&str; 5] = ["Bash", "Edit", "Write", "NotebookEdit", "mcp__srv__do-it"];

    fn check(matchers: &[&str], expected: &[&str]) {
        for written in matchers {
            let matcher = Matcher::new(Some(written));
            let matched: Vec<_> = TOOLS.into_iter().filter(|tool| matcher.matches(tool)).collect();
            assert_eq!(matched, expected, "matcher {written:?}");
        }
    }

    #[test]
    fn empty_and_star_match_everything() {
        check(&["", "*"], &TOOLS);
        assert!(Matcher::new(None).matches("anything"));
    }

    #[test]
    fn a_list_is_exact_and_case_sensitive() {
        check(&["Edit", "Edit|"], &["Edit"]);
        check(&["Edit|Write", "Edit, Write", "Edit | Write"], &["Edit", "Write"]);
        check(&["edit", "Edit Write", "|", " ", "mcp__srv", "do-it", "MultiEdit"], &[]);
    }

    #[test]
    fn a_regex_is_javascript_and_unanchored() {
        check(&["^Edit$"], &["Edit"]);
        check(&["(Edit|Write)", "Edit|Wri.e"], &["Edit", "Write", "NotebookEdit"]);
        check(&["Edit$", "Edit*", "(?i:edit)"], &["Edit", "NotebookEdit"]);
        check(&["^(?!Bash)"], &TOOLS[1..]);
        check(&["(?<=Notebook)Edit"], &["NotebookEdit"]);
        check(&["mcp__.*", "mcp__srv__*", "mcp__srv__do-it"], &["mcp__srv__do-it"]);
    }

    #[test]
    fn a_word_boundary_takes_no_quantifier() {
        check(&[r"\b+Edit", r"\B?", r"\b{1,}Edit"], &[]);
        check(&[r"\bEdit", r"^[\b*]?Edit", r"^\\b*|^Edit", r"\b{|^Edit"], &["Edit"]);
    }

    #[test]
    fn what_javascript_rejects_or_reads_otherwise_matches_nothing() {
        check(
            &["*Edit", "Edit(", "**", "Bash|*", "(?i)edit", r"\p{L}", "/Edit/", "Bash(echo *)"],
            &[],
        );
    }

    #[test]
    fn a_matcher_tells_which_form_it_has() {
        let form = |written| {
            let matcher = Matcher::new(Some(written));
            (
                matcher.is_everything(),
                matcher.names().map(|names| names.join("+")),
                matcher.error().is_some(),
            )
        };
        assert_eq!(form("*"), (true, None, false));
        assert_eq!(form("Edit, Write|"), (false, Some("Edit+Write".into()), false));
        assert_eq!(form("Edit.*"), (false, None, false));
        assert_eq!(form("Edit("), (false, None, true));
        assert_eq!(Matcher::new(Some(r"\b+")).error(), Some("Nothing to repeat"));
    }

    /// A home with a shell tool and MCP.
    struct Names;

    impl Tools for Names {
        fn info(&self) -> ToolsInfo {
            ToolsInfo::DEFAULT
        }

        fn table(&self) -> &'static [ToolSpec] {
            &[ToolSpec { name: "Bash", kinds: &[ActionKind::Run] }]
        }

        fn shown_as(&self, kind: ActionKind) -> &'static [&'static str] {
            match kind {
                ActionKind::Run => &["Bash"],
                ActionKind::Mcp => &["mcp__"],
                _ => &[],
            }
        }

        fn analyse(&self, _: &ToolCall, _: PathBase<'_>) -> Result<Analysis, Opaque> {
            unreachable!("a matcher reads names alone")
        }

        fn present(&self, _: &Action, _: PathBase<'_>) -> Vec<ToolCall> {
            unreachable!("a matcher reads names alone")
        }

        fn rewrite(
            &self,
            _: &ToolCall,
            _: usize,
            _: &Action,
            _: PathBase<'_>,
        ) -> Result<serde_json::Value, CallError> {
            unreachable!("a matcher reads names alone")
        }
    }

    #[test]
    fn a_matcher_may_see_the_actions_that_are_shown_under_a_name_that_it_matches() {
        use ActionKind::{Mcp, Other, Run};
        for (written, expected) in [
            ("*", &[Run, Mcp, Other][..]),
            ("Bash", &[Run]),
            ("mcp__srv__do", &[Mcp]),
            ("^Ba.h$", &[Run]),
            ("Bash|mcp__srv__.*", &[Run, Mcp]),
            (".+", &[Run, Mcp]),
            (".*delete", &[Mcp]),
            ("mcp(", &[]),
        ] {
            let matcher = Matcher::new(Some(written));
            let seen: Vec<_> = [Run, Mcp, Other]
                .into_iter()
                .filter(|&kind| matcher.may_see(kind, &Names))
                .collect();
            assert_eq!(seen, expected, "{written}");
        }
    }
}
