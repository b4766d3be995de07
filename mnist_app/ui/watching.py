"""A watch from start to finish: hook on, show what happens, hook off, and save."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from types import TracebackType
from typing import ClassVar, Protocol, Self

import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.checkup.lines import learners_line
from mnist_app.findings import Finding
from mnist_app.runs import store
from mnist_app.runs.shelf import NAME, Shelf
from mnist_app.ui.cell import in_a_notebook
from mnist_app.watching.hooks import NOTHING, Hooks
from mnist_app.watching.keeping import Result, keep, uninterrupted
from mnist_app.watching.loop import Loop
from mnist_app.watching.pictures import Seen, look

SPED_UP = "Loading was sped up, with the same batches, so the loop would take longer on its own."
A_COPY = (
    "Your script also ran a copy of the model, with other weights. The run has the model's last "
    "weights. To save the copy's, end with `model.load_state_dict(copy.state_dict())`."
)


class Screen(Protocol):
    def show(self, models: Sequence[Seen], warnings: list[str]) -> None: ...
    def end(self, models: Sequence[Seen], warnings: list[str], summary: str) -> None: ...


class Watch:
    """With no model, it follows every one that is trained."""

    command: ClassVar["Watch | None"] = None  # `mnist-app watch`, whose script may hold others

    def __init__(self, model: nn.Module | None, name: str | None, show: bool, script: str = ""):
        if name is not None and not NAME.fullmatch(name):
            Shelf().check_new_name(name)  # a name that is only taken gets a number
        self.model, self.name, self.show = model, name, show
        self.script = script or learners_line()[0]
        self.results: list[Result] = []
        self.run_id = ""
        self.seen: dict[Loop, Seen] = {}
        self.hooks = Hooks(model, self._news)

    @property
    def run(self) -> str | None:
        """The saved run's name, once the block has ended. None if the model cannot be a run."""
        return self.results[-1].run if self.results else None

    @property
    def findings(self) -> list[Finding]:
        return self.hooks.findings

    def __enter__(self) -> Self:
        self.hooks, self.results, self.seen = Hooks(self.model, self._news), [], {}
        self.run_id = ""
        self.said: set[str] = set()
        self.screen: Screen | None = None
        self.outer = Watch.command
        if self.outer:  # it steps aside, or each model would be saved twice
            self.outer._stop(ending=None)
            self.outer.hooks.release()
            self.screen = self.outer.screen
        elif self.show:
            self.hooks.guarded(self._open)()
        if self.model is None:
            Watch.command = self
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
        Watch.command = self.outer
        with uninterrupted():
            self._stop(ending)
            if ending:  # their traceback says why nothing was trained
                self.said.add(NOTHING)
            if not self.results:
                self._note(self.hooks.why_nothing())
            self.hooks.release()
            if self.outer:
                self.outer._go_on_after(self)
            elif self.screen:
                self._close(self.screen)

    def _open(self) -> None:
        with live.same_random_state():
            if in_a_notebook():
                from mnist_app.ui.watch_widget import Widget

                self.screen = Widget()
            else:
                from mnist_app.ui.watch_page import Page

                self.screen = Page()
                self._say(f"Watch it learn at {self.screen.url}")

    def _news(self, loop: Loop) -> None:
        self._say(*self.findings)
        if self.screen:
            self.seen[loop] = look(loop, self.seen.get(loop))
            self.screen.show([*self.seen.values()], [*map(str, self.findings)])

    def _stop(self, ending: str | None) -> None:
        with live.same_random_state(), torch.enable_grad():
            self.hooks.finish(is_complete=not ending)
            self.hooks.guarded(self._save)(ending)
        if fault := self.hooks.fault:
            self._note(
                f"The watching ended early, and saved nothing; training was not affected: {fault!r}"
            )

    def _save(self, ending: str | None) -> None:
        self._say(*self.findings)
        for loop in self.hooks.trained:
            if loop.steps or loop.findings or self.model is not None:
                with live.same_random_state(loop.model):
                    result = keep(loop, self.name, self.script, ending)
                    self.seen[loop] = replace(look(loop, self.seen.get(loop)), record=loop.record())
                self.run_id = store.read(Shelf().find(result.run)).id if result.run else ""
                self._say(*(one.message for one in result.diagnoses))
                notes = [*result.notes, SPED_UP] if self.hooks.sped_up else result.notes
                notes = [*notes, A_COPY] if result.run and self.hooks.ran_a_copy(loop) else notes
                self.results.append(replace(result, notes=notes))
                self._say(*notes, result.summary, is_warning=False)

    def _go_on_after(self, inner: "Watch") -> None:
        self.results += inner.results
        self.seen |= inner.seen
        self.hooks = Hooks(self.model, self._news)
        self.hooks.attach()

    def _close(self, screen: Screen) -> None:
        findings = [str(one) for result in self.results for one in result.findings]
        diagnoses = [one.message for result in self.results for one in result.diagnoses]
        summary = " ".join(dict.fromkeys(result.summary for result in self.results))
        try:
            with live.same_random_state():
                screen.end([*self.seen.values()], findings + diagnoses, summary)
        except Exception as error:  # the run is safe, and so must the rest of their cell be
            self._say(f"The last picture could not be drawn: {error!r}")

    def _note(self, note: str) -> None:
        self.results.append(Result(note, findings=self.findings, notes=[note]))
        self._say(note)

    def _say(self, *messages: object, is_warning: bool = True) -> None:
        """A script's own output stays its own. A notebook shows standard error in red."""
        stream = sys.stdout if in_a_notebook() and not is_warning else sys.stderr
        for message in map(str, messages):
            if message not in self.said:
                self.said.add(message)
                with suppress(OSError, ValueError):  # the script may have closed it
                    sys.stdout.flush()  # or its last lines would come after ours
                print(message, file=stream, flush=True)
