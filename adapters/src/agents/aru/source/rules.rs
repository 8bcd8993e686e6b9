//! What reading and scanning can find wrong with Aru's files.

use hookspan_core::{Rule, Severity};

pub(crate) static CONFIG_UNREADABLE: Rule = Rule {
    code: "aru-config-unreadable",
    severity: Severity::Error,
    consequence: "Aru ignores the whole file without a word, and with it the plugins that it lists.",
    fix: "Make it one JSON object in UTF-8, with no comments, trailing commas or byte order mark.",
};

pub(crate) static PLUGINS_NOT_A_LIST: Rule = Rule {
    code: "aru-plugins-not-a-list",
    severity: Severity::Error,
    consequence: "Aru ignores it, so the plugins that it names do not load.",
    fix: "Write a list, such as [\"./guard.py\"].",
};

pub(crate) static PLUGIN_NOT_FOUND: Rule = Rule {
    code: "aru-plugin-not-found",
    severity: Severity::Error,
    consequence: "Aru skips the entry, so the plugin does not load.",
    fix: "Name a .py file by a path that starts with `./` or `/`, or a module that can be imported.",
};

pub(crate) static PLUGIN_HIDDEN: Rule = Rule {
    code: "aru-plugin-hidden",
    severity: Severity::Error,
    consequence: "Aru loads only the first plugin of each name, so this one never runs.",
    fix: "Rename one of the two files.",
};

pub(crate) static PLUGIN_UNDERSCORE: Rule = Rule {
    code: "aru-plugin-underscore",
    severity: Severity::Warning,
    consequence: "Aru does not load a file whose name starts with an underscore.",
    fix: "Rename the file if it is meant to run.",
};

pub(crate) static LOADED_TWICE: Rule = Rule {
    code: "aru-loaded-twice",
    severity: Severity::Warning,
    consequence: "Aru loads it once for the list and once for its folder, so each handler runs twice.",
    fix: "Take it off the list, or move it out of the plugins folder.",
};

pub(crate) static UNREADABLE: Rule = Rule {
    code: "aru-plugin-unreadable",
    severity: Severity::Error,
    consequence: "Aru skips the plugin, so none of its hooks run.",
    fix: "Restore the file, and make it readable.",
};

pub(crate) static SYNTAX_ERROR: Rule = Rule {
    code: "aru-syntax-error",
    severity: Severity::Error,
    consequence: "Aru skips the plugin, so none of its hooks run.",
    fix: "Correct the Python.",
};

pub(crate) static NO_ENTRY_POINT: Rule = Rule {
    code: "aru-no-entry-point",
    severity: Severity::Error,
    consequence: "Aru skips the plugin, so none of its hooks run.",
    fix: "Define `plugin(ctx, options)`, which makes a `Hooks()`, registers the handlers and returns it.",
};

pub(crate) static WRONG_ARITY: Rule = Rule {
    code: "aru-wrong-arity",
    severity: Severity::Error,
    consequence: "Aru passes two positional arguments, and skips the plugin when that fails.",
    fix: "Write `def plugin(ctx, options=None)`.",
};

pub(crate) static RELATIVE_IMPORT: Rule = Rule {
    code: "aru-relative-import",
    severity: Severity::Error,
    consequence: "A plugin is not part of a package, so the import fails and Aru skips the plugin.",
    fix: "Import the sibling by its bare name.",
};

pub(crate) static DATACLASS: Rule = Rule {
    code: "aru-postponed-dataclass",
    severity: Severity::Error,
    consequence: "With postponed annotations a dataclass cannot be made in a plugin, and Aru skips the plugin.",
    fix: "Remove `from __future__ import annotations`, or move the class to a sibling module.",
};

pub(crate) static NOT_READ: Rule = Rule {
    code: "aru-plugin-not-read",
    severity: Severity::Warning,
    consequence: "The file is past a limit of hookspan's, so the plugin is neither checked nor graded. Aru may well load it.",
    fix: "Move generated code and data into a package or a data file.",
};
