"""Wraps Aru's model loop: each request, each batch of results, and the end of a turn."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from importlib import import_module
from typing import Any

from .answers import Json, aside, unavailable
from .host import Host
from .messages import new_message, note_key, note_on, restore_message
from .runs import Run, model_of, own_run, runtime


async def around_response(host: Host, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
    run = own_run(options.get("tools"))
    if run and run.call and not run.started:
        run.started = True
        host.subagents[run.call.id] = []
        write_down(host, run, options["messages"][-1])
        answer = await host.tell("subagent_start", task=str(run.call.input.get("task")))
        run.context += answer.get("context", [])
    while True:
        try:
            async for item in inner(model, **options):
                yield item
        except asyncio.CancelledError:
            if run and run.main:
                host.dialogs.close_all()
                host.mention("interrupt")
            raise
        except Exception as error:
            if run and run.main:
                await host.tell("stop_failed", error=str(error), status=status_of(error))
            raise
        if run is None or (text := await stopping(host, run)) is None:
            return
        speak(host, run, options["messages"], text)
        yield import_module("agno.models.response").ModelResponse(content="\n\n")


def status_of(error: Exception) -> int | None:
    """The HTTP status behind a failure. agno's own error says 502 where there was none."""
    status = getattr(error.__cause__, "status_code", None)
    return status if isinstance(status, int) else None


async def stopping(host: Host, run: Run) -> str | None:
    """What the model is told in place of stopping, if anything."""
    cut_off = import_module("aru.cache_patch").get_last_stop_reason() == "max_tokens"
    if run.judging or run.halted or (cut_off and run.main):
        return None
    answer = await host.tell(
        "stop",
        task=str(run.call.input.get("task")) if run.call else "",
        last_message=run.last.get_content_string() if run.last else "",
        continued=run.continued,
    )
    context = answer.get("context", [])
    if "keep_going" not in answer or run.halted:
        host.context += context if run.main else []
        return None
    run.continued = True
    return str(answer["keep_going"]) + aside(context)


async def around_request(host: Host, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
    run, usual = own_run(options.get("tools")), dict[str, Any]()
    if run and not run.judging:
        try:
            await prepare(host, run, model, options, usual)
        except Exception as error:
            host.merge({}, unavailable("request", repr(error)), {})
        if run.halted:
            # A hook has ended the turn, so the model is not asked.
            vars(model).update(usual)
            return
    try:
        async for item in inner(model, **options):
            yield item
    finally:
        vars(model).update(usual)
    if run:
        run.last = options["assistant_message"]
        await record(host, run, run.last)
        if "request_end" in run.wanted and not run.last.tool_calls:
            await host.tell("request_end", message=host.plain(run.last))


async def prepare(host: Host, run: Run, model: Any, options: Json, usual: Json) -> None:
    """Lets hooks change one request, keeping in `usual` the model's settings that they replace."""
    messages, first = options["messages"], run.last is None
    if run.main:
        run.context, host.context = run.context + host.context, []
        host.tools = [tool["function"] for tool in options["tools"]]
    if run.context:
        speak(host, run, messages, aside(run.context).lstrip())
        run.context = []
    run.wanted = (await host.tell("request")).get("wanted", [])
    if first and "message" in run.wanted:
        await host.tell("message", message=host.plain((host.transcript if run.main else messages)[-1]))
    if "history" in run.wanted:
        head = 1 if messages[0].role in ("system", "developer") else 0
        rest = messages[head:]
        answer = await host.tell("history", messages=list(map(host.plain, rest, itertools.count())))
        if "messages" in answer:
            changed = [restore_message(host.failed, plain, rest) for plain in answer["messages"]]
            options["messages"] = messages[:head] + changed
    if "tools" in run.wanted:
        answer = await host.tell("tools", tools=[tool["function"] for tool in options["tools"]])
        if "tools" in answer:
            options["tools"] = [{"type": "function", "function": f} for f in answer["tools"]]
    if "params" in run.wanted:
        limits = ("max_completion_tokens", "max_output_tokens")
        limit = next((name for name in limits if getattr(model, name, None)), "max_tokens")
        names = {"model": "id", "temperature": "temperature", "top_p": "top_p", "max_tokens": limit}
        params = {key: getattr(model, name, None) for key, name in names.items()}
        changed_params = (await host.tell("params", params=params)).get("params", {})
        for key in names.keys() & changed_params.keys():
            usual[names[key]] = params[key]
            setattr(model, names[key], changed_params[key])


async def around_batch(host: Host, inner: Any, model: Any, **options: Any) -> AsyncIterator[Any]:
    async for item in inner(model, **options):
        yield item
    run, results = own_run(True), options["function_call_results"]
    if run is None:
        return
    # Calls end in any order, and their results stand in the model's.
    places = {message.tool_call_id: place for place, message in enumerate(results)}
    calls, run.batch = sorted(run.batch, key=lambda one: places.get(one["call"]["id"], len(places))), []
    for message in results:
        await record(host, run, message)
    if "batch" in run.wanted and calls:
        run.context += (await host.tell("batch", calls=calls)).get("context", [])
    if "request_end" in run.wanted:
        await host.tell("request_end", message=host.plain(run.last))
    if run.halted and results:
        results[-1].stop_after_tool_call = True
        host.context += run.context if run.main else []


def write_down(host: Host, run: Run, message: Any) -> None:
    note = host.notes[note_key(message)] = note_on(message, model_of(host.session or runtime().session))
    run.usage = note.get("usage", run.usage)
    if run.main:
        host.usage = run.usage
        host.transcript.append(message)
    elif run.call:
        host.subagents.get(run.call.id, []).append(message)


async def record(host: Host, run: Run, message: Any) -> None:
    write_down(host, run, message)
    if "message" in run.wanted:
        await host.tell("message", message=host.plain(message))


def speak(host: Host, run: Run, messages: list[Any], text: str) -> None:
    """Adds a hook's words to the conversation, for this turn and later ones."""
    messages.append(new_message(role="user", content=text))
    write_down(host, run, messages[-1])
    if run.main:
        host.session.add_message("user", text)
