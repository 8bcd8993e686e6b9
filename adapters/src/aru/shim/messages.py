"""Aru's messages in the form that bridges read, and back. `failed` holds the ids of the calls that failed."""

import json
from importlib import import_module
from typing import Any

from .answers import Json


def new_message(**fields: Any) -> Any:
    return import_module("agno.models.message").Message(**fields)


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
    if known and plain == plain_message(failed, originals[index], index):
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
