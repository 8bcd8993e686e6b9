//! What has changed between two reports, case by case and requirement by requirement.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::stored::Stored;
use super::{CaseResult, Status, Summary, Totals};
use crate::{Error, requirement};

/// The comparison of two reports, in the form that `--format json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    old: Side,
    new: Side,
    /// Why the two may not be comparable.
    warnings: Vec<String>,
    /// By kind, then by requirement.
    changes: Vec<Change>,
    /// The requirements that have a change, each with its number of changes of each kind.
    requirements: BTreeMap<String, BTreeMap<Kind, usize>>,
    unchanged: usize,
}

#[derive(Clone, Debug, Serialize)]
struct Side {
    suite_version: String,
    /// Each with its version.
    subjects: BTreeSet<String>,
    summary: Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// It no longer passes, or it has begun to fail.
    Worse,
    /// It passes now.
    Better,
    /// It failed, and still does not pass. Giving up a claim to a feature does not count as better.
    Changed,
    Appeared,
    Went,
}

#[derive(Clone, Debug, Serialize)]
struct Change {
    kind: Kind,
    requirement: String,
    id: String,
    subject: String,
    scored: bool,
    old: Option<Status>,
    new: Option<Status>,
    /// Why it does not pass now.
    reason: Option<String>,
}

impl Kind {
    fn of(old: Option<Status>, new: Option<Status>) -> Option<Self> {
        Some(match (old, new) {
            _ if old == new => return None,
            (None, _) => Self::Appeared,
            (_, None) => Self::Went,
            (_, Some(Status::Pass)) => Self::Better,
            (Some(old), _) if old.is_failure() => Self::Changed,
            _ => Self::Worse,
        })
    }

    fn title(self) -> &'static str {
        match self {
            Self::Worse => "Got worse",
            Self::Better => "Got better",
            Self::Changed => "Changed, and still no pass",
            Self::Appeared => "Appeared",
            Self::Went => "Went",
        }
    }
}

impl Side {
    fn of(stored: &Stored) -> Self {
        Self {
            suite_version: stored.suite_version.clone(),
            subjects: Totals::of(&stored.cases).iter().map(Totals::title).collect(),
            summary: Summary::of(&stored.cases),
        }
    }
}

impl Change {
    fn of([old, new]: [Option<&CaseResult>; 2]) -> Option<Self> {
        let [before, after] = [old, new].map(|result| result.map(|result| result.status));
        let CaseResult { requirement, id, subject, scored, .. } = new.or(old)?.clone();
        let reason = new.filter(|new| new.status != Status::Pass).and_then(|new| {
            let first = new.mismatches.first();
            let mismatch =
                first.map(|one| format!("expected {}, observed {}", one.expected, one.observed));
            new.reason.clone().or(mismatch)
        });
        let kind = Kind::of(before, after)?;
        Some(Self { kind, requirement, id, subject, scored, old: before, new: after, reason })
    }
}

impl Diff {
    /// Compares two JSON reports. If each has one subject, the two need not have the same name.
    pub fn of(old: &Path, new: &Path) -> Result<Self, Error> {
        let reports = [Stored::read(old, None)?, Stored::read(new, None)?];
        let has_one =
            |report: &Stored| report.cases.windows(2).all(|two| two[0].subject == two[1].subject);
        let by_subject = !reports.iter().all(has_one);
        let mut pairs = BTreeMap::<_, [Option<&CaseResult>; 2]>::new();
        for (side, report) in reports.iter().enumerate() {
            for result in &report.cases {
                let key = (&result.id, by_subject.then_some(&result.subject));
                pairs.entry(key).or_default()[side] = Some(result);
            }
        }
        let mut changes: Vec<_> = pairs.values().copied().filter_map(Change::of).collect();
        changes.sort_by_cached_key(|change| (change.kind, change.requirement.clone()));
        let mut requirements = BTreeMap::<_, BTreeMap<_, _>>::new();
        for Change { requirement, kind, .. } in &changes {
            *requirements.entry(requirement.clone()).or_default().entry(*kind).or_default() += 1;
        }
        let mut warnings = Vec::new();
        let [before, after] = reports.each_ref().map(Side::of);
        let names = [old, new].map(Path::display);
        let versions = [&before, &after].map(|it| &it.suite_version);
        if versions[0] != versions[1] {
            warnings.push(format!(
                "{} is of suite {} and {} of suite {}, so a case itself may have changed.",
                names[0], versions[0], names[1], versions[1]
            ));
        }
        if pairs.values().all(|pair| pair.iter().any(Option::is_none)) {
            warnings.push(format!(
                "{} and {} have no case in common, so nothing was compared.",
                names[0], names[1]
            ));
        }
        let unchanged = pairs.len() - changes.len();
        Ok(Self { old: before, new: after, warnings, changes, requirements, unchanged })
    }

