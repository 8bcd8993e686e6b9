//! Runs one configured handler of any type, now or in the background.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::{
    Shared,
    ending::{Ending, Later},
    http, process,
    running::{Expected, GLANCE, INTERRUPTED},
};
use crate::{
    Session,
    adapter::{Job, Launch},
};

/// Stands in for no limit where an interface needs one.
const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long to wait for other handlers to give back the descriptors or processes that one needs.
const SHORTAGE_PATIENCE: Duration = Duration::from_secs(10);

/// A handler that is ready to start, on any thread.
pub(super) struct Task {
    pub(super) shared: Arc<Shared>,
    pub(super) job: Result<Job, String>,
    pub(super) payload: Arc<String>,
    pub(super) session: Session,
    pub(super) timeout: Option<Duration>,
    pub(super) status: Option<String>,
    pub(super) in_background: bool,
    /// What the home's settings add to the environment of an http handler.
    pub(super) environment: Vec<(String, String)>,
    /// The count of interruptions when the event began, while it waits for this.
    pub(super) awaited_since: Option<u64>,
}

impl Task {
    pub(super) fn run(mut self) -> Ending {
        let shared = Arc::clone(&self.shared);
        if std::mem::take(&mut self.in_background) {
            (self.status, self.awaited_since) = (None, None);
            // Counted from now, so that an engine dropped before the thread starts still waits for it.
            let expected = Expected::new(&shared, false);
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
        let limit = self.timeout.map_or(A_DAY, |timeout| timeout.min(A_DAY));
        let (shared, since) = (Arc::clone(&self.shared), self.awaited_since);
        match self.job {
            Ok(Job::Process(ref launch)) => self.start(launch, limit),
            Ok(Job::Http { url, headers }) => unless_interrupted(&shared, since, move || {
                let var = |name: &str| {
                    let added = self.environment.iter().rfind(|(added, _)| added == name);
                    added.map(|(_, value)| value.into()).or_else(|| self.shared.setup.var(name))
                };
                http::post(&url, &headers, &self.payload, limit, &var)
            }),
            Ok(Job::Judge(question)) => unless_interrupted(&shared, since, move || {
                Ending::text(self.shared.setup.services.judge(&question, &self.session, limit))
            }),
            Ok(Job::Mcp { server, tool, arguments }) => {
                unless_interrupted(&shared, since, move || {
                    self.shared.servers.call(&self.shared, &server, &tool, arguments, limit)
                })
            }
            Ok(Job::Module) => {
                Ending::Broken("a handler is of a type that its system does not have".into())
            }
            Ok(Job::Broken(cause)) => Ending::Broken(cause),
            Err(why) => Ending::failed(why),
        }
    }

    fn start(&self, launch: &Launch, limit: Duration) -> Ending {
        let began = Instant::now();
        loop {
            let payload = Arc::clone(&self.payload);
            match process::Running::start(&self.shared, launch, payload, limit, self.awaited_since)
            {
                Ok(running) => return watch(Arc::clone(&self.shared), running),
                Err(error)
                    if process::is_shortage(&error) && began.elapsed() < SHORTAGE_PATIENCE =>
                {
                    thread::sleep(GLANCE / 5);
                }
                Err(error) => return Ending::not_started(&self.shared, launch, &error),
            }
        }
    }
}

/// Does `work`, which cannot be stopped, on a thread that is left behind if the user interrupts.
fn unless_interrupted(
    shared: &Shared,
    since: Option<u64>,
    work: impl FnOnce() -> Ending + Send + 'static,
) -> Ending {
    let Some(since) = since else { return work() };
    let (sender, ending) = mpsc::channel();
    if let Err(error) = thread::Builder::new().spawn(move || drop(sender.send(work()))) {
        return Ending::Broken(format!("it cannot start a thread: {error}"));
    }
    while shared.processes.interruptions() == since {
        match ending.recv_timeout(GLANCE) {
            Ok(ending) => return ending,
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(_) => return Ending::Broken(super::BUG.into()),
        }
    }
    Ending::Broken(INTERRUPTED.into())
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
