//! Records which losses the user has accepted: by hook, by code, and for the evidence that was shown.

use std::collections::{BTreeMap, BTreeSet};

use super::Row;
use crate::{loss::NOT_DETACHED, syntax::text};

/// The accepted losses of each hook, by [`Row::key`]. An entry is a code and the fingerprint of one
/// piece of evidence, or a code alone, which covers any evidence.
pub(crate) type Accepted = BTreeMap<String, BTreeSet<String>>;

/// The losses that a migration is to accept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Consent {
    /// None that are not accepted already.
    #[default]
    Nothing,
    /// All that are reported.
    All,
    /// Those that are named, each as `CODE`, or as `CODE:SCRIPT` for one hook.
    Only(Vec<String>),
}

impl Consent {
    fn covers(&self, code: &str, row: &Row) -> bool {
        match self {
            Self::Nothing => false,
            Self::All => true,
            Self::Only(named) => {
                let for_this_hook = format!("{code}:{}", row.hook.handler.name());
                named.iter().any(|named| named == code || *named == for_this_hook)
            }
        }
    }
}

impl Row {
    /// The key under which consent is recorded. It stays the same when the hook moves within its file,
    /// and changes with the command. A command may hold a secret, so only its digest is included.
    pub(crate) fn key(&self) -> String {
        let hook = &self.hook;
        let what = text::digest(&format!(
            "{} {}",
            hook.matcher.as_deref().unwrap_or_default(),
            hook.handler.summary()
        ));
        format!("{} {} {}", hook.origin.file, self.event, &what[..8])
    }

    /// The codes of the losses that need consent, each with the entries that give it.
    fn needed_consent(&self) -> BTreeMap<&'static str, BTreeSet<String>> {
        let mut needed = BTreeMap::<_, BTreeSet<_>>::new();
        for (loss, detail) in &self.losses {
            let code = loss.code;
            let mut prints: Vec<_> =
                self.evidence_of(code).iter().map(|one| one.fingerprint()).collect();
            if **loss == NOT_DETACHED {
                prints.push(text::digest(detail)[..8].into());
            } else if !(self.gate && loss.grade.weakens()) {
                continue;
            }
            let entries = needed.entry(code).or_default();
            entries.extend(prints.is_empty().then(|| code.into()));
            entries.extend(prints.iter().map(|print| format!("{code} {print}")));
        }
        needed
    }

    /// Sets `unaccepted` and `accepted` from a manifest's record.
    pub(crate) fn apply_consent(&mut self, accepted: &Accepted) {
        let none = BTreeSet::new();
        let given = accepted.get(&self.key()).unwrap_or(&none);
        let needed = self.needed_consent();
        let open = needed
            .iter()
            .filter(|(code, entries)| !given.contains(**code) && !entries.is_subset(given));
        self.unaccepted = open.map(|(code, _)| *code).collect();
        self.accepted = !needed.is_empty() && self.unaccepted.is_empty();
    }
}

/// Adds `consent` for `rows` to the record. A code that stands alone there is narrowed to the
/// evidence that there is now, or dropped if the hook no longer has that loss.
pub(crate) fn record(rows: &mut [Row], consent: &Consent, accepted: &mut Accepted) {
    let before = accepted.clone();
    for row in rows.iter() {
        // A host's settings differ between machines, so consent to a loss that comes from them stays.
        accepted
            .entry(row.key())
            .or_default()
            .retain(|entry| !super::needs_evidence(entry, row.target));
    }
    for row in rows.iter() {
        for (code, entries) in row.needed_consent() {
            let was_accepted = before.get(&row.key()).is_some_and(|given| given.contains(code));
            if was_accepted || consent.covers(code, row) {
                accepted.entry(row.key()).or_default().extend(entries);
            }
        }
    }
    accepted.retain(|_, entries| !entries.is_empty());
    rows.iter_mut().for_each(|row| row.apply_consent(accepted));
}
