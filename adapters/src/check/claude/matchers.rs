//! Matchers that match nothing, less than was meant, or everything.

use hookspan_core::{Matcher, Rule};

use super::entry::FileReview;
use crate::{
    agents::claude::TABLE,
    command::table::Row,
    rule::rules,
    syntax::{document::Node, spelling},
};

rules! {
    INVALID_REGEX: "claude-invalid-regex", Error,
        "A matcher that is not a valid regex matches nothing, so these hooks never fire.",
        "Write exact names with `|` between them, or a JavaScript regex; `.*` stands for any text.";
    PERMISSION_RULE: "claude-permission-matcher", Error,
        "A matcher is tested against the tool's name alone, so these hooks never fire.",
        r#"Give the tool's name as the matcher, and the rule as "if" on the handler."#;
    DEAD: "claude-dead-matcher", Error,
        "Nothing that this event reports fits the matcher, so these hooks never fire.",
        "Use the exact, case-sensitive names, with `|` between them.";
    UNKNOWN_NAME: "claude-unknown-name", Warning,
        "This part of the matcher fits no known name, so the hooks do not fire for the intended one.",
        "Use the exact, case-sensitive name.";
    IGNORED: "claude-ignored-matcher", Warning,
        "The hooks run every time, whatever the matcher says.",
        "Remove the matcher, and filter inside the hook.";
    MATCHES_ALL: "claude-matches-everything", Warning,
        "An empty alternative in a regex fits every name, so the hooks run every time.",
        "Remove the stray `|`.";
}

/// For each group of events: the values that its matcher is tested against, and whether the list is complete.
const SUBJECTS: &[(&[&str], &[&str], bool)] = &[
    (&["SessionStart"], &["startup", "resume", "clear", "compact", "fork"], true),
    (&["PreCompact", "PostCompact"], &["manual", "auto"], true),
    (&["Setup"], &["init", "maintenance"], true),
    (
        &["SessionEnd"],
        &["clear", "resume", "logout", "prompt_input_exit", "bypass_permissions_disabled", "other"],
        false,
    ),
    (
        &["Notification"],
        &[
            "permission_prompt",
            "idle_prompt",
            "auth_success",
            "elicitation_dialog",
            "elicitation_complete",
            "elicitation_response",
        ],
        false,
    ),
    (
        &["ConfigChange"],
        &["user_settings", "project_settings", "local_settings", "policy_settings", "skills"],
        false,
    ),
];

/// Tools that some modes offer.
const FURTHER_TOOLS: &[&str] = &[
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TeamCreate",
    "TeamDelete",
    "LSP",
    "StructuredOutput",
    "ListMcpResourcesTool",
    "ReadMcpResourceTool",
];

/// Removed tools, each with its successor. Matching one is harmless if the successor matches too.
const RETIRED: &[(&str, &str)] =
    &[("MultiEdit", "Edit"), ("NotebookRead", "Read"), ("SlashCommand", "Skill"), ("LS", "Glob")];

/// Every name that a matcher on a tool event can fit, except those of MCP tools.
pub(crate) fn tool_names() -> Vec<&'static str> {
    [&TABLE.tools.names(), FURTHER_TOOLS].concat()
}

/// The fault in one alternative of a matcher.
pub(crate) struct Mismatch {
    pub why: String,
    /// Whether it cannot match in any version or setup.
    pub certain: bool,
    /// The tool that it is probably a misspelling of.
    meant: Option<&'static str>,
}

struct Subjects {
    names: Vec<&'static str>,
    are_tools: bool,
    closed: bool,
}

pub(super) fn check(review: &mut FileReview<'_>, row: &Row, group: &Node) {
    let Some((node, written)) = group.get("matcher").and_then(|node| Some((node, node.as_str()?)))
    else {
        return;
    };
    let mut meant = Vec::new();
    if let Some((rule, message)) = judge(row, written, &mut meant) {
        let spelt = review.document.text[node.span.clone()].lines().next().unwrap_or_default();
        review.report_with_fix(rule, &node.span, message, spelling::case_fix(spelt, &meant));
    }
}

