//! Reads a file of JSON Lines from its end, so that the last records cost the same in any session.

use std::{fs::File, os::unix::fs::FileExt, path::Path, thread, time::Duration};

use serde_json::Value;

const CHUNK: u64 = 32 << 10;

/// The lines of a file, last first.
struct Backwards {
    file: File,
    /// The number of bytes at the file's start that have not been read.
    unread: u64,
    read: Vec<u8>,
}

impl Iterator for Backwards {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            if let Some(end) = self.read.iter().rposition(|&byte| byte == b'\n') {
                return Some(self.read.split_off(end));
            }
            if self.unread == 0 {
                return Some(std::mem::take(&mut self.read)).filter(|first| !first.is_empty());
            }
            // Doubling keeps a long line from being copied once for each chunk.
            let size = CHUNK.max(self.read.len() as u64).min(self.unread);
            let mut earlier = vec![0; usize::try_from(size).ok()?];
            self.unread -= size;
            self.file.read_exact_at(&mut earlier, self.unread).ok()?;
            earlier.append(&mut self.read);
            self.read = earlier;
        }
    }
}

/// The records of these types, last first.
pub(crate) fn backwards(
    path: &Path,
    types: &'static [&'static str],
) -> impl Iterator<Item = Value> {
    let lines = File::open(path).ok().and_then(|file| {
        Some(Backwards { unread: file.metadata().ok()?.len(), file, read: Vec::new() })
    });
    let may_be = |line: &Vec<u8>| {
        str::from_utf8(line).ok().is_none_or(|line| types.iter().any(|name| line.contains(name)))
    };
    (lines.into_iter().flatten().filter(may_be))
        .filter_map(|line| hookspan_core::json::parse::<Value>(&line).ok())
        .filter(|record| types.iter().any(|name| record["type"] == *name))
}

/// Calls `find` on the last records until it succeeds, for up to two seconds.
pub(crate) fn awaited<T>(
    path: &Path,
    types: &'static [&'static str],
    find: impl Fn(Value) -> Option<T>,
) -> Option<T> {
    poll(Duration::from_secs(2), || backwards(path, types).take(64).find_map(&find))
}

/// Calls `look` until it succeeds, since an agent may write its file a moment late. Sleeps for at most
/// `limit` in all.
pub(crate) fn poll<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    const PAUSE: Duration = Duration::from_millis(10);
    (0..limit.as_millis() / PAUSE.as_millis()).find_map(|round| {
        if round > 0 {
            thread::sleep(PAUSE);
        }
        look()
    })
}

/// The milliseconds since 1970 of a time such as `2026-12-25T08:33:12.850Z`.
pub(crate) fn milliseconds(timestamp: &str) -> Option<u64> {
    timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
}
