//! Migrates a case's hooks to another agent with the real `hookspan migrate`, and reads what it reports.

use std::os::unix::fs::symlink;
use std::path::Path;

use hookspan_core::{Grade, Scope, System};
use serde::{Deserialize, Serialize};

use crate::case::{Binary, Case, Files};
use crate::error::Fault;
use crate::excerpt::excerpt;
use crate::login_shell;
use crate::piped::Piped;
use crate::stage::{BINARY_LINK, Stage, make_parent};

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Where each dialect keeps hooks, in a project and in HOME alike.
const HOOK_PLACES: [(System, &[&str]); System::SOURCES.len()] = [
    (
        System::Claude,
        &[".claude/settings.json", ".claude/skills/", ".claude/commands/", ".claude/agents/"],
    ),
    (System::Aru, &[".aru/", ".agents/", "aru.json"]),
    (System::Omp, &[".omp/", ".claude/hooks/", ".codex/hooks/"]),
    (System::Codex, &[".codex/hooks.json", ".codex/config.toml"]),
];

/// The variables that name other folders for the user's Claude hooks.
const CLAUDE_FOLDERS: [&str; 3] =
    ["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_DIRS", "HOOKSPAN_CLAUDE_MANAGED_DIR"];

/// The grade and losses of one hook in a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moved {
    event: Option<String>,
    grade: Grade,
    #[serde(default)]
    losses: Vec<Loss>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Loss {
    code: String,
    grade: Grade,
}

#[derive(Deserialize)]
struct Migration {
    hooks: Vec<Moved>,
}

/// The report of `hookspan status` in the folder where the agent was started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Health {
    #[serde(default)]
    problems: Vec<String>,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct StatusReport {
    bridges: Vec<Health>,
    #[serde(flatten)]
    of_project: Health,
}

/// Puts `binary` where the case wants a bridge to find it.
pub(crate) fn install(stage: &mut Stage, binary: &Path) -> Result<(), Fault> {
    symlink(binary, stage.root.join(BINARY_LINK))?;
    if stage.case.binary == Binary::Variable {
        stage.env.push(("HOOKSPAN_BIN", binary.to_string_lossy().into()));
        return Ok(());
    }
    let folder = stage.home.join(".local/bin");
    let program = folder.join("hookspan");
    // The case may have put a wrapper there.
    if !program.exists() {
        make_parent(&program)?;
        // Copy it, since a sandbox may hide a link's target. Use a subprocess: if another job forks
        // while this process has the file open, running it fails with "text file busy".
        let mut copy = stage.command_in("cp", &stage.root);
        copy.arg(binary).arg(&program);
        if !Piped::start(copy, stage)?.finish()?.0.success() {
            let words = stage.output.output_tail();
            return Err(Fault::Broken(format!("cannot copy {}: {words}", binary.display())));
        }
    }
    for (_, path) in stage.env.iter_mut().filter(|(name, _)| *name == "PATH") {
        *path = format!("{}:{path}", folder.display());
    }
    Ok(())
}

/// The JSON report of a command of hookspan, in the folder where the agent was started. Its paths
/// are made relative to the stage, so that runs can be compared.
fn report_of(
    stage: &Stage,
    binary: &Path,
    words: &[&str],
) -> Result<(std::process::ExitStatus, String), Fault> {
    let mut command = login_shell::command(stage, &binary.to_string_lossy());
    command.args(words).args(["--format", "json"]);
    // The agent's output is still to be judged, so this must stay out of it.
    let shown = stage.output.take();
    let (status, report) = Piped::start(command, stage)?.finish()?;
    std::fs::write(stage.root.join(format!("{}.txt", words[0])), stage.output.take())?;
    stage.output.add(shown.as_bytes());
    Ok((status, report.replace(&format!("{}/", stage.root.display()), "")))
}

