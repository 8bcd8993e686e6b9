"""Calls one handler, and reports the event as it left it and how it ended."""

import asyncio
import inspect
import math
import traceback
from typing import Any

from .api import HookEvent, Json, Message, PluginInput
from .documented import DocumentedEvent
from .loader import Plugin, explain, own_fault

# Deeper data is a cycle, or more than the engine's JSON parser takes.
DEPTH = 100


def plain(value: Any, path: tuple[int, ...] = ()) -> Any:
    """`value` as JSON, with text in place of whatever JSON cannot hold."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if id(value) not in path and len(path) < DEPTH:
        path = (*path, id(value))
        if isinstance(value, dict):
            return {str(key): plain(item, path) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [plain(item, path) for item in value]
    return str(value)


def same(one: Any, other: Any) -> bool:
    """Whether two values are the same JSON. To Python `1` equals `True`."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return type(one) is type(other) and one == other


def plain_message(message: Any) -> Json:
    fields = message if isinstance(message, dict) else vars(message)
    return {key: fields.get(key) for key in ("role", "content", "tool_calls", "tool_call_id", "index")}


def snapshot(event: HookEvent, sent: Json) -> Json:
    """The event's data if it is no longer as `sent`, and the texts that Aru would make of its result and variables."""
    data = dict(event.data)
    if event.hook == "chat.messages.transform" and "messages" in data:
        data["messages"] = [plain_message(message) for message in data["messages"] or []]
    if "allow" in data:
        data["allow"] = bool(data["allow"])
    left = plain(data)
    answer: Json = {} if same(left, sent) else {"data": left}
    if not isinstance(data.get("result", ""), str):
        answer["result"] = str(data["result"])
    if isinstance(env := data.get("env"), dict) and any(env.values()):
        answer["env"] = {str(name): str(value) for name, value in env.items() if value is not None}
    return answer


async def call_handler(plugin: Plugin, number: int, payload: Json, context: PluginInput) -> Json:
    name, handler = plugin.handlers[number]
    data = payload["data"]
    sent = plain(data)
    if "history" in payload:
        context.session.history = payload["history"]
    if name == "config":
        data = {**context.config, **data}
    elif name == "chat.messages.transform":
        data["messages"] = [Message(**message) for message in data.get("messages", [])]
    event = DocumentedEvent(name, data, context.config) if plugin.as_documented else HookEvent(name, data)
    ending: Json = {"ending": "returned"}
    try:
        # Aru awaits by the function's type, so a lambda's coroutine never runs.
        if inspect.iscoroutinefunction(handler):
            await handler(event)
        else:
            handler(event)
    except PermissionError as error:
        ending = {"ending": "refused", "text": str(error)}
    except BaseException as error:
        traceback.print_exc()
        if cause := own_fault(error, plugin.path):
            return {"broken": cause}
        path = getattr(getattr(handler, "__code__", None), "co_filename", repr(handler))
        how = "raised" if isinstance(error, Exception) else "exited"
        if isinstance(error, asyncio.CancelledError):
            how = "cancelled"
        ending = {"ending": how, "text": plugin.error or explain(error, path)}
    try:
        return {**ending, **snapshot(event, sent)}
    except Exception as error:
        if ending["ending"] == "refused":
            return ending
        return {"ending": "spoiled", "text": f"{type(error).__name__}: {error}"}
