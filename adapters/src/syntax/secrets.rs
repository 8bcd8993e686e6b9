//! Finds what may be a password in a command, a URL or a file of settings, so that no report shows it.
//!
//! It uses patterns instead of a parser, since the files that are quoted most often have syntax errors.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// The replacement for a secret.
pub(crate) const MASK: &str = "***";

/// The words by which the name of a variable, a key, a header or a flag suggests a secret.
const NAME: &str = r"[a-z0-9_-]*(?:token|secret|passw(?:or)?d|credentials?|authorization|cookie|[_-]key|apikey|[_-]pass|[_-]auth)(?:[_-][a-z0-9_-]*)?";
/// A quoted text. In a JSON string its quotes are escaped.
const QUOTED: &str = r#"\\"([^"\\\n]+)|"((?:[^"\\\n]|\\.)+)|'([^'\n]+)"#;
const WORD: &str = r#"([^ \t\r\n"'`\\;&|()\x1b]+)"#;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are fixed, and the tests use each")
}

/// Patterns for named secrets. The secret is in whichever group matches.
static NAMED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let start = r"(?i)(?-u:\b)";
    [
        format!("{start}{NAME}=(?:{QUOTED}|{WORD})"),
        format!(r#"{start}{NAME}["']?(?::| =) *(?:{QUOTED})"#),
        format!("(?i)--{NAME} +(?:{QUOTED}|{WORD})"),
        r#"(?:-H|--header)[ =]*\\?["'][A-Za-z0-9-]+: *([^"'\\\n]+)"#.into(),
        format!(r#"{start}(?:authorization: *(?:[a-z]+ +)?|bearer +){WORD}"#),
        format!(r#" (?:-u|--user)[ =]\\?["']?[A-Za-z0-9_.@-]+:{WORD}"#),
    ]
    .map(|source| pattern(&source))
});

/// Headers or variables in braces, as a table of TOML, and as a block of YAML.
static MAPS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let name = r"(?-u:\b)(?:headers|http_headers|env)";
    [
        format!(r#"{name}["']?\s*[:=]\s*\{{((?:"(?:[^"\\\n]|\\.)*"|[^}}])*)"#),
        format!(r"(?m)^[ \t]*\[[^\n]*{name}[ \t]*\][^\n]*((?:\n(?:[^\[\n][^\n]*)?)*)"),
        format!(r"(?m)^[ \t-]*{name}:[ \t\r]*((?:\n[ \t]+[A-Za-z0-9_-]+: [^\n]*)+)"),
    ]
    .map(|source| pattern(&source))
});

/// One member of those, with its name in the first group.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let bare = r"([^ \t\r\n,{\[][^\r\n,]*)";
    pattern(&format!(r#"([A-Za-z0-9_.-]+)["']?\s*[:=]\s*(?:""|''|{QUOTED}|{bare})"#))
});

/// Whether `value` is just a variable, perhaps after a scheme, as in `Bearer $TOKEN`.
pub(crate) fn is_variable(value: &str) -> bool {
    let (scheme, rest) = value.split_once(' ').unwrap_or(("", value));
    let in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "_{}".contains(c);
    let is_scheme = ["", "bearer", "basic", "token"].contains(&&*scheme.to_lowercase());
    is_scheme && rest.strip_prefix('$').is_some_and(|name| name.chars().all(in_name))
}

/// The user and password of each URL, the values of its query, and the long keys in its path.
fn in_urls(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut done = 0;
    for (at, sign) in text.match_indices("://") {
        let start = at + sign.len();
        if start <= done || text[..at].ends_with("file") {
            continue;
        }
        let is_end = |c: char| c.is_whitespace() || c.is_control() || "\"'`\\<>".contains(c);
        let url = text[start..].split(is_end).next().unwrap_or_default();
        done = start + url.len();
        let span = |part: &str| {
            let offset = part.as_ptr().addr() - text.as_ptr().addr();
            offset..offset + part.len()
        };
        let authority = url.split(['/', '?', '#']).next().unwrap_or(url);
        // A password may hold a sign that should have been escaped.
        let has_no_port = |(_, port): (&str, &str)| !port.starts_with(|c: char| c.is_ascii_digit());
        let is_cut = !authority.contains('@') && authority.split_once(':').is_some_and(has_no_port);
        let user = if is_cut { url } else { authority }.rsplit_once('@').map(|(user, _)| user);
        spans.extend(user.map(span));
        let rest = &url[user.map_or(0, str::len)..];
        let (place, query) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
        let is_key = |part: &&str| {
            let has = |test: fn(&u8) -> bool| part.as_bytes().iter().any(test);
            part.len() >= 20 && has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase)
        };
        spans.extend(place.split('/').skip(1).filter(is_key).map(span));
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        spans.extend(pairs.map(|pair| span(pair.split_once('=').map_or(pair, |(_, value)| value))));
    }
    spans
}

/// The name and the place of the value of each header and variable that `text` sets.
fn members(text: &str) -> Vec<(&str, Range<usize>)> {
    let mut found = Vec::new();
    for map in MAPS.iter().flat_map(|map| map.captures_iter(text)).filter_map(|map| map.get(1)) {
        for member in MEMBER.captures_iter(map.as_str()) {
            let mut groups = member.iter().skip(1).flatten();
            if let Some((name, value)) = groups.next().zip(groups.next()) {
                found.push((name.as_str(), map.start() + value.start()..map.start() + value.end()));
            }
        }
    }
    found
}

