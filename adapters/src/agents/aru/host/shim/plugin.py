"""The entry point. It wraps the functions of Aru's private API that the shim needs."""

import asyncio
import atexit
import contextlib
import functools
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .answers import unavailable
from .calls import around_call, around_check, around_dialog, around_row
from .host import Host
from .loop import around_batch, around_request, around_response
from .public import PublicHooks
from .turns import around_compaction, around_turn, end_session

MANIFESTS = {
    "hookspan": "aru.json",
    "hookspan_local": "aru.local.json",
    "hookspan_user": "aru.user.json",
}
# Each of these holds its own reference to `check_permission`.
PERMISSION_USERS = (
    "aru.permissions",
    "aru.tools.shell",
    "aru.tools.file_ops",
    "aru.tools.apply_patch",
    "aru.tools.lsp",
)


def attach(host: Host, hooks: Any) -> None:
    PublicHooks(host).register(hooks)
    model = import_module("agno.models.base").Model
    seams: list[tuple[Any, str, Any]] = [
        (model, "aresponse_stream", around_response),
        (model, "aprocess_response_stream", around_request),
        (model, "arun_function_calls", around_batch),
        (model, "arun_function_call", around_call),
        (import_module("aru.runner"), "run_agent_capture", around_turn),
        (import_module("aru.context"), "compact_conversation", around_compaction),
        (import_module("aru.permissions"), "_fire_permission_hook", around_dialog),
        *((import_module(name), "check_permission", around_check) for name in PERMISSION_USERS),
    ]
    inners = [getattr(owner, name) for owner, name, _ in seams]
    for (owner, name, outer), inner in zip(seams, inners, strict=True):
        setattr(owner, name, around(host, inner, outer))
    # Only the look of a blocked call depends on this one.
    with contextlib.suppress(Exception):
        chat = import_module("aru.tui.widgets.chat").ChatPane
        chat.complete_tool_call = around(host, chat.complete_tool_call, around_row)
    atexit.register(end_session, host)
    host.attached = True


def around(host: Host, inner: Any, outer: Any) -> Any:
    def both(*args: Any, **options: Any) -> Any:
        return outer(host, inner, *args, **options)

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
            attach(host, hooks)
        # Links are not followed: `.aru` may be one, and the manifest lies beside it.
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
