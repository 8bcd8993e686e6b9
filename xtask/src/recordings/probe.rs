//! Runs the hook that writes down what it is given: through conversations on an agent, or by `fire`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Given, fixture, read_json};
use crate::install::Tool;
use crate::shell::{self, command};
use crate::suite::Suite;

/// The events of Claude Code that the conversations raise.
const CLAUDE_EVENTS: &str = "SessionStart InstructionsLoaded UserPromptSubmit PreToolUse PermissionRequest \
    PostToolUse PostToolUseFailure PostToolBatch SubagentStart SubagentStop Stop StopFailure PreCompact \
    PostCompact SessionEnd UserPromptExpansion Notification CwdChanged FileChanged";
/// How the names of the variables start that the suite or a shell sets, and no agent.
const INHERITED: [&str; 19] = [
    "HOME",
    "PATH",
    "TMPDIR",
    "TRACE",
    "LANG",
    "LC_",
    "DO_NOT_TRACK",
    "HOOKSPAN_",
    "BUN_",
    "PWD",
    "SHLVL",
    "_",
    "ANTHROPIC_",
    "DISABLE_",
    "CLAUDE_CODE_DISABLE_",
    "CLAUDE_CODE_MAX_RETRIES",
    "OLDPWD",
    "MCP_",
    "ENABLE_",
];

/// One dialect's probe, as the files of a project.
pub(super) struct Probe<'a> {
    dialect: &'a str,
    suite: &'a Suite,
    files: BTreeMap<&'static str, String>,
}

/// A project and a home folder, for commands that need no agent.
pub(super) struct Folder(TempDir);

impl Folder {
    pub(super) fn with(
        files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::create_dir(folder.path().join("home"))?;
        for (name, text) in files {
            let file = folder.path().join("work/my project").join(name);
            fs::create_dir_all(file.parent().unwrap_or(&file))?;
            fs::write(file, text)?;
        }
        Ok(Self(folder))
    }

    pub(super) fn hookspan(&self, suite: &Suite) -> Command {
        let mut hookspan = command(&suite.binary);
        let root = self.0.path();
        hookspan.current_dir(root.join("work/my project")).env_clear().env("PATH", &suite.path);
        hookspan.env("HOME", root.join("home")).env("TRACE", root.join("trace"));
        hookspan.env("HOOKSPAN_BIN", &suite.binary).args(["--format", "json"]);
        hookspan
    }
}

impl<'a> Probe<'a> {
    /// `at_home` tells a module which members to look for, since a stand-in need not list its own.
    pub(super) fn new(dialect: &'a str, suite: &'a Suite, at_home: &Given) -> Result<Self> {
        let (source, place) = match dialect {
            "claude" => ("probe.py", ".claude/probe.py"),
            "aru" => ("probe.py", ".aru/plugins/probe.py"),
            _ => ("probe.ts", ".omp/hooks/pre/probe.ts"),
        };
        let mut files =
            BTreeMap::from([(place, fs::read_to_string(fixture(dialect).join(source))?)]);
        if dialect == "claude" {
            let handler = json!({"type": "command", "command": "python3 -IS \"$CLAUDE_PROJECT_DIR\"/.claude/probe.py"});
            let hooks = CLAUDE_EVENTS.split_whitespace().map(|event| {
                let matcher = if event == "FileChanged" { "watched.txt" } else { "" };
                (event, json!([{"matcher": matcher, "hooks": [handler]}]))
            });
            files.insert(
                ".claude/settings.json",
                json!({"hooks": hooks.collect::<Value>()}).to_string(),
            );
            files.insert(".claude/inherited.json", json!(INHERITED).to_string());
        } else {
            let names = |value: &Value| {
                value.as_object().map(|all| json!({"ctx": all.get("ctx"), "pi": all.get("pi")}))
            };
            let members = at_home.iter().map(|(occasion, given)| (occasion, names(given)));
            files.insert("recorded.json", members.collect::<Value>().to_string());
        }
        Ok(Self { dialect, suite, files })
    }

