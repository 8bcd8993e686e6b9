//! opencode's events about a call: before it, at its approval, and after it.

use hookspan_core::{
    Decision, EventKind as Kind, Payload, ToolCall, ToolResult, adapter::Workplace,
};

use super::{
    state::{Answering, Running},
    tools,
    wire::{Dialog, Finished},
};
use crate::module::{approval::is_usually_asked, origins::SavedOutput};

/// Version 2 also writes there what a command in the background prints.
const SAVED: SavedOutput = SavedOutput {
    folders: &["opencode/tool-output", "opencode/shell"],
    readers: &["read", "grep"],
    shell: "bash",
};

/// The call that a dialog is about. Code makes its calls side by side under one id.
fn asked_about<'a>(running: &'a mut [Running], dialog: &Dialog) -> Option<&'a mut Running> {
    let candidates = running.iter_mut().filter(|one| one.call.id == dialog.id);
    candidates.min_by_key(|one| {
        (dialog.action.as_ref() != Some(&one.tool), one.tool == tools::CODE, one.is_asked)
    })
}

impl Answering<'_> {
    pub(super) fn before(&mut self, mut call: ToolCall, servers: &[String]) {
        let name = tools::full_name(&call.name, servers);
        let tool = std::mem::replace(&mut call.name, name);
        let mut outcome = self.raise(Kind::BeforeTool, Payload::Tool { call: call.clone() });
        let original = call.input.clone();
        call.input = outcome.rewrites.input.take().unwrap_or(call.input);
        if self.is_refused(&mut outcome)
            || matches!(&*tool, "bash" | "shell") && !self.shell(&mut call)
        {
            return self.show_result_context(&call.id);
        }
        self.answer.input = (call.input != original).then(|| call.input.clone());
        let is_granted = outcome.decision == Decision::Allow;
        self.progress(|own| own.running.push(Running { tool, call, is_granted, is_asked: false }));
        self.answer.hears_dialogs = self.listens(&[Kind::PermissionAsked]);
    }

    /// Gives a command its variables, and says whether it may run.
    fn shell(&mut self, call: &mut ToolCall) -> bool {
        let command = call.input["command"].as_str().unwrap_or_default().to_owned();
        let cwd = self.session.cwd.join(call.input["workdir"].as_str().unwrap_or_default());
        let payload =
            Payload::ShellEnv { command, cwd: cwd.components().collect(), env: Default::default() };
        let mut outcome = self.raise(Kind::ShellEnv, payload);
        self.answer.env = self.process.progress(&self.session.id, |main| main.env.clone());
        self.answer.env.append(&mut outcome.rewrites.env);
        if let Some((command, input)) =
            outcome.rewrites.command.take().zip(call.input.as_object_mut())
        {
            input.insert("command".into(), command.into());
        }
        !self.is_refused(&mut outcome)
    }

    pub(super) fn permission(&mut self, dialog: &Dialog) {
        let home = std::env::home_dir().unwrap_or_default();
        let at = Workplace::new(&self.session.cwd, &home);
        let asked = self.progress(|own| {
            let running = asked_about(&mut own.running, dialog)?;
            if dialog.is_unasked && !is_usually_asked(&tools::TOOLS, &running.call, at) {
                return None;
            }
            let was_asked = std::mem::replace(&mut running.is_asked, true);
            Some((running.call.clone(), running.is_granted, was_asked))
        });
        let Some((call, is_granted, was_asked)) = asked else { return };
        self.answer.allow = is_granted;
        if is_granted || was_asked {
            return;
        }
        let mut outcome = self.raise(Kind::PermissionAsked, Payload::Tool { call: call.clone() });
        if outcome.rewrites.input.take().is_some_and(|new| new != call.input) {
            self.answer.block = Some(
                "A hook changed this call, which opencode does not take while it asks.".into(),
            );
        } else if outcome.decision != Decision::Ask && !self.is_refused(&mut outcome) {
            self.answer.allow = outcome.decision == Decision::Allow;
        }
        self.progress(|own| {
            let Some(index) = own.running.iter().position(|one| one.call == call) else { return };
            own.running[index].is_granted = self.answer.allow;
            if self.answer.block.is_some() {
                own.running.remove(index);
            }
        });
    }

    /// `ended` has the id, the input and opencode's name of a call.
    pub(super) fn after(&mut self, ended: &ToolCall, finished: Finished) {
        let running = self.progress(|own| {
            let index = own
                .running
                .iter()
                .position(|one| one.call.id == ended.id && one.tool == ended.name)?;
            Some(own.running.remove(index))
        });
        // A call that a restarted bridge has never seen is still shown to redactors.
        let name = running.map_or_else(|| ended.name.clone(), |running| running.call.name);
        let call = ToolCall::new(name, ended.input.clone()).with_id(&ended.id);
        let code = finished.exit_code.filter(|&code| code != 0);
        let mut result =
            ToolResult::new(bare(&ended.name, &finished.text), finished.is_error || code.is_some());
        result.exit_code = finished.exit_code;
        let kind = if result.is_error { Kind::ToolFailed } else { Kind::AfterTool };
        let origins = self.process.state().origins.follow(&SAVED, &call, &finished.text);
        for shown in [call.clone()].into_iter().chain(origins) {
            let outcome =
                self.raise(kind, Payload::ToolResult { call: shown, result: result.clone() });
            if let Some(new) = outcome.rewrites.result.filter(|new| new.text != result.text) {
                let status = code.map(|code| format!("\nExited with code {code}"));
                let text = if new.text.trim().is_empty() { NO_OUTPUT } else { &new.text };
                self.answer.text = Some(format!("{text}{}", status.unwrap_or_default()));
                result = new;
            }
        }
        self.show_result_context(&call.id);
        if self.listens(&[Kind::ToolBatch]) {
            self.progress(|own| own.batch.push((call, result)));
        }
    }

    /// The result of a call that code has made goes to that code, so its context waits for the code's.
    fn show_result_context(&mut self, id: &str) {
        if !self.progress(|own| own.running.iter().any(|one| one.call.id == id)) {
            self.show_context();
        }
    }
}

