//! Finding Claude Code's hooks, and showing them elsewhere what they see at home.
