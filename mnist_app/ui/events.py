"""How the page's controls are joined to Python."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MethodType
from typing import Any

import gradio as gr
from anyio import to_thread
from gradio.events import Dependency, EventListener

from mnist_app.errors import UserError
from mnist_app.hosting.access import Access
from mnist_app.hosting.site import Site

# Scripts fire these with `app.trigger(name, detail)`, and Python listens with `page.shell.name`.
EVENTS = {
    "ready": "the page has loaded",
    "runs": "a run has come, gone or changed",
    "draw": "Draw is to open with the run `detail`",
    "image": "Draw is to open with the run `detail.run`, and `detail.pixels` on its pad",
    "show": "Train is to open with the run whose id is `detail`",
    "setup": "Train is to open with `detail.setup`, and to train if `detail.start`",
    "edited": "the Train tab's form or source has changed",
    "save": "the editor holds text that the server lacks",
    "check": "the check-up is to be asked for again",
    "fill": "the Train tab's fields are to show what the browser holds",
    "notices": "the same for which fields are seen",
    "folded": "the same for which of its sections are open",
    "lesson": "the same for its open lesson",
    "chosen": "the same for its choice of runs",
    "shown": "the Train tab shows other runs, or has news of them",
    "another": "the Train tab shows another run than before, or none",
    "details": "the run's open tab is to be filled",
    "compared": "several finished runs are shown",
    "preview": "the form's data is to be pictured",
    "start": "the form is to be trained",
}
TITLE = "Train a network, then draw for it"
APP = "const app = await mnistApp"
PLAIN_POST: dict[str, Any] = {
    "queue": False,  # the queue holds a connection for each tab, and a browser allows six
    "preprocess": False,  # it would check against choices that a restart forgets
    "show_progress": "hidden",
    "api_visibility": "private",
}


@dataclass(frozen=True)
class Caller:
    """The browser tab that an event came from."""

    site: Site
    token: str
    key: str
    page: str  # differs for each tab, and after a reload

    @cached_property
    def access(self) -> Access:
        return self.site.access(self.token, self.key)


class Page:
    """Make this first, inside `gr.Blocks`."""

    def __init__(self, site: Site):
        self.site = site
        self.shell = gr.HTML(
            html_template=f'<h1>mnist-app</h1><p>{TITLE}</p><p id="outage" role="alert"></p>',
            js_on_load="mnistApp.then((app) => app.connect(trigger));",
            apply_default_css=False,
            elem_id="shell",
        )
        for name in EVENTS:
            setattr(self.shell, name, MethodType(EventListener(name).listener, self.shell))
        self.caller = slot()

    def on(
        self,
        triggers: Any,
        handler: Callable[..., Any] | None,
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        js: str = "(...inputs) => inputs",
        **options: Any,
    ) -> Dependency:
        """When a trigger fires, run `js` in the browser, and then `handler` on the server.

            inputs -> js(*inputs) -> handler(caller, *what js gave) -> outputs

        With no handler, what `js` gives goes to the outputs. It can use `app` (web/app/app.js).
        A trigger may be another event's `success`. Anyone can send anything, so a handler checks
        what it gets. If it raises `UserError`, the words show beside what was pressed
        (web/app/refusal.js), the outputs stay as they were, and only the event's `failure` follows.
        """
        given = f"values.slice(0, {len(inputs)})"  # Gradio adds the outputs' values
        event: dict[str, Any]
        if handler is None:
            script = f"async (...values) => {{ {APP}; return ({js})(...{given}); }}"
            event = {"fn": None, "inputs": list(inputs), "js": script, "trigger_mode": "multiple"}
        else:  # the browser fills in the first input, to say who it is
            sent = f"[app.caller, ...await ({js})(...{given})]"
            event = {
                "fn": self._with_caller(handler),
                "inputs": [self.caller, *inputs],
                "js": f"async (_, ...values) => {{ {APP}; return {sent}; }}",
                "trigger_mode": "always_last",
            }
        settings = PLAIN_POST | event | {"outputs": list(outputs)} | options
        return triggers(**settings) if callable(triggers) else gr.on(triggers, **settings)

    def on_press(
        self,
        button: gr.Button,
        handler: Callable[..., Any],
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        busy: str = "",
    ) -> Dependency:
        """`on`, for a click. Until it ends, however it ends, another click does nothing, and the
        button says `busy`."""
        if busy:  # first, as Gradio takes an event's listeners one after the other
            self.on(button.click, None, [], [button], f"() => {json.dumps(busy)}")
        event = self.on(button.click, handler, inputs, outputs, trigger_mode="once")
        for ended in (event.success, event.failure) if busy else ():
            self.on(ended, None, [], [button], f"() => {json.dumps(button.value)}")
        return event

    def _with_caller(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        async def handle(sent: Any, *inputs: Any) -> Any:
            sent = sent if isinstance(sent, dict) else {}
            caller = Caller(self.site, *(str(sent.get(k, "")) for k in ("token", "key", "page")))
            try:
                if inspect.iscoroutinefunction(handler):
                    return await handler(caller, *inputs)
                return await to_thread.run_sync(handler, caller, *inputs)
            except UserError as error:  # not as Gradio's toast, which would render HTML
                words = self.site.wording(error)
                raise gr.Error(words, visible=False, print_exception=False) from None

        handle.__name__ = handler.__name__
        return handle


def slot() -> gr.JSON:
    """An unseen place for data on its way between a handler and a script."""
    return gr.JSON(visible=False)
