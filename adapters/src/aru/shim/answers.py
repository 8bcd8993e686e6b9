"""The bridge's answers: the one that stands in when it gives none, and how context reaches the model."""

from typing import Any

Json = dict[str, Any]

WAY_OUT = (
    "Install hookspan on PATH or name it in HOOKSPAN_BIN; or start Aru with HOOKSPAN_OFF=1 to run "
    "without these hooks; or undo the migration with `hookspan migrate --to aru --undo`."
)
GATES = ("before", "permission", "prompt", "shell")


def unavailable(event: str, error: object) -> Json:
    """The answer when the hooks of an event cannot be run."""
    cause = f"cannot run your hooks: {error}. {WAY_OUT}"
    if event in GATES:
        return {"block": f"hookspan blocked this because it {cause}"}
    if event == "after":
        return {"result": f"hookspan withheld this result because it {cause}"}
    return {"warning": f"hookspan {cause}"}


def aside(texts: list[str]) -> str:
    """Hooks' context, to follow a prompt or a result."""
    return "".join(f"\n\n<system-reminder>\n{text}\n</system-reminder>" for text in texts)
