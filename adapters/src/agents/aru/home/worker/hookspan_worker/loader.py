"""Loads a plugin as Aru does."""

import contextlib
import errno
import importlib
import importlib.util
import inspect
import json
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from .api import ARU, Handler, Hooks, Json, MissingMemberError, PluginInput, Session


class Plugin:
    """What one module registered, or why it did not load."""

    def __init__(self, path: str, as_documented: bool) -> None:
        self.path, self.as_documented = path, as_documented
        self.handlers: list[tuple[str, Handler]] = []
        self.tools: Json = {}
        self.error: str | None = None
        self.broken: str | None = None


def first_config(*paths: Path) -> Json:
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            if isinstance(config := json.loads(path.read_text(encoding="utf-8")), dict):
                return config
    return {}


def overlay(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return {**base, **{key: overlay(base.get(key), value) for key, value in over.items()}}


def new_context(start: Json) -> PluginInput:
    project, home = Path(start["project"]), Path(start["home"]) / ".aru"
    settings = overlay(
        first_config(home / "aru.json", home / "config.json"),
        first_config(project / "aru.json", project / ".aru" / "config.json"),
    )
    tools = settings.get("tools")
    config = {
        "default_model": settings.get("default_model"),
        "model_aliases": settings.get("model_aliases", {}),
        "permissions": settings.get("permission", {}),
        "plugin_specs": settings.get("plugins", []),
        "disabled_tools": tools.get("disabled", []) if isinstance(tools, dict) else [],
        "plan_reviewer": bool(settings.get("plan_reviewer", True)),
    }
    session = Session(start["project"], start["session"])
    return PluginInput(
        directory=start["project"],
        config_path="aru.json" if (project / "aru.json").is_file() else "",
        model_ref=session.model_ref,
        config=config,
        session=session,
    )


def import_file(path: Path, as_documented: bool) -> ModuleType:
    if root := next((folder for folder in path.parents if folder.name == "site-packages"), None):
        sys.path.append(str(root))
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        return importlib.import_module(name.removesuffix(".__init__"))
    spec = importlib.util.spec_from_file_location(f"aru_plugin_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("its name does not end in .py")
    module = importlib.util.module_from_spec(spec)
    if as_documented:
        vars(module).update(hooks=Hooks(), Hooks=Hooks)
    # As in Aru, siblings can be imported only while the module's top level runs.
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(path.parent))
    return module


async def enter(entry: Json, context: PluginInput) -> Hooks:
    if entry["by_name"]:
        module = importlib.import_module(entry["path"])
    else:
        module = import_file(Path(entry["path"]), entry["as_documented"])
    start = getattr(module, "plugin", None) or getattr(module, "default", None)
    if callable(start):
        hooks = start(context, entry["options"])
        if inspect.iscoroutinefunction(start):
            hooks = await hooks
    elif entry["as_documented"]:
        hooks = getattr(module, "hooks", None)
    else:
        raise ImportError("it defines neither `plugin` nor `default`")
    if not isinstance(hooks, Hooks):
        raise TypeError(f"its entry point returned {type(hooks).__name__}, not Hooks")
    return hooks


def explain(error: BaseException, path: str) -> str:
    """The error with the last place in the user's own files that it passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    folder = str(Path(path).parent)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(folder)]
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else path
    return f"{place}: {type(error).__name__}: {error}"


def own_fault(error: BaseException, path: str) -> str | None:
    """Why `error` is the worker's fault, if the plugin may well not raise it in Aru."""
    if isinstance(error, MissingMemberError):
        return f"{explain(error, path)}. Catch that error, or keep to `aru.plugins`"
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        return f"{explain(error, path)}. Try again"
    if ARU or not isinstance(error, ImportError) or not error.name:
        return None
    # A sibling that is imported too late is missing at home too.
    sibling = Path(path).parent / error.name.partition(".")[0]
    if sibling.is_dir() or sibling.with_suffix(".py").is_file():
        return None
    return f"{explain(error, path)}. Install that for {sys.executable}, or restart with Aru's in HOOKSPAN_PYTHON"


async def load(entry: Json, context: PluginInput) -> Plugin:
    plugin = Plugin(entry["path"], entry["as_documented"])
    try:
        hooks = await enter(entry, context)
        plugin.handlers = [(str(name), fn) for name, fns in hooks.all_handlers.items() for fn in fns]
        plugin.tools = dict(hooks.tools)
    except BaseException as error:
        traceback.print_exc()
        plugin.broken = own_fault(error, plugin.path)
        plugin.error = None if plugin.broken else explain(error, plugin.path)
        if not isinstance(error, Exception):
            # Aru would have quit here, and so would have run no prompt and no tool.
            gates = ("chat.message", "tool.execute.before")
            plugin.handlers = [(name, lambda _: sys.exit(plugin.error)) for name in gates]
    return plugin
