//! Tests one call against one rule.

use std::{cell::OnceCell, path::PathBuf};

use hookspan_core::{
    Hook, RuleList,
    adapter::{Stage, Tested},
};
use serde_json::Value;

use super::{
    command::{Line, names_exactly},
    path::{File, Paths},
    rule::{Rule, WITH_PATHS, wildcard},
    shell_files,
};
use crate::agents::claude::tools::TOOLS;

pub(super) const SHELLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];
pub(super) const EDITORS: [&str; 3] = ["Write", "Edit", "NotebookEdit"];
pub(super) const SEARCHES: [&str; 2] = ["Grep", "Glob"];

/// A call, with what the rules need to know about it. Each part is worked out when a rule first asks.
pub(super) struct Call<'a> {
    tested: Tested<'a>,
    all_rules: &'a [Hook],
    /// The tool's name, and any that it had before.
    names: Vec<&'a str>,
    line: OnceCell<Line<'a>>,
    files: OnceCell<Files>,
    paths: OnceCell<Paths<'a>>,
}

/// The files that a call names.
struct Files {
    read: Vec<File>,
    changed: Vec<File>,
}

impl<'a> Call<'a> {
    pub(super) fn new(tested: Tested<'a>, all_rules: &'a [Hook]) -> Self {
        Self {
            tested,
            all_rules,
            names: TOOLS.names_of(&tested.call.name),
            line: OnceCell::new(),
            files: OnceCell::new(),
            paths: OnceCell::new(),
        }
    }

