//! Follows a plugin's imports to its sibling files, and to the members of `aru` that they use.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use ruff_python_ast::Stmt;

use super::syntax::Tree;

#[derive(Default)]
pub(super) struct Imports {
    pub(super) files: BTreeSet<PathBuf>,
    /// Dotted names that start with `aru`.
    pub(super) members: BTreeSet<String>,
}

pub(super) fn follow(plugin: &Path, tree: &Tree<'_>) -> Imports {
    let mut imports = Imports::default();
    let folder = plugin.parent().unwrap_or(plugin);
    imports.read(tree, folder, folder);
    imports.files.remove(plugin);
    imports
}

impl Imports {
    /// Reads a file that is in `folder`, for a plugin that is in `root`.
    fn read(&mut self, tree: &Tree<'_>, folder: &Path, root: &Path) {
        for statement in &tree.statements {
            let (base, names): (_, Vec<String>) = match statement {
                Stmt::Import(import) => {
                    (Some(root), import.names.iter().map(|alias| alias.name.to_string()).collect())
                }
                Stmt::ImportFrom(import) => {
                    let from = import
                        .module
                        .as_ref()
                        .map(|module| format!("{module}."))
                        .unwrap_or_default();
                    let up = usize::try_from(import.level).unwrap_or(usize::MAX).checked_sub(1);
                    let base = up.map_or(Some(root), |up| folder.ancestors().nth(up));
                    (
                        base,
                        import.names.iter().map(|alias| format!("{from}{}", alias.name)).collect(),
                    )
                }
                _ => continue,
            };
            for name in names {
                if name.split('.').next() == Some("aru") {
                    self.members.insert(name.trim_end_matches(".*").into());
                } else if let Some(base) = base.filter(|base| base.starts_with(root)) {
                    self.find(&name, base, root);
                }
            }
        }
    }

    fn find(&mut self, name: &str, base: &Path, root: &Path) {
        let mut stem = base.to_path_buf();
        for part in name.split('.') {
            stem.push(part);
            for file in [stem.join("__init__.py"), stem.with_extension("py")] {
                if file.is_file() && self.files.insert(file.clone()) {
                    let text = fs::read_to_string(&file).unwrap_or_default();
                    if let Ok(parsed) = ruff_python_parser::parse_module(&text) {
                        self.read(&Tree::of(parsed.suite()), file.parent().unwrap_or(root), root);
                    }
                }
            }
        }
    }
}
