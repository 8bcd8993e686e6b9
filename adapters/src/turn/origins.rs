//! Traces output that the model fetches later, from a job or a saved file, back to the call that produced it.
//!
//! A hook that listens for a command's result would miss that output, since another tool fetches it.

use std::collections::VecDeque;

use hookspan_core::ToolCall;
use serde_json::json;

/// A session may last for days, so the oldest are forgotten.
const MOST_CALLS: usize = 256;

/// Where an agent saves output that it does not show in full.
pub(crate) struct SavedOutput {
    /// What stands before the name of such a file.
    pub(crate) folders: &'static [&'static str],
    /// The tools that show the text of a file.
    pub(crate) readers: &'static [&'static str],
    /// The tool that runs a `command`.
    pub(crate) shell: &'static str,
}

impl SavedOutput {
    /// The saved files that `text` names, each from its folder on.
    fn files_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        let mut files = Vec::new();
        for folder in self.folders {
            for (start, _) in text.match_indices(folder) {
                let rest = &text[start + folder.len()..];
                let name = rest.split(|c| !is_in_name(c)).next().unwrap_or_default();
                let length = folder.len() + name.trim_end_matches('.').len();
                files.push(&text[start..start + length]);
            }
        }
        files.sort_unstable();
        files.dedup();
        files
    }
}

/// Calls, by the name of the job or the file that holds their output.
#[derive(Default)]
pub(crate) struct Origins(VecDeque<(String, ToolCall)>);

impl Origins {
    /// Remembers that the output of `call` will be found under `name`.
    pub(crate) fn note(&mut self, name: &str, call: &ToolCall) {
        self.0.retain(|(known, _)| known != name);
        if self.0.len() == MOST_CALLS {
            self.0.pop_front();
        }
        self.0.push_back((name.into(), call.clone()));
    }

    /// The call whose output is found under `name`.
    pub(crate) fn of(&self, name: &str) -> Option<ToolCall> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, call)| call.clone())
    }

    /// Notes the saved files that a result names, and gives the calls whose saved output it holds.
    /// A file from before a restart counts as the output of a command that prints it.
    pub(crate) fn follow(
        &mut self,
        saved: &SavedOutput,
        call: &ToolCall,
        result: &str,
    ) -> Vec<ToolCall> {
        let is_reader = saved.readers.contains(&&*call.name);
        let input = if is_reader { call.input.to_string() } else { String::new() };
        let read = saved.files_in(&input);
        let origin = |file: &&str| {
            self.of(file).unwrap_or_else(|| {
                let input = json!({"command": format!("cat {file}")});
                ToolCall::new(saved.shell, input).with_id(&call.id)
            })
        };
        let origins = read.iter().map(origin).collect();
        // A file that is read may name any other, so only the first call to name one has made it.
        for file in saved.files_in(result).into_iter().filter(|_| !is_reader) {
            if self.of(file).is_none() {
                self.note(file, call);
            }
        }
        origins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: SavedOutput =
        SavedOutput { folders: &["saved/"], readers: &["read"], shell: "sh" };

    #[test]
    fn a_read_of_saved_output_leads_to_the_call_that_made_it() {
        let mut origins = Origins::default();
        let command = ToolCall::new("sh", json!({"command": "env"})).with_id("1");
        assert_eq!(origins.follow(&SAVED, &command, "The rest is in /a b/saved/x_1.txt."), []);
        origins.follow(&SAVED, &ToolCall::new("sh", json!({"command": "ls"})), "saved/x_1.txt");
        let mut read = |path| {
            origins.follow(&SAVED, &ToolCall::new("read", json!({"path": path})), "saved/x_2.txt")
        };
        assert_eq!(read("/a b/saved/x_1.txt:5-9"), [command]);
        assert_eq!(read("notes.txt"), []);
        assert_eq!(read("saved/x_2.txt")[0].input["command"], "cat saved/x_2.txt");
    }
}
