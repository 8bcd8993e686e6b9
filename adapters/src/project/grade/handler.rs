//! Works out what one handler loses under a host.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use hookspan_core::{
    ActionKind, Adapter, Effect, EventKind, HandlerKind, Hook, Loss, Matcher, OnFailure, OwnerKind,
    Places,
    adapter::{EventSpec, Fact, Gap, Limit, Listener, When},
};

use super::code::HandlerCode;
use crate::{
    evidence::Evidence,
    loss::{
        DEAD_AT_HOME, FIELD_MISSING, NO_SUCH_EVENT, NO_SUCH_SUBJECT, NO_SUCH_TOOL, OWNER_UNKNOWN,
        SOME_EVENTS, UNKNOWN_EVENT, WEB_SEARCH_OFF,
    },
    project::observed::Observation,
};

/// The result of each [`When::Configured`] test, by the address of its function. A test reads the
/// host's settings, which may include the file that holds all the hooks.
pub(super) type ConfiguredCache = RefCell<BTreeMap<usize, bool>>;

/// Grades one handler for one host.
pub(super) struct Grading<'a> {
    pub(super) hook: &'a Hook,
    pub(super) listener: &'a Listener,
    pub(super) matcher: Matcher,
    pub(super) home: &'a Adapter,
    pub(super) host: &'a Adapter,
    pub(super) places: &'a Places,
    pub(super) configured: &'a ConfiguredCache,
    pub(super) code: HandlerCode<'a>,
}

/// What one handler loses.
#[derive(Default)]
pub(super) struct Losses {
    /// Each with details, if there are any.
    pub(super) list: Vec<(&'static Loss, String)>,
    /// By code.
    pub(super) evidence: BTreeMap<&'static str, Vec<Evidence>>,
}

impl Losses {
    pub(super) fn only(loss: &'static Loss, detail: String) -> Self {
        Self { list: vec![(loss, detail)], ..Self::default() }
    }

    fn add(&mut self, loss: &'static Loss, detail: String, evidence: Vec<Evidence>) {
        self.list.push((loss, detail));
        let all = self.evidence.entry(loss.code).or_default();
        all.extend(evidence);
        all.sort();
        all.dedup();
    }
}

impl Grading<'_> {
    /// Whether the handler's answer can stop or change what happens at home.
    pub(super) fn is_gate(&self) -> bool {
        let has_refused = |spec: &EventSpec| {
            let seen = |&effect: &Effect| self.observed(When::Answers(effect)).is_some();
            [Effect::Block, Effect::Ask, Effect::Defer, Effect::Halt].iter().any(seen)
                || self.observed(When::ObjectsOften(0)).is_some()
                    && spec.effects.contains(&Effect::KeepGoing)
        };
        self.live_specs().is_ok_and(|specs| {
            specs.iter().any(|spec| self.code.is_gate(spec) || has_refused(spec))
        })
    }

    /// Whether the handler's type and event allow it to be a gate, whatever its code shows.
    pub(super) fn may_gate(&self) -> bool {
        let gates = |spec: &&EventSpec| {
            spec.effects.iter().any(|&effect| effect.gates() && self.code.may(effect, spec))
        };
        self.live_specs().is_ok_and(|specs| specs.iter().any(gates))
    }

    /// Whether the host's table gives it `loss`. This reads no more code than that loss needs.
    pub(super) fn suffers(&self, loss: &Loss) -> bool {
        self.live_specs().unwrap_or_default().iter().any(|spec| {
            let mut limits = self.limits(spec).filter(|limit| limit.loss == loss);
            limits.any(|limit| self.evidence_for(limit, spec).is_some())
                && (!spec.kind.concerns_tool() || self.sees_a_tool(spec))
        })
    }