const NO_OUTPUT: &str = "(no output)";

/// A result without the frame and the line numbers that opencode puts round it.
pub(super) fn bare(tool: &str, text: &str) -> String {
    let between = |open: &str, close: &str| Some(text.split_once(open)?.1.rsplit_once(close)?.0);
    let found = match tool {
        "bash" | "shell" => {
            let (output, _) = text
                .rsplit_once("\nExited with code ")
                .filter(|(_, code)| code.parse::<i32>().is_ok())
                .unwrap_or((text, ""));
            Some(if output == NO_OUTPUT { "" } else { output }.into())
        }
        "task" => between("<task_result>\n", "\n</task_result>").map(String::from),
        "subagent" => between(">\n", "\n</subagent>").map(String::from),
        "read" => {
            let second = || text.strip_prefix("Read file ")?.split_once('\n').map(|(_, rest)| rest);
            between("<type>file</type>\n<content>\n", "\n</content>")
                .filter(|_| text.ends_with("</content>"))
                .or_else(second)
                .map(unnumbered)
        }
        _ => None,
    };
    found.unwrap_or_else(|| text.into())
}

fn unnumbered(listing: &str) -> String {
    let lines = listing.rsplit_once("\n\n(End of file").map_or(listing, |(lines, _)| lines);
    let plain = |line: &'_ str| {
        let numbered = line.split_once(": ").filter(|(number, _)| number.parse::<u64>().is_ok());
        format!("{}\n", numbered.map_or(line, |(_, rest)| rest))
    };
    lines.lines().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::bare;

    #[test]
    fn a_result_is_the_same_in_both_versions() {
        let first = "<path>/p/a</path>\n<type>file</type>\n<content>\n1: 2: one\n\n(End of file - total 1 lines)\n</content>";
        assert_eq!(bare("read", first), "2: one\n");
        assert_eq!(bare("read", "Read file a, lines 1-1\n1: 2: one"), "2: one\n");
        assert_eq!(bare("shell", "hi\n\nExited with code 3"), bare("bash", "hi\n"));
        assert_eq!(bare("read", "File not found: a"), "File not found: a");
    }
}
