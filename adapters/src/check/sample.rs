//! A throwaway project for the tests of rules.

use std::{fs, os::unix::fs::PermissionsExt};

use hookspan_core::{Diagnostic, Places};

/// What `check` finds in a project of these files. One that starts with `#!` is executable.
pub(crate) fn findings(files: &[(&str, &str)]) -> Vec<Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::new(folder.path().join("app"), folder.path().join("home"));
    for (file, text) in files {
        let path = places.resolve(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    super::check(&places, &super::Request::default()).diagnostics
}

/// The codes of those findings, with spaces between.
pub(crate) fn codes(files: &[(&str, &str)]) -> String {
    findings(files).iter().map(|one| one.rule.code).collect::<Vec<_>>().join(" ")
}
