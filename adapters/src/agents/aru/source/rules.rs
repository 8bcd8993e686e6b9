//! The rules for faults that are found while Aru's files are read or scanned.

use crate::rule::rules;

rules! {
    CONFIG_UNREADABLE: "aru-config-unreadable", Error,
        "Aru silently ignores the whole file, and with it the plugins that it lists.",
        "Make it one JSON object in UTF-8, with no comments, trailing commas or byte order mark.";
    PLUGINS_NOT_A_LIST: "aru-plugins-not-a-list", Error,
        "Aru ignores it, so the plugins that it names do not load.",
        "Write a list, such as [\"./guard.py\"].";
    PLUGIN_NOT_FOUND: "aru-plugin-not-found", Error,
        "Aru skips the entry, so the plugin does not load.",
        "Name a .py file by a path that starts with `./` or `/`, or a module that can be imported.";
    PLUGIN_HIDDEN: "aru-plugin-hidden", Error,
        "Aru loads only the first plugin of each name, so this one never runs.",
        "Rename one of the two files.";
    PLUGIN_UNDERSCORE: "aru-plugin-underscore", Warning,
        "Aru does not load a file whose name starts with an underscore.",
        "Rename the file if it is meant to run.";
    LOADED_TWICE: "aru-loaded-twice", Warning,
        "Aru loads it once for the list and once for its folder, so each handler runs twice.",
        "Take it off the list, or move it out of the plugins folder.";
    UNREADABLE: "aru-plugin-unreadable", Error,
        "Aru skips the plugin, so none of its hooks run.",
        "Restore the file, and make it readable.";
    SYNTAX_ERROR: "aru-syntax-error", Error,
        "Aru skips the plugin, so none of its hooks run.",
        "Correct the Python.";
    NO_ENTRY_POINT: "aru-no-entry-point", Error,
        "Aru skips the plugin, so none of its hooks run.",
        "Define `plugin(ctx, options)`, which makes a `Hooks()`, registers the handlers and returns it.";
    WRONG_ARITY: "aru-wrong-arity", Error,
        "Aru passes two positional arguments, and skips the plugin when that fails.",
        "Write `def plugin(ctx, options=None)`.";
    RELATIVE_IMPORT: "aru-relative-import", Error,
        "A plugin is not part of a package, so the import fails and Aru skips the plugin.",
        "Import the sibling by its bare name.";
    DATACLASS: "aru-postponed-dataclass", Error,
        "With postponed annotations a dataclass cannot be made in a plugin, and Aru skips the plugin.",
        "Remove `from __future__ import annotations`, or move the class to a sibling module.";
    NOT_READ: "aru-plugin-not-read", Warning,
        "The file exceeds one of hookspan's limits, so the plugin is neither checked nor graded. Aru may still load it.",
        "Move generated code and data into a package or a data file.";
}
