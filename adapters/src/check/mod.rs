//! Finds dead and doubtful hooks, in a project or in named files, without running any.

mod aru;
mod bridges;
mod claude;
mod codes;
mod codex;
mod fix;
mod linter;
mod omp;
#[cfg(test)]
pub(crate) mod sample;
mod script;
mod silence;
mod systems;
mod team;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use hookspan_core::{Diagnostic, Fault, Fix, Places, System, adapter::Selection};

pub use self::codes::{Explanation, Subject, explain, explanations, rules};
use self::{
    linter::{Checked, Claim, Linter},
    silence::Silence,
};
pub use crate::syntax::text::text_of;
use crate::{
    own_files,
    project::staged::transaction::{self, Transaction},
};

/// One fix can uncover another finding: the hooks under a misspelt event are only checked once it is corrected.
const MAX_ROUNDS: usize = 4;

/// Corrects the findings that have one right answer, in the project's own files. If a write fails,
/// nothing changes. Returns the remaining findings and the corrected ones.
pub fn fix(places: &Places, request: &Request) -> Result<(Findings, Vec<Diagnostic>), Fault> {
    let _lock = transaction::lock(&places.project)?;
    Transaction::run(|transaction| {
        let mut findings = check(places, request);
        let mut fixed = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let round = fix::correct(places, &findings.diagnostics, transaction)?;
            if round.is_empty() {
                break;
            }
            fixed.extend(round);
            findings = check(places, request);
        }
        Ok((findings, fixed))
    })
}

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Files and folders, as portable paths. With none, the project is checked.
    pub paths: Vec<String>,
    /// Whose files to check. With none, every system's.
    pub systems: Vec<System>,
    /// Plugins and modules that the agents would not find by themselves.
    pub selection: Selection,
    /// Codes to leave out.
    pub ignored: Vec<String>,
    /// The folder in which the user is, if that is known.
    pub start: Option<PathBuf>,
}

/// The result of a check.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The findings, sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// Why some paths could not be checked. The diagnostics are complete for the others.
    pub faults: Vec<Fault>,
    /// The files that were checked, as portable paths.
    pub files: BTreeSet<String>,
    /// How many diagnostics the user has silenced.
    pub silenced: usize,
}

/// Checks a project, or the paths of `request`.
pub fn check(places: &Places, request: &Request) -> Findings {
    let wanted = |system| request.systems.is_empty() || request.systems.contains(&system);
    let mut run = Run {
        places,
        selection: &request.selection,
        hosts: System::ALL.iter().copied().filter(|&system| wanted(system)).collect(),
        linters: systems::LINTERS
            .iter()
            .filter(|(system, _)| wanted(*system))
            .map(|(_, linter)| *linter)
            .collect(),
        projects: BTreeMap::new(),
        findings: Findings::default(),
    };
    if request.paths.is_empty() {
        run.add_findings(&places.project, Path::new("/"));
        if let Some(start) = request.start.as_ref().filter(|start| **start != places.project) {
            run.findings.diagnostics.extend(team::check_start(places, &run.hosts, start));
        }
    } else {
        let Selection { plugin_dirs, modules, .. } = &request.selection;
        request.paths.iter().chain(plugin_dirs).chain(modules).for_each(|path| run.named(path));
    }

    let mut findings = run.findings;
    let place = |one: &Diagnostic| (one.file.clone(), one.position.line, one.position.column);
    findings.diagnostics.sort_by_cached_key(|one| (place(one), one.rule.code, one.message.clone()));
    findings.diagnostics.dedup();
    let mut silence = Silence::new(places, &request.ignored, &mut findings.faults);
    let before = findings.diagnostics.len();
    findings.diagnostics.retain(|diagnostic| !silence.covers(diagnostic));
    findings.silenced = before - findings.diagnostics.len();
    findings
}

struct Run<'a> {
    places: &'a Places,
    selection: &'a Selection,
    linters: Vec<&'static dyn Linter>,
    /// The hosts whose bridges are checked.
    hosts: Vec<System>,
    /// The results for each project. Their paths are relative to the user's own project.
    projects: BTreeMap<PathBuf, Checked>,
    findings: Findings,
}

