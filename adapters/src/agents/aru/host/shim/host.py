"""Sends each event to the bridges, and carries out their answers."""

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
from .dialogs import Dialogs
from .judge import verdict_on
from .messages import note_key, plain_message
from .runs import CALL, RUN, model_of, runtime

MOMENT_SECONDS = 0.001
MODES = {"acceptEdits": "acceptEdits", "yolo": "bypassPermissions"}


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
        # The transcripts of the subagents that are running, by the id of the call that started each.
        self.subagents: dict[str, list[Any]] = {}
        self.notes: dict[str, Json] = {}
        self.usage: Json | None = None
        self.system_prompt: str | None = None
        self.tools: list[Json] | None = None
        self.failed: set[str] = set()
        self.blocked: set[str] = set()
        self.dialogs = Dialogs()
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
        model, limits = model_of(session), import_module("aru.context").MODEL_CONTEXT_LIMITS
        where = {
            "id": session.session_id,
            "cwd": ctx.cwd or self.project,
            **model,
            "context_window": limits.get(model["model"], limits["default"]),
            "usage": run.usage if run and not run.main else self.usage,
            "permission_mode": "plan" if session.plan_mode else MODES.get(ctx.permission_mode, "default"),
            "skips_permissions": bool(ctx.skip_permissions),
            "subagent": call and {"id": call.id, "name": str(call.input.get("agent_name") or "")},
            "judging": bool(run and run.judging),
        }
        version = import_module("aru").__version__
        return child.send({**fields, "event": event, "session": where, "version": version})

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
            except asyncio.CancelledError:
                self.cancel(manifest)
                raise
            except Exception as error:
                answer = unavailable(event, error)
            self.merge(whole, answer, fields)
            if "block" in whole:
                break
        return whole

    def cancel(self, manifest: Path) -> None:
        """Ends the hooks that nobody waits for any more. A judge is cancelled by its own time limit alone."""
        if not ((run := RUN.get()) and run.judging):
            self.dialogs.close_all()
            with contextlib.suppress(Exception):
                self.send(manifest, "cancel", {})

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
        if call := CALL.get():
            call.images = answer.get("images", [])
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

    async def screen(self) -> Any:
        while not ((app := runtime().tui_app) and app.is_running and app.query("ChatPane")):
            await asyncio.sleep(0.1)
        return app

    async def on_screen(self, draw: Callable[[Any, Any], object]) -> None:
        app = await self.screen()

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
            transcript = self.subagents.get(request.get("subagent"), self.transcript)
            child.put({"ask": line["ask"], "reply": list(map(self.plain, transcript[request["skip"] :]))})
        elif "about" in request:
            child.put({"ask": line["ask"], "reply": self.fact(request["about"])})
        elif "dialog" in request and self.loop.is_closed():
            child.put({"ask": line["ask"], "reply": "nobody_there"})
        elif "dialog" in request:
            self.spawn(self.ask(child, line["ask"], request["dialog"]))
        elif self.loop.is_closed():
            child.put({"ask": line["ask"], "error": "Aru has ended, so there is no model to ask"})
        else:
            self.spawn(self.judge(child, line["ask"], request))

    def fact(self, about: str) -> Any:
        if about != "built_in":
            return {"system_prompt": self.system_prompt, "tools": self.tools}.get(about)
        registry = getattr(sys.modules.get("aru.tools.registry"), "TOOL_REGISTRY", {})
        return [name for name, tool in registry.items() if not hasattr(tool, "_aru_source")]

    async def ask(self, child: Child, number: int, question: Json) -> None:
        # The bridge waits for a reply, even if this task is cancelled.
        reply: Json = {"error": "the dialog was closed by an interrupt"}
        try:
            reply = {"reply": await self.dialogs.ask(await self.screen(), question)}
        except Exception as error:
            reply = {"error": f"Aru cannot show its dialog ({error})"}
        finally:
            child.put({"ask": number, **reply})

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
        return {**plain_message(self.failed, message, index), **self.notes.get(note_key(message), {})}
