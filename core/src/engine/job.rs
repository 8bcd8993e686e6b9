//! Runs one configured handler of any type, now or in the background.

use std::{io, path::Path, sync::Arc, thread, time::Duration};

use super::{Shared, groups::Expected, http, log, mcp, private, process};
use crate::{
    Adapter, Event, Hook, Places, Session,
    adapter::{Context, EventSpec, Failure, Job, Reply, Services},
    combine,
};

/// Stands in for no limit where an interface needs one.
const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A handler that is ready to start, on any thread.
pub(super) struct Task {
    pub(super) shared: Arc<Shared>,
    pub(super) job: Result<Job, String>,
    pub(super) payload: Arc<String>,
    pub(super) session: Session,
    pub(super) timeout: Option<Duration>,
    pub(super) status: Option<String>,
    pub(super) in_background: bool,
}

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
    shared: Arc<Shared>,
    finish: Box<dyn FnOnce() -> Ending + Send>,
}

impl Task {
    pub(super) fn run(mut self) -> Ending {
        let shared = Arc::clone(&self.shared);
        if std::mem::take(&mut self.in_background) {
            self.status = None;
            // Counted from now, so that an engine dropped before the thread starts still waits for it.
            let expected = Expected::new(&shared);
            let finish = Box::new(move || {
                let _expected = expected;
                self.run()
            });
            return Ending::Later(Later { shared, finish });
        }
        let Some(status) = self.status.take() else { return self.wait() };
        let session = self.session.clone();
        shared.setup.services.show_status(&session, Some(&status));
        let ending = self.wait();
        shared.setup.services.show_status(&session, None);
        ending
    }

    fn wait(self) -> Ending {
        let Self { shared, job, payload, session, timeout, .. } = self;
        let limit = timeout.map_or(A_DAY, |timeout| timeout.min(A_DAY));
        let text = match job {
            Ok(Job::Process(launch)) => {
                match process::Running::start(&shared, &launch, payload, limit) {
                    Ok(running) => return watch(shared, running),
                    Err(error) => {
                        Err(Failure::Error(format!("cannot start `{}`: {error}", launch.program)))
                    }
                }
            }
            Ok(Job::Http { url, headers }) => http::post(&url, &headers, &payload, limit),
            Ok(Job::Judge(question)) => shared.setup.services.judge(&question, &session, limit),
            Ok(Job::Mcp { server, tool, arguments }) => {
                mcp::call(&shared, &server, &tool, arguments, limit)
            }
            Ok(Job::Module) => {
                return Ending::Broken(
                    "a handler is of a type that its system does not have".into(),
                );
            }
            Ok(Job::Broken(cause)) => return Ending::Broken(cause),
            Err(why) => Err(Failure::Error(why)),
        };
        Ending::Replied(text.map_or_else(Reply::Failed, Reply::Text))
    }
}

fn watch(shared: Arc<Shared>, mut running: process::Running) -> Ending {
    match running.drive() {
        Ok(Some(reply)) => Ending::Replied(reply),
        Ok(None) => Ending::Later(Later {
            shared: Arc::clone(&shared),
            finish: Box::new(move || watch(shared, running)),
        }),
        Err(error) => Ending::Broken(error.to_string()),
    }
}

impl Later {
    /// Waits on a thread of its own, and hands the outcome to the host.
    pub(super) fn deliver_to(
        self,
        home: Adapter,
        host: Adapter,
        spec: &'static EventSpec,
        event: Event,
        mut hook: Hook,
    ) {
        let Self { shared, mut finish } = self;
        hook.options.background = Some(true);
        let expected = Expected::new(&shared);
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
            let lent = Lent { shared: &shared, host: &host };
            if let Some(mut exchange) = home.home.open(spec, &event, &lent) {
                let outcome = combine(&spec.policy, [exchange.interpret(&hook, reply)]);
                log::late(&shared, &hook, &outcome);
                shared.setup.services.deliver(&event.session, outcome);
            }
        });
    }
}

/// What a home is lent during an event.
pub(super) struct Lent<'a> {
    pub(super) shared: &'a Shared,
    pub(super) host: &'a Adapter,
}

impl Context for Lent<'_> {
    fn places(&self) -> &Places {
        &self.shared.setup.places
    }

    fn var(&self, name: &str) -> Option<String> {
        self.shared.setup.var(name)?.into_string().ok()
    }

    fn agent_pid(&self) -> u32 {
        self.shared.setup.agent_pid
    }

    fn scratch(&self) -> io::Result<&Path> {
        if let Some(scratch) = self.shared.scratch.get() {
            return Ok(scratch.path());
        }
        let made = private::scratch(&self.shared.setup)?;
        Ok(self.shared.scratch.get_or_init(|| made).path())
    }

    fn services(&self) -> &dyn Services {
        self.shared.setup.services.as_ref()
    }

    fn host(&self) -> &Adapter {
        self.host
    }
}
