//! The measured ratios, against what each must reach.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// What the figures stand between on the page.
const MARKS: [&str; 2] = ["<!-- cargo xtask bench -->\n", "<!-- end -->\n"];

/// One measured ratio.
pub(super) struct Row {
    work: String,
    against: String,
    ours: f64,
    theirs: f64,
    unit: &'static str,
    at_most: f64,
}

impl Row {
    /// A row of milliseconds.
    pub(super) fn new(
        (work, ours): (&str, f64),
        (against, theirs): (&str, f64),
        at_most: f64,
    ) -> Self {
        Self { work: work.into(), against: against.into(), ours, theirs, unit: "ms", at_most }
    }

    pub(super) fn in_megabytes(self) -> Self {
        Self { unit: "MB", ..self }
    }

    pub(super) fn ratio(&self) -> f64 {
        self.ours / self.theirs
    }

    pub(super) fn holds(&self) -> bool {
        self.ratio() <= self.at_most
    }
}

/// The rows of a Markdown table.
pub(super) fn lines(rows: &[Row]) -> String {
    let mut text = String::new();
    let mut above = "";
    for row in rows {
        let Row { work, against, ours, theirs, unit, at_most } = row;
        let amount = |value: &f64| match value {
            ..10.0 => format!("{value:.2} {unit}"),
            ..100.0 => format!("{value:.1} {unit}"),
            _ => format!("{value:.0} {unit}"),
        };
        let _ = writeln!(
            text,
            "| {} | {} | {against} | {} | **{:.2}**{} | {at_most} |",
            if above == work { "" } else { work },
            amount(ours),
            amount(theirs),
            row.ratio(),
            if row.holds() { "" } else { " (short)" },
        );
        above = work;
    }
    text
}

/// Replaces the figures on the page, and keeps its prose.
pub(super) fn write_page(page: &Path, rows: &[Row]) -> Result<()> {
    let text = fs::read_to_string(page).with_context(|| page.display().to_string())?;
    let [open, close] = MARKS;
    let parts =
        text.split_once(open).and_then(|(head, rest)| Some((head, rest.split_once(close)?.1)));
    let (head, tail) = parts.with_context(|| format!("{} has lost its marks", page.display()))?;
    let heading =
        "| Work | Takes | Against | Which takes | Ratio | At most |\n|---|--:|---|--:|--:|--:|";
    let table = format!("\nMeasured on {}.\n\n{heading}\n{}\n", machine(), lines(rows));
    Ok(fs::write(page, [head, open, &table, close, tail].concat())?)
}

fn machine() -> String {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!(
        "{} cores of {}, under {} on {}",
        std::thread::available_parallelism().map_or(1, usize::from),
        name.map_or("an unknown processor", |(_, name)| name),
        std::env::consts::OS,
        std::env::consts::ARCH
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_above_its_limit_is_marked() {
        let row = |ours| Row::new(("work", ours), ("floor", 2.0), 1.5);
        assert_eq!(
            lines(&[row(3.0), row(30.0)]),
            "| work | 3.00 ms | floor | 2.00 ms | **1.50** | 1.5 |\n\
             |  | 30.0 ms | floor | 2.00 ms | **15.00** (short) | 1.5 |\n"
        );
    }
}
