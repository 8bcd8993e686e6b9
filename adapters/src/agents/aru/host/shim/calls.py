"""A tool call: its gate, its permission dialog and its result."""

import asyncio
import base64
import contextlib
import copy
import json
from importlib import import_module
from typing import Any

from .answers import Json, aside, unavailable
from .host import Host
from .messages import plain_message
from .runs import CALL, RUN, Call, Run, own_run, runtime


async def around_call(host: Host, inner: Any, model: Any, native: Any) -> Any:
    timer = import_module("agno.utils.timer").Timer()
    timer.start()
    call = Call(native.call_id or "", native.function.name, native.arguments or {})
    run, stage, outcome = own_run(True), "before", None
    CALL.set(call)
    try:
        call.input = {**call.input, **texts_as_written(native, run)}
        text = await admit(host, call)
        failed = text is not None
        if text is None:
            stage = "after"
            outcome = await execute(inner, model, native, call)
            text, failed = await review(host, call, native, outcome[0] is True)
    except Exception as error:
        (text,), failed = unavailable(stage, repr(error)).values(), True
    timer.stop()
    host.subagents.pop(call.id, None)
    if failed:
        host.failed.add(call.id)
    if failed and (stage == "before" or call.reason or call.stopped):
        host.blocked.add(call.id)
        host.say(f"A hook blocked {call.name}: {text}")
    if run and "batch" in run.wanted:
        shown = {"id": call.id, "name": call.name, "input": call.input}
        run.batch.append({"call": shown, "result": text, "raised": failed})
    native.result = text + aside(call.context)
    result = import_module("agno.tools.function").FunctionExecutionResult
    image = import_module("agno.media").Image
    images = [image(content=base64.b64decode(one["data"]), mime_type=one["media_type"]) for one in call.images]
    return True, timer, native, result(status="success", result=native.result, images=images or None)


def texts_as_written(native: Any, run: Run | None) -> Json:
    """The text arguments that Aru has parsed into other values, such as the command `true` or the pattern `None`."""
    parsed = [key for key, value in (native.arguments or {}).items() if value is None or isinstance(value, bool)]
    if not parsed or run is None or run.last is None:
        return {}
    calls = plain_message(set(), run.last)["calls"]
    written: Json = next((one["input"] for one in calls if one["id"] == native.call_id), {})
    offered = native.function.parameters.get("properties", {})
    texts = [key for key in parsed if offered.get(key, {}).get("type") == "string"]
    return {key: written[key] for key in texts if isinstance(written.get(key), str)}


def around_row(host: Host, inner: Any, chat: Any, **row: Any) -> None:
    """Aru ticks off every call that has ended, which would pass a blocked one off as done."""
    widget = None
    with contextlib.suppress(Exception):
        widget = chat._tool_widgets[row["tool_id"]] if row["tool_id"] in host.blocked else None
    inner(chat, **row)
    if widget is not None:
        widget.role, widget.buffer = "system", f"✗ {widget.buffer} (blocked)"


async def admit(host: Host, call: Call) -> str | None:
    """Why the call may not run, if it may not."""
    answer = await host.tell("before", **call.wire())
    call.context += answer.get("context", [])
    call.input = answer.get("input", call.input)
    if "block" in answer:
        return str(answer["block"])
    if "ask" in answer and not await asyncio.to_thread(confirm, call, answer["ask"]):
        if call.retry is None:
            return call.reason or str(answer["ask"])
        call.input, call.retry, call.refused = call.retry, None, False
    call.allowed = "ask" in answer or "allow" in answer
    return None


def confirm(call: Call, reason: str) -> bool:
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


async def execute(inner: Any, model: Any, native: Any, call: Call) -> Any:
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


async def review(host: Host, call: Call, native: Any, succeeded: bool) -> tuple[str, bool]:
    text = str(native.result if succeeded else native.error)
    if call.refused:
        return call.reason or text, True
    # Plan mode, one of Aru's own plugins or bad arguments can keep a built-in tool from running.
    stopped = text.startswith("BLOCKED") if succeeded else not call.entered
    if stopped and not call.returned and getattr(native.function.entrypoint, "_hook_wrapped", False):
        return text, True
    answer = await host.tell("after", call=call.wire(), result=text, raised=not succeeded)
    call.context += answer.get("context", [])
    if answer.get("failed", True):
        call.images = []
    return answer.get("result", text), answer.get("failed", True)


def around_check(host: Host, inner: Any, *details: Any) -> bool:
    call, granted = CALL.get(), bool(inner(*details))
    if call:
        call.refused = not granted
        if call.asked:
            host.tell_now("answered", granted=granted, **call.wire())
            call.asked = not granted
    return granted


def around_dialog(host: Host, inner: Any, *details: Any) -> bool | None:
    """Answers in place of a dialog. Aru calls this only when no rule allows or denies."""
    call = CALL.get()
    answer: Json = {"allow": True} if call and call.allowed else {}
    try:
        if call and not call.allowed:
            answer = host.tell_now("permission", **call.wire())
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
    host.mention("dialog", name=call.name)
    return None
