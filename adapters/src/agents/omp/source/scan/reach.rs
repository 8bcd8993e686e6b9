//! Traces, across a module's files, the code that a handler may run and the uses of `pi` and `ctx`.

use std::{
    cell::Cell,
    collections::{BTreeSet, HashSet},
};

use oxc_span::Span;

use super::{
    function::Function,
    imports::{Closure, File, Target},
    names::EVERYWHERE,
    outline::Argument,
};

/// The most steps that tracing one module may take.
const MAX_STEPS: usize = 20_000_000;

/// A span of code, with the number of its file in a [`Closure`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) file: usize,
    pub(super) span: Span,
}

impl Place {
    pub(super) fn holds(self, other: Self) -> bool {
        self.file == other.file && self.span.contains_inclusive(other.span)
    }
}

/// One use of an object.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub(super) place: Place,
    /// The members after its name. Empty if the object is passed on where it cannot be followed.
    pub(super) members: &'a str,
}

/// Some code, with all the code that it refers to, directly or not.
#[derive(Default)]
pub(super) struct Reach {
    places: Vec<Place>,
    /// Whether it refers to code that is not scanned, such as a package's.
    pub(super) calls_unread_code: bool,
}

impl Reach {
    pub(super) fn holds(&self, place: Place) -> bool {
        self.places.iter().any(|own| own.holds(place))
    }

    pub(super) fn size(&self) -> usize {
        self.places.len()
    }
}

