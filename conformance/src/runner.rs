//! Plays cases on one subject, several at a time, and turns each play into a result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use hookspan_core::System;

use crate::case::Turn;
use crate::error::Fault;
use crate::journal::Journal;
use crate::stage::Stage;
use crate::subject::{self, Subject};

use crate::report::Mismatch;
use crate::{Case, CaseResult, Error, Status, bridge, setup, together, verdict};

/// A sandbox leaves `/tmp` writable, so a project and a HOME that lie there would not be confined.
const OUTSIDE_SANDBOXES: &str = "/var/tmp";

/// A subject, ready to be judged.
pub struct Runner {
    name: String,
    subject: Box<dyn Subject>,
    /// Set it to record a version in place of the one that the subject tells.
    #[doc(hidden)]
    pub version: OnceLock<Option<String>>,
    binary: PathBuf,
    /// Whether to keep each case's folder, with what the model received and the user saw.
    #[doc(hidden)]
    pub keep: bool,
    journal: Option<Journal>,
}

impl Runner {
    /// Finds the subject called `name`. `binary` is the `hookspan` that migrates and serves bridged cases.
    pub fn new(name: &str, binary: &Path) -> Result<Self, Error> {
        Ok(Self::of(name, subject::open(name)?, binary))
    }

    /// Finds the real agent of `system`, to which other systems' hooks are migrated. Its name alone
    /// may mean a profile of it, which takes Claude Code's files as they are.
    #[doc(hidden)]
    pub fn agent(system: System, binary: &Path) -> Result<Self, Error> {
        Ok(Self::of(system.name(), subject::open(&format!("agent:{system}"))?, binary))
    }

    pub(crate) fn of(name: &str, subject: Box<dyn Subject>, binary: &Path) -> Self {
        Self {
            name: name.into(),
            subject,
            version: OnceLock::new(),
            binary: binary.into(),
            keep: false,
            journal: None,
        }
    }

    /// Adds each result to `file` as it comes, and skips the cases that have passed there unchanged, on the same version.
    /// A pass by another build of hookspan counts only for a case on its own agent.
    #[doc(hidden)]
    pub fn resume(self, file: &Path) -> Result<Self, Error> {
        Ok(Self { journal: Some(Journal::open(file, &self.binary)?), ..self })
    }

    /// The subject's own dialect, unless it runs them all.
    #[doc(hidden)]
    pub fn dialect(&self) -> Option<System> {
        self.subject.system()
    }

    pub(crate) fn binary(&self) -> &Path {
        &self.binary
    }

    /// How many cases to play at a time on this machine, unless the user says otherwise.
    pub fn usual_jobs(&self) -> usize {
        thread::available_parallelism().map_or(1, usize::from) * self.subject.jobs_per_core()
    }

    /// Plays `cases`, `jobs` at a time, and tells `progress` of each result. The results keep the cases' order.
    pub fn run(
        &self,
        cases: &[Case],
        jobs: usize,
        progress: &(dyn Fn(&CaseResult) + Sync),
    ) -> Vec<CaseResult> {
        let may_share = |(_, case): &(usize, &Case)| {
            self.subject.shares_starts()
                && !self.keep
                && self.subject.tools(case).is_ok()
                && self.passed(case).is_none()
        };
        let sets = together::sets(cases.iter().enumerate().filter(may_share));
        let shared =
            in_parallel(&sets, jobs, |set| self.play_together(cases, set).unwrap_or_default());
        let shared: BTreeMap<_, _> = shared.into_iter().flatten().collect();
        in_parallel(&Vec::from_iter(cases.iter().enumerate()), jobs, |(number, case)| {
            let result = self.passed(case).unwrap_or_else(|| {
                let result = shared.get(number).cloned().unwrap_or_else(|| self.result(case));
                self.journal.iter().for_each(|journal| journal.record(case, &result));
                result
            });
            progress(&result);
            result
        })
    }

    fn known_version(&self) -> &Option<String> {
        self.version.get_or_init(|| self.subject.version())
    }

    /// The case's pass from an earlier run. Its description may have been edited since.
    fn passed(&self, case: &Case) -> Option<CaseResult> {
        let version = self.known_version().as_deref();
        let earlier = self.journal.as_ref()?.passed(case, &self.name, version)?;
        Some(CaseResult {
            shows: case.shows.clone(),
            requirement: case.requirement.clone(),
            level: case.level,
            ..earlier.clone()
        })
    }

