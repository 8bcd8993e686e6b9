"""Starts a bridge's process, and exchanges lines of JSON with it."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from .answers import Json

# An empty pipe takes this much without a wait.
PIPE_BYTES = 4096


def own_binary(manifest: Path) -> str | None:
    """The binary that a project has installed. The user's bridge takes none from a project."""
    if manifest.name.endswith(".user.json"):
        return None
    project = manifest.parent.parent
    of_npm = sorted((project / "node_modules/hookspan/..").glob("@hookspan/*/hookspan"))
    return next((str(file) for file in [project / ".venv/bin/hookspan", *of_npm] if os.access(file, os.X_OK)), None)


def install_hint(manifest: Path) -> str:
    """How to get the binary: the project's own way, or else the usual one."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        return str(json.loads(manifest.read_bytes())["install_hint"])
    return "Install it with `npm install --global hookspan` or `uv tool install hookspan`."


class Child:
    """One `hookspan hook` process. Two threads serve its pipes, so no caller waits on one."""

    def __init__(self, manifest: Path, project: str, serve: Callable[["Child", Json], None]) -> None:
        program = os.environ.get("HOOKSPAN_BIN") or own_binary(manifest) or "hookspan"
        places = ["--manifest", str(manifest), "--project", project]
        self.serve = serve
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the child ends
        try:
            self.process = subprocess.Popen(
                [program, "hook", "--host", "aru", *places],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                start_new_session=True,
            )
        except OSError as error:
            raise RuntimeError(f"{error}. {install_hint(manifest)}") from error
        self.ids = itertools.count(1)
        self.lock = threading.Lock()
        self.waiting: dict[int, Future[Json]] = {}
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.ended = ""
        for work in (self.write, self.read):
            threading.Thread(target=work, daemon=True).start()

    def put(self, line: Json, pipe_is_empty: bool = False) -> None:
        # JSON for the bridge holds no lone surrogate, which a Python string can.
        data = json.dumps(line, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"
        if not pipe_is_empty or len(data) > PIPE_BYTES:
            return self.lines.put(data)
        assert self.process.stdin
        # If the child has gone, the reader is about to say why.
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, message: Json) -> Future[Json]:
        answer: Future[Json] = Future()
        answer.set_running_or_notify_cancel()
        with self.lock:
            if self.ended:
                raise RuntimeError(self.ended)
            number = next(self.ids)
            self.put({"id": number, "message": message}, pipe_is_empty=not self.waiting)
            self.waiting[number] = answer
        return answer

    def write(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as pipe:
            for line in iter(self.lines.get, b""):
                pipe.write(line)
                pipe.flush()

    def read(self) -> None:
        assert self.process.stdout
        cause = "`hookspan hook` ended"
        try:
            for line in self.process.stdout:
                # A wrapper script may print words of its own, with or without a line end.
                if (start := line.find(b'{"')) >= 0:
                    self.take(json.loads(line[start:]))
            self.errors.seek(0)
            if words := self.errors.read()[-1000:].decode(errors="replace").strip():
                cause += f" ({words})"
        except Exception as error:
            cause = f"`hookspan hook` was not understood ({error!r})"
        with self.lock:
            self.ended = cause
        for answer in self.waiting.values():
            answer.set_exception(RuntimeError(cause))
        self.close()
        self.errors.close()

    def take(self, line: Json) -> None:
        if "ask" in line or "notice" in line:
            self.serve(self, line)
        else:
            with self.lock:
                answer = self.waiting.pop(line["id"])
            if isinstance(line.get("answer"), dict):
                answer.set_result(line["answer"])
            else:
                answer.set_exception(RuntimeError(line.get("error")))

    def close(self) -> None:
        self.lines.put(b"")
        try:
            self.process.wait(2)
        except subprocess.TimeoutExpired:
            self.process.kill()
