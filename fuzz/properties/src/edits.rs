//! The texts that omp's `edit` takes: hashline, sloppy and patch.

use hookspan_adapters::adapter;
use hookspan_core::{Action, System, ToolCall};
use serde_json::json;

use crate::{
    calls::{analysed, assert_rewritten, files},
    input::first_line,
    project::Project,
};

/// A change of the file `b` in each mode.
const SECTIONS: [&str; 3] = [
    "[b#ABCD]\nPUT 1.=1:\n+x",
    "<SM:EDIT path=\"b\">\n<SM:FIND>one</SM:FIND>\n<SM:PUT>x</SM:PUT>\n</SM:EDIT>",
    "*** Update File: b\n@@\n-one\n+x",
];

/// An edit that is understood names a file, no text around a section hides it, and a rewrite does
/// what was asked. The input is a line to rewrite with, and a script.
pub fn edits(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (word, script) = first_line(&text);
    Project::shared(|project| {
        let omp = adapter(System::Omp);
        let at = project.at();
        let call = |script: &str| ToolCall::new("edit", json!({"input": script}));
        let section = SECTIONS[data.len() % SECTIONS.len()];
        if let Some(shown) = analysed(omp, &call(&format!("{script}\n{section}\n{word}")), at) {
            let is_shown = shown.iter().flat_map(files).any(|file| *file == at.absolute("b"));
            assert!(is_shown, "b is not in {shown:?}");
        }

        let Some(actions) = analysed(omp, &call(script), at) else { return };
        assert!(actions.iter().all(|action| !files(action).is_empty()), "{actions:?}");
        let index = word.len() % actions.len();
        let mut new = actions[index].clone();
        match &mut new {
            Action::Edit { new: text, .. } | Action::Write { content: text, .. }
                if !word.starts_with('/') =>
            {
                *text = word.replace("\\n", "\n");
            }
            Action::Edit { path, .. }
            | Action::Write { path, .. }
            | Action::Delete { path }
            | Action::Move { to: path, .. } => *path = at.absolute(&format!("./{word}")),
            _ => {}
        }
        assert_rewritten(omp, &call(script), &actions, index, &new, at);
    });
}
