//! Collects the names and strings in a handler, and in the code of its file that it uses.

use std::{collections::BTreeSet, slice};

use ruff_python_ast::{Stmt, StmtFunctionDef};

use super::{
    effects::is_harmless,
    syntax::{self, Tree},
};

/// The names that a statement binds.
fn defined(statement: &Stmt) -> Vec<&str> {
    match statement {
        Stmt::FunctionDef(function) => vec![&function.name],
        Stmt::ClassDef(class) => vec![&class.name],
        Stmt::Assign(assign) => assign.targets.iter().filter_map(syntax::name).collect(),
        Stmt::AnnAssign(assign) => syntax::name(&assign.target).into_iter().collect(),
        Stmt::Import(ruff_python_ast::StmtImport { names, .. })
        | Stmt::ImportFrom(ruff_python_ast::StmtImportFrom { names, .. }) => {
            let names = names.iter().map(|alias| alias.asname.as_ref().unwrap_or(&alias.name));
            names.filter_map(|name| name.as_str().split('.').next()).collect()
        }
        _ => Vec::new(),
    }
}

/// The words of `handler`. `None` if it calls into another file, which may read any field that it is given.
pub(super) fn of(handler: &StmtFunctionDef, file: &Tree<'_>) -> Option<BTreeSet<String>> {
    let mut words = BTreeSet::new();
    let mut names = BTreeSet::from(["*"]);
    let mut others: Vec<_> = file.statements.iter().map(|one| (defined(one), *one)).collect();
    let mut waiting = vec![Tree::of(&handler.body)];
    while let Some(code) = waiting.pop() {
        for statement in &code.statements {
            let (from, aliases) = match statement {
                Stmt::Import(import) => (None, &import.names),
                Stmt::ImportFrom(import) => (import.module.as_deref(), &import.names),
                _ => continue,
            };
            for alias in aliases {
                is_harmless(from.unwrap_or(&alias.name)).then_some(())?;
                words.extend(
                    from.into_iter()
                        .chain([&*alias.name])
                        .flat_map(|name| name.split('.'))
                        .map(String::from),
                );
            }
        }
        let found = code.expressions.iter();
        words.extend(
            found
                .filter_map(|one| syntax::last_name(one).or(syntax::literal(one)))
                .map(String::from),
        );
        names.extend(code.expressions.iter().filter_map(|one| syntax::name(one)));
        let reached =
            others.extract_if(.., |(defined, _)| defined.iter().any(|name| names.contains(name)));
        waiting.extend(reached.map(|(_, statement)| Tree::of(slice::from_ref(statement))));
    }
    Some(words)
}
