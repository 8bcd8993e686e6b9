//! Claude Code's `deny` and `ask` permission rules, as it applies them to a call.

mod call;
mod command;
mod path;
pub(super) mod pattern;
pub(crate) mod rule;
mod shell_files;

use std::collections::HashMap;

use hookspan_core::{
    Hook, Loss, Matcher, RuleList,
    adapter::{PathBase, Permissions, Stage, Tested},
};

use self::{
    call::{Call, EDITORS, SEARCHES},
    path::File,
    rule::{Rule, wildcard},
};
use super::tools::TOOLS;
use crate::{loss::FIELD_MISSING, syntax::search_output};

#[derive(Debug)]
pub(super) struct ClaudePermissions;

fn read(hook: &Hook) -> Option<(RuleList, Rule<'_>)> {
    let (list, written) = hook.rule()?;
    Some((list, Rule::read(written)?))
}

impl Permissions for ClaudePermissions {
    fn tools(&self, hook: &Hook) -> Matcher {
        let Some((list, Rule { tool, content })) = read(hook) else {
            return Matcher::new(Some("|"));
        };
        if tool.contains('*') {
            let pattern = tool.to_owned();
            return Matcher::of_pattern(tool, Ok(move |name: &str| wildcard(&pattern, name)));
        }
        let denies = list == RuleList::Deny;
        let has_path = content.is_some() && rule::WITH_PATHS.contains(&tool);
        let mut names = vec![if tool == "Task" { "Agent" } else { tool }];
        if tool == "Read" && denies || tool == "Edit" && has_path {
            names.extend(EDITORS);
        }
        if tool == "Read" && has_path {
            names.extend(SEARCHES);
        }
        names.extend((has_path && denies).then_some("Bash"));
        Matcher::new(Some(&names.join("|")))
    }

    fn deciding<'r>(&self, rules: &'r [Hook], call: Tested<'_>, stage: Stage) -> Option<&'r Hook> {
        let call = Call::new(call, rules);
        let first_of = |wanted: RuleList| {
            let is_wanted = |at: &usize| rules[*at].rule().is_some_and(|(list, _)| list == wanted);
            (0..rules.len()).filter(is_wanted).find(|&at| call.matches(&rules[at..], stage))
        };
        let asking = || first_of(RuleList::Ask).filter(|_| stage == Stage::AfterHooks);
        first_of(RuleList::Deny).or_else(asking).map(|at| &rules[at])
    }

    fn hides_files(&self, hook: &Hook) -> bool {
        matches!(read(hook), Some((RuleList::Deny, Rule { tool: "Read", content: Some(_) })))
    }

    fn filter<'r>(
        &self,
        rules: &'r [Hook],
        tested: Tested<'_>,
        text: &str,
    ) -> Option<(&'r Hook, String)> {
        if !SEARCHES.contains(&tested.call.name.as_str()) {
            return None;
        }
        let call = Call::new(tested, rules);
        let searched = call.searched();
        let hiding: Vec<_> = (0..rules.len()).filter(|&at| self.hides_files(&rules[at])).collect();
        // Agents print a name from their own directory, from the searched folder or from one above it.
        let find = |name: &str| {
            let bases = searched.ancestors().chain([tested.at.cwd]);
            let mut paths = bases.map(|base| PathBase::new(base, tested.at.home).absolute(name));
            let is_absolute = name.starts_with('/');
            paths.find(|path| (is_absolute || path.starts_with(&searched)) && path.is_file())
        };
        let mut deciding = None;
        let mut known = HashMap::new();
        let kept = search_output::without_files(text, |name| {
            *known.entry(name.to_owned()).or_insert_with(|| {
                let file = File::new(find(name)?);
                let rule = hiding.iter().find(|&&at| call.covers(&rules[at..], &file));
                deciding = deciding.or(rule);
                Some(rule.is_some())
            })
        })?;
        let kept = if kept.trim().is_empty() { "No matches found".into() } else { kept };
        Some((&rules[*deciding?], kept))
    }
}

/// The loss of a rule on an input that only Claude Code's own tool has.
pub(super) fn losses(hook: &Hook) -> Option<(&'static Loss, String)> {
    let (_, rule) = read(hook)?;
    let (key, _) = rule.parameter()?;
    let tool = TOOLS.row(rule.tool)?;
    // In a rule on commands or skills, a colon is usually part of a name.
    let is_input = tool.all_keys.contains(&key) || rule.tool == "Agent";
    let is_filled = tool.keys.iter().any(|(_, name)| *name == key);
    (is_input && !is_filled).then(|| (&FIELD_MISSING, key.into()))
}

#[cfg(test)]
mod tests;
