//! Follows the value of a field through variables, to the places where it decides something.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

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

/// Variables of one name count as one, throughout a function at the top of the file.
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
        if *sink != Sink::Record {
            self.uses.entry(name.into()).or_default().push((sink.clone(), at));
        }
    }

    /// A variable that is set within one of `blocks`, which are in order, does not reach beyond it.
    pub(super) fn into_reads(mut self, blocks: &[Range<usize>]) -> Vec<FieldRead> {
        self.uses.values_mut().for_each(|uses| uses.sort_by_key(|(_, at)| *at));
        let follow = |(read, sink, at): (FieldRead, Sink, usize)| {
            let block = blocks.get(blocks.partition_point(|block| block.end <= at));
            let within =
                block.filter(|block| block.contains(&at)).cloned().unwrap_or(0..usize::MAX);
            FieldRead { decisions: self.decisions(&sink, at, &within), ..read }
        };
        let reads = self.reads.iter().cloned();
        reads.map(follow).collect()
    }

    fn uses_within(
        &self,
        name: &str,
        within: &Range<usize>,
    ) -> impl Iterator<Item = &(Sink, usize)> {
        const MOST_USES: usize = 20;
        let uses = self.uses.get(name).map_or(&[][..], Vec::as_slice);
        let from = |offset| uses.partition_point(|(_, at)| *at < offset);
        uses[from(within.start)..from(within.end)].iter().take(MOST_USES)
    }

    /// The decisions that a value reaches through the fewest variables.
    fn decisions(&self, sink: &Sink, at: usize, within: &Range<usize>) -> Vec<usize> {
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
                Sink::Variable(name) if followed.insert(name) => {
                    Some(self.uses_within(name, within))
                }
                _ => None,
            });
            reached = uses.flatten().map(|(sink, at)| (sink, *at)).collect();
        }
        Vec::new()
    }
}
