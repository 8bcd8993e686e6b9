"""Puts a hook's own question to the person, with Aru's own widgets."""

import asyncio
import contextlib
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .answers import Json
from .runs import runtime


class Dialogs:
    """The questions that are open or waiting. One is shown at a time, and none beside Aru's own."""

    def __init__(self) -> None:
        self.askers: set[asyncio.Task[Any] | None] = set()

    def close_all(self) -> None:
        for task in filter(None, self.askers):
            task.cancel()

    async def ask(self, app: Any, question: Json) -> Any:
        lock = runtime().permission_lock
        self.askers.add(task := asyncio.current_task())
        try:
            while not lock.acquire(blocking=False):
                await asyncio.sleep(0.05)
            try:
                return await answer_to(app, question)
            finally:
                lock.release()
        finally:
            self.askers.discard(task)


async def answer_to(app: Any, question: Json) -> Any:
    if question["kind"] == "input":
        text = await typed_text(app, question)
        return "no" if text is None else {"text": text}
    if question["kind"] == "confirm":
        words = f"{question['title']}\n{question['text']}".strip()
        return "yes" if await chosen_option(app, words, ["Yes", "No"]) == 0 else "no"
    place = await chosen_option(app, question["title"], question["options"])
    return "no" if place is None else {"text": question["options"][place]}


async def chosen_option(app: Any, words: str, options: list[str]) -> Any:
    def show(settle: Callable[[Any], None]) -> Any:
        widget = import_module("aru.tui.widgets.inline_choice").InlineChoicePrompt
        prompt = widget(list(map(unstyled, options)), title="Answer the hook:", on_choice=settle)
        chat = app.query_one("ChatPane")
        chat.add_system_message(words)
        chat.mount(prompt)
        chat.scroll_end(animate=False)
        return prompt.remove

    return await shown(app, show)


async def typed_text(app: Any, question: Json) -> Any:
    if "\n" in question["initial"]:
        raise ValueError("it has no editor for several lines")

    def show(settle: Callable[[Any], None]) -> Any:
        label = f"{unstyled(question['title'])}\nType an answer for the hook:"
        widget = import_module("aru.tui.screens").TextInputModal
        modal = widget(label, default=question["initial"], placeholder=question["hint"])
        app.push_screen(modal, settle)
        return modal.dismiss

    return await shown(app, show)


async def shown(app: Any, show: Callable[[Callable[[Any], None]], Callable[[], object]]) -> Any:
    """Waits for the value of the widget that `show` opens. It returns the way to close that."""
    value: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    closers: list[Callable[[], object]] = []

    def settle(answer: Any) -> None:
        if not value.done():
            value.set_result(answer)

    def open_it() -> None:
        try:
            closers.extend([] if value.done() else [show(settle)])
        except Exception as error:
            value.set_exception(error)

    def close_it() -> None:
        with contextlib.suppress(Exception):
            closers.pop()()

    app.call_later(open_it)
    try:
        return await value
    except asyncio.CancelledError:
        app.call_later(close_it)
        raise


def unstyled(text: str) -> str:
    """Keeps brackets in a hook's words from being read as Textual's markup."""
    return text.replace("[", "\\[")
