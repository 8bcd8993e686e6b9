"""Describes and calls the tools in `hooks.tools`."""

import inspect
import re
from typing import Any

from .api import Handler, Json
from .handlers import plain

TYPES = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}


def function_of(tool: Any) -> Handler | None:
    function = tool.get("execute") if isinstance(tool, dict) else tool
    return function if callable(function) else None


def schema_of(function: Handler) -> Json:
    """The schema that a signature and the `Args:` section of its docstring imply."""
    properties, required = {}, []
    documented = (function.__doc__ or "").partition("Args:")[2]
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    for parameter in parameters:
        name, annotation = parameter.name, parameter.annotation
        kind = annotation.__name__ if isinstance(annotation, type) else str(annotation)
        entry: Json = {"type": TYPES.get(kind, "string")}
        if words := re.search(rf"^\W*{name}\s*(?:\(.*?\))?:\s*(.+)", documented, re.MULTILINE):
            entry["description"] = words[1].strip()
        if parameter.default is parameter.empty:
            required.append(name)
        else:
            entry["default"] = parameter.default
        properties[name] = entry
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def describe_tools(tools: Json) -> Any:
    described = []
    for name, tool in tools.items():
        if (function := function_of(tool)) is None:
            continue
        if isinstance(tool, dict):
            words, schema = tool.get("description"), tool.get("parameters")
        else:
            first_line = (tool.__doc__ or "").strip().partition("\n")[0]
            words, schema = getattr(tool, "tool_description", None) or first_line, None
        description = str(words or f"Plugin tool: {name}")
        described.append({"name": str(name), "description": description, "schema": schema or schema_of(function)})
    return plain(described)


async def call_tool(tool: Any, arguments: Json | None) -> Json:
    function = function_of(tool)
    try:
        assert function
        result = function(**(arguments or {}))
        if inspect.iscoroutinefunction(function):
            result = await result
        return {"text": "" if result is None else str(result), "is_error": False}
    except BaseException as error:
        return {"text": str(error) or type(error).__name__, "is_error": True}
