"""Aru's public hooks."""

import asyncio
import contextlib
from typing import Any

from .answers import unavailable
from .host import Host
from .runs import CALL, RUN, runtime
from .turns import start_session


class PublicHooks:
    """The first two refuse whatever did not come through the seams."""

    def __init__(self, host: Host) -> None:
        self.host = host

    def register(self, hooks: Any) -> None:
        hooks.on("chat.message")(self.on_message)
        hooks.on("tool.execute.before")(self.on_before)
        hooks.on("tool.execute.after")(self.on_after)
        hooks.on("shell.env")(self.on_shell)
        hooks.on("event")(self.on_bus)

    def on_message(self, _: Any) -> None:
        if RUN.get() is None or not self.host.attached:
            with contextlib.suppress(Exception):
                runtime().session.history.pop()
            raise PermissionError(unavailable("prompt", self.host.broken)["block"])

    def on_before(self, _: Any) -> None:
        if (call := CALL.get()) is None or not self.host.attached:
            raise PermissionError(unavailable("before", self.host.broken)["block"])
        call.entered = True

    def on_after(self, event: Any) -> None:
        if call := CALL.get():
            call.returned, call.input = True, dict(event.args)

    async def on_shell(self, event: Any) -> None:
        try:
            event.env = {**self.host.env, **event.env}
            env = {name: str(value) for name, value in event.env.items() if value is not None}
            answer = await self.host.tell("shell", command=event.command, cwd=event["cwd"], env=env)
            event.data.update({key: answer[key] for key in ("command", "env") if key in answer})
        except Exception as error:
            answer = unavailable("shell", repr(error))
        if "block" in answer:
            if call := CALL.get():
                call.refused = call.stopped = True
            raise PermissionError(answer["block"])

    async def on_bus(self, event: Any) -> None:
        kind = event["event_type"]
        if kind == "session.start":
            session = runtime().session
            self.host.starting = asyncio.create_task(start_session(self.host, session, bool(session.history)))
        elif kind == "cwd.changed":
            self.host.mention("cwd", old=event["old_cwd"] or self.host.project, new=event["new_cwd"])
        elif kind in ("worktree.create", "worktree.remove"):
            self.host.mention("worktree", path=event["path"], made=kind == "worktree.create")
