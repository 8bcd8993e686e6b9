//! Exchanges lines of JSON with a shim for the whole session. `docs/architecture.md` has the protocol.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read, StdinLock, Write},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use hookspan_core::adapter::{EventError, Failure, Link};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};

use super::{Address, Bridge, MESSAGE_LIMIT, read_message};
use crate::agents::adapter;

/// How long events that are under way may take once the shim has gone.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

/// How often to look whether a shim that has closed stdin still waits for its answers.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// How many threads stay to read once a burst of events has been answered.
const SPARE_THREADS: usize = 2;

/// Answers messages, several at once if need be, until stdin has closed and each has its answer.
pub(super) fn serve(address: Address) -> io::Result<()> {
    let shim = Arc::new(Shim::new());
    let agent = adapter(address.host).host.open(Arc::clone(&shim) as _);
    let bridge = Bridge::new(address, &agent, None);
    let server =
        Arc::new(Server { shim, bridge, threads: Mutex::default(), changed: Condvar::new() });
    let ended = server.run();
    server.bridge.with_hooks(|hooks| agent.close(hooks));
    server.bridge.engine.shut_down();
    ended
}

/// Whether stdin is known to have nothing more.
fn is_at_end(stdin: &mut StdinLock<'_>) -> bool {
    let ready = poll(&mut [PollFd::new(stdin, PollFlags::IN)], Some(&Timespec::default()));
    ready == Ok(1) && stdin.fill_buf().is_ok_and(<[u8]>::is_empty)
}

/// Whether anybody is left to read stdout.
fn has_reader() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
    let _ = poll(&mut watched, Some(&Timespec::default()));
    !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

/// Threads take turns to read. The one that reads a message answers it, so that no event waits
/// for another thread to wake.
struct Server {
    shim: Arc<Shim>,
    bridge: Bridge,
    threads: Mutex<Threads>,
    changed: Condvar,
}

/// An event's id and message.
type Frame = (Value, Value);

#[derive(Default)]
struct Threads {
    reading: usize,
    answering: usize,
    /// How the conversation ended, once it has.
    ended: Option<io::Result<()>>,
}

impl Server {
    fn threads(&self) -> MutexGuard<'_, Threads> {
        self.threads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(self: &Arc<Self>) -> io::Result<()> {
        let mut stdin = io::stdin().lock();
        let Some((id, message)) = self.next_message(&mut stdin)? else { return Ok(()) };
        // A process that is started for one event needs no other thread.
        if is_at_end(&mut stdin) && has_reader() {
            self.shim.waiting().take();
            self.shim.answer(id, self.bridge.answer(message));
            return Ok(());
        }
        let mut threads = self.threads();
        drop(stdin);
        self.start_thread(&mut threads, None)?;
        self.start_thread(&mut threads, Some((id, message)))?;
        let threads = self.changed.wait_while(threads, |threads| threads.ended.is_none());
        let mut threads = threads.unwrap_or_else(PoisonError::into_inner);
        let ended = threads.ended.replace(Ok(())).unwrap_or(Ok(()));
        while ended.is_ok() && threads.answering > 0 && has_reader() {
            threads = self.await_answers(threads, POLL_INTERVAL);
        }
        match self.await_answers(threads, EXIT_LIMIT).answering {
            0 => ended,
            _ => ended.and(Err(io::Error::other("the agent left before its hooks had answered"))),
        }
    }

