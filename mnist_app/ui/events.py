"""How the page's controls are joined to Python."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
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
    "setup": "Train is to open with `detail.setup`, and to train if `detail.start`",
    "edited": "the Train tab's form or source has changed",
    "save": "the editor holds text that the server lacks",
    "check": "the check-up is to be asked for again",
    "fill": "the Train tab's fields are to show what the browser holds",
    "notices": "the same for its remarks",
    "chosen": "the same for its choice of runs",
    "shown": "the Train tab shows other runs, or has news of them",
    "details": "the same for its open sections",
    "start": "the form is to be trained",
}
TITLE = "Train a network, then draw for it"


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
        """`gr.on`, for `handler(caller, *inputs)`. `triggers` may be another event's `then`.

        `js` runs first, in the browser, with `app` (web/app/app.js) in scope. It maps the inputs
        to those that are sent or, without a handler, to the outputs. Inputs arrive as the browser
        sent them, so check them.
        """
        call = f"await ({js})(...values.slice({int(bool(handler))}, {bool(handler) + len(inputs)}))"
        result = f"[app.caller, ...{call}]" if handler else call
        settings: dict[str, Any] = {
            "fn": handler and self._with_caller(handler),
            "inputs": [self.caller, *inputs] if handler else list(inputs),
            "outputs": list(outputs),
            "js": f"async (...values) => {{ const app = await mnistApp; return {result}; }}",
            "queue": False,  # the queue holds a connection for each tab, and a browser allows six
            "preprocess": False,  # it would check against choices that a restart forgets
            "trigger_mode": "always_last" if handler else "multiple",
            "show_progress": "hidden",
            "api_visibility": "private",
        } | options
        return triggers(**settings) if callable(triggers) else gr.on(triggers, **settings)

    def _with_caller(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        async def handle(sent: Any, *inputs: Any) -> Any:
            sent = sent if isinstance(sent, dict) else {}
            caller = Caller(self.site, *(str(sent.get(k, "")) for k in ("token", "key", "page")))
            try:
                if inspect.iscoroutinefunction(handler):
                    return await handler(caller, *inputs)
                return await to_thread.run_sync(handler, caller, *inputs)
            except UserError as error:  # a toast renders HTML
                message = escape(self.site.wording(error), quote=False)
                raise gr.Error(message, print_exception=False) from None

        handle.__name__ = handler.__name__
        return handle


def slot() -> gr.JSON:
    """An unseen place for data on its way between a handler and a script."""
    return gr.JSON(visible=False)
