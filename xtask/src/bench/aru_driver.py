"""Stands in for Aru around its shim. The argument is how many calls the session has made already."""

import asyncio
import itertools
import json
import os
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def stand_in_for_aru() -> None:
    """The modules of Aru that the shim reads for each call."""
    session = SimpleNamespace(session_id="s", model_id="m", model_ref="p/m", plan_mode=False)
    context = SimpleNamespace(session=session, cwd=os.getcwd(), permission_mode="yolo", skip_permissions=True)
    modules: dict[str, Any] = {
        "aru": SimpleNamespace(__version__="0.61.0"),
        "aru.context": SimpleNamespace(MODEL_CONTEXT_LIMITS={"default": 200_000}),
        "aru.providers": SimpleNamespace(resolve_model_ref=lambda ref: ref.split("/")),
        "aru.runtime": SimpleNamespace(get_ctx=lambda: context),
    }
    sys.modules.update(modules)


def message(role: str, text: str, calls: list[Any], call_id: str | None) -> SimpleNamespace:
    return SimpleNamespace(role=role, tool_calls=calls, tool_call_id=call_id, get_content_string=lambda: text)


def call_message(call_id: str) -> SimpleNamespace:
    function = {"name": "bash", "arguments": '{"command": "ls"}'}
    return message("assistant", "", [{"id": call_id, "function": function}], None)


async def main() -> None:
    stand_in_for_aru()
    shim = runpy.run_path(".aru/plugins/hookspan.py")
    host = shim["Host"](os.getcwd())
    host.children[Path(".hookspan/aru.json").absolute()] = None
    ids = (f"call-{number}" for number in itertools.count())
    for call_id in itertools.islice(ids, int(sys.argv[1])):
        host.transcript += [call_message(call_id), message("tool", "a", [], call_id)]
    for _ in sys.stdin:
        call_id = next(ids)
        host.transcript.append(call_message(call_id))
        started = time.perf_counter()
        refusal = await shim["admit"](host, shim["Call"](call_id, "bash", {"command": "ls"}))
        print(json.dumps([(time.perf_counter() - started) * 1e3, refusal or ""]), flush=True)
        host.transcript.append(message("tool", "a", [], call_id))


asyncio.run(main())
