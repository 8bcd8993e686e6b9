//! Numbers a case's calls, and adds the reads that its changes need.

use std::collections::{BTreeMap, BTreeSet};

use super::{Action, Change, Files, Judge, Reply, Step, Turn};

/// Returns the number of calls.
pub(super) fn prepare(turns: &mut [Turn], judges: &mut [Judge], files: &Files) -> usize {
    let mut walk = Walk { count: 0, existing: files.0.keys().cloned().collect() };
    let mut fresh = BTreeSet::new();
    for turn in turns {
        match turn {
            Turn::Prompt { replies, .. } => walk.conversation(replies, &mut fresh),
            _ => fresh.clear(),
        }
    }
    for judge in judges {
        walk.conversation(&mut judge.steps, &mut BTreeSet::new());
    }
    walk.count
}

struct Walk {
    count: usize,
    existing: BTreeSet<String>,
}

impl Walk {
    /// Claude Code and omp refuse to change a file unread. The read is added for every subject, so that
    /// hooks see one conversation everywhere. `fresh` holds the files read since their last change.
    fn conversation(&mut self, replies: &mut Vec<Reply>, fresh: &mut BTreeSet<String>) {
        for mut reply in std::mem::take(replies) {
            let steps = if let Reply::Calls(steps) = &mut reply { &mut steps[..] } else { &mut [] };
            for step in steps {
                self.count += 1;
                step.number = Some(self.count);
                let changes = match &mut step.action {
                    Some(Action::Change(change)) => std::slice::from_ref(change),
                    Some(Action::Patch(changes)) => &changes[..],
                    Some(Action::Read(path)) => {
                        fresh.insert(path.clone());
                        &[]
                    }
                    Some(Action::Delegate { replies, .. }) => {
                        self.conversation(replies, &mut BTreeSet::new());
                        &[]
                    }
                    _ => &[],
                };
                for change in changes {
                    let creates = matches!(change, Change::Write { path, .. } if !self.existing.contains(path));
                    if !fresh.remove(change.path()) && !creates && !step.unread {
                        let action = Some(Action::Read(change.path().into()));
                        replies.push(Reply::Calls(vec![Step {
                            number: None,
                            action,
                            via: BTreeMap::new(),
                            unread: false,
                        }]));
                    }
                }
            }
            replies.push(reply);
        }
    }
}
