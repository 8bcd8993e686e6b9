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


async def main() -> None:
    session = SimpleNamespace(session_id="s", model_id="m")
    context = SimpleNamespace(session=session, cwd=os.getcwd(), skip_permissions=True)
    runtime: Any = SimpleNamespace(get_ctx=lambda: context)
    sys.modules["aru.runtime"] = runtime
    shim = runpy.run_path(".aru/plugins/hookspan.py")
    host = shim["Host"](os.getcwd())
    host.children[Path(".hookspan/aru.json").absolute()] = None
    for tool in sys.stdin:
        name, arguments = ("bash", {"command": "ls"}) if tool == "bash\n" else ("read_file", {"file_path": "a.txt"})
        started = time.perf_counter()
        refusal = await shim["admit"](host, shim["Call"]("call", name, arguments))
        print(json.dumps([(time.perf_counter() - started) * 1e3, refusal is not None]), flush=True)


asyncio.run(main())