    fn await_answers<'a>(
        &self,
        threads: MutexGuard<'a, Threads>,
        time: Duration,
    ) -> MutexGuard<'a, Threads> {
        let waited =
            self.changed.wait_timeout_while(threads, time, |threads| threads.answering > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Starts a thread, which reads or else begins with the event `first`.
    fn start_thread(
        self: &Arc<Self>,
        threads: &mut Threads,
        first: Option<Frame>,
    ) -> io::Result<()> {
        let server = Arc::clone(self);
        let count = if first.is_some() { &mut threads.answering } else { &mut threads.reading };
        thread::Builder::new().spawn(move || server.work(first))?;
        *count += 1;
        Ok(())
    }

    fn work(self: Arc<Self>, mut first: Option<Frame>) {
        while let Some((id, message)) = first.take().or_else(|| self.read_event()) {
            self.shim.answer(id, self.bridge.answer(message));
            let mut threads = self.threads();
            threads.answering -= 1;
            if threads.ended.is_some() || threads.reading >= SPARE_THREADS {
                return self.changed.notify_all();
            }
            threads.reading += 1;
        }
    }

    /// Reads an event, and sees to it that another thread reads on: the event may need a reply.
    fn read_event(self: &Arc<Self>) -> Option<Frame> {
        let mut stdin = io::stdin().lock();
        loop {
            let next = self.next_message(&mut stdin);
            let mut threads = self.threads();
            let Ok(Some((id, message))) = next else {
                self.shim.waiting().take();
                threads.ended.get_or_insert(next.map(drop));
                self.changed.notify_all();
                return None;
            };
            if threads.reading == 1
                && let Err(error) = self.start_thread(&mut threads, None)
            {
                self.shim.answer(id, Err(EventError::cannot("start a thread")(error)));
                continue;
            }
            threads.reading -= 1;
            threads.answering += 1;
            return Some((id, message));
        }
    }

    /// The next event. Other lines are dealt with on the way.
    fn next_message(&self, stdin: &mut StdinLock<'_>) -> io::Result<Option<Frame>> {
        loop {
            let mut line = Vec::new();
            match stdin.take(MESSAGE_LIMIT + 1).read_until(b'\n', &mut line)? {
                0 => return Ok(None),
                _ if line.trim_ascii().is_empty() => continue,
                _ if line.ends_with(b"\n") => {}
                _ => drop(stdin.skip_until(b'\n')),
            }
            let id = leading_id(&line);
            match (read_message(&line), id) {
                (Ok(frame), _) if frame.get("ask").is_some() => self.shim.pass_on_reply(frame),
                (Ok(mut frame @ Value::Object(_)), _) => {
                    return Ok(Some((frame["id"].take(), frame["message"].take())));
                }
                (Err(why), Some(id)) => self.shim.answer(id.into(), Err(why)),
                // Nobody can be told; leaving makes the shim fail every waiting event closed.
                _ => return Err(io::Error::other("the shim sent a line that is not a message")),
            }
        }
    }
}

/// The id of a line that may not parse, where it comes first, as shims write it.
fn leading_id(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(b"{\"id\":")?.trim_ascii_start();
    str::from_utf8(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()])
        .ok()?
        .parse()
        .ok()
}

/// The other end of stdout.
struct Shim {
    asked: AtomicU64,
    /// `None` once the shim has gone, and no reply can come.
    waiting: Mutex<Option<Replies>>,
}

type Replies = HashMap<u64, mpsc::Sender<Value>>;

impl Shim {
    fn new() -> Self {
        Self { asked: AtomicU64::new(0), waiting: Mutex::new(Some(Replies::new())) }
    }

    fn take_reply_channel(&self, ask: u64) -> Option<mpsc::Sender<Value>> {
        self.waiting().as_mut()?.remove(&ask)
    }

    fn waiting(&self) -> MutexGuard<'_, Option<Replies>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A shim that has gone closes stdin too, which ends the conversation; so errors are dropped.
    fn send(frame: &Value) {
        let _ = io::stdout().lock().write_all(format!("{frame}\n").as_bytes());
    }

    fn answer(&self, id: Value, answer: Result<Value, EventError>) {
        let (key, value) = answer
            .map_or_else(|why| ("error", why.to_string().into()), |answer| ("answer", answer));
        Self::send(&[("id", id), (key, value)].into_iter().collect());
    }

    fn pass_on_reply(&self, frame: Value) {
        if let Some(channel) = frame["ask"].as_u64().and_then(|ask| self.take_reply_channel(ask)) {
            let _ = channel.send(frame);
        }
    }
}

impl Link for Shim {
    fn request(&self, request: Value, timeout: Duration) -> Result<Value, Failure> {
        let ask = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, reply) = mpsc::channel();
        let gone = || Failure::Error(crate::module::AGENT_GONE.into());
        self.waiting().as_mut().ok_or_else(gone)?.insert(ask, sender);
        Self::send(&json!({"ask": ask, "request": request}));
        let frame = reply.recv_timeout(timeout);
        self.take_reply_channel(ask);
        match frame {
            Ok(mut frame) => match frame["error"].as_str() {
                Some(why) => Err(Failure::Error(why.into())),
                None => Ok(frame["reply"].take()),
            },
            Err(mpsc::RecvTimeoutError::Timeout) => Err(Failure::Timeout(timeout)),
            Err(mpsc::RecvTimeoutError::Disconnected) => Err(gone()),
        }
    }

    fn notify(&self, notice: Value) {
        Self::send(&json!({"notice": notice}));
    }
}
