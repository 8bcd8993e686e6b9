//! Tests of the `hookspan` binary, as one target because each target costs a link.

mod conformance;
