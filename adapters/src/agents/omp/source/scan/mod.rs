//! Reads a module without running it, to find its handlers, tools and imports.

mod function;
mod handler;
mod imports;
mod losses;
mod members;
mod names;
mod outline;
mod reach;
#[cfg(test)]
mod tests;

use hookspan_core::{Diagnostic, Fault, Places, adapter::Scan};
use oxc_span::Span;

pub(crate) use self::{
    function::{Function, chain, literal, tool_tested},
    imports::{File, is_installed, parse},
    members::{is_own_package, omp_has},
    outline::Argument,
};
use self::{
    handler::Handler,
    imports::Closure,
    losses::Lost,
    members::Support,
    names::EVERYWHERE,
    outline::Call,
    reach::{Place, Reach, Tracer, Use},
};
use super::rules;
use crate::agents::omp::host::capabilities::MEMBER_MISSING;

pub(crate) fn scan(portable: &str, places: &Places) -> Scan {
    examine(portable, places).0
}

/// The reasons why a module cannot run in the worker on this machine.
pub(crate) fn obstacles(portable: &str, places: &Places) -> Vec<Fault> {
    let (scan, mut faults) = examine(portable, places);
    let is_absent = |error: &&Diagnostic| {
        [&rules::MISSING_MODULE, &rules::MISSING_IMPORT].contains(&error.rule)
    };
    let fault = |error: &Diagnostic| Fault::new(&error.file, &error.message, error.rule.fix);
    faults.extend(scan.errors.iter().filter(is_absent).map(fault));
    faults
}

/// Scans a module. Also returns the faults that stop it in the worker although omp loads it.
fn examine(portable: &str, places: &Places) -> (Scan, Vec<Fault>) {
    let mut scan = Scan::default();
    let mut faults = Vec::new();
    match File::read(&places.resolve(portable), places) {
        Ok(file) => {
            let closure = imports::follow(file, places, &mut scan);
            for (_, cause) in read_factory(&closure, &mut scan) {
                let cause = format!("while it loads it uses {cause}, which only omp has");
                let way_out = "Catch the error there, or do without that part.";
                faults.push(Fault::new(portable, cause, way_out));
            }
            let fault = |it: &Diagnostic| Fault::new(&it.file, &it.message, it.rule.fix);
            faults.extend(closure.absent.iter().map(fault));
        }
        Err(why) if *why.rule == rules::NOT_READ => scan.unread.push(why),
        Err(error) => scan.errors.push(error),
    }
    scan.incomplete |= !scan.unread.is_empty();
    (scan, faults)
}

/// Fills in `scan`. Returns the unsupported parts of omp's API that the module always uses while loading.
fn read_factory(closure: &Closure, scan: &mut Scan) -> Vec<Lost> {
    let file = &closure.files[0];
    let tracer = Tracer::new(closure);
    let exported = match &file.outline.default_export {
        None | Some(Argument::Object(_) | Argument::Text(_)) => {
            let message = "it has no default export that is a function".into();
            scan.errors.push(file.finding(&rules::NO_DEFAULT_EXPORT, Span::empty(0), message));
            return Vec::new();
        }
        Some(exported) => exported,
    };
    let top = Place { file: 0, span: EVERYWHERE };
    let mut losses = losses::of_packages(&tracer);
    let Some((home, factory)) = tracer.function(exported, top) else {
        scan.incomplete = true;
        scan.losses = losses::distinct(losses.iter().map(|(_, lost)| lost));
        return Vec::new();
    };
    let of_pi = tracer.uses(home, factory, 0);
    let mut module =
        Module { tracer: &tracer, handlers: Vec::new(), tools: Vec::new(), ignored: Vec::new() };
    for one in &of_pi {
        scan.incomplete |= !module.record_use(one, scan);
    }
    let mut of_ctx: Vec<_> = module.handlers.iter().flat_map(|it| it.of_ctx.clone()).collect();
    // Code that receives `ctx` by a route that the scan cannot follow nearly always calls it `ctx` too.
    if scan.incomplete
        || !scan.tools.is_empty()
        || !module.handlers.iter().all(Handler::can_follow_ctx)
    {
        let all =
            (0..closure.files.len()).flat_map(|file| tracer.references(Place { file, ..top }));
        of_ctx.extend(
            all.filter(|it| it.1 == "ctx").map(|(place, _, members)| Use { place, members }),
        );
    }
    losses.extend(losses::of_members(&of_pi, &of_ctx, scan));
    let at_load =
        module.assign_losses(&losses, &of_pi, Place { file: home, span: factory.span }, scan);
    if !tracer.spend(0) {
        let why = "its handlers add up to more code than can be followed".into();
        scan.unread.push(file.finding(&rules::NOT_READ, Span::empty(0), why));
        scan.listeners.clear();
    }
    at_load
}

/// The handlers and tools that a factory registers.
struct Module<'a> {
    tracer: &'a Tracer<'a>,
    handlers: Vec<Handler<'a>>,
    /// Its calls of `registerTool`.
    tools: Vec<Place>,
    /// The arguments of registrations that other agents ignore, which never run there.
    ignored: Vec<Place>,
}

