//! The parts of the registered shell lines that are special to Claude Code.

use hookspan_core::{Scope, adapter::Registration};
use serde_json::{Value, json};

use crate::command::table::ProjectFolder;

const WITHHELD: &str = "Result withheld: hookspan is missing or broken.";

pub(crate) fn project(bridge: &Registration<'_>) -> ProjectFolder {
    if bridge.scope != Scope::Local {
        return ProjectFolder { setup: String::new(), word: r#""$CLAUDE_PROJECT_DIR""#.into() };
    }
    // Started in a subfolder, Claude Code still loads the local settings of the repository's root.
    let search = format!(
        r#"d=$CLAUDE_PROJECT_DIR; until [ -f "$d"/{} ] || [ "$d" = / ] || [ "$d" = . ]; do d=$(dirname "$d") || break; done; "#,
        bridge.manifest
    );
    ProjectFolder { setup: search, word: r#""$d""#.into() }
}

/// One object has the shapes of Bash, Read and Grep; for any other tool the turn ends.
pub(crate) fn withhold(event: &str, why: &str) -> Value {
    json!({
        "continue": false,
        "stopReason": why,
        "hookSpecificOutput": {
            "hookEventName": event,
            "updatedToolOutput": {
                "stdout": WITHHELD, "stderr": "", "interrupted": false,
                "type": "text",
                "file": {
                    "filePath": "", "content": WITHHELD,
                    "numLines": 1, "startLine": 1, "totalLines": 1,
                },
                "numFiles": 0, "filenames": [],
            },
            "updatedMCPToolOutput": WITHHELD,
        },
    })
}
