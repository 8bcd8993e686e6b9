//! Asks git which files it keeps out of a repository.
//!
//! Only commands that read the index and the ignore files are run. They start no filter and no
//! hook, and the file system monitor, which a repository's configuration can name, is switched off.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use hookspan_core::{Fault, Places, engine::is_executable};

use super::root;
use crate::{disk, syntax::text::is_same_text};

/// Git waits for ever on an ignore file that is a pipe.
const TIMEOUT: Duration = Duration::from_secs(30);
const SAFE_SETTINGS: [&str; 3] =
    ["core.fsmonitor=", "core.hooksPath=/dev/null", "protocol.allow=never"];
/// Git sets these for its own hooks. They would point git at the wrong checkout.
const CALLERS_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS"];

/// What git says about the files in and around one checkout.
#[derive(Debug)]
pub(crate) struct Tracking {
    places: Places,
    /// The root of the checkout, or without one the folder itself.
    top: PathBuf,
    known: RefCell<BTreeMap<PathBuf, bool>>,
    failure: OnceCell<Fault>,
}

/// The root of the checkout in which `path` is an entry. A nested checkout is an entry of the outer one.
fn checkout(path: &Path) -> Option<&Path> {
    root(path.parent()?)
}

/// `path` with the links resolved in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolved = |up: &Path| {
        let rest = path.strip_prefix(up).ok()?;
        Some(up.canonicalize().ok()?.join(rest).components().collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.into())
}

impl Tracking {
    pub(crate) fn new(places: &Places, folder: &Path) -> Self {
        let top = root(folder).unwrap_or(folder).into();
        Self { places: places.clone(), top, known: RefCell::default(), failure: OnceCell::new() }
    }

    /// Whether `git add` leaves out the content at `path`. If git cannot say, the path counts as private.
    pub(crate) fn is_private(&self, path: &Path) -> bool {
        let target = real(path);
        let leads_out = path.starts_with(&self.top) && !target.starts_with(real(&self.top));
        let is_gits_own = target.iter().any(|part| part == ".git");
        let below_top = path.ancestors().take_while(|up| up.starts_with(&self.top));
        let mut links = below_top
            .filter(|up| *up != self.top && up.is_symlink())
            .filter_map(|link| Some(real(link.parent()?).join(link.file_name()?)));
        leads_out || is_gits_own || links.any(|link| self.is_out(&link)) || self.is_out(&target)
    }

    /// Whether `git add -A` would take what is written at `path`.
    pub(crate) fn is_trackable(&self, path: &Path) -> bool {
        checkout(&real(path)).is_some() && !self.is_private(path)
    }

