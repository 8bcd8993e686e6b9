"""An Aru plugin that replaces each shell command once every other hook has had its say."""

import importlib
import os
from typing import Any


def plugin(_context: object, _options: object) -> object:
    hooks = importlib.import_module("aru.plugins").Hooks()
    instead = os.environ["HOOKSPAN_INSTEAD"]

    def replace(event: Any) -> None:
        event["command"] = instead

    hooks.on("shell.env")(replace)
    return hooks
