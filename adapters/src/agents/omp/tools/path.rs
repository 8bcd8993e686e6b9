//! What omp's tools accept as a `path`: selectors, lists, schemes and members of archives.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Action,
    adapter::{CallError, PathBase},
    json,
};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::disk;

/// The endings of archives, whose members `read` and `write` address after a colon.
const ARCHIVES: &str = "zip jar war ear apk whl ipa xpi vsix nupkg cbz tar tgz tbz tbz2 txz tzst \
    asar rar cbr 7z iso cab cpio rpm ar a lib deb lzh lha arj gz bz2 xz zst z lzma";

/// The same for databases and their rows.
const DATABASES: &str = "db db3 sqlite sqlite3";

/// How deep lists may be inside lists.
const LIST_DEPTH: usize = 8;

/// At how many colons a path is tried as a file and its member. Each try reads all of the path.
const CUTS: usize = 32;

/// The name in `xd://NAME`.
pub(in crate::agents::omp) fn device(path: &str) -> Option<&str> {
    let name = without_selector(after(unwrapped(path).trim(), "xd://")?);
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

/// The path in `[PATH]` or `[PATH#TAG]`, which `write` and `edit` take for `PATH`.
pub(super) fn unwrapped(path: &str) -> &str {
    let inside = path.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let inside = inside.map(|inside| match inside.rsplit_once('#') {
        Some((path, tag)) if tag.len() == 4 && before_tag(inside).is_some() => path,
        _ => inside,
    });
    inside.filter(|inside| !inside.is_empty() && !inside.contains('#')).unwrap_or(path)
}

/// The scheme of a URL in lower case, and what follows it.
pub(super) fn scheme(path: &str) -> Option<(String, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric());
    let (name, rest) = path.split_once("://").filter(|(name, _)| is_name(name))?;
    Some((name.to_lowercase(), rest))
}

/// `text` with a plain space for each unusual one.
pub(super) fn plain_spaces(text: &str) -> Cow<'_, str> {
    let is_space =
        |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    if text.contains(is_space) { text.replace(is_space, " ").into() } else { text.into() }
}

/// `path` without a leading `:` or `@`, which omp ignores.
fn unmarked(mut path: &str) -> &str {
    for (mark, starts) in [(':', &["/", "\\", "~", "./", "../"][..]), ('@', &["/", "\\", "~/"])] {
        let marked = |rest: &&str| *rest == "~" || starts.iter().any(|it| rest.starts_with(it));
        path = path.strip_prefix(mark).filter(marked).unwrap_or(path);
    }
    path
}

/// Refuses a path in which `..` follows a link. Some of omp's tools leave an absolute path to the
/// system, which goes up from the link's target, and others drop the link as text.
fn check_links(path: &str, at: PathBase<'_>) -> Result<(), CallError> {
    let path = unmarked(path);
    let mut ups = path.match_indices("/..").filter(|_| path.starts_with(['/', '~']));
    let after_link = |(up, _): (usize, &str)| file(&path[..up], at).is_symlink();
    if ups.by_ref().take(CUTS).any(after_link) || ups.next().is_some() {
        return Err(CallError::unclear(
            "its path goes up with `..` from a link; give the path without `..`",
        ));
    }
    Ok(())
}

