//! How waiting for a handler ends: with a reply, with trouble, or in the background.

use std::{io, sync::Arc, thread};

use super::{Shared, context::HomeContext, log, process, running::Expected};
use crate::{
    Adapter, Event, Hook,
    adapter::{EventSpec, Failure, Home, Launch, Reply},
    combine,
};

/// How waiting for a handler ended.
pub(super) enum Ending {
    /// It answered or failed; its home says what that means.
    Replied(Reply),
    /// hookspan itself failed, for this cause.
    Broken(String),
    /// It goes on in the background.
    Later(Later),
}

/// The rest of a handler's run.
pub(super) struct Later {
    pub(super) shared: Arc<Shared>,
    pub(super) finish: Box<dyn FnOnce() -> Ending + Send>,
}

impl Ending {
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
        let (program, project) = (&launch.program, &shared.setup.places.project);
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

impl Later {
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
        let expected = Expected::new(&shared, hook.options.rewake == Some(true));
        // Without a thread the handler cannot run, and nothing waits for it that could be told.
        let _ = thread::Builder::new().spawn(move || {
            let _expected = expected;
            let reply = loop {
                match finish() {
                    Ending::Replied(reply) => break reply,
                    Ending::Broken(cause) => break Reply::Failed(Failure::Error(cause)),
                    Ending::Later(rest) => finish = rest.finish,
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
