//! Tells what one handler answers and reads: what its code shows, and what cannot be ruled out.

use std::{cell::OnceCell, collections::BTreeSet};

use hookspan_core::{
    Effect, EventKind, HandlerKind, Hook, OnFailure, Places, RuleList,
    adapter::{EventSpec, Listener},
};

use crate::{
    agents::home_table,
    command::source::{signs::Signs, words::Code},
    evidence::Evidence,
};

/// A handler's code, which is read only as far as a question needs.
pub(super) struct HandlerCode<'a> {
    hook: &'a Hook,
    listener: &'a Listener,
    places: &'a Places,
    /// These two hold `None` for a module, of which `listener` tells.
    code: OnceCell<Option<Code>>,
    signs: OnceCell<Option<Signs>>,
}

impl<'a> HandlerCode<'a> {
    pub(super) fn new(hook: &'a Hook, listener: &'a Listener, places: &'a Places) -> Self {
        Self { hook, listener, places, code: OnceCell::new(), signs: OnceCell::new() }
    }

    fn code(&self) -> Option<&Code> {
        let read = || Some((home_table(self.hook.system)?.loading.code)(self.hook, self.places));
        self.code.get_or_init(read).as_ref()
    }

    fn signs(&self) -> Option<&Signs> {
        let read = || {
            Some(Signs::read(home_table(self.hook.system)?, self.hook, self.code()?, self.places))
        };
        self.signs.get_or_init(read).as_ref()
    }

    /// Whether the code that was read holds `name`.
    pub(super) fn mentions(&self, name: &str) -> bool {
        let words = self.code().map(|code| &code.words).or(self.listener.words.as_ref());
        words.is_some_and(|words| words.contains(name))
    }

    pub(super) fn may_mention(&self, name: &str) -> bool {
        self.mentions(name)
            || !self.code().map_or(self.listener.words.is_some(), |code| code.is_whole)
    }

    /// The programs and files that were not read.
    pub(super) fn unread(&self) -> BTreeSet<String> {
        match self.signs() {
            Some(signs) => signs.unread.clone(),
            None => self
                .listener
                .words
                .is_none()
                .then(|| self.hook.handler.name())
                .into_iter()
                .collect(),
        }
    }

    /// The place where the handler is set up, as evidence of what `text` says.
    fn own_line(&self, text: String) -> Evidence {
        let origin = &self.hook.origin;
        let line =
            if self.hook.module().is_some() { Some(self.listener.line) } else { origin.line };
        Evidence { file: origin.file.clone(), line, text, seen: None }
    }

    /// Whether the handler's type and its event allow an answer with `effect`.
    pub(super) fn may(&self, effect: Effect, spec: &EventSpec) -> bool {
        let possible = match self.hook.handler.kind() {
            _ if self.hook.options.in_background() => effect == Effect::AddContext,
            HandlerKind::Prompt | HandlerKind::Agent => {
                matches!(effect, Effect::Block | Effect::KeepGoing | Effect::Halt)
            }
            HandlerKind::Permission => {
                let asks = self.hook.rule().is_some_and(|(list, _)| list == RuleList::Ask);
                effect == Effect::Block || effect == Effect::Ask && asks
            }
            _ => self.listener.effects.as_ref().is_none_or(|effects| effects.contains(&effect)),
        };
        possible && spec.effects.contains(&effect)
    }

    /// What shows that the handler answers with `effect`.
    pub(super) fn answers(&self, effect: Effect, spec: &EventSpec) -> Vec<Evidence> {
        let said = |text: &str| vec![self.own_line(text.into())];
        match self.hook.handler.kind() {
            _ if !self.may(effect, spec) => Vec::new(),
            HandlerKind::Command
                if effect == Effect::Block
                    && self.hook.options.on_failure == Some(OnFailure::Block) =>
            {
                said("it blocks when it fails")
            }
            HandlerKind::Command => {
                self.signs().map(|signs| signs.of_effect(effect, spec.kind)).unwrap_or_default()
            }
            HandlerKind::Permission => said(&self.hook.handler.summary()),
            HandlerKind::Prompt => said("a `prompt` handler that objects ends the turn"),
            HandlerKind::Agent if effect != Effect::Halt => said("an `agent` handler may object"),
            HandlerKind::Python | HandlerKind::TypeScript if self.listener.effects.is_some() => {
                said(&format!("the handler of `{}`", self.listener.event))
            }
            _ => Vec::new(),
        }
    }

    /// What shows that the handler objects to a stop for as long as it sees a reason.
    pub(super) fn objects_often(&self, spec: &EventSpec) -> Vec<Evidence> {
        let is_code = !matches!(self.hook.handler.kind(), HandlerKind::Prompt | HandlerKind::Agent);
        match is_code && !self.mentions("stop_hook_active") {
            true => self.answers(Effect::KeepGoing, spec),
            false => Vec::new(),
        }
    }

    /// What shows that the handler decides on `field`.
    pub(super) fn decides_on(&self, field: &str) -> Vec<Evidence> {
        let name = field.rsplit('.').next().unwrap_or(field);
        let is_prose = matches!(self.hook.handler.kind(), HandlerKind::Prompt | HandlerKind::Agent);
        match self.hook.handler.kind() {
            _ if !self.mentions(name) || is_prose && !name.contains('_') => Vec::new(),
            HandlerKind::Command => {
                self.signs().map(|signs| signs.of_field(field)).unwrap_or_default()
            }
            _ => vec![self.own_line(format!("the handler names `{name}`"))],
        }
    }

    /// Whether the handler can stop or change what happens on the event `spec`. One that only
    /// approves cannot: without it nothing more gets through.
    pub(super) fn is_gate(&self, spec: &EventSpec) -> bool {
        // While the user is asked, a change comes only with an approval.
        let approves = |effect| {
            effect == Effect::Allow
                || effect == Effect::Rewrite && spec.kind == EventKind::PermissionAsked
        };
        let effects = spec.effects.iter().copied();
        let mut gating =
            effects.filter(|&effect| effect.gates() && !approves(effect) && self.may(effect, spec));
        if self.hook.handler.kind() != HandlerKind::Command {
            return gating.next().is_some();
        }
        let may_hide = || self.signs().is_none_or(Signs::may_hide_a_refusal);
        // After a call, an objection is only feedback. Whatever does more needs a key that would show.
        gating.any(|effect| match effect {
            _ if !self.answers(effect, spec).is_empty() => true,
            Effect::Block | Effect::KeepGoing => may_hide(),
            _ => self.code().is_none_or(|code| !code.is_whole) && !self.unread().is_empty(),
        })
    }
}
