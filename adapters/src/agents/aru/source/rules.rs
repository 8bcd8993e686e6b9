//! What reading and scanning can find wrong with Aru's files.

use hookspan_core::{Rule, Severity};

pub(crate) static CONFIG_UNREADABLE: Rule = Rule::new(
    "aru-config-unreadable",
    Severity::Error,
    "Aru ignores the whole file without a word, and with it the plugins that it lists.",
    "Make it one JSON object in UTF-8, with no comments, trailing commas or byte order mark.",
);

pub(crate) static PLUGINS_NOT_A_LIST: Rule = Rule::new(
    "aru-plugins-not-a-list",
    Severity::Error,
    "Aru ignores it, so the plugins that it names do not load.",
    "Write a list, such as [\"./guard.py\"].",
);

pub(crate) static PLUGIN_NOT_FOUND: Rule = Rule::new(
    "aru-plugin-not-found",
    Severity::Error,
    "Aru skips the entry, so the plugin does not load.",
    "Name a .py file by a path that starts with `./` or `/`, or a module that can be imported.",
);

pub(crate) static PLUGIN_HIDDEN: Rule = Rule::new(
    "aru-plugin-hidden",
    Severity::Error,
    "Aru loads only the first plugin of each name, so this one never runs.",
    "Rename one of the two files.",
);

pub(crate) static PLUGIN_UNDERSCORE: Rule = Rule::new(
    "aru-plugin-underscore",
    Severity::Warning,
    "Aru does not load a file whose name starts with an underscore.",
    "Rename the file if it is meant to run.",
);

pub(crate) static LOADED_TWICE: Rule = Rule::new(
    "aru-loaded-twice",
    Severity::Warning,
    "Aru loads it once for the list and once for its folder, so each handler runs twice.",
    "Take it off the list, or move it out of the plugins folder.",
);

pub(crate) static UNREADABLE: Rule = Rule::new(
    "aru-plugin-unreadable",
    Severity::Error,
    "Aru skips the plugin, so none of its hooks run.",
    "Restore the file, and make it readable.",
);

pub(crate) static SYNTAX_ERROR: Rule = Rule::new(
    "aru-syntax-error",
    Severity::Error,
    "Aru skips the plugin, so none of its hooks run.",
    "Correct the Python.",
);

pub(crate) static NO_ENTRY_POINT: Rule = Rule::new(
    "aru-no-entry-point",
    Severity::Error,
    "Aru skips the plugin, so none of its hooks run.",
    "Define `plugin(ctx, options)`, which makes a `Hooks()`, registers the handlers and returns it.",
);

pub(crate) static WRONG_ARITY: Rule = Rule::new(
    "aru-wrong-arity",
    Severity::Error,
    "Aru passes two positional arguments, and skips the plugin when that fails.",
    "Write `def plugin(ctx, options=None)`.",
);

pub(crate) static RELATIVE_IMPORT: Rule = Rule::new(
    "aru-relative-import",
    Severity::Error,
    "A plugin is not part of a package, so the import fails and Aru skips the plugin.",
    "Import the sibling by its bare name.",
);

pub(crate) static DATACLASS: Rule = Rule::new(
    "aru-postponed-dataclass",
    Severity::Error,
    "With postponed annotations a dataclass cannot be made in a plugin, and Aru skips the plugin.",
    "Remove `from __future__ import annotations`, or move the class to a sibling module.",
);

pub(crate) static NOT_READ: Rule = Rule::new(
    "aru-plugin-not-read",
    Severity::Warning,
    "The file is past a limit of hookspan's, so the plugin is neither checked nor graded. Aru may well load it.",
    "Move generated code and data into a package or a data file.",
);
