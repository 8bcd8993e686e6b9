//! Scripts that call `require` although Node runs them as ES modules.

use std::{ops::Range, path::Path};

use crate::{check::script::program::in_code, disk, rule::rules};

rules! {
    REQUIRE: "claude-require-in-module", Warning,
        "Node runs this file as an ES module, which has no `require`: it fails, and Claude Code goes ahead without it.",
        "Rename it to .cjs, or use `import`.";
}

/// Whether the file at `path` calls `require` although Node runs it as an ES module.
pub(crate) fn requires_in_module(path: &Path, text: &str) -> bool {
    let at_top = |span: Range<usize>| {
        let line = text[..span.start].rsplit('\n').next().unwrap_or_default();
        line.ends_with("= ") && ["const ", "let ", "var "].iter().any(|one| line.starts_with(one))
    };
    let is_module = || match path.extension().and_then(|suffix| suffix.to_str()) {
        Some("js") => {
            let mut packages = path.ancestors().skip(1).map(|folder| folder.join("package.json"));
            let nearest = packages.find(|file| file.is_file());
            nearest.and_then(|file| disk::json(&file)).is_some_and(|one| one["type"] == "module")
        }
        suffix => suffix == Some("mjs"),
    };
    !text.contains("createRequire") && in_code(text, "require(").any(at_top) && is_module()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::claude::sample::with_files;

    #[test]
    fn node_has_no_require_in_a_package_of_modules() {
        let run = |program: &str, kind: &str| {
            let line = format!("{program} \"$CLAUDE_PROJECT_DIR/a.js\"");
            let package = json!({"type": kind}).to_string();
            let files = [("a.js", "const fs = require('fs')"), ("package.json", &package)];
            with_files("Stop", "", json!({"type": "command", "command": line}), &files)
        };
        assert_eq!(run("node", "module"), "claude-require-in-module");
        assert_eq!([run("node", "commonjs"), run("bun", "module")], ["", ""]);
    }
}
