"""The event as Aru's manual describes it, for plugins that are run as documented."""

from typing import Any

from .api import HookEvent, Json, shortcut

TOOLS = {"write": "write_file", "edit": "edit_file"}


class Arguments(dict[str, Any]):
    """A tool's arguments, in which `path` also names `file_path`."""

    def own(self, key: Any) -> Any:
        return "file_path" if key == "path" and super().__contains__("file_path") else key

    def __contains__(self, key: object) -> bool:
        return super().__contains__(self.own(key))

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(self.own(key))

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(self.own(key), value)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(self.own(key), default)


class Settings:
    """A dict whose keys are attributes."""

    def __init__(self, settings: Json) -> None:
        self.__dict__ = settings


class DocumentedEvent(HookEvent):
    name = shortcut("command", str, writable=False)
    target = shortcut("subject", str, writable=False)
    tools = shortcut("tools", list)

    def __init__(self, hook: str, data: Json, config: Json) -> None:
        super().__init__(hook, data)
        self.config = Settings(config)
        if isinstance(data.get("args"), dict):
            data["args"] = Arguments(data["args"])
        if hook == "chat.params":
            data.setdefault("params", {})

    @property
    def args(self) -> Any:
        return self.data["command_args"] if "command_args" in self.data else self.get("args", {})

    @args.setter
    def args(self, value: Any) -> None:
        self.data["command_args" if "command_args" in self.data else "args"] = value

    @property
    def tool(self) -> Any:
        category = self.get("category", self.tool_name)
        return TOOLS.get(category, category)

    @property
    def decision(self) -> str:
        return "ask" if "allow" not in self.data else "allow" if self["allow"] else "deny"

    @decision.setter
    def decision(self, value: str) -> None:
        if value == "ask":
            self.data.pop("allow", None)
        else:
            self["allow"] = value == "allow"