/// Traces a module's code within a budget of steps.
pub(super) struct Tracer<'a> {
    pub(super) closure: &'a Closure,
    steps: Cell<usize>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(closure: &'a Closure) -> Self {
        Self { closure, steps: Cell::new(0) }
    }

    /// Counts `steps` against the budget. Returns false once the budget is exceeded.
    pub(super) fn spend(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_add(steps));
        self.steps.get() <= MAX_STEPS
    }

    fn file(&self, number: usize) -> &'a File {
        &self.closure.files[number]
    }

    /// Each name that is used in `place`, with the members that follow it.
    pub(super) fn references(
        &self,
        place: Place,
    ) -> impl Iterator<Item = (Place, &'a str, &'a str)> {
        let all = &self.file(place.file).outline.references;
        let first = all.partition_point(|(span, _)| span.start < place.span.start);
        let inside = all[first..].iter().take_while(move |(span, _)| span.start < place.span.end);
        inside.take_while(|_| self.spend(1)).map(move |(span, chain)| {
            let (name, members) = chain.split_once('.').unwrap_or((chain, ""));
            (Place { span: *span, ..place }, name, members)
        })
    }

    fn scope(&self, name: &str, place: Place) -> Span {
        let names = &self.file(place.file).outline.names;
        self.spend(names.cost(name));
        names.scope(name, place.span)
    }

    /// The code that gives a variable its value.
    fn values(&self, name: &str, scope: Place) -> Vec<Place> {
        let names = &self.file(scope.file).outline.names;
        if !self.spend(names.cost(name).saturating_pow(2)) {
            return Vec::new();
        }
        names.values(name, scope.span).into_iter().map(|span| Place { span, ..scope }).collect()
    }

    /// Where the name that a file imports as `local` comes from, and what it is called there.
    fn imported(&self, file: usize, local: &str) -> Option<(Target, Option<&'a str>)> {
        self.file(file).outline.imports.iter().find_map(|import| {
            self.spend(import.names.len() + 1);
            let (name, _) = import.names.iter().find(|(_, own)| own == local)?;
            Some((self.closure.target(file, import), name.as_deref()))
        })
    }

    /// The function that `value` is at `place`, if only one can be meant.
    pub(super) fn function(&self, value: &Argument, place: Place) -> Option<(usize, &'a Function)> {
        let Argument::Name(name) = value else {
            self.spend(self.file(place.file).outline.functions.len());
            return Some((place.file, self.file(place.file).outline.function(value)?));
        };
        let (name, scope) = match (self.scope(name, place), self.imported(place.file, name)) {
            (span, Some((Target::File(file), name))) if span == EVERYWHERE => {
                (name?, Place { file, span })
            }
            (span, _) => (&**name, Place { span, ..place }),
        };
        let [value] = self.values(name, scope)[..] else { return None };
        let functions = &self.file(value.file).outline.functions;
        self.spend(functions.len());
        let is_it = |it: &&Function| {
            it.name.as_deref() == Some(name) && value.span.contains_inclusive(it.span)
        };
        Some((value.file, functions.iter().filter(is_it).max_by_key(|it| it.span.size())?))
    }

    /// The uses of a function's parameter, in that function and in those that it is passed to.
    pub(super) fn uses(
        &self,
        file: usize,
        function: &'a Function,
        parameter: usize,
    ) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = vec![(file, function, parameter)];
        while let Some((file, function, parameter)) = waiting.pop() {
            let body = Place { file, span: function.span };
            if !seen.insert((body, parameter)) {
                continue;
            }
            let name = match function.parameters.get(parameter) {
                Some(Some(name)) => name,
                None if !self.references(body).any(|(_, name, _)| name == "arguments") => continue,
                _ => {
                    uses.push(Use { place: body, members: "" });
                    continue;
                }
            };
            // An inner parameter of the same name nearly always holds the same object.
            for (place, _, members) in self.references(body).filter(|(_, used, _)| used == name) {
                match members.is_empty().then(|| self.passed_to(place)).flatten() {
                    Some(next) => waiting.push(next),
                    None => uses.push(Use { place, members }),
                }
            }
        }
        let mut seen = HashSet::new();
        uses.retain(|one| seen.insert(one.place));
        uses.sort_by_key(|one| (one.place.file, one.place.span.start));
        uses
    }

    /// The function and the parameter that get the argument at `place`.
    fn passed_to(&self, place: Place) -> Option<(usize, &'a Function, usize)> {
        let calls = &self.file(place.file).outline.calls;
        self.spend(calls.len());
        let (call, parameter) = calls.iter().find_map(|call| {
            Some((call, call.spans.iter().position(|argument| *argument == place.span)?))
        })?;
        let (file, function) = self.function(&Argument::Name(call.callee.clone()), place)?;
        Some((file, function, parameter))
    }

    /// The code in `start`, and transitively the code that assigns each variable used there.
    pub(super) fn reach(&self, mut start: Vec<Place>) -> Reach {
        let mut reach = Reach::default();
        let mut variables = HashSet::new();
        let mut places = HashSet::new();
        while let Some(place) = start.pop() {
            if !places.insert(place) {
                continue;
            }
            reach.places.push(place);
            let mut targets = Vec::new();
            for (at, name, _) in self.references(place) {
                let scope = Place { span: self.scope(name, at), ..at };
                if variables.insert((name, scope)) {
                    start.extend(self.values(name, scope));
                    targets
                        .extend(self.imported(at.file, name).filter(|_| scope.span == EVERYWHERE));
                }
            }
            let imports = &self.file(place.file).outline.imports;
            self.spend(imports.len());
            let inside = imports.iter().filter(|import| place.span.contains_inclusive(import.span));
            targets.extend(inside.map(|import| (self.closure.target(place.file, import), None)));
            for (target, name) in targets {
                let Target::File(file) = target else {
                    reach.calls_unread_code |= target == Target::Unread;
                    continue;
                };
                let whole = Place { file, span: EVERYWHERE };
                let values = name.map(|name| self.values(name, whole)).unwrap_or_default();
                start.extend(if values.is_empty() { vec![whole] } else { values });
            }
        }
        reach
    }

    /// The names in the code and in its strings, without those in comments.
    pub(super) fn words(&self, reach: &Reach) -> BTreeSet<String> {
        let mut words = BTreeSet::new();
        for place in &reach.places {
            let File { text, outline, .. } = self.file(place.file);
            let mut start = place.span.start as usize;
            let end = text.len().min(place.span.end as usize);
            if !self.spend(end - start + outline.comments.len()) {
                break;
            }
            let comments = outline.comments.iter().filter(|it| place.span.contains_inclusive(**it));
            let gaps = comments.map(|it| (it.start as usize, it.end as usize)).chain([(end, end)]);
            for (stop, next) in gaps {
                let code = text.get(std::mem::replace(&mut start, next)..stop).unwrap_or_default();
                let names = code.split(|c: char| !c.is_alphanumeric() && c != '_');
                words.extend(names.filter(|name| !name.is_empty()).map(String::from));
            }
        }
        words
    }
}
