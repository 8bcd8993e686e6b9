//! Builds the payloads that an agent's own hooks expect.

pub(crate) mod payload;
pub(crate) mod sample;
