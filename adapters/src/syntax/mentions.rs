//! Finds where a command or a script names an agent's folder.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use hookspan_core::{Places, absolute};

/// A path that passes through an agent's folder.
pub(crate) struct Mention<'a> {
    /// The bytes of the folder's name.
    pub(crate) name: Range<usize>,
    /// The path from that name on, as far as it is written out.
    pub(crate) written: &'a str,
    /// The same in the project, or in the home folder if the line leads there.
    pub(crate) path: PathBuf,
    pub(crate) in_comment: bool,
}

pub(crate) fn in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-@+".contains(c)
}

pub(crate) fn in_path(c: char) -> bool {
    in_name(c) || c == '/'
}

pub(crate) fn is_comment(line: &str) -> bool {
    ["#", "//", "* ", "/*"].iter().any(|start| line.trim_start().starts_with(start))
}

/// The mentions of `folders` in `text`, in order.
pub(crate) fn find<'a>(text: &'a str, folders: &[&str], places: &Places) -> Vec<Mention<'a>> {
    let mut found = Vec::new();
    for (start, name) in folders.iter().flat_map(|folder| text.match_indices(folder)) {
        let before = &text[..start];
        let after = &text[start + name.len()..];
        let is_whole = !before.ends_with(in_name) && !after.starts_with(in_name);
        // In `config().claude` the name is a member, not a folder.
        if is_whole && (before.ends_with(['/', '"', '\'', '`']) || after.starts_with('/')) {
            let written = text[start..].split(|c| !in_path(c)).next().unwrap_or(name);
            let line = before.rsplit('\n').next().unwrap_or(before);
            let base = if leads_home(line, &places.home) { &places.home } else { &places.project };
            found.push(Mention {
                name: start..start + name.len(),
                written,
                path: absolute(written, base, &places.home),
                in_comment: is_comment(line),
            });
        }
    }
    found.sort_by_key(|mention| mention.name.start);
    found
}

/// Whether a path that follows `line` starts in the home folder.
fn leads_home(line: &str, home: &Path) -> bool {
    let start = line.trim_end_matches(['/', '"', '\'', '`', '}', ']', ')', ',', '+', ' ']);
    let is_joined = !line.ends_with(' ') && !line.trim_end_matches(['"', '\'']).ends_with("\" ");
    let homes = ["~", "HOME", "home(", "homedir(", &home.to_string_lossy()];
    is_joined && homes.iter().any(|home| start.ends_with(home))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        let found = find(text, &[".claude"], &Places::new("/p", "/h"));
        found.iter().map(|mention| mention.path.display().to_string()).collect()
    }

    #[test]
    fn a_path_is_in_the_project_unless_its_line_leads_home() {
        for (text, path) in [
            (r#""$CLAUDE_PROJECT_DIR"/.claude/a.sh --x"#, "/p/.claude/a.sh"),
            ("cd ~ .claude/a;b", "/p/.claude/a"),
            ("root / '.claude' / 'a'", "/p/.claude"),
            ("sh ~/.claude/a", "/h/.claude/a"),
            (r#""${HOME}"/.claude/$NAME"#, "/h/.claude"),
            ("Path.home() / '.claude/a'", "/h/.claude/a"),
            ("join(os.homedir(), `.claude`)", "/h/.claude"),
            ("/h/.claude/a", "/h/.claude/a"),
        ] {
            assert_eq!(paths(text), [path], "{text}");
        }
    }

    #[test]
    fn a_longer_name_or_a_member_is_no_mention() {
        assert!(paths("~/.claude.json a/.claude-plugin/b www.claude/x config().claude").is_empty());
    }
}
