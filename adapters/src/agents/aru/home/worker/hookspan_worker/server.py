"""Answers the engine on a socket.

Plugins run on the main thread's event loop, as in Aru, and so do the connections. A plugin that
never returns keeps the worker from quitting, and the engine then kills it.
"""

import asyncio
import atexit
import contextlib
import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

from . import api
from .handlers import call_handler
from .loader import Plugin, load, new_context
from .tools import call_tool, describe_tools


class Server:
    def __init__(self, start: api.Json) -> None:
        self.start = start
        self.loop = asyncio.new_event_loop()
        self.context = new_context(start)
        self.loading = self.loop.create_task(self.load_all())
        self.serving: set[asyncio.Task[None]] = set()
        self.quitting = False

    async def load_all(self) -> list[Plugin]:
        plugins, loading = [], Path(self.start["socket"]).with_name("loading")
        for module in self.start["modules"]:
            # The engine names this module if it never finishes.
            loading.write_text(module["path"], encoding="utf-8")
            plugins.append(await load(module, self.context))
        loading.unlink(missing_ok=True)
        return plugins

    async def answer(self, request: api.Json) -> Any:
        plugins = await asyncio.shield(self.loading)
        if request["op"] == "describe":
            return {"modules": [describe(plugin) for plugin in plugins]}
        self.context.session.follow(request["session"])
        plugin = plugins[request["module"]]
        if request["op"] == "tool":
            return await call_tool(plugin.tools[request["name"]], request["input"])
        return await call_handler(plugin, request["handler"], request["payload"], self.context)

    def accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(BlockingIOError):
            connection, _ = listener.accept()
            connection.setblocking(False)
            task = self.loop.create_task(self.serve(connection))
            self.serving.add(task)
            task.add_done_callback(self.serving.discard)

    async def serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError), connection:
            while line := await self.read_line(connection):
                request = json.loads(line)
                del line
                if request["op"] == "quit":
                    os.unlink(self.start["socket"])
                    connection.sendall(b"{}\n")
                    self.quitting = True
                    self.loop.stop()
                    # The engine takes the end of this connection for the end of the process.
                    await self.loop.create_future()
                text = json.dumps(await self.answer_unless_left(request, connection), ensure_ascii=False)
                await self.loop.sock_sendall(connection, text.encode(errors="replace") + b"\n")

    async def answer_unless_left(self, request: api.Json, connection: socket.socket) -> Any:
        """The engine closes the connection when the user interrupts. Aru then cancels the handler."""
        task = asyncio.current_task()
        assert task

        def cancel() -> None:
            self.loop.remove_reader(connection)
            task.cancel()

        if request["op"] != "describe":
            self.loop.add_reader(connection, cancel)
        try:
            return await self.answer(request)
        finally:
            self.loop.remove_reader(connection)

    async def read_line(self, connection: socket.socket) -> bytes:
        """The next request, or nothing at the end. The engine sends no more until it has the answer."""
        chunks: list[bytes] = []
        while chunk := await self.loop.sock_recv(connection, 1 << 16):
            chunks.append(chunk)
            if chunk.endswith(b"\n"):
                return b"".join(chunks)
        return b""

    def run(self) -> None:
        asyncio.set_event_loop(self.loop)
        while not self.quitting:
            # A task that a plugin left behind may call `sys.exit`.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()


def describe(plugin: Plugin) -> api.Json:
    handlers = [name for name, _ in plugin.handlers]
    return {"handlers": handlers, "tools": describe_tools(plugin.tools), "error": plugin.error, "broken": plugin.broken}


def main(folder: str) -> None:
    start = json.loads(Path(folder, "start.json").read_bytes())
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(start["socket"])
    listener.listen(128)
    os.chdir(start["project"])
    # The worker's own imports are done, so the user's search path can no longer change them.
    extra = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    sys.path[:0] = [os.path.abspath(folder) for folder in extra if folder]
    api.install()
    server = Server(start)
    listener.setblocking(False)
    server.loop.add_reader(listener, server.accept, listener)
    server.run()
    # Aru has no event for the end of a session, so plugins use `atexit`.
    atexit._run_exitfuncs()
    os._exit(0)
