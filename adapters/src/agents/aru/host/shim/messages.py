"""Aru's messages in the form that bridges read, and back. `failed` holds the ids of the calls that failed."""

import json
import time
from importlib import import_module
from typing import Any

from .answers import Json


def new_message(**fields: Any) -> Any:
    return import_module("agno.models.message").Message(**fields)


def note_key(message: Any) -> str:
    """What a message is known by in later turns, for which Aru builds it anew."""
    call = message.tool_calls[0]["id"] if message.tool_calls else message.tool_call_id
    return f"{message.role} {call or hash(message.get_content_string())}"


def note_on(message: Any, model: Json) -> Json:
    """What Aru knows about a message now, and does not keep."""
    note: Json = {"time": time.time_ns() // 1_000_000}
    if message.role != "assistant":
        return note
    used = message.metrics
    # Every provider but Anthropic counts the cached tokens among those sent.
    cached = 0 if model["provider"] == "anthropic" else used.cache_read_tokens
    usage = {
        "input": max(used.input_tokens - cached, 0),
        "output": used.output_tokens,
        "cache_read": used.cache_read_tokens,
        "cache_write": used.cache_write_tokens,
    }
    return {**note, **model, "usage": usage}


def plain_message(failed: set[str], message: Any, index: int | None = None) -> Json:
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
        "is_error": message.tool_call_id in failed,
        "index": index,
    }


def restore_message(failed: set[str], plain: Json, originals: list[Any]) -> Any:
    index = plain["index"]
    known = index is not None and index < len(originals)
    if known and all(plain[key] == old for key, old in plain_message(failed, originals[index], index).items()):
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