    fn tool(&self) -> &'a str {
        &self.tested.call.name
    }

    fn text(&self, key: &str) -> &'a str {
        self.tested.call.input[key].as_str().unwrap_or_default()
    }

    fn line(&self) -> &Line<'a> {
        self.line.get_or_init(|| Line::read(self.text("command")))
    }

    /// The folder or file in which a search looks.
    pub(super) fn searched(&self) -> PathBuf {
        self.tested.at.absolute(self.tested.call.input["path"].as_str().unwrap_or("."))
    }

    fn files(&self) -> &Files {
        self.files.get_or_init(|| {
            let at = self.tested.at;
            let mut found = shell_files::Files::default();
            match self.tool() {
                "Read" => found.read.push(at.absolute(self.text("file_path"))),
                "Write" | "Edit" => found.changed.push(at.absolute(self.text("file_path"))),
                "NotebookEdit" => found.changed.push(at.absolute(self.text("notebook_path"))),
                "Grep" => found.read.push(self.searched()),
                "Glob" => found.read.push(self.searched().join(plain_folder(self.text("pattern")))),
                tool if SHELLS.contains(&tool) => found = shell_files::of(self.line(), at),
                _ => {}
            }
            let files = |paths: Vec<PathBuf>| paths.into_iter().map(File::new).collect();
            Files { read: files(found.read), changed: files(found.changed) }
        })
    }

    /// Whether the first of `rules` matches. The others are those after it.
    pub(super) fn matches(&self, rules: &[Hook], stage: Stage) -> bool {
        let Some((list, written)) = rules[0].rule() else { return false };
        let Some(rule) = Rule::read(written) else { return false };
        let is_early = stage == Stage::BeforeHooks;
        let Some(content) = rule.content.as_deref() else {
            return self.is_covered_whole(rule.tool, list);
        };
        if WITH_PATHS.contains(&rule.tool) {
            let is_file_tool = self.tool() == "Read" || EDITORS.contains(&self.tool());
            if (is_file_tool || !is_early) && self.names_file(rules, rule.tool, list) {
                return true;
            }
        }
        let is_named =
            self.names.contains(&rule.tool) || rule.tool == "Bash" && SHELLS.contains(&self.tool());
        !is_early && is_named && (self.has_content(content, list) || self.has_parameter(&rule))
    }

    /// Whether a rule that names `tool` alone covers the call.
    fn is_covered_whole(&self, tool: &str, list: RuleList) -> bool {
        // Without its tools for searching and fetching, Claude Code can still use the shell for that.
        if self.tested.is_part_of_command && self.tool() != "Read" {
            return false;
        }
        let is_server = |name: &str| name.strip_prefix(tool).is_some_and(|it| it.starts_with("__"));
        self.names.iter().any(|name| wildcard(tool, name))
            || tool.starts_with("mcp__")
                && tool.matches("__").count() == 1
                && is_server(self.tool())
            || (tool, list) == ("Read", RuleList::Deny) && EDITORS.contains(&self.tool())
    }

    fn names_file(&self, rules: &[Hook], tool: &str, list: RuleList) -> bool {
        let is_shell = SHELLS.contains(&self.tool());
        if is_shell && list == RuleList::Ask {
            return false;
        }
        let Files { read, changed } = self.files();
        let any = |files: &[File]| files.iter().any(|file| self.covers(rules, file));
        match tool {
            // A file that may not be read may not be replaced either.
            "Read" => any(read) || list == RuleList::Deny && !is_shell && any(changed),
            _ => any(changed),
        }
    }

    /// Whether the pattern of the first of `rules` covers `file`.
    pub(super) fn covers(&self, rules: &[Hook], file: &File) -> bool {
        let first = &rules[0];
        let Some((list, written)) = first.rule() else { return false };
        let Some(Rule { tool, content: Some(pattern) }) = Rule::read(written) else { return false };
        let paths = self.paths.get_or_init(|| Paths::new(self.tested));
        if pattern.starts_with('!') || !paths.matches(first, &pattern, &[], file) {
            return false;
        }
        let same_file = rules.iter().filter(|other| other.origin.file == first.origin.file);
        let exception = |(its_list, written): (RuleList, &'_ str)| {
            let rule = Rule::read(written).filter(|rule| (its_list, rule.tool) == (list, tool))?;
            rule.content.filter(|pattern| pattern.starts_with('!')).map(String::from)
        };
        let exceptions: Vec<_> = same_file.filter_map(Hook::rule).filter_map(exception).collect();
        let exceptions: Vec<_> = exceptions.iter().map(String::as_str).collect();
        exceptions.is_empty() || paths.matches(first, &pattern, &exceptions, file)
    }

    /// Whether an `ask` rule names `command` exactly. That outranks a `deny` rule with a wildcard.
    fn is_asked_for(&self, command: &str) -> bool {
        let asking =
            self.all_rules.iter().filter_map(Hook::rule).filter(|(list, _)| *list == RuleList::Ask);
        let on_commands = asking
            .filter_map(|(_, written)| Rule::read(written))
            .filter(|rule| rule.tool == "Bash");
        on_commands.filter_map(|rule| rule.content).any(|pattern| names_exactly(&pattern, command))
    }

    fn has_content(&self, content: &str, list: RuleList) -> bool {
        match self.tool() {
            tool if SHELLS.contains(&tool) => self
                .line()
                .matches(content, |command| list == RuleList::Deny && self.is_asked_for(command)),
            "WebFetch" => content
                .strip_prefix("domain:")
                .zip(host(self.text("url")))
                .is_some_and(|(pattern, host)| is_in_domain(pattern, &host)),
            "Agent" => {
                let agent = self.tested.call.input["subagent_type"].as_str();
                content == agent.unwrap_or("general-purpose")
            }
            "Skill" => {
                let skill = self.text("skill").trim_start_matches('/');
                let prefix = content.strip_suffix(" *").or(content.strip_suffix(":*"));
                prefix.map_or(content == skill, |prefix| skill.starts_with(prefix))
            }
            _ => false,
        }
    }

    fn has_parameter(&self, rule: &Rule<'_>) -> bool {
        rule.parameter().is_some_and(|(key, pattern)| match &self.tested.call.input[key] {
            Value::Null => false,
            Value::String(text) => wildcard(pattern, text),
            other => wildcard(pattern, &other.to_string()),
        })
    }
}

/// The folders that a pattern of file names starts with.
fn plain_folder(pattern: &str) -> &str {
    let plain = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
    &plain[..plain.rfind('/').unwrap_or(0)]
}

fn host(address: &str) -> Option<String> {
    let address = url::Url::parse(address).ok()?;
    Some(address.host_str()?.trim_end_matches('.').into())
}

/// `*.` at the start stands for any subdomain, and any other `*` stays within one label.
fn is_in_domain(pattern: &str, host: &str) -> bool {
    let pattern = pattern.trim_end_matches('.').to_lowercase();
    let labels: Vec<_> = host.split('.').collect();
    let fits = |pattern: &str, labels: &[&str]| {
        pattern.split('.').count() == labels.len()
            && pattern.split('.').zip(labels).all(|(part, label)| wildcard(part, label))
    };
    match pattern.strip_prefix("*.") {
        Some(parent) => (1..labels.len()).any(|start| fits(parent, &labels[start..])),
        None => pattern == "*" || fits(&pattern, &labels),
    }
}
