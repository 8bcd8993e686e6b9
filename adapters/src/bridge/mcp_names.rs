//! Puts the hyphens back into the name of an MCP tool, under a host that turns them into underscores.
//!
//! Such a host reports the real name nowhere before the call. The hooks themselves show how they
//! expect it to be spelled, in a matcher, an `if` rule or their code.

use hookspan_core::{Event, Hook, Matcher, Payload, Places};
use regex::Regex;

use crate::{
    agents,
    command::tools::rows::{mcp_name, mcp_parts},
    disk,
};

/// `event` with its tool's name as `hooks` spell it, if that differs.
pub(super) fn respell(event: &Event, hooks: &[Hook], places: &Places) -> Option<Event> {
    let old = &event.call()?.name;
    let (server, tool) =
        mcp_parts(old).filter(|parts| [parts.0, parts.1].concat().contains('_'))?;
    let matchers: Vec<_> = hooks.iter().filter_map(|hook| hook.matcher.as_deref()).collect();
    let texts: Vec<_> = hooks.iter().flat_map(|hook| texts_of(hook, places)).collect();
    let new = mcp_name(&spelled(server, &texts, &matchers), &spelled(tool, &texts, &matchers));
    let loses_a_hook = matchers
        .iter()
        .map(|written| Matcher::new(Some(written)))
        .any(|matcher| matcher.matches(old) && !matcher.matches(&new));
    if new == *old || loses_a_hook {
        return None;
    }
    let mut event = event.clone();
    if let Payload::Tool { call } | Payload::ToolResult { call, .. } = &mut event.payload {
        call.name = new;
    }
    Some(event)
}

fn texts_of(hook: &Hook, places: &Places) -> Vec<String> {
    let scripts =
        agents::read_any(hook, places).files.into_iter().map(|file| disk::start_of_text(&file));
    let settings = [hook.matcher.clone(), hook.options.condition.clone()].into_iter().flatten();
    settings.chain([hook.handler.summary()]).chain(scripts).collect()
}

/// A server's or a tool's name as `texts` spell it. If none names all of it, a matcher such as
/// `delete-.*` may name a part.
fn spelled(name: &str, texts: &[String], matchers: &[&str]) -> String {
    let all = || texts.iter().flat_map(|text| names_in(text));
    if all().any(|found| found == name) {
        return name.into();
    }
    if let Some(whole) = all().find(|found| found.replace('-', "_") == name) {
        return whole.into();
    }
    let classes = Regex::new(r"\[[^\]]*\]").expect("the pattern is valid");
    let mut name = name.to_owned();
    for matcher in matchers {
        for part in names_in(&classes.replace_all(matcher, " ")).filter(|part| part.len() > 1) {
            name = name.replace(&part.replace('-', "_"), part);
        }
    }
    name
}

/// The words of `text` that could be the name of a server or a tool.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    words.flat_map(|word| word.split("__"))
}

#[cfg(test)]
mod tests {
    use hookspan_core::{EventKind, Handler, Origin, Scope, Session, System, ToolCall};

    use super::*;

    /// The name that hooks with these matchers and commands are shown.
    fn shown(name: &str, hooks: &[(&str, &str)]) -> String {
        let hook = |&(matcher, command): &(&str, &str)| {
            let handler = Handler::Command { command: command.into(), args: None };
            let mut hook = Hook::new(System::Claude, handler, Origin::new(Scope::Project, "s"));
            hook.matcher = Some(matcher.into());
            hook
        };
        let hooks: Vec<_> = hooks.iter().map(hook).collect();
        let payload = Payload::Tool { call: ToolCall::new(name, Default::default()) };
        let event = Event::new(EventKind::BeforeTool, System::Codex, Session::default(), payload);
        let new = respell(&event, &hooks, &Places::new("/p", "/h"));
        new.unwrap_or(event).call().unwrap().name.clone()
    }

    #[test]
    fn a_matcher_or_the_code_shows_where_the_hyphens_were() {
        let name = "mcp__my_db__drop_all_rows";
        for (hook, expected) in [
            (("mcp__my-db__drop-all_rows", "true"), "mcp__my-db__drop-all_rows"),
            (("mcp__my-db__.*", "true"), "mcp__my-db__drop_all_rows"),
            (("mcp__.*__drop-.*", "true"), "mcp__my_db__drop-all_rows"),
            (("mcp__.*", "grep -q drop-all-rows"), "mcp__my_db__drop-all-rows"),
            (("mcp__[y-d]*", "true"), name),
        ] {
            assert_eq!(shown(name, &[hook]), expected);
        }
    }

    #[test]
    fn a_name_that_some_hook_expects_with_underscores_keeps_them() {
        let name = "mcp__fs__read_file";
        assert_eq!(shown(name, &[("mcp__.*", "grep read_file # read-file")]), name);
        assert_eq!(shown(name, &[("mcp__fs__read_.*", "true"), (".*-file", "true")]), name);
    }
}
