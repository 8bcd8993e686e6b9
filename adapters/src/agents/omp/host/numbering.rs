//! The tag and line numbers that omp puts on a file that was read. Hooks get the text without them.

/// The `[PATH#TAG]` line, and the rest; `None` if the text is not numbered.
fn split_tag(text: &str) -> Option<(&str, &str)> {
    let (first, _) = text.split_once('\n')?;
    let (_, tag) = first.strip_prefix('[')?.strip_suffix(']')?.rsplit_once('#')?;
    (tag.len() == 4 && tag.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| text.split_at(first.len() + 1))
}

/// A line's number with its colon, if it has one, and the rest.
fn split_number(line: &str) -> (&str, &str) {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    if digits > 0 && line[digits..].starts_with(':') {
        line.split_at(digits + 1)
    } else {
        ("", line)
    }
}

/// The file's own text.
pub(super) fn strip(shown: &str) -> String {
    match split_tag(shown) {
        Some((_, lines)) => lines.split_inclusive('\n').map(|line| split_number(line).1).collect(),
        None => shown.into(),
    }
}

/// `new` with the tag and numbers of `shown`, which the model needs for an edit, if its lines still match them.
pub(super) fn restore(shown: &str, new: &str) -> String {
    let new_lines = new.split_inclusive('\n');
    match split_tag(shown).map(|(tag, lines)| (tag, lines.split_inclusive('\n'))) {
        Some((tag, lines)) if lines.clone().count() == new_lines.clone().count() => {
            let numbered = lines.zip(new_lines).flat_map(|(old, new)| [split_number(old).0, new]);
            [tag].into_iter().chain(numbered).collect()
        }
        _ => new.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHOWN: &str = "[a.txt#0127]\n1:one\n2:10:30";

    #[test]
    fn hooks_get_the_files_own_text() {
        assert_eq!(strip(SHOWN), "one\n10:30");
        assert_eq!(strip("10:30 raw\n"), "10:30 raw\n");
    }

    #[test]
    fn a_rewrite_keeps_the_numbers_only_while_they_are_true() {
        assert_eq!(restore(SHOWN, "ONE\nx"), "[a.txt#0127]\n1:ONE\n2:x");
        assert_eq!(restore(SHOWN, "gone"), "gone");
    }
}