impl<'a> Module<'a> {
    /// Records one use of `pi`. Returns false if it may register something that the scan cannot see.
    fn record_use(&mut self, one: &Use<'a>, scan: &mut Scan) -> bool {
        let files = &self.tracer.closure.files;
        let file = one.place.file;
        let calls = &files[file].outline.calls;
        let is_its = |call: &&Call| call.callee_span == one.place.span;
        let call = self.tracer.spend(calls.len()).then(|| calls.iter().find(is_its)).flatten();
        let arguments = || call.iter().flat_map(|it| &it.spans).map(|&span| Place { file, span });
        match (one.members, call.map_or(&[][..], |call| &call.arguments)) {
            ("on", [Argument::Text(event), handler, ..]) => {
                let function = self.tracer.function(handler, one.place);
                self.tracer.spend(files[file].text.len() / 64);
                self.handlers.push(Handler {
                    event,
                    // A row names the module's own file, so a line of another would mislead.
                    line: if file == 0 { files[0].position(one.place.span).line } else { 1 },
                    function,
                    reach: self.tracer.reach(arguments().skip(1).collect()),
                    of_ctx: function
                        .map(|(file, it)| self.tracer.uses(file, it, 1))
                        .unwrap_or_default(),
                });
            }
            ("registerTool", [Argument::Object(Some(name)), ..]) => {
                scan.tools.push(name.clone());
                self.tools.extend(arguments());
            }
            ("events.on", [Argument::Text(channel), ..]) if channel.starts_with("task:") => {
                scan.losses.push((&MEMBER_MISSING, format!("the channel `{channel}`")));
            }
            (member, _) if members::support("pi", member) == Support::Ignored => {
                self.ignored.extend(arguments());
            }
            (member, _) => {
                return !matches!(member.split('.').next(), Some("" | "on" | "registerTool"));
            }
        }
        true
    }

    /// Assigns each loss to the handlers that reach it. A loss that may occur while loading, or that no
    /// handler reaches, goes to the whole module. Returns the losses that always fail the load.
    fn assign_losses(
        &self,
        losses: &[(Place, Lost)],
        of_pi: &[Use<'_>],
        factory: Place,
        scan: &mut Scan,
    ) -> Vec<Lost> {
        let tracer = self.tracer;
        let holds = |reach: &Reach, place| tracer.spend(reach.size()) && reach.holds(place);
        for handler in &self.handlers {
            let mut listener = handler.listener(of_pi, tracer);
            let own = losses.iter().filter(|(place, _)| holds(&handler.reach, *place));
            listener.losses.extend(losses::distinct(own.map(|(_, lost)| lost)));
            scan.listeners.push(listener);
        }
        let outline = |place: Place| &tracer.closure.files[place.file].outline;
        let runs_at_load = |place: Place| {
            tracer.spend(outline(place).functions.len());
            let function = Place { span: outline(place).names.function_at(place.span), ..place };
            function == factory || function.span == EVERYWHERE
        };
        let is_called = |place: &Place| {
            tracer.spend(outline(*place).calls.len());
            outline(*place).calls.iter().any(|call| call.callee_span == place.span)
        };
        let callees = tracer.references(Place { span: EVERYWHERE, ..factory }).map(|it| it.0);
        let called = if losses.is_empty() {
            Vec::new()
        } else {
            callees.filter(|it| runs_at_load(*it) && is_called(it)).collect()
        };
        let [loading, tools, ignored] =
            [called, self.tools.clone(), self.ignored.clone()].map(|it| tracer.reach(it));
        let is_shared = |place: Place| {
            let is_owned = holds(&ignored, place)
                || holds(&tools, place)
                || self.handlers.iter().any(|it| holds(&it.reach, place));
            // A function that registers handlers runs while loading, but the handlers inside it do not.
            let in_handler = self
                .handlers
                .iter()
                .filter_map(|it| it.function.filter(|(_, function)| function.name.is_none()))
                .any(|(file, it)| Place { file, span: it.span }.holds(place));
            let is_ignored = self.ignored.iter().any(|it| it.holds(place));
            runs_at_load(place) || !is_owned || holds(&loading, place) && !in_handler && !is_ignored
        };
        let shared = losses
            .iter()
            .filter(|(place, _)| tracer.spend(self.handlers.len()) && is_shared(*place));
        let of_tools = losses.iter().filter(|(place, _)| holds(&tools, *place));
        scan.tool_losses = losses::distinct(of_tools.map(|(_, lost)| lost));
        let channels = std::mem::take(&mut scan.losses);
        scan.losses = losses::distinct(channels.iter().chain(shared.map(|(_, lost)| lost)));
        let is_sure = |place: Place| {
            runs_at_load(place) && is_called(&place) && outline(place).is_unconditional(place.span)
        };
        let fatal =
            losses.iter().filter(|(place, lost)| *lost.0 == MEMBER_MISSING && is_sure(*place));
        losses::distinct(fatal.map(|(_, lost)| lost))
    }
}
