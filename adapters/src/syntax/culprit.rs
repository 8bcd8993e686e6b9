//! Explains a parse error whose cause is hard to see, such as the encoding or a no-break space.

use hookspan_core::{Diagnostic, Places, Position, Severity};

use super::text::text_of;
use crate::disk;

/// As [`explain_character`], but also blames the file's encoding. `reads_utf_16` says whether the agent
/// accepts little-endian UTF-16.
pub(crate) fn explain_encoding(
    mut found: Diagnostic,
    reads_utf_16: bool,
    places: &Places,
) -> Diagnostic {
    let head = disk::head(&places.resolve(&found.file), 3).unwrap_or_default();
    let cause = match head[..] {
        _ if head.len() < 3 || found.rule.severity != Severity::Error => return found,
        [0xff, 0xfe, _] if reads_utf_16 => return explain_character(found, places),
        [0xff, 0xfe, _] | [0xfe, 0xff, _] | [_, 0, _] | [0, _, _] => {
            "it is saved as UTF-16, not as UTF-8"
        }
        [0xef, 0xbb, 0xbf] if found.file.ends_with(".json") => "it starts with a byte order mark",
        _ => return explain_character(found, places),
    };
    found.message = cause.into();
    found.position = Position::START;
    found
}

/// Replaces the finding's message if it points at a character that typically comes from pasting a web page.
pub(crate) fn explain_character(mut found: Diagnostic, places: &Places) -> Diagnostic {
    let text = text_of(&places.resolve(&found.file)).unwrap_or_default();
    let Position { line, column, .. } = found.position;
    let mut lines =
        text.trim_start_matches('\u{feff}').lines().skip((line as usize).saturating_sub(1));
    let rest = lines.next().unwrap_or_default().chars().skip((column as usize).saturating_sub(1));
    let cause = match rest.take(3).collect::<Vec<_>>()[..] {
        ['`', '`', '`'] => "this is a Markdown code fence",
        ['\u{a0}' | '\u{202f}', ..] => "this is a no-break space, not a plain one",
        ['\u{200b}', ..] => "there is an invisible zero-width space here",
        ['“' | '”' | '‘' | '’', ..] => "this is a curly quote, not a straight one",
        _ => return found,
    };
    found.message = cause.into();
    found
}

#[cfg(test)]
mod tests {
    use crate::check::sample::findings;

    #[test]
    fn what_pasting_leaves_behind_is_named() {
        for (file, text, cause) in [
            (".claude/settings.json", "```json\n{}\n```", "code fence"),
            (".claude/settings.json", "{“hooks”: {}}", "curly quote"),
            (".aru/plugins/a.py", "import\u{a0}os", "no-break space"),
            (".aru/plugins/a.py", "a\0=\0b\0", "UTF-16"),
        ] {
            let message = &findings(&[(file, text)])[0].message;
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
