//! What tests put their files in: a throwaway project on the disk, or a map in memory.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, sync::LazyLock};

use hookspan_core::{
    Fault, Places,
    adapter::{Files, Workplace},
};

/// A project and a home folder for one test.
pub(crate) struct Project {
    pub(crate) places: Places,
    _folder: tempfile::TempDir,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let project = Self {
            places: Places::new(root.join("my app"), root.join("home"))
                .with_vars(std::env::var_os("PATH").map(|path| ("PATH", path))),
            _folder: folder,
        };
        fs::create_dir(&project.places.project).unwrap();
        files.iter().for_each(|(file, text)| project.write(file, text));
        project
    }

    /// Writes a file; one that starts with `#!` is executable.
    pub(crate) fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.places.resolve(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &text).unwrap();
        if text.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub(crate) fn at(&self) -> Workplace<'_> {
        Workplace::new(&self.places.project, &self.places.home)
    }
}

/// Files by portable path.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Memory(pub(crate) BTreeMap<String, String>);

impl Files for Memory {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        Ok(self.0.get(path).cloned())
    }

    fn write(&mut self, path: &str, text: String) {
        self.0.insert(path.into(), text);
    }

    fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    fn places(&self) -> &Places {
        static NOWHERE: LazyLock<Places> = LazyLock::new(|| Places::new("/project", "/home/me"));
        &NOWHERE
    }
}