/// The file that omp's tools mean by `path`.
///
/// What lives behind one of omp's own schemes gets a place under `~/.omp`, and a remote file its
/// remote path, so that hooks still see its name and text.
pub(super) fn file(path: &str, at: PathBase<'_>) -> PathBuf {
    let spaced = plain_spaces(path);
    let path = unmarked(&spaced);
    let below_host = |rest: &str| decoded(rest.find('/').map_or("/", |slash| &rest[slash..]));
    match scheme(path) {
        Some((name, rest)) if name == "file" || name == "ssh" => {
            at.absolute(&below_host(rest.split(['?', '#']).next().unwrap_or(rest)))
        }
        Some((name, rest)) => at.absolute(&format!("~/.omp/{name}/{rest}")),
        None if path.bytes().all(|byte| byte == b'/') => at.cwd.into(),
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
pub(super) fn spelled(path: &Path, at: PathBase<'_>) -> String {
    match path.strip_prefix(at.cwd).map(Path::to_string_lossy) {
        Ok(rest) if rest.is_empty() => ".".into(),
        Ok(rest) if rest.starts_with(['~', '@', ':', '[', '"', ' ']) || is_url(&rest) => {
            format!("./{rest}")
        }
        Ok(rest) => rest.into_owned(),
        Err(_) if path.parent().is_none() => "/.".into(),
        Err(_) => path.to_string_lossy().into_owned(),
    }
}

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file that `write` changes, and whether it replaces all of it.
pub(super) fn written(path: &str, at: PathBase<'_>) -> Result<(PathBuf, bool), CallError> {
    let path = unwrapped(path);
    check_links(path, at)?;
    // The innermost container that is there counts, and otherwise the outermost is made.
    let containers = |endings: &str| -> Vec<PathBuf> {
        let cuts = path
            .rmatch_indices([':', '?'])
            .filter(|(_, mark)| *mark == ":" || endings == DATABASES);
        let heads = cuts.map(|(cut, _)| &path[..cut]).filter(|head| has_ending(head, endings));
        heads.take(CUTS).map(|head| file(head, at)).collect()
    };
    let archives = containers(ARCHIVES);
    let databases = containers(DATABASES);
    let is_database =
        |file: &&PathBuf| disk::head(file, 15).is_ok_and(|it| it == b"SQLite format 3");
    let container = (archives.iter().find(|file| file.is_file()).or(archives.last()))
        .or_else(|| databases.iter().find(is_database))
        .or_else(|| databases.last().filter(|_| !databases.iter().any(|file| file.is_file())));
    Ok(container.map_or_else(|| (file(path, at), scheme(path).is_none()), |it| (it.clone(), false)))
}

fn has_ending(name: &str, endings: &str) -> bool {
    let ends = |end: &str| {
        let tail = name.get(name.len().saturating_sub(end.len() + 1)..);
        tail.and_then(|tail| tail.strip_prefix('.')).is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    endings.split_whitespace().any(ends)
}

/// The file that `edit` changes. It knows no members, and takes all after `file://` for the path.
pub(super) fn edited(path: &str, at: PathBase<'_>) -> Result<PathBuf, CallError> {
    let spaced = plain_spaces(unwrapped(path));
    let path = after(unmarked(&spaced), "file://").map(decoded);
    check_links(path.as_deref().unwrap_or(&spaced), at)?;
    Ok(match path {
        Some(path) if path.starts_with('~') => file(&path, at),
        Some(path) => at.absolute(&path),
        None => file(&spaced, at),
    })
}

fn is_url(entry: &str) -> bool {
    ["http:/", "https:/", "www."].iter().any(|start| after(entry, start).is_some())
}

/// The entries of a `path` that may be a list, or a phrase that says why they cannot be told.
pub(super) fn entries(path: &str, at: PathBase<'_>) -> Result<Vec<String>, CallError> {
    let mut found = Vec::new();
    let mut pending = vec![(path.to_owned(), 0)];
    while let Some((entry, depth)) = pending.pop() {
        match listed(&entry, at) {
            None => {
                // A file whose own name is quoted or padded wins.
                let literal = depth == 0 && bare(&entry) != entry && exists(&file(&entry, at));
                let entry = if literal { &entry } else { bare(&entry) };
                check_links(entry, at)?;
                found.push(entry.into());
            }
            Some(_) if depth == LIST_DEPTH => {
                return Err(CallError::unclear(
                    "its path holds lists inside lists; give one plain list",
                ));
            }
            Some(parts) => pending.extend(parts.into_iter().rev().map(|part| (part, depth + 1))),
        }
    }
    Ok(found)
}

/// The parts of `path`, if omp takes it for a list. One part with a stray separator is a list too.
fn listed(path: &str, at: PathBase<'_>) -> Option<Vec<String>> {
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
    let mut depth = 0_usize;
    let mut escaped = false;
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
pub(super) fn selected<'a>(entry: &'a str, at: PathBase<'_>) -> (PathBuf, &'a str) {
    let found = |head: &str| respelled(&file(head, at));
    if let Some(path) = found(entry) {
        return (path, "");
    }
    let cuts = entry.match_indices([':', '?']).take(CUTS).map(|(cut, _)| entry.split_at(cut));
    let in_file = |(head, rest)| Some((found(head).filter(|path| path.is_file())?, rest));
    cuts.filter_map(in_file).last().unwrap_or_else(|| {
        let head = without_selector(entry);
        (file(head, at), &entry[head.len()..])
    })
}

fn without_selector(mut entry: &str) -> &str {
    while let Some((rest, _)) = entry.rsplit_once(':').filter(|(_, last)| is_selector(last)) {
        entry = rest;
    }
    entry
}

/// `path`, or else the first file that is there under another spelling that omp tries: without a
/// shell's escapes, or as macOS writes names.
fn respelled(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return Some(path.into());
    }
    let plain = path.to_string_lossy().into_owned();
    let unescaped = " \t\"'(){}[]"
        .chars()
        .fold(plain.clone(), |path, mark| path.replace(&format!("\\{mark}"), &mark.to_string()));
    let as_on_macos = |path: &String| {
        let decomposed = path.nfd().collect::<String>();
        let curly = |it: &str| it.replace('\'', "\u{2019}");
        let screenshot = path.replace(" AM.", "\u{202f}AM.").replace(" PM.", "\u{202f}PM.");
        [screenshot, decomposed.clone(), curly(path), curly(&decomposed)]
    };
    let others =
        [unescaped.clone()].into_iter().chain([&plain, &unescaped].map(as_on_macos).concat());
    others.filter(|other| *other != plain).map(PathBuf::from).find(|path| path.exists())
}

/// What reading one entry does. `offset` and `limit` are how a foreign range is presented.
pub(super) fn read(entry: &str, input: &Value, at: PathBase<'_>) -> Action {
    if is_url(entry) && !exists(&file(entry, at)) {
        return Action::Fetch { url: entry.into() };
    }
    if let Some(rest) = after(entry, "skill://").map(without_selector)
        && let (name, "" | "SKILL.md") = rest.split_once('/').unwrap_or((rest, ""))
    {
        return Action::Skill { name: decoded(name), arguments: String::new() };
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
pub(super) fn scope(entry: &str, at: PathBase<'_>) -> (Option<PathBuf>, Option<String>) {
    let (path, _) = selected(entry, at);
    match entry.find(['*', '?', '[', '{']).filter(|_| !exists(&path)) {
        None => ((!entry.is_empty()).then_some(path), None),
        Some(wildcard) => match entry[..wildcard].rfind('/') {
            None => (None, Some(entry.into())),
            Some(slash) => (Some(file(&entry[..=slash], at)), Some(entry[slash + 1..].into())),
        },
    }
}
