//! Where the shim goes at each scope.

use hookspan_core::Scope;

/// The shim, the same text at every scope.
pub(super) const SHIM: &str = include_str!("shim.ts");

/// The shim's portable path. Each scope has its own name, because omp lets a project's file hide
/// the user's file of equal name.
pub(super) fn shim_path(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "~/.omp/agent/hooks/pre/hookspan.user.ts",
        Scope::Local => ".omp/hooks/pre/hookspan.local.ts",
        _ => ".omp/hooks/pre/hookspan.ts",
    }
}
