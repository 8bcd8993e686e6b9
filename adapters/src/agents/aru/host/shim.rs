//! Joins the modules in `shim/` into the one file that Aru loads.

/// Each comes after those that it imports.
const MODULES: [&str; 13] = [
    include_str!("shim/__init__.py"),
    include_str!("shim/answers.py"),
    include_str!("shim/runs.py"),
    include_str!("shim/child.py"),
    include_str!("shim/judge.py"),
    include_str!("shim/dialogs.py"),
    include_str!("shim/messages.py"),
    include_str!("shim/host.py"),
    include_str!("shim/turns.py"),
    include_str!("shim/loop.py"),
    include_str!("shim/calls.py"),
    include_str!("shim/public.py"),
    include_str!("shim/plugin.py"),
];

/// The shim's text. Every name is in its one namespace, so the modules' imports of each other go.
pub(crate) fn text() -> String {
    let joined = MODULES.join("\n\n");
    joined.split_inclusive('\n').filter(|line| !line.starts_with("from .")).collect()
}

#[cfg(test)]
mod tests {
    use std::{collections::HashSet, fs};

    use ruff_python_ast::Stmt;

    use super::*;

    #[test]
    fn every_module_is_joined_and_none_hides_a_name_of_another() {
        let folder =
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/agents/aru/host/shim")).unwrap();
        for path in folder.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            assert!(MODULES.contains(&&*fs::read_to_string(&path).unwrap()), "{path:?}");
        }
        let mut names = HashSet::new();
        for statement in ruff_python_parser::parse_module(&text()).unwrap().suite() {
            let name = match statement {
                Stmt::FunctionDef(function) => function.name.id.clone(),
                Stmt::ClassDef(class) => class.name.id.clone(),
                Stmt::Assign(assign) => assign.targets[0].as_name_expr().unwrap().id.clone(),
                Stmt::AnnAssign(assign) => assign.target.as_name_expr().unwrap().id.clone(),
                _ => continue,
            };
            assert!(names.insert(name.to_string()), "{name}");
        }
        assert!(names.contains("plugin"));
    }
}
