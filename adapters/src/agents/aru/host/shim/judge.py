"""Puts a prompt or agent handler's question to Aru's own model."""

from importlib import import_module

from .answers import Json
from .runs import RUN, Run, runtime

# Claude Code offers the model of an agent handler nothing like these.
NOT_FOR_A_JUDGE = ("memory_search", "web_fetch", "web_search")


async def verdict_on(question: Json) -> str:
    aru = import_module("aru.runtime")
    aru.set_ctx(aru.fork_ctx())
    run, ctx = Run(judging=True), runtime()
    RUN.set(run)
    aliases = ctx.config.model_aliases or {}
    model = aliases.get(question["model"]) or ctx.session.model_ref
    usual = import_module("aru.tools.delegate")._DEFAULT_SUBAGENT_TOOLS
    tools = [tool for tool in usual if getattr(tool, "__name__", "") not in NOT_FOR_A_JUDGE]
    gated = import_module("aru.agent_factory")._wrap_tools_with_hooks
    agent = import_module("agno.agent").Agent(
        model=import_module("aru.providers").create_model(model, use_reasoning=False),
        system_message=question["system"],
        tools=gated(tools) if question["tools"] else None,
        telemetry=False,
        # agno would fill in `{names}` in the question, which quotes other people's text.
        resolve_in_context=False,
    )
    # Aru decides when to compact from the size of the last request, which must not be this one.
    usage = vars(import_module("aru.cache_patch"))
    before = {name: value for name, value in usage.items() if name.startswith("_last_")}
    try:
        await import_module("aru.runner").arun_text_only(agent, question["prompt"])
    finally:
        usage.update(before)
    if run.last is None:
        raise RuntimeError("the model did not answer")
    return str(run.last.get_content_string())
