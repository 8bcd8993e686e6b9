"""Tracks the current turn and the current tool call in context variables."""

import contextvars
from importlib import import_module
from typing import Any

from .answers import Json


class Call:
    """One tool call, and what has been decided about it."""

    def __init__(self, id: str, name: str, input: Json) -> None:
        self.id, self.name, self.input = id, name, input
        self.context: list[str] = []
        self.allowed = self.entered = self.returned = self.asked = self.refused = self.stopped = False
        self.reason: str | None = None
        self.retry: Json | None = None
        self.images: list[Json] = []

    def wire(self) -> Json:
        shown = self.input
        if self.name == "use_mcp_tool":
            # Aru turns hyphens into underscores; matchers name servers as they are configured.
            servers = import_module("aru.tools.mcp_client").get_mcp_manager()
            if entry := servers and servers.catalog.get(shown.get("tool_name")):
                shown = {**shown, "tool_name": f"{entry.server_name}__{entry.original_name}"}
        return {"id": self.id, "name": self.name, "input": shown}


class Run:
    """One agent's turn: the main agent's, that of the subagent that `call` starts, or a judge's."""

    def __init__(self, call: Call | None = None, judging: bool = False) -> None:
        self.call, self.judging = call, judging
        self.main = call is None and not judging
        self.context: list[str] = []
        self.batch: list[Json] = []
        self.wanted: list[str] = []
        self.started = self.continued = self.halted = False
        self.last: Any = None
        self.usage: Json | None = None


RUN: contextvars.ContextVar[Run | None] = contextvars.ContextVar("hookspan_run", default=None)
CALL: contextvars.ContextVar[Call | None] = contextvars.ContextVar("hookspan_call", default=None)


def own_run(tools: object) -> Run | None:
    """The run that a model request belongs to; Aru's summariser and the like have none."""
    run = RUN.get()
    return run if run and (tools or not run.main) and CALL.get() is run.call else None


def model_of(session: Any) -> Json:
    """The session's model, and who serves it."""
    provider, _ = import_module("aru.providers").resolve_model_ref(session.model_ref)
    return {"model": session.model_id, "provider": provider}


def runtime() -> Any:
    return import_module("aru.runtime").get_ctx()
