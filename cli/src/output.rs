//! Prints reports, with colour where the terminal supports it, aligned tables, and control characters escaped.

use std::{
    io::{self, ErrorKind, Write},
    sync::{LazyLock, Mutex, PoisonError},
};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use hookspan_adapters::secrets::{self, Known};
use serde_json::Value;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const PLAIN: Style = Style::new();

/// The columns of a report.
const WIDTH: usize = 100;

/// Which secrets are masked in all output except [raw](print_raw) bytes.
pub(crate) enum Masking {
    /// The command reads no project.
    Off,
    /// Anything that looks like a password.
    ByPattern,
    /// Only the project's own secrets. A pattern would also mask a made-up key that the user gives to a
    /// redactor, which would then seem to work.
    Only(Known),
}

static MASKING: Mutex<Masking> = Mutex::new(Masking::Off);

pub(crate) fn mask(masking: Masking) {
    *MASKING.lock().unwrap_or_else(PoisonError::into_inner) = masking;
}

/// Masks secrets. Call it before clipping or wrapping a text, since a split secret is not recognised.
pub(crate) fn masked(text: &str) -> String {
    match &*MASKING.lock().unwrap_or_else(PoisonError::into_inner) {
        Masking::Off => text.into(),
        Masking::ByPattern => secrets::hide(text),
        Masking::Only(known) => known.hide(text),
    }
}

fn mask_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = masked(text),
        Value::Array(items) => items.iter_mut().for_each(mask_strings),
        Value::Object(members) => members.values_mut().for_each(mask_strings),
        _ => {}
    }
}

/// `text` in a style.
pub(crate) fn paint(style: Style, text: &str) -> String {
    static UNSEEN: LazyLock<bool> = LazyLock::new(|| {
        [AutoStream::choice(&io::stdout()), AutoStream::choice(&io::stderr())]
            == [ColorChoice::Never; 2]
    });
    if *UNSEEN { harmless(text) } else { format!("{style}{}{style:#}", harmless(text)) }
}

fn is_obeyed(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
}

