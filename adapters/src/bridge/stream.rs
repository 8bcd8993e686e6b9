//! The JSON Lines conversation with a shim. `docs/architecture.md` has the protocol.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read, Write},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use hookspan_core::adapter::{Failure, Link};
use serde_json::{Value, json};

use super::{Address, Bridge, MESSAGE_LIMIT, read_message};
use crate::adapter;

/// How long events that are under way may take once the shim has gone.
const PARTING: Duration = Duration::from_secs(2);

/// Answers messages, each on a thread of its own, until stdin closes.
pub(super) fn serve(address: Address) -> io::Result<()> {
    let shim = Arc::new(Shim::default());
    let agent = adapter(address.host).host.open(Arc::clone(&shim) as _);
    let bridge = Arc::new(Bridge::new(address, &agent));
    // Nothing is sent on this channel: it closes when the last thread has answered.
    let (busy, all_answered) = mpsc::channel::<()>();
    let mut stdin = io::stdin().lock();
    let ended = loop {
        let mut line = Vec::new();
        match stdin.by_ref().take(MESSAGE_LIMIT + 1).read_until(b'\n', &mut line) {
            Ok(0) => break Ok(()),
            Ok(_) if line.trim_ascii().is_empty() => continue,
            Ok(_) if line.ends_with(b"\n") => {}
            Ok(_) => drop(stdin.skip_until(b'\n')),
            Err(error) => break Err(error),
        }
        let id = leading_id(&line);
        match (read_message(line), id) {
            (Ok(Value::Object(frame)), _) if frame.contains_key("ask") => shim.settle(frame.into()),
            (Ok(Value::Object(mut frame)), _) => {
                let (id, message) = (
                    frame.remove("id").unwrap_or_default(),
                    frame.remove("message").unwrap_or_default(),
                );
                let (bridge, agent, to, busy, own_id) =
                    (bridge.clone(), agent.clone(), shim.clone(), busy.clone(), id.clone());
                let work = move || {
                    to.answer(own_id, bridge.answer(agent.as_ref(), message));
                    drop(busy);
                };
                if let Err(error) = thread::Builder::new().spawn(work) {
                    shim.answer(id, Err(format!("it cannot start a thread: {error}")));
                }
            }
            (Err(why), Some(id)) => shim.answer(id.into(), Err(why)),
            // Nobody can be told; leaving makes the shim fail every waiting event closed.
            _ => break Err(io::Error::other("the shim sent a line that is not a message")),
        }
    };
    shim.waiting().clear();
    drop(busy);
    let _ = all_answered.recv_timeout(PARTING);
    bridge.engine.shut_down();
    ended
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
#[derive(Default)]
struct Shim {
    asked: AtomicU64,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Value>>>,
}

impl Shim {
    fn waiting(&self) -> std::sync::MutexGuard<'_, HashMap<u64, mpsc::Sender<Value>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A shim that has gone closes stdin too, which ends the conversation; so errors are dropped.
    fn send(frame: &Value) {
        let _ = io::stdout().lock().write_all(format!("{frame}\n").as_bytes());
    }

    fn answer(&self, id: Value, answer: Result<Value, String>) {
        let (key, value) =
            answer.map_or_else(|why| ("error", why.into()), |answer| ("answer", answer));
        Self::send(&[("id", id), (key, value)].into_iter().collect());
    }

    fn settle(&self, frame: Value) {
        if let Some(asker) = frame["ask"].as_u64().and_then(|ask| self.waiting().remove(&ask)) {
            let _ = asker.send(frame);
        }
    }
}

impl Link for Shim {
    fn request(&self, request: Value, timeout: Duration) -> Result<Value, Failure> {
        let (ask, (sender, reply)) =
            (self.asked.fetch_add(1, Ordering::Relaxed) + 1, mpsc::channel());
        self.waiting().insert(ask, sender);
        Self::send(&json!({"ask": ask, "request": request}));
        let frame = reply.recv_timeout(timeout);
        self.waiting().remove(&ask);
        match frame {
            Ok(mut frame) => match frame["error"].as_str() {
                Some(why) => Err(Failure::Error(why.into())),
                None => Ok(frame["reply"].take()),
            },
            Err(mpsc::RecvTimeoutError::Timeout) => Err(Failure::Timeout(timeout)),
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                Err(Failure::Error("the agent has gone".into()))
            }
        }
    }

    fn notify(&self, notice: Value) {
        Self::send(&json!({"notice": notice}));
    }
}
