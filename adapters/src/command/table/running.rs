//! The part of a table that says how the agent's own hooks are run.

use hookspan_core::{
    Event, Hook, Loss, Matcher, Places,
    adapter::{Context, Exchange, HomeInfo, Sample},
};

use super::row::Row;

/// Begins one event for the agent's hooks, unless this occurrence does not raise the row.
type Open = for<'a> fn(&'static Row, &'a Event, &'a dyn Context) -> Option<Box<dyn Exchange + 'a>>;

/// The agent's hook protocol.
pub(crate) struct Running {
    pub info: HomeInfo,
    pub open: Open,
    pub matcher: fn(Option<&str>) -> Matcher,
    /// What a hook loses under any host, each with its cause.
    pub losses: fn(&Hook, &Places) -> Vec<(&'static Loss, String)>,
    /// The id of a call in a sample event.
    pub sample_call_id: &'static str,
    /// Adds to a sample event what only this agent's events have.
    pub complete_sample: fn(&mut Event, Sample<'_>),
}
