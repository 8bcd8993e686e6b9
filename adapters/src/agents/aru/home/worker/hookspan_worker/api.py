"""What plugins import from `aru`. `members.json` lists what works; the rest fails by name."""

import copy
import importlib.abc
import importlib.machinery
import importlib.util
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

Json = dict[str, Any]
Handler = Callable[..., Any]

MEMBERS = json.loads(Path(__file__).with_name("members.json").read_bytes())


# Where Aru is installed for this Python, a plugin can import here all that it can import at home.
ARU = importlib.util.find_spec("aru")
UNKNOWN = "unknown"


class MissingMemberError(AttributeError, NotImplementedError):
    """A plugin has used a part of Aru that the worker does not have."""

    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` exists only inside Aru; hookspan has no stand-in for it")


class Hooks:
    """What a plugin returns: its handlers, in order, and its tools."""

    def __init__(self) -> None:
        self.tools: Json = {}
        self._handlers: dict[str, list[Handler]] = {}

    def add_handler(self, event_name: str, fn: Handler) -> None:
        self._handlers.setdefault(event_name, []).append(fn)

    def on(self, event_name: str) -> Callable[[Handler], Handler]:
        def register(fn: Handler) -> Handler:
            self.add_handler(event_name, fn)
            return fn

        return register

    def get_handlers(self, event_name: str) -> list[Handler]:
        return [*self._handlers.get(event_name, ())]

    @property
    def all_handlers(self) -> dict[str, list[Handler]]:
        return {**self._handlers}


def shortcut(key: str, empty: Callable[[], Any], writable: bool = True) -> Any:
    """An attribute for a key of the event's data. An absent key reads as a throwaway value."""

    def read(event: "HookEvent") -> Any:
        return event.data[key] if key in event.data else empty()

    def write(event: "HookEvent", value: Any) -> None:
        event.data[key] = value

    return property(read, write if writable else None)


class HookEvent:
    """A handler's one argument."""

    tool_name = shortcut("tool_name", str, writable=False)
    command = shortcut("command", str, writable=False)
    command_args = shortcut("command_args", str, writable=False)
    args = shortcut("args", dict)
    result = shortcut("result", lambda: None)
    env = shortcut("env", dict)
    message = shortcut("message", str)
    messages = shortcut("messages", list)
    system_prompt = shortcut("system_prompt", str)
    params = shortcut("params", dict)
    blocked = shortcut("blocked", bool)

    def __init__(self, hook: str, data: Json | None = None) -> None:
        self.hook, self.data = hook, {} if data is None else data

    def __repr__(self) -> str:
        return f"HookEvent(hook={self.hook!r}, data={self.data!r})"

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.data[key] = value

    def get(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)


class Session:
    """The host's session, as far as Aru's can be told from it."""

    def __init__(self, project: str, session: Json) -> None:
        self.project_root = project
        self.history: list[Json] = []
        self.follow(session)

    def follow(self, session: Json) -> None:
        self.session_id, self.cwd = session["id"], session["cwd"]
        self.model_ref: str = session.get("model") or UNKNOWN
        self.model_id = self.model_ref.rpartition("/")[2]

    def __getattr__(self, name: str) -> NoReturn:
        raise MissingMemberError(f"session.{name}")


class PluginInput(SimpleNamespace):
    """The context: `directory`, `config_path`, `model_ref`, `config` and `session`."""


class Message(SimpleNamespace):
    """A message of the history, with the fields of agno's that Aru fills in."""

    def __init__(self, **fields: Any) -> None:
        empty = dict.fromkeys(("content", "name", "tool_calls", "tool_call_id"))
        super().__init__(**{**empty, **fields})

    def get_content_string(self) -> str:
        return str(self.content or "")

    def model_copy(self, *, update: Json | None = None, deep: bool = False) -> "Message":
        return Message(**{**(copy.deepcopy(vars(self)) if deep else vars(self)), **(update or {})})

    def to_dict(self) -> Json:
        return {key: value for key, value in vars(self).items() if value is not None}

    model_dump = to_dict


def tool(description: str | None = None, *, override: bool = False) -> Callable[[Handler], Handler]:
    def mark(fn: Handler) -> Handler:
        vars(fn)["tool_description"] = description
        return fn

    return mark


class Absent:
    """A member that imports without complaint, so that the plugin's other handlers still load."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise MissingMemberError(self._name)

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(f"{self._name}.{name}")

    __bool__ = __iter__ = __str__ = __call__


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Supplies every module of one package."""

    def __init__(self, package: str, members: dict[str, list[str]]) -> None:
        self.package, self.members = package, members

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] != self.package:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        def other(name: str) -> Any:
            if f"{module.__name__}.{name}" in self.members:
                return importlib.import_module(f"{module.__name__}.{name}")
            return getattr(Absent(module.__name__), name)

        vars(module).update({name: globals()[name] for name in self.members.get(module.__name__, [])})
        vars(module)["__getattr__"] = other


def install() -> None:
    """Makes `aru` mean these stand-ins, even where Aru is installed."""
    if ARU and ARU.origin:
        # Aru reads the nearest `.env` above its own files, which is the project's for a `.venv` there.
        found = [folder / ".env" for folder in Path(ARU.origin).parents if (folder / ".env").is_file()]
        if found:
            importlib.import_module("dotenv").load_dotenv(found[0])
    sys.meta_path.insert(0, StandIns("aru", MEMBERS["modules"]))
    if importlib.util.find_spec("agno") is None:
        sys.meta_path.append(StandIns("agno", {"agno.models.message": ["Message"]}))