    /// Whether a scored case got worse.
    pub fn is_worse(&self) -> bool {
        self.changes.iter().any(|change| change.kind == Kind::Worse && change.scored)
    }

    /// For a terminal. What subjects have printed is in it as it is, on one line.
    pub fn to_text(&self) -> String {
        let one_line = |text: &str| text.replace(['\n', '\r'], " ");
        self.lines(&one_line, ["", "\n", "  ", "    ", "      "])
    }

    /// For a pull request or a job's summary. Nothing in a report can become markup.
    pub fn to_markdown(&self) -> String {
        self.lines(&escaped, ["- ", "\n### ", "- ", "  - ", "    - "])
    }

    /// `starts` holds the line prefixes for the totals, a kind, a requirement, a case and its reason.
    fn lines(&self, show: &dyn Fn(&str) -> String, starts: [&str; 5]) -> String {
        let mut text = String::new();
        let mut add = |level: usize, line: String| text.extend([starts[level], &show(&line), "\n"]);
        for (name, side) in [("Old", &self.old), ("New", &self.new)] {
            let subjects = Vec::from_iter(side.subjects.iter().cloned()).join(", ");
            add(0, format!("{name}: {subjects}: {}", side.summary));
        }
        self.warnings.iter().for_each(|warning| add(0, format!("Warning: {warning}")));
        add(0, format!("Changed: {}. Unchanged: {}.", self.changes.len(), self.unchanged));
        for kind in self.changes.chunk_by(|a, b| a.kind == b.kind) {
            add(1, format!("{}: {}", kind[0].kind.title(), kind.len()));
            for changes in kind.chunk_by(|a, b| a.requirement == b.requirement) {
                add(2, requirement::quoted(&changes[0].requirement));
                for Change { id, subject, scored, old, new, reason, .. } in changes {
                    let statuses: Vec<_> =
                        [old, new].into_iter().flatten().map(Status::to_string).collect();
                    let unscored = if *scored { "" } else { " (unscored)" };
                    add(3, format!("{id} on {subject}: {}{unscored}", statuses.join(", now ")));
                    reason.iter().for_each(|reason| add(4, format!("why: {reason}")));
                }
            }
        }
        text
    }
}

/// `text` on one line of Markdown, in which it starts no list, link, tag, mention or emphasis.
fn escaped(text: &str) -> String {
    let escape = |(at, c): (usize, char)| match c {
        _ if c.is_control() => " ".into(),
        // GitHub finds addresses, mentions and issues after it has read the escapes.
        '@' | '#' => format!("\\{c}\u{200b}"),
        ':' if text[at..].starts_with("://") => ":\u{200b}".into(),
        '.' if text[..at].ends_with("www") => "\u{200b}.".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => format!("\\{c}"),
        '-' | '+' | '=' | '.' | ')'
            if text[..at].chars().all(|c| c.is_ascii_digit() || c == ' ') =>
        {
            format!("\\{c}")
        }
        _ => c.into(),
    };
    text.char_indices().map(escape).collect::<String>().trim_start().into()
}

#[cfg(test)]
mod tests {
    use super::{Status::*, *};

    #[test]
    fn only_a_pass_is_better_and_any_step_away_from_one_is_worse() {
        let kind = |old, new| Kind::of(Some(old), Some(new));
        for (old, new) in [(Pass, Fail), (Pass, Unsupported), (Unsupported, Timeout)] {
            assert_eq!(kind(old, new), Some(Kind::Worse));
        }
        assert_eq!([kind(Fail, Pass), kind(Unsupported, Pass)], [Some(Kind::Better); 2]);
        assert_eq!([kind(Fail, Unsupported), kind(Fail, Error)], [Some(Kind::Changed); 2]);
        assert_eq!(kind(Fail, Fail), None);
    }

    #[test]
    fn markup_is_escaped_and_ordinary_words_are_not() {
        assert_eq!(escaped("1. <b>[a](b)\n`c`"), r"1\. \<b\>\[a\](b) \`c\`");
        assert_eq!(escaped("@a http://b"), "\\@\u{200b}a http:\u{200b}//b");
        assert_eq!(escaped("a/b-c on d: 1.5%"), "a/b-c on d: 1.5%");
    }
}
