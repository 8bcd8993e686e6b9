# hookspan shim: written by `hookspan migrate`, removed by `hookspan migrate --undo`. Do not edit.
"""Passes Aru's events to `hookspan hook` and acts on its answers.

Aru's own tool hooks miss subagents, custom tools and MCP, and it has none for stopping, so this
attaches to the model loop that all its agents share. Aru skips a plugin that fails to load and
ignores a handler's errors: nothing here may raise on loading, and an error at a gate must block.
"""

import asyncio
import atexit
import contextlib
import contextvars
import copy
import functools
import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MANIFESTS = {
    "hookspan": "aru.json",
    "hookspan_local": "aru.local.json",
    "hookspan_user": "aru.user.json",
}
WAY_OUT = (
    "Install hookspan on PATH or name it in HOOKSPAN_BIN; or start Aru with HOOKSPAN_OFF=1 to run "
    "without these hooks; or undo the migration with `hookspan migrate --to aru --undo`."
)
GATES = ("before", "permission", "prompt", "shell")
EXIT_SECONDS = 60
IDLE_SECONDS = 60
MOMENT_SECONDS = 0.001
# An empty pipe takes this much without a wait.
PIPE_BYTES = 4096
# Each of these holds its own reference to `check_permission`.
PERMISSION_USERS = (
    "aru.permissions",
    "aru.tools.shell",
    "aru.tools.file_ops",
    "aru.tools.apply_patch",
    "aru.tools.lsp",
)


def unavailable(event: str, error: object) -> Json:
    """The answer when the hooks of an event cannot be run."""
    cause = f"cannot run your hooks: {error}. {WAY_OUT}"
    if event in GATES:
        return {"block": f"hookspan blocked this because it {cause}"}
    if event == "after":
        return {"result": f"hookspan withheld this result because it {cause}"}
    return {"warning": f"hookspan {cause}"}


def aside(texts: list[str]) -> str:
    """Hooks' context, to follow a prompt or a result."""
    return "".join(f"\n\n<system-reminder>\n{text}\n</system-reminder>" for text in texts)


def runtime() -> Any:
    return import_module("aru.runtime").get_ctx()


def new_message(**fields: Any) -> Any:
    return import_module("agno.models.message").Message(**fields)


class Child:
    """One `hookspan hook` process. Two threads serve its pipes, so no caller waits on one."""

    def __init__(self, manifest: Path, host: "Host") -> None:
        program = os.environ.get("HOOKSPAN_BIN") or "hookspan"
        places = ["--manifest", str(manifest), "--project", host.project]
        self.host = host
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the child ends
        self.process = subprocess.Popen(
            [program, "hook", "--host", "aru", *places],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            start_new_session=True,
        )
        self.ids = itertools.count(1)
        self.lock = threading.Lock()
        self.waiting: dict[int, Future[Json]] = {}
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.ended = ""
        for serve in (self.write, self.read):
            threading.Thread(target=serve, daemon=True).start()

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
                self.take(json.loads(line))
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
        if "ask" in line:
            self.serve(line["ask"], line["request"])
        elif "notice" in line:
            self.host.spawn(self.host.deliver(line["notice"]))
        else:
            with self.lock:
                answer = self.waiting.pop(line["id"])
            if isinstance(line.get("answer"), dict):
                answer.set_result(line["answer"])
            else:
                answer.set_exception(RuntimeError(line.get("error")))

    def serve(self, number: int, request: Json) -> None:
        # A session ends after Aru's event loop has closed, so history is served without it.
        if "skip" in request:
            self.put({"ask": number, "reply": list(map(self.host.plain, self.host.transcript[request["skip"] :]))})
        elif self.host.loop.is_closed():
            self.put({"ask": number, "error": "Aru has ended, so there is no model to ask"})
        else:
            self.host.spawn(self.judge(number, request))

    async def judge(self, number: int, request: Json) -> None:
        try:
            verdict = await asyncio.wait_for(self.host.judge(request["question"]), request["seconds"])
            self.put({"ask": number, "reply": verdict})
        except Exception as error:
            self.put({"ask": number, "error": str(error) or repr(error)})

    def close(self) -> None:
        self.lines.put(b"")
        try:
            self.process.wait(2)
        except subprocess.TimeoutExpired:
            self.process.kill()


