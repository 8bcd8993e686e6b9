//! A limit on the text that the actions of one call hold.
//!
//! Each action has its own copy of what several share, such as a path or the text to find. So a
//! call of one megabyte could otherwise need gigabytes.

use hookspan_core::{Action, adapter::CallError};

/// In bytes: as much as one event from an agent may hold.
const LIMIT: usize = 256 << 20;

/// What is left of the limit.
pub(super) struct TextLimit(usize);

impl TextLimit {
    pub(super) fn new() -> Self {
        Self(LIMIT)
    }

    /// Returns `action`, or an error if its text exceeds what is left.
    pub(super) fn admit(&mut self, action: Action) -> Result<Action, CallError> {
        let size = match &action {
            Action::Edit { path, old, new, .. } => path.as_os_str().len() + old.len() + new.len(),
            Action::Write { path, .. }
            | Action::Delete { path }
            | Action::Move { from: path, .. } => path.as_os_str().len(),
            Action::Grep { pattern, .. } => pattern.len(),
            _ => 0,
        };
        let too_much = || {
            CallError::unclear(format!(
                "its parts add up to more than {} MiB; split it",
                LIMIT >> 20
            ))
        };
        self.0 = self.0.checked_sub(size).ok_or_else(too_much)?;
        Ok(action)
    }

    /// As [`TextLimit::admit`]. No action is made after the first that does not fit.
    pub(super) fn admit_all(
        &mut self,
        actions: impl Iterator<Item = Action>,
    ) -> Result<Vec<Action>, CallError> {
        actions.map(|action| self.admit(action)).collect()
    }
}
