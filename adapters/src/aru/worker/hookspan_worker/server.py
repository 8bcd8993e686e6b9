"""Answers the engine on a socket.

Plugins run on the main thread's event loop, as in Aru. Connections have threads of their own, so
that a plugin that never returns cannot keep the worker from quitting.
"""

import asyncio
import atexit
import contextlib
import json
import os
import socket
import sys
import threading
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
        self.quitting = False

    async def load_all(self) -> list[Plugin]:
        return [await load(module, self.context) for module in self.start["modules"]]

    async def answer(self, request: api.Json) -> Any:
        plugins = await self.loading
        if request["op"] == "describe":
            return {"modules": [describe(plugin) for plugin in plugins]}
        self.context.session.follow(request["session"])
        plugin = plugins[request["module"]]
        if request["op"] == "tool":
            return await call_tool(plugin.tools[request["name"]], request["input"])
        return await call_handler(plugin, request["handler"], request["payload"], self.context)

    def accept(self, listener: socket.socket) -> None:
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=self.serve, args=(connection,), daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as lines:
            for line in lines:
                request = json.loads(line)
                if request["op"] == "quit":
                    os.unlink(self.start["socket"])
                    connection.sendall(b"{}\n")
                    self.quitting = True
                    self.loop.call_soon_threadsafe(self.loop.stop)
                    # The engine takes the end of this connection for the end of the process.
                    threading.Event().wait()
                answer = asyncio.run_coroutine_threadsafe(self.answer(request), self.loop).result()
                text = json.dumps(answer, ensure_ascii=False)
                connection.sendall(text.encode(errors="replace") + b"\n")

    def run(self) -> None:
        asyncio.set_event_loop(self.loop)
        while not self.quitting:
            # A task that a plugin left behind may call `sys.exit`.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()


def describe(plugin: Plugin) -> api.Json:
    handlers = [name for name, _ in plugin.handlers]
    return {"handlers": handlers, "tools": describe_tools(plugin.tools), "error": plugin.error}


def main() -> None:
    start = json.loads(Path("start.json").read_bytes())
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(start["socket"])
    listener.listen(128)
    os.chdir(start["project"])
    # The worker's own imports are done, so the user's search path can no longer change them.
    extra = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    sys.path[:0] = [os.path.abspath(folder) for folder in extra if folder]
    api.install()
    server = Server(start)
    threading.Thread(target=server.accept, args=(listener,), daemon=True).start()
    server.run()
    # Aru has no event for the end of a session, so plugins use `atexit`.
    atexit._run_exitfuncs()
    os._exit(0)
