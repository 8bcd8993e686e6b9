//! Works out what one handler loses under a host.

use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use hookspan_core::{
    ActionKind, Adapter, Effect, EventKind, Grade, HandlerKind, Hook, Loss, Matcher, OnFailure,
    OwnerKind, Places,
    adapter::{AnswerWords, EventSpec, Fact, Gap, Limit, Listener, When},
};

use crate::loss::{
    DEAD_AT_HOME, FIELD_MISSING, FIELD_UNCHECKED, NO_SUCH_EVENT, NO_SUCH_SUBJECT, NO_SUCH_TOOL,
    OWNER_UNKNOWN, SOME_EVENTS, UNKNOWN_EVENT, WEB_SEARCH_OFF,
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
    /// The names in a configured hook's code, read when a loss first depends on them.
    pub(super) words: OnceCell<Option<BTreeSet<String>>>,
}

impl Grading<'_> {
    /// Whether the handler is a gate, and its losses.
    pub(super) fn grade(&self) -> (bool, Vec<(&'static Loss, String)>) {
        let specs = match self.live_specs() {
            Ok(specs) => specs,
            // A hook that never fires at home is not a gate.
            Err(loss) => return (false, vec![loss]),
        };
        let gate = specs.iter().any(|spec| {
            spec.effects.iter().any(|&effect| effect.gates() && self.may(effect, spec))
        });
        if self.home.system == self.host.system {
            return (gate, Vec::new());
        }
        let table = self.host.host.info().capabilities;
        if let Some(owner) = &self.hook.origin.owner {
            let needed = match owner.kind {
                OwnerKind::Skill => Fact::ActiveSkill,
                OwnerKind::Command => Fact::ActiveCommand,
                _ => Fact::ActiveAgent,
            };
            if !table.facts.contains(&needed) {
                return (
                    gate,
                    vec![(&OWNER_UNKNOWN, format!("the {} `{}`", owner.kind.name(), owner.name))],
                );
            }
        }
        let mut losses = self.listener.losses.clone();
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
                return (gate, vec![(&NO_SUCH_SUBJECT, format!("it has {}", subjects.join(", ")))]);
            }
            let limits = capability.limits.iter().chain(table.limits);
            let suffered =
                limits.filter(|limit| limit.when.iter().all(|when| self.holds(*when, spec)));
            let suffered = suffered.filter(|limit| !self.is_idle_note(limit, spec));
            losses.extend(suffered.map(|limit| (limit.loss, String::new())));
            // The host does have a web search, although no hook can see it.
            let guards_search = losses.iter().any(|(loss, _)| **loss == WEB_SEARCH_OFF);
            if spec.kind.concerns_tool() && !self.sees_a_tool(spec) && !guards_search {
                return (gate, vec![(&NO_SUCH_TOOL, String::new())]);
            }
        }
        if missing.len() == specs.len() {
            return (gate, vec![(&NO_SUCH_EVENT, String::new())]);
        }
        losses.extend(self.gaps(specs[0]));
        if !missing.is_empty() {
            missing.dedup();
            let names: Vec<_> = missing.iter().map(|kind| kind.name()).collect();
            losses.push((&SOME_EVENTS, format!("it lacks {}", names.join(", "))));
        }
        (gate, losses)
    }

    /// The loss for fields that the handler may read and the host cannot supply.
    fn gaps(&self, spec: &EventSpec) -> Option<(&'static Loss, String)> {
        let told = self.host.host.info().capabilities.facts;
        let filter = self.tool_filter(spec);
        let applies = |gap: &&Gap| {
            gap.unless.is_none_or(|fact| !told.contains(&fact))
                && gap.is_on(spec.name, |tool| filter.matches(tool))
                && (gap.beside.is_empty() || gap.beside.iter().any(|name| self.may_mention(name)))
                && self.may_mention(gap.field.rsplit('.').next().unwrap_or(gap.field))
        };
        let fields: BTreeSet<_> =
            self.home.home()?.info().gaps.iter().filter(applies).map(|gap| gap.field).collect();
        let fields = Vec::from_iter(fields).join(", ");
        (!fields.is_empty()).then(|| {
            (if self.words().is_some() { &FIELD_MISSING } else { &FIELD_UNCHECKED }, fields)
        })
    }

    fn words(&self) -> Option<&BTreeSet<String>> {
        match self.hook.module() {
            Some(_) => self.listener.words.as_ref(),
            None => self
                .words
                .get_or_init(|| self.home.settings()?.words(self.hook, self.places))
                .as_ref(),
        }
    }

    fn may_mention(&self, name: &str) -> bool {
        self.words().is_none_or(|words| words.contains(name))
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

    fn may(&self, effect: Effect, spec: &EventSpec) -> bool {
        let options = &self.hook.options;
        let possible = match self.hook.handler.kind() {
            _ if options.in_background() => effect == Effect::AddContext,
            HandlerKind::Prompt | HandlerKind::Agent => {
                matches!(effect, Effect::Block | Effect::KeepGoing | Effect::Halt)
            }
            _ => self.listener.effects.as_ref().is_none_or(|effects| effects.contains(&effect)),
        };
        possible && spec.effects.contains(&effect)
    }

    fn may_refuse(&self, spec: &EventSpec) -> bool {
        self.may(Effect::Block, spec)
            && (self.hook.handler.kind() != HandlerKind::Command
                || self.hook.options.on_failure == Some(OnFailure::Block)
                || self.may_answer(|words| words.refuse))
    }

    /// Whether `limit` is only a note about a kind of answer that the command's code never gives.
    fn is_idle_note(&self, limit: &Limit, spec: &EventSpec) -> bool {
        let is_never_given = |when: &When| match when {
            When::Effect(Effect::Halt) => !self.may_answer(|words| words.halt),
            When::Effect(Effect::Rewrite) if spec.kind == EventKind::BeforeTool => {
                !self.may_answer(|words| words.rewrite_input)
            }
            _ => false,
        };
        limit.loss.grade == Grade::Adapted
            && self.hook.handler.kind() == HandlerKind::Command
            && limit.when.iter().any(is_never_given)
    }

    /// Whether a command's code may contain one of the words that a kind of answer needs.
    fn may_answer(&self, needed: fn(&AnswerWords) -> &[&'static str]) -> bool {
        self.home.settings().is_none_or(|settings| {
            needed(settings.answer_words()).iter().any(|word| self.may_mention(word))
        })
    }

    fn holds(&self, when: When, spec: &EventSpec) -> bool {
        match when {
            When::Effect(effect) => self.may(effect, spec),
            When::ReplacesResult => {
                let words =
                    self.home.home().map(|home| home.info().result_words).unwrap_or_default();
                self.may(Effect::Rewrite, spec)
                    && (words.is_empty() || words.iter().any(|word| self.may_mention(word)))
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
            When::Mentions(names) => names.iter().any(|name| self.may_mention(name)),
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
