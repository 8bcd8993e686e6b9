//! Keeps a command from running in a terminal, where no hook would see what the model types.

/// Why a command with a terminal is refused.
pub(crate) const NO_TERMINAL: &str = "hookspan blocked this call because no hook would see what is typed into its terminal. Run it without tty.";

/// What stands before a command to end it if it has a terminal. It is made of plain words, since
/// Codex applies its own rules for commands only to those.
pub(crate) fn terminal_check() -> String {
    format!("test ! -t 0 || echo '{NO_TERMINAL}'; test ! -t 0 || exit 1; ")
}
