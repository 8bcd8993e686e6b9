//! Tests a file against the pattern of a rule such as `Read(secrets/**)`.

use std::path::{Path, PathBuf};

use hookspan_core::{Hook, Scope, adapter::Tested};

use super::pattern::{Pattern, names};
use crate::agents::claude::source::folders;

/// Tests the files of one call. A folder's real name is looked up once for all the rules.
pub(super) struct Paths<'a> {
    call: Tested<'a>,
    /// The project and the agent's directory, by every name.
    working_folders: Vec<PathBuf>,
}

/// A file, by the name that a call gives it and by its real one.
pub(super) struct File {
    names: Vec<PathBuf>,
    /// All those names in lower case, for a quick first test.
    text: String,
}

impl File {
    pub(super) fn new(path: PathBuf) -> Self {
        let names = names(path);
        let text = names.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
        Self { names, text }
    }
}

impl<'a> Paths<'a> {
    pub(super) fn new(call: Tested<'a>) -> Self {
        let mut working_folders = names(call.places.project.clone());
        if call.at.cwd != call.places.project {
            working_folders.extend(names(call.at.cwd.into()));
        }
        Self { call, working_folders }
    }

    /// Whether `file` matches `written`, the pattern of `rule`. `exceptions` are the patterns of
    /// the later rules in its list that start with `!`.
    pub(super) fn matches(
        &self,
        rule: &Hook,
        written: &str,
        exceptions: &[&str],
        file: &File,
    ) -> bool {
        let places = self.call.places;
        match written.as_bytes() {
            [b'/', b'/', ..] => matches_below(Path::new("/"), &written[2..], file),
            [b'~', b'/', ..] => matches_below(&places.home, &written[2..], file),
            [b'/', ..] => {
                let is_users = rule.origin.scope == Scope::User
                    && !places.resolve(&rule.origin.file).starts_with(folders::managed(places));
                let base = if is_users { folders::user(places) } else { places.project.clone() };
                matches_below(&base, &written[1..], file)
            }
            _ => self.matches_relative(written.trim_start_matches("./"), exceptions, file),
        }
    }

    fn matches_relative(&self, pattern: &str, exceptions: &[&str], file: &File) -> bool {
        if !may_match(pattern, file) {
            return false;
        }
        let lines = [with_its_folder(pattern)].into_iter().chain(exceptions.iter().copied());
        let Some(compiled) = Pattern::new(lines) else { return false };
        let matches_anywhere = !pattern.contains('/') || pattern.starts_with("**");
        file.names.iter().any(|name| {
            let folders = self.working_folders.iter();
            let mut inside = folders.filter_map(|folder| name.strip_prefix(folder).ok()).peekable();
            match inside.peek() {
                Some(_) => inside.any(|rest| compiled.matches(rest)),
                None => {
                    matches_anywhere && name.strip_prefix("/").is_ok_and(|it| compiled.matches(it))
                }
            }
        })
    }
}

/// Whether `file` matches a pattern that starts at `base`. What the pattern spells out may be a link.
fn matches_below(base: &Path, pattern: &str, file: &File) -> bool {
    let (folder, rest) = match pattern.find(['*', '?', '[', '\\']) {
        Some(wildcard) => pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |at| at + 1)),
        None => (pattern, ""),
    };
    if !may_match(rest, file) {
        return false;
    }
    let folders = names(base.join(folder.trim_end_matches('/')));
    let lower = |path: &PathBuf| PathBuf::from(path.to_string_lossy().to_lowercase());
    let matches = |below: &Path| {
        let line = format!("/{rest}");
        matches!(rest, "" | "**")
            || Pattern::new([with_its_folder(&line)]).is_some_and(|line| line.matches(below))
    };
    file.names.iter().map(lower).any(|name| {
        folders.iter().any(|folder| name.strip_prefix(lower(folder)).is_ok_and(matches))
    })
}

/// `secrets/**` also covers the folder itself, which is then found at any depth.
fn with_its_folder(pattern: &str) -> &str {
    pattern.strip_suffix("/**").unwrap_or(pattern)
}

/// Whether the file's names hold all the plain text of `pattern`.
/// Compiling a pattern takes much longer, and most rules are about other files.
fn may_match(pattern: &str, file: &File) -> bool {
    let plain = pattern.split(['[', '\\']).next().unwrap_or_default().trim_end().to_lowercase();
    plain.split(['*', '?', '/']).all(|part| file.text.contains(part))
}
