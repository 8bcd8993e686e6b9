//! Follows a plugin's imports to its sibling files, and to the members of `aru` that they use.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;

use super::syntax::Tree;
use crate::syntax::code::{self, MAX_IMPORTS, Unread};

#[derive(Default)]
pub(super) struct Imports {
    pub(super) files: BTreeSet<PathBuf>,
    /// Dotted names that start with `aru`.
    pub(super) members: BTreeSet<String>,
    pub(super) unread: Vec<(PathBuf, Unread)>,
}

/// A dotted name that is imported, and the number of dots before it.
type Import = (usize, String);

/// Every import in a file.
pub(super) fn named(tree: &Tree<'_>) -> Vec<Import> {
    let names = tree.statements.iter().flat_map(|statement| {
        let (level, from, names) = match statement {
            Stmt::Import(import) => (0, None, &import.names[..]),
            Stmt::ImportFrom(import) => (import.level, import.module.as_ref(), &import.names[..]),
            _ => (0, None, &[][..]),
        };
        let from = from.map(|module| format!("{module}.")).unwrap_or_default();
        names.iter().map(move |alias| (level as usize, format!("{from}{}", alias.name)))
    });
    names.take(MAX_IMPORTS + 1).collect()
}

/// Follows the imports of `plugin`. `own` is the result of [`named`] for it, or why it was not read.
pub(super) fn follow(plugin: &Path, own: Result<Vec<Import>, Unread>) -> Imports {
    let mut imports = Imports::default();
    let root = plugin.parent().unwrap_or(plugin);
    let mut waiting = vec![(plugin.to_path_buf(), own)];
    let mut count = 0;
    while let Some((file, names)) = waiting.pop() {
        let names = names.map_err(|why| imports.unread.push((file.clone(), why)));
        for (level, name) in names.unwrap_or_default() {
            count += 1;
            if count > MAX_IMPORTS {
                imports.unread.push((plugin.into(), Unread::too_many_imports()));
                return imports;
            }
            let base = if level == 0 { Some(root) } else { file.ancestors().nth(level) };
            if name.split('.').next() == Some("aru") {
                imports.members.insert(name.trim_end_matches(".*").into());
            } else if let Some(base) = base.filter(|base| base.starts_with(root)) {
                let found = files(&name, base).into_iter();
                let new = found.filter(|one| one != plugin && imports.files.insert(one.clone()));
                waiting.extend(new.map(|one| (one.clone(), named_in(&one))));
            }
        }
    }
    imports
}

/// The files below `base` that importing `name` runs.
fn files(name: &str, base: &Path) -> Vec<PathBuf> {
    let mut stem = base.to_path_buf();
    let mut found = Vec::new();
    for part in name.split('.') {
        stem.push(part);
        let forms = [stem.join("__init__.py"), stem.with_extension("py")];
        found.extend(forms.into_iter().filter(|file| file.is_file()));
        if !stem.is_dir() {
            break;
        }
    }
    found
}

fn named_in(file: &Path) -> Result<Vec<Import>, Unread> {
    let text = code::source(file).unwrap_or_default();
    code::python(&text, |_, parsed| parsed.map(|body| named(&Tree::of(body))).unwrap_or_default())
}

/// Whether `folder` has a module or package of this name.
pub(super) fn is_in(name: &str, folder: &Path) -> bool {
    folder.join(name).is_dir() || !files(name, folder).is_empty()
}

/// The top-level modules that `file` imports, except those under a `try` or an `if`.
pub(super) fn required(file: &Path) -> Vec<String> {
    let read = code::python(&code::source(file).unwrap_or_default(), |_, parsed| {
        let mut tree = Tree::of(parsed.unwrap_or_default());
        let optional = tree.statements.iter().filter(|one| one.is_try_stmt() || one.is_if_stmt());
        let optional: Vec<_> = optional.map(|one| one.range()).collect();
        tree.statements
            .retain(|one| !optional.iter().any(|range| range.contains_range(one.range())));
        named(&tree)
    });
    let absolute = read.unwrap_or_default().into_iter().filter(|(level, _)| *level == 0);
    absolute.filter_map(|(_, name)| Some(name.split('.').next()?.into())).collect()
}
