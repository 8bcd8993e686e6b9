//! What the agents that run commands from a settings file have in common.
