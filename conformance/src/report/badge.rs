//! A report as a badge in SVG, for a README.

use std::path::Path;
use std::{fs, io};

use askama::Template;

use crate::{Error, Report};

/// The pixels that a letter takes on average, and those on each side of a text.
const LETTER: usize = 7;
const MARGIN: usize = 6;

#[derive(Template)]
#[template(path = "badge.svg", escape = "html")]
struct Badge {
    label: String,
    result: String,
    colour: &'static str,
}

impl Badge {
    fn of(report: &Report) -> Self {
        let label = match &report.totals[..] {
            [only] => format!("{} hooks on {}", only.dialect, only.title()),
            _ => "hook conformance".into(),
        };
        // XML has no spelling for these.
        let label =
            label.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
        // The colour goes by all cases, so that supporting few does not turn it green.
        let colour = match report.summary.share.unwrap_or_default() {
            90.0.. => "#17713f",
            50.0.. => "#935700",
            _ => "#bb2a2a",
        };
        Self { label, result: report.summary.headline(), colour }
    }

    fn width(text: &str) -> usize {
        text.chars().count() * LETTER + 2 * MARGIN
    }
}

impl Report {
    /// Writes a badge with the score, and beside it the share of all cases.
    #[doc(hidden)]
    pub fn write_badge(&self, file: &Path) -> Result<(), Error> {
        let badge = Badge::of(self).render().map_err(io::Error::other);
        badge.and_then(|badge| fs::write(file, badge)).map_err(Error::io(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::result;
    use crate::{CaseResult, Network, Status};

    #[test]
    fn a_badge_shows_the_share_of_all_and_a_subject_s_words_stay_text() {
        let on_odd = |status| CaseResult {
            subject_version: Some("</text><script>\0".into()),
            ..result("claude/a/b", status)
        };
        let results = [Status::Pass, Status::Unsupported, Status::Unsupported].map(on_odd);
        let badge = Badge::of(&Report::new(results.into(), Network::Loopback)).render().unwrap();
        assert!(
            badge.contains("score 100% (33.3% of all 3)") && badge.contains("#bb2a2a"),
            "{badge}"
        );
        assert!(!badge.contains("<script") && !badge.contains('\0'), "{badge}");
    }
}