/// `text` with its control characters escaped, except newlines and tabs.
pub(crate) fn harmless(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_obeyed(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// A name, such as a file's, escaped so that it cannot fake further lines of a report.
pub(crate) fn name(text: &str) -> String {
    harmless(text).replace('\n', "\\n")
}

/// `text` on one line of at most `width` characters.
pub(crate) fn clipped(text: &str, width: usize) -> String {
    // A payload may have millions of words, and only this many can fit.
    let words =
        text.split(|c: char| c.is_whitespace() && !is_obeyed(c)).filter(|word| !word.is_empty());
    let line = harmless(&masked(&words.take(width).collect::<Vec<_>>().join(" ")));
    if line.chars().count() <= width {
        line
    } else {
        line.chars().take(width - 1).chain(['…']).collect()
    }
}

/// `text` as lines that start with `indent` and fit the report's width. What is in backticks stays on one.
pub(crate) fn wrapped(text: &str, indent: &str) -> String {
    let text = harmless(&masked(text));
    let mut is_quoted = false;
    let words = text.split(|c: char| {
        is_quoted ^= c == '`';
        c == '\n' || c.is_whitespace() && !is_quoted
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        // GitHub Actions treats a line that starts with `::` as a command.
        let stays = word.starts_with("::");
        match lines
            .last_mut()
            .filter(|line| stays || line.chars().count() + word.chars().count() < WIDTH)
        {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A count with its noun.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rows of cells under a heading, each column as wide as its widest cell. Empty columns are left out,
/// and those that do not fit go on a further line.
pub(crate) fn table<const N: usize>(heading: [&str; N], rows: &[[(Style, String); N]]) -> String {
    const INDENT: usize = 4;
    let heading = heading.map(|title| (BOLD, title.to_owned()));
    let all = || [&heading].into_iter().chain(rows);
    let width = |column: usize| all().map(|row| row[column].1.chars().count()).max().unwrap_or(0);
    let columns: Vec<_> = (0..N)
        .filter(|&column| rows.iter().any(|row| !row[column].1.is_empty()))
        .map(|column| (column, width(column)))
        .collect();
    let mut text = String::new();
    for row in all() {
        let mut start = 0;
        let mut printed = 0;
        let mut breaks = false;
        for &(column, width) in &columns {
            if start > INDENT && start + width > WIDTH {
                start = INDENT;
                printed = 0;
                breaks = true;
            }
            let (style, cell) = &row[column];
            if !cell.is_empty() {
                text.extend(std::mem::take(&mut breaks).then_some('\n'));
                text += &(" ".repeat(start - printed) + &paint(*style, cell));
                printed = start + cell.chars().count();
            }
            start += width + 2;
        }
        text.push('\n');
    }
    text
}

/// Ignores a closed pipe, as when the output goes to `head`.
fn forgive_pipe(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::anyhow!("cannot print the report: {error}"))
        }
        _ => Ok(()),
    }
}

/// Prints styled text.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    let text = masked(text);
    if !text.contains(is_obeyed) {
        return print_raw(text.as_bytes());
    }
    // Stripping styles while writing to stdout would cost a system call for each line.
    let mut whole = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    whole.write_all(text.as_bytes())?;
    print_raw(&whole.into_inner())
}

/// Prints bytes as they are.
pub(crate) fn print_raw(bytes: &[u8]) -> anyhow::Result<()> {
    forgive_pipe(io::stdout().lock().write_all(bytes))
}

pub(crate) fn print_json(value: &Value) -> anyhow::Result<()> {
    let mut value = value.clone();
    mask_strings(&mut value);
    print_raw(format!("{value:#}\n").as_bytes())
}

pub(crate) fn warn(message: &str) {
    complain(&paint(DOUBTFUL.bold(), "warning"), message);
}

/// As [`warn`], within the report's width.
pub(crate) fn warn_wrapped(message: &str) {
    let indent = " ".repeat("warning: ".len());
    warn(wrapped(&abridged(message), &indent).trim());
}

pub(crate) fn error(message: &str) {
    complain(&paint(BAD, "error"), message);
}

fn complain(label: &str, message: &str) {
    let lines: Vec<_> = message.split('\n').map(abridged).collect();
    let _ = writeln!(anstream::stderr(), "{label}: {}", lines.join("\n"));
}

/// Cuts the middle out of a message that quotes a whole file. The place and the remedy are at its ends.
fn abridged(line: &str) -> String {
    const END: usize = 1000;
    let line = &masked(line);
    if line.len() <= 2 * END {
        return harmless(line);
    }
    let head = line.floor_char_boundary(END);
    let tail = line.ceil_char_boundary(line.len() - END);
    format!("{} … {}", harmless(&line[..head]), harmless(&line[tail..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_in_a_users_text_are_spelt_out() {
        assert_eq!(clipped("a\x1b[2J\nb", 20), "a\\u{1b}[2J b");
    }

    #[test]
    fn a_line_is_broken_neither_in_a_command_nor_before_what_a_workflow_would_obey() {
        let long = "x".repeat(96);
        assert_eq!(wrapped(&format!("{long} `a b` c"), " "), format!(" {long}\n `a b` c\n"));
        assert_eq!(wrapped(&format!("{long}\n::error::"), ""), format!("{long} ::error::\n"));
    }

    #[test]
    fn a_column_that_does_not_fit_goes_on_a_further_line() {
        let long = "x".repeat(60);
        let cell = |text: &str| (PLAIN, text.to_owned());
        let rows = [[&long, &long, "c"].map(cell), ["a", "", "c"].map(cell)];
        let gap = " ".repeat(60);
        let lines = format!("A\n    B{gap} C\n{long}\n    {long}  c\na\n    {gap}  c\n");
        assert_eq!(table(["A", "B", "C"], &rows), lines);
    }

    #[test]
    fn a_message_that_quotes_a_whole_file_keeps_its_ends() {
        let shown = abridged(&format!("a.txt: `{}` is wrong. Fix it.", "é".repeat(1 << 20)));
        assert!(shown.starts_with("a.txt: `é") && shown.ends_with("é` is wrong. Fix it."));
        assert!(shown.len() < 2100);
    }
}
