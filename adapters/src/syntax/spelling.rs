//! Finds the known name that is closest to a misspelt one.

use hookspan_core::Fix;

/// The name that `word` is a typo of, ignoring case and punctuation.
pub(crate) fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = letters(word);
    let typos = match word.len() {
        0..3 | 64.. => 0,
        3..8 => 1,
        _ => 2,
    };
    let distances =
        names.into_iter().map(|name| (strsim::osa_distance(&word, &letters(name)), name));
    let near = distances.filter(|(distance, _)| *distance <= typos);
    near.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// The end of a message that offers the [`nearest`] name, or nothing.
pub(crate) fn hint<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, names).map(|name| format!("; `{name}` is")).unwrap_or_default()
}

/// The fix for a misspelt event, if exactly one of `events` is near it.
pub(crate) fn event_fix(
    word: &str,
    events: impl Iterator<Item = &'static str> + Clone,
) -> Option<Fix> {
    let meant = nearest(word, events.clone())?;
    let rival = nearest(word, events.filter(|name| *name != meant));
    rival.is_none().then(|| Fix::RenameEvent { old: word.into(), new: meant })
}

/// The fix for each word of `matcher` that differs from one of `tools` only in its case.
pub(crate) fn case_fix(matcher: &str, tools: &[&str]) -> Option<Fix> {
    let is_gap = |c: char| !is_name_character(c);
    let recased = |piece: &str| {
        let word = piece.trim_end_matches(is_gap);
        let tool = tools.iter().find(|tool| tool.eq_ignore_ascii_case(word));
        let tool = tool.filter(|_| !tools.contains(&word));
        format!("{}{}", tool.unwrap_or(&word), &piece[word.len()..])
    };
    let new: String = matcher.split_inclusive(is_gap).map(recased).collect();
    (new != matcher).then(|| Fix::Replace { old: matcher.into(), new })
}

/// Whether `c` can be part of a tool's name.
pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

fn letters(word: &str) -> String {
    word.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .take(64)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_near_and_another_word_is_not() {
        let near = |word| nearest(word, ["PreToolUse", "PostToolUse", "Bash", "Read"]);
        assert_eq!(near("pre-tool-use"), Some("PreToolUse"));
        assert_eq!(near("PostTolUse"), Some("PostToolUse"));
        assert_eq!(near("Bsah"), Some("Bash"));
        assert_eq!(near("Shell"), None);
    }
}