    /// Plays every conversation on `agent`, to which the probe is migrated unless it is at home.
    pub(super) fn play(&self, agent: &Tool) -> Result<Given> {
        let cases = tempfile::tempdir()?;
        let group = cases.path().join(self.dialect).join("probe");
        fs::create_dir_all(&group)?;
        let [common, own] =
            ["", self.dialect].map(|folder| read_json(&fixture(folder).join("conversations.json")));
        let conversations = [common?, own?];
        for (name, conversation) in conversations.iter().filter_map(Value::as_object).flatten() {
            let mut case = json!({
                "format": 1, "shows": "A hook writes down what it is given.", "requirement": "none",
                "level": "extended", "confirmed": "recorded", "expect": [{"request": "any", "contains": "."}],
            });
            // What stands under `on` takes the place of a key, for the agents that cannot play that.
            let instead = conversation["on"].as_object().into_iter().flatten().filter_map(
                |(agents, keys)| agents.split(' ').any(|one| one == agent.system()).then_some(keys),
            );
            let fields = std::iter::once(conversation).chain(instead);
            for (key, value) in fields.filter_map(Value::as_object).flatten() {
                if key != "on" {
                    case[key] = value.clone();
                }
            }
            self.files.iter().for_each(|(file, text)| case["files"][file] = text.as_str().into());
            fs::write(group.join(format!("{name}.json")), case.to_string())?;
        }
        let mut play = self.suite.bridged(self.dialect, agent)?;
        play.args(["--keep", "--format", "json"]);
        let report: Value =
            serde_json::from_str(&shell::capture(play.arg("--cases").arg(cases.path()))?.1)
                .context("the agent's run gave no report")?;
        let mut given = Given::new();
        // Where several conversations have an occasion, the last in the alphabet counts.
        for result in report["cases"].as_array().into_iter().flatten() {
            let folder = Path::new(result["folder"].as_str().context("a result lacks its folder")?);
            ensure!(
                result["status"] == "pass",
                "{} did not run: {}; see {}",
                result["id"],
                result["reason"],
                folder.display()
            );
            given.extend(written_down(folder)?);
            fs::remove_dir_all(folder)?;
        }
        Ok(given)
    }

    /// Fires each recorded event that `fire` can name. Gives too, by occasion, the fields that it says are left out.
    pub(super) fn fire(&self, at_home: &Given) -> Result<(Given, BTreeMap<String, Vec<String>>)> {
        let conversation = read_json(&fixture("conversations.json"))?["tools"]["files"].take();
        let files = conversation.as_object().into_iter().flatten();
        let files = files.filter_map(|(file, text)| Some((file.as_str(), text.as_str()?)));
        let folder = Folder::with(
            files.chain(self.files.iter().map(|(file, text)| (*file, text.as_str()))),
        )?;
        let root = folder.0.path().canonicalize()?;
        let mut given = Given::new();
        let mut left_out = BTreeMap::new();
        for (occasion, recorded) in at_home {
            let event = recorded.get("payload").unwrap_or(&recorded["event"]);
            let name = event["event_type"].as_str().or(occasion.split(' ').next());
            let mut fire = folder.hookspan(self.suite);
            fire.args(["fire", "--from", self.dialect]).args(name);
            let tools =
                [&event["tool_name"], &event["toolName"], &event["tool_calls"][0]["tool_name"]];
            if let Some(tool) = tools.into_iter().find_map(Value::as_str) {
                fire.args(["--tool", tool])
                    .args(occasion.ends_with("failed").then_some("--failed"));
            }
            if let Some(input) =
                ["tool_input", "input", "args"].iter().find_map(|key| event.get(key))
            {
                let project = root.join("work/my project");
                fire.arg("--input")
                    .arg(input.to_string().replace("{{project}}", &project.to_string_lossy()));
            }
            // These fields tell one occasion of a Claude Code event from another.
            let telling = match name.filter(|_| self.dialect == "claude") {
                Some("SessionStart") => Some(json!({"source": event["source"]})),
                Some("SubagentStop") => Some(json!({"agent_type": event["agent_type"]})),
                Some("FileChanged") => Some(json!({"file_path": root.join("watched.txt")})),
                _ => None,
            };
            fire.args(telling.iter().flat_map(|fields| ["--input".into(), fields.to_string()]));
            fs::write(root.join("trace"), "")?;
            let report: Value = serde_json::from_str(&shell::output(&mut fire)?)?;
            left_out.insert(occasion.clone(), serde_json::from_value(report["left_out"].clone())?);
            given.extend(written_down(&root)?.remove_entry(occasion));
        }
        Ok((given, left_out))
    }
}

/// The last that was written down for each occasion, without the paths of this run.
fn written_down(root: &Path) -> Result<Given> {
    let root = root.canonicalize()?;
    let mut trace = fs::read_to_string(root.join("trace")).context("the probe never ran")?;
    for (folder, name) in [("work/my project", "{{project}}"), ("home", "{{home}}")] {
        trace = trace.replace(&*root.join(folder).to_string_lossy(), name);
    }
    // Agents name folders after the project's path, with another sign for each slash.
    let run = root.file_name().unwrap_or_default().to_string_lossy();
    trace = trace.replace(&*root.to_string_lossy(), "{{run}}").replace(&*run, "{{run}}");
    Ok(trace.lines().map(serde_json::from_str::<(String, Value)>).collect::<Result<_, _>>()?)
}
