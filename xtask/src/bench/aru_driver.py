"""Stands in for Aru around its shim: asks it to admit each call, as the wrapped model loop does."""

import asyncio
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


async def main() -> None:
    stand_in_for_aru()
    shim = runpy.run_path(".aru/plugins/hookspan.py")
    host = shim["Host"](os.getcwd())
    host.children[Path(".hookspan/aru.json").absolute()] = None
    for tool in sys.stdin:
        name, arguments = ("bash", {"command": "ls"}) if tool == "bash\n" else ("read_file", {"file_path": "a.txt"})
        started = time.perf_counter()
        refusal = await shim["admit"](host, shim["Call"]("call", name, arguments))
        print(json.dumps([(time.perf_counter() - started) * 1e3, refusal is not None]), flush=True)


asyncio.run(main())
