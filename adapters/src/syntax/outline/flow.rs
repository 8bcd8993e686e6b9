//! Follows the value of a field through variables, to the places where it decides something.

use std::collections::{HashMap, HashSet};

use super::FieldRead;

/// Where a value goes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Sink {
    /// Into a test, a function or a result.
    #[default]
    Decision,
    /// Into a log, a message or a stored object.
    Record,
    Variable(String),
}

/// Variables of one name count as one, throughout a file.
#[derive(Default)]
pub(super) struct Flow {
    reads: Vec<(FieldRead, Sink, usize)>,
    uses: HashMap<String, Vec<(Sink, usize)>>,
}

impl Flow {
    pub(super) fn read(&mut self, owner: &str, key: &str, sink: &Sink, at: usize) {
        // A chain of calls may be as long as the file.
        let owner = &owner[owner.ceil_char_boundary(owner.len().saturating_sub(80))..];
        let read = FieldRead { owner: owner.into(), key: key.into(), decisions: Vec::new() };
        self.reads.push((read, sink.clone(), at));
    }

    pub(super) fn use_variable(&mut self, name: &str, sink: &Sink, at: usize) {
        const MOST_USES: usize = 20;
        let uses = self.uses.entry(name.into()).or_default();
        if *sink != Sink::Record && uses.len() < MOST_USES {
            uses.push((sink.clone(), at));
        }
    }

    pub(super) fn into_reads(mut self) -> Vec<FieldRead> {
        let reads = std::mem::take(&mut self.reads).into_iter();
        reads
            .map(|(read, sink, at)| FieldRead { decisions: self.decisions(&sink, at), ..read })
            .collect()
    }

    /// The decisions that a value reaches through the fewest variables.
    fn decisions(&self, sink: &Sink, at: usize) -> Vec<usize> {
        const MOST_VARIABLES: usize = 3;
        let mut reached = vec![(sink, at)];
        let mut followed = HashSet::new();
        for _ in 0..=MOST_VARIABLES {
            let decided = reached.iter().filter(|(sink, _)| **sink == Sink::Decision);
            let places: Vec<_> = decided.map(|(_, at)| *at).collect();
            if !places.is_empty() {
                return places;
            }
            let uses = reached.into_iter().filter_map(|(sink, _)| match sink {
                Sink::Variable(name) if followed.insert(name) => self.uses.get(name),
                _ => None,
            });
            reached = uses.flatten().map(|(sink, at)| (sink, *at)).collect();
        }
        Vec::new()
    }
}
