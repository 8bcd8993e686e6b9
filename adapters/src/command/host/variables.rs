//! Gives a shell command the variables that hooks set for it, where the agent has no way to do that.

use std::{collections::BTreeMap, path::Path};

use hookspan_core::{EventKind as Kind, ToolCall};

use super::incoming::Incoming;
use crate::{state, syntax::shell::quoted};

/// Ends the line that gives a command its variables, and marks that line as ours. The mark is an
/// argument, since a comment could take the command out of the agent's rules for approval.
/// The command does not run if the file cannot be read.
pub(crate) const SOURCED: &str = " hookspan || exit 1\n";

/// The shell code that sets `variables`. A name that a shell cannot export would be code, and is left out.
pub(crate) fn script(variables: &BTreeMap<String, String>) -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let named = variables.iter().filter(|(name, _)| is_name(name));
    named.map(|(name, value)| format!("export {name}={}\n", quoted(value))).collect()
}

impl Incoming<'_> {
    /// Raises the session's start, and keeps the variables that hooks set for every later command.
    pub(crate) fn session_start_sourcing(&mut self) {
        let script = self::script(&self.session_start());
        if !script.is_empty()
            && let Err(error) = self.note("variables").and_then(|note| note.write(&script))
        {
            self.draft.notify(format!("hookspan cannot set variables for the shell: {error}"));
        }
    }

    /// Decides on a call. A command reads its variables from a private file, so that no value
    /// reaches the conversation. `complete` gets that file's code and the command, and gives the
    /// code to run; with none, the command stays as it is.
    pub(crate) fn before_tool_sourcing(
        &mut self,
        call: ToolCall,
        is_shell: bool,
        complete: impl FnOnce(String, &str) -> String,
    ) {
        let state = state::of_session(self.table, &self.session.id);
        let fixed = self.note("variables").ok().and_then(|note| note.read());
        self.before_tool(call, is_shell, |variables, input| {
            let command = input["command"].as_str().unwrap_or_default();
            let script = complete(fixed.unwrap_or_default() + &self::script(variables), command);
            if script.is_empty() {
                return Ok(None);
            }
            let note = state.note(&script)?;
            let mut input = input.clone();
            note.write(&script)?;
            input["command"] =
                format!(". {}{SOURCED}{command}", quoted(&note.path().to_string_lossy())).into();
            Ok(Some(input))
        });
    }

    /// Takes that line out of a call that has passed the gate, so that hooks see the model's command.
    pub(crate) fn hide_sourcing(&self, call: &mut ToolCall) {
        if let Some((line, rest)) =
            call.input["command"].as_str().and_then(|text| text.split_once(SOURCED))
            && self.row.kind != Kind::BeforeTool
            && let Some([_, file]) = shlex::split(line).as_deref()
            && self
                .note("variables")
                .is_ok_and(|own| own.path().parent() == Path::new(file).parent())
            && line == format!(". {}", quoted(file))
        {
            call.input["command"] = rest.to_owned().into();
        }
    }
}
