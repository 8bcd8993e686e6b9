//! What reading and scanning omp's files can find wrong.

use hookspan_core::{
    Rule,
    Severity::{Error, Warning},
};

pub(crate) static BAD_CONFIG: Rule = Rule::new(
    "omp-bad-config",
    Error,
    "omp goes on without the modules that the file lists. If the file is YAML, omp first renames it and quits.",
    "Correct the file's syntax.",
);

pub(crate) static MISSING_MODULE: Rule = Rule::new(
    "omp-missing-module",
    Error,
    "omp goes on without the module.",
    "Correct the path, or restore the file.",
);

pub(crate) static SYMLINKED_HOOK: Rule = Rule::new(
    "omp-symlinked-hook",
    Error,
    "omp skips a symbolic link in a hook folder without a word.",
    "Copy the file there, or link it from `.omp/extensions/`.",
);

pub(crate) static MISPLACED_HOOK: Rule = Rule::new(
    "omp-misplaced-hook",
    Error,
    "omp does not look for modules there.",
    "Move it directly into `.omp/hooks/pre/` or `.omp/hooks/post/`.",
);

pub(crate) static SKIPPED_NAME: Rule = Rule::new(
    "omp-skipped-name",
    Error,
    "omp loads only names that end in `.ts` or `.js` and do not start with a dot.",
    "Rename the file.",
);

pub(crate) static SYNTAX_ERROR: Rule = Rule::new(
    "omp-syntax-error",
    Error,
    "omp goes on without the module, so its guards are open.",
    "Correct the syntax.",
);

pub(crate) static MISSING_IMPORT: Rule = Rule::new(
    "omp-missing-import",
    Error,
    "omp installs nothing and goes on without the module, so its guards are open.",
    "Correct the path or install the package; for zod, use `pi.zod`.",
);

pub(crate) static MISSING_EXPORT: Rule = Rule::new(
    "omp-missing-export",
    Error,
    "omp goes on without the module, so its guards are open.",
    "Correct the name, or do without it. Import a type with `import type`.",
);

pub(crate) static MODULE_FORMAT: Rule = Rule::new(
    "omp-module-format",
    Error,
    "omp goes on without the module, so its guards are open.",
    "Use `export default` in place of `module.exports`.",
);

pub(crate) static NO_DEFAULT_EXPORT: Rule = Rule::new(
    "omp-no-default-export",
    Error,
    "omp goes on without the module.",
    "Export a function as the default; keep shared code outside `pre/` and `post/`.",
);

pub(crate) static NOT_READ: Rule = Rule::new(
    "omp-module-not-read",
    Warning,
    "The file is past a limit of hookspan's, so the module is neither checked nor graded. omp may well load it.",
    "Move generated code and data into a package or a data file.",
);
