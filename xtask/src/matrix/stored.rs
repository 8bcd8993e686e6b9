//! The last result of each case in one run of the matrix, kept in `fixtures/baselines/RUN.tsv`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

const HEADER: &str = "case\tresult\tdigest\tversion\twas\tnote\n";

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Pass,
    /// It failed, and `migrate` reported a loss that the case names.
    Loss,
    /// It is about something that only the home agent has.
    HomeOnly,
    /// The harness or the profile cannot play it on this agent.
    Unplayable,
    Fail,
    Error,
    Timeout,
}

impl Outcome {
    const ALL: [Self; 7] = [
        Self::Pass,
        Self::Loss,
        Self::HomeOnly,
        Self::Unplayable,
        Self::Fail,
        Self::Error,
        Self::Timeout,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Loss => "loss",
            Self::HomeOnly => "home-only",
            Self::Unplayable => "unplayable",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Timeout => "timeout",
        }
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|outcome| outcome.name() == name);
        found.with_context(|| format!("`{name}` is not a result"))
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Error | Self::Timeout)
    }

    fn is_worse_than(self, earlier: Self) -> bool {
        match earlier {
            Self::Pass => self != Self::Pass,
            _ => self.is_failure() && !earlier.is_failure(),
        }
    }
}

/// One line of the file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) outcome: Outcome,
    /// Of the case as it was played. Without one, the entry is only kept to compare the next result with.
    pub(super) digest: Option<String>,
    /// Of the agent that played it.
    pub(super) version: Option<String>,
    /// The better outcome that it had before. This stays until the case recovers or someone accepts the change.
    pub(super) was: Option<Outcome>,
    /// A loss's code, the code of a pass's stale excuse, or why the case is unplayable.
    pub(super) note: Option<String>,
}

impl Entry {
    fn parse(line: &str) -> Result<(String, Self)> {
        let mut fields = line.split('\t');
        let mut next = || fields.next().filter(|field| !field.is_empty());
        let id = next().context("the line names no case")?;
        let entry = Self {
            outcome: Outcome::named(next().unwrap_or_default())?,
            digest: next().map(String::from),
            version: next().map(String::from),
            was: next().map(Outcome::named).transpose()?,
            note: next().map(String::from),
        };
        Ok((id.into(), entry))
    }

    fn line(&self, id: &str) -> String {
        let fields = [
            Some(id),
            Some(self.outcome.name()),
            self.digest.as_deref(),
            self.version.as_deref(),
            self.was.map(Outcome::name),
            self.note.as_deref(),
        ];
        let fields = fields.map(|field| field.unwrap_or_default().replace(['\t', '\n'], " "));
        format!("{}\n", fields.join("\t").trim_end())
    }
}

/// The entries of one file, by case id.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stored(pub(crate) BTreeMap<String, Entry>);

impl Stored {
    /// A run that was never played has no file yet.
    pub(crate) fn read(file: &Path) -> Result<Self> {
        let text = match fs::read_to_string(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let parse = |(line, number)| {
            Entry::parse(line).with_context(|| format!("cannot read {}:{number}", file.display()))
        };
        text.lines().zip(1..).skip(1).map(parse).collect::<Result<_>>().map(Self)
    }

    pub(super) fn write(&self, file: &Path) -> Result<()> {
        let lines: String = self.0.iter().map(|(id, entry)| entry.line(id)).collect();
        replace(file, &format!("{HEADER}{lines}"))
    }

    /// Stores a new result, and notes the earlier outcome if that was better.
    pub(super) fn record(&mut self, id: String, mut entry: Entry) {
        let earlier = self.0.get(&id).map(|earlier| earlier.was.unwrap_or(earlier.outcome));
        entry.was = earlier.filter(|earlier| entry.outcome.is_worse_than(*earlier));
        self.0.insert(id, entry);
    }
}

/// Replaces `file` in one step, so that an interruption cannot leave half of it.
pub(super) fn replace(file: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut draft = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .tempfile_in(file.parent().unwrap_or(file))?;
        draft.write_all(text.as_bytes())?;
        draft.persist(file)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::matrix) fn stored(lines: &[&str]) -> Stored {
        Stored(lines.iter().map(|line| Entry::parse(line).unwrap()).collect())
    }

    #[test]
    fn a_file_is_read_back_as_it_was_written() {
        let all =
            stored(&["a\tpass", "b\tloss\tabc\t1.0\tpass\ta-loss", "c\tunplayable\t\t\t\twhy not"]);
        let file = tempfile::NamedTempFile::new().unwrap();
        all.write(file.path()).unwrap();
        assert_eq!(Stored::read(file.path()).unwrap(), all);
        fs::write(file.path(), "header\na\tpassed").unwrap();
        let refusal = format!("{:#}", Stored::read(file.path()).unwrap_err());
        assert!(refusal.contains(":2: `passed` is not a result"), "{refusal}");
    }

    #[test]
    fn a_case_stays_marked_as_worse_until_it_recovers() {
        let mut all = stored(&["a\tpass", "b\tloss"]);
        let mut play = |line: &str| {
            let (id, entry) = Entry::parse(line).unwrap();
            all.record(id.clone(), entry);
            all.0[&id].was
        };
        assert_eq!(play("a\tfail"), Some(Outcome::Pass));
        assert_eq!(play("a\tfail"), Some(Outcome::Pass));
        assert_eq!(play("a\tloss"), Some(Outcome::Pass));
        assert_eq!(play("a\tpass"), None);
        assert_eq!(play("b\tunplayable"), None);
        assert_eq!(play("b\ttimeout"), Some(Outcome::Unplayable));
        assert_eq!(play("new\tfail"), None);
    }
}