impl Run<'_> {
    fn named(&mut self, portable: &str) {
        let path = self.places.resolve(portable);
        if path.symlink_metadata().is_err() {
            let fault =
                Fault::new(portable, "there is no such file or folder", "Correct the path.");
            return self.findings.faults.push(fault);
        }
        self.add_findings(&self.places.project, &path);
        self.add_findings_of_owner(&path, &path);
        if path.is_dir() && !self.findings.files.contains(portable) {
            self.folder(&path);
        } else if !self.file(&path, Claim::Possible) {
            let way_out = "Name a settings file, a hooks.json, a module or a folder.";
            let cause = "it holds no hooks, and no hook of this project runs it";
            self.findings.faults.push(Fault::new(portable, cause, way_out));
        }
    }

    fn folder(&mut self, folder: &Path) {
        self.add_findings(folder, folder);
        for entry in walk::below(folder) {
            match entry {
                Ok(path) if self.is_mark(&path) => self.add_findings_of_owner(&path, folder),
                Ok(path) if path.is_file() => drop(self.file(&path, Claim::Sure)),
                Ok(_) => {}
                Err((path, error)) => {
                    let place = self.places.portable(&path);
                    self.findings.faults.push(Fault::new(place, error, "Make it readable."));
                }
            }
        }
    }

    /// Checks a file on its own, unless a project's check has covered it. Returns false if no linter claims it.
    fn file(&mut self, path: &Path, least: Claim) -> bool {
        let file = self.places.portable(path);
        if self.findings.files.contains(&file) {
            return true;
        }
        let text = || text_of(path).unwrap_or_default();
        if let Some(note) =
            (least < Claim::Sure).then(|| team::name_plugin(&file, &text())).flatten()
        {
            self.findings.diagnostics.push(note);
            self.findings.files.insert(file);
            return true;
        }
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        let spelt = path.with_file_name(name);
        let claims = self.linters.iter().rev().map(|linter| (linter.claim(&spelt, &text), linter));
        let best = claims.filter(|(claim, _)| *claim >= least).max_by_key(|(claim, _)| *claim);
        let Some((_, linter)) = best else { return false };
        let checked = linter.file(&file, self.places, self.selection);
        self.findings.diagnostics.extend(checked.diagnostics);
        self.findings.files.extend(checked.files.into_iter().chain([file]));
        true
    }

    fn is_mark(&self, path: &Path) -> bool {
        let marks = self.hosts.iter().flat_map(|&system| crate::adapter(system).locations());
        marks.chain(&[own_files::FOLDER]).any(|mark| path.ends_with(mark))
    }

    /// As `add_findings`, for the project that has `path` in one of its agent folders.
    fn add_findings_of_owner(&mut self, path: &Path, below: &Path) {
        if let Some(root) = path.ancestors().find(|up| self.is_mark(up)).and_then(Path::parent)
            // The user's own files are part of every project.
            && root != self.places.home
        {
            self.add_findings(root, below);
        }
    }

    /// Checks the project at `root`, and adds the findings in files under `below` and in the scripts
    /// that those run.
    fn add_findings(&mut self, root: &Path, below: &Path) {
        if !self.projects.contains_key(root) {
            self.projects.insert(root.into(), self.check_project(root));
        }
        let project = &self.projects[root];
        let is_below = |file: &str| self.places.resolve(file).starts_with(below);
        let concerns = |one: &&Diagnostic| {
            is_below(&one.file) || one.run_by.iter().any(|(file, _)| is_below(file))
        };
        let taken: Vec<_> = project.diagnostics.iter().filter(concerns).cloned().collect();
        self.findings.files.extend(project.files.iter().filter(|file| is_below(file)).cloned());
        self.findings.files.extend(taken.iter().map(|one| one.file.clone()));
        self.findings.diagnostics.extend(taken);
    }

    fn check_project(&self, root: &Path) -> Checked {
        let mut places = self.places.clone();
        places.project = root.into();
        let mut selection = self.selection.clone();
        if root != self.places.project {
            selection.plugin_dirs.clear();
            selection.modules.clear();
        }
        let respell = |file: &mut String| *file = self.places.portable(&places.resolve(file));
        let mut project = Checked::default();
        for linter in &self.linters {
            project.merge(linter.project(&places, &selection));
        }
        project.merge(bridges::check(&places, &self.hosts));
        project.merge(bridges::check_copies(&places, &self.hosts, &selection));
        project.merge(team::check_bridges(&places, &self.hosts));
        project.merge(team::name_other_hooks(&places, &self.hosts, &selection));
        project.files.iter_mut().for_each(respell);
        for diagnostic in &mut project.diagnostics {
            respell(&mut diagnostic.file);
            if let Some(Fix::MakeExecutable(script)) = &mut diagnostic.fix {
                respell(script);
            }
            diagnostic.run_by.iter_mut().for_each(|(file, _)| respell(file));
        }
        project
    }
}