    fn blank(&self, case: &Case) -> CaseResult {
        CaseResult {
            subject_version: self.known_version().clone(),
            ..CaseResult::new(case, &self.name)
        }
    }

    /// Plays the cases numbered in `set` in one start of the agent, and returns the passes. Any other
    /// result may be caused by another case's hooks, so those cases are played again alone.
    fn play_together(&self, cases: &[Case], set: &[usize]) -> Option<Vec<(usize, CaseResult)>> {
        let start = Instant::now();
        let members = Vec::from_iter(set.iter().map(|&at| &cases[at]));
        let joined = together::joined(&members)?;
        let folder = tempfile::tempdir().ok()?;
        let mut stage =
            Stage::set(&joined, folder.path(), self.subject.tools(&joined).ok()?).ok()?;
        self.require_real_agent(&joined).ok()?;
        self.subject.prepare(&mut stage).ok()?;
        setup::run(&stage, &stage.case.setup.before_migration).ok()?;
        setup::run(&stage, &stage.case.setup.after_migration).ok()?;
        self.subject.converse(&stage).ok()?;
        let seconds = seconds(start.elapsed() / set.len() as u32);
        let passes = members.into_iter().enumerate().filter_map(|(place, case)| {
            let own = format!("{}{}", stage.trace().display(), together::trace_ending(place));
            fs::rename(own, stage.trace()).ok()?;
            stage.case.expect.clone_from(&case.expect);
            let passed =
                CaseResult { status: Status::Pass, shared: true, seconds, ..self.blank(case) };
            self.mismatches(&stage, case, false).is_empty().then_some((set[place], passed))
        });
        Some(passes.collect())
    }

    /// Checks the expectations. A case about matchers tests which calls are chosen, whatever the agent
    /// names them.
    fn mismatches(&self, stage: &Stage, case: &Case, at_home: bool) -> Vec<Mismatch> {
        let is_about_matchers = case.id.contains("/matchers/");
        verdict::mismatches(stage, at_home, &|word| {
            self.subject.own_name(word).filter(|_| is_about_matchers)
        })
    }

    fn result(&self, case: &Case) -> CaseResult {
        let mut result = self.blank(case);
        let start = Instant::now();
        if let Err(fault) = self.play(case, &mut result) {
            result.status = match fault {
                Fault::Unsupported(_) => Status::Unsupported,
                Fault::Timeout(_) => Status::Timeout,
                Fault::Missing(_) | Fault::Quit(_) | Fault::Broken(_) => Status::Error,
            };
            result.reason = Some(fault.to_string());
        }
        if let Some(host) = self.host(case)
            && let Some(code) = bridge::excuse(&result.migration, case, host)
        {
            result.excuse(code.to_owned());
        }
        // A user's test cannot name losses, and counts as failed either way. The loss tells the user why.
        if case.scenario.is_some()
            && result.status == Status::Fail
            && let Some(code) = bridge::inert(&result.migration)
        {
            result.excuse(code.to_owned());
        }
        if result.status.is_failure() && case.scenario.is_none() {
            result.hooks = case.files.hooks("").chain(case.home.hooks("~/")).collect();
        }
        CaseResult { seconds: seconds(start.elapsed()), ..result }
    }

    /// The agent to which the case's hooks must be migrated, unless the subject runs them by itself.
    fn host(&self, case: &Case) -> Option<System> {
        self.subject.system().filter(|system| *system != case.dialect)
    }

