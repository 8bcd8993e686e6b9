//! Over random histories of migrations, edits and failed writes, nothing of the user's is lost or leaked.
//!
//! Each thing that the user writes has a mark of its own, by which it is found in any file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Output,
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::{
    failed_writes::{run_with_read_only, run_with_small_files, set_mode},
    project::{OMP_GUARD, Project},
};

const SETTINGS: &str = ".claude/settings.json";
const SCRIPT: &str = ".claude/hooks/guard.sh";
const SCRIPT_COPY: &str = ".hookspan/hooks/guard.sh";
const MODULE: &str = ".omp/hooks/pre/guard.ts";
const MODEL: &str = "model.json";

#[derive(Clone, Copy, Debug)]
enum Failure {
    None,
    ReadOnly(&'static str),
    FullDisk,
    Kill,
}

#[derive(Clone, Debug)]
enum Step {
    Run(String, Failure),
    /// Adds a line to a file of code, or puts that in place of all its text.
    Edit {
        file: &'static str,
        replaces: bool,
    },
    AddEntry(&'static str),
    NewModel,
    Delete(&'static str),
    /// Replaces the original script with a link to its copy, or with a call of that.
    PointAtCopy {
        is_link: bool,
    },
    Ignore {
        file: &'static str,
        rule: &'static str,
    },
    Stage,
}

fn command() -> impl Strategy<Value = String> {
    let to = || select(vec!["omp", "aru", "copilot", "codex", "claude", "aru,copilot"]);
    prop_oneof![
        2 => to().prop_map(|to| format!("migrate --to {to}")),
        4 => to().prop_map(|to| format!("migrate --from claude,omp --to {to} --detach")),
        3 => to().prop_map(|to| format!("migrate --from {MODEL} --to {to}")),
        1 => Just("migrate".into()),
        1 => to().prop_map(|to| format!("migrate --undo --to {to}")),
        4 => Just("migrate --undo".into()),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let folders =
        vec![".hookspan", ".hookspan/hooks", ".hookspan/hooks/pre", ".aru/plugins", ".codex"];
    let failure = prop_oneof![
        8 => Just(Failure::None),
        3 => select(folders).prop_map(Failure::ReadOnly),
        1 => select(vec![Failure::FullDisk, Failure::Kill]),
    ];
    let shims = [".aru/plugins/hookspan.py", ".hookspan/copilot.sh"];
    let code = [[SCRIPT, SCRIPT_COPY], [MODULE, ".hookspan/hooks/pre/guard.ts"], shims].concat();
    let lists = vec![
        SETTINGS,
        ".hookspan/claude.hooks.json",
        ".codex/hooks.json",
        ".github/hooks/hookspan.json",
    ];
    let ignore_files = vec![".gitignore", ".git/info/exclude", "~/.config/git/ignore"];
    let rules = vec![".claude/", ".omp/", ".codex/", MODEL, SETTINGS, SCRIPT];
    prop_oneof![
        12 => (command(), failure).prop_map(|(line, failure)| Step::Run(line, failure)),
        3 => (select(code), any::<bool>()).prop_map(|(file, replaces)| Step::Edit { file, replaces }),
        3 => select(lists).prop_map(Step::AddEntry),
        1 => Just(Step::NewModel),
        2 => select(vec![MODEL, ".claude", SCRIPT, MODULE]).prop_map(Step::Delete),
        1 => any::<bool>().prop_map(|is_link| Step::PointAtCopy { is_link }),
        3 => (select(ignore_files), select(rules)).prop_map(|(file, rule)| Step::Ignore { file, rule }),
        1 => Just(Step::Stage),
    ]
}

/// The mode and the text of every file, but for git's own and for drafts.
type Files = BTreeMap<PathBuf, (u32, String)>;

fn marks(text: &str) -> impl Iterator<Item = String> {
    text.match_indices("mark").filter_map(|(at, _)| {
        let number = text.get(at + 4..at + 7)?;
        number.bytes().all(|byte| byte.is_ascii_digit()).then(|| number.into())
    })
}

struct History {
    project: Project,
    marks_made: u32,
}

impl History {
    fn new() -> Self {
        let mut history = Self { project: Project::new(), marks_made: 0 };
        let script = format!("#!/bin/sh\necho {}\n", history.mark());
        let module = format!("{OMP_GUARD}console.log('{}');\n", history.mark());
        let guard = json!({"type": "command", "command": format!("sh {SCRIPT}")});
        let imported =
            json!({"hooks": [{"type": "command", "command": format!("echo {}", history.mark())}]});
        let hooks = json!({"PreToolUse": [{"hooks": [guard]}, imported]});
        let settings = json!({"env": {"KEY": history.mark()}, "hooks": hooks});
        history.write_model();
        let project = &history.project;
        project.write(SCRIPT, script);
        project.write(MODULE, module);
        project.write(SETTINGS, settings.to_string());
        project
            .write(".codex/hooks.json", json!({"hooks": {"PreToolUse": [imported]}}).to_string());
        set_mode(project, SETTINGS, 0o600);
        project.git("init -q --template=");
        history
    }

    fn mark(&mut self) -> String {
        self.marks_made += 1;
        format!("mark{:03}", self.marks_made)
    }

    fn write_model(&mut self) {
        let url = format!("http://me:{}@127.0.0.1:1/", self.mark());
        let handlers = [
            json!({"type": "http", "url": url, "headers": {"A": self.mark()}}),
            json!({"type": "command", "command": format!("echo {}", self.mark())}),
        ];
        let origin = json!({"scope": "project", "file": SETTINGS});
        let hook = |handler| json!({"system": "claude", "event": "Stop", "handler": handler, "origin": origin});
        self.project.write(MODEL, json!({"format": 1, "hooks": handlers.map(hook)}).to_string());
    }

    fn files(&self) -> Files {
        fn walk(folder: &Path, files: &mut Files) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let found = path.symlink_metadata().unwrap();
                // Codex's record of accepted hooks is no place in which a user could find one.
                let is_left_out =
                    [".git", ".hookspan-drafts", "accepted"].iter().any(|it| path.ends_with(it));
                if found.is_file() {
                    files.insert(path.clone(), (found.mode(), fs::read_to_string(path).unwrap()));
                } else if found.is_dir() && !is_left_out {
                    walk(&path, files);
                }
            }
        }
        let mut files = Files::new();
        walk(self.project.base.path(), &mut files);
        files
    }

    /// The marks that `git add -A` would stage.
    fn trackable(&self) -> BTreeSet<String> {
        let line = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let listed =
            String::from_utf8(self.project.program("git").args(line).output().unwrap().stdout)
                .unwrap();
        let files =
            listed.split('\0').map(|name| self.project.path(name)).filter(|it| !it.is_symlink());
        let texts: String = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
        marks(&texts).collect()
    }

    fn run(&self, line: &str, failure: Failure) -> Output {
        let project = &self.project;
        match failure {
            Failure::ReadOnly(folder) if project.has(folder) => {
                run_with_read_only(project, folder, line)
            }
            Failure::FullDisk => run_with_small_files(project, line, false),
            Failure::Kill => run_with_small_files(project, line, true),
            _ => project.command(&line.split(' ').collect::<Vec<_>>()).output().unwrap(),
        }
    }

    fn check_command(&self, line: &str, failure: Failure) -> Result<(), TestCaseError> {
        let before = self.files();
        let trackable = self.trackable();
        let ran = self.run(line, failure);
        let said = format!("`{line}`: {}", String::from_utf8_lossy(&ran.stderr));
        let after = self.files();
        match ran.status.code() {
            Some(0 | 1) => {}
            Some(2) => prop_assert!(before == after, "files changed in the failed {said}"),
            _ => prop_assert!(matches!(failure, Failure::Kill), "a crash in {said}"),
        }
        let has_drafts = self.project.has(".hookspan-drafts");
        prop_assert!(!has_drafts || ran.status.code().is_none(), "drafts are left by {said}");
        let all = |files: &Files| {
            files.values().flat_map(|(_, text)| marks(text)).collect::<BTreeSet<_>>()
        };
        let lost = &all(&before) - &all(&after);
        prop_assert!(lost.is_empty(), "{lost:?} was lost in {said}");
        for (path, (mode, _)) in &before {
            let is_same = after.get(path).is_none_or(|(now, _)| now == mode);
            prop_assert!(is_same, "the mode of {path:?} changed in {said}");
        }
        let leaked = &self.trackable() - &trackable;
        prop_assert!(leaked.is_empty(), "{leaked:?} became trackable in {said}");
        Ok(())
    }

    fn take(&mut self, step: &Step) -> Result<(), TestCaseError> {
        let mark = self.mark();
        let project = &self.project;
        match *step {
            Step::Run(ref line, failure) => return self.check_command(line, failure),
            Step::Edit { file, replaces } if project.has(file) => {
                let text = project.read(file);
                let start = if replaces {
                    text.split_inclusive('\n').next().filter(|_| !file.ends_with(".ts"))
                } else {
                    Some(&*text)
                };
                project.write(file, format!("{}{mark}\n", start.unwrap_or(OMP_GUARD)));
            }
            Step::AddEntry(file) if project.has(file) => {
                let mut all: Value = serde_json::from_str(&project.read(file)).unwrap();
                let handler = json!({"type": "command", "command": format!("echo {mark}")});
                let (event, entry) = match file.starts_with(".github") {
                    true => ("preToolUse", handler),
                    false => ("PreToolUse", json!({"hooks": [handler]})),
                };
                let mut entries = all["hooks"][event].as_array().cloned().unwrap_or_default();
                entries.push(entry);
                all["hooks"][event] = entries.into();
                project.write(file, format!("{all:#}\n"));
            }
            Step::NewModel => self.write_model(),
            Step::Delete(path) => {
                fs::remove_file(project.path(path))
                    .or_else(|_| fs::remove_dir_all(project.path(path)))
                    .ok();
            }
            Step::PointAtCopy { is_link } if project.has(SCRIPT) && project.has(SCRIPT_COPY) => {
                fs::remove_file(project.path(SCRIPT)).unwrap();
                match is_link {
                    true => project.link(SCRIPT, project.path(SCRIPT_COPY)),
                    false => project.write(SCRIPT, format!("#!/bin/sh\nexec {SCRIPT_COPY}\n")),
                }
            }
            Step::Ignore { file, rule } => {
                let rules = fs::read_to_string(project.path(file)).unwrap_or_default();
                project.write(file, format!("{rules}{rule}\n"));
            }
            Step::Stage => project.git("add -A"),
            Step::Edit { .. } | Step::AddEntry(_) | Step::PointAtCopy { .. } => {}
        }
        Ok(())
    }
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer, or another.
fn config() -> Config {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 24;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(7);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_hook_survives_with_its_mode_and_nothing_ignored_becomes_trackable(steps in vec(step(), 6..16)) {
        let mut history = History::new();
        for step in &steps {
            history.take(step)?;
        }
        history.check_command("migrate --undo", Failure::None)?;
    }
}
