//! The record that `HOOKSPAN_LOG` asks for: one line of JSON for each event. It holds no payloads.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use super::{Run, Shared};
use crate::{Event, Hook, Outcome, adapter::Reply};

pub(super) fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

pub(super) fn event(
    shared: &Shared,
    event: &Event,
    outcome: &Outcome,
    runs: &[Run],
    duration: Duration,
) {
    let run = |run: &Run| {
        let exit = match run.reply {
            Some(Reply::Process { code, .. }) => code,
            _ => None,
        };
        let failure = match &run.reply {
            Some(Reply::Failed(failure)) => Some(failure.to_string()),
            _ => run.outcome.failure.clone(),
        };
        json!({
            "name": run.hook.handler.name(), "source": run.hook.origin.to_string(), "event": run.event, "decision": run.outcome.decision,
            "exit": exit, "failure": failure, "ms": milliseconds(run.duration),
        })
    };
    write(shared, || {
        let hooks: Vec<_> = runs.iter().filter(|run| run.skipped.is_none()).map(run).collect();
        json!({
            "event": event.kind, "host": event.system, "tool": event.call().map(|call| &call.name),
            "decision": outcome.decision, "reason": outcome.reason, "notices": outcome.notices,
            "ms": milliseconds(duration), "hooks": hooks,
        })
    });
}

/// Records the outcome of a hook that nobody waited for.
pub(super) fn late(shared: &Shared, hook: &Hook, outcome: &Outcome) {
    write(
        shared,
        || json!({"background": hook.origin.to_string(), "event": hook.event, "notices": outcome.notices}),
    );
}

fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}

/// A log that cannot be written must not change what hooks decide, so its errors are dropped.
fn write(shared: &Shared, line: impl FnOnce() -> Value) {
    let Some(Ok(mut file)) = shared.log.as_deref().map(open) else { return };
    let mut line = line();
    line["time"] = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64().into();
    let _ = file.write_all(format!("{line}\n").as_bytes());
}
