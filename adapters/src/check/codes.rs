//! Explains every code. `explain` and the reference pages both take their text from here.

use hookspan_core::{Fault, Loss, Rule};
use serde::Serialize;

/// Whether a code names a rule or a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A finding of `check`.
    Check,
    /// A change that a migration reports.
    Loss,
}

/// The meaning of one code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Explanation {
    /// The code.
    pub code: &'static str,
    /// Whether it is a rule or a loss.
    pub kind: Subject,
    /// A rule's severity, or a loss's grade.
    pub level: &'static str,
    /// What happens.
    pub consequence: &'static str,
    /// What to do.
    pub fix: &'static str,
}

/// Every rule of every system, by code.
pub fn rules() -> Vec<&'static Rule> {
    let mut all: Vec<_> = super::systems::LINTERS
        .iter()
        .flat_map(|(_, linter)| linter.rules())
        .chain(super::bridges::RULES.iter().copied())
        .chain(super::team::RULES.iter().copied())
        .collect();
    all.sort_by_key(|rule| rule.code);
    all
}

/// Every loss that a migration can report, by code.
fn losses() -> Vec<&'static Loss> {
    let own = crate::agents::ADAPTERS.iter().flat_map(|adapter| adapter.losses);
    let mut all: Vec<_> = own.chain(crate::loss::LOSSES).copied().collect();
    all.sort_by_key(|loss| loss.code);
    all
}

/// Every rule, and then every loss.
pub fn explanations() -> Vec<Explanation> {
    let rules = rules().into_iter().map(|rule| Explanation {
        code: rule.code,
        kind: Subject::Check,
        level: rule.severity.name(),
        consequence: rule.consequence,
        fix: rule.fix,
    });
    let losses = losses().into_iter().map(|loss| Explanation {
        code: loss.code,
        kind: Subject::Loss,
        level: loss.grade.name(),
        consequence: loss.consequence,
        fix: loss.remedy,
    });
    rules.chain(losses).collect()
}

/// Explains `code`, ignoring its case. For an unknown code, the fault suggests similar ones.
pub fn explain(code: &str) -> Result<Explanation, Fault> {
    let all = explanations();
    let wanted = code.trim().to_ascii_lowercase().replace('_', "-");
    if let Some(found) = all.iter().find(|one| one.code == wanted) {
        return Ok(*found);
    }
    let likeness = |known: &str| match known.contains(&wanted) && wanted.len() > 2 {
        true => 1.0,
        false if wanted.len() > 4 * known.len() => 0.0,
        false => strsim::sorensen_dice(known, &wanted),
    };
    let mut near: Vec<_> = all.iter().map(|one| (likeness(one.code), one.code)).collect();
    near.retain(|(likeness, _)| *likeness > 0.55);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.iter().take(3).map(|(_, code)| format!("`{code}`")).collect();
    let offer =
        if near.is_empty() { String::new() } else { format!("Near it: {}. ", near.join(", ")) };
    Err(Fault::new(code, "there is no such code", offer + "`hookspan explain` lists them all."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_code_is_used_twice() {
        let mut seen = std::collections::BTreeSet::new();
        let twice: Vec<_> =
            explanations().into_iter().filter(|one| !seen.insert(one.code)).collect();
        assert_eq!(twice, []);
    }

    #[test]
    fn every_rule_that_is_written_down_is_in_a_table() {
        let sources = ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).flatten();
        let texts = sources.filter_map(|file| std::fs::read_to_string(file.path()).ok());
        let code = |text: String| text.split("\nmod tests {").take(1).collect::<String>();
        let text: String = texts.map(code).collect();
        let tables = text.split("\nrules! {").skip(1).filter_map(|rest| rest.split("\n}").next());
        let rows = tables.flat_map(str::lines).filter(|line| !line.starts_with("     "));
        let mut written: Vec<_> = rows.filter_map(|row| row.split('"').nth(1)).collect();
        written.sort_unstable();
        assert_eq!(rules().iter().map(|rule| rule.code).collect::<Vec<_>>(), written);
    }
}
