"""Builds the answer for when the bridge gives none, and formats context for the model."""

from typing import Any

Json = dict[str, Any]

WAY_OUT = (
    "hookspan must be on PATH or in the project, or be named in HOOKSPAN_BIN. "
    "To work without these hooks, quit Aru and start it "
    "with HOOKSPAN_OFF=1. To be rid of them, run `hookspan migrate --to aru --undo` with the migration's --scope, "
    "or delete hookspan's file from .aru/plugins in the project or your home folder, and start Aru again."
)
GATES = ("before", "permission", "prompt", "shell")


def unavailable(event: str, error: object) -> Json:
    """The answer when the hooks of an event cannot be run."""
    cause = f"cannot run your hooks: {str(error).removesuffix('.')}. {WAY_OUT}"
    if event in GATES:
        return {"block": f"hookspan blocked this because it {cause}"}
    if event == "after":
        return {"result": f"hookspan withheld this result because it {cause}"}
    return {"warning": f"hookspan {cause}"}


def aside(texts: list[str]) -> str:
    """Hooks' context, to follow a prompt or a result."""
    return "".join(f"\n\n<system-reminder>\n{text}\n</system-reminder>" for text in texts)
