"""Sessions, prompts and compaction."""

import asyncio
from importlib import import_module
from typing import Any

from .answers import Json, aside, unavailable
from .host import Host
from .messages import new_message, note_key, note_on
from .runs import CALL, RUN, Run

EXIT_SECONDS = 60
IDLE_SECONDS = 60


async def start_session(host: Host, session: Any, resumed: bool) -> None:
    if host.session is not None:
        await host.tell("session_end", last=False)
    host.session, host.context, host.notes, host.usage = session, [], {}, None
    host.transcript = import_module("aru.history_blocks").to_agno_messages(session.history)
    answer = await host.tell("session_start", resumed=resumed)
    host.context += answer.get("context", [])


def end_session(host: Host) -> None:
    host.scope.copy().run(host.tell_now, "session_end", EXIT_SECONDS, last=True)
    for child in filter(None, host.children.values()):
        child.close()


async def around_turn(host: Host, inner: Any, agent: Any, message: str, **options: Any) -> Any:
    if CALL.get():
        # A tool runs an agent of its own, whose task is not a prompt from the user.
        return await inner(agent, message, **options)
    RUN.set(Run())
    if host.idle:
        host.idle.cancel()
    try:
        message = await vet_prompt(host, agent, message, options["session"])
    except Exception as error:
        refusal = isinstance(error, PermissionError) and error.errno is None
        host.say(str(error) if refusal else unavailable("prompt", repr(error))["block"])
        return import_module("aru.runner").AgentRunResult()
    result = await inner(agent, message, **options)
    host.idle = host.loop.call_later(IDLE_SECONDS, host.mention, "idle")
    return result


async def vet_prompt(host: Host, agent: Any, message: str, session: Any) -> str:
    # Aru has stored the prompt already, and would send a refused one with the next turn.
    entry = session.history.pop()
    typed = entry["content"][0]["text"]
    if host.starting:
        await asyncio.shield(host.starting)
    if session is not host.session:
        await start_session(host, session, resumed=True)
    answer: Json = {}
    host.system_prompt = agent.instructions
    if typed in host.own_prompts:
        host.own_prompts.remove(typed)
    else:
        answer = await host.tell("prompt", prompt=typed, system_prompt=agent.instructions)
    if "block" in answer:
        raise PermissionError(answer["block"])
    host.system_prompt = agent.instructions = answer.get("system_prompt", agent.instructions)
    prompt: str = answer.get("prompt", typed)
    host.transcript.append(new_message(role="user", content=prompt))
    host.notes[note_key(host.transcript[-1])] = note_on(host.transcript[-1], {})
    prompt += aside(host.parting + host.context + answer.get("context", []))
    host.parting, host.context = [], []
    session.add_message("user", prompt)
    return message.removesuffix(typed) + prompt


async def around_compaction(host: Host, inner: Any, history: Any, model: str, task: Any, **rest: Any) -> Any:
    manual = RUN.get() is None
    answer = await host.tell("compacting", manual=manual)
    if "block" in answer:
        host.say(answer["block"])
        return history
    task = "\n\n".join(filter(None, [task, *answer.get("context", [])])) or None
    history = await inner(history, model, task, **rest)
    summary = "".join(item["content"][0]["text"] for item in history[:2] if item.get("summary"))
    summary = summary.removeprefix("Prior conversation summary:").strip()
    answer = await host.tell("compacted", manual=manual, summary=summary)
    host.context += answer.get("context", [])
    return history
