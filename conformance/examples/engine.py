"""A small engine for Claude-style command hooks, which speaks the protocol of `docs/protocol.md`.

It aims at the core requirements. Score it with
`hookspan conformance --subject 'command:python3 engine.py' --dialect claude`.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Each event that this engine knows, with the field that its matcher is tested against.
SUBJECTS: dict[str, str | None] = {
    "SessionStart": "source",
    "SessionEnd": "reason",
    "UserPromptSubmit": None,
    "PreToolUse": "tool_name",
    "PostToolUse": "tool_name",
    "PostToolUseFailure": "tool_name",
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
    "Stop": None,
}
RANKS = ["none", "allow", "ask", "defer", "deny"]
STOP_CAP = 8


@dataclass
class Reply:
    """How a hook ended. `status` is None after a timeout."""

    status: int | None
    stdout: str = ""
    stderr: str = ""


def matches(matcher: str, subject: str) -> bool:
    """Test a matcher. Python's regexes stand in for JavaScript's."""
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[A-Za-z0-9_\- ,|]+", matcher):
        return subject in (name.strip() for name in re.split("[|,]", matcher))
    try:
        return re.search(matcher, subject) is not None
    except re.error:
        return False


def run(handler: Json, payload: Json, project: str) -> Reply:
    """Run one hook. Its streams are files, so that neither it nor its children can hold the engine up."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        stdin.write(json.dumps(payload, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")
        stdin.seek(0)
        process = subprocess.Popen(
            ["/bin/sh", "-c", handler["command"]],
            stdin=stdin,
            stdout=out,
            stderr=err,
            cwd=payload["cwd"],
            env={**os.environ, "CLAUDE_PROJECT_DIR": project},
            start_new_session=True,
        )
        try:
            status = process.wait(handler.get("timeout", 600))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            return Reply(None)
        out.seek(0)
        err.seek(0)
        return Reply(status, out.read().decode(errors="replace").strip(), err.read().decode(errors="replace"))


def answer_in(stdout: str) -> Json | None:
    """Return the JSON answer that a hook printed: empty if it is invalid, and None for plain text."""
    if not (stdout.startswith("{") and stdout.endswith("}")):
        return None
    with contextlib.suppress(ValueError):
        answer: Json = json.loads(stdout)
        specific = answer.get("hookSpecificOutput", {})
        if (
            isinstance(specific, dict)
            and answer.get("decision", "block") in ("block", "approve")
            and specific.get("permissionDecision", "deny") in RANKS[1:]
            and isinstance(specific.get("permissionDecisionReason", ""), str)
        ):
            return answer
    return {}


def decide(outcome: Json, decision: str, reason: str | None) -> None:
    """Keep the strictest decision, with the reason of the last hook to make it."""
    if RANKS.index(decision) >= RANKS.index(outcome["decision"]):
        outcome.update(decision=decision, reason=reason)


def merge_reply(outcome: Json, event: str, reply: Reply) -> None:
    """Add one hook's reply to the outcome."""
    answer = answer_in(reply.stdout)
    if answer is None and reply.status == 0 and reply.stdout and event in ("SessionStart", "UserPromptSubmit"):
        outcome["context"].append(reply.stdout)
    answer = answer or {}
    specific = answer.get("hookSpecificOutput", {})
    reason = specific.get("permissionDecisionReason") or answer.get("reason")
    if "additionalContext" in specific:
        outcome["context"].append(specific["additionalContext"])
    if "systemMessage" in answer:
        outcome["notices"].append(answer["systemMessage"])
    if answer.get("continue") is False and event not in ("SessionStart", "PostToolUseFailure"):
        outcome["halt"] = answer.get("stopReason", "A hook ended the turn.")
    if event == "PreToolUse":
        approval = "allow" if answer.get("decision") == "approve" else "none"
        decide(outcome, specific.get("permissionDecision", approval), reason)
        if isinstance(specific.get("updatedInput"), dict):
            outcome["input"] = specific["updatedInput"]
    output = specific.get("updatedToolOutput")
    if event == "PostToolUse" and isinstance(output, dict) and {"stdout", "stderr", "interrupted"} <= output.keys():
        outcome["result"] = {"text": output["stdout"] + output["stderr"], "is_error": False}
    if answer.get("decision") == "block" or specific.get("permissionDecision") == "deny":
        object_to(outcome, event, reason or "Blocked by hook")
    elif reply.status == 2:
        object_to(outcome, event, reply.stderr or "No stderr output")


def object_to(outcome: Json, event: str, reason: str) -> None:
    """Do what an objection means on this event."""
    if event in ("PreToolUse", "UserPromptSubmit"):
        decide(outcome, "deny", reason)
    elif event in ("Stop", "SubagentStop"):
        outcome["keep_going"] = f"{outcome.get('keep_going', '')}\n{reason}".strip()
    elif event.startswith("PostToolUse"):
        outcome["context"].append(reason)


@dataclass
class Engine:
    """One project's hooks."""

    project: str = ""
    settings: list[Json] = field(default_factory=list)
    continuations: int = 0

    def load(self, project: str, home: str) -> None:
        """Read the user's, the project's and the local settings."""
        self.project, self.settings = project, []
        for folder, name in ((home, "settings.json"), (project, "settings.json"), (project, "settings.local.json")):
            with contextlib.suppress(OSError, ValueError):
                self.settings.append(json.loads(Path(folder, ".claude", name).read_text(encoding="utf-8-sig")))

    def handlers(self, event: str, payload: Json) -> list[Json]:
        """Return the handlers that match, each command once."""
        found, key = {}, SUBJECTS[event]
        for settings in self.settings:
            # A file of the wrong shape loses its hooks for this event.
            with contextlib.suppress(AttributeError, KeyError, TypeError):
                for group in settings["hooks"][event]:
                    if key is None or matches(group.get("matcher", ""), payload[key]):
                        found.update({handler["command"]: handler for handler in group["hooks"]})
        return list(found.values())

    def fire(self, event: str, payload: Json) -> Json:
        """Start the hooks together, and combine their replies as they finish."""
        outcome: Json = {"decision": "none", "context": [], "notices": []}
        handlers = self.handlers(event, payload)
        with ThreadPoolExecutor(len(handlers) or 1) as pool:
            for done in as_completed([pool.submit(run, handler, payload, self.project) for handler in handlers]):
                merge_reply(outcome, event, done.result())
        self.continuations = self.continuations + 1 if "keep_going" in outcome else 0
        if self.continuations > STOP_CAP or "halt" in outcome:
            outcome.pop("keep_going", None)
            self.continuations = 0
        return outcome


def main() -> None:
    """Answer each line until the input closes."""
    engine = Engine()
    for line in sys.stdin:
        request = json.loads(line)
        answer: Json = {}
        if request["op"] == "hello":
            answer = {"protocol": 1, "dialects": ["claude"], "features": ["command"], "events": list(SUBJECTS)}
        elif request["op"] == "load":
            engine.load(request["project"], request["home"])
        else:
            answer = engine.fire(request["name"], request["payload"])
        print(json.dumps({"id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