class Call:
    """One tool call, and what has been decided about it."""

    def __init__(self, id: str, name: str, input: Json) -> None:
        self.id, self.name, self.input = id, name, input
        self.context: list[str] = []
        self.allowed = self.entered = self.returned = self.asked = self.refused = False
        self.reason: str | None = None
        self.retry: Json | None = None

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


RUN: contextvars.ContextVar[Run | None] = contextvars.ContextVar("hookspan_run", default=None)
CALL: contextvars.ContextVar[Call | None] = contextvars.ContextVar("hookspan_call", default=None)


def own_run(tools: object) -> Run | None:
    """The run that a model request belongs to; Aru's summariser and the like have none."""
    run = RUN.get()
    return run if run and (tools or not run.main) and CALL.get() is run.call else None


class Host:
    """Aru's process. The shims of all scopes share one, so that each seam is attached once."""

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
                child = self.children[manifest] = Child(manifest, self)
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

    async def judge(self, question: Json) -> str:
        aru = import_module("aru.runtime")
        aru.set_ctx(aru.fork_ctx())
        run, ctx = Run(judging=True), runtime()
        RUN.set(run)
        aliases = ctx.config.model_aliases or {}
        model = aliases.get(question["model"]) or ctx.session.model_ref
        tools = import_module("aru.tools.delegate")._DEFAULT_SUBAGENT_TOOLS
        gated = import_module("aru.agent_factory")._wrap_tools_with_hooks
        agent = import_module("agno.agent").Agent(
            model=import_module("aru.providers").create_model(model, use_reasoning=False),
            system_message=question["system"],
            tools=gated(tools) if question["tools"] else None,
            telemetry=False,
        )
        # Aru decides when to compact from the size of the last request, which must not be this one.
        usage = vars(import_module("aru.cache_patch"))
        before = {name: value for name, value in usage.items() if name.startswith("_last_")}
        try:
            await import_module("aru.runner").arun_text_only(agent, question["prompt"])
        finally:
            usage.update(before)
        if run.last is None:
            raise RuntimeError("the model did not answer")
        return str(run.last.get_content_string())

    async def deliver(self, notice: Json) -> None:
        if "status" in notice:
            await self.on_screen(lambda _, chat: self.show_status(chat, notice["status"]))
            return
        self.merge({}, notice, {})
        self.context += notice.get("context", [])
        if text := notice.get("keep_going"):
            self.own_prompts.append(text)
            await self.on_screen(lambda app, _: app._enqueue_or_dispatch(text))

    # Messages.

    def plain(self, message: Any, index: int | None = None) -> Json:
        calls = []
        for call in message.tool_calls or []:
            function = call.get("function", {})
            try:
                arguments = json.loads(function.get("arguments") or "{}")
            except ValueError:
                arguments = {}
            calls.append({"id": call["id"], "name": function["name"], "input": arguments})
        return {
            "role": message.role if message.role in ("user", "assistant", "tool") else "system",
            "text": message.get_content_string(),
            "calls": calls,
            "call_id": message.tool_call_id,
            "is_error": message.tool_call_id in self.failed,
            "index": index,
        }

    def restore(self, plain: Json, originals: list[Any]) -> Any:
        index = plain["index"]
        known = index is not None and index < len(originals)
        if known and plain == self.plain(originals[index], index):
            return originals[index]
        calls = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": json.dumps(call["input"])},
            }
            for call in plain["calls"]
        ]
        fields = {
            "role": plain["role"],
            "content": plain["text"],
            "tool_calls": calls or None,
            "tool_call_id": plain["call_id"],
        }
        return originals[index].model_copy(update=fields) if known else new_message(**fields)

    async def record(self, run: Run, message: Any) -> None:
        if run.main:
            self.transcript.append(message)
        if "message" in run.wanted:
            await self.tell("message", message=self.plain(message))

    def speak(self, run: Run, messages: list[Any], text: str) -> None:
        """Adds a hook's words to the conversation, for this turn and later ones."""
        messages.append(new_message(role="user", content=text))
        if run.main:
            self.transcript.append(messages[-1])
            self.session.add_message("user", text)

    # Sessions and prompts.

    async def start(self, session: Any, resumed: bool) -> None:
        if self.session is not None:
            await self.tell("session_end", last=False)
        self.session, self.context = session, []
        self.transcript = import_module("aru.history_blocks").to_agno_messages(session.history)
        answer = await self.tell("session_start", resumed=resumed)
        self.context += answer.get("context", [])

    def end(self) -> None:
        self.scope.copy().run(self.tell_now, "session_end", EXIT_SECONDS, last=True)
        for child in filter(None, self.children.values()):
            child.close()

    async def turn(self, inner: Any, agent: Any, message: str, **options: Any) -> Any:
        if CALL.get():
            # A tool runs an agent of its own, whose task is no prompt of the user's.
            return await inner(agent, message, **options)
        RUN.set(Run())
        if self.idle:
            self.idle.cancel()
        try:
            message = await self.vet_prompt(agent, message, options["session"])
        except Exception as error:
            refusal = isinstance(error, PermissionError) and error.errno is None
            self.say(str(error) if refusal else unavailable("prompt", repr(error))["block"])
            return import_module("aru.runner").AgentRunResult()
        result = await inner(agent, message, **options)
        self.idle = self.loop.call_later(IDLE_SECONDS, self.mention, "idle")
        return result

    async def vet_prompt(self, agent: Any, message: str, session: Any) -> str:
        # Aru has stored the prompt already, and would send a refused one with the next turn.
        entry = session.history.pop()
        typed = entry["content"][0]["text"]
        if self.starting:
            await asyncio.shield(self.starting)
        if session is not self.session:
            await self.start(session, resumed=True)
        answer: Json = {}
        if typed in self.own_prompts:
            self.own_prompts.remove(typed)
        else:
            answer = await self.tell("prompt", prompt=typed, system_prompt=agent.instructions)
        if "block" in answer:
            raise PermissionError(answer["block"])
        agent.instructions = answer.get("system_prompt", agent.instructions)
        prompt: str = answer.get("prompt", typed)
        self.transcript.append(new_message(role="user", content=prompt))
        prompt += aside(self.parting + self.context + answer.get("context", []))
        self.parting, self.context = [], []
        session.add_message("user", prompt)
        return message.removesuffix(typed) + prompt

    async def compact(self, inner: Any, history: Any, model: str, task: Any, **rest: Any) -> Any:
        manual = RUN.get() is None
        answer = await self.tell("compacting", manual=manual)
        if "block" in answer:
            self.say(answer["block"])
            return history
        task = "\n\n".join(filter(None, [task, *answer.get("context", [])])) or None
        history = await inner(history, model, task, **rest)
        summary = "".join(item["content"][0]["text"] for item in history[:2] if item.get("summary"))
        summary = summary.removeprefix("Prior conversation summary:").strip()
        answer = await self.tell("compacted", manual=manual, summary=summary)
        self.context += answer.get("context", [])
        return history

    # The model loop.

    async def respond(self, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
        run = own_run(options.get("tools"))
        if run and run.call and not run.started:
            run.started = True
            answer = await self.tell("subagent_start", task=str(run.call.input.get("task")))
            run.context += answer.get("context", [])
        while True:
            try:
                async for item in inner(model, **options):
                    yield item
            except asyncio.CancelledError:
                if run and run.main:
                    self.mention("interrupt")
                raise
            except Exception as error:
                if run and run.main:
                    await self.tell("stop_failed", error=str(error))
                raise
            if run is None or (text := await self.stopping(run)) is None:
                return
            self.speak(run, options["messages"], text)
            yield import_module("agno.models.response").ModelResponse(content="\n\n")

    async def stopping(self, run: Run) -> str | None:
        """What the model is told in place of stopping, if anything."""
        cut_off = import_module("aru.cache_patch").get_last_stop_reason() == "max_tokens"
        if run.judging or run.halted or (cut_off and run.main):
            return None
        answer = await self.tell(
            "stop",
            task=str(run.call.input.get("task")) if run.call else "",
            last_message=run.last.get_content_string() if run.last else "",
            continued=run.continued,
        )
        context = answer.get("context", [])
        if "keep_going" not in answer or run.halted:
            self.context += context if run.main else []
            return None
        run.continued = True
        return str(answer["keep_going"]) + aside(context)

    async def request(self, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
        run, usual = own_run(options.get("tools")), dict[str, Any]()
        if run and not run.judging:
            try:
                await self.prepare(run, model, options, usual)
            except Exception as error:
                self.merge({}, unavailable("request", repr(error)), {})
        try:
            async for item in inner(model, **options):
                yield item
        finally:
            vars(model).update(usual)
        if run:
            run.last = options["assistant_message"]
            await self.record(run, run.last)
            if "request_end" in run.wanted and not run.last.tool_calls:
                await self.tell("request_end", message=self.plain(run.last))

    async def prepare(self, run: Run, model: Any, options: Json, usual: Json) -> None:
        """Lets hooks change one request, keeping in `usual` the model's settings that they replace."""
        messages, first = options["messages"], run.last is None
        if run.main:
            run.context, self.context = run.context + self.context, []
        if run.context:
            self.speak(run, messages, aside(run.context).lstrip())
            run.context = []
        run.wanted = (await self.tell("request")).get("wanted", [])
        if first and "message" in run.wanted:
            await self.tell("message", message=self.plain(messages[-1]))
        if "history" in run.wanted:
            head = 1 if messages[0].role in ("system", "developer") else 0
            rest = messages[head:]
            answer = await self.tell("history", messages=list(map(self.plain, rest, itertools.count())))
            if "messages" in answer:
                changed = [self.restore(plain, rest) for plain in answer["messages"]]
                options["messages"] = messages[:head] + changed
        if "tools" in run.wanted:
            answer = await self.tell("tools", tools=[tool["function"] for tool in options["tools"]])
            if "tools" in answer:
                options["tools"] = [{"type": "function", "function": f} for f in answer["tools"]]
        if "params" in run.wanted:
            limits = ("max_completion_tokens", "max_output_tokens")
            limit = next((name for name in limits if getattr(model, name, None)), "max_tokens")
            names = {"model": "id", "temperature": "temperature", "top_p": "top_p", "max_tokens": limit}
            params = {key: getattr(model, name, None) for key, name in names.items()}
            changed_params = (await self.tell("params", params=params)).get("params", {})
            for key in names.keys() & changed_params.keys():
                usual[names[key]] = params[key]
                setattr(model, names[key], changed_params[key])

    async def batch(self, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
        async for item in inner(model, **options):
            yield item
        run, results = own_run(True), options["function_call_results"]
        if run is None:
            return
        calls, run.batch = run.batch, []
        for message in results:
            await self.record(run, message)
        if "batch" in run.wanted and calls:
            run.context += (await self.tell("batch", calls=calls)).get("context", [])
        if "request_end" in run.wanted:
            await self.tell("request_end", message=self.plain(run.last))
        if run.halted and results:
            results[-1].stop_after_tool_call = True
            self.context += run.context if run.main else []

    # Tool calls.

    async def call(self, inner: Any, model: Any, native: Any) -> Any:
        timer = import_module("agno.utils.timer").Timer()
        timer.start()
        call = Call(native.call_id or "", native.function.name, native.arguments or {})
        run, stage, outcome = own_run(True), "before", None
        CALL.set(call)
        try:
            text = await self.admit(call)
            failed = text is not None
            if text is None:
                stage = "after"
                outcome = await self.execute(inner, model, native, call)
                text, failed = await self.review(call, native, outcome[0] is True)
        except Exception as error:
            (text,), failed = unavailable(stage, repr(error)).values(), True
        timer.stop()
        if failed:
            self.failed.add(call.id)
        if run and "batch" in run.wanted:
            shown = {"id": call.id, "name": call.name, "input": call.input}
            run.batch.append({"call": shown, "result": text, "raised": failed})
        native.result = text + aside(call.context)
        result = import_module("agno.tools.function").FunctionExecutionResult
        return True, timer, native, result(status="success", result=native.result)

    async def admit(self, call: Call) -> str | None:
        """Why the call may not run, if it may not."""
        answer = await self.tell("before", **call.wire())
        call.context += answer.get("context", [])
        call.input = answer.get("input", call.input)
        if "block" in answer:
            return str(answer["block"])
        if "ask" in answer and not await asyncio.to_thread(self.confirm, call, answer["ask"]):
            if call.retry is None:
                return call.reason or str(answer["ask"])
            call.input, call.retry, call.refused = call.retry, None, False
        call.allowed = "ask" in answer or "allow" in answer
        return None

    def confirm(self, call: Call, reason: str) -> bool:
        """Opens Aru's dialog, whatever its rules and mode say."""
        permissions, ctx = import_module("aru.permissions"), copy.copy(runtime())
        if ctx.ui is None:
            return False
        ctx.skip_permissions, ctx.perm_config = False, permissions.PermissionConfig()
        import_module("aru.runtime").set_ctx(ctx)
        details = f"{reason}\n\n{json.dumps(call.input, indent=2, ensure_ascii=False)}"
        if permissions.check_permission("hook", call.name, import_module("rich.text").Text(details)):
            return True
        if call.asked:
            said = ctx.last_rejection_feedback
            call.reason = f"{reason}\nThe user refused this call. {said}".rstrip()
        return False

    async def execute(self, inner: Any, model: Any, native: Any, call: Call) -> Any:
        parent = RUN.get()
        while True:
            native.arguments = copy.deepcopy(call.input)
            delegates = call.name == "delegate_task"
            token = RUN.set(Run(call, bool(parent and parent.judging)) if delegates else parent)
            try:
                outcome = await inner(model, native)
            finally:
                RUN.reset(token)
            if call.retry is None:
                return outcome
            # A tool asks for permission with its input already fixed, so a new input starts it anew.
            call.input, call.retry, call.allowed, call.refused = call.retry, None, True, False

    async def review(self, call: Call, native: Any, succeeded: bool) -> tuple[str, bool]:
        text = str(native.result if succeeded else native.error)
        if call.refused:
            return call.reason or text, True
        # Plan mode, one of Aru's own plugins or bad arguments can keep a built-in tool from running.
        stopped = text.startswith("BLOCKED") if succeeded else not call.entered
        if stopped and not call.returned and getattr(native.function.entrypoint, "_hook_wrapped", False):
            return text, True
        answer = await self.tell("after", call=call.wire(), result=text, raised=not succeeded)
        call.context += answer.get("context", [])
        return answer.get("result", text), answer.get("failed", True)

    def check(self, inner: Any, *details: Any) -> bool:
        call, granted = CALL.get(), bool(inner(*details))
        if call:
            call.refused = not granted
            if call.asked:
                self.tell_now("answered", granted=granted, **call.wire())
                call.asked = not granted
        return granted

    def permit(self, inner: Any, *details: Any) -> bool | None:
        """Answers in place of a dialog. Aru calls this only when no rule allows or denies."""
        call = CALL.get()
        answer: Json = {"allow": True} if call and call.allowed else {}
        try:
            if call and not call.allowed:
                answer = self.tell_now("permission", **call.wire())
                call.context += answer.get("context", [])
        except Exception as error:
            answer = unavailable("permission", repr(error))
        if call and "block" in answer:
            call.reason = answer["block"]
            return False
        own: bool | None = inner(*details)
        if call is None or own is False:
            return own
        if "ask" not in answer and (own or "allow" in answer):
            call.retry = answer.get("input")
            return call.retry is None
        call.asked = True
        self.mention("dialog", name=call.name)
        return None

    async def own_tool(self, manifest: Path, name: str, /, **input: Any) -> str:
        answer = await asyncio.wrap_future(self.send(manifest, "tool", {"name": name, "input": input}))
        if answer["failed"]:
            raise RuntimeError(answer["result"])
        return str(answer["result"])

    # Aru's public hooks. The first two refuse whatever did not come through the seams.

    def on_message(self, _: Any) -> None:
        if RUN.get() is None or not self.attached:
            with contextlib.suppress(Exception):
                runtime().session.history.pop()
            raise PermissionError(unavailable("prompt", self.broken)["block"])

    def on_before(self, _: Any) -> None:
        if (call := CALL.get()) is None or not self.attached:
            raise PermissionError(unavailable("before", self.broken)["block"])
        call.entered = True

    def on_after(self, event: Any) -> None:
        if call := CALL.get():
            call.returned, call.input = True, dict(event.args)

    async def on_shell(self, event: Any) -> None:
        try:
            event.env = {**self.env, **event.env}
            env = {name: str(value) for name, value in event.env.items() if value is not None}
            answer = await self.tell("shell", command=event.command, cwd=event["cwd"], env=env)
            event.data.update({key: answer[key] for key in ("command", "env") if key in answer})
        except Exception as error:
            answer = unavailable("shell", repr(error))
        if "block" in answer:
            if call := CALL.get():
                call.refused = True
            raise PermissionError(answer["block"])

    async def on_bus(self, event: Any) -> None:
        kind = event["event_type"]
        if kind == "session.start":
            session = runtime().session
            self.starting = asyncio.create_task(self.start(session, bool(session.history)))
        elif kind == "cwd.changed":
            self.mention("cwd", old=event["old_cwd"] or self.project, new=event["new_cwd"])
        elif kind in ("worktree.create", "worktree.remove"):
            self.mention("worktree", path=event["path"], made=kind == "worktree.create")

    def attach(self, hooks: Any) -> None:
        hooks.on("chat.message")(self.on_message)
        hooks.on("tool.execute.before")(self.on_before)
        hooks.on("tool.execute.after")(self.on_after)
        hooks.on("shell.env")(self.on_shell)
        hooks.on("event")(self.on_bus)
        model = import_module("agno.models.base").Model
        seams: list[tuple[Any, str, Any]] = [
            (model, "aresponse_stream", self.respond),
            (model, "aprocess_response_stream", self.request),
            (model, "arun_function_calls", self.batch),
            (model, "arun_function_call", self.call),
            (import_module("aru.runner"), "run_agent_capture", self.turn),
            (import_module("aru.context"), "compact_conversation", self.compact),
            (import_module("aru.permissions"), "_fire_permission_hook", self.permit),
            *((import_module(name), "check_permission", self.check) for name in PERMISSION_USERS),
        ]
        inners = [getattr(owner, name) for owner, name, _ in seams]
        for (owner, name, outer), inner in zip(seams, inners, strict=True):
            setattr(owner, name, around(inner, outer))
        atexit.register(self.end)
        self.attached = True


def around(inner: Any, outer: Any) -> Any:
    def both(*args: Any, **options: Any) -> Any:
        return outer(inner, *args, **options)

    return both


async def plugin(context: Any, _options: Any) -> Any:
    hooks = import_module("aru.plugins").Hooks()
    with contextlib.suppress(Exception):
        compiled = Path(globals()["__cached__"])
        compiled.unlink()
        compiled.parent.rmdir()
    first = not hasattr(sys, "hookspan_host")
    host: Host = vars(sys).setdefault("hookspan_host", Host(context.directory))
    if os.environ.get("HOOKSPAN_OFF") == "1":
        if first:
            host.say("hookspan is off (HOOKSPAN_OFF=1): migrated hooks do not run.")
        return hooks
    try:
        if first:
            host.attach(hooks)
        here = Path(os.path.abspath(__file__))
        manifest = here.parents[2] / ".hookspan" / MANIFESTS[here.stem]
        host.children.setdefault(manifest, None)
    except Exception as error:
        host.attached, host.broken = False, f"its shim cannot attach to this Aru ({error!r})"
        host.say(unavailable("load", host.broken)["warning"])
        return hooks
    try:
        for tool in (await asyncio.wrap_future(host.send(manifest, "load", {})))["tools"]:
            run = functools.partial(host.own_tool, manifest, tool["name"])
            hooks.tools[tool["name"]] = {**tool, "execute": run}
    except Exception as error:
        host.merge({}, unavailable("load", error), {})
    return hooks
