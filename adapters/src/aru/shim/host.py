"""Tells the bridges of an event, and does what they ask."""

import asyncio
import contextlib
import contextvars
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import Any

from .answers import Json, unavailable
from .child import Child
from .judge import verdict_on
from .messages import plain_message
from .runs import RUN, runtime

MOMENT_SECONDS = 0.001


class Host:
    """Aru's process. The shims of all scopes share one, so that each seam is attached once.

    Those shims may be of different releases: the members that `plugin` uses must stay as they are.
    """

    def __init__(self, project: str) -> None:
        self.project = project
        self.loop = asyncio.get_running_loop()
        self.scope = contextvars.copy_context()
        self.children: dict[Path, Child | None] = {}
        self.lock = threading.Lock()
        self.work: dict[object, asyncio.Task[Any] | None] = {}
        self.broken = "this version of Aru took a path that hookspan does not watch"
        self.attached = False
        self.warning = ""
        self.session: Any = None
        self.starting: asyncio.Task[None] | None = None
        self.context: list[str] = []
        # Why the last turn was halted, for the model to learn with the next prompt.
        self.parting: list[str] = []
        self.env: dict[str, str] = {}
        self.transcript: list[Any] = []
        self.failed: set[str] = set()
        self.own_prompts: list[str] = []
        self.status: Any = None
        self.idle: asyncio.TimerHandle | None = None

    # Talking to the bridges.

    def send(self, manifest: Path, event: str, fields: Json) -> Future[Json]:
        with self.lock:
            child = self.children[manifest]
            if child is None or child.ended:
                child = self.children[manifest] = Child(manifest, self.project, self.serve)
        ctx, run = runtime(), RUN.get()
        session = self.session or ctx.session
        call = run.call if run else None
        where = {
            "id": session.session_id,
            "cwd": ctx.cwd or self.project,
            "model": session.model_id,
            "skips_permissions": bool(ctx.skip_permissions),
            "subagent": call and {"id": call.id, "name": str(call.input.get("agent_name") or "")},
            "judging": bool(run and run.judging),
        }
        return child.send({**fields, "event": event, "session": where})

    def merge(self, whole: Json, answer: Json, fields: Json) -> None:
        """Adds one bridge's answer to those before it; the next bridge sees its rewrites."""
        for text in answer.pop("notices", []):
            self.say(text)
        if (warning := answer.pop("warning", self.warning)) != self.warning:
            self.warning = warning
            self.say(warning)
        self.env.update(answer.pop("session_env", {}))
        for key, value in answer.items():
            if key in ("context", "wanted"):
                value = whole.get(key, []) + value
            whole[key] = value
            if key in fields:
                fields[key] = value
        if "halt" in answer and (run := RUN.get()):
            run.halted = True
            if run.main and answer["halt"]:
                self.parting.append(answer["halt"])

    async def tell(self, event: str, /, **fields: Any) -> Json:
        whole: Json = {}
        for manifest in list(self.children):
            try:
                sent = self.send(manifest, event, fields)
                # Most answers come sooner than the event loop would, unless it has our work to do first.
                with contextlib.suppress(TimeoutError):
                    sent.exception(0 if self.work else MOMENT_SECONDS)
                answer = sent.result() if sent.done() and not self.work else await asyncio.wrap_future(sent)
            except Exception as error:
                answer = unavailable(event, error)
            self.merge(whole, answer, fields)
            if "block" in whole:
                break
        return whole

    def tell_now(self, event: str, /, seconds: float | None = None, **fields: Any) -> Json:
        """As `tell`, for code that is not on the event loop."""
        whole: Json = {}
        for manifest in list(self.children):
            try:
                answer = self.send(manifest, event, fields).result(seconds)
            except Exception as error:
                answer = unavailable(event, error)
            self.merge(whole, answer, fields)
            if "block" in whole:
                break
        return whole

    async def own_tool(self, manifest: Path, name: str, /, **input: Any) -> str:
        answer = await asyncio.wrap_future(self.send(manifest, "tool", {"name": name, "input": input}))
        if answer["failed"]:
            raise RuntimeError(answer["result"])
        return str(answer["result"])

    def spawn(self, work: Coroutine[Any, Any, Any], here: bool = False) -> None:
        """Runs `work` on the event loop, in Aru's main context or else the caller's."""
        scope = contextvars.copy_context() if here else self.scope.copy()

        def start() -> None:
            task = self.work[work] = self.loop.create_task(work, context=scope)
            task.add_done_callback(lambda _: self.work.pop(work))

        self.work[work] = None
        try:
            self.loop.call_soon_threadsafe(start)
        except RuntimeError:
            del self.work[work]
            work.close()

    def mention(self, event: str, /, **fields: Any) -> None:
        """Raises an event that nothing waits for."""
        self.spawn(self.tell(event, **fields), here=True)

    # The screen, which does not exist yet when plugins load.

    async def on_screen(self, draw: Callable[[Any, Any], object]) -> None:
        while not ((app := runtime().tui_app) and app.is_running and app.query("ChatPane")):
            await asyncio.sleep(0.1)

        def safely() -> None:
            with contextlib.suppress(Exception):
                draw(app, app.query_one("ChatPane"))

        app.call_later(safely)

    def say(self, text: str) -> None:
        if self.loop.is_closed():
            sys.stderr.write(text + "\n")
        else:
            self.spawn(self.on_screen(lambda _, chat: chat.add_system_message(text)))

    def show_status(self, chat: Any, text: str | None) -> None:
        if self.status is not None:
            self.status.remove()
        self.status = import_module("textual.widgets").Static(text, markup=False) if text else None
        if self.status is not None:
            chat.mount(self.status)

    # What the bridges ask for.

    def serve(self, child: Child, line: Json) -> None:
        if "notice" in line:
            self.spawn(self.deliver(line["notice"]))
        elif "skip" in (request := line["request"]):
            # A session ends after Aru's event loop has closed, so history is served without it.
            child.put({"ask": line["ask"], "reply": list(map(self.plain, self.transcript[request["skip"] :]))})
        elif self.loop.is_closed():
            child.put({"ask": line["ask"], "error": "Aru has ended, so there is no model to ask"})
        else:
            self.spawn(self.judge(child, line["ask"], request))

    async def judge(self, child: Child, number: int, request: Json) -> None:
        try:
            verdict = await asyncio.wait_for(verdict_on(request["question"]), request["seconds"])
            child.put({"ask": number, "reply": verdict})
        except Exception as error:
            child.put({"ask": number, "error": str(error) or repr(error)})

    async def deliver(self, notice: Json) -> None:
        if "status" in notice:
            await self.on_screen(lambda _, chat: self.show_status(chat, notice["status"]))
            return
        self.merge({}, notice, {})
        self.context += notice.get("context", [])
        if text := notice.get("keep_going"):
            self.own_prompts.append(text)
            await self.on_screen(lambda app, _: app._enqueue_or_dispatch(text))

    def plain(self, message: Any, index: int | None = None) -> Json:
        return plain_message(self.failed, message, index)
