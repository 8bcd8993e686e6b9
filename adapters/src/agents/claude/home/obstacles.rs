//! Finds what would keep a Claude Code handler from starting on this machine.

use std::ffi::OsString;

use hookspan_core::{Fault, Handler, Hook, Places};

use super::mcp;
use crate::{
    agents::claude::source::{code, options, run_settings::RunSettings},
    command::source::{line, obstacles::Search},
};

pub(crate) fn find(hook: &Hook, places: &Places) -> Vec<Fault> {
    let run_settings = RunSettings::load(places);
    let path = run_settings.env.get("PATH").map(OsString::from);
    let mut search = Search::new(hook, places, code::folders(hook, places), path);
    match &hook.handler {
        Handler::Command { .. } => {
            match (options::refusal(hook, places, &run_settings), line::line(hook)) {
                (Some((cause, way_out)), _) => search.report(cause, way_out),
                (None, Some(script)) => search.line(&script),
                (None, None) => search.program("pwsh"),
            }
        }
        Handler::McpTool { server, .. } => match mcp::find(server, hook, places, &run_settings) {
            Ok(found) => search.server(&found.config),
            Err(missing @ mcp::NoServer::Disabled(_)) => {
                search.report(missing.to_string(), "Switch it on again, or remove the hook.");
            }
            // Its grade says so: at home it may come from an argument or from the network.
            Err(_) => {}
        },
        _ => {}
    }
    search.found
}

#[cfg(test)]
mod tests {
    use hookspan_core::adapter::{Selection, Source};
    use serde_json::json;

    use crate::{agents::claude::TABLE, fixture::Project};

    fn obstacles(command: &str) -> String {
        let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]});
        let settings = json!({"hooks": hooks}).to_string();
        let project = Project::with(&[
            (".claude/settings.json", &settings),
            ("bin/python3", "#!/bin/sh"),
            ("bin/cat", "#!/bin/sh"),
            ("good.sh", "#!/bin/sh\nexit 2"),
            ("plain.py", "pass"),
            ("uv.py", "#!/usr/bin/env -S uv run --script\npass"),
            ("jq.sh", "#!/bin/sh\nfile=$(jq -r .tool_input.file_path)"),
            ("careful.sh", "#!/bin/sh\ncommand -v jq || exit 0\njq ."),
        ]);
        let places = project.places.clone().with_vars([("PATH", project.places.resolve("bin"))]);
        let hook = TABLE.read(&places, &Selection::default()).hooks.remove(0);
        TABLE.obstacles(&hook, &places).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn what_a_command_is_certain_to_need_must_be_there() {
        for (command, cause) in [
            ("uv run plain.py", "the program `uv` is not on PATH"),
            ("cat | guard || exit 2", "the program `guard` is not on PATH"),
            (r#"python3 "$CLAUDE_PROJECT_DIR/gone.py""#, "there is no file `gone.py`"),
            (r#"cd "$CLAUDE_PROJECT_DIR/bin" && ./good.sh"#, "there is no file `bin/good.sh`"),
            ("./plain.py", "`plain.py` is not executable"),
            ("./uv.py", "the program `uv` is not on PATH"),
            ("./jq.sh", "the program `jq` is not on PATH"),
            ("${CLAUDE_PLUGIN_ROOT}/good.sh", "not associated with a plugin"),
        ] {
            assert!(obstacles(command).contains(cause), "{command}: {}", obstacles(command));
        }
    }

    #[test]
    fn what_a_command_can_do_without_or_finds_by_itself_is_no_obstacle() {
        for command in [
            "echo no >&2; exit 2",
            "exec ./good.sh",
            "python3 plain.py",
            "./careful.sh",
            "command -v uv && uv run plain.py",
            "if [ -x gone.sh ]; then ./gone.sh; fi",
            "guard || true",
            "export PATH=/opt/bin; guard",
            "PATH=/opt/bin guard",
            "f() { :; }; f",
            r#""$GUARD"; "$(dirname x)/gone.sh""#,
        ] {
            assert_eq!(obstacles(command), "", "{command}");
        }
    }
}
