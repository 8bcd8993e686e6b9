//! The rules for faults that are found while omp's files are read or scanned.

use crate::rule::rules;

rules! {
    BAD_CONFIG: "omp-bad-config", Error,
        "omp goes on without the modules that the file lists. If the file is YAML, omp first renames it and quits.",
        "Correct the file's syntax.";
    MISSING_MODULE: "omp-missing-module", Error,
        "omp goes on without the module.",
        "Correct the path, or restore the file.";
    SYMLINKED_HOOK: "omp-symlinked-hook", Error,
        "omp silently skips a symbolic link in a hook folder.",
        "Copy the file there, or link it from `.omp/extensions/`.";
    MISPLACED_HOOK: "omp-misplaced-hook", Error,
        "omp does not look for modules there.",
        "Move it directly into `.omp/hooks/pre/` or `.omp/hooks/post/`.";
    SKIPPED_NAME: "omp-skipped-name", Error,
        "omp loads only names that end in `.ts` or `.js` and do not start with a dot.",
        "Rename the file.";
    SYNTAX_ERROR: "omp-syntax-error", Error,
        "omp goes on without the module, so its guards do not run.",
        "Correct the syntax.";
    MISSING_IMPORT: "omp-missing-import", Error,
        "omp installs nothing and goes on without the module, so its guards do not run.",
        "Correct the path or install the package; for zod, use `pi.zod`.";
    MISSING_EXPORT: "omp-missing-export", Error,
        "omp goes on without the module, so its guards do not run.",
        "Correct the name, or do without it. Import a type with `import type`.";
    MODULE_FORMAT: "omp-module-format", Error,
        "omp goes on without the module, so its guards do not run.",
        "Use `export default` in place of `module.exports`.";
    NO_DEFAULT_EXPORT: "omp-no-default-export", Error,
        "omp goes on without the module.",
        "Export a function as the default; keep shared code outside `pre/` and `post/`.";
    NOT_READ: "omp-module-not-read", Warning,
        "The file exceeds one of hookspan's limits, so the module is neither checked nor graded. omp may still load it.",
        "Move generated code and data into a package or a data file.";
}
