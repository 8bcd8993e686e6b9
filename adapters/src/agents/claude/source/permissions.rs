//! Reads the `deny` and `ask` rules of a settings file.

use hookspan_core::{
    Handler, Hook, Origin, RuleList, System,
    adapter::{Damage, DeadHook, Problem, Reading},
};

use super::rules;
use crate::{
    agents::claude::permissions::rule,
    syntax::document::{Document, Node},
};

/// The event on which a rule is listed, since it is tested before a tool runs.
const EVENT: &str = "PreToolUse";

/// Each entry of the two lists.
pub(crate) fn entries(document: &Document) -> impl Iterator<Item = (RuleList, &Node)> {
    [RuleList::Deny, RuleList::Ask].into_iter().flat_map(|list| {
        let items = document.root.get("permissions").and_then(|all| all.get(list.name())?.items());
        items.unwrap_or_default().iter().map(move |node| (list, node))
    })
}

/// The rules of `document`. Claude Code skips one that it cannot parse, and keeps the rest.
pub(super) fn read(document: &Document, file: &Origin) -> Reading {
    let mut found = Reading::default();
    for (list, node) in entries(document) {
        let mut origin = file.clone();
        origin.line = Some(document.line(node));
        let written = node.as_str().unwrap_or_default();
        let flaw = node.as_str().map_or(Some("it is not a string"), rule::flaw);
        if let Some(why) = flaw {
            let text = &document.text[node.span.clone()];
            let message = format!("the rule {text} is not valid: {why}");
            let diagnostic = document.finding(&rules::INVALID_RULE, &node.span, message);
            found.problems.push(Problem { scope: origin.scope, damage: Damage::Entry, diagnostic });
        }
        match flaw.map(String::from).or_else(|| rule::why_dead(written)) {
            Some(why) => found.dead.push(DeadHook { origin, event: Some(EVENT.into()), why }),
            None => {
                let handler = Handler::Permission { list, rule: written.into() };
                let mut hook = Hook::new(System::Claude, handler, origin);
                hook.event = Some(EVENT.into());
                found.hooks.push(hook);
            }
        }
    }
    found
}
