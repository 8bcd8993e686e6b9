//! Runs one configured handler of any type, now or in the background.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::{
    Shared,
    completion::{Background, Completion},
    http, kept_servers, process,
    running::{BackgroundJob, INTERRUPTED, POLL_INTERVAL},
};
use crate::{
    Session,
    adapter::{Job, Launch},
};

/// Stands in for no limit where an interface needs one.
const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long to wait for other handlers to give back the descriptors or processes that one needs.
const SHORTAGE_LIMIT: Duration = Duration::from_secs(10);

/// A handler that is ready to start, on any thread.
pub(super) struct Task {
    pub(super) shared: Arc<Shared>,
    pub(super) job: Job,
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
    pub(super) fn run(mut self) -> Completion {
        let shared = Arc::clone(&self.shared);
        if std::mem::take(&mut self.in_background) {
            self.status = None;
            self.awaited_since = None;
            // Counted from now, so that an engine dropped before the thread starts still waits for it.
            let expected = BackgroundJob::new(&shared, false);
            let finish = Box::new(move || {
                let _expected = expected;
                self.run()
            });
            return Completion::Background(Background { shared, finish });
        }
        let Some(status) = self.status.take() else { return self.wait() };
        let session = self.session.clone();
        shared.setup.services.show_status(&session, Some(&status));
        let completion = self.wait();
        shared.setup.services.show_status(&session, None);
        completion
    }

    fn wait(self) -> Completion {
        let limit = self.timeout.map_or(A_DAY, |timeout| timeout.min(A_DAY));
        let shared = Arc::clone(&self.shared);
        let since = self.awaited_since;
        match self.job {
            Job::Process(ref launch) => self.start(launch, limit),
            Job::Http { url, headers } => unless_interrupted(&shared, since, move || {
                let var = |name: &str| {
                    let added = self.environment.iter().rfind(|(added, _)| added == name);
                    added.map(|(_, value)| value.into()).or_else(|| self.shared.setup.var(name))
                };
                http::post(&url, &headers, &self.payload, limit, &var)
            }),
            Job::Judge(question) => unless_interrupted(&shared, since, move || {
                Completion::text(self.shared.setup.services.judge(&question, &self.session, limit))
            }),
            Job::Mcp { server, tool, arguments } => unless_interrupted(&shared, since, move || {
                let call = kept_servers::Call { tool, arguments, limit };
                match self.shared.setup.keeps_servers {
                    true => kept_servers::call(&self.shared, &server, &call),
                    false => self.shared.servers.call(&self.shared, &server, call),
                }
            }),
            Job::Module => {
                Completion::Broken("a handler is of a type that its system does not have".into())
            }
            Job::Broken(cause) => Completion::Broken(cause),
            Job::Failed(why) => Completion::failed(why),
        }
    }

    fn start(&self, launch: &Launch, limit: Duration) -> Completion {
        let began = Instant::now();
        loop {
            let payload = Arc::clone(&self.payload);
            match process::Running::start(&self.shared, launch, payload, limit, self.awaited_since)
            {
                Ok(running) => return watch(Arc::clone(&self.shared), running),
                Err(error) if process::is_shortage(&error) && began.elapsed() < SHORTAGE_LIMIT => {
                    thread::sleep(POLL_INTERVAL / 5);
                }
                Err(error) => return Completion::not_started(&self.shared, launch, &error),
            }
        }
    }
}

/// Does `work`, which cannot be stopped, on a thread that is left behind if the user interrupts.
fn unless_interrupted(
    shared: &Shared,
    since: Option<u64>,
    work: impl FnOnce() -> Completion + Send + 'static,
) -> Completion {
    let Some(since) = since else { return work() };
    let (sender, completion) = mpsc::channel();
    if let Err(error) = thread::Builder::new().spawn(move || drop(sender.send(work()))) {
        return Completion::Broken(format!("it cannot start a thread: {error}"));
    }
    while shared.processes.interruptions() == since {
        match completion.recv_timeout(POLL_INTERVAL) {
            Ok(completion) => return completion,
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(_) => return Completion::Broken(super::BUG.into()),
        }
    }
    Completion::Broken(INTERRUPTED.into())
}

fn watch(shared: Arc<Shared>, mut running: process::Running) -> Completion {
    match running.drive() {
        Ok(Some(reply)) => Completion::Replied(reply),
        Ok(None) => Completion::Background(Background {
            shared: Arc::clone(&shared),
            finish: Box::new(move || watch(shared, running)),
        }),
        Err(error) => Completion::Broken(error.to_string()),
    }
}
