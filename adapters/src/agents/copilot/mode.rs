//! Tells hooks how Copilot approves calls: from its command line, and from the changes in its record.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TABLE;
use crate::command::host::{agent_process, incoming::Incoming};

const ALLOWS_ALL: [&str; 3] = ["--allow-all", "--allow-all-tools", "--yolo"];

#[derive(Default, Serialize, Deserialize)]
struct Mode {
    /// How much of the record has been read. A long session must not be read again at each event.
    read: u64,
    allows_all: bool,
    plans: bool,
}

pub(super) fn fill(event: &mut Incoming<'_>) {
    let note = event.note("permission mode").ok();
    let known = note.as_ref().and_then(|note| serde_json::from_str(&note.read()?).ok());
    let record = event.text("transcript_path");
    let mut mode = known.unwrap_or_else(at_start);
    let before = mode.read;
    // A session that has just begun has no record.
    mode.follow(record.as_ref()).ok();
    if let Some(note) = note.filter(|_| mode.read != before) {
        note.write(&serde_json::json!(mode).to_string()).ok();
    }
    let name = match mode {
        Mode { plans: true, .. } => "plan",
        Mode { allows_all: true, .. } => "bypassPermissions",
        _ => "default",
    };
    event.session.permission_mode = Some(name.into());
}

fn at_start() -> Mode {
    let arguments = agent_process::own_arguments(&TABLE);
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    let is_in_environment = std::env::var("COPILOT_ALLOW_ALL").is_ok_and(|value| value == "true");
    Mode {
        read: 0,
        allows_all: is_in_environment || ALLOWS_ALL.into_iter().any(has),
        plans: has("--plan")
            || has("--mode=plan")
            || arguments.windows(2).any(|pair| pair == ["--mode", "plan"]),
    }
}

impl Mode {
    fn follow(&mut self, record: &std::path::Path) -> io::Result<()> {
        let mut file = BufReader::new(File::open(record)?);
        file.seek(SeekFrom::Start(self.read))?;
        let mut line = Vec::new();
        // The last line may be half written.
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.read += line.len() as u64;
            if line.starts_with(br#"{"type":"session."#) {
                self.apply(&serde_json::from_slice(&line).unwrap_or_default());
            }
            line.clear();
        }
        Ok(())
    }

    fn apply(&mut self, record: &Value) {
        let data = &record["data"];
        match record["type"].as_str() {
            Some("session.mode_changed") => self.plans = data["newMode"] == "plan",
            Some("session.permissions_changed") => {
                self.allows_all = data["allowAllPermissions"] == true
            }
            // What an earlier process was allowed does not carry over.
            Some("session.resume") => self.allows_all = at_start().allows_all,
            _ => {}
        }
    }
}
