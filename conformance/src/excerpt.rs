//! Short quotations of long texts, for messages.

/// The part of `text` around the byte `at`, quoted.
pub(crate) fn excerpt(text: &str, at: usize) -> String {
    let start = text.floor_char_boundary(
        at.saturating_sub(EXCERPT / 2).min(text.len().saturating_sub(EXCERPT)),
    );
    let end = text.floor_char_boundary(start + EXCERPT);
    let dots = |cut: bool| if cut { "…" } else { "" };
    format!("{}{:?}{}", dots(start > 0), &text[start..end], dots(end < text.len()))
}

/// How many characters of an observed text a report quotes.
pub(super) const EXCERPT: usize = 600;
