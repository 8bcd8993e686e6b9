//! Answers opencode's events about a call: before it, at its approval, and after it.

use hookspan_core::{EventKind as Kind, ToolCall, ToolResult, adapter::PathBase};

use super::{
    incoming::{ABILITIES, Incoming},
    state::Running,
    tools,
    wire::{Dialog, Finished},
};
use crate::turn::{Verdict, approval::is_usually_asked, origins::SavedOutput};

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

impl Incoming<'_> {
    pub(super) fn before(&mut self, mut call: ToolCall, servers: &[String]) {
        let name = tools::full_name(&call.name, servers);
        let tool = std::mem::replace(&mut call.name, name);
        let mut checked = self.step(|turn| turn.before_tool(call, ABILITIES));
        if matches!(&*tool, "bash" | "shell") {
            let cwd =
                self.session.cwd.join(checked.input()["workdir"].as_str().unwrap_or_default());
            let added =
                self.step(|turn| turn.shell_of_call(&mut checked, cwd.components().collect()));
            self.answer.env = self.process.progress(&self.session.id, |main| main.env.clone());
            self.answer.env.extend(added.into_iter().flatten());
        }
        if let Verdict::Block(reason) = checked.verdict {
            self.answer.block = Some(reason);
            return self.show_result_context(&checked.call.id);
        }
        self.answer.input.clone_from(&checked.new_input);
        let is_granted = checked.verdict == Verdict::Allow;
        let call = checked.into_call();
        self.progress(|own| own.running.push(Running { tool, call, is_granted, is_asked: false }));
        self.answer.hears_dialogs = self.listens(&[Kind::PermissionAsked]);
    }

    pub(super) fn permission(&mut self, dialog: &Dialog) {
        let home = std::env::home_dir().unwrap_or_default();
        let at = PathBase::new(&self.session.cwd, &home);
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
        match self.step(|turn| turn.permission(call.clone(), ABILITIES)).verdict {
            Verdict::Block(reason) => self.answer.block = Some(reason),
            verdict => self.answer.allow = verdict == Verdict::Allow,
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
        let origins = self.process.state().origins.follow(&SAVED, &call, &finished.text);
        let finished = self.step(|turn| turn.after_tool(call, result, origins));
        if let Some(new) = finished.with_new_text() {
            let status = code.map(|code| format!("\nExited with code {code}"));
            let text = if new.text.trim().is_empty() { NO_OUTPUT } else { &new.text };
            self.answer.text = Some(format!("{text}{}", status.unwrap_or_default()));
        }
        self.show_result_context(&finished.call.id);
        if self.listens(&[Kind::ToolBatch]) {
            let result = finished.new_result.unwrap_or(finished.result);
            self.progress(|own| own.batch.push((finished.call, result)));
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