/// The values that a name, a flag or a scheme marks as secret.
fn by_name(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = NAMED.iter().flat_map(|pattern| pattern.captures_iter(text));
    found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

fn in_commands(text: &str) -> Vec<Range<usize>> {
    if !text.contains([':', '=', '-']) {
        return Vec::new();
    }
    by_name(text).chain(in_urls(text)).collect()
}

/// `text` with each of `spans` replaced by its `mask`.
fn replaced(text: &str, mut spans: Vec<Range<usize>>, mask: fn(&str) -> String) -> String {
    spans.retain(|span| {
        let value = &text[span.clone()];
        !is_variable(value) && value.contains(|c| c != '*')
    });
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    let mut shown = String::new();
    let mut done = 0;
    for span in spans {
        if span.end > done {
            let start = span.start.max(done);
            shown += &text[done..start];
            shown += &mask(&text[start..span.end]);
            done = span.end;
        }
    }
    shown + &text[done..]
}

fn in_file(text: &str) -> Vec<Range<usize>> {
    members(text).into_iter().map(|(_, span)| span).chain(in_commands(text)).collect()
}

/// `text` without the secrets of its URLs. It compiles no pattern, so a bridge can afford it.
pub(crate) fn hide_in_urls(text: &str) -> String {
    replaced(text, in_urls(text), |_| MASK.into())
}

/// A message or a command with `***` in place of possible secrets.
pub fn hide(text: &str) -> String {
    replaced(text, in_commands(text), |_| MASK.into())
}

/// As [`hide`] for a file, in which the values of headers and variables are masked too.
pub(crate) fn hide_in_file(text: &str) -> String {
    replaced(text, in_file(text), |_| MASK.into())
}

/// As [`hide_in_file`], but with one star for each character, so that columns are kept.
pub fn hide_in_place(text: &str) -> String {
    replaced(text, in_file(text), |secret| "*".repeat(secret.chars().count()))
}

/// The secrets in a file that are distinctive enough to mask in any text. Masking a plain word such as
/// `allow` from a query would spoil a report.
pub(crate) fn values(text: &str) -> Vec<String> {
    const SHORTEST: usize = 5;
    const SHORTEST_WORD: usize = 8;
    let is_named = |name: &str| NAMED[0].is_match(&format!("_{name}=x"));
    let members = members(text).into_iter().map(|(name, span)| (is_named(name), span));
    let named = by_name(text).map(|span| (true, span));
    let urls = in_urls(text).into_iter().map(|span| (text[span.clone()].contains(':'), span));
    let mut found = Vec::new();
    for (is_named, span) in members.chain(named).chain(urls) {
        let value = &text[span];
        // A token may show without its scheme, and a password without its user.
        for part in [value, value.rsplit([' ', ':']).next().unwrap_or(value)] {
            let is_mixed = part.contains(char::is_numeric) && part.contains(char::is_alphabetic);
            let is_distinct =
                is_mixed && part.len() >= SHORTEST || is_named && part.len() >= SHORTEST_WORD;
            if is_distinct && !part.starts_with('/') && !is_variable(part) {
                found.push(part.into());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_loses_its_secrets_and_keeps_the_rest() {
        for (command, shown) in [
            ("curl https://me:pw@h/x?key=abc&v=$V", "curl https://***@h/x?key=***&v=$V"),
            ("curl 'https://me:p/w#1@h/x'", "curl 'https://***@h/x'"),
            ("curl http://h:80/@a/T0AAAAAAAAAAAAAAAAAAAAAA", "curl http://h:80/@a/***"),
            ("curl -H 'X-Id: abc' -u me:pw h", "curl -H 'X-Id: ***' -u me:*** h"),
            (r#"a \"Authorization: Bearer abc\""#, r#"a \"Authorization: Bearer ***\""#),
            ("API_KEY=abc N=1 run --token 'a b'", "API_KEY=*** N=1 run --token '***'"),
            (r#"curl -H "Authorization: Bearer $T""#, r#"curl -H "Authorization: Bearer $T""#),
        ] {
            assert_eq!(hide(command), shown);
        }
    }

    #[test]
    fn an_ordinary_word_in_the_settings_is_not_looked_for_in_other_texts() {
        let text = r#"{"env": {"A": "allow", "PIN_KEY": "wordword"}, "url": "http://h/?on=PreToolUse&k=ab123"}"#;
        let found: std::collections::BTreeSet<_> = values(text).into_iter().collect();
        assert_eq!(Vec::from_iter(found), ["ab123", "wordword"]);
    }

    #[test]
    fn headers_and_variables_are_hidden_in_each_syntax_even_if_the_file_is_broken() {
        for (file, shown) in [
            (
                r#"{"env": {"K": "é}1", "N": 5}, "a": "b",}"#,
                r#"{"env": {"K": "***", "N": ***}, "a": "b",}"#,
            ),
            ("{\"headers\": {\n\"A\": \"b\\\"c\"", "{\"headers\": {\n\"A\": \"***\""),
            (
                "[a.env]\nK = 'x[1]'\nL = 'y'\n[b]\nc = 1",
                "[a.env]\nK = '***'\nL = '***'\n[b]\nc = 1",
            ),
            ("  headers:\n    A: b c\nname: d", "  headers:\n    A: ***\nname: d"),
        ] {
            assert_eq!(hide_in_file(file), shown);
            assert_eq!(hide_in_place(file).chars().count(), file.chars().count());
        }
    }
}