/// The fault in a matcher, if any. Adds to `meant` the tools whose names it misspells.
fn judge(
    row: &Row,
    written: &str,
    meant: &mut Vec<&'static str>,
) -> Option<(&'static Rule, String)> {
    let matcher = Matcher::new(Some(written));
    let event = row.name;
    if matcher.is_everything() || matches!(written, ".*" | ".+" | "^.*$") {
        return None;
    }
    let Some(subject) = row.subject else {
        return Some((&IGNORED, format!("{event} takes no matcher")));
    };
    // On these events the matcher is a list of files to watch.
    if subject == "file_path" {
        return None;
    }
    let are_tools = subject == "tool_name";
    let parts = alternatives(written);
    if are_tools && parts.iter().all(|part| is_permission_rule(part)) {
        return Some((
            &PERMISSION_RULE,
            format!("`{written}` is a permission rule, not a matcher"),
        ));
    } else if let Some(why) = matcher.error() {
        return Some((&INVALID_REGEX, format!("`{written}` is not a valid regex ({why})")));
    } else if matcher.names().is_none() && parts.contains(&"") {
        return Some((&MATCHES_ALL, format!("`{written}` has an empty alternative")));
    }
    let subjects = match SUBJECTS.iter().find(|(events, ..)| events.contains(&event)) {
        Some(&(_, names, closed)) => Subjects { names: names.into(), are_tools, closed },
        None if are_tools => Subjects { names: tool_names(), are_tools, closed: false },
        None => return None,
    };
    let verdicts: Vec<_> = match exact_names(written, &matcher) {
        Some(names) => names.iter().map(|name| subjects.judge_name(name, &matcher)).collect(),
        None => parts.iter().map(|part| subjects.judge_pattern(part, &matcher)).collect(),
    };
    let is_dead = verdicts.iter().all(|one| one.as_ref().is_some_and(|miss| miss.certain));
    meant.extend(verdicts.iter().flatten().filter_map(|miss| miss.meant));
    let whys: Vec<_> = verdicts.into_iter().flatten().map(|miss| miss.why).collect();
    match (is_dead, whys.is_empty()) {
        (true, true) => Some((&DEAD, format!("`{written}` is a list without names"))),
        (true, false) => Some((&DEAD, whys.join(", and "))),
        (false, false) => Some((&UNKNOWN_NAME, whys.join(", and "))),
        (false, true) => None,
    }
}

/// The names in a list, or in a regex such as `^(A|B)$` that works like a list.
fn exact_names(written: &str, matcher: &Matcher) -> Option<Vec<String>> {
    if let Some(names) = matcher.names() {
        return Some(names.into());
    }
    let inner = written.strip_prefix('^')?.strip_suffix('$')?;
    let grouped = inner.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let names: Vec<_> = match grouped {
        Some(list) => list.trim_start_matches("?:").split('|').map(String::from).collect(),
        None => vec![inner.into()],
    };
    names.iter().all(|name| name.chars().all(spelling::is_name_character)).then_some(names)
}

/// Each character with its offset, unless it is escaped or inside a group or class.
fn outermost(pattern: &str) -> Vec<(usize, char)> {
    let mut depth = 0_usize;
    let mut in_class = false;
    let mut escaped = false;
    let mut found = Vec::new();
    for (at, c) in pattern.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            _ if in_class => in_class = c != ']',
            '[' => in_class = true,
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => found.push((at, c)),
            _ => {}
        }
    }
    found
}

fn alternatives(pattern: &str) -> Vec<&str> {
    let bars = outermost(pattern).into_iter().filter(|(_, c)| *c == '|').map(|(at, _)| at);
    let mut start = 0;
    let cut = |end| &pattern[std::mem::replace(&mut start, end + 1)..end];
    bars.chain([pattern.len()]).map(cut).collect()
}

fn is_permission_rule(part: &str) -> bool {
    let names = tool_names();
    let matcher = Matcher::new(Some(part));
    part.split_once('(').is_some_and(|(tool, rest)| rest.ends_with(')') && names.contains(&tool))
        && !names.iter().any(|name| matcher.matches(name))
}

/// The fault in `name` as the exact name of a tool, if any.
pub(crate) fn judge_tool(name: &str) -> Option<Mismatch> {
    let names = tool_names();
    let miss = |why: String, certain| Some(Mismatch { why, certain, meant: None });
    if names.contains(&name) {
        None
    } else if let Some(rest) = name.strip_prefix("mcp__") {
        let why =
            format!("`{name}` names a server and no tool; `{name}__.*` matches all its tools");
        (!rest.contains("__")).then_some(Mismatch { why, certain: true, meant: None })
    } else if let Some((_, successor)) = RETIRED.iter().find(|(gone, _)| *gone == name) {
        miss(format!("`{name}` is no longer a tool; `{successor}` is"), true)
    } else if name.contains(' ') {
        miss(format!("a space does not separate the names in `{name}`"), true)
    } else {
        // A new built-in tool may have any capitalised name.
        let hint = spelling::hint(name, names.iter().copied());
        let meant = spelling::nearest(name, names);
        let certain = meant.is_some() || !name.starts_with(|c: char| c.is_ascii_uppercase());
        Some(Mismatch { why: format!("`{name}` is not a tool{hint}"), certain, meant })
    }
}