/// The hooks' grades after the conversation.
pub(crate) fn graded_now(stage: &Stage, binary: &Path) -> Result<Vec<Moved>, Fault> {
    #[derive(Default, Deserialize)]
    struct Report {
        bridges: Vec<Migration>,
    }
    let report: Report =
        serde_json::from_str(&report_of(stage, binary, &["status"])?.1).unwrap_or_default();
    Ok(report.bridges.into_iter().flat_map(|bridge| bridge.hooks).collect())
}

/// The entry for `host` in the report of `hookspan verify`.
pub(crate) fn verify(
    stage: &Stage,
    binary: &Path,
    host: System,
) -> Result<serde_json::Value, Fault> {
    let (_, text) = report_of(stage, binary, &["verify", "--on", host.name()])?;
    let mut report: serde_json::Value = serde_json::from_str(&text)
        .map_err(|error| Fault::Broken(format!("cannot read the report of `verify`: {error}")))?;
    Ok(report["hosts"][0].take())
}

/// Runs `hookspan status`.
pub(crate) fn health(stage: &Stage, binary: &Path) -> Result<Health, Fault> {
    let (status, text) = report_of(stage, binary, &["status"])?;
    let report: StatusReport = serde_json::from_str(&text)
        .map_err(|error| Fault::Broken(format!("cannot read the report of `status`: {error}")))?;
    let mut health = report.of_project;
    for bridge in report.bridges {
        health.problems.extend(bridge.problems);
        health.warnings.extend(bridge.warnings);
    }
    // The exit code is what a person or a script acts on.
    if status.success() {
        health.warnings.append(&mut health.problems);
    } else if health.problems.is_empty() {
        health.problems.push(format!("`status` fails ({status}): {}", excerpt(&text, 0)));
    }
    Ok(health)
}

/// The scopes in which the case has hooks.
fn scopes(case: &Case) -> Vec<Scope> {
    let places = HOOK_PLACES
        .iter()
        .filter(|(system, _)| *system == case.dialect)
        .flat_map(|(_, places)| *places);
    let has_hooks = |files: &Files| {
        places.clone().any(|place| files.0.keys().any(|path| path.starts_with(place)))
    };
    let local = case.dialect == System::Claude && case.files.0.contains_key(LOCAL_SETTINGS);
    let user =
        has_hooks(&case.home) || CLAUDE_FOLDERS.iter().any(|name| case.env.contains_key(*name));
    let named = !case.plugin_dirs.is_empty() || !case.hook_paths.is_empty();
    let project = has_hooks(&case.files) || named || !(local || user);
    let all = [(Scope::User, user), (Scope::Project, project), (Scope::Local, local)];
    all.into_iter().filter_map(|(scope, used)| used.then_some(scope)).collect()
}

/// How a migration ended.
pub(crate) enum Migrated {
    Hooks(Vec<Moved>),
    /// `migrate` refused every scope, with this output. One refusal is not enough, since a scope
    /// may have settings but no hooks.
    Refused(String),
}

/// Migrates each scope in which the case has hooks.
pub(crate) fn migrate(stage: &Stage, binary: &Path, to: System) -> Result<Migrated, Fault> {
    let case = &stage.case;
    let mut moved = None::<Vec<Moved>>;
    let folder = stage.folder(case.setup.migrate_in.as_deref().unwrap_or("."));
    for scope in scopes(case) {
        let mut command = stage.command_in(binary, &folder);
        command.args([
            "migrate",
            "--from",
            case.dialect.name(),
            "--to",
            to.name(),
            "--scope",
            scope.name(),
        ]);
        command
            .args(["--allow-weaker", "--format", "json"])
            .args(case.is_documented().then_some("--as-documented"));
        if scope == Scope::Project {
            command.args(case.plugin_dirs.iter().flat_map(|folder| ["--plugin-dir", folder]));
            command.args(case.hook_paths.iter().flat_map(|path| ["--hook", path]));
        }
        let (status, report) = Piped::start(command, stage)?.finish()?;
        if status.success() {
            let migration: Migration = serde_json::from_str(&report).map_err(|error| {
                Fault::Broken(format!("cannot read the report of `migrate`: {error}"))
            })?;
            moved.get_or_insert_default().extend(migration.hooks);
        }
    }
    // What `migrate` printed is not what the agent showed to the user.
    let printed = stage.output.take();
    std::fs::write(stage.root.join("migrate.txt"), &printed)?;
    Ok(moved.map_or_else(|| Migrated::Refused(excerpt(&printed, 0)), Migrated::Hooks))
}

