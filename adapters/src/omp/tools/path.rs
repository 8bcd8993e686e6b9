//! What omp's tools accept as a `path`: selectors, lists, schemes and members of archives.

use std::path::{Path, PathBuf};

use hookspan_core::{Action, adapter::Workplace, json};
use serde_json::Value;

/// The endings of files whose members `read` and `write` address after a colon.
const CONTAINERS: &[&str] = &[
    ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".jar", ".war", ".ear", ".apk", ".whl",
    ".asar", ".7z", ".rar", ".db", ".db3", ".sqlite", ".sqlite3",
];

/// How deep lists may be inside lists.
const LIST_DEPTH: usize = 8;

/// At how many colons a path is tried as a file and its member. Each try reads all of the path.
const CUTS: usize = 32;

/// The name in `xd://NAME`.
pub(in crate::omp) fn device(path: &str) -> Option<&str> {
    let name = after(untagged(path), "xd://")?;
    (!name.is_empty() && !name.contains(['/', '?', '#'])).then_some(name)
}

/// `text` without a prefix that may be in either case.
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))?
        .1
        .into()
}

pub(super) fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// The path in `PATH#TAG`, if it ends with a snapshot tag.
pub(super) fn before_tag(text: &str) -> Option<&str> {
    let (path, tag) = text.trim().rsplit_once('#')?;
    (tag.len() == 4 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| path.trim())
}

fn untagged(path: &str) -> &str {
    let inside = path.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inside.map_or(path.trim(), |inside| before_tag(inside).unwrap_or(inside))
}

fn scheme(path: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric());
    path.split_once("://").filter(|(name, _)| is_name(name))
}

/// The file that omp's tools mean by `path`.
///
/// What lives behind one of omp's own schemes gets a place under `~/.omp`, and a remote file its
/// remote path, so that hooks still see its name and text.
pub(super) fn file(path: &str, at: Workplace<'_>) -> PathBuf {
    let is_space =
        |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let spaced = path.replace(is_space, " ");
    let mut path = spaced.as_str();
    for (mark, starts) in [(':', &["/", "~", "./", "../"][..]), ('@', &["/", "~/"])] {
        let marked = |rest: &&str| starts.iter().any(|start| rest.starts_with(start));
        path = path.strip_prefix(mark).filter(marked).unwrap_or(path);
    }
    let below_host = |rest: &str| decoded(rest.find('/').map_or("/", |slash| &rest[slash..]));
    match scheme(path).map(|(name, rest)| (name.to_lowercase(), rest)) {
        Some((name, rest)) if name == "file" || name == "ssh" => {
            at.absolute(&below_host(rest.split(['?', '#']).next().unwrap_or(rest)))
        }
        Some((name, rest)) => at.absolute(&format!("~/.omp/{name}/{rest}")),
        None => match path.strip_prefix('~') {
            Some(rest) => at.absolute(&format!("~/{rest}")),
            None => at.absolute(path),
        },
    }
}

fn decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The spelling that a model would use for `path`, and that [`file`] reads back.
pub(super) fn spelled(path: &Path, at: Workplace<'_>) -> String {
    match path.strip_prefix(at.cwd).map(Path::to_string_lossy) {
        Ok(rest) if rest.is_empty() => ".".into(),
        Ok(rest) if rest.starts_with(['~', '@', ':', '[', '"', ' ']) || is_url(&rest) => {
            format!("./{rest}")
        }
        Ok(rest) => rest.into_owned(),
        Err(_) => path.to_string_lossy().into_owned(),
    }
}

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file that `write` changes, and whether it replaces all of it.
pub(super) fn written(path: &str, at: Workplace<'_>) -> (PathBuf, bool) {
    let path = if path.trim().starts_with('[') { untagged(path) } else { path };
    let mut heads = path.match_indices(':').map(|(colon, _)| &path[..colon]);
    let ends_with = |head: &str, end: &str| {
        head.get(head.len().saturating_sub(end.len())..)
            .is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    match heads.find(|head| CONTAINERS.iter().any(|end| ends_with(head, end))) {
        Some(container) => (file(container, at), false),
        None => (file(path, at), scheme(path).is_none()),
    }
}

fn is_url(entry: &str) -> bool {
    ["http:/", "https:/", "www."].iter().any(|start| after(entry, start).is_some())
}

/// The entries of a `path` that may be a list, or a phrase that says why they cannot be told.
pub(super) fn entries(path: &str, at: Workplace<'_>) -> Result<Vec<String>, String> {
    let (mut found, mut pending) = (Vec::new(), vec![(path.to_owned(), 0)]);
    while let Some((entry, depth)) = pending.pop() {
        match listed(&entry, at) {
            None => found.push(bare(&entry).into()),
            Some(_) if depth == LIST_DEPTH => {
                return Err("its path holds lists inside lists; give one plain list".into());
            }
            Some(parts) => pending.extend(parts.into_iter().rev().map(|part| (part, depth + 1))),
        }
    }
    Ok(found)
}

/// The parts of `path`, if omp takes it for a list. One part with a stray separator is a list too.
fn listed(path: &str, at: Workplace<'_>) -> Option<Vec<String>> {
    let array = json::parse::<Vec<String>>(path.trim_matches(is_blank).as_bytes()).ok();
    if let Some(parts) = array.filter(|parts| !parts.is_empty()) {
        return Some(parts);
    }
    let whole = bare(path);
    let (head, selector) = selected(whole, at);
    if exists(&head) && selector.split(':').all(|part| part.is_empty() || is_selector(part)) {
        return None;
    }
    let resolves = |entry: &String| scope(entry, at).0.is_none_or(|path| exists(&path));
    split(whole, |c| c == ';')
        .or_else(|| split(whole, |c| c == ',').filter(|parts| parts.iter().any(resolves)))
        .or_else(|| split(whole, is_blank).filter(|parts| parts.iter().all(resolves)))
        .or_else(|| {
            split(whole, |c| c == ',' || is_blank(c)).filter(|parts| parts.iter().all(resolves))
        })
}

/// The parts that are not empty, if `text` has a separator that is neither escaped nor in braces.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Option<Vec<String>> {
    let (mut depth, mut escaped) = (0_usize, false);
    let separates = |c| {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => return depth == 0 && is_separator(c),
        }
        false
    };
    let all: Vec<_> = text.split(separates).map(bare).collect();
    let parts: Vec<_> =
        all.iter().filter(|part| !part.is_empty()).map(|&part| part.into()).collect();
    (all.len() > 1 && !parts.is_empty()).then_some(parts)
}