impl Subjects {
    fn judge_name(&self, name: &str, whole: &Matcher) -> Option<Mismatch> {
        if self.are_tools {
            let harmless =
                RETIRED.iter().any(|(gone, successor)| *gone == name && whole.matches(successor));
            return judge_tool(name).filter(|_| !harmless);
        }
        (!self.names.contains(&name)).then(|| self.never_occurs(name))
    }

    fn never_occurs(&self, part: &str) -> Mismatch {
        let why = format!("`{part}` is none of {}", self.names.join(", "));
        Mismatch { why, certain: self.closed, meant: None }
    }

    fn judge_pattern(&self, part: &str, whole: &Matcher) -> Option<Mismatch> {
        let regex = Matcher::new(Some(&format!("(?:{part})")));
        let fits = |name: &str| regex.matches(name);
        if self.names.iter().any(|name| fits(name)) {
            return None;
        } else if !self.are_tools {
            return Some(self.never_occurs(part));
        }
        let optional = |at: usize| part[at + 1..].starts_with(['?', '*', '{']);
        let foreign = |&(at, c): &(usize, char)| " /\"'=:&".contains(c) && !optional(at);
        let (why, certain) = if is_permission_rule(part) {
            (format!("`{part}` is a permission rule"), true)
        } else if let Some((_, c)) = outermost(part).into_iter().find(foreign) {
            (format!("as a regex, `{part}` needs a `{c}`, which no tool's name holds"), true)
        } else if part.contains("__*__") {
            (format!("in `{part}`, `*` repeats the `_` before it; `.*` stands for any text"), false)
        } else if part.contains("mcp")
            || part.contains("__")
            || RETIRED.iter().any(|(gone, successor)| fits(gone) && whole.matches(successor))
        {
            return None;
        } else {
            let meant = spelling::nearest(part, self.names.iter().copied());
            let hint = meant.map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
            let why = format!("`{part}` fits no built-in tool{hint}");
            return Some(Mismatch { why, certain: false, meant });
        };
        Some(Mismatch { why, certain, meant: None })
    }
}

#[cfg(test)]
mod tests {
    use crate::check::claude::sample::command;

    fn check(event: &str, matchers: &[&str], expected: &str) {
        for matcher in matchers {
            assert_eq!(command(event, matcher, "true"), expected, "{matcher:?} on {event}");
        }
    }

    #[test]
    fn working_matchers_raise_nothing() {
        let lists = ["", "*", "Edit|Write", "Edit, Write", "Edit|MultiEdit", "Task", "mcp__a__b"];
        let regexes = [".*", "^(?!Bash)", "mcp__.*", "mcp__a__*", "Bash(.*)", "^(Edit|MultiEdit)$"];
        check("PreToolUse", &[lists.as_slice(), &regexes].concat(), "");
        check("SessionStart", &["startup|resume", "^start"], "");
        check("FileChanged", &["*.env"], "");
        check("SubagentStop", &["my-agent"], "");
        check("Stop", &["", "*"], "");
    }

    #[test]
    fn a_matcher_that_can_fit_nothing_is_an_error() {
        let dead =
            ["bash", "Wirte", "Edit Write", "|", "mcp__srv", "MultiEdit", "/Edit/", "^bash$"];
        check("PreToolUse", &dead, "claude-dead-matcher");
        check("PreToolUse", &[r#"tool == "Bash""#], "claude-dead-matcher");
        check("SessionStart", &["start", "Bash", "init.*"], "claude-dead-matcher");
        check("PreToolUse", &["Edit(", "*Edit", "(?i)edit"], "claude-invalid-regex");
        check("PreToolUse", &["Bash(git *)", "Write(docs/**)"], "claude-permission-matcher");
    }

    #[test]
    fn a_matcher_that_may_still_fire_is_a_warning() {
        let doubtful = ["Edit|write", "Hologram", "write.*", "Edit|Bash(git *)", "mcp__*__write"];
        check("PreToolUse", &doubtful, "claude-unknown-name");
        check("SessionEnd", &["exit"], "claude-unknown-name");
        check("PreToolUse", &["Edit.*|"], "claude-matches-everything");
        check("Stop", &["Bash"], "claude-ignored-matcher");
    }
}