/// Accepts the hooks as they are now, as a person does after an edit. Without a bridge there is nothing to accept.
pub(crate) fn accept(stage: &Stage) -> Result<(), Fault> {
    let binary = stage.root.join(BINARY_LINK);
    if !binary.exists() {
        return Ok(());
    }
    let mut command = stage.command_in(&binary, &stage.project);
    command.args(["migrate", "--allow-weaker"]);
    // The agent's output is still to be judged, so this must stay out of it.
    let shown = stage.output.take();
    let (status, report) = Piped::start(command, stage)?.finish()?;
    let printed = report + &stage.output.take();
    stage.output.add(shown.as_bytes());
    match status.success() {
        true => Ok(()),
        false => Err(Fault::Broken(format!("`migrate` accepts nothing: {}", excerpt(&printed, 0)))),
    }
}

/// The first reported loss that the case names as an excuse.
pub(crate) fn excuse<'a>(moved: &'a [Moved], case: &Case, host: System) -> Option<&'a str> {
    let is_named = |code: &str| {
        case.excused_by.iter().any(|named| named == code || *named == format!("{host}:{code}"))
    };
    let mut losses = moved.iter().flat_map(|hook| &hook.losses);
    let found = losses.find(|loss| is_named(&loss.code))?;
    Some(&found.code)
}

/// The code of the first reported loss that keeps a hook from ever firing.
pub(crate) fn inert(moved: &[Moved]) -> Option<&str> {
    let mut losses = moved.iter().flat_map(|hook| &hook.losses);
    losses.find(|loss| loss.grade == Grade::Inert).map(|loss| &*loss.code)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::sample;

    #[test]
    fn only_the_scopes_that_hold_hooks_are_migrated() {
        let scopes = |fields| scopes(&sample(fields).unwrap());
        assert_eq!(scopes(json!({ "hooks": {}, "home": { "notes.txt": "" } })), [Scope::Project]);
        assert_eq!(scopes(json!({ "files": { LOCAL_SETTINGS: "" } })), [Scope::Local]);
        let user = json!({ ".claude/settings.json": "" });
        assert_eq!(scopes(json!({ "home": user })), [Scope::User]);
        assert_eq!(
            scopes(json!({ "home": user, "plugin_dirs": ["p"] })),
            [Scope::User, Scope::Project]
        );
    }

    #[test]
    fn a_loss_excuses_only_the_cases_that_name_its_loss() {
        let moved = |grade| {
            let hook = json!({ "event": "Stop", "grade": grade, "losses": [{ "code": "L1", "grade": grade }] });
            [Moved::deserialize(hook).unwrap()]
        };
        let naming = |code| sample(json!({ "excused_by": [code] })).unwrap();
        assert_eq!(excuse(&moved("weaker"), &naming("L1"), System::Omp), Some("L1"));
        assert_eq!(excuse(&moved("weaker"), &naming("omp:L1"), System::Omp), Some("L1"));
        assert_eq!(excuse(&moved("weaker"), &naming("omp:L1"), System::Aru), None);
        assert_eq!(excuse(&moved("weaker"), &naming("L2"), System::Omp), None);
        assert_eq!(excuse(&moved("inert"), &naming("L2"), System::Omp), None);
        assert_eq!(inert(&moved("weaker")), None);
        assert_eq!(inert(&moved("inert")), Some("L1"));
    }
}
