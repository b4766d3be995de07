"""A watch from start to finish: hook on, show what happens, hook off, and save."""

import sys
from contextlib import suppress
from types import TracebackType
from typing import Any, Protocol, Self

import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.runs.shelf import NAME, Shelf
from mnist_app.watching.hooks import Hooks
from mnist_app.watching.keeping import Result, keep
from mnist_app.watching.loop import Loop
from mnist_app.watching.mistakes import Finding
from mnist_app.watching.passes import learners_line

NOTHING = "Nothing was trained: no `backward` reached the model."


class Screen(Protocol):
    def show(self, value: dict[str, Any]) -> None: ...


class Watch:
    """With no model, it follows every one that is trained."""

    def __init__(self, model: nn.Module | None, name: str | None, show: bool, script: str = ""):
        if name is not None and not NAME.fullmatch(name):
            Shelf().check_new_name(name)  # a name that is only taken gets a number
        self.model, self.name, self.show = model, name, show
        self.script = script or learners_line()[0]
        self.results: list[Result] = []
        self.hooks = Hooks(model, self._news)

    @property
    def run(self) -> str | None:
        """The saved run's name, once the block has ended. None if the model cannot be a run."""
        return self.results[-1].run if self.results else None

    @property
    def findings(self) -> list[Finding]:
        return [one for loop in self.loops for one in loop.mistakes.found.values()]

    @property
    def loops(self) -> list[Loop]:
        return [loop for loop in self.hooks.loops.values() if loop.was_trained]

    def __enter__(self) -> Self:
        self.hooks, self.results = Hooks(self.model, self._news), []
        self.said: set[str] = set()
        self.screen: Screen | None = None
        if self.show:
            self.hooks.guarded(self._open)()
        self.hooks.attach()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        ending = None
        if isinstance(error, KeyboardInterrupt):
            ending = "It was stopped."
        elif error and not (isinstance(error, SystemExit) and not error.code):
            ending = f"It ended early, with {type(error).__name__}."
        with live.same_random_state(), torch.enable_grad():
            self.hooks.finish(is_complete=not ending)
            self.hooks.guarded(self._finish)(ending)
        if fault := self.hooks.fault:
            note = (
                f"The watching ended early, and saved nothing; training was not affected: {fault!r}"
            )
            self.results.append(Result(note, findings=self.findings, notes=[note]))
            self._say(note)
            with suppress(Exception):  # the screen may be what failed
                self._show_end({})
        for loop in self.hooks.loops.values():
            loop.release()

    def _open(self) -> None:
        ipython: Any = sys.modules.get("IPython")
        with live.same_random_state():
            if ipython and hasattr(ipython.get_ipython(), "kernel"):
                from mnist_app.ui.watch_widget import Widget

                self.screen = Widget()
                ipython.display.display(self.screen)
            else:
                from mnist_app.ui.watch_page import Page

                self.screen = Page()
                self._say(f"Watch it learn at {self.screen.url}")

    def _finish(self, ending: str | None) -> None:
        self._say(*self.findings)
        for loop in self.loops:
            if loop.steps or loop.mistakes.found or self.model is not None:
                arguments = self.hooks.arguments.get(loop.model, {})
                result = keep(loop, self.name, self.script, arguments, ending)
                self.results.append(result)
                self._say(*(one.message for one in result.diagnoses), *result.notes, result.summary)
        if not self.results:
            self.results.append(Result(NOTHING, notes=[NOTHING]))
            self._say(NOTHING)
        if self.screen:
            self._show_end(self._value(self.loops[-1]) if self.loops else {})

    def _show_end(self, value: dict[str, Any]) -> None:
        if self.screen:
            diagnoses = [one.message for result in self.results for one in result.diagnoses]
            warnings = [*map(str, self.findings), *diagnoses]
            last = {"summary": self.results[-1].summary, "warnings": warnings, "done": True}
            self.screen.show(value | last)

    def _news(self, loop: Loop) -> None:
        self._say(*self.findings)
        if self.screen:
            self.screen.show(self._value(loop))

    def _say(self, *messages: object) -> None:
        for message in map(str, messages):
            if message not in self.said:
                self.said.add(message)
                print(message, file=sys.stderr, flush=True)

    def _value(self, loop: Loop) -> dict[str, Any]:
        """As `web/watch/watch.js` has it."""
        curves, size = loop.curves(), loop.epoch_size()
        runs: dict[str, Any] = {}
        for one in self.loops:
            name, its = type(one.model).__name__, curves if one is loop else one.curves()
            runs[f"{name} ({len(runs) + 1})" if name in runs else name] = vars(its)
        last = curves.training[-1]
        status = f"Step {loop.steps:,} · loss {last.loss:.3g}"
        return {
            "status": status if last.accuracy is None else f"{status} · {last.accuracy:.1%} right",
            "runs": runs,
            "rates": [(one.seen / size, one.rate) for one in loop.history.training if one.rate],
            "layers": [{"name": layer.name, "vitals": layer.vitals} for layer in loop.health()],
            "boundary": loop.twin.boundary(loop.criterion),
            "warnings": [*map(str, self.findings)],
        }