    fn play(&self, case: &Case, result: &mut CaseResult) -> Result<(), Fault> {
        let host = self.host(case);
        if let (Some(_), Some(reason)) = (host, &case.home_only) {
            result.home_only = true;
            return Err(Fault::Unsupported(format!("home only: {reason}")));
        }
        if let Some(other) = case.platform.filter(|platform| platform.name() != env::consts::OS) {
            return Err(Fault::Unsupported(format!("it holds on {} alone", other.name())));
        }
        let tools = self.subject.tools(case)?;
        self.require_real_agent(case)?;
        let is_sandboxed = self.subject.system().is_some_and(|own| case.sandbox.contains(&own));
        let parent = if is_sandboxed { OUTSIDE_SANDBOXES.into() } else { env::temp_dir() };
        let folder = tempfile::Builder::new()
            .prefix("hookspan-")
            .disable_cleanup(self.keep)
            .tempdir_in(parent)?;
        result.folder = self.keep.then(|| folder.path().into());
        let mut stage = Stage::set(case, folder.path(), tools)?;
        self.subject.prepare(&mut stage)?;
        if let Some(scenario) = &case.scenario {
            scenario.prepare(&mut stage, &*self.subject, &self.binary)?;
        }
        setup::run(&stage, &stage.case.setup.before_migration)?;
        if let Some(host) = host
            && !self.bridge(&mut stage, host, result)?
        {
            return Ok(());
        }
        setup::run(&stage, &stage.case.setup.after_migration)?;
        let ended = self.subject.converse(&stage);
        if self.keep {
            stage.save_records()?;
        }
        match ended {
            Err(Fault::Quit(_)) if case.may_quit => {}
            Err(Fault::Quit(how)) => {
                let words = stage.output.output_tail();
                return Err(Fault::Quit(format!("{how}, after printing {words}")));
            }
            Err(missing @ Fault::Missing(_)) => {
                result.mismatches.push(Mismatch {
                    expected: missing.to_string(),
                    observed: "no such file".into(),
                });
            }
            other => other?,
        }
        if stage.model.script().is_runaway() {
            return Err(Fault::Broken("the subject never stopped calling the model".into()));
        }
        if host.is_some() && case.record_status {
            result.health = Some(bridge::health(&stage, &self.binary)?);
        }
        // A home-only case may rely on the agent's exact wording as its only positive control.
        let at_home = host.is_none() && (self.subject.is_original() || case.home_only.is_some());
        if let Some(scenario) = &case.scenario {
            result.mismatches.extend(scenario.mismatches(&stage)?);
        }
        result.mismatches.extend(self.mismatches(&stage, case, at_home));
        result.status = if result.mismatches.is_empty() { Status::Pass } else { Status::Fail };
        if let Some(host) = host {
            // A loss that the hook's code does not show is reported once the bridge has met it.
            if !case.excused_by.is_empty()
                && bridge::excuse(&result.migration, case, host).is_none()
            {
                result.migration.extend(bridge::graded_now(&stage, &self.binary)?);
            }
            if case.record_verify {
                result.verified = Some(bridge::verify(&stage, &self.binary, host)?);
            }
        }
        Ok(())
    }

    /// Refuses a case whose circumstances only the drivers of the real agents can arrange.
    fn require_real_agent(&self, case: &Case) -> Result<(), Fault> {
        let has_second_session = case.turns.iter().any(|turn| matches!(turn, Turn::SecondSession));
        let needs = [
            ("start", case.start.is_some()),
            ("login_shell", case.login_shell.is_some()),
            ("second_session", has_second_session),
            ("real-agent", case.has_tag("real-agent")),
        ];
        match needs.iter().find(|(_, is_needed)| *is_needed && !self.subject.is_real_agent()) {
            Some((key, _)) => Err(Fault::Unsupported(format!("`{key}` needs a real agent"))),
            None => Ok(()),
        }
    }

    /// Migrates the case's hooks to `host`. Returns false, with a failed result, if `migrate` refuses them.
    fn bridge(
        &self,
        stage: &mut Stage,
        host: System,
        result: &mut CaseResult,
    ) -> Result<bool, Fault> {
        bridge::install(stage, &self.binary)?;
        if self.keep {
            stage
                .env
                .push(("HOOKSPAN_LOG", stage.root.join("hookspan.log").to_string_lossy().into()));
        }
        match bridge::migrate(stage, &self.binary, host)? {
            bridge::Migrated::Hooks(moved) => result.migration = moved,
            bridge::Migrated::Refused(observed) => {
                result.status = Status::Fail;
                result
                    .mismatches
                    .push(Mismatch { expected: "`migrate` succeeds".into(), observed });
                return Ok(false);
            }
        }
        stage.is_excused = bridge::excuse(&result.migration, &stage.case, host).is_some();
        // The host must get these hooks through the bridge alone.
        stage.case.plugin_dirs.clear();
        stage.case.hook_paths.clear();
        Ok(true)
    }
}

fn seconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 1000.0).round() / 1000.0
}

/// Does `work` for each item, `jobs` at a time, and keeps the items' order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..jobs.clamp(1, items.len().max(1))).map(|_| scope.spawn(take_turns)).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|results| results.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
