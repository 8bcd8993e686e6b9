//! Migrates a case's hooks to another agent with the real `hookspan migrate`, and reads what it reports.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::case::{Case, Dialect, Files};
use crate::error::Fault;
use crate::process::Piped;
use crate::stage::Stage;
use crate::verdict::excerpt;

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Where a dialect keeps hooks, in a project and in HOME alike.
fn hook_places(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Claude => &[".claude/settings.json"],
        Dialect::Aru => &[".aru/", ".agents/", "aru.json"],
        Dialect::Omp => &[".omp/", ".claude/hooks/", ".codex/hooks/"],
    }
}

/// How one hook fared in a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moved {
    event: Option<String>,
    grade: String,
    #[serde(default)]
    losses: Vec<Loss>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Loss {
    code: String,
    grade: String,
}

#[derive(Deserialize)]
struct Migration {
    hooks: Vec<Moved>,
}

/// The scopes in which the case has hooks.
fn scopes(case: &Case) -> Vec<&'static str> {
    let places = hook_places(case.dialect);
    let has_hooks = |files: &Files| {
        files.0.keys().any(|path| places.iter().any(|place| path.starts_with(place)))
    };
    let local = case.dialect == Dialect::Claude && case.files.0.contains_key(LOCAL_SETTINGS);
    let user = has_hooks(&case.home);
    let named = !case.plugin_dirs.is_empty() || !case.hook_paths.is_empty();
    let project = has_hooks(&case.files) || named || !(local || user);
    let all = [("user", user), ("project", project), ("local", local)];
    all.into_iter().filter_map(|(scope, used)| used.then_some(scope)).collect()
}

/// Migrates each scope. The inner error is the refusal of `migrate`, when it took no scope at all:
/// a single scope may hold settings and yet no hook.
pub(crate) fn migrate(
    stage: &Stage,
    binary: &Path,
    to: Dialect,
) -> Result<Result<Vec<Moved>, String>, Fault> {
    let case = &stage.case;
    let mut moved = None::<Vec<Moved>>;
    for scope in scopes(case) {
        let mut command = stage.command(binary);
        command.args([
            "migrate",
            "--from",
            case.dialect.name(),
            "--to",
            to.name(),
            "--scope",
            scope,
        ]);
        command
            .args(["--allow-weaker", "--format", "json"])
            .args(case.is_documented().then_some("--as-documented"));
        if scope == "project" {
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
    Ok(moved.ok_or_else(|| excerpt(&printed, 0)))
}

/// The first reported loss that the case names as an excuse.
pub(crate) fn excuse<'a>(moved: &'a [Moved], case: &Case) -> Option<&'a str> {
    moved
        .iter()
        .flat_map(|hook| &hook.losses)
        .map(|loss| &*loss.code)
        .find(|code| case.excused_by.iter().any(|c| c == code))
}

/// The code of the first loss that leaves a hook never firing.
pub(crate) fn inert(moved: &[Moved]) -> Option<&str> {
    let hook = moved.iter().find(|hook| hook.grade == "inert")?;
    Some(hook.losses.iter().find(|loss| loss.grade == "inert").map_or("inert", |loss| &loss.code))
}
