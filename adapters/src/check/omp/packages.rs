//! Imports from omp's own packages that omp does not provide.

use hookspan_core::Diagnostic;

use crate::agents::omp::source::{
    rules,
    scan::{File, is_installed, is_own_package},
};

/// The exports of omp 18.2.3 and 18.3.4, as `Object.keys` shows them to a module. A line that ends with
/// a colon names the package.
const EXPORTS: &str = include_str!("exports.txt");

/// The packages that omp has under each of its scopes.
const PACKAGES: [&str; 6] =
    ["pi-agent-core", "pi-ai", "pi-coding-agent", "pi-natives", "pi-tui", "pi-utils"];

pub(super) fn check(file: &File, found: &mut Vec<Diagnostic>) {
    let imports =
        file.outline.imports.iter().filter(|import| import.is_certain && file.needs(import));
    for import in imports.filter(|import| is_own_package(&import.specifier)) {
        let specifier = &*import.specifier;
        let path = specifier.split_once('/').filter(|_| specifier.starts_with('@'));
        let path = path.map_or(specifier, |(_, path)| path);
        let is_omps =
            path == "typebox" || PACKAGES.iter().any(|it| path.split('/').next() == Some(it));
        if !is_omps && !is_installed(specifier, file.path.parent().unwrap_or(&file.path)) {
            let message = format!("`{specifier}` cannot be found");
            found.push(file.finding(&rules::MISSING_IMPORT, import.span, message));
        }
        let mut lines = EXPORTS.lines().skip_while(|line| line.strip_suffix(':') != Some(path));
        let Some(_) = lines.next() else { continue };
        let lines = lines.take_while(|line| !line.ends_with(':'));
        let exported: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        for name in file.required_names(import).filter(|name| !exported.contains(name)) {
            let message = format!("`{specifier}` has no `{name}` in omp 18.2.3 or 18.3.4");
            found.push(file.finding(&rules::MISSING_EXPORT, import.span, message));
        }
    }
}
