//! Variables in URLs, headers and arguments that nothing expands, and URLs that are not allowed.

use super::entry::{Entry, FileReview};
use crate::{agents::claude::permissions::rule::wildcard, rule::rules, syntax::document::Node};

rules! {
    URL_NOT_ALLOWED: "claude-url-not-allowed", Error,
        "Claude Code sends nothing to a URL that allowedHttpHookUrls does not list.",
        "Add the URL to that list.";
    UNEXPANDED: "claude-unexpanded-variable", Warning,
        "The variable's value is not filled in.",
        "In `args` write ${CLAUDE_PROJECT_DIR} with braces; list a header's variables in allowedEnvVars; write a URL out.";
}

pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    if entry.text("type") == Some("http") {
        check_http(review, entry);
    }
    check_arguments(review, entry);
}

/// The names after each `$` of `text`, and whether each is in braces.
fn variables(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split('$').skip(1).filter_map(|rest| {
        let inner = rest.strip_prefix('{');
        let mut names =
            inner.unwrap_or(rest).split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name =
            names.next().filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()))?;
        Some((name, inner.is_some()))
    })
}

fn check_http(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    let Some((node, url)) = entry.handler.get("url").zip(entry.text("url")) else { return };
    if let Some((name, _)) = variables(url).next() {
        review.report(&UNEXPANDED, &node.span, format!("`${name}` stays as it is in a URL"));
    }
    let allowed = review.run_settings.http_urls.as_ref();
    if allowed.is_some_and(|all| !all.iter().any(|pattern| wildcard(pattern, url))) {
        review.report(&URL_NOT_ALLOWED, &node.span, "this URL is not in allowedHttpHookUrls");
    }
    let listed = entry.handler.get("allowedEnvVars").and_then(Node::items).unwrap_or_default();
    for header in entry.handler.get("headers").map(Node::members).unwrap_or_default() {
        for (name, _) in variables(header.value.as_str().unwrap_or_default()) {
            if !listed.iter().any(|one| one.as_str() == Some(name)) {
                let why = format!("`{name}` is not in allowedEnvVars, so it is sent as empty");
                review.report(&UNEXPANDED, &header.key_span, why);
            }
        }
    }
}

fn check_arguments(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    let Some(args) = entry.handler.get("args").and_then(Node::items) else { return };
    // What follows `-c` is for a shell, which expands it.
    let plain = args.iter().take_while(|arg| !matches!(arg.as_str(), Some("-c" | "-lc" | "-e")));
    for node in entry.handler.get("command").into_iter().chain(plain) {
        let mut names = variables(node.as_str().unwrap_or_default());
        if let Some((name, _)) =
            names.find(|(name, braced)| !(*braced && name.starts_with("CLAUDE_")))
        {
            let why = format!("with `args` there is no shell to expand `${name}`");
            review.report(&UNEXPANDED, &node.span, why);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::claude::sample::{handler, with_files, with_key};

    #[test]
    fn an_http_handler_needs_its_event_its_url_and_its_variables() {
        let mut http = json!({"type": "http", "url": "http://localhost/a"});
        assert_eq!(handler("SessionStart", "", http.clone()), "claude-unsupported-handler");
        let allowing =
            |list| with_files("Stop", "", http.clone(), &[("~/.claude/settings.json", list)]);
        assert_eq!(allowing(r#"{"allowedHttpHookUrls": []}"#), "claude-url-not-allowed");
        assert_eq!(allowing(r#"{"allowedHttpHookUrls": ["http://localhost/*"]}"#), "");
        http["headers"] = json!({"Authorization": "Bearer $TOKEN"});
        assert_eq!(handler("Stop", "", http.clone()), "claude-unexpanded-variable");
        http["allowedEnvVars"] = json!(["TOKEN"]);
        assert_eq!(handler("Stop", "", http), "");
    }

    #[test]
    fn arguments_expand_only_claudes_folders_in_braces() {
        assert_eq!(with_key("Stop", "", "args", json!(["$HOME/a"])), "claude-unexpanded-variable");
        assert_eq!(with_key("Stop", "", "args", json!(["${CLAUDE_PROJECT_DIR}/a"])), "");
    }
}
