//! One model of lifecycle hooks.
