//! The project's and the user's folders, and a way to write paths below them that works on any machine.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

/// The two folders under which hooks are configured.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Places {
    /// The project's root, absolute.
    pub project: PathBuf,
    /// The user's home folder, absolute.
    pub home: PathBuf,
    /// The agent's environment, where it is not this process's.
    vars: Option<Arc<BTreeMap<OsString, OsString>>>,
    /// The files and folders that are read from a copy, and the folder that holds their copies.
    copied: Option<Arc<(Vec<PathBuf>, PathBuf)>>,
}

impl Places {
    /// Both paths must be absolute.
    pub fn new(project: impl Into<PathBuf>, home: impl Into<PathBuf>) -> Self {
        Self { project: project.into(), home: home.into(), vars: None, copied: None }
    }

    /// The same places, for an agent that has this whole environment.
    #[must_use]
    pub fn with_vars<K: Into<OsString>, V: Into<OsString>>(
        mut self,
        vars: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let vars = vars.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.vars = Some(Arc::new(vars.collect()));
        self
    }

    /// The same places, where `paths` and all below them [resolve](Places::resolve) to their
    /// [copies](copy_of) in `folder`.
    #[must_use]
    pub fn with_copies(mut self, paths: Vec<PathBuf>, folder: PathBuf) -> Self {
        self.copied = Some(Arc::new((paths, folder)));
        self
    }

    /// A variable of the agent's environment, unless it is unset or empty. Some move its folders.
    pub fn var(&self, name: &str) -> Option<OsString> {
        let value = match &self.vars {
            Some(vars) => vars.get(std::ffi::OsStr::new(name)).cloned(),
            None => std::env::var_os(name),
        };
        value.filter(|value| !value.is_empty())
    }

    /// The file that a portable path names: `~/…` is under the home folder, and any other
    /// relative path is under the project.
    pub fn resolve(&self, portable: &str) -> PathBuf {
        let path = absolute(portable, &self.project, &self.home);
        match self.copied.as_deref() {
            Some((paths, folder)) if paths.iter().any(|copied| path.starts_with(copied)) => {
                copy_of(&path, folder)
            }
            _ => path,
        }
    }

    /// The spelling of `path` that stays true in another checkout and for another user.
    pub fn portable(&self, path: &Path) -> String {
        let below = |base: &Path| path.strip_prefix(base).ok().map(|rest| rest.to_string_lossy());
        match (below(&self.project), below(&self.home)) {
            (Some(rest), _) if rest.is_empty() => ".".into(),
            (Some(rest), _) if rest == "~" || rest.starts_with("~/") => format!("./{rest}"),
            (Some(rest), _) => rest.into_owned(),
            (None, Some(rest)) => format!("~/{rest}"),
            (None, None) => path.to_string_lossy().into_owned(),
        }
    }
}

/// Where the copy of the absolute `path` lies in `folder`, which mirrors the whole file system.
pub fn copy_of(path: &Path, folder: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

/// `path` made absolute against `base`, with `~`, `.`, `..` and `//` resolved as text.
///
/// Links are not followed, because none of the agents follows them before it calls a hook.
pub fn absolute(path: &str, base: &Path, home: &Path) -> PathBuf {
    let joined = match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            home.join(rest.trim_start_matches('/'))
        }
        _ => base.join(path),
    };
    let mut resolved = PathBuf::new();
    for part in joined.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            other => resolved.push(other),
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_portable_path_resolves_to_where_it_came_from() {
        let places = Places::new("/home/u/my app", "/home/u");
        for (path, portable) in [
            ("/home/u/my app/.omp/a.ts", ".omp/a.ts"),
            ("/home/u/my app", "."),
            ("/home/u/my app/~/a", "./~/a"),
            ("/home/u/.aru/a.py", "~/.aru/a.py"),
            ("/opt/a.py", "/opt/a.py"),
        ] {
            assert_eq!(places.portable(Path::new(path)), portable);
            assert_eq!(places.resolve(portable), Path::new(path));
        }
    }

    #[test]
    fn dots_and_doubled_slashes_are_resolved() {
        let resolve = |path| absolute(path, Path::new("/p/sub"), Path::new("/h"));
        assert_eq!(resolve("..//./.env"), Path::new("/p/.env"));
        assert_eq!(resolve("../../../x"), Path::new("/x"));
        assert_eq!(resolve("~x"), Path::new("/p/sub/~x"));
    }
}
