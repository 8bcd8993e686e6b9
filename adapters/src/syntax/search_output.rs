//! Takes files out of the output of a search, in any of the forms that agents and `rg` print.
//!
//! A line either starts with its file's name, or stands below a heading that names the file:
//! `File: a`, `/p/a:`, a name alone, or `## a#TAG` below `# folder/`.

/// How many places in one line are tried as the end of a file's name.
const MOST_ENDS: usize = 8;

/// `text` without the lines about hidden files, or `None` if it has none.
///
/// `is_hidden` returns `None` for a text that does not name a file.
pub(crate) fn without_files(
    text: &str,
    mut is_hidden: impl FnMut(&str) -> Option<bool>,
) -> Option<String> {
    let mut kept = String::new();
    let mut folders: Vec<&str> = Vec::new();
    let mut is_in_hidden_file = false;
    for whole_line in text.split_inclusive('\n') {
        let mut line = whole_line.trim();
        if let Some((depth, name)) = heading(line) {
            folders.truncate(depth - 1);
            line = name;
            if name.ends_with('/') {
                folders.push(name);
                is_in_hidden_file = false;
                kept += whole_line;
                continue;
            }
        }
        let line = line.strip_prefix("File: ").unwrap_or(line);
        let folder = folders.concat();
        let named = names(line).find_map(|name| is_hidden(&format!("{folder}{name}")));
        is_in_hidden_file = named.unwrap_or(is_in_hidden_file);
        if !is_in_hidden_file {
            kept += whole_line;
        }
    }
    (kept.len() < text.len()).then_some(kept)
}

/// The depth and the text of a line such as `## name`.
fn heading(line: &str) -> Option<(usize, &str)> {
    let (marks, name) = line.split_once(' ')?;
    (!marks.is_empty() && marks.bytes().all(|mark| mark == b'#')).then_some((marks.len(), name))
}

/// The beginnings of `line` that may be a file's name.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let ends_name = |&(at, mark): &(usize, &str)| match mark {
        // A line of context is `name-12-text`, or `name-text` without numbers.
        "-" => !line[at + 1..].split([':', ' ']).next().is_some_and(|rest| rest.contains('/')),
        _ => true,
    };
    let ends = line.match_indices([':', '#', '-']).filter(ends_name).take(MOST_ENDS);
    let whole = Some(line).filter(|line| !line.is_empty());
    whole.into_iter().chain(ends.map(|(at, _)| &line[..at])).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(text: &str) -> Option<String> {
        let files = ["v/key.txt", "a-b.txt"];
        let place =
            |name: &str| files.iter().position(|file| name.trim_start_matches("/p/") == *file);
        without_files(text, |name| Some(place(name)? == 0))
    }

    #[test]
    fn a_hidden_file_goes_with_all_its_lines_in_every_form() {
        for (text, expected) in [
            ("v/key.txt:1:K\nv/key.txt-2-K\na-b.txt:1:x\n", "a-b.txt:1:x\n"),
            ("/p/v/key.txt:\n  Line 1: K\n\n/p/a-b.txt:\n  Line 2: x", "/p/a-b.txt:\n  Line 2: x"),
            ("File: a-b.txt\nL1: x\nFile: v/key.txt\nL1: K\n", "File: a-b.txt\nL1: x\n"),
            ("# v/\n## key.txt#3C82\n*1:K\n# a-b.txt#1\n*1:x", "# v/\n# a-b.txt#1\n*1:x"),
            ("a-b.txt\n# v/\nkey.txt", "a-b.txt\n# v/\n"),
        ] {
            assert_eq!(filtered(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_line_that_only_mentions_a_hidden_file_stays() {
        assert_eq!(filtered("a-b.txt:1:v/key.txt\nFile: a-b.txt\nL1: v/key.txt"), None);
    }
}
