//! Writing and removing a shim, without ever touching a file that somebody else wrote.

use hookspan_core::{Fault, Scope, adapter::Files};

/// How every shim starts. A module that only mentions these words is somebody's hook.
const MARKERS: [&str; 2] = ["# hookspan shim:", "// hookspan shim:"];

/// Whether `text` is a shim of this or any other version.
pub(crate) fn is_shim(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
    MARKERS.iter().any(|marker| text.starts_with(marker))
}

/// Says so if one of `variables` moves an agent's user folder away from where hookspan writes.
pub(crate) fn moved_by(variables: &[&str], scope: Scope) -> Option<String> {
    let set =
        variables.iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    set.filter(|_| scope == Scope::User)
        .map(|name| format!("{name} moves the user's folder, and hookspan does not follow it"))
}

/// Puts the shim `text` at `path`.
pub(crate) fn install(path: &str, text: &str, files: &mut dyn Files) -> Result<(), Fault> {
    debug_assert!(is_shim(text));
    if files.read(path)?.is_some_and(|present| !is_shim(&present)) {
        let way_out = "Rename that file, then migrate again.";
        return Err(Fault::new(
            path,
            "hookspan did not write this file and will not replace it",
            way_out,
        ));
    }
    files.write(path, text.into());
    Ok(())
}

/// Removes the shim at `path`, if that is what is there.
pub(crate) fn remove(path: &str, files: &mut dyn Files) -> Result<(), Fault> {
    if files.read(path)?.is_some_and(|present| is_shim(&present)) {
        files.remove(path);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_that_mentions_the_shim_is_not_one() {
        assert!(is_shim("// hookspan shim: passes events on\n"));
        assert!(is_shim("\u{feff}# hookspan shim: do not edit\r\n"));
        assert!(!is_shim("// Runs before the hookspan shim: guards .env\n"));
        assert!(!is_shim("# hookspan shims load after this\n"));
    }
}
