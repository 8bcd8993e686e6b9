//! Types into Aru's input box, which handles keys, pastes and Enter in no fixed order.

use std::time::Duration;

use crate::error::Fault;
use crate::terminal::{Screen, Terminal, pasted};

pub(crate) const EMPTY_BOX: &str = "Type a message";
/// A key is lost if its widget has no focus yet, and is typed again after this long.
pub(crate) const RETYPE: Duration = Duration::from_secs(2);
const BACKSPACE: &str = "\x7f";
/// A key that appears nowhere else, typed to learn that the interface has caught up.
const PING: &str = "¤";

/// Returns once the input box has handled a key, or a turn beyond `titles` has begun.
pub(crate) fn catch_up(terminal: &mut Terminal, titles: usize) -> Result<(), Fault> {
    terminal.screen.forget();
    let answered = |screen: &Screen| screen.shows(PING) || screen.titles > titles;
    let mut typed = 0;
    while typed == 0 || !terminal.watch_until(RETYPE, "the input box", answered)? {
        terminal.press(PING);
        typed += 1;
    }
    // A later paste would overtake these keys, so they must be seen to have emptied the box.
    terminal.screen.forget();
    let emptied = |screen: &Screen| screen.shows(EMPTY_BOX) || screen.titles > titles;
    terminal.press(&BACKSPACE.repeat(typed));
    while !terminal.watch_until(RETYPE, "an empty input box", emptied)? {
        terminal.press(BACKSPACE);
    }
    Ok(())
}

/// Enter would overtake the paste, so this waits for the echo of the paste's end.
pub(crate) fn paste(terminal: &mut Terminal, text: &str) -> Result<(), Fault> {
    terminal.screen.forget();
    terminal.press(&pasted(text));
    let word = text.split_whitespace().last().unwrap_or_default();
    terminal.wait_for(&word[word.char_indices().rev().nth(5).map_or(0, |(at, _)| at)..])
}