fn bare(entry: &str) -> &str {
    unquoted(entry.trim_matches(is_blank))
}

/// White space as JavaScript knows it.
fn is_blank(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

fn is_selector(part: &str) -> bool {
    let in_range = |c: char| c.is_ascii_digit() || "Ll+-.,".contains(c);
    ["raw", "conflicts", "img"].iter().any(|word| part.eq_ignore_ascii_case(word))
        || (part.contains(|c: char| c.is_ascii_digit()) && part.chars().all(in_range))
}

/// The file of an entry, and the selector or member that follows it. A file whose own name looks
/// like a selector wins, as it does in omp.
pub(super) fn selected<'a>(entry: &'a str, at: Workplace<'_>) -> (PathBuf, &'a str) {
    let found = |head: &str| {
        let spellings = [head.into(), head.replace('\\', ""), head.replace('\'', "\u{2019}")];
        spellings.iter().map(|head| file(head, at)).find(|path| exists(path))
    };
    if let Some(path) = found(entry) {
        return (path, "");
    }
    let cuts = entry.match_indices([':', '?']).take(CUTS).map(|(cut, _)| entry.split_at(cut));
    let in_file = |(head, rest)| Some((found(head).filter(|path| path.is_file())?, rest));
    cuts.filter_map(in_file).last().unwrap_or_else(|| {
        let mut head = entry;
        while let Some((rest, _)) = head.rsplit_once(':').filter(|(_, last)| is_selector(last)) {
            head = rest;
        }
        (file(head, at), &entry[head.len()..])
    })
}

/// What reading one entry does. `offset` and `limit` are how a foreign range is presented.
pub(super) fn read(entry: &str, input: &Value, at: Workplace<'_>) -> Action {
    if is_url(entry) && !exists(&file(entry, at)) {
        return Action::Fetch { url: entry.into() };
    }
    if let Some(name) = after(entry, "skill://").filter(|name| !name.contains('/')) {
        return Action::Skill { name: name.into(), arguments: String::new() };
    }
    if after(entry, "xd://").is_some() {
        return Action::Other { name: "read".into(), input: input.clone() };
    }
    let (path, selector) = selected(entry, at);
    let presented = (input["offset"].as_u64(), input["limit"].as_u64());
    let (first_line, lines) = selector.split(':').find_map(range).unwrap_or(presented);
    Action::Read { path, first_line, lines }
}

/// The first line and the length of a selector that is one range.
fn range(selector: &str) -> Option<(Option<u64>, Option<u64>)> {
    let selector = selector.replace("..", "-").replace(['L', 'l'], "");
    let (first, rest) = selector.split_at(selector.find(['-', '+']).unwrap_or(selector.len()));
    let first: u64 = first.parse().ok()?;
    let lines = match rest.split_at_checked(1) {
        None | Some((_, "")) => None,
        Some(("+", count)) => Some(count.parse().ok()?),
        Some((_, last)) => Some(last.parse::<u64>().ok()?.checked_sub(first)?.saturating_add(1)),
    };
    Some((Some(first), lines))
}

/// The folder or file in which a search starts, and the pattern below it.
pub(super) fn scope(entry: &str, at: Workplace<'_>) -> (Option<PathBuf>, Option<String>) {
    let (path, _) = selected(entry, at);
    match entry.find(['*', '?', '[', '{']).filter(|_| !exists(&path)) {
        None => ((!entry.is_empty()).then_some(path), None),
        Some(wildcard) => match entry[..wildcard].rfind('/') {
            None => (None, Some(entry.into())),
            Some(slash) => (Some(file(&entry[..=slash], at)), Some(entry[slash + 1..].into())),
        },
    }
}
