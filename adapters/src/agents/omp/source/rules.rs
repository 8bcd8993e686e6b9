//! What reading and scanning omp's files can find wrong.

use hookspan_core::{
    Rule,
    Severity::{Error, Warning},
};

pub(crate) static BAD_CONFIG: Rule = Rule {
    code: "omp-bad-config",
    severity: Error,
    consequence: "omp goes on without the modules that the file lists. If the file is YAML, omp first renames it and quits.",
    fix: "Correct the file's syntax.",
};

pub(crate) static MISSING_MODULE: Rule = Rule {
    code: "omp-missing-module",
    severity: Error,
    consequence: "omp goes on without the module.",
    fix: "Correct the path, or restore the file.",
};

pub(crate) static SYMLINKED_HOOK: Rule = Rule {
    code: "omp-symlinked-hook",
    severity: Error,
    consequence: "omp skips a symbolic link in a hook folder without a word.",
    fix: "Copy the file there, or link it from `.omp/extensions/`.",
};

pub(crate) static MISPLACED_HOOK: Rule = Rule {
    code: "omp-misplaced-hook",
    severity: Error,
    consequence: "omp does not look for modules there.",
    fix: "Move it directly into `.omp/hooks/pre/` or `.omp/hooks/post/`.",
};

pub(crate) static SKIPPED_NAME: Rule = Rule {
    code: "omp-skipped-name",
    severity: Error,
    consequence: "omp loads only names that end in `.ts` or `.js` and do not start with a dot.",
    fix: "Rename the file.",
};

pub(crate) static SYNTAX_ERROR: Rule = Rule {
    code: "omp-syntax-error",
    severity: Error,
    consequence: "omp goes on without the module, so its guards are open.",
    fix: "Correct the syntax.",
};

pub(crate) static MISSING_IMPORT: Rule = Rule {
    code: "omp-missing-import",
    severity: Error,
    consequence: "omp installs nothing and goes on without the module, so its guards are open.",
    fix: "Correct the path or install the package; for zod, use `pi.zod`.",
};

pub(crate) static MISSING_EXPORT: Rule = Rule {
    code: "omp-missing-export",
    severity: Error,
    consequence: "omp goes on without the module, so its guards are open.",
    fix: "Correct the name, or do without it. Import a type with `import type`.",
};

pub(crate) static MODULE_FORMAT: Rule = Rule {
    code: "omp-module-format",
    severity: Error,
    consequence: "omp goes on without the module, so its guards are open.",
    fix: "Use `export default` in place of `module.exports`.",
};

pub(crate) static NO_DEFAULT_EXPORT: Rule = Rule {
    code: "omp-no-default-export",
    severity: Error,
    consequence: "omp goes on without the module.",
    fix: "Export a function as the default; keep shared code outside `pre/` and `post/`.",
};

pub(crate) static NOT_READ: Rule = Rule {
    code: "omp-module-not-read",
    severity: Warning,
    consequence: "The file is past a limit of hookspan's, so the module is neither checked nor graded. omp may well load it.",
    fix: "Move generated code and data into a package or a data file.",
};
