//! Builds the payloads that an agent's own hooks expect.

mod of_table;
pub(crate) mod payload;
mod sample;