    fn limits(&self, spec: &EventSpec) -> impl Iterator<Item = &'static Limit> {
        let table = self.host.host.info().capabilities;
        let all = table
            .event(spec.kind)
            .into_iter()
            .flat_map(|row| row.limits.iter().chain(table.limits));
        // The limits that weaken a guard on calls are about what a shell or a script does. A
        // permission rule sees no more of that at home.
        let is_rule = self.hook.rule().is_some();
        all.filter(move |limit| !(is_rule && limit.loss.grade.weakens()))
    }

    pub(super) fn losses(&self) -> Losses {
        let specs = match self.live_specs() {
            Ok(specs) => specs,
            Err((loss, detail)) => return Losses::only(loss, detail),
        };
        if self.home.system == self.host.system {
            return Losses::default();
        }
        let table = self.host.host.info().capabilities;
        if let Some(owner) = &self.hook.origin.owner {
            let needed = match owner.kind {
                OwnerKind::Skill => Fact::ActiveSkill,
                OwnerKind::Command => Fact::ActiveCommand,
                _ => Fact::ActiveAgent,
            };
            if !table.facts.contains(&needed) {
                return Losses::only(
                    &OWNER_UNKNOWN,
                    format!("the {} `{}`", owner.kind.name(), owner.name),
                );
            }
        }
        let mut losses = Losses { list: self.listener.losses.clone(), ..Losses::default() };
        let mut missing = Vec::new();
        for spec in &specs {
            let Some(capability) = table.event(spec.kind) else {
                missing.push(spec.kind);
                continue;
            };
            if let Some(subjects) = capability.subjects
                && !subjects.iter().any(|subject| {
                    spec.subject.is_none_or(|only| only == *subject)
                        && (!spec.uses_matcher || self.matcher.matches(subject))
                })
            {
                return Losses::only(&NO_SUCH_SUBJECT, format!("it has {}", subjects.join(", ")));
            }
            for limit in self.limits(spec) {
                if let Some(evidence) = self.evidence_for(limit, spec) {
                    losses.add(limit.loss, String::new(), evidence);
                }
            }
            // The host does have a web search, although no hook can see it.
            let guards_search = losses.list.iter().any(|(loss, _)| **loss == WEB_SEARCH_OFF);
            if spec.kind.concerns_tool() && !self.sees_a_tool(spec) && !guards_search {
                // A tool that the host lacks is as good as denied.
                return match self.hook.rule() {
                    Some(_) => Losses::default(),
                    None => Losses::only(&NO_SUCH_TOOL, String::new()),
                };
            }
        }
        if missing.len() == specs.len() {
            return Losses::only(&NO_SUCH_EVENT, String::new());
        }
        self.add_missing_fields(specs[0], &mut losses);
        if !missing.is_empty() {
            missing.dedup();
            let names: Vec<_> = missing.iter().map(|kind| kind.name()).collect();
            losses.list.push((&SOME_EVENTS, format!("it lacks {}", names.join(", "))));
        }
        losses
    }

    /// Adds the loss for fields that the handler decides on and the host cannot supply.
    fn add_missing_fields(&self, spec: &EventSpec, losses: &mut Losses) {
        let told = self.host.host.info().capabilities.facts;
        let filter = self.tool_filter(spec);
        let applies = |gap: &&Gap| {
            gap.unless.is_none_or(|fact| !told.contains(&fact))
                && gap.is_on(spec.name, |tool| filter.matches(tool))
                && (gap.beside.is_empty() || gap.beside.iter().any(|name| self.code.mentions(name)))
        };
        let mut fields = BTreeSet::new();
        let mut evidence = Vec::new();
        for gap in self.home.home().into_iter().flat_map(|home| home.info().gaps).filter(applies) {
            let found = self.code.decides_on(gap.field);
            fields.extend((!found.is_empty()).then_some(gap.field));
            evidence.extend(found);
        }
        if !fields.is_empty() {
            losses.add(&FIELD_MISSING, Vec::from_iter(fields).join(", "), evidence);
        }
    }

    /// The rows of the home's table that reach this handler, or why none does.
    fn live_specs(&self) -> Result<Vec<&'static EventSpec>, (&'static Loss, String)> {
        let mut specs: Vec<_> =
            self.home.events().iter().filter(|spec| spec.name == self.listener.event).collect();
        if specs.is_empty() {
            return Err((&UNKNOWN_EVENT, String::new()));
        }
        let as_documented = self.hook.module().is_some_and(|module| module.as_documented);
        specs.retain(|spec| {
            (!spec.dead || as_documented)
                && self.listener.kinds.as_ref().is_none_or(|kinds| kinds.contains(&spec.kind))
                && !(self.listener.skips_failures && spec.kind == EventKind::ToolFailed)
        });
        match (specs.first(), self.matcher.error()) {
            (None, _) => Err((&DEAD_AT_HOME, "the agent never raises this event".into())),
            (Some(spec), Some(why)) if spec.uses_matcher => {
                Err((&DEAD_AT_HOME, format!("the matcher is not a valid regex ({why})")))
            }
            _ => Ok(specs),
        }
    }

    fn may_refuse(&self, spec: &EventSpec) -> bool {
        let has_the_words = || {
            let words = self.home.settings().map(|settings| settings.answer_words().refuse);
            words.is_none_or(|words| words.iter().any(|word| self.code.may_mention(word)))
        };
        self.code.may(Effect::Block, spec)
            && (self.hook.handler.kind() != HandlerKind::Command
                || self.hook.options.on_failure == Some(OnFailure::Block)
                || has_the_words())
    }

    fn observed(&self, when: When) -> Option<Evidence> {
        Observation::of(self.hook, &self.listener.event, when, self.places)?.evidence()
    }

    /// The lines of code that show a condition. `None` if it is one that needs no evidence.
    pub(super) fn shown(&self, when: When, spec: &EventSpec) -> Option<Vec<Evidence>> {
        match when {
            When::Answers(effect) => Some(self.code.answers(effect, spec)),
            When::ObjectsOften(_) => Some(self.code.objects_often(spec)),
            When::DecidesOn(fields) => {
                Some(fields.iter().flat_map(|field| self.code.decides_on(field)).collect())
            }
            _ => None,
        }
    }

    /// `None` if the handler does not suffer `limit`. The list is empty if the limit needs no evidence.
    fn evidence_for(&self, limit: &Limit, spec: &EventSpec) -> Option<Vec<Evidence>> {
        if !self.fits(limit, spec) {
            return None;
        }
        let mut evidence = Vec::new();
        for &when in limit.when {
            match self.shown(when, spec) {
                Some(lines) if lines.is_empty() => evidence.push(self.observed(when)?),
                lines => evidence.extend(lines.into_iter().flatten()),
            }
        }
        Some(evidence)
    }

    /// Whether those conditions of `limit` hold that need no evidence.
    pub(super) fn fits(&self, limit: &Limit, spec: &EventSpec) -> bool {
        limit.when.iter().all(|&when| self.may_hold(when, spec))
    }

    fn may_hold(&self, when: When, spec: &EventSpec) -> bool {
        match when {
            When::Answers(_) | When::ObjectsOften(_) | When::DecidesOn(_) => true,
            When::Effect(effect) => self.code.may(effect, spec),
            When::ReplacesResult => {
                let words =
                    self.home.home().map(|home| home.info().result_words).unwrap_or_default();
                self.code.may(Effect::Rewrite, spec)
                    && (words.is_empty() || words.iter().any(|word| self.code.may_mention(word)))
            }
            When::Refuses(wanted) => self.may_refuse(spec) == wanted,
            When::Action(kind) if spec.kind == EventKind::ShellEnv => kind == ActionKind::Run,
            When::Action(kind) => spec.kind.concerns_tool() && self.sees(kind, spec),
            When::NoAction(kind) => spec.kind.concerns_tool() && !self.sees(kind, spec),
            When::Subject(subject) => {
                spec.uses_matcher && !self.matcher.is_everything() && self.matcher.matches(subject)
            }
            When::Includes(subject) => spec.uses_matcher && self.matcher.matches(subject),
            When::Handler(kind) => self.hook.handler.kind() == kind,
            When::SlowerThan(limit) => {
                !self.hook.options.in_background()
                    && self.hook.options.time_limit().is_some_and(|own| own > limit)
            }
            When::Configured(test) => *self
                .configured
                .borrow_mut()
                .entry(test as usize)
                .or_insert_with(|| test(self.places)),
            When::Mentions(names) => names.iter().any(|name| self.code.may_mention(name)),
            When::Rewakes => self.hook.options.rewake == Some(true),
            When::Background => self.hook.options.in_background(),
        }
    }

    /// The test that picks this handler's tools: its matcher, or the names that its text compares with.
    fn tool_filter(&self, spec: &EventSpec) -> Cow<'_, Matcher> {
        match &self.listener.tools {
            Some(names) => Cow::Owned(Matcher::new(Some(&names.join("|")))),
            None if spec.uses_matcher => Cow::Borrowed(&self.matcher),
            None => Cow::Owned(Matcher::new(None)),
        }
    }

    fn sees(&self, kind: ActionKind, spec: &EventSpec) -> bool {
        let filter = self.tool_filter(spec);
        match kind {
            // Such a tool keeps its host's name, so only a broad filter or that exact name matches it.
            ActionKind::Other => filter.names().is_none_or(|names| {
                names.iter().any(|name| {
                    self.host
                        .tools
                        .table()
                        .iter()
                        .any(|tool| tool.name == name && tool.kinds.contains(&kind))
                })
            }),
            _ => filter.may_see(kind, self.home.tools),
        }
    }

    fn sees_a_tool(&self, spec: &EventSpec) -> bool {
        let filter = self.tool_filter(spec);
        filter.may_see(ActionKind::Mcp, self.home.tools)
            || self.host.tools.table().iter().any(|tool| {
                let shown = |&kind: &ActionKind| match kind {
                    ActionKind::Other => filter.matches(tool.name),
                    _ => filter.may_see(kind, self.home.tools),
                };
                tool.kinds.iter().any(shown) || (tool.kinds.is_empty() && filter.matches(tool.name))
            })
    }
}
