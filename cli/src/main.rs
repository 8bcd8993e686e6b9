//! The `hookspan` binary.

fn main() {}
