//! Writes and removes a shim, without ever touching a file that somebody else wrote.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use hookspan_core::{Fault, adapter::Files};

use crate::{disk, syntax::code};

/// How the first comment of every shim starts. A module that only mentions these words is somebody's hook.
const MARKERS: [&str; 2] = ["# hookspan shim:", "// hookspan shim:"];
/// What may stand on a line before it: other comments, and what git leaves in a conflict.
const LINE_LEADS: [&str; 5] = ["#", "//", "<<<<<<<", "=======", ">>>>>>>"];

/// The part of a TypeScript shim that talks to the bridge.
pub(crate) const LINK: &str = include_str!("link.ts");

/// TypeScript sources as one file, since an agent loads each file of its folder by itself. The first
/// opens with the line by which a shim is known.
pub(crate) fn join(parts: &[&str]) -> String {
    let mut header = String::new();
    let mut body = String::new();
    let mut imports: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for line in parts.iter().flat_map(|part| part.split_inclusive('\n').chain(["\n"])) {
        match line.strip_prefix("import ").and_then(|rest| rest.split_once(" } from ")) {
            Some((_, source)) if source.starts_with("\".") => {}
            Some((names, source)) => {
                imports.entry(source).or_default().extend(names[2..].split(", "));
            }
            None if body.is_empty() && line.starts_with("//") => header += line,
            None if line.starts_with("export default") => body += line,
            None => body += line.trim_start_matches("export "),
        }
    }
    for (source, names) in imports {
        header += &format!("import {{ {} }} from {source}", Vec::from_iter(names).join(", "));
    }
    header + body.trim_end() + "\n"
}

/// A shim's text without the header that a tool for licences may have put before it.
fn body(text: &str) -> Option<&str> {
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while !MARKERS.iter().any(|marker| rest.starts_with(marker)) {
        rest = match [("/*", "*/"), ("\"\"\"", "\"\"\"")]
            .iter()
            .find(|(open, _)| rest.starts_with(open))
        {
            Some((open, close)) => rest[open.len()..].split_once(close)?.1,
            None if LINE_LEADS.iter().any(|lead| rest.starts_with(lead)) => {
                rest.split_once('\n')?.1
            }
            None => return None,
        }
        .trim_start();
    }
    Some(rest)
}

/// Whether `text` is a shim of this or any other version.
pub(crate) fn is_shim(text: &str) -> bool {
    body(text).is_some()
}

/// Whether the file at `path` is a shim. Hooks are read between events, so most files are not opened.
pub(crate) fn is_at(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"hookspan") && is_shim(&disk::start_of_text(path))
}

/// The refusal to replace the file at `path`.
pub(crate) fn not_ours(path: &str) -> Fault {
    let way_out = "Rename that file, then migrate again.";
    Fault::new(path, "hookspan did not write this file and will not replace it", way_out)
}

/// Puts the shim `text` at `path`.
pub(crate) fn install(path: &str, text: &str, files: &mut dyn Files) -> Result<(), Fault> {
    debug_assert!(is_shim(text));
    let present = files.read(path)?;
    if present.as_ref().is_some_and(|present| !is_shim(present)) {
        return Err(not_ours(path));
    }
    // A team's formatter and licence header are left in peace.
    let is_same = |present: &String| {
        present == text
            || code::syntax_error(path, present).is_none()
                && body(present).is_some_and(|body| code::is_same_program(path, body, text))
    };
    files.write(path, present.filter(is_same).unwrap_or_else(|| text.into()));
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
