//! The ways in which a handler can complete: it replies, hookspan fails, or it goes on in the background.

use std::{io, sync::Arc, thread};

use super::{Shared, context::HomeContext, log, process, running::BackgroundJob};
use crate::{
    Adapter, Event, Hook,
    adapter::{EventSpec, Failure, Home, Launch, Reply},
    combine,
};

/// How waiting for a handler ended.
pub(super) enum Completion {
    /// It answered or failed; its home says what that means.
    Replied(Reply),
    /// hookspan itself failed, for this cause.
    Broken(String),
    /// It goes on in the background.
    Background(Background),
}

/// The rest of a handler's run.
pub(super) struct Background {
    pub(super) shared: Arc<Shared>,
    pub(super) finish: Box<dyn FnOnce() -> Completion + Send>,
}

impl Completion {
    pub(super) fn text(text: Result<String, Failure>) -> Self {
        match text {
            Err(Failure::Unavailable(cause)) => Self::Broken(cause),
            text => Self::Replied(text.map_or_else(Reply::Failed, Reply::Text)),
        }
    }

    /// The handler's own failure.
    pub(super) fn failed(why: impl Into<String>) -> Self {
        Self::text(Err(Failure::Error(why.into())))
    }

    /// A failure of the handler's own only where it would not have started at home either.
    pub(super) fn not_started(shared: &Shared, launch: &Launch, error: &io::Error) -> Self {
        let program = &launch.program;
        let project = &shared.setup.places.project;
        if process::is_hooks_own(&shared.setup, launch, error) {
            Self::failed(format!("cannot start `{program}`: {error}"))
        } else if project.is_dir() {
            Self::Broken(format!("it cannot start `{program}`: {error}. Try again"))
        } else {
            Self::Broken(format!(
                "{} is gone. Start the agent again in the project's folder",
                project.display()
            ))
        }
    }
}

impl Background {
    /// Waits on a thread of its own, and hands the outcome to the host.
    pub(super) fn deliver_to(
        self,
        home: &'static dyn Home,
        host: Adapter,
        spec: &'static EventSpec,
        event: Event,
        mut hook: Hook,
    ) {
        let Self { shared, mut finish } = self;
        hook.options.background = Some(true);
        let expected = BackgroundJob::new(&shared, hook.options.rewake == Some(true));
        // Without a thread the handler cannot run, and nothing waits for it that could be told.
        let _ = thread::Builder::new().spawn(move || {
            let _expected = expected;
            let reply = loop {
                match finish() {
                    Completion::Replied(reply) => break reply,
                    Completion::Broken(cause) => break Reply::Failed(Failure::Error(cause)),
                    Completion::Background(rest) => finish = rest.finish,
                }
            };
            let context = HomeContext::new(&shared, &host);
            if let Some(mut exchange) = home.open(spec, &event, &context) {
                let outcome = combine(&spec.policy, [exchange.interpret(&hook, reply)]);
                log::late(&shared, &hook, &outcome);
                shared.setup.services.deliver(&event.session, outcome);
            }
        });
    }
}
