//! Finds out whether a command gets a terminal, where the model could type what no hook sees.
//!
//! Codex does not tell a hook that a call asks for one, and raises no event for what is typed. The
//! transcript may show it: in the call's own record, or in the script that makes the call.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    history::{EXEC, WAIT, arguments, is_in_script, is_notification, text},
    transcript,
};
use crate::{
    agents::codex::tools::script, command::host::incoming::Incoming, syntax::records::poll,
};

/// Whether a call asks for a terminal.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Terminal {
    Yes,
    No,
    Unknown,
}

pub(super) fn asked_for(call: &str, event: &Incoming<'_>) -> Terminal {
    if !is_in_script(call) {
        return match transcript::call(event.transcript, call)
            .map(|record| arguments(&record)["tty"] == true)
        {
            Some(true) => Terminal::Yes,
            Some(false) => Terminal::No,
            None => Terminal::Unknown,
        };
    }
    // Nothing says which script made the call, so any that runs may have.
    match event.transcript.path().and_then(|path| running_scripts(path, event)) {
        Some(all) if all.iter().all(|one| script::needs_no_terminal(&one.text)) => Terminal::No,
        _ => Terminal::Unknown,
    }
}

/// The scripts that have not ended, if there are any.
fn running_scripts(path: &Path, event: &Incoming<'_>) -> Option<Vec<Script>> {
    // A script can outlive any number of records, and the note saves reading them all for each call.
    let note = event.note(&format!("scripts {}", path.display())).ok()?;
    let kept = note.read().and_then(|text| serde_json::from_str::<Progress>(&text).ok());
    let mut progress = kept.unwrap_or_default();
    let found = poll(transcript::DELAY, || match progress.catch_up(path) {
        Ok(()) if progress.running.is_empty() => None,
        read => Some(read),
    });
    // Without the note the next call only takes longer.
    note.write(&json!(progress).to_string()).ok();
    found?.ok().map(|()| progress.running)
}

#[derive(Serialize, Deserialize)]
struct Script {
    text: String,
    /// The call whose result tells how it went: the one that started it, or the last that waited.
    call: String,
    /// Its name, once it has gone into the background.
    cell: Option<String>,
}

/// What the start of a transcript tells about scripts.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    bytes: u64,
    running: Vec<Script>,
}

impl Progress {
    fn catch_up(&mut self, path: &Path) -> io::Result<()> {
        let mut file = BufReader::new(File::open(path)?);
        if file.get_ref().metadata()?.len() < self.bytes {
            *self = Self::default();
        }
        file.seek(SeekFrom::Start(self.bytes))?;
        let mut line = String::new();
        while file.read_line(&mut line)? > 0 && line.ends_with('\n') {
            if line.contains(r#""call_id""#) {
                let record: Value = hookspan_core::json::parse(line.as_bytes())?;
                self.add_record(&record["payload"]);
            }
            self.bytes += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn add_record(&mut self, item: &Value) {
        let word = |key: &str| item[key].as_str().unwrap_or_default();
        let call = word("call_id").to_owned();
        match (word("type"), word("name")) {
            ("custom_tool_call", EXEC) => {
                self.running.push(Script { text: word("input").into(), call, cell: None });
            }
            ("function_call", WAIT) => {
                let cell = arguments(item)["cell_id"].as_str().map(String::from);
                let is_meant = |script: &&mut Script| cell.is_some() && script.cell == cell;
                if let Some(script) = self.running.iter_mut().find(is_meant) {
                    script.call = call;
                }
            }
            ("custom_tool_call_output" | "function_call_output", _) if !is_notification(item) => {
                let output = text(&item["output"]);
                let status = output.lines().next().unwrap_or_default();
                self.running.retain_mut(|script| script.call != call || script.outlives(status));
            }
            _ => {}
        }
    }
}

impl Script {
    /// Takes in the first line of its call's result, and says whether it still runs.
    fn outlives(&mut self, status: &str) -> bool {
        match status.strip_prefix("Script running with cell ID ") {
            Some(cell) => {
                self.cell = Some(cell.into());
                true
            }
            // A wait can fail without touching the script.
            None => self.cell.is_some() && !status.starts_with("Script "),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_runs_until_codex_itself_reports_its_end() {
        let output =
            |id, text| json!({"type": "function_call_output", "call_id": id, "output": text});
        let wait = |id| json!({"type": "function_call", "name": "wait", "call_id": id, "arguments": r#"{"cell_id": "7"}"#});
        let start = |id| json!({"type": "custom_tool_call", "name": "exec", "call_id": id});
        let notification = json!({"type": "custom_tool_call_output", "name": "exec", "call_id": "a", "output": "Script completed"});
        let mut progress = Progress::default();
        for (item, running) in [
            (start("a"), 1),
            (output("a", "Script running with cell ID 7\nOutput:\n"), 1),
            (notification, 1),
            (start("b"), 2),
            (output("b", "aborted"), 1),
            (wait("c"), 1),
            (output("c", "the wait failed"), 1),
            (wait("d"), 1),
            (output("d", "Script completed\nOutput:\n"), 0),
        ] {
            progress.add_record(&item);
            assert_eq!(progress.running.len(), running, "{item}");
        }
    }
}