    /// The text that the index has for `path`, if git tracks it.
    pub(crate) fn tracked_text(&self, path: &Path) -> Option<String> {
        let path = real(path);
        let root = checkout(&path)?;
        let mut object = OsString::from(":0:");
        object.push(path.strip_prefix(root).ok()?);
        let arguments = [OsStr::new("cat-file"), OsStr::new("blob"), &object];
        let bytes = self.git(root, &arguments, Vec::new()).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The files below `folder` that git tracks.
    pub(crate) fn tracked_below(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(root) = root(folder) else { return Vec::new() };
        let listed = self.git(root, &[OsStr::new("ls-files"), OsStr::new("-z")], Vec::new());
        let listed = listed.unwrap_or_default();
        let all = listed.split(|byte| *byte == 0).map(|name| root.join(OsStr::from_bytes(name)));
        all.filter(|path| path.starts_with(folder)).collect()
    }

    /// Whether a `.gitignore` pattern matches this path itself, rather than a folder above it.
    pub(crate) fn has_own_rule(&self, path: &Path) -> bool {
        let is_inside = path.starts_with(&self.top);
        let mut above =
            path.ancestors().skip(1).take_while(|up| !is_inside || up.starts_with(&self.top));
        let verdict = above.find_map(|up| {
            let rules = disk::ignore_rules(up, ".gitignore");
            let verdict = rules.matched(path, path.is_dir());
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdict == Some(true)
    }

    /// Fails if an earlier call of git has failed.
    pub(crate) fn require_answers(&self) -> Result<(), Fault> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether git keeps `path` out. No folder above `path` may be a link.
    fn is_out(&self, path: &Path) -> bool {
        let top = real(&self.top);
        let Some(root) = checkout(path) else {
            // The folder may become a repository later.
            return path.ancestors().take_while(|up| *up != top).any(|up| self.has_own_rule(up));
        };
        if !self.known.borrow().contains_key(path) && self.failure.get().is_none() {
            self.ask_about_folder(root, path).unwrap_or_else(|error| {
                let cause = format!("git cannot say which files are private here: {error}");
                let way_out = "Make `git status` work in that folder, then try again.";
                self.failure.get_or_init(|| Fault::new(root.display(), cause, way_out));
            });
        }
        let is_out_here = self.known.borrow().get(path).copied().unwrap_or(true);
        let is_nested = root != top && root.starts_with(&top);
        is_out_here || is_nested && self.is_out(root)
    }

    /// Asks git about `path` and all its siblings at once.
    fn ask_about_folder(&self, root: &Path, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(root);
        let mut paths = disk::list(folder).unwrap_or_default();
        paths.push(path.into());
        let mut input = Vec::new();
        for name in paths.iter().filter_map(|one| one.strip_prefix(root).ok()) {
            input.extend([b"./", name.as_os_str().as_bytes(), b"\0"].concat());
        }
        let ask = |arguments: &[&str], input: &[u8]| -> io::Result<Vec<OsString>> {
            let arguments: Vec<_> = arguments.iter().map(OsStr::new).collect();
            let answer = self.git(root, &arguments, input.into())?;
            Ok(answer.split(|byte| *byte == 0).map(|part| OsStr::from_bytes(part).into()).collect())
        };
        let ignored = ask(&["check-ignore", "-z", "--stdin"], &input)?;
        let ignored = ignored.iter().filter(|name| !name.is_empty());
        let mut private: BTreeSet<_> = ignored.map(|name| root.join(name)).collect();

        // A filter may encrypt a file as it is committed, and would not apply to a copy of it.
        let filters = ask(&["check-attr", "-z", "--stdin", "filter"], &input)?;
        for [name, _, filter] in filters.as_chunks().0 {
            if !["unspecified", "unset", "lfs"].iter().any(|plain| filter == plain) {
                private.insert(root.join(name));
            }
        }

        // `S` marks skip-worktree, and a small letter assume-unchanged.
        let below = escaped(&folder.strip_prefix(root).unwrap_or(folder).to_string_lossy());
        for line in ask(&["ls-files", "-z", "-v", "--", &format!(":(glob)./{below}/*")], &[])? {
            if let [b'S' | b'a'..=b'z', b' ', name @ ..] = line.as_bytes() {
                let file = root.join(OsStr::from_bytes(name));
                let tracked = self.tracked_text(&file).unwrap_or_default();
                private
                    .extend((!is_same_text(&tracked, &disk::start_of_text(&file))).then_some(file));
            }
        }
        let answers = paths.into_iter().map(|one| (one.clone(), private.contains(&one)));
        self.known.borrow_mut().extend(answers);
        Ok(())
    }

    /// The first `git` on `PATH` that is not inside the project.
    fn program(&self) -> io::Result<PathBuf> {
        let project = real(root(&self.places.project).unwrap_or(&self.places.project));
        let is_projects = |file: &Path| {
            real(file).starts_with(&project) && !self.places.home.starts_with(&project)
        };
        let path = self.places.var("PATH").unwrap_or_default();
        let mut files = std::env::split_paths(&path).map(|folder| folder.join("git"));
        files
            .find(|file| file.is_absolute() && is_executable(file) && !is_projects(file))
            .ok_or_else(|| io::Error::other("it is not on PATH"))
    }

    /// Runs git and returns its output. Status 1 only means that nothing matched.
    fn git(&self, root: &Path, arguments: &[&OsStr], input: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut command = Command::new(self.program()?);
        command.args(SAFE_SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.current_dir(root).env("HOME", &self.places.home).env("GIT_NO_LAZY_FETCH", "1");
        for name in CALLERS_VARIABLES {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let read = stdout.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes));
            sender.send(read.map(|_| bytes)).ok();
        });
        let Ok(answer) = receiver.recv_timeout(TIMEOUT) else {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other("it does not answer"));
        };
        let ended = child.wait_with_output()?;
        if !matches!(ended.status.code(), Some(0 | 1)) {
            let said = String::from_utf8_lossy(&ended.stderr);
            return Err(io::Error::other(said.lines().next().unwrap_or("it failed").to_owned()));
        }
        answer
    }
}

/// `path` as a git pattern that matches nothing else.
pub(crate) fn escaped(path: &str) -> String {
    let spell = |c: char| match c {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".into(),
        _ => c.into(),
    };
    path.chars().map(spell).collect()
}
